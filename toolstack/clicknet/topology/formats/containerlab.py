"""containerlab's topology files: the nodes, the links between them, and their addresses."""

import contextlib
import re
from collections import Counter

from clicknet.topology import names
from clicknet.topology.document import Item
from clicknet.topology.draft import Draft
from clicknet.topology.files import input_error
from clicknet.topology.formats.fields import Fields, text_of
from clicknet.topology.formats.ip_commands import apply_commands
from clicknet.topology.formats.machines import End, Machine, Machines
from clicknet.topology.limits import MAX_LINKS, TOO_MANY_LINKS
from clicknet.topology.position import Position, parse_coordinate
from clicknet.topology.reader import Problems
from clicknet.topology.yaml_reader import read_yaml

MAX_INHERITED_VALUES = 1_000_000

_BRIDGES = ("bridge", "ovs-bridge")
# Every kind but these and the bridges is a network operating system.
_COMPUTERS = ("linux", "host", "ext-container", "k8s-kind", "generic_vm")
_ROUTING_IMAGE = re.compile("frr|bird|quagga|gobgp|vyos")
_FORWARDING = re.compile(r"""sysctl -w "?net\.ipv(4\.ip_forward|6\.conf\.all\.forwarding)=1"?""")
# What the brief form of a link may name in place of a node.
_OUTSIDE = ("host", "mgmt-net", "macvlan")
_VARIABLE_WITH_DEFAULT = re.compile(r"\$\{\w+:?[-=]([^{}\n]*)\}")
# The labels for x and y, and the way that y counts.
_POSITION_LABELS = (("graph-geoCoordinateLng", "graph-geoCoordinateLat", 1), ("graph-posX", "graph-posY", -1))


def read(text: str, file: str) -> Draft:
    if template := re.search(r"(?m)^[^#\n]*?\{\{", text):
        line = text.count("\n", 0, template.end()) + 1
        raise input_error(
            file, line, "this is a Go template; give the file that containerlab renders from it"
        )
    problems = Problems()
    root = read_yaml(_VARIABLE_WITH_DEFAULT.sub(r"\1", text), file, problems)
    problems.raise_any()
    return _Lab(file).read(Fields(root, "a containerlab file"))


