"""The nodes and links of a running lab."""

import os
import re

from clicknet.errors import InputError, Place, Problem
from clicknet.fabric.connection import Connection
from clicknet.plan import Plan
from clicknet.plan.wiring import BRIDGE_KINDS
from clicknet.playing import advance
from clicknet.topology import read_link_settings
from clicknet.topology.files import absolute, read_text

_ROUTE_VARIABLE = re.compile(r"\$(?:(ROUTES|OWN_ADDRESSES)\b|\{(ROUTES|OWN_ADDRESSES)\})")


class RunningNode:
    """What `lab[name]` gives."""

    def __init__(self, connection: Connection, plan: Plan, index: int) -> None:
        self._connection = connection
        self._index = index
        self._planned = plan["nodes"][index]
        self._config = plan["configs"][self._planned["config"]]
        self._shared_params = plan.get("params", {})
        self.name = self._planned["name"]
        self.kind = self._planned["kind"]

    def read(self, handler: str) -> str:
        """The text of a Click read handler: `ELEMENT.HANDLER`, with any parameter after a space."""
        return str(self._connection.request("read", node=self._index, handler=handler))

    def write(self, handler: str, value: object = "") -> None:
        """Calls a Click write handler."""
        text = str(value).lower() if isinstance(value, bool) else str(value)
        self._connection.request("write", node=self._index, handler=handler, value=text)
        # So that the next read sees what this has set going.
        advance(self._connection, 0)

    def load(self, path: str | os.PathLike[str]) -> None:
        """Hot-swaps in the Click configuration of a file. After an InputError the old one runs on."""
        path = os.fspath(path)
        try:
            config = {"file": absolute(path), "line": 1, "text": read_text(path)}
        except ValueError as error:
            raise InputError([Problem(Place(path), f"cannot read it: {error}")]) from None
        self._connection.request("load", node=self._index, config=config)
        advance(self._connection, 0)

    def config(self) -> str:
        """The configuration that is running, with its routes spelled out and its parameters in a comment."""
        text, params = self._config["text"], self._planned["params"]
        if swapped_in := self._connection.request("config", node=self._index):
            text, params = swapped_in["text"], self._shared_params | params
        elif self._config["file"] == f"<{self.kind}>":
            text = re.sub(r"(?m)^#line .*\n", "", text)
        if self.kind not in BRIDGE_KINDS and _ROUTE_VARIABLE.search(text):
            planned = self._connection.request("routes", node=self._index)
            values = {
                "ROUTES": ",\n  ".join(planned["routes"]),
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

    def __init__(self, connection: Connection, plan: Plan, index: int, is_reversed: bool) -> None:
        self._connection = connection
        self._index = index
        self._is_reversed = is_reversed
        self.name = plan["links"][index]["name"]

    def set(self, **settings: object) -> None:
        """Changes any of `rate`, `delay`, `queue`, `loss`, `mtu` and `reverse`. Queued packets stay."""
        forward, reverse = read_link_settings(settings)
        changes = (reverse, forward) if self._is_reversed else (forward, reverse)
        ways = self._connection.request("link", link=self._index, ways=None)
        changed = [way | change for way, change in zip(ways, changes, strict=True)]
        self._connection.request("link", link=self._index, ways=changed)

    def __repr__(self) -> str:
        return f"<link {self.name}>"
