"""A script's agents and applications, as traffic entries."""

import math
from typing import NamedTuple

from clicknet.topology.draft import Draft
from clicknet.topology.formats.ns2.network import Attachable, Keys, Node
from clicknet.topology.formats.ns2.objects import Script, Variable
from clicknet.topology.formats.ns2.quantities import (
    as_rate,
    as_time,
    bits_per_second,
    is_true,
    number,
    seconds,
)
from clicknet.topology.link_settings import PREAMBLE_AND_GAP
from clicknet.topology.traffic import MAX_STANDARD_SIZE, MIN_SIZE, MIN_WINDOW

_ENDLESS_FLOW_SECONDS = 1


class Flow(NamedTuple):
    source: Node
    target: Node
    line: int
    start: float
    keys: Keys


class Agent(Attachable):
    def __init__(self, script: Script, class_name: str, flows: list[Flow]) -> None:
        super().__init__(script, class_name)
        self.flows = flows
        self.peer: Agent | None = None

    def ends(self) -> tuple[Node, Node]:
        if self.node is None or self.peer is None or self.peer.node is None:
            raise ValueError(f"the {self.class_name} of line {self.line} is not attached and connected")
        return self.node, self.peer.node

    def do_attach_app(self, application_type: str) -> "Source":
        prefix = "Application" if application_type in ("FTP", "Telnet") else "Application/Traffic"
        source = Source(self.script, f"{prefix}/{application_type[:40]}", self.flows)
        source.do_attach_agent(self.handle)
        return source

    do_attach_source = do_attach_app

    def do_send(self, *amount: str) -> None:
        if self.class_name != "Agent/Ping":
            self.call_other("send")
            return
        size = _frame_size(self.script, self.read("packetSize_", number))
        keys: Keys = {"type": "ping", "count": 1, "size": size}
        self.flows.append(Flow(*self.ends(), self.script.line, self.script.now or 0, keys))


