"""The built-in host and router, with planned routes."""

import heapq
import itertools
import random

import pytest

from clicknet import Lab, Topology


def path(lab, source, to):
    return [hop.node for hop in lab.traceroute(source, to, count=1).hops]


def test_new_york_to_seattle_on_abilene(zoo):
    for file in ("Abilene.graphml", "Abilene.gml"):
        with Lab(Topology.load(zoo / file), clock="virtual") as lab:
            assert round(lab.ping("New-York", "Seattle").latency_us.mean / 1000, 1) == 46.7
            assert path(lab, "New-York", "Seattle") == [
                "Chicago",
                "Indianapolis",
                "Kansas-City",
                "Denver",
                "Seattle",
            ]


@pytest.mark.parametrize(
    ("file", "pairs"), [("Kdl.graphml", 567_762), ("Cogentco.gml", 197 * 196), ("Geant2012.graphml", 40 * 39)]
)
def test_all_pairs_of_a_carrier_answer(zoo, file, pairs):
    with Lab(Topology.load(zoo / file), clock="virtual") as lab:
        result = lab.run()
    assert (result.traffic[0].sent, result.traffic[0].received, result.drops) == (pairs, pairs, [])


@pytest.mark.parametrize("arp", ["static", "dynamic"])
@pytest.mark.parametrize(
    ("base", "members"),
    [
        ("single,300", 300),
        ("linear,5", 5),
        ("tree,3,3", 27),
        ("torus,4,4", 16),
        ("ring,9", 9),
        ("grid,5,4", 20),
        ("fattree,4", 36),
    ],
)
def test_all_pairs_of_each_generator_answer(run, base, members, arp):
    result = run(f"base: {base}\narp: {arp}")
    assert (result.traffic[0].received, result.drops) == (members * (members - 1), [])


def test_pingall_loses_nothing_to_its_own_load(run):
    result = run("""
        base: dumbbell,20
        arp: dynamic
        links: [{link: bottleneck, rate: 128kbit, queue: 8}]
    """)
    assert (result.traffic[0].received, result.drops) == (42 * 41, [])


@pytest.mark.parametrize(("arp", "first_ms", "queries"), [("static", 4, "0"), ("dynamic", 8, "1")])
def test_only_dynamic_arp_costs_the_first_packet_a_round_trip_a_link(start, arp, first_ms, queries):
    lab = start(f"base: chain,1\narp: {arp}\ndefaults: {{link: {{delay: 1ms}}}}")
    there = lab.perf("h1", "h2", count=1)
    assert there.latency_us.max == (first_ms - 2) * 1000
    assert lab["h1"].read("eth0/link/arp.queries") == queries
    assert lab.perf("h1", "h2", count=1).latency_us.max == 2000


def test_an_unreachable_pair_counts_as_lost(run):
    (entry,) = run("nodes: {a: router, b: router, c: router}\nlinks: [a -- b]").traffic
    assert (entry.sent, entry.received) == (6, 2)
    assert entry.unreachable == [["a", "c"], ["b", "c"], ["c", "a"], ["c", "b"]]


def test_an_address_that_nobody_has_is_given_up_on(start):
    lab = start("single,2")
    assert lab.ping("h1", "10.0.0.99").received == 0
    assert lab.stats().drops == [{"at": "h1", "element": "eth0/link/arp", "reason": "arp", "packets": 3}]


@pytest.mark.parametrize("seed", range(4))
def test_routes_cost_the_least_and_the_printed_tables_route_the_same(write, seed):
    chance = random.Random(seed)
    names = [f"r{number}" for number in range(12)]
    edges = [(name, chance.choice(names[:number])) for number, name in enumerate(names) if number]
    edges = [(a, b, chance.randint(1, 9)) for a, b in edges + [chance.sample(names, 2) for _ in range(10)]]

    def cheapest(source):
        costs, frontier = {}, [(0, source)]
        while frontier:
            cost, node = heapq.heappop(frontier)
            if costs.setdefault(node, cost) == cost:
                for a, b, step in edges:
                    if node in (a, b) and (other := b if node == a else a) not in costs:
                        heapq.heappush(frontier, (cost + step, other))
        return costs

    def check(configs):
        topology = Topology()
        for name in names:
            topology.add_node(name, "router", click=configs.get(name))
        for a, b, cost in edges:
            topology.add_link(a, b, cost=cost, delay=f"{cost}ms")
        with Lab(topology, clock="virtual") as lab:
            for source in names:
                measured = {to: lab.ping(source, to, count=1).latency_us.mean / 2000 for to in names}
                assert measured == cheapest(source)
            return {name: lab[name].config() for name in names}

    printed = check({})
    assert not any("$ROUTES" in config or "PLANNED" in config for config in printed.values())
    check(printed)


