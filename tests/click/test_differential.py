"""Seeded random configurations and packets give the same output here as in the Click that `CLICK` names.

`CLICK_SEEDS=N` runs more of them. A failure leaves its configuration and packets in the test's folder.
"""

import os
import re
import struct
import subprocess
from random import Random

import pytest

CLICK = os.environ.get("CLICK")
pytestmark = pytest.mark.skipif(not CLICK, reason="CLICK does not name a Click binary")
seeds = pytest.mark.parametrize("seed", range(int(os.environ.get("CLICK_SEEDS", 40))))

ADDRESSES = ["1.0.0.1", "1.0.0.2", "1.0.9.1", "2.0.0.2", "2.0.0.130", "18.26.4.9"]
PORTS = [7, 22, 53, 80, 1024, 40000]
# What a word in angle brackets may become.
WORDS = {
    "ip": ADDRESSES,
    "net": ["1.0.0.0/8", "1.0.0.0/30", "2.0.0.128/25", "0.0.0.0/0", "18.26.4.9/32"],
    "port": PORTS,
    "mac": ["2:0:0:0:0:1", "0:a:b:c:d:e"],
    "few": range(1, 5),
    "byte": [0, 1, 3, 17, 46, 63],
    "bool": ["true", "false"],
    "side": ["src", "dst", "src or dst", "src and dst"],
    "is": ["=", "!=", "<", ">", "<=", ">="],
    "verdict": ["allow", "allow", "deny", "1"],
    "rule": ["<term>", "<term>", "<rule> and <term>", "<term> or <rule>", "not <term>", "(<rule>) && <term>"],
    "term": [
        *("tcp", "udp", "icmp", "ip frag", "ip unfrag", "tcp opt syn", "tcp opt ack", "icmp type echo"),
        *("<side> host <ip>", "<side> net <net>", "<side> port <port>", "dst udp port <is> <port>"),
        *("ip ttl <is> <byte>", "ip dscp <byte>", "ip hl <is> 6", "ip len <is> 100", "ip proto 17"),
    ],
    "table": ["StaticIPLookup", "LinearIPLookup", "RadixIPLookup", "DirectIPLookup"],
    "pattern": [
        "pattern <ip> 2000-2009# - -",
        "pattern - - <ip> <port>",
        "pattern <ip> 3000-3001# <ip> -",
        "keep",
    ],
    "queue": ["Queue", "FrontDropQueue", "NotifierQueue", "ThreadSafeQueue"],
    "scheduler": ["RoundRobinSched", "PrioSched", "DRRSched", "StrideSched(<few>, <few>)"],
}

# Each takes and gives marked IP packets. With a `|`, the element before it has a second output.
STEPS = [
    "IPClassifier(<rule>, -)|",
    "IPClassifier(not (<rule>), <rule>)|",
    "IPFilter(<verdict> <rule>, <verdict> <rule>, <verdict> <rule>, 1 udp, allow all)|",
    "Classifier(!9/06 8/00%80, -)|",
    "GetIPAddress(16) -> <table>(0.0.0.0/0 0, 1.0.0.0/30 <ip> 1, 2.0.0.0/25 <ip> 0)| -> StoreIPAddress(16)",
    "DecIPTTL|",
    "IPGWOptions(<ip>)|",
    "IPFragmenter(<few>00)|",
    "IPFragmenter(68)| -> IPReassembler",
    "IPMirror",
    "SetIPDSCP(<byte>)",
    "MarkIPCE(FORCE true)",
    "StoreIPAddress(<ip>, src)",
    "CheckIPHeader(BADSRC <ip>)|",
    "CheckLength(<few>00)|",
    "IPEncap(4, <ip>, <ip>, TTL <few>, DF <bool>)",
    "UDPIPEncap(<ip>, <port>, <ip>, <port>, <bool>)",
    "ICMPPingEncap(<ip>, <ip>, IDENTIFIER <port>)",
    "ICMPError(<ip>, timeexceeded)",
    "ICMPError(<ip>, unreachable, needfrag, MTU 1<few>00) -> FixIPSrc(<ip>)",
    "IPClassifier(ip unfrag and icmp, -)| -> CheckICMPHeader -> ICMPPingResponder",
    "IPClassifier(ip unfrag and udp, -)| -> SetUDPChecksum -> CheckUDPHeader",
    "IPClassifier(ip unfrag and tcp, -)| -> SetTCPChecksum -> CheckTCPHeader",
    "IPClassifier(ip unfrag and (tcp or udp), -)| -> IPRewriter(<pattern> 0 0)",
    "IPAddrRewriter(pattern 9.0.0.1-9.0.0.3# - 0 0)",
    "EtherEncap(0x0800, <mac>, <mac>) -> VLANEncap(<byte>, <few>) -> <print> -> VLANDecap -> Strip(14)",
    "EtherVLANEncap(0x0800, <mac>, <mac>, <byte>) -> EtherMirror -> <print> -> StripEtherVLANHeader",
    "StripIPHeader -> <print> -> UnstripIPHeader",
    "Paint(<few>) -> PaintTee(<few>)|",
    "Paint(<few>) -> CheckPaint(<few>)|",
    "Tee|",
    "RoundRobinSwitch|",
    "HashSwitch(12, 8)|",
]
WORDS["print"] = ["Print(seen, MAXLENGTH 2000)"]
FIELDS = (
    "ip_src sport ip_dst dport ip_proto ip_len ip_id ip_ttl ip_tos ip_fragoff ip_sum ip_opt tcp_flags paint"
)


