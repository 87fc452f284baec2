"""Events, changes to links and nodes, and `apply`."""

import pytest

from clicknet import InputError, LabError, Topology

RING = "base: ring,4\nnodes: {h1..h2: host}\nlinks: [h1 -- r1, h2 -- r2]\n"
FLOW = "traffic: [{type: udp, from: h1, to: h2, rate: 1kpps, size: 64, duration: 3s}]\n"
CUT = "events: [{at: 1s, link: r2 -- r1, state: down}, {at: 2s, link: r1 -- r2, state: up}]\n"


def addresses(lab):
    return {node.name: [(one.mac, one.addresses) for one in node.interfaces] for node in lab.show().nodes}


def test_static_routes_stay_and_the_result_shows_the_outage(run):
    result = run(RING + FLOW + CUT)
    assert (result.traffic[0].received, result.traffic[0].outage_us) == (2000, 1_001_000)
    assert result.drops == [{"at": "r1 -- r2", "reason": "down", "packets": 1000}]
    assert result.events == [
        {"at_s": 1, "link": "r2 -- r1", "error": None},
        {"at_s": 2, "link": "r1 -- r2", "error": None},
    ]


@pytest.mark.parametrize("ipv6", ["false", "true"])
def test_with_reroute_nothing_is_lost_and_the_path_comes_back(run, ipv6):
    traces = "".join(
        f"  - {{type: traceroute, from: h1, to: h2, start: {at}, ipv6: {ipv6}}}\n" for at in ("1s", "2s")
    )
    flow = f"traffic:\n  - {{type: udp, from: h1, to: h2, rate: 1kpps, duration: 3s, ipv6: {ipv6}}}\n"
    udp, during, after = run(f"{RING}reroute: true\nipv6: true\n{CUT}{flow}{traces}").traffic
    assert udp.loss == 0
    assert [[hop.node for hop in trace.hops] for trace in (during, after)] == [
        ["r1", "r4", "r3", "r2", "h2"],
        ["r1", "r2", "h2"],
    ]


def test_reroute_reaches_a_table_that_a_handler_has_changed(start):
    lab = start(RING + "reroute: true")
    lab["r1"].write("routes.add", "192.0.2.0/24 0")
    lab.link("r1", "r2").set(state="down")
    assert (lab.ping("h1", "h2").received, lab["r1"].read("routes.lookup 192.0.2.1")) == (3, "0")


def test_both_ends_see_a_link_go_down_and_it_drops_what_it_holds(start):
    lab = start("""
        nodes:
          h1..h2: host
          b1..b2: {click: 'FromDevice(0) -> t :: ToDevice(1); f :: FromDevice(1) -> ToDevice(0)'}
        links: [{chain: [h1, b1, b2, h2]}, {link: b1 -- b2, rate: 1Mbit, delay: 1s}]
    """)
    flow = lab.start("udp", "h1", "h2", rate="1Gbit", count=200)
    lab.advance("500ms")
    lab.link("b1", "b2").set(state="down")
    assert flow.wait().received == 0
    assert lab.stats().drops == [{"at": "b1 -- b2", "reason": "down", "packets": 200}]
    assert [
        lab["b1"].read("t.carrier"),
        lab["b2"].read("FromDevice@1.carrier"),
        lab["b2"].read("f.carrier"),
    ] == ["false", "false", "true"]


@pytest.mark.parametrize(
    "changes",
    [
        [{"qdisc": "fq_codel"}, {"qdisc": "wf2q"}, {"qdisc": "fifo"}],
        [{"jitter": "1ms"}, {"queue": 5}, {"jitter": 0}],
        [{"rate": "2Mbit"}, {"qdisc": "red"}, {"rate": 0}],
    ],
)
def test_a_change_keeps_the_queued_packets_in_order(start, changes):
    lab = start("base: chain,1\nlinks: [{link: h1 -- r1, rate: 1Mbit, delay: 20ms}]")
    flow = lab.start("udp", "h1", "h2", rate="1Gbit", count=60, size=230)
    for change in changes:
        lab.advance("9ms")
        lab.link("h1", "r1").set(**change)
    assert (flow.wait().received, flow.wait().reordered) == (60, 0)


