"""Waits until RIP has found its routes."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

from clicknet.errors import InputError, LabError
from clicknet.plan import Plan
from clicknet.plan.rip import INFINITY, RipPort, rip_ports
from clicknet.view import View

_LEAST_STEP_NS = 20_000_000
# That of the RIP element.
_USUAL_HOLD_NS = 100_000_000
# Updates may be lost. After this many repeats that change nothing, the rest is left to RIP's timers.
_MOST_REPEATS = 20
# A route takes this many bits of a message, and the headers as many as four routes.
_ROUTE_BITS = 160

# A node, and the name of its RIP or RIPng element.
_Speaker = tuple[int, str]


def await_convergence(view: View, timers: Mapping[str, int]) -> None:
    """Lets time pass until no router could improve on a route by what its neighbours have."""
    plan = view.plan()
    ports = {
        node: [port for port in own.values() if not port.mode and "down" not in plan["links"][port.link]]
        for node, own in rip_ports(plan).items()
    }
    speakers = [(node, element) for node in ports if ports[node] for element in ("rip", "ripng")]
    speakers = [speaker for speaker in speakers if _read(view, speaker, "changes") is not None]
    step, last, repeats = _longest_crossing(plan), None, 0
    while speakers and repeats < _MOST_REPEATS:
        view.advance_by(step)
        changes = [_read(view, speaker, "changes") for speaker in speakers]
        if changes != last:
            last, repeats = changes, 0
            continue
        tables = {speaker: _table(view, speaker) for speaker in speakers}
        if not (unheard := _unheard(plan, ports, tables)):
            # So that no triggered update is still held back, or on its way, at time 0.
            return view.advance_by(timers.get("hold", _USUAL_HOLD_NS) + step)
        for node, element in unheard:
            with suppress(LabError):
                view.request("write", node=node, handler=f"{element}.update", value="")
        repeats += 1


def _read(view: View, speaker: _Speaker, handler: str) -> str | None:
    """None for a node that has no such element, or has failed."""
    with suppress(InputError, LabError):
        return str(view.request("read", node=speaker[0], handler=f"{speaker[1]}.{handler}"))
    return None


def _table(view: View, speaker: _Speaker) -> dict[str, tuple[int, bool]]:
    """By prefix: the metric, and whether it is the node's own."""
    lines = [line.split() for line in (_read(view, speaker, "table") or "").splitlines()]
    return {
        words[0]: (int(words[1]), len(words) == 2) for words in lines if words[1:2] and words[1].isdigit()
    }


def _longest_crossing(plan: Plan) -> int:
    """How long a whole table may take over a link, and back."""
    bits = _ROUTE_BITS * (len(plan["links"]) + 4) * 2
    ways = [way for link in plan["links"] for way in link["ways"]]
    times = [
        way.get("delay_ns", 0) + way.get("jitter_ns", 0) + bits * 10**9 // way.get("rate_bps", 10**12)
        for way in ways
    ]
    return max(_LEAST_STEP_NS, 2 * int(max(times, default=0)))


def _unheard(
    plan: Plan, ports: dict[int, list[RipPort]], tables: dict[_Speaker, dict[str, tuple[int, bool]]]
) -> list[_Speaker]:
    """The speakers that have a route which a neighbour would take."""
    # By segment and protocol, the least metric for each prefix and who has it.
    best: defaultdict[tuple[int, str], dict[str, tuple[int, int]]] = defaultdict(dict)
    for (node, element), table in tables.items():
        planned = plan["nodes"][node]
        for offers in [best[port.segment, element] for port in ports[node]]:
            for prefix, (metric, _) in table.items():
                if planned["kind"] == "router" or prefix in planned["advertise"]:
                    offers[prefix] = min(offers.get(prefix, (INFINITY, node)), (metric, node))
    unheard = set()
    for (node, element), table in tables.items():
        for port in ports[node]:
            for prefix, (offered, speaker) in best[port.segment, element].items():
                metric, is_own = table.get(prefix, (INFINITY, False))
                if offered + port.metric < metric and not (is_own and metric < INFINITY):
                    unheard.add((speaker, element))
    return sorted(unheard)
