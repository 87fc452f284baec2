"""Results as text for people."""

from collections.abc import Iterable, Sequence
from typing import Any

from clicknet.errors import quoted
from clicknet.results import Result
from clicknet.topology.link_settings import SETTINGS, UNSET, written
from clicknet.units import format_rate, format_time
from clicknet.wording import (
    FIGURE_COLUMNS,
    SIZE_COLUMNS,
    actual_of,
    count,
    figures,
    micros,
    node_failure,
    overload,
    percent,
    sizes,
    title_of,
)

# Longer lists are cut in text; the JSON has all.
_MOST_LISTED = 20
_LOG_TAIL = 50


def run(result: Result, expectations: int) -> str:
    heading = (
        f"{result.lab}: {_size(result)}, {result.clock} clock; "
        f"started in {format_time(result.startup_ms * 1e6)}, ran for {format_time(result.duration_s * 1e9)}"
    )
    unmet = sum(not entry.ok for entry in result.traffic)
    verdict = f"ok: {count(expectations, 'expectation')} met" if expectations and result.ok else ""
    if unmet:
        verdict = f"FAILED: {unmet} of {count(len(result.traffic), 'traffic entry', 'traffic entries')}"
    events = [
        f"the event at {format_time(event.at_s * 1e9)} FAILED: {event.error}"
        for event in result.events
        if event.error
    ]
    captures = [f"{capture.file}: {captured(capture)}" for capture in result.captures]
    return _paragraphs(
        heading, *_traffic(result.traffic), "\n".join(events), "\n".join(captures), health(result), verdict
    )


def captured(tally: Result) -> str:
    return f"{count(tally.packets, 'frame')} captured, {tally.missed:,} missed" + (
        f": {tally.error}" if tally.error else ""
    )


def applied(changes: Result, is_dry_run: bool) -> str:
    lines = [
        f"{'would be ' * is_dry_run}{kind}: {count(len(names), what.removesuffix('s'))}: "
        f"{', '.join(names[:_MOST_LISTED])}{_more(len(names[_MOST_LISTED:]), ', ')}"
        for kind, both in changes.items()
        for what, names in both.items()
        if names
    ]
    return "\n".join(lines) or "the nodes and links are as the topology has them"


def on_demand(entry: Result) -> str:
    return _paragraphs(*_traffic([entry]), overload(None) if entry.overloaded else "")


def started(lab: dict[str, Any]) -> str:
    return (
        f"{lab['lab']} is up: {_size(lab)}, {lab['clock']} clock, in {format_time(lab['startup_ms'] * 1e6)}"
    )


def checked(lab: dict[str, Any]) -> str:
    return f"{lab['lab']} is valid: {_size(lab)}, {count(lab['traffic'], 'traffic entry', 'traffic entries')}"


def stopped(report: dict[str, list[str]]) -> str:
    return "\n".join(f"{name} is down" for name in report["down"]) or "no lab is up"


def labs(running: list[dict[str, Any]]) -> str:
    rows = [
        (
            lab["lab"],
            lab["backend"],
            lab["clock"],
            lab["nodes"],
            lab["links"],
            format_time(lab["time_s"] * 1e9),
            lab["pid"],
        )
        for lab in running
    ]
    return _table(("lab", "backend", "clock", ">nodes", ">links", ">time", ">pid"), rows) or "no lab is up"


def show(lab: Result) -> str:
    nodes = [
        (
            node.name,
            _kind(node),
            interface.name,
            " ".join(interface.addresses + interface.get("addresses6", [])),
            interface.mac,
        )
        for node in lab.nodes
        for interface in node.interfaces
        if interface.addresses or node.kind == "click"
    ]
    listed = {row[0] for row in nodes}
    nodes += [
        (node.name, _kind(node), count(len(node.interfaces), "port"), "", "")
        for node in lab.nodes
        if node.name not in listed
    ]
    links = [(link.name, *link.endpoints, _link_settings(link)) for link in lab.links]
    return _paragraphs(
        f"{lab.lab}: {lab.clock} clock, seed {lab.seed}",
        _table(("node", "kind", "interface", "addresses", "mac"), nodes),
        _table(("link", "from", "to", "settings"), links),
    )


