"""`report.html`: the result, with the topology and the time series."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

from clicknet.drawing.captions import listed, settings_of
from clicknet.drawing.markup import Markup, join, shorten, tag
from clicknet.drawing.network import Mark, Marks, fits_a_page, topology_svg
from clicknet.drawing.palette import LINES
from clicknet.report import summary, tables
from clicknet.report.charts import Axis, Line, Point, chart, round_ticks
from clicknet.report.samples import LinkUse, Measure, read_flows, read_links
from clicknet.results import Result
from clicknet.topology import Topology
from clicknet.topology.events import Event
from clicknet.topology.files import write_atomically
from clicknet.units import format_rate, format_time
from clicknet.wording import count, micros, percent

_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
)
_BUSIEST_LINKS = 8
# Each chart's column of `flows.csv`, how to write its values, and the types of traffic that it has.
_CHARTS: dict[str, tuple[str, Callable[[float], str], tuple[str, ...]]] = {
    "Throughput": ("bps", format_rate, ("udp", "tcp", "rfc2544")),
    "Latency, one way": ("latency_us", micros, ("udp", "rfc2544")),
    "Latency, round trip": ("latency_us", micros, ("ping", "pingall", "tcp")),
}


def write_report(folder: str, topology: Topology, result: Result) -> None:
    """`folder` holds the time series of the run that gave `result`."""
    uses, link_drops = read_links(folder, topology)
    body = summary.of_run(
        result,
        _topology(topology, result, uses),
        _over_time(folder, result, topology._contents.events, link_drops),
    )
    page = tag(
        "html", tag("head", _HEAD, tag("title", f"{result.lab}: clicknet")), tag("body", body), lang="en"
    )
    write_atomically(os.path.join(folder, "report.html"), f"<!doctype html>\n{page}\n")


def _topology(topology: Topology, result: Result, uses: Mapping[str, LinkUse]) -> Markup:
    if fits_a_page(topology):
        picture = topology_svg(topology, _marks(topology, result, uses))
    else:
        picture = tag("p", "It is too large to draw here. `clicknet graph` draws it.", class_="note")
    busiest = sorted(uses.items(), key=lambda pair: (-(pair[1].peak_load or 0), -pair[1].peak_bps))
    rows = [
        (
            name,
            format_rate(use.peak_bps),
            "-" if use.peak_load is None else percent(use.peak_load),
            f"{use.most_queued:,}",
        )
        for name, use in busiest[:_BUSIEST_LINKS]
    ]
    return join([picture, tables.table(("busiest links", ">peak", ">of its rate", ">most queued"), rows)])


def _marks(topology: Topology, result: Result, uses: Mapping[str, LinkUse]) -> Marks:
    dropped: dict[str, Counter[str]] = defaultdict(Counter)
    for drop in result.drops:
        dropped[drop.at][drop.reason] += drop.packets
    notes = {
        at: "dropped: " + ", ".join(f"{packets:,} {reason}" for reason, packets in reasons.most_common())
        for at, reasons in dropped.items()
    }
    ends = (entry.get(key) for entry in result.traffic for key in ("from", "to"))
    nodes = {
        name: Mark(notes.get(name, ""), name in notes) for name in (*ends, *notes) if name in topology.nodes
    }

    # Where no link has a rate to fill, each is compared with the busiest.
    has_rates = any(use.peak_load is not None for use in uses.values())
    most_bps = max((use.peak_bps for use in uses.values()), default=0)
    links = {}
    for link in topology.links:
        note, load = notes.get(link.name, ""), None
        if use := uses.get(link.name):
            note = f"peak {format_rate(use.peak_bps)}; {note}".removesuffix("; ")
            load = (use.peak_load or 0) if has_rates else use.peak_bps / (most_bps or 1)
        links[link.name] = Mark(note, link.name in notes, load)
    return Marks(nodes, links, "100% of its rate" if has_rates else format_rate(most_bps) if most_bps else "")


def _over_time(folder: str, result: Result, events: Sequence[Event], link_drops: list[Point]) -> Markup:
    entries = result.traffic
    measures = {}
    for heading, (column, _, types) in _CHARTS.items():
        numbers = [at for at, entry in enumerate(entries) if entry.type in types]
        measures[heading] = Measure(column, numbers, is_summed_up=len(numbers) > len(LINES))
    last_s = read_flows(folder, list(measures.values()))

    timeline = sorted(zip(events, result.events, strict=True), key=lambda pair: pair[0].at_ns)
    marks = [(event.at_ns / 1e9, f"{format_time(event.at_ns)}: {_change(event)}") for event, _ in timeline]
    end = max(result.duration_s, last_s, link_drops[-1][0] if link_drops else 0)
    ticks = [tick for tick in round_ticks(end, 12) if tick <= end * 1.000001]
    time = Axis(ticks, lambda seconds: format_time(seconds * 1e9), end)

    charts = []
    for heading, measure in measures.items():
        column, write, _ = _CHARTS[heading]
        if measure.is_summed_up:
            flows = count(len(measure.entries), "flow")
            if column == "bps":
                charts.append(
                    chart(f"{heading} of {flows} together", [Line("", measure.total)], time, write, marks)
                )
            lines = [Line(name, points, at) for at, (name, points) in enumerate(measure.spread.items())]
            heading = f"{heading}, among {flows}"
        else:
            lines = _flow_lines(measure, entries)
        charts.append(chart(heading, lines, time, write, marks))
    if any(packets for _, packets in link_drops):
        lost = [Line("", link_drops)]
        charts.append(
            chart("Packets dropped on links, in each interval", lost, time, "{:,.0f}".format, marks)
        )
    rows = [
        (str(at), format_time(event.at_ns), _change(event), tag("b", ended.error or "", class_="bad"))
        for at, (event, ended) in enumerate(timeline, 1)
    ]
    return join([*charts, tables.table((">event", ">at", "change", ""), rows)])


def _flow_lines(measure: Measure, entries: Sequence[Result]) -> list[Line]:
    """If there are colours enough, a flow has its own in every chart."""
    return [
        Line(tables.title(entries[entry]), points, entry if len(entries) <= len(LINES) else at)
        for at, (entry, points) in enumerate(sorted(measure.of_entry.items()))
    ]


def _change(event: Event) -> str:
    if event.link:
        state = {} if event.link.is_down is None else {"state": "down" if event.link.is_down else "up"}
        keys = state | settings_of(event.link.ways)
    else:
        keys = (
            {"state": event.state}
            if event.state
            else {f"write {key}": text for key, text in event.write.items()}
        )
    return shorten(f"{event.target}: {listed(keys)}", 200)
