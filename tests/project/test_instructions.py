"""Instructions do not vary as times do, so a budget for them catches a slowdown on a noisy machine.

`pytest -s` prints the counts. Each is an eighth of a packet through 8 routers and its two hosts.
"""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clicknet import installed

ROUTERS = 8
# The keys of the links, of the flow, and the budget: about a tenth above the count, for other compilers.
WORKLOADS = {
    "batches": ("", "size: 64", 155),
    "batches of 1518 bytes": ("", "size: 1518", 300),
    "batches of 64 flows through a firewall": ("", "size: 64, flows: 64", 600),
    "lone packets on links with a rate": ("rate: 1Gbit, delay: 1ms", "size: 64, rate: 50kpps", 2150),
}


@pytest.fixture
def instructions(write, tmp_path):
    if not shutil.which("valgrind"):
        assert not os.environ.get("CI"), "valgrind is not installed"
        pytest.skip("valgrind is not installed")
    counts = tmp_path / "callgrind.out"
    command = [
        "valgrind",
        "--quiet",
        "--tool=callgrind",
        f"--callgrind-out-file={counts}",
        installed.fabric(),
    ]
    fabric = Path(write(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n', "fabric")).absolute()
    fabric.chmod(0o755)

    def instructions(topology):
        environment = os.environ | {"CLICKNETD": str(fabric), "CLICKNET_RUN_DIR": str(tmp_path / "labs")}
        run = [Path(sys.executable).with_name("clicknet"), "run", write(topology), "--clock", "virtual"]
        subprocess.run(run, env=environment, check=True, capture_output=True)
        return int(re.search(r"(?m)^totals: (\d+)", counts.read_text())[1])

    return instructions


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the budgets are for x86-64")
@pytest.mark.parametrize("name", WORKLOADS)
def test_a_hop_keeps_to_its_budget(instructions, name):
    link, flow, budget = WORKLOADS[name]
    nodes = '{r1..r8: {forward: "IPFilter(deny dst udp port 53, allow all)"}}' if "firewall" in name else "{}"
    few, many = 2048, 2048 + 10_240
    # The difference leaves out the start.
    less, more = (
        instructions(f"""
            base: chain,{ROUTERS}
            nodes: {nodes}
            defaults: {{link: {{{link}}}}}
            traffic: [{{type: udp, from: h1, to: h2, count: {count}, {flow}, expect: {{received: {count}}}}}]
        """)
        for count in (few, many)
    )
    for_a_hop = (more - less) / (many - few) / ROUTERS
    print(f"\n{name}: {for_a_hop:.0f} instructions a hop")
    # Far fewer would mean that the budget guards nothing.
    assert budget / 2 < for_a_hop <= budget
