"""External nodes. The machine that each lab here runs on is a linux node of an outer lab."""

import json
import shlex

import pytest
from machine import needs, output, until
from pcap import FAULTY, tshark

from clicknet import Lab

SERVER = "kind: linux, run: python3 -m http.server 80, ready: curl -s localhost"
# A neighbour of the machine, in a namespace of its own.
NEIGHBOUR = """
ip netns add far
ip link add near type veth peer name far netns far
ip link set near up
ip -n far link set far up
ip -n far address add 192.0.2.2/24 dev far
"""
STATE = (
    "ip -o address; ip route show table all; ip -6 route show table all; ip -d link | grep -o 'promiscuity .'"
)


@pytest.fixture
def machines(real, write, clicknet):
    needs("ip", "curl")
    outer = real("nodes: {m1..m2: linux}\nlinks: [{endpoints: [m1, m2], mtu: 1600}]", name="outer")

    class Machine:
        def __init__(self, name):
            self.name, self.node = name, outer[name]

        def run(self, script):
            return output(self.node, f"set -e\n{script}")

        def try_up(self, text):
            words = [clicknet.program, "up", write(text, f"{self.name}.yaml")]
            return self.node.exec(shlex.join(words))

        def up(self, text):
            assert (result := self.try_up(text)).ok, result
            labs.append(Lab.attach(self.name))
            return labs[-1]

    labs = []
    yield Machine("m1"), Machine("m2")
    for lab in labs:
        lab.down()


def test_an_interface_carries_a_download_each_way_and_leaves_the_machine_as_it_was(machines, blob):
    machine, digest = machines[0], blob(5_000_000)
    machine.run(NEIGHBOUR + "ip -n far route add default via 192.0.2.1")
    before = machine.run(STATE)
    lab = machine.up(f"""
        nodes:
          web: {{{SERVER}}}
          r: {{kind: router, addresses: {{eth1: 192.0.2.1/24}}}}
          out: {{kind: external, interface: near}}
        links: [chain: [web, r, out]]
    """)
    assert machine.run(STATE).replace("promiscuity 1", "promiscuity 0") == before
    machine.run("ip netns exec far python3 -m http.server 80 >/dev/null 2>&1 &")
    with lab.capture("out:eth0", "out.pcap"):
        assert machine.run("ip netns exec far curl -sS http://10.0.0.1/blob | sha256sum") == digest
        until(lambda: lab["web"].exec("curl -sS http://192.0.2.2/blob | sha256sum").stdout == digest)
    assert tshark("out.pcap", "frame.number", only=f"frame.len > 1514 or {FAULTY}") == []
    assert lab.ping("web", "192.0.2.2").received == 3
    lab.down()
    assert machine.run(STATE) == before


def test_an_interface_keeps_vlan_tags(machines):
    machine = machines[0]
    machine.run("ip link add one type veth peer name two; ip link set one up; ip link set two up")
    lab = machine.up("""
        nodes:
          a: {addresses: 192.0.2.1/24}
          tagger: {click: "FromDevice(0) -> VLANEncap(5) -> ToDevice(1); FromDevice(1) -> Discard"}
          one: {kind: external, interface: one}
          two: {kind: external, interface: two}
          lan: switch
        links: [chain: [a, tagger, one], two -- lan]
    """)
    with lab.capture("two:eth0", "two.pcap"):
        lab.ping("a", "192.0.2.2", count=1, timeout="500ms")
    assert ["5", "192.0.2.2"] in tshark("two.pcap", "vlan.id", "arp.dst.proto_ipv4")


def test_a_tap_has_only_what_the_file_asks_for(machines, blob):
    machine, digest = machines[0], blob(5_000_000)
    before = machine.run(STATE)
    lab = machine.up("nodes: {h: host, out: {kind: external, tap: lab0}}\nlinks: [h -- out]")
    assert "lab0" in machine.run("ip link show up")
    assert "lab0" not in machine.run("ip -o address; ip route; ip -6 route")
    lab.down()
    lab = machine.up(f"""
        pool: 172.16.0.0/16
        nodes:
          web: {{{SERVER}}}
          r: router
          out: {{kind: external, tap: lab0, addresses: 192.0.2.1/24, routes: [{{to: 172.16.0.0/16, via: r}}]}}
        links: [chain: [web, r, out]]
    """)
    assert machine.run("curl -sS http://172.16.0.1/blob | sha256sum") == digest
    assert lab.ping("web", "out").received == 3
    lab.down()
    assert machine.run(STATE) == before


