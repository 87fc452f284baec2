"""Dual-stack labs."""

import pytest
from pcap import FAULTY, tshark
from pytest import approx

from clicknet import InputError

CHAIN = "base: chain,2\nipv6: true\ndefaults: {link: {delay: 1ms, rate: 100Mbit}}\n"


def addresses(lab, name):
    return [
        interface.addresses6
        for node in lab.show().nodes
        if node.name == name
        for interface in node.interfaces
    ]


@pytest.mark.parametrize("arp", ["static", "dynamic"])
def test_every_type_of_traffic_runs_over_ipv6(start, arp):
    lab = start(f"{CHAIN}arp: {arp}")
    with lab.capture("r1 -- r2", "all.pcap"):
        assert lab.pingall(ipv6=True).received == 12
        assert lab.ping("h1", "h2:eth0:ip6").latency_us.mean == approx(6 * (1000 + 122 * 8 / 100))
        hops = lab.traceroute("h1", "h2", ipv6=True).hops
        udp = lab.perf("h1", "fd00:0:a00:200::2", size="imix", duration="10ms")
        tcp = lab.start("tcp", "h1", "h2", bytes="100kB", ipv6=True).wait()
    assert [(hop.node, hop.address) for hop in hops] == [
        ("r1", "fd00:0:a00::2"),
        ("r2", "fd00:0:a00:100::2"),
        ("h2", "fd00:0:a00:200::2"),
    ]
    assert (udp.loss, list(udp.sources), tcp.bytes) == (0, ["fd00:0:a00::1"], 100_000)
    sizes = lab.start("rfc2544", "h1", "h2", ipv6=True, trial="10ms").wait().sizes
    assert (sizes[0].size, sizes[0].pps) == (84, approx(100e6 / 8 / 104))
    assert tshark("all.pcap", "frame.number", only=f"not ipv6 or {FAULTY}") == []


def test_neighbour_discovery_is_standard_and_gives_up_after_three_tries(start):
    lab = start(f"{CHAIN}arp: dynamic")
    with lab.capture("h1:eth0", "nd.pcap"):
        assert lab.ping("h1", "r1", ipv6=True, count=1).latency_us.mean == approx(4000, rel=0.02)
        assert lab.ping("h1", "fd00:0:a00::99", count=1).received == 0
    fields = ("eth.dst", "ipv6.dst", "icmpv6.type", "icmpv6.nd.na.flag", "icmpv6.opt.linkaddr")
    assert tshark("nd.pcap", *fields, only="icmpv6.type > 130") == [
        ["33:33:ff:00:00:02", "ff02::1:ff00:2", "135", "", "02:00:00:01:00:00"],
        ["02:00:00:01:00:00", "fd00:0:a00::1", "136", "0xe0000000", "02:00:00:02:00:00"],
        *[["33:33:ff:00:00:99", "ff02::1:ff00:99", "135", "", "02:00:00:01:00:00"]] * 3,
    ]
    assert [(drop.at, drop.reason, drop.packets) for drop in lab.stats().drops] == [("h1", "no_neighbour", 1)]


def test_errors_come_back_with_their_types_and_the_exact_mtu(start):
    lab = start(CHAIN + "links: [{link: r1 -- r2, mtu: 1300}]")
    with lab.capture("h1:eth0", "errors.pcap"):
        assert [lab.ping("h1", "h2", ipv6=True, size=size, count=1).received for size in (1318, 1319)] == [
            1,
            0,
        ]
        lab.ping("h1", "2001:db8::1", count=1)
        lab.ping("h1", "h2", ipv6=True, ttl=2, count=1)
    errors = tshark("errors.pcap", "ipv6.src", "icmpv6.type", "icmpv6.mtu", only="icmpv6.type < 128")
    assert [[field.split(",")[0] for field in error] for error in errors] == [
        ["fd00:0:a00::2", "2", "1300"],
        ["fd00:0:a00::2", "1", ""],
        ["fd00:0:a00:100::2", "3", ""],
    ]
    assert [drop.reason for drop in lab.stats().drops] == ["no_route", "mtu", "ttl"]


def test_given_addresses_routes_and_advertised_prefixes(start):
    lab = start("""
        base: ring,4
        ipv6: true
        nodes:
          h1: {addresses: [192.0.2.9/24, "2001:db8:1::5/64"]}
          r1: {routes: [{to: "2001:db8:f::/48", via: r4}]}
          r3: {advertise: ["2001:db8:e::/47"]}
        links: [h1 -- r1, {link: r1 -- r4, cost: 2}]
    """)
    assert addresses(lab, "r1")[-1] == ["2001:db8:1::1/64"] and lab.pingall(ipv6=True).loss == 0
    paths = [[hop.node for hop in lab.traceroute("h1", f"2001:db8:{net}::1").hops[:2]] for net in "ef"]
    assert paths == [["r1", "r2"], ["r1", "r4"]]
    assert lab.perf("h1", "2001:db8:e::1", count=5).received_by == {"r3": 5}


def test_the_printed_tables_route_as_the_planned_ones_do(start, write):
    lab = start("base: grid,3,3\nipv6: true\necmp: false\nnodes: {h1..h2: host}\nlinks: [h1 -- r1, h2 -- r9]")
    before = lab.traceroute("h1", "h2", ipv6=True).hops
    for name in lab:
        lab[name].load(write(lab[name].config(), "printed.click"))
    assert "PLANNED" not in lab["r5"].config()
    assert (lab.pingall(ipv6=True).loss, lab.traceroute("h1", "h2", ipv6=True).hops) == (0, before)


def test_what_ipv6_cannot_do_is_refused(start):
    with pytest.raises(InputError, match="needs 'ipv6: true'"):
        start("chain,1").ping("h1", "h2", ipv6=True)
    with pytest.raises(InputError, match="size 64 is too small: over IPv6 this traffic needs 84"):
        start(CHAIN).perf("h1", "h2", ipv6=True, size=64)
