"""What an external node leads to, unless that is netmap's."""

import re
from typing import Any

from clicknet import units
from clicknet.topology.document import Item
from clicknet.topology.reader import Reader

KEYS = ("interface", "tap", "vxlan")
_VXLAN_PORT = 4789

# One of KEYS with its value, as both a topology file and the fabric have it.
Outside = dict[str, Any]


def read(reader: Reader, keys: dict[str, Item]) -> Outside | None:
    if "vxlan" in keys:
        return {"vxlan": _vxlan(reader, keys["vxlan"])}
    key = next((key for key in KEYS if key in keys), None)
    return None if key is None else {key: reader.value(keys[key], key, _parse_device)}


def _parse_device(text: str) -> str:
    # With a % in it, Linux would choose the name.
    if not re.fullmatch(r"[^\s/:%]+", text) or len(text.encode()) > 15 or text in (".", ".."):
        raise ValueError(
            f"{text!r} cannot name an interface, which has at most 15 bytes and no space, /, : or %"
        )
    return text


def _vxlan(reader: Reader, item: Item) -> dict[str, Any] | None:
    keys = (
        reader.keys(item, "vxlan", ("vni", "remote", "local", "port")) if isinstance(item.data, dict) else {}
    )
    if not {"vni", "remote"} <= keys.keys():
        reader.problems.add(item.place, "vxlan needs 'vni' and 'remote', as in {vni: 42, remote: 192.0.2.7}")
        return None
    vni = reader.value(keys["vni"], "vni", lambda text: units.parse_integer(text, 0, 2**24 - 1))
    port = reader.optional(keys, "port", _parse_port) or _VXLAN_PORT
    remote, local = (
        reader.optional(keys, key, lambda text: _parse_end(text, port)) for key in ("remote", "local")
    )
    if remote and local and remote.startswith("[") != local.startswith("["):
        reader.problems.add(keys["local"].place, "vxlan: local and remote must be of one version of IP")
    anywhere = "[::]" if remote and remote.startswith("[") else "0.0.0.0"
    return {"vni": vni, "remote": remote, "local": local or f"{anywhere}:{port}"}


def _parse_port(text: str) -> int:
    return units.parse_integer(text, 1, 65_535)


def _parse_end(text: str, port: int) -> str:
    """`ADDRESS:PORT`, with an IPv6 address in brackets."""
    import ipaddress

    match = re.fullmatch(r"(?:\[(.*)\]|([0-9.]+))(?::([0-9]+))?", text)
    try:
        address = ipaddress.ip_address((match[1] or match[2]) if match else text)
    except ValueError:
        raise ValueError(f"{text!r} is not an address, such as 192.0.2.7 or 192.0.2.7:4789") from None
    if address.is_multicast or "%" in text:
        raise ValueError(f"{text!r} is not the address of one machine")
    host = f"[{address}]" if address.version == 6 else str(address)
    return f"{host}:{_parse_port(match[3]) if match and match[3] else port}"
