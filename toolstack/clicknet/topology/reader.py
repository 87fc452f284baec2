"""Typed values out of a tree of text, with every problem collected instead of raised."""

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeVar

from clicknet.errors import InputError, Place, Problem
from clicknet.topology import files
from clicknet.topology.document import Item
from clicknet.topology.limits import Expansion

T = TypeVar("T")

# The search for a near name takes time in proportion to the names, so both factors have a bound.
_MOST_SUGGESTIONS = 50
_MOST_CANDIDATES = 5000

# The keys that take the name of a node, and `null` is an ordinary one.
_NODE_KEYS = ("from", "to", "via", "node")

_VARIABLE = re.compile(r"\$(?:\$|\{([A-Za-z_]\w*)(?:-[^{}]*)?\}|([A-Za-z_]\w*))", re.ASCII)


class Problems(list[Problem]):
    """Everything found wrong so far."""

    def add(self, place: Place, message: str) -> None:
        self.append(Problem(place, message))

    def suggestion(self, word: str, choices: Collection[str]) -> str:
        """The end of a message that offers the nearest of `choices`, or nothing."""
        if len(self) >= _MOST_SUGGESTIONS or len(word) > 300:
            return ""
        import difflib

        folded = {choice.lower(): choice for choice in choices}
        near = [word.lower()] if word.lower() in folded else []
        if not near and len(folded) <= _MOST_CANDIDATES:
            near = difflib.get_close_matches(word.lower(), folded, n=1)
        return f"; did you mean {folded[near[0]]!r}?" if near else ""

    def unknown(self, place: Place, what: str, word: str, choices: Collection[str]) -> None:
        hint = self.suggestion(word, choices)
        if not hint and 0 < len(choices) <= 16:
            hint = f"; expected one of {', '.join(choices)}"
        self.add(place, f"unknown {what} {word!r}{hint}")

    def unreadable(self, place: Place, path: str, error: ValueError, called: str | None = None) -> None:
        """For what `files.read_text` has raised."""
        hint = "" if os.path.exists(path) else self.suggestion(path, files.siblings(path))
        self.add(place, f"cannot read {called or repr(path)}: {error}{hint}")

    def raise_any(self) -> None:
        if self:
            raise InputError(sorted(dict.fromkeys(self), key=lambda problem: problem.place))


def require_known(what: str, word: str, choices: Collection[str]) -> None:
    """For an argument, which has no place in a file. Raises InputError."""
    if word not in choices:
        problems = Problems()
        problems.unknown(Place(), what, str(word), choices)
        problems.raise_any()


def elsewhere(place: Place) -> str:
    """The end of a message that points at the other party to a clash."""
    return f" (line {place.line})" if place.line else ""


