"""The nodes, links and captures of a running lab."""

import os
import re
from typing import Self

from clicknet.errors import Place
from clicknet.plan.link_finder import Found
from clicknet.plan.traffic import link_change
from clicknet.plan.wiring import BRIDGE_KINDS
from clicknet.playing import Flow
from clicknet.readiness import await_ready
from clicknet.results import Result, as_result
from clicknet.topology.events import read_link_change
from clicknet.topology.files import absolute, input_error, read_text
from clicknet.topology.reader import Problems
from clicknet.topology.traffic import read_traffic
from clicknet.view import View

_ROUTE_VARIABLE = re.compile(r"\$(?:(ROUTES6?|OWN_ADDRESSES)\b|\{(ROUTES6?|OWN_ADDRESSES)\})")


class RunningNode:
    """What `lab[name]` gives."""

    def __init__(self, view: View, index: int) -> None:
        self._view = view
        self._index = index
        planned = view.plan()["nodes"][index]
        self.name = planned["name"]
        self.kind = planned["kind"]

    def read(self, handler: str) -> str:
        """The text of a Click read handler: `ELEMENT.HANDLER`, with any parameter after a space."""
        return str(self._view.request("read", node=self._index, handler=handler))

    def write(self, handler: str, value: object = "") -> None:
        """Calls a Click write handler."""
        text = str(value).lower() if isinstance(value, bool) else str(value)
        self._view.request("write", node=self._index, handler=handler, value=text)
        self._view.settle()

    def load(self, path: str | os.PathLike[str]) -> None:
        """Hot-swaps in the Click configuration of a file. After an InputError the old one runs on."""
        path = os.fspath(path)
        try:
            config = {"file": absolute(path), "line": 1, "text": read_text(path)}
        except ValueError as error:
            raise input_error(path, 0, f"cannot read it: {error}") from None
        self._view.request("load", node=self._index, config=config)
        self._view.settle()

    def stop(self) -> None:
        """Cuts its power: it loses all that it holds, and its links go down."""
        self._act("stop")

    def start(self) -> None:
        """Starts it afresh from the topology's configuration, unless it is running."""
        self._act("start")

    def restart(self) -> None:
        self._act("restart")

    def _act(self, action: str) -> None:
        self._view.change({"node": {"node": self._index, "action": action}})
        await_ready(self._view, [] if action == "stop" else [self._index])

    def exec(self, command: str, **keys: object) -> Result:
        """Runs `sh -c command` to its end, as `exec` traffic. Gives its `exit`, `stdout` and `stderr`."""
        entry = read_traffic({"type": "exec", "node": self.name, "run": command, **keys})
        return Flow(self._view, entry).wait()

    def config(self) -> str:
        """The configuration that is running, with its routes spelled out and its parameters in a comment."""
        plan = self._view.plan()
        node = plan["nodes"][self._index]
        config = plan["configs"][node["config"]]
        text, params = config["text"], node["params"]
        if swapped_in := self._view.request("config", node=self._index):
            text, params = swapped_in["text"], plan.get("params", {}) | params
        elif config["file"] == f"<{self.kind}>":
            text = re.sub(r"(?m)^#line .*\n", "", text)
        if self.kind not in BRIDGE_KINDS and _ROUTE_VARIABLE.search(text):
            planned = self._view.request("routes", node=self._index)
            values = {
                "ROUTES": ",\n  ".join(planned["routes"]),
                "ROUTES6": ",\n  ".join(planned["routes6"]),
                "OWN_ADDRESSES": planned["own_addresses"],
                **params,
            }
            # A comment may mention the variable, and a table of several lines would break out of it.
            lines = [line.partition("//") for line in text.split("\n")]
            text = "\n".join(
                _ROUTE_VARIABLE.sub(lambda use: values[use[1] or use[2]], code) + slashes + comment
                for code, slashes, comment in lines
            )
        return "".join(f"// ${name} = {' '.join(value.split())}\n" for name, value in params.items()) + text

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"


class RunningLink:
    """What `lab.link(a, b)` gives. Its forward direction is from `a` to `b`."""

    def __init__(self, view: View, found: Found) -> None:
        self._view = view
        self._found = found
        self.name = view.plan()["links"][found.link]["name"]

    def set(self, /, **settings: object) -> None:
        """Changes its `state` or any of its settings. The others stay, and so do the packets in its queue."""
        directory = self._view.resolver().directory(Problems())
        change = link_change(self._found, read_link_change(settings), directory, Place())
        directory.problems.raise_any()
        self._view.change(change)

    def __repr__(self) -> str:
        return f"<link {self.name}>"


class Capture:
    """What `lab.capture(...)` gives. Use it in a `with` block, or call `stop`."""

    def __init__(self, view: View, link: int, end: int | None, path: str) -> None:
        self._view = view
        self._number = view.request("capture", tap={"link": link, "end": end, "path": path})
        self._tally: Result | None = None

    def stop(self) -> Result:
        """Completes the file. Gives the `packets` in it, those `missed`, and any `error` in writing."""
        if self._tally is None:
            ((_, tally),) = self._view.request("captures", stop=self._number)
            self._tally = as_result(tally)
        return self._tally

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