class _Lab:
    def __init__(self, file: str) -> None:
        self._file = file
        self._machines = Machines(file)
        # The computers that nothing in their own settings shows to be routers.
        self._undecided: list[Machine] = []
        self._inherited_values = 0

    def read(self, root: Fields) -> Draft:
        if root.item("topology").is_null:
            raise input_error(self._file, root.line, "a containerlab file needs the key 'topology'")
        if name := root.text("name"):
            self._machines.draft.set(root.line, "name", names.lab_name_from(name))
        topology = root.within("topology")
        defaults = topology.within("defaults")
        kinds, groups = topology.within("kinds").each(), topology.within("groups").each()
        links = topology.many("links")
        if len(links) > MAX_LINKS:
            raise input_error(*links[MAX_LINKS].place, TOO_MANY_LINKS)
        for name, node in topology.nodes().items():
            group = groups.get(group_name := _first([node, defaults], "group"))
            if groups and group_name and not group:
                self._machines.omit(name, node.line, f"the group {group_name!r}, which is not under 'groups'")
            kind = _first([layer for layer in (node, group, defaults) if layer], "kind").lower()
            self._read_node(name, kind, [one for one in (node, group, kinds.get(kind), defaults) if one])
        for link in links:
            self._read_link(Fields(link, "a link"))
        self._find_routers()
        self._machines.omit_keys("the file", root.unread("prefix") | topology.unread())
        return self._machines.finished()

    def _read_node(self, name: str, kind: str, layers: list[Fields]) -> None:
        """`layers` are the node's own settings, and then those that it inherits."""
        machine = self._machines.by_id[name] = Machine(name, layers[0].line, position=_position(layers))
        image = _first(layers, "image")
        forwards = False
        for layer in reversed(layers):
            sysctls = layer.within("sysctls")
            forwards |= sysctls.text("net.ipv4.ip_forward") == "1"
            commands = [(text_of(item, "exec"), item.place.line) for item in layer.many("exec")]
            unread = layer.unread("kind", "group", "image", "labels") | sysctls.unread()
            self._count_inherited(
                len(unread) + sum(1 + len(text) // 100 for text, _ in commands), machine.line
            )
            self._machines.omit_keys(name, unread)
            for text, line in commands:
                for command in apply_commands(machine, text, line):
                    if _FORWARDING.fullmatch(command):
                        forwards = True
                    else:
                        self._machines.omit(name, line, f"the command {command[:60]!r}")
        if kind in _BRIDGES:
            machine.kind = "switch"
            return
        if kind not in _COMPUTERS or forwards or _ROUTING_IMAGE.search(image):
            machine.kind = "router"
        else:
            self._undecided.append(machine)
        self._machines.omit(name, machine.line, f"the software of {image or kind or 'the container'}")

    def _count_inherited(self, values: int, line: int) -> None:
        self._inherited_values += values
        if self._inherited_values > MAX_INHERITED_VALUES:
            message = f"the nodes have more than {MAX_INHERITED_VALUES:,} keys and commands in all"
            raise input_error(self._file, line, message)

    def _read_link(self, link: Fields) -> None:
        written = link.many("endpoints") + link.many("endpoint")
        ends = [self._end(item) for item in written]
        link_type = link.text("type") or "veth"
        if len(ends) != (2 if link_type.startswith("veth") else 1):
            raise input_error(
                self._file, link.line, f"a {link_type!r} link cannot have {len(ends)} endpoints"
            )
        inside = [end for end in ends if end]
        if len(inside) < 2:
            for end in inside:
                what = "a dummy interface" if link_type == "dummy" else "a link out of the lab"
                self._machines.omit(f"{end.machine.label}:{end.interface.name}", link.line, what)
            return
        a, b = inside
        for version in ("ipv4", "ipv6"):
            listed = link.item(version)
            for end, address in zip(
                inside, listed.data if isinstance(listed.data, list) else [listed], strict=False
            ):
                end.interface.addresses += text_of(address, version).split()
        for end in inside:
            end.interface.mtu = end.interface.mtu or link.text("mtu")
        self._machines.omit_keys(f"{a.machine.label} -- {b.machine.label}", link.unread())
        self._machines.connect(a, b, link.line, {})

    def _end(self, item: Item) -> End | None:
        """None for an end outside the lab."""
        line = item.place.line
        fields = Fields(item if isinstance(item.data, dict) else Item({}), "an endpoint")
        if isinstance(item.data, dict):
            node, interface_name = fields.text("node"), fields.text("interface")
        else:
            node, _, interface_name = text_of(item, "an endpoint").partition(":")
        if not (node and interface_name):
            raise input_error(self._file, line, "an endpoint needs a node and an interface, like r1:eth1")
        if node not in self._machines.by_id:
            problems = Problems()
            if node not in _OUTSIDE:
                problems.unknown(item.place, "node", node, self._machines.by_id)
            problems.raise_any()
            return None
        machine = self._machines.by_id[node]
        interface = machine.interface(interface_name, line)
        interface.mac = interface.mac or fields.text("mac")
        interface.addresses += fields.words("ipv4") + fields.words("ipv6")
        self._machines.omit_keys(node, fields.unread())
        return End(machine, interface)

    def _find_routers(self) -> None:
        """Containers forward by default, so one with addresses on several links is a router."""
        addressed = Counter(
            end.machine
            for cable in self._machines.cables
            for end in (cable.a, cable.b)
            if end.interface.addresses
        )
        for machine in self._undecided:
            machine.kind = "router" if addressed[machine] > 1 else "host"


def _first(layers: list[Fields], key: str) -> str:
    return next((text for layer in layers if (text := layer.text(key))), "")


def _position(layers: list[Fields]) -> Position | None:
    labels = [layer.within("labels") for layer in layers]
    for x, y, upwards in _POSITION_LABELS:
        with contextlib.suppress(ValueError):
            return parse_coordinate(_first(labels, x)), upwards * parse_coordinate(_first(labels, y))
    return None
