"""A guest that fails is reported by name, with its console, and harms no other node."""

import fcntl
import mmap
import random
import struct
from contextlib import contextmanager, suppress

import pytest
from dom0 import clicknet, domains, given, save, shell, start, until

from clicknet import LabError

# h1 reaches h2 through the victim, and h3 beside it.
VICTIM = "FromDevice(0) -> Print(passing, 0) -> c :: Counter -> ToDevice(1); FromDevice(1) -> ToDevice(0)"
TOPOLOGY = {
    "nodes": {"h1..h3": "host", "r": "router", "victim": {"click": VICTIM}},
    "links": ["h1 -- r", "r -- victim", "victim -- h2", "r -- h3"],
}
# A 5 MB guest grants a page and two rings of 16, from reference 8 on.
AREA = range(8, 8 + 33)
WRITTEN, READ = 64, 128


@contextmanager
def area_of(name):
    """The pages that a guest shares. What is written here is, to the fabric, what the guest wrote."""
    id = domains()[name][0]
    request = bytearray(
        struct.pack("IIQ", len(AREA), 0, 0) + b"".join(struct.pack("II", id, n) for n in AREA)
    )
    with open("/dev/xen/gntdev", "r+b", buffering=0) as device:
        fcntl.ioctl(device, 24 << 16 | ord("G") << 8, request)
        offset = struct.unpack_from("Q", request, 8)[0]
        with mmap.mmap(device.fileno(), len(AREA) * 4096, offset=offset) as area:
            yield area


def scribble(lab, word, step):
    shell("xl", "pause", "lab.victim")
    with area_of("lab.victim") as area:
        area[4096 : 17 * 4096] = random.Random(1).randbytes(16 * 4096)
        struct.pack_into("I", area, word, struct.unpack_from("I", area, word)[0] + step)
    lab["victim"].read("list")


FAILURES = {
    "panic": (lambda lab: lab["victim"].write("c.panic"), "it panicked: broken by hand"),
    "fault": (lambda lab: lab["victim"].write("c.fault"), "it crashed with a page fault on 0x8, at 0x"),
    "memory": (lambda lab: lab["victim"].write("c.hoard"), "it ran out of memory, asking for 50000 bytes"),
    "hang": (lambda lab: lab["victim"].write("c.hang"), "it has not answered for 10s"),
    "destroy": (lambda _: shell("xl", "destroy", "lab.victim"), "its domain was destroyed"),
    "records": (lambda lab: scribble(lab, WRITTEN, 4096), "it wrote nonsense into its ring: a record"),
    "write index": (
        lambda lab: scribble(lab, WRITTEN, 1 << 30),
        "it wrote nonsense into its ring: its write",
    ),
    "read index": (lambda lab: scribble(lab, READ, 1 << 30), "it wrote nonsense into its ring: its read"),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_guest_is_reported_and_harms_nobody(tmp_path, monkeypatch, failure):
    bring_about, cause = FAILURES[failure]
    monkeypatch.setenv("CLICKNET_IMAGE", given("FAULTY_IMAGE"))
    with start(tmp_path, **TOPOLOGY) as lab:
        assert lab.ping("h1", "h2", count=1).received == lab.ping("h1", "h3", count=1).received == 1
        beside = lab.start("ping", "h1", "h3", count=20)
        with suppress(LabError):
            bring_about(lab)
        (report,) = until(lambda: lab.stats().failures)
        assert report.node == "victim" and report.cause.startswith(cause)
        assert "passing:" in report.console
        # They were answered meanwhile, and not only once the victim was given up.
        assert beside.wait().received == 20 and beside.wait().latency_us.max < 5e6
        assert lab.ping("h1", "h2", count=2).received == 0
        assert ("victim", "down", 2) in [(drop.at, drop.reason, drop.packets) for drop in lab.stats().drops]
        with pytest.raises(LabError, match=r"(?s)node victim has stopped: .*\| passing"):
            lab["victim"].read("list")
        assert all("c" in row[2] for name, row in domains().items() if name == "lab.victim")


def test_flows_through_and_from_a_guest_end_when_it_is_destroyed(tmp_path):
    with start(tmp_path, base="chain,1") as lab:
        through = lab.start("udp", "h1", "h2", size=64, count=500_000)
        own = lab.start("udp", "r1", "h2", rate="100pps", duration="60s")
        until(lambda: lab.stats().links[1].forward.packets > 1000)
        shell("xl", "destroy", "lab.r1")
        assert through.wait().ok and 0 < through.wait().received < through.wait().sent
        assert own.wait().failed[0].actual == "r1 has stopped"


def test_the_commands_show_the_console(tmp_path):
    path = save(tmp_path, nodes={"box": {"click": "Idle -> c :: Counter -> Discard"}})
    assert clicknet("up", path, "--backend", "xen", CLICKNET_IMAGE=given("FAULTY_IMAGE")).returncode == 0
    try:
        assert clicknet("write", "box", "c.panic").returncode == 3
        shown = clicknet("stats").stdout
        assert "node box has stopped: it panicked" in shown and "  | panic at " in shown
    finally:
        assert clicknet("down").returncode == 0
