"""Builds SVG and HTML in which text cannot become markup."""

import html
import re
from collections.abc import Iterable

from clicknet.drawing.palette import FONT, INK, PAPER

# XML has no way to write these.
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Markup(str):
    """A string that is markup already. Any other is escaped."""


def printable(text: str) -> str:
    return _UNWRITABLE.sub("\ufffd", text)


def join(parts: Iterable[str]) -> Markup:
    return Markup(
        "".join(part if isinstance(part, Markup) else html.escape(printable(part)) for part in parts)
    )


def tag(name: str, /, *children: str, **attributes: str | float | None) -> Markup:
    """`stroke_width` is written `stroke-width` and `class_` `class`. Attributes of None are left out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{join([value]) if isinstance(value, str) else number(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{written}>{join(children)}</{name}>")


def number(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")


def svg(width: float, height: float, description: str, *children: str) -> Markup:
    return tag(
        "svg",
        tag("rect", width=width, height=height, fill=PAPER),
        *children,
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {number(width)} {number(height)}",
        aria_label=description,
        font_family=FONT,
        font_size=12,
        fill=INK,
    )


def shorten(text: str, most: int) -> str:
    """On one line, and cut to `most` characters."""
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 1] + "…"


def text_width(text: str, size: float = 12) -> float:
    """A generous guess, since the reader's font is not known."""
    return size * sum(1.0 if letter >= "\u2e80" else 0.72 if letter.isupper() else 0.6 for letter in text)
