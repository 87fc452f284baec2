"""Linux's own programs across Click nodes."""

import re
from pathlib import Path

import pytest
from machine import needs, output, until
from pcap import FAULTY, tshark

NAT = """
nodes:
  client: linux
  server: {kind: linux, run: python3 -m http.server 80, ready: curl -s localhost}
  r1..r2: router
  nat:
    kind: router
    forward: |
      { input -> IPClassifier(src net eth0:ipnet, -)[0, 1]
          => [0, 1]IPRewriter(pattern 198.51.100.1 1024-65535 - - 0 0, drop) -> output }
    advertise: [198.51.100.1/32]
links:
  - {endpoints: [client, nat], routed: false}
  - chain: [nat, r1, r2, server]
  - {link: r1 -- r2, loss: 0.5%, delay: 100us}
"""


def test_a_download_crosses_routers_a_nat_and_a_lossy_link(real, blob):
    needs("curl")
    digest, lab = blob(100_000_000), real(NAT)
    with lab.capture("server:eth0", "server.pcap") as capture:
        assert output(lab["client"], "curl -sS http://server/blob | sha256sum") == digest
    until(lambda: any(line.text.startswith("198.51.100.1 ") for line in lab.logs("server").lines))
    assert sum(drop.packets for drop in lab.stats().drops if drop.reason == "loss") > 200
    assert capture.stop().packets > 100_000_000 / 1460 / 2
    assert tshark("server.pcap", "frame.number", only=f"frame.len > 1514 or {FAULTY}") == []
    for name in ("blob", "server.pcap"):
        Path(name).unlink()


def test_a_corrupted_segment_is_not_joined_to_sound_ones(real, blob):
    needs("curl", "nstat")
    digest, lab = blob(10_000_000), real(NAT.replace("loss: 0.5%", "corrupt: 1%"))
    assert output(lab["client"], "curl -sS http://server/blob | sha256sum") == digest
    assert int(output(lab["client"], "nstat -as TcpInCsumErrors").split()[2]) > 20


NARROW = """
ipv6: true
nodes: {a: linux, b: linux, r1..r3: router}
links:
  - chain: [a, r1..r3, b]
  - {link: r1 -- r2, mtu: 1400}
  - {link: r2 -- r3, mtu: 1300}
"""


@pytest.mark.parametrize(("flag", "headers"), [("-4", 28), ("-6", 48)])
def test_ping_traceroute_and_the_path_mtu(real, flag, headers):
    needs("ping", "traceroute", "ip")
    a = real(NARROW)["a"]
    hops = re.findall(r"(?m)^ *\d+ +(\S+)", output(a, f"traceroute {flag} -q1 -N1 b"))
    assert hops == ["r1", "r2", "r3", "b"]

    def ping(size):
        result = a.exec(f"ping {flag} -n -c1 -W5 -Mdo -s{size - headers} b")
        return result.exit, re.findall(r"(?:mtu|ttl) ?[=:] ?(\d+)", result.stdout + result.stderr)

    assert ping(1300) == (0, ["61"])
    assert [ping(size) for size in (1401, 1400, 1300)] == [(1, ["1400"]), (1, ["1300"]), (0, ["61"])]
    assert ping(1301) == (1, ["1300"])
    # Each side fragments for itself, once it has been told.
    until(lambda: a.exec(f"ping {flag} -c1 -W0.2 -s4000 b").ok)


@pytest.mark.parametrize("flag", ["-4", "-6"])
def test_tcp_finds_the_path_mtu(real, blob, flag):
    needs("curl")
    serving = 'b: {kind: linux, run: "python3 -m http.server -b :: 80", ready: curl -s localhost}'
    digest, lab = blob(3_000_000), real(NARROW.replace("b: linux", serving))
    with lab.capture("a:eth0", "a.pcap"):
        assert output(lab["a"], f"curl {flag} -sS http://b/blob | sha256sum") == digest
    assert max(int(row[0]) for row in tshark("a.pcap", "frame.len")) == 1314
    assert tshark("a.pcap", "frame.number", only=FAULTY) == []


BIRD = """
log stderr all;
router id %s;
protocol device { scan time 1; }
protocol direct { ipv4; ipv6; }
protocol kernel { ipv4 { export where source != RTS_DEVICE; }; }
protocol kernel { ipv6 { export where source != RTS_DEVICE; }; }
"""
RUN_BIRD = (
    "kind: linux, router: true, run: bird -f -c $i.conf -s /run/bird, ready: birdc -s /run/bird show status"
)


def test_bird_exchanges_rip_routes_with_our_routers(real, write):
    needs("bird")
    speaker = 'protocol rip %s { %s { import all; export all; }; interface "eth*" { update time 1; }; }\n'
    write(BIRD % "1.1.1.1" + speaker % ("", "ipv4") + speaker % ("ng", "ipv6"), "1.conf")
    lab = real(f"""
        routing: rip
        ipv6: true
        rip: {{update: 1s}}
        nodes: {{h1..h2: host, r1..r2: router, b1..b1: {{{RUN_BIRD}}}}}
        links: [chain: [h1, r1, b1, r2, h2]]
    """)
    for ipv6 in (False, True):
        until(lambda ipv6=ipv6: lab.ping("h1", "h2", count=1, ipv6=ipv6).received)
        assert [hop.node for hop in lab.traceroute("h1", "h2", count=1, ipv6=ipv6).hops] == [
            "r1",
            "b1",
            "r2",
            "h2",
        ]
    assert "10.0.3.0/24 via 10.0.2.2 dev eth1 proto bird" in output(lab["b1"], "ip route")
    assert re.search(r"(?m)^10.0.3.0/24 3 .*10.0.1.2", lab["r1"].read("rip.table"))


def test_two_birds_speak_ospf_and_bgp_across_a_switch(real, write):
    needs("bird")
    for own, other in ((1, 2), (2, 1)):
        protocols = f"""
            protocol static {{ ipv4; route 203.0.113.{own}/32 blackhole; }}
            protocol ospf {{ ipv4; area 0 {{ interface "eth*" {{ hello 1; wait 2; retransmit 2; }}; }}; }}
            protocol bgp {{
                local as 6500{own}; neighbor 10.0.0.{other} as 6500{other}; connect delay time 1;
                ipv4 {{ import all; export where source = RTS_STATIC; }};
            }}
        """
        write(BIRD % f"1.1.1.{own}" + protocols, f"{own}.conf")
    lab = real(f"""
        routing: none
        arp: dynamic
        nodes: {{b1..b2: {{{RUN_BIRD}}}, lan: switch, h1..h2: {{routes: [{{to: default, via: b$i}}]}}}}
        links: [lan -- b1..b2, b1..b2 -- h1..h2]
    """)
    until(lambda: lab.ping("h1", "h2", count=1).received)
    assert "Full/" in output(lab["b1"], "birdc -s /run/bird show ospf neighbors")
    until(lambda: "203.0.113.2 via 10.0.0.2" in output(lab["b1"], "ip route"))
    assert "Established" in output(lab["b2"], "birdc -s /run/bird show protocols")
