import math
from itertools import combinations, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clicknet import Topology
from clicknet.drawing.layout import layout


def laid_out(source, given=None):
    topology = Topology.load(source)
    links = [link.endpoints for link in topology.links]
    return layout(list(topology.nodes), links, given or {}), links


def crossings(places, links):
    def side(a, b, c):
        (ax, ay), (bx, by), (cx, cy) = places[a], places[b], places[c]
        return (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)

    return sum(
        side(a, b, c) * side(a, b, d) < -1e-9 and side(c, d, a) * side(c, d, b) < -1e-9
        for (a, b), (c, d) in combinations(links, 2)
    )


def test_a_chain_runs_from_left_to_right():
    assert laid_out("chain,2")[0] == {"h1": (0, 0), "r1": (1, 0), "r2": (2, 0), "h2": (3, 0)}


@pytest.mark.parametrize(
    "source",
    [
        "chain,60",
        "ring,9",
        "single,5",
        "single,40",
        "tree,2,3",
        "tree,3,4",
        "linear,5",
        "grid,7,5",
        "dumbbell,3",
        "dumbbell,30",
    ],
)
def test_regular_networks_have_no_crossings_and_no_crowding(source):
    places, links = laid_out(source)
    assert crossings(places, links) == 0
    assert min(math.dist(a, b) for a, b in combinations(places.values(), 2)) > 0.7


def test_a_fat_tree_is_in_tiers():
    places, _ = laid_out("fattree,4")
    tiers = [{y for name, (_, y) in places.items() if name.startswith(tier)} for tier in ("h", "e", "a", "c")]
    assert all(len(tier) == 1 for tier in tiers)
    assert all(min(lower) < min(upper) for lower, upper in pairwise(tiers))


@pytest.mark.parametrize("columns, rows", [(5, 5), (40, 25)])
def test_a_grid_is_upright(columns, rows):
    places, _ = laid_out(f"grid,{columns},{rows}")
    (left, top), (right, also_top) = places["r1"], places[f"r{columns}"]
    assert right - left > columns - 1.5 and abs(top - also_top) < columns / 20
    assert top - places[f"r{columns * rows}"][1] > rows - 1.5


def test_nodes_between_given_ones_are_spread_between_them():
    places, _ = laid_out("chain,3", {"h1": (10, 100), "h2": (10, 500)})
    assert [places[f"r{at}"] for at in (1, 2, 3)] == [pytest.approx((10, y)) for y in (200, 300, 400)]


def test_the_zoos_nodes_without_coordinates_lie_near_their_neighbours(zoo):
    nodes = Topology.load(zoo / "Kdl.graphml").nodes
    known = {name: node.position for name, node in nodes.items() if node.position}
    places, links = laid_out(zoo / "Kdl.graphml", known)
    lengths = {True: [], False: []}
    for a, b in links:
        lengths[a in known and b in known].append(math.dist(places[a], places[b]))
    assert 0 < min(lengths[False]) <= max(lengths[False]) < max(lengths[True])


@st.composite
def graphs(draw):
    names = [f"n{at}" for at in range(draw(st.integers(1, 12)))]
    name, coordinate = st.sampled_from(names), st.integers(-3, 3).map(lambda steps: steps * 0.1)
    links = draw(st.lists(st.tuples(name, name), max_size=20))
    return names, links, draw(st.dictionaries(name, st.tuples(coordinate, coordinate), max_size=4))


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(graphs())
def test_any_graph_is_placed_and_given_nodes_stay(graph):
    names, links, known = graph
    places = layout(names, links, known)
    assert list(places) == names and places == layout(names, links, known)
    assert all(math.isfinite(x + y) for x, y in places.values()) and known.items() <= places.items()
    free = layout(names, links, {})
    assert all(math.dist(a, b) > 0.1 for a, b in combinations(free.values(), 2))
