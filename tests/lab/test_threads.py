"""A lab on several threads does what it does on one. `rate: max` is always too much for one."""

import os
import time

import pytest
from pcap import frames

from clicknet import InputError, Lab, Topology

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one core")


@pytest.fixture
def real(start):
    return lambda text, threads=2: start(text, clock="real", threads=threads)


def until_shared(lab, play):
    """The outcomes of `play`, which is repeated until it has run on more than one thread."""
    outcomes, deadline = [play()], time.monotonic() + 60
    while lab.stats().threads == 1:
        assert time.monotonic() < deadline
        outcomes.append(play())
    return outcomes


def flood(lab, *pairs, duration="300ms", **keys):
    return [lab.start("udp", *pair, size=64, duration=duration, **keys) for pair in pairs]


def results(flows):
    return [flow.wait() for flow in flows]


def is_whole(flow):
    return flow.sent == flow.received > 0 and flow.reordered == flow.duplicated == 0


@pytest.mark.parametrize("threads", [2, 5])
@pytest.mark.parametrize("link", ["{}", "{delay: 30us}", "{delay: 2ms}"])
def test_flows_in_both_directions_arrive_whole_and_in_order(real, link, threads):
    lab = real(f"base: chain,16\ndefaults: {{link: {link}}}", threads)
    rounds = until_shared(lab, lambda: results(flood(lab, ("h1", "h2"), ("h2", "h1"))))
    assert all(is_whole(flow) for flows in rounds for flow in flows)
    stats = lab.stats()
    assert stats.drops == [] and stats.threads <= threads
    for direction, flows in zip(("forward", "reverse"), zip(*rounds, strict=True), strict=True):
        sent = sum(flow.sent for flow in flows)
        assert {(link[direction].packets, link[direction].held) for link in stats.links} == {(sent, 0)}


def test_one_thread_is_kept_to_and_a_light_load_gets_no_other(real):
    lab = real("chain,16", threads=1)
    assert is_whole(lab.perf("h1", "h2", size=64, duration="200ms")) and lab.stats().threads == 1
    lab = real("chain,16")
    assert is_whole(lab.perf("h1", "h2", rate="1kpps", duration="200ms")) and lab.stats().threads == 1
    with pytest.raises(InputError, match="threads: 0 is not a number above 0"):
        Lab(Topology.load("chain,1"), threads=0)


def test_the_command_takes_the_limit_and_the_result_says_how_many_worked(clicknet, write):
    lab = write("base: chain,16\ntraffic: [{type: udp, from: h1, to: h2, size: 64, duration: 300ms}]")
    assert clicknet.json("run", lab, "--threads", "1")["threads"] == 1
    assert any(clicknet.json("run", lab)["threads"] > 1 for _ in range(100))


def test_flows_that_meet_from_different_threads_see_no_false_congestion(real):
    # Four paced flows take 96% of a link whose queue holds 20 µs. The floods beside them have no rate.
    lab = real("""
        nodes: {"a1..a4": host, "r1..r4": router, "f1..f4": host, "g1..g4": host, hub: router, sink: host}
        links:
          - {chain: [a1, r1, hub]}
          - {chain: [a2, r2, hub]}
          - {chain: [a3, r3, hub]}
          - {chain: [a4, r4, hub]}
          - {chain: [f1, r1, g1]}
          - {chain: [f2, r2, g2]}
          - {chain: [f3, r3, g3]}
          - {chain: [f4, r4, g4]}
          - {endpoints: [hub, sink], rate: 1Gbit, queue: 30}
    """)

    def play():
        floods = flood(lab, *((f"f{n}", f"g{n}") for n in range(1, 5)))
        return results(flood(lab, *((f"a{n}", "sink") for n in range(1, 5)), rate="240Mbit") + floods)

    flows = [flow for flows in until_shared(lab, play) for flow in flows]
    drops = lab.stats().drops
    assert [drop for drop in drops if drop.reason != "overload"] == []
    assert sum(flow.sent - flow.received for flow in flows) == sum(drop.packets for drop in drops)
    assert not any(flow.reordered for flow in flows)


def test_every_packet_is_accounted_for_while_the_lab_changes(real, write):
    lab = real("base: fattree,4\nreroute: true")
    successor = write(lab["core1"].config(), "core.click")
    pairs = [(f"h{n}", f"h{(n + 4) % 16 + 1}") for n in range(1, 17)]

    def play():
        flows = flood(lab, *pairs, duration="700ms", flows=4)
        changes = [
            lambda: lab.link("agg1", "core1").set(loss="1%", delay="1ms"),
            lambda: lab.link("agg2", "core3").set(state="down"),
            lambda: lab["core1"].load(successor),
            lambda: lab["agg4"].restart(),
            lambda: lab.link("agg2", "core3").set(state="up"),
        ]
        for change in changes:
            lab.advance("100ms")
            change()
        return results(flows)

    flows = [flow for flows in until_shared(lab, play) for flow in flows]
    assert all(flow.ok and flow.received for flow in flows)
    lost = sum(flow.sent - flow.received for flow in flows)
    assert lost == sum(drop.packets for drop in lab.stats().drops) > 0


def test_captures_and_logs_miss_nothing(real, tmp_path):
    lab = real("""
        base: chain,16
        nodes: {side: host, far: host, r17: router, p1..p2: {kind: router, forward: Print}}
        links: [{chain: [side, p1, r1]}, {chain: [r16, p2, r17]}, {endpoints: [r17, far], capture: far.pcap}]
    """)

    def play():
        floods = flood(lab, ("h1", "h2"))
        pings = lab.ping("side", "far", count=50, interval="5ms")
        return pings.received, results(floods)

    rounds = until_shared(lab, play)
    assert {received for received, _ in rounds} == {50}
    times = [line.time_s for line in lab.logs().lines]
    lab.close()
    assert len(frames(tmp_path / "far.pcap")) == 100 * len(rounds)
    assert len(times) == 200 * len(rounds) and times == sorted(times)