def test_cost_counts_through_switches_and_hosts_forward_nothing(start):
    lab = start("""
        nodes: {a: router, b: router, c: router, lan: switch, both: host}
        links:
          - {endpoints: [a, lan], cost: 5}
          - lan -- b
          - {chain: [a, c, b], cost: 2}
          - {chain: [a, both, b]}
    """)
    assert path(lab, "a", "b") == ["c", "b"]


SQUARE = """
    nodes:
      h1..h2: host
      r1..r4: router
    links:
      - chain: [h1, r1, r2, r4, h2]
      - {chain: [r1, r3, r4], cost: 5}
"""


def test_a_given_route_overrides_the_planned_one(start):
    assert path(start(SQUARE), "h1", "h2") == ["r1", "r2", "r4", "h2"]
    detour = SQUARE.replace(
        "r1..r4: router", "r1: {kind: router, routes: [{to: 10.0.3.0/24, via: r3}]}\n      r2..r4: router"
    )
    assert path(start(detour), "h1", "h2") == ["r1", "r3", "r4", "h2"]


def test_without_routing_only_neighbours_and_given_routes_count(start):
    lab = start("""
        base: chain,1
        routing: none
        nodes:
          h1: {routes: [{to: default, via: r1}]}
    """)
    assert lab.pingall().unreachable == [["h1", "h2"], ["h2", "h1"]]
    assert lab.perf("h1", "h2", count=2).received == 2


def test_an_advertised_prefix_leads_to_the_nearest_node_that_has_it(start):
    lab = start("""
        base: chain,3
        nodes: {h2: {advertise: [203.0.113.0/24]}, near: {advertise: [203.0.113.0/24]}}
        links: [r2 -- near]
    """)
    assert lab.perf("h1", "203.0.113.9", count=4).received_by == {"near": 4}
    assert lab.perf("r3", "203.0.113.9", count=4).received_by == {"h2": 4}


def test_a_subnet_that_is_not_routed_can_send_but_not_be_reached(start):
    lab = start("base: chain,2\nlinks: [{link: h1 -- r1, routed: false}]")
    assert [lab.perf(*ends, count=1).received for ends in (("h1", "h2"), ("h2", "h1"), ("r1", "h1"))] == [
        1,
        0,
        1,
    ]


def test_traffic_counts_wherever_a_translator_sends_it(run):
    result = run("""
        nodes:
          client: {routes: [{to: 203.0.113.0/24, via: lb}]}
          a: host
          b: host
          lb:
            kind: router
            params: {A: "a:eth0:ip", B: "b:eth0:ip"}
            forward: >
              { servers :: RoundRobinIPMapper(192.0.2.1 1024-9999 $A 80 0 0, 192.0.2.1 1024-9999 $B 81 0 0);
                input -> IPRewriter(servers) -> output }
        links: [client -- lb, {endpoints: [lb, a], routed: false}, {endpoints: [lb, b], routed: false}]
        traffic:
          - {type: udp, from: client, to: 203.0.113.9, rate: 1kpps, count: 12, flows: 4,
             expect: {received_by.a: 6, received_by.b: 6, sources.192.0.2.1: 12}}
    """)
    flow = result.traffic[0]
    assert (flow.ok, flow.received_by, flow.sources) == (True, {"a": 6, "b": 6}, {"192.0.2.1": 12})


def test_time_to_live_runs_out_at_the_right_router(start):
    lab = start("chain,3")
    assert [lab.ping("h1", "h2", ttl=ttl, count=1).received for ttl in (3, 4)] == [0, 1]
    assert lab.ping("r1", "r2", ttl=1, count=1).received == 1
    assert [(drop.at, drop.reason) for drop in lab.stats().drops] == [("r3", "ttl")]


def test_a_packet_crosses_254_routers(start):
    lab = start("chain,300")
    assert [lab.ping("h1", to, count=1).received for to in ("r255", "r256")] == [1, 0]


def test_routers_fragment_and_hosts_reassemble(start):
    lab = start("base: chain,2\nlinks: [{link: r1 -- r2, mtu: 576}]")
    assert lab.ping("h1", "h2", size=1518, count=4).received == 4
    assert [link.forward.packets for link in lab.stats().links] == [4, 12, 12]


