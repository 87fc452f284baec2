"""YAML, and so JSON, as a tree of text.

The tree is built from the events of PyYAML's C parser. Unlike the composer's nodes, they tell whether a tag
was written and where an alias stands.
"""

import json
import re
from collections.abc import Callable
from typing import Any

import yaml

from clicknet.errors import Place, Problem
from clicknet.topology.document import MAX_DEPTH, Item
from clicknet.topology.files import input_error
from clicknet.topology.limits import MAX_ENTRIES, TOO_MANY_ENTRIES

MAX_ALIASED_VALUES = 5_000_000

_DEPTH_STEPS = {
    yaml.SequenceStartEvent: 1,
    yaml.MappingStartEvent: 1,
    yaml.SequenceEndEvent: -1,
    yaml.MappingEndEvent: -1,
}


def read_yaml(text: str, file: str, problems: list[Problem]) -> Item:
    """The file's one document. Raises InputError for broken syntax, and adds lesser faults to `problems`."""
    if text.lstrip().startswith("{"):
        text = _json_as_yaml(text)
    try:
        _refuse_too_many_entries(text, file)
        return _Builder(text, file, problems).document()
    except yaml.MarkedYAMLError as error:
        raise input_error(file, *_explain(error, text.split("\n"))) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(text.find(chr(error.character)), 0)) + 1
        raise input_error(file, line, f"the character U+{error.character:04X} is not allowed") from None


def _event_source(text: str) -> Callable[[], Any]:
    next_event: Callable[[], Any] = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(text).get_event
    return next_event


def _refuse_too_many_entries(text: str, file: str) -> None:
    """Counts traffic entries and events without building them, which would take some GB."""
    start = min((at for key in TOO_MANY_ENTRIES if (at := text.find(key)) >= 0), default=len(text))
    # Each entry but the last is followed by one of these.
    if text.count(",", start) + text.count("\n", start) < MAX_ENTRIES:
        return
    # A list with an entry on each line, as scripts write it, can be counted without parsing.
    for heading in re.finditer(r"(?m)^(traffic|events): *\n( *- )", text):
        after = re.compile(r"\n[^\s#-]").search(text, heading.end())
        if text.count(f"\n{heading[2]}", heading.start(), after and after.start()) > MAX_ENTRIES:
            line = text.count("\n", 0, heading.start()) + 1
            raise input_error(file, line, TOO_MANY_ENTRIES[heading[1]])
    next_event, depth, key, entries = _event_source(text), 0, "", 0
    while (event := next_event()) and depth <= MAX_DEPTH:
        step = _DEPTH_STEPS.get(type(event), 0)
        if depth == 1 and not step:
            key = getattr(event, "value", "")
        elif depth == 1:
            key, entries = key if type(event) is yaml.SequenceStartEvent else "", 0
        elif depth == 2 and step >= 0 and key in TOO_MANY_ENTRIES and (entries := entries + 1) > MAX_ENTRIES:
            raise input_error(file, event.start_mark.line + 1, TOO_MANY_ENTRIES[key])
        depth += step


def _json_as_yaml(text: str) -> str:
    """Rewrites the two things that JSON allows and YAML 1.1 does not: tabs and surrogate pairs."""
    if "\t" in text:
        text = re.sub(r"(?m)^[ \t]+", lambda indent: " " * len(indent[0]), text)
    pair_or_escape = r"(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})|\\."
    return re.sub(pair_or_escape, lambda match: json.loads(f'"{match[1]}"') if match[1] else match[0], text)


