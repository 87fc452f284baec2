"""The plain network that a generator or a graph file gives, and that a topology starts from."""

from typing import NamedTuple

from clicknet.errors import Place, Problem
from clicknet.topology.limits import MAX_LINKS, MAX_NODES, TOO_MANY_LINKS, TOO_MANY_NODES
from clicknet.topology.position import Position


class BaseLink(NamedTuple):
    a: str
    b: str
    name: str | None
    delay_ns: int | None


class Base:
    """Its methods raise ValueError when it grows beyond the limits."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.kinds: dict[str, str] = {}
        self.links: list[BaseLink] = []
        # The position and label of the nodes that have them.
        self.looks: dict[str, tuple[Position | None, str | None]] = {}
        self.omissions: list[Problem] = []

    def check_room_for(self, nodes: int) -> None:
        if len(self.kinds) + nodes > MAX_NODES:
            raise ValueError(TOO_MANY_NODES)

    def add_node(self, name: str, kind: str) -> str:
        self.check_room_for(1)
        self.kinds[name] = kind
        return name

    def add_link(self, a: str, b: str, name: str | None = None, delay_ns: int | None = None) -> None:
        if len(self.links) >= MAX_LINKS:
            raise ValueError(TOO_MANY_LINKS)
        self.links.append(BaseLink(a, b, name, delay_ns))
