"""Networks of a regular shape, from a description such as `tree,3,2`."""

from collections.abc import Callable
from itertools import pairwise

from clicknet import units
from clicknet.errors import Place
from clicknet.topology.base import Base
from clicknet.topology.files import input_error
from clicknet.topology.limits import MAX_NODES


def is_generator(text: str) -> bool:
    return text.partition(",")[0].strip().lower() in GENERATORS


def generate(text: str, place: Place) -> Base:
    """Raises InputError, which names `place`."""
    name, *written = (part.strip().lower() for part in text.split(","))
    build, minimums = GENERATORS[name]
    base = Base(place)
    try:
        if len(written) != len(minimums):
            raise ValueError(f"write it as {','.join((name, *minimums))}")
        bounded = zip(written, minimums.values(), strict=True)
        build(base, *(units.parse_integer(argument, least, MAX_NODES) for argument, least in bounded))
    except ValueError as error:
        raise input_error(*place, f"the generator {text!r}: {error}") from None
    return base


def _numbered(base: Base, prefix: str, count: int, kind: str) -> list[str]:
    return [base.add_node(f"{prefix}{number}", kind) for number in range(1, count + 1)]


def _single(base: Base, count: int) -> None:
    hosts = _numbered(base, "h", count, "host")
    switch = base.add_node("s1", "switch")
    for host in hosts:
        base.add_link(host, switch)


def _linear(base: Base, count: int) -> None:
    hosts, switches = _numbered(base, "h", count, "host"), _numbered(base, "s", count, "switch")
    for at, (host, switch) in enumerate(zip(hosts, switches, strict=True)):
        base.add_link(host, switch)
        if at:
            base.add_link(switch, switches[at - 1])


def _tree(base: Base, depth: int, fanout: int) -> None:
    """Switches and hosts are each numbered depth first."""
    switches = hosts = 0
    pending = [("", depth)]
    while pending:
        parent, height = pending.pop()
        if height:
            switches += 1
            name = base.add_node(f"s{switches}", "switch")
            pending += [(name, height - 1)] * fanout
        else:
            hosts += 1
            name = base.add_node(f"h{hosts}", "host")
        if parent:
            base.add_link(parent, name)
        base.check_room_for(len(pending))


def _torus(base: Base, columns: int, rows: int) -> None:
    base.check_room_for(2 * columns * rows)
    cells = [(x, y) for x in range(1, columns + 1) for y in range(1, rows + 1)]
    for x, y in cells:
        base.add_link(base.add_node(f"h{x}x{y}", "host"), base.add_node(f"s{x}x{y}", "switch"))
    for x, y in cells:
        base.add_link(f"s{x}x{y}", f"s{x}x{y % rows + 1}")
        base.add_link(f"s{x}x{y}", f"s{x % columns + 1}x{y}")


def _chain(base: Base, count: int) -> None:
    line = [base.add_node("h1", "host"), *_numbered(base, "r", count, "router"), base.add_node("h2", "host")]
    for a, b in pairwise(line):
        base.add_link(a, b)


def _ring(base: Base, count: int) -> None:
    routers = _numbered(base, "r", count, "router")
    for a, b in pairwise([*routers, routers[0]]):
        base.add_link(a, b)


def _grid(base: Base, columns: int, rows: int) -> None:
    routers = _numbered(base, "r", columns * rows, "router")
    for at, router in enumerate(routers):
        if (at + 1) % columns:
            base.add_link(router, routers[at + 1])
        if at + columns < len(routers):
            base.add_link(router, routers[at + columns])


def _dumbbell(base: Base, count: int) -> None:
    hosts, routers = _numbered(base, "h", 2 * count, "host"), _numbered(base, "r", 2, "router")
    for at, host in enumerate(hosts):
        base.add_link(host, routers[at // count])
    base.add_link("r1", "r2", name="bottleneck")


def _fat_tree(base: Base, ports: int) -> None:
    """The network of Al-Fares, Loukissas and Vahdat: `ports` pods, and routers with `ports` links each."""
    if ports % 2:
        raise ValueError("K must be even")
    half = ports // 2
    hosts = _numbered(base, "h", ports * half * half, "host")
    edges = _numbered(base, "edge", ports * half, "router")
    aggregators = _numbered(base, "agg", ports * half, "router")
    cores = _numbered(base, "core", half * half, "router")
    for at, host in enumerate(hosts):
        base.add_link(host, edges[at // half])
    for at, edge in enumerate(edges):
        for aggregator in aggregators[at - at % half :][:half]:
            base.add_link(edge, aggregator)
    for at, aggregator in enumerate(aggregators):
        for core in cores[at % half * half :][:half]:
            base.add_link(aggregator, core)


# Each with the least value of each argument.
GENERATORS: dict[str, tuple[Callable[..., None], dict[str, int]]] = {
    "single": (_single, {"N": 1}),
    "linear": (_linear, {"N": 1}),
    "tree": (_tree, {"DEPTH": 1, "FANOUT": 1}),
    "torus": (_torus, {"X": 3, "Y": 3}),
    "chain": (_chain, {"N": 1}),
    "ring": (_ring, {"N": 3}),
    "grid": (_grid, {"X": 1, "Y": 1}),
    "dumbbell": (_dumbbell, {"N": 1}),
    "fattree": (_fat_tree, {"K": 2}),
}
