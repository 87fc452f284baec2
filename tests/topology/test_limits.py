"""Past a limit the command refuses by name, under a cap on time and memory."""

import os
import resource
import subprocess

import pytest

from clicknet.topology import limits, yaml_reader

slow = pytest.mark.skipif("CLICKNET_LONG" not in os.environ, reason="slow; set CLICKNET_LONG=1")

WIDE = "nodes: {a1..a100000: }\n"
BIG_PARAM = f"params: {{A: {'x' * 60_000}}}\n"
ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(20))
DOUBLING = "params:\n  A0: x\n" + "".join(f"  A{n + 1}: $A{n}$A{n}\n" for n in range(60))
ROUTES = ", ".join(f"{{to: 10.0.{n >> 8}.{n & 255}, via: b}}" for n in range(1000))
KEYS = ", ".join(f"k{n}: 1" for n in range(2000))
NODES = ", ".join(f"n{n}: " for n in range(2000))
GROUP = f"{{{' '.join(map(str, range(2000)))}}}"
VLANS = f"vlan: [$i{', 1' * 1000}]"


def case(message, name, make, *marks):
    return pytest.param(message, name, make, marks=marks, id=f"{name}: {message}")


@pytest.mark.parametrize(
    ("message", "name", "make"),
    [
        case("at most 100,000 nodes", "a.yaml", lambda: "nodes: {a1..a100000: , b: }"),
        case("more than 100,000 nodes", "a.yaml", lambda: "nodes: {a1..a9999999999999: }"),
        case("at most 100,000 nodes", "tree.yaml", lambda: "base: tree,99999,99999"),
        case("at most 100,000 nodes", "grid.yaml", lambda: "base: grid,99999,99999"),
        case("at most 100,000 nodes", "fattree.yaml", lambda: "base: fattree,99998"),
        case("at most 500,000 links", "a.yaml", lambda: f"{WIDE}links: [chain: [{'a1..a100000, ' * 999}]]"),
        case("eth0 to eth65535", "a.yaml", lambda: "nodes: {a: , b: }\nlinks: [a:eth999999999 -- b]"),
        case("more than 20,000,000 lines", "a.gml", lambda: "\n" * 20_000_001),
        case("more than 20,000,000 words", "a.yaml", lambda: "nodes: [" + "a," * 20_000_000),
        case("more than 5,000,000 values", "a.yaml", lambda: ALIASES),
        case("more than 5,000,000 values", "a.clab.yml", lambda: ALIASES),
        case("more than 32 deep", "a.yaml", lambda: "nodes: " + "[" * 100),
        case("more than 32 deep", "a.imn", lambda: '{"nodes": ' * 100_000),
        case("longer than 65,536 characters", "a.yaml", lambda: DOUBLING),
        case("500,000,000 characters", "a.yaml", lambda: f"{BIG_PARAM}name: {'$A' * 100_000}"),
        case(
            "500,000,000 characters", "range.yaml", lambda: BIG_PARAM + "nodes: {a1..a99999: {label: $A$i}}"
        ),
        case("20,000,000 values", "a.yaml", lambda: f"nodes: {{a1..a100000: {{routes: [{ROUTES}]}}}}"),
        case("entity declarations", "a.graphml", lambda: '<!DOCTYPE a [<!ENTITY b "c">]><graphml/>'),
        case(
            "more than 1,000,000 keys and commands",
            "a.clab.yml",
            lambda: f"topology: {{defaults: {{{KEYS} }}, nodes: {{{NODES} }} }}",
            slow,
        ),
        case("5,000,000 names", "a.yaml", lambda: WIDE + "links:\n" + "- a1..a100000 -- b\n" * 9999),
        case("5,000,000 names", "amend.yaml", lambda: WIDE + f"links: [{'link: a1 -- a2..a100000, ' * 99}]"),
        case(
            "at most 500,000 links", "chains.yaml", lambda: f"{WIDE}links: [{'chain: [a1..a100000], ' * 6}]"
        ),
        case("at most 500,000 links", "a.dot", lambda: f"graph {{ {GROUP} -- {GROUP} }}"),
        case("20,000,000 values", "vlan.yaml", lambda: f"{WIDE}links: [{{chain: [a1..a100000], {VLANS}}}]"),
        case(
            "1,000,000 events",
            "lines.yaml",
            lambda: "events:\n" + "- {at: 1s, node: a, state: up}\n" * 1_000_001,
            slow,
        ),
        case(
            "1,000,000 traffic entries",
            "a.yaml",
            lambda: f"base: ring,3\ntraffic: [{'a,' * 1_000_001}]",
            slow,
        ),
        case("1,000,000 events", "a.yaml", lambda: f"base: ring,3\nevents: [{'a,' * 1_000_001}]", slow),
        case(
            "at most 100,000 nodes",
            "a.gml",
            lambda: f"graph [{''.join(f'node [id {n}] ' for n in range(100_001))}]",
            slow,
        ),
        case(
            "at most 100,000 nodes",
            "a.imn",
            lambda: "".join(f"node n{n} {{type pc}}\n" for n in range(110_000)),
            slow,
        ),
    ],
)
def test_past_a_limit(message, name, make, refusal, write):
    assert message in refusal(write(make().encode(), name))


@pytest.mark.parametrize(
    ("entry", "links"),
    [
        ("a1 -- a2", 1),
        ("a1..a3--a4..a6", 3),
        ("a1 -- a2..a$N", 8),
        ("{endpoints: ['a1..a4:eth5', a9], link: null}", 4),
        ("{chain: [a1, a2, a3]}", 2),
        ("{star: [a1, a2..a4, a5..$N]}", 8),
        ("{link: a1..a3 -- a2..a4, endpoints: null, cost: 2}", 0),
        ("{link: a1 -- a2, cost: 2}", 0),
    ],
)
def test_links_are_counted_ahead_exactly(load, errors, monkeypatch, entry, links):
    text = f"params: {{N: 9}}\nnodes: {{a1..a$N: }}\nlinks:\n- chain: [a1..a9]\n- {entry}\n"
    monkeypatch.setattr(limits, "MAX_LINKS", 8 + links)
    assert len(load(text).links) == 8 + links
    assert errors(text + "- a1 -- a9\n- faulty") == [f"lab.yaml:6: {limits.TOO_MANY_LINKS}"]


@pytest.mark.parametrize("form", ["traffic:\n{}", "traffic: # A comment.\n{}", "traffic: [\n{}]"])
def test_entries_are_counted_ahead_exactly(load, errors, monkeypatch, form):
    monkeypatch.setattr(yaml_reader, "MAX_ENTRIES", 2)
    entry = "{type: pingall, expect: {loss: [0%, 0%]}},\n" if "[" in form else "- type: pingall\n  size: 99\n"
    rest = "\nlinks:\n- a -- b\n- a -- b\n- a -- b\nnodes: {a: , b: , traffic: }"
    assert len(load(form.format(entry * 2) + rest).traffic) == 2
    assert errors(form.format(entry * 3) + rest)[0].endswith(limits.TOO_MANY_ENTRIES["traffic"])


def test_a_file_that_is_too_large(refusal, write):
    os.truncate(write(""), 1 << 40)
    assert "larger than 256 MiB" in refusal("lab.yaml")


@pytest.fixture
def refusal(clicknet):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    def refusal(file):
        ended = subprocess.run(
            [clicknet.program, "check", file], capture_output=True, text=True, preexec_fn=cap
        )
        assert ended.returncode == 2, ended.stderr[-2000:]
        assert ended.stderr.startswith(file) and ended.stderr.count("\n") < 100
        return ended.stderr

    return refusal
