"""Mininet's Topo classes. The same text runs here and, where it is installed, under real Mininet."""

import json
import os
import subprocess
import warnings
from pathlib import Path

import pytest
import yaml

from clicknet import InputError, Lab, Topology
from clicknet.mininet import CPULimitedHost, Node, TCLink, Topo

# Debian's package is for Debian's own Python.
SYSTEM_PYTHON = "/usr/bin/python3"
RANDOM_TOPOS = """
import random

class Random(Topo):
    def build(self, chance):
        names = []
        for number in chance.sample(range(1, 30), 6):
            add = chance.choice([self.addHost, self.addSwitch, self.addNode])
            names.append(add(chance.choice("hs") + str(number), **chance.choice([{}, {"own": number}])))
        self.keys = []
        for number in range(8):
            options = chance.choice([{}, {"bw": number}, {"port2": 50 + number}, {"key": "k%d" % number}])
            self.keys.append(self.addLink(*chance.sample(names, 2), **options))

answers = []
for seed in range(50):
    topo = Random(random.Random(seed), hopts={"h": 1}, sopts={"s": 1}, lopts={"l": 1})
    links = topo.links(sort=True, withKeys=True, withInfo=True)
    answers.append([
        topo.keys, topo.nodes(), list(topo.nodes(sort=False)), topo.hosts(), topo.switches(),
        [topo.nodeInfo(name) for name in topo.nodes()], links, topo.links(sort=True),
        [(topo.port(b, a), topo.linkInfo(b, a, key)) for a, b, key, _ in links],
    ])
"""


def topo_of(build, **options):
    return type("Mine", (Topo,), {"build": build})(**options)


@pytest.fixture
def saved(tmp_path):
    """A Topo as our own file has it, and its warnings."""

    def saved(topo, **options):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            topo.topology(**options).save(tmp_path / "lab.yaml")
        assert {warning.filename for warning in caught} <= {__file__}
        messages = [str(warning.message).removeprefix("not carried over: ") for warning in caught]
        return yaml.safe_load((tmp_path / "lab.yaml").read_text()), messages

    return saved


def test_random_topos_answer_as_mininets_do():
    if not Path("/usr/lib/python3/dist-packages/mininet").is_dir():
        pytest.skip("Mininet is not installed")
    program = f"from mininet.topo import Topo\n{RANDOM_TOPOS}\nimport json; print(json.dumps(answers))"
    ours = {"Topo": Topo}
    exec(RANDOM_TOPOS, ours)
    assert json.loads(json.dumps(ours["answers"])) == json.loads(
        subprocess.check_output([SYSTEM_PYTHON, "-c", program])
    )


def test_the_older_style_runs_with_mininets_addresses_and_ports(tmp_path):
    class Star(Topo):
        def __init__(self, n, **options):
            Topo.__init__(self, **options)
            self.hosts = [self.addHost(f"h{number}") for number in range(n, 0, -1)]
            self.nodes = self.links = None
            switch = self.addSwitch("s1")
            for host in self.hosts:
                self.addLink(host, switch)

    star = Star(11, lopts={"delay": "2ms"})
    with Lab(star.topology(), clock="virtual") as lab:
        assert lab.traceroute("h1", "h10").hops[0].address == "10.0.0.10"
        assert lab.ping("h2", "10.0.0.11").latency_us.mean == 8000
    star.save(tmp_path / "star.yaml")
    assert Topology.load(tmp_path / "star.yaml").links[0].ports == (0, 1)


