"""Where a node runs, and what it gets as a Xen guest. Parsers raise ValueError."""

import re

from clicknet import units

MEBIBYTE = 2**20
_MOST_MEBIBYTES = 2**20
# Xen can be built for at most 16,383 CPUs.
_LAST_CORE = 16_382
_SIZE_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30}


def parse_memory(text: str) -> int:
    """Bytes, rounded up to whole MiB. As everywhere in Xen, a megabyte of memory is 2**20 bytes."""
    number, unit = units.split_quantity(text, "an amount of memory", "8MB")
    match = re.fullmatch(r"(?a)(?i:([kmg])i?)?(?:B|(?i:bytes?))", unit)
    if not match:
        raise ValueError(f"{text!r} is not an amount of memory; write bytes with a capital B, like 8MB")
    size = number.times(_SIZE_UNITS[(match[1] or "").lower()])
    mebibytes = -(-size.digits * size.step // (size.divisor * MEBIBYTE))
    if not 1 <= mebibytes <= _MOST_MEBIBYTES:
        raise ValueError(f"{text!r} is not between 1MB and 1024GB")
    return mebibytes * MEBIBYTE


def parse_cpu(text: str) -> int:
    """A whole percentage of one core."""
    share = units.percentage_quantity(text).times(100)
    if share.digits * share.step % share.divisor or not share.digits:
        raise ValueError(f"{text!r} is not a whole percentage from 1% to 100%")
    return share.rounded()


def parse_core(text: str) -> int:
    return units.parse_integer(text, 0, _LAST_CORE)
