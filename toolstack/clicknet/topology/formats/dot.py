"""A Graphviz graph as a topology. Attributes that are keys of our own carry over."""

import html
import re
from collections import defaultdict
from typing import Any

from clicknet.topology.draft import Draft, reverse_keys
from clicknet.topology.files import input_error
from clicknet.topology.formats.dot_syntax import Attributes, Edge, Graph, Token, parse
from clicknet.topology.formats.graph import pair_opposites
from clicknet.topology.labels import node_names
from clicknet.topology.limits import MAX_LINKS, TOO_MANY_LINKS
from clicknet.topology.link_settings import SETTINGS
from clicknet.topology.position import parse_coordinate

# A trace would name a file.
_WAY_KEYS = SETTINGS.keys() - {"trace"}
_LINK_KEYS = _WAY_KEYS | {"reverse", "name", "cost", "state", "routed", "vlan"}
_NODE_KEYS = ("kind", "router", "label", "pos")
_PORT_KEYS = ("tailport", "headport", "taillabel", "headlabel")
_COMPASS_POINT = re.compile(r"(^|:)([ns]?[ew]|[nsc_])$")
_KINDS = ("host", "router", "switch", "hub", "linux")
# These kinds need what a graph does not hold.
_STAND_INS = {"click": ("switch", "its configuration"), "external": ("host", "its way out")}


def read(text: str, file: str) -> Draft:
    graph, draft = parse(text, file), Draft(file)
    if not graph.nodes:
        raise input_error(file, 1, "the graph has no nodes")
    links = _links(graph, file)
    labels = {id: _label(id, node.attributes.get("label")) for id, node in graph.nodes.items()}
    # Programs that export graphs number the nodes, and put their names in labels.
    is_numbered = all(id.isdigit() and "kind" not in node.attributes for id, node in graph.nodes.items())
    names = node_names(labels if is_numbered else {id: id for id in graph.nodes})
    for id, (line, attributes) in graph.nodes.items():
        _add_node(draft, line, names[id], labels[id], _texts(attributes))
    for edge, opposite in links:
        if edge.tail == edge.head:
            draft.omit(edge.line, f"{names[edge.tail]}: a link to itself")
        else:
            _add_link(draft, names, edge, opposite)
    _list_other_attributes(draft, graph)
    return draft


def _texts(attributes: Attributes) -> dict[str, str]:
    """An empty value is how DOT unsets a default."""
    return {key: value.text for key, value in attributes.items() if value.text}


def _label(id: str, label: Token | None) -> str:
    if label is None:
        return id
    if label.kind == "html":
        text = re.sub(r"<[^<>]*>", "", re.sub(r"(?i)<(br|/td)\b[^<>]*>", " ", label.text))
    else:
        escapes = {"N": id, "n": " ", "l": " ", "r": " "}
        text = re.sub(r"\\(.)", lambda escape: escapes.get(escape[1], escape[1]), label.text)
    return " ".join(html.unescape(text).split()) or id


def _add_node(draft: Draft, line: int, name: str, label: str, given: dict[str, str]) -> None:
    kind = given.get("kind", "router").lower()
    if kind not in _KINDS:
        kind, lost = _STAND_INS.get(kind, ("router", f"its kind {kind[:40]!r}"))
        draft.omit(line, f"{name}: {lost}, so it is a {kind}")
    keys: dict[str, object] = {"kind": kind, "router": given.get("router")}
    if label not in ("", name):
        keys["label"] = label
    if "pos" in given:
        try:
            x, y, *_ = map(parse_coordinate, given["pos"].strip().removesuffix("!").split(","))
            keys["position"] = [x, y]
        except ValueError:
            draft.omit(line, f"{name}: its pos {given['pos'][:40]!r}, which is not x,y")
    draft.add_node(line, name, keys)


def _links(graph: Graph, file: str) -> list[tuple[Edge, Edge | None]]:
    """Each link's edge and, in a digraph, the opposite edge that shares the link."""
    edges = graph.edges
    pairs = pair_opposites((edge.tail, edge.head, graph.is_directed) for edge in edges)
    lines = [edges[first].line for first in pairs if edges[first].tail != edges[first].head]
    if len(lines) > MAX_LINKS:
        raise input_error(file, lines[MAX_LINKS], TOO_MANY_LINKS)
    return [(edges[first], None if back is None else edges[back]) for first, back in pairs.items()]


def _add_link(draft: Draft, names: dict[str, str], edge: Edge, opposite: Edge | None) -> None:
    ends = [names[edge.tail], names[edge.head]]
    keys, ports = _link_keys(edge), _ports(edge)
    if opposite:
        back = _link_keys(opposite)
        ports = [own or other for own, other in zip(ports, reversed(_ports(opposite)), strict=True)]
        if differing := [
            key for key in back if key not in _WAY_KEYS and keys.setdefault(key, back[key]) != back[key]
        ]:
            draft.omit(opposite.line, f"{ends[1]} -> {ends[0]}: its own {' and '.join(differing)}")
        ways = ({key: way[key] for key in way if key in _WAY_KEYS} for way in (keys, back))
        keys["reverse"] = reverse_keys(*ways) or keys.get("reverse")
    for side, port in enumerate(ports):
        if re.fullmatch("eth[0-9]+", port):
            ends[side] += f":{port}"
        elif port:
            draft.omit(edge.line, f"{ends[side]}: the name of its port {port[:40]!r}")
    draft.add_link(edge.line, ends[0], ends[1], keys)


def _ports(edge: Edge) -> list[str]:
    """The names at its tail and at its head: each a port, or else the label at that end."""
    given = _texts(edge.attributes)
    return [
        _COMPASS_POINT.sub("", given.get(f"{end}port", "")) or given.get(f"{end}label", "")
        for end in ("tail", "head")
    ]


def _link_keys(edge: Edge) -> dict[str, Any]:
    """Dotted names nest, as in `clicknet link`: `qdisc=codel`, `qdisc.target=2ms`, `reverse.loss=1%`."""
    keys: dict[str, Any] = {}
    for name, text in sorted(_texts(edge.attributes).items()):
        if not _is_link_key(name):
            continue
        # The key of a weight can be a prefix, whose dots do not nest.
        *outer, last = name.split(".", 3 if name.startswith("reverse.") else 2)
        inner = keys
        for key in outer:
            if not isinstance(inner.setdefault(key, {}), dict):
                inner[key] = {"type": inner[key]}
            inner = inner[key]
        inner[last] = text.split(",") if name == "vlan" and "," in text else text
    return keys


def _is_link_key(name: str) -> bool:
    return name.removeprefix("reverse.").partition(".")[0] in _LINK_KEYS


def _list_other_attributes(draft: Draft, graph: Graph) -> None:
    """Each is listed once, where it first stands: a drawing repeats them on every node."""
    others = {
        "graph": list(graph.attributes.items()),
        "node": [
            item
            for node in graph.nodes.values()
            for item in node.attributes.items()
            if item[0] not in _NODE_KEYS
        ],
        "edge": [
            item
            for edge in graph.edges
            for item in edge.attributes.items()
            if not (_is_link_key(item[0]) or item[0] in _PORT_KEYS)
        ],
    }
    for what, items in others.items():
        first_lines = {key: value.line for key, value in sorted(items, key=lambda item: -item[1].line)}
        by_line = defaultdict(list)
        for key, line in first_lines.items():
            by_line[line].append(repr(key[:40]))
        for line, keys in sorted(by_line.items()):
            draft.omit(line, f"the {what} attribute{'s' * (len(keys) > 1)} {', '.join(keys)}")