def test_a_tap_that_exists_is_used_and_stays(machines):
    machine = machines[0]
    machine.run("ip tuntap add own mode tap; ip address add 192.0.2.1/24 dev own")
    lab = machine.up(
        "nodes: {h: {addresses: 192.0.2.2/24}, out: {kind: external, tap: own}}\nlinks: [h -- out]"
    )
    until(lambda: lab.ping("h", "192.0.2.1", count=1).received)
    lab.down()
    assert "192.0.2.1/24" in machine.run("ip address show own")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("interface: nonesuch", "nonesuch: No such device"),
        ("interface: idle", "idle: it is down"),
        ("tap: lo", "lo: it is not a TAP device"),
        ("tap: idle, addresses: 192.0.2.1/24", "idle: it exists, and would keep"),
        ("vxlan: {vni: 1, remote: 10.0.0.2, local: 192.0.2.9}", "192.0.2.9:4789: Cannot assign"),
    ],
)
def test_what_cannot_be_opened_is_named(machines, keys, cause):
    machines[0].run("ip tuntap add idle mode tap")
    result = machines[0].try_up(f"nodes: {{h: host, out: {{kind: external, {keys}}}}}\nlinks: [h -- out]")
    assert result.exit == 3 and f"out cannot start: {cause}" in result.stderr


def test_vxlan_works_with_that_of_linux(machines, blob):
    machine, digest = machines[0], blob(5_000_000)
    machine.run(f"""{NEIGHBOUR}
        ip address add 192.0.2.1/24 dev near
        ip -n far link add tunnel type vxlan id 42 remote 192.0.2.1 dstport 4789 dev far
        ip -n far link add stray type vxlan id 43 remote 192.0.2.1 dstport 4789 dev far
        ip -n far address add 172.16.0.2/24 dev tunnel
        ip -n far link set tunnel up
        ip -n far link set stray up
        ip netns exec far python3 -m http.server 80 >/dev/null 2>&1 &
    """)
    lab = machine.up(f"""
        nodes:
          web: {{{SERVER}, addresses: 172.16.0.1/24}}
          out: {{kind: external, vxlan: {{vni: 42, remote: 192.0.2.2}}}}
        links: [{{endpoints: [web, out], mtu: 1450}}]
    """)
    with lab.capture("out:eth0", "out.pcap"):
        assert machine.run("ip netns exec far curl -sS http://172.16.0.1/blob | sha256sum") == digest
        until(lambda: lab["web"].exec("curl -sS http://172.16.0.2/blob | sha256sum").stdout == digest)
    assert tshark("out.pcap", "frame.number", only=f"frame.len > 1464 or {FAULTY}") == []
    machine.run("ip netns exec far ping -c1 -W0.1 -I stray 172.16.0.1 || true")
    assert {(drop.at, drop.reason) for drop in lab.stats().drops} >= {("out", "no_tunnel")}


def test_vxlan_joins_labs_on_two_machines(machines, blob):
    digest, labs = blob(2_000_000), []
    for own, other in ((1, 2), (2, 1)):
        lab = {
            "nodes": {
                "h": {"addresses": f"172.16.0.{own}/24"},
                "lan": "switch",
                "out": {"kind": "external", "vxlan": {"vni": 7, "remote": f"10.0.0.{other}", "port": 8472}},
            },
            "links": [{"chain": ["h", "lan", "out"]}],
        }
        labs.append(machines[own - 1].up(json.dumps(lab)))
    assert labs[0].ping("h", "172.16.0.2", size=1518).received == 3
    output(labs[0]["h"], "python3 -m http.server 80 >/dev/null 2>&1 &")
    until(lambda: labs[1]["h"].exec("curl -sS http://172.16.0.1/blob | sha256sum").stdout == digest)
