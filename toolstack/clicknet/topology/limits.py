"""How large a topology may be, and how much a short file may stand for. docs/limits.md lists them."""

from clicknet.errors import Place
from clicknet.topology.files import input_error

MAX_NODES = 100_000
MAX_LINKS = 500_000
MAX_ENTRIES = 1_000_000
TOO_MANY_NODES = f"a topology has at most {MAX_NODES:,} nodes"
TOO_MANY_LINKS = f"a topology has at most {MAX_LINKS:,} links"
# By the key of the list.
TOO_MANY_ENTRIES = {
    "traffic": f"a file has at most {MAX_ENTRIES:,} traffic entries",
    "events": f"a file has at most {MAX_ENTRIES:,} events",
}

# For each thing counted: the most, and the message.
_EXPANSIONS = {
    "names": (5_000_000, "ranges stand for more than {:,} names in all"),
    "values": (20_000_000, "ranges, defaults and parameters expand to more than {:,} values"),
    "characters": (500_000_000, "parameters expand to more than {:,} characters"),
}


class Expansion:
    """Counts what one file has expanded to so far, through ranges, defaults and parameters."""

    def __init__(self) -> None:
        self.counts = dict.fromkeys(_EXPANSIONS, 0)

    def add(self, what: str, count: int, place: Place) -> None:
        """Raises InputError past a limit, because reading on to find more problems would take too long."""
        self.counts[what] += count
        if self.counts[what] > _EXPANSIONS[what][0]:
            most, message = _EXPANSIONS[what]
            raise input_error(*place, message.format(most))

    def check_room_for(self, what: str, count: int, place: Place) -> None:
        """As `add`, for what is still to come and will be added then."""
        self.add(what, count, place)
        self.counts[what] -= count
