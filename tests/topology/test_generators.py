from collections import Counter

import pytest

from clicknet.errors import InputError
from clicknet.topology import Topology


@pytest.mark.parametrize(
    ("generator", "links"),
    [
        ("single,2", "h1-s1 h2-s1"),
        ("linear,3", "h1-s1 h2-s2 s2-s1 h3-s3 s3-s2"),
        ("Tree, 2, 2", "s1-s2 s2-h1 s2-h2 s1-s3 s3-h3 s3-h4"),
        ("chain,2", "h1-r1 r1-r2 r2-h2"),
        ("ring,3", "r1-r2 r2-r3 r3-r1"),
        ("grid,3,2", "r1-r2 r1-r4 r2-r3 r2-r5 r3-r6 r4-r5 r5-r6"),
        ("dumbbell,2", "h1-r1 h2-r1 h3-r2 h4-r2 r1-r2"),
        ("fattree,2", "h1-edge1 h2-edge2 edge1-agg1 edge2-agg2 agg1-core1 agg2-core1"),
    ],
)
def test_shapes(generator, links):
    topology = Topology.load(generator)
    assert " ".join("-".join(link.endpoints) for link in topology.links) == links
    kinds = {"h": "host", "s": "switch"}
    assert all(node.kind == kinds.get(name[0], "router") for name, node in topology.nodes.items())


def test_a_torus_wraps_around():
    topology = Topology.load("torus,3,4")
    neighbours = {end for link in topology.links if "s3x4" in link.endpoints for end in link.endpoints}
    assert neighbours == {"s3x4", "h3x4", "s3x1", "s3x3", "s1x4", "s2x4"}
    assert (topology.name, len(topology.nodes), len(topology.links)) == ("torus-3-4", 24, 36)


def test_every_router_of_a_fat_tree_has_k_links():
    degrees = Counter(end for link in Topology.load("fattree,6").links for end in link.endpoints)
    assert Counter(degrees.values()) == {1: 6**3 // 4, 6: 5 * 6**2 // 4}


@pytest.mark.parametrize(
    ("generator", "cause"),
    [
        ("fattree,3", "K must be even"),
        ("ring,2", "2 is not between 3 and"),
        ("chain", "write it as chain,N"),
        ("chain,x", "'x' is not a whole number"),
        ("grid,99999,99999", "at most 100,000 nodes"),
        ("torus,99999,99999", "at most 100,000 nodes"),
        ("fattree,99998", "at most 100,000 nodes"),
    ],
)
def test_bad_arguments(generator, cause):
    with pytest.raises(InputError, match=cause):
        Topology.load(generator)
