"""Traffic that is under way in a running lab."""

from collections.abc import Callable, Sequence
from typing import Any

from clicknet.fabric.connection import Connection
from clicknet.plan import TrafficResolver
from clicknet.results import Result, traffic_result
from clicknet.traffic import Traffic

Progress = Callable[[float], None]


def play(connection: Connection, resolver: TrafficResolver, entries: Sequence[Traffic]) -> list[int]:
    """Starts all the entries, or none, and returns the fabric's numbers for them."""
    places = [entry.place for entry in entries]
    return list(connection.request("play", places, traffic=resolver.resolve(entries)))


def wait_for(connection: Connection, numbers: list[int], progress: Progress | None) -> list[dict[str, Any]]:
    """What the fabric says of each entry once all have ended. It says so only once."""
    while not (state := connection.request("wait", entries=numbers))["done"]:
        if progress is not None:
            progress(state["progress"])
    return list(state["results"])


def advance(connection: Connection, until_ns: int) -> None:
    """Returns when the lab has done all that is due by then, or by now if that is later."""
    while not connection.request("advance", until_ns=until_ns)["done"]:
        pass


class Flow:
    """What `lab.start(...)` gives."""

    def __init__(self, connection: Connection, resolver: TrafficResolver, entry: Traffic) -> None:
        self._connection = connection
        self._entry = entry
        self._numbers = play(connection, resolver, [entry])
        self._result: Result | None = None

    def wait(self, progress: Progress | None = None) -> Result:
        """Runs the lab until this traffic has ended. `progress` is called now and then, with 0 to 1."""
        if self._result is None:
            (ended,) = wait_for(self._connection, self._numbers, progress)
            self._result = traffic_result(self._entry, ended, ended["overloaded"])
        return self._result