def fill(random, template):
    return re.sub(r"<(\w+)>", lambda word: fill(random, str(random.choice(WORDS[word[1]]))), template)


def checksum(data):
    total = sum(struct.unpack(f"!{(len(data) + 1) // 2}H", data + bytes(len(data) % 2)))
    return struct.pack("!H", -total % 0xFFFF)


def with_checksum(data, at, pseudo_header=b""):
    return data[:at] + checksum(pseudo_header + data) + data[at + 2 :]


def packet(random, number):
    ends = b"".join(bytes(map(int, random.choice(ADDRESSES).split("."))) for _ in "sd")
    protocol, ports = random.choice([1, 6, 17, 17]), random.choices(PORTS, k=2)
    data = random.randbytes(random.choice([0, 1, 18, 150, 700]))
    header, at = {
        1: (struct.pack("!BBHHH", random.choice([0, 3, 8, 8, 13]), 0, 0, *ports), 2),
        6: (struct.pack("!HHIIBBHI", *ports, number, 5, 0x50, random.choice([2, 16, 18, 24]), 900, 0), 16),
        17: (struct.pack("!4H", *ports, 8 + len(data), 0), 6),
    }[protocol]
    pseudo_header = ends + struct.pack("!HH", protocol, len(header + data)) if protocol != 1 else b""
    body = with_checksum(header + data, at, pseudo_header)
    options = bytes.fromhex(random.choice(["", "", "", "", "01010100", "07070400 00000000", "94040000"]))
    fragment, ttl = random.choice([0, 0, 0, 0, 0x4000, 40]), random.choice([1, 2, 17, 64, 255])
    words, length = 5 + len(options) // 4, 20 + len(options + body)
    start = struct.pack(
        "!BBHHHBBH", 0x40 + words, random.choice([0, 4, 186]), length, number, fragment, ttl, protocol, 0
    )
    return with_checksum(start + ends + options, 10) + body


def capture(packets):
    raw_ip = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101)
    return raw_ip + b"".join(struct.pack("<4I", 1, 0, len(data), len(data)) + data for data in packets)


def compare(click, folder, text):
    (folder / "a.click").write_text(text)
    arguments = ["--simtime", "a.click"]
    theirs = subprocess.run(
        [CLICK, *arguments], cwd=folder, capture_output=True, text=True, timeout=60, check=True
    )
    ours = click(*arguments)
    assert ours.stdout == theirs.stdout, text
    # Standard error also has warnings, which may differ.
    printed = [re.findall(r"(?m)^(?:seen|out\d+):.*", ended.stderr) for ended in (ours, theirs)]
    assert printed[0] == printed[1], text
    return theirs.stdout + "".join(printed[1])


@seeds
def test_packets_through_a_chain_of_elements(click, tmp_path, seed):
    random = Random(seed)
    (tmp_path / "in.pcap").write_bytes(capture(packet(random, number) for number in range(40)))
    lines = ["FromDump(in.pcap, STOP true) -> CheckIPHeader -> n0 :: Counter"]
    steps = random.choices(STEPS, k=random.randint(1, 5))
    for number, step in enumerate(steps):
        forking, fork, rest = fill(random, step).partition("|")
        if fork:
            *before, last = forking.split(" -> ")
            forking = " -> ".join([*before, f"fork{number} :: {last}"])
        lines.append(f"n{number} -> {forking}{rest} -> n{number + 1} :: Counter")
        lines += [f"fork{number}[1] -> Print(out{number}, MAXLENGTH 2000) -> Discard"] if fork else []
    lines.append(f"n{len(steps)} -> Print(seen, MAXLENGTH 2000) -> ToIPSummaryDump(-, FIELDS {FIELDS})")
    counts = " ".join(f"$(n{number}.count) $(n{number}.byte_count)" for number in range(len(steps) + 1))
    lines.append(f'DriverManager(pause, print "counts: {counts}")')
    assert "counts: 40 " in compare(click, tmp_path, ";\n".join(lines))


@seeds
def test_queues_under_a_scheduler(click, tmp_path, seed):
    template = """
        InfiniteSource(DATA a, LENGTH <few>00, LIMIT <few>0, BURST <few>)
            -> a :: <queue>(<few>5) -> s :: <scheduler>;
        InfiniteSource(DATA b, LENGTH <few>50, LIMIT <few>0) -> b :: <queue>(<few>5) -> [1]s;
        s -> u :: Unqueue(ACTIVE false, BURST <few>, LIMIT <few>5) -> Print(seen, 1) -> Discard;
        DriverManager(wait 1, print "$(a.length) $(a.drops) $(b.length) $(b.drops)",
            write u.active true, wait 1, print "$(a.length) $(b.length) $(a.highwater_length) $(u.count)")"""
    assert "seen:" in compare(click, tmp_path, fill(Random(seed), template))