def stats(lab: Result) -> str:
    rows = [
        (link.name, source, target, f"{way.packets:,}", f"{way.bytes:,}", f"{way.held:,}")
        for link in lab.links
        for (source, target), way in ((link.endpoints, link.forward), (link.endpoints[::-1], link.reverse))
    ]
    links = _table(("link", "from", "to", ">packets", ">bytes", ">held"), rows)
    busy = sorted((node for node in lab.nodes if node.cpu_s is not None), key=lambda node: -node.cpu_s)
    times = [
        (node.name, format_time(node.cpu_s * 1e9), percent(round(node.cpu_s / lab.time_s, 3)))
        for node in busy
    ]
    nodes = _table(("node", ">cpu", ">of a core"), times)
    heading = f"{lab.lab} at {format_time(lab.time_s * 1e9)}"
    return _paragraphs(heading, links, nodes, health(lab, len(lab.drops)))


def rates(report: Result, height: int = 2 * _MOST_LISTED) -> str:
    """In about `height` lines, of which links get half, or whatever drops leave."""
    notes = [node_failure(failure).splitlines()[0] for failure in report.failures[:3]]
    if report.overloaded:
        notes.append(overload(None).splitlines()[0])
    if not report.interval_s:
        notes.append("the virtual clock stands still until traffic is played")
    elif not report.links:
        notes.append("no link is busy")
    # Each table also takes a blank line, a header, and a line for what is left out.
    room = max(height - 1 - len(notes) - 3 * (bool(report.links) + bool(report.drops)), 2)
    links = report.links[: max(room - len(report.drops), (room + 1) // 2)]
    drops = report.drops[: room - len(links)]
    carried = [
        (format_rate(link.bps), f"{link.pps:,.0f}", f"{link.held:,}", link.from_, link.to, link.name)
        for link in links
    ]
    lost = [
        (f"{drop.pps:,.0f}", f"{drop.packets:,}", drop.reason, drop.at, drop.get("element", ""))
        for drop in drops
    ]
    return _paragraphs(
        "\n".join([f"{report.lab} at {format_time(report.time_s * 1e9)}", *notes]),
        _table((">rate", ">pps", ">held", "from", "to", "link"), carried)
        + _more(len(report.links) - len(links), "\n"),
        _table((">drops/s", ">in all", "reason", "at", "element"), lost)
        + _more(len(report.drops) - len(drops), "\n"),
    )


def log(report: Result, only_tail: bool = False) -> str:
    lines = report.lines[-_LOG_TAIL:] if only_tail else report.lines
    omitted = report.forgotten + len(report.lines) - len(lines)
    heading = f"({count(omitted, 'earlier line')} not shown)\n" if omitted else ""
    return heading + "".join(f"{line.time_s:.6f} {line.node}: {line.text}\n" for line in lines)


def doctor(report: dict[str, Any]) -> str:
    rows = [(check["name"], "yes" if check["ok"] else "NO", check["detail"]) for check in report["checks"]]
    return _paragraphs(f"clicknet {report['version']}", _table(("check", "ok", "detail"), rows))


def _traffic(entries: Sequence[Result]) -> list[str]:
    sent = [entry for entry in entries if "sent" in entry]
    rows = [(title_of(entry), *figures(entry), "" if entry.ok else "FAILED") for entry in sent]
    reads = [
        (entry.node, entry.handler, (entry.value or "").rstrip("\n"), "" if entry.ok else "FAILED")
        for entry in entries
        if entry.type == "read"
    ]
    failures = [
        f"{title_of(entry)}: {_failure(failure)}{' (the lab was overloaded)' * entry.overloaded}"
        for entry in entries
        for failure in entry.failed
    ]
    return [
        _table(("traffic", *FIGURE_COLUMNS, ""), rows),
        _table(("node", "handler", "value", ""), reads),
        *map(_details, entries),
        "\n".join(failures),
    ]


def _failure(failure: Result) -> str:
    if failure.field == "error":
        return f"FAILED: {failure.actual}"
    return f"{failure.field} was {actual_of(failure)}, expected {failure.expected}"


def _details(entry: Result) -> str:
    if entry.type == "traceroute":
        rows = [
            (ttl, hop.node or "", hop.address or "*", micros(hop.latency_us))
            for ttl, hop in enumerate(entry.hops, 1)
        ]
        heading = f"{title_of(entry)}{'' if entry.reached else ' (not reached)'}"
        return f"{heading}\n{_table(('>hop', 'node', 'address', '>latency'), rows)}"
    if entry.type == "rfc2544":
        return f"{title_of(entry)}\n{_table(SIZE_COLUMNS, sizes(entry))}"
    if entry.type == "exec":
        lines = f"{entry.stdout or ''}\n{entry.stderr or ''}".strip("\n").splitlines()
        earlier = f"\n  ({count(len(lines[:-_MOST_LISTED]), 'earlier line')}; --json has all)"
        end = "no exit status" if entry.exit is None else f"exit {entry.exit}"
        return (
            f"{title_of(entry)}: {end}{earlier * (len(lines) > _MOST_LISTED)}{quoted(lines[-_MOST_LISTED:])}"
        )
    if entry.type == "tcp":
        again = count(entry.retransmitted or 0, "segment")
        end = "" if entry.completed else ", not completed"
        return f"{title_of(entry)}: {count(entry.bytes, 'byte')}, {again} sent again{end}"
    if entry.get("unreachable"):
        pairs = [f"{source} -> {target}" for source, target in entry.unreachable[:_MOST_LISTED]]
        return f"unreachable: {', '.join(pairs)}{_more(len(entry.unreachable) - len(pairs), ', ')}"
    disorder = [f"{entry[key]:,} {key}" for key in ("reordered", "duplicated") if entry.get(key)]
    if entry.get("outage_us") and entry.loss:
        disorder.append(f"longest gap {micros(entry.outage_us)}")
    return f"{title_of(entry)}: {', '.join(disorder)}" if disorder else ""


def health(report: Result, most_drops: int = _MOST_LISTED) -> str:
    drops = sorted(report.drops, key=lambda drop: -drop.packets)[:most_drops]
    rows = [(drop.at, drop.get("element", ""), drop.reason, f"{drop.packets:,}") for drop in drops]
    return _paragraphs(
        _table(("dropped at", "element", "reason", ">packets"), rows)
        + _more(len(report.drops) - len(drops), "\n"),
        "\n".join(map(node_failure, report.failures)),
        overload(report.lag_us) if report.overloaded else "",
    )


def _kind(node: Result) -> str:
    return str(node.kind) if node.state == "running" else f"{node.kind} ({node.state})"


def _link_settings(link: Result) -> str:
    parts = (
        _way(link.settings.forward),
        link.reverse != link.forward and f"back: {_way(link.settings.reverse)}",
        link.cost != 1 and f"cost {link.cost}",
        link.state == "down" and "down",
        link.blocked and "blocked, to cut a loop",
    )
    return "; ".join(part for part in parts if part)


def _way(keys: dict[str, object]) -> str:
    # Where frames may have to wait, even the usual queue matters.
    if "rate" in keys or "trace" in keys:
        keys = written({"queue": UNSET["queue"]}) | keys
    return ", ".join(f"{key} {_plain(keys[key])}" for key in SETTINGS if key in keys) or "unlimited"


def _plain(value: object) -> str:
    if not isinstance(value, dict):
        return str(value).lower() if isinstance(value, bool) else str(value)
    return "{" + ", ".join(f"{key}: {_plain(inner)}" for key, inner in value.items()) + "}"


def _table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Nothing if there are no rows. A header that starts with `>` aligns its column to the right."""
    if not (cells := [list(map(str, row)) for row in rows]):
        return ""
    from tabulate import tabulate

    titles = [header.removeprefix(">").upper() for header in headers]
    alignments = ["right" if header.startswith(">") else "left" for header in headers]
    return tabulate(cells, titles, "plain", colalign=alignments, disable_numparse=True)


def _paragraphs(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))


def _size(lab: dict[str, Any]) -> str:
    return f"{count(lab['nodes'], 'node')}, {count(lab['links'], 'link')}"


def _more(omitted: int, separator: str) -> str:
    return f"{separator}and {omitted:,} more (--json lists all)" if omitted else ""
