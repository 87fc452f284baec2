"""A lab as other emulators see it: machines with named interfaces, and cables between those."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from clicknet.topology import addresses
from clicknet.topology.draft import Draft
from clicknet.topology.files import input_error
from clicknet.topology.labels import node_names
from clicknet.topology.limits import MAX_LINKS, TOO_MANY_LINKS
from clicknet.topology.link_settings import MAX_MTU
from clicknet.topology.position import Position

T = TypeVar("T")

_MOST_NAMED = 10
# An interface keeps the number that ends its name, unless that would leave a huge gap.
_PORT_NUMBER = re.compile(r"(?<![0-9])[0-9]{1,3}\Z")


@dataclass(eq=False)
class Interface:
    name: str
    line: int
    addresses: list[str] = field(default_factory=list)
    mac: str = ""
    mtu: str = ""
    is_loopback: bool = False
    is_down: bool = False
    # Link keys for the frames that leave by it.
    outgoing: dict[str, object] = field(default_factory=dict)


class StaticRoute(NamedTuple):
    to: str
    via: str
    line: int


@dataclass(eq=False)
class Machine:
    label: str
    line: int
    kind: str = "host"
    position: Position | None = None
    interfaces: dict[str, Interface] = field(default_factory=dict)
    routes: list[StaticRoute] = field(default_factory=list)

    def interface(self, name: str, line: int) -> Interface:
        return self.interfaces.setdefault(name, Interface(name, line, is_loopback=name in ("lo", "lo0")))


class End(NamedTuple):
    machine: Machine
    interface: Interface


class Cable(NamedTuple):
    a: End
    b: End
    line: int
    keys: dict[str, object]


class Machines:
    """A reader fills this in. What the other program accepts and a lab does not becomes an omission."""

    def __init__(self, file: str) -> None:
        self.draft = Draft(file)
        self.by_id: dict[str, Machine] = {}
        self.cables: list[Cable] = []
        # For each thing left out: the line of its first owner, and all its owners.
        self._omitted: dict[str, tuple[int, dict[str, None]]] = {}

    def omit(self, owner: str, line: int, what: str) -> None:
        """Owners that lose the same thing share one line of the list."""
        self._omitted.setdefault(what, (line, {}))[1][owner] = None

    def omit_keys(self, owner: str, keys: dict[str, int]) -> None:
        for key, line in keys.items():
            self.omit(owner, line, f"the key {key!r}")

    def connect(self, a: End, b: End, line: int, keys: dict[str, object]) -> None:
        if len(self.cables) == MAX_LINKS:
            raise input_error(self.draft.place.file, line, TOO_MANY_LINKS)
        if a.machine is b.machine:
            self.omit(a.machine.label, line, "a link to itself")
        else:
            self.cables.append(Cable(a, b, line, keys))

    def finished(self) -> Draft:
        names = node_names({key: machine.label for key, machine in self.by_id.items()})
        linked: dict[Machine, list[Interface]] = {machine: [] for machine in self.by_id.values()}
        for cable in self.cables:
            for end in (cable.a, cable.b):
                linked[end.machine].append(end.interface)
        endpoints: dict[Interface, str] = {}
        for key, machine in self.by_id.items():
            ports = _port_numbers(linked[machine])
            endpoints |= {interface: f"{names[key]}:eth{port}" for interface, port in ports.items()}
            self._add_node(names[key], machine, ports)
        for a, b, line, keys in self.cables:
            forward, reverse = self._way_from(a), self._way_from(b)
            # In a topology file 0 clears a setting.
            reverse = {key: keys.get(key, 0) for key in forward} | reverse
            state = "down" if a.interface.is_down or b.interface.is_down else None
            keys = keys | forward | {"reverse": reverse, "state": state}
            self.draft.add_link(line, endpoints[a.interface], endpoints[b.interface], keys)
        for what, (line, owners) in self._omitted.items():
            more = f" and {len(owners) - _MOST_NAMED:,} more" if len(owners) > _MOST_NAMED else ""
            self.draft.omit(line, f"{', '.join(list(owners)[:_MOST_NAMED])}{more}: {what}")
        return self.draft

    def _add_node(self, name: str, machine: Machine, ports: dict[Interface, int]) -> None:
        keys: dict[str, object] = {"kind": machine.kind, "position": machine.position}
        keys["label"] = None if machine.label == name else machine.label
        if machine.kind in ("host", "router"):
            keys["addresses"] = self._addresses(machine, ports)
            keys["macs"] = {
                f"eth{port}": interface.mac
                for interface, port in ports.items()
                if interface.mac
                and self._parsed(machine, interface.line, addresses.parse_mac, interface.mac) is not None
            }
            keys["routes"] = self._routes(machine)
        elif machine.routes or any(self._usable(machine, one) for one in machine.interfaces.values()):
            self.omit(machine.label, machine.line, f"the addresses and routes of a {machine.kind}")
        self.draft.add_node(machine.line, name, keys)

    def _addresses(self, machine: Machine, ports: dict[Interface, int]) -> dict[str, list[str]]:
        given = {port: self._usable(machine, interface) for interface, port in ports.items()}
        for interface in machine.interfaces.values():
            for prefix in [] if interface in ports else self._usable(machine, interface):
                # A node answers to all its addresses on any link, so a loopback's can follow another.
                peers = (own for own in given.values() if any(one.bits == prefix.bits for one in own))
                if interface.is_loopback and (own := next(peers, None)):
                    own.append(prefix._replace(length=prefix.bits))
                else:
                    what = f"the address {prefix} of {interface.name}, which has no link"
                    self.omit(machine.label, interface.line, what)
        return {f"eth{port}": [str(prefix) for prefix in own] for port, own in given.items() if own}

    def _usable(self, machine: Machine, interface: Interface) -> list[addresses.Prefix]:
        written = [text for text in interface.addresses if not text.startswith(("127.", "::1/"))]
        parsed = (
            self._parsed(machine, interface.line, addresses.parse_interface_address, t) for t in written
        )
        return [prefix for prefix in parsed if prefix]

    def _routes(self, machine: Machine) -> list[dict[str, str]]:
        routes: dict[addresses.Prefix, str] = {}
        for to, via, line in machine.routes:
            to = "::/0" if to == "default" and ":" in via else to
            subnet = self._parsed(machine, line, addresses.parse_subnet, to)
            gateway = subnet and self._parsed(machine, line, addresses.parse_address, via)
            if subnet and gateway and routes.setdefault(subnet, gateway.host) != gateway.host:
                self.omit(machine.label, line, f"a second route to {subnet}, via {via}")
        return [{"to": str(subnet), "via": via} for subnet, via in routes.items()]

    def _parsed(self, machine: Machine, line: int, parse: Callable[[str], T], text: str) -> T | None:
        try:
            return parse(text)
        except ValueError as error:
            self.omit(machine.label, line, f"an address or a route, as {error}")
            return None

    def _way_from(self, end: End) -> dict[str, object]:
        mtu = end.interface.mtu
        if re.fullmatch("[0-9]{1,9}", mtu) and int(mtu) > MAX_MTU:
            self.omit(end.machine.label, end.interface.line, f"an MTU of {mtu}, which becomes {MAX_MTU}")
            mtu = str(MAX_MTU)
        return end.interface.outgoing | ({"mtu": mtu} if mtu else {})


def _port_numbers(linked: list[Interface]) -> dict[Interface, int]:
    """The numbers in the interfaces' names if those tell them apart, and otherwise their order."""
    interfaces = dict.fromkeys(linked)
    numbers = {one: int(match[0]) for one in interfaces if (match := _PORT_NUMBER.search(one.name))}
    if len(set(numbers.values())) == len(interfaces):
        return numbers
    return {interface: port for port, interface in enumerate(interfaces)}
