"""Graphite's plain-text protocol: a path, a value and a time on each line."""

from urllib.parse import quote

from clicknet.metrics.families import families
from clicknet.results import Result


def lines(stats: Result, unix_time: int) -> str:
    return "".join(
        f"clicknet.{'.'.join(map(_step, (stats.lab, family.name, *labels)))} {value} {unix_time}\n"
        for family in families(stats)
        for labels, value in family.values.items()
    )


def _step(name: str) -> str:
    """One step of a path. No two names give the same, and none can end the step or the line."""
    # Graphite takes a dot for the end of a step, and a tilde for the start of a tagged name.
    escaped = quote(name, safe="").replace(".", "%2E").replace("~", "%7E")
    return escaped.replace("%20--%20", ":") or "-"
