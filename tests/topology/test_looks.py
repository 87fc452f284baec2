"""`position` and `label`, which serve drawings alone."""

import pytest

from clicknet import InputError, Topology


def looks(topology):
    return {name: (node.position, node.label) for name, node in topology.nodes.items()}


@pytest.mark.parametrize(
    "label", ["<b>$HOME ${x} $$</b>", " two\nlines \n", "null", "", "São\t\x1b\u2028\x85 😀", "a: b # c"]
)
def test_any_label_and_position_survive_saving(label, tmp_path):
    topology = Topology()
    topology.add_node("s", "switch", position=(-1e-7, 3), label=label.replace("$", "$$"))
    topology.add_node("h1..h2", position=["$i", 1e300])
    topology.save(tmp_path / "lab.yaml")
    assert looks(Topology.load(tmp_path / "lab.yaml")) == {
        "s": ((-1e-7, 3), label),
        "h1": ((1, 1e300), None),
        "h2": ((2, 1e300), None),
    }


@pytest.mark.parametrize("position", [[1], [1, 2, 3], "1,2", ["nan", 1], [1, float("inf")], ["east", 1]])
def test_a_position_is_two_finite_numbers(position):
    with pytest.raises(InputError, match="position"):
        Topology().add_node("h", position=position)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            'graph [ node [ id 1 label "S&#227;o Paulo" Latitude -23.5 Longitude -46.6 x 1 y 1 ]'
            ' node [ id 2 label "b" x 1 y 2 ] ]',
            {"Sao-Paulo": ((-46.6, -23.5), "São Paulo"), "b": (None, None)},
        ),
        ("graph [ node [ id a graphics [ x 1.5 y 2 ] ] ]", {"a": ((1.5, 2), None)}),
        ('Creator "yFiles" graph [ node [ id a graphics [ x 1 y -2 ] ] ]', {"a": ((1, 2), None)}),
        ("graph [ node [ id a x left y 2 ] ]", {"a": (None, None)}),
        (
            '<graphml><key id="d" attr.name="x"/><graph><node id="a"><data key="d">3</data>'
            '<data key="y">4</data></node></graph></graphml>',
            {"a": ((3, 4), None)},
        ),
        (
            '<graphml><graph><node id="a"><data key="d"><y:Geometry x="0" y="10" width="30" height="20"/>'
            "</data></node></graph></graphml>",
            {"a": ((15, -20), None)},
        ),
    ],
)
def test_graph_files_give_them_and_an_amendment_keeps_them(text, expected, tmp_path):
    (tmp_path / "graph").write_text(text)
    assert looks(Topology.load(tmp_path / "graph")) == expected
    (tmp_path / "lab.yaml").write_text(f"base: graph\nnodes: {{{next(iter(expected))}: switch}}")
    assert looks(Topology.load(tmp_path / "lab.yaml")) == expected