def _explain(error: yaml.MarkedYAMLError, lines: list[str]) -> tuple[int, str]:
    last_line = max(len(lines) - (not lines[-1]), 1)
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    start = error.context_mark.line + 1 if error.context_mark else line
    if line > last_line or "simple key" in (error.context or ""):
        line = min(start, last_line)
    message = f"not valid YAML: {error.problem}"
    if error.context and start != line:
        message += f" ({error.context} that starts on line {start})"
    source, nearby = lines[line - 1], lines[max(line - 2, 0) : line]
    if "\t" in source[: len(source) - len(source.lstrip())]:
        message += "; indent with spaces, not tabs"
    elif any("\N{NO-BREAK SPACE}" in text for text in nearby):
        message += "; this line or the one above has a no-break space where a space may be meant"
    elif any(text.lstrip().startswith("//") for text in nearby):
        message += "; a comment starts with #"
    elif source.startswith("```"):
        message += "; remove the Markdown fence"
    elif re.search(r":\s+(>|!=)", source):
        message += '; put a comparison in quotes, like ">= 1Gbit"'
    elif "${" in source:
        message += "; inside [ ] or { }, put a value with ${NAME} in quotes"
    return line, message


class _Builder:
    def __init__(self, text: str, file: str, problems: list[Problem]) -> None:
        self._next_event = _event_source(text)
        self._file = file
        self._problems = problems
        self._anchors: dict[str, tuple[Item, int]] = {}
        self._written_values = 0
        self._aliased_values = 0

    def document(self) -> Item:
        root = Item("", Place(self._file, 1), style="")
        while not isinstance(event := self._next_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                item = self._item(self._next_event(), 0)
                if root.is_null:
                    root = root if item.is_null else item
                elif not item.is_null:
                    self._problems.append(Problem(item.place, "a topology file holds only one document"))
        return root

    def _item(self, event: Any, depth: int, key_line: int = 0) -> Item:
        place = Place(self._file, event.start_mark.line + 1)
        shape = type(event)
        if shape is yaml.AliasEvent:
            return self._alias(event.anchor, place)._replace(key_line=key_line)
        if depth > MAX_DEPTH:
            raise input_error(*place, f"values are nested more than {MAX_DEPTH} deep")
        if event.tag is not None:
            message = f"YAML tags such as {event.tag!r} are not allowed; quote a value that starts with '!'"
            self._problems.append(Problem(place, message))
        values_before = self._written_values + self._aliased_values
        self._written_values += 1
        if shape is yaml.ScalarEvent:
            item = Item(event.value, place, event.style or "", key_line)
        elif shape is yaml.SequenceStartEvent:
            item = Item(self._sequence(depth + 1), place, "", key_line)
        else:
            item = Item(self._mapping(depth + 1), place, "", key_line)
        if event.anchor is not None:
            self._anchors[event.anchor] = (item, self._written_values + self._aliased_values - values_before)
        return item

    def _alias(self, anchor: str, place: Place) -> Item:
        if anchor not in self._anchors:
            raise input_error(*place, f"the alias *{anchor} names no finished anchor before it")
        item, values = self._anchors[anchor]
        self._aliased_values += values
        if self._aliased_values > MAX_ALIASED_VALUES:
            raise input_error(*place, f"aliases expand to more than {MAX_ALIASED_VALUES:,} values")
        return item

    def _sequence(self, depth: int) -> list[Item]:
        items = []
        while type(event := self._next_event()) is not yaml.SequenceEndEvent:
            items.append(self._item(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Item]:
        entries: dict[str, Item] = {}
        merged: dict[str, Item] = {}
        while type(event := self._next_event()) is not yaml.MappingEndEvent:
            key = self._item(event, depth)
            value = self._item(self._next_event(), depth, event.start_mark.line + 1)
            if not isinstance(key.data, str):
                self._problems.append(Problem(value.key_place, "a key cannot be a list or a mapping"))
            elif key.data == "<<" and not key.style:
                self._merge(value, merged)
            elif key.data in entries:
                message = f"the key {key.data!r} is repeated; it is on line {entries[key.data].key_line} too"
                self._problems.append(Problem(value.key_place, message))
            else:
                entries[key.data] = value
        return merged | entries if merged else entries

    def _merge(self, value: Item, merged: dict[str, Item]) -> None:
        for source in value.data if isinstance(value.data, list) else [value]:
            if isinstance(source.data, dict):
                for key, item in source.data.items():
                    merged.setdefault(key, item)
            else:
                self._problems.append(Problem(value.key_place, "<< merges a mapping, or a list of them"))
