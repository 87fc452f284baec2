"""Traffic that is under way in a running lab."""

from collections.abc import Callable, Sequence
from typing import Any

from clicknet.results import Result, traffic_result
from clicknet.topology.events import Event
from clicknet.topology.traffic import Traffic
from clicknet.view import View

Progress = Callable[[float], None]
Samples = Callable[[list[dict[str, Any]]], None]


def play(
    view: View, entries: Sequence[Traffic], events: Sequence[Event] = (), sample_ns: int | None = None
) -> list[int]:
    """Starts all the events and entries, or none, and returns the fabric's numbers for them."""
    places = [event.place for event in events] + [entry.place for entry in entries]
    return list(
        view.request("play", places, traffic=view.resolver().resolve(entries, events), sample_ns=sample_ns)
    )


def wait_for(
    view: View, numbers: list[int], progress: Progress | None, samples: Samples | None = None
) -> list[dict[str, Any]]:
    """What the fabric says of each once all have ended. It says so only once."""
    while True:
        state = view.request("wait", entries=numbers)
        if samples is not None:
            samples(state["samples"])
        if state["done"]:
            return list(state["results"])
        if progress is not None:
            progress(state["progress"])


class Flow:
    """What `lab.start(...)` gives."""

    def __init__(self, view: View, entry: Traffic) -> None:
        self._view = view
        self._entry = entry
        self._numbers = play(view, [entry])
        self._result: Result | None = None

    def wait(self, progress: Progress | None = None) -> Result:
        """Runs the lab until this traffic has ended. `progress` is called now and then, with 0 to 1."""
        if self._result is None:
            (ended,) = wait_for(self._view, self._numbers, progress)
            self._result = traffic_result(self._entry, ended, ended["overloaded"])
        return self._result
