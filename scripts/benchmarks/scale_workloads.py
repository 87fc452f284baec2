"""More threads, more ports and more nodes."""

import os
import random
import resource
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from clicknet import Lab, Topology
from workloads import CLICKNET, Finding, jains_index, run, spread, write_lab

_SMALL_FRAMES = {"type": "udp", "size": 64, "duration": "1500ms"}
_PAIRS_ASKED = 100


def threads(folder: Path, runs: int) -> Iterator[Finding]:
    # Each host of the fat tree sends to one in another pod.
    across = [{**_SMALL_FRAMES, "from": f"h{n + 1}", "to": f"h{(n + 5) % 16 + 1}"} for n in range(16)]
    labs = {
        "16 flows over a fat tree": ("fattree,4", across, 1.7),
        "one flow over 64 routers": ("chain,64", [{**_SMALL_FRAMES, "from": "h1", "to": "h2"}], 1.5),
    }
    for title, (base, traffic, target) in labs.items():
        topology = write_lab(folder, base=base, traffic=traffic)
        mpps: dict[int, list[float]] = {1: [], 2: []}
        for count in [*mpps] * runs:
            flows = run(topology, f"--threads={count}")[0]["traffic"]
            if any(flow["loss"] or flow["reordered"] for flow in flows):
                raise RuntimeError(f"{title}: packets were lost or reordered: {flows}")
            mpps[count].append(sum(flow["pps"] for flow in flows) / 1e6)
        ratio = median(mpps[2]) / median(mpps[1])
        yield Finding(
            f"{title}: {spread(mpps[1], 2)} Mpps on one thread and {spread(mpps[2], 2)} on two, "
            f"{ratio:.2f} times; target {target}",
            ratio >= target,
        )


def _between_ports(folder: Path) -> float:
    """Mpps from one of 100 ports to another, whose nodes only make and count batches, as pkt-gen does."""

    def frame(to: int, source: int) -> str:
        return f"\\<0200000001{to:02x} 0200000001{source:02x} 88b5>, LENGTH 60"

    rest = "-> ToDevice(0); FromDevice(0) -> arrived :: Counter -> Discard"
    nodes = {
        "sender": {"click": f"source :: InfiniteSource({frame(2, 1)}, BURST 256, ACTIVE false) {rest}"},
        # Its one frame tells the switch where it is.
        "receiver": {"click": f"InfiniteSource({frame(1, 2)}, LIMIT 1) {rest}"},
    }
    path = write_lab(folder, base="single,98", nodes=nodes, links=["sender -- s1", "receiver -- s1"])
    with Lab(Topology.load(path)) as lab:
        lab.advance("10ms")
        lab["sender"].write("source.active", "true")
        readings = []
        for pause in ("200ms", "1500ms"):
            lab.advance(pause)
            readings.append((int(lab["receiver"].read("arrived.count")), time.perf_counter()))
    (before, start), (after, end) = readings
    return (after - before) / (end - start) / 1e6


def switch(folder: Path, runs: int) -> Iterator[Finding]:
    mpps = [_between_ports(folder) for _ in range(runs)]
    yield Finding(f"one port to another of 100: {spread(mpps, 1)} Mpps; target 40", median(mpps) >= 40)
    topology = write_lab(folder, base="single,100", traffic=[{**_SMALL_FRAMES, "from": "h1", "to": "h2"}])
    mpps = [run(topology)[0]["traffic"][0]["pps"] / 1e6 for _ in range(runs)]
    yield Finding(f"  between built-in hosts, which checksum and measure each packet: {spread(mpps, 1)} Mpps")

    traffic = [{**_SMALL_FRAMES, "from": f"h{n}", "to": "h129", "rate": "156.25Mbit"} for n in range(1, 129)]
    topology = write_lab(folder, base="single,129", defaults={"link": {"rate": "10Gbit"}}, traffic=traffic)
    results = [run(topology)[0] for _ in range(runs)]
    gigabits = [sum(flow["bps"] for flow in result["traffic"]) / 1e9 for result in results]
    fairness = [jains_index([flow["received"] for flow in result["traffic"]]) for result in results]
    yield Finding(
        f"128 senders offer 20 Gb/s of 64 bytes to one: {spread(gigabits, 2)} Gb/s arrive, "
        f"Jain's index {spread(fairness, 3)}; target 10 Gb/s and 0.95",
        median(gigabits) >= 9.9 and median(fairness) >= 0.95,
    )


def _grid(columns: int, rows: int) -> tuple[float, float, float, int]:
    """The seconds that `up` takes; the fabric's KB a node, then and after pings; and their replies."""
    count, draw = columns * rows, random.Random(1)
    pairs = [(1, count), *(draw.sample(range(1, count + 1), 2) for _ in range(_PAIRS_ASKED - 1))]
    name, started = f"bench-{os.getpid()}", time.perf_counter()
    subprocess.run(
        [CLICKNET, "up", f"grid,{columns},{rows}", "--name", name],
        check=True,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)),
    )
    seconds = time.perf_counter() - started
    lab = Lab.attach(name)
    try:
        statm = Path("/proc", str(lab.show().pid), "statm")

        def kilobytes() -> float:
            return int(statm.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1000 / count

        at_first = kilobytes()
        replies = sum(lab.ping(f"r{a}", f"r{b}", count=1).received for a, b in pairs)
        return seconds, at_first, kilobytes(), replies
    finally:
        lab.down()


def scale(_: Path, runs: int) -> Iterator[Finding]:
    for columns, rows in ((10, 10), (40, 25), (100, 100)):
        seconds, at_first, later, replies = map(
            list, zip(*(_grid(columns, rows) for _run in range(runs)), strict=True)
        )
        text = (
            f"{columns * rows:,} routers: up in {spread(seconds, 2)} s; {median(at_first):.1f} KB a node, "
            f"and {median(later):.1f} after {min(replies)} of {_PAIRS_ASKED} pairs have answered"
        )
        is_met = median(seconds) <= 2 and median(later) <= 50 and min(replies) == _PAIRS_ASKED
        yield Finding(f"{text}; target 2 s and 50 KB", is_met) if rows == 100 else Finding(text)


SCALE_WORKLOADS = {"threads": threads, "switch": switch, "scale": scale}
