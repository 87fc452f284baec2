"""A mapping in another program's file, which knows what its reader has not asked for."""

from clicknet.topology.document import Item
from clicknet.topology.files import input_error
from clicknet.topology.limits import MAX_NODES, TOO_MANY_NODES
from clicknet.topology.reader import Reader, one_or_many


class Fields:
    """A key that is absent reads as empty. A value of the wrong shape raises InputError."""

    def __init__(self, item: Item, what: str) -> None:
        reader = Reader()
        self.line = item.key_place.line
        self._absent = Item("", item.place, style="")
        self._entries = {} if item.data == "" else reader.entries(item, what)
        self._asked: set[str] = set()
        reader.problems.raise_any()

    def item(self, key: str) -> Item:
        self._asked.add(key)
        return self._entries.get(key, self._absent)

    def text(self, key: str) -> str:
        return text_of(self.item(key), key)

    def many(self, key: str) -> list[Item]:
        """The members of a list, or a value that stands alone."""
        return [item for item in one_or_many(self.item(key)) if not item.is_null]

    def words(self, key: str) -> list[str]:
        return [word for item in self.many(key) for word in text_of(item, key).split()]

    def within(self, key: str) -> "Fields":
        return Fields(self.item(key), key)

    def each(self) -> dict[str, "Fields"]:
        """For a mapping of mappings."""
        return {key: self.within(key) for key in self._entries}

    def nodes(self) -> dict[str, "Fields"]:
        """Each entry under `nodes`. It refuses too many before any work is spent on them."""
        nodes = self.within("nodes")
        if len(nodes._entries) > MAX_NODES:
            raise input_error(*self.item("nodes").key_place, TOO_MANY_NODES)
        return nodes.each()

    def unread(self, *needless: str) -> dict[str, int]:
        """The line of each key that has a value and was not asked for."""
        return {
            key: item.key_place.line
            for key, item in self._entries.items()
            if key not in self._asked and key not in needless and item.data and not item.is_null
        }


def text_of(item: Item, what: str) -> str:
    reader = Reader()
    text = "" if item.is_null else reader.raw_text(item, what)
    reader.problems.raise_any()
    return (text or "").strip()
