"""TCP traffic, against what its windows and its links allow."""

import math
import re

import pytest
from pcap import FAULTY, tshark
from pytest import approx

from clicknet import InputError

PAYLOAD_SHARE = 1460 / 1538
# Setting the gate drops the next segment, which Unqueue hands over alone.
ONE_LOSS = """
nodes:
  r1:
    forward: |
      once :: {
        input -> data :: IPClassifier(src net eth0:ipnet, -)
          -> Queue -> Unqueue(1) -> gate :: Switch -> output;
        gate[1] -> Counter(COUNT_CALL 1 gate.switch 0) -> Discard;
        data[1] -> output;
      }
"""


def path(settings):
    return f"base: chain,2\nlinks: [{{link: r1 -- r2, {settings}}}]"


def tcp(lab, **keys):
    return lab.start("tcp", "h1", "h2", **keys).wait()


def state(lab, node):
    return {
        key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", lab[node].read("stack/tcp.connections"))
    }


@pytest.mark.parametrize("congestion", ["reno", "cubic"])
def test_a_flow_fills_a_link_that_buffers_one_round_trip(start, congestion):
    flow = tcp(start(path("rate: 20Mbit, delay: 10ms, queue: 35")), duration="60s", congestion=congestion)
    assert flow.completed and flow.retransmitted > 0
    assert flow.goodput_bps == approx(20e6 * PAYLOAD_SHARE, rel=0.04)


def test_the_window_limits_a_long_path(start):
    flow = tcp(start(path("delay: 50ms")), duration="60s", window=146_000)
    assert (flow.goodput_bps, flow.latency_us.p50) == (approx(146_000 * 8 / 0.1, rel=0.01), 100_000)


def test_reno_follows_the_square_root_law(start):
    lab = start(path("delay: 10ms, loss: 0.1%, reverse: {loss: 0}"))
    # Mathis, Semke, Mahdavi and Ott (1997), for random loss.
    # The window counts bytes, so delayed ACKs cost nothing.
    expected = 1460 * 8 / 0.02 * 1.31 / math.sqrt(0.001)
    assert tcp(lab, duration="150s", congestion="reno").goodput_bps == approx(expected, rel=0.12)


@pytest.mark.parametrize(("congestion", "kept", "later"), [("reno", 0.5, 200 + 4 / 0.2), ("cubic", 0.7, 392)])
def test_a_loss_shrinks_the_window_and_it_grows_back_by_its_law(start, congestion, kept, later):
    lab = start(path("delay: 100ms") + ONE_LOSS)
    lab.start("tcp", "h1", "h2", duration="60s", window=400 * 1460, congestion=congestion)
    lab.advance("10100ms")
    assert state(lab, "h1")["cwnd"] == 400 * 1460
    lab["r1"].write("once/gate.switch", 1)
    while not state(lab, "h1")["retransmits"]:
        lab.advance("10ms")
    assert state(lab, "h1")["ssthresh"] == approx(kept * 400 * 1460, rel=0.01)
    # Reno adds a segment in each round trip. CUBIC has 400 + 0.4 (t - K)^3, where K^3 is 120 / 0.4.
    lab.advance("4200ms")
    assert state(lab, "h1")["cwnd"] / 1460 == approx(later, abs=4)


def test_exactly_the_bytes_arrive_over_a_bad_link(start):
    lab = start(
        path("rate: 10Mbit, delay: 5ms, jitter: 2ms, reorder: 2%, loss: 3%, duplicate: 2%, corrupt: 2%")
    )
    for size in (1, 1460, 1461, 3_000_001):
        flow = tcp(lab, bytes=size)
        assert (flow.bytes, flow.completed) == (size, True)


def test_a_flow_survives_an_outage_and_reports_it(start):
    lab = start(path("rate: 10Mbit, delay: 5ms"))
    flow = lab.start("tcp", "h1", "h2", bytes="5MB", window="64kB")
    for wait, now in (("1s", "down"), ("2s", "up")):
        lab.advance(wait)
        lab.link("r1", "r2").set(state=now)
    # The timeouts come after one second, and after two more.
    assert (flow.wait().bytes, flow.wait().outage_us) == (5_000_000, approx(3e6, rel=0.02))


def test_two_flows_share_a_link(start):
    lab = start("base: dumbbell,2\nlinks: [{link: bottleneck, rate: 20Mbit, delay: 10ms, qdisc: fq_codel}]")
    flows = [lab.start("tcp", source, to, duration="30s") for source, to in (("h1", "h3"), ("h2", "h4"))]
    assert [flow.wait().goodput_bps for flow in flows] == [approx(10e6 * PAYLOAD_SHARE, rel=0.05)] * 2


def test_each_connection_can_be_read_and_is_sound_on_the_wire(start):
    lab = start(path("rate: 10Mbit, delay: 10ms, mtu: 1000"))
    with lab.capture("r1 -- r2", "tcp.pcap"):
        flow = lab.start("tcp", "h1", "h2", bytes=96_000, port=5001)
        lab.advance("35ms")
        assert re.match(
            r"10.0.0.1:\d+ 10.0.2.2:5001 ESTABLISHED acked=0 in_flight=9600 cwnd=9600 ",
            lab["h1"].read("stack/tcp.connections"),
        )
        assert flow.wait().sent == 100
    assert (state(lab, "h1")["acked"], state(lab, "h2")) == (96_000, {"received": 96_000})
    assert (
        tshark("tcp.pcap", "frame.number", only=f"tcp.analysis.flags or ip.flags.mf == 1 or {FAULTY}") == []
    )
    assert [row[0] for row in tshark("tcp.pcap", "tcp.completeness", only="tcp")][-1] == "31"


def test_a_connection_crosses_a_nat(start):
    lab = start("""
        nodes:
          inside: host
          outside: host
          nat:
            kind: router
            forward: |
              side :: IPClassifier(src net eth0:ipnet, -)
                -> nat :: IPRewriter(pattern 192.0.2.1 1024-9999 - - 0 0, drop);
              side[1] -> [1]nat
            advertise: [192.0.2.1]
        links: [{chain: [inside, nat, outside], delay: 1ms}]
    """)
    assert lab.start("tcp", "inside", "outside", bytes="1MB").wait().bytes == 1_000_000


def test_a_flow_that_cannot_connect_ends_and_says_so(start):
    lab = start(path("delay: 1ms") + "\nnodes: {r1: {forward: 'IPFilter(deny tcp, allow all)'}}")
    for keys in ({"duration": "2s"}, {"bytes": 100}):
        flow = tcp(lab, **keys)
        assert (flow.bytes, flow.completed, flow.goodput_bps, flow.ok) == (0, False, 0, True)
    assert lab.stats().time_s == approx(62, abs=0.1)


def test_an_unlimited_path_needs_an_amount_or_the_real_clock(start):
    with pytest.raises(InputError, match="no bound on the virtual clock"):
        tcp(start("chain,1"))
    assert tcp(start("chain,1"), bytes="10MB").bytes == 10_000_000
    assert tcp(start("chain,1", clock="real"), duration="50ms").completed
