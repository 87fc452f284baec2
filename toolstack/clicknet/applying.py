"""Makes a running lab match a topology."""

from typing import Any

from clicknet.errors import InputError
from clicknet.fabric import daemon, messages
from clicknet.placement import place_nodes
from clicknet.plan import Plan
from clicknet.plan.schema import REMOVED, PlannedLink, present_links
from clicknet.plan.succession import plan_after
from clicknet.readiness import await_ready
from clicknet.topology import Topology
from clicknet.topology.link_settings import UNSET, written
from clicknet.view import View
from clicknet.xen.guests import guests_of


def apply(view: View, topology: Topology, about: dict[str, Any], dry_run: bool) -> dict[str, Any]:
    """The names of the nodes and links that are `added`, `removed` and `changed`. Raises InputError."""
    running, revision = view.plan(), view.revision
    plan = plan_after(running, topology)
    guests = place_nodes(topology, plan, about["backend"], about["clock"])
    nodes, links = _node_changes(running, plan), _link_changes(view, running, plan)
    reconfigured = [node for node in nodes["changed"] if _setup(running, node) != _setup(plan, node)]
    _check_netmap(running, plan, [*nodes["added"], *nodes["removed"], *reconfigured])
    earlier = guests_of(running, about["backend"])
    new = [guest for guest in guests if guest.node in nodes["added"]]
    if new or dry_run:
        daemon.check(plan, (), (), about["clock"], guests)

    def send(domains: list[int]) -> None:
        wanted = [{"node": guest.node, "memory": guest.memory} for guest in new]
        amendment = {"reconfigured": reconfigured, "guests": wanted, "domains": domains}
        view.request("apply", plan=messages.encode(plan).decode(), revision=revision, amendment=amendment)

    gone = [guest for guest in earlier if guest.node in nodes["removed"]]
    if new or gone:
        from clicknet.xen.launch import Launch

        launch = Launch.for_running(view.connection.name, topology, new)
        if not dry_run:
            launch.amend(view, gone, send)
    elif not dry_run:
        send([])
    view.settle()
    await_ready(view, [] if dry_run else nodes["added"])
    return {
        kind: {
            "nodes": [plan["nodes"][node]["name"] for node in nodes[kind]],
            "links": [plan["links"][link]["name"] for link in links[kind]],
        }
        for kind in ("added", "removed", "changed")
    }


def _setup(plan: Plan, index: int) -> object:
    """What a node's router is made from."""
    node = plan["nodes"][index]
    lines = plan["configs"][node["config"]]["text"].split("\n")
    return [line for line in lines if not line.startswith("#line ")], node["params"], node["interfaces"]


def _node_changes(running: Plan, plan: Plan) -> dict[str, list[int]]:
    changes = {"added": list(range(len(running["nodes"]), len(plan["nodes"]))), "removed": [], "changed": []}
    for index, (old, new) in enumerate(zip(running["nodes"], plan["nodes"], strict=False)):
        if new["kind"] == REMOVED:
            changes["removed"] += [index] * (old["kind"] != REMOVED)
        elif (_setup(running, index), old["routes"], old["advertise"]) != (
            _setup(plan, index),
            new["routes"],
            new["advertise"],
        ):
            changes["changed"].append(index)
    return changes


def _link_changes(view: View, running: Plan, plan: Plan) -> dict[str, list[int]]:
    """A link is compared as it is now, with what `link` and events have done to it."""
    old, new = present_links(running), present_links(plan)
    kept = [index for index in old if index in new]
    changed = []
    for index, now in zip(kept, view.link_states(kept), strict=True):
        wanted = _outline(new[index], new[index].get("down", False), new[index]["ways"])
        if _outline(old[index], now["down"], now["ways"]) != wanted:
            changed.append(index)
    return {
        "added": sorted(new.keys() - old.keys()),
        "removed": sorted(old.keys() - new.keys()),
        "changed": changed,
    }


def _outline(link: PlannedLink, is_down: bool, ways: list[dict[str, Any]]) -> object:
    keys = [link.get(key) for key in ("name", "cost", "routed", "blocked", "capture")]
    return keys, is_down, [written(UNSET | way) for way in ways]


def _check_netmap(running: Plan, plan: Plan, nodes: list[int]) -> None:
    for node in [
        one["nodes"][index] for one in (running, plan) for index in nodes if index < len(one["nodes"])
    ]:
        if "netmap" in node or node.get("engine") == "vale":
            raise InputError(
                f"{node['name']} uses netmap, and cannot be added, removed or changed while the lab runs"
            )
