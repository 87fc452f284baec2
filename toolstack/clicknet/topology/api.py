"""The public face of a topology."""

import os
import time
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from clicknet.errors import Place, Problem, cause_of
from clicknet.topology import files, loader
from clicknet.topology.contents import Contents
from clicknet.topology.document import from_python
from clicknet.topology.events import read_event
from clicknet.topology.links import Link
from clicknet.topology.nodes import Node
from clicknet.topology.position import read_position
from clicknet.topology.reader import Problems, Reader
from clicknet.topology.traffic import Traffic, read_entry, source_key


class Topology:
    """A network and its test traffic, described but not running.

    Keys and values are those of the topology file. A call that is given bad input raises InputError and
    changes nothing.
    """

    def __init__(self, name: str = "lab") -> None:
        self._contents = Contents("lab")
        self._load_seconds = 0.0
        self.name = name

    @classmethod
    def load(cls, source: str | os.PathLike[str], params: Mapping[str, object] | None = None) -> "Topology":
        """Reads a topology file, one of another tool, or a generator such as `"tree,3,2"`.

        `params` overrides the values that the file declares.
        """
        topology, problems = cls._read(source, params or {})
        problems.raise_any()
        return topology

    @classmethod
    def _read(
        cls, source: str | os.PathLike[str], params: Mapping[str, object]
    ) -> tuple["Topology", Problems]:
        """As much as can be read, and what is wrong with it. Raises InputError if that is nothing."""
        topology, started = cls(), time.perf_counter()
        topology._contents, problems = loader.load(os.fspath(source), isinstance(source, str), params)
        if problems:
            # The planner will not run, so ask it now for what it would object to in any case.
            from clicknet.plan.conflicts import find_conflicts

            find_conflicts(topology._contents, problems)
        topology._load_seconds = time.perf_counter() - started
        return topology, problems

    def add_node(self, name: str, kind: str | None = None, **keys: object) -> None:
        """Adds a node, or a range such as `"r1..r8"`: a host, or a click node if it has a configuration."""
        reader = self._contents.new_reader()
        self._contents.node_reader.forget_files()
        nodes = self._contents.read_nodes(reader, from_python(name), from_python({"kind": kind, **keys}))
        reader.problems.raise_any()
        self._contents.add_nodes(nodes)

    def add_link(self, a: str, b: str, **keys: object) -> None:
        """Links two nodes that are already there. Each end may be a range, and may name an interface."""
        reader = self._contents.new_reader()
        self._contents.link_table.read_entry(reader, from_python({**keys, "endpoints": [a, b]}))
        reader.problems.raise_any()

    def remove_node(self, name: str) -> None:
        """Removes a node and its links, and the routes, traffic and events that name them."""
        from clicknet.removal import remove_node

        remove_node(self, name)

    def remove_link(self, a: str, b: str | None = None) -> None:
        """Removes the link between two nodes or ports, or the one named `a`. The others keep their ports."""
        from clicknet.removal import remove_link

        remove_link(self, a, b)

    def move_node(self, name: str, position: Sequence[float]) -> None:
        """Sets where a node is drawn."""
        reader, nodes = Reader(), self._contents.nodes
        if name not in nodes:
            reader.problems.unknown(Place(), "node", name, nodes)
        point = read_position(reader, from_python(position))
        reader.problems.raise_any()
        nodes[name] = nodes[name]._replace(position=point)

    def add_traffic(
        self, type: str, source: str | None = None, to: str | None = None, **keys: object
    ) -> None:
        """Adds a traffic entry. `source` is its `from`, or the `node` of a `read` or an `exec`."""
        ends = {source_key(str(type).strip().lower()): source, "to": to}
        reader = self._contents.new_reader()
        entry = read_entry(reader, from_python({"type": type, **ends, **keys}))
        reader.problems.raise_any()
        assert entry is not None
        self._contents.traffic.append(entry)

    def add_event(self, at: str, **keys: object) -> None:
        """Adds an entry to `events`: a change to a `link` or a `node`, at a time such as `"2s"`."""
        reader = self._contents.new_reader()
        event = read_event(reader, from_python({"at": at, **keys}))
        reader.problems.raise_any()
        assert event is not None
        self._contents.events.append(event)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a topology file, with ranges, defaults and the base spelled out."""
        from clicknet.topology.writer import to_yaml

        file = os.fspath(path)
        try:
            files.write_atomically(file, to_yaml(self._contents, os.path.dirname(files.absolute(file))))
        except (OSError, ValueError) as error:
            raise files.input_error(file, 0, f"cannot write this file: {cause_of(error)}") from None

    @property
    def nodes(self) -> Mapping[str, Node]:
        """The nodes by name, each with a `name`, a `kind`, and a `position` and a `label` or None."""
        return MappingProxyType(self._contents.nodes)

    @property
    def links(self) -> Sequence[Link]:
        """The links in order, each with a `name` and two `endpoints`, which are names of nodes."""
        return tuple(self._contents.link_table.links)

    @property
    def traffic(self) -> list[Traffic]:
        return self._contents.traffic

    @property
    def omissions(self) -> Sequence[Problem]:
        """What could not be carried over from another tool's file, each with a `place` and a `message`."""
        return tuple(self._contents.omissions)

    @property
    def name(self) -> str:
        return self._contents.name

    @name.setter
    def name(self, name: str) -> None:
        self._set("name", name)

    @property
    def seed(self) -> int:
        return self._contents.seed

    @seed.setter
    def seed(self, seed: int) -> None:
        self._set("seed", seed)

    @property
    def routing(self) -> str:
        """`static`, `rip` or `none`."""
        return self._contents.routing

    @routing.setter
    def routing(self, routing: str) -> None:
        self._set("routing", routing)

    @property
    def arp(self) -> str:
        """`static` or `dynamic`."""
        return self._contents.arp

    @arp.setter
    def arp(self, arp: str) -> None:
        self._set("arp", arp)

    @property
    def ipv6(self) -> bool:
        return self._contents.ipv6

    @ipv6.setter
    def ipv6(self, ipv6: bool) -> None:
        self._set("ipv6", ipv6)

    @property
    def reroute(self) -> bool:
        return self._contents.reroute

    @reroute.setter
    def reroute(self, reroute: bool) -> None:
        self._set("reroute", reroute)

    @property
    def ecmp(self) -> bool:
        return self._contents.ecmp

    @ecmp.setter
    def ecmp(self, ecmp: bool) -> None:
        self._set("ecmp", ecmp)

    def __repr__(self) -> str:
        return f"<Topology {self.name!r}: {len(self.nodes)} nodes, {len(self.links)} links>"

    def _repr_svg_(self) -> str | None:
        """How a notebook shows it. None leaves a very large one as plain text."""
        from clicknet.drawing.network import fits_a_page, topology_svg

        return str(topology_svg(self)) if fits_a_page(self) else None

    def _set(self, key: str, value: object) -> None:
        reader = Reader()
        loader.read_setting(reader, self._contents, key, from_python(value))
        reader.problems.raise_any()
