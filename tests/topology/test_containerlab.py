from pathlib import Path

import pytest
import yaml

from clicknet import InputError, Lab, Topology

SAMPLE = Path(__file__).with_name("samples") / "fabric.clab.yml"


def test_the_sample(saved, omitted):
    topology = Topology.load(SAMPLE)
    document = saved(topology)
    assert {key: document[key] for key in ("name", "nodes", "links")} == yaml.safe_load("""
        name: small fabric
        nodes:
          leaf-1: {kind: router, label: leaf.1, position: [10, -20], addresses: {eth5: [10.2.0.2/24]}}
          gateway:
            {kind: router, addresses: {eth1: [10.1.0.1/24], eth2: [10.2.0.1/24]},
             macs: {eth2: "02:00:00:aa:00:01"}}
          client:
            {kind: host, position: [16, 45.8], addresses: {eth1: [10.1.0.2/24]},
             routes: [{to: 0.0.0.0/0, via: 10.1.0.1}]}
          br0: switch
        links:
          - client:eth1 -- br0:eth1
          - br0:eth2 -- gateway:eth1
          - {endpoints: "gateway:eth2 -- leaf-1:eth5", mtu: 9000}
    """)
    assert omitted(topology) == [
        "leaf.1: the key 'type'",
        "leaf.1: the software of nokia_srlinux",
        "gateway, client: the software of alpine:3",
        "gateway, leaf.1: an MTU of 9500, which becomes 9000",
        "client: the command 'touch ran'",
        "leaf.1:e1-6: a link out of the lab",
    ]


def test_it_runs_without_its_commands(write, run_dir):
    topology = Topology.load(write(SAMPLE.read_bytes(), "Fabric.CLAB.yaml"))
    topology.add_traffic("traceroute", "client", "leaf-1", expect={"hops.0.node": "gateway", "hops": 2})
    with Lab(topology, clock="virtual") as lab:
        assert lab.run().ok
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("keys", "kind"),
    [
        ("kind: linux", "host"),
        ("kind: linux, image: frrouting/frr", "router"),
        ("kind: linux, sysctls: {net.ipv4.ip_forward: 1}", "router"),
        ("kind: linux, exec: [sysctl -w net.ipv4.ip_forward=1]", "router"),
        ("kind: ceos", "router"),
        ("kind: ovs-bridge", "switch"),
    ],
)
def test_kinds(keys, kind, load):
    assert load(f"topology: {{nodes: {{a: {{{keys} }} }} }}", "a.clab.yml").nodes["a"].kind == kind


def test_a_file_of_any_name_and_a_mistyped_group(load, omitted):
    topology = load("topology:\n groups: {pcs: {kind: linux}}\n nodes: {a: {group: PCs}}", "topo.yml")
    assert (topology.name, omitted(topology)[0]) == (
        "topo",
        "a: the group 'PCs', which is not under 'groups'",
    )


def test_addresses_in_the_brief_form_and_interfaces_whose_numbers_clash(load, saved):
    text = """
        topology:
          nodes: {a: , b: }
          links:
            - {endpoints: [a:1/1/c1/1, b:eth1], ipv4: ["", 192.0.2.2/24]}
            - {endpoints: [a:1/1/c2/1, b:eth2], ipv6: [2001:db8::1/64]}
    """
    document = saved(load(text, "a.clab.yml"))
    assert document["links"] == ["a:eth0 -- b:eth1", "a:eth1 -- b:eth2"]
    addresses = [node["addresses"] for node in document["nodes"].values()]
    assert addresses == [{"eth1": ["2001:db8::1/64"]}, {"eth1": ["192.0.2.2/24"]}]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("name: x", "1: a containerlab file needs the key 'topology'"),
        ("# {{ x }}\n{{ range }}", "2: this is a Go template"),
        (
            "topology:\n nodes: {srl: }\n links: [endpoints: [srl:e1, slr:e1]]",
            "3: unknown node 'slr'; did you",
        ),
        (
            "topology:\n nodes: {a: }\n links: [endpoints: [a, a]]",
            "3: an endpoint needs a node and an interface",
        ),
        ("topology:\n nodes: {a: }\n links: [endpoints: [a:e1]]", "3: a 'veth' link cannot have 1 endpoints"),
    ],
)
def test_bad_files(text, error, load):
    with pytest.raises(InputError) as caught:
        load(text, "a.clab.yml")
    assert str(caught.value).startswith(f"a.clab.yml:{error}")


@pytest.mark.parametrize("name", ["a.clab.yml", "a.imn", "a.dot", "a.tcl"])
def test_a_topology_file_is_one_whatever_its_name(name, load):
    assert list(load('{"nodes": {"h1": "host"}}', name).nodes) == ["h1"]
