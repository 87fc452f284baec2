"""Bounds on what a short file can stand for, through ranges, defaults and parameters."""

from clicknet.errors import Place
from clicknet.topology.files import input_error

# For each thing counted: the most, and the message.
_LIMITS = {
    "names": (5_000_000, "ranges stand for more than {:,} names in all"),
    "values": (20_000_000, "ranges, defaults and parameters expand to more than {:,} values"),
    "characters": (500_000_000, "parameters expand to more than {:,} characters"),
}


class Expansion:
    """Counts what one file has expanded to so far."""

    def __init__(self) -> None:
        self.counts = dict.fromkeys(_LIMITS, 0)

    def add(self, what: str, count: int, place: Place) -> None:
        """Raises InputError past a limit, because reading on to find more problems would take too long."""
        self.counts[what] += count
        if self.counts[what] > _LIMITS[what][0]:
            most, message = _LIMITS[what]
            raise input_error(*place, message.format(most))
