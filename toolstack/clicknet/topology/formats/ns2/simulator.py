"""`$ns` and its scheduler."""

import contextlib
import difflib
import heapq
import re
from random import Random

from clicknet.topology.draft import Draft
from clicknet.topology.formats.ns2.chance import Chance
from clicknet.topology.formats.ns2.emulab import Testbed
from clicknet.topology.formats.ns2.flows import Agent, Flow, Source, describe_flows
from clicknet.topology.formats.ns2.network import Cable, ErrorModel, Lan, Network, Node, Way
from clicknet.topology.formats.ns2.objects import NAM, Object, Script
from clicknet.topology.formats.ns2.quantities import bits_per_second, is_true, seconds

NOT_WIRED = "wireless and satellite nodes are not supported"
OUTPUT = "output and trace files"
WITHOUT_EFFECT = (
    "delete",
    "use-scheduler",
    "remove-all-packet-headers",
    "add-packet-header",
    "remove-packet-header",
)
_TRACING = ("trace-all", "trace-queue", "flush-trace", "use-newtrace", "monitor-queue")
_ANIMATING = ("duplex-link-op", "simplex-link-op", "set-animation-rate", "trace-annotate")


class Simulator(Object):
    def __init__(self) -> None:
        super().__init__(Script(), "Simulator")
        self._network, self._flows = Network(self.script), list[Flow]()
        self.testbed, self._random = Testbed(self._network), Random(1)
        # The time, and the number by which Tcl knows the event.
        self._schedule: list[tuple[float, int]] = []
        self._is_halted = self._is_drained = self._reroutes = False
        # For messages: whether the script has asked for it, and for a kind of link that we lack.
        self.is_made, self.unknown_link = False, ""

    def describe(self, draft: Draft) -> None:
        # If the events run out before a halt or an exit, ns goes on for as long as anything sends.
        end = None if self._is_drained else self.script.now
        for source in [each for each in self.script.objects.values() if isinstance(each, Source)]:
            source.stop_at(end)
        if self.script.now is None and self._schedule:
            self.script.omit("what `$ns at` schedules, as the script never calls `$ns run`")
        describe_flows(self._flows, draft, self._network.describe(draft, end))
        draft.set(0, "reroute", self._reroutes)
        draft.set(0, "ecmp", any(node.read("multiPath_", is_true) for node in self._network.nodes[:1]))
        self.script.list_omissions(draft)

    def call_other(self, name: str) -> object:
        if name in WITHOUT_EFFECT:
            return None
        if name in (*_TRACING, *_ANIMATING) or "nam" in name:
            self.script.omit(OUTPUT if name in _TRACING else NAM)
            return Object(self.script, "Trace")
        known = [each[3:].replace("_", "-") for each in dir(self) if each.startswith("do_")]
        if near := difflib.get_close_matches(name[:100], known, n=1, cutoff=0.86):
            raise ValueError(f"the simulator has no method {name!r}; did you mean {near[0]!r}?")
        if "plex-" in name and name.endswith("-link"):
            self.unknown_link = name[:40]
        return super().call_other(name)

    def variable_text(self, name: str) -> str | None:
        # ns has its nodes and links in arrays, by the nodes' ids.
        nodes = self._network.nodes
        element = re.fullmatch(r"(Node|link)_\(([0-9]{1,9})(?::([0-9]{1,9}))?\)", name)
        match element and element.groups():
            case "Node", str(one), None if int(one) < len(nodes):
                return nodes[int(one)].handle
            case "link", str(one), str(other) if max(int(one), int(other)) < len(nodes):
                with contextlib.suppress(ValueError):
                    return self._network.way(nodes[int(one)].handle, nodes[int(other)].handle).handle
        return super().variable_text(name)

    def do_delay_parse(self, time: str) -> float:
        return seconds(time)

    def do_bw_parse(self, bandwidth: str) -> float:
        return bits_per_second(bandwidth)

    def do_now(self) -> float:
        return self.script.now or 0.0

    def do_halt(self) -> None:
        self._is_halted = True

    def do_node(self, *address: str) -> Node:
        return Node(self._network)

    def do_node_config(self, *options: str) -> None:
        if any(option.lower() == "-adhocrouting" or option == "-satNodeType" for option in options):
            raise ValueError(NOT_WIRED)
        super().call_other("node-config")

    def do_simplex_link(
        self, source: str, target: str, bandwidth: str, delay: str, queue: str, *options: str
    ) -> Way:
        ends = self.script.find(source, Node), self.script.find(target, Node)
        return self._network.add_way(*ends, bandwidth, delay, queue)

    def do_duplex_link(self, a: str, b: str, bandwidth: str, delay: str, queue: str, *options: str) -> Cable:
        self.do_simplex_link(a, b, bandwidth, delay, queue)
        return self.do_simplex_link(b, a, bandwidth, delay, queue).cable

    def do_make_lan(self, nodes: str, bandwidth: str, delay: str, *layers: str) -> Lan:
        lan = Lan(self._network, "LanNode")
        lan.do_addNode(nodes, bandwidth, delay)
        if not self.script.is_for_emulab:
            self.script.omit("a LAN's shared medium, for which a switch stands in")
        return lan

    do_newLan = do_make_lan

    def do_link(self, source: str, target: str) -> Way:
        return self._network.way(source, target)

    def do_lanlink(self, lan: str, node: str) -> Way:
        return self._network.way(node, lan)

    def do_queue_limit(self, source: str, target: str, limit: str) -> None:
        self._network.way(source, target).queue.do_set("limit_", limit)

    def do_cost(self, source: str, target: str, cost: str) -> None:
        self._network.way(source, target).do_cost(cost)

    def do_bandwidth(self, source: str, target: str, bandwidth: str, duplex: str = "") -> None:
        for way in self._ways(source, target, duplex):
            way.shape(bandwidth=bandwidth)

    def do_delay(self, source: str, target: str, delay: str, duplex: str = "") -> None:
        for way in self._ways(source, target, duplex):
            way.shape(delay=delay)

    def do_lossmodel(self, model: str, source: str, target: str) -> None:
        self._network.way(source, target).do_errormodule(model)

    do_link_lossmodel = do_lossmodel

    def do_rtproto(self, protocol: str, *nodes: str) -> None:
        self._reroutes = protocol in ("Session", "DV", "LS")
        if protocol not in ("Static", "Session"):
            routes = "follow failures at once" if self._reroutes else "are the shortest"
            self.script.omit(f"the routing protocol {protocol[:40]}; routes {routes}")

    def do_mrtproto(self, *options: str) -> Object:
        self.script.omit("multicast routing")
        return Object(self.script, "McastProtocol")

    def do_rtmodel_at(self, time: str, state: str, node: str, neighbour: str | None = None) -> None:
        if state not in ("up", "down"):
            raise ValueError(f"expected up or down, not {state[:40]!r}")
        # A node that is down in ns has lost its links, and nothing else.
        cables = (
            self.script.find(node, Node).cables
            if neighbour is None
            else [self.do_link(node, neighbour).cable]
        )
        for cable in cables:
            self._network.event_on(cable, seconds(time))["state"] = [state] * 2

    def do_attach_agent(self, node: str, agent: str) -> None:
        self.script.find(node, Node).do_attach(agent)

    def do_attach_tbf_agent(self, node: str, agent: str, bucket: str) -> None:
        self.script.omit("the token bucket of an agent")
        self.do_attach_agent(node, agent)

    def do_connect(self, source: str, target: str) -> None:
        self.do_simplex_connect(source, target)
        self.do_simplex_connect(target, source)

    def do_simplex_connect(self, source: str, target: str) -> None:
        self.script.find(source, Agent).peer = self.script.find(target, Agent)

    def do_create_connection(
        self, source_type: str, source: str, sink_type: str, sink: str, flow_id: str
    ) -> Object:
        agents = [self.new(f"Agent/{source_type}"), self.new(f"Agent/{sink_type}")]
        for node, agent in zip((source, sink), agents, strict=True):
            self.do_attach_agent(node, agent.handle)
        self.do_connect(agents[0].handle, agents[1].handle)
        return agents[0]

    def schedule(self, time: str, event: int) -> None:
        if seconds(time) < (self.script.now or 0):
            raise ValueError(f"the time {time} is in the past")
        heapq.heappush(self._schedule, (seconds(time), event))

    def next_event(self) -> int | None:
        self.script.made_up = ""
        self.script.now = self.script.now or 0.0
        if self._is_halted or not self._schedule:
            self._is_drained = not self._is_halted
            return None
        self.script.now, event = heapq.heappop(self._schedule)
        return event

    def new(self, class_name: str) -> Object:
        class_name = class_name[:100]
        match class_name.partition("/")[0]:
            case "Simulator" | "SessionSim":
                if class_name == "SessionSim":
                    self.script.omit("SessionSim, for which a simulator with queues stands in")
                self.is_made = True
                return self
            case "Agent" if class_name != "Agent/CBR":
                return Agent(self.script, class_name, self._flows)
            case "Agent" | "Application":
                return Source(self.script, class_name, self._flows)
            case family if family.endswith("ErrorModel"):
                return ErrorModel(self.script, class_name)
            case "RNG" | "RandomVariable":
                return Chance(self.script, class_name, self._random)
        self.script.omit(f"an object of the class {class_name}")
        return Object(self.script, class_name)

    def _ways(self, source: str, target: str, duplex: str) -> list[Way]:
        way = self._network.way(source, target)
        return way.cable.both_ways() if duplex == "duplex" else [way]
