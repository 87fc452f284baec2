"""Interfaces, addresses, routes and loops."""

import json

from clicknet.plan import TrafficResolver, make_plan
from clicknet.topology import Topology
from clicknet.topology.traffic import read_traffic


def addresses(plan):
    return {
        node["name"]: [" ".join(interface["addresses"]) for interface in node["interfaces"]]
        for node in plan["nodes"]
    }


def blocked(plan):
    return [link["name"] for link in plan["links"] if link["blocked"]]


def test_switches_and_click_nodes_extend_a_segment(plan):
    result = plan("""
        nodes: {h1..h3: , r: router, fw: {click: Idle}, lan: switch, alone: }
        links: [{chain: [h1, r, fw, lan]}, lan -- h2..h3]
    """)
    assert [link["segment"] for link in result["links"]] == [0, 1, 1, 1, 1]
    assert addresses(result) == {
        "h1": ["10.0.0.1/24"],
        "h2": ["10.0.1.2/24"],
        "h3": ["10.0.1.3/24"],
        "r": ["10.0.0.2/24", "10.0.1.1/24"],
        "fw": ["", ""],
        "lan": ["", "", ""],
        "alone": ["10.255.255.1/24"],
    }


def test_a_named_interface_is_reserved_and_may_leave_a_gap(plan):
    result = plan("nodes: {r: router, a: , b: , c: }\nlinks: [r -- a, r:eth0 -- b, r:eth3 -- c]")
    assert [link["ends"][0] for link in result["links"]] == [[0, 1], [0, 0], [0, 3]]
    assert addresses(result)["r"] == ["10.0.1.1/24", "10.0.0.1/24", "", "10.0.2.1/24"]


def test_a_given_address_fixes_its_subnet_and_the_pool_avoids_it(plan):
    assert addresses(
        plan("""
            nodes:
              a: {advertise: 10.0.2.0/24}
              r: router
              b: {addresses: {eth0: [10.0.0.1/23, 192.0.2.9/32]}}
              c: {addresses: 172.16.0.0/31}
            links: [a -- r, r -- b, r -- c]
        """)
    ) == {
        "a": ["10.0.3.1/24"],
        "r": ["10.0.3.2/24", "10.0.0.2/23", "172.16.0.1/31"],
        "b": ["10.0.0.1/23 192.0.2.9/32"],
        "c": ["172.16.0.0/31"],
    }


def test_subnets_grow_for_a_large_segment():
    assert addresses(make_plan(Topology.load("single,254")))["h254"] == ["10.0.0.254/24"]
    assert addresses(make_plan(Topology.load("single,255")))["h255"] == ["10.0.0.255/23"]


def test_subnets_shrink_for_a_small_pool(plan, errors):
    assert addresses(plan("base: chain,3\npool: 192.168.0.0/24"))["h2"] == ["192.168.0.194/26"]
    assert addresses(plan("base: chain,63\npool: 192.168.0.0/24"))["h2"] == ["192.168.0.254/30"]
    assert errors("base: chain,64\npool: 192.168.0.0/24") == [
        "lab.yaml:2: the pool 192.168.0.0/24 has no room for 65 automatic subnets; set a larger 'pool'"
    ]


def test_subnets_that_cannot_work(errors):
    def two_hosts(first, second, links):
        nodes = f"nodes:\n a: {{addresses: {first}}}\n b: {{addresses: {second}}}\n r: router\n s: hub\n"
        return errors(f"{nodes}links: {links}")

    assert two_hosts("10.1.0.1/24", "10.2.0.1/24", "[a -- s, b -- s]") == [
        "lab.yaml:3: b:eth0 is in 10.2.0.0/24, but shares a segment with a:eth0 in 10.1.0.0/24 (line 2); "
        "only a router joins two subnets"
    ]
    assert two_hosts("10.1.2.1/24", "10.1.0.1/16", "[a -- r, b -- r]") == [
        "lab.yaml:3: the subnet 10.1.0.0/16 of b:eth0 overlaps 10.1.2.0/24 of a:eth0 (line 2), "
        "which is on another segment"
    ]
    assert two_hosts("10.1.0.1/30", "10.1.0.2/30", "[star: [s, a, b, r]]") == [
        "lab.yaml:2: the subnet 10.1.0.0/30 is too small for the 3 interfaces on it"
    ]


def test_an_automatic_mac_gives_way_to_a_given_one(plan):
    nodes = plan("nodes: {a: , b: {macs: 02-00-00-01-00-00}}")["nodes"]
    assert [node["interfaces"][0]["mac"] for node in nodes] == ["06:00:00:00:00:01", "02:00:00:01:00:00"]


