"""The shape of one connected network: a familiar one, or else whatever keeps its distances best."""

from collections.abc import Sequence
from math import inf, pi

import numpy as np
from numpy.typing import NDArray

# A point is x + yi.
Points = NDArray[np.complex128]
Neighbours = list[list[int]]

# Longer chains fold, and wider trees are bent into a circle.
_LONGEST_ROW = 24
# Each node keeps its distance from its nearest nodes, and from pivots that stand for all the others.
_NEAREST = 24
_PIVOTS_TIMES_NODES = 80_000
_LEAST_PIVOTS = 30
_ROUNDS = 100
_POWER_ROUNDS = 40


def shape_of(neighbours: Neighbours) -> Points:
    """A point for each node, with links about 1 long."""
    degrees = [len(others) for others in neighbours]
    if max(degrees) <= 2:
        return _circle(neighbours) if min(degrees) == 2 else _line(neighbours)
    for special in (_tiers, _caterpillar):
        if (points := special(neighbours)) is not None:
            return points
    return _upright(_least_stress(neighbours), neighbours)


def hops_from(sources: Sequence[int], neighbours: Neighbours, most: float = inf) -> dict[int, int]:
    """How far each node is from the nearest source, for the `most` nearest, and in that order."""
    hops = dict.fromkeys(sources, 0)
    queue = list(sources)
    for node in queue:
        others = neighbours[node]
        if len(others) > most:
            # Each leaf of a hub sees the leaves that follow it, or all would crowd away from the same few.
            first = sources[0] % len(others)
            others = others[first : first + int(most)] + others[: int(most)]
        for other in others:
            if other not in hops:
                hops[other] = hops[node] + 1
                queue.append(other)
                if len(queue) >= most:
                    return hops
    return hops


def _depth_first(start: int, neighbours: Neighbours) -> NDArray[np.intp]:
    """Each node's place in a walk from `start`."""
    places: dict[int, int] = {}
    pending = [start]
    while pending:
        if (node := pending.pop()) not in places:
            places[node] = len(places)
            pending += reversed(neighbours[node])
    return np.array([places[node] for node in range(len(neighbours))])


def _line(neighbours: Neighbours) -> Points:
    count = len(neighbours)
    end = next(node for node in range(count) if len(neighbours[node]) < 2)
    width = count if count <= _LONGEST_ROW else round((2 * count) ** 0.5)
    row, column = np.divmod(_depth_first(end, neighbours), width)
    return np.asarray(np.where(row % 2, width - 1 - column, column) - 1j * row)


def _circle(neighbours: Neighbours) -> Points:
    step = 2 * pi / len(neighbours)
    return np.asarray(1j * np.exp(-1j * step * _depth_first(0, neighbours)) / (2 * np.sin(step / 2)))


def _caterpillar(neighbours: Neighbours) -> Points | None:
    """A row of nodes with leaves on them: fanned out at its ends in a dumbbell, and otherwise below it."""
    inner = [[other for other in others if len(neighbours[other]) > 1] for others in neighbours]
    spine = [node for node, others in enumerate(neighbours) if len(others) > 1]
    ends = [node for node in spine if len(inner[node]) == 1]
    if len(ends) != 2 or any(len(inner[node]) > 2 for node in spine):
        return None
    spine = list(hops_from(ends[:1], inner))
    leaves = [[other for other in neighbours[node] if len(neighbours[other]) == 1] for node in spine]
    points = np.zeros(len(neighbours), complex)
    if not any(leaves[1:-1]) and len(spine) <= _LONGEST_ROW:
        radius = max(1, len(leaves[0]) / pi, len(leaves[-1]) / pi)
        points[spine] = np.arange(len(spine)) * max(1, radius / (len(spine) - 1))
        for end, side in ((0, -1), (-1, 1)):
            angles = pi * (np.arange(len(leaves[end])) + 0.5) / len(leaves[end])
            points[leaves[end]] = points[spine[end]] + radius * (side * np.sin(angles) + 1j * np.cos(angles))
        return points
    left, drop = 0, max(1, max(map(len, leaves)) / 2)
    for node, below in zip(spine, leaves, strict=True):
        points[below] = left + np.arange(len(below)) - 1j * drop
        points[node] = left + max(0, len(below) - 1) / 2
        left += max(1, len(below))
    return points if left <= _LONGEST_ROW else None


