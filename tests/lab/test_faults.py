"""Kills, full disks and bad messages: each has a clear cause, and what was written can be read."""

import csv
import json
import os
import random
import re
import resource
import signal
import socket
import subprocess
import time
import uuid
from pathlib import Path

import kills
import pytest
from machine import lack, marked_processes, until
from pcap import frames, tshark

from clicknet.fabric import folders

LOADED = """
base: chain,1
params: {RATE: 1kpps}
traffic: [{type: udp, from: h1, to: h2, rate: $RATE, duration: 1s}]
"""


def test_kills_at_random_moments_leave_nothing(tmp_path):
    kills.try_many(tmp_path, int(os.environ.get("KILLS", 7)), "local")


def test_a_fabric_that_is_killed_in_the_middle_of_a_write_leaves_whole_records(start, monkeypatch):
    for seed in range(3):
        monkeypatch.setenv("LAB_MARK", mark := uuid.uuid4().hex)
        lab = start("base: chain,1\nlinks: [{link: h1 -- r1, capture: fast.pcap}]", clock="real")
        pid, size = lab.show().pid, random.Random(seed).randrange(2 << 20, 8 << 20)
        lab.start("udp", "h1", "h2", rate="2Gbit", duration="2s")
        # Only while a write is under way does the file end in a record.
        deadline = time.monotonic() + 1
        while (length := os.path.getsize("fast.pcap")) < size or (length - 24) % (16 + 1514) == 0:
            if time.monotonic() > deadline:
                break
        os.kill(pid, signal.SIGKILL)
        until(lambda mark=mark: not marked_processes(mark))
        assert 24 + len(frames("fast.pcap")) * (16 + 1514) == os.path.getsize("fast.pcap")
        lab.close()
    assert len(tshark("fast.pcap", "frame.number")) == len(frames("fast.pcap"))


@pytest.fixture
def on_small_disk(clicknet, write):
    """Runs a script for which `disk` is a tmpfs with these options. Its files are then in `kept`."""
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"]).returncode:
        lack("mounting a small disk needs root, or user namespaces")

    def run(options, script):
        os.mkdir("disk", 0o700)
        whole = (
            f"mount -t tmpfs -o mode=700,{options} tmpfs disk && ({script}); s=$?; cp -r disk kept; exit $s"
        )
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", whole]
        path = {"PATH": f"{Path(clicknet.program).parent}:{os.environ['PATH']}"}
        return subprocess.run(command, env=os.environ | path, capture_output=True, text=True, timeout=120)

    return run


def test_a_full_disk_ends_a_capture_and_a_dump_at_a_whole_frame_and_the_run_goes_on(on_small_disk, write):
    dump = "nodes: {r1: {forward: 'ToDump(disk/dump.pcap, ENCAP IP)'}}\n"
    write(LOADED + dump + "links: [{link: h1 -- r1, capture: disk/link.pcap}]")
    ended = on_small_disk("size=1m", "clicknet run lab.yaml --clock virtual --json")
    result = json.loads(ended.stdout)
    (capture,), (flow,) = result["captures"], result["traffic"]
    assert (flow["received"], capture["error"]) == (1000, "No space left on device")
    assert len(tshark("kept/link.pcap", "frame.number")) == capture["packets"] == 1000 - capture["missed"]
    assert "disk/dump.pcap: No space left on device; nothing more is written" in ended.stderr
    assert len(tshark("kept/dump.pcap", "frame.number")) + capture["packets"] > 650


@pytest.mark.parametrize("output", ["-w disk/a.pcap", ">disk/a.pcap", ">/dev/full"])
def test_the_capture_command_ends_on_a_full_disk(on_small_disk, output):
    load = "clicknet perf h1 h2 --rate 1kpps --duration 60s 2>&- &"
    capture = f"timeout 60 clicknet capture h1:eth0 {output}"
    ended = on_small_disk("size=16k", f"clicknet up chain,1; {load} {capture}; s=$?; clicknet down; exit $s")
    assert ended.returncode == 3 and "No space left on device" in ended.stderr
    assert "full" in output or len(frames("kept/a.pcap")) == 10


@pytest.mark.parametrize(
    "command, name",
    [("run --interval 1ms", "(links|flows)"), ("sweep --seed 1..1000 --set RATE=1pps", "sweep")],
)
def test_a_full_disk_under_out_is_named_and_leaves_whole_rows(on_small_disk, write, command, name):
    ended = on_small_disk("size=8k", f"clicknet {command} {write(LOADED)} --clock virtual --out disk")
    assert ended.returncode == 3
    assert re.search(rf"clicknet: disk/{name}\.csv: No space left on device\n$", ended.stderr)
    for text in map(Path.read_text, Path("kept").iterdir()):
        rows = list(csv.reader(text.splitlines()))
        assert text.endswith("\n") and len(rows) > 10 and len(set(map(len, rows))) == 1


def test_a_run_folder_that_is_full_at_any_step_is_named_and_left_empty(on_small_disk, write):
    write("nodes: {h: {run: sleep 100}}")
    attempt = "CLICKNET_RUN_DIR=disk clicknet run lab.yaml 2>&1 >&-; echo $? $(ls disk)"
    script = f"for n in $(seq 11); do mount -o remount,nr_inodes=$n disk; {attempt}; done"
    *failures, success = on_small_disk("size=1m", script).stdout.split("3\n")
    assert len(failures) >= 5 and set(success.split()) == {"0"}
    for failure in failures:
        assert re.fullmatch(r"clicknet: .*No space left on device\n", failure)


def test_bad_messages_are_refused_and_the_lab_goes_on(start):
    lab = start("chain,1")
    resource.prlimit(lab.show().pid, resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    with socket.socket(socket.AF_UNIX) as client, client.makefile("rb") as replies:
        folders.connect(client, os.path.join(folders.path_of(lab.name), folders.SOCKET))

        def fault(*pieces):
            for piece in (*pieces, b"\n"):
                client.sendall(piece)
            return str(json.loads(replies.readline())["fault"])

        for line in (b"", b"\xff", b"{", b"[" * 100_000, b'{"op":"nothing"}', b'{"op":"routes","node":-1}'):
            assert "clicknetd: " in fault(line)
        ping = {
            "type": "ping",
            "from": 0,
            "to": {"node": 1},
            "count": 1,
            "interval_ns": 1,
            "size": 64,
            "ttl": 9,
        }
        for request in (
            {"op": "routes", "node": 3},
            {"op": "links", "links": [2]},
            {"op": "play", "traffic": [ping | {"after": 1}]},
            {"op": "play", "traffic": [ping], "sample_ns": 0},
        ):
            assert "has an impossible" in fault(json.dumps(request).encode())
        assert "such as its plan, has at most 1 GiB" in fault(*[bytes(1 << 20)] * 1025)
        assert "missing field" in fault(b"{}")
    assert lab.ping("h1", "h2").received == 3
