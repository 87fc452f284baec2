"""Graphviz's DOT language, down to nodes and edges with the attributes that each ends up with."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import NamedTuple, NoReturn

from clicknet.topology.files import input_error
from clicknet.topology.limits import MAX_LINKS, MAX_NODES, TOO_MANY_LINKS, TOO_MANY_NODES

MAX_DEPTH = 100
# Defaults and subgraphs multiply what a file says, so the attributes that it hands out are counted.
MAX_ATTRIBUTES = 10_000_000

_KEYWORDS = ("strict", "graph", "digraph", "subgraph", "node", "edge")
# A name has letters, digits, _ and all beyond ASCII.
# Unlike Graphviz, it takes the no-break spaces of pasted text for spaces and not for letters.
_TOKEN = re.compile(
    r"""(?P<skip>\s+ | //[^\n]* | \#[^\n]* | /\*.*?\*/)
      | (?P<mark>-- | -> | [{}\[\]=;,:+])
      | (?P<word>(?![0-9])[^\x00-/:-@\[-^`{-\x7f\s]+
        | -?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?![\w.%]))""",
    re.VERBOSE | re.DOTALL,
)
_ANGLE = re.compile("[<>]")
_QUOTE_OR_ESCAPE = re.compile(r'"|\\.', re.DOTALL)
_IDS = ("word", "quoted", "html")


class Token(NamedTuple):
    # One of `_IDS`, a keyword in lower case, a mark, or empty at the end of the file.
    kind: str
    text: str
    line: int


Attributes = dict[str, Token]


class Node(NamedTuple):
    line: int
    attributes: Attributes


class Edge(NamedTuple):
    """Its ports are the attributes `tailport` and `headport`."""

    tail: str
    head: str
    line: int
    attributes: Attributes


class Graph(NamedTuple):
    is_directed: bool
    nodes: dict[str, Node]
    edges: list[Edge]
    # Those of the graph and of its subgraphs.
    attributes: Attributes


# A node's id and its port.
_End = tuple[str, Token | None]


@dataclass
class _Scope:
    """The graph or a subgraph. A named one can be opened again, and goes on where it was."""

    defaults: dict[str, Attributes] = field(default_factory=lambda: {"node": {}, "edge": {}})
    members: dict[str, _End] = field(default_factory=dict)
    subgraphs: dict[str, "_Scope"] = field(default_factory=dict)


def parse(text: str, file: str) -> Graph:
    """Raises InputError."""
    return _Parser(text, file).graph()


def _tokens(text: str, file: str) -> Iterator[Token]:
    at, line = 0, 1
    while at < len(text):
        if match := _TOKEN.match(text, at):
            kind, end = str(match.lastgroup), match.end()
            value = match[kind]
            if kind == "mark" or (kind == "word" and value.lower() in _KEYWORDS):
                kind = value.lower()
        elif text[at] == '"' and (end := _end_of_string(text, at)):
            kind, value = "quoted", _QUOTE_OR_ESCAPE.sub(_unescaped, text[at + 1 : end - 1])
        elif text[at] == "<" and (end := _end_of_html(text, at)):
            kind, value = "html", text[at + 1 : end - 1]
        else:
            raise input_error(file, line, f"not valid DOT: {_fault(text[at : at + 40])}")
        if kind != "skip":
            yield Token(kind, value, line)
        line += text.count("\n", at, end)
        at = end
    yield Token("", "", line - text.endswith("\n"))


def _end_of_string(text: str, start: int) -> int:
    return next((mark.end() for mark in _QUOTE_OR_ESCAPE.finditer(text, start + 1) if mark[0] == '"'), 0)


def _unescaped(escape: re.Match[str]) -> str:
    """Only a quote and a line's end are escaped here. The others mean something in labels alone."""
    return {'\\"': '"', "\\\n": ""}.get(escape[0], escape[0])


def _end_of_html(text: str, start: int) -> int:
    depth = 0
    for angle in _ANGLE.finditer(text, start):
        depth += 1 if angle[0] == "<" else -1
        if not depth:
            return angle.end()
    return 0


def _fault(rest: str) -> str:
    if rest.startswith(('"', "<", "/*")):
        return f"this {'comment' if rest[0] == '/' else 'string'} is never closed"
    if number := re.match(r"-?\.?[0-9][\w.%/]*", rest):
        return f'{number[0]} needs quotes, as in "{number[0]}"'
    return f"unexpected {rest[0]!r}; a name or a value that holds it needs quotes"


class _Parser:
    def __init__(self, text: str, file: str) -> None:
        self._file, self._tokens = file, _tokens(text, file)
        self._next = next(self._tokens)
        self._open: list[_Scope] = []
        self._room = MAX_ATTRIBUTES
        # In a strict graph, a second edge between two nodes is the first again.
        self._is_strict = bool(self._take("strict"))
        self._edge_between: dict[tuple[str, str], Edge] = {}
        self._graph = Graph(
            self._expect("`graph` or `digraph`", "graph", "digraph").kind != "graph", {}, [], {}
        )

    def graph(self) -> Graph:
        if self._next.kind in _IDS:
            self._id()
        self._body(_Scope())
        if self._next.kind in ("strict", "graph", "digraph"):
            self._fail("the file holds more than one graph")
        if self._next.kind:
            self._expect("the end of the file")
        return self._graph

    def _body(self, scope: _Scope) -> None:
        opening = self._expect("'{'", "{")
        if len(self._open) > MAX_DEPTH:
            self._fail(f"subgraphs are nested more than {MAX_DEPTH} deep")
        self._open.append(scope)
        while not self._take("}"):
            if not self._next.kind:
                raise input_error(self._file, opening.line, "not valid DOT: this '{' is never closed")
            self._statement()
            self._take(";")
        self._open.pop()

    def _statement(self) -> None:
        if keyword := self._take("graph", "node", "edge"):
            if self._next.kind != "[":
                self._expect(f"'[' after {keyword.text!r}, which as a name needs quotes")
            self._open[-1].defaults.get(keyword.kind, self._graph.attributes).update(self._attributes())
            return
        line, first = self._next.line, self._id() if self._next.kind in _IDS else None
        if first and self._take("="):
            self._graph.attributes[first.text] = self._id()
            return
        groups, lines = [self._ends(first)], [line]
        while operator := self._take("--", "->"):
            if (operator.kind == "->") != self._graph.is_directed:
                message = "not valid DOT: a graph's edges are written --, and a digraph's ->"
                raise input_error(self._file, operator.line, message)
            groups.append(self._ends(self._id() if self._next.kind in _IDS else None))
            lines.append(operator.line)
        attributes = self._attributes()
        for name, _ in groups[0] if first and len(groups) == 1 else ():
            self._graph.nodes[name].attributes.update(self._counted(attributes))
        for line, (tails, heads) in zip(lines[1:], pairwise(groups), strict=True):
            # Two edges of a digraph may be one link, and a strict graph may have them already.
            if not self._is_strict and len(self._graph.edges) + len(tails) * len(heads) > 2 * MAX_LINKS:
                raise input_error(self._file, line, TOO_MANY_LINKS)
            for tail, head in product(tails, heads) if tails and heads else ():
                self._add_edge(tail, head, line, attributes)

    def _ends(self, first: Token | None) -> Collection[_End]:
        """The nodes that start with `first`, or else those of a subgraph."""
        if first:
            ends = [self._node(first)]
            while self._take(","):
                ends.append(self._node(self._id()))
            return ends
        scope = _Scope()
        if self._next.kind != "{":
            self._expect("a node, an edge or a subgraph", "subgraph")
            if self._next.kind in _IDS:
                scope = self._open[-1].subgraphs.setdefault(self._id().text, scope)
        self._body(scope)
        # A view, since nodes that join it later in the same statement get its edges too.
        return scope.members.values()

    def _node(self, name: Token) -> _End:
        if name.text not in self._graph.nodes:
            if len(self._graph.nodes) == MAX_NODES:
                self._fail(TOO_MANY_NODES)
            self._graph.nodes[name.text] = Node(name.line, self._defaults("node"))
        for scope in self._open:
            scope.members[name.text] = (name.text, None)
        port = self._id() if self._take(":") else None
        if port and self._take(":"):
            port = port._replace(text=f"{port.text}:{self._id().text}")
        return name.text, port

    def _add_edge(self, tail: _End, head: _End, line: int, attributes: Attributes) -> None:
        edge = self._edge_between.get((tail[0], head[0]))
        if edge is None:
            if len(self._graph.edges) == 2 * MAX_LINKS:
                raise input_error(self._file, line, TOO_MANY_LINKS)
            edge = Edge(tail[0], head[0], line, self._defaults("edge"))
            self._graph.edges.append(edge)
            if self._is_strict:
                self._edge_between[edge.tail, edge.head] = edge
                if not self._graph.is_directed:
                    self._edge_between[edge.head, edge.tail] = edge
        ends = (tail, head) if edge.tail == tail[0] else (head, tail)
        ports = {key: port for key, (_, port) in zip(("tailport", "headport"), ends, strict=True) if port}
        edge.attributes.update(self._counted(ports | attributes))

    def _defaults(self, kind: str) -> Attributes:
        return self._counted(
            {key: value for scope in self._open for key, value in scope.defaults[kind].items()}
        )

    def _counted(self, attributes: Attributes) -> Attributes:
        self._room -= 1 + len(attributes)
        if self._room < 0:
            self._fail(f"the graph expands to more than {MAX_ATTRIBUTES:,} edges and attributes")
        return attributes

    def _attributes(self) -> Attributes:
        attributes = {}
        while self._take("["):
            while not self._take("]"):
                key = self._id("an attribute or ']'")
                self._expect(f"'=' after {key.text[:40]!r}", "=")
                attributes[key.text] = self._id("a value")
                self._take(",", ";")
        return attributes

    def _id(self, what: str = "a name") -> Token:
        token = self._expect(what, *_IDS)
        parts = [token.text]
        while token.kind == "quoted" and self._take("+"):
            parts.append(self._expect("a string in quotes", "quoted").text)
        return token._replace(text="".join(parts))

    def _take(self, *kinds: str) -> Token | None:
        if self._next.kind not in kinds:
            return None
        token, self._next = self._next, next(self._tokens)
        return token

    def _expect(self, what: str, *kinds: str) -> Token:
        if token := self._take(*kinds):
            return token
        found = repr(self._next.text[:40]) if self._next.kind else "the end of the file"
        self._fail(f"not valid DOT: expected {what}, not {found}")

    def _fail(self, message: str) -> NoReturn:
        raise input_error(self._file, self._next.line, message)