def test_a_change_keeps_the_other_settings_and_zero_clears_each(start, write):
    write("1\n", "t.trace")
    lab = start("chain,1")
    link, plain = lab.link("h1", "r1"), lab.show().links[0].forward
    settings = {
        "rate": "1Mbit",
        "trace": "t.trace",
        "delay": "1ms",
        "jitter": "1us",
        "distribution": "normal",
        "queue": 7,
    }
    settings |= {
        "qdisc": "codel",
        "loss": "1%",
        "burst_loss": "1%",
        "ber": 1e-9,
        "duplicate": "1%",
        "reorder": "1%",
    }
    settings |= {"corrupt": "1%", "phantom": "1kbit", "mtu": 900}
    for count, (key, value) in enumerate(settings.items(), 1):
        link.set(**{key: value})
        assert sum(now != plain[field] for field, now in lab.show().links[0].forward.items()) == count
    assert lab.ping("h1", "h2", count=20).received > 15
    link.set(**dict.fromkeys(settings, 0))
    assert lab.show().links[0].forward == plain
    assert lab.ping("h1", "h2", count=500).latency_us.max == 0


def test_parallel_links_are_told_apart_by_name_or_port(start, load):
    text = "base: chain,2\nlinks: [r1 -- r2, {endpoints: [r2, r1], name: spare}]\n"
    lab = start(text)
    with pytest.raises(InputError, match="several links; give one of the names"):
        lab.link("r1", "r2")
    named = [
        lab.link("r1:eth1", "r2"),
        lab.link("r2:eth2"),
        lab.link("r2 -- r1 (2)"),
        lab.link("r1", "r2:eth3"),
        lab.link("spare"),
    ]
    assert [link.name for link in named] == ["r1 -- r2", "r1 -- r2 (2)", "r1 -- r2 (2)", "spare", "spare"]
    lab.link("r1:eth3").set(reverse={"delay": "1ms"})
    assert (lab.show().links[-1].forward.delay_ns, lab.show().links[-1].reverse.delay_ns) == (10**6, 0)
    with pytest.raises(InputError, match=r"lab.yaml:3: r1 and r2 have several links"):
        start(text + "events: [{at: 1s, link: r1 -- r2, state: down}]")


def test_a_node_stops_and_starts_afresh(start):
    lab = start("base: chain,1\nnodes: {r1: {forward: 'c :: Counter'}}")
    flow = lab.start("udp", "h1", "h2", rate="1kpps", duration="3s", start="500us")
    lab.advance("1s")
    lab["r1"].stop()
    with pytest.raises(LabError, match="node r1 has been stopped"):
        lab["r1"].read("c.count")
    assert {node.name: node.state for node in lab.show().nodes}["r1"] == "stopped"
    lab.advance("1s")
    lab["r1"].start()
    assert (flow.wait().received, lab["r1"].read("c.count")) == (2000, "1000")
    assert (lab.stats().drops, lab.stats().failures) == (
        [{"at": "h1 -- r1", "reason": "down", "packets": 1000}],
        [],
    )
    lab["r1"].restart()
    assert lab["r1"].read("c.count") == "0"


def test_a_receiver_that_is_stopped_keeps_its_figures(run):
    result = run(RING + FLOW + "events: [{at: 1s, node: h2, state: down}, {at: 1.5s, node: h2, state: up}]")
    assert (result.ok, result.traffic[0].received, result.traffic[0].outage_us) == (True, 2500, 501_000)


def test_a_sender_that_is_stopped_ends_its_traffic(run):
    (flow,) = run(RING + FLOW + "events: [{at: 1s, node: h1, state: down}]").traffic
    assert (flow.sent, flow.received, flow.failed[0].actual) == (1000, 1000, "h1 has stopped")


def test_events_write_handlers_in_order_and_a_run_waits_for_them(run):
    result = run("""
        base: chain,1
        nodes: {r1: {forward: 'c :: Counter'}}
        traffic:
          - {type: udp, from: h1, to: h2, rate: 1kpps, duration: 2s}
          - {type: read, node: r1, handler: c.count}
        events: [{at: 1500ms, node: r1, write: {c.reset: }}, {at: 9s, link: h1 -- r1, delay: 1ms}]
    """)
    assert (result.traffic[1].value, result.duration_s) == ("500", 9)


def test_a_faulty_event_is_refused_or_fails_the_run(write, clicknet):
    write("base: chain,1\nevents:\n  - {at: 1s, node: r1, write: {routes.ad: x}}")
    assert clicknet("check", "lab.yaml", status=2).stderr.startswith("lab.yaml:3: ")
    write("base: chain,1\nevents:\n  - {at: 1s, node: r1, write: {routes.add: x}}")
    assert "the event at 1s FAILED" in clicknet("run", "lab.yaml", "--clock", "virtual", status=3).stdout