def test_link_options(saved):
    def build(self):
        a, b = self.addHost("a", ip="10.1.0.1", mac="00:00:00:00:00:01"), self.addHost("b", ip=None)
        self.addLink(
            a, b, cls=TCLink, bw=0.5, delay="5ms", jitter=100, loss=2, max_queue_size=20, use_htb=True
        )
        self.addLink(
            a, b, 4, params1={"bw": 10, "ip": "192.168.0.1/30"}, params2={"loss": 1}, enable_ecn=True
        )

    lab, omitted = saved(topo_of(build))
    assert lab["nodes"]["a"]["addresses"] == {"eth0": ["10.1.0.1/8"], "eth4": ["192.168.0.1/30"]}
    assert lab["nodes"]["a"]["macs"] == {"eth0": "00:00:00:00:00:01"}
    shaped = {"rate": "500kbit", "delay": "5ms", "jitter": "100us", "loss": "2%", "queue": 20}
    assert lab["links"][0] == {"endpoints": "a:eth0 -- b:eth0", **shaped}
    assert lab["links"][1]["endpoints"] == "a:eth4 -- b:eth1"
    assert (lab["links"][1]["rate"], lab["links"][1]["qdisc"]) == ("10Mbit", "red")
    assert (lab["links"][1]["reverse"]["rate"], lab["links"][1]["reverse"]["loss"]) == ("0bit", "1%")
    assert omitted == []


class Gateway(Node):
    def config(self, **params):
        super().config(**params)
        self.cmd("sysctl net.ipv4.ip_forward=1")


def routed(self):
    router = self.addNode("r0", cls=Gateway, ip="192.168.1.1/24")
    for number in (1, 2):
        switch = self.addSwitch(f"s{number}")
        self.addLink(switch, router, params2={"ip": f"192.168.{number}.1/24"})
        host = self.addHost(f"h{number}", ip=f"192.168.{number}.9/24", defaultRoute=f"via 192.168.{number}.1")
        self.addLink(host, switch)


@pytest.mark.filterwarnings("ignore:not carried over")
def test_a_class_that_forwards_is_a_router(saved):
    with Lab(topo_of(routed).topology(), clock="virtual") as lab:
        assert [hop.address for hop in lab.traceroute("h1", "h2").hops] == ["192.168.1.1", "192.168.2.9"]
    lab, omitted = saved(topo_of(routed), linux=True)
    assert (lab["nodes"]["r0"]["kind"], lab["nodes"]["r0"]["router"]) == ("linux", True)
    assert lab["nodes"]["h2"]["routes"] == [{"to": "0.0.0.0/0", "via": "192.168.2.1"}]
    assert omitted == ["r0: the methods of its class Gateway; it is a router"]


def test_hosts_that_a_router_parts_get_our_addresses():
    def build(self):
        router = self.addHost("r", cls=type("LinuxRouter", (Node,), {}), ip=None)
        for host in ("h1", "h2"):
            self.addLink(self.addHost(host), router)

    with pytest.warns(UserWarning) as caught, Lab(topo_of(build).topology(), clock="virtual") as lab:
        assert lab.pingall().unreachable == []
    assert sum("the default address 10.0.0." in str(warning.message) for warning in caught) == 2


def test_cpu_is_a_share_of_the_machine_and_other_options_are_listed(saved, monkeypatch):
    def build(self):
        self.addHost("h1", cls=CPULimitedHost, cpu=0.1, cores=0, privateDirs=["/var/log"])
        self.addLink("h1", self.addSwitch("s1", dpid="1"), intfName1="wan", speedup=2)

    monkeypatch.setattr(os, "cpu_count", lambda: 4)
    lab, omitted = saved(topo_of(build), linux=True)
    assert (lab["nodes"]["h1"]["cpu"], lab["nodes"]["h1"]["pin"]) == ("40%", 0)
    assert sorted(omitted) == [
        "h1 -- s1: its option speedup",
        "h1: its option privateDirs",
        "h1: the name 'wan' for its eth0",
        "s1: its option dpid",
    ]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda self: self.addHost("h1", ip="10.0.0.300"), "address"),
        (lambda self: self.addLink(self.addHost("h1"), "s1"), "there is no node 's1'"),
        (lambda self: self.addLink(self.addHost("h1"), self.addHost("h2"), delay="soon"), "delay"),
    ],
)
def test_errors_name_the_line_of_the_call(build, message):
    with pytest.raises(InputError) as caught:
        topo_of(build).topology()
    assert str(caught.value).startswith(f"{__file__}:{build.__code__.co_firstlineno}: {message}")
