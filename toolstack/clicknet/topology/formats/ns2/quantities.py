"""Numbers as ns reads them, and as our keys take them. Parsers raise ValueError."""

import math
import re

_NUMBER = re.compile(r"\s*([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)\s*([A-Za-z]*)\s*")
_LARGEST = 1e18
_SECONDS = {
    prefix + unit: scale
    for prefix, scale in {"": 1, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12}.items()
    for unit in ("", "s", "sec")
}
_BITS = {
    prefix + unit: scale * bits
    for prefix, scale in {"": 1, "k": 1e3, "K": 1e3, "m": 1e6, "M": 1e6, "g": 1e9, "G": 1e9}.items()
    for unit, bits in {"": 1, "b": 1, "bps": 1, "B": 8, "Bps": 8}.items()
}


def number(text: str) -> float:
    return _scaled(text, "a number", {"": 1})


def fraction(text: str) -> float:
    if (value := number(text)) > 1:
        raise ValueError(f"{text!r} is not a share from 0 to 1")
    return value


def seconds(text: str) -> float:
    return _scaled(text, "a time such as 10ms", _SECONDS)


def bits_per_second(text: str) -> float:
    if not (rate := _scaled(text, "a bandwidth such as 1.5Mb", _BITS)):
        raise ValueError("a bandwidth must be more than 0")
    return rate


def is_true(text: str) -> bool:
    return text.lower() not in ("0", "false", "f")


def as_time(seconds: float) -> str:
    return f"{round(seconds * 1e9)}ns"


def as_rate(bits_per_second: float) -> str:
    return f"{max(1, round(bits_per_second))}bit"


def as_percentage(fraction: float) -> str:
    return f"{100 * fraction:.12g}%"


def _scaled(text: str, what: str, scales: dict[str, float]) -> float:
    match = _NUMBER.fullmatch(text[:100])
    value = float(match[1]) * scales[match[2]] if match and match[2] in scales else math.nan
    if not 0 <= value < _LARGEST:
        fault = "is not" if math.isnan(value) else "is out of range for"
        raise ValueError(f"{text[:40]!r} {fault} {what}")
    return value
