"""Places the boxes of a directed graph in rows, so that most arrows point down: Sugiyama's method."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple

_GAP = 18
_MOST_CLIMBING = 2
_SWEEPS = 6
_SETTLING_SWEEPS = 20


class Arrow(NamedTuple):
    """It leaves the bottom of a box and enters the top of one, each so far right of the box's middle."""

    source: int
    source_offset: float
    target: int
    target_offset: float


@dataclass(eq=False)
class Slot:
    """The room that a box, or an arrow passing by, takes in a row. `x` is its middle."""

    row: int
    width: float = 0
    x: float = 0
    # Slots in the next rows, each with how far right of it this one would best be.
    above: list[tuple["Slot", float]] = field(default_factory=list)
    below: list[tuple["Slot", float]] = field(default_factory=list)


def arrange(widths: Sequence[float], arrows: Sequence[Arrow]) -> tuple[list[Slot], list[list[Slot] | None]]:
    """The slot of each box, and those that each arrow passes, in its order. The left edge is at 0.

    Where many arrows climb to one box they would tangle the rest, so they have None for a route.
    """
    boxes = [Slot(row, width) for row, width in zip(_rows(len(widths), arrows), widths, strict=True)]
    lanes: dict[tuple[int, float, bool], dict[int, Slot]] = defaultdict(dict)
    climbing = Counter(arrow.target for arrow in arrows if boxes[arrow.source].row >= boxes[arrow.target].row)
    routes = []
    for arrow in arrows:
        source, target = boxes[arrow.source], boxes[arrow.target]
        # Arrows that go the same way to the same port merge.
        lane = lanes[arrow.target, arrow.target_offset, source.row < target.row]
        is_tangle = source.row >= target.row and climbing[arrow.target] > _MOST_CLIMBING
        routes.append(None if is_tangle else _route(arrow, source, target, lane))
    slots = boxes + [slot for lane in lanes.values() for slot in lane.values()]
    rows: list[list[Slot]] = [[] for _ in range(max((box.row for box in boxes), default=-1) + 1)]
    for slot in slots:
        rows[slot.row].append(slot)
    for sweep in range(_SWEEPS + 1 + _SETTLING_SWEEPS):
        for row in reversed(rows) if sweep % 2 else rows:
            wishes = {}
            for slot in row:
                ties = slot.below if sweep % 2 else slot.above
                ties = ties if sweep <= _SWEEPS else slot.above + slot.below
                wishes[slot] = fmean(other.x + shift for other, shift in ties) if ties else slot.x
            row.sort(key=wishes.__getitem__)
            _spread(row, wishes)
    left = min((slot.x - slot.width / 2 for slot in slots), default=0)
    for slot in slots:
        slot.x -= left
    return boxes, routes


def _rows(count: int, arrows: Sequence[Arrow]) -> list[int]:
    targets: list[list[int]] = [[] for _ in range(count)]
    for arrow in arrows:
        targets[arrow.source].append(arrow.target)
    fed = {arrow.target for arrow in arrows}
    order = _downstream_order(sorted(range(count), key=fed.__contains__), targets)
    place = {box: at for at, box in enumerate(order)}
    # An arrow against that order closes a cycle, and is the one to point up.
    onward = [[other for other in targets[box] if place[other] > place[box]] for box in range(count)]
    rows, inputs = [0] * count, [0] * count
    for box in order:
        for other in onward[box]:
            rows[other] = max(rows[other], rows[box] + 1)
            inputs[other] += 1
    for box in reversed(order):
        if len(onward[box]) > inputs[box]:
            rows[box] = min(rows[other] for other in onward[box]) - 1
    return rows


def _downstream_order(starts: list[int], targets: list[list[int]]) -> list[int]:
    """The reverse of the order in which a depth-first search finishes with the boxes."""
    finished, seen = [], set()
    path = [(-1, iter(starts))]
    while path:
        box = next((box for box in path[-1][1] if box not in seen), None)
        if box is None:
            finished.append(path.pop()[0])
        else:
            seen.add(box)
            path.append((box, iter(targets[box])))
    return finished[-2::-1]


def _route(arrow: Arrow, source: Slot, target: Slot, lane: dict[int, Slot]) -> list[Slot]:
    if source.row < target.row:
        route = [lane.setdefault(row, Slot(row)) for row in range(source.row + 1, target.row)]
        stops = [(source, arrow.source_offset), *((slot, 0) for slot in route), (target, arrow.target_offset)]
    else:
        # It climbs beside both of its boxes.
        route = [lane.setdefault(row, Slot(row)) for row in range(source.row, target.row - 1, -1)]
        stops = [(slot, 0) for slot in reversed(route)]
        route[0].below.append((source, source.width / 2 + _GAP))
        route[-1].above.append((target, target.width / 2 + _GAP))
    for (upper, leaves), (lower, enters) in pairwise(stops):
        upper.below.append((lower, enters - leaves))
        lower.above.append((upper, leaves - enters))
    return route


def _spread(row: list[Slot], wishes: dict[Slot, float]) -> None:
    """Puts the slots as near their wishes as their order and widths allow, by pooling those that collide."""
    packed = list(accumulate(((a.width + b.width) / 2 + _GAP for a, b in pairwise(row)), initial=0.0))
    pools: list[tuple[float, int]] = []
    for slot, x in zip(row, packed, strict=False):
        total, size = wishes[slot] - x, 1
        while pools and pools[-1][0] / pools[-1][1] > total / size:
            earlier_total, earlier_size = pools.pop()
            total, size = total + earlier_total, size + earlier_size
        pools.append((total, size))
    shifts = (total / size for total, size in pools for _ in range(size))
    for slot, x, shift in zip(row, packed, shifts, strict=False):
        slot.x = x + shift
