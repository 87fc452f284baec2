"""A script's nodes, links and LANs, and what happens to them while it runs."""

import math
from collections import Counter
from typing import NamedTuple

from clicknet.topology.draft import Draft
from clicknet.topology.formats.ns2 import quantities
from clicknet.topology.formats.ns2.objects import Object, Script, Variable
from clicknet.topology.formats.ns2.quantities import as_percentage, as_rate, as_time, is_true, number
from clicknet.topology.labels import node_names
from clicknet.topology.limits import MAX_LINKS, MAX_NODES, TOO_MANY_LINKS, TOO_MANY_NODES

_QDISCS = {"DropTail": "fifo", "CoDel": "codel", "sfqCoDel": "fq_codel"}
_FAIR_QUEUES = ("FQ", "SFQ", "DRR")

Keys = dict[str, object]


class Attachable(Object):
    """What a node can hold: an agent."""

    what = "an agent"
    node: "Node | None" = None


class Node(Object):
    what = "a node"

    def __init__(self, network: "Network", class_name: str = "Node") -> None:
        if len(network.nodes) == MAX_NODES:
            raise ValueError(TOO_MANY_NODES)
        super().__init__(network.script, class_name)
        self.network, self.id = network, len(network.nodes)
        self.cables: list[Cable] = []
        self.addresses: dict[Cable, str] = {}
        network.nodes.append(self)

    def do_id(self) -> int:
        return self.id

    do_node_addr = do_id

    def do_attach(self, agent: str, port: str = "") -> None:
        self.script.find(agent, Attachable).node = self


class Lan(Node):
    """A switch, with a cable from each member."""

    what = "a LAN"

    def do_addNode(self, nodes: str, bandwidth: str, delay: str, *layers: str) -> None:
        # Emulab's delay is from node to node. In ns, the link layer at each end adds all of it.
        leg = quantities.seconds(delay) / (2 if self.script.is_for_emulab else 1)
        for handle in nodes.split():
            member = self.script.find(handle, Node)
            for source, target in ((member, self), (self, member)):
                self.network.add_way(source, target, bandwidth, repr(leg), "DropTail")


class Way(Object):
    """One direction of a cable, which ns calls a link."""

    what = "a link"

    def __init__(self, cable: "Cable", queue_type: str) -> None:
        super().__init__(cable.script, "Link")
        self.cable = cable
        self.at_first: Keys = {}
        self.at_present: Keys = {}
        self.cost = 1.0
        self.queue = Queue(self, queue_type)

    def change(self, key: str, value: object) -> None:
        if self.at_present.get(key, 0) == value:
            return
        self.at_present[key] = value
        if self.script.now is None:
            self.at_first[key] = value
        else:
            self.cable.record_change(key)

    def shape(self, bandwidth: str | None = None, delay: str | None = None, loss: str | None = None) -> None:
        if bandwidth is not None:
            # Emulab's * asks for no limit.
            rate = 0 if bandwidth == "*" else quantities.bits_per_second(bandwidth)
            self.change("rate", rate and as_rate(rate))
            self.variables["bandwidth_"] = Variable(repr(rate), self.class_name)
        if delay is not None:
            self.change("delay", as_time(seconds := quantities.seconds(delay)))
            self.variables["delay_"] = Variable(repr(seconds), self.class_name)
        if loss is not None:
            self.change("loss", as_percentage(quantities.fraction(loss)))

    def do_queue(self) -> "Queue":
        return self.queue

    def do_link(self) -> "Way":
        return self

    def variable_text(self, name: str) -> str | None:
        return {"queue_": self.queue.handle, "link_": self.handle}.get(name) or super().variable_text(name)

    def do_set(self, name: str, value: str | None = None) -> str:
        if value is None or name not in ("bandwidth_", "delay_"):
            return super().do_set(name, value)
        self.shape(**{name.removesuffix("_"): value})
        return value

    def do_cost(self, cost: str) -> None:
        if self.script.now is None:
            self.cost = number(cost)
        else:
            self.script.omit("a change of a link's cost while the lab runs")

    def do_errormodule(self, model: str) -> None:
        self.script.find(model, ErrorModel).attach(self)

    do_install_error = do_errormodule


