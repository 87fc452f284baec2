import json
import os
import shutil
import subprocess
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clicknet import Topology
from clicknet.drawing.click_graph import ClickGraph, Connection, Element, click_svg, parse_flat
from clicknet.drawing.dot import topology_dot
from clicknet.drawing.network import topology_svg

LAB = r"""
    nodes:
      h1: {kind: host, label: "<b>Zürich</b> & \"co\" \\N &amp; \\", position: [1.5, -2]}
      r1: router
      s1: switch
      node: {kind: host, run: touch ran}
      box:
        click: |
          elementclass Twice { $n | input -> a :: Paint($n) -> b :: Counter -> output }
          FromDevice(eth0) -> t :: Twice(7) -> c :: Classifier(12/0800, -) -> ToDump(made.pcap) -> Discard;
          c [1] -> p :: Print("a) \" ;\n x :: Y(", /* ) */ 4 // (
            ) -> ToDevice(eth0);
    links:
      - {endpoints: h1 -- r1, name: up & down, rate: 10Mbit, reverse: {rate: 1Mbit}, cost: 3}
      - {endpoints: "r1:eth4 -- s1", qdisc: {type: codel, target: 2ms}, rate: 1Gbit, state: down}
      - {endpoints: s1 -- node, vlan: 5}
      - s1 -- box
"""


@pytest.fixture(scope="module")
def graphviz():
    if shutil.which("dot") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Graphviz's dot is not on the path")

    def graphviz(text):
        ended = subprocess.run(["dot", "-Tjson"], input=text.encode(), capture_output=True, check=True)
        assert ended.stderr == b""
        return json.loads(ended.stdout, strict=False)

    return graphviz


def drawn_text(item):
    return "\n".join(step["text"] for step in item["_ldraw_"] if step["op"] == "T")


def boxes_of(svg):
    """The left, top, right and bottom of each element."""
    boxes = {}
    for group in ElementTree.fromstring(svg).iterfind(".//*[@data-element]"):
        x, y = map(float, group.get("transform").removeprefix("translate(")[:-1].split())
        width, height = (float(group.find("{*}rect").get(key)) for key in ("width", "height"))
        boxes[group.get("data-element")] = (x - width / 2, y, x + width / 2, y + height)
    return boxes


def test_the_format_follows_the_flag_or_else_the_files_name(clicknet, write):
    lab = write(LAB)
    clicknet("graph", lab, "-o", "a.SVG")
    clicknet("graph", lab, "-o", "a.gv")
    assert clicknet("graph", lab).stdout == Path("a.SVG").read_text()
    assert clicknet("graph", lab, "--format", "dot").stdout == Path("a.gv").read_text()
    tooltips = [title.text for title in ElementTree.parse("a.SVG").iterfind(".//{*}title")]
    assert 'h1 (host)\n<b>Zürich</b> & "co" \\N &amp; \\' in tooltips
    assert "up & down\nrate 10Mbit, reverse.rate 1Mbit" in tooltips and len(tooltips) == 5 + 4
    assert "not .png" in clicknet("graph", lab, "-o", "a.png", status=2).stderr
    assert not Path("a.png").exists()


def test_graphviz_draws_labels_as_they_are_and_keeps_the_settings(load, graphviz):
    topology = load(LAB)
    graph = graphviz(topology_dot(topology))
    assert {node["name"]: node["kind"] for node in graph["objects"]} == {
        name: node.kind for name, node in topology.nodes.items()
    }
    assert drawn_text(graph["objects"][0]) == topology.nodes["h1"].label
    first = graph["edges"][0]
    assert (first["rate"], first["reverse.rate"], first["cost"]) == ("10Mbit", "1Mbit", "3")
    assert drawn_text(first) == "up & down 10Mbit/1Mbit"


def test_any_label_leaves_both_formats_well_formed(graphviz):
    topology = Topology()
    topology.add_node("hub", "hub")
    labels = ["\\", '\\"', "]]>", "<!--", "{a|<b>}", "\uffff", "日本語" * 300, "\\" * 999 + '"', "&#0;", "%s"]
    for at, label in enumerate(labels):
        topology.add_node(f"n{at}", label=label)
        topology.add_link("hub", f"n{at}", name=label[:50])
    assert len(graphviz(topology_dot(topology))["objects"]) == len(labels) + 1
    assert len(ElementTree.fromstring(topology_svg(topology)).findall(".//{*}title")) == 2 * len(labels) + 1


def test_a_nodes_graph_is_drawn_without_running_or_writing_anything(clicknet, write, graphviz, run_dir):
    lab = write(LAB)
    boxes = boxes_of(clicknet("graph", lab, "--node", "box").stdout)
    assert boxes["t/a"][3] < boxes["t/b"][1] and boxes["c"][3] < boxes["p"][1] and len(boxes) == 8
    graph = graphviz(clicknet("graph", lab, "--node", "box", "--format", "dot").stdout)
    assert "t/a\nPaint(7)" in map(drawn_text, graph["objects"])
    assert sorted(edge.get("taillabel", "") for edge in graph["edges"]) == [""] * 5 + ["0", "1"]
    assert "stack/tcp" in boxes_of(clicknet("graph", lab, "--node", "node").stdout)
    assert os.listdir() == [lab] and not run_dir.exists()


def test_a_configuration_that_is_wired_wrongly_can_still_be_drawn(clicknet, write):
    lab = write(LAB.replace("c [1] -> p", "Idle -> p"))
    clicknet("check", lab, status=2)
    assert {"c", "p"} < boxes_of(clicknet("graph", lab, "--node", "box").stdout).keys()


def test_a_wrong_node_or_configuration_is_an_error(clicknet, write):
    assert "unknown node 'bx'" in clicknet("graph", write(LAB), "--node", "bx", status=2).stderr
    broken = write(LAB.replace("Twice(7)", "Twice(7, 8)"))
    assert "lab.yaml:9: " in clicknet("graph", broken, "--node", "box", status=2).stderr


def test_a_running_nodes_flat_configuration_is_what_graph_draws(start, clicknet):
    lab = start(LAB.replace(", run: touch ran", ""))
    for node in lab:
        graph = parse_flat(lab[node].read("flatconfig"))
        assert [element.name for element in graph.elements] == lab[node].read("list").split()[1:]
        assert clicknet("graph", "lab.yaml", "--node", node).stdout == click_svg(graph) + "\n"
    assert graph.connections.count(Connection("c", 1, "p", 0)) == 1 and len(graph.connections) == 7
    assert {name: config for name, _, config in graph.elements}["p"].startswith(r'"a) \" ;\n x :: Y("')


def test_chains_are_read_as_click_prints_them():
    graph = parse_flat("require(compact_config);\n\na :: A;\nb :: B(1);\n\na [2] -> b\n    -> [3] a;\n")
    assert graph == ClickGraph(
        [Element("a", "A", ""), Element("b", "B", "1")],
        [Connection("a", 2, "b", 0), Connection("b", 0, "a", 3)],
    )


NAMES, PORTS = st.sampled_from("abcdefgh"), st.integers(0, 3)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.builds(Connection, NAMES, PORTS, NAMES, PORTS), max_size=16))
def test_no_two_elements_overlap_whatever_the_cycles(connections):
    svg = click_svg(ClickGraph([Element(name, "X", "<&>") for name in "abcdefgh"], connections))
    for a, b in combinations(boxes_of(svg).values(), 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
    assert svg.count('class="counter"') == 8 and "style" not in svg
