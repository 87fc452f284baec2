"""Results, in the form that `--json` prints."""

from collections.abc import Sequence
from typing import Any

from clicknet.expect import judge, observe, parse_expectation
from clicknet.plan import Plan
from clicknet.plan.schema import present_links
from clicknet.topology.events import Event
from clicknet.topology.traffic import Traffic, source_key
from clicknet.units import format_time

VERSION = 1


class Result(dict[str, Any]):
    """A dictionary whose keys are attributes too. `from` is `from_`."""

    # For the report of a traffic entry: the expectations that held, in the form of `failed`.
    _met: Sequence["Result"] = ()

    def __getattr__(self, name: str) -> Any:
        try:
            return self["from" if name == "from_" else name]
        except KeyError:
            raise AttributeError(f"no field {name!r}; the fields are {', '.join(self)}") from None

    def _repr_html_(self) -> str | None:
        """How a notebook shows a run or a traffic entry. None leaves any other result as plain text."""
        from clicknet.report.summary import notebook_html

        return notebook_html(self)


def as_result(fields: dict[str, Any]) -> Result:
    return Result({key: _nested(value) for key, value in fields.items()})


def _nested(value: Any) -> Any:
    if isinstance(value, list):
        return [_nested(item) for item in value]
    return as_result(value) if type(value) is dict else value


def traffic_result(entry: Traffic, ended: dict[str, Any], overloaded: bool) -> Result:
    """What the fabric says of an entry that has `ended`, judged against its expectations."""
    given = {
        "type": entry.type,
        "name": entry.name,
        source_key(entry.type): entry.source,
        "to": entry.to,
        "handler": entry.settings.get("handler"),
        "run": entry.settings["run"].text if entry.type == "exec" else None,
        "size": entry.settings.get("size"),
    }
    expectations = list(entry.expect)
    if entry.type == "exec" and not ended["cut_short"] and all(one.field != "exit" for one in expectations):
        expectations.append(parse_expectation("exec", "exit", "0"))
    failed = judge(expectations, ended["figures"], overloaded)
    met = [seen for one in expectations if (seen := observe(one, ended["figures"])) not in failed]
    for field, cause in (ended["cut_short"] or {}).items():
        limit = f"an end within {format_time(entry.time_limit_ns)}" if entry.time_limit_ns else "an end"
        failed.append({"field": field, "expected": limit if field == "timeout" else "none", "actual": cause})
    verdict = {"overloaded": overloaded, "ok": not failed, "failed": failed}
    result = as_result(
        {key: value for key, value in given.items() if value is not None} | ended["figures"] | verdict
    )
    result._met = _nested(met)
    return result


def event_result(event: Event, ended: dict[str, Any]) -> dict[str, Any]:
    error = (ended["cut_short"] or {}).get("error")
    return {"at_s": event.at_ns / 1e9, "link" if event.link else "node": event.target, "error": error}


def drops_between(before: dict[str, Any] | None, after: dict[str, Any]) -> list[dict[str, Any]]:
    """The drops that the fabric's statistics `after` have and those `before` have not."""
    earlier = {tuple(place): packets for *place, packets in before["drops"]} if before else {}
    drops = []
    for at, element, reason, packets in after["drops"]:
        if packets := packets - earlier.get((at, element, reason), 0):
            drops.append(
                {"at": at, **({"element": element} if element else {}), "reason": reason, "packets": packets}
            )
    return drops


def health_between(before: dict[str, Any] | None, after: dict[str, Any]) -> dict[str, Any]:
    """Whether the lab kept up, and what went missing."""
    overload_drops = after["overload_drops"] - (before["overload_drops"] if before else 0)
    return {
        "overloaded": after["is_late"] or overload_drops > 0,
        "lag_us": after["lag_us"],
        "threads": after["threads"],
        "drops": drops_between(before, after),
        "failures": after["failures"],
    }


def link_counters(plan: Plan, stats: dict[str, Any]) -> list[dict[str, Any]]:
    def way(counts: list[int]) -> dict[str, int]:
        return dict(zip(("packets", "bytes", "held", "marked"), counts, strict=False))

    def queued(ways: list[list[int]]) -> dict[str, int]:
        # A lab that the first release has started does not say.
        return {
            name: counts[4] for name, counts in zip(("forward", "reverse"), ways, strict=True) if counts[4:]
        }

    return [
        {
            "name": link["name"],
            "endpoints": endpoints(plan, link["ends"]),
            "forward": way(stats["links"][index][0]),
            "reverse": way(stats["links"][index][1]),
            "queued": queued(stats["links"][index]),
        }
        for index, link in present_links(plan).items()
    ]


def endpoints(plan: Plan, ends: list[list[int]]) -> list[str]:
    return [f"{plan['nodes'][node]['name']}:eth{port}" for node, port in ends]
