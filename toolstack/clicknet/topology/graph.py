"""From the vertices and edges of a graph file to routers and links."""

import html
import math
import re
import unicodedata
from collections import Counter
from typing import NamedTuple

from clicknet.errors import Place
from clicknet.topology.base import Base
from clicknet.topology.names import MAX_NAME_LENGTH
from clicknet.topology.reader import Problems, elsewhere

_EARTH_RADIUS_KM = 6371.0
_NANOSECONDS_PER_KM = 5000

# The Latin letters that Unicode does not split into a plain letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe", "þ": "th", "Þ": "Th"}
    | dict(zip("øØłŁđĐðÐħĦ\N{LATIN SMALL LETTER DOTLESS I}", "oOlLdDdDhHi", strict=True))
)


class Vertex(NamedTuple):
    id: str
    line: int
    # By name in lower case: the text and its line.
    attributes: dict[str, tuple[str, int]]


class Edge(NamedTuple):
    source: str
    target: str
    directed: bool
    line: int


class Graph(NamedTuple):
    vertices: list[Vertex]
    edges: list[Edge]


def base_from_graph(graph: Graph, file: str) -> Base:
    """Raises InputError."""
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
    positions = {vertex.id: _position(vertex, file, problems) for vertex in vertices.values()}
    problems.raise_any()

    base, names = Base(Place(file)), _names(graph.vertices)
    try:
        for name in names.values():
            base.add_node(name, "router")
        for source, target in _undirected(graph.edges):
            a, b = positions[source], positions[target]
            base.add_link(names[source], names[target], delay_ns=_delay_ns(a, b) if a and b else None)
    except ValueError as error:
        problems.add(Place(file), str(error))
    problems.raise_any()
    return base


def _undirected(edges: list[Edge]) -> list[tuple[str, str]]:
    """One pair for each link: without self-loops, and with each directed edge and its opposite as one."""
    unanswered: Counter[tuple[str, str]] = Counter()
    pairs = []
    for source, target, directed, _ in edges:
        if directed and unanswered[target, source]:
            unanswered[target, source] -= 1
        elif source != target:
            unanswered[source, target] += directed
            pairs.append((source, target))
    return pairs


def _names(vertices: list[Vertex]) -> dict[str, str]:
    wanted = {}
    for vertex in vertices:
        label = vertex.attributes.get("label") or vertex.attributes.get("name") or ("", 0)
        wanted[vertex.id] = _plain(label[0]) or _plain(vertex.id) or "node"
    uses = Counter(wanted.values())
    taken = {name for name, count in uses.items() if count == 1}
    names = {}
    for position, (vertex_id, label_name) in enumerate(wanted.items()):
        name = label_name
        suffix, attempt = _plain(vertex_id)[:24] or str(position), 0
        while uses[label_name] > 1 and (not attempt or name in taken):
            ending = f"-{suffix}-{position + attempt}" if attempt else f"-{suffix}"
            name = label_name[: MAX_NAME_LENGTH - len(ending)].rstrip("-") + ending
            attempt += 1
        taken.add(name)
        names[vertex_id] = name
    return names


def _plain(label: str) -> str:
    """The nearest valid node name, which may be empty."""
    label = label[:1000]
    if "&" in label:
        label = html.unescape(html.unescape(label))  # Some exports escape twice.
    if not label.isascii():
        letters = unicodedata.normalize("NFKD", label).translate(_PLAIN_LETTERS)
        label = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.sub(r"[^A-Za-z0-9_]+", "-", label).strip("-")[:MAX_NAME_LENGTH].rstrip("-")


def _position(vertex: Vertex, file: str, problems: Problems) -> tuple[float, float] | None:
    """Latitude and longitude in radians."""
    angles = []
    for spellings, limit in ((("latitude", "lat"), 90), (("longitude", "lon", "long", "lng"), 360)):
        text, line = next((vertex.attributes[key] for key in spellings if key in vertex.attributes), ("", 0))
        if text.strip().lower() in ("", "nan", "none", "null", "na", "n/a"):
            continue
        try:
            degrees = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            degrees = math.inf
        if abs(degrees) <= limit:
            angles.append(math.radians(degrees))
        else:
            message = f"the {spellings[0]} {text.strip()!r} is not a number from -{limit} to {limit}"
            problems.add(Place(file, line), message)
    return (angles[0], angles[1]) if len(angles) == 2 else None


def _delay_ns(a: tuple[float, float], b: tuple[float, float]) -> int:
    across_latitudes, across_longitudes = (math.sin((b[axis] - a[axis]) / 2) ** 2 for axis in (0, 1))
    haversine = across_latitudes + math.cos(a[0]) * math.cos(b[0]) * across_longitudes
    return round(2 * _EARTH_RADIUS_KM * math.asin(min(1.0, math.sqrt(haversine))) * _NANOSECONDS_PER_KM)
