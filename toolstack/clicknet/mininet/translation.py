"""From the options of Mininet's nodes and links to our keys."""

import os
import re
import warnings
from collections import defaultdict
from ipaddress import IPv4Address
from typing import Any, NamedTuple

from clicknet.errors import InputError, Place
from clicknet.mininet.classes import class_name, is_plain, is_router
from clicknet.topology import Topology, loader
from clicknet.topology.draft import Draft, reverse_keys
from clicknet.topology.labels import node_names

_FIRST_ADDRESS = IPv4Address("10.0.0.1")
_USUAL_PREFIX = "/8"
# Mininet's default addresses take all of our usual pool.
_OTHER_POOL = "172.16.0.0/12"
# These choose Linux's or Open vSwitch's means to an end that a lab reaches by its own.
_MEANS = {"use_htb", "use_hfsc", "use_tbf", "gro", "txo", "rxo", "fast", "sched", "stp", "failMode"}
# Our key for an option of a link, and the unit that tc gives a bare number.
_SHAPING = {
    "bw": ("rate", "Mbit"),
    "delay": ("delay", "us"),
    "jitter": ("jitter", "us"),
    "loss": ("loss", "%"),
    "max_queue_size": ("queue", ""),
}

Options = dict[str, Any]


class Entry(NamedTuple):
    """A node or a link, and the line that added it."""

    options: Options
    place: Place


def translate(
    name: str, nodes: dict[str, Entry], hosts: list[str], links: list[Entry], linux: bool
) -> Topology:
    """`hosts` is in the order in which Mininet numbers them. Raises InputError."""
    if not nodes:
        raise InputError(f"{name} has no nodes; its build() is to add them")
    topology = _Translation(nodes, linux).topology(name, hosts, links)
    for place, message in topology.omissions:
        warnings.warn_explicit(f"not carried over: {message}", UserWarning, place.file, place.line)
    return topology


