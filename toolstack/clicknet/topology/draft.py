"""What a reader makes of another program's file: the entries of a topology file, and what it left out."""

from collections.abc import Mapping

from clicknet.errors import Place
from clicknet.topology.document import Item, from_python
from clicknet.topology.names import printable
from clicknet.topology.reader import Problems


class Draft:
    """Takes the keys of a topology file as Python values, each entry with its line in `file`.

    The loader checks them as it does a topology file's. A key whose value is None counts as not given, and
    a dollar sign is only text.
    """

    def __init__(self, file: str) -> None:
        self.place = Place(file)
        self.omissions = Problems()
        self.settings: dict[str, Item] = {}
        self.nodes: dict[str, Item] = {}
        self.links: list[Item] = []
        self.traffic: list[Item] = []
        self.events: list[Item] = []

    def set(self, line: int, key: str, value: object) -> None:
        """Sets a top-level key, such as `routing`."""
        self.settings[key] = self._item(line, value)

    def add_node(self, line: int, name: str, keys: Mapping[str, object]) -> None:
        """`name` is valid and new, as those from `labels.node_names` are."""
        self.nodes[name] = self._item(line, keys)

    def add_link(self, line: int, a: str, b: str, keys: Mapping[str, object]) -> None:
        self.links.append(self._item(line, {"endpoints": [a, b], **keys}))

    def add_traffic(self, line: int, keys: Mapping[str, object]) -> None:
        self.traffic.append(self._item(line, keys))

    def add_event(self, line: int, keys: Mapping[str, object]) -> None:
        self.events.append(self._item(line, keys))

    def omit(self, line: int, message: str) -> None:
        """Lists something that the lab will lack. The message says what, as in `r1: its OSPF settings`."""
        self.omissions.add(Place(self.place.file, line), printable(message))

    def _item(self, line: int, value: object) -> Item:
        return _placed(from_python(value), Place(self.place.file, line))


def reverse_keys(forward: Mapping[str, object], back: Mapping[str, object]) -> dict[str, object] | None:
    """A link's `reverse`, from the settings of its two ways. 0 clears one that only the first has."""
    keys = (*forward, *back)
    return {key: back.get(key, 0) for key in keys if back.get(key, 0) != forward.get(key, 0)} or None


def _placed(item: Item, place: Place) -> Item:
    if isinstance(item.data, dict):
        return Item({key: _placed(value, place) for key, value in item.data.items()}, place)
    if isinstance(item.data, list):
        return Item([_placed(value, place) for value in item.data], place)
    return Item(item.data.replace("$", "$$"), place, item.style)
