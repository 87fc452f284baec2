"""DOT files. What a file means is checked against Graphviz itself."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from clicknet import InputError, Lab, Topology
from clicknet.cli import main
from clicknet.topology.formats import dot_syntax

OFFICE = r"""/* An office */ graph "the office" {
    node [kind=host]; edge [rate="1Gbit"]
    subgraph cluster_core { node [kind=router]; r1 [pos="10,20!", label="Core\n\N"]; r2 }
    lan [kind=switch label=<<b>R&amp;D</b><br/>floor>]  // a comment
    lan -- {h1 "h" + "2"}
    lan -- r1:n -- r2 [delay="5ms" color=red]
    r2:eth3:s -- far [rate="", qdisc=codel, "qdisc.target"="2ms", "reverse.loss"="1%"]
    r2 -- r2
}
"""
EVERY_SETTING = r"""
nodes: {7: {kind: hub, label: 'a "b" \ &amp;', position: [-1.5, 2e20]}, s: switch, t: switch, graph: linux}
links:
  - {endpoints: "7:eth2 -- s", name: a b, vlan: 5, cost: 3, state: down, routed: false, queue: 64kB}
  - {endpoints: s -- t, vlan: [5, 6], qdisc: {type: red, min: 2}, burst_loss: {loss: 2%, length: 4}}
  - {endpoints: t -- graph, jitter: 1ms, ber: 1e-6, reverse: {jitter: 0, qdisc: {type: codel, target: 2ms}}}
  - {endpoints: t -- graph, qdisc: {type: wf2q, weights: {10.0.1.0/24: 2, 5001: 3}}}
"""
# Prints each node and edge with the attributes that the random graphs use.
LISTING = r"""
    BEG_G { printf("graph\n"); }
    N { printf("%s|%s|%s\n", $.name, aget($, "x"), aget($, "y")); }
    E { printf("%s|%s|%s|%s\n", $.tail.name, $.head.name, aget($, "x"), aget($, "y")); }
