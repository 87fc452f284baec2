"""What the tests in dom0 share."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from clicknet import Lab, Topology, installed

TOPOLOGIES = Path(os.environ.get("TOPOLOGIES", "topologies"))
# These expect rates and latencies that an emulated machine cannot give. The others are the middleboxes.
TIMED_EXAMPLES = ("10g-chain", "campus", "dumbbell", "fat-tree", "priority")
EXPERIMENTS = ("bufferbloat", "east-north-west", "rip-ring", "web")
# Hundreds of guests take minutes under emulation, so most tests use fewer unless this asks for them.
IS_FULL_SIZE = bool(os.environ.get("XEN_FULL_SIZE"))


def shell(*command, **options):
    ended = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300, **options)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def clicknet(*arguments, **environment):
    command = ["clicknet", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, env=os.environ | environment)


def domains():
    """By name, the id, MiB, state and processor time of each guest."""
    rows = [line.split() for line in shell("xl", "list").splitlines()[2:]]
    return {
        name if name != "(null)" else id: (int(id), int(mib), state, float(seconds))
        for name, id, mib, _, state, seconds in rows
    }


def traces():
    """A domain stays in the list for as long as any of its grants is mapped, so that covers grants too."""
    keys = {line.split(" = ")[0] for line in shell("xenstore-ls", "-f", "/").splitlines()}
    ports = [line for line in Path("/proc/interrupts").read_text().splitlines() if "evtchn:clicknetd" in line]
    return domains().keys(), keys, ports, list(Path("/tmp").glob("clicknet-*/*"))


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.1)
    return value


def given(variable):
    return os.environ.get(variable) or pytest.skip(f"{variable} is not set")


def save(folder, name="lab", **topology):
    path = folder / f"{name}.yaml"
    path.write_text(json.dumps(topology, indent=1))
    return path


def start(folder, backend="xen", builder=None, threads=None, **topology):
    return Lab(Topology.load(save(folder, **topology)), backend=backend, builder=builder, threads=threads)


def xl_create(folder, name, vifs=(), config=None):
    """Starts the image without a lab, and returns its domain's id."""
    text = f'name="{name}"\ntype="pv"\nkernel="{installed.image()}"\nmemory=5\nvif={json.dumps(list(vifs))}\n'
    if config is not None:
        (folder / f"{name}.click").write_bytes(config if isinstance(config, bytes) else config.encode())
        text += f'ramdisk="{folder}/{name}.click"\non_crash="preserve"\n'
    (folder / f"{name}.cfg").write_text(text)
    shell("xl", "create", "-e", "-q", folder / f"{name}.cfg")
    return domains()[name][0]


def console(name):
    path = Path(f"/var/log/xen/guest-{name}.log")
    return path.read_text() if path.exists() else ""


def dropped(lab, at):
    return {drop.reason: drop.packets for drop in lab.stats().drops if drop.at == at}
