"""IMUNES files. Set IMUNES_EXAMPLES to a checkout of imunes/imunes-examples to convert and ping those too."""

import json
import os
from pathlib import Path

import pytest
import yaml

from clicknet import InputError, Lab, Topology

SAMPLES = Path(__file__).with_name("samples")


@pytest.fixture
def imunes(load):
    """Loads nodes, given by id as a type and keys, and links, each as `n0:eth0 n1:eth0` and keys."""

    def imunes(nodes, *links):
        document = {
            "nodes": {key: {"type": kind, **keys} for key, (kind, keys) in nodes.items()},
            "links": {},
        }
        for number, (ends, keys) in enumerate(links):
            peers, interfaces = zip(*(end.split(":") for end in ends.split()), strict=True)
            document["links"][f"l{number}"] = {
                "peers": " ".join(peers),
                "peers_ifaces": " ".join(interfaces),
                **keys,
            }
        return load(json.dumps(document, indent=1), "lab.imn")

    return imunes


def pc(*addresses, **keys):
    return "pc", {"ifaces": {"eth0": {"ipv4_addrs": addresses}}, **keys}


def unreachable(topology):
    topology.add_traffic("pingall")
    if topology.ipv6:
        topology.add_traffic("pingall", ipv6=True)
    with Lab(topology, clock="virtual") as lab:
        return [pair for result in lab.run()["traffic"] for pair in result["unreachable"]]


@pytest.mark.parametrize("sample", ["office.imn", "office-legacy.imn"])
def test_both_forms_give_this_lab(sample, saved, omitted):
    topology = Topology.load(SAMPLES / sample)
    document = saved(topology)
    assert {key: document[key] for key in ("routing", "ipv6", "nodes", "links")} == yaml.safe_load("""
        routing: static
        ipv6: true
        nodes:
          Buro-1:
            {kind: host, label: Büro $$1, position: [48, -96],
             addresses: {eth0: [10.1.0.20/24, "a:1::20/64"]},
             macs: {eth0: "42:00:aa:00:00:07"}, routes: [{to: 0.0.0.0/0, via: 10.1.0.1}]}
          lan: {kind: switch, position: [144, -96]}
          gw:
            {kind: router, position: [240, -48],
             addresses: {eth0: [10.1.0.1/24, "a:1::1/64", 192.0.2.1/32], eth2: [10.2.0.1/24]}}
          www: {kind: host, position: [488, -48], addresses: {eth0: [10.2.0.10/24]}}
        links:
          - {endpoints: "Buro-1:eth0 -- lan:eth0", queue: 10, reverse: {queue: 1000}}
          - lan:eth1 -- gw:eth0
          - {endpoints: "gw:eth2 -- www:eth0", rate: 2.048Mbit, delay: 2.5ms, mtu: 1400, reverse: {mtu: 1500}}
    """)
    assert omitted(topology) == ["gw: OSPF; routes take the least cost", "www: the key 'services'"]


def test_the_sample_runs(run_dir):
    topology = Topology.load(SAMPLES / "office.imn")
    topology.add_traffic("ping", "www", "192.0.2.1", expect={"received": 3, "latency": ["> 5ms", "< 6.5ms"]})
    topology.add_traffic("ping", "www", "a:1::20", start="1s", expect={"received": 3})
    with Lab(topology, clock="virtual") as lab:
        assert lab.run().ok


def test_impairments(imunes, saved):
    down = ("pc", {"ifaces": {"eth0": {"oper_state": "down", "ifc_qdisc": "WFQ"}}})
    keys = {"ber": "1000000", "loss": "2", "duplicate": "5", "delay": "1000", "jitter_upstream": ["1", "5"]}
    (link,) = saved(imunes({"a": down, "b": pc()}, ("a:eth0 b:eth0", keys)))["links"]
    assert link == yaml.safe_load("""
        {endpoints: "a:eth0 -- b:eth0", state: down, qdisc: wf2q, delay: 1ms, loss: 2%, ber: "1e-06",
         duplicate: 5%, reverse: {qdisc: fifo, delay: 4ms, jitter: 2ms}}
    """)


def test_rip_is_kept_only_if_every_router_runs_it(imunes):
    rip, static = ("router", {"router_config": "rip 1 ripng 1 ospf 0"}), ("router", {"model": "static"})
    assert imunes({"a": rip, "b": rip}).routing == "rip"
    assert imunes({"a": rip, "b": static}).routing == "static"


