import json
import os
from pathlib import Path

import yaml

from clicknet import Topology

OFFICE = Path(__file__).with_name("samples") / "office.imn"


def test_it_prints_a_topology_file_under_the_omissions(clicknet, write):
    ended = clicknet("convert", write(OFFICE.read_bytes(), "office.imn"))
    assert ended.stdout.split("\n")[:4] == [
        "# Not carried over:",
        "#   office.imn:20: gw: OSPF; routes take the least cost",
        "#   office.imn:34: www: the key 'services'",
        "version: 1",
    ]
    assert "office.imn:20: " in ended.stderr and "gw: OSPF" in ended.stderr
    assert clicknet.json("convert", "office.imn") == yaml.safe_load(ended.stdout)
    clicknet("check", write(ended.stdout.encode()))
    clicknet("convert", "lab.yaml", "-o", "lab.json")
    assert json.loads(Path("lab.json").read_text()) == yaml.safe_load(ended.stdout)


def test_foreign_text_stays_text(clicknet, write):
    label = "a\nbase: ring,3\u2028\x1b[2J $x 😀"
    write(json.dumps({"nodes": {"n0": {"type": "wlan", "name": label}}}), "x\n.imn")
    for flags in ([], ["--json"]):
        assert "\x1b" not in clicknet("convert", "x\n.imn", "-o", "out", *flags).stderr
        assert [node.label for node in Topology.load("out").nodes.values()] == [label]


def test_it_runs_nothing_and_writes_only_its_output(clicknet, write):
    write("Idle;", "in/idle.click")
    text = """
        params: {N: 1}
        nodes: {h1..h$N: {run: touch ran $HOME}, c: {config: idle.click}}
        links: [{endpoints: [h1, c], capture: c.pcap}]
    """
    ended = clicknet("convert", write(text, "in/lab.yaml"), "--set", "N=2", "-o", "out.yaml")
    assert (ended.stdout, ended.stderr) == ("", "")
    assert sorted(map(str, Path().rglob("*.*"))) == ["in/idle.click", "in/lab.yaml", "out.yaml"]
    assert not os.path.exists("ran") and not os.path.exists("in/ran")
    nodes = yaml.safe_load(Path("out.yaml").read_text())["nodes"]
    assert (nodes["h2"]["run"], nodes["c"]["config"]) == ("touch ran $HOME", "in/idle.click")


def test_it_does_not_replace_its_input(clicknet, write):
    write(OFFICE.read_bytes(), "office.imn")
    assert "write to another" in clicknet("convert", "office.imn", "-o", "./office.imn", status=2).stderr
    assert Path("office.imn").read_bytes() == OFFICE.read_bytes()
