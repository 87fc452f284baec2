import sys

import pytest

from clicknet import InputError, Lab, Topology


def delays(topology):
    return {link.endpoints: link.ways.forward.get("delay_ns") for link in topology.links}


def test_a_zoo_network_has_names_positions_and_delays():
    topology = Topology.load("topohub:topozoo/Abilene")
    assert (len(topology.nodes), len(topology.links), topology.omissions) == (11, 14, ())
    assert (topology.nodes["New-York"].label, topology.nodes["New-York"].position) == (
        "New York",
        (-74.01, 40.71),
    )
    with Lab(topology, clock="virtual") as lab:
        # 1,146 km, there and back.
        assert lab.ping("New-York", "Chicago").latency_us.mean == pytest.approx(11_460, abs=5)


def test_it_agrees_with_the_zoos_own_file(zoo):
    ours, theirs = Topology.load("topohub:topozoo/Abilene"), Topology.load(zoo / "Abilene.graphml")
    assert delays(ours) == pytest.approx(delays(theirs), rel=0.005)


@pytest.mark.parametrize("name", ["gabriel/25/0", "SNDlib/Polska", "backbone/africa", "caida/2024-08/5384"])
def test_each_group_can_be_a_base(load, name):
    topology = load(f"base: topohub:{name}")
    assert all(delay is not None for delay in delays(topology).values())
    with Lab(topology, clock="virtual") as lab:
        assert lab.ping(*topology.links[0].endpoints).received == 3


def test_a_drawings_lengths_and_the_demands_are_listed():
    topology = Topology.load("topohub:sndlib/atlanta")
    assert set(delays(topology).values()) == {None}
    lengths, demands = (message for _, message in topology.omissions)
    assert "lengths" in lengths and "demands" in demands


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("topozoo/Abilen", "did you mean 'topozoo/Abilene'?"),
        ("abilene", "did you mean 'sndlib/abilene' or 'topozoo/Abilene'?"),
        ("gabriel/25", "did you mean 'gabriel/25/0' or"),
        ("../../x", "its names are like topozoo/Abilene"),
    ],
)
def test_a_wrong_name_gets_a_suggestion(errors, name, hint):
    (error,) = errors(f"seed: 1\nbase: topohub:{name}")
    assert error.startswith(f"lab.yaml:2: topohub has no {name!r}; {hint}")


def test_without_the_package_it_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "topohub", None)
    with pytest.raises(InputError, match="pip install topohub"):
        Topology.load("topohub:topozoo/Abilene")
