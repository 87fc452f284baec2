"""One node cannot stop the others, and nothing outlives its lab."""

import os
import signal
import uuid
from pathlib import Path

import pytest
from machine import cgroups, marked_processes, needs, output, until

from clicknet import Lab

FLOOD = """
import socket, time
own, end = socket.socket(type=socket.SOCK_DGRAM), time.monotonic() + 60
victim = (socket.gethostbyname("victim"), 9)
while time.monotonic() < end:
    own.sendto(bytes(18), victim)
"""
# They ignore SIGTERM, and leave their session and their parent.
STUBBORN = "trap '' TERM; (setsid sleep 100 &); touch $(hostname).up; sleep 100"


def test_floods_and_spinning_leave_the_others_answering(real, write):
    needs("python3", "ping")
    write(FLOOD, "flood.py")
    lab = real("""
        nodes:
          flooder: {kind: linux, run: python3 flood.py}
          flooding-host: {run: python3 flood.py}
          spinner: {kind: linux, run: "for n in 1 2 3 4; do timeout 60 sh -c 'while :; do :; done' & done"}
          chatterer: {kind: linux, run: timeout 60 yes}
          victim: linux
          a: linux
          b: {run: python3 -m http.server 80, ready: curl -s localhost}
          r: router
        links: [star: [r, flooder, flooding-host, spinner, chatterer, victim, a, b]]
    """)
    until(lambda: all(link.reverse.packets > 5000 for link in lab.stats().links[:2]))
    assert "20 received" in output(lab["a"], "ping -c20 -i0.01 -w20 spinner")
    assert "Directory listing" in output(lab["a"], "curl -sS b")
    assert lab.ping("b", "a", count=20, interval="10ms").received == 20
    assert lab.stats().failures == []


def namespaces_in_use():
    """Those of processes. An interface or a mount of a node lives only in such a one."""
    found = set()
    for link in Path("/proc").glob("[0-9]*/ns/*"):
        try:
            found.add(os.readlink(link))
        except OSError:
            continue
    return found


@pytest.mark.parametrize("end", ["down", "kill the fabric", "kill the command", "kill every clicknetd"])
def test_nothing_is_left_and_another_lab_is_untouched(real, write, clicknet, monkeypatch, end):
    other = real(
        "nodes: {a: {kind: linux, run: sleep 100}, b: {run: sleep 100}}\nlinks: [a -- b]", name="other"
    )
    before = cgroups(), Path("/proc/self/mountinfo").read_text(), os.listdir("/sys/class/net")
    limits = ", cpu: 50%, memory: 64MB" * (os.geteuid() == 0)
    # A host's programs have no namespace to end with, if their keeper is killed too.
    plain = "touch b.up; exec sleep 100" if end == "kill every clicknetd" else STUBBORN
    write(f"""
        nodes:
          a: {{kind: linux, run: "{STUBBORN}", ready: ls a.up{limits}}}
          b: {{run: "{plain}", ready: ls b.up}}
        links: [a -- b]
        traffic: [{{type: exec, node: a, run: touch begun; sleep 100}}]
    """)
    monkeypatch.setenv("LAB_MARK", mark := uuid.uuid4().hex)
    with clicknet.spawn("run", "lab.yaml") as command:
        monkeypatch.delenv("LAB_MARK")
        until(Path("begun").exists)
        with Lab.attach("lab") as lab:
            fabric, own = (
                lab.show().pid,
                set(output(lab["a"], "cd /proc/$$/ns; readlink net mnt pid uts").split()),
            )
        assert len(own) == 4 and own <= namespaces_in_use() and (cgroups() > before[0] or not limits)
        if end == "down":
            clicknet("down", "lab")
            assert set(marked_processes(mark)) <= {command.pid}
        elif end == "kill every clicknetd":
            ours = [
                pid
                for pid in marked_processes(mark)
                if Path(f"/proc/{pid}/cmdline").read_text().count("clicknetd")
            ]
            for number in (signal.SIGSTOP, signal.SIGKILL):
                for pid in ours:
                    os.kill(pid, number)
        else:
            os.kill(fabric if end == "kill the fabric" else command.pid, signal.SIGKILL)
    until(lambda: not marked_processes(mark) and own.isdisjoint(namespaces_in_use()))
    assert [lab["lab"] for lab in clicknet.json("ls")] == ["other"]
    assert (cgroups(), Path("/proc/self/mountinfo").read_text(), os.listdir("/sys/class/net")) == before
    assert (other.pingall().received, other.stats().failures) == (2, [])


@pytest.mark.parametrize("kind", ["host", "linux"])
def test_a_keeper_that_is_killed_is_a_failure_and_its_programs_end(real, monkeypatch, kind):
    monkeypatch.setenv("LAB_MARK", mark := uuid.uuid4().hex)
    lab = real(f"nodes: {{a: {kind}, b: host}}\nlinks: [a -- b]")
    output(lab["a"], "(setsid sleep 100 >&- 2>&- &); sleep 100 >&- 2>&- &")
    fabric = lab.show().pid
    os.kill(lab._view.request("usage")[0][1], signal.SIGKILL)
    failures = until(lambda: lab.stats().failures)
    assert failures == [{"node": "a", "cause": "its programs were killed", "runs_on": True}]
    assert marked_processes(mark) == [fabric]
    assert output(lab["a"], "echo again") == "again\n" and lab.ping("b", "a", count=1).received == 1
