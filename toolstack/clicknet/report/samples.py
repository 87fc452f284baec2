"""Reads back a run's time series, and sums them up for the report."""

import csv
import os
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import inf
from operator import itemgetter
from statistics import median
from typing import NamedTuple

from clicknet.csv_files import inert
from clicknet.plan import TrafficResolver, make_plan
from clicknet.report.charts import Point
from clicknet.topology import Topology


class _Way(NamedTuple):
    """One direction of a link, with each rate that it had and the time from which it had it."""

    link: str
    delay_s: float
    times: list[float]
    rates: list[int]

    def rate_between(self, start: float, end: float) -> int:
        """The highest at which what arrived in that time may have been sent. 0 is no limit."""
        rates = self.rates[bisect_right(self.times, start - self.delay_s) - 1 : bisect_left(self.times, end)]
        return max(rates) if all(rates) else 0


@dataclass
class LinkUse:
    """Each figure is that of the direction in which it is greater."""

    peak_bps: int = 0
    # The greatest share of its rate, if it has one.
    peak_load: float | None = None
    most_queued: int = 0

    def add(self, bps: int, rate: int, queued: int) -> None:
        self.peak_bps, self.most_queued = max(self.peak_bps, bps), max(self.most_queued, queued)
        if rate:
            # A frame counts in the interval in which it ends, so one interval can seem more than full.
            self.peak_load = max(self.peak_load or 0, min(1, bps / rate))


class Measure:
    """One column of `flows.csv` for some of the entries: each by itself, or their spread if they are many."""

    def __init__(self, column: str, entries: Sequence[int], is_summed_up: bool) -> None:
        self._column, self.entries, self.is_summed_up = column, set(entries), is_summed_up
        self.of_entry: dict[int, list[Point]] = defaultdict(list)
        self.spread: dict[str, list[Point]] = defaultdict(list)
        self.total: list[Point] = []

    def add(self, time_s: float, rows: Mapping[int, Mapping[str, str]]) -> None:
        values = {
            entry: float(row[self._column]) if row[self._column] else None
            for entry, row in rows.items()
            # Between two pings there is nothing to measure, which is no gap.
            if entry in self.entries and (row[self._column] or row["sent"] != "0")
        }
        if not self.is_summed_up:
            for entry, value in values.items():
                self.of_entry[entry].append((time_s, value))
        elif values:
            known = [value for value in values.values() if value is not None]
            self.total.append((time_s, sum(known)))
            for name, choose in (("highest", max), ("median", median), ("lowest", min)):
                self.spread[name].append((time_s, choose(known) if known else None))


def read_flows(folder: str, measures: Sequence[Measure]) -> float:
    """Returns the time of the last sample."""
    rows = _rows(folder, "flows.csv")
    columns, time_s = next(rows), "0"
    for time_s, group in groupby(rows, key=itemgetter(0)):
        by_entry = {int(row[1]): dict(zip(columns, row, strict=True)) for row in group}
        for measure in measures:
            measure.add(float(time_s), by_entry)
    return float(time_s)


def read_links(folder: str, topology: Topology) -> tuple[dict[str, LinkUse], list[Point]]:
    """The use of each link that carried anything, and the packets that all dropped in each interval."""
    ways = _ways(topology)
    uses: dict[str, LinkUse] = defaultdict(LinkUse)
    drops: list[Point] = []
    rows = _rows(folder, "links.csv")
    next(rows)
    start = 0.0
    for time_s, group in groupby(rows, key=itemgetter(0)):
        end, dropped = float(time_s), 0
        for _, link, source, _, _, bps, packets, _, queued in group:
            dropped += int(packets)
            if bps != "0" or queued != "0":
                # Another client may have added it during the run.
                way = ways.get((link, source)) or _Way(link, 0, [-inf], [0])
                uses[way.link].add(int(bps), way.rate_between(start, end), int(queued))
        drops.append((end, dropped))
        start = end
    return uses, drops


def _ways(topology: Topology) -> dict[tuple[object, object], _Way]:
    """By the names of the link and of the node that sends, as the file has them."""
    ways = {
        (link.name, source): _Way(link.name, way.get("delay_ns", 0) / 1e9, [-inf], [way.get("rate_bps", 0)])
        for link in topology.links
        for source, way in zip(link.endpoints, link.ways, strict=True)
    }
    events = sorted(topology._contents.events, key=lambda event: event.at_ns)
    events = [event for event in events if event.link and any("rate_bps" in way for way in event.link.ways)]
    links = topology.links
    for event in TrafficResolver(make_plan(topology)).resolve([], events) if events else []:
        change = event["change"]["link"]
        link = links[change["link"]]
        for source, settings in zip(link.endpoints, change["ways"], strict=True):
            if "rate_bps" in settings:
                ways[link.name, source].times.append(event["start_ns"] / 1e9)
                ways[link.name, source].rates.append(settings["rate_bps"])
    return {(inert(link), inert(source)): way for (link, source), way in ways.items()}


def _rows(folder: str, name: str) -> Iterator[list[str]]:
    with open(os.path.join(folder, name), encoding="utf-8", newline="") as file:
        yield from csv.reader(file)
