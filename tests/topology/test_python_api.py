import os
import subprocess
import sys
from pathlib import Path

import pytest

from clicknet.errors import InputError
from clicknet.plan import make_plan
from clicknet.topology import Topology
from clicknet.topology.events import read_link_change


def test_python_and_a_file_give_the_same_plan(write, load):
    write("Idle", "fw.click")
    topology = Topology("demo")
    topology.seed = 5
    topology.add_node("h1..h2", macs={"eth0": "02:00:00:00:aa:0$i"})
    topology.add_node("fw", config=Path("fw.click"), params={"PORT": 80, "DROP": True})
    topology.add_link("h1..h2", "fw", queue=100, routed=False, reverse={"loss": "1%"})
    topology.add_traffic("ping", "h1", "h2", count=2)
    topology.add_traffic("read", "fw", handler="c.count")
    loaded = load("""
        name: demo
        seed: 5
        nodes:
          h1..h2: {macs: "02:00:00:00:aa:0$i"}
          fw: {config: fw.click, params: {PORT: 80, DROP: true}}
        links: [{endpoints: [h1..h2, fw], queue: 100, routed: false, reverse: {loss: 1%}}]
        traffic: [{type: ping, from: h1, to: h2, count: 2}, {type: read, node: fw, handler: c.count}]
    """)
    assert make_plan(topology) == make_plan(loaded)
    assert [entry._replace(place=None, key_lines=None) for entry in topology.traffic] == [
        entry._replace(place=None, key_lines=None) for entry in loaded.traffic
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.add_node("a1..a3", "swich"), "unknown kind 'swich'; did you mean 'switch'?"),
        (
            lambda t: t.add_node("a", params={"A": object()}),
            "expected text, a number, a list or a dict, not object",
        ),
        (lambda t: t.add_link("r1..r3", "r3"), "cannot link r3 to itself"),
        (lambda t: t.add_link("r1", "r2", delay=5), "delay: '5' needs a unit, such as 5ms or 5s"),
        (lambda t: t.add_traffic("ping", "r1"), "ping needs 'to'"),
        (lambda t: setattr(t, "seed", -1), "seed: '-1' is negative"),
    ],
)
def test_a_refused_call_changes_nothing(call, message):
    topology = Topology.load("ring,3")
    before = make_plan(topology)
    with pytest.raises(InputError) as caught:
        call(topology)
    assert (str(caught.value), make_plan(topology), topology.traffic) == (message, before, [])


def test_saving_elsewhere_keeps_config_paths_right(write, load):
    write("Idle", "labs/configs/fw.click")
    topology = load("params: {Q: 1}\nbase: chain,1\nnodes: {r1: {config: configs/fw.click}}", "labs/a.yaml")
    os.mkdir("out")
    topology.save("out/b.yaml")
    assert Path("out/b.yaml").read_text().startswith("version: 1\nname: a\n")
    assert "config: ../labs/configs/fw.click" in Path("out/b.yaml").read_text()
    assert make_plan(Topology.load("out/b.yaml")) == make_plan(topology)


def test_a_failed_save_leaves_the_old_file(write, monkeypatch):
    def full_disk(_descriptor):
        raise OSError(28, "No space left on device")

    write("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InputError, match=r"^lab\.yaml: cannot write this file: no space left on device$"):
        Topology.load("ring,3").save("lab.yaml")
    assert (os.listdir(), Path("lab.yaml").read_text()) == (["lab.yaml"], "old")


def test_the_plan_does_not_read_files_again(write, load):
    write("Idle", "a.click")
    topology = load("nodes: {a: {config: a.click}}")
    write("Discard", "a.click")
    topology.add_node("b", config="a.click")
    os.remove("a.click")
    assert [config["text"] for config in make_plan(topology)["configs"]] == ["Idle", "Discard"]


def test_a_live_change_holds_only_what_was_given():
    assert read_link_change({"rate": 0, "queue": 10, "reverse": {"delay": "1ms", "queue": "1kB"}}).ways == (
        {"rate_bps": 0, "queue": {"packets": 10}},
        {"rate_bps": 0, "queue": {"bytes": 1000}, "delay_ns": 10**6},
    )
    with pytest.raises(InputError, match="unknown key 'dealy'; did you mean 'delay'"):
        read_link_change({"dealy": "1ms"})


def test_a_generator_loads_no_heavy_modules():
    script = (
        "import sys; from clicknet.topology import Topology; from clicknet.plan import make_plan;"
        "make_plan(Topology.load('chain,3'));"
        "print([name for name in ('yaml', 'xml', 'difflib', 'decimal', 'html') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_saving_to_a_folder_that_is_not_there_makes_no_file(tmp_path):
    with pytest.raises(InputError, match="not a regular file"):
        Topology.load("chain,1").save(f"{tmp_path}/new/")
    assert not list(tmp_path.iterdir())


def test_the_last_node_of_a_running_lab_can_be_removed(start):
    lab = start("chain,1")
    assert lab.apply(Topology()).removed.nodes == ["h1", "r1", "h2"]
    lab.apply(Topology.load("chain,1"))
    assert lab.ping("h1", "h2").received == 3
