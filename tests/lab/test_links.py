"""Links between nodes, against arithmetic."""

import pytest
from pytest import approx

from clicknet import InputError


def pair(settings):
    return f"nodes: {{a: host, b: host}}\nlinks: [{{endpoints: [a, b], name: wire, {settings}}}]\n"


@pytest.mark.parametrize(
    ("rate", "bps", "duration"), [("10Gbit", 1e10, "20ms"), ("100Mbit", 1e8, "1s"), ("1Mbit", 1e6, "10s")]
)
@pytest.mark.parametrize("size", [64, 1518])
def test_a_saturated_link_carries_exactly_its_rate(start, rate, bps, duration, size):
    lab = start(pair(f"rate: {rate}, queue: 50"))
    flow = lab.perf("a", "b", rate=f"{2 * bps:.0f}bit", size=size, duration=duration)
    assert flow.pps == approx(bps / (8 * (size + 20)), rel=1e-7)
    assert flow.bps == approx(bps, rel=1e-7)
    assert lab.stats().drops == [{"at": "wire", "reason": "queue", "packets": flow.sent - flow.received}]


def test_ten_gigabits_is_14_88_million_small_frames_a_second_with_a_queue_of_one(start):
    lab = start("base: chain,2\ndefaults: {link: {rate: 10Gbit, queue: 1}}")
    flow = lab.perf("h1", "h2", rate="10Gbit", size=64, duration="10ms")
    assert (flow.sent, flow.received) == (148_810, 148_810)
    assert flow.pps == approx(14_880_952, abs=2)


def test_packets_in_flight_do_not_fill_the_queue(start):
    flow = start(pair("rate: 1Gbit, delay: 1s, queue: 10")).perf("a", "b", rate="10kpps", duration="3s")
    assert (flow.sent, flow.received) == (30_000, 30_000)
    assert flow.latency_us.min == flow.latency_us.max == 1_000_000 + 1538 * 8 / 1000


def test_each_direction_has_its_own_settings(start):
    lab = start(pair("rate: 1Mbit, delay: 10ms, reverse: {delay: 30ms, rate: 2Mbit}"))
    assert lab.ping("a", "b", size=105).latency_us.mean == 10_000 + 1000 + 30_000 + 500


@pytest.mark.parametrize(("queue", "passed"), [("5", 6), ("1", 2), ("3kB", 4)])
def test_a_burst_keeps_what_the_queue_holds(start, queue, passed):
    lab = start(pair(f"rate: 1Mbit, queue: {queue}"))
    assert lab.ping("a", "b", count=20, interval=0, size=1000).received == passed


def test_loss_is_binomial(start):
    flow = start(pair("loss: 10%")).perf("a", "b", count=100_000, size=64)
    # Four standard deviations.
    assert flow.loss == approx(0.1, abs=4 * (0.1 * 0.9 / 100_000) ** 0.5)


def test_sent_equals_received_plus_drops(run):
    result = run("""
        base: chain,3
        nodes: {r3: {forward: "IPFilter(deny dst udp port 69, allow all)"}}
        links:
          - {link: h1 -- r1, loss: 5%, reverse: {loss: 0}}
          - {link: r1 -- r2, rate: 10Mbit, queue: 20, delay: 3ms}
        traffic:
          - {type: udp, from: h1, to: h2, rate: 12Mbit}
          - {type: udp, from: h1, to: h2, rate: 100pps, port: 69}
          - {type: udp, from: h1, to: h2, rate: 70pps, ttl: 2}
          - {type: udp, from: h1, to: 192.0.2.1, rate: 30pps}
    """)
    sent, received = (sum(entry[count] for entry in result.traffic) for count in ("sent", "received"))
    assert sent == 976 + 100 + 70 + 30
    assert sent == received + sum(drop.packets for drop in result.drops)
    assert {(drop.at, drop.reason) for drop in result.drops} == {
        ("h1 -- r1", "loss"),
        ("r1 -- r2", "queue"),
        ("r3", "filtered"),
        ("r2", "ttl"),
        ("r1", "no_route"),
    }


def test_a_frame_over_the_mtu_is_dropped_where_no_router_can_split_it(start):
    lab = start("base: linear,2\nlinks: [{link: s1 -- s2, name: thin, mtu: 1000}]")
    assert [lab.perf("h1", "h2", count=3, size=size).received for size in (1018, 1019)] == [3, 0]
    assert lab.stats().drops == [{"at": "thin", "reason": "mtu", "packets": 3}]


def test_jumbo_frames_cross_where_the_mtu_allows(start):
    lab = start("base: chain,1\ndefaults: {link: {mtu: 9000}}")
    assert lab.perf("h1", "h2", count=5, size=9018).received == 5
    assert lab.stats().links[1].forward == {"packets": 5, "bytes": 5 * 9018, "held": 0, "marked": 0}


def test_stats_tell_what_waits_from_what_is_in_flight(start):
    lab = start("nodes: {a: host, b: host}\nlinks: [{endpoints: [a, b], rate: 1Mbit, delay: 1s}]")
    # Each takes 10 ms, so after 45 ms five have left the queue.
    lab.start("udp", "a", "b", count=20, size=1230, rate="1Gbit")
    lab.advance("45ms")
    (link,) = lab.stats().links
    assert (link.forward.held, link.queued) == (20, {"forward": 15, "reverse": 0})


