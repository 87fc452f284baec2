"""A running lab."""

import json
import subprocess
import time
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

from clicknet import results
from clicknet.errors import InputError, LabError, Place, Problem
from clicknet.fabric import daemon, folders
from clicknet.fabric.connection import Connection
from clicknet.fabric.messages import PROTOCOL
from clicknet.handles import RunningLink, RunningNode
from clicknet.plan import Plan, TrafficResolver, make_plan
from clicknet.playing import Flow, Progress, advance, play, wait_for
from clicknet.results import Result, as_result
from clicknet.topology import Topology
from clicknet.topology.reader import Problems
from clicknet.traffic import Traffic, read_traffic
from clicknet.units import parse_time
from clicknet.xen.guests import BUILDERS, LEAST_MEMORY, Guest, guests_of

BACKENDS = ("local", "xen")
CLOCKS = ("real", "virtual")


class Lab:
    """Starts the nodes of a topology, and plays nothing. Use it in a `with` block, or call `close`.

    `name` is how commands find the lab. By default it is the topology's, with a number if that is taken.
    A lab ends with the program that started it, unless it is `detached`. `builder` is for Xen guests.
    """

    def __init__(
        self,
        topology: Topology,
        *,
        backend: str = "local",
        clock: str = "real",
        seed: int | None = None,
        name: str | None = None,
        detached: bool = False,
        builder: str | None = None,
    ) -> None:
        if not isinstance(topology, Topology):
            raise TypeError(f"a Lab needs a Topology, such as Topology.load({topology!r})")
        started = time.perf_counter() - topology._load_seconds
        _find("back end", backend, dict.fromkeys(BACKENDS, 0))
        _find("clock", clock, dict.fromkeys(CLOCKS, 0))
        if builder is not None:
            _find("builder", builder, dict.fromkeys(BUILDERS, 0))
        # Setting them on a topology checks them as a file's are.
        settings = Topology(topology.name if name is None else name)
        settings.seed = topology.seed if seed is None else seed
        self._plan = plan = make_plan(topology)
        plan["seed"] = settings.seed
        launch = None
        if guests := place_nodes(topology, plan, backend, clock):
            from clicknet.xen.launch import Launch

            launch = Launch(topology, guests, builder)
        self._traffic: list[Traffic] = list(topology.traffic)
        self._about: dict[str, Any] = {
            "lab": settings.name,
            "backend": backend,
            "clock": clock,
            "seed": settings.seed,
            "nodes": len(plan["nodes"]),
            "links": len(plan["links"]),
        }
        self._stops_on_close, self._is_unused, self._is_down = not detached, True, False
        self.name, lock = daemon.claim_name(settings.name, exactly=name is not None or detached)
        self._process: subprocess.Popen[bytes] | None
        self._process = daemon.start(plan, self.name, lock, self._about, detached, launch)
        self._connection = Connection(self.name)
        self._startup_ms: float | None = round((time.perf_counter() - started) * 1000, 3)

    @classmethod
    def attach(cls, name: str | None = None) -> Self:
        """Connects to a lab that is up; `name` is needed only if several are. Closing leaves it running."""
        lab = cls.__new__(cls)
        lab.name = find_running(name)
        lab._connection = Connection(lab.name)
        status = lab._connection.request("status")
        if status["protocol"] != PROTOCOL:
            raise LabError(f"the lab {lab.name} was started by another release of clicknet; take it down")
        lab._about, lab._traffic, lab._process, lab._startup_ms = status["about"], [], None, None
        lab._stops_on_close = lab._is_unused = lab._is_down = False
        return lab

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Takes the lab down, unless it is detached or was attached to."""
        if self._stops_on_close:
            self.down()
        self._connection.close()

    def down(self) -> None:
        """Takes the lab down, whoever started it."""
        if not self._is_down:
            self._connection.stop_lab()
            self._is_down = True
            if self._process is not None:
                daemon.reap(self._process)
            folders.release(self.name)

    def run(self, progress: Progress | None = None) -> Result:
        """Plays the topology's traffic, or `pingall` if it has none.

        `progress` is called now and then, with 0 to 1.
        """
        entries = self._traffic or [read_traffic({"type": "pingall"})]
        started = time.perf_counter()
        # What nodes do of their own accord from the start belongs to the first run.
        before = None if self._is_unused else self._connection.request("stats")
        self._is_unused = False
        self._connection.request("reset_lag")
        playing = play(self._connection, self._resolver, entries)
        ended = wait_for(self._connection, playing, progress)
        health = results.health_between(before, self._connection.request("stats"))
        traffic = [
            results.traffic_result(*pair, health["overloaded"]) for pair in zip(entries, ended, strict=True)
        ]
        duration_ns = max(entry["ended_ns"] for entry in ended) - min(entry["played_ns"] for entry in ended)
        return as_result(
            {
                "version": results.VERSION,
                **self._about,
                "startup_ms": self._startup_ms,
                "duration_s": duration_ns / 1e9,
                "wall_s": round(time.perf_counter() - started, 6),
                "ok": all(entry.ok for entry in traffic) and not health["failures"],
                "traffic": traffic,
                **health,
            }
        )

    def start(self, type: str, source: str | None = None, to: str | None = None, **keys: object) -> Flow:
        """Starts traffic with the keys of a topology file's entry, and returns at once."""
        holder = Topology()
        holder.add_traffic(type, source, to, **keys)
        self._is_unused = False
        return Flow(self._connection, self._resolver, holder.traffic[0])

    def ping(self, source: str, to: str, **keys: object) -> Result:
        return self.start("ping", source, to, **keys).wait()

    def traceroute(self, source: str, to: str, **keys: object) -> Result:
        return self.start("traceroute", source, to, **keys).wait()

    def pingall(self, **keys: Any) -> Result:
        return self.start("pingall", **keys).wait()

    def perf(self, source: str, to: str, **keys: object) -> Result:
        """Plays `udp` traffic."""
        return self.start("udp", source, to, **keys).wait()

    def advance(self, duration: str) -> None:
        """Lets a time such as `"2s"` pass. Virtual time moves only here, and while traffic is awaited."""
        try:
            nanoseconds = parse_time(str(duration))
        except ValueError as error:
            raise InputError(str(error)) from None
        self._is_unused = False
        advance(self._connection, self._connection.request("status")["time_ns"] + nanoseconds)

    def __getitem__(self, name: str) -> RunningNode:
        return RunningNode(self._connection, self._plan, self._node_index(name))

    def __iter__(self) -> Iterator[str]:
        """The names of the nodes."""
        return iter(self._resolver.node_indexes)

    def link(self, a: str, b: str | None = None) -> RunningLink:
        """The link between two nodes, or the one whose name is `a`."""
        links = self._plan["links"]
        if b is None:
            return RunningLink(self._connection, self._plan, _find("link", a, self._link_indexes), False)
        ends = [self._node_index(a), self._node_index(b)]
        nodes = [[node for node, _ in link["ends"]] for link in links]
        found = [index for index, pair in enumerate(nodes) if pair in (ends, ends[::-1])]
        if not found:
            raise InputError(f"there is no link between {a} and {b}")
        if len(found) > 1:
            names = ", ".join(repr(links[index]["name"]) for index in found)
            raise InputError(f"{a} and {b} have several links; give one of the names {names}")
        return RunningLink(self._connection, self._plan, found[0], nodes[found[0]] != ends)

    def show(self) -> Result:
        """The nodes with their addresses, and the links with their present settings."""
        guests = {guest.node for guest in guests_of(self._plan, self._about["backend"])}
        nodes = [
            {
                "name": node["name"],
                "kind": node["kind"],
                "backend": "xen" if index in guests else "local",
                "interfaces": [{"name": f"eth{port}", **one} for port, one in enumerate(node["interfaces"])],
            }
            for index, node in enumerate(self._plan["nodes"])
        ]
        links = []
        for index, link in enumerate(self._plan["links"]):
            forward, reverse = self._connection.request("link", link=index, ways=None)
            endpoints = results.endpoints(self._plan, link["ends"])
            planned = {
                "name": link["name"],
                "endpoints": endpoints,
                "cost": link["cost"],
                "blocked": link["blocked"],
            }
            links.append(planned | {"forward": forward, "reverse": reverse})
        return as_result(self._status() | {"nodes": nodes, "links": links})

    def stats(self) -> Result:
        """What each link has carried and what was dropped since the start; the lag since the last `run`."""
        stats = self._connection.request("stats")
        counters = {
            "lab": self.name,
            "time_s": stats["time_ns"] / 1e9,
            "links": results.link_counters(self._plan, stats),
        }
        return as_result(counters | results.health_between(None, stats))

    def logs(self, node: str | None = None) -> Result:
        """The latest `lines` that nodes have printed, and how many older ones were `forgotten`."""
        log = self._connection.request("logs", node=None if node is None else self._node_index(node))
        nodes = self._plan["nodes"]
        lines = [
            {"time_s": line["time_ns"] / 1e9, "node": nodes[line["node"]]["name"], "text": line["text"]}
            for line in log["lines"]
        ]
        return as_result({"lines": lines, "forgotten": log["forgotten"]})

    def __repr__(self) -> str:
        return f"<Lab {self.name!r}: {self._about['nodes']} nodes, {self._about['clock']} clock>"

    def _status(self) -> dict[str, Any]:
        status = self._connection.request("status")
        return self._about | {"lab": self.name, "pid": status["pid"], "time_s": status["time_ns"] / 1e9}

    @cached_property
    def _plan(self) -> Plan:
        plan: Plan = json.loads(self._connection.request("plan"))
        return plan

    @cached_property
    def _resolver(self) -> TrafficResolver:
        return TrafficResolver(self._plan)

    @cached_property
    def _link_indexes(self) -> dict[str, int]:
        return {link["name"]: index for index, link in enumerate(self._plan["links"])}

    def _node_index(self, name: str) -> int:
        return _find("node", name, self._resolver.node_indexes)