def _tiers(neighbours: Neighbours) -> Points | None:
    """Leaves at the bottom, if each link joins one tier to the next, as in a balanced tree or a fat tree."""
    leaves = [node for node, others in enumerate(neighbours) if len(others) == 1]
    height = hops_from(leaves, neighbours)
    if not leaves or any(height[node] == height[other] for node in height for other in neighbours[node]):
        return None
    tiers: list[list[int]] = [[] for _ in range(max(height.values()) + 1)]
    for node in sorted(height):
        tiers[height[node]].append(node)
    if len(tiers[1]) == len(leaves) or max(map(len, tiers)) > len(leaves):
        return None

    # From the top down each node goes under its parents, and ties keep the order of the file.
    points = np.zeros(len(neighbours), complex)
    for level, tier in reversed(list(enumerate(tiers))):
        above = {node: [other for other in neighbours[node] if height[other] > level] for node in tier}
        if level < len(tiers) - 1 and not all(above.values()):
            return None
        if all(len(parents) == 1 for parents in above.values()):
            tier.sort(key=lambda node: points[above[node][0]].real)
        points[tier] = (np.arange(len(tier)) + 0.5) * len(leaves) / len(tier) + 1j * level

    is_tree = sum(map(len, neighbours)) == 2 * (len(neighbours) - 1)
    if is_tree and len(leaves) > _LONGEST_ROW:
        radius = (1 - points.imag / (len(tiers) - 1)) * max(len(tiers), len(leaves) / (2 * pi))
        return np.asarray(1j * radius * np.exp(-2j * pi * points.real / len(leaves)))
    return np.asarray(points.real + 1j * points.imag * max(1, 0.4 * len(leaves) / (len(tiers) - 1)))


def _least_stress(neighbours: Neighbours) -> Points:
    """Sparse stress majorisation (Ortmann, Klimenta and Brandes), from pivot MDS (Brandes and Pich)."""
    count = len(neighbours)
    pivots, far = _pivots(neighbours)
    nearest = [hops_from([node], neighbours, _NEAREST) for node in range(count)]
    near = np.array([list(hops.values()) for hops in nearest])
    partners = np.hstack([[list(hops) for hops in nearest], np.tile(pivots, (count, 1))])
    lengths = np.hstack([near, far])
    # A pivot counts for the nodes around it, but not from close by, where they speak for themselves.
    weights = np.hstack([near > 0, np.minimum(far, count / len(pivots))]) / np.maximum(lengths, 1) ** 2
    weights /= weights.sum(axis=1, keepdims=True)
    pushes = weights * lengths

    points = _classical_scaling(far)
    points *= pushes.sum() / (weights * abs(points[:, None] - points[partners])).sum()
    # Nodes with the same neighbours start at one point, and need a reason to part.
    points += 0.1 * np.exp(2.4j * np.arange(count))
    for _ in range(_ROUNDS):
        apart = points[:, None] - points[partners]
        points += 0.9 * (apart * (pushes / (abs(apart) + 1e-9) - weights)).sum(axis=1)
    return points


def _pivots(neighbours: Neighbours) -> tuple[list[int], NDArray[np.float64]]:
    """Nodes that lie far apart, and a column of the distances from each."""
    count = len(neighbours)
    pivots, columns, to_nearest = [], [], np.full(count, inf)
    for _ in range(min(count, max(_LEAST_PIVOTS, _PIVOTS_TIMES_NODES // count))):
        pivots.append(int(to_nearest.argmax()))
        hops = hops_from(pivots[-1:], neighbours)
        columns.append([hops[node] for node in range(count)])
        to_nearest = np.minimum(to_nearest, columns[-1])
    return pivots, np.array(columns, float).T


def _classical_scaling(distances: NDArray[np.float64]) -> Points:
    centred = distances**2
    centred -= centred.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    # By power iteration. LAPACK's threads spin, and take seconds over this on a busy machine.
    axes = []
    for phase in (1, 2):
        weights = np.sin(phase * np.arange(1, centred.shape[1] + 1))
        for _ in range(_POWER_ROUNDS):
            axis = (centred * weights).sum(axis=1)
            axis /= np.sqrt((axis**2).sum()) or 1
            weights = (centred.T * axis).sum(axis=1)
        centred -= np.outer(axis, weights)
        axes.append(axis * (weights**2).sum() ** 0.25)
    return np.asarray(axes[0] + 1j * axes[1])


def _upright(points: Points, neighbours: Neighbours) -> Points:
    """Turned to lie flat, or square if it is a grid, with the first node towards the top left."""
    points = points - points.mean()
    links = np.array([points[a] - points[b] for a, others in enumerate(neighbours) for b in others])
    squareness = np.exp(4j * np.angle(links)).mean()
    tilt = np.angle(squareness) / 4 if abs(squareness) > 0.7 else np.angle((points**2).sum()) / 2
    points = points * np.exp(-1j * tilt)
    x, y = points.real, points.imag
    # A square grid's rows run across.
    is_square = abs(np.ptp(x) - np.ptp(y)) < 0.05 * np.ptp(x)
    if abs(y[1] - y[0]) > abs(x[1] - x[0]) if is_square else np.ptp(y) > np.ptp(x):
        x, y = y, x
    return np.asarray((x if x[0] <= 0 else -x) + 1j * (y if y[0] >= 0 else -y))
