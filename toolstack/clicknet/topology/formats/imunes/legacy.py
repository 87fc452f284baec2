"""The Tcl lists that IMUNES wrote before JSON, as the tree that its JSON would give."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from clicknet.errors import Place
from clicknet.topology.document import Item
from clicknet.topology.files import input_error

_TOKEN = re.compile(r"\\.|[{}\n]", re.DOTALL)
_OBJECTS = {"node": "nodes", "link": "links", "annotation": "annotations"}
# The lines of an interface's configuration: those with a value, and those without.
_INTERFACE_VALUES = {"type": "type", "mac address": "mac", "mtu": "mtu", "queue-len": "queue_len"}
_INTERFACE_VALUES |= {"vlan-tag": "vlan_tag", "vlan-dev": "vlan_dev"}
_INTERFACE_LISTS = {"ip address": "ipv4_addrs", "ipv6 address": "ipv6_addrs"}
_INTERFACE_FLAGS = {
    "shutdown": ("oper_state", "down"),
    "fair-queue": ("ifc_qdisc", "WFQ"),
    "drr-queue": ("ifc_qdisc", "DRR"),
    "drop-head": ("ifc_qdrop", "drop-head"),
}
_ROUTES = {"ip route": "croutes4", "ipv6 route": "croutes6"}

_Entries = dict[str, Item]


class _Statement(NamedTuple):
    """`WORDS VALUE` or `WORDS {VALUE}`, up to the end of a line that is outside all braces."""

    key: str
    value: str
    place: Place


def read_legacy(text: str, file: str) -> Item:
    root: _Entries = {}
    # By node and peer: the interfaces that lead there.
    towards: dict[tuple[str, str], list[str]] = {}
    for kind, rest, place in _statements(text, Place(file, 1)):
        object_id, brace, body = rest.partition("{")
        if not (brace and body.endswith("}")):
            raise input_error(*place, f"not an IMUNES file: expected `node n0 {{ ... }}`, not {kind[:40]!r}")
        if kind in ("canvas", "option", "image"):
            continue
        object_id, fields = object_id.strip(), _Entries()
        for key, value, at in _statements(body[:-1], place):
            value = value[1:-1] if value.startswith("{") and value.endswith("}") else value
            if key == "network-config":
                _read_configuration(value, at, fields)
            elif key == "interface-peer" and len(words := value.split()) == 2:
                towards.setdefault((object_id, words[1]), []).append(words[0])
            else:
                key = {"nodes": "peers", "ifaces": "peers_ifaces"}.get(key, key)
                fields[key.replace("-", "_")] = Item(value, at)
        objects = _mapping(root, _OBJECTS.get(kind, kind), place)
        if object_id in objects:
            raise input_error(*place, f"there is already a {kind} {object_id!r}")
        objects[object_id] = Item(fields, place)
    _name_interfaces(_mapping(root, "links", Place(file, 1)), towards)
    return Item(root, Place(file, 1))


def _statements(text: str, place: Place) -> Iterator[_Statement]:
    start, first_line, line = 0, place.line, place.line
    opened_at: list[int] = []
    for token in _TOKEN.finditer(text + " \n"):
        line += token[0].count("\n")
        if token[0] == "{":
            opened_at.append(line)
        elif token[0] == "}" and opened_at:
            opened_at.pop()
        elif token[0] == "}":
            raise input_error(place.file, line, "not an IMUNES file: this '}' closes nothing")
        elif token[0] == "\n" and not opened_at:
            key, value, *_ = (*text[start : token.start()].split(maxsplit=1), "", "")
            if key and not key.startswith("#"):
                yield _Statement(key, value.rstrip(), Place(place.file, first_line))
            start, first_line = token.end(), line
    if opened_at:
        raise input_error(place.file, opened_at[-1], "not an IMUNES file: this '{' is never closed")


def _read_configuration(text: str, place: Place, node: _Entries) -> None:
    """A node's `network-config`, which is written like a router's: sections that each end with `!`."""
    interface: _Entries | None = None
    is_in_section = False
    for number, line in enumerate(text.split("\n"), place.line):
        at, words = Place(place.file, number), line.split()
        command, pair = " ".join(words[:-1]), " ".join(words[:2])
        if not words:
            continue
        if words == ["!"]:
            interface, is_in_section = None, False
        elif words[0] == "interface":
            interface = _mapping(_mapping(node, "ifaces", at), words[-1], at)
        elif pair in _ROUTES:
            _append(node, _ROUTES[pair], Item(" ".join(words[2:]), at))
        elif interface is not None:
            if pair in _INTERFACE_LISTS and len(words) > 2:
                _append(interface, _INTERFACE_LISTS[pair], Item(words[2], at))
            elif command in _INTERFACE_VALUES:
                interface[_INTERFACE_VALUES[command]] = Item(words[-1], at)
            else:
                key, value = _INTERFACE_FLAGS.get(pair, (command or pair, words[-1]))
                interface[key] = Item(value, at)
        elif words[0] == "hostname":
            node["name"] = Item(" ".join(words[1:]), at)
        elif words[0] == "router" and len(words) > 1:
            _append(node, "router_config", Item(f"{words[1]} 1", at))
            is_in_section = True
        elif not is_in_section:
            node.setdefault(pair, Item(line, at))
            is_in_section = True


def _name_interfaces(links: _Entries, towards: dict[tuple[str, str], list[str]]) -> None:
    """A link names only its nodes, and each node says which of its interfaces leads to the other."""
    unused = {pair: iter(names) for pair, names in towards.items()}
    for link in links.values():
        assert isinstance(link.data, dict)
        peers = str(link.data["peers"].data).split() if "peers" in link.data else []
        if len(peers) == 2 and "peers_ifaces" not in link.data:
            names = [next(unused.get((a, b), iter(())), "") for a, b in (peers, peers[::-1])]
            link.data["peers_ifaces"] = Item(" ".join(names), link.place)


def _mapping(entries: _Entries, key: str, place: Place) -> _Entries:
    inner = entries[key].data if key in entries else None
    if not isinstance(inner, dict):
        entries[key] = Item(inner := {}, place)
    return inner


def _append(entries: _Entries, key: str, item: Item) -> None:
    inner = entries[key].data if key in entries else None
    if not isinstance(inner, list):
        entries[key] = Item(inner := [], item.place)
    inner.append(item)
