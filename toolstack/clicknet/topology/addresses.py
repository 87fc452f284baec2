"""IPv4 and Ethernet addresses, as integers for speed. Parsers raise ValueError."""

import re
from typing import NamedTuple


class Prefix(NamedTuple):
    """An address with a prefix length: either an interface's address or a whole subnet."""

    address: int
    length: int

    @property
    def size(self) -> int:
        return 1 << (32 - self.length)

    @property
    def subnet(self) -> "Prefix":
        return Prefix(self.address & -self.size, self.length)

    @property
    def hosts(self) -> range:
        """The subnet's usable addresses. A /31 uses both of its two (RFC 3021)."""
        start, reserved = self.address & -self.size, int(self.length < 31)
        return range(start + reserved, start + self.size - reserved)

    def __str__(self) -> str:
        return f"{format_address(self.address)}/{self.length}"


def format_address(address: int) -> str:
    return f"{address >> 24}.{address >> 16 & 255}.{address >> 8 & 255}.{address & 255}"


def format_mac(mac: int) -> str:
    return mac.to_bytes(6).hex(":")


def parse_address(text: str) -> int:
    if re.fullmatch(r"[0-9a-fA-F:]*", text) and ("::" in text or text.count(":") == 7):
        raise ValueError("IPv6 is not supported yet")
    if not re.fullmatch(r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}", text) or max(map(int, text.split("."))) > 255:
        raise ValueError(f"{text!r} is not an IPv4 address")
    if re.search(r"\b0[0-9]", text):
        raise ValueError(f"{text!r} has a leading zero, which some programs read as octal")
    return int.from_bytes(bytes(map(int, text.split("."))))


def parse_interface_address(text: str) -> Prefix:
    prefix = _parse_prefix(text)
    if "/" not in text:
        raise ValueError(f"{text!r} needs a prefix length, such as {text}/24")
    if prefix.address >> 24 in (0, 127) or prefix.address >> 24 >= 224 or not prefix.length:
        raise ValueError(f"{text} cannot be the address of an interface")
    if prefix.address not in prefix.hosts:
        role = "network" if prefix == prefix.subnet else "broadcast"
        raise ValueError(f"{text} is the {role} address of its subnet")
    return prefix


def parse_subnet(text: str) -> Prefix:
    """A prefix without host bits, `default`, or one address."""
    prefix = Prefix(0, 0) if text.lower() == "default" else _parse_prefix(text)
    if prefix != prefix.subnet:
        raise ValueError(f"{text} has bits set beyond its prefix; did you mean {prefix.subnet}?")
    return prefix


def parse_pool(text: str) -> Prefix:
    pool = parse_subnet(text)
    first, last = pool.address >> 24, (pool.address + pool.size - 1) >> 24
    if first == 0 or first <= 127 <= last or last >= 224:
        raise ValueError(f"{pool} holds addresses that no interface can have")
    if pool.length > 30:
        raise ValueError(f"{pool} is too small; the smallest is a /30")
    return pool


def parse_mac(text: str) -> int:
    if not re.fullmatch(r"[0-9a-fA-F]{2}(?:[:-][0-9a-fA-F]{2}){5}", text):
        raise ValueError(f"{text!r} is not a MAC address, such as 02:00:00:00:00:01")
    mac = int(re.sub("[:-]", "", text), 16)
    if mac >> 40 & 1 or not mac:
        raise ValueError(f"{text} is {'a multicast address' if mac else 'zero'}, which no interface can have")
    return mac


def _parse_prefix(text: str) -> Prefix:
    address_text, slash, length = text.partition("/")
    address = parse_address(address_text)
    if slash and not (re.fullmatch("[0-9]{1,2}", length) and int(length) <= 32):
        raise ValueError(f"the prefix length of {text!r} is not a number from 0 to 32")
    return Prefix(address, int(length or 32))
