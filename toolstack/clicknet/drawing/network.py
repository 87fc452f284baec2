"""A topology as SVG."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from clicknet.drawing.captions import link_caption, listed, node_caption, settings_of
from clicknet.drawing.labels import Labels
from clicknet.drawing.layout import layout
from clicknet.drawing.markup import Markup, number, shorten, svg, tag, text_width
from clicknet.drawing.palette import ALARM, IDLE, INK, KINDS, LOAD, MUTED, PAPER
from clicknet.topology import Topology
from clicknet.topology.links import Link
from clicknet.topology.nodes import Node

# These are pixels. The spacing is from a node to its nearest.
_MOST_WIDTH, _MOST_HEIGHT = 1000, 720
_ROOMY_SPACING = 180
_LEAST_SPACING_FOR_NAMES = 16
_LEAST_SPACING_FOR_SETTINGS = 80
_MARGIN_X, _MARGIN_Y = 50, 44
_LEGEND_HEIGHT = 26
# Of nodes and links together. A page with more would be several megabytes.
_MOST_IN_A_PAGE = 12_000
_MOST_NAMES_IN_A_CROWD = 30


class Mark(NamedTuple):
    """What a run adds to a node or a link. `load` is from 0 to 1, or None if it carried nothing."""

    note: str = ""
    has_drops: bool = False
    load: float | None = None


class Marks(NamedTuple):
    nodes: Mapping[str, Mark] = {}
    links: Mapping[str, Mark] = {}
    # What a load of 1 is.
    full: str = ""


def fits_a_page(topology: Topology) -> bool:
    return len(topology.nodes) + len(topology.links) <= _MOST_IN_A_PAGE


def topology_svg(topology: Topology, marks: Marks | None = None) -> Markup:
    """Each node and link has a tooltip, and a caption where there is room for one."""
    marks = marks or Marks()
    points, spacing = _on_the_page(topology)
    radius = _radius(spacing)
    legend, legend_width = _legend({node.kind for node in topology.nodes.values()}, marks)
    drawn_width = max((point.real for point in points.values()), default=0) + _MARGIN_X
    height = max((point.imag for point in points.values()), default=0) + _MARGIN_Y
    width = max(drawn_width, legend_width)
    points = {name: point + (width - drawn_width) / 2 for name, point in points.items()}
    middles = _middles(topology.links, points, radius)

    busiest_last = sorted(topology.links, key=lambda link: marks.links.get(link.name, Mark()).load or 0)
    links = [
        _link(link, points, middles[link.name], radius, marks.links.get(link.name, Mark()))
        for link in busiest_last
    ]
    nodes = [
        _node(node, points[name], radius, marks.nodes.get(name, Mark()))
        for name, node in topology.nodes.items()
    ]
    crosses = [middles[name] for name, mark in marks.links.items() if mark.has_drops]
    crosses += [points[name] + radius * (0.9 - 0.9j) for name, mark in marks.nodes.items() if mark.has_drops]
    labels = Labels(width)
    for point in crosses:
        labels.keep_clear(point, radius * 0.7)
    _add_captions(labels, topology, points, middles, spacing, marks.nodes)
    return svg(
        width,
        height + _LEGEND_HEIGHT,
        f"The topology {topology.name}",
        tag("g", *links, fill="none", stroke_linecap="round"),
        tag("g", *nodes, stroke=INK, stroke_width=0.08),
        tag(
            "g",
            *(_cross(point, max(4, radius * 0.45)) for point in crosses),
            labels.svg(),
            pointer_events="none",
        ),
        tag("g", *legend, transform=f"translate({number((width - legend_width) / 2)} {number(height + 10)})"),
    )


def _radius(spacing: float) -> float:
    return min(15, max(2, spacing * 0.26))


def _add_captions(
    labels: Labels,
    topology: Topology,
    points: Mapping[str, complex],
    middles: Mapping[str, complex],
    spacing: float,
    marked: Collection[str],
) -> None:
    """The marked nodes are named first, and in a crowd only they are."""
    radius, is_crowded = _radius(spacing), spacing < _LEAST_SPACING_FOR_NAMES
    for point in () if is_crowded else points.values():
        labels.keep_clear(point, radius * 0.7)
    named = marked if len(marked) <= _MOST_NAMES_IN_A_CROWD else ()
    for name in named if is_crowded else [*named, *(name for name in points if name not in named)]:
        caption = node_caption(topology.nodes[name])
        labels.add(caption, points[name], radius + 3, min(12, max(10, spacing / 4)), INK)
    for link in topology.links if spacing >= _LEAST_SPACING_FOR_SETTINGS else ():
        if caption := link_caption(link):
            labels.add(caption, middles[link.name], radius * 0.7 + 4, 10, MUTED)


def _on_the_page(topology: Topology) -> tuple[dict[str, complex], float]:
    """Each node's place as x + yi, in pixels from the top left, and the usual spacing."""
    given = {name: node.position for name, node in topology.nodes.items() if node.position}
    places = layout(list(topology.nodes), [link.endpoints for link in topology.links], given)
    points = np.array([complex(x, -y) for x, y in places.values()] or [0j])
    points -= complex(points.real.min(), points.imag.min())
    spacing = float(_ROOMY_SPACING)
    if extent := max(points.real.max() / _MOST_WIDTH, points.imag.max() / _MOST_HEIGHT):
        points /= extent
        distances = (abs(points - point) for point in points[:: len(points) // 200 + 1])
        widest = float(np.median([each[each > 0].min() for each in distances]))
        spacing = min(spacing, widest)
        points *= spacing / widest
    return dict(zip(places, (points + complex(_MARGIN_X, _MARGIN_Y)).tolist(), strict=False)), spacing


def _middles(links: Sequence[Link], points: Mapping[str, complex], radius: float) -> dict[str, complex]:
    """Links between the same two nodes bow apart."""
    bundles = defaultdict(list)
    for link in links:
        bundles[min(link.endpoints), max(link.endpoints)].append(link.name)
    middles = {}
    for (a, b), names in bundles.items():
        along = points[b] - points[a]
        step = 1j * along / abs(along) * radius * min(2, 6 / len(names)) if along else 0
        for at, name in enumerate(names):
            middles[name] = points[a] + along / 2 + step * (at - (len(names) - 1) / 2)
    return middles


def _pair(point: complex) -> str:
    return f"{point.real:.1f} {point.imag:.1f}"


def _tooltip(*lines: str | None) -> Markup:
    return tag("title", "\n".join(shorten(line, 400) for line in lines if line))


def _link(link: Link, points: Mapping[str, complex], middle: complex, radius: float, mark: Mark) -> Markup:
    a, b = (points[name] for name in link.endpoints)
    bow = middle - (a + b) / 2
    thickness = max(0.8, radius / 8)
    return tag(
        "path",
        _tooltip(link.name, listed(settings_of(link.ways)), mark.note),
        d=f"M{_pair(a)}" + (f"Q{_pair(middle + bow)} " if abs(bow) > 0.1 else "L") + _pair(b),
        stroke=IDLE if mark.load is None else LOAD[min(int(mark.load * len(LOAD)), len(LOAD) - 1)],
        stroke_width=thickness if mark.load is None else thickness + 0.8 + 2 * min(mark.load, 1),
        stroke_dasharray="4 8" if link.is_down else None,
    )


def _node(node: Node, point: complex, radius: float, mark: Mark) -> Markup:
    return _symbol(node.kind, point, radius, _tooltip(f"{node.name} ({node.kind})", node.label, mark.note))


def _symbol(kind: str, point: complex, radius: float, *children: str) -> Markup:
    transform = f"translate({_pair(point)})scale({number(radius)})"
    return tag("path", *children, d=KINDS[kind].outline, fill=KINDS[kind].fill, transform=transform)


def _cross(point: complex, radius: float) -> Markup:
    return tag(
        "g",
        tag("circle", r=1, fill=ALARM),
        tag("path", d="M-.4-.4l.8.8m0-.8l-.8.8", stroke=PAPER, stroke_width=0.25),
        class_="drops",
        transform=f"translate({_pair(point)})scale({number(radius)})",
    )


def _legend(kinds: Collection[str], marks: Marks) -> tuple[list[Markup], float]:
    parts, x = [], 12.0

    def add(caption: str, gap: float = 16) -> None:
        nonlocal x
        parts.append(tag("text", caption, x=x, y=4, fill=MUTED))
        x += text_width(caption) + gap

    for kind in (kind for kind in KINDS if kind in kinds):
        parts.append(tag("g", _symbol(kind, x + 6, 6), stroke=INK, stroke_width=0.12))
        x += 17
        add(kind)
    if any(mark.has_drops for mark in (*marks.nodes.values(), *marks.links.values())):
        parts.append(_cross(x + 6, 6))
        x += 17
        add("drops")
    if marks.full:
        add("peak load: 0", 0)
        for colour in LOAD:
            parts.append(tag("rect", x=x, y=-3, width=18, height=6, fill=colour))
            x += 18
        x += 6
        add(marks.full)
    return parts, x
