"""Nodes with Click text of the user's own."""

import os
import subprocess

import pytest

from clicknet import InputError, LabError


def bump(click):
    return f"nodes: {{a: host, b: host, box: {{click: '{click}'}}}}\nlinks: [{{chain: [a, box, b]}}]\n"


BACK = "FromDevice(1) -> ToDevice(0)"


def test_a_file_gets_its_parameters_addresses_and_libraries(start, write):
    write(
        "elementclass Tally { $rule |\n"
        "input -> c :: IPClassifier($rule, -) -> n :: Counter -> output; c[1] -> output }",
        "conf/lib.click",
    )
    write(
        """
        require(library lib.click);
        define($PORT 1);
        FromDevice(eth0) -> CheckIPHeader(14) -> t :: Tally(dst host $SERVER and dst udp port $PORT)
          -> ToDevice(eth1);
        FromDevice(eth1) -> ToDevice(eth0);
        """,
        "conf/box.click",
    )
    lab = start("""
        nodes:
          a: host
          b: host
          box: {config: conf/box.click, params: {PORT: 80, SERVER: "b:eth0:ip"}}
        links: [{chain: [a, box, b]}]
    """)
    assert [lab.perf("a", "b", count=port, port=port).received for port in (80, 81)] == [80, 81]
    assert lab["box"].read("t/n.count") == "80"


def test_forward_sees_only_packets_in_transit(start):
    lab = start("""
        base: chain,1
        nodes:
          r1:
            forward: |
              c :: Counter  // a comment at the end is harmless
                -> Queue -> DelayUnqueue(5ms);
    """)
    assert lab.ping("h1", "r1").latency_us.max == 0
    assert lab.ping("h1", "h2").latency_us.mean == 10_000
    assert lab["r1"].read("c.count") == "6"


def test_a_router_of_your_own_gets_the_planned_routes(start):
    lab = start("""
        base: chain,2
        nodes:
          r1:
            click: |
              table :: StaticIPLookup($ROUTES);
              elementclass Port { $dev |
                FromDevice($dev) -> Strip(14) -> CheckIPHeader -> output;
                input -> DecIPTTL -> arp :: ARPQuerier($dev) -> ToDevice($dev); Idle -> [1]arp }
              table[0] -> Port(eth0) -> table;
              table[1] -> Port(eth1) -> table;
              table[2] -> own :: Counter -> Discard;
    """)
    assert [lab.ping("h1", to).received for to in ("h2", "r1")] == [3, 0]
    assert lab["r1"].read("own.count") == "3"
    assert lab["r1"].read("table.lookup 10.0.2.2") == "1 10.0.1.2"
    with pytest.raises(InputError, match="r1 cannot send traffic"):
        lab.ping("r1", "h1")


def test_handlers_change_a_running_node(start):
    lab = start(bump(f"FromDevice(0) -> s :: Switch -> ToDevice(1); {BACK}"))
    lab["box"].write("s.switch", -1)
    assert lab.ping("a", "b").received == 0
    lab["box"].write("s.switch", 0)
    assert lab.ping("a", "b").received == 3
    with pytest.raises(InputError, match=r"s.switch: expected an integer, not 'up' \(node box\)"):
        lab["box"].write("s.switch", "up")


def test_a_route_added_by_handler_takes_effect_at_once(start):
    lab = start("chain,1")
    assert lab.ping("h1", "h2").received == 3
    lab["r1"].write("routes.set", "10.0.0.1/32 3")
    lab["r1"].write("routes.set", "10.0.1.2/32 3")
    assert lab.ping("h1", "h2").received == 0


def test_copies_count_as_duplicates_and_overtaking_as_reordering(start):
    twice = start(bump(f"FromDevice(0) -> Tee[0, 1] -> ToDevice(1); {BACK}")).perf("a", "b", count=10)
    assert (twice.received, twice.duplicated) == (10, 10)
    detour = f"FromDevice(0) -> r :: RoundRobinSwitch; r[1] -> out :: ToDevice(1); {BACK};"
    detour += "r -> Queue -> DelayUnqueue(15ms) -> out"
    swapped = start(bump(detour)).perf("a", "b", count=10, rate="100pps")
    assert (swapped.received, swapped.reordered, swapped.outage_us) == (10, 5, 15_000)


