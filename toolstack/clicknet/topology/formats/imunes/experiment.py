"""From the nodes and links of an IMUNES file to machines and cables."""

from typing import NamedTuple

from clicknet.errors import InputError
from clicknet.topology.draft import Draft
from clicknet.topology.files import input_error
from clicknet.topology.formats.fields import Fields, text_of
from clicknet.topology.formats.machines import End, Interface, Machine, Machines, StaticRoute
from clicknet.topology.position import parse_coordinate

_KINDS = {"pc": "host", "host": "host", "router": "router", "lanswitch": "switch", "hub": "hub"}
# The nearest that we have to the other types. Any that is not here becomes a hub.
_STAND_INS = {"nat64": "router", "stpswitch": "switch", "ext": "host", "extnat": "host"}
_PROTOCOLS = {"rip": "RIP", "ripng": "RIP", "ospf": "OSPF", "ospf6": "OSPF", "bgp": "BGP", "isis": "IS-IS"}
_NO_CPU_LIMIT = "min 0 max 100 weight 1"
_CANVAS_GAP = 200


class _Side(NamedTuple):
    """One end of a link, by the file's ids."""

    node: str
    interface: str


class Experiment:
    def __init__(self, file: str) -> None:
        self._file = file
        self._machines = Machines(file)
        # The VLAN of each port of a switch that filters them, or None for a trunk.
        self._switch_ports: dict[Interface, str | None] = {}
        # By interface: its subinterfaces, each with its tag.
        self._tagged: dict[Interface, list[tuple[Interface, str]]] = {}
        self._protocols: dict[Machine, set[str]] = {}

    def read(self, root: Fields) -> Draft:
        """Raises InputError."""
        nodes, gui = root.nodes(), root.within("gui")
        # A link between two canvases is two links, each to a pseudo node that mirrors the other.
        mirrors = {key: node.text("mirror") for key, node in nodes.items() if node.text("type") == "pseudo"}
        real = {key: node for key, node in nodes.items() if key not in mirrors}
        # Newer files keep the drawing apart.
        drawn = real | gui.within("nodes").each()
        self._machines.by_id = {key: self._machine(key, node) for key, node in real.items()}
        self._place({machine: drawn[key] for key, machine in self._machines.by_id.items()})
        self._choose_routing()
        self._read_links(root.within("links").each(), mirrors)
        for holder in (root, gui):
            if count := len((annotations := holder.within("annotations")).each()):
                self._machines.omit("the canvas", annotations.line, f"annotations ({count})")
        self._machines.omit_keys("the file", root.unread("options", "canvases", "images"))
        return self._machines.finished()

    def _machine(self, node_id: str, node: Fields) -> Machine:
        node_type = node.text("type").lower()
        kind = _KINDS.get(node_type) or _STAND_INS.get(node_type, "hub")
        machine = Machine(node.text("name") or node_id, node.line, kind)
        if not node_type:
            raise self._error(node.line, f"the node {node_id!r} has no type")
        if node_type not in _KINDS:
            self._machines.omit(machine.label, node.line, f"the type {node_type!r}, which becomes a {kind}")
        self._read_interfaces(machine, node)
        for route in node.many("croutes4") + node.many("croutes6"):
            to, via, *_ = (*text_of(route, "a route").split(), "", "")
            machine.routes.append(StaticRoute(to, via, route.place.line))
        switches = node.words("router_config")
        is_static = node.text("model") == "static" or kind != "router"
        running = (
            []
            if is_static
            else [name for name, on in zip(switches[::2], switches[1::2], strict=False) if on != "0"]
        )
        self._protocols[machine] = {_PROTOCOLS.get(name, name) for name in running}
        if node.text("custom_enabled") in ("true", "1"):
            self._machines.omit(machine.label, node.line, "the custom configuration")
        if " ".join(node.words("cpu")).replace("{", "").replace("}", "") not in ("", _NO_CPU_LIMIT):
            self._machines.omit(machine.label, node.line, "the CPU limit")
        needless = ("auto_default_routes", "custom_configs", "custom_selected")
        self._machines.omit_keys(machine.label, node.unread(*needless, "canvas", "iconcoords", "labelcoords"))
        return machine

    def _read_interfaces(self, machine: Machine, node: Fields) -> None:
        filters_vlans = node.text("vlan_filtering") in ("1", "true") and machine.kind == "switch"
        entries = node.within("ifaces").each()
        by_name = {}
        for key, fields in entries.items():
            interface = machine.interface(key, fields.line)
            interface.name = fields.text("name") or key
            interface.is_loopback |= fields.text("type") == "lo"
            interface.addresses = fields.words("ipv4_addrs") + fields.words("ipv6_addrs")
            interface.mac, interface.mtu = fields.text("mac"), fields.text("mtu")
            interface.is_down = fields.text("oper_state") == "down"
            self._read_queue(machine, interface, fields)
            if filters_vlans:
                is_trunk = fields.text("vlan_type") == "trunk"
                self._switch_ports[interface] = None if is_trunk else fields.text("vlan_tag") or "1"
            by_name[interface.name] = interface
        for key, fields in entries.items():
            if fields.text("type") == "vlan" and (parent := by_name.get(fields.text("vlan_dev"))):
                self._tagged.setdefault(parent, []).append((machine.interfaces[key], fields.text("vlan_tag")))
            needless = ("link", "vlan_tag", "vlan_type") if machine.kind == "switch" else ("link",)
            self._machines.omit_keys(machine.label, fields.unread(*needless))

    def _read_queue(self, machine: Machine, interface: Interface, fields: Fields) -> None:
        if length := fields.text("queue_len"):
            interface.outgoing["queue"] = length
        discipline = fields.text("ifc_qdisc")
        if discipline == "WFQ":
            interface.outgoing["qdisc"] = "wf2q"
        for setting in (discipline, fields.text("ifc_qdrop")):
            if setting not in ("", "FIFO", "WFQ", "drop-tail"):
                self._machines.omit(machine.label, fields.line, f"the queue setting {setting!r}")

    def _place(self, drawings: dict[Machine, Fields]) -> None:
        """Canvases go side by side. Their y counts downwards."""
        canvases: dict[str, dict[Machine, list[float]]] = {}
        for machine, drawing in drawings.items():
            if len(drawing.words("iconcoords")) == 2:
                canvases.setdefault(drawing.text("canvas"), {})[machine] = self._numbers(
                    drawing, "iconcoords"
                )
        left = 0.0
        for points in canvases.values():
            for machine, (x, y) in points.items():
                machine.position = (left + x, -y)
            left += max(x for x, _ in points.values()) + _CANVAS_GAP

    def _choose_routing(self) -> None:
        routers = {machine: own for machine, own in self._protocols.items() if machine.kind == "router"}
        if routers and all(own == {"RIP"} for own in routers.values()):
            self._machines.draft.set(next(iter(routers)).line, "routing", "rip")
            return
        for machine, own in routers.items():
            for protocol in sorted(own):
                self._machines.omit(machine.label, machine.line, f"{protocol}; routes take the least cost")

    def _read_links(self, links: dict[str, Fields], mirrors: dict[str, str]) -> None:
        # By pseudo node: the real end of its link.
        halves: dict[str, tuple[_Side, Fields]] = {}
        for link_id, link in links.items():
            peers, interfaces = link.words("peers"), link.words("peers_ifaces")
            if len(peers) != 2 or len(interfaces) != 2:
                raise self._error(link.line, f"the link {link_id!r} needs two nodes, each with an interface")
            a, b = map(_Side, peers, interfaces)
            if a.node not in mirrors and b.node not in mirrors:
                self._connect(a, b, link)
                continue
            side, pseudo = (b, a.node) if a.node in mirrors else (a, b.node)
            if mirrors[pseudo] in halves:
                first, first_link = halves.pop(mirrors[pseudo])
                self._connect(first, side, first_link)
            else:
                halves[pseudo] = (side, link)
        for _, link in halves.values():
            raise self._error(link.line, "this link leads to another canvas, where its other half is missing")

    def _connect(self, one: _Side, other: _Side, link: Fields) -> None:
        a, b = self._end(one, link.line), self._end(other, link.line)
        owner = f"{a.machine.label} -- {b.machine.label}"
        keys = self._impairments(link)
        for end, direction in ((a, "downstream"), (b, "upstream")):
            self._read_jitter(link, direction, end.interface, owner)
        self._machines.omit_keys(owner, link.unread("direct", "mirror", "color", "width"))
        vlans = [self._switch_ports[end.interface] for end in (a, b) if end.interface in self._switch_ports]
        if len(set(vlans)) > 1:
            self._machines.omit(owner, link.line, "different VLAN settings at the two ends; the first holds")
        for near, far in ((a, b), (b, a)):
            # A node has no subinterfaces, so each of those on a trunk gets a link of its own.
            for interface, tag in self._tagged.get(near.interface, []) if vlans == [None] else []:
                port = far.machine.interface(f"{far.interface.name}.{tag}", link.line)
                ends = End(near.machine, interface), End(far.machine, port)
                self._machines.connect(*ends, link.line, keys | {"vlan": tag})
                self._machines.omit(owner, link.line, "one trunk for all VLANs; each has its own link")
        self._machines.connect(a, b, link.line, keys | {"vlan": vlans[0] if vlans else None})

    def _end(self, side: _Side, line: int) -> End:
        if side.node not in self._machines.by_id:
            raise self._error(line, f"the link names {side.node!r}, which is the id of no node")
        machine = self._machines.by_id[side.node]
        return End(machine, machine.interface(side.interface, line))

    def _impairments(self, link: Fields) -> dict[str, object]:
        keys: dict[str, object] = {}
        for theirs, ours, unit in (
            ("bandwidth", "rate", "bit"),
            ("delay", "delay", "us"),
            ("loss", "loss", "%"),
            ("duplicate", "duplicate", "%"),
        ):
            if any(self._numbers(link, theirs)):
                keys[ours] = link.text(theirs) + unit
        # The file has the number of bits for each error.
        if any(bits := self._numbers(link, "ber")):
            keys["ber"] = 1 / max(bits, key=abs)
        return keys

    def _read_jitter(self, link: Fields, direction: str, sender: Interface, owner: str) -> None:
        """IMUNES has a list of further delays. Ours spreads evenly between the least and the most of them."""
        delays = [1000 * milliseconds for milliseconds in self._numbers(link, f"jitter_{direction}")]
        for detail in ("mode", "hold"):
            link.item(f"jitter_{direction}_{detail}")
        if delays:
            middle = sum(self._numbers(link, "delay")) + (max(delays) + min(delays)) / 2
            sender.outgoing |= {
                "delay": f"{middle:.3f}us",
                "jitter": f"{(max(delays) - min(delays)) / 2:.3f}us",
            }
            self._machines.omit(owner, link.line, "the list of jitter values, which becomes a uniform spread")

    def _numbers(self, fields: Fields, key: str) -> list[float]:
        try:
            return [parse_coordinate(word) for word in fields.words(key)]
        except ValueError as error:
            raise self._error(fields.item(key).place.line, f"{key}: {error}") from None

    def _error(self, line: int, message: str) -> InputError:
        return input_error(self._file, line, message)
