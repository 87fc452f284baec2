"""What nodes may do with the machine's files."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from clicknet import InputError

BOX = "nodes: {h1: host, box: {config: box.click}, h2: host}\nlinks: [{chain: [h1, box, h2]}]"
PCAP_HEADER, RECORD_HEADER, PING = 24, 16, 98


def bump(elements):
    return f"FromDevice(1) -> ToDevice(0);\nFromDevice(0) -> {elements} -> ToDevice(1);\n"


def pings_in(name):
    return (os.path.getsize(name) - PCAP_HEADER) / (RECORD_HEADER + PING)


def test_paths_start_where_the_lab_did_and_a_dump_is_complete_when_it_is_down(clicknet, write, monkeypatch):
    write(bump("ToDump(seen.pcap)"), "in/box.click")
    clicknet("up", write(BOX, "in/lab.yaml"))
    monkeypatch.chdir("in")
    clicknet("ping", "h1", "h2", "--interval", "1ms")
    clicknet("down")
    assert pings_in("../seen.pcap") == 3


def test_a_node_replays_a_file(start, write):
    write("!data ip_src ip_dst ip_proto\n1.0.0.1 2.0.0.2 U\n1.0.0.1 2.0.0.3 U\n", "packets.txt")
    write("FromIPSummaryDump(packets.txt, STOP true) -> ToIPSummaryDump(-, FIELDS ip_dst)", "box.click")
    lab = start(BOX)
    lab.advance("1s")
    assert [line.text for line in lab.logs().lines][-2:] == ["2.0.0.2", "2.0.0.3"]


def test_a_swap_completes_the_old_dump_and_a_faulty_one_touches_none(start, write):
    write(bump("ToDump(first.pcap)"), "box.click")
    lab = start(BOX)
    lab.ping("h1", "h2", count=2)
    with pytest.raises(InputError, match=r"^<hotconfig>:3: .*none\.pcap: No such file"):
        faulty = bump("ToDump(first.pcap) -> ToDump(second.pcap)") + "FromDump(none.pcap) -> Discard"
        lab["box"].write("hotconfig", faulty)
    assert not Path("second.pcap").exists()
    lab.ping("h1", "h2", count=1)
    lab["box"].write("hotconfig", bump("next :: ToDump(second.pcap)"))
    assert pings_in("first.pcap") == 3
    lab.ping("h1", "h2", count=4)
    lab["box"].write("hotconfig", bump("next :: ToDump(second.pcap) -> Counter"))
    lab.ping("h1", "h2", count=1)
    lab.close()
    assert pings_in("second.pcap") == 5


def test_a_check_or_a_failed_start_changes_no_file_and_signals_nobody(clicknet, write):
    write("precious", "old.pcap")
    with subprocess.Popen(["sleep", "60"]) as bystander:
        script = f"Script(init k $(kill TERM {bystander.pid}), print >note.txt hello);"
        write(bump("ToDump(old.pcap) -> ToDump(new.pcap)") + script, "box.click")
        clicknet("check", write(BOX))
        bystander.kill()
    assert bystander.returncode == -signal.SIGKILL
    write(bump("ToDump(old.pcap) -> ToDump(new.pcap) -> ToDump(no/folder.pcap)"), "box.click")
    for command in ("check", "run"):
        message = clicknet(command, "lab.yaml", status=2).stderr
        assert message.startswith("box.click:2: ") and "no/folder.pcap: No such file" in message
    assert Path("old.pcap").read_text() == "precious"
    assert not Path("new.pcap").exists() and not Path("note.txt").exists()


@pytest.mark.parametrize(
    "elements, cause",
    [
        ("FromDump(-) -> Discard", "no standard input"),
        ("FromDump(/dev/stdin) -> Discard", "cannot use a pipe"),
        ("Idle -> ToDump(/dev/stdout)", "cannot use a pipe"),
    ],
)
def test_a_node_has_no_standard_streams(start, write, elements, cause):
    write(elements, "box.click")
    with pytest.raises(InputError, match=f"^box.click:1: .*{cause}"):
        start(BOX)


@pytest.mark.parametrize("elements", ["Idle -> ToDump(a.pcap)", "KernelTun(192.0.2.1/24) -> Discard"])
def test_a_guest_that_needs_the_machine_is_refused_with_its_line(clicknet, write, elements):
    write(bump("Null") + elements, "box.click")
    message = clicknet("check", write(BOX), "--backend", "xen", status=2).stderr
    assert message.startswith("box.click:3: ") and "Xen guest" in message and "`backend: local`" in message


def test_stopping_the_driver_stops_nothing_in_a_lab(start, write):
    stoppers = "Script(stop); DriverManager(wait 1ms, stop); InfiniteSource(LIMIT 1, STOP true) -> Discard"
    write(bump("Queue") + stoppers, "box.click")
    lab = start(BOX)
    assert (lab.ping("h1", "h2").received, lab.stats().failures) == (3, [])
