"""Starting and removing domains. `conftest.py` checks after each test that nothing is left."""

import itertools
import json
import os
import random
import signal
import subprocess
import sys

import kills
import pytest
from dom0 import IS_FULL_SIZE, clicknet, domains, save, shell, start, until

from clicknet import InputError, Lab, LabError, Topology

LARGE = {"base": "grid,10,20", "nodes": {"h1..h100": "host"}, "links": ["h1..h100 -- r101..r200"]}
NAMES = [f"r{number}" for number in range(1, 201)] + [f"h{number}" for number in range(1, 101)]
MANY = 300 if IS_FULL_SIZE else 30
# Only its guest finds that this does not fit.
TOO_LARGE = "Idle -> " + "Counter -> " * 20_000 + "Discard"


def test_300_guests_answer_each_other(tmp_path):
    assert clicknet("up", save(tmp_path, **LARGE), "--backend", "xen").returncode == 0
    try:
        assert {name: row[1] for name, row in domains().items()} == {f"lab.{name}": 5 for name in NAMES}
        sample = random.Random(1).sample(NAMES, 12)
        with Lab.attach() as lab:
            pings = [lab.start("ping", *pair, count=1) for pair in itertools.permutations(sample, 2)]
            assert [ping.wait().received for ping in pings] == [1] * 132
    finally:
        assert clicknet("down").returncode == 0


def test_a_start_that_fails_in_the_last_of_many_guests_is_rolled_back(tmp_path):
    path = save(tmp_path, base=f"chain,{MANY - 2}", nodes={"big": {"click": TOO_LARGE}})
    before = highest_domain_id(tmp_path)
    ended = clicknet("up", path, "--backend", "xen")
    assert ended.returncode == 3
    assert "node big has stopped: it ran out of memory" in ended.stderr and "  | clicknet 0." in ended.stderr
    assert highest_domain_id(tmp_path) == before + MANY + 2


def highest_domain_id(folder):
    with start(folder, name="probe", nodes={"h": "host"}):
        return domains()["probe.h"][0]


