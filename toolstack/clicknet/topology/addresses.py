"""IP and Ethernet addresses, as integers for speed. Parsers raise ValueError."""

import re
import socket
from typing import NamedTuple


class Prefix(NamedTuple):
    """An address with a prefix length: either an interface's address or a whole subnet."""

    address: int
    length: int
    # 128 for IPv6.
    bits: int = 32

    @property
    def is_ipv6(self) -> bool:
        return self.bits == 128

    @property
    def size(self) -> int:
        return 1 << (self.bits - self.length)

    @property
    def subnet(self) -> "Prefix":
        return Prefix(self.address & -self.size, self.length, self.bits)

    @property
    def host(self) -> str:
        """The address without its length."""
        if self.bits == 32:
            return format_address(self.address)
        return socket.inet_ntop(socket.AF_INET6, self.address.to_bytes(16))

    @property
    def hosts(self) -> range:
        """The subnet's usable addresses. A /31 uses both of its two (RFC 3021)."""
        start, reserved = self.address & -self.size, int(self.length < self.bits - 1)
        return range(start + reserved, start + self.size - (0 if self.is_ipv6 else reserved))

    def __str__(self) -> str:
        return f"{self.host}/{self.length}"


def format_address(address: int) -> str:
    return f"{address >> 24}.{address >> 16 & 255}.{address >> 8 & 255}.{address & 255}"


def format_mac(mac: int) -> str:
    return mac.to_bytes(6).hex(":")


def looks_like_ipv6(text: str) -> bool:
    return "::" in text or text.count(":") >= 6


def parse_address(text: str) -> Prefix:
    """One address of either version, with its whole length."""
    if looks_like_ipv6(text):
        try:
            return Prefix(int.from_bytes(socket.inet_pton(socket.AF_INET6, text)), 128, 128)
        except (OSError, ValueError):
            raise ValueError(f"{text!r} is not an IPv6 address") from None
    if not re.fullmatch(r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}", text) or max(map(int, text.split("."))) > 255:
        raise ValueError(f"{text!r} is not an IPv4 address")
    if re.search(r"\b0[0-9]", text):
        raise ValueError(f"{text!r} has a leading zero, which some programs read as octal")
    return Prefix(int.from_bytes(bytes(map(int, text.split(".")))), 32)


def parse_interface_address(text: str) -> Prefix:
    prefix = _parse_prefix(text)
    if "/" not in text:
        raise ValueError(f"{text!r} needs a prefix length, such as {text}/{64 if prefix.is_ipv6 else 24}")
    first_byte = prefix.address >> (prefix.bits - 8)
    # In IPv6 those are the loopback, link-local and multicast addresses, among others.
    if prefix.is_ipv6:
        is_special = first_byte >= 0xFE or not prefix.address >> 112
    else:
        is_special = first_byte in (0, 127) or first_byte >= 224
    if is_special or not prefix.length:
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
    if pool.is_ipv6:
        raise ValueError(f"{pool} is not IPv4; the IPv6 subnets follow from the IPv4 ones")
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
    address, _, bits = parse_address(address_text)
    if slash and not (re.fullmatch("[0-9]{1,3}", length) and int(length) <= bits):
        raise ValueError(f"the prefix length of {text!r} is not a number from 0 to {bits}")
    return Prefix(address, int(length or bits), bits)
