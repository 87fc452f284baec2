"""The limits of docs/limits.md on routers, each tried by the real command with little memory and time."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest


def capped(gibibytes=1):
    """Filling memory takes long on a busy machine, so the time grows with it."""
    return ["prlimit", f"--as={gibibytes << 30}", f"--cpu={60 * gibibytes}", "--core=0"]


def tower(first, step, count):
    return first + "".join(
        step.replace("THIS", str(n)).replace("LAST", str(n - 1)) for n in range(1, count + 1)
    )


def copies(text, doublings):
    return (
        tower(f"elementclass C0 {{ {text} }}", "elementclass CTHIS { a, b :: CLAST }", doublings)
        + f"C{doublings}"
    )


def doubled(text, doublings):
    return tower(f"define($v0 {text})", "define($vTHIS $vLAST$vLAST)", doublings)


TOO_LARGE = {
    "nesting": ("{" * 100_000, "the limit is 64 levels"),
    "elements": (copies("", 40), "the limit is 1000000 elements"),
    "connections": (copies("Idle [0-65535] => Idle", 10), "the limit is 2000000 connections"),
    "text": (doubled("x" * 1000, 60), "the limit is 134217728 bytes"),
    "arguments": (copies(f"Script({'print,' * 1000})", 14), "the limit is 4000000 arguments"),
    "definitions": (f"define({',' * 5_000_000})", "the limit is 4000000 arguments"),
    "libraries": ("require(library long.click)" * 100_000, "the limit is 134217728 bytes"),
    "library": ("require(library longer.click)", "the limit of 64 MiB"),
    "port": ("Idle [65536] -> Idle", "the limit is 65535"),
    "paths of sources": (
        "t :: Tee; t[0-65535] -> Discard;" + "InfiniteSource -> t;" * 10_000,
        "the limit is 20000000 steps",
    ),
    "filter": (f"Idle -> IPFilter(allow {'not ' * 100_000}tcp) -> Idle", "nested more than 64 deep"),
    "packet": ("InfiniteSource(LENGTH 2000000000) -> Idle", "at most 65664 bytes"),
}


@pytest.mark.parametrize("what", TOO_LARGE)
def test_a_configuration_that_is_too_large_is_refused(click, tmp_path, what):
    text, limit = TOO_LARGE[what]
    (tmp_path / "large.click").write_text(text)
    for name, size in {"long.click": 8 << 20, "longer.click": 1 << 36}.items():
        (tmp_path / name).write_text("//")
        os.truncate(tmp_path / name, size)
    problem = click("large.click", status=1, within=capped()).stderr
    assert problem.startswith("large.click:1: ")
    assert limit in problem


def test_an_endless_file_is_given_up(click):
    assert "the limit of 128 MiB" in click("/dev/zero", status=1, within=capped()).stderr
    dump = "FromIPSummaryDump(/dev/zero, STOP true) -> Discard"
    assert "the limit of 1 MiB" in click("-e", dump, within=capped()).stderr


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        ("return $(s.run)", "too deeply"),
        ("return $(s.run)$(s.run)", "too deeply"),
        ("label again, goto again", "too many jumps"),
        ("set x x, label again, set x $x$x, goto again", "16384 KiB"),
    ],
)
def test_a_script_without_end_gives_up(click, body, limit):
    config = f's :: Script(TYPE PASSIVE, {body}); Script(write s.run, print "after", stop)'
    ended = click("-e", config, within=capped())
    assert limit in ended.stderr
    assert ended.stdout == "after\n"


def test_a_packet_that_circles_and_doubles_is_dropped(click):
    config = "InfiniteSource(LIMIT 1, STOP true) -> c :: Counter -> t :: Tee => c, c, Discard"
    assert int(click("-e", config, "-h", "c.count", within=capped()).stdout) < 1_000_000


def test_the_drivers_queues_hold_two_gibibytes(click):
    config = "InfiniteSource(LENGTH 65000, LIMIT 100000, STOP true) -> q :: Queue(4000000000) -> Idle"
    assert int(click("-e", config, "-h", "q.length", within=capped(3)).stdout) == (2 << 30) // (72 << 10)


def random(length, count):
    return f"RandomSource({length}, LIMIT {count}, BURST 256, STOP true)"


def flows(count):
    return f"{random(28, count)} -> StoreData(0, \\<4500001c 00000000 4011>) -> MarkIPHeader"


UNICAST = r"StoreData(6, \<02>)"
# What fills each table, the handler that has a line for each entry, and how many there may then be.
TABLES = {
    "EtherSwitch": (
        f"{random(60, 70_000)} -> {UNICAST} -> e :: EtherSwitch -> Idle; Idle -> [1]e[1] -> Discard",
        "table",
        [65_536],
    ),
    "ValeSwitch": (f"{random(60, 300_000)} -> {UNICAST} -> e :: ValeSwitch -> Discard", "table", [262_144]),
    "ARPQuerier": (
        f"{random(20, 200_000)} -> GetIPAddress(16)"
        " -> e :: ARPQuerier(1.0.0.1, 2:0:0:0:0:1) -> Discard; Idle -> [1]e",
        "table",
        range(65_536, 131_073),
    ),
    "IP6NDSolicitor": (
        f"{random(40, 10_000)} -> GetIP6Address(24)"
        " -> e :: IP6NDSolicitor(fd00::1, 2:0:0:0:0:1) -> Discard; Idle -> [1]e",
        "table",
        range(512, 1025),
    ),
    "IPRewriter": (
        f"{flows(100_000)} -> e :: IPRewriter(keep 0 0, MAPPING_CAPACITY 5000) -> Discard",
        "udp_table",
        [10_000],
    ),
    "IPReassembler": (
        f"{random(1020, 100_000)} -> StoreData(0, \\<450003fc 00002000>) -> MarkIPHeader"
        " -> e :: IPReassembler -> Discard",
        "dump",
        range(150, 270),
    ),
}


@pytest.mark.parametrize("table", TABLES)
def test_a_table_stops_growing(click, table):
    config, handler, entries = TABLES[table]
    assert (
        len(click("--simtime", "-e", config, "-h", f"e.{handler}", within=capped()).stdout.splitlines())
        in entries
    )


def test_a_nat_and_a_count_of_aggregates_stop_at_their_ceilings(click):
    config = f"""{flows(8_000_100)} -> nat :: IPRewriter(keep 0 0, MAPPING_CAPACITY 4000000000)
        -> AggregateIP(ip src) -> sources :: AggregateCounter -> Discard;
        DriverManager(pause, print nat.size, print nat.mapping_failures, print sources.nagg)"""
    assert click("--simtime", "-e", config, within=capped(2)).stdout.split() == ["8000000", "100", "4194304"]


@pytest.mark.parametrize(
    ("path", "link"),
    [
        ("Queue(4000000000) -> Idle; Idle", "{}"),
        ("Null", "{delay: 1000s}"),
        ("Null", "{rate: 1kbit, queue: 1000000}"),
    ],
)
def test_queues_and_delay_lines_share_the_labs_buffers(write, path, link):
    lab = write(f"""
        defaults: {{link: {link}}}
        nodes:
          a: {{click: "InfiniteSource(LENGTH 1500, LIMIT 900000, BURST 256) -> {path} -> ToDevice(0)"}}
          b: {{click: "FromDevice(0) -> Discard"}}
        links: [a -- b]
        traffic: [{{type: read, node: a, handler: list, start: 1ms}}]
    """)
    command = [
        *capped(),
        Path(sys.executable).with_name("clicknet"),
        "run",
        lab,
        "--clock",
        "virtual",
        "--json",
    ]
    ended = subprocess.run(
        command, env=os.environ | {"CLICKNET_BUFFERS": "18MiB"}, capture_output=True, timeout=60
    )
    drops = [(drop["reason"], drop["packets"]) for drop in json.loads(ended.stdout)["drops"]]
    # 256 slabs of 39 buffers.
    assert drops == [("overload", 900_000 - 256 * 39)]


def test_a_control_socket_refuses_a_crowd_and_a_command_without_end(spawn, tmp_path):
    process, _ = spawn("-u", "control", "-e", 'Script(wait 0.01, print "up")')
    with ExitStack() as stack:
        clients = [stack.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(257)]
        for client in clients:
            client.connect(str(tmp_path / "control"))
            greeting = client.makefile("rb").readline()
        assert b"the limit is 256" in greeting
        clients[0].sendall(b"WRITEDATA stop 4000000000\n")
        clients[1].sendall(b"x" * ((128 << 20) + 1))
        for client in clients[:2]:
            assert client.makefile("rb").read() == b"500 Longer than the limit of 128 MiB\r\n"
    assert process.poll() is None
