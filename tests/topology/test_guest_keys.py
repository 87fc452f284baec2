"""The keys that say where a node runs, and what it gets as a Xen guest."""

import pytest

from clicknet import Topology
from clicknet.plan import make_plan

KEYS = ("backend", "memory", "cpu", "pin")


def guest_keys(plan):
    return {node["name"]: {key: node[key] for key in KEYS if key in node} for node in plan["nodes"]}


def test_defaults_reach_only_the_nodes_that_can_be_guests(plan):
    result = plan("""
        defaults: {node: {backend: Xen, memory: 5MB}}
        nodes:
          r0..r1: {kind: router, pin: $i, cpu: 50%}
          h: {backend: local}
          c: {click: Idle -> Discard, memory: 1GB}
          s: switch
          u: {kind: hub, backend: local}
    """)
    assert guest_keys(result) == {
        "r0": {"backend": "xen", "memory": 5 << 20, "cpu": 50, "pin": 0},
        "r1": {"backend": "xen", "memory": 5 << 20, "cpu": 50, "pin": 1},
        "h": {"backend": "local", "memory": 5 << 20},
        "c": {"backend": "xen", "memory": 1 << 30},
        "s": {},
        "u": {"backend": "local"},
    }


@pytest.mark.parametrize(
    ("written", "mebibytes"),
    [("5MB", 5), ("64MB", 64), ("64 MiB", 64), ("4.5MB", 5), ("0.5GB", 512), ("4097kB", 5), ("5000000B", 5)],
)
def test_memory_is_whole_mebibytes(plan, written, mebibytes):
    assert plan(f"nodes: {{a: {{memory: {written}}}}}")["nodes"][0]["memory"] == mebibytes << 20


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("memory: 8", "write bytes with a capital B, like 8MB"),
        ("memory: 8Mb", "write bytes with a capital B, like 8MB"),
        ("memory: 0MB", "not between 1MB and 1024GB"),
        ("cpu: 50", "needs a unit, such as 50%"),
        ("cpu: 0%", "not a whole percentage from 1% to 100%"),
        ("cpu: 12.5%", "not a whole percentage from 1% to 100%"),
        ("cpu: 101%", "more than 100%"),
        ("pin: -1", "negative"),
        ("backend: kvm", "expected one of local, xen"),
        ("kind: switch, backend: xen", "switch nodes run in the fabric"),
        ("kind: hub, memory: 8MB", "'memory' is for a host or router or click or linux node"),
        ("kind: hub, engine: vale", "'engine' is for a switch node"),
        ("kind: switch, engine: ovs", "expected one of builtin, vale"),
        ("netmap: eth1", "'netmap' is for an external node, and this is a host node"),
        ("kind: external", "needs 'netmap'"),
        ("kind: external, netmap: 'vale0'", "not a netmap port"),
        ("kind: external, netmap: 'vale0123456789ab:p'", "at most 15 characters"),
        ("kind: external, netmap: 'eth1; ls'", "not a netmap port"),
        ("kind: external, netmap: eth1", "a is one port, and needs one link"),
    ],
)
def test_bad_values(errors, keys, message):
    (error,) = errors(f"nodes:\n  a: {{{keys}}}")
    assert ":2: " in error and message in error


def test_netmap_s_keys_are_saved(load, tmp_path):
    load("""
        nodes: {s: {kind: switch, engine: VALE}, x1..x2: {kind: external, netmap: "netmap:eth$i"}}
        links: [s -- x1..x2]
    """).save(tmp_path / "saved.yaml")
    nodes = make_plan(Topology.load(tmp_path / "saved.yaml"))["nodes"]
    assert [node.get("engine") or node["netmap"] for node in nodes] == ["vale", "eth1", "eth2"]


def test_add_node_and_save(tmp_path):
    topology = Topology()
    topology.add_node("a", backend="xen", memory="100MB", cpu="1%", pin=0)
    topology.add_node("b")
    topology.save(tmp_path / "saved.yaml")
    assert guest_keys(make_plan(Topology.load(tmp_path / "saved.yaml"))) == {
        "a": {"backend": "xen", "memory": 100 << 20, "cpu": 1, "pin": 0},
        "b": {},
    }
