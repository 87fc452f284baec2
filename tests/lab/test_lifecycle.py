"""However a lab or its command ends, nothing is left, and the next start works."""

import os
import select
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from machine import until
from pcap import frames, tshark

from clicknet import InputError, Lab, LabError, Topology
from clicknet.fabric import folders

LONG_RUN = "base: chain,1\ntraffic: [{type: udp, from: h1, to: h2, rate: 100pps, duration: 100s}]"


def attach_once_busy():
    def attempt():
        try:
            with Lab.attach() as lab:
                return lab.stats().links[0].forward.packets and lab.show().pid
        except InputError:
            return None

    return until(attempt)


def signal_and_await(target, signal_number, awaited):
    process = os.pidfd_open(awaited)
    os.kill(target, signal_number)
    assert select.select([process], [], [], 60)[0]
    os.close(process)


@pytest.mark.parametrize(
    "number, status, message",
    [
        (signal.SIGINT, 130, "clicknet: interrupted\n"),
        (signal.SIGTERM, -signal.SIGTERM, "clicknet: terminated\n"),
        (signal.SIGKILL, -signal.SIGKILL, ""),
    ],
)
def test_a_run_takes_its_lab_with_it(clicknet, write, number, status, message):
    with clicknet.spawn("run", write(LONG_RUN)) as command:
        signal_and_await(command.pid, number, attach_once_busy())
        assert command.stderr.read().endswith(message)
    assert command.returncode == status


@pytest.mark.parametrize("number, message", [(signal.SIGINT, "interrupted"), (signal.SIGTERM, "terminated")])
def test_a_result_is_printed_before_the_word_of_a_late_signal(
    clicknet, tmp_path, monkeypatch, number, message
):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    # Nobody reads it, so the command waits there, after the run.
    os.mkfifo(tmp_path / "nodes.log")
    with clicknet.spawn("run", "chain,1", "--out", str(tmp_path), stderr=subprocess.STDOUT) as command:
        until((tmp_path / "result.json").exists)
        command.send_signal(number)
        said = command.stdout.read()
    assert "pingall" in said and said.endswith(f"clicknet: {message}\n")


def test_a_fabric_that_is_terminated_completes_its_files_and_removes_its_folder(clicknet, write, run_dir):
    write("""
        base: chain,1
        nodes: {r1: {forward: "ToDump(dump.pcap, ENCAP IP)"}}
        links: [{link: h1 -- r1, capture: link.pcap}]
    """)
    pid = clicknet.json("up", "lab.yaml", "--clock", "virtual")["pid"]
    clicknet("ping", "h1", "h2")
    signal_and_await(pid, signal.SIGTERM, pid)
    assert (len(frames("link.pcap")), len(tshark("dump.pcap", "icmp.type")), os.listdir(run_dir)) == (
        6,
        6,
        [],
    )


def test_a_run_whose_fabric_is_killed_exits_with_3(clicknet, write):
    with clicknet.spawn("run", write(LONG_RUN)) as command:
        os.kill(attach_once_busy(), signal.SIGKILL)
        assert command.stderr.read() == "clicknet: the lab lab has ended: its process was killed\n"
    assert command.returncode == 3


def test_a_killed_lab_is_cleared_away_by_the_next_command(clicknet):
    for command, status in ((["down"], 0), (["stats"], 3), (["ls"], 0)):
        pid = clicknet.json("up", "chain,1")["pid"]
        signal_and_await(pid, signal.SIGKILL, pid)
        clicknet(*command, status=status)
    pid = clicknet.json("up", "chain,1")["pid"]
    signal_and_await(pid, signal.SIGKILL, pid)
    clicknet("up", "chain,1")
    clicknet("down")


def test_down_ends_a_lab_that_does_not_answer(clicknet):
    pid = clicknet.json("up", "chain,1")["pid"]
    os.kill(pid, signal.SIGSTOP)
    assert "the lab chain-1 does not answer" in clicknet("ls").stderr
    assert clicknet("down").stdout == "chain-1 is down\n"


def test_traffic_stops_with_the_command_that_started_it(clicknet, start):
    lab = start("chain,1", clock="real")
    with clicknet.spawn("perf", "h1", "h2", "--rate", "1kpps", "--duration", "100s") as command:
        attach_once_busy()
        command.kill()

    def is_quiet():
        before = lab.stats().links
        lab.advance("50ms")
        return lab.stats().links == before

    until(is_quiet)