class Queue(Object):
    def __init__(self, way: Way, queue_type: str) -> None:
        super().__init__(way.script, f"Queue/{queue_type[:40]}")
        self._way, self._type = way, queue_type
        if queue_type not in (*_QDISCS, "RED"):
            stand_in = "wf2q" if queue_type in _FAIR_QUEUES else "fifo"
            self.script.omit(f"{self.class_name}, for which {stand_in} stands in")
        self.changed()

    def changed(self) -> None:
        limit = int(self.read("limit_", number))
        if self._type == "DropTail" and self.read("queue_in_bytes_", is_true):
            self._way.change("queue", f"{limit * int(self.read('mean_pktsize_', number))}B")
        else:
            # ns drops the packet that would bring its queue up to the limit.
            self._way.change("queue", max(1, limit - (not self.script.is_for_emulab)))
        qdisc = self._red() if self._type == "RED" else _QDISCS.get(self._type, "fifo")
        self._way.change("qdisc", "wf2q" if self._type in _FAIR_QUEUES else 0 if qdisc == "fifo" else qdisc)

    def _red(self) -> Keys:
        least = round(self.read("thresh_", number)) or 5
        return {
            "type": "red",
            "min": least,
            "max": round(self.read("maxthresh_", number)) or 3 * least,
            "probability": as_percentage(1 / max(1, self.read("linterm_", number))),
            "ecn": self.read("setbit_", is_true),
        }


class ErrorModel(Object):
    what = "an ErrorModel"

    def __init__(self, script: Script, class_name: str) -> None:
        super().__init__(script, class_name)
        self._unit, self._ways = "pkt", list[Way]()

    def attach(self, way: Way) -> None:
        self._ways.append(way)
        self.changed()

    def changed(self) -> None:
        for way in self._ways:
            if self.class_name != "ErrorModel" or self._unit == "time":
                self.script.omit(f"the losses of this {self.class_name}", self.line)
                continue
            rate = self.read("rate_", quantities.fraction)
            way.change("loss", as_percentage(rate) if self._unit == "pkt" else 0)
            way.change("ber", {"bit": rate, "byte": 1 - (1 - rate) ** (1 / 8)}.get(self._unit, 0))

    def do_unit(self, unit: str) -> None:
        # Like ns, take any other word for packets.
        self._unit = unit if unit in ("byte", "bit", "time") else "pkt"
        self.changed()

    def do_ranvar(self, variable: str) -> None:
        if self.script.find(variable, Object).class_name != "RandomVariable/Uniform":
            self.script.omit("an ErrorModel's random variable, for which a uniform one stands in")

    def do_drop_target(self, agent: str) -> None:
        pass


class Cable(Object):
    """Both directions: a link of ours, or of Emulab's."""

    what = "a link"

    def __init__(self, network: "Network", a: Node, b: Node) -> None:
        if a is b:
            raise ValueError("cannot link a node to itself")
        if len(network.cables) == MAX_LINKS:
            raise ValueError(TOO_MANY_LINKS)
        super().__init__(network.script, "Link")
        self.network, self.ends = network, (a, b)
        self.ways: dict[Node, Way] = {}
        self.prefix_length = 24

    def record_change(self, key: str) -> None:
        self.network.event_on(self)[key] = [way.at_present.get(key, 0) for way in self.both_ways()]

    def both_ways(self) -> list[Way]:
        """A lone simplex link stands for both."""
        forward = self.ways[self.ends[0]]
        return [forward, self.ways.get(self.ends[1], forward)]

    # These are Emulab's events.

    def do_down(self) -> None:
        self.network.event_on(self)["state"] = ["down"] * 2

    def do_up(self) -> None:
        self.network.event_on(self)["state"] = ["up"] * 2

    def do_bandwidth(self, bandwidth: str, duplex: str = "") -> None:
        for way in self.both_ways():
            way.shape(bandwidth=bandwidth)

    def do_delay(self, delay: str, duplex: str = "") -> None:
        for way in self.both_ways():
            way.shape(delay=delay)

    def do_plr(self, loss: str, duplex: str = "") -> None:
        for way in self.both_ways():
            way.shape(loss=loss)


class _Event(NamedTuple):
    line: int
    # The values of each key, forward and in reverse.
    changes: dict[str, list[object]]


