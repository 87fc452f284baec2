"""Quantities as people write them. Every parser raises ValueError with a message for the user."""

import re
from typing import NamedTuple

MAX_TIME_NS = 365 * 86_400 * 10**9
MAX_RATE_BPS = 10**15

_QUANTITY = re.compile(
    r"([+-]?)(?=\.?[0-9])([0-9]{1,30}(?:_[0-9]{3}){0,9})?(?:\.([0-9]{0,30}))?(?:[eE]([+-]?[0-9]{1,3}))?\s*(.*)",
    re.DOTALL,
)
_PREFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12, "ki": 2**10, "mi": 2**20, "gi": 2**30}
_NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "min": 60 * 10**9, "h": 3600 * 10**9}
_TIME_UNITS = ((10**9, "s"), (10**6, "ms"), (10**3, "us"), (1, "ns"))
_RATE_UNITS = ((10**12, "Tbit"), (10**9, "Gbit"), (10**6, "Mbit"), (10**3, "kbit"), (1, "bit"))


class Quantity(NamedTuple):
    """An exact amount with the precision that it was written to: `digits` steps of `step / divisor`."""

    digits: int
    step: int
    divisor: int

    def times(self, factor: int, divisor: int = 1) -> "Quantity":
        return Quantity(self.digits, self.step * factor, self.divisor * divisor)

    def rounded(self) -> int:
        return (2 * self.digits * self.step + self.divisor) // (2 * self.divisor)

    def value(self, half_steps: int = 0) -> float:
        """The amount, moved by a number of halves of its last digit."""
        return (2 * self.digits + half_steps) * self.step / (2 * self.divisor)


def split_quantity(text: str, what: str, example: str) -> tuple[Quantity, str]:
    """The number, and the unit after it. `what` and `example` are for the message."""
    match = _QUANTITY.fullmatch(text.strip())
    if not match:
        raise ValueError(f"{text!r} is not {what}; write it like {example}")
    sign, whole, fraction, exponent, unit = match.groups("")
    if unit.startswith(","):
        raise ValueError(f"{text!r} has a comma; write 1.5 for a fraction and 1500 for thousands")
    digits = int(whole + fraction)
    if sign == "-" and digits:
        raise ValueError(f"{text!r} is negative")
    power = int(exponent or 0) - len(fraction)
    if power > 60:
        raise ValueError(f"{text!r} is too large")
    return Quantity(digits, 10 ** max(power, 0), 10 ** max(-power, 0)), unit


def time_quantity(text: str) -> Quantity:
    """A time in nanoseconds."""
    number, unit = split_quantity(text, "a time", "20ms")
    if not unit:
        return _bare(number, text, "ms", "s")
    # Case folding turns the micro sign into the Greek letter.
    name = re.sub(r"sec(?:ond)?s?$", "s", unit.casefold().replace("\N{GREEK SMALL LETTER MU}", "u"))
    if name not in _NANOSECONDS:
        raise ValueError(f"{text!r} is not a time; the units are {', '.join(_NANOSECONDS)}")
    return number.times(_NANOSECONDS[name])


def rate_quantity(text: str) -> Quantity:
    """A rate in bits per second."""
    number, unit = split_quantity(text, "a rate", "10Gbit")
    if not unit:
        return _bare(number, text, "Mbit", "Gbit")
    match = re.fullmatch(r"(?ai)([kmg]i|[kmgt]?)(?:bits?(?:/s|/sec|ps)?|(b|bytes?)(/s|/sec|ps))", unit)
    if not match:
        raise ValueError(f"{text!r} is not a rate; write it like 10Gbit, 10Gbps or, for bytes, 10MB/s")
    prefix, letter, per_second = match.groups("")
    if letter + per_second == "BPS":
        raise ValueError(f"{text!r} could be bits or bytes; write {prefix}bit or {prefix}B/s")
    return number.times(_PREFIXES[prefix.lower()] * (1 if letter in ("", "b") else 8))


def packet_rate_quantity(text: str) -> Quantity:
    """A rate in packets per second."""
    number, unit = split_quantity(text, "a packet rate", "10kpps")
    if not unit:
        return _bare(number, text, "pps", "kpps")
    if unit.lower() not in ("pps", "kpps", "mpps", "gpps"):
        raise ValueError(f"{text!r} is not a packet rate; the units are pps, kpps, Mpps")
    return number.times(_PREFIXES[unit.lower().removesuffix("pps")])


def percentage_quantity(text: str) -> Quantity:
    """A percentage, as a fraction from 0 to 1."""
    number, unit = split_quantity(text, "a percentage", "1%")
    if not unit:
        return _bare(number, text, "%")
    if unit != "%":
        raise ValueError(f"{text!r} is not a percentage; write it like 1%")
    if number.value() > 100:
        raise ValueError(f"{text!r} is more than 100%")
    return number.times(1, 100)


