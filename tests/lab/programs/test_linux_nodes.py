"""What a linux node has of its own, and how its programs are run."""

import json
import os
import pty
import select
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from machine import PATH, needs, output, until

from clicknet import InputError, LabError

PAIR = "nodes: {a: linux, b: linux, r: router}\nlinks: [chain: [a, r, b]]\n"


def test_a_node_has_its_own_names_processes_and_settings(real):
    needs("ip", "nft")
    lab = real(PAIR)
    a, b = lab["a"], lab["b"]
    assert output(a, "hostname; ls /sys/class/net; ls /run").split() == ["a", "eth0", "lo"]
    assert output(a, "getent hosts b r.eth1").split() == ["10.0.1.2", "b", "b.eth0", "10.0.1.1", "r.eth1"]
    assert output(a, "cat /sys/class/net/eth0/address").strip() == lab.show().nodes[0].interfaces[0].mac
    assert "default via 10.0.0.2 dev eth0" in output(a, "ip route")
    output(a, "touch /run/own; echo 9 >/proc/sys/net/ipv4/ip_default_ttl")
    output(a, "sleep 100 & until grep -qx sleep /proc/$!/comm; do :; done")
    names = "cat /proc/[0-9]*/comm /proc/sys/net/ipv4/ip_default_ttl; ls /run"
    assert {"sleep", "9", "own"} <= set(output(a, names).split())
    assert {"sleep", "9", "own", "pytest"}.isdisjoint(output(b, names).split())
    output(b, "nft 'add table ip t; add chain ip t c { type filter hook input priority 0; policy drop; }'")
    assert [lab.ping("r", name, count=1).received for name in "ab"] == [1, 0]


def test_two_labs_have_the_same_addresses(real):
    first, second = real(PAIR), real(PAIR)
    second["b"].stop()
    assert [lab.ping("a", "10.0.1.2", count=1).received for lab in (first, second)] == [1, 0]


@pytest.mark.parametrize("arp", ["static", "dynamic"])
@pytest.mark.parametrize("ipv6", [False, True])
def test_the_labs_own_traffic_goes_from_through_and_to_linux(real, arp, ipv6):
    lab = real(f"""
        arp: {arp}
        ipv6: true
        nodes: {{h: host, a: linux, b: linux, gate: {{kind: linux, router: true}}, r: router, lan: switch}}
        links: [star: [lan, h, a, gate], chain: [gate, r, b]]
    """)
    assert lab.pingall(ipv6=ipv6).received == 20
    for source, to, hops in (("h", "b", ["gate", "r", "b"]), ("b", "h", ["r", "gate", "h"])):
        assert [hop.node for hop in lab.traceroute(source, to, count=1, ipv6=ipv6).hops] == hops
        flow = lab.perf(source, to, rate="2kpps", count=100, ipv6=ipv6)
        assert flow.received_by == {to: 100}
    assert lab.start("tcp", "h", "r", bytes="1MB", ipv6=ipv6).wait().completed
    with pytest.raises(InputError, match="a is a linux node, with Linux's TCP; use `exec`"):
        lab.start("tcp", "a", "h")


def test_run_is_logged_and_awaited_and_exec_is_judged(real, write):
    write("beside the file", "files/note")
    lab = real("""
        params: {WORD: hello}
        nodes:
          n1..n2:
            kind: linux
            run: x=own; echo $WORD $i $x; printf unended >&2; sleep 0.2; touch /run/up
            ready: test -e /run/up
        traffic:
          - {type: exec, node: n1, name: first, run: cat files/note; ls /run, expect: {stdout: "~ file.*up"}}
          - {type: exec, node: n2, after: first, run: echo bad >&2; exit 7}
          - {type: exec, node: n2, run: exit 7, expect: {exit: 7}}
          - {type: exec, node: n2, run: echo begun; sleep 100, timeout: 500ms}
    """)
    result = lab.run()
    assert [(entry.ok, entry.exit) for entry in result.traffic] == [
        (True, 0),
        (False, 7),
        (True, 7),
        (False, None),
    ]
    assert result.traffic[1].failed == [{"field": "exit", "expected": "0", "actual": 7}]
    assert (result.traffic[1].stderr, result.traffic[3].stdout, result.failures) == ("bad\n", "begun\n", [])
    assert [line.text for line in lab.logs("n2").lines] == ["hello 2 own", "unended"]
    until(lambda: "sleep" not in output(lab["n2"], "cat /proc/[0-9]*/comm"))


