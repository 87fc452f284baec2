"""A running lab."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, Protocol, Self

from clicknet import results, units
from clicknet.errors import InputError, LabError
from clicknet.fabric import daemon, folders
from clicknet.fabric.connection import Connection
from clicknet.fabric.messages import PROTOCOL
from clicknet.fabric.names import claim_name, find_running
from clicknet.handles import Capture, RunningLink, RunningNode
from clicknet.placement import place_nodes
from clicknet.plan import make_plan
from clicknet.plan.link_finder import Found
from clicknet.playing import Flow, Progress, play, wait_for
from clicknet.readiness import await_ready
from clicknet.recorded import present_topology, record
from clicknet.results import Result, as_result
from clicknet.topology import Topology
from clicknet.topology.events import Event
from clicknet.topology.files import absolute
from clicknet.topology.reader import Problems, require_known
from clicknet.topology.traffic import Traffic, read_traffic
from clicknet.view import View
from clicknet.xen.guests import BUILDERS

BACKENDS = ("local", "xen")
CLOCKS = ("real", "virtual")


class _Describes(Protocol):
    """Such as a `clicknet.mininet.Topo`."""

    def topology(self) -> Topology: ...


class Lab:
    """Starts the nodes of a topology, and plays nothing. Use it in a `with` block, or call `close`.

    `name` is how commands find the lab. By default it is the topology's, with a number if that is taken.
    A lab ends with the program that started it, unless it is `detached`. `builder` is for Xen guests.
    `threads` is the most worker threads that it may use.
    """

    def __init__(
        self,
        topology: Topology | _Describes,
        *,
        backend: str = "local",
        clock: str = "real",
        seed: int | None = None,
        name: str | None = None,
        detached: bool = False,
        builder: str | None = None,
        threads: int | None = None,
    ) -> None:
        topology = _as_topology(topology)
        started = time.perf_counter() - topology._load_seconds
        require_known("back end", backend, BACKENDS)
        require_known("clock", clock, CLOCKS)
        if builder is not None:
            require_known("builder", builder, BUILDERS)
        if threads is not None and (not isinstance(threads, int) or threads < 1):
            raise InputError(f"threads: {threads!r} is not a number above 0")
        # Setting them on a topology checks them as a file's are.
        settings = Topology(topology.name if name is None else name)
        settings.seed = topology.seed if seed is None else seed
        plan = make_plan(topology)
        plan["seed"] = settings.seed
        launch = None
        if guests := place_nodes(topology, plan, backend, clock):
            from clicknet.xen.launch import Launch

            launch = Launch(topology, guests, builder)
        self._traffic: list[Traffic] = list(topology.traffic)
        self._events: list[Event] = list(topology._contents.events)
        self._about: dict[str, Any] = {
            "lab": settings.name,
            "backend": backend,
            "clock": clock,
            "seed": settings.seed,
            "nodes": len(plan["nodes"]),
            "links": len(plan["links"]),
        }
        self._stops_on_close, self._is_unused, self._is_down = not detached, True, False
        self.name, lock = claim_name(settings.name, exactly=name is not None or detached)
        recording = partial(record, self.name, topology)
        process = daemon.start(plan, self.name, lock, self._about, detached, launch, threads, recording)
        self._process: subprocess.Popen[bytes] | None = process
        try:
            self._view = View(Connection(self.name), plan)
        except BaseException:
            daemon.abandon(process, self.name)
            raise
        with ExitStack() as on_failure:
            on_failure.callback(self.down)
            await_ready(self._view, range(len(plan["nodes"])))
            self._startup_ms: float | None = round((time.perf_counter() - started) * 1000, 3)
            if topology.routing == "rip":
                from clicknet.convergence import await_convergence

                await_convergence(self._view, topology._contents.rip)
            on_failure.pop_all()

    @classmethod
    def attach(cls, name: str | None = None) -> Self:
        """Connects to a lab that is up; `name` is needed only if several are. Closing leaves it running."""
        lab = cls.__new__(cls)
        lab.name = find_running(name)
        lab._view = View(Connection(lab.name))
        status = lab._view.request("status")
        if status["protocol"] != PROTOCOL:
            raise LabError(f"the lab {lab.name} was started by another release of clicknet; take it down")
        lab._about, lab._process, lab._startup_ms = status["about"], None, None
        lab._traffic, lab._events = [], []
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
        self._view.connection.close()

    def down(self) -> None:
        """Takes the lab down, whoever started it."""
        if not self._is_down:
            self._view.connection.stop_lab()
            self._is_down = True
            if self._process is not None:
                daemon.reap(self._process)
            folders.release(self.name)

    def run(
        self,
        progress: Progress | None = None,
        *,
        series: str | os.PathLike[str] | None = None,
        interval: str = "100ms",
    ) -> Result:
        """Plays the topology's events, and its traffic or else `pingall`.

        `progress` is called now and then, with 0 to 1. `series` is a folder for `links.csv` and
        `flows.csv`, which have a row for each `interval`.
        """
        entries, events = self._traffic or [read_traffic({"type": "pingall"})], self._events
        started, interval_ns = time.perf_counter(), _parse(units.parse_span, interval)
        with ExitStack() as files:
            samples = None
            if series is not None:
                from clicknet.series import series_in

                samples = files.enter_context(
                    series_in(os.fspath(series), self._view, entries, len(events), interval_ns)
                )
            # What nodes do of their own accord from the start belongs to the first run.
            before = None if self._is_unused else self._view.request("stats")
            self._is_unused = False
            self._view.request("reset_lag")
            playing = play(self._view, entries, events, interval_ns if samples else None)
            ended = wait_for(self._view, playing, progress, samples)
        health = results.health_between(before, self._view.request("stats"))
        changes = [results.event_result(*pair) for pair in zip(events, ended, strict=False)]
        pairs = zip(entries, ended[len(events) :], strict=True)
        traffic = [results.traffic_result(*pair, health["overloaded"]) for pair in pairs]
        ends_ns = [entry["ended_ns"] - entry["played_ns"] for entry in ended] + [
            event.at_ns for event in events
        ]
        is_sound = not health["failures"] and not any(change["error"] for change in changes)
        return as_result(
            {
                "version": results.VERSION,
                **self._view.request("status")["about"],
                "startup_ms": self._startup_ms,
                "duration_s": max(ends_ns) / 1e9,
                "wall_s": round(time.perf_counter() - started, 6),
                "ok": is_sound and all(entry.ok for entry in traffic),
                "traffic": traffic,
                "events": changes,
                "captures": self._captures(),
                **health,
            }
        )

    def start(self, type: str, source: str | None = None, to: str | None = None, **keys: object) -> Flow:
        """Starts traffic with the keys of a topology file's entry, and returns at once."""
        holder = Topology()
        holder.add_traffic(type, source, to, **keys)
        self._is_unused = False
        return Flow(self._view, holder.traffic[0])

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
        nanoseconds = _parse(units.parse_time, duration)
        self._is_unused = False
        self._view.advance_by(nanoseconds)

    def __getitem__(self, name: str) -> RunningNode:
        return RunningNode(self._view, self._node_index(name))

    def __iter__(self) -> Iterator[str]:
        """The names of the nodes."""
        return iter(self._view.resolver().node_indexes)

    def link(self, a: str, b: str | None = None) -> RunningLink:
        """The link between two nodes or ports, or the one whose name is `a`, or that on the port `a`."""
        return RunningLink(self._view, self._find_link(a, b))

    def capture(self, where: str, path: str | os.PathLike[str]) -> Capture:
        """Starts to write a pcap file of an interface such as `"r1:eth0"`, or of a link."""
        resolver = self._view.resolver()
        is_link = "--" in where or where in resolver.links.named
        if where in resolver.node_indexes and not is_link:
            raise InputError(f"{where} is a node; give an interface, such as {where}:eth0, or a link")
        link, is_second_end = self._find_link(where, None)
        return Capture(self._view, link, None if is_link else int(is_second_end), absolute(os.fspath(path)))

    def apply(self, topology: Topology | _Describes, *, dry_run: bool = False) -> Result:
        """Makes the lab match `topology`. Gives what is `added`, `removed` and `changed`."""
        from clicknet.applying import apply

        topology = _as_topology(topology)
        changes = apply(self._view, topology, self._about, dry_run)
        if not dry_run:
            record(self.name, topology)
            self._traffic, self._events = list(topology.traffic), list(topology._contents.events)
            self._about = self._view.request("status")["about"]
        return as_result(changes)

    def topology(self) -> Topology:
        """A copy of the one that it was last given, with the settings and states that its links have now."""
        return present_topology(self._view)

    def show(self) -> Result:
        """The nodes with their addresses, and the links with their present settings."""
        from clicknet import overview

        nodes, links = overview.nodes(self._view, self._about["backend"]), overview.links(self._view)
        return as_result(self._status() | {"nodes": nodes, "links": links})

    def stats(self) -> Result:
        """Links' counts, drops and nodes' processor time since the start; the lag since the last `run`."""
        from clicknet.usage import cpu_by_node

        plan, stats = self._view.plan(), self._view.request("stats")
        counters = {
            "lab": self.name,
            "time_s": stats["time_ns"] / 1e9,
            "links": results.link_counters(plan, stats),
            "nodes": cpu_by_node(self._view, self._about["clock"] == "real"),
        }
        return as_result(counters | results.health_between(None, stats))

    def logs(self, node: str | None = None) -> Result:
        """The latest `lines` that nodes have printed, and how many older ones were `forgotten`."""
        log = self._view.request("logs", node=None if node is None else self._node_index(node))
        nodes = self._view.plan()["nodes"]
        lines = [
            {"time_s": line["time_ns"] / 1e9, "node": nodes[line["node"]]["name"], "text": line["text"]}
            for line in log["lines"]
        ]
        return as_result({"lines": lines, "forgotten": log["forgotten"]})

    def __repr__(self) -> str:
        return f"<Lab {self.name!r}: {self._about['nodes']} nodes, {self._about['clock']} clock>"

    def _status(self) -> dict[str, Any]:
        status = self._view.request("status")
        return dict(status["about"]) | {
            "lab": self.name,
            "pid": status["pid"],
            "time_s": status["time_ns"] / 1e9,
        }

    def _captures(self) -> list[dict[str, Any]]:
        links = self._view.plan()["links"]
        tallies = (
            self._view.request("captures", stop=None) if any("capture" in link for link in links) else []
        )
        return [
            {"link": links[link]["name"], "file": links[link]["capture"], **tally} for link, tally in tallies
        ]

    def _node_index(self, name: str) -> int:
        indexes = self._view.resolver().node_indexes
        require_known("node", name, indexes)
        return indexes[name]

    def _find_link(self, a: str, b: str | None) -> Found:
        resolver = self._view.resolver()
        return resolver.links.find_or_raise(a, b, resolver.directory(Problems()))


def _as_topology(given: Topology | _Describes) -> Topology:
    if isinstance(given, Topology):
        return given
    if not hasattr(given, "topology"):
        raise TypeError(f"a Lab needs a Topology, such as Topology.load({given!r})")
    return given.topology()


def _parse(parse: Callable[[str], int], text: str) -> int:
    try:
        return parse(str(text))
    except ValueError as error:
        raise InputError(str(error)) from None
