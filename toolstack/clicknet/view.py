"""A client's view of a running lab: its connection, and the plan that the lab has now."""

import json
from collections.abc import Iterable
from typing import Any

from clicknet.fabric.connection import Connection
from clicknet.plan import Plan, TrafficResolver

# The fabric moves no packet while it answers, and takes about 4 us over each link.
_LINKS_AT_ONCE = 64


class View:
    def __init__(self, connection: Connection, plan: Plan | None = None) -> None:
        """`plan` is the one that the lab has started with, if it is at hand."""
        self.connection, self.request = connection, connection.request
        self._plan, self.revision = plan, None if plan is None else 0
        self._resolver: TrafficResolver | None = None

    def plan(self) -> Plan:
        """Any client may have applied another."""
        if news := self.request("plan", known=self.revision):
            self._plan, self.revision, self._resolver = json.loads(news[0]), news[1], None
        assert self._plan is not None
        return self._plan

    def resolver(self) -> TrafficResolver:
        plan = self.plan()
        self._resolver = self._resolver or TrafficResolver(plan)
        return self._resolver

    def link_states(self, links: Iterable[int]) -> list[dict[str, Any]]:
        """Whether each is `down`, and the settings of its `ways`."""
        asked = list(links)
        lots = (asked[first : first + _LINKS_AT_ONCE] for first in range(0, len(asked), _LINKS_AT_ONCE))
        return [state for lot in lots for state in self.request("links", links=lot)]

    def change(self, change: dict[str, Any]) -> None:
        self.request("change", change=change)
        self.settle()

    def advance(self, until_ns: int) -> None:
        """Returns when the lab has done all that is due by then, or by now if that is later."""
        while not self.request("advance", until_ns=until_ns)["done"]:
            pass

    def advance_by(self, nanoseconds: int) -> None:
        self.advance(self.request("status")["time_ns"] + nanoseconds)

    def settle(self) -> None:
        """So that the next read sees what a change has set going."""
        self.advance(0)