"""


@pytest.fixture
def convert(load):
    def convert(text):
        topology = load(text, "lab.dot")
        topology.save("saved.yaml")
        return yaml.safe_load(Path("saved.yaml").read_text()), [
            str(omission) for omission in topology.omissions
        ]

    return convert


def test_kinds_looks_and_settings_carry_over(convert):
    lab, omitted = convert(OFFICE)
    assert lab["nodes"] == {
        "r1": {"kind": "router", "label": "Core r1", "position": [10, 20]},
        "r2": "router",
        "lan": {"kind": "switch", "label": "R&D floor"},
        **dict.fromkeys(("h1", "h2", "far"), "host"),
    }
    assert lab["links"][1:] == [
        {"endpoints": "lan -- h2", "rate": "1Gbit"},
        {"endpoints": "lan -- r1", "rate": "1Gbit", "delay": "5ms"},
        {"endpoints": "r1 -- r2", "rate": "1Gbit", "delay": "5ms"},
        {
            "endpoints": "r2:eth3 -- far",
            "qdisc": {"type": "codel", "target": "2ms"},
            "reverse": {"loss": "1%"},
        },
    ]
    assert omitted == ["lab.dot:6: the edge attribute 'color'", "lab.dot:8: r2: a link to itself"]


def test_opposite_edges_are_the_two_ways_of_one_link(load):
    text = 'digraph { a -> b [delay="2ms"]; b -> c; b -> a [delay="5ms"]; c -> b [delay="1ms"] }'
    topology = load(text, "lab.gv")
    assert len(topology.links) == 2
    with Lab(topology, clock="virtual") as lab:
        latencies = [lab.perf(*ends, count=1, rate="1pps").latency_us.mean for ends in ("ac", "ca")]
    assert latencies == [2000, 6000]


def test_numbered_nodes_are_named_by_their_labels(load):
    assert list(load('graph { 0 [label="São Paulo"]; 0 -- 1 }', "lab.dot").nodes) == ["Sao-Paulo", "1"]
    assert list(load('graph { 0 [label="$x"]; 0 -- "b c" }', "lab.dot").nodes) == ["0", "b-c"]


def test_no_break_spaces_are_spaces(load):
    assert list(load("graph {a -- b\n\xa0\xa0a\xa0--\xa0c}", "lab.dot").nodes) == ["a", "b", "c"]


def test_our_own_drawings_read_back(checkout, write):
    write(EVERY_SETTING)
    for path in ["lab.yaml", *sorted((checkout / "topologies").glob("*.yaml"))]:
        assert main(["graph", str(path), "-o", "drawn.dot"]) == 0
        first, again = Topology.load(path), Topology.load("drawn.dot")
        assert [(node.name, node.kind, node.label, node.position) for node in again.nodes.values()] == [
            (node.name, node.kind.replace("click", "switch"), node.label, node.position)
            for node in first.nodes.values()
        ]
        assert [link._replace(place=0) for link in again.links] == [
            link._replace(place=0) for link in first.links
        ]


def test_what_a_graph_cannot_hold_is_listed(convert):
    lab, omitted = convert(
        'graph {\nfw [kind=click, config="a.click", pos=up]\nfw:swp1 -- b [capture=x]; b [kind=core]\n}'
    )
    assert lab["nodes"]["fw"] == "switch"
    assert sorted(omitted) == [
        "lab.dot:2: fw: its configuration, so it is a switch",
        "lab.dot:2: fw: its pos 'up', which is not x,y",
        "lab.dot:2: the node attribute 'config'",
        "lab.dot:3: b: its kind 'core', so it is a router",
        "lab.dot:3: fw: the name of its port 'swp1'",
        "lab.dot:3: the edge attribute 'capture'",
    ]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("graph {\na -- b [rate=1Gbit]\n}", '2: not valid DOT: 1Gbit needs quotes, as in "1Gbit"'),
        ("graph {\n\na -> b }", "3: not valid DOT: a graph's edges are written --"),
        ("graph {\nleaf-a -- b }", "2: not valid DOT: unexpected '-'"),
        ('graph {\na [label="x]\n}', "2: not valid DOT: this string is never closed"),
        ("graph {\nsubgraph {\na\n", "2: not valid DOT: this '{' is never closed"),
        ("graph {\na -- edge }", "2: not valid DOT: expected a node, an edge or a subgraph, not 'edge'"),
        ("graph {a}\ngraph {b}", "2: the file holds more than one graph"),
        ("graph {}", "1: the graph has no nodes"),
        ("graph {\na -- b [delay=5] }", "2: delay: '5' needs a unit"),
        ("graph " + "{" * 500, "1: subgraphs are nested more than 100 deep"),
    ],
)
def test_errors_name_the_line(errors, text, error):
    assert errors(text, "lab.dot")[0].startswith(f"lab.dot:{error}")


def test_a_short_file_cannot_expand_without_bound(errors, monkeypatch):
    monkeypatch.setattr(dot_syntax, "MAX_ATTRIBUTES", 10_000)
    group = "{" + " ".join(map(str, range(1000))) + "}"
    assert "expands to more than 10,000" in errors(f"strict graph {{ {group} -- {group} }}", "lab.dot")[0]


def random_graph(chance):
    names = ["a", "b", '"a"', "é", "-1.5", '"x y"', r'"q\"q"', '"c" + "d"', "<h<i>>", '"node"', '"e\\\nf"']
    heading, operator = chance.choice([("graph", "--"), ("DiGraph g", "->"), ("strict digraph", "->")])

    def attributes():
        pairs = [f"{chance.choice('xy')}={chance.choice(names)}" for _ in range(chance.randrange(3))]
        return f"[{chance.choice([',', ';', ' ', '][']).join(pairs)}]"

    def end(depth):
        if depth < 2 and chance.random() < 0.25:
            return chance.choice(["", "subgraph ", f"subgraph s{depth} "]) + body(depth + 1)
        return chance.choice(names) + chance.choice(["", "", ":p", ":p:n", ", b"])

    def statement(depth):
        if chance.random() < 0.3:
            return chance.choice([f"node {attributes()}", f"Edge {attributes()}", "rank=same"])
        return f" {operator} ".join(end(depth) for _ in range(chance.randint(1, 3))) + attributes()

    def body(depth):
        gaps = ["\n", "; ", " /* } */ ", " // {\n", "\n# 1\n"]
        return (
            "{" + "".join(statement(depth) + chance.choice(gaps) for _ in range(chance.randint(1, 4))) + "}"
        )

    return f"{heading} {body(0)}\n"


@pytest.mark.skipif(not shutil.which("gvpr"), reason="Graphviz is not installed")
def test_random_graphs_read_as_in_graphviz():
    chance = random.Random(8)
    texts = [random_graph(chance) for _ in range(300)]
    listed = subprocess.run(
        ["gvpr", "-q", LISTING], input="".join(texts), capture_output=True, text=True
    ).stdout
    for text, theirs in zip(texts, listed.split("graph\n")[1:], strict=True):
        graph = dot_syntax.parse(text, "")
        rows = [([name], node.attributes) for name, node in graph.nodes.items()]
        rows += [([edge.tail, edge.head], edge.attributes) for edge in graph.edges]
        ours = ["|".join(ends + [own[key].text if key in own else "" for key in "xy"]) for ends, own in rows]
        assert sorted(ours) == sorted(theirs.splitlines()), text


def test_a_damaged_file_gives_a_lab_or_an_error_with_its_line(load):
    chance, outcomes = random.Random(8), set()
    for _ in range(400):
        at, other = chance.randrange(len(OFFICE)), chance.randrange(len(OFFICE))
        text = OFFICE[:at] + OFFICE[other : other + chance.randrange(9)] + OFFICE[at + chance.randrange(4) :]
        try:
            outcomes.add(bool(load(text, "lab.dot").nodes))
        except InputError as error:
            outcomes.add(False)
            assert all(1 <= place.line <= text.count("\n") + 1 for place, _ in error.problems), text
    assert outcomes == {True, False}