BEFORE = """
defaults: {link: {rate: 10Mbit, delay: 1ms}}
nodes: {old: host, h1..h2: host, r1..r2: router, lan: switch, gone: host}
links: [old -- r1, chain: [h1, r1, r2, lan, h2], gone -- lan]
"""
AFTER = """
defaults: {link: {rate: 10Mbit, delay: 1ms}}
nodes: {new: host, h1..h2: host, r1..r3: router, lan: switch, h3: host}
links: [h3 -- lan, r3 -- r2, new -- r3, chain: [h2, lan, r2, r1, h1], {link: h1 -- r1, delay: 2ms}]
"""


@pytest.mark.parametrize("settings", ["", "ipv6: true\narp: dynamic", "routing: rip"])
def test_apply_adds_and_removes_while_unrelated_flows_lose_nothing(start, load, settings):
    lab = start(BEFORE + settings)
    before = addresses(lab)
    udp = lab.start("udp", "h1", "h2", rate="4Mbit", duration="2s")
    tcp = lab.start("tcp", "h2", "h1", bytes="2MB", window="20kB")
    lab.advance("1s")
    changes = lab.apply(load(AFTER + settings))
    assert changes.added == {"nodes": ["new", "r3", "h3"], "links": ["h3 -- lan", "r3 -- r2", "new -- r3"]}
    assert changes.removed == {"nodes": ["old", "gone"], "links": ["old -- r1", "gone -- lan"]}
    assert (udp.wait().sent, udp.wait().received, udp.wait().reordered) == (651, 651, 0)
    assert (tcp.wait().bytes, tcp.wait().retransmitted) == (2_000_000, 0)
    after = addresses(lab)
    assert (after["h1"], after["h2"], after["r2"][:2], after["r1"][1:]) == (
        before["h1"],
        before["h2"],
        before["r2"],
        before["r1"][1:],
    )
    assert (lab.pingall().received, sorted(lab)) == (
        7 * 6,
        ["h1", "h2", "h3", "lan", "new", "r1", "r2", "r3"],
    )
    assert len(lab.stats().links) == 7
    assert lab.apply(load(AFTER + settings)) == {kind: {"nodes": [], "links": []} for kind in changes}
    lab.apply(load(BEFORE + settings))
    lab.advance("1s")
    assert lab.pingall(ipv6="ipv6" in settings).received == 6 * 5


def test_apply_moves_a_host_and_other_clients_follow(start, load):
    text = "nodes: {h1..h2: host, s1..s2: switch}\nlinks: [s1 -- s2, h1 -- s1, h2 -- %s]"
    lab = start(text % "s1")
    other = type(lab).attach(lab.name)
    assert other.ping("h1", "h2").received == 3
    lab.apply(load(text % "s2"))
    assert (other.ping("h1", "h2").received, other.link("h2", "s2").name) == (3, "h2 -- s2")
    other.close()


def test_a_faulty_or_dry_apply_changes_nothing(start, load):
    lab = start("chain,2")
    before = lab.show()
    for dry_run in (True, False):
        with pytest.raises(InputError, match=r"lab.yaml:2: .*Nonesuch"):
            lab.apply(load("base: chain,3\nnodes: {r3: {forward: Nonesuch}}"), dry_run=dry_run)
    assert lab.apply(Topology.load("chain,3"), dry_run=True).added.nodes == ["r3"]
    assert lab.show() == before


def test_the_commands_change_a_running_lab(write, clicknet):
    clicknet("up", write(RING), "--clock", "virtual")
    clicknet("link", "r2", "r1", "delay=5ms", "reverse.delay=1ms", "qdisc=codel", "qdisc.target=2ms")
    assert clicknet.json("ping", "h1", "h2")["latency_us"]["mean"] == 6000
    assert "qdisc {type: codel, target: 2ms}, delay 1ms; back: qdisc" in clicknet("show").stdout
    assert "unknown key 'dealy'" in clicknet("link", "r1", "r2", "dealy=1ms", status=2).stderr
    clicknet("node", "r2", "stop")
    clicknet("ping", "h1", "h2", status=1)
    clicknet("node", "r2", "start")
    write(RING.replace("h1..h2", "h1..h3").replace("h2 -- r2", "h2..h3 -- r2"))
    assert "would be added: 1 node: h3" in clicknet("apply", "lab.yaml", "--dry-run").stdout
    assert clicknet.json("apply", "lab.yaml")["changed"] == {"nodes": ["r2"], "links": ["r1 -- r2"]}
    assert clicknet.json("ping", "h1", "h3")["latency_us"]["mean"] == 0
    clicknet("down")
