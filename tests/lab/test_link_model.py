"""What a link does to frames, against the distributions and the queueing theory that it claims."""

import math
import statistics
from collections import Counter
from itertools import pairwise

import pytest
from pcap import frames, probes
from pytest import approx

FULL_FRAME_US = 1538 * 8 / 10  # At 10 Mb/s.


def pair(settings):
    return f"nodes: {{a: host, b: host}}\nlinks: [{{endpoints: [a, b], name: l, {settings}}}]"


def is_binomial(hits, trials, chance):
    return abs(hits - trials * chance) < 4 * math.sqrt(trials * chance * (1 - chance))


def drops(lab):
    return sum((Counter({drop.reason: drop.packets}) for drop in lab.stats().drops), Counter())


def arrivals(lab, **keys):
    with lab.capture("l", "l.pcap"):
        lab.perf("a", "b", size=64, **keys)
    return probes("l.pcap")


def test_random_loss_is_binomial_and_each_direction_has_its_own(start):
    lab = start(pair("loss: 3%, reverse: {loss: 20%}"))
    there, back = (lab.perf(*ends, rate="1Mpps", count=100_000, size=64) for ends in ("ab", "ba"))
    assert is_binomial(there.sent - there.received, 100_000, 0.03)
    assert is_binomial(back.sent - back.received, 100_000, 0.2)


@pytest.mark.parametrize(
    ("model", "loss", "length"), [("{loss: 5%, length: 4}", 0.05, 4), ("{p: 2%, r: 10%}", 1 / 6, 10)]
)
def test_bursts_of_loss_have_geometric_lengths(start, model, loss, length):
    lab = start(pair(f"burst_loss: {model}"))
    numbers = [number for number, _, _ in arrivals(lab, rate="1Mpps", count=300_000)]
    bursts = [later - earlier - 1 for earlier, later in pairwise(numbers) if later > earlier + 1]
    assert statistics.mean(bursts) == approx(length, rel=0.06)
    assert is_binomial(bursts.count(1), len(bursts), 1 / length)
    assert drops(lab) == {"burst_loss": approx(loss * 300_000, rel=0.08)}


def test_both_states_of_gilbert_elliott_can_lose(start):
    flow = start(pair("burst_loss: {p: 10%, r: 30%, bad: 50%, good: 2%}")).perf(
        "a", "b", rate="1Mpps", count=100_000, size=64
    )
    assert flow.loss == approx(0.25 * 0.5 + 0.75 * 0.02, rel=0.05)


@pytest.mark.parametrize("size", [64, 512, 1518])
def test_bit_errors_lose_a_frame_by_its_size(start, size):
    lab = start(pair("ber: 1e-5"))
    flow = lab.perf("a", "b", rate="1Mpps", count=100_000, size=size)
    assert is_binomial(drops(lab)["ber"], 100_000, 1 - (1 - 1e-5) ** (8 * size))
    assert flow.received + drops(lab)["ber"] == 100_000


@pytest.mark.parametrize(
    ("distribution", "cdf"),
    [
        ("uniform", lambda x: (x + 1) / 2),
        ("normal", statistics.NormalDist().cdf),
        ("pareto", lambda x: 1 - (x * math.sqrt(0.75) + 1.5) ** -3),
    ],
)
def test_jitter_follows_its_distribution(start, distribution, cdf):
    lab = start(pair(f"delay: 10ms, jitter: 1ms, distribution: {distribution}"))
    offsets = sorted((time - sent - 10e6) / 1e6 for _, sent, time in arrivals(lab, rate="1pps", count=10_000))
    # Kolmogorov and Smirnov's test, at a level of 0.1%.
    assert max(abs(cdf(x) - (rank + 0.5) / 10_000) for rank, x in enumerate(offsets)) < 1.95 / math.sqrt(
        10_000
    )


@pytest.mark.parametrize("distribution", ["uniform", "normal", "pareto"])
def test_jitter_alone_never_reorders(start, distribution):
    lab = start(pair(f"delay: 5ms, jitter: 4ms, distribution: {distribution}"))
    flow = lab.perf("a", "b", rate="100kpps", count=20_000, size=64)
    assert (flow.received, flow.reordered) == (20_000, 0)
    assert flow.latency_us.max > flow.latency_us.min + 1000


def test_reordered_frames_skip_the_delay(start):
    delays = [
        time - sent
        for _, sent, time in arrivals(start(pair("delay: 5ms, reorder: 10%")), rate="10kpps", count=20_000)
    ]
    assert set(delays) == {0, 5_000_000} and is_binomial(delays.count(0), 20_000, 0.1)


