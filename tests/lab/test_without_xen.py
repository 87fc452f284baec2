"""What the Xen back end and netmap do on any machine. `tests/xen` has the rest."""

import ctypes
import os
from ctypes.util import find_library

import pytest
from machine import lack

from clicknet import LabError
from clicknet.xen import machine
from clicknet.xen.builder import Domain, Survey
from clicknet.xen.guests import Guest

pytestmark = pytest.mark.skipif(machine.runs_xen(), reason="this machine runs Xen")


@pytest.mark.parametrize("command", [("run", "chain,1", "--backend", "xen"), ("pool", "3")])
def test_it_says_what_is_missing_and_what_to_do(clicknet, command):
    message = clicknet(*command, status=3).stderr
    assert "not running Xen" in message and "--backend local" in message and "scripts/xen-lab" in message


def test_one_guest_is_enough_to_need_xen(start):
    with pytest.raises(LabError, match="not running Xen"):
        start("nodes: {h1: host, h2: {backend: xen}}", clock="real")


@pytest.mark.parametrize("command", ["run", "up", "check"])
def test_guests_and_netmap_refuse_the_virtual_clock(clicknet, write, command):
    message = clicknet(command, "chain,1", "--backend", "xen", "--clock", "virtual", status=2).stderr
    assert "only on the real clock; leave out --clock virtual, or use --backend local" in message
    path = write("""
        nodes:
          h: {backend: xen}
          s: {kind: switch, engine: vale}
          x: {kind: external, netmap: eth1}
        links: [h -- s, s -- x]
    """)
    lines = clicknet(command, path, "--clock", "virtual", status=2).stderr.splitlines()
    assert [line.split(" ")[:2] for line in lines] == [
        [f"lab.yaml:{n}:", name] for n, name in enumerate("hsx", 2)
    ]
    clicknet("check", path, "--backend", "xen")


def test_too_little_memory_matters_only_to_a_guest(clicknet, write):
    path = write("nodes:\n  h: {memory: 3MB}")
    clicknet("check", path)
    assert (
        "lab.yaml:2: h needs a memory of at least 4MB"
        in clicknet("check", path, "--backend", "xen", status=2).stderr
    )


def read_as_xl(text, *keys):
    """With xl's own parser."""
    xlu = ctypes.CDLL(find_library("xlutil") or lack("libxen-dev is not installed"))
    xlu.xlu_cfg_init.restype = ctypes.c_void_p
    config = ctypes.c_void_p(xlu.xlu_cfg_init(ctypes.c_void_p.in_dll(ctypes.CDLL(None), "stderr"), b"xl.cfg"))
    assert xlu.xlu_cfg_readdata(config, text.encode(), len(text.encode())) == 0
    values = {key: ctypes.c_char_p() for key in keys}
    for key, value in values.items():
        assert xlu.xlu_cfg_get_string(config, key.encode(), ctypes.byref(value), 0) == 0
    return [value.value.decode() for value in values.values()]


def test_config_xl_describes_a_node_and_keeps_a_path_as_text(clicknet, start, tmp_path, monkeypatch):
    image = tmp_path / 'é"\n\\image'
    image.touch()
    monkeypatch.setenv("CLICKNET_IMAGE", str(image))
    start("nodes: {h: {memory: 9MB, cpu: 30%, pin: 1}, s: switch}\nlinks: [h -- s]")
    settings = read_as_xl(clicknet("config", "h", "--xl").stdout, "kernel", "name", "memory", "cap", "cpus")
    assert settings == [str(image), "lab.h", "9", "30", "1"]
    assert "has no domain" in clicknet("config", "s", "--xl", status=2).stderr


def test_each_budget_is_checked():
    guests = [Guest(0, "h", 5 << 20)] * 100
    roomy = Survey(513 << 20, 2, "", [])
    machine.check_budgets(roomy, guests, 100, 1024 * 256)
    with pytest.raises(LabError, match="100 guests need 513 MiB of memory, and Xen has 512 MiB free"):
        machine.check_budgets(roomy._replace(free_memory=512 << 20), guests, 100, 3300)
    with pytest.raises(LabError, match=r"3,300 grant mappings, and dom0 may have 2,048; .*frames=13 or more"):
        machine.check_budgets(
            roomy._replace(command_line="gnttab_max_maptrack_frames=8 x=1"), guests, 100, 3300
        )
    with pytest.raises(LabError, match="event channels"):
        machine.check_budgets(roomy._replace(domains=[Domain(1, "", True)] * 43_500), guests, 100, 3300)


def test_a_stale_record_of_domains_is_dropped_on_a_machine_without_xen(clicknet, run_dir):
    (run_dir / "old.lab").mkdir(parents=True, mode=0o700)
    run_dir.chmod(0o700)
    (run_dir / "old.lab" / "domains").write_text("direct 0123456789abcdef01234567\n")
    assert clicknet.json("down") == {"down": ["old"]}


@pytest.mark.skipif(os.path.exists("/dev/netmap"), reason="netmap is loaded")
def test_netmap_says_what_to_load(start):
    with pytest.raises(LabError, match=r"node x cannot start: .*load the kernel module netmap"):
        start("nodes: {h: host, x: {kind: external, netmap: 'vale0:p1'}}\nlinks: [h -- x]", clock="real")
