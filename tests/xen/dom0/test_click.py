"""Click's library in guests: the middleboxes, a control socket, and a user's own element."""

import socket

import pytest
from dom0 import EXPERIMENTS, TIMED_EXAMPLES, TOPOLOGIES, dropped, given, start
from stalls import minding_stalls, repeated_after_a_stall

from clicknet import Lab, Topology

MIDDLEBOXES = sorted(
    path for path in TOPOLOGIES.glob("*.yaml") if path.stem not in TIMED_EXAMPLES + EXPERIMENTS
)


@pytest.mark.parametrize("path", MIDDLEBOXES, ids=lambda path: path.stem)
@repeated_after_a_stall
def test_a_middlebox_meets_its_expectations(path):
    with minding_stalls(Lab(Topology.load(path), backend="xen")) as lab:
        traffic = lab.run().traffic
        assert traffic and [entry for entry in traffic if not entry.ok] == []


def test_a_guest_has_a_control_socket(tmp_path):
    text = f"Idle -> q :: Queue(77) -> Idle; ControlSocket(UNIX, {tmp_path}/box)"
    with start(tmp_path, nodes={"box": {"click": text}}), socket.socket(socket.AF_UNIX) as client:
        client.connect(f"{tmp_path}/box")
        client.sendall(b"READ q.capacity\nQUIT\n")
        assert b"DATA 2\r\n77200 Goodbye" in client.makefile("rb").read()


def test_the_tutorials_element_runs_in_a_guest(monkeypatch):
    folder = given("TUTORIAL")
    monkeypatch.setenv("CLICKNETD", f"{folder}/clicknetd")
    monkeypatch.setenv("CLICKNET_IMAGE", f"{folder}/clicknet-minios")
    with Lab(Topology.load(f"{folder}/lab.yaml"), backend="xen") as lab:
        assert [entry.received for entry in lab.run().traffic] == [1, 0]
        assert dropped(lab, "r1") == {"too_far": 1}
