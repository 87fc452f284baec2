"""Input as a tree of text that remembers where it was written. The schema gives it types later."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from clicknet.errors import InputError, Place

MAX_DEPTH = 32


class Item(NamedTuple):
    """A scalar, a list or a mapping."""

    data: "str | list[Item] | dict[str, Item]"
    place: Place = Place()
    # YAML's mark for a scalar: empty when plain, else a quote, `|` or `>`.
    style: str = '"'
    # The line of its key, when it is the value of one.
    key_line: int = 0

    @property
    def key_place(self) -> Place:
        return Place(self.place.file, self.key_line or self.place.line)

    @property
    def is_null(self) -> bool:
        return not self.style and self.data in ("", "~", "null", "Null", "NULL")

    @property
    def first_text_line(self) -> int:
        """Where a scalar's text begins: a block starts below its `|` or `>`."""
        return self.place.line + (self.style in ("|", ">"))

    def path_to(self, written: str) -> str:
        """A path counts from the folder of the file that names it."""
        return os.path.join(os.path.dirname(self.place.file), written)


def from_python(value: object, depth: int = 0) -> Item:
    """The tree for Python values. A key whose value is None counts as not given."""
    if depth > MAX_DEPTH:
        raise InputError(f"values are nested more than {MAX_DEPTH} deep")
    if isinstance(value, Mapping):
        return Item({_text(k): from_python(v, depth + 1) for k, v in value.items() if v is not None})
    if isinstance(value, list | tuple):
        return Item([from_python(element, depth + 1) for element in value])
    return Item("", style="") if value is None else Item(_text(value))


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if not (isinstance(value, str) or hasattr(value, "__float__") or type(value).__module__ == "ipaddress"):
        raise InputError(f"expected text, a number, a list or a dict, not {type(value).__name__}")
    try:
        return (value if isinstance(value, str) else str(value)).encode().decode()
    except ValueError as error:
        raise InputError(f"a value cannot be written as text: {error}") from None
