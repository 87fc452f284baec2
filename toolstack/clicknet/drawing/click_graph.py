"""A node's Click graph: read from its flat configuration, and drawn."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from clicknet.drawing.layers import Arrow, Slot, arrange
from clicknet.drawing.markup import Markup, number, shorten, svg, tag, text_width
from clicknet.drawing.palette import INK, LINES, MUTED

_DECLARATION = re.compile(r"\s*(\S+) :: ([^\s(;]+)")
_HOP = re.compile(r"(?:\[(\d+)\] )?(\S+)(?: \[(\d+)\])?")
# Parentheses count only outside quotes and comments.
_CONFIG_TOKEN = re.compile(r"""[()]|"(?:\\.|[^"\\])*"|'[^']*'|//[^\r\n]*|/\*.*?\*/""", re.DOTALL)

_MARGIN = 12
_HEIGHT = 68
_ROW = _HEIGHT + 40
# Room for a line of counters.
_LEAST_WIDTH = 140
_PORT_WIDTH = 20
_LONGEST_LINE = 30
_ARROWHEAD = 7


class Element(NamedTuple):
    name: str
    class_name: str
    config: str

    @property
    def call(self) -> str:
        return f"{self.class_name}({self.config.strip()})" if self.config.strip() else self.class_name


class Connection(NamedTuple):
    source: str
    output: int
    target: str
    input: int


class ClickGraph(NamedTuple):
    elements: list[Element]
    connections: list[Connection]


def parse_flat(text: str) -> ClickGraph:
    """Reads what the `flatconfig` handler gives: every declaration, and then chains of connections."""
    text = text.removeprefix("require(compact_config);")
    graph, at = ClickGraph([], []), 0
    while declared := _DECLARATION.match(text, at):
        start = end = declared.end()
        if text[start] == "(":
            end = _after_parentheses(text, start)
        graph.elements.append(Element(declared[1], declared[2], text[start:end][1:-1]))
        at = end + 1
    for chain in text[at:].split(";"):
        for (_, source, output), (port, target, _) in pairwise(_HOP.findall(chain.replace("->", ""))):
            graph.connections.append(Connection(source, int(output or 0), target, int(port or 0)))
    return graph


def _after_parentheses(text: str, start: int) -> int:
    depth = 0
    for token in _CONFIG_TOKEN.finditer(text, start):
        depth += (token[0] == "(") - (token[0] == ")")
        if not depth:
            return token.end()
    return len(text)


def port_counts(graph: ClickGraph) -> tuple[Counter[str], Counter[str]]:
    """How many inputs each element has, and how many outputs."""
    inputs, outputs = Counter[str](), Counter[str]()
    for source, output, target, port in graph.connections:
        outputs[source], inputs[target] = max(outputs[source], output + 1), max(inputs[target], port + 1)
    return inputs, outputs


def click_svg(graph: ClickGraph) -> str:
    """Packets flow down. Each element is a `<g data-element>`, with an empty `<text class="counter">`."""
    inputs, outputs = port_counts(graph)
    index = {element.name: at for at, element in enumerate(graph.elements)}
    widths = [_width(element, max(inputs[element.name], outputs[element.name])) for element in graph.elements]
    arrows = [
        Arrow(
            index[source],
            _port_offset(output, outputs[source], widths[index[source]]),
            index[target],
            _port_offset(port, inputs[target], widths[index[target]]),
        )
        for source, output, target, port in graph.connections
    ]
    boxes, routes = arrange(widths, arrows)
    slots = boxes + [slot for route in routes for slot in route or ()]
    width = max((slot.x + slot.width / 2 for slot in slots), default=0) + 2 * _MARGIN
    height = _ROW * (max((box.row for box in boxes), default=0) + 1) + 2 * _MARGIN
    return svg(
        width,
        height,
        "Click graph",
        tag(
            "g",
            *(
                _stub(arrow, boxes, _input_name(connection, inputs))
                if route is None
                else _arrow(arrow, boxes, route)
                for connection, arrow, route in zip(graph.connections, arrows, routes, strict=True)
            ),
            *(
                _box(element, box, inputs[element.name], outputs[element.name])
                for element, box in zip(graph.elements, boxes, strict=True)
            ),
            transform=f"translate({_MARGIN} {_MARGIN + (_ROW - _HEIGHT) // 2})",
            text_anchor="middle",
        ),
    )


