"""A guest behaves as a local node does. Emulation makes times vague, so these go by counts."""

import itertools
import time

import pytest
from dom0 import IS_FULL_SIZE, TIMED_EXAMPLES, TOPOLOGIES, domains, dropped, given, start, until
from stalls import minding_stalls, repeated_after_a_stall

from clicknet import InputError, Lab, Topology

EXAMPLES = {name: TOPOLOGIES / f"{name}.yaml" for name in TIMED_EXAMPLES}
if not IS_FULL_SIZE:
    EXAMPLES["fat-tree"] = "fattree,4"


def paths_and_reach(path, backend):
    with Lab(Topology.load(path), backend=backend) as lab:
        nodes = [node.name for node in lab.show().nodes if node.kind in ("host", "router")]
        hosts = [name for name in nodes if lab[name].kind == "host"]
        pairs = list(itertools.permutations(hosts, 2))
        pairs = pairs[:: len(pairs) // 12 + 1]
        traces = [lab.start("traceroute", *pair, count=1, interval="1ms") for pair in pairs]
        paths = [[(hop.node, hop.address) for hop in trace.wait().hops] for trace in traces]
        everyone = lab.pingall()
        assert everyone.sent == len(nodes) * (len(nodes) - 1)
        return paths, everyone.received, everyone.unreachable


@pytest.mark.parametrize("path", EXAMPLES.values(), ids=EXAMPLES)
def test_an_example_has_the_same_paths_and_reach_on_both_back_ends(path):
    paths, received, unreachable = paths_and_reach(path, "xen")
    assert (paths, received, unreachable) == paths_and_reach(path, "local")
    assert all(paths) and received > 0


def test_guests_and_local_nodes_mix_and_carry_every_size_without_loss(tmp_path):
    nodes = {"r1": {"backend": "xen", "forward": "seen :: Counter"}, "h2": {"backend": "xen"}}
    with start(tmp_path, "local", base="chain,2", nodes=nodes, defaults={"link": {"mtu": 9000}}) as lab:
        assert set(domains()) == {"lab.r1", "lab.h2"}
        assert {node.name for node in lab.show().nodes if node.backend == "xen"} == {"r1", "h2"}
        for (source, target), size in itertools.product([("h1", "h2"), ("h2", "h1")], [64, 1518, 9018]):
            count = 100_000 if size == 64 else 3000
            flow = lab.perf(source, target, size=size, count=count)
            assert (flow.sent, flow.received, flow.reordered, flow.duplicated) == (count, count, 0, 0)
        stats = lab.stats()
        assert stats.drops == []
        assert {way.packets for link in stats.links for way in (link.forward, link.reverse)} == {106_000}
        assert lab["r1"].read(seen(lab)) == "212000"


def test_nothing_runs_later_than_the_time_since_it_was_asked_for(tmp_path):
    with start(tmp_path, base="chain,1") as lab:
        time.sleep(2)
        asked = time.monotonic()
        assert lab.ping("h1", "h2", count=1).received == 1
        assert 0 < lab.stats().lag_us.max < (time.monotonic() - asked) * 1e6


def test_two_workers_share_out_the_guests_rings(tmp_path):
    """The routers here are what is busy, and the guests at their ends go with them."""
    nodes = {"r1": {"backend": "xen"}, "r60": {"backend": "xen"}}
    with start(tmp_path, "local", threads=2, base="chain,60", nodes=nodes) as lab:
        for _ in range(20):
            flows = [lab.start("udp", *pair, size=64, count=20_000) for pair in (("h1", "h2"), ("h2", "h1"))]
            results = [flow.wait() for flow in flows]
            assert {(flow.received, flow.reordered) for flow in results} == {(20_000, 0)}
            if lab.stats().threads == 2:
                break
        assert (lab.stats().threads, lab.stats().drops) == (2, [])


def seen(lab):
    return next(f"{name}.count" for name in lab["r1"].read("list").split() if name.endswith("seen"))


def test_a_source_that_floods_is_held_up_by_a_slow_guest_and_loses_nothing(tmp_path):
    nodes = {
        "source": {"click": "InfiniteSource(LIMIT 300000, BURST 256) -> ToDevice(0)"},
        "sink": {"click": "FromDevice(0) -> c :: Counter" + " -> Counter" * 100 + " -> Discard"},
    }
    with start(tmp_path, nodes=nodes, links=["source -- sink"]) as lab:
        until(lambda: sum(dropped(lab, "sink").values()) == 300_000)
        assert lab["sink"].read("c.count") == "300000"


@repeated_after_a_stall
def test_a_link_delays_loses_and_limits_and_every_packet_is_accounted_for(tmp_path):
    with minding_stalls(start(tmp_path, base="chain,1", arp="dynamic")) as lab:
        link = lab.link("r1", "h2")
        link.set(delay="150ms")
        assert lab.ping("h1", "h2", count=2).latency_us.min >= 300_000
        link.set(delay="0ms", loss="25%")
        flow = lab.perf("h1", "h2", count=4000)
        assert 850 < flow.sent - flow.received == dropped(lab, link.name)["loss"] < 1150
        link.set(loss="0%", rate="1Mbit", queue=10)
        # 1 Mb/s is 100 frames of this size in a second.
        flow = lab.perf("h1", "h2", size=1230, rate="400pps", duration="2s")
        assert flow.sent == 800 and 195 <= flow.received <= 215
        assert dropped(lab, link.name)["queue"] == flow.sent - flow.received


@repeated_after_a_stall
def test_a_guest_s_own_queue_holds_the_backlog_of_a_slow_link(tmp_path):
    text = """FromDevice(0) -> queue :: Queue(20) -> ToDevice(1);
              FromDevice(1) -> Print(back, 0) -> ToDevice(0)"""
    links = ["h1 -- box", {"endpoints": ["box", "h2"], "rate": "2Mbit", "queue": 1}]
    with minding_stalls(
        start(tmp_path, nodes={"h1..h2": "host", "box": {"click": text}}, links=links)
    ) as lab:
        assert lab.ping("h1", "h2", count=1).received == 1
        assert [(line.node, line.text.split(":")[0]) for line in lab.logs().lines] == [("box", "back")]
        lab.link("box", "h2").set(rate="1Mbit")
        flow = lab.perf("h1", "h2", size=1230, rate="400pps", duration="2s")
        assert 205 <= flow.received <= 240
        assert [(drop.at, drop.element, drop.packets) for drop in lab.stats().drops] == [
            ("box", "queue", flow.sent - flow.received)
        ]
        assert lab["box"].read("queue.highwater_length") == "20"
        lab["box"].write("queue.capacity", 7)
        assert lab["box"].read("queue.capacity") == "7"
        with pytest.raises(InputError, match=r"\(node box\)"):
            lab["box"].read("queue.nothing")


def test_a_router_with_16_ports_and_1600_routes_fits_5_mb(tmp_path):
    # Neighbouring prefixes lie behind different ports, so none can be merged.
    prefixes = [f"172.{16 + number // 256}.{number % 256}.0/24" for number in range(1600)]
    nodes = {f"h{port}": {"advertise": prefixes[port::16]} for port in range(16)}
    nodes["r"] = {"kind": "router", "backend": "xen"}
    with start(tmp_path, "local", nodes=nodes, links=["r -- h0..h15"]) as lab:
        assert domains()["lab.r"][1] == 5
        assert len(lab["r"].read("routes.table").splitlines()) > 1500
        assert lab.pingall().received == 17 * 16
        flows = [lab.start("udp", f"h{port}", f"h{15 - port}", count=1000) for port in range(16)]
        assert [flow.wait().received for flow in flows] == [1000] * 16


def test_a_router_of_kdl_with_16_ports_fits_5_mb(tmp_path):
    kdl = Topology.load(given("KDL"))
    name, *others = kdl.nodes
    extra = 16 - sum(name in link.endpoints for link in kdl.links)
    links = [f"{name} -- {other}" for other in others[40::40][:extra]]
    with start(tmp_path, "local", base=given("KDL"), nodes={name: {"backend": "xen"}}, links=links) as lab:
        assert [row[1] for row in domains().values()] == [5]
        assert "eth15" in lab[name].config()
        pings = [lab.start("ping", name, other, count=1) for other in others[::15]]
        assert all(ping.wait().received for ping in pings)


def test_the_usual_memory_grows_with_the_ports(tmp_path):
    nodes = {"r": {"kind": "router", "backend": "xen"}, "h1..h300": "host"}
    with start(tmp_path, "local", nodes=nodes, links=["r -- h1..h300"]) as lab:
        assert lab.perf("h1", "h300", count=5000).received == 5000


def test_idle_guests_sleep(tmp_path):
    with start(tmp_path, base="chain,2") as lab:
        assert lab.pingall().received == 12
        until(lambda: {row[2] for row in domains().values()} == {"-b----"})
        before = domains()
        time.sleep(3)
        assert all(row[3] - before[name][3] < 0.15 for name, row in domains().items())


@repeated_after_a_stall
def test_128_guests_share_a_link_fairly(tmp_path):
    links = ["h1..h128 -- s", {"endpoints": ["s", "sink"], "rate": "8Mbit", "queue": 100}]
    # Constant flows that a stall has started one after the other keep their turns at a full queue for good.
    flow = {"type": "udp", "to": "sink", "rate": "125kbit", "duration": "10s", "pattern": "poisson"}
    traffic = [flow | {"from": f"h{number}"} for number in range(1, 129)]
    nodes = {"h1..h128": "host", "s": "switch", "sink": "host"}
    with minding_stalls(start(tmp_path, nodes=nodes, links=links, traffic=traffic)) as lab:
        flows = lab.run().traffic
        shares = [flow.received for flow in flows]
        assert 0.4 < sum(shares) / sum(flow.sent for flow in flows) < 0.6
        assert sum(shares) ** 2 / (128 * sum(share**2 for share in shares)) >= 0.95
