"""What is measured, in the form that Prometheus and Graphite share."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from clicknet.results import Result


class Family(NamedTuple):
    name: str
    meaning: str
    is_counter: bool
    labels: tuple[str, ...]
    # By a tuple of the labels' values.
    values: Mapping[Any, float]


def directions(stats: Result) -> dict[tuple[str, str, str], Result]:
    """The counters of each direction of each link, by the link's name, the sender and the receiver."""
    counters = {}
    for link in stats.links:
        a, b = (end.partition(":")[0] for end in link.endpoints)
        counters[link.name, a, b], counters[link.name, b, a] = link.forward, link.reverse
    return counters


def drops(stats: Result) -> dict[tuple[str, str, str], int]:
    """Packets by place, element and reason."""
    return {(drop.at, drop.get("element", ""), drop.reason): drop.packets for drop in stats.drops}


def families(stats: Result) -> Iterator[Family]:
    ways = directions(stats)
    for name, field, is_counter, meaning in (
        ("link_packets", "packets", True, "Frames that a link has carried."),
        ("link_bytes", "bytes", True, "Bytes of those frames, with their checksums."),
        ("link_marked_packets", "marked", True, "Packets that a link's queue has marked with ECN."),
        ("link_held_packets", "held", False, "Frames that wait in a link's queue, or are in flight."),
    ):
        values = {way: counters[field] for way, counters in ways.items()}
        yield Family(name, meaning, is_counter, ("link", "from", "to"), values)
    yield Family("dropped_packets", "Packets lost.", True, ("at", "element", "reason"), drops(stats))

    times = {(node.name,): node.cpu_s for node in stats.nodes if node.cpu_s is not None}
    yield Family("node_cpu_seconds", "A node's processor time.", True, ("node",), times)
    failed = {failure.node for failure in stats.failures}
    states = {(node.name,): int(node.name in failed) for node in stats.nodes}
    yield Family("node_failed", "1 if a node or its program has failed.", False, ("node",), states)

    for name, value, meaning in (
        ("time_seconds", stats.time_s, "The time on the lab's clock."),
        ("overloaded", int(stats.overloaded), "1 if the machine has not kept up with the real clock."),
        ("lag_p99_seconds", stats.lag_us.p99 / 1e6, "99% of packets ran within this of their time."),
        ("lag_max_seconds", stats.lag_us.max / 1e6, "The latest that a packet ran."),
    ):
        yield Family(name, meaning, False, (), {(): value})