class _Translation:
    """Each step pops the options that it carries over, and what remains is listed."""

    def __init__(self, nodes: dict[str, Entry], linux: bool) -> None:
        self._nodes = {name: Entry(dict(options), place) for name, (options, place) in nodes.items()}
        self._linux = linux
        self._names = node_names({name: name for name in nodes})
        self._draft = Draft("")
        # By node and port: the `addresses` and `macs` that links give.
        self._interfaces: defaultdict[str, dict[int, Options]] = defaultdict(dict)

    def topology(self, name: str, hosts: list[str], links: list[Entry]) -> Topology:
        for options, place in links:
            self._add_link(self._go_to(place), dict(options))
        self._address_hosts(hosts)
        for node, (options, place) in self._nodes.items():
            self._add_node(self._go_to(place), node, options)
        topology = Topology()
        topology._contents, problems = loader.load_base(self._draft, name, {})
        problems.raise_any()
        return topology

    def _go_to(self, place: Place) -> int:
        """The calls may come from several files, while a draft has one at a time. Returns the line."""
        self._draft.place = Place(place.file)
        return place.line

    def _add_link(self, line: int, options: Options) -> None:
        ends = [(options.pop(f"node{side}"), options.pop(f"port{side}")) for side in "12"]
        own = [
            [options.pop(f"{key}{side}", None) for key in ("params", "addr", "intfName", "cls")]
            for side in "12"
        ]
        title = " -- ".join(self._names[node] for node, _ in ends)
        classes = [options.pop("cls", None), options.pop("intf", None), *(cls for *_, cls in own)]
        for cls in classes:
            if not is_plain(cls):
                self._draft.omit(line, f"{title}: the methods of its class {class_name(cls)}")
        ways = []
        for (node, port), (params, mac, interface, _) in zip(ends, own, strict=True):
            given = {**(params or {}), **options}
            self._interfaces[node][port] = {"addresses": _pop_address(given), "macs": given.pop("mac", mac)}
            if interface not in (None, f"{node}-eth{port}", f"eth{port}"):
                self._draft.omit(line, f"{self._names[node]}: the name {interface!r} for its eth{port}")
            ways.append(_pop_shaping(given))
            self._list_rest(line, title, given)
        forward, back = ways
        a, b = (f"{self._names[node]}:eth{port}" for node, port in ends)
        self._draft.add_link(line, a, b, {**forward, "reverse": reverse_keys(forward, back)})

    def _add_node(self, line: int, node: str, options: Options) -> None:
        name, cls = self._names[node], options.pop("cls", None)
        if options.pop("isSwitch", False):
            keys: Options = {"kind": "switch"}
            if any(any(interface.values()) for interface in self._interfaces[node].values()):
                self._draft.omit(line, f"{name}: the addresses of its ports")
        else:
            keys = {"kind": "router" if is_router(cls) else "host"}
            keys |= self._pop_limits(line, name, options)
            for key in ("addresses", "macs"):
                keys[key] = {f"eth{port}": given[key] for port, given in self._interfaces[node].items()}
            if gateway := re.fullmatch(r".*\bvia\s+(\S+).*", str(options.get("defaultRoute"))):
                keys["routes"] = [{"to": "default", "via": gateway[1]}]
                del options["defaultRoute"]
        if not is_plain(cls):
            self._draft.omit(
                line, f"{name}: the methods of its class {class_name(cls)}; it is a {keys['kind']}"
            )
        if self._linux and keys["kind"] != "switch":
            keys |= {"kind": "linux", "router": keys["kind"] == "router" or None}
        self._list_rest(line, name, options)
        self._draft.add_node(line, name, {**keys, "label": None if name == node else node})

    def _address_hosts(self, hosts: list[str]) -> None:
        """A host's own `ip` and `mac` are for its lowest port, and win over those of the link."""
        unaddressed = []
        for number, host in enumerate(hosts):
            options, ports = self._nodes[host].options, self._interfaces[host]
            first = ports.setdefault(min(ports, default=0), {"addresses": None, "macs": None})
            if "ip" not in options and not first["addresses"]:
                unaddressed.append((host, first, f"{_FIRST_ADDRESS + number}{_USUAL_PREFIX}"))
            first["addresses"] = _pop_address(options) or first["addresses"]
            first["macs"] = options.pop("mac", None) or first["macs"]
        # Mininet puts all hosts in one subnet even where they cannot be, and leaves that to scripts to mend.
        interfaces = [interface for host in hosts for interface in self._interfaces[host].values()]
        given = [interface["addresses"] for interface in interfaces if interface["addresses"]]
        is_flat = len(interfaces) == len(hosts) and all(address.endswith(_USUAL_PREFIX) for address in given)
        for host, interface, address in unaddressed:
            if is_flat:
                interface["addresses"] = address
            else:
                message = f"{self._names[host]}: the default address {address}, as there are other subnets"
                self._draft.omit(self._go_to(self._nodes[host].place), message)
        if is_flat:
            self._draft.set(0, "pool", _OTHER_POOL)

    def _pop_limits(self, line: int, name: str, options: Options) -> Options:
        keys: Options = {}
        # Mininet's `cpu` is a share of all cores together, and ours of one.
        if isinstance(options.get("cpu"), int | float):
            share = options.pop("cpu") * (os.cpu_count() or 1)
            if share > 1:
                self._draft.omit(line, f"{name}: its cpu, which is more than one core")
            elif share > 0:
                keys["cpu"] = f"{max(1, round(100 * share))}%"
        if isinstance(options.get("cores"), int):
            keys["pin"] = options.pop("cores")
        if keys and not self._linux:
            self._draft.omit(line, f"{name}: its processor limits, unless it runs as a Xen guest")
        return keys

    def _list_rest(self, line: int, title: str, options: Options) -> None:
        for key, value in options.items():
            if value is not None and key not in _MEANS:
                self._draft.omit(line, f"{title}: its option {key}")


def _pop_address(options: Options) -> str | None:
    address, length = options.pop("ip", None), options.pop("prefixLen", None)
    if not address or str(address).partition("/")[0] in ("0", "0.0.0.0"):
        return None
    return str(address) if "/" in str(address) else f"{address}{f'/{length}' if length else _USUAL_PREFIX}"


def _pop_shaping(options: Options) -> Options:
    way: Options = {}
    for option, (key, unit) in _SHAPING.items():
        if value := options.pop(option, None):
            way[key] = f"{value}{unit}" if str(value)[-1].isdigit() else value
    marks, drops = options.pop("enable_ecn", False), options.pop("enable_red", False)
    if marks or drops:
        way["qdisc"] = {"type": "red", "ecn": bool(marks)}
    return way
