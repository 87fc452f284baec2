"""Unmodified programs on a host's own stack."""

import json
import re
import socket
import subprocess
from pathlib import Path

import pytest
from machine import needs, output, until
from pcap import FAULTY, tshark

from clicknet import InputError

CALLS = Path(__file__).with_name("socket_calls.py")
SERVED = """
nodes: {client: host, server: {run: python3 -m http.server 80, ready: curl -s localhost}, r1..r2: router}
links:
  - chain: [client, r1, r2, server]
"""


@pytest.mark.parametrize(
    ("near", "far"), [("linux", "linux"), ("host", "host"), ("host", "linux"), ("linux", "host")]
)
def test_the_socket_calls_behave_as_on_linux(real, near, far):
    needs("python3", "nc")
    lab = real(f"""
        ipv6: true
        nodes:
          near: {near}
          far: {{kind: {far}, run: python3 '{CALLS}' serve, ready: nc -z localhost 7}}
          r: router
          silent: host
        links: [chain: [near, r, far], {{endpoints: [r, silent], loss: 100%}}]
    """)
    checks = re.findall(r"def (check_\w+)", CALLS.read_text())
    results = {check: lab["near"].exec(f"python3 '{CALLS}' {check}", timeout="30s") for check in checks}
    assert len(checks) > 5
    failures = [
        f"{check}: {result.failed}\n{result.stderr}" for check, result in results.items() if not result.ok
    ]
    assert not failures, "\n".join(failures)


def test_ordinary_programs_work_for_an_ordinary_user(unprivileged):
    needs("curl", "nc", "iperf3", "python3")
    serve = "python3 -m http.server 80 & iperf3 -s & nc -lk 9 >$(hostname).got & wait"
    steps = [
        "head -c 3000000 /dev/urandom >blob",
        *(
            f"curl -sS http://{to}/blob | cmp - blob && nc -N {to} 9 <blob && "
            f"until tail -c 3000000 {to}.got | cmp -s - blob; do sleep 0.05; done && "
            # The server stops listening for a moment after each test.
            f"for flags in '-n 5M' '-n 5M -R -P 2' '-u -b 10M -n 100K'; do "
            f"until iperf3 -c {to} $flags; do sleep 0.1; done; done"
            for to in ("h2", "linux", "h2")
        ),
    ]
    ready = "nc -z localhost 80 && nc -z localhost 9 && nc -z localhost 5201"
    servers = {
        name: {"kind": kind, "run": serve, "ready": ready}
        for name, kind in (("h2", "host"), ("linux", "linux"))
    }
    traffic = [
        {
            "type": "exec",
            "node": node,
            "run": step,
            "name": str(number),
            "after": str(number - 1) if number else None,
        }
        for number, (node, step) in enumerate(zip(("h1", "h1", "h1", "linux"), steps, strict=True))
    ]
    lab = {"nodes": {"h1": "host", "r": "router", **servers}, "links": [{"star": ["r", "h1", "h2", "linux"]}]}
    ended = unprivileged(json.dumps(lab | {"traffic": traffic}))
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert [entry["stdout"].count("iperf Done") for entry in json.loads(ended.stdout)["traffic"]] == [
        0,
        3,
        3,
        3,
    ]


@pytest.mark.parametrize(
    "faults", ["loss: 1%, duplicate: 1%, reorder: 1%, delay: 1ms, corrupt: 0.2%", "mtu: 1000"]
)
def test_a_download_survives_a_poor_path(real, blob, faults):
    needs("curl")
    digest, lab = blob(2_000_000), real(SERVED + f"  - {{link: r1 -- r2, {faults}}}")
    with lab.capture("server:eth0", "server.pcap"):
        assert output(lab["client"], "curl -sS http://server/blob | sha256sum") == digest
    assert tshark("server.pcap", "frame.number", only=f"ip.src == 10.0.2.2 and not icmp and ({FAULTY})") == []


def test_no_program_reaches_the_machines_network(real):
    needs("nc", "python3")
    host = real("nodes: {h: host}")["h"]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert "refused" in host.exec(f"nc -vz 127.0.0.1 {port}").stderr
        connect = f"python3 -c 'import socket; socket.socket().connect((\"127.0.0.1\", {port}))'"
        assert "PermissionError" in host.exec(f"env -i {connect}").stderr
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_static_program_is_refused(real, clicknet):
    needs("busybox")
    host = real("nodes: {h: host}")["h"]
    assert "busybox is linked statically" in clicknet("exec", "h", "--", "busybox", "true", status=126).stderr
    result = host.exec("true && busybox true")
    assert result.exit == 126 and "run it on a linux node" in result.stderr
    # Only the dynamic linker itself is let through.
    assert host.exec("mkdir ld-tools && cp $(which busybox) ld-tools && ./ld-tools/busybox true").exit == 126
    assert host.exec("$(ldd /bin/true | grep -o '/[^ ]*/ld-[^ ]*' | tail -1) /bin/true").ok


def test_a_connection_can_be_watched_and_outlasts_a_hot_swap(real, write):
    needs("nc")
    lab = real("nodes: {a: host, b: {run: nc -lk 9, ready: nc -z localhost 9}}\nlinks: [a -- b]")
    talk = lab.start(
        "exec", "a", run="(echo one; until [ -e go ]; do sleep 0.02; done; echo two) | nc -N b 9"
    )
    line = r"(?m)^tcp 10.0.0.1:\d+ 10.0.0.2:9 ESTABLISHED acked=4 in_flight=0 cwnd=\d+ "
    until(lambda: re.search(line, lab["a"].read("stack/sockets.connections")))
    assert "tcp 0.0.0.0:9 * LISTEN" in lab["b"].read("stack/sockets.connections")
    lab["b"].load(write(lab["b"].config(), "b.click"))
    write("", "go")
    assert talk.wait().ok
    until(lambda: [line.text for line in lab.logs("b").lines] == ["one", "two"])
    until(lambda: lab["a"].read("stack/sockets.connections") == "")
    lab["a"].load(write("FromDevice(0) -> Discard", "a.click"))
    with pytest.raises(InputError, match="a cannot run programs: its configuration has no Sockets"):
        lab["a"].exec("true")


def test_the_stack_stops_in_gdb_as_the_manual_says(real, checkout, clicknet):
    needs("gdb", "curl")
    lab = real(SERVED)
    place = re.search(r"-ex '(rbreak .*?)'", (checkout / "docs/programs.md").read_text())[1]
    client = f"shell {clicknet.program} exec client -- curl -sS -o page server &"
    steps = [word for step in (place, client, "continue", "backtrace 1", "detach") for word in ("-ex", step)]
    command = [
        "gdb",
        "-batch",
        "-nx",
        "-iex",
        "set debuginfod enabled off",
        "-p",
        str(lab.show().pid),
        *steps,
    ]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    if "ptrace: Operation not permitted" in ended.stderr:
        pytest.skip("this user may not attach a debugger")
    assert re.search(r"#0 .*stack::connection::Connection>?::receive", ended.stdout), ended
    assert "Directory listing" in Path("page").read_text()


def test_a_long_wait_for_ready_says_what_it_is_for(real, monkeypatch, capsys):
    monkeypatch.setattr("clicknet.readiness._SECONDS_OF_SILENCE", 0)
    real("nodes: {h: {ready: 'echo not yet; echo >>tries; test $(wc -l <tries) = 3'}}")
    assert re.fullmatch(r"clicknet: waiting for `echo .*` on h\n  \| not yet\n", capsys.readouterr().err)
