"""The calls that a Mininet `Topo` subclass makes. They only take notes, which `translation` reads."""

import os
import re
import sys
from collections import Counter, defaultdict
from typing import Any

from clicknet.errors import InputError, Place, Problem
from clicknet.mininet.translation import Entry, translate
from clicknet.topology import Topology


class Topo:
    """Override `build`, which gets the constructor's arguments. `Lab` takes an instance as it is.

    `hopts`, `sopts` and `lopts` are the options of the hosts, switches and links that are given none.
    """

    def __init__(self, *args: Any, **params: Any) -> None:
        self.hopts, self.sopts, self.lopts = (params.pop(name, {}) for name in ("hopts", "sopts", "lopts"))
        # Subclasses keep attributes of their own here, so these names are mangled.
        self.__nodes: dict[str, Entry] = {}
        self.__links: defaultdict[frozenset[str], dict[object, Entry]] = defaultdict(dict)
        self.__order: list[tuple[frozenset[str], object]] = []
        self.__ports_used: Counter[str] = Counter()
        self.build(*args, **params)

    def build(self, *args: Any, **params: Any) -> None:
        pass

    def addNode(self, name: str, **opts: Any) -> str:
        self.__nodes[name] = Entry(opts, _caller())
        return name

    def addHost(self, name: str, **opts: Any) -> str:
        return self.addNode(name, **(opts or self.hopts))

    def addSwitch(self, name: str, **opts: Any) -> str:
        return self.addNode(name, **{**(opts or self.sopts), "isSwitch": True})

    def addLink(
        self,
        node1: str,
        node2: str,
        port1: int | None = None,
        port2: int | None = None,
        key: object = None,
        **opts: Any,
    ) -> object:
        """Returns the key that tells the link from others between the two nodes."""
        for node in (node1, node2):
            if node not in self.__nodes:
                raise InputError([Problem(_caller(), f"there is no node {node!r}; add it before its links")])
        info = {**(opts or self.lopts), "node1": node1, "node2": node2}
        for name, node, port in (("port1", node1, port1), ("port2", node2, port2)):
            # A switch's ports count from 1.
            info[name] = self.__ports_used[node] + self.isSwitch(node) if port is None else port
            self.__ports_used[node] += 1
        pair = frozenset((node1, node2))
        if key is None:
            key = 1 + max((other for other in self.__links[pair] if isinstance(other, int)), default=0)
        if key not in self.__links[pair]:
            self.__order.append((pair, key))
        self.__links[pair][key] = Entry(info, _caller())
        return key

    def nodes(self, sort: bool = True) -> list[str]:
        return sorted(self.__nodes, key=_natural) if sort else list(self.__nodes)

    def hosts(self, sort: bool = True) -> list[str]:
        return [name for name in Topo.nodes(self, sort) if not self.isSwitch(name)]

    def switches(self, sort: bool = True) -> list[str]:
        return [name for name in Topo.nodes(self, sort) if self.isSwitch(name)]

    def isSwitch(self, n: str) -> bool:
        return bool(self.nodeInfo(n).get("isSwitch"))

    def links(
        self, sort: bool = False, withKeys: bool = False, withInfo: bool = False
    ) -> list[tuple[Any, ...]]:
        """Each as `(node1, node2)`, followed by its key and its options if they are asked for."""
        found = []
        for pair, key in self.__order:
            info = self.__links[pair][key].options
            found.append((info["node1"], info["node2"], *[key] * withKeys, *[info] * withInfo))
        return sorted(found, key=lambda link: _natural(link[: 2 + withKeys])) if sort else found

    def nodeInfo(self, name: str) -> dict[str, Any]:
        return self.__nodes[name].options

    def linkInfo(self, src: str, dst: str, key: object = None) -> dict[str, Any]:
        parallel = self.__links[frozenset((src, dst))]
        return parallel[next(iter(parallel), None) if key is None else key].options

    def port(self, src: str, dst: str) -> tuple[int, int] | list[tuple[int, int]]:
        """The ports of `src` and `dst` on their link, or a list unless they have exactly one."""
        ports = [
            (info["port1"], info["port2"]) if info["node1"] == src else (info["port2"], info["port1"])
            for info, _ in self.__links[frozenset((src, dst))].values()
        ]
        return ports[0] if len(ports) == 1 else ports

    def topology(self, *, linux: bool = False) -> Topology:
        """With `linux`, hosts and routers are `linux` nodes. Each option that is left out gives a warning."""
        links = [self.__links[pair][key] for pair, key in self.__order]
        # Subclasses often hide the method `hosts` behind a list of their own.
        return translate(type(self).__name__, self.__nodes, Topo.hosts(self), links, linux)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a topology file."""
        Topo.topology(self).save(path)


def _caller() -> Place:
    """The line of the user's that has led here."""
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename == _caller.__code__.co_filename:
        frame = frame.f_back
    return Place(frame.f_code.co_filename, frame.f_lineno)


def _natural(value: object) -> list[str | int]:
    """A key that sorts h2 before h10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split("([0-9]+)", str(value)))]