def parse_time(text: str) -> int:
    """Nanoseconds, from a time such as `20ms`."""
    return _whole(time_quantity(text), text, "1ns", MAX_TIME_NS, "a year")


def parse_rate(text: str) -> int:
    """Bits per second, from a rate such as `10Gbit` or `5MB/s`."""
    return _whole(rate_quantity(text), text, "1bit", MAX_RATE_BPS, "1000Tbit")


def parse_packet_rate(text: str) -> float:
    """Packets per second, from a rate such as `10kpps`."""
    rate = packet_rate_quantity(text).value()
    if rate and not 1e-6 <= rate <= 1e12:
        raise ValueError(f"{text!r} is not between 0.000001pps and 1000Gpps")
    return rate


def parse_percentage(text: str) -> float:
    """A fraction from 0 to 1, from a percentage such as `0.5%`."""
    return percentage_quantity(text).value()


def parse_probability(text: str) -> float:
    """A fraction from 0 to 1, from a bare number such as `1e-5`."""
    number, unit = split_quantity(text, "a probability", "1e-5")
    if unit or number.value() > 1:
        raise ValueError(f"{text!r} is not a bare number from 0 to 1, such as 1e-5")
    return number.value()


def parse_span(text: str) -> int:
    """As `parse_time`, for a time that cannot be zero."""
    span = parse_time(text)
    if not span:
        raise ValueError("it must be longer than zero")
    return span


def parse_bytes(text: str) -> int:
    """Bytes, from a size such as `64kB` (64,000) or `64KiB` (65,536)."""
    number, unit = split_quantity(text, "a size", "64kB")
    match = re.fullmatch(r"(?a)((?i:[kmg]i?)?)(?:B|(?i:bytes?))", unit)
    if not match:
        raise ValueError(f"{text!r} is not a size; write bytes with a capital B, like 64kB")
    return _whole(number.times(_PREFIXES[match[1].lower()]), text, "1B", 10**12, "1000GB")


def parse_integer(text: str, least: int, most: int) -> int:
    """A whole number within bounds. It is always decimal, so `010` is ten."""
    number, unit = split_quantity(text, "a whole number", str(least))
    if unit or number.digits * number.step % number.divisor:
        raise ValueError(f"{text!r} is not a whole number")
    value = number.rounded()
    if not least <= value <= most:
        raise ValueError(f"{text.strip()} is not between {least} and {most}")
    return value


def parse_boolean(text: str) -> bool:
    word = text.strip().lower()
    if word not in ("true", "yes", "on", "false", "no", "off"):
        raise ValueError(f"{text!r} is neither true nor false")
    return word in ("true", "yes", "on")


def format_rate(bps: float) -> str:
    """A rate for people, to four digits: `9.987Gbit`."""
    return _approximately(bps, _RATE_UNITS)


def format_time(ns: float) -> str:
    """A time for people, to four digits: `46.74ms`."""
    return _approximately(ns, _TIME_UNITS) if ns else "0s"


def exact_rate(bps: int) -> str:
    """The text that `parse_rate` reads back as the same number."""
    return _exactly(bps, _RATE_UNITS)


def exact_time(ns: int) -> str:
    """The text that `parse_time` reads back as the same number."""
    return _exactly(ns, _TIME_UNITS) if ns else "0s"


def exact_percentage(fraction: float) -> str:
    """The text that `parse_percentage` reads back as the same number."""
    from decimal import Decimal

    percent = Decimal(repr(fraction)).scaleb(2).normalize()
    return f"{percent:f}%" if percent >= 1 else f"{percent}%"


def _bare(number: Quantity, text: str, *units: str) -> Quantity:
    if number.digits:
        raise ValueError(f"{text!r} needs a unit, such as {' or '.join(text.strip() + u for u in units)}")
    return number


def _whole(quantity: Quantity, text: str, least_text: str, most: int, most_text: str) -> int:
    value = quantity.rounded()
    if quantity.digits and not value:
        raise ValueError(f"{text!r} is less than {least_text}")
    if value > most:
        raise ValueError(f"{text!r} is more than {most_text}")
    return value


def _unit_for(amount: float, units: tuple[tuple[int, str], ...]) -> tuple[int, str]:
    return next((unit for unit in units if abs(amount) >= unit[0]), units[-1])


def _approximately(amount: float, units: tuple[tuple[int, str], ...]) -> str:
    rounded = float(f"{amount:.4g}")
    size, name = _unit_for(rounded, units)
    return f"{rounded / size:.10g}{name}"


def _exactly(amount: int, units: tuple[tuple[int, str], ...]) -> str:
    size, name = _unit_for(amount, units)
    whole, rest = divmod(amount, size)
    return f"{whole}.{str(size + rest)[1:]}".rstrip("0").rstrip(".") + name
