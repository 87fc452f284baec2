"""Real VALE: the netmap module, built for dom0's kernel, is at `NETMAP_KO`."""

import os
import re
import shutil
import subprocess

import pytest
from dom0 import dropped, given, shell, start, until

from clicknet import LabError

VALE = {"kind": "switch", "engine": "vale"}


@pytest.fixture
def netmap():
    if not os.path.exists("/dev/netmap"):
        shell("insmod", given("NETMAP_KO"))


def test_without_the_module_it_says_what_to_load(tmp_path):
    if os.path.exists("/dev/netmap"):
        pytest.skip("netmap is loaded")
    with pytest.raises(LabError, match=r"node s cannot start: .*load the kernel module netmap"):
        start(tmp_path, nodes={"h": "host", "s": VALE}, links=["h -- s"])


@pytest.mark.parametrize("arp", ["static", "dynamic"])
def test_unikernels_exchange_traffic_through_vale(tmp_path, netmap, arp):
    nodes = {"h1..h3": "host", "s": VALE}
    with start(
        tmp_path, nodes=nodes, links=["h1..h3 -- s"], arp=arp, defaults={"link": {"mtu": 9000}}
    ) as lab:
        if arp == "dynamic":
            assert lab.pingall().received == 6
        before = lab.stats().links[2].reverse.packets
        for size, count in ((64, 50_000), (9018, 1000)):
            flow = lab.perf("h1", "h2", size=size, count=count)
            assert (flow.received, flow.reordered) == (count, 0)
        # It switches, and does not flood.
        assert lab.stats().links[2].reverse.packets == before


def test_a_loop_of_vale_switches_has_no_storm(tmp_path, netmap):
    links = ["h1 -- s1", "h2 -- s2", "s1 -- s2", "s2 -- s3", "s3 -- s1"]
    with start(tmp_path, nodes={"h1..h2": "host", "s1..s3": VALE}, links=links, arp="dynamic") as lab:
        assert lab.ping("h1", "h2").received == 3
        assert sum(link.forward.packets + link.reverse.packets for link in lab.stats().links) < 40


def lab_at(folder, address, port):
    host = {"addresses": f"{address}/24", "macs": f"02:00:00:00:01:0{address[-1]}"}
    nodes = {"h": host, "x": {"kind": "external", "netmap": port}}
    return start(folder, nodes=nodes, links=["h -- x"])


def test_two_labs_meet_on_a_vale_switch(tmp_path, netmap):
    with lab_at(tmp_path, "192.0.2.1", "vale0:p1") as lab, lab_at(tmp_path, "192.0.2.2", "vale0:p2"):
        assert lab.ping("h", "192.0.2.2").received == 3
        with pytest.raises(LabError, match=r"node x cannot start: .*vale0:p1: something else is using it"):
            lab_at(tmp_path, "192.0.2.3", "vale0:p1")


def test_pkt_gen_sends_into_a_guest_and_receives_from_it(tmp_path, netmap):
    pkt_gen = given("PKT_GEN")
    nodes = {
        "box": {"click": "FromDevice(0) -> c :: Counter -> ToDevice(1)"},
        "x1..x2": {"kind": "external", "netmap": "vale$i:lab"},
    }
    with start(tmp_path, nodes=nodes, links=["x1 -- box", "box -- x2"]) as lab:
        receive = ["timeout", "60", pkt_gen, "-i", "vale2:gen", "-f", "rx", "-n", "500", "-w", "0"]
        with subprocess.Popen(
            receive, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as receiver:
            next(line for line in receiver.stdout if "reading from" in line)
            shell(pkt_gen, "-i", "vale1:gen", "-f", "tx", "-n", 500, "-l", 60, "-w", 1)
            assert re.search(r"Received 500 packets", receiver.stdout.read())
        assert lab["box"].read("c.count") == "500" and dropped(lab, "x2") == {}


def test_an_external_node_takes_a_network_interface(tmp_path, netmap):
    shell("ip", "link", "add", "inner", "up", "type", "veth", "peer", "name", "outer")
    try:
        shell("ip", "address", "add", "192.0.2.9/24", "dev", "outer")
        shell("ip", "link", "set", "outer", "up")
        with lab_at(tmp_path, "192.0.2.1", "netmap:inner") as lab:
            assert lab.ping("h", "192.0.2.9").received == 3
    finally:
        shell("ip", "link", "delete", "inner")


def vale_ports():
    return subprocess.run("vale-ctl", capture_output=True, text=True).stdout


def test_the_hotplug_script_puts_a_stock_vif_on_a_switch(tmp_path, netmap, standalone):
    shutil.copy(given("VALE_CTL"), "/usr/bin/vale-ctl")
    with start(
        tmp_path, "local", nodes={"h": {"addresses": "192.0.2.2/24"}, "o": "host"}, links=["h -- o"]
    ) as lab:
        config = lab["h"].config()
    standalone("stock", ["script=vif-vale,bridge=vale7,ip=192.0.2.2/24"], config)
    with lab_at(tmp_path, "192.0.2.1", "vale7:lab") as lab:
        until(lambda: lab.ping("h", "192.0.2.2", count=1).received)
        assert lab.ping("h", "192.0.2.2", size=1518).received == 3
    assert "vale7" in vale_ports()
    shell("xl", "destroy", "stock")
    assert "vale7" not in vale_ports()
