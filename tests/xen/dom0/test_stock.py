"""The image without a lab: netfront on a Linux bridge, and ClickOS's protocol."""

import socket
import subprocess

import pytest
from dom0 import clicknet, console, domains, given, shell, start, until

ECHO = """// Answers ping for $IP. Ünïcödé may fall on a chunk's edge.
FromDevice(0) -> kind :: Classifier(12/0806 20/0001, 12/0800);
kind[0] -> ARPResponder(10.9.0.2 eth0:eth) -> out :: ToDevice(0);
kind[1] -> CheckIPHeader(14) -> IPClassifier(icmp type echo) -> c :: Counter -> ICMPPingResponder
  -> EtherMirror -> out;
"""


@pytest.fixture
def bridge():
    shell("ip", "link", "add", "xenbr0", "up", "type", "bridge")
    shell("ip", "address", "add", "10.9.0.1/24", "dev", "xenbr0")
    yield "bridge=xenbr0"
    shell("ip", "link", "delete", "xenbr0")


def answers(size=56, seconds=5):
    command = ["ping", "-c", "1", "-W", str(seconds), "-s", str(size), "10.9.0.2"]
    return subprocess.run(command, capture_output=True).returncode == 0


def read(path):
    return subprocess.run(["xenstore-read", path], capture_output=True, text=True).stdout.removesuffix("\n")


def test_a_lab_s_node_runs_by_itself_from_what_config_prints(tmp_path, bridge):
    nodes = {"h1": {"addresses": "10.9.0.2/24"}, "h2": "host"}
    with start(tmp_path, "local", nodes=nodes, links=["h1 -- h2"]) as lab:
        (tmp_path / "h1.click").write_text(lab["h1"].config())
        text = clicknet("config", "h1", "--xl").stdout
    text = text.replace('cmdline = "lab"', "").replace("# vif", "vif").replace("# ramdisk", "ramdisk")
    (tmp_path / "h1.cfg").write_text(text.replace("/path/to", str(tmp_path)))
    shell("xl", "create", "-q", tmp_path / "h1.cfg")
    until(answers)
    assert answers(1472) and answers(4000)
    # The guest says that the port is closed only if dom0 has filled in the UDP checksum.
    with socket.socket(type=socket.SOCK_DGRAM) as udp, pytest.raises(ConnectionRefusedError):
        udp.settimeout(10)
        udp.connect(("10.9.0.2", 9))
        udp.send(b"anybody?")
        udp.recv(1)
    until(lambda: domains()["lab.h1"][2] == "-b----")
    shell("xl", "shutdown", "-w", "lab.h1")
    assert "shutting down" in console("lab.h1")
    until(lambda: not domains() and "vif" not in shell("ip", "link"))


def test_two_guests_pass_more_frames_than_their_rings_hold(bridge, standalone):
    sink = "FromDevice(0) -> Classifier(12/88b5) -> c :: Counter -> Discard"
    id = standalone("sink", [f"{bridge},mac=02:00:00:00:00:02"], sink.encode("utf-16"))
    frame = "\\<020000000002 020000000001 88b5>"
    source = f"s :: RatedSource({frame}, RATE 1000, LIMIT 2000, LENGTH 1514, ACTIVE false) -> ToDevice(0)"
    sender = standalone("source", [bridge], b"\xef\xbb\xbf" + source.encode())
    until(lambda: shell("bridge", "link").count("state forwarding") == 2)
    shell("xenstore-write", f"/local/domain/{sender}/data/clickos/0/elements/s/active", "true")
    until(lambda: ask(f"/local/domain/{id}/data/clickos/0", "c/byte_count") == str(2000 * 1514))


def test_a_faulty_ramdisk_gives_its_line_and_stops_the_guest(standalone):
    standalone("typo", config="Idle\n -> Countr -> Discard")
    until(lambda: "c" in domains()["typo"][2])
    until(lambda: "ramdisk:2: " in console("typo"))


def ask(router, handler):
    shell("xenstore-write", f"{router}/elements/{handler}/lock", 1, f"{router}/control/read/{handler}", "")
    until(lambda: read(f"{router}/elements/{handler}/lock") == "0")
    return read(f"{router}/elements/{handler}")


def install(router, text):
    data = text.encode()
    chunks = [data[start : start + 512] for start in range(0, len(data), 512)]
    pairs = [word for number, chunk in enumerate(chunks) for word in (f"{router}/config/{number}", chunk)]
    subprocess.run(["xenstore-write", *pairs, f"{router}/config_name", "mine.click"], check=True)
    shell("xenstore-write", f"{router}/status", "Running")


def test_configurations_are_installed_read_written_and_stopped_through_xenstore(bridge, standalone):
    root = f"/local/domain/{standalone('clickos', [bridge])}/data/clickos"
    until(lambda: "clickos" in shell("xenstore-list", root.removesuffix("/clickos")))
    install(f"{root}/0", "// " + "é" * 20_000 + "\n" + ECHO + "Idle -> q :: Queue(5) -> Idle;")
    until(answers)
    assert ask(f"{root}/0", "c/count") == "1"
    # A reply is not taken for a write, which would fail for this handler.
    assert answers() and ask(f"{root}/0", "c/count") == "2" and read(f"{root}/0/error") == ""
    shell("xenstore-write", f"{root}/0/elements/q/capacity", 9)
    assert ask(f"{root}/0", "q/capacity") == "9"

    install(f"{root}/1", "Idle\n\n -> Countr -> Discard")
    until(lambda: read(f"{root}/1/status") == "Error")
    assert read(f"{root}/1/error").startswith("mine.click:3: ")
    assert answers()

    shell("xenstore-write", f"{root}/0/status", "Halted")
    until(lambda: "router 0 has stopped" in console("clickos"))
    assert not answers(seconds=1)


def test_clickos_ctl_installs_starts_and_stops_a_configuration(tmp_path, bridge, standalone):
    tool = given("CLICKOS_CTL")
    root = f"/local/domain/{standalone('driven', [bridge])}/data"
    until(lambda: "clickos" in shell("xenstore-list", root))
    (tmp_path / "echo.click").write_text("// padding\n" * 300 + ECHO)
    shell(tool, "install", "driven", tmp_path / "echo.click")
    assert not answers(seconds=1)
    shell(tool, "start", "driven", 0)
    until(answers)
    shell(tool, "stop", "driven", 0)
    until(lambda: not answers(seconds=1))
    shell(tool, "start", "driven", 0)
    until(answers)
    shell(tool, "remove", "-s", "driven", 0)
    until(lambda: not answers(seconds=1))
