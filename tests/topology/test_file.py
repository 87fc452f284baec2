"""What a topology file means."""

import json

import pytest

from clicknet.errors import Place
from clicknet.plan import builtin


def pairs(topology):
    return [" ".join(link.endpoints) for link in topology.links]


def test_the_whole_plan_of_a_small_lab(plan):
    ways = [{"rate_bps": 10**9, "mtu": 9000}, {"rate_bps": 10**9, "mtu": 1400, "queue": {"bytes": 64_000}}]
    assert plan("""
        seed: 7
        arp: Dynamic
        nodes:
          a: {routes: [{to: default, via: r}]}
          r: {kind: ROUTER, advertise: [192.0.2.1]}
        links:
          - {endpoints: [a, r], cost: 3, routed: no, rate: 1Gbit, mtu: 9000,
             reverse: {mtu: 1400, queue: 64kB}}
    """) == {
        "name": "lab",
        "seed": 7,
        "routing": "static",
        "arp": "dynamic",
        "reroute": False,
        "ecmp": True,
        "configs": [
            {"file": "<host>", "line": 1, "text": builtin.node_config(builtin.Design(False, (9000,)))},
            {"file": "<router>", "line": 1, "text": builtin.node_config(builtin.Design(True, (1400,)))},
        ],
        "nodes": [
            {
                "name": "a",
                "kind": "host",
                "config": 0,
                "params": {},
                "interfaces": [{"mac": "02:00:00:01:00:00", "addresses": ["10.0.0.1/24"]}],
                "routes": [{"to": "0.0.0.0/0", "port": 0, "via": "10.0.0.2"}],
                "advertise": [],
            },
            {
                "name": "r",
                "kind": "router",
                "config": 1,
                "params": {},
                "interfaces": [{"mac": "02:00:00:02:00:00", "addresses": ["10.0.0.2/24"]}],
                "routes": [],
                "advertise": ["192.0.2.1/32"],
            },
        ],
        "links": [
            {
                "name": "a -- r",
                "ends": [[0, 0], [1, 0]],
                "segment": 0,
                "cost": 3,
                "routed": False,
                "blocked": False,
                "ways": ways,
            }
        ],
    }


def test_yaml_does_not_retype_text(plan):
    nodes = plan("""
        nodes:
          no: {macs: {eth0: 52:54:00:12:34:56}, params: {A: 010, B: no, C: 1e3, D: null}}
          010:
          null: host
          host: router
        links: [no -- 010, {chain: [010, null, host]}]
    """)["nodes"]
    assert [node["name"] for node in nodes] == ["no", "010", "null", "host"]
    assert nodes[0]["interfaces"][0]["mac"] == "52:54:00:12:34:56"
    assert nodes[0]["params"] == {"A": "010", "B": "no", "C": "1e3", "D": "null"}


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_encodings_and_line_ends(plan, encoding, newline):
    text = "name: Zürich\nnodes:\n  a:\n    click: |\n      Idle\n      -> Discard\n"
    result = plan(text.replace("\n", newline).encode(encoding))
    assert result["name"] == "Zürich"
    assert (result["configs"][0]["line"], result["configs"][0]["text"]) == (5, "Idle\n-> Discard\n")


@pytest.mark.parametrize("style", [{"indent": "\t"}, {"separators": (",", ":")}])
def test_json(load, style):
    document = {"name": "\N{ROCKET}", "nodes": {"a": None, "b": "hub"}, "links": [["a", "b"]], "ipv6": False}
    topology = load(json.dumps(document, **style), "lab.json")
    assert (topology.name, pairs(topology)) == ("\N{ROCKET}", ["a b"])


def test_anchors_and_merges(plan):
    links = plan("""
        nodes: {a: &kind router, b: *kind}
        links:
          - &slow {endpoints: [a, b], rate: 1Mbit, delay: 1ms}
          - {delay: 2ms, <<: *slow}
    """)["links"]
    assert links[1]["ways"][0] == {"rate_bps": 10**6, "delay_ns": 2 * 10**6}
    assert [link["name"] for link in links] == ["a -- b", "a -- b (2)"]