class Reader:
    """Reads items. A method that finds a problem records it, and returns None or an empty collection."""

    def __init__(self, params: Mapping[str, str] | None = None) -> None:
        """Without `params`, as on the command line, a dollar sign means nothing special."""
        self.problems = Problems()
        self.params = params
        self.expansion = Expansion()
        # The value of `$i`, and whether anything has asked for it.
        self.index: int | None = None
        self.used_index = False

    def for_a_trial(self) -> "Reader":
        """One that goes on from here, and whose problems and counts stay its own."""
        trial = Reader(self.params)
        trial.expansion.counts |= self.expansion.counts
        return trial

    def for_each_index(self, read: Callable[[], T], indexes: Sequence[int | None], place: Place) -> list[T]:
        """What `read` gives for each `$i` of a range. It runs no more once it has no `$i`, or a problem."""
        values: list[T] = []
        for index in indexes:
            self.index, self.used_index = index, False
            problems_before, values_before = len(self.problems), self.expansion.counts["values"]
            values.append(read())
            self.index, remaining = None, len(indexes) - len(values)
            if not self.used_index or len(self.problems) > problems_before:
                return values + values[-1:] * remaining
            each = self.expansion.counts["values"] - values_before
            self.expansion.check_room_for("values", each * remaining, place)
        return values

    def substitute(self, text: str, place: Place) -> str | None:
        """`text` with the value of each `$NAME`, and `$` for `$$`."""
        if self.params is None or "$" not in text:
            return text
        params, problems_before = self.params, len(self.problems)

        def replace(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            value = self._variable(name) if name else "$"
            if value is None and name == "i":
                self.problems.add(place, "$i is the number in a range such as r1..r8, and this is not one")
            elif value is None:
                hint = self.problems.suggestion(f"${name}", [f"${known}" for known in params])
                self.problems.add(place, f"${name} is not declared in params{hint}")
            return value or ""

        text = self._expand(text, replace, place)
        return text if len(self.problems) == problems_before else None

    def substitute_in_code(self, text: str, leave: Collection[str], place: Place) -> str:
        """Click and the shell have their own variables, so undeclared names, and those in `leave`, pass."""

        def replace(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            value = self._variable(name) if name and name not in leave else None
            return match[0] if value is None else value

        return self._expand(text, replace, place)

    def _expand(self, text: str, replace: Callable[[re.Match[str]], str], place: Place) -> str:
        def counted(match: re.Match[str]) -> str:
            value = replace(match)
            self.expansion.add("characters", len(value), place)
            return value

        self.expansion.add("values", text.count("$"), place)
        self.expansion.add("characters", len(text), place)
        return _VARIABLE.sub(counted, text)

    def raw_text(self, item: Item, what: str) -> str | None:
        self.expansion.add("values", 1, item.place)
        if not isinstance(item.data, str):
            self.problems.add(item.key_place, f"{what} takes one value, not {_shape(item)}")
        elif not item.data and item.is_null:
            self.problems.add(item.key_place, f"{what} needs a value")
        elif "\0" in item.data:
            self.problems.add(item.place, f"{what} holds a NUL character")
        else:
            return item.data
        return None

    def text(self, item: Item, what: str) -> str | None:
        text = self.raw_text(item, what)
        return None if text is None else self.substitute(text, item.place)

    def value(self, item: Item, what: str, parse: Callable[[str], T]) -> T | None:
        """A scalar through `parse`, which raises ValueError."""
        text = self.text(item, what)
        if text is None:
            return None
        try:
            return parse(text.strip())
        except ValueError as error:
            self.problems.add(item.place, f"{what}: {error}")
            return None

    def members(self, item: Item, what: str, expand: Callable[[str], list[T]]) -> list[T]:
        """As `value`, for a name or a range of them."""
        members = self.value(item, what, expand) or []
        if len(members) > 1:
            self.expansion.add("names", len(members), item.place)
        return members

    def optional(self, keys: Mapping[str, Item], key: str, parse: Callable[[str], T]) -> T | None:
        return self.value(keys[key], key, parse) if key in keys else None

    def choice(self, item: Item, what: str, choices: Collection[str]) -> str | None:
        """One of `choices`, in any letter case."""
        text = self.value(item, what, str)
        if text is None:
            return None
        if text.lower() in choices:
            return text.lower()
        self.problems.unknown(item.place, what, text, choices)
        return None

    def items(self, item: Item, what: str) -> list[Item]:
        if isinstance(item.data, list):
            return item.data
        if not item.is_null:
            self.problems.add(item.key_place, f"{what} takes a list, not {_shape(item)}")
        return []

    def entries(self, item: Item, what: str) -> dict[str, Item]:
        if isinstance(item.data, dict):
            return item.data
        if not item.is_null:
            self.problems.add(item.key_place, f"{what} takes a mapping of `key: value`, not {_shape(item)}")
        return {}

    def keys(self, item: Item, what: str, known: Collection[str]) -> dict[str, Item]:
        """A mapping's `known` entries.

        A key whose value is `null` counts as not given, as one whose value is None does in Python.
        """
        entries = {}
        for key, value in self.entries(item, what).items():
            if value.data and value.is_null and key in known and key not in _NODE_KEYS:
                continue
            if key in known:
                entries[key] = value
            elif re.match(r"\w+:\S", key):
                self.problems.add(value.key_place, f"unknown key {key!r}; put a space after the colon")
            else:
                self.problems.unknown(value.key_place, "key", key, known)
        return entries

    def _variable(self, name: str) -> str | None:
        if name == "i":
            self.used_index = True
            return None if self.index is None else str(self.index)
        return self.params.get(name) if self.params else None


def one_or_many(item: Item) -> list[Item]:
    return item.data if isinstance(item.data, list) else [item]


def _shape(item: Item) -> str:
    if isinstance(item.data, str):
        return repr(item.data if len(item.data) <= 40 else item.data[:40] + "...")
    return "a list" if isinstance(item.data, list) else "a mapping"
