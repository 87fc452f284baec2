"""A link's `qdisc`: the name of a discipline, or a mapping with its options."""

import re
from collections.abc import Callable
from typing import Any

from clicknet import units
from clicknet.topology import addresses, names
from clicknet.topology.document import Item
from clicknet.topology.reader import Reader

FIFO = {"type": "fifo"}
_CODEL = {"target_ns": 5_000_000, "interval_ns": 100_000_000, "ecn": True}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "fifo": {},
    "red": {"min": None, "max": None, "probability": 0.1, "ecn": True},
    "codel": _CODEL,
    "fq_codel": _CODEL,
    "wf2q": {"weights": []},
}
# How each option is read, and how it is written.
_OPTIONS: dict[str, tuple[Callable[[str], object], Callable[[Any], object]]] = {
    "min": (lambda text: units.parse_integer(text, 1, 10**9), int),
    "max": (lambda text: units.parse_integer(text, 1, 10**9), int),
    "probability": (units.parse_percentage, units.exact_percentage),
    "ecn": (units.parse_boolean, bool),
    "target": (units.parse_span, units.exact_time),
    "interval": (units.parse_span, units.exact_time),
}


def read(reader: Reader, item: Item, key: str) -> dict[str, Any] | None:
    named = item.data.get("type") if isinstance(item.data, dict) else item
    if named is None:
        reader.problems.add(item.place, f"{key} needs a type, as in {{type: codel, target: 2ms}}")
        return None
    name = "fifo" if named.data == "0" else reader.choice(named, key, _DEFAULTS)
    if name is None:
        return None
    fields = {field.removesuffix("_ns"): field for field in _DEFAULTS[name]}
    qdisc = {"type": name, **_DEFAULTS[name]}
    options = reader.keys(item, key, ("type", *fields)) if isinstance(item.data, dict) else {}
    for option, value in options.items():
        if option == "weights":
            qdisc[option] = _read_weights(reader, value)
        elif option != "type":
            qdisc[fields[option]] = reader.value(value, option, _OPTIONS[option][0])
    if qdisc.get("min") and qdisc.get("max") and qdisc["min"] >= qdisc["max"]:
        reader.problems.add(item.place, f"{key}: min must be below max")
    return qdisc


def write(qdisc: dict[str, Any]) -> object:
    keys = {"type": qdisc["type"]}
    for field, default in _DEFAULTS[qdisc["type"]].items():
        option = field.removesuffix("_ns")
        if qdisc[field] != default and option == "weights":
            keys[option] = {weight["of"]: weight["weight"] for weight in qdisc[field]}
        elif qdisc[field] != default:
            keys[option] = _OPTIONS[option][1](qdisc[field])
    return keys if len(keys) > 1 else keys["type"]


def _read_weights(reader: Reader, item: Item) -> list[dict[str, Any]]:
    """The prefixes of a node are left to the plan."""
    weights = []
    for name, value in reader.entries(item, "weights").items():
        flows = reader.value(Item(name, value.key_place), "weights", _parse_flows)
        weight = reader.value(value, name, lambda text: units.parse_integer(text, 1, 10**6))
        weights.append({**(flows or {}), "weight": weight})
    return weights


def _parse_flows(text: str) -> dict[str, Any]:
    if re.fullmatch("[0-9]+", text):
        return {"of": text, "port": units.parse_integer(text, 1, 65_535), "prefixes": []}
    if "." in text or ":" in text:
        return {"of": text, "port": None, "prefixes": [str(addresses.parse_subnet(text))]}
    return {"of": names.parse_node_name(text), "port": None, "prefixes": []}
