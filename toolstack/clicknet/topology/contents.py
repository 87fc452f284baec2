"""Everything that a topology holds. Readers fill it in, and the planner and the writer read it."""

from functools import partial

from clicknet.errors import Place, Problem
from clicknet.topology import limits, names
from clicknet.topology.addresses import Prefix
from clicknet.topology.base import Base
from clicknet.topology.document import Item
from clicknet.topology.events import Event
from clicknet.topology.link_settings import Way, Ways
from clicknet.topology.links import LinkTable, Settings
from clicknet.topology.nodes import Node, NodeReader, Text, amended, node_keys
from clicknet.topology.reader import Reader, elsewhere
from clicknet.topology.traffic import Traffic

DEFAULT_POOL = Prefix(10 << 24, 8)


class Contents:
    def __init__(self, name: str) -> None:
        self.name = name
        self.seed = 1
        self.routing = "static"
        self.arp = "static"
        self.ipv6 = False
        self.reroute = False
        self.ecmp = True
        # The timers that are given, in nanoseconds.
        self.rip: dict[str, int] = {}
        self.pool = DEFAULT_POOL
        self.pool_place = Place()
        self.params: dict[str, Text] = {}
        self.nodes: dict[str, Node] = {}
        self.link_table = LinkTable(self.nodes)
        self.traffic: list[Traffic] = []
        self.events: list[Event] = []
        # What the reader of another program's file could not carry over.
        self.omissions: list[Problem] = []
        self.node_reader = NodeReader()
        # The kinds of the base's nodes that no entry has amended yet.
        self._amendable: dict[str, str] = {}

    def new_reader(self) -> Reader:
        return Reader({name: param.text for name, param in self.params.items()})

    def start_from(self, reader: Reader, base: Base) -> None:
        templates = {
            kind: self.node_reader.read(reader, {}, kind, base.place)
            for kind in dict.fromkeys(base.kinds.values())
        }
        for name, kind in base.kinds.items():
            self.nodes[name] = Node(name, *templates[kind][1:])
        for name, (position, label) in base.looks.items():
            self.nodes[name] = self.nodes[name]._replace(position=position, label=label)
        self.allow_amendments()
        self.omissions += base.omissions
        for a, b, link_name, delay_ns in base.links:
            way: Way = {} if delay_ns is None else {"delay_ns": delay_ns}
            self.link_table.append(a, b, (None, None), Settings(Ways(way, way), link_name), base.place)

    def allow_amendments(self) -> None:
        """Makes a base of the nodes so far."""
        self._amendable = {name: node.kind for name, node in self.nodes.items()}

    def read_nodes(self, reader: Reader, written_name: Item, entry: Item) -> list[Node]:
        """The nodes of one entry, for `add_nodes`. They are there even if their keys have problems."""
        place = entry.key_place
        members = reader.members(written_name, "node", names.expand_range)
        keys = node_keys(reader, entry, "a node")
        declared = [name for name, _ in members if name in self.nodes and name not in self._amendable]
        if declared:
            first = self.nodes[declared[0]].place
            reader.problems.add(place, f"there is already a node named {declared[0]!r}{elsewhere(first)}")
        if len(self.nodes) + sum(name not in self.nodes for name, _ in members) > limits.MAX_NODES:
            reader.problems.add(place, limits.TOO_MANY_NODES)
            return []
        if not members:
            return []
        # By their kind in the base, if they come from there.
        numbers: dict[str | None, list[int | None]] = {}
        for name, number in members:
            numbers.setdefault(self._amendable.get(name), []).append(number)
        templates = {}
        for kind, indexes in numbers.items():
            read = partial(self.node_reader.read, reader, keys, kind, place)
            templates[kind] = iter(reader.for_each_index(read, indexes, place))
        nodes = [Node(name, *next(templates[self._amendable.get(name)])[1:]) for name, _ in members]
        self._count_copies(reader, nodes[0], len(nodes))
        return nodes

    def _count_copies(self, reader: Reader, node: Node, copies: int) -> None:
        """The nodes of a range share their values, but each has its own in the plan."""
        params = [*node.params.values(), *(self.params.values() if node.click else ())]
        lists = (params, node.addresses, node.macs, node.routes, node.advertise)
        reader.expansion.add("values", copies * sum(map(len, lists)), node.place)
        reader.expansion.add("characters", copies * sum(len(param.text) for param in params), node.place)

    def add_nodes(self, nodes: list[Node]) -> None:
        for node in nodes:
            amends = self._amendable.pop(node.name, None)
            self.nodes[node.name] = amended(node, self.nodes[node.name]) if amends else node
