"""Carves subnets out of the address pool."""

from clicknet.topology.addresses import Prefix


def allocate_subnets(
    pool: Prefix, reserved: list[Prefix], interface_counts: list[int], lone_nodes: int
) -> list[Prefix] | None:
    """A subnet for each of `interface_counts`, then one for each lone node; None if they do not fit.

    Subnets are /24s if the pool has room, and otherwise the largest that fit. Lone nodes take theirs from
    the top of the pool, so that a new link does not move them.
    """
    needed = [1 << (interfaces + 1).bit_length() for interfaces in interface_counts]
    for usual_size in (256, 128, 64, 32, 16, 8, 4):
        sizes = [max(size, usual_size) for size in needed]
        if sum(sizes) + lone_nodes * usual_size > pool.size:
            continue
        space = _FreeSpace(pool, reserved)
        subnets = [space.take_lowest(size) for size in sizes]
        subnets += [space.take_highest(usual_size) for _ in range(lone_nodes)]
        if all(subnets):
            return [subnet for subnet in subnets if subnet]
    return None


class _FreeSpace:
    """Hands out aligned blocks whose sizes are powers of two."""

    def __init__(self, pool: Prefix, reserved: list[Prefix]) -> None:
        # Half-open intervals, in order.
        self._gaps: list[tuple[int, int]] = []
        start, end = pool.address, pool.address + pool.size
        for prefix in [*sorted(reserved), Prefix(end, 32)]:
            if start < min(prefix.address, end):
                self._gaps.append((start, min(prefix.address, end)))
            start = max(start, prefix.address + prefix.size)
        # By size: no gap before this one has room, so no search starts over.
        self._first_useful: dict[int, int] = {}

    def take_lowest(self, size: int) -> Prefix | None:
        for at in range(self._first_useful.get(size, 0), len(self._gaps)):
            self._first_useful[size] = at
            start, end = self._gaps[at]
            block = (start + size - 1) & -size
            if block + size <= end:
                self._gaps[at] = (block + size, end)
                if start < block:
                    self._gaps.insert(at, (start, block))
                return _subnet(block, size)
        return None

    def take_highest(self, size: int) -> Prefix | None:
        """Gives up whatever lies above the block, so it comes after every `take_lowest`."""
        while self._gaps:
            start, end = self._gaps.pop()
            block = (end - size) & -size
            if block >= start:
                self._gaps.append((start, block))
                return _subnet(block, size)
        return None


def _subnet(address: int, size: int) -> Prefix:
    return Prefix(address, 33 - size.bit_length())
