from itertools import pairwise

import pytest

from clicknet.plan import make_plan
from clicknet.topology import Topology

# One degree of a great circle is 6371 km * pi / 180 = 111.194927 km, at 5 us each.
ONE_DEGREE_NS = 555_975

GRAPHML = """
    <?xml version="1.0" encoding="utf-8"?>
    <graphml xmlns="http://graphml.graphdrawing.org/xmlns">
      <key id="n" for="node" attr.name="label"/>
      <key id="y" for="node" attr.name="Latitude"><default>0</default></key>
      <key id="x" for="node" attr.name="Longitude"/>
      <graph edgedefault="undirected">
        <edge source="0" target="1"><data key="n">not a node's label</data></edge>
        <node id="0"><data key="n">São Paulo</data><data key="x">179.5</data></node>
        <node id="1"><data key="n">AT&amp;T</data><data key="x">-179.5</data></node>
        <node id="2"><data key="n">None</data></node>
        <node id="3"><data key="n">None</data></node>
        <edge source="1" target="0"/>
        <edge source="1" target="1"/>
        <edge source="1" target="2"/>
      </graph>
    </graphml>
"""
GML = """
    # A comment [ with a bracket
    Creator "me"
    graph [
      node [ id 0 label "S&atilde;o
        Paulo" Latitude 0 Longitude 179.5 graphics [ label "no" ] ]
      node [ id 1 label "AT&amp;T" Latitude 0.0 Longitude -1.795E2 ]
      node [ id 2 label "None" note "# [ ]" ]
      node [ id 3 label "None" ]
      edge [ source 0 target 1 ] edge [ source 1 target 0 ]
      edge [ source 1 target 1 ] edge[source 1 target 2]
    ]
"""


@pytest.mark.parametrize(
    ("text", "file"), [(GRAPHML, "a.graphml"), (GRAPHML, "a.xml"), (GML, "a.GML"), (GML, "a.txt")]
)
def test_a_messy_graph(plan, text, file):
    result = plan(text, file)
    assert [(node["name"], node["kind"]) for node in result["nodes"]] == [
        (name, "router") for name in ("Sao-Paulo", "AT-T", "None-2", "None-3")
    ]
    assert [(link["name"], link["ways"][1]) for link in result["links"]] == [
        ("Sao-Paulo -- AT-T", {"delay_ns": ONE_DEGREE_NS}),
        ("AT-T -- Sao-Paulo (2)", {"delay_ns": ONE_DEGREE_NS}),
        ("AT-T -- None-2", {}),
    ]


