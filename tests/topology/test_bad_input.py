"""Bad input is named by file, line and cause."""

import pytest

from clicknet.errors import InputError
from clicknet.topology import Topology

# Lines 1 to 5. Each case adds line 6, or lines 6 and 7.
NODES = "nodes:\n  h1..h2: host\n  r1: router\n  lan: switch\n  fw: {click: Idle}\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("node: {}", "unknown key 'node'; did you mean 'nodes'?"),
        ("version: 2", "this clicknet reads version 1, and the file is 2"),
        ("name: ../up", "name: '../up' cannot name a lab, as it holds a '/' or starts with a '.'"),
        ("seed: [1]", "seed takes one value, not a list"),
        ("seed:", "seed needs a value"),
        ("seed: $SEED", "$SEED is not declared in params"),
        ("seed: !!int 1", "YAML tags such as 'tag:yaml.org,2002:int' are not allowed"),
        ("seed: *nowhere", "the alias *nowhere names no finished anchor before it"),
        ("seed: \x07", "the character U+0007 is not allowed"),
        ("links: [h1 -- r1", "not valid YAML: did not find expected ',' or ']'"),
        ("links: h1 -- r1", "links takes a list, not 'h1 -- r1'"),
        ("pool: 10.0.0.1/8", "pool: 10.0.0.1/8 has bits set beyond its prefix; did you mean 10.0.0.0/8?"),
        ("base: rign,4", "unknown generator 'rign'; did you mean 'ring'?"),
        ("base: tree,3", "the generator 'tree,3': write it as tree,DEPTH,FANOUT"),
        ("base: tree,99,99", "the generator 'tree,99,99': a topology has at most 100,000 nodes"),
        ("base: gone.gml", "cannot read 'gone.gml': no such file or directory"),
        ("base: lab.yaml", "base takes a generator or another program's file, not 'lab.yaml'"),
        ("defaults: {node: {kind: ruter}}", "unknown kind 'ruter'; did you mean 'router'?"),
        ("  r1: host", "the key 'r1' is repeated; it is on line 3 too"),
        ("  h2: host", "there is already a node named 'h2' (line 2)"),
        ("  a b: host", "node: 'a b' is not a node name"),
        ("  a9..a1: host", "node: the range 'a9..a1' runs backwards"),
        ("  a1..b9: host", "node: the ends of the range 'a1..b9' must differ in just one number"),
        ("  a1..a99999999999: host", "node: the range 'a1..a99999999999' has more than 100,000 nodes"),
        ("  a: {kind:host}", "unknown key 'kind:host'; put a space after the colon"),
        ("  a: click", "a click node needs 'config' (a path) or 'click' (the text)"),
        ("  a: {forward: Counter}", "'forward' is for a router node, and this is a host node"),
        (
            "  a: {config: lab.yml}",
            "cannot read 'lab.yml': no such file or directory; did you mean 'lab.yaml'?",
        ),
        ("  a: {config: Idle -> Discard}", "config takes a path; put Click text under the key 'click'"),
        ("  a: {config: lab.yaml, click: Idle}", "give config or click, not both"),
        ("  a: {addresses: 10.0.0.1}", "address: '10.0.0.1' needs a prefix length, such as 10.0.0.1/24"),
        ("  a: {addresses: 10.0.0.255/24}", "address: 10.0.0.255/24 is the broadcast address of its subnet"),
        ("  a: {addresses: 10.0.$i.1/24}", "$i is the number in a range"),
        ("  a1..a300: {addresses: 10.0.$i.1/24}", "address: '10.0.256.1' is not an IPv4 address"),
        ("  a: {addresses: {eth1: 10.0.0.1/24}}", "no link uses a:eth1"),
        ("  a: {macs: 01:00:00:00:00:01}", "mac: 01:00:00:00:00:01 is a multicast address"),
        (
            "  a1..a9: {macs: 02:00:00:00:00:01}",
            "a2:eth0 cannot have 02:00:00:00:00:01: a1:eth0 has it (line 6)",
        ),
        ("  a: {params: {X: 'h11:eth0:ip'}}", "unknown node 'h11'; did you mean 'h1'?"),
        ("  a: {params: {X: 'h1:eth1:ip'}}", "h1 has no eth1"),
        ("  a: {routes: [{to: default}]}", "a route needs both 'to' and 'via'"),
        ("  a: {routes: [{to: default, via: r1}]}", "via: r1 "),
        ("  a: {routes: [{to: default, via: 192.0.2.1}]}", "via: 192.0.2.1 is on none of a's subnets"),
        ("  a: {kind: router, run: ls}", "'run' is for a host or linux node, and this is a router node"),
        ("  a: {kind: linux, run: ' '}", "run needs a command"),
        ("  a: {kind: linux, run: [ls]}", "run takes one value, not a list"),
        ("  a: {kind: linux, root: gone}", "root: there is no folder 'gone'"),
        ("  a: {kind: linux, mounts: ['gone:/x']}", "mounts: there is no file or folder 'gone'"),
        ("  a: {kind: linux, mounts: ['.:x']}", "mounts: '.:x' is not SOURCE:TARGET"),
        ("  a: {kind: linux, backend: xen}", "linux nodes run in the fabric"),
        ("  a: {kind: external, tap: t, interface: e}", "an external node needs 'netmap', "),
        ("  a: {kind: external, tap: 'tap%d'}", "tap: 'tap%d' cannot name an interface"),
        ("  a: {kind: external, interface: e, addresses: 192.0.2.1/24}", "'addresses' on an external node"),
        ("  a: {kind: external, vxlan: 192.0.2.1}", "vxlan needs 'vni' and 'remote'"),
        ("  a: {kind: external, vxlan: {vni: 1, remote: far}}", "remote: 'far' is not an address"),
        (
            "  a: {kind: external, vxlan: {vni: 1, remote: '::1', local: 127.0.0.1}}",
            "vxlan: local and remote",
        ),
        ("traffic: [{type: exec, node: h1}]", "exec needs 'run'"),
        ("links: [h1 -- R1]", "unknown node 'R1'; did you mean 'r1'?"),
        ("links: [h1 - r1]", "a link has two ends, written like h1 -- r1"),
        ("links: [h1 -- h1]", "cannot link h1 to itself"),
        ("links: [h1:wlan0 -- r1]", "endpoint: 'wlan0' is not an interface"),
        ("links: [r1:eth0 -- h1..h2]", "r1:eth0 is already used by r1 -- h1 (line 6)"),
        ("links: [{chain: [h1]}]", "a chain needs at least two nodes"),
        ("links: [{star: [h1..h2, r1]}]", "a star starts with its centre, which is one node"),
        ("links: [{rate: 1Gbit}]", "a link takes exactly one of endpoints, chain, star, link"),
        (
            "links: [{h1 -- r1: {rate: 1Gbit}}]",
            "write a link with settings like {endpoints: [a, b], rate: 1Gbit}",
        ),
        ("links: [{link: h1 -- r1, cost: 2}]", "there is no link h1 -- r1 to amend"),
        ("links: [{endpoints: [h1..h2, r1], name: up}]", "the name 'up' would go to several links"),
        ("links: [{endpoints: [h1, r1], mtu: 9001}]", "mtu: 9001 is not between 68 and 9000"),
        ("links: [{endpoints: [h1, r1], reverse: {cost: 2}}]", "unknown key 'cost'"),
        ("links: [{endpoints: [h1, r1], qdisc: codl}]", "unknown qdisc 'codl'; did you mean 'codel'?"),
        ("links: [{endpoints: [h1, r1], qdisc: {target: 1ms}}]", "qdisc needs a type"),
        (
            "links: [{endpoints: [h1, r1], qdisc: {type: red, min: 9, max: 3}}]",
            "qdisc: min must be below max",
        ),
        (
            "links: [{endpoints: [h1, r1], burst_loss: {p: 1%}}]",
            "burst_loss takes loss and length, or p and r",
        ),
        ("links: [{endpoints: [h1, r1], burst_loss: 90%}]", "burst_loss: bursts of 5 frames cannot lose"),
        ("links: [{endpoints: [h1, r1], trace: gone}]", "cannot read 'gone': no such file or directory"),
        ("events: [{at: 1s}]", "an event takes a link or a node"),
        ("events: [{node: h1, state: down}]", "an event needs 'at', its time"),
        ("events: [{at: 1s, node: h1}]", "an event on a node takes either 'state' or 'write'"),
        ("events: [{at: 1s, node: h11, state: down}]", "unknown node 'h11'; did you mean 'h1'?"),
        ("traffic: [{type: tcp, from: h1, to: h2, bytes: 1, duration: 1s}]", "give bytes or duration"),
        (
            "traffic: [{type: udp, from: h1, to: h2, pattern: poisson}]",
            "with 'pattern' the traffic needs a rate",
        ),
        ("traffic: [{type: ping, from: h1}]", "ping needs 'to'"),
        ("traffic: [{type: ping, from: lan, to: h1}]", "lan cannot send ping traffic: it is a switch"),
        ("traffic: [{type: udp, from: h1, to: fw}]", "fw cannot receive udp traffic: it has no address"),
        (
            "traffic: [{type: udp, from: h1, to: 'h2:eth0'}]",
            "to: 'h2:eth0' is an interface; its address is h2:eth0:ip",
        ),
        (
            "traffic: [{type: udp, from: h1, to: h2, count: 1, duration: 1s}]",
            "give count or duration, not both",
        ),
        (
            "traffic: [{type: udp, from: h1, to: h2, size: 65, payload: é}]",
            "this payload needs a size of at least 66",
        ),
        ("traffic: [{type: udp, from: h1, to: h2, expect: {received_by.h22: 0}}]", "unknown node 'h22'"),
        ("traffic: [{type: pingall, size: 63}]", "size: 63 is not between 64 and 9018"),
        ("traffic: [{type: pingall, after: warmup}]", "unknown traffic name 'warmup'"),
        (
            "traffic: [{type: pingall, name: a}, {type: pingall, name: a}]",
            "there is already traffic named 'a'",
        ),
        (
            "traffic: [{type: pingall, name: a, after: b}, {type: pingall, name: b, after: a}]",
            "'after' forms a cycle: 'a' waits for itself",
        ),
        (
            "traffic: [{type: read, node: fw, handler: c.count, name: a}, {type: pingall, after: a}]",
            "nothing comes after 'a', a read with no start or after",
        ),
    ],
)
def test_one_mistake_gives_one_error(errors, line, message):
    (error,) = errors(f"{NODES}{line}\n")
    assert error.startswith(f"lab.yaml:6: {message}")


