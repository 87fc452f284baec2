"""The command line, as a user runs it."""

import json
from pathlib import Path

import pytest

LAB = """
    name: demo
    params: {DELAY: 1ms}
    base: chain,2
    nodes: {r1: {forward: "c :: Counter -> Print(hop, 0)"}}
    links: [{link: r1 -- r2, delay: $DELAY, rate: 1Gbit}]
    traffic:
      - {type: ping, from: h1, to: h2, size: 105, expect: {latency: "< 5ms"}}
"""


def test_run_reports_the_documented_fields(clicknet, write):
    result = clicknet.json("run", write(LAB), "--clock", "virtual", "--seed", "9", "--out", "out/1")
    assert json.loads(Path("out/1/result.json").read_text()) == result
    assert len(Path("out/1/nodes.log").read_text().splitlines()) == 6
    assert result.pop("startup_ms") > 0 < result.pop("wall_s")
    latency = dict.fromkeys(("min", "mean", "p50", "p99", "max"), 2002)
    ping = {"type": "ping", "from": "h1", "to": "h2", "size": 105, "sent": 3, "received": 3, "loss": 0}
    ping |= {
        "latency_us": latency,
        "reordered": 0,
        "duplicated": 0,
        "overloaded": False,
        "ok": True,
        "failed": [],
    }
    assert result == {
        **{
            "version": 1,
            "lab": "demo",
            "backend": "local",
            "clock": "virtual",
            "seed": 9,
            "nodes": 4,
            "links": 3,
        },
        **{"duration_s": 0.202002, "ok": True, "overloaded": False, "lag_us": {"p99": 0, "max": 0}},
        "threads": 1,
        **{"traffic": [ping], "events": [], "captures": [], "drops": [], "failures": []},
    }


def test_an_unmet_expectation_exits_with_1_and_says_what_was_measured(clicknet, write):
    arguments = ("run", write(LAB), "--clock", "virtual", "--set", "DELAY=3ms")
    assert "ping h1 -> h2: latency was 6.002ms, expected < 5ms" in clicknet(*arguments, status=1).stdout
    failed = clicknet.json(*arguments, status=1)["traffic"][0]["failed"]
    assert failed == [{"field": "latency", "expected": "< 5ms", "actual": 6002}]


def test_a_lab_is_brought_up_used_and_taken_down(clicknet, write):
    assert clicknet("up", write(LAB), "--clock", "virtual").stdout.startswith("demo is up: 4 nodes, 3 links")
    assert [(lab["lab"], lab["nodes"]) for lab in clicknet.json("ls")] == [("demo", 4)]
    assert "rate 1Gbit, queue 1000, delay 1ms" in clicknet("show").stdout
    assert clicknet.json("show")["nodes"][0]["interfaces"][0]["addresses"] == ["10.0.0.1/24"]
    assert clicknet.json("ping", "h1", "10.0.2.2", "--count", "2")["received"] == 2
    assert clicknet("read", "r1", "c.count").stdout == "4\n"
    clicknet("write", "r1", "c.reset")
    assert clicknet.json("read", "r1", "c.count")["value"] == "0"
    assert clicknet("logs", "r1").stdout.count("r1: hop:") == 4
    assert [hop["node"] for hop in clicknet.json("traceroute", "h1", "h2")["hops"]] == ["r1", "r2", "h2"]
    assert clicknet.json("pingall")["received"] == 12
    assert clicknet.json("perf", "h1", "h2", "--duration", "10ms")["bps"] == pytest.approx(1e9)
    assert clicknet.json("stats")["links"][2]["forward"]["packets"] > 800
    assert "c :: Counter" in clicknet("config", "r1").stdout
    for command in (
        ["ls"],
        ["stats"],
        ["pingall"],
        ["traceroute", "h1", "h2"],
        ["perf", "h1", "h2", "--count", "5"],
    ):
        assert "  " in clicknet(*command).stdout
    assert clicknet("down").stdout == "demo is down\n"
    assert clicknet.json("ls") == []


def test_a_probe_without_an_answer_exits_with_1(clicknet, write):
    clicknet("up", write("nodes: {a: host, b: host}"), "--clock", "virtual")
    assert "unreachable: a -> b, b -> a" in clicknet("pingall", status=1).stdout
    assert "100%" in clicknet("ping", "a", "b", status=1).stdout
    assert "not reached" in clicknet("traceroute", "a", "b", status=1).stdout
    clicknet("down")


