"""Where a node is drawn: x and y in any unit, with y upwards, so that longitude and latitude serve."""

import math

from clicknet.topology.document import Item
from clicknet.topology.reader import Reader

Position = tuple[float, float]


def read_position(reader: Reader, item: Item) -> Position | None:
    if not isinstance(item.data, list) or len(item.data) != 2:
        reader.problems.add(item.key_place, "position takes two numbers, like [10, 25.5]")
        return None
    x, y = (reader.value(coordinate, "position", parse_coordinate) for coordinate in item.data)
    return None if x is None or y is None else (x, y)


def parse_coordinate(text: str) -> float:
    try:
        number = float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{text!r} is not a finite number")
    return number + 0.0  # Which makes 0 of -0.
