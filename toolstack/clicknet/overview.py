"""The nodes and links of a running lab, as `Lab.show` gives them."""

from typing import Any

from clicknet.plan.schema import present_links, present_nodes
from clicknet.results import endpoints
from clicknet.topology.link_settings import UNSET, Way, written
from clicknet.view import View
from clicknet.xen.guests import guests_of


def nodes(view: View, backend: str) -> list[dict[str, Any]]:
    plan, states = view.plan(), view.request("states")
    guests = {guest.node for guest in guests_of(plan, backend)}
    return [
        {
            "name": name,
            "kind": plan["nodes"][index]["kind"],
            "backend": "xen" if index in guests else "local",
            "state": states[index],
            "interfaces": [
                {"name": f"eth{port}", **one} for port, one in enumerate(plan["nodes"][index]["interfaces"])
            ],
        }
        for name, index in present_nodes(plan).items()
    ]


def links(view: View) -> list[dict[str, Any]]:
    plan = view.plan()
    planned = present_links(plan)
    return [
        {
            "name": link["name"],
            "endpoints": endpoints(plan, link["ends"]),
            "cost": link["cost"],
            "blocked": link["blocked"],
            "state": "down" if now["down"] else "up",
            "forward": now["ways"][0],
            "reverse": now["ways"][1],
            "settings": {"forward": _keys(now["ways"][0]), "reverse": _keys(now["ways"][1])},
        }
        for link, now in zip(planned.values(), view.link_states(planned), strict=True)
    ]


def _keys(way: Way) -> dict[str, object]:
    """Those of a topology file that would give a direction its settings."""
    return written({field: value for field, value in way.items() if value != UNSET[field]})
