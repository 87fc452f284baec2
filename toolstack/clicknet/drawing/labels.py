"""Text in a picture, placed so that it can be read."""

from math import floor

from clicknet.drawing.markup import Markup, tag, text_width
from clicknet.drawing.palette import PAPER

# What is taken is known to so many pixels.
_CELL = 3


class Labels:
    """Puts each text on a side of its point where it covers no other, or else leaves it out."""

    def __init__(self, page_width: float) -> None:
        self._page_width = page_width
        self._taken: set[tuple[int, int]] = set()
        self._texts: list[Markup] = []

    def keep_clear(self, point: complex, radius: float) -> None:
        self._taken |= self._cells(point, radius, radius)

    def add(self, text: str, point: complex, distance: float, size: float, colour: str) -> None:
        half_width, half_height = text_width(text, size) / 2, size / 2
        down, right = 1j * (distance + half_height + 1), distance + half_width
        for middle in (point + down, point - down, point + right, point - right):
            cells = self._cells(middle, half_width, half_height)
            if half_width <= middle.real <= self._page_width - half_width and self._taken.isdisjoint(cells):
                self._taken |= cells
                y = middle.imag + size * 0.35
                self._texts.append(tag("text", text, x=middle.real, y=y, font_size=size, fill=colour))
                return

    def svg(self) -> Markup:
        return tag(
            "g",
            *self._texts,
            text_anchor="middle",
            stroke=PAPER,
            stroke_width=3,
            stroke_linejoin="round",
            paint_order="stroke",
        )

    def _cells(self, middle: complex, half_width: float, half_height: float) -> set[tuple[int, int]]:
        def span(centre: float, half: float) -> range:
            return range(floor((centre - half) / _CELL), floor((centre + half) / _CELL) + 1)

        return {(x, y) for x in span(middle.real, half_width) for y in span(middle.imag, half_height)}
