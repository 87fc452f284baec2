"""From the vertices and edges of a graph file to routers and links."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from clicknet.errors import Place, Problem
from clicknet.topology.base import Base
from clicknet.topology.files import input_error
from clicknet.topology.labels import node_names, unescaped
from clicknet.topology.limits import MAX_LINKS, MAX_NODES, TOO_MANY_LINKS, TOO_MANY_NODES
from clicknet.topology.position import Position, parse_coordinate
from clicknet.topology.reader import Problems, elsewhere

_EARTH_RADIUS_KM = 6371.0
NANOSECONDS_PER_KM = 5000
_LATITUDE, _LONGITUDE = ("latitude", "lat"), ("longitude", "lon", "long", "lng")
# Those of a vertex that mean something here.
ATTRIBUTES = ("label", "name", "x", "y", *_LATITUDE, *_LONGITUDE)
# Attributes of an edge that look like settings of a link. No standard gives their units.
_LINK_SETTING = re.compile("(?i)speed|bandwidth|capacity|rate|delay|latency|loss|cost|weight")


class Vertex(NamedTuple):
    id: str
    line: int
    # By name in lower case: the text and its line. `y` counts upwards.
    attributes: dict[str, tuple[str, int]]


class Edge(NamedTuple):
    source: str
    target: str
    directed: bool
    line: int


class Graph(NamedTuple):
    vertices: list[Vertex]
    edges: list[Edge]
    # The attributes that edges have, each with a line where it stands.
    edge_attributes: Mapping[str, int] = {}


def base_from_graph(graph: Graph, file: str) -> Base:
    """Raises InputError."""
    if len(graph.vertices) > MAX_NODES:
        raise input_error(file, graph.vertices[MAX_NODES].line, TOO_MANY_NODES)
    edges = [edge for edge in graph.edges if edge.source != edge.target]
    links = [edges[position] for position in pair_opposites(edge[:3] for edge in edges)]
    if len(links) > MAX_LINKS:
        raise input_error(file, links[MAX_LINKS].line, TOO_MANY_LINKS)
    problems = Problems()
    vertices: dict[str, Vertex] = {}
    for vertex in graph.vertices:
        first = vertices.setdefault(vertex.id, vertex)
        if first is not vertex:
            message = f"there is already a node with the id {vertex.id!r}{elsewhere(Place(file, first.line))}"
            problems.add(Place(file, vertex.line), message)
    if not vertices:
        problems.add(Place(file, 1), "the graph has no nodes")
    for edge in graph.edges:
        for end in (edge.source, edge.target):
            if end not in vertices:
                problems.add(Place(file, edge.line), f"the edge names {end!r}, which is the id of no node")
    on_earth = {vertex.id: _on_earth(vertex, file, problems) for vertex in vertices.values()}
    problems.raise_any()

    base, names = Base(Place(file)), node_names({vertex.id: _label(vertex) for vertex in graph.vertices})
    is_map = any(on_earth.values())
    for edge in graph.edges:
        if edge.source == edge.target:
            base.omissions.append(Problem(Place(file, edge.line), f"{names[edge.source]}: a link to itself"))
    if settings := {key: line for key, line in graph.edge_attributes.items() if _LINK_SETTING.search(key)}:
        message = f"the links: their {', '.join(map(repr, settings))}"
        base.omissions.append(Problem(Place(file, min(settings.values())), message))
    for vertex in graph.vertices:
        name, label = base.add_node(names[vertex.id], "router"), unescaped(_label(vertex)) or vertex.id
        position = on_earth[vertex.id] if is_map else _drawn_at(vertex)
        base.looks[name] = (position, None if label == name else label)
    for source, target, _, _ in links:
        a, b = on_earth[source], on_earth[target]
        base.add_link(names[source], names[target], delay_ns=_delay_ns(a, b) if a and b else None)
    return base


def pair_opposites(edges: Iterable[tuple[str, str, bool]]) -> dict[int, int | None]:
    """From each edge's source, target and whether it is directed: the position of each link's first edge.

    With it goes that of the opposite edge, if a directed one shares the link.
    """
    opposites: dict[int, int | None] = {}
    # By source and target: the directed edges that began a link, and how many have met their opposite.
    firsts: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    answered: Counter[tuple[str, str]] = Counter()
    for position, (source, target, is_directed) in enumerate(edges):
        back = (target, source)
        if is_directed and answered[back] < len(firsts.get(back, ())):
            opposites[firsts[back][answered[back]]] = position
            answered[back] += 1
        else:
            opposites[position] = None
            if is_directed:
                firsts[source, target].append(position)
    return opposites


def _label(vertex: Vertex) -> str:
    return (vertex.attributes.get("label") or vertex.attributes.get("name") or ("", 0))[0]


def _drawn_at(vertex: Vertex) -> Position | None:
    """Where a drawing has the vertex. It only serves drawings, so a bad value counts as none."""
    try:
        x, y = (parse_coordinate(vertex.attributes[axis][0].replace(",", ".")) for axis in "xy")
    except (KeyError, ValueError):
        return None
    return x, y


def _on_earth(vertex: Vertex, file: str, problems: Problems) -> Position | None:
    """Longitude and latitude in degrees."""
    angles = []
    for spellings, limit in ((_LATITUDE, 90), (_LONGITUDE, 360)):
        text, line = next((vertex.attributes[key] for key in spellings if key in vertex.attributes), ("", 0))
        if text.strip().lower() in ("", "nan", "none", "null", "na", "n/a"):
            continue
        try:
            degrees = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            degrees = math.inf
        if abs(degrees) <= limit:
            angles.append(degrees)
        else:
            message = f"the {spellings[0]} {text.strip()!r} is not a number from -{limit} to {limit}"
            problems.add(Place(file, line), message)
    return (angles[1], angles[0]) if len(angles) == 2 else None


def _delay_ns(one: Position, other: Position) -> int:
    a, b = ([math.radians(degrees) for degrees in end] for end in (one, other))
    across_longitudes, across_latitudes = (math.sin((b[axis] - a[axis]) / 2) ** 2 for axis in (0, 1))
    haversine = across_latitudes + math.cos(a[1]) * math.cos(b[1]) * across_longitudes
    return round(2 * _EARTH_RADIUS_KM * math.asin(min(1.0, math.sqrt(haversine))) * NANOSECONDS_PER_KM)