def test_several_labs_are_told_apart_by_name(clicknet):
    assert "no lab is up" in clicknet("stats", status=2).stderr
    long_name = "Ünïcode lab " + "x" * 49
    clicknet("up", "chain,1", "--name", long_name)
    clicknet("up", "single,2", "--name", "two")
    assert "already up" in clicknet("up", "ring,3", "--name", "two", status=2).stderr
    assert "with --lab" in clicknet("pingall", status=2).stderr
    assert [clicknet.json("pingall", "--lab", name)["received"] for name in (long_name, "two")] == [6, 2]
    clicknet("down", "--lab", "two")
    clicknet("down", long_name)
    assert clicknet("down").stdout == "no lab is up\n"


BUMP = "nodes:\n  a: host\n  b: host\n  box: {config: box.click}\nlinks: [{chain: [a, box, b]}]\n"


@pytest.mark.parametrize("command", ["run", "up", "check"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("nodes:\n  a: {knd: host}", "lab.yaml:2: unknown key 'knd'; did you mean 'kind'?"),
        ("nodes: {a: host}\nlinks:\n- a -- c", "lab.yaml:3: unknown node 'c'"),
        ("base: chain,1\nlinks:\n- {link: h1 -- r1, rate: 100}", "lab.yaml:3: rate: '100' needs a unit"),
        (BUMP, "box.click:2: undeclared element or unknown element class 'Countr'; did you mean 'Counter'?"),
        (
            "nodes:\n  n1..n9:\n    click: |\n      Idle\n        -> q :: Queue(lots) -> Idle",
            "lab.yaml:5: q :: Queue: CAPACITY: expected an integer, not 'lots' (node n1 and 8 more)",
        ),
        (
            "nodes:\n  n: {click: FromDevice(eth0) -> Discard}",
            "lab.yaml:2: FromDevice@1 :: FromDevice: DEVNAME: no interface",
        ),
        ("base: chain,1\nnodes:\n  r1:\n    forward: IPFilter(allow tcp and)", "lab.yaml:4: IPFilter@"),
        ("base: chain,1\nnodes:\n  r1:\n    forward: Queue", "lab.yaml:4: "),
        ("base: chain,1\nnodes:\n  r1:\n    forward: Counter(", "lab.yaml:"),
        ("nodes:\n  n:\n    click: require(library gone.click)", "lab.yaml:3: "),
    ],
)
def test_bad_input_names_its_file_and_line(clicknet, write, command, text, expected):
    write("FromDevice(0)\r\n  -> Countr -> ToDevice(1);\r\n", "box.click")
    ended = clicknet(command, write(text), status=2)
    assert ended.stderr.startswith(expected)
    assert ended.stdout == ""


def test_the_faults_of_a_file_and_of_its_click_text_come_together(clicknet, write):
    text = "nodes:\n  a: {knd: host}\n  b: {click: Idle -> Countr(1)}\n  c: {kind: router, forward: Nope(1)}"
    lines = clicknet("check", write(text), status=2).stderr.splitlines()
    assert [line.split(" ")[0] for line in lines] == ["lab.yaml:2:", "lab.yaml:3:", "lab.yaml:4:"]


@pytest.mark.parametrize("command", ["run", "check"])
def test_bad_traffic_is_refused_before_any_is_played(clicknet, write, command):
    text = (
        "base: chain,1\ntraffic:\n- {type: read, node: r1, handler: c.count}\n- {type: udp, from: h1, to: h2}"
    )
    lines = clicknet(command, write(text), "--clock", "virtual", status=2).stderr.splitlines()
    assert [line.split(" ")[0] for line in lines] == ["lab.yaml:3:", "lab.yaml:4:"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["run", "missing.yaml"], "missing.yaml"),
        (["run", "chain,1", "--builder", "virsh"], "direct"),
        (["run", "chain,1", "--set", "X"], "NAME=VALUE"),
        (["run", "chain,1", "--seed", "-1"], "seed"),
        (["run", "chain,1", "--out", "/dev/null/x"], "cannot write results"),
        (["up", "chain,1", "--name", "../x"], "name"),
    ],
)
def test_bad_arguments_exit_with_2(clicknet, arguments, expected):
    assert expected in clicknet(*arguments, status=2).stderr


def test_check_counts_what_it_has_checked(clicknet, write):
    assert clicknet("check", write(LAB)).stdout == "demo is valid: 4 nodes, 3 links, 1 traffic entry\n"


def test_doctor_starts_a_lab_and_notices_a_missing_daemon(clicknet, monkeypatch):
    assert clicknet.json("doctor")["ok"]
    monkeypatch.setenv("CLICKNETD", "/nonexistent")
    assert "cannot find the program clicknetd" in clicknet("doctor", status=3).stdout
    assert "cannot find the program clicknetd" in clicknet("run", "chain,1", status=3).stderr