def test_a_router_on_a_trunk_gets_a_link_for_each_vlan(imunes, run_dir):
    ports = {"e0": {"vlan_tag": "4"}, "e1": {"vlan_tag": "6"}, "e2": {"vlan_type": "trunk"}}
    tagged = {
        f"vlan{tag}": {
            "type": "vlan",
            "vlan_dev": "eth0",
            "vlan_tag": tag,
            "ipv4_addrs": [f"10.{tag}.0.1/24"],
        }
        for tag in (4, 6)
    }
    nodes = {
        "a": pc("10.4.0.2/24"),
        "b": pc("10.6.0.2/24"),
        "r": ("router", {"ifaces": {"eth0": {}, **tagged}}),
    }
    nodes["s"] = ("lanswitch", {"vlan_filtering": "1", "ifaces": ports})
    topology = imunes(nodes, ("a:eth0 s:e0", {}), ("b:eth0 s:e1", {}), ("s:e2 r:eth0", {}))
    assert [link.vlan for link in topology.links] == [4, 6, 4, 6, None]
    assert unreachable(topology) == []


def test_what_a_lab_cannot_have_is_listed(imunes, omitted, run_dir):
    nodes = {
        "a": pc("10.0.0.1/24", "169.254.0.0/16", croutes4=["10.9.0.0/16 10.0.0.99"]),
        "twin": pc("10.0.0.1/24", custom_enabled="true"),
        "astray": pc("10.5.0.1/24"),
        "wall": ("filter", {"filter_rules": {"1": "drop"}}),
        "far": pc("10.0.0.129/25"),
        "r": ("router", {"ifaces": {"eth7": {"ipv4_addrs": ["10.7.0.1/24"]}}}),
    }
    links = [(f"{name}:eth0 wall:e{at}", {}) for at, name in enumerate(("a", "twin", "astray", "r"))]
    topology = imunes(nodes, *links, ("far:eth0 r:eth1", {"events": ["5 delay"]}), ("r:eth2 r:eth3", {}))
    assert sorted(omitted(topology)) == [
        "a: an address or a route, as 169.254.0.0/16 is the network address of its subnet",
        "a: the route to 10.9.0.0/16 via 10.0.0.99, which no neighbour has",
        "astray: the address 10.5.0.1/24, as its segment is 10.0.0.0/24",
        "far -- r: the key 'events'",
        "far: the address 10.0.0.129/25, whose subnet is on another segment too",
        "r: a link to itself",
        "r: the address 10.7.0.1/24 of eth7, which has no link",
        "twin: the address 10.0.0.1/24, which a has too",
        "twin: the custom configuration",
        "wall: the key 'filter_rules'",
        "wall: the type 'filter', which becomes a hub",
    ]
    assert unreachable(topology) == []


def test_as_a_base_it_keeps_what_an_entry_does_not_amend(load, saved):
    topology = load(f"""
        base: {SAMPLES / "office.imn"}
        params: {{A: 1}}
        nodes: {{www: linux, Buro-1: {{addresses: 10.1.0.21/24}}, guest: }}
        links: [guest -- lan, {{link: gw -- www, delay: 1ms}}]
    """)
    nodes = saved(topology)["nodes"]
    assert nodes["www"] == {"kind": "linux", "position": [488, -48], "addresses": {"eth0": ["10.2.0.10/24"]}}
    assert nodes["Buro-1"]["addresses"] == {"eth0": ["10.1.0.21/24"]}
    assert (topology.name, topology.nodes["Buro-1"].label) == ("lab", "Büro $1")
    assert topology.links[2].ways.forward == {"rate_bps": 2_048_000, "delay_ns": 1_000_000, "mtu": 1400}


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("", "lab.imn: there are no nodes in this file"),
        ("hello world", "lab.imn:1: not an IMUNES file: expected `node n0 { ... }`, not 'hello'"),
        ("#\nnode n0 {\n type pc\n", "lab.imn:2: not an IMUNES file: this '{' is never closed"),
        ("node n0 {type pc}\nnode n0 {type pc}", "lab.imn:2: there is already a node 'n0'"),
        ("node n0 {type pc}\nlink l0 {nodes {n0 n1}}", "lab.imn:2: the link 'l0' needs two nodes"),
        ('{"nodes": {\n"n0": {"name": "a"}}}', "lab.imn:2: the node 'n0' has no type"),
        ('{"nodes": {"n0": {"type": "pc",\n"ifaces": [1]}}}', "lab.imn:2: ifaces takes a mapping"),
    ],
)
def test_bad_files(text, error, load):
    with pytest.raises(InputError) as caught:
        load(text, "lab.imn")
    assert str(caught.value).startswith(error)


def test_the_public_examples(run_dir, tmp_path):
    if "IMUNES_EXAMPLES" not in os.environ:
        pytest.skip("IMUNES_EXAMPLES names no folder of examples")
    files = sorted(Path(os.environ["IMUNES_EXAMPLES"]).rglob("*.imn"))
    assert files
    for file in files:
        Topology.load(file).save(tmp_path / "lab.yaml")
        # These are in parts by design: without links, joined only outside, or in separate VLANs.
        is_in_parts = file.stem == "pp" or file.parent.name in ("rj45", "rj45_vlan", "vlanswitch")
        assert bool(unreachable(Topology.load(tmp_path / "lab.yaml"))) == is_in_parts, file
