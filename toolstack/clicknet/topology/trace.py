"""A link's `trace`: a file in Mahimahi's format, which lists the times at which one full frame can pass."""

from typing import Any

from clicknet.errors import Place
from clicknet.topology import files
from clicknet.topology.document import Item
from clicknet.topology.reader import Reader

_MOST_TIMES = 10_000_000
_LATEST = 2**32 - 1


def read(reader: Reader, item: Item, key: str) -> dict[str, Any] | None:
    """None for a value of 0, which clears it."""
    written = reader.value(item, key, str)
    if written is None or written == "0":
        return None
    path = item.path_to(written)
    try:
        lines = files.read_text(path).split("\n")
    except ValueError as error:
        reader.problems.unreadable(item.place, path, error)
        return None
    if len(lines) > _MOST_TIMES and sum(map(bool, map(str.strip, lines))) > _MOST_TIMES:
        reader.problems.add(Place(path), f"a trace has at most {_MOST_TIMES:,} lines")
        return None
    times: list[int] = []
    for number, line in enumerate(lines, 1):
        if text := line.strip():
            if cause := _fault(text, times):
                reader.problems.add(Place(path, number), cause)
                return None
            times.append(int(text))
    if not times or not times[-1]:
        reader.problems.add(Place(path), "a trace needs a time above 0, after which it repeats")
    return {"file": files.absolute(path), "times_ms": times}


def _fault(text: str, earlier: list[int]) -> str | None:
    if not (text.isascii() and text.isdigit() and len(text) < 20 and int(text) <= _LATEST):
        return f"a trace has a whole number of milliseconds on each line, and this has {text[:40]!r}"
    if earlier and int(text) < earlier[-1]:
        return f"the times must be in order, and {text} comes after {earlier[-1]}"
    return None
