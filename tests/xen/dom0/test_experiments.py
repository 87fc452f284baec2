"""Routing, IPv6, TCP and live change work in guests as they do in local nodes."""

from dom0 import domains, save, start, until
from stalls import minding_stalls, repeated_after_a_stall

from clicknet import Topology

RING = {
    "nodes": {"h1": "host", "r1..r3": "router", "h2": "host"},
    "links": ["h1 -- r1", {"chain": ["r1", "r2", "r3", "r1"], "delay": "1ms"}, "r3 -- h2"],
    "ipv6": True,
}


def path(lab, to="h2", **keys):
    return [hop.node for hop in lab.traceroute("h1", to, count=1, interval="1ms", **keys).hops]


def test_rip_heals_a_ring_that_carries_tcp(tmp_path):
    events = [{"at": "1ms", "link": "r1 -- r3", "state": "down"}]
    with start(tmp_path, **RING, routing="rip", arp="dynamic", events=events) as lab:
        assert path(lab) == path(lab, ipv6=True) == ["r1", "r3", "h2"]
        assert lab.run().events[0].error is None
        until(lambda: path(lab) == path(lab, ipv6=True) == ["r1", "r2", "r3", "h2"])
        lab.link("r1", "r2").set(rate="5Mbit", qdisc="fq_codel", jitter="100us", corrupt="1%")
        with lab.capture("h2:eth0", tmp_path / "h2.pcap") as capture:
            flows = [lab.start("tcp", "h1", "h2", bytes="200kB", ipv6=ipv6) for ipv6 in (False, True)]
            assert [flow.wait().bytes for flow in flows] == [200_000] * 2
        assert capture.stop().packets > 400_000 / 1460 and capture.stop().missed == 0
        assert "received=200000" in lab["h2"].read("stack/tcp.connections")


def test_guests_stop_start_come_and_go(tmp_path):
    ring = RING | {"reroute": True}
    with start(tmp_path, **ring) as lab:
        lab.link("r1", "r3").set(state="down")
        assert path(lab) == ["r1", "r2", "r3", "h2"]
        lab["r2"].stop()
        assert lab.ping("h1", "h2", count=1).received == 0
        lab["r2"].start()
        assert path(lab, ipv6=True) == ["r1", "r2", "r3", "h2"]

        before, flow = len(domains()), lab.start("udp", "h1", "h2", rate="200pps", count=400)
        larger = {"nodes": ring["nodes"] | {"h3": "host"}, "links": [*ring["links"], "r2 -- h3"]}
        lab.apply(Topology.load(save(tmp_path, **ring | larger)))
        assert (path(lab, "h3"), len(domains())) == (["r1", "r2", "h3"], before + 1)
        lab.apply(Topology.load(save(tmp_path, **ring)))
        # Building a guest can starve the emulated machine's others.
        received, shed = (
            flow.wait().received,
            [drop for drop in lab.stats().drops if drop.reason == "overload"],
        )
        assert (received + sum(drop.packets for drop in shed), len(domains())) == (400, before)


@repeated_after_a_stall
def test_equal_paths_share_the_flows(tmp_path):
    links = ["h1 -- r1", "r1 -- r2", "r1 -- r2", "r2 -- h2"]
    with minding_stalls(start(tmp_path, nodes={"h1..h2": "host", "r1..r2": "router"}, links=links)) as lab:
        assert lab.perf("h1", "h2", rate="2kpps", count=200, flows=100).received == 200
        shares = [link.forward.packets for link in lab.stats().links[1:3]]
        assert sum(shares) == 200 and min(shares) > 60
