"""Paths of equal cost, and VLANs."""

import pytest
from pcap import frames
from pytest import approx

from clicknet import InputError

DIAMONDS = """
ipv6: true
nodes: {h1..h2: host, r1..r3: router, a1..a2: router, b1..b2: router}
links: [h1 -- r1, r1 -- a1..a2, a1..a2 -- r2, r2 -- b1..b2, b1..b2 -- r3, r3 -- h2]
"""
CAMPUS = """
nodes: {a1..a2: host, b1..b2: host, plain: host, s1..s3: switch}
links:
  - chain: [s1..s3]
  - {endpoints: [a1, s1], vlan: 10}
  - {endpoints: [a2, s3], vlan: 10}
  - {endpoints: [b1, s1], vlan: 20}
  - {endpoints: [b2, s3], vlan: 20}
  - plain -- s2
"""


def carried(lab):
    return {link.name: link.forward.packets for link in lab.stats().links}


@pytest.mark.parametrize("ipv6", [False, True])
def test_flows_spread_evenly_and_each_keeps_its_path(start, ipv6):
    lab = start(DIAMONDS)
    lab.perf("h1", "h2", rate="1Mpps", count=100, ipv6=ipv6)
    assert sorted(carried(lab)[f"r1 -- a{number}"] for number in (1, 2)) == [0, 100]
    with lab.capture("r1 -- a1", "a.pcap"), lab.capture("r2 -- b1", "b.pcap"):
        assert lab.perf("h1", "h2", rate="1Mpps", count=4000, flows=2000, size=100, ipv6=ipv6).loss == 0
    at = 54 if ipv6 else 34
    first, second = ([frame[at : at + 2] for _, frame in frames(f"{name}.pcap")] for name in "ab")
    assert len(first) == 2 * len(set(first)) == approx(2000, rel=0.1)
    # The second choice does not depend on the first.
    assert len(set(first) & set(second)) == approx(500, rel=0.15)


def test_ecmp_can_be_switched_off_and_needs_a_full_tie(start):
    for text in (DIAMONDS + "ecmp: false", DIAMONDS.replace("h2]", "h2, {link: r1 -- a2, delay: 1ns}]")):
        lab = start(text)
        lab.perf("h1", "h2", rate="1Mpps", count=100, flows=100)
        assert carried(lab)["r1 -- a1"] == 100


def test_rate_max_fills_parallel_links_without_loss(start):
    lab = start("base: chain,2\nlinks: [r1 -- r2, r1 -- r2, {link: r1 -- r2, rate: 10Mbit}]")
    flow = lab.perf("h1", "h2", flows=300, duration="5s")
    busiest = max(packets for name, packets in carried(lab).items() if name.startswith("r1 -- r2"))
    assert flow.loss == 0 and flow.bps > 25e6 and busiest * 1538 * 8 / 5 == approx(10e6, rel=0.01)


@pytest.mark.parametrize("arp", ["static", "dynamic"])
def test_each_vlan_is_a_subnet_that_only_a_router_leaves(start, arp):
    lab = start(f"arp: {arp}" + CAMPUS)
    assert (lab.pingall().received, lab.ping("a1", "a2").received, lab.ping("b2", "b1").received) == (4, 3, 3)
    assert carried(lab)["plain -- s2"] == lab.stats().links[-1].reverse.packets == 0
    routed = CAMPUS.replace("plain: host", "plain: host, r: router")
    ports = "  - r -- s2\n  - {endpoints: [r, s2], vlan: 10}\n  - {endpoints: [r, s3], vlan: 20}"
    lab = start(f"arp: {arp}{routed}{ports}")
    assert lab.pingall().loss == 0
    assert [hop.node for hop in lab.traceroute("a1", "b1").hops] == ["r", "b1"]


def test_a_trunk_carries_tags_which_count_against_its_rate(start):
    lab = start(CAMPUS + "  - {link: s1 -- s2, rate: 10Mbit}")
    with lab.capture("s1 -- s2", "trunk.pcap"), lab.capture("b2:eth0", "access.pcap"):
        flow = lab.perf("b1", "b2", duration="1s")
    assert {(len(frame), frame[12:18].hex()) for _, frame in frames("trunk.pcap")} == {(1518, "810000140800")}
    assert {(len(frame), frame[12:14].hex()) for _, frame in frames("access.pcap")} == {(1514, "0800")}
    assert (flow.loss, flow.pps) == (0, approx(10e6 / 8 / 1542, rel=1e-4))


def test_a_list_limits_a_trunk_and_lets_tags_cross_a_click_node(start):
    bump = "box: {click: 'FromDevice(0) -> ToDevice(1); FromDevice(1) -> ToDevice(0)'}, plain: host"
    lab = start(
        CAMPUS.replace("plain: host", bump).replace(
            "chain: [s1..s3]", "s1 -- s2\n  - {chain: [s2, box, s3], vlan: [10]}"
        )
    )
    assert (lab.ping("a1", "a2").received, lab.ping("b1", "b2").received) == (3, 0)


def test_a_vlan_needs_a_switch(start):
    with pytest.raises(InputError, match=r"lab.yaml:2: vlan is for the ports of switches"):
        start("nodes: {a: host, b: host}\nlinks: [{endpoints: [a, b], vlan: 3}]")
