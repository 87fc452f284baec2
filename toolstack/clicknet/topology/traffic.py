"""Traffic entries, and how they are read."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from clicknet import units
from clicknet.errors import Place
from clicknet.expect import FIELDS, Expectation, parse_expectation
from clicknet.topology import names
from clicknet.topology.document import Item, from_python
from clicknet.topology.link_settings import DEFAULT_MTU, MAX_MTU
from clicknet.topology.nodes import parse_destination
from clicknet.topology.programs import read_command
from clicknet.topology.reader import Problems, Reader, elsewhere, one_or_many

# The Ethernet header and the frame check sequence, which `size` counts and an MTU does not.
FRAME_OVERHEAD = 18
MIN_SIZE = 64
MAX_STANDARD_SIZE = DEFAULT_MTU + FRAME_OVERHEAD
# The stamp does not fit a smaller frame of IPv6.
MIN_SIZE6 = 84
MIN_WINDOW = 9000
RFC2544_SIZES = (64, 128, 256, 512, 1024, 1280, 1518)

_PING = {"count": 3, "interval_ns": 100_000_000, "size": 102, "ttl": 255, "ipv6": False}
DEFAULTS: dict[str, dict[str, Any]] = {
    "ping": _PING,
    "traceroute": _PING,
    "pingall": {"size": 102, "ipv6": False},
    "udp": {
        "size": 1518,
        "ttl": 255,
        "port": 5001,
        "flows": 1,
        "payload": "",
        "rate": "max",
        "count": None,
        "duration_ns": 1_000_000_000,
        "pattern": "constant",
        "on_ns": None,
        "off_ns": None,
        "ipv6": False,
    },
    "tcp": {
        "bytes": None,
        "duration_ns": 1_000_000_000,
        "port": 5001,
        "congestion": "cubic",
        "window": 4 << 20,
        "ipv6": False,
    },
    "rfc2544": {
        "sizes": None,
        "trial_ns": 2_000_000_000,
        "tolerance": 0.0,
        "bidirectional": False,
        "rate": "max",
        "port": 5001,
        "flows": 1,
        "ipv6": False,
    },
    "read": {"handler": None},
    "exec": {"run": None},
}
# These happen on one `node`, and the others go `from` one.
ON_A_NODE = ("read", "exec")
_USUAL_PROGRAM_TIME_NS = 60 * 10**9
_CHOICES = {"pattern": ("constant", "poisson"), "congestion": ("cubic", "reno")}
_COMMON_KEYS = ("type", "name", "start", "after", "timeout", "expect")
_REQUIRED_KEYS = {"pingall": (), "read": ("node", "handler"), "exec": ("node", "run")}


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

    @property
    def time_limit_ns(self) -> int | None:
        """Packets have a limit of their own, which counts from the last that is sent."""
        return self.timeout_ns or (_USUAL_PROGRAM_TIME_NS if self.type == "exec" else None)

    def place_of(self, key: str) -> Place:
        """Where a key was written, or else the entry."""
        key = source_key(self.type) if key == "from" else key
        return Place(self.place.file, self.key_lines.get(key, self.place.line))


def source_key(traffic_type: str) -> str:
    return "node" if traffic_type in ON_A_NODE else "from"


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
    traffic_type = reader.choice(entry.data["type"], "traffic type", DEFAULTS)
    if traffic_type is None:
        return None
    required = _REQUIRED_KEYS.get(traffic_type, ("from", "to"))
    own_keys = [setting.removesuffix("_ns") for setting in DEFAULTS[traffic_type]]
    keys = reader.keys(entry, "traffic", dict.fromkeys((*required, *own_keys, *_COMMON_KEYS)))
    if missing := [key for key in required if key not in keys]:
        reader.problems.add(entry.place, f"{traffic_type} needs {' and '.join(map(repr, missing))}")

    return Traffic(
        traffic_type,
        reader.optional(keys, source_key(traffic_type), names.parse_node_name),
        reader.optional(keys, "to", parse_destination),
        reader.optional(keys, "name", names.parse_label),
        reader.optional(keys, "after", names.parse_label),
        reader.optional(keys, "start", units.parse_time),
        reader.optional(keys, "timeout", units.parse_span),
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
            settings[setting] = _read_setting(reader, traffic_type, key, keys[key])
    amount = "bytes" if traffic_type == "tcp" else "count"
    if amount in keys and "duration_ns" in settings:
        settings["duration_ns"] = None
        if "duration" in keys:
            reader.problems.add(keys["duration"].place, f"give {amount} or duration, not both")
    if traffic_type == "udp":
        _check_udp(reader, settings, keys)
    return settings


def _read_setting(reader: Reader, traffic_type: str, key: str, item: Item) -> object:
    if key in _CHOICES:
        return reader.choice(item, key, _CHOICES[key])
    if key == "run":
        return read_command(reader, item, key)
    if key == "sizes":
        if item.data == []:
            reader.problems.add(item.place, "sizes needs at least one size")
        return [reader.value(size, key, _parse_size) for size in one_or_many(item)]
    if (traffic_type, key) == ("udp", "size"):
        return reader.value(item, key, lambda text: "imix" if text.lower() == "imix" else _parse_size(text))
    return reader.value(item, key, _PARSERS[key])


def _check_udp(reader: Reader, settings: dict[str, Any], keys: dict[str, Item]) -> None:
    if "payload" in keys and settings["size"]:
        needed, size = len(settings["payload"].encode()) + MIN_SIZE, settings["size"]
        if needed > (MIN_SIZE if size == "imix" else size):
            message = f"this payload needs a size of at least {needed}, and the size is {size}"
            reader.problems.add(keys["payload"].place, message)
    periods = [key for key in ("on", "off") if key in keys]
    if len(periods) == 1:
        reader.problems.add(keys[periods[0]].place, "give both on and off")
    uneven = periods + ["pattern"] * (settings["pattern"] == "poisson")
    if uneven and settings["rate"] == "max":
        reader.problems.add(
            keys[uneven[0]].place, f"with {uneven[0]!r} the traffic needs a rate other than max"
        )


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


def _parse_size(text: str) -> int:
    return units.parse_integer(text, MIN_SIZE, MAX_MTU + FRAME_OVERHEAD)


def _parse_amount(text: str, least: int, most: int) -> int:
    """Bytes, with a unit or without."""
    has_unit = bool(units.split_quantity(text, "a size", "10MB")[1])
    return units.parse_integer(str(units.parse_bytes(text)) if has_unit else text, least, most)


def _parse_rate(text: str) -> str | dict[str, float]:
    if text.lower() == "max":
        return "max"
    in_packets = text.lower().endswith("pps")
    rate = units.parse_packet_rate(text) if in_packets else units.parse_rate(text)
    if not rate:
        raise ValueError("it must be more than zero; 'max' is as fast as the lab can carry")
    return {"pps" if in_packets else "bps": rate}


def parse_handler(text: str) -> str:
    if not re.match(r"[\w@/.]", text) or not text.isprintable():
        raise ValueError(f"{text!r} is not a handler, such as counter.count")
    return text


_PARSERS: dict[str, Callable[[str], object]] = {
    "count": lambda text: units.parse_integer(text, 1, 10**12),
    "interval": units.parse_time,
    "size": _parse_size,
    "ttl": lambda text: units.parse_integer(text, 1, 255),
    "port": lambda text: units.parse_integer(text, 1, 65_535),
    "flows": lambda text: units.parse_integer(text, 1, 65_535),
    "rate": _parse_rate,
    "duration": units.parse_span,
    "handler": parse_handler,
    "on": units.parse_span,
    "off": units.parse_span,
    "ipv6": units.parse_boolean,
    "bytes": lambda text: _parse_amount(text, 1, 10**12),
    "window": lambda text: _parse_amount(text, MIN_WINDOW, 256 << 20),
    "trial": units.parse_span,
    "tolerance": units.parse_percentage,
    "bidirectional": units.parse_boolean,
}
