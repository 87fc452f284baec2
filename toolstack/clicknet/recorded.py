"""The topology that a running lab was last given, kept in its folder for those who attach to it."""

import os

from clicknet.errors import LabError
from clicknet.fabric import folders
from clicknet.plan.schema import present_links
from clicknet.topology import Topology
from clicknet.topology.events import read_link_change
from clicknet.topology.link_settings import UNSET, Way, Ways, written
from clicknet.view import View


def record(lab: str, topology: Topology) -> None:
    """As a pickle, which only the lab's owner can reach. YAML would take longer than starting the lab."""
    import pickle

    folder = folders.path_of(lab)
    draft = os.path.join(folder, folders.TOPOLOGY_DRAFT)
    with folders.writing_in(lab):
        with open(draft, "wb") as file:
            pickle.dump(topology, file)
        os.replace(draft, os.path.join(folder, folders.TOPOLOGY))


def present_topology(view: View) -> Topology:
    """The recorded one, with the settings and states that its links have now."""
    plan, topology = view.plan(), _read(view.connection.name)
    planned = present_links(plan)
    states = view.link_states(planned)
    running = {link["name"]: (link, now) for link, now in zip(planned.values(), states, strict=True)}
    links = topology._contents.link_table.links
    for position, link in enumerate(links):
        if link.name in running:
            planned_link, now = running[link.name]
            is_reversed = plan["nodes"][planned_link["ends"][0][0]]["name"] != link.endpoints[0]
            changes = Ways(*map(_changes, link.ways, now["ways"][:: -1 if is_reversed else 1]))
            links[position] = link._replace(ways=link.ways.overridden_by(changes), is_down=now["down"])
    topology.seed = plan["seed"]
    return topology


def _changes(given: Way, now: Way) -> Way:
    """They are read from their keys again, since the fabric holds traces and weights in its own form."""
    if now == UNSET | given:
        return {}
    before = written(UNSET | given)
    keys = {key: value for key, value in written(now).items() if value != before[key]}
    return read_link_change(keys).ways.forward


def _read(lab: str) -> Topology:
    import pickle

    try:
        with open(os.path.join(folders.path_of(lab), folders.TOPOLOGY), "rb") as file:
            topology: Topology = pickle.load(file)
    except (FileNotFoundError, AttributeError, ImportError, TypeError):
        raise LabError(f"the lab {lab} was started by another release of clicknet; start it again") from None
    return topology
