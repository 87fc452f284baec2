"""What a traffic entry's result is expected to show, and the verdict on it."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from clicknet import units

_COMMON_FIELDS = ("sent", "received", "loss", "latency")
FIELDS = {
    "ping": (*_COMMON_FIELDS, "duplicated", "reordered"),
    "pingall": (*_COMMON_FIELDS, "unreachable"),
    "traceroute": (*_COMMON_FIELDS, "hops", "reached"),
    "udp": (*_COMMON_FIELDS, "duplicated", "reordered", "pps", "bps", "outage", "received_by", "sources"),
    "tcp": (
        *_COMMON_FIELDS,
        "bytes",
        "goodput_bps",
        "goodput",
        "retransmitted",
        "completed",
        "outage",
        "received_by",
    ),
    "rfc2544": ("sizes",),
    "read": ("value",),
    "exec": ("exit", "stdout", "stderr"),
}

# What each field holds, by a pattern whose groups are the path to it in a result.
_SHAPES = (
    (r"(sent|received|duplicated|reordered|retransmitted|exit)", "count"),
    (r"(bytes)", "bytes"),
    (r"(hops|unreachable|received_by|sources|sizes)", "length"),
    (r"(received_by)\.([A-Za-z0-9_-]+)", "count"),
    (r"(sources)\.((?:[0-9]{1,3}\.){3}[0-9]{1,3}|[0-9a-f:]{2,39})", "count"),
    (r"(loss)", "loss"),
    (r"(pps)", "pps"),
    (r"(bps|goodput_bps|goodput)", "bps"),
    (r"(sizes)\.(-?[0-9]{1,9})\.(size)", "count"),
    (r"(sizes)\.(-?[0-9]{1,9})\.(pps)", "pps"),
    (r"(sizes)\.(-?[0-9]{1,9})\.(bps)", "bps"),
    (r"(sizes)\.(-?[0-9]{1,9})\.(limited_by)", "name"),
    (r"(latency|outage)(?:_us)?", "time"),
    (r"(latency)(?:_us)?\.(min|mean|p50|p99|max)", "time"),
    (r"(hops|sizes)\.(-?[0-9]{1,9})\.(latency)(?:_us)?", "time"),
    (r"(hops)\.(-?[0-9]{1,9})\.(node|address)", "name"),
    (r"(unreachable)\.(-?[0-9]{1,9})\.([01])", "name"),
    (r"(reached|completed)", "truth"),
    (r"(value|stdout|stderr)", "text"),
)
_PARTS = {
    "latency": "latency.min, .mean, .p50, .p99 or .max",
    "hops": "hops.0.node, .address or .latency",
    "sizes": "sizes.0.size, .pps, .bps, .latency or .limited_by",
    "unreachable": "unreachable.0.0 or unreachable.0.1",
    "received_by": "received_by.NODE",
    "sources": "sources.ADDRESS",
}
_ORDERINGS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


# Or else `1Gbit`, being written to one digit, would equal 510Mbit.
_MOST_ERROR = 0.02


class Expectation(NamedTuple):
    """One comparison of one field. `field` and `expected` are as the user wrote them."""

    field: str
    expected: str
    path: tuple[str, ...]
    holds: str
    comparison: str
    # Text, a truth, or a number in the result's own unit.
    operand: str | float
    # The numbers that count as equal to the operand, where it was written to a precision.
    equal_range: tuple[float, float] | None = None


def parse_expectation(traffic_type: str, field: str, expected: str) -> Expectation:
    """Raises ValueError unless the type of traffic has that field, and `expected` suits it."""
    path, holds = _locate(traffic_type, field)
    text = expected.strip()
    sign = next((sign for sign in ("<=", ">=", "!=", "==", "<", ">", "=", "~") if text.startswith(sign)), "")
    comparison = "==" if sign in ("", "=") else sign
    text = text.removeprefix(sign).strip()
    operand: str | float = text
    equal_range = None
    if comparison == "~":
        _check_pattern(text)
    elif comparison in _ORDERINGS and holds in ("name", "truth"):
        raise ValueError(f"{comparison} compares numbers, and this field is not one")
    elif holds == "truth":
        operand = units.parse_boolean(text)
    elif holds == "text" and comparison in _ORDERINGS:
        number = _number_in(text)
        if number is None:
            raise ValueError(f"{text!r} is not a number; to compare text, write '== {expected.strip()}'")
        operand = number
    elif holds == "bytes" and not text.isdigit():
        operand = units.parse_bytes(text)
    elif holds in ("count", "length", "bytes"):
        operand = 0 if (holds, text) == ("length", "[]") else units.parse_integer(text, 0, 2**64 - 1)
    elif holds not in ("name", "text"):
        quantity = _measured(holds, text, in_microseconds="_us" in field)
        operand = quantity.value()
        if operand and (holds, operand) != ("loss", 1):
            equal_range = (
                max(quantity.value(-1), operand * (1 - _MOST_ERROR)),
                min(quantity.value(+1), operand * (1 + _MOST_ERROR)),
            )
    return Expectation(field, expected, path, holds, comparison, operand, equal_range)


def judge(
    expectations: Iterable[Expectation], result: Mapping[str, Any], overloaded: bool
) -> list[dict[str, Any]]:
    """The expectations that `result` does not meet, each as `{field, expected, actual}`."""
    failed = []
    for expectation in expectations:
        seen = observe(expectation, result)
        distorted = overloaded and expectation.holds in ("time", "pps", "bps")
        if seen["actual"] is None or distorted or not _is_met(expectation, seen["actual"]):
            failed.append(seen)
    return failed


def observe(expectation: Expectation, result: Mapping[str, Any]) -> dict[str, Any]:
    actual = _look_up(result, expectation.path)
    if isinstance(actual, list | tuple | dict) and expectation.comparison != "~":
        actual = len(actual)
    return {"field": expectation.field, "expected": expectation.expected, "actual": actual}


def _locate(traffic_type: str, field: str) -> tuple[tuple[str, ...], str]:
    head = field.partition(".")[0].removesuffix("_us")
    if head not in FIELDS[traffic_type]:
        raise ValueError(f"{traffic_type} has no such result; it has {', '.join(FIELDS[traffic_type])}")
    for pattern, holds in _SHAPES:
        if match := re.fullmatch(pattern, field):
            path = ("goodput_bps",) if field == "goodput" else match.groups()
            if holds == "time":
                path = tuple(f"{step}_us" if step in ("latency", "outage") else step for step in path)
            return (("latency_us", "mean") if path == ("latency_us",) else path), holds
    raise ValueError(f"there is no such result; write {_PARTS.get(head, head)}")


def _check_pattern(pattern: str) -> None:
    if not pattern:
        raise ValueError("~ needs a regular expression after it")
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None


def _measured(holds: str, text: str, in_microseconds: bool) -> units.Quantity:
    if holds == "loss":
        return units.percentage_quantity(text)
    # A bare number is clear enough where the field's name gives the unit.
    if (holds != "time" or in_microseconds) and _number_in(text) is not None:
        return units.split_quantity(text, "a number", "500")[0]
    if holds == "time":
        return units.time_quantity(text).times(1, 1000)
    return units.rate_quantity(text) if holds == "bps" else units.packet_rate_quantity(text)


def _number_in(text: str) -> float | None:
    if re.fullmatch(r"[+-]?[0-9]{1,30}", text):
        return int(text)  # A float would lose the last digits of a 64-bit counter.
    if re.fullmatch(r"[+-]?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(?:[eE][+-]?[0-9]{1,2})?", text):
        return float(text)
    return None


def _look_up(result: Mapping[str, Any], path: tuple[str, ...]) -> Any:
    value: Any = result
    for depth, step in enumerate(path):
        if isinstance(value, Mapping):
            is_tally = depth == 1 and path[0] in ("received_by", "sources")
            value = value.get(step, 0 if is_tally else None)
        elif isinstance(value, list | tuple) and -len(value) <= int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def _is_met(expectation: Expectation, actual: Any) -> bool:
    comparison, operand = expectation.comparison, expectation.operand
    text = str(actual).strip()
    if comparison == "~":
        return re.search(str(operand), text, re.MULTILINE) is not None
    number = _number_in(text) if isinstance(actual, str) else actual
    if isinstance(operand, str):
        same_number = expectation.holds == "text" and number is not None and number == _number_in(operand)
        equal = text == operand or same_number
    elif number is None:
        return False
    elif comparison in _ORDERINGS:
        return _ORDERINGS[comparison](number, operand)
    else:
        low, high = expectation.equal_range or (operand, operand)
        equal = low <= number <= high
    return equal == (comparison == "==")
