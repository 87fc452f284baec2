"""Writes a run's time series, from the running totals that the fabric samples."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from clicknet.csv_files import Table
from clicknet.destinations import create, make_folder
from clicknet.playing import Samples
from clicknet.topology.link_settings import PREAMBLE_AND_GAP
from clicknet.topology.traffic import Traffic
from clicknet.view import View

_LINK_COLUMNS = ("time_s", "link", "from", "to", "packets", "bps", "drops", "marked", "queued")
_FLOW_COLUMNS = ("time_s", "entry", "name", "type", "from", "to", "sent", "received", "bps", "latency_us")


@contextmanager
def series_in(
    folder: str, view: View, entries: Sequence[Traffic], events: int, interval_ns: int
) -> Iterator[Samples]:
    """What takes the samples. In them the entries come after so many `events`."""
    make_folder(folder)
    with ExitStack() as files:

        def table(name: str, columns: Sequence[str]) -> Table:
            return Table(files.enter_context(create(os.path.join(folder, name))), columns)

        links = _Links(table("links.csv", _LINK_COLUMNS), view)
        flows = _Flows(table("flows.csv", _FLOW_COLUMNS), entries)

        def write(samples: list[dict[str, Any]]) -> None:
            for sample in samples:
                for way, *totals in sample["links"]:
                    links.add(sample["time_ns"], interval_ns, way, totals)
                for number, totals in sample["flows"]:
                    flows.add(sample["time_ns"], interval_ns, number - events, totals)

        yield write


class _Links:
    def __init__(self, table: Table, view: View) -> None:
        self._table, self._view, self._plan = table, view, view.plan()
        self._last: dict[int, list[int]] = {}

    def add(self, time_ns: int, interval_ns: int, way: int, totals: list[int]) -> None:
        packets, size, drops, marked, _ = (
            now - then for now, then in zip(totals, self._last.get(way, [0] * 5), strict=True)
        )
        self._last[way] = totals
        if way // 2 >= len(self._plan["links"]):
            self._plan = self._view.plan()
        link = self._plan["links"][way // 2]
        ends = [self._plan["nodes"][link["ends"][side][0]]["name"] for side in (way % 2, 1 - way % 2)]
        bps = round(8e9 * (size + PREAMBLE_AND_GAP * packets) / interval_ns)
        # The first sample only says where the counters stood.
        if time_ns:
            self._table.add((time_ns / 1e9, link["name"], *ends, packets, bps, drops, marked, totals[-1]))


class _Flows:
    def __init__(self, table: Table, entries: Sequence[Traffic]) -> None:
        self._table, self._entries = table, entries
        self._last: dict[int, list[float]] = {}

    def add(self, time_ns: int, interval_ns: int, number: int, totals: dict[str, Any]) -> None:
        figures = [totals["sent"], totals["received"], totals["bytes"], *totals["latencies"]]
        sent, received, size, timed, time = (
            now - then for now, then in zip(figures, self._last.get(number, [0] * 5), strict=True)
        )
        self._last[number], entry = figures, self._entries[number]
        measured = (round(8e9 * size / interval_ns), round(time / timed / 1000, 3) if timed else None)
        self._table.add(
            (time_ns / 1e9, number, entry.name, entry.type, entry.source, entry.to, sent, received, *measured)
        )