def test_copies_arrive_and_take_their_share_of_the_rate(start):
    flow = start(pair("duplicate: 25%, rate: 10Mbit")).perf("a", "b", duration="20s")
    assert flow.loss == 0 and is_binomial(flow.duplicated, flow.sent, 0.25)
    assert flow.bps == approx(8e6, rel=0.01)


def test_corruption_changes_one_bit_which_a_check_then_finds(start):
    lab = start(pair("corrupt: 10%"))
    with lab.capture("a:eth0", "sent.pcap"), lab.capture("b:eth0", "got.pcap"):
        flow = lab.perf("a", "b", rate="1kpps", count=5000, size=1518)
    pairs = zip(frames("sent.pcap"), frames("got.pcap"), strict=True)
    flipped = [(int.from_bytes(sent) ^ int.from_bytes(got)).bit_count() for (_, sent), (_, got) in pairs]
    assert set(flipped) == {0, 1} and is_binomial(sum(flipped), 5000, 0.1)
    # Nothing checks the six bytes of the source's Ethernet address.
    assert flow.sent - flow.received == sum(drops(lab).values()) == approx(sum(flipped), rel=0.02)


@pytest.mark.parametrize("busy", [0.3, 0.5, 0.8])
def test_the_mean_wait_of_an_m_d_1_queue(start, busy):
    flow = start(pair("rate: 10Mbit")).perf(
        "a", "b", rate=f"{busy * 10}Mbit", pattern="poisson", count=500_000
    )
    assert flow.latency_us.mean - FULL_FRAME_US == approx(busy / (2 * (1 - busy)) * FULL_FRAME_US, rel=0.03)


def test_phantom_frames_make_others_wait_as_in_m_d_1(start):
    lab = start(pair("rate: 10Mbit, phantom: 6Mbit"))
    flow = lab.perf("a", "b", rate="20pps", pattern="poisson", count=40_000, size=64)
    assert flow.latency_us.mean - 67.2 == approx(0.6 / (2 * 0.4) * FULL_FRAME_US, rel=0.04)
    assert lab.stats().links[0].forward.packets == 40_000


def test_phantom_frames_take_queue_space(start):
    flow = start(pair("rate: 10Mbit, phantom: 10Mbit, queue: 50")).perf(
        "a", "b", rate="10Mbit", pattern="poisson", duration="30s"
    )
    assert flow.loss == approx(0.5, abs=0.02)


@pytest.mark.parametrize("weights", [(1, 2, 5), (10, 10, 1)])
def test_wf2q_shares_follow_the_weights(start, weights):
    table = ", ".join(f"{7000 + number}: {weight}" for number, weight in enumerate(weights))
    lab = start(pair(f"rate: 10Mbit, queue: 100, qdisc: {{type: wf2q, weights: {{{table}}}}}"))
    sizes = (1518, 200, 700)
    flows = [
        lab.start("udp", "a", "b", rate="11Mbit", size=size, port=7000 + at, duration="20s")
        for at, size in enumerate(sizes)
    ]
    assert [flow.wait().bps for flow in flows] == [
        approx(10e6 * weight / sum(weights), rel=0.01) for weight in weights
    ]


def test_wf2q_takes_nodes_and_gives_what_one_leaves_to_the_others(start):
    lab = start("""
        base: dumbbell,3
        links: [{link: bottleneck, rate: 10Mbit, queue: 100, qdisc: {type: wf2q, weights: {h1: 3, h3: 100}}}]
    """)
    rates = {"h1": "20Mbit", "h2": "20Mbit", "h3": "2Mbit"}
    flows = [lab.start("udp", source, "h4", rate=rate, duration="20s") for source, rate in rates.items()]
    assert [flow.wait().bps for flow in flows] == [approx(bps, rel=0.01) for bps in (6e6, 2e6, 2e6)]


def test_fq_codel_shares_equally_and_lets_a_sparse_flow_pass(start):
    lab = start(pair("rate: 10Mbit, qdisc: fq_codel"))
    bulk = [
        lab.start("udp", "a", "b", rate=rate, port=port, duration="20s")
        for port, rate in ((1, "6Mbit"), (2, "12Mbit"))
    ]
    # It waits at most for the frame that is being sent.
    assert lab.ping("a", "b", start="5s", count=50).latency_us.max <= FULL_FRAME_US + 2 * 97.6
    # The faster flow has the link to itself while its queue drains.
    assert [flow.wait().bps for flow in bulk] == [approx(5e6, rel=0.01), approx(5e6, rel=0.05)]


