"""A firewall, a NAT and a router, each one configuration that `clicknet click` and FastClick both run."""

import os
import struct
from collections.abc import Callable, Iterator, Sequence
from ipaddress import IPv4Address
from pathlib import Path
from random import Random
from statistics import median
from typing import NamedTuple

import peers
from workloads import CLICKNET, Finding, spread

ICMP, TCP, UDP = 1, 6, 17
SERVICES = (22, 25, 53, 80, 110, 123, 143, 389, 443, 445, 993, 1433, 3306, 3389, 5060, 8080)

# The packets of a trace. It is played once to warm up, and then this many times on the clock.
TRACE = 1 << 19
TIMED_PASSES = 4


class Flow(NamedTuple):
    protocol: int
    source: int
    destination: int
    source_port: int
    destination_port: int

    def frame(self) -> bytes:
        """64 bytes on a wire. Nothing here checks the transport checksum, but a NAT must update it."""
        addresses = (*divmod(self.source, 1 << 16), *divmod(self.destination, 1 << 16))
        ip = [0x4500, 46, 0, 0, 0x4000 + self.protocol, 0, *addresses]
        ip[5] = -sum(ip) % 0xFFFF
        rest = (0, 1, 0, 1, 0x5010, 0xFFFF, 1, 0) if self.protocol == TCP else (26, 1, 0, 0, 0, 0, 0, 0)
        ethernet = (0x200, 0, 2, 0x200, 0, 1, 0x800)
        return struct.pack("!27H6x", *ethernet, *ip, self.source_port, self.destination_port, *rest)


class Network(NamedTuple):
    address: int
    length: int

    @classmethod
    def around(cls, address: int, length: int) -> "Network":
        return cls(address >> (32 - length) << (32 - length), length)

    def host(self, random: Random) -> int:
        return self.address | random.getrandbits(32 - self.length)

    def __str__(self) -> str:
        return f"{IPv4Address(self.address)}/{self.length}"


class Rule(NamedTuple):
    source: Network
    destination: Network
    protocol: int
    ports: range | None

    @classmethod
    def drawn(cls, random: Random, sites: Sequence[Network]) -> "Rule":
        """As in a company's access list: mostly from a wide network to a service on a narrow one."""
        lengths = random.choice(
            [
                (0, 32),
                (0, 28),
                (0, 24),
                (8, 32),
                (16, 32),
                (16, 24),
                (20, 27),
                (24, 22),
                (32, 32),
                (32, 16),
                (24, 0),
            ]
        )
        source, destination = (Network.around(random.choice(sites).host(random), n) for n in lengths)
        protocol = random.choices([TCP, UDP, ICMP], [14, 5, 1])[0]
        service, port = random.choice(SERVICES), random.randrange(1024, 60000)
        kinds = [
            range(service, service + 1),
            range(port, port + 1),
            range(port, port + random.randrange(2, 2000)),
        ]
        ports = random.choices([*kinds, range(1024, 65536), None], [10, 3, 3, 2, 2])[0]
        return cls(source, destination, protocol, None if protocol == ICMP else ports)

    def pattern(self) -> str:
        terms = [{TCP: "tcp", UDP: "udp", ICMP: "icmp"}[self.protocol]]
        terms += [
            f"{side} net {net}"
            for side, net in (("src", self.source), ("dst", self.destination))
            if net.length
        ]
        if self.ports and len(self.ports) == 1:
            terms.append(f"dst port {self.ports[0]}")
        elif self.ports:
            terms.append(f"dst port >= {self.ports[0]}")
            terms += [f"dst port <= {self.ports[-1]}"] if self.ports[-1] < 65535 else []
        return " and ".join(terms)

    def flow(self, random: Random) -> Flow:
        """Nine in ten match this rule. The others are for another port."""
        ports = self.ports if self.ports and random.random() < 0.9 else range(65536)
        ends = self.source.host(random), self.destination.host(random)
        return Flow(self.protocol, *ends, random.randrange(1024, 65536), random.choice(ports))


def write_trace(path: Path, flows: Sequence[Flow]) -> None:
    record = struct.pack("<4I", 1, 0, 60, 60)
    packets = b"".join(record + flow.frame() for flow in flows)
    with path.open("wb") as trace:
        trace.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1))
        trace.writelines([packets] * (1 + TIMED_PASSES))


