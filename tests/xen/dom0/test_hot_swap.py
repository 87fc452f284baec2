"""A guest's configuration is replaced as a local node's is."""

import pytest
from dom0 import dropped, start, until
from stalls import minding_stalls, repeated_after_a_stall

from clicknet import InputError

BACK = "FromDevice(1) -> ToDevice(0);\n"
HOLDING = BACK + "FromDevice(0) -> q :: Queue(5) -> Idle; Idle -> ToDevice(1);\n"
PASSING = BACK + "FromDevice(0) -> q :: Queue(5000) -> ToDevice(1);\n"


@repeated_after_a_stall
def test_a_guest_keeps_its_packets_flows_and_drops_over_swaps(tmp_path):
    nodes = {"h1": "host", "box": {"click": HOLDING}, "h2": "host"}
    with minding_stalls(start(tmp_path, nodes=nodes, links=[{"chain": list(nodes)}])) as lab:
        held = lab.start("udp", "h1", "h2", rate="1kpps", count=7)
        until(lambda: dropped(lab, "box") == {"queue": 2})
        with pytest.raises(InputError, match=r"^<hotconfig>:3: .*Xen guest has no files"):
            lab["box"].write("hotconfig", PASSING + "Idle -> ToDump(a.pcap)")
        lab["box"].write("hotconfig", f'{HOLDING} Script(write hotconfig $(unquote "{PASSING}"))')
        assert held.wait().received == 5
        assert "Queue(5000)" in lab["box"].config() and "Script" not in lab["box"].config()

        configs = {name: lab[name].config() for name in lab}
        flow = lab.start("udp", "h1", "h2", rate="500pps", size=64, count=1000)
        for name, config in [*configs.items()] * 3:
            lab[name].write("hotconfig", config)
        result = flow.wait()
        assert (result.sent, result.received, result.reordered) == (1000, 1000, 0)
        assert dropped(lab, "box") == {"queue": 2}