def test_all_problems_come_at_once_in_order(errors):
    assert errors("""
        nodes:
          h1: {addresses: 10.0.0.1/24}
          h2: {addresses: 10.0.0.1/24}
          r1: ruter
        links:
          - h1:eth0 -- r1
          - h1:eth0 -- h2
          - endpoints: [h2, r1]
            delay: 5
            rat: 1Gbit
        traffic:
          - {type: ping, from: h1, to: h22}
    """) == [
        "lab.yaml:3: h2:eth0 cannot have 10.0.0.1: h1:eth0 has it (line 2)",
        "lab.yaml:4: unknown kind 'ruter'; did you mean 'router'?",
        "lab.yaml:7: h1:eth0 is already used by h1 -- r1 (line 6)",
        "lab.yaml:9: delay: '5' needs a unit, such as 5ms or 5s",
        "lab.yaml:10: unknown key 'rat'; did you mean 'rate'?",
        "lab.yaml:12: unknown node 'h22'; did you mean 'h2'?",
    ]


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (b"", "lab.yaml:1: the topology is empty; it needs 'nodes' or 'base'"),
        (b"- a\n", "lab.yaml:1: a topology file takes a mapping of `key: value`, not a list"),
        (b"\x7fELF\x02\x01\x00\x00", "lab.yaml: cannot read this file: it is not a text file"),
        (b"base: ring,3\n---\nbase: ring,4\n", "lab.yaml:3: a topology file holds only one document"),
        (b"nodes:\n" + b"- " * 200_000, "lab.yaml:2: values are nested more than 32 deep"),
        (b"nodes: &a {b: *a}", "lab.yaml:1: the alias *a names no finished anchor before it"),
    ],
    ids=["empty", "list", "binary", "two documents", "deep", "recursive"],
)
def test_files_that_are_no_topology(errors, content, error):
    assert errors(content) == [error]


