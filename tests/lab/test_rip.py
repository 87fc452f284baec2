"""RIP and RIPng in the built-in routers."""

import pytest
from pcap import FAULTY, frames, tshark
from pytest import approx


def metrics(lab, node, element="rip"):
    return {line.split()[0]: int(line.split()[1]) for line in lab[node].read(f"{element}.table").splitlines()}


def ring(settings=""):
    return f"""
        base: ring,6
        routing: rip
        ipv6: true
        defaults: {{link: {{delay: 5ms}}}}
        nodes: {{h1..h2: host}}
        links: [h1 -- r1, h2 -- r3]
        {settings}
    """


def test_the_classic_example_has_four_hops_at_the_times_of_arithmetic(checkout, start):
    lab = start((checkout / "topologies/east-north-west.yaml").read_text())
    hops = lab.run().traffic[0].hops
    # A frame of 102 bytes goes out. An error quotes its 84 bytes of IP behind 28 of its own.
    probe, error = ((size + 20) * 8 / 128e3 * 1e6 for size in (102, 18 + 28 + 84))
    assert [hop.node for hop in hops] == ["east", "north", "west", "server"]
    assert [hop.latency_us for hop in hops] == [0, *[40_000 + probe + error] * 2, 40_000 + 2 * probe]


@pytest.mark.parametrize("ipv6", [False, True])
def test_a_ring_heals_after_a_cut_and_the_result_shows_for_how_long_it_was_out(start, ipv6):
    lab = start(ring().replace("ring,6", "ring,5"))
    flow = lab.start("udp", "h1", "h2", rate="1kpps", size=100, duration="3s", start="500us", ipv6=ipv6)
    lab.advance("1s")
    lab.link("r2", "r3").set(state="down")
    # Lost are those on the two links from r1, and those that r1 sends until the news has crossed one.
    # It has r5's offer at hand, and the new way is one link longer.
    assert (flow.wait().sent - flow.wait().received, flow.wait().outage_us) == (15, 21_000)
    hops = lab.traceroute("h1", "h2", ipv6=ipv6).hops
    assert [hop.node for hop in hops] == ["r1", "r5", "r4", "r3", "h2"]
    assert lab.pingall(ipv6=ipv6).loss == 0
    lab.link("r2", "r3").set(state="up")
    lab.advance("200ms")
    assert len(lab.traceroute("h1", "h2", ipv6=ipv6).hops) == 4


def test_a_silent_failure_takes_six_updates_to_be_noticed(start):
    lab = start(ring("rip: {update: 1s}"))
    flow = lab.start("udp", "h1", "h2", rate="100pps", duration="12s")
    lab.advance("1s")
    lab.link("r2", "r3").set(loss="100%")
    # The last update came up to 7/6 s before the failure.
    assert 6 - 7 / 6 < flow.wait().outage_us / 1e6 < 6.3


def test_a_stopped_router_is_routed_round_and_learns_again(start):
    lab = start(ring())
    learnt = metrics(lab, "r2")
    lab["r2"].stop()
    lab.advance("1s")
    assert len(lab.traceroute("h1", "h2").hops) == 6
    lab["r2"].start()
    lab.advance("1s")
    assert {prefix: metric for prefix, metric in metrics(lab, "r2").items() if metric < 16} == learnt
    assert len(lab.traceroute("h1", "h2").hops) == 4


def test_a_lost_subnet_is_withdrawn_everywhere_and_then_forgotten(start):
    lab = start(ring())
    lab["h2"].stop()
    lab.advance("3s")
    assert {metrics(lab, f"r{number}")["10.0.7.0/24"] for number in range(1, 7)} == {16}
    assert [hop.node for hop in lab.traceroute("h1", "10.0.7.1").hops] == ["r1"]
    lab.advance("160s")
    assert "10.0.7.0/24" not in metrics(lab, "r1")


def test_the_messages_are_standard_and_poison_the_reverse(start):
    lab = start("base: chain,3\nrouting: rip\nipv6: true")
    with lab.capture("r1 -- r2", "rip.pcap"), lab.capture("h1 -- r1", "host.pcap"):
        lab.advance("35s")
    from_r1 = "eth.src == 02:00:00:02:00:01"
    (update,) = tshark(
        "rip.pcap", "ip.dst", "ip.ttl", "rip.version", "rip.ip", "rip.metric", only=f"rip and {from_r1}"
    )
    assert update == ["224.0.0.9", "1", "2", "10.0.0.0,10.0.1.0,10.0.2.0,10.0.3.0", "1,1,16,16"]
    (update,) = tshark("rip.pcap", "ipv6.src", "ipv6.dst", "ripng.rte.metric", only=f"ripng and {from_r1}")
    assert update == ["fe80::ff:fe02:1", "ff02::9", "1,1,16,16"]
    assert (tshark("rip.pcap", "frame.number", only=FAULTY), frames("host.pcap")) == ([], [])


def test_rip_reaches_fifteen_hops_and_check_warns_beyond(start, write, clicknet):
    for routers, received in ((15, 3), (16, 0)):
        text = f"base: chain,{routers}\nrouting: rip"
        assert start(text).ping("h1", "h2").received == received
        assert ("warning: RIP reaches 15 hops" in clicknet("check", write(text)).stderr) == (not received)


def test_cost_is_the_metric_and_given_routes_win(start):
    lab = start("""
        base: ring,4
        routing: rip
        nodes:
          r4: {routes: [{to: 192.0.2.0/24, via: r1}]}
          r3: {advertise: [192.0.2.0/24]}
          secret: host
        links: [{link: r1 -- r2, cost: 5}, {endpoints: [secret, r3], routed: false}]
    """)
    assert metrics(lab, "r1") == {
        "10.0.0.0/24": 5,
        "10.0.1.0/24": 3,
        "10.0.2.0/24": 2,
        "10.0.3.0/24": 1,
        "192.0.2.0/24": 3,
    }
    assert lab["r4"].read("routes.lookup 192.0.2.1") == "1 10.0.3.2"


def test_time_zero_comes_after_convergence_on_lossy_links(start):
    for seed in range(5):
        lab = start("base: grid,4,4\nrouting: rip\ndefaults: {link: {loss: 40%, delay: 1ms}}", seed=seed)
        assert lab.stats().time_s < 20
        # The farthest subnet is five routers away.
        assert (len(metrics(lab, "r1")), max(metrics(lab, "r1").values())) == (24, 6)
        lab.close()


def test_a_host_finds_the_other_router_of_its_lan(start):
    lab = start("""
        routing: rip
        nodes: {h1..h2: host, r1..r3: router, lan: switch}
        links: [star: [lan, h1, r1..r2], r1..r2 -- r3, r3 -- h2]
    """)
    first = lab.traceroute("h1", "h2").hops[0].node
    lab.link(first, "r3").set(state="down")
    lab.advance("1s")
    assert [hop.node for hop in lab.traceroute("h1", "h2").hops] == [
        {"r1": "r2", "r2": "r1"}[first],
        "r3",
        "h2",
    ]
    assert {drop.reason for drop in lab.stats().drops} == {"ttl"}


def test_routes_survive_a_hot_swap_of_the_printed_configuration(start, write):
    lab = start(ring())
    flows = [lab.start("udp", "h1", "h2", rate="1kpps", ipv6=ipv6) for ipv6 in (False, True)]
    lab.advance("500ms")
    lab["r2"].load(write(lab["r2"].config(), "r2.click"))
    assert [flow.wait().pps for flow in flows] == [approx(1000)] * 2