def test_a_nodes_own_queue_fills_behind_a_slow_link(start):
    lab = start("""
        nodes:
          a: host
          b: host
          box:
            click: |
              FromDevice(eth0) -> q :: Queue(40) -> ToDevice(eth1);
              FromDevice(eth1) -> ToDevice(eth0);
        links: [a -- box, {endpoints: [box, b], rate: 1Mbit, delay: 100ms, queue: 1}]
    """)
    # A frame lasts a millisecond on the link, and two come in that time.
    flow = lab.start("udp", "a", "b", rate="2Mbit", size=105, duration="1s")
    lab.advance("20.25ms")
    assert lab["box"].read("q.length") == "20"
    result = flow.wait()
    assert lab["box"].read("q.highwater_length") == "40"
    assert (result.received, result.pps) == (1000 + 40, approx(1000))
    assert lab.stats().drops == [{"at": "box", "element": "q", "reason": "queue", "packets": 2000 - 1040}]


def test_a_change_keeps_the_other_settings_and_the_queued_packets(start):
    lab = start(pair("rate: 1Mbit, delay: 10ms"))
    flow = lab.start("udp", "a", "b", rate="1Gbit", size=105, count=100)
    lab.advance("49.5ms")
    lab.link("b", "a").set(reverse={"rate": "2Mbit"})
    result = flow.wait()
    assert (result.received, result.reordered) == (100, 0)
    assert result.latency_us.max == approx(50_000 + 25_000 + 10_000 - 99)
    forward, reverse = (lab.show().links[0][way] for way in ("forward", "reverse"))
    assert (forward.rate_bps, reverse.rate_bps, forward.delay_ns) == (2 * 10**6, 10**6, 10**7)
    lab.link("wire").set(rate=0, delay=0)
    assert lab.ping("a", "b").latency_us.max == 0


def test_rate_max_takes_what_other_flows_leave_without_loss(run):
    result = run("""
        base: dumbbell,3
        links: [{link: bottleneck, rate: 100Mbit, delay: 5ms, queue: 5}]
        traffic:
          - {type: udp, from: h1, to: h4, rate: 40Mbit}
          - {type: udp, from: h2, to: h5}
          - {type: udp, from: h3, to: h6}
    """)
    assert [entry.bps for entry in result.traffic] == approx([40e6, 30e6, 30e6], rel=1e-3)
    assert result.drops == []


def test_rate_max_allows_for_fragments_and_finds_its_way_through_switches(start):
    lab = start("""
        base: linear,3
        nodes: {r: router, far: host}
        links:
          - {link: s1 -- s2, rate: 50Mbit}
          - s3 -- r
          - {endpoints: [r, far], rate: 10Mbit, mtu: 576, queue: 4}
    """)
    assert lab.perf("h1", "h3").bps == approx(50e6)
    fragmented = lab.perf("h1", "far")
    # 1480 bytes go as 552, 552 and 376, each with 58 of headers and gap.
    assert (fragmented.loss, fragmented.pps) == (0, approx(10e6 / 8 / (1480 + 3 * 58)))


def test_rate_max_needs_a_bound_on_the_virtual_clock(start):
    with pytest.raises(InputError, match="no link on the path has a rate"):
        start("chain,1").perf("h1", "h2")


def test_loss_happens_on_the_wire_and_uses_the_rate(start):
    flow = start(pair("rate: 10Mbit, loss: 50%, queue: 5")).perf(
        "a", "b", rate="100Mbit", size=105, duration="2s"
    )
    assert flow.bps == approx(5e6, rel=0.03)


@pytest.mark.parametrize("senders", [2, 3])
def test_equal_flows_in_step_share_a_bottleneck(run, senders):
    flows = [
        f"{{type: udp, from: h{n}, to: h{n + senders}, rate: 10Mbit, size: 105}}"
        for n in range(1, senders + 1)
    ]
    result = run(f"""
        base: dumbbell,{senders}
        links: [{{link: bottleneck, rate: 10Mbit, queue: 50}}]
        traffic: [{", ".join(flows)}]
    """)
    assert [entry.bps for entry in result.traffic] == approx([10e6 / senders] * senders, rel=0.06)


def test_so_do_equal_flows_from_one_host(run):
    flow = "{type: udp, from: a, to: b, rate: 10Mbit, size: 105}"
    result = run(pair("rate: 10Mbit, queue: 50") + f"traffic: [{flow}, {flow}]")
    assert [entry.bps for entry in result.traffic] == approx([5e6, 5e6], rel=0.06)


def test_a_flow_that_is_cut_off_shows_it_in_its_rate_and_outage(start):
    lab = start(pair("delay: 0"))
    flow = lab.start("udp", "a", "b", rate="1kpps", count=10_001)
    lab.advance("1s")
    lab.link("wire").set(loss="100%")
    result = flow.wait()
    assert (result.received, result.pps, result.outage_us) == (1001, 100, 9e6)


@pytest.mark.parametrize("other", ["max", "1Gbit"])
def test_rate_max_takes_what_a_flow_limited_elsewhere_cannot_use(run, other):
    result = run(f"""
        base: dumbbell,2
        links: [{{link: h1 -- r1, rate: 10Mbit}}, {{link: bottleneck, rate: 100Mbit}}]
        traffic: [{{type: udp, from: h1, to: h3, rate: {other}}}, {{type: udp, from: h2, to: h4}}]
    """)
    assert (result.traffic[1].bps, result.traffic[1].loss) == (approx(90e6, rel=1e-3), 0)


def test_flows_at_rate_max_take_turns_and_so_need_no_queue(run):
    flows = ", ".join(f"{{type: udp, from: h{n}, to: h{n + 4}}}" for n in range(1, 5))
    result = run(
        f"base: dumbbell,4\nlinks: [{{link: bottleneck, rate: 10Mbit, queue: 1}}]\ntraffic: [{flows}]"
    )
    assert ([entry.bps for entry in result.traffic], result.drops) == (approx([2.5e6] * 4), [])


def test_traffic_that_would_outlast_the_clock_is_refused(start):
    with pytest.raises(InputError, match="more than 100 years"):
        start("chain,1").ping("h1", "h2", count=1000, interval="8760h")
