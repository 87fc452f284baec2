"""Topologies and Click graphs in Graphviz's language."""

from collections.abc import Mapping

from clicknet.drawing.captions import link_caption, settings_of
from clicknet.drawing.click_graph import ClickGraph, port_counts
from clicknet.drawing.markup import printable, shorten
from clicknet.drawing.palette import KINDS
from clicknet.topology import Topology
from clicknet.topology.links import Link

# Graphviz refuses a string of over 16 kB, but joins any number of them.
_LONGEST_STRING = 1000


def topology_dot(topology: Topology) -> str:
    """Kinds and link settings are attributes with the keys of the topology file."""
    lines = [f"graph {_quoted(topology.name)} {{", "  node [style=filled];"]
    for node in topology.nodes.values():
        attributes = {
            "kind": node.kind,
            "label": node.label and _as_label(node.label),
            "pos": node.position and "{!r},{!r}!".format(*node.position),
            "shape": KINDS[node.kind].dot_shape,
            "fillcolor": KINDS[node.kind].fill,
        }
        lines.append(_statement(_quoted(node.name), attributes))
    lines += map(_edge, topology.links)
    return "\n".join([*lines, "}"])


def _edge(link: Link) -> str:
    attributes = {
        "name": link.name if link.is_named else None,
        **settings_of(link.ways),
        "cost": None if link.cost == 1 else link.cost,
        "routed": None if link.routed else "false",
        "vlan": ",".join(map(str, link.vlan)) if isinstance(link.vlan, tuple) else link.vlan,
        "state": "down" if link.is_down else None,
        "style": "dashed" if link.is_down else None,
        "label": _as_label(link_caption(link)) or None,
    }
    # As labels, since Graphviz warns of a port that is no part of a node's shape.
    for key, port in zip(("taillabel", "headlabel"), link.ports, strict=True):
        attributes[key] = None if port is None else f"eth{port}"
    return _statement(" -- ".join(map(_quoted, link.endpoints)), attributes)


def click_dot(graph: ClickGraph, name: str) -> str:
    lines = [f"digraph {_quoted(name)} {{", "  node [shape=box, style=rounded];", "  edge [fontsize=10];"]
    for element in graph.elements:
        label = _as_label(f"{element.name}\n{shorten(element.call, 40)}")
        lines.append(_statement(_quoted(element.name), {"label": label, "tooltip": _as_label(element.call)}))
    inputs, outputs = port_counts(graph)
    for source, output, target, port in graph.connections:
        ports = {
            "taillabel": output if outputs[source] > 1 else None,
            "headlabel": port if inputs[target] > 1 else None,
        }
        lines.append(_statement(f"{_quoted(source)} -> {_quoted(target)}", ports))
    return "\n".join([*lines, "}"])


def _statement(subject: str, attributes: Mapping[str, object]) -> str:
    listed = ", ".join(
        f"{key if key.isidentifier() else _quoted(key)}={_quoted(str(value))}"
        for key, value in attributes.items()
        if value is not None
    )
    return f"  {subject} [{listed}];" if listed else f"  {subject};"


def _as_label(text: str) -> str:
    """In a label Graphviz reads HTML's entities."""
    return text.replace("&", "&amp;")


def _quoted(text: str) -> str:
    pieces = (text[at : at + _LONGEST_STRING] for at in range(0, len(text) or 1, _LONGEST_STRING))
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": ""})
    return " + ".join(f'"{printable(piece).translate(escapes)}"' for piece in pieces)
