"""Replacing a node's configuration while it runs."""

import pytest

from clicknet import InputError

BOX = "nodes: {h1: host, box: {config: box.click}, h2: host}\nlinks: [{chain: [h1, box, h2]}]"
BACK = "FromDevice(1) -> ToDevice(0);\n"
HOLDING = BACK + "FromDevice(0) -> q :: Queue(5) -> u :: Unqueue(ACTIVE false) -> ToDevice(1);\n"
PASSING = BACK + "FromDevice(0) -> q :: Queue(5) -> ToDevice(1);\n"


@pytest.fixture
def box(start, write):
    """A lab whose middle node holds five packets of a flow, and has dropped two."""
    write(HOLDING, "box.click")
    lab = start(BOX)
    flow = lab.start("udp", "h1", "h2", rate="1kpps", count=7)
    lab.advance("1s")
    return lab, flow


def drops(lab):
    return [(drop.at, drop.element, drop.reason, drop.packets) for drop in lab.stats().drops]


def test_swapping_every_node_under_a_million_packets_a_second_loses_none(start, write):
    lab = start("""
        nodes: {h1..h2: host, r1: {kind: router, forward: "c :: Counter"}, lan: switch}
        links: [{chain: [h1, r1, lan, h2], delay: 100us, rate: 1Gbit}]
    """)
    files = {name: write(lab[name].config(), f"{name}.click") for name in lab}
    flow = lab.start("udp", "h1", "h2", rate="1Mpps", size=64, duration="40ms")
    for _ in range(10):
        lab.advance("3.3ms")
        for name, file in files.items():
            lab[name].load(file)
    result = flow.wait()
    assert (result.sent, result.received, result.duplicated, result.reordered) == (40_000, 40_000, 0, 0)
    assert (result.outage_us, result.latency_us.max) == (1, result.latency_us.min)
    assert (lab["r1"].read("c.count"), drops(lab)) == ("40000", [])


def test_queued_packets_and_drop_counts_carry_over(box, write):
    lab, flow = box
    lab["box"].load(write(PASSING, "next.click"))
    assert flow.wait().received == 5
    assert drops(lab) == [("box", "q", "queue", 2)]
    assert lab["box"].config() == PASSING


def test_packets_that_nothing_takes_over_are_drops(box):
    lab, flow = box
    lab["box"].write("hotconfig", PASSING.replace("q ::", "other ::"))
    assert flow.wait().received == 0
    assert drops(lab) == [("box", "q", "queue", 2), ("box", "q", "replaced", 5)]


@pytest.mark.parametrize(
    "fault, cause",
    [
        ("Idle -> Queu -> Idle", "'Queue'"),
        ("Idle -> Strip(many) -> Discard", "many"),
        ("Idle -> Counter(COUNT_CALL 1 q.nothing) -> Discard", "nothing"),
    ],
)
def test_a_faulty_configuration_leaves_the_old_one_intact(box, write, fault, cause):
    lab, flow = box
    with pytest.raises(InputError, match=f"^bad.click:3: .*{cause}"):
        lab["box"].load(write(PASSING + fault, "bad.click"))
    with pytest.raises(InputError, match=f"^<hotconfig>:3: .*{cause}"):
        lab["box"].write("hotconfig", PASSING + fault)
    assert lab["box"].config() == HOLDING
    lab["box"].write("u.active", True)
    assert flow.wait().received == 5


def test_arp_entries_and_learned_stations_carry_over(start):
    lab = start("base: single,3\narp: dynamic")

    def frames_to_bystander():
        assert lab.ping("h1", "h2", count=1).received == 1
        return next(
            link.forward.packets + link.reverse.packets for link in lab.stats().links if "h3" in link.name
        )

    # Each host's one query is all that is ever flooded.
    assert frames_to_bystander() == 2
    for name in lab:
        lab[name].write("hotconfig", lab[name].config())
    assert frames_to_bystander() == 2


def test_the_new_configuration_gets_parameters_routes_and_libraries(start, write):
    write("elementclass Mark { input -> c :: Counter -> output }", "new/marks.click")
    lab = start("params: {A: 1, B: 2}\nbase: chain,1\nnodes: {r1: {params: {B: 3}}}")
    extra = "require(library marks.click); Idle -> Mark -> a :: Paint($A) -> b :: Paint($B) -> Discard;"
    table = "Idle -> t :: RadixIPLookup($ROUTES); t[0, 1, 2] -> Discard;"
    lab["r1"].load(write(extra + table, "new/r1.click"))
    assert [lab["r1"].read(handler) for handler in ("a.config", "b.config")] == ["1", "3"]
    assert lab["r1"].read("t.lookup 10.0.1.2").split()[0] == "1"
    assert "$ROUTES" not in lab["r1"].config()


def test_hotconfig_finds_libraries_beside_the_first_configuration(start, write):
    write("elementclass Wire { input -> c :: Counter -> output }", "box/wire.click")
    write(HOLDING, "box/box.click")
    lab = start(BOX.replace("box.click", "box/box.click"))
    lab["box"].write("hotconfig", f"require(library wire.click); {BACK} FromDevice(0) -> Wire -> ToDevice(1)")
    assert lab.ping("h1", "h2").received == 3


def test_a_flow_keeps_its_figures_when_its_ends_are_renamed(start):
    lab = start("chain,1")
    flow = lab.start("udp", "h1", "h2", rate="1kpps", count=100)
    lab.advance("9.5ms")
    lab["h2"].write("hotconfig", lab["h2"].config().replace("stack ::", "other ::"))
    lab.advance("20ms")
    lab["h1"].write("hotconfig", lab["h1"].config().replace("stack ::", "other ::"))
    result = flow.wait()
    assert (result.sent, result.received, result.received_by) == (30, 30, {"h2": 30})
    assert result.failed[0].actual == "a hot swap has removed the TrafficSource of h1"
    assert lab.ping("h1", "h2").received == 3


def test_the_commands(clicknet, start, write):
    write(HOLDING, "box.click")
    start(BOX, clock="real")
    clicknet("load", "box", write(PASSING, "next.click"))
    clicknet("ping", "h1", "h2", "--count", 1)
    assert clicknet("load", "box", "none.click", status=2).stderr == (
        "none.click: cannot read it: no such file or directory\n"
    )
    assert clicknet("load", "box", write("Idle;\nNul", "bad.click"), status=2).stderr.startswith(
        "bad.click:2: "
    )
    assert clicknet("config", "box").stdout == PASSING
    clicknet("write", "box", "hotconfig", BACK)
    assert clicknet("config", "box").stdout == BACK


def test_a_script_swaps_its_own_node_and_its_faults_go_to_the_log(start, write):
    write(PASSING, "next.click")
    script = "Script(wait 1, write hotconfig Nul, wait 1, write hotconfig $(cat next.click))"
    write(HOLDING + script, "box.click")
    lab = start(BOX)
    ping = lab.ping("h1", "h2", count=1)
    assert (ping.received, ping.latency_us.max) == (1, 2_000_000)
    assert lab["box"].config().strip() == PASSING.strip()
    [line] = lab.logs("box").lines
    assert line.time_s == 1 and line.text.startswith("<hotconfig>:1: ")