def compare(
    title: str,
    folder: Path,
    runs: int,
    middlebox: str,
    outputs: int,
    flows: Sequence[Flow],
    with_peer: bool = True,
) -> Iterator[Finding]:
    """`middlebox` takes checked IP packets, and ends with an element `box` that has so many outputs."""
    trace, config = folder / "trace.pcap", folder / "middlebox.click"
    write_trace(trace, flows)
    config.write_text(peers.replay_config(trace, middlebox, outputs, TRACE, TIMED_PASSES * TRACE))
    fastclick = os.environ.get("FASTCLICK") if with_peer else None
    ours, theirs = [], []
    for _ in range(runs):
        ours.append(peers.replay([CLICKNET, "click"], config))
        if fastclick:
            theirs.append(peers.replay([fastclick], config))
    counts = {run.counts for run in ours + theirs}
    if len(counts) > 1 or 0 in ours[0].counts:
        raise RuntimeError(f"{title}: every run should send the same packets to each output, not {counts}")

    def rate(replays: list[peers.Replay]) -> float:
        return median(run.mpps for run in replays)

    def summary(replays: list[peers.Replay]) -> str:
        start = median(run.seconds_to_start for run in replays)
        return f"{spread([run.mpps for run in replays], 1)} Mpps, {start:.1f} s to start"

    yield Finding(f"{title}, one core: {summary(ours)}")
    if theirs:
        ratio = rate(ours) / rate(theirs)
        yield Finding(
            f"  FastClick: {summary(theirs)}; ours is {ratio:.2f} times as fast; target 1.5", ratio >= 1.5
        )
    elif with_peer:
        yield Finding("  FastClick: set FASTCLICK to its binary")


def firewall(folder: Path, runs: int) -> Iterator[Finding]:
    for count in (10, 1000, 10_000):
        random = Random(count)
        sites = [Network.around(random.randrange(1 << 24, 224 << 24), 16) for _ in range(24)]
        rules = [Rule.drawn(random, sites) for _ in range(count - 1)]
        lines = [f"{random.choice(['allow', 'allow', 'deny'])} {rule.pattern()},\n" for rule in rules]
        flows = [random.choice(rules).flow(random) for _ in range(TRACE)]
        middlebox = f"box :: IPFilter({''.join(lines)}deny all)"
        yield from compare(f"{count:,} rules", folder, runs, middlebox, 1, flows, with_peer=count <= 1000)


def nat(folder: Path, runs: int) -> Iterator[Finding]:
    random, count, public = Random(1), 100_000, IPv4Address("198.51.100.1")
    inside, outside = Network(10 << 24, 16), Network(64 << 24, 2)
    # No two flows have one server, so each keeps its port, and its replies are known beforehand.
    servers = random.sample(range(outside.address, outside.address + (1 << 29)), count)
    requests = [
        Flow(
            random.choice([TCP, TCP, TCP, UDP]),
            inside.host(random),
            server,
            random.randrange(1024, 65536),
            random.choice(SERVICES),
        )
        for server in servers
    ]
    replies = [
        Flow(flow.protocol, flow.destination, int(public), flow.destination_port, flow.source_port)
        for flow in requests
    ]
    flows = requests + random.choices(requests + replies, k=TRACE - count)
    middlebox = f"box :: IPRewriter(pattern {public} 1024-65535 - - 0 1)"
    yield from compare(f"{count:,} flows, both ways", folder, runs, middlebox, 2, flows)


def router(folder: Path, runs: int) -> Iterator[Finding]:
    random, count, outputs = Random(1), 1_000_000, 4
    # Roughly the lengths in the Internet's table, with a few longer ones.
    shares = {12: 1, 16: 13, 18: 14, 19: 25, 20: 45, 21: 52, 22: 120, 23: 105, 24: 615, 28: 5, 32: 5}
    networks: dict[Network, None] = {}
    while len(networks) < count:
        for length in random.choices(list(shares), list(shares.values()), k=count - len(networks)):
            networks[Network.around(random.randrange(1 << 24, 224 << 24), length)] = None
    gateways = [f"10.0.{number % outputs}.{number + 1} {number % outputs}" for number in range(64)]
    routes = ",\n".join(f"{network} {random.choice(gateways)}" for network in sorted(networks))
    flows = [
        Flow(UDP, 10 << 24, net.host(random), 1024, 53) for net in random.choices(list(networks), k=TRACE)
    ]
    # This class is FastClick's fastest by far. There it refuses these routes unless they are sorted.
    middlebox = f"DecIPTTL -> box :: DirectIPLookup({routes})"
    yield from compare(f"{count:,} prefixes", folder, runs, middlebox, outputs, flows)


MIDDLEBOX_WORKLOADS: dict[str, Callable[[Path, int], Iterator[Finding]]] = {
    "firewall": firewall,
    "nat": nat,
    "router": router,
}
