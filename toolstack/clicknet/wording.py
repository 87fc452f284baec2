"""How the parts of a result are put for people, in the terminal and in the report alike."""

from clicknet.errors import quoted
from clicknet.results import Result
from clicknet.units import format_rate, format_time

# A heading that starts with `>` is that of a column of numbers.
FIGURE_COLUMNS = (">sent", ">received", ">loss", ">rate", ">pps", ">latency", ">p99")
SIZE_COLUMNS = (">size", ">pps", ">rate", ">latency", "limited by")


def figures(entry: Result) -> tuple[str, ...]:
    """Of an entry that sends packets."""
    return (
        "-" if entry.sent is None else f"{entry.sent:,}",
        f"{entry.received:,}",
        "-" if entry.loss is None else percent(entry.loss),
        "-" if (bps := entry.get("bps", entry.get("goodput_bps"))) is None else format_rate(bps),
        "-" if entry.get("pps") is None else f"{entry.pps:,.0f}",
        *(micros(entry.latency_us and entry.latency_us[key]) for key in ("mean", "p99")),
    )


def sizes(entry: Result) -> list[tuple[str, ...]]:
    """Of an `rfc2544` entry."""
    return [
        (str(size.size), f"{size.pps:,.0f}", format_rate(size.bps), micros(size.latency_us), size.limited_by)
        for size in entry.sizes
    ]


def title_of(entry: Result) -> str:
    what = f"{entry.node} {entry.handler}" if entry.type == "read" else ""
    what = f"{entry.node} `{' '.join(entry.run.split())}`" if entry.type == "exec" else what
    what = f"{entry.from_} -> {entry.to}" if "to" in entry else what
    return " ".join(filter(None, (entry.get("name") and f"{entry.name}:", entry.type, what)))


def actual_of(failure: Result) -> str:
    field, value = failure.field, failure.actual
    if value is None:
        return "not measured"
    if field in ("timeout", "error"):
        return f"reached: {value}" if field == "timeout" else repr(value)
    if isinstance(value, list | dict):
        return f"of length {len(value)}"
    if isinstance(value, str):
        return repr(value) if len(value) < 400 else f"{value[:400]!r}..."
    if "latency" in field or "outage" in field:
        return micros(value)
    if isinstance(value, bool):
        return str(value).lower()
    if field.endswith(("bps", "goodput")):
        return format_rate(value)
    return percent(value) if field == "loss" else f"{value:,.10g}"


def node_failure(failure: Result) -> str:
    console = quoted(failure.get("console", "").splitlines())
    verb = "failed" if failure.get("runs_on") else "stopped"
    return f"node {failure.node} has {verb}: {failure.cause}{console}"


def count(number: int, one: str, several: str = "") -> str:
    return f"{number:,} {one if number == 1 else several or one + 's'}"


def micros(microseconds: float | None) -> str:
    return "-" if microseconds is None else format_time(microseconds * 1000)


def percent(fraction: float) -> str:
    """Only all or nothing reads as 100% or 0%."""
    text = f"{fraction * 100:.4g}"
    return f"{'>99.99' if text == '100' and fraction < 1 else text}%"


def overload(lag_us: Result | None) -> str:
    lag = f" (lag: 99% within {micros(lag_us.p99)}, at worst {micros(lag_us.max)})" if lag_us else ""
    return (
        f"OVERLOADED: this machine did not keep up{lag}.\n"
        "Rates and latencies are not the network's. Lower the load, or use --clock virtual."
    )
