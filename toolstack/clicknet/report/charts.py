"""Line charts as SVG. A plotting library would take longer to import than most runs take."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from math import ceil, floor, log10
from typing import NamedTuple

from clicknet.drawing.markup import Markup, shorten, svg, tag, text_width
from clicknet.drawing.palette import LINES, MUTED, RULE

_LEFT, _RIGHT, _TOP, _BOTTOM = 76, 30, 24, 28
_HEIGHT = 230
# Marks that are closer than this share one number.
_MARK_WIDTH = 34
_MOST_DOTS = 40

# A value of None breaks the line.
Point = tuple[float, float | None]


class Line(NamedTuple):
    name: str
    points: list[Point]
    # An index into the palette, so that a flow has one colour in every chart.
    colour: int = 0


class Axis(NamedTuple):
    """It runs from 0 to its last tick, or to `end` if that is further."""

    ticks: Sequence[float]
    write: Callable[[float], str]
    end: float = 0

    def share(self, value: float) -> float:
        return value / max(self.end, self.ticks[-1])


def round_ticks(most: float, steps: int, least_step: float = 0) -> list[float]:
    """Round numbers from 0 to at least `most`, in at most so many steps."""
    rough = max(most / steps, least_step) or 1
    power = 10.0 ** floor(log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [step * at for at in range(max(1, ceil(most / step - 1e-9)) + 1)]


def chart(
    heading: str,
    lines: Sequence[Line],
    across: Axis,
    write: Callable[[float], str],
    marks: Sequence[tuple[float, str]] = (),
    width: int = 1100,
) -> Markup:
    """Nothing if the lines have no values. `marks` are numbered from 1, and must be in order."""
    values = [value for line in lines for _, value in line.points if value is not None]
    if not values:
        return Markup()
    up = Axis(round_ticks(max(values), 5, least_step=1), write)

    def x_of(value: float) -> float:
        return _LEFT + across.share(value) * (width - _LEFT - _RIGHT)

    def y_of(value: float) -> float:
        return _HEIGHT - _BOTTOM - up.share(value) * (_HEIGHT - _TOP - _BOTTOM)

    picture = svg(
        width,
        _HEIGHT,
        heading,
        tag(
            "path", d="".join(f"M{_LEFT} {y_of(tick):.0f}H{width - _RIGHT}" for tick in up.ticks), stroke=RULE
        ),
        *(_tick(up.write(tick) if tick else "0", _LEFT - 8, y_of(tick) + 4, "end") for tick in up.ticks),
        *_ticks_across([(x_of(tick), across.write(tick)) for tick in across.ticks]),
        *_marks([(x_of(at), text) for at, text in marks]),
        *(_line(line, [(x_of(x), None if y is None else y_of(y)) for x, y in line.points]) for line in lines),
    )
    keys = (
        tag("span", tag("i", class_=f"line{line.colour}"), shorten(line.name, 80))
        for line in lines
        if line.name
    )
    return tag("figure", tag("figcaption", tag("b", heading), *keys), picture)


def _tick(text: str, x: float, y: float, anchor: str = "middle") -> Markup:
    return tag("text", text, x=x, y=y, text_anchor=anchor, fill=MUTED)


def _ticks_across(ticks: Sequence[tuple[float, str]]) -> Iterator[Markup]:
    free_from = 0.0
    for x, text in ticks:
        yield tag("path", d=f"M{x:.1f} {_HEIGHT - _BOTTOM}v5", stroke=MUTED)
        if x - text_width(text) / 2 >= free_from:
            free_from = x + text_width(text) / 2 + 2
            yield _tick(text, x, _HEIGHT - _BOTTOM + 19)


def _marks(marks: Sequence[tuple[float, str]]) -> Iterator[Markup]:
    groups: list[list[int]] = []
    for at, (x, _) in enumerate(marks):
        if not groups or x - marks[groups[-1][0]][0] > _MARK_WIDTH:
            groups.append([])
        groups[-1].append(at)
    for group in groups:
        columns = dict.fromkeys(round(marks[at][0]) for at in group)
        path = "".join(f"M{x} {_TOP - 6}V{_HEIGHT - _BOTTOM}" for x in columns)
        yield tag(
            "g",
            tag("title", "\n".join(marks[at][1] for at in group[:10])),
            tag("path", d=path, stroke=MUTED, stroke_dasharray="3 3", opacity=max(0.15, 1 / len(columns))),
            _tick(f"{group[0] + 1}{'+' * (len(group) > 1)}", marks[group[0]][0], _TOP - 10),
            class_="event",
        )


def _line(line: Line, points: Sequence[Point]) -> Markup:
    colour, path, dots = LINES[line.colour], "", []
    for is_gap, stretch in groupby(_thinned(points), key=lambda point: point[1] is None):
        if not is_gap:
            corners = [f"{x:.1f} {y:.1f}" for x, y in stretch]
            path += "M" + " ".join(corners)
            dots += corners if len(corners) == 1 or len(points) <= _MOST_DOTS else []
    return tag(
        "g",
        tag("title", line.name),
        tag("path", d=path, stroke_width=1.8),
        tag("path", d="".join(f"M{dot}h0" for dot in dots), stroke_width=5),
        class_="line",
        fill="none",
        stroke=colour,
        stroke_linecap="round",
        stroke_linejoin="round",
    )


def _thinned(points: Sequence[Point]) -> Iterator[Point]:
    """The lowest and highest in every two pixels, and any gap, so that a long run keeps its spikes."""
    for _, group in groupby(points, key=lambda point: point[0] // 2):
        column = list(group)
        kept = {point for point in column if point[1] is not None}
        if kept:
            kept = {choose(kept, key=lambda point: (point[1], point[0])) for choose in (min, max)}
        kept.update([point for point in column if point[1] is None][:1])
        yield from sorted(kept, key=lambda point: point[0])