def place_nodes(topology: Topology, plan: Plan, backend: str, clock: str) -> list[Guest]:
    """The nodes that are Xen guests. Raises InputError if a node cannot run where it is to."""
    guests, nodes = guests_of(plan, backend), topology._contents.nodes
    problems = [
        Problem(
            nodes[guest.name].place, f"{guest.name} needs a memory of at least 4MB, as any Xen guest does"
        )
        for guest in guests
        if guest.memory < LEAST_MEMORY
    ]
    if clock == "virtual":
        advice = "runs only on the real clock; leave out --clock virtual, or"
        if backend == "xen":
            problems.append(Problem(Place(), f"the xen back end {advice} use --backend local"))
        for name, node in nodes.items():
            if node.backend == "xen" and backend != "xen":
                problems.append(Problem(node.place, f"{name} is a Xen guest, which {advice} its `backend`"))
            elif node.netmap or node.engine == "vale":
                problems.append(Problem(node.place, f"{name} uses netmap, which {advice} do without it"))
    if problems:
        raise InputError(problems)
    return guests


def find_running(name: str | None) -> str:
    """`name`, if that lab is up; or, without a name, that of the only lab."""
    running, dead = folders.survey()
    if name in running or (name is None and len(running) == 1):
        return name or running[0]
    if name in dead or (name is None and dead and not running):
        raise LabError(f"the lab {name or ', '.join(dead)} has died; what it left is now removed")
    if not running:
        raise InputError("no lab is up; start one with `clicknet up TOPOLOGY`")
    problem = "several labs are up" if name is None else f"no lab named {name} is up"
    raise InputError(f"{problem}; choose one of {', '.join(running)} with --lab")


def _find(what: str, name: str, indexes: dict[str, int]) -> int:
    problems = Problems()
    if name not in indexes:
        problems.unknown(Place(), what, str(name), indexes)
    problems.raise_any()
    return indexes[name]
