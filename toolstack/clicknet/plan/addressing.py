"""Gives every interface its MAC and IP addresses."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

from clicknet.errors import Place
from clicknet.plan.pool import allocate_subnets
from clicknet.plan.wiring import IP_KINDS, End, Wiring
from clicknet.topology.addresses import Prefix
from clicknet.topology.nodes import GivenAddress, GivenMac, Node
from clicknet.topology.reader import Problems, elsewhere

# Locally administered and unicast. Below it come 24 bits for the node and 16 for the port.
_MAC_BASE = 0x02 << 40
_SPARE_MAC_BASE = 0x06 << 40
# Unique local addresses (RFC 4193). The IPv4 subnet fills the next 32 bits of a /64.
_IPV6_BASE = 0xFD00 << 112


class _Claim(NamedTuple):
    """A subnet that a given address puts on a segment."""

    subnet: Prefix
    segment: int
    place: Place
    owner: str


def mac_salt(nodes: Iterable[Node]) -> int:
    """Labs that a tunnel joins would otherwise choose the same addresses. It is 0 for a lab without one."""
    tunnels = [node.outside["vxlan"] for node in nodes if node.outside and "vxlan" in node.outside]
    if not tunnels:
        return 0
    bits = zlib.crc32(f"{tunnels[0]['local']} {tunnels[0]['remote']}".encode()) % 4095 + 1
    # The first byte has five bits to spare, and the node's number seven.
    return (bits >> 7) << 43 | (bits & 0x7F) << 33


def assign_macs(wiring: Wiring, numbers: Sequence[int], salt: int, problems: Problems) -> list[list[int]]:
    """By node and port. `numbers` are those that the nodes have in the lab."""
    given = {mac.mac for node in wiring.nodes for mac in node.macs}
    spares = (mac for mac in count(_SPARE_MAC_BASE + 1) if mac not in given)
    macs = []
    for index, (node, ports) in enumerate(zip(wiring.nodes, wiring.attached, strict=True)):
        first = (_MAC_BASE | (numbers[index] + 1) << 16) ^ salt
        own = [next(spares) if mac in given else mac for mac in range(first, first + len(ports))]
        for wanted in node.macs:
            if _has_interface(wiring, index, wanted, problems):
                own[wanted.port] = wanted.mac
        macs.append(own)
    return macs


def assign_addresses(
    wiring: Wiring, pool: Prefix, pool_place: Place, kept: Mapping[End, Prefix], problems: Problems
) -> dict[End, list[Prefix]]:
    """The IPv4 addresses of each interface that has any. Those in `kept` stay where they can."""
    given = _given(wiring, False, problems)
    members = _members(wiring, given)
    fixed, claims = _given_subnets(wiring, members, given, problems)
    _find_overlaps(claims, problems)
    _keep_subnets(members, kept, fixed, claims)

    open_segments = [segment for segment in members if segment not in fixed]
    advertised = [
        prefix
        for node in wiring.nodes
        for prefix in node.advertise
        if pool.length < prefix.length and not prefix.is_ipv6
    ]
    linked = [len(members[segment]) for segment in open_segments if segment >= 0]
    reserved = [claim.subnet for claim in claims] + advertised
    allocated = allocate_subnets(pool, reserved, linked, len(open_segments) - len(linked))
    if allocated is None:
        problems.add(
            pool_place if pool_place.file else wiring.nodes[members[open_segments[0]][0][0]].place,
            f"the pool {pool} has no room for {len(open_segments):,} automatic subnets; set a larger 'pool'",
        )
        problems.raise_any()
    subnets = dict(zip(open_segments, allocated or [], strict=True))
    subnets |= {segment: claim.subnet for segment, claim in fixed.items()}

    addresses = {end: [address.prefix for address in own] for end, own in given.items()}
    taken = {prefix.address for own in addresses.values() for prefix in own}
    taken |= {prefix.address for node in wiring.nodes for prefix in node.advertise if prefix.length == 32}
    for segment, ends in members.items():
        subnet = subnets[segment]
        for end in ends if kept else ():
            if (
                end not in given
                and end in kept
                and kept[end].subnet == subnet
                and kept[end].address not in taken
            ):
                addresses[end] = [kept[end]]
                taken.add(kept[end].address)
        free = (address for address in subnet.hosts if address not in taken)
        for end in ends:
            if end in addresses:
                continue
            if (chosen := next(free, None)) is None:
                problems.add(fixed[segment].place, _too_small(subnet, ends))
                break
            addresses[end] = [Prefix(chosen, subnet.length)]
    return addresses


def assign_addresses6(
    wiring: Wiring, ipv4: Mapping[End, list[Prefix]], problems: Problems
) -> dict[End, list[Prefix]]:
    """Unless they are given, an interface has the subnet and the host number that its IPv4 address has."""
    given = _given(wiring, True, problems)
    members = _members(wiring, {end: [] for end in ipv4} | given)
    fixed, claims = _given_subnets(wiring, members, given, problems)
    addresses = {end: [address.prefix for address in own] for end, own in given.items()}
    taken = {prefix.address for own in addresses.values() for prefix in own}
    for segment, ends in members.items():
        for end in [end for end in ends if end not in given and end in ipv4]:
            twin, node = ipv4[end][0], wiring.nodes[end[0]]
            if segment not in fixed:
                subnet = Prefix(_IPV6_BASE | twin.subnet.address << 64, 64, 128)
                fixed[segment] = _Claim(subnet, segment, node.place, f"{node.name}:eth{end[1]}")
                claims.append(fixed[segment])
            subnet = fixed[segment].subnet
            wanted = chain([subnet.address + twin.address - twin.subnet.address], subnet.hosts)
            if (
                chosen := next((one for one in wanted if one in subnet.hosts and one not in taken), None)
            ) is None:
                problems.add(fixed[segment].place, _too_small(subnet, ends))
                break
            addresses[end] = [subnet._replace(address=chosen)]
            taken.add(chosen)
    _find_overlaps(claims, problems)
    return addresses


def _too_small(subnet: Prefix, ends: list[End]) -> str:
    return f"the subnet {subnet} is too small for the {len(ends)} interfaces on it"


def _given(wiring: Wiring, is_ipv6: bool, problems: Problems) -> dict[End, list[GivenAddress]]:
    given: dict[End, list[GivenAddress]] = {}
    for index, node in enumerate(wiring.nodes):
        for address in node.addresses:
            if address.prefix.is_ipv6 == is_ipv6 and _has_interface(wiring, index, address, problems):
                given.setdefault((index, address.port), []).append(address)
    return given


def _keep_subnets(
    members: dict[int, list[End]], kept: Mapping[End, Prefix], fixed: dict[int, _Claim], claims: list[_Claim]
) -> None:
    """Fixes a segment at the subnet that one of its interfaces has had, if that is free and large enough."""
    given, used = [claim.subnet for claim in claims], set()
    for segment, ends in members.items() if kept else ():
        for subnet in [kept[end].subnet for end in ends if end in kept]:
            if segment in fixed or subnet in used or len(subnet.hosts) < len(ends):
                continue
            if not any((subnet.address ^ other.address) < max(subnet.size, other.size) for other in given):
                fixed[segment] = _Claim(subnet, segment, Place(), "")
                claims.append(fixed[segment])
                used.add(subnet)


def _has_interface(wiring: Wiring, index: int, wanted: GivenAddress | GivenMac, problems: Problems) -> bool:
    ports = wiring.attached[index]
    if wanted.port < len(ports) and (ports[wanted.port] is not None or len(ports) == 1):
        return True
    problems.add(wanted.place, f"no link uses {wiring.nodes[index].name}:eth{wanted.port}")
    return False


def _members(wiring: Wiring, given: dict[End, list[GivenAddress]]) -> dict[int, list[End]]:
    """The interfaces with an address on each segment, in link order, so that later links change nothing.

    A node without links comes last, on a segment of its own with a negative number.
    """
    speaks_ip = [node.kind in IP_KINDS for node in wiring.nodes]
    members: dict[int, list[End]] = {}
    for segment, ends in zip(wiring.segments, wiring.ends, strict=True):
        for end in ends:
            if speaks_ip[end[0]] or end in given:
                members.setdefault(segment, []).append(end)
    for index, ports in enumerate(wiring.attached):
        if ports == [None] and (speaks_ip[index] or (index, 0) in given):
            members[-1 - index] = [(index, 0)]
    return members


def _given_subnets(
    wiring: Wiring, members: dict[int, list[End]], given: dict[End, list[GivenAddress]], problems: Problems
) -> tuple[dict[int, _Claim], list[_Claim]]:
    """The subnet that first addresses fix for a segment; and those with the subnets of further addresses."""
    fixed: dict[int, _Claim] = {}
    further: list[_Claim] = []
    for segment, ends in members.items() if given else ():
        for end in ends:
            owner = f"{wiring.nodes[end[0]].name}:eth{end[1]}"
            claims = [_Claim(each.prefix.subnet, segment, each.place, owner) for each in given.get(end, [])]
            if not claims:
                continue
            first = fixed.setdefault(segment, claims[0])
            if claims[0].subnet != first.subnet:
                problems.add(
                    claims[0].place,
                    f"{owner} is in {claims[0].subnet}, but shares a segment with {first.owner} "
                    f"in {first.subnet}{elsewhere(first.place)}; only a router joins two subnets",
                )
            further += claims[1:]
    return fixed, [*fixed.values(), *further]


def _find_overlaps(claims: list[_Claim], problems: Problems) -> None:
    # Prefixes nest or lie apart, so in order each one need only meet the widest that is still open.
    widest: _Claim | None = None
    for claim in sorted(claims):
        if widest is None or claim.subnet.address >= widest.subnet.address + widest.subnet.size:
            widest = claim
        elif claim.segment != widest.segment:
            first, second = sorted((widest, claim), key=lambda each: each.place)
            problems.add(
                second.place,
                f"the subnet {second.subnet} of {second.owner} overlaps {first.subnet} "
                f"of {first.owner}{elsewhere(first.place)}, which is on another segment",
            )
