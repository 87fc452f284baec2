"""VLANs: what each port of a switch carries, and how that parts the links into subnets."""

from typing import NamedTuple

from clicknet.plan.wiring import IP_KINDS, DisjointSets, Wiring
from clicknet.topology.reader import Problems

_NATIVE = 1


class Port(NamedTuple):
    untagged: int
    # None for all.
    tagged: tuple[int, ...] | None

    def __str__(self) -> str:
        return " ".join(map(str, (self.untagged, *(("all",) if self.tagged is None else self.tagged))))


class Vlans(NamedTuple):
    # By switch and link. The switches that no VLAN reaches are left out.
    ports: dict[int, dict[int, Port]]
    # By link: its own segment, and those that it carries with tags.
    segments: list[int]
    tagged: dict[int, list[int]]


def plan_vlans(wiring: Wiring, problems: Problems) -> Vlans:
    """The segments of `wiring` take no notice of VLANs."""
    ids: dict[int, set[int]] = {}
    for link, domain, ends in zip(wiring.links, wiring.segments, wiring.ends, strict=True):
        if link.vlan is not None:
            ids.setdefault(domain, {_NATIVE}).update(
                link.vlan if isinstance(link.vlan, tuple) else [link.vlan]
            )
            if all(wiring.nodes[node].kind != "switch" for node, _ in ends):
                problems.add(link.place, f"vlan is for the ports of switches, and {link.name} has no switch")
    if not ids:
        return Vlans({}, wiring.segments, {})
    ports: dict[int, dict[int, Port]] = {}
    for index, node in enumerate(wiring.nodes):
        links = [link for link in wiring.attached[index] if link is not None]
        if node.kind == "switch" and links and wiring.segments[links[0]] in ids:
            ports[index] = {link: _port(wiring, link) for link in links}
            if node.engine == "vale":
                problems.add(node.place, f"{node.name} is among VLANs, which `engine: vale` does not have")
    return Vlans(ports, *_segments(wiring, ports, ids))


def _port(wiring: Wiring, link: int) -> Port:
    vlan = wiring.links[link].vlan
    if vlan is None:
        is_trunk = all(wiring.nodes[node].kind == "switch" for node, _ in wiring.ends[link])
        return Port(_NATIVE, None if is_trunk else ())
    return Port(vlan, ()) if isinstance(vlan, int) else Port(_NATIVE, vlan)


def _segments(
    wiring: Wiring, ports: dict[int, dict[int, Port]], ids: dict[int, set[int]]
) -> tuple[list[int], dict[int, list[int]]]:
    """A link has a channel for each tag, and 0 for none. Hubs and click nodes join like channels."""
    channels = [
        (link, tag) for link, domain in enumerate(wiring.segments) for tag in (0, *ids.get(domain, ()))
    ]
    number = {channel: position for position, channel in enumerate(channels)}
    sets = DisjointSets(len(channels))
    for index, (node, attached) in enumerate(zip(wiring.nodes, wiring.attached, strict=True)):
        first_of: dict[int, int] = {}
        for link in [link for link in attached if link is not None and node.kind not in IP_KINDS]:
            tags = ids.get(wiring.segments[link], set())
            untagged, tagged = ports[index][link] if index in ports else (0, None)
            for tag in (0, *(tags if tagged is None else tagged)):
                sets.join(number[link, tag], first_of.setdefault(tag or untagged, number[link, tag]))
    named: dict[int, int] = {}
    segments = [named.setdefault(sets.find(number[link, 0]), len(named)) for link in range(len(wiring.links))]
    carried: dict[int, list[int]] = {}
    for position, (link, _) in enumerate(channels):
        if named.get(sets.find(position), segments[link]) != segments[link]:
            carried.setdefault(link, []).append(named[sets.find(position)])
    return segments, carried