def test_a_run_that_fails_fails_the_lab(real, write, clicknet):
    with pytest.raises(LabError, match=r"a cannot start: its `run` ended with status 5\n  \| no such port"):
        real("nodes: {a: {kind: linux, run: echo no such port; exit 5, ready: 'false'}}")
    write("nodes: {a: {kind: linux, run: kill -9 $$}}\ntraffic: [{type: exec, node: a, run: sleep 1}]")
    assert (
        "node a has failed: its `run` ended with status 137" in clicknet("run", "lab.yaml", status=3).stdout
    )


def test_exec_passes_on_streams_arguments_signals_and_status(real, clicknet):
    real(PAIR)
    words = ["sh", "-c", 'cat; echo "$@"; exit 42', "sh", "--", "two  words", b"\xff"]
    ended = subprocess.run([clicknet.program, "exec", "a", "--", *words], input=b"in ", capture_output=True)
    assert (ended.returncode, ended.stdout) == (42, b"in -- two  words \xff\n")
    assert "cannot run nonesuch" in clicknet("exec", "a", "--", "nonesuch", status=127).stderr
    assert json.loads(clicknet("exec", "b", "--json", "--", "hostname").stdout)["stdout"] == "b\n"
    assert "only host and linux nodes" in clicknet("exec", "r", "--", "true", status=2).stderr
    with clicknet.spawn("exec", "a", "--", "sh", "-c", "trap 'exit 9' INT; echo up; sleep 100") as waiting:
        waiting.stdout.readline()
        until(lambda: "sleep" in clicknet("exec", "a", "--", "sh", "-c", "cat /proc/[0-9]*/comm").stdout)
        waiting.send_signal(signal.SIGINT)
        assert waiting.wait(30) == 9


def test_exec_gives_a_shell_with_a_terminal_of_its_own(real, clicknet):
    real(PAIR)
    ours, theirs = pty.openpty()
    environment, seen = os.environ | {"SHELL": "/bin/sh"}, bytearray()

    def type_until(keys, answer):
        os.write(ours, keys)
        while answer not in seen:
            assert select.select([ours], [], [], 30)[0], seen
            seen.extend(os.read(ours, 4096))

    with subprocess.Popen(
        [clicknet.program, "exec", "a"], stdin=theirs, stdout=theirs, env=environment
    ) as shell:
        type_until(b"", b"# ")
        type_until(b"sh -c 'echo on $(hostname) >/dev/tty; exec sleep 100'\r", b"on a")
        type_until(b"\x03", b"^C")
        os.write(ours, b"exit 5\r")
        assert shell.wait(30) == 5
    os.close(ours)
    os.close(theirs)


def test_a_root_and_mounts(real, write):
    needs("busybox")
    write("shared", "data/note")
    write("own", "image/etc/mark")
    Path("image/bin").mkdir()
    shutil.copy(shutil.which("busybox", path=PATH), "image/bin/sh")
    lab = real("""
        nodes:
          a: {kind: linux, root: image, mounts: ["data:/srv/in:ro", "data:/srv/out"]}
          b: {kind: linux, mounts: "data/note:/run/deep/note"}
        links: [a -- b]
    """)
    script = "read x </etc/mark; read y </srv/in/note; echo $x $y /* >/srv/out/made; echo no >/srv/in/note"
    assert "Read-only" in lab["a"].exec(script).stderr
    assert Path("data/made").read_text() == "own shared /bin /dev /etc /proc /run /srv /sys\n"
    assert output(lab["b"], "cat /run/deep/note") == "shared"
    with pytest.raises(LabError, match="b cannot start: cannot mount on /no-such-folder: No such file"):
        real("nodes: {a: linux, b: {kind: linux, mounts: ['data:/no-such-folder']}}")


