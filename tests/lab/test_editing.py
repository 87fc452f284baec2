"""A running lab's topology, and taking things out of one."""

import pytest

from clicknet import InputError, Lab, Topology

SQUARE = """
nodes:
  h1..h2: host
  r1:
    kind: router
    addresses: {eth1: 192.0.2.1/24, eth2: 198.51.100.1/24}
    routes: [{to: 203.0.113.0/24, via: r2}]
  r2..r4: router
links:
  - chain: [h1, r1, r2, r4, h2]
  - chain: [r1, r3, r4]
traffic:
  - {type: ping, name: first, from: h1, to: h2}
  - {type: ping, name: second, from: h1, to: r2, after: first}
  - {type: ping, from: h2, to: h1, after: second}
events:
  - {at: 1s, link: r2 -- r1, delay: 1ms}
  - {at: 1s, node: r2, state: restart}
  - {at: 1s, link: r3 -- r4, delay: 1ms}
"""


def test_an_attached_lab_gives_its_topology_with_the_links_as_they_are_now(start, tmp_path):
    lab = start("base: chain,2\ndefaults: {link: {delay: 1ms}}\nnodes: {h1: {label: Home}}", seed=7)
    lab.link("r2", "r1").set(
        rate="10Mbit", qdisc={"type": "wf2q", "weights": {"h1": 2}}, reverse={"delay": 0}
    )
    lab.link("r2", "h2").set(state="down")
    with Lab.attach(lab.name) as attached:
        attached.topology().save(tmp_path / "now.yaml")
    saved = Topology.load(tmp_path / "now.yaml")
    assert (saved.seed, saved.nodes["h1"].label) == (7, "Home")
    with Lab(saved, clock="virtual") as again:
        assert again.show().links == lab.show().links
    assert lab.show().links[1].settings == {
        "forward": {"rate": "10Mbit", "qdisc": {"type": "wf2q", "weights": {"h1": 2}}},
        "reverse": {"rate": "10Mbit", "qdisc": {"type": "wf2q", "weights": {"h1": 2}}, "delay": "1ms"},
    }
    assert lab.apply(saved, dry_run=True).changed == {"nodes": [], "links": []}


def test_the_topology_follows_apply_and_keeps_a_link_that_was_turned_round(start, load):
    lab = start("nodes: {a: host, b: host}\nlinks: [a -- b]")
    lab.apply(load("nodes: {a: host, b: host, c: host}\nlinks: [b -- a]"))
    lab.link("a", "b").set(reverse={"delay": "3ms"})
    with Lab(lab.topology(), clock="virtual") as again:
        assert list(again) == ["a", "b", "c"]
        assert again.show().links[0].settings == {"forward": {"delay": "3ms"}, "reverse": {}}


def test_a_link_that_follows_a_trace_keeps_it(start, write):
    write("10\n", "slow.trace")
    lab = start("chain,1")
    lab.link("h1", "r1").set(trace="slow.trace")
    with Lab(lab.topology(), clock="virtual") as again:
        assert again.perf("h1", "h2", rate="5Mbit").received == lab.perf("h1", "h2", rate="5Mbit").received


def test_removing_a_node_takes_what_names_it_and_the_rest_keeps_its_ports(load, tmp_path):
    topology = load(SQUARE)
    topology.remove_node("r2")
    topology.save(tmp_path / "less.yaml")
    with Lab(Topology.load(tmp_path / "less.yaml"), clock="virtual") as lab:
        result = lab.run()
        assert [(entry.to, entry.received) for entry in result.traffic] == [("h2", 3), ("h1", 3)]
        assert [event.link for event in result.events] == ["r3 -- r4"]
        assert [hop.address for hop in lab.traceroute("h2", "h1").hops][2] == "198.51.100.1"
    assert topology.traffic[1].after == "first"


def test_events_stay_with_a_parallel_link_whose_number_changes(load):
    topology = load(
        "nodes: {a: router, b: router}\nlinks: [a -- b, a -- b, a -- b]\n"
        "events: [{at: 0s, link: b -- a (3), reverse: {delay: 2ms}}]"
    )
    with pytest.raises(InputError, match=r"give one of the names 'a -- b \(1\)', 'a -- b \(2\)'"):
        topology.remove_link("a", "b")
    topology.remove_link(topology.links[0].name)
    with Lab(topology, clock="virtual") as lab:
        lab.run()
        assert [(link.name, link.endpoints[0], link.settings.forward) for link in lab.show().links] == [
            ("a -- b", "a:eth1", {}),
            ("a -- b (2)", "a:eth2", {"delay": "2ms"}),
        ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda topology: topology.remove_node("r9"), "unknown node 'r9'"),
        (lambda topology: topology.remove_link("h1", "h2"), "there is no link between h1 and h2"),
        (lambda topology: topology.move_node("r9", (0, 0)), "unknown node 'r9'"),
        (lambda topology: topology.move_node("r1", (0, "left")), "position"),
    ],
)
def test_a_refused_change_leaves_the_topology_alone(load, change, message):
    topology = load(SQUARE)
    before = dict(topology.nodes), topology.links
    with pytest.raises(InputError, match=message):
        change(topology)
    assert (dict(topology.nodes), topology.links) == before