def test_a_click_configuration_is_named_as_one(errors):
    assert errors("base :: Idle -> Discard;", "a.click")[0].startswith(
        "a.click: this is a Click configuration"
    )


def test_syntax_errors_come_with_a_hint(errors):
    assert "no-break space" in errors("seed:\N{NO-BREAK SPACE}1\nbase: ring,3")[0]
    assert errors('{"seed": 1,\n// why\n"base": "ring,3"}')[0].endswith("a comment starts with #")
    assert errors("```yaml\nbase: ring,3\n```")[0].endswith("remove the Markdown fence")
    assert errors(b"nodes:\n\ta: host\n")[0].endswith("indent with spaces, not tabs")
    assert errors("expect: {bps: >= 1Gbit}")[0].endswith('put a comparison in quotes, like ">= 1Gbit"')


def test_an_alias_bomb(errors):
    lines = ["a0: &a0 x"] + [f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]" for n in range(20)]
    assert errors("\n".join(lines)) == ["lab.yaml:8: aliases expand to more than 5,000,000 values"]


def test_a_missing_file_and_a_directory(write):
    write("base: ring,3", "labs/ring.yaml")
    with pytest.raises(InputError, match=r"^labs/rnig.yaml: .*no such file.*did you mean 'labs/ring.yaml'"):
        Topology.load("labs/rnig.yaml")
    with pytest.raises(InputError, match=r"^labs: cannot read this file: is a directory$"):
        Topology.load("labs")


def test_an_undeclared_override(errors):
    assert errors("params: {QUEUE: 1}\nbase: ring,3", QUEU=2) == [
        "lab.yaml: the topology declares no parameter 'QUEU'; did you mean 'QUEUE'?"
    ]


def test_traffic_errors_name_the_line_of_the_key(errors):
    assert errors("""
        base: single,2
        traffic:
          - type: ping
            from: s1
            to: h22
          - type: udp
            from: h1
            to: h2
            size: 1519
    """) == [
        "lab.yaml:4: s1 cannot send ping traffic: it is a switch",
        "lab.yaml:5: unknown node 'h22'; did you mean 'h2'?",
        "lab.yaml:9: size 1519 is too large for the links of h1: an MTU of 1500 allows a size of 1518",
    ]


def test_ranges_cannot_multiply_beyond_the_limit_on_links(errors):
    ranges = "a1..a5000, " * 20_000
    assert errors(f"nodes: {{a1..a5000: }}\nlinks: [chain: [{ranges}]]") == [
        "lab.yaml:2: a topology has at most 500,000 links"
    ]
