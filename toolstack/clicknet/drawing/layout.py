"""Where to draw each node of a network."""

from collections.abc import Mapping, Sequence
from math import sqrt

import numpy as np

from clicknet.drawing.shapes import Neighbours, Points, hops_from, shape_of

_SMOOTHING_ROUNDS = 100
# Between components, in lengths of a link.
_GAP = 1.0


def layout(
    names: Sequence[str], links: Sequence[tuple[str, str]], given: Mapping[str, tuple[float, float]]
) -> dict[str, tuple[float, float]]:
    """A position for each name, with y upwards, and the same one every time.

    Nodes in `given` stay there. With none given, a link is about 1 long.
    """
    placed = {name: complex(*given[name]) for name in names if name in given}
    if len(placed) < len(names):
        _place_the_rest(names, links, placed)
    return {name: (placed[name].real, placed[name].imag) for name in names}


def _place_the_rest(
    names: Sequence[str], links: Sequence[tuple[str, str]], placed: dict[str, complex]
) -> None:
    unit = _usual_length(links, placed)
    loose = []
    for members, neighbours in _components(names, links):
        pins = {at: placed[name] for at, name in enumerate(members) if name in placed}
        if not pins:
            loose.append((members, shape_of(neighbours)))
        elif len(pins) < len(members):
            points = _pinned(shape_of(neighbours), neighbours, pins, unit)
            placed |= dict(zip(members, points.tolist(), strict=True)) | {
                members[at]: pin for at, pin in pins.items()
            }
    corner, width = 0j, 0.0
    if placed:
        taken = np.array(list(placed.values()))
        corner, width = complex(taken.real.min(), taken.imag.min() - _GAP * unit), np.ptp(taken.real) / unit
    for (members, _), points in zip(loose, _in_rows([shape for _, shape in loose], width), strict=True):
        placed |= zip(members, (corner + unit * points).tolist(), strict=True)


def _usual_length(links: Sequence[tuple[str, str]], placed: Mapping[str, complex]) -> float:
    lengths = [abs(placed[a] - placed[b]) for a, b in links if a in placed and b in placed]
    if any(lengths):
        return float(np.median([length for length in lengths if length]))
    spread = float(np.std(list(placed.values()))) if placed else 0
    return spread / sqrt(len(placed)) if spread else 1.0


def _components(names: Sequence[str], links: Sequence[tuple[str, str]]) -> list[tuple[list[str], Neighbours]]:
    """The names in each connected part, in their given order, and the neighbours of each among them."""
    number = {name: at for at, name in enumerate(names)}
    distinct: list[set[int]] = [set() for _ in names]
    for a, b in links:
        if a != b:
            distinct[number[a]].add(number[b])
            distinct[number[b]].add(number[a])
    neighbours = [sorted(others) for others in distinct]
    components = []
    within: dict[int, int] = {}
    for start in range(len(names)):
        if start not in within:
            members = sorted(hops_from([start], neighbours))
            within |= {node: at for at, node in enumerate(members)}
            renumbered = [[within[other] for other in neighbours[node]] for node in members]
            components.append(([names[node] for node in members], renumbered))
    return components


def _pinned(shape: Points, neighbours: Neighbours, pins: dict[int, complex], unit: float) -> Points:
    """Turns and scales the shape to suit the pins, and then stretches it onto them like a rubber sheet."""
    held, targets = list(pins), np.array(list(pins.values()))
    shape = shape - shape[held].mean()
    wanted = targets - targets.mean()
    shape = max(shape, shape.conj(), key=lambda side: abs(np.vdot(side[held], wanted)))
    scale = wanted.std() / shape[held].std() if wanted.std() and shape[held].std() else unit
    shape = shape * scale * np.exp(1j * np.angle(np.vdot(shape[held], wanted)))

    pull = np.zeros_like(shape)
    pull[held] = at_pins = targets - shape[held]
    hops = hops_from(held, neighbours)
    for node in list(hops)[len(held) :]:
        pull[node] = pull[min(neighbours[node], key=hops.__getitem__)]
    degrees = np.array([len(others) for others in neighbours])
    others, starts = np.concatenate(neighbours), np.cumsum(degrees) - degrees
    for _ in range(_SMOOTHING_ROUNDS):
        pull = (pull + np.add.reduceat(pull[others], starts)) / (degrees + 1)
        pull[held] = at_pins
    return np.asarray(shape + pull)


def _in_rows(shapes: list[Points], least_width: float) -> list[Points]:
    """Moves the shapes into rows that run right and down from the origin, the tallest first."""
    sizes = [(np.ptp(shape.real) + _GAP, np.ptp(shape.imag) + _GAP) for shape in shapes]
    room = max(least_width, sqrt(2 * sum(width * height for width, height in sizes)))
    room = max([room, *(width for width, _ in sizes)])
    moved = list(shapes)
    left = top = bottom = 0.0
    for at in sorted(range(len(shapes)), key=lambda at: -sizes[at][1]):
        shape, (width, height) = shapes[at], sizes[at]
        if left + width > room:
            left, top = 0.0, bottom
        moved[at] = shape + complex(left - shape.real.min(), top - shape.imag.max())
        left, bottom = left + width, min(bottom, top - height)
    return moved
