"""What a link does to packets, in each direction."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from clicknet import units
from clicknet.topology import burst_loss, qdisc, trace
from clicknet.topology.document import Item
from clicknet.topology.reader import Reader

DEFAULT_MTU = 1500
MAX_MTU = 9000
# What a link's rate counts beside each frame.
PREAMBLE_AND_GAP = 20

# One direction of a link, by the fabric's fields. A field that is not set is left out.
Way = dict[str, Any]


class Setting(NamedTuple):
    field: str
    unset: object
    read: Callable[[Reader, Item, str], Any]
    # The value for a topology file.
    write: Callable[[Any], object]


def _scalar(parse: Callable[[str], object]) -> Callable[[Reader, Item, str], Any]:
    return lambda reader, item, key: reader.value(item, key, parse)


def _percentage(field: str) -> Setting:
    return Setting(field, 0.0, _scalar(units.parse_percentage), units.exact_percentage)


def _parse_queue(text: str) -> dict[str, int]:
    number, unit = units.split_quantity(text, "a queue's length", "100 (packets) or 64kB")
    if not number.digits and not unit:
        return {"packets": 1000}
    if re.fullmatch(r"(?i)|p|pkts?|packets?", unit):
        return {"packets": units.parse_integer(text.removesuffix(unit), 1, 10**9)}
    size = units.parse_bytes(text)
    if size < 64:
        raise ValueError(f"{text} has no room for the smallest frame, of 64 bytes")
    return {"bytes": size}


def _parse_mtu(text: str) -> int:
    return DEFAULT_MTU if text == "0" else units.parse_integer(text, 68, MAX_MTU)  # IPv4 needs 68 (RFC 791).


def _read_distribution(reader: Reader, item: Item, key: str) -> str | None:
    return "uniform" if item.data == "0" else reader.choice(item, key, ("uniform", "normal", "pareto"))


SETTINGS = {
    "rate": Setting("rate_bps", 0, _scalar(units.parse_rate), units.exact_rate),
    "trace": Setting("trace", None, trace.read, lambda read: read["file"] if read else 0),
    "queue": Setting(
        "queue",
        {"packets": 1000},
        _scalar(_parse_queue),
        lambda queue: queue.get("packets") or f"{queue['bytes']}B",
    ),
    "qdisc": Setting("qdisc", qdisc.FIFO, qdisc.read, qdisc.write),
    "delay": Setting("delay_ns", 0, _scalar(units.parse_time), units.exact_time),
    "jitter": Setting("jitter_ns", 0, _scalar(units.parse_time), units.exact_time),
    "distribution": Setting("distribution", "uniform", _read_distribution, str),
    "loss": _percentage("loss"),
    "burst_loss": Setting("burst_loss", None, burst_loss.read, burst_loss.write),
    "ber": Setting("ber", 0.0, _scalar(units.parse_probability), repr),
    "duplicate": _percentage("duplicate"),
    "reorder": _percentage("reorder"),
    "corrupt": _percentage("corrupt"),
    "phantom": Setting("phantom_bps", 0, _scalar(units.parse_rate), units.exact_rate),
    "mtu": Setting("mtu", DEFAULT_MTU, _scalar(_parse_mtu), int),
}
UNSET = {setting.field: setting.unset for setting in SETTINGS.values()}


class Ways(NamedTuple):
    forward: Way
    reverse: Way

    def overridden_by(self, other: "Ways") -> "Ways":
        forward, reverse = self.forward | other.forward, self.reverse | other.reverse
        if not forward.keys() <= reverse.keys():
            # A file can override a forward setting in reverse but not unset it, so it is spelled out.
            reverse = {field: UNSET[field] for field in forward} | reverse
        return Ways(forward, reverse)


def read_ways(reader: Reader, keys: dict[str, Item]) -> Ways:
    both = _read_way(reader, keys)
    if "reverse" not in keys:
        return Ways(both, both.copy())
    return Ways(both, both | _read_way(reader, reader.keys(keys["reverse"], "reverse", SETTINGS)))


def read_is_down(reader: Reader, keys: dict[str, Item]) -> bool | None:
    state = reader.choice(keys["state"], "state", ("up", "down")) if "state" in keys else None
    return None if state is None else state == "down"


def written(way: Way) -> dict[str, object]:
    """The keys that would give `way`."""
    return {key: write(way[field]) for key, (field, _, _, write) in SETTINGS.items() if field in way}


def both_written(forward: dict[str, object], reverse: dict[str, object]) -> dict[str, object]:
    """The keys of a link, from those of its two directions: under `reverse` goes only what differs."""
    return forward | {"reverse": {key: value for key, value in reverse.items() if forward.get(key) != value}}


def _read_way(reader: Reader, keys: dict[str, Item]) -> Way:
    way, problems_before = {}, len(reader.problems)
    for key, item in keys.items():
        if key in SETTINGS:
            way[SETTINGS[key].field] = SETTINGS[key].read(reader, item, key)
    return way if len(reader.problems) == problems_before else {}
