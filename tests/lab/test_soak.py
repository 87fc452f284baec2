"""Traffic in a lab that keeps changing: for three minutes of virtual time or, with `SOAK=1`, ten of real."""

import os
import random
import re
from pathlib import Path

from clicknet.plan.builtin import Design, node_config

SECONDS, CLOCK = (600, "real") if os.environ.get("SOAK") else (180, "virtual")
BUMP = "FromDevice(1) -> ToDevice(0); FromDevice(0) -> {} -> ToDevice(1)"
HOLDERS = ["Null", "q :: Queue -> DelayShaper(5ms)", "other :: Queue -> DelayUnqueue(5ms) -> Counter"]


def kibibytes(pid):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def test_memory_stays_flat_and_every_packet_is_accounted_for(start):
    text = f"""
        base: fattree,4
        reroute: true
        defaults: {{link: {{rate: 100Mbit, delay: 2ms, loss: 0.1%}}}}
        nodes: {{far: host, box: {{click: "{BUMP.format("Null")}"}}}}
        links: [chain: [edge8, box, far]]
    """
    lab, chance = start(text, clock=CLOCK), random.Random(1)
    shown = lab.show()
    routers = [name for name in lab if name.startswith(("core", "agg"))]
    # As planned, since `config` would spell out the routes of one moment.
    built_in = node_config(Design(is_router=True, mtus=(1500,) * 4))
    trunks = [lab.link(link.name) for link in shown.links if "core" in link.name]
    hosts = [f"h{number}" for number in range(1, 17)]
    lasting = lab.start("udp", "h1", "far", rate="300pps", duration=f"{SECONDS}s", flows=8)
    sent = received = 0
    memory = []
    for _ in range(SECONDS):
        flows = [
            lab.start("udp", *chance.sample(hosts, 2), rate="200pps", count=180, flows=4) for _ in range(3)
        ]
        trunk, router = chance.choice(trunks), chance.choice(routers)
        lab.advance("200ms")
        trunk.set(state="down")
        lab[router].write("hotconfig", built_in)
        lab["box"].write("hotconfig", BUMP.format(chance.choice(HOLDERS)))
        lab.advance("400ms")
        trunk.set(state="up")
        lab[chance.choice([*routers, "box"])].restart()
        lab.advance("400ms")
        sent += sum(flow.wait().sent for flow in flows)
        received += sum(flow.wait().received for flow in flows)
        memory.append(kibibytes(shown.pid))
    sent, received, stats = sent + lasting.wait().sent, received + lasting.wait().received, lab.stats()
    dropped = sum(drop.packets for drop in stats.drops)
    print(f"{sent} sent, {received} received, {dropped} dropped; KiB each minute: {memory[59::60]}")
    assert (sent, sent - received, stats.failures) == (SECONDS * (300 + 3 * 180), dropped, [])
    assert {"down", "loss", "replaced"} <= {drop.reason for drop in stats.drops}
    # The first minute brings every node into use. The allocator may later take a megabyte for a new thread.
    assert memory[-1] - memory[60] < 2048
