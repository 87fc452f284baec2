"""What the page shows of one node."""

from contextlib import suppress
from typing import Any

from clicknet import InputError, Lab
from clicknet.drawing.click_graph import click_svg, parse_flat

_LOG_LINES = 200
_TABLES = {"routes.table": "Routes", "routes6.table": "IPv6 routes", "switch.table": "Stations"}
# Reading any other handler may do something, as a Script's does, so that waits for a click.
_COUNTERS = ("count", "length", "drops")


class Inspector:
    """Each public method is a call of the page's, whose arguments and result are JSON."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab

    def tables(self, node: str) -> dict[str, str]:
        """Those that it has, by their titles."""
        running, tables = self._lab[node], {}
        if running.kind == "linux":
            listed = running.exec("ip route", timeout="5s")
            return {"Routes": listed.stdout or listed.stderr}
        for handler, title in _TABLES.items():
            with suppress(InputError):
                tables[title] = running.read(handler)
        return tables

    def log(self, node: str) -> list[dict[str, Any]]:
        return list(self._lab.logs(node).lines[-_LOG_LINES:])

    def click_graph(self, node: str) -> dict[str, Any]:
        running = self._lab[node]
        graph = parse_flat(running.read("flatconfig"))
        elements = {}
        for name, class_name, config in graph.elements:
            modes = dict(line.split("\t")[:2] for line in running.read(f"{name}.handlers").splitlines())
            counters = [counter for counter in _COUNTERS if "r" in modes.get(counter, "")]
            elements[name] = {"class": class_name, "config": config, "handlers": modes, "counters": counters}
        return {"svg": click_svg(graph), "elements": elements}

    def read(self, node: str, handlers: list[str]) -> list[str]:
        running = self._lab[node]
        return [running.read(handler) for handler in handlers]

    def write(self, node: str, handler: str, value: str) -> None:
        self._lab[node].write(handler, value)

    def power(self, node: str, is_on: bool) -> None:
        (self._lab[node].start if is_on else self._lab[node].stop)()
