"""A linux node in dom0, among unikernels."""

import os
from pathlib import Path

import pytest
from dom0 import shell, start

from clicknet import InputError


def test_a_linux_node_fetches_a_file_through_unikernel_routers(tmp_path):
    shell("modprobe", "tun")
    # This is also the one place where the tests have the second version of cgroups.
    cgroups = Path("/sys/fs/cgroup")
    shell("mount", "-t", "cgroup2", "cgroup2", cgroups)
    (cgroups / "cgroup.subtree_control").write_text("+cpu +memory")
    (tmp_path / "file").write_bytes(os.urandom(1_000_000))
    server = {"kind": "linux", "run": "httpd -f", "ready": "nc 127.0.0.1 80", "cpu": "90%", "memory": "64MB"}
    with start(tmp_path, base="chain,2", nodes={"h1": "linux", "h2": server}) as lab:
        assert [node.backend for node in lab.show().nodes].count("xen") == 2
        fetched = lab["h1"].exec(f"wget -q -O - http://h2/file | cmp - {tmp_path}/file")
        assert fetched.ok, fetched
        (own,) = cgroups.glob("clicknet-*")
        assert [(own / name).read_text() for name in ("cpu.max", "memory.max")] == [
            "90000 100000\n",
            "67108864\n",
        ]
        assert (own / "cgroup.procs").read_text()
        assert all(node.cpu_s > 0 for node in lab.stats().nodes)
    assert not list(cgroups.glob("clicknet-*"))
    with pytest.raises(InputError, match="h cannot run programs, since it is a Xen guest"):
        start(tmp_path, nodes={"h": {"run": "true"}})