def test_a_router_redirects_a_host_that_chose_badly(start):
    lab = start("""
        nodes:
          h1: {routes: [{to: default, via: wrong}]}
          lan: switch
          wrong: router
          right: router
          h2: host
        links: [{star: [lan, h1, wrong, right]}, right -- h2]
    """)
    assert lab.perf("h1", "h2", count=1).received == 1
    # The packet itself, and the redirect.
    assert lab["wrong"].read("eth0/link/wire.count") == "2"


def test_traceroute_shows_a_silent_hop_and_stops_at_a_refusal(start):
    lab = start("""
        base: chain,3
        nodes: {r1: {forward: "IPFilter(deny src 10.0.1.2 and icmp type timeexceeded, allow all)"}}
    """)
    assert path(lab, "h1", "h2") == ["r1", None, "r3", "h2"]
    refused = lab.traceroute("h1", "192.0.2.1")
    assert ([hop.node for hop in refused.hops], refused.reached) == (["r1"], False)


def test_skipped_interfaces_and_second_addresses_work(start):
    lab = start("""
        nodes:
          r: router
          a: {addresses: {eth0: [192.0.2.1/24, 192.0.2.77/24]}}
          b: host
        links: ["r:eth3 -- a", "r:eth1 -- b"]
        arp: dynamic
    """)
    assert lab.pingall().loss == 0
    assert lab.ping("b", "192.0.2.77").received == 3


@pytest.mark.parametrize("kind", ["switch", "hub"])
def test_a_loop_of_switches_gives_no_storm(start, kind):
    lab = start(f"""
        arp: dynamic
        nodes: {{s1..s4: {kind}, h1..h4: host}}
        links: [{{chain: [s1..s4, s1, s3]}}, s2 -- s4, s1 -- s2, s1..s4 -- h1..h4]
    """)
    flow = lab.perf("h2", "h4", count=1)
    assert (flow.received, flow.duplicated) == (1, 0)
    # The query, and at most its answer and the packet, each cross a tree of eight nodes once.
    carried = sum(link.forward.packets + link.reverse.packets for link in lab.stats().links)
    assert 7 < carried <= 3 * 7
    assert lab.pingall().loss == 0
    assert lab.stats().drops == []


@pytest.mark.parametrize("base", ["single,4", "tree,2,2", "torus,3,3"])
def test_with_static_arp_a_switch_never_floods_to_a_silent_receiver(start, base):
    lab = start(base)
    hosts = [name for name in lab if lab[name].kind == "host"]
    for source, to in itertools.permutations(hosts, 2):
        assert lab.perf(source, to, count=1).received == 1
    arrived = [int(lab[name].read("eth0/link/FromDevice@1.count")) for name in hosts]
    assert arrived == [len(hosts) - 1] * len(hosts)


def test_printed_configurations_keep_their_default_routes(start, write):
    text = "base: chain,2\nnodes: {h1: {%s}, r1: {%s routes: [{to: default, via: r2}]}}"
    lab = start(text % ("", ""))
    for name in ("h1", "r1"):
        write(lab[name].config(), f"{name}.click")
    again = start(text % ("config: h1.click", "config: r1.click,"))
    assert path(again, "h1", "192.0.2.1") == path(lab, "h1", "192.0.2.1") == ["r1", "r2"]


def test_traceroute_lists_the_destination_once_despite_loss(start):
    lab = start("base: chain,2\ndefaults: {link: {loss: 10%}}")
    assert [hop.node for hop in lab.traceroute("h1", "h2", count=30).hops] == ["r1", "r2", "h2"]


@pytest.mark.parametrize("seed", range(40))
def test_in_any_tangle_the_pairs_that_are_connected_answer(seed):
    chance = random.Random(seed)
    kinds = {f"n{number}": chance.choice(["host", "router", "switch", "hub"]) for number in range(10)}
    pairs = [chance.sample(sorted(kinds), 2) for _ in range(chance.randint(6, 18))]
    topology = Topology()
    topology.arp = chance.choice(["static", "dynamic"])
    for name, kind in kinds.items():
        topology.add_node(name, kind)
    for a, b in pairs:
        topology.add_link(a, b, **chance.choice([{}, {"delay": "3ms"}, {"rate": "10Mbit"}, {"cost": 4}]))

    def reachable(source):
        reached = {source}
        for _ in kinds:
            passing = {name for name in reached if name == source or kinds[name] != "host"}
            reached.update(*(pair for pair in pairs if passing.intersection(pair)))
        return reached

    members = [name for name, kind in kinds.items() if kind in ("host", "router")]
    with Lab(topology, clock="virtual") as lab:
        assert lab.pingall().unreachable == [
            [a, b] for a in members for b in members if b not in reachable(a)
        ]