class Network:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.nodes: list[Node] = []
        self.cables: list[Cable] = []
        self._between: dict[frozenset[Node], Cable] = {}
        self._events: dict[tuple[float, Cable], _Event] = {}

    def add_way(self, source: Node, target: Node, bandwidth: str, delay: str, queue_type: str) -> Way:
        """In ns a second link between two nodes replaces the first, and in Emulab it runs beside it."""
        if self.script.now is not None:
            raise ValueError("links cannot be added once the simulator runs")
        pair = frozenset((source, target))
        cable = self._between.get(pair)
        if cable is None or (self.script.is_for_emulab and source in cable.ways):
            cable = Cable(self, source, target)
        way = Way(cable, queue_type)
        way.shape(bandwidth, delay)
        if not cable.ways:
            self._between[pair] = cable
            for cables in (self.cables, source.cables, target.cables):
                cables.append(cable)
        cable.ways[source] = way
        return way

    def way(self, source: str, target: str) -> Way:
        ends = [self.script.find(handle, Node) for handle in (source, target)]
        cable = self._between.get(frozenset(ends))
        if cable is None or ends[0] not in cable.ways:
            raise ValueError(
                f"there is no link from {self._wanted_name(ends[0])} to {self._wanted_name(ends[1])}"
            )
        return cable.ways[ends[0]]

    def event_on(self, cable: Cable, time: float | None = None) -> dict[str, list[object]]:
        time = (self.script.now or 0.0) if time is None else time
        self.script.count_parts(1)
        return self._events.setdefault((time, cable), _Event(self.script.line, {})).changes

    def describe(self, draft: Draft, end: float | None) -> dict[Node, str]:
        """Returns the nodes' names. Events after `end` never happen."""
        by_id = node_names({str(node.id): self._wanted_name(node) for node in self.nodes})
        names = {node: by_id[str(node.id)] for node in self.nodes}
        for node in self.nodes:
            # Every node of ns forwards, which shows only if it has two links.
            kind = "switch" if isinstance(node, Lan) else "router" if len(node.cables) > 1 else "host"
            addresses = {
                f"eth{node.cables.index(cable)}": f"{address}/{cable.prefix_length}"
                for cable, address in node.addresses.items()
            }
            draft.add_node(node.line, names[node], {"kind": kind, "addresses": addresses or None})
        titles = self._describe_cables(draft, names)
        for (time, cable), (line, changes) in sorted(self._events.items(), key=lambda item: item[0][0]):
            if end is None or time <= end:
                draft.add_event(line, {"at": as_time(time), "link": titles[cable], **_with_reverse(changes)})
        return names

    def _describe_cables(self, draft: Draft, names: dict[Node, str]) -> dict[Cable, str]:
        """Returns the name by which an event finds each."""
        held = {cable.handle: name for cable in self.cables if (name := self.script.variable_of(cable))}
        own_names, titles = node_names(held), {}
        parallel = Counter(frozenset(cable.ends) for cable in self.cables)
        seen = Counter[frozenset[Node]]()
        for cable in self.cables:
            (a, b), pair = (names[node] for node in cable.ends), frozenset(cable.ends)
            forward, back = cable.both_ways()
            seen[pair] += 1
            name = own_names.get(cable.handle)
            titles[cable] = name or f"{a} -- {b}" + (f" ({seen[pair]})" if parallel[pair] > 1 else "")
            if forward is back:
                self.script.omit("the one direction of a simplex link, which carries both", cable.line)
            cost = max(1, math.ceil(max(forward.cost, back.cost)))
            if {forward.cost, back.cost} != {cost}:
                self.script.omit(f"{a} -- {b}: its exact costs; it has {cost} both ways", cable.line)
            both = {
                key: [way.at_first.get(key, 0) for way in (forward, back)]
                for key in forward.at_first | back.at_first
            }
            draft.add_link(cable.line, a, b, {"name": name, "cost": cost, **_with_reverse(both)})
        return titles

    def _wanted_name(self, node: Node) -> str:
        return self.script.variable_of(node) or f"{'lan' if isinstance(node, Lan) else 'n'}{node.id}"


def _with_reverse(values: dict[str, list[object]]) -> Keys:
    reverse = {key: back for key, (forward, back) in values.items() if back != forward}
    return {key: forward for key, (forward, _) in values.items()} | {"reverse": reverse or None}