@pytest.mark.parametrize(
    ("text", "file"),
    [
        (GRAPHML.replace('"undirected"', '"directed"'), "a.graphml"),
        (GML.replace("graph [", "graph [ directed 1"), "a.gml"),
    ],
)
def test_opposite_directed_edges_are_one_link(load, text, file):
    assert [link.name for link in load(text, file).links] == ["Sao-Paulo -- AT-T", "AT-T -- None-2"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_the_declared_encoding_may_be_stale(load, encoding):
    assert "Sao-Paulo" in load(GRAPHML.replace("\n", "\r\n").encode(encoding), "a.graphml").nodes


def test_names_are_valid_and_distinct(load):
    labels = [
        "Łódź",
        "東京",
        "",
        "x" * 70 + "a",
        "x" * 70 + "b",
        "A",
        "A",
        "A-5",
        "Washington, D.C.",
        "&amp;#246;",
    ]
    nodes = "".join(f'node [ id {at} label "{label}" ]' for at, label in enumerate(labels))
    assert list(load(f'graph [ {nodes} node [ id "New York" ] ]', "a.gml").nodes) == [
        *("Lodz", "1", "2", "x" * 61 + "-3", "x" * 61 + "-4", "A-5-6", "A-6", "A-5"),
        *("Washington-D-C", "o", "New-York"),
    ]


def test_a_drawing_with_groups_and_labels(load):
    text = """
        <graphml xmlns:y="y"><graph>
          <node id="box"><graph>
            <node id="n0">
              <data key="d"><y:ShapeNode><y:NodeLabel>Left</y:NodeLabel></y:ShapeNode></data>
            </node>
          </graph></node>
          <node id="n1"/><edge source="n0" target="n1"/>
        </graph></graphml>
    """
    assert list(load(text, "a.graphml").nodes) == ["Left", "n1"]


def test_an_entry_wins_over_the_graph_file_and_that_over_defaults(write, plan):
    write(GML, "labs/a.gml")
    text = "base: a.gml\ndefaults: {link: {delay: 7ns}}\nlinks: [{link: Sao-Paulo -- AT-T (2), delay: 9ns}]"
    assert [link["ways"][0]["delay_ns"] for link in plan(text, "labs/lab.yaml")["links"]] == [
        ONE_DEGREE_NS,
        9,
        7,
    ]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (GML.replace("target 2", "target 9"), "a.gml:10: the edge names '9', which is the id of no node"),
        (GML.replace("id 3", "id 2"), "a.gml:8: there is already a node with the id '2' (line 7)"),
        (GML.replace("id 3", ""), "a.gml:8: the node has no id"),
        (
            GML.replace("Latitude 0.0", "Latitude 91"),
            "a.gml:6: the latitude '91' is not a number from -90 to 90",
        ),
        (GML.rstrip()[:-1], "a.gml:3: not valid GML: this '[' is never closed"),
        (GML + ' note "', "a.gml:12: this string is never closed"),
        ("graph [ ]", "a.gml:1: the graph has no nodes"),
        ("", "a.gml:1: there is no `graph [ ... ]` in this GML file"),
        (GRAPHML.replace("</graph>", ""), "a.graphml:16: not valid XML: mismatched tag"),
        (GRAPHML.replace(' target="2"', ""), "a.graphml:14: the edge has no target"),
        (GRAPHML.replace("</graph>", "</graph><graph/>"), "a.graphml:15: the file holds more than one graph"),
        ('<!DOCTYPE g [\n<!ENTITY a "b">]><graphml/>', "a.graphml:2: entity declarations are not allowed"),
        ("<html></html>", "a.graphml:1: this is not GraphML: it starts with <html>"),
    ],
    ids=lambda value: value if value.startswith("a.g") else "",
)
def test_bad_graphs(errors, text, error):
    assert errors(text, error.partition(":")[0]) == [error]


@pytest.mark.parametrize("file", ["Abilene.graphml", "Abilene.gml"])
def test_new_york_to_seattle_and_back_takes_46_7_ms(zoo, file):
    links = make_plan(Topology.load(zoo / file))["links"]
    both_ways = {
        frozenset(each["name"].split(" -- ")): sum(w["delay_ns"] for w in each["ways"]) for each in links
    }
    path = ["New-York", "Chicago", "Indianapolis", "Kansas-City", "Denver", "Seattle"]
    assert round(sum(both_ways[frozenset(hop)] for hop in pairwise(path)) / 1e6, 1) == 46.7


@pytest.mark.parametrize("file", ["Cogentco.gml", "Geant2012.graphml", "Kdl.graphml"])
def test_real_networks_keep_every_node_and_edge(zoo, file):
    text, result = (zoo / file).read_text(), make_plan(Topology.load(zoo / file))
    assert len(result["nodes"]) == text.count("<node ") + text.count("node [")
    assert len(result["links"]) == text.count("<edge ") + text.count("edge [")


@pytest.mark.parametrize(
    "text",
    [
        'graph [ node [ id a ] edge [ source a target a LinkSpeed 10 note "old" ] ]',
        '<graphml><key id="k" attr.name="LinkSpeed"/><graph><node id="a"/>'
        '<edge source="a" target="a"><data key="k">10</data><data key="note"/></edge></graph></graphml>',
    ],
)
def test_loops_and_link_speeds_are_listed_as_left_out(text, load, omitted):
    assert omitted(load(text, "graph")) == ["a: a link to itself", "the links: their 'linkspeed'"]