def _captions(element: Element) -> tuple[str, str]:
    return shorten(element.name, 2 * _LONGEST_LINE), shorten(element.call, _LONGEST_LINE)


def _width(element: Element, ports: int) -> float:
    name, call = _captions(element)
    return max(_LEAST_WIDTH, text_width(name, 13) + 16, text_width(call, 11) + 16, ports * _PORT_WIDTH)


def _port_offset(port: int, ports: int, width: float) -> float:
    return width * ((port + 0.5) / ports - 0.5)


def _box(element: Element, box: Slot, inputs: int, outputs: int) -> Markup:
    name, call = _captions(element)
    ports = [
        tag("text", str(port), x=_port_offset(port, count, box.width), y=y, font_size=9, fill=MUTED)
        for count, y in ((inputs, 11), (outputs, _HEIGHT - 4))
        for port in range(count)
        if count > 1
    ]
    return tag(
        "g",
        tag("title", shorten(f"{element.name} :: {element.call}", 2000)),
        tag("rect", x=-box.width / 2, width=box.width, height=_HEIGHT, rx=6, fill="#f3f6fa", stroke=MUTED),
        tag("text", name, y=24, font_weight="600"),
        tag("text", call, y=38, font_size=11, fill=MUTED),
        tag("text", class_="counter", y=52, font_size=11, fill=INK),
        *ports,
        data_element=element.name,
        transform=f"translate({number(box.x)} {box.row * _ROW})",
    )


def _input_name(connection: Connection, inputs: Counter[str]) -> str:
    return f"[{connection.input}] " * (inputs[connection.target] > 1) + connection.target


def _stub(arrow: Arrow, boxes: list[Slot], name: str) -> Markup:
    """An arrow that only says where it goes."""
    source = boxes[arrow.source]
    x, y = source.x + arrow.source_offset, source.row * _ROW + _HEIGHT
    return tag(
        "g",
        tag("title", f"to {name}"),
        tag("path", d=f"M{x:.0f} {y + 1}h4l-4 {_ARROWHEAD}l-4 -{_ARROWHEAD}z", fill=LINES[0]),
        tag("text", f"to {shorten(name, 20)}", x=x, y=y + 18, font_size=10, fill=LINES[0]),
    )


def _arrow(arrow: Arrow, boxes: list[Slot], route: list[Slot]) -> Markup:
    source, target = boxes[arrow.source], boxes[arrow.target]
    x, y = source.x + arrow.source_offset, source.row * _ROW + _HEIGHT
    path = f"M{x:.0f} {y}"
    bend = (_ROW - _HEIGHT) // 2
    # How far below an end its curve's handle lies.
    leaving, onward = bend, bend if source.row < target.row else -bend
    for slot in route:
        top = slot.row * _ROW
        enters, leaves = (top, top + _HEIGHT) if onward > 0 else (top + _HEIGHT, top)
        path += f"C{x:.0f} {y + leaving} {slot.x:.0f} {enters - onward} {slot.x:.0f} {enters}V{leaves}"
        x, y, leaving = slot.x, leaves, onward
    end, top = target.x + arrow.target_offset, target.row * _ROW - _ARROWHEAD
    path += f"C{x:.0f} {y + leaving} {end:.0f} {top - bend} {end:.0f} {top}"
    return tag(
        "g",
        tag("path", d=path, fill="none", stroke=MUTED),
        tag("path", d=f"M{end:.0f} {top}h4l-4 {_ARROWHEAD}l-4 -{_ARROWHEAD}z", fill=MUTED),
    )