def test_down_removes_many_guests_whose_fabric_was_killed():
    started = json.loads(clicknet("up", f"chain,{MANY - 2}", "--backend", "xen", "--json").stdout)
    os.kill(started["pid"], signal.SIGKILL)
    until(lambda: not os.path.exists(f"/proc/{started['pid']}/fd/0"))
    assert len(domains()) == MANY
    assert clicknet("down").returncode == 0


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_start_that_is_cut_short_leaves_nothing(tmp_path, number):
    command = ["clicknet", "up", save(tmp_path, base="chain,100"), "--backend", "xen"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        until(domains)
        process.send_signal(number)
    assert process.returncode != 0
    until(lambda: not domains() and not os.listdir("/tmp/clicknet-0"))


def test_guests_end_with_the_program_that_started_them():
    program = "from clicknet import *; lab = Lab(Topology.load('chain,1'), backend='xen'); print(); input()"
    with subprocess.Popen([sys.executable, "-uc", program], stdin=-1, stdout=-1) as process:
        process.stdout.readline()
        assert len(domains()) == 3
        process.kill()
    until(lambda: not domains() and not os.listdir("/tmp/clicknet-0"))


@pytest.mark.skipif(not IS_FULL_SIZE, reason="it takes minutes; XEN_FULL_SIZE=1 asks for it")
def test_kills_at_random_moments_leave_nothing(tmp_path):
    def destroy_a_guest(chance):
        names = [name for name in domains() if name.startswith("lab.")]
        # It may have gone since.
        return names and subprocess.run(["xl", "destroy", chance.choice(names)], capture_output=True)

    def only_the_other_lab_is_left():
        return set(domains()) == {"other.h1", "other.h2"}

    blows = {"domain": destroy_a_guest}
    kills.try_many(tmp_path, 20, "xen", blows, only_the_other_lab_is_left)


@pytest.mark.parametrize("builder", ["direct", "xl"])
def test_a_labs_name_reaches_xen_as_text(tmp_path, builder):
    name = 'a 9 0 0"; memory=9 #é\\'
    with Lab(Topology.load(save(tmp_path, nodes={"h": "host"})), backend="xen", builder=builder, name=name):
        listed, _, mebibytes, *_ = shell("xl", "list").splitlines()[-1].rsplit(None, 5)
        assert (listed, mebibytes) == (f"{name}.h", "5")


def test_a_faulty_configuration_is_found_before_any_guest_is_built(tmp_path):
    before = highest_domain_id(tmp_path)
    for fault, cause in [("Countr", "Counter"), ("Counter(COUNT_CALL 1 nobody.reset)", "nobody")]:
        (tmp_path / "typo.click").write_text(f"Idle\n\n -> {fault} -> Discard")
        with pytest.raises(InputError, match=rf"typo\.click:3: .*{cause}.*\(node bad\)"):
            start(tmp_path, nodes={"h": "host", "bad": {"config": "typo.click"}})
    assert highest_domain_id(tmp_path) == before + 1


@pytest.mark.parametrize("builder", ["direct", "xl"])
def test_a_node_gets_its_name_memory_core_and_cap(tmp_path, builder):
    nodes = {"h1": {"memory": "1100MB", "pin": 1, "cpu": "40%"}, "h2": {"memory": "4MB"}}
    with start(tmp_path, builder=builder, nodes=nodes, links=["h1 -- h2"]) as lab:
        assert {name: row[1] for name, row in domains().items()} == {"lab.h1": 1100, "lab.h2": 4}
        assert shell("xl", "vcpu-list", "lab.h1").split()[-3] == "1"
        assert shell("xl", "sched-credit2", "-d", "lab.h1").split()[-1] == "40"
        assert lab.ping("h1", "h2", count=1).received == 1
        shell("xl", "destroy", "lab.h2")
        assert until(lambda: lab.stats().failures)[0].cause == "its domain was destroyed"
        until(lambda: list(domains()) == ["lab.h1"])


def test_without_a_compiler_it_says_so_and_uses_xl(tmp_path):
    ended = clicknet("run", "single,2", "--backend", "xen", XDG_CACHE_HOME=str(tmp_path))
    assert ended.returncode == 0
    assert "libxen-dev; using xl" in ended.stderr
    ended = clicknet(
        "run", "single,2", "--backend", "xen", "--builder", "direct", XDG_CACHE_HOME=str(tmp_path)
    )
    assert (ended.returncode, "using xl" in ended.stderr) == (3, False)


def test_what_does_not_fit_is_refused_before_anything_starts(tmp_path):
    before = highest_domain_id(tmp_path)
    with pytest.raises(LabError, match=r"11 guests need 10,2\d\d MiB of memory, and Xen has [\d,]+ MiB free"):
        start(tmp_path, nodes={"small": "host", "h1..h10": {"memory": "1GB"}})
    with pytest.raises(InputError, match=r"lab\.yaml:3: h is pinned to core 900"):
        start(tmp_path, nodes={"h": {"pin": 900}})
    assert highest_domain_id(tmp_path) == before + 1


def test_an_image_that_xen_refuses_is_reported_by_node(tmp_path, monkeypatch):
    (tmp_path / "image").write_text("not a kernel")
    monkeypatch.setenv("CLICKNET_IMAGE", str(tmp_path / "image"))
    for builder in ("direct", "xl"):
        with pytest.raises(LabError, match=r"(?s)cannot build the guest.*lab\.h: "):
            start(tmp_path, builder=builder, nodes={"h": "host"})


def test_a_lab_takes_what_the_pool_has_and_builds_the_rest(tmp_path):
    assert clicknet("pool", 5).returncode == clicknet("pool", 3).returncode == 0
    pooled = {row[0] for name, row in domains().items() if name.startswith("clicknet-pool.")}
    assert len(pooled) == 3
    with start(tmp_path, base="chain,3", nodes={"h1": {"memory": "6MB"}}) as lab:
        running = domains()
        assert {running[f"lab.{name}"][0] for name in ("r1", "r2", "r3")} == pooled
        assert len(running) == 5
        result = lab.run()
        assert (result.traffic[0].received, result.drops) == (20, [])
    assert not domains()
    assert clicknet("pool", 2).returncode == 0
    assert len(domains()) == 2
    assert clicknet("pool", 0).returncode == 0


def test_two_labs_run_side_by_side():
    with Lab(Topology.load("chain,1"), backend="xen") as first:
        with Lab(Topology.load("chain,1"), backend="xen") as second:
            assert second.ping("h1", "h2", count=1).received == 1
            assert len(domains()) == 6
        assert first.ping("h1", "h2", count=1).received == 1
        assert len(domains()) == 3


def test_doctor_finds_xen():
    checks = {
        check["name"]: check["ok"] for check in json.loads(clicknet("doctor", "--json").stdout)["checks"]
    }
    assert checks["xen back end"] and checks["direct builder"]