def test_ranges(load):
    topology = load("nodes: {h08..h10: , r9..10: , p1a..p2a: , x1y1..x1y2: }")
    assert list(topology.nodes) == ["h08", "h09", "h10", "r9", "r10", "p1a", "p2a", "x1y1", "x1y2"]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("a1..a2 -- b1..b2", ["a1 b1", "a2 b2"]),
        ("a1..a2 -- b1", ["a1 b1", "a2 b1"]),
        ("b1 -- a1..a2", ["b1 a1", "b1 a2"]),
        ("a1--b1", ["a1 b1"]),
        ("x--y -- b1", ["x--y b1"]),
        ("chain: [b1, a1..a2, b2]", ["b1 a1", "a1 a2", "a2 b2"]),
        ("star: [b1, a1..a2, b2]", ["b1 a1", "b1 a2", "b1 b2"]),
        ("endpoints: a1 -- b2", ["a1 b2"]),
    ],
)
def test_link_forms(load, entry, expected):
    assert pairs(load(f"nodes: {{a1..a2: , b1..b2: , x--y: }}\nlinks:\n- {entry}")) == expected


def test_params_and_the_range_index(plan):
    text = """
        params: {N: 2, LAST: h0$N, RATE: 1Mbit}
        nodes:
          r: router
          h01..$LAST: {addresses: 192.168.$i.1/24, params: {PRICE: $$i}}
        links:
          - {endpoints: [r, h01..$LAST], name: up$i, rate: $RATE, delay: "${i}ms"}
    """
    result = plan(text, N=3, RATE="2Mbit")
    assert result["nodes"][3]["interfaces"][0]["addresses"] == ["192.168.3.1/24"]
    assert result["nodes"][3]["params"] == {"PRICE": "$i"}
    assert result["links"][2]["name"] == "up3"
    assert result["links"][2]["ways"][1] == {"rate_bps": 2_000_000, "delay_ns": 3_000_000}


def test_params_in_inline_click(plan):
    result = plan("""
        params: {Q: 5, OWN: 1, DEFINED: 2, FORMAL: 3, PEER: "h:eth0:ip"}
        nodes:
          h: host
          c7..c7:
            params: {OWN: 9}
            click: define($DEFINED 0); { $FORMAL | X($FORMAL) }; Y($Q, ${Q}0, $i, $ip, $OWN, $PEER)
    """)
    text = "define($DEFINED 0); { $FORMAL | X($FORMAL) }; Y(5, 50, 7, $ip, $OWN, $PEER)"
    assert result["configs"][1]["text"] == text
    assert result["nodes"][1]["params"] == {
        "Q": "5",
        "OWN": "9",
        "DEFINED": "2",
        "FORMAL": "3",
        "PEER": "10.255.255.1",
    }


def test_a_config_file_is_found_beside_the_topology_and_shared(write, plan, tmp_path):
    write("Idle -> Queue($Q);\n", "labs/fw.click")
    text = """
        params: {Q: 5}
        nodes: {a: {config: fw.click}, b: {kind: router, config: ./fw.click, params: {Q: 6}}}
    """
    result = plan(text, "labs/lab.yaml")
    assert result["configs"] == [
        {"file": f"{tmp_path}/labs/fw.click", "line": 1, "text": "Idle -> Queue($Q);\n"}
    ]
    assert [(node["kind"], node["params"]) for node in result["nodes"]] == [
        ("click", {"Q": "5"}),
        ("router", {"Q": "6"}),
    ]


def test_inline_text_knows_its_line(plan, tmp_path):
    configs = plan("""
        nodes:
          a: {click: "Idle"}
          b:
            click: |  # a comment

              Discard
          c:
            kind: router
            forward:
              Counter
    """)["configs"]
    assert [(config["line"], config["text"]) for config in configs[:2]] == [(2, "Idle"), (5, "\nDiscard\n")]
    assert configs[0]["file"] == f"{tmp_path}/lab.yaml"
    assert configs[2]["text"] == builtin.node_config(
        builtin.Design(True, (1500,), ("Counter", Place(f"{tmp_path}/lab.yaml", 10)))
    )