def test_a_stray_file_in_a_dead_labs_folder_is_named_and_kept(run_dir):
    stray = run_dir / "chain-1.lab" / "notes"
    stray.parent.mkdir(0o700, parents=True)
    stray.touch()
    with pytest.raises(LabError, match="holds files that are not a lab's"):
        Lab(Topology.load("chain,1"))
    stray.unlink()
    Lab(Topology.load("chain,1")).close()


def test_a_name_is_taken_and_no_stray_while_its_lab_makes_and_removes_its_log(run_dir):
    lock, log = folders.claim("busy"), run_dir / "busy.lab" / folders.LOG
    with ThreadPoolExecutor() as threads:
        claims = threads.submit(lambda: {folders.claim("busy") for _ in range(3000)})
        while not claims.done():
            log.touch()
            log.unlink()
    os.close(lock)
    folders.release("busy")
    assert claims.result() == {None}


def test_labs_of_one_topology_run_side_by_side(start):
    first, second = start("chain,1"), start("chain,1")
    assert (first.name, second.name) == ("chain-1", "chain-1-2")
    first.close()
    assert second.run().lab == "chain-1"
    with pytest.raises(LabError, match="is closed"):
        first.ping("h1", "h2")


def test_of_labs_that_ask_for_one_name_at_once_exactly_one_gets_it(clicknet):
    commands = [clicknet.spawn("up", "chain,1", "--name", "wanted") for _ in range(4)]
    endings = sorted((command.communicate()[1], command.returncode) for command in commands)
    refusal = "clicknet: a lab named wanted is already up; take it down, or choose another name\n"
    assert endings == [("", 0), *[(refusal, 2)] * 3]
    clicknet("ping", "h1", "h2", "--count", 1)
    clicknet("down")


def test_twenty_labs_that_start_at_once_keep_apart(load):
    topology = load("base: chain,1\ndefaults: {link: {delay: 1ms}}")
    with ThreadPoolExecutor(20) as threads:
        labs = list(threads.map(lambda _: Lab(topology), range(20)))
        assert (
            sorted(lab.name for lab in labs) == sorted(folders.survey()[0]) and len(folders.survey()[0]) == 20
        )
        flows = [
            lab.start("udp", "h1", "h2", rate="1kpps", count=100 + number) for number, lab in enumerate(labs)
        ]
        os.kill(labs[0].show().pid, signal.SIGKILL)
        assert [flow.wait().received for flow in flows[1:]] == list(range(101, 120))
        list(threads.map(Lab.close, labs))


@pytest.mark.parametrize("arguments", [["run"], ["run", "--json"], ["sweep", "--seed", "1..999"]])
def test_a_closed_output_is_no_error_to_report(clicknet, arguments):
    with clicknet.spawn(*arguments, "chain,1", "--clock", "virtual") as command:
        command.stdout.close()
        assert command.stderr.read() == ""
    assert command.returncode == 141


@pytest.mark.parametrize("topology, status", [("chain,1", 0), ("missing.yaml", 2)])
def test_a_command_needs_no_streams(clicknet, topology, status):
    command = ["sh", "-c", '"$0" run "$1" <&- >&- 2>&-', clicknet.program, topology]
    assert subprocess.run(command).returncode == status


def test_the_real_clock_loses_nothing_and_is_never_early(start):
    lab = start("base: chain,2\ndefaults: {link: {rate: 100Mbit, delay: 2ms}}", clock="real")
    ping = lab.ping("h1", "h2", count=20, interval="5ms", size=105)
    assert ping.received == 20
    assert ping.latency_us.min >= 6 * (2000 + 10)


@pytest.mark.parametrize("rate", ["100Mbit", "max"])
def test_a_stalled_lab_is_late_and_says_so_but_sees_no_congestion(load, rate):
    topology = load(
        """
        params: {RATE: max}
        base: chain,2
        defaults: {link: {rate: 100Mbit, queue: 5}}
        traffic: [{type: udp, from: h1, to: h2, rate: $RATE, duration: 1s, expect: {bps: "> 1Mbit"}}]
    """,
        RATE=rate,
    )
    with Lab(topology) as lab:
        pid, stalls = lab.show().pid, []

        def stall(_):
            if not stalls:
                os.kill(pid, signal.SIGSTOP)
                time.sleep(0.1)
                stalls.append(os.kill(pid, signal.SIGCONT))

        result = lab.run(stall)
    assert result.overloaded and result.lag_us.max > 90_000
    assert [failure.field for failure in result.traffic[0].failed] == ["bps"]
    assert [drop for drop in result.drops if drop.reason != "overload"] == []
