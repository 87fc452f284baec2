"""GraphML. Nested graphs are flattened, and ports are ignored."""

import contextlib
import re
from xml.parsers import expat

from clicknet.errors import Place
from clicknet.topology.files import input_error
from clicknet.topology.formats.graph import ATTRIBUTES, Edge, Graph, Vertex
from clicknet.topology.reader import Problems

_LONGEST_DEFAULT = 1000


def read_graphml(text: str, file: str) -> Graph:
    """Raises InputError."""
    return _GraphMLReader(file).read(text)


class _GraphMLReader:
    def __init__(self, file: str) -> None:
        self._file = file
        self._problems = Problems()
        self._graph = Graph([], [])
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._characters
        self._parser.EntityDeclHandler = self._refuse_entity
        # The open elements: tag, attributes and line.
        self._open: list[tuple[str, dict[str, str], int]] = []
        self._open_vertices: list[Vertex] = []
        self._directed: list[bool] = []
        self._text: list[str] = []
        self._has_graph = False
        self._key_names: dict[str, str] = {}
        self._defaults: dict[str, tuple[str, int]] = {}
        self._edge_keys: dict[str, int] = {}
        self._groups: set[str] = set()

    def read(self, text: str) -> Graph:
        # The text is already decoded, and editors leave a stale encoding or blank lines before this.
        text = re.sub(r"\A\s*<\?xml\s[^>]*\?>", lambda declaration: "\n" * declaration[0].count("\n"), text)
        try:
            self._parser.Parse(text, True)
        except expat.ExpatError as error:
            message = f"not valid XML: {expat.ErrorString(error.code)}"
            raise input_error(self._file, error.lineno, message) from None
        self._problems.raise_any()
        # A node that only holds others is a box in a drawing, not a router.
        boxes = self._groups.difference(*((edge.source, edge.target) for edge in self._graph.edges))
        # Each vertex gets a copy of these, so they are few and short.
        keys = {self._name(key): key for key, (value, _) in self._defaults.items() if value}
        defaults = {keys[name]: self._defaults[keys[name]] for name in ATTRIBUTES if name in keys}
        vertices = [
            self._with_names(vertex, defaults) for vertex in self._graph.vertices if vertex.id not in boxes
        ]
        edge_attributes = {self._name(key): line for key, line in self._edge_keys.items()}
        return Graph(vertices, self._graph.edges, edge_attributes)

    def _with_names(self, vertex: Vertex, defaults: dict[str, tuple[str, int]]) -> Vertex:
        """The vertex with its defaults, and its attributes by name instead of by the id of their key."""
        attributes = (defaults | vertex.attributes).items()
        named = {self._name(key): value for key, value in attributes if value[0]}
        return vertex._replace(attributes=named)

    def _name(self, key: str) -> str:
        return self._key_names.get(key, key).lower()

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag, line = name.rpartition(":")[2], self._parser.CurrentLineNumber
        parent = self._open[-1][0] if self._open else None
        self._open.append((tag, attributes, line))
        if tag in ("data", "default", "NodeLabel"):
            self._text.clear()
        if parent is None and tag != "graphml":
            raise input_error(self._file, line, f"this is not GraphML: it starts with <{name}>")
        if tag == "key" and "id" in attributes and "attr.name" in attributes:
            self._key_names[attributes["id"]] = attributes["attr.name"]
        elif tag == "graph":
            self._start_graph(parent, attributes, line)
        elif tag == "node":
            self._require(attributes, "id")
            self._open_vertices.append(Vertex(attributes.get("id", ""), line, {}))
            self._graph.vertices.append(self._open_vertices[-1])
        elif tag == "edge" and self._require(attributes, "source", "target"):
            directed = any(self._directed[-1:])
            if "directed" in attributes:
                directed = attributes["directed"].lower() in ("true", "1")
            self._graph.edges.append(Edge(attributes["source"], attributes["target"], directed, line))
        elif tag == "Geometry" and self._open_vertices:
            self._place_as_in_yed(attributes, line)
        elif tag == "hyperedge":
            self._problems.add(Place(self._file, line), "a hyperedge cannot be a link, which has two ends")

    def _place_as_in_yed(self, box: dict[str, str], line: int) -> None:
        """yEd gives the top left corner of a node, and counts y downwards."""
        with contextlib.suppress(KeyError, ValueError):
            x, y = (
                float(box[at]) + float(box.get(size, 0)) / 2 for at, size in (("x", "width"), ("y", "height"))
            )
            self._open_vertices[-1].attributes.update(x=(str(x), line), y=(str(-y), line))

    def _start_graph(self, parent: str | None, attributes: dict[str, str], line: int) -> None:
        if parent == "node":
            self._groups.add(self._open_vertices[-1].id)
        elif parent == "graphml" and self._has_graph:
            raise input_error(self._file, line, "the file holds more than one graph")
        self._has_graph = True
        self._directed.append(attributes.get("edgedefault", "").lower() == "directed")

    def _end(self, _name: str) -> None:
        tag, attributes, line = self._open.pop()
        parent, parent_attributes, _ = self._open[-1] if self._open else ("", {}, 0)
        if tag == "data" and parent == "node":
            self._open_vertices[-1].attributes[attributes.get("key", "")] = (self._take_text(), line)
        elif tag == "data" and parent == "edge":
            self._edge_keys.setdefault(attributes.get("key", ""), line)
        elif tag == "default" and parent_attributes.get("for", "all") in ("node", "all"):
            self._defaults[parent_attributes.get("id", "")] = (self._take_text()[:_LONGEST_DEFAULT], line)
        elif tag == "NodeLabel" and self._open_vertices:  # yEd keeps the label in its drawing.
            self._open_vertices[-1].attributes.setdefault("name", (self._take_text(), line))
        elif tag == "node":
            self._open_vertices.pop()
        elif tag == "graph":
            self._directed.pop()

    def _characters(self, text: str) -> None:
        self._text.append(text)

    def _take_text(self) -> str:
        text = "".join(self._text).strip()
        self._text.clear()
        return text

    def _require(self, attributes: dict[str, str], *required: str) -> bool:
        if missing := [name for name in required if name not in attributes]:
            tag, _, line = self._open[-1]
            self._problems.add(Place(self._file, line), f"the {tag} has no {' or '.join(missing)}")
        return not missing

    def _refuse_entity(self, *_declaration: object) -> None:
        raise input_error(self._file, self._parser.CurrentLineNumber, "entity declarations are not allowed")
