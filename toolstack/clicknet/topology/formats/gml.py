"""GML, the Graph Modelling Language: nested lists of `key value`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from clicknet.errors import Place
from clicknet.topology.files import input_error
from clicknet.topology.formats.graph import Edge, Graph, Vertex
from clicknet.topology.limits import MAX_NODES, TOO_MANY_NODES
from clicknet.topology.reader import Problems

# A string has no escapes: GML writes a quote as `&quot;`.
_TOKEN = re.compile(r'\n|#[^\n]*|"[^"]*"|["\[\]]|[^\s"\[\]]+')


class _Pair(NamedTuple):
    key: str
    value: "str | list[_Pair]"
    line: int


def read_gml(text: str, file: str) -> Graph:
    """Raises InputError."""
    top = _parse(text, file)
    graphs = [(pair.value, pair.line) for pair in top if pair.key == "graph"]
    if len(graphs) > 1:
        raise input_error(file, graphs[1][1], "the file holds more than one graph")
    if not graphs or isinstance(graphs[0][0], str):
        raise input_error(file, 1, "there is no `graph [ ... ]` in this GML file")
    pairs = graphs[0][0]
    directed = _scalars(pairs).get("directed", ("0", 0))[0].lower() in ("1", "true")
    is_from_yed = "yfiles" in _scalars(top).get("creator", ("", 0))[0].lower()
    edge_attributes: dict[str, int] = {}
    graph, problems = Graph([], [], edge_attributes), Problems()
    for key, value, line in pairs:
        if key not in ("node", "edge"):
            continue
        attributes = {} if isinstance(value, str) else _scalars(value)
        required = ("id",) if key == "node" else ("source", "target")
        if missing := [name for name in required if name not in attributes]:
            problems.add(Place(file, line), f"the {key} has no {' or '.join(missing)}")
        elif key == "node":
            graph.vertices.append(
                Vertex(attributes["id"][0], line, _drawn_at(value, is_from_yed) | attributes)
            )
        else:
            graph.edges.append(Edge(attributes["source"][0], attributes["target"][0], directed, line))
            for name in attributes:
                edge_attributes.setdefault(name, line)
    problems.raise_any()
    return graph


def _drawn_at(node: "str | list[_Pair]", y_is_down: bool) -> dict[str, tuple[str, int]]:
    """The `x` and `y` of a node's `graphics`."""
    lists = [pair.value for pair in node if isinstance(pair, _Pair) and pair.key == "graphics"]
    graphics = _scalars(lists[0]) if lists and isinstance(lists[0], list) else {}
    if not {"x", "y"} <= graphics.keys():
        return {}
    y, line = graphics["y"]
    return {"x": graphics["x"], "y": (f"-{y}".removeprefix("--") if y_is_down else y, line)}


def _scalars(pairs: list[_Pair]) -> dict[str, tuple[str, int]]:
    return {key: (value, line) for key, value, line in reversed(pairs) if isinstance(value, str)}


def _tokens(text: str, file: str) -> Iterator[tuple[str, int]]:
    line = 1
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token == '"':
            raise input_error(file, line, "this string is never closed")
        if token[0] not in "\n#":
            yield token, line
        line += token.count("\n")


def _parse(text: str, file: str) -> list[_Pair]:
    root: list[_Pair] = []
    open_lists = [(root, 0)]
    tokens, nodes = _tokens(text, file), 0
    for key, line in tokens:
        if key == "]" and len(open_lists) > 1:
            open_lists.pop()
            continue
        if not (key[0].isalpha() or key[0] == "_"):
            raise input_error(file, line, f"not valid GML: expected a key, not {key[:40]!r}")
        value, _ = next(tokens, ("]", 0))
        if value == "]":
            raise input_error(file, line, f"not valid GML: the key {key[:40]!r} has no value")
        if value == "[":
            nodes += len(open_lists) == 2 and key.lower() == "node"
            if nodes > MAX_NODES:
                raise input_error(file, line, TOO_MANY_NODES)
            inner: list[_Pair] = []
            open_lists[-1][0].append(_Pair(key.lower(), inner, line))
            open_lists.append((inner, line))
        else:
            open_lists[-1][0].append(_Pair(key.lower(), value.strip('"'), line))
    if len(open_lists) > 1:
        raise input_error(file, open_lists[-1][1], "not valid GML: this '[' is never closed")
    return root
