"""Large labs, and many senders."""

import random
import resource
import subprocess
import sys

import pytest

PROGRAM = """
import random
from clicknet import Lab, Topology

with Lab(Topology.load("grid,100,100"), clock="virtual") as lab:
    draw = random.Random(1)
    for a, b in [(1, 10_000), (100, 9901), *(draw.sample(range(1, 10_001), 2) for _ in range(20))]:
        # A time to live that just suffices shows that the path is a shortest one.
        hops = abs((a - 1) % 100 - (b - 1) % 100) + abs((a - 1) // 100 - (b - 1) // 100)
        print(*(lab.ping(f"r{a}", f"r{b}", count=1, ttl=ttl).received for ttl in (hops, hops - 1)))
"""


def test_ten_thousand_routers_answer_by_shortest_paths_with_few_open_files():
    output = subprocess.check_output(
        [sys.executable, "-c", PROGRAM],
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)),
    )
    assert output.splitlines() == ["1 0"] * 22


@pytest.mark.parametrize("ecmp", ["true", "false"])
def test_a_large_lab_routes_as_its_tables_say(start, ecmp):
    """Its nodes go by one search for each destination, until a table is asked for."""
    draw, routers = random.Random(2), [f"r{number}" for number in range(1, 271)]
    shortcuts = [
        f"{{endpoints: [{a}, {b}], cost: {draw.randint(1, 9)}, reverse: {{delay: {draw.randint(0, 1)}ms}}}}"
        for a, b in (draw.sample(routers, 2) for _ in range(20))
    ]
    lans = [f"{{star: [s{n}, a{n}, {', '.join(draw.sample(routers, 3))}]}}" for n in range(1, 5)]
    lab = start(f"""
        base: grid,18,15
        ecmp: {ecmp}
        nodes: {{s1..s4: switch, a1..a4: host, both: host}}
        links: [{", ".join(shortcuts + lans)}, both -- s1, both -- r200]
    """)
    ends = ["a1", "a2", "a3", "a4", "both", *draw.sample(routers, 6)]

    def packets_by_way():
        before = lab.stats().links
        flows = [lab.start("udp", a, b, count=32, flows=32) for a in ends for b in ends if a != b]
        assert {flow.wait().received for flow in flows} == {32}
        pairs = zip(before, lab.stats().links, strict=True)
        return [new[way].packets - old[way].packets for old, new in pairs for way in ("forward", "reverse")]

    by_destination = packets_by_way()
    for node in {*routers, *ends}:
        lab[node].config()
    assert packets_by_way() == by_destination


def test_128_senders_fill_a_link_of_10_gigabits_and_share_it_fairly(start):
    lab = start("base: single,129\ndefaults: {link: {rate: 10Gbit}}")
    keys = {"size": 64, "rate": "156.25Mbit", "duration": "20ms"}
    flows = [lab.start("udp", f"h{number}", "h129", **keys) for number in range(1, 129)]
    received = [flow.wait().received for flow in flows]
    # The link carries a frame in 67.2 ns, and its queue of 1,000 empties afterwards.
    assert sum(received) == pytest.approx(20e6 / 67.2 + 1000, rel=0.001)
    assert sum(received) ** 2 / (128 * sum(count**2 for count in received)) > 0.999