def test_node_defaults_apply_where_they_suit(plan):
    result = plan("""
        defaults: {node: {kind: router, click: Idle, params: {A: 1, B: 2}}}
        nodes: {r: {params: {B: 3}}, h: host, s: switch}
    """)
    summary = [
        (n["kind"], result["configs"][n["config"]]["text"] == "Idle", n["params"]) for n in result["nodes"]
    ]
    assert summary == [
        ("router", True, {"A": "1", "B": "3"}),
        ("host", False, {"A": "1", "B": "2"}),
        ("switch", False, {}),
    ]


def test_entries_amend_the_base_and_win_over_defaults(plan):
    result = plan("""
        base: dumbbell,1
        defaults: {link: {rate: 1Gbit, reverse: {rate: 1Mbit}}}
        nodes: {r1: {forward: Counter}, h2: router, extra: }
        links:
          - {link: bottleneck, rate: 0, cost: 4}
          - {link: r1 -- h1, name: access, reverse: {loss: 1%}}
          - extra -- r2
    """)
    assert [node["kind"] for node in result["nodes"]] == ["host", "router", "router", "router", "host"]
    assert [(link["name"], link["cost"], link["ways"]) for link in result["links"]] == [
        ("access", 1, [{"rate_bps": 10**9, "loss": 0.01}, {"rate_bps": 10**6, "loss": 0.0}]),
        ("h2 -- r2", 1, [{"rate_bps": 10**9}, {"rate_bps": 10**6}]),
        ("bottleneck", 4, [{}, {}]),
        ("extra -- r2", 1, [{"rate_bps": 10**9}, {"rate_bps": 10**6}]),
    ]


def test_amending_parallel_links(plan):
    links = plan("""
        nodes: {a: router, b: router}
        links: [a -- b, b -- a, a -- b, {link: a -- b, cost: 2}, {link: b -- a (2), cost: 3}]
    """)["links"]
    assert {link["name"]: link["cost"] for link in links} == {"a -- b": 2, "b -- a (2)": 3, "a -- b (3)": 2}


def test_values_that_ask_for_nothing_are_accepted(plan):
    result = plan("""
        version: 1
        ipv6: false
        reroute: false
        events: []
        nodes: {a: {backend: local}, b: }
        links: [{endpoints: [a, b], state: up, qdisc: FIFO}]
    """)
    assert result["links"][0]["ways"] == [{"qdisc": {"type": "fifo"}}] * 2


def test_null_leaves_a_key_out_except_where_it_names_a_node(load):
    topology = load("""
        nodes: {null: {forward: null}, b: }
        links: [{endpoints: [null, b], name: null, rate: ~}]
        traffic: [{type: udp, from: null, to: b, payload: null, name: "null"}]
    """)
    (traffic,) = topology.traffic
    assert (topology.links[0].name, traffic.source, traffic.name) == ("null -- b", "null", "null")
    assert traffic.settings["payload"] == ""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["1\n1\n40\n", "1\r\n1\r\n40", " 1 \r1\r\r40\r\r"])
def test_a_trace_however_it_was_saved(write, plan, text, encoding):
    write(text.encode(encoding), "cell.up")
    (link,) = plan("nodes: {a: , b: }\nlinks: [{endpoints: [a, b], trace: cell.up}]")["links"]
    assert link["ways"][0]["trace"]["times_ms"] == [1, 1, 40]


def test_a_faulty_trace_names_its_own_line(write, errors):
    write("1\n5\n4\n", "cell.up")
    assert errors("nodes: {a: , b: }\nlinks: [{endpoints: [a, b], trace: cell.up}]") == [
        "cell.up:3: the times must be in order, and 4 comes after 5"
    ]