def test_routes_and_references(plan, errors):
    text = """
        params: {VIA: r2}
        base: chain,2
        nodes:
          r1:
            params: {A: "h2:eth0:ip", B: "src net h2:eth0:ipnet or h1:eth0:ip",
                     C: "r2:eth1:eth", D: "eth0:ip"}
            routes:
              - {to: 192.0.2.0/24, via: $VIA}
              - {to: 192.0.2.1, via: 10.0.0.77}
              - {to: default, via: "h1:eth0:ip"}
    """
    node = plan(text)["nodes"][1]
    assert node["params"] == {
        "A": "10.0.2.2",
        "B": "src net 10.0.2.0/24 or 10.0.0.1",
        "C": "02:00:00:03:00:01",
        "D": "eth0:ip",
    }
    assert node["routes"] == [
        {"to": "192.0.2.0/24", "port": 1, "via": "10.0.1.2"},
        {"to": "192.0.2.1/32", "port": 0, "via": "10.0.0.77"},
        {"to": "0.0.0.0/0", "port": 0, "via": "10.0.0.1"},
    ]
    assert errors(text, VIA="h2") == ["lab.yaml:8: via: h2 is not a neighbour of r1"]
    assert errors(text, VIA="10.0.1.1") == ["lab.yaml:8: via: 10.0.1.1 is r1's own address"]


def test_a_loop_of_switches_is_cut_far_from_the_root(plan):
    result = plan("nodes: {s1..s2: switch, s3: hub}\nlinks: [chain: [s1..s3, s1]]")
    assert blocked(result) == ["s2 -- s3"]
    assert [result["configs"][node["config"]]["text"].split(";")[0] for node in result["nodes"]] == [
        "switch :: ValeSwitch",
        "switch :: ValeSwitch(BLOCKED 1)",
        "hub :: ValeHub(BLOCKED 0)",
    ]


def test_the_tree_follows_cost(plan):
    text = "nodes: {s1..s3: switch}\nlinks: [chain: [s1..s3, s1], {link: s1 -- s2, cost: 3}, s2 -- s3]"
    assert blocked(plan(text)) == ["s1 -- s2", "s2 -- s3 (2)"]


def test_links_through_click_nodes_are_kept_first(plan):
    nodes = "nodes: {s1..s2: switch, c1..c2: {click: Idle}}\n"
    assert blocked(plan(nodes + "links: [s1 -- s2, chain: [s1, c1, c2, s2]]")) == ["s1 -- s2"]
    assert blocked(plan(nodes + "links: [chain: [s1, c1, s2, c2, s1]]")) == ["c2 -- s1"]
    assert blocked(plan(nodes + "links: [c1 -- c2, c1 -- c2, c1 -- s1]")) == []


def test_a_torus_becomes_a_tree_and_a_ring_of_routers_stays_whole():
    assert len(blocked(make_plan(Topology.load("torus,4,5")))) == 2 * 20 - 19
    assert blocked(make_plan(Topology.load("ring,5"))) == []


def test_traffic_is_resolved_against_a_plan_that_went_through_json(load):
    topology = load("""
        base: chain,1
        traffic:
          - {type: Ping, from: h1, to: h2, after: flow, start: 1s}
          - {type: udp, name: flow, from: h2, to: "r1:eth1:ip", rate: 10kpps, count: 5, payload: " hi "}
          - {type: pingall, timeout: 2s}
          - {type: read, node: r1, handler: c.count}
    """)
    untimed = {"start_ns": None, "after": None, "timeout_ns": None}
    ping = {"count": 3, "interval_ns": 10**8, "size": 102, "ttl": 255, "ipv6": False}
    udp = {
        "size": {"fixed": 1518},
        "ttl": 255,
        "port": 5001,
        "flows": 1,
        "payload": " hi ",
        "rate": {"pps": 10_000.0},
    }
    udp |= {"pattern": "constant", "on_ns": None, "off_ns": None, "ipv6": False}
    assert TrafficResolver(json.loads(json.dumps(make_plan(topology)))).resolve(topology.traffic) == [
        {"type": "ping", "from": 0, "to": {"node": 2}, **untimed, "start_ns": 10**9, "after": 1, **ping},
        {
            "type": "udp",
            "from": 2,
            "to": {"address": "10.0.1.1"},
            **untimed,
            **udp,
            "count": 5,
            "duration_ns": None,
        },
        {"type": "pingall", **untimed, "timeout_ns": 2 * 10**9, "size": 102, "ipv6": False},
        {"type": "read", "from": 1, **untimed, "handler": "c.count"},
    ]


def test_udp_runs_for_a_second_as_fast_as_it_can():
    settings = read_traffic({"type": "udp", "from": "a", "to": "b", "count": None}).settings
    assert (settings["rate"], settings["duration_ns"], settings["count"]) == ("max", 10**9, None)


def test_size_must_fit_a_link_of_the_source(plan, errors):
    text = """
        params: {SIZE: 2018}
        nodes: {a: , b: }
        links: [{endpoints: [a, b], mtu: 2000, reverse: {mtu: 9000}}]
        traffic: [{type: udp, from: a, to: b, size: $SIZE}]
    """
    assert plan(text)["links"][0]["ways"][0] == {"mtu": 2000}
    assert errors(text, SIZE=2019) == [
        "lab.yaml:4: size 2019 is too large for the links of a: an MTU of 2000 allows a size of 2018"
    ]
