"""How true a link is to its settings on the real clock. The receiver reads the machine's clock."""

import csv
from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles

from clicknet import Lab, Topology
from workloads import Finding, spread

_RATES_MBIT = (1, 10, 100, 1000, 10_000)
_DELAYS_US = (100, 1000, 10_000, 100_000)
_PROBES = 500


def link(folder: Path, runs: int) -> Iterator[Finding]:
    for megabits in _RATES_MBIT:
        errors = [(_carried_bps(megabits) / (megabits * 1e6) - 1) * 100 for _ in range(runs)]
        yield Finding(
            f"rate {megabits} Mb/s: off by {spread(errors, 4)}%; target 1%", abs(median(errors)) <= 1
        )
    for delay in _DELAYS_US:
        excess = [[latency - delay for latency in _latencies_us(folder, delay)] for _ in range(runs)]
        medians, tails = [median(run) for run in excess], [quantiles(run, n=100)[-1] for run in excess]
        yield Finding(
            f"delay {delay} us: the median is over by {spread(medians, 1)} us, "
            f"the 99th percentile by {spread(tails, 0)}; target 20 for the median",
            abs(median(medians)) <= 20,
        )


def _pair(**settings: object) -> Topology:
    topology = Topology()
    for name in ("a", "b"):
        topology.add_node(name)
    topology.add_link("a", "b", **settings)
    return topology


def _carried_bps(megabits: int) -> float:
    """Half as much again is offered, so that the link sets the pace and not the sender."""
    with Lab(_pair(rate=f"{megabits}Mbit", queue=20)) as lab:
        return float(lab.perf("a", "b", rate=f"{megabits * 1.5}Mbit", duration="2s").bps)


def _latencies_us(folder: Path, delay_us: int) -> list[float]:
    """A result's percentiles are too coarse for this, so each probe gets a row of the time series."""
    topology = _pair(delay=f"{delay_us}us")
    # No delay is a multiple of the gap, or each arrival would wait for a later probe to be sent.
    topology.add_traffic("udp", "a", "b", rate="487pps", size=64, count=_PROBES)
    with Lab(topology) as lab:
        lab.run(series=folder, interval="2ms")
    with open(folder / "flows.csv", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["latency_us"]]
    return [float(row["latency_us"]) for row in rows for _ in range(int(row["received"]))]