@pytest.mark.skipif(os.geteuid() != 0, reason="not every user may make cgroups")
def test_limits_hold_and_stats_shows_the_time_used(real):
    lab = real(
        """
        nodes: {small: {kind: linux, memory: 32MB, cpu: 10%, pin: 0}, free: linux, h: host}
        links: [free -- h]
    """
    )
    assert output(lab["small"], "nproc") == "1\n"
    hog = "dd if=/dev/zero of=/dev/null bs=64M count=1"
    assert [lab[name].exec(hog).exit for name in ("small", "free")] == [137, 0]
    before = lab.stats()
    lab["small"].exec("while :; do :; done &")
    output(lab["free"], "ulimit -t 1; sh -c 'while :; do :; done'; true")
    lab.ping("free", "h", count=1)
    after = lab.stats()
    small, free, host = (new.cpu_s - old.cpu_s for old, new in zip(before.nodes, after.nodes, strict=True))
    assert 0 < small <= 0.1 * (after.time_s - before.time_s) + 0.05 and 0.9 < free < 1.3 and 0 < host < 0.5


def test_links_routes_and_nodes_change_under_a_kernel(real, load):
    needs("ip")
    ring = """
        reroute: true
        nodes:
          a: {kind: linux, router: true, run: echo started}
          r1..r2: router
          %s
        links: [chain: [a, r1, r2, a], %s]
    """
    lab = real(ring % ("", ""))
    lab.link("a", "r1").set(state="down")
    assert output(lab["a"], "cat /sys/class/net/eth[01]/carrier").split() == ["0", "1"]
    assert [hop.node for hop in lab.traceroute("a", "r1", count=1).hops] == ["r2", "r1"]
    output(lab["a"], "touch /run/kept")
    lab.apply(load(ring % ("b: {kind: linux, run: touch /run/up, ready: ls /run/up}", "a -- b")))
    assert lab.pingall().loss == 0
    assert output(lab["a"], "ls /run; getent hosts b").split()[:3] == ["kept", "10.0.3.2", "b"]
    lab.apply(load(ring % ("", "")))
    assert "10.0.3." not in output(lab["a"], "ip address; ip route; cat /etc/hosts")
    lab["a"].restart()
    assert (output(lab["a"], "ls /run"), lab.pingall().loss) == ("", 0)
    until(lambda: [line.text for line in lab.logs("a").lines] == ["started"] * 2)
    output(lab["a"], "ip link delete eth0")
    until(lambda: "the device has been removed" in lab.logs("a").lines[-1].text)


def test_they_work_without_root(unprivileged):
    needs("ping")
    ended = unprivileged(f"""{PAIR}traffic:
      - {{type: pingall, expect: {{loss: 0%}}}}
      - {{type: exec, node: a, run: "id -u; cat /proc/self/uid_map; ping -c1 b"}}""")
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert json.loads(ended.stdout)["traffic"][1]["stdout"].split()[:3] == [
        "0",
        "0",
        str(os.geteuid() or 65534),
    ]


def test_the_message_says_what_is_missing(unprivileged):
    ended = unprivileged(PAIR, tun_mode=600)
    assert (
        ended.returncode == 3
        and "cannot start: cannot open /dev/net/tun: Permission denied. A" in ended.stderr
    )
    # The limit holds within a user namespace of the test's own. In the second one the lab has no capability.
    limited = (
        'echo 1 >/proc/sys/user/max_user_namespaces && exec unshare --user --map-user=1 --map-group=1 "$@"'
    )
    ended = unprivileged(PAIR, inside=["unshare", "--map-root-user", "sh", "-c", limited, "sh"])
    assert ended.returncode == 3 and "cannot start: cannot make a user namespace" in ended.stderr


@pytest.mark.parametrize(
    "text",
    [
        "nodes: {a: linux}",
        "nodes: {a: {run: ls}}",
        "{nodes: {a: host}, traffic: [{type: exec, node: a, run: ls}]}",
    ],
)
def test_the_virtual_clock_is_refused(write, clicknet, text):
    for command in ("run", "check"):
        refusal = clicknet(command, write(text), "--clock", "virtual", status=2).stderr
        assert refusal.startswith("lab.yaml:1: ") and "need the real clock" in refusal