@pytest.mark.parametrize("congestion", ["reno", "cubic"])
def test_codel_holds_a_tcp_flows_queue_near_its_target_where_fifo_fills(start, congestion):
    def queueing_ms(qdisc):
        lab = start(pair(f"rate: 10Mbit, delay: 10ms, queue: 100, qdisc: {qdisc}"))
        flow = lab.start("tcp", "a", "b", duration="40s", congestion=congestion)
        ping = lab.ping("a", "b", start="10s", count=290)
        assert flow.wait().goodput_bps > 0.85 * 10e6 * 1460 / 1538
        return ping.latency_us.mean / 1000 - 20, ping.latency_us.max / 1000 - 20

    mean, most = queueing_ms("fifo")
    assert mean > 60 and most == approx(100 * FULL_FRAME_US / 1000, rel=0.03)
    assert 2 < queueing_ms("codel")[0] < 8
    assert 15 < queueing_ms("{type: codel, target: 25ms}")[0] < 30


def test_red_holds_the_queue_where_its_curve_drops_the_excess(start):
    lab = start(pair("rate: 10Mbit, qdisc: {type: red, min: 20, max: 120, probability: 10%}"))
    flow = lab.perf("a", "b", rate="11Mbit", duration="200s")
    # With evenly spread gaps, a chance p drops one frame in (1/p + 1) / 2. One in 11 must go, so p is 1/21.
    assert flow.latency_us.p50 / FULL_FRAME_US == approx(20 + 100 * (1 / 21) / 0.1, rel=0.05)
    assert drops(lab) == {"early_drop": approx(flow.sent / 11, rel=0.02)}


@pytest.mark.parametrize("qdisc", ["{type: red, min: 5, max: 500}", "codel", "fq_codel"])
def test_a_queue_marks_packets_that_understand_ecn(start, qdisc):
    lab = start(f"""
        nodes: {{a: host, r: {{kind: router, forward: SetIPECN(ect1)}}, b: host}}
        links: [a -- r, {{endpoints: [r, b], name: l, rate: 10Mbit, qdisc: {qdisc}}}]
    """)
    with lab.capture("l", "l.pcap"):
        assert lab.perf("a", "b", rate="11Mbit", duration="3s").loss == 0
    assert (
        sum(frame[15] & 3 == 3 for _, frame in frames("l.pcap")) == lab.stats().links[1].forward.marked > 10
    )


def test_a_trace_sends_full_frames_at_its_times_and_repeats(start, write):
    write("2\n2\n5\n10\n", "link.trace")
    lab = start(pair("trace: link.trace, delay: 1ms"))
    with lab.capture("l", "l.pcap"):
        lab.perf("a", "b", rate="100Gbit", count=9)
        lab.advance("21ms")
        lab.perf("a", "b", rate="100Gbit", count=3, size=766)
    # Two of the smaller frames fill one chance, and the chances that nothing used are gone.
    assert [time / 1e6 - 1 for _, _, time in probes("l.pcap")] == [
        2,
        2,
        5,
        10,
        12,
        12,
        15,
        20,
        22,
        45,
        45,
        50,
    ]
    assert lab.perf("a", "b", duration="10s").pps == approx(400, rel=0.01)


def test_a_node_can_use_the_link_model_as_elements(start):
    lab = start("""
        nodes:
          a: host
          b: host
          box:
            click: |
              FromDevice(0) -> LinkQueue(wf2q 1=3 2=1, 50) -> ToDevice(1);
              FromDevice(1) -> Link(DELAY 7ms, JITTER 1ms, BER 1e-4, QDISC codel target=1ms) -> ToDevice(0);
        links: [a -- box, {endpoints: [box, b], rate: 8Mbit}]
    """)
    flows = [lab.start("udp", "a", "b", rate="10Mbit", port=port, duration="10s") for port in (1, 2)]
    assert [flow.wait().bps for flow in flows] == [approx(6e6, rel=0.01), approx(2e6, rel=0.01)]
    back = lab.perf("b", "a", rate="100pps", count=5000, size=500)
    assert is_binomial(back.received, 5000, (1 - 1e-4) ** 4000)
    assert (back.latency_us.min, back.latency_us.max) == (approx(6520, abs=5), approx(8520, abs=5))
