"""Changes to a running lab: the entries of `events`, and what is asked for on demand."""

from collections.abc import Mapping
from typing import NamedTuple

from clicknet import units
from clicknet.errors import Place
from clicknet.topology import names
from clicknet.topology.document import Item, from_python
from clicknet.topology.link_settings import SETTINGS, Ways, read_is_down, read_ways
from clicknet.topology.reader import Reader
from clicknet.topology.traffic import parse_handler

_LINK_KEYS = (*SETTINGS, "reverse", "state")


class LinkChange(NamedTuple):
    ways: Ways
    is_down: bool | None


class Event(NamedTuple):
    """It changes a link, sets a node's state or writes to a node's handlers."""

    at_ns: int
    # The link as it was written, or the node's name.
    target: str
    link: LinkChange | None
    state: str | None
    write: dict[str, str]
    place: Place


def read_link_change(settings: Mapping[str, object]) -> LinkChange:
    """Raises InputError."""
    reader = Reader()
    keys = reader.keys(from_python(settings), "a link", _LINK_KEYS)
    change = LinkChange(read_ways(reader, keys), read_is_down(reader, keys))
    reader.problems.raise_any()
    return change


def read_event(reader: Reader, entry: Item) -> Event | None:
    if not isinstance(entry.data, dict) or ("link" in entry.data) == ("node" in entry.data):
        message = "an event takes a link or a node, as in {at: 1s, link: r1 -- r2, state: down}"
        reader.problems.add(entry.place, message)
        return None
    problems_before, kind = len(reader.problems), "link" if "link" in entry.data else "node"
    keys = reader.keys(
        entry, "an event", ("at", kind, *(_LINK_KEYS if kind == "link" else ("state", "write")))
    )
    if "at" not in keys:
        reader.problems.add(entry.place, "an event needs 'at', its time")
    at_ns = reader.optional(keys, "at", units.parse_time)
    target = reader.value(
        entry.data[kind], kind, names.parse_label if kind == "link" else names.parse_node_name
    )
    link = LinkChange(read_ways(reader, keys), read_is_down(reader, keys)) if kind == "link" else None
    state = (
        reader.choice(keys["state"], "state", ("up", "down", "restart"))
        if "state" in keys and not link
        else None
    )
    write = _read_writes(reader, keys["write"]) if "write" in keys else {}
    if len(reader.problems) == problems_before and not (
        len(keys) > 2 if link else bool(state) != bool(write)
    ):
        wanted = "a setting or a state" if link else "either 'state' or 'write'"
        reader.problems.add(entry.place, f"an event on a {kind} takes {wanted}")
    if at_ns is None or target is None or len(reader.problems) > problems_before:
        return None
    return Event(at_ns, target, link, state, write, entry.place)


def _read_writes(reader: Reader, item: Item) -> dict[str, str]:
    writes = {}
    for name, value in reader.entries(item, "write").items():
        handler = reader.value(Item(name, value.key_place), "write", parse_handler)
        text = "" if value.is_null else reader.raw_text(value, name)
        if handler is not None and text is not None:
            writes[handler] = reader.substitute_in_code(text, (), item.place)
    return writes