def test_what_nodes_print_is_in_the_log(start):
    lab = start(bump(f"FromDevice(0) -> Print(seen, 2) -> ToDevice(1); {BACK}"))
    lab.ping("a", "b", count=2)
    assert lab.logs("box").lines == [
        {"time_s": time, "node": "box", "text": "seen:   98 | 0200"} for time in (0, 0.1)
    ]
    assert lab.logs("a").lines == []


def test_frames_that_nothing_reads_are_accounted_for(start):
    lab = start(bump(BACK))
    lab.ping("a", "b")
    assert lab.stats().drops == [{"at": "box", "reason": "no_reader", "packets": 3}]


@pytest.mark.parametrize(("timeout", "seconds"), [("", 60.2), (", timeout: 2s", 2), (", timeout: 100s", 100)])
def test_traffic_whose_packets_never_drain_fails_at_its_timeout(run, timeout, seconds):
    result = run(
        bump("FromDevice(0) -> Queue -> Idle") + f"traffic: [{{type: ping, from: a, to: b{timeout}}}]"
    )
    assert (result.ok, result.duration_s, result.traffic[0].sent) == (False, seconds, 3)
    assert [failure.field for failure in result.traffic[0].failed] == ["timeout"]


def test_entries_start_after_others_and_reads_at_their_time(run):
    result = run(
        bump(f"FromDevice(0) -> c :: Counter -> ToDevice(1); {BACK}")
        + "traffic:\n"
        + "- {type: read, node: box, handler: c.count}\n"
        + "- {type: udp, name: first, from: a, to: b, rate: 10pps, count: 10, start: 1s}\n"
        + "- {type: udp, from: a, to: b, rate: 10pps, count: 5, after: first, start: 2s}\n"
        + "- {type: read, node: box, handler: c.count, start: 1.25s}\n"
        + "- {type: read, node: box, handler: c.count, after: first}\n"
    )
    assert [entry.value for entry in result.traffic if entry.type == "read"] == ["15", "3", "10"]
    assert result.duration_s == 1 + 0.9 + 2 + 0.4


def test_a_node_that_never_lets_virtual_time_pass_is_stopped_by_name(run):
    result = run("nodes: {a: host, b: host, spin: {click: InfiniteSource -> Discard}}\nlinks: [a -- b]")
    assert [failure.node for failure in result.failures] == ["spin"]
    assert (result.ok, result.traffic[0].received) == (False, 2)


def test_packets_that_circle_without_delay_stop_the_nodes_that_turn_them(start):
    lab = start("""
        nodes:
          m1..m2:
            click: |
              FromDevice(0) -> EtherMirror -> out :: ToDevice(0);
              InfiniteSource(LIMIT 200, BURST 200) -> EtherEncap(0x88b5, 2:0:0:0:9:$i, 2:0:0:0:9:1) -> out;
          h1..h2: host
          lan: switch
        links: [{star: [lan, m1..m2, h1..h2]}]
    """)
    assert lab.ping("h1", "h2").received == 3
    assert [failure.node for failure in lab.stats().failures] == ["m1", "m2"]


def test_traffic_times_out_on_the_real_clock_however_busy_the_lab(start):
    result = start("chain,2", clock="real").ping("h1", "h2", count=10**11, interval=0, timeout="100ms")
    assert [failure.field for failure in result.failed] == ["timeout"]


@pytest.mark.parametrize("clock", ["real", "virtual"])
def test_a_short_queue_that_is_emptied_at_once_loses_nothing_to_batches(start, clock):
    lab = start(bump(f"FromDevice(0) -> Queue(10) -> Unqueue -> ToDevice(1); {BACK}"), clock=clock)
    assert lab.perf("a", "b", count=50_000, size=64).received == 50_000


@pytest.mark.parametrize("clock", ["real", "virtual"])
def test_what_a_nodes_own_source_loses_at_the_start_is_in_the_result(run, clock):
    result = run(
        """
        nodes:
          a: {click: InfiniteSource(LIMIT 100) -> ToDevice(0)}
          b: {click: "FromDevice(0) -> c :: Counter -> Idle"}
        links: [{endpoints: [a, b], loss: 50%}]
        traffic: [{type: read, node: b, handler: c.count, start: 50ms}]
        """,
        clock=clock,
    )
    assert result.drops[0] == {
        "at": "a -- b",
        "reason": "loss",
        "packets": 100 - int(result.traffic[0].value),
    }


