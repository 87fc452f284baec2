"""Elements that use the machine's devices, against Linux's own stack in a network namespace of the test's."""

import os
import shutil
import subprocess
import sys

import pytest

UNSHARE = ["unshare", "--map-root-user", "--net"]
PING = "ICMPPingSource(10.9.0.2, 10.9.0.1, INTERVAL 0.02, LIMIT 500)"
REPLIES = """CheckIPHeader -> IPClassifier(icmp type echo-reply and src 10.9.0.1)
    -> c :: Counter(COUNT_CALL 3 stop) -> Discard"""
GIVE_UP = "Script(wait 20, stop)"


@pytest.fixture(autouse=True)
def namespaces():
    is_possible = shutil.which("ip") and subprocess.run([*UNSHARE, "true"]).returncode == 0
    if not (is_possible and os.access("/dev/net/tun", os.W_OK)):
        pytest.skip("this needs ip, user namespaces and /dev/net/tun")


def test_linux_answers_through_a_tun_device(click):
    text = f"{PING} -> tun :: KernelTun(10.9.0.1/24, DEVNAME lab0) -> {REPLIES}; {GIVE_UP}"
    assert click("-e", text, "-h", "c.count", within=UNSHARE).stdout == "3\n"


def station(receiver, sender):
    return f"""
        {receiver} -> kinds :: Classifier(12/0806 20/0001, 12/0806 20/0002, 12/0800);
        kinds[0] -> ARPResponder(10.9.0.2 2:0:0:0:0:2) -> {sender};
        {PING} -> arp :: ARPQuerier(10.9.0.2, 2:0:0:0:0:2) -> out;
        kinds[1] -> [1]arp;
        kinds[2] -> Strip(14) -> {REPLIES}; {GIVE_UP}"""


@pytest.mark.parametrize(
    ("receiver", "sender"),
    [
        ("out :: KernelTap(10.9.0.1/24, 10.9.0.2)", "out"),
        ("FromHost(lab0, 10.9.0.1/24, DST6 fd00::1/64)", "out :: ToHost(lab0)"),
    ],
)
def test_linux_answers_through_a_tap_device(click, receiver, sender):
    assert click("-e", station(receiver, sender), "-h", "c.count", within=UNSHARE).stdout == "3\n"


def test_linux_answers_on_an_interface(click):
    prepare = """ip link add in type veth peer out; ip address add 10.9.0.1/24 dev out
                 ip link set in up; ip link set out up"""
    within = [*UNSHARE, "sh", "-ec", prepare + '; exec "$@"', "sh"]
    text = station("FromDevice(in, PROMISC true, METHOD LINUX)", "out :: Queue -> ToDevice(in)")
    assert click("-e", text, "-h", "c.count", within=within).stdout == "3\n"


@pytest.mark.parametrize(
    ("text", "capability"),
    [("KernelTun(10.9.0.1/24) -> Discard", "CAP_NET_ADMIN"), ("FromDevice(lo) -> Discard", "CAP_NET_RAW")],
)
def test_a_missing_privilege_is_named(click, text, capability):
    assert capability in click("-qe", text, status=1, within=["unshare", "--user", "--net"]).stderr


def test_a_node_of_a_lab_reaches_linux(write):
    write(f"{PING} -> KernelTun(10.9.0.1/24) -> {REPLIES}", "tun.click")
    write("nodes: {box: {config: tun.click}}")
    program = """
from clicknet import Lab, Topology
with Lab(Topology.load("lab.yaml")) as lab:
    for _ in range(1000):
        lab.advance("20ms")
        if int(lab["box"].read("c.count")) >= 3:
            print("answered")
            break
"""
    assert subprocess.check_output([*UNSHARE, sys.executable, "-c", program], text=True) == "answered\n"
