"""What happened between two looks at a lab, for each second of the lab's clock."""

from clicknet.metrics.families import directions, drops
from clicknet.results import Result, as_result
from clicknet.topology.link_settings import PREAMBLE_AND_GAP


def rates(before: Result, after: Result) -> Result:
    """The busy directions of links and all drops, highest first. Rates are 0 if no time has passed."""
    seconds = after.time_s - before.time_s

    def rate(now: int, then: int) -> float:
        # A link that was removed and added again counts from 0.
        return round((now - then if now >= then else now) / seconds, 3) if seconds else 0.0

    links, ways_before, drops_before = [], directions(before), drops(before)
    for way, now in directions(after).items():
        then = ways_before.get(way, Result(packets=0, bytes=0))
        if now.packets != then.packets or now.held:
            figures = {"pps": rate(now.packets, then.packets), "bps": rate(_bits(now), _bits(then))}
            links.append(dict(zip(("name", "from", "to"), way, strict=True), **figures, held=now.held))
    lost = [
        {**drop, "pps": rate(packets, drops_before.get(place, 0))}
        for drop, (place, packets) in zip(after.drops, drops(after).items(), strict=True)
    ]
    return as_result(
        {
            **{key: after[key] for key in ("lab", "time_s", "overloaded", "lag_us", "failures")},
            "interval_s": round(seconds, 9),
            "links": sorted(links, key=lambda link: link["bps"], reverse=True),
            "drops": sorted(lost, key=lambda drop: (drop["pps"], drop["packets"]), reverse=True),
        }
    )


def _bits(counters: Result) -> int:
    return int(8 * (counters.bytes + PREAMBLE_AND_GAP * counters.packets))