def test_looking_at_a_virtual_lab_does_not_move_it_but_a_write_takes_effect(start):
    lab = start(bump(f"s :: InfiniteSource(LIMIT 99, ACTIVE false) -> ToDevice(1); {BACK}"))
    lab.start("traceroute", "b", "a", start="1ms")
    assert lab.stats() == lab.stats()
    lab["box"].write("s.active", True)
    assert (lab["box"].read("s.count"), lab.stats().time_s) == ("99", 0)


def test_such_a_node_holds_nobody_back_on_the_real_clock(run):
    result = run(
        "nodes: {a: host, b: host, spin: {click: InfiniteSource -> Discard}}\nlinks: [a -- b]", clock="real"
    )
    assert (result.failures, result.traffic[0].received) == ([], 2)


def test_running_out_of_buffers_is_a_counted_overload(run, monkeypatch):
    monkeypatch.setenv("CLICKNET_BUFFERS", "1MB")
    result = run("""
        nodes: {a: host, b: host}
        links: [{endpoints: [a, b], delay: 1s}]
        traffic: [{type: udp, from: a, to: b, rate: 10kpps, expect: {latency: 1s}}]
    """)
    (flow,), (drop,) = result.traffic, result.drops
    assert 0 < flow.received < 1_000_000 / 1518
    assert (drop.reason, drop.packets) == ("overload", 10_000 - flow.received)
    assert (result.overloaded, flow.latency_us.mean, flow.ok) == (True, 1e6, False)


@pytest.fixture
def with_fuse(checkout, monkeypatch):
    subprocess.run(
        ["cargo", "build", "--quiet", "--locked", "--example", "faulty_element"], cwd=checkout, check=True
    )
    monkeypatch.setenv("CLICKNETD", str(checkout / "target/debug/examples/faulty_element"))


@pytest.mark.usefixtures("with_fuse")
def test_a_panic_stops_only_its_own_node(start):
    lab = start("""
        base: chain,2
        nodes: {r2: {forward: Fuse(4)}, h3: host}
        links: [h3 -- r1]
        traffic:
          - {type: udp, from: h1, to: h2, rate: 10pps}
          - {type: udp, from: h1, to: h3, rate: 10pps}
          - {type: udp, from: r2, to: h3, rate: 10pps}
    """)
    result = lab.run()
    assert [entry.received for entry in result.traffic[:2]] == [4, 10]
    assert result.traffic[2].failed == [{"field": "error", "expected": "none", "actual": "r2 has stopped"}]
    assert (result.traffic[2].sent, result.traffic[2].loss, result.traffic[2].duplicated) == (None, None, 0)
    assert result.failures == [{"node": "r2", "cause": "an element panicked: the fuse has blown"}]
    assert result.drops == [{"at": "r2", "reason": "down", "packets": 6}]
    assert lab.ping("h1", "h3").received == 3


@pytest.mark.usefixtures("with_fuse")
@pytest.mark.parametrize("path", ["Fuse(300)", "Queue(1000) -> Fuse(300) -> Unqueue(BURST 256)"])
def test_the_packets_that_a_panic_catches_on_their_way_are_drops(start, path):
    lab = start(f"base: chain,1\nnodes: {{r1: {{forward: '{path}'}}}}")
    flow = lab.perf("h1", "h2", size=64, count=1000)
    assert lab.stats().drops == [{"at": "r1", "reason": "down", "packets": 1000 - flow.received}]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one core")
@pytest.mark.usefixtures("with_fuse")
def test_a_panic_on_another_thread_stops_only_its_own_node(start):
    text = "base: chain,8\nnodes: {r8: {forward: 'Queue(1000) -> Rooted -> Unqueue'}}"
    lab = start(text, clock="real", threads=2)
    assert lab.ping("h1", "h2").received == 3
    lost = 0
    for _ in range(50):
        flow = lab.perf("h1", "h2", size=64, count=30_000)
        lost += flow.sent - flow.received
        if lost:
            break
    stats = lab.stats()
    assert stats.failures == [{"node": "r8", "cause": "an element panicked: it has been moved"}]
    assert sum(drop.packets for drop in stats.drops) == lost
    assert lab.ping("h1", "r7").received == 3


@pytest.mark.usefixtures("with_fuse")
def test_a_panic_in_a_handler_or_a_run_is_the_labs_failure(start, clicknet):
    lab = start("base: chain,1\nnodes: {r1: {forward: 'f :: Fuse(0)'}}")
    with pytest.raises(LabError, match="node r1 has stopped: an element panicked: blown by hand"):
        lab["r1"].write("f.blow")
    assert "node r1 has stopped" in clicknet("run", "lab.yaml", status=3).stdout
