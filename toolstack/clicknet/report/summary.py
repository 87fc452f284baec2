"""What a result shows by itself, as it does in a notebook."""

from collections.abc import Sequence

from clicknet import wording
from clicknet.drawing import palette
from clicknet.drawing.markup import Markup, join, tag
from clicknet.report import tables
from clicknet.report.charts import Axis, Line, chart
from clicknet.report.tables import section
from clicknet.results import Result
from clicknet.units import format_rate

_CURVE_WIDTH = 366
# Every rule is for `.clicknet` alone, since a notebook shares its page.
_STYLE = f"""
.clicknet {{ font: 14px/1.45 {palette.FONT}; color: {palette.INK}; background: {palette.PAPER};
  max-width: 1100px; margin: auto; padding: 8px 16px; overflow-wrap: break-word; }}
.clicknet h1 {{ font-size: 26px; margin: 8px 0 0; }}
.clicknet h2 {{ font-size: 18px; margin: 28px 0 8px; border-bottom: 1px solid {palette.RULE}; }}
.clicknet .note {{ color: {palette.MUTED}; margin: 4px 0; }}
.clicknet .verdict {{ padding: 10px 14px; border-radius: 6px; margin: 12px 0; font-size: 16px; }}
.clicknet .verdict b {{ margin-right: 8px; }}
.clicknet .ok {{ background: #dff5e6; }}
.clicknet .failed {{ background: #fde3e3; }}
.clicknet .overloaded {{ background: {palette.ALARM}; color: white; print-color-adjust: exact; }}
.clicknet .overloaded b {{ display: block; font-size: 26px; }}
.clicknet .good, .clicknet .ok b {{ color: #166534; }}
.clicknet .bad, .clicknet .failed b {{ color: {palette.ALARM}; }}
.clicknet section {{ overflow-x: auto; }}
.clicknet table {{ border-collapse: collapse; margin: 10px 0; color: inherit; font-size: inherit; }}
.clicknet th, .clicknet td {{ text-align: left; vertical-align: top; padding: 3px 22px 3px 0; max-width: 50em;
  border-bottom: 1px solid {palette.RULE}; background: {palette.PAPER}; }}
.clicknet th {{ color: {palette.MUTED}; font-weight: 600; }}
.clicknet .number {{ text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }}
.clicknet pre {{ margin: 0; white-space: pre-wrap; color: inherit; background: none; }}
.clicknet meter {{ width: 140px; }}
.clicknet meter::-webkit-meter-optimum-value {{ background: {palette.ALARM}; }}
.clicknet meter::-moz-meter-bar {{ background: {palette.ALARM}; }}
.clicknet summary {{ cursor: pointer; color: {palette.MUTED}; }}
.clicknet svg {{ display: block; max-width: 100%; height: auto; margin: auto; }}
.clicknet figure {{ display: inline-block; vertical-align: bottom; max-width: 100%; margin: 8px 0; }}
.clicknet figcaption {{ width: 0; min-width: 100%; }}
.clicknet figcaption > * {{ display: inline-block; margin-right: 16px; }}
.clicknet figcaption i {{ display: inline-block; width: 16px; margin: 0 5px 3px 0; border-top: 3px solid; }}
""" + "".join(f".clicknet .line{at} {{ color: {colour}; }}\n" for at, colour in enumerate(palette.LINES))


def styled(*parts: str) -> Markup:
    # The other classes keep a notebook from reading what lies between two dollar signs as mathematics.
    return tag("div", tag("style", Markup(_STYLE)), *parts, class_="clicknet tex2jax_ignore mathjax_ignore")


def notebook_html(result: Result) -> str | None:
    """None unless it is the result of a run or of one traffic entry."""
    if isinstance(result.get("failed"), list):
        entries = [result]
        parts = (tables.traffic(entries), rfc2544(entries), tables.expectations(entries))
        return str(styled(tables.overload(result), *parts))
    return str(of_run(result)) if isinstance(result.get("traffic"), list) else None


def of_run(result: Result, topology: str = "", over_time: str = "") -> Markup:
    """The report adds the two sections that take more than the result."""
    return styled(
        tables.heading(result),
        tables.verdict(result),
        section("Expectations", tables.expectations(result.traffic)),
        section("Topology", topology),
        section("Traffic", tables.traffic(result.traffic)),
        section("Over time", over_time),
        section("RFC 2544", rfc2544(result.traffic)),
        section("Drops", tables.drops(result.drops) or tag("p", "No packet was dropped.")),
    )


def rfc2544(entries: Sequence[Result]) -> Markup:
    searches = [entry for entry in entries if entry.get("sizes")]
    rows = [(tables.title(entry), *row) for entry in searches for row in wording.sizes(entry)]
    drawn = searches[: len(palette.LINES)]
    sizes = sorted({size.size for entry in drawn for size in entry.sizes})

    def curves(field: str) -> list[Line]:
        return [
            Line(
                tables.title(entry),
                [(size.size, size[field]) for size in sorted(entry.sizes, key=lambda size: size.size)],
                at,
            )
            for at, entry in enumerate(drawn)
        ]

    charts = [
        chart(f"{what} by frame size", curves(field), Axis(sizes, str), write, width=_CURVE_WIDTH)
        for what, field, write in (
            ("Throughput", "bps", format_rate),
            ("Packets a second", "pps", "{:,.0f}".format),
            ("Latency", "latency_us", wording.micros),
        )
    ]
    return join([*charts, tables.table(("traffic", *wording.SIZE_COLUMNS), rows)])
