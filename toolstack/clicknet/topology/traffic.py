"""Traffic entries, and how they are read."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from clicknet import units
from clicknet.errors import Place
from clicknet.expect import FIELDS, Expectation, parse_expectation
from clicknet.topology import names
from clicknet.topology.document import Item, from_python
from clicknet.topology.link_settings import MAX_MTU
from clicknet.topology.nodes import parse_destination
from clicknet.topology.reader import Problems, Reader, elsewhere, one_or_many

T = TypeVar("T")

# The Ethernet header and the frame check sequence, which `size` counts and an MTU does not.
FRAME_OVERHEAD = 18
MIN_SIZE = 64

_PING = {"count": 3, "interval_ns": 100_000_000, "size": 102, "ttl": 255}
DEFAULTS: dict[str, dict[str, Any]] = {
    "ping": _PING,
    "traceroute": _PING,
    "pingall": {"size": 102},
    "udp": {
        "size": 1518,
        "ttl": 255,
        "port": 5001,
        "flows": 1,
        "payload": "",
        "rate": "max",
        "count": None,
        "duration_ns": 1_000_000_000,
    },
    "read": {"handler": None},
}
_LATER_TYPES = ("tcp", "rfc2544", "exec")
_COMMON_KEYS = ("type", "name", "start", "after", "timeout", "expect")
_REQUIRED_KEYS = {"pingall": (), "read": ("node", "handler")}


class Traffic(NamedTuple):
    """One entry. `settings` holds the keys of its type, with their defaults filled in."""

    type: str
    source: str | None
    to: str | None
    name: str | None
    after: str | None
    start_ns: int | None
    timeout_ns: int | None
    settings: dict[str, Any]
    expect: tuple[Expectation, ...]
    place: Place
    key_lines: Mapping[str, int] = {}

    def place_of(self, key: str) -> Place:
        """Where a key was written, or else the entry."""
        key = "node" if (self.type, key) == ("read", "from") else key
        return Place(self.place.file, self.key_lines.get(key, self.place.line))


def read_traffic(keys: Mapping[str, object]) -> Traffic:
    """Traffic on demand, from the keys of an entry in a topology file. Raises InputError."""
    reader = Reader()
    traffic = read_entry(reader, from_python(keys))
    reader.problems.raise_any()
    assert traffic is not None
    return traffic


def read_entry(reader: Reader, entry: Item) -> Traffic | None:
    if not isinstance(entry.data, dict) or "type" not in entry.data:
        reader.problems.add(entry.place, "traffic needs a type, as in {type: ping, from: h1, to: h2}")
        return None
    traffic_type = reader.choice(entry.data["type"], "traffic type", DEFAULTS, _LATER_TYPES)
    if traffic_type is None:
        return None
    required = _REQUIRED_KEYS.get(traffic_type, ("from", "to"))
    own_keys = [setting.removesuffix("_ns") for setting in DEFAULTS[traffic_type]]
    keys = reader.keys(entry, "traffic", dict.fromkeys((*required, *own_keys, *_COMMON_KEYS)))
    if missing := [key for key in required if key not in keys]:
        reader.problems.add(entry.place, f"{traffic_type} needs {' and '.join(map(repr, missing))}")

    def optional(key: str, parse: Callable[[str], T]) -> T | None:
        return reader.value(keys[key], key, parse) if key in keys else None

    return Traffic(
        traffic_type,
        optional("node" if traffic_type == "read" else "from", names.parse_node_name),
        optional("to", parse_destination),
        optional("name", names.parse_label),
        optional("after", names.parse_label),
        optional("start", units.parse_time),
        optional("timeout", _parse_span),
        _read_settings(reader, traffic_type, keys),
        tuple(_read_expectations(reader, traffic_type, keys["expect"], "")) if "expect" in keys else (),
        entry.place,
        {key: item.key_line for key, item in keys.items()},
    )


def find_predecessors(entries: Sequence[Traffic], problems: Problems) -> list[int | None]:
    """For each entry, the position of the one that it comes `after`."""
    named: dict[str, int] = {}
    for position, entry in enumerate(entries):
        if entry.name is not None and named.setdefault(entry.name, position) != position:
            first = entries[named[entry.name]].place_of("name")
            problems.add(
                entry.place_of("name"), f"there is already traffic named {entry.name!r}{elsewhere(first)}"
            )
    predecessors = [None if entry.after is None else named.get(entry.after) for entry in entries]
    for entry, before in zip(entries, predecessors, strict=True):
        if entry.after is not None and before is None:
            problems.unknown(entry.place_of("after"), "traffic name", entry.after, named)
        elif before is not None and _runs_at_the_end(entries[before]):
            problems.add(
                entry.place_of("after"), f"nothing comes after {entry.after!r}, a read with no start or after"
            )

    reached_from: dict[int, int] = {}
    for start in range(len(entries)):
        at: int | None = start
        while at is not None and at not in reached_from:
            reached_from[at] = start
            at = predecessors[at]
        if at is not None and reached_from[at] == start:
            message = f"'after' forms a cycle: {entries[at].name!r} waits for itself"
            problems.add(entries[at].place_of("after"), message)
    return predecessors


def _runs_at_the_end(entry: Traffic) -> bool:
    return entry.type == "read" and entry.start_ns is None and entry.after is None


def _read_settings(reader: Reader, traffic_type: str, keys: dict[str, Item]) -> dict[str, Any]:
    settings = dict(DEFAULTS[traffic_type])
    for setting in settings:
        key = setting.removesuffix("_ns")
        if key == "payload" and key in keys:
            settings[key] = reader.text(keys[key], key) or ""
        elif key in keys:
            settings[setting] = reader.value(keys[key], key, _PARSERS[key])
    if traffic_type == "udp" and "count" in keys:
        settings["duration_ns"] = None
        if "duration" in keys:
            reader.problems.add(keys["duration"].place, "give count or duration, not both")
    if "payload" in keys and settings["size"]:
        needed = len(settings["payload"].encode()) + MIN_SIZE
        if needed > settings["size"]:
            message = f"this payload needs a size of at least {needed}, and the size is {settings['size']}"
            reader.problems.add(keys["payload"].place, message)
    return settings


def _read_expectations(reader: Reader, traffic_type: str, item: Item, prefix: str) -> Iterator[Expectation]:
    for key, value in reader.entries(item, "expect").items():
        written = reader.substitute(key, value.key_place)
        if written is None:
            continue
        field = prefix + written
        head = field.partition(".")[0].removesuffix("_us")
        if head not in FIELDS[traffic_type]:
            reader.problems.unknown(value.key_place, f"{traffic_type} result", head, FIELDS[traffic_type])
        elif isinstance(value.data, dict) and value.data and field.count(".") < 2:
            yield from _read_expectations(reader, traffic_type, value, field + ".")
        else:
            for comparison in one_or_many(value) or [value._replace(data="[]")]:
                expected = reader.text(comparison, field)
                try:
                    if expected is not None:
                        yield parse_expectation(traffic_type, field, expected)
                except ValueError as error:
                    reader.problems.add(comparison.place, f"{field}: {error}")


def _parse_span(text: str) -> int:
    span = units.parse_time(text)
    if not span:
        raise ValueError("it must be longer than zero")
    return span


def _parse_rate(text: str) -> str | dict[str, float]:
    if text.lower() == "max":
        return "max"
    in_packets = text.lower().endswith("pps")
    rate = units.parse_packet_rate(text) if in_packets else units.parse_rate(text)
    if not rate:
        raise ValueError("it must be more than zero; 'max' is as fast as the lab can carry")
    return {"pps" if in_packets else "bps": rate}


def _parse_handler(text: str) -> str:
    if not re.match(r"[\w@/.]", text) or not text.isprintable():
        raise ValueError(f"{text!r} is not a handler, such as counter.count")
    return text


_PARSERS: dict[str, Callable[[str], object]] = {
    "count": lambda text: units.parse_integer(text, 1, 10**12),
    "interval": units.parse_time,
    "size": lambda text: units.parse_integer(text, MIN_SIZE, MAX_MTU + FRAME_OVERHEAD),
    "ttl": lambda text: units.parse_integer(text, 1, 255),
    "port": lambda text: units.parse_integer(text, 1, 65_535),
    "flows": lambda text: units.parse_integer(text, 1, 65_535),
    "rate": _parse_rate,
    "duration": _parse_span,
    "handler": _parse_handler,
}