class Source(Agent):
    """An application; or Agent/CBR, which is its own agent. Each stretch of sending becomes one flow."""

    def __init__(self, script: Script, class_name: str, flows: list[Flow]) -> None:
        super().__init__(script, class_name, flows)
        self._agent: Agent | None = self if class_name == "Agent/CBR" else None
        self._sending: Flow | None = None
        # For CBR: the time between packets, how many it may send in all (0 for any), and how many it has.
        self._interval, self._most, self._sent = 0.0, 0.0, 0

    def do_attach_agent(self, agent: str) -> None:
        self._agent = self.script.find(agent, Agent)

    def do_set(self, name: str, value: str | None = None) -> str:
        if name != "interval_" or value is None or not self.class_name.endswith("/CBR"):
            return super().do_set(name, value)
        if not (interval := seconds(value)):
            raise ValueError("interval_ must be more than 0")
        self.variables[name] = Variable(value, self.class_name)
        # As in ns, it sets the rate from the present size: a later size changes the interval.
        super().do_set("rate_", repr(8 * self.read("packetSize_", number) / interval))
        return value

    def changed(self) -> None:
        if self._sending:
            self.do_start()

    def do_start(self) -> None:
        self.do_stop()
        if keys := self._keys():
            self._sending = self._flow(keys)

    def do_stop(self) -> None:
        self.stop_at(self.script.now or 0)

    def do_produce(self, packets: str) -> None:
        self.do_send(repr(number(packets) * self._own_agent().read("packetSize_", number)))

    do_producemore = do_produce

    def do_send(self, *amount: str) -> None:
        if self.class_name != "Application/FTP" or len(amount) != 1:
            self.call_other("send")
        elif keys := self._keys():
            self.flows.append(self._flow(keys | {"bytes": round(number(amount[0]))}))

    def stop_at(self, time: float | None) -> None:
        """None stands for a script that never ends."""
        flow, self._sending = self._sending, None
        if flow is None:
            return
        span = math.inf if time is None else time - flow.start
        most = self._most
        due = span / self._interval if self._interval else 0
        if most and due > most - self._sent:
            if most > self._sent:
                self.flows.append(flow._replace(keys=flow.keys | {"count": int(most - self._sent)}))
            self._sent = int(most)
            return
        if time is None:
            span = _ENDLESS_FLOW_SECONDS
            self.script.omit(f"a flow without an end, which lasts {span}s", flow.line)
        else:
            self._sent += math.ceil(round(due, 6))
        if span >= 1e-9:
            self.flows.append(flow._replace(keys=flow.keys | {"duration": as_time(span)}))

    def _own_agent(self) -> Agent:
        if self._agent is None:
            raise ValueError(f"the {self.class_name} of line {self.line} has no agent; call attach-agent")
        return self._agent

    def _flow(self, keys: Keys) -> Flow:
        return Flow(*self._own_agent().ends(), self.script.line, self.script.now or 0, keys)

    def _keys(self) -> Keys | None:
        agent, pattern = self._own_agent(), self.class_name.rpartition("/")[2]
        if agent.peer is None and {"dst_addr_", "dst_"} & agent.variables.keys():
            self.script.omit("traffic that goes to a dst_addr_, as multicast does")
            return None
        if pattern == "FTP" and "Agent/TCP" in agent.classes:
            self.script.omit(f"{agent.class_name}, for which our own Reno stands in", agent.line)
            window = round(agent.read("window_", number) * agent.read("packetSize_", number))
            return {"type": "tcp", "congestion": "reno", "window": max(MIN_WINDOW, window)}
        if pattern in ("CBR", "Exponential", "Pareto") and agent.class_name in ("Agent/UDP", "Agent/CBR"):
            return self._udp_keys(agent, pattern)
        self.script.omit(f"the traffic of {self.class_name} over {agent.class_name}")
        return None

    def _udp_keys(self, agent: Agent, pattern: str) -> Keys:
        size, rate = self.read("packetSize_", number), self.read("rate_", bits_per_second)
        largest = min(agent.read("packetSize_", number), MAX_STANDARD_SIZE + PREAMBLE_AND_GAP)
        if min(size, largest) < 1:
            raise ValueError("packetSize_ must be at least 1")
        pieces = math.ceil(size / largest)
        if pieces > 1:
            self.script.omit(f"packets of {size:g} bytes, which each go as {pieces} equal ones")
        frame = _frame_size(self.script, size / pieces)
        # Where the size had to change, the packets in a second stay the same.
        on_the_wire = pieces * (frame + PREAMBLE_AND_GAP)
        keys: Keys = {"type": "udp", "rate": as_rate(rate * on_the_wire / size), "size": frame}
        if pattern == "CBR":
            self._interval, self._most = 8 * size / rate / pieces, self.read("maxpkts_", number) * pieces
            if self.read("random_", is_true):
                self.script.omit("the random_ gaps of CBR, which are even")
        elif (on := self.read("burst_time_", seconds)) and (off := self.read("idle_time_", seconds)):
            self.script.omit(
                f"{self.class_name}: the chance in its bursts and pauses, which take their means"
            )
            keys |= {"on": as_time(on), "off": as_time(off)}
        elif not on:
            # The manual's way to a Poisson process: single packets, with pauses between them.
            gap = self.read("idle_time_", seconds) + 8 * size / rate
            keys |= {"pattern": "poisson", "rate": as_rate(8 * on_the_wire / gap)}
        return keys


def describe_flows(flows: list[Flow], draft: Draft, names: dict[Node, str]) -> None:
    for source, target, line, start, keys in sorted(flows, key=lambda flow: flow.start):
        ends = {"from": names[source], "to": names[target]}
        draft.add_traffic(line, {**keys, **ends, "start": as_time(start)})


def _frame_size(script: Script, packet_size: float) -> int:
    # An ns packet's size is all that it takes of a link.
    wanted = round(packet_size) - PREAMBLE_AND_GAP
    size = min(max(wanted, MIN_SIZE), MAX_STANDARD_SIZE)
    if size != wanted:
        script.omit(f"a packet size of {packet_size:g} bytes, which becomes {size + PREAMBLE_AND_GAP}")
    return size
