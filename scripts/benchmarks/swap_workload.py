"""Hot swaps of a router under load."""

import time
from collections.abc import Iterator
from pathlib import Path

from clicknet import Lab, Topology
from workloads import Finding, spread

PACKETS_PER_SECOND = 1_000_000
SWAPS = 100
SECONDS_BETWEEN_SWAPS = 0.01
SECONDS = 3


def swap(folder: Path, runs: int) -> Iterator[Finding]:
    sent = lost = overloaded = 0
    swap_ms: list[float] = []
    latency_us: list[float] = []
    were_under_load = True
    for _ in range(runs):
        with Lab(_topology()) as lab:
            files = _two_configurations(folder, lab["r1"].config())
            flow = lab.start(
                "udp", "h1", "h2", rate=f"{PACKETS_PER_SECOND}pps", size=64, duration=f"{SECONDS}s"
            )
            for number in range(SWAPS):
                time.sleep(SECONDS_BETWEEN_SWAPS)
                started = time.perf_counter()
                lab["r1"].load(files[number % 2])
                swap_ms.append((time.perf_counter() - started) * 1000)
            seen_by_then = int(lab["r1"].read("seen.count"))
            result = flow.wait()
        were_under_load &= 0 < seen_by_then < result.sent
        sent += result.sent
        lost += result.sent - result.received
        overloaded += result.overloaded
        latency_us.append(result.latency_us.p99)
    yield Finding(
        f"{runs * SWAPS} swaps of a router under 1 Mpps: {sent:,} packets sent, {lost:,} lost; "
        + ("target none lost" if were_under_load else "THE FLOW DID NOT OUTLAST THE SWAPS"),
        lost == 0 and were_under_load,
    )
    yield Finding(f"a swap, from reading the file until the new router runs: {spread(swap_ms, 2)} ms")
    yield Finding(f"99th percentile of latency: {spread(latency_us, 0)} us; {overloaded} runs overloaded")


def _topology() -> Topology:
    """The router always holds packets, which each swap must carry over."""
    topology = Topology()
    topology.add_node("h1..h2")
    topology.add_node(
        "r1", "router", forward="seen :: Counter -> held :: Queue(100000) -> hold :: DelayUnqueue(100us)"
    )
    topology.add_link("h1", "r1")
    topology.add_link("r1", "h2")
    return topology


def _two_configurations(folder: Path, plain: str) -> list[Path]:
    filtering = plain.replace("seen :: Counter", "seen :: Counter -> IPFilter(deny tcp, allow all)")
    files = [folder / "filtering.click", folder / "plain.click"]
    for file, text in zip(files, (filtering, plain), strict=True):
        file.write_text(text)
    return files
