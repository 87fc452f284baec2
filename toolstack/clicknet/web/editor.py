"""What the page shows of a lab as a whole, and its changes to the lab."""

import os
from collections.abc import Callable
from typing import Any

from clicknet import Lab, Topology
from clicknet.drawing import palette
from clicknet.drawing.layout import layout

_Position = tuple[float, float]


class Editor:
    """Each public method is a call of the page's, whose arguments and result are JSON."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        # These are kept so that nodes stay still when others come and go.
        self._laid_out: dict[str, _Position] = {}
        self._moved: dict[str, _Position] = {}

    def look(self) -> dict[str, Any]:
        kinds = {kind: {"fill": look.fill, "outline": look.outline} for kind, look in palette.KINDS.items()}
        return {"kinds": kinds, "load": palette.LOAD, "idle": palette.IDLE, "alarm": palette.ALARM}

    def show(self) -> dict[str, Any]:
        topology, shown = self._lab.topology(), self._lab.show()
        positions = self._positions(topology)
        # Another client may apply a topology between the two calls.
        nodes = [
            node | {"position": positions[node.name], "label": topology.nodes[node.name].label}
            for node in shown.nodes
            if node.name in positions
        ]
        links = [
            {key: link[key] for key in ("name", "endpoints", "cost", "blocked", "state", "settings")}
            | {"rates": [link.forward.rate_bps, link.reverse.rate_bps]}
            for link in shown.links
            if all(end.partition(":")[0] in positions for end in link.endpoints)
        ]
        return {
            "lab": shown.lab,
            "backend": shown.backend,
            "clock": shown.clock,
            "nodes": nodes,
            "links": links,
        }

    def stats(self) -> dict[str, Any]:
        return self._lab.stats()

    def set_link(self, name: str, settings: dict[str, Any]) -> None:
        self._lab.link(name).set(**settings)

    def move_node(self, name: str, x: float, y: float) -> None:
        self._moved[name] = x, y

    def add_node(self, name: str, keys: dict[str, Any], neighbours: list[str]) -> str:
        def add(topology: Topology) -> None:
            topology.add_node(name, **keys)
            for neighbour in neighbours:
                topology.add_link(name, neighbour)

        return self._edit(add)

    def add_link(self, a: str, b: str) -> str:
        return self._edit(lambda topology: topology.add_link(a, b))

    def remove_node(self, name: str) -> str:
        return self._edit(lambda topology: topology.remove_node(name))

    def remove_link(self, name: str) -> str:
        return self._edit(lambda topology: topology.remove_link(name))

    def save(self, path: str, replace: bool) -> str | None:
        """The whole path; or None if there is such a file already, and it is not to be replaced."""
        path = os.path.abspath(os.path.expanduser(path))
        if os.path.isfile(path) and not replace:
            return None
        topology = self._lab.topology()
        # Once one is placed by hand, the others would be laid out differently around it.
        for name, position in self._positions(topology).items() if self._moved else ():
            topology.move_node(name, position)
        topology.save(path)
        return path

    def _edit(self, change: Callable[[Topology], None]) -> str:
        """What the user should know besides that it is done."""
        topology = self._lab.topology()
        entries = len(topology.traffic)
        change(topology)
        self._lab.apply(topology)
        lost = entries - len(topology.traffic)
        return f"Traffic entries of the topology that went with it: {lost}." if lost else ""

    def _positions(self, topology: Topology) -> dict[str, _Position]:
        given = {name: node.position for name, node in topology.nodes.items() if node.position}
        known = self._laid_out | given | self._moved
        known = {name: known[name] for name in topology.nodes if name in known}
        if len(known) < len(topology.nodes):
            known = layout(list(topology.nodes), [link.endpoints for link in topology.links], known)
        self._laid_out = known
        return known
