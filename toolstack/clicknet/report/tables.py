"""The verdict and the tables, which need nothing but the result."""

from collections import Counter
from collections.abc import Sequence

from clicknet import wording
from clicknet.drawing.markup import Markup, join, shorten, tag
from clicknet.results import Result
from clicknet.units import format_time
from clicknet.wording import count, micros, percent

# Further rows are folded away, and those beyond the second limit left to the result itself.
_ROWS_SHOWN = 12
_MOST_ROWS = 1000
_MOST_LINES = 20
_LONGEST_TEXT = 4000
_FAILED = tag("b", "FAILED", class_="bad")


def section(heading: str, *parts: str) -> Markup:
    """Nothing if it has no content."""
    return tag("section", tag("h2", heading), *parts) if any(parts) else Markup()


def table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> Markup:
    """A column whose heading starts with `>` holds numbers. An empty one, or an empty table, is left out."""
    classes = {
        at: "number" if column.startswith(">") else None
        for at, column in enumerate(columns)
        if any(cells[at] not in ("", "-") for cells in rows)
    }

    def row(name: str, cells: Sequence[str]) -> Markup:
        return tag("tr", *(tag(name, cells[at], class_=kind) for at, kind in classes.items()))

    def of(some: Sequence[Sequence[str]]) -> Markup:
        head = row("th", [column.removeprefix(">") for column in columns])
        return tag("table", tag("thead", head), tag("tbody", *(row("td", cells) for cells in some)))

    if len(rows) <= 2 * _ROWS_SHOWN:
        return of(rows) if rows else Markup()
    omitted = f", of which {_MOST_ROWS - _ROWS_SHOWN:,} are here" * (len(rows) > _MOST_ROWS)
    summary = tag("summary", f"{len(rows) - _ROWS_SHOWN:,} more{omitted}")
    return join([of(rows[:_ROWS_SHOWN]), tag("details", summary, of(rows[_ROWS_SHOWN:_MOST_ROWS]))])


def title(entry: Result) -> str:
    return shorten(wording.title_of(entry), 120)


def heading(result: Result) -> Markup:
    facts = (
        f"{count(result.nodes, 'node')}, {count(result.links, 'link')}",
        f"{result.clock} clock",
        f"{result.backend} back end",
        f"seed {result.seed}",
        f"ran for {format_time(result.duration_s * 1e9)}",
    )
    return tag("header", tag("h1", result.lab), tag("p", " · ".join(facts), class_="note"))


def verdict(result: Result) -> Markup:
    faults = {
        "traffic entry": ("traffic entries", sum(not entry.ok for entry in result.traffic)),
        "event": ("", sum(bool(event.error) for event in result.events)),
        "node": ("", len(result.failures)),
    }
    if result.ok:
        met = sum(len(entry._met) for entry in result.traffic)
        summary = f"{count(met, 'expectation')} met." if met else "The run ended. It had no expectations."
    else:
        failed = (count(number, one, several) for one, (several, number) in faults.items() if number)
        summary = f"{', '.join(failed)} failed."
    banner = _banner("ok" if result.ok else "failed", summary)
    failures = (_output(wording.node_failure(failure)) for failure in result.failures[:_MOST_LINES])
    return join([overload(result), banner, *failures])


def overload(result: Result) -> Markup:
    if not result.overloaded:
        return Markup()
    return _banner("overloaded", wording.overload(result.get("lag_us")).replace("OVERLOADED: t", "T"))


def _banner(word: str, text: str) -> Markup:
    return tag("p", tag("b", word.upper()), " ", text, class_=f"verdict {word}")


def expectations(entries: Sequence[Result]) -> Markup:
    def rows(have_failed: bool, outcome: str) -> list[tuple[str, ...]]:
        return [
            (
                outcome,
                title(entry),
                one.field,
                shorten(one.expected, 400),
                wording.actual_of(one) + " (overloaded)" * (have_failed and entry.overloaded),
            )
            for entry in entries
            for one in (entry.failed if have_failed else entry._met)
        ]

    both = rows(True, _FAILED) + rows(False, tag("b", "met", class_="good"))
    return table(("", "traffic", "field", "expected", "actual"), both)


def traffic(entries: Sequence[Result]) -> Markup:
    sent = [(title(entry), *wording.figures(entry)) for entry in entries if "sent" in entry]
    reads = [(title(entry), _output(entry.value or "")) for entry in entries if entry.type == "read"]
    programs = [
        (
            title(entry),
            "-" if entry.exit is None else str(entry.exit),
            join([_output(entry.stdout or ""), _output(entry.stderr or "")]),
        )
        for entry in entries
        if entry.type == "exec"
    ]
    paths = [
        (title(entry), _path(entry) + " (not reached)" * (not entry.reached))
        for entry in entries
        if entry.type == "traceroute"
    ]
    unreachable = [pair for entry in entries for pair in entry.get("unreachable") or ()]
    return join(
        [
            table(("traffic", *wording.FIGURE_COLUMNS), sent),
            table(("traceroute", "hops"), paths),
            table(("unreachable from", "to"), unreachable),
            table(("handler", "value"), reads),
            table(("program", ">exit", "output"), programs),
        ]
    )


def _path(entry: Result) -> str:
    return " → ".join(
        f"{hop.node or hop.address} ({micros(hop.latency_us)})" if hop.address else "*" for hop in entry.hops
    )


def _output(text: str) -> Markup:
    whole = text.rstrip()
    kept = "\n".join(whole[:_LONGEST_TEXT].split("\n")[:_MOST_LINES])
    return tag("pre", kept, "\n…" * (kept != whole)) if kept else Markup()


def drops(dropped: Sequence[Result]) -> Markup:
    by_reason = Counter[str]()
    for drop in dropped:
        by_reason[drop.reason] += drop.packets

    def amount(packets: int) -> tuple[str, ...]:
        share = packets / by_reason.total()
        return f"{packets:,}", percent(share), tag("meter", value=share)

    places = [
        (drop.at, drop.get("element", ""), drop.reason, *amount(drop.packets))
        for drop in sorted(dropped, key=lambda drop: -drop.packets)
    ]
    reasons = [(reason, *amount(packets)) for reason, packets in by_reason.most_common()]
    amounts = (">packets", ">share", "")
    return join(
        [
            table(("reason", *amounts), reasons if len(reasons) < len(places) else []),
            table(("at", "element", "reason", *amounts), places),
        ]
    )
