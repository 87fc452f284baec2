"""What a link does to packets, in each direction."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypedDict, cast

from clicknet import units
from clicknet.topology.document import Item, from_python
from clicknet.topology.reader import Reader

DEFAULT_MTU = 1500
MAX_MTU = 9000

WAY_KEYS = ("rate", "delay", "queue", "loss", "mtu", "qdisc")
LATER_KEYS = (
    *("jitter", "distribution", "burst_loss", "ber", "duplicate", "reorder", "corrupt"),
    *("phantom", "capture"),
)
_Queue = dict[Literal["packets", "bytes"], int]
_UNSET = {"rate_bps": 0, "delay_ns": 0, "queue": {"packets": 1000}, "loss": 0.0, "mtu": DEFAULT_MTU}


class Way(TypedDict, total=False):
    """One direction of a link. A key that is not set is left out."""

    rate_bps: int
    delay_ns: int
    queue: _Queue
    loss: float
    mtu: int


class Ways(NamedTuple):
    forward: Way
    reverse: Way

    def overridden_by(self, other: "Ways") -> "Ways":
        forward, reverse = self.forward | other.forward, self.reverse | other.reverse
        if not forward.keys() <= reverse.keys():
            # A file can override a forward setting in reverse but not unset it, so it is spelled out.
            reverse = cast(Way, {key: _UNSET[key] for key in forward}) | reverse
        return Ways(forward, reverse)


def read_link_settings(settings: Mapping[str, object]) -> tuple[Way, Way]:
    """Checks a change to a running link, and returns what it sets forward and in reverse.

    A rate of zero stands for no limit. Raises InputError.
    """
    reader = Reader()
    keys = reader.keys(from_python(settings), "a link", (*WAY_KEYS, "reverse", "state"), LATER_KEYS)
    forward, reverse = read_ways(reader, keys)
    reader.problems.raise_any()
    return forward, reverse


def read_ways(reader: Reader, keys: dict[str, Item]) -> Ways:
    if "state" in keys:
        reader.choice(keys["state"], "state", ("up",), later=("down",))
    both = _read_way(reader, keys)
    if "reverse" not in keys:
        return Ways(both, both.copy())
    return Ways(both, both | _read_way(reader, reader.keys(keys["reverse"], "reverse", WAY_KEYS, LATER_KEYS)))


def _read_way(reader: Reader, keys: dict[str, Item]) -> Way:
    way: Way = {}
    if "rate" in keys and (rate := reader.value(keys["rate"], "rate", units.parse_rate)) is not None:
        way["rate_bps"] = rate
    if "delay" in keys and (delay := reader.value(keys["delay"], "delay", units.parse_time)) is not None:
        way["delay_ns"] = delay
    if "queue" in keys and (queue := reader.value(keys["queue"], "queue", _parse_queue)) is not None:
        way["queue"] = queue
    if "loss" in keys and (loss := reader.value(keys["loss"], "loss", units.parse_percentage)) is not None:
        way["loss"] = loss
    if "mtu" in keys and (mtu := reader.value(keys["mtu"], "mtu", _parse_mtu)) is not None:
        way["mtu"] = mtu
    if "qdisc" in keys:
        reader.choice(keys["qdisc"], "qdisc", ("fifo",), later=("red", "codel", "fq_codel", "wf2q"))
    return way


def _parse_queue(text: str) -> _Queue:
    unit = units.split_quantity(text, "a queue's length", "100 (packets) or 64kB")[1]
    if re.fullmatch(r"(?i)|p|pkts?|packets?", unit):
        return {"packets": units.parse_integer(text.removesuffix(unit), 1, 10**9)}
    size = units.parse_bytes(text)
    if size < 64:
        raise ValueError(f"{text} has no room for the smallest frame, of 64 bytes")
    return {"bytes": size}


def _parse_mtu(text: str) -> int:
    return units.parse_integer(text, 68, MAX_MTU)  # IPv4 needs 68 (RFC 791).
