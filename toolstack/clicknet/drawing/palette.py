"""The colours and shapes that every picture shares."""

from typing import NamedTuple

INK = "#1f2937"
MUTED = "#5b6573"
RULE = "#d5dae1"
PAPER = "#ffffff"
IDLE = "#a8b0bc"
ALARM = "#c81e1e"
# From a link that is hardly used to one that is full. Red is kept for drops.
LOAD = ("#7cc4ea", "#2f8fd0", "#4356c0", "#8e35ad", "#e8790c")
# For the lines of a chart: Okabe and Ito's, which the colour-blind can tell apart, with a darker yellow.
LINES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#a09400")
FONT = "system-ui, Helvetica, Arial, sans-serif"


class Look(NamedTuple):
    fill: str
    # An SVG path around the origin, with a radius of about 1.
    outline: str
    dot_shape: str


KINDS = {
    "host": Look("#9fd0f5", "M-.85-.85h1.7v1.7h-1.7z", "box"),
    "router": Look("#ffd27f", "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0z", "ellipse"),
    "switch": Look("#9fdfb8", "M0-1.15L1.15 0L0 1.15L-1.15 0z", "diamond"),
    "hub": Look("#d5dae1", "M0-1.1L1.1 .85H-1.1z", "triangle"),
    "click": Look("#d4b8f5", "M-1.1 0L-.55-.95H.55L1.1 0L.55 .95H-.55z", "hexagon"),
    "linux": Look("#f7b6c8", "M0-1.1L.95-.3V.9H-.95V-.3z", "house"),
    "external": Look("#ffffff", "M0 1.1L1.1-.85H-1.1z", "invtriangle"),
}
