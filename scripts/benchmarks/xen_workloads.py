"""The workloads that run in dom0, on Xen hardware or in the emulated lab."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from clicknet import Lab, Topology, installed
from workloads import Finding, carried, jains_index, spread

# Together fewer than the 450 guests after which QEMU forgets all the code that it has translated, dom0's too.
_NODES = {"xl": 20, "direct builder": 100, "pool": 300}
_SECONDS = 3
# For the guests of either path. With this much, netfront has full rings.
_MEBIBYTES = 8
_SINK_MAC = "02:00:00:00:00:02"
# The same configurations run on both paths. The limit lasts a minute at 10 Gb/s.
_SOURCE = (
    "InfiniteSource(\\<020000000002 020000000001 88b5>, LENGTH 60, LIMIT 900000000, BURST 256) -> ToDevice(0)"
)
# It speaks once a second, so that a switch learns where it is.
_SINK = """FromDevice(0) -> Classifier(12/88b5) -> c :: AverageCounter -> Discard;
TimedSource(1, \\<020000000001 020000000002 88b6 0000>) -> ToDevice(0)"""


def is_emulated() -> bool:
    return "QEMU Virtual CPU" in Path("/proc/cpuinfo").read_text()


def _call(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def _topology(folder: Path, **keys: Any) -> Topology:
    (folder / "bench.yaml").write_text(json.dumps(keys))
    return Topology.load(folder / "bench.yaml")


def _milliseconds_per_node(nodes: int, builder: str) -> float:
    """From reading the topology until every node has been initialised, and has said so."""
    started = time.perf_counter()
    with Lab(Topology.load(f"chain,{nodes - 2}"), backend="xen", builder=builder) as lab:
        seconds = time.perf_counter() - started
        if lab.ping("h2", f"r{max(nodes - 12, 1)}", count=1).loss:
            raise RuntimeError("the nodes do not answer")
    return seconds * 1000 / nodes


def startup(_: Path, runs: int) -> Iterator[Finding]:
    if "clicknet-pool." in _call("xl", "list"):
        raise RuntimeError("this would empty your pool; do that with `clicknet pool 0` first")
    _milliseconds_per_node(4, "direct")
    xl, direct, pooled = [], [], []
    for _run in range(runs):
        xl.append(_milliseconds_per_node(_NODES["xl"], "xl"))
        try:
            _call("clicknet", "pool", _NODES["pool"])
            pooled.append(_milliseconds_per_node(_NODES["pool"], "direct"))
        finally:
            _call("clicknet", "pool", 0)
        direct.append(_milliseconds_per_node(_NODES["direct builder"], "direct"))
    yield Finding(f"xl without vifs, {_NODES['xl']} nodes: {spread(xl, 0)} ms a node")
    for name, times, target in (("direct builder", direct, 15), ("pool", pooled, 100)):
        ratio = median(xl) / median(times)
        text = f"{name}, {_NODES[name]} nodes: {spread(times, 1)} ms a node, {ratio:.1f} times faster"
        yield Finding(f"{text}; target {target}", ratio >= target)


def _kpps(write: Callable[[str], object], read: Callable[[str], str]) -> float:
    time.sleep(2)
    write("c.reset")
    time.sleep(_SECONDS)
    return float(read("c.rate")) / 1000


def _through_the_fabric(folder: Path, engine: str) -> float:
    nodes = {
        "source": {"click": _SOURCE},
        "sink": {"click": _SINK},
        "s": {"kind": "switch", "engine": engine},
    }
    defaults = {"node": {"memory": f"{_MEBIBYTES}MB"}}
    topology = _topology(folder, nodes=nodes, links=["source -- s", "s -- sink"], defaults=defaults)
    with Lab(topology, backend="xen") as lab:
        return _kpps(lab["sink"].write, lab["sink"].read)


@contextmanager
def _stock_guest(folder: Path, name: str, vif: str, config: str) -> Iterator[str]:
    """Gives its router's folder in xenstore."""
    (folder / "ramdisk").write_text(config)
    settings = {"name": name, "type": "pv", "kernel": installed.image(), "memory": _MEBIBYTES, "vif": [vif]}
    settings["ramdisk"] = str(folder / "ramdisk")
    (folder / "xl.cfg").write_text("".join(f"{key}={json.dumps(value)}\n" for key, value in settings.items()))
    _call("xl", "create", "-e", "-q", folder / "xl.cfg")
    try:
        yield f"/local/domain/{_call('xl', 'domid', name).strip()}/data/clickos/0"
    finally:
        _call("xl", "destroy", name)


def _through_a_linux_bridge(folder: Path) -> float:
    bridge = f"clicknet{os.getpid()}"
    with ExitStack() as made:
        _call("ip", "link", "add", bridge, "up", "type", "bridge")
        made.callback(_call, "ip", "link", "delete", bridge)
        sink = made.enter_context(
            _stock_guest(folder, f"{bridge}.sink", f"bridge={bridge},mac={_SINK_MAC}", _SINK)
        )
        made.enter_context(_stock_guest(folder, f"{bridge}.source", f"bridge={bridge}", _SOURCE))

        def read(handler: str) -> str:
            path = handler.replace(".", "/")
            _call("xenstore-write", f"{sink}/control/read/{path}", "")
            time.sleep(1)
            return _call("xenstore-read", f"{sink}/elements/{path}")

        return _kpps(
            lambda handler: _call("xenstore-write", f"{sink}/elements/{handler.replace('.', '/')}", 1), read
        )


def _between_pkt_gens(program: str) -> float:
    switch = f"vale{os.getpid()}"
    command = ["timeout", "-s", "INT", str(_SECONDS + 5), program, "-w", "0", "-l", "60"]
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([*command, "-i", f"{switch}:a", "-f", "tx"], stderr=subprocess.DEVNULL, **quiet):
        log = subprocess.run(
            [*command, "-i", f"{switch}:b", "-f", "rx"], stderr=subprocess.PIPE, **quiet
        ).stderr
    units = {"": 0.001, "K": 1, "M": 1000}
    return median(float(rate) * units[unit] for rate, unit in re.findall(r"\] ([\d.]+) ([KM]?)pps", log))


def path(folder: Path, runs: int) -> Iterator[Finding]:
    if "NETMAP_KO" in os.environ and not os.path.exists("/dev/netmap"):
        _call("insmod", os.environ["NETMAP_KO"])
    ways = {
        "fast path": partial(_through_the_fabric, folder, "builtin"),
        "netfront and a Linux bridge": partial(_through_a_linux_bridge, folder),
    }
    if os.path.exists("/dev/netmap"):
        ways["fast path with `engine: vale`"] = partial(_through_the_fabric, folder, "vale")
    if os.path.exists("/dev/netmap") and "PKT_GEN" in os.environ:
        ways["VALE alone, pkt-gen to pkt-gen"] = partial(_between_pkt_gens, os.environ["PKT_GEN"])
    else:
        yield Finding("no figure for VALE alone: it needs the netmap module or NETMAP_KO, and PKT_GEN")
    rounds = [[measure() for measure in ways.values()] for _ in range(runs)]
    rates = [list(column) for column in zip(*rounds, strict=True)]
    for name, kpps in zip(ways, rates, strict=True):
        yield Finding(f"64 bytes, {name}: {spread(kpps, 1)} kpps")
    ratio = median(rates[0]) / median(rates[1])
    yield Finding(f"the fast path has {ratio:.1f} times the rate of netfront; target 10", ratio >= 10)


def fairness(folder: Path, runs: int) -> Iterator[Finding]:
    # Emulation wakes a few thousand guests a second.
    kilobits = 8_000 if is_emulated() else 10_000_000
    nodes = {"h1..h128": "host", "s": "switch", "sink": "host"}
    links = ["h1..h128 -- s", {"endpoints": ["s", "sink"], "rate": f"{kilobits}kbit"}]
    flow = {"type": "udp", "to": "sink", "rate": f"{kilobits // 64}kbit", "duration": "10s"}
    traffic = [flow | {"from": f"h{number}"} for number in range(1, 129)]
    indexes, delivered = [], []
    for _ in range(runs):
        with Lab(_topology(folder, nodes=nodes, links=links, traffic=traffic), backend="xen") as lab:
            flows = lab.run().traffic
        shares = [flow.received for flow in flows]
        indexes.append(jains_index(shares))
        delivered.append(100 * sum(shares) / sum(flow.sent for flow in flows))
    yield Finding(
        f"128 guests offer twice a link's {kilobits // 1000:,} Mb/s for 10 s: "
        f"{spread(delivered, 0)}% arrives, Jain's index {spread(indexes, 3)}; target 0.95",
        median(indexes) >= 0.95,
    )


def rate(folder: Path, runs: int) -> Iterator[Finding]:
    with Lab(_topology(folder, base="chain,1"), backend="xen") as lab:
        for size in (64, 1518):
            flows = [lab.perf("h1", "h2", size=size, duration=f"{_SECONDS}s") for _ in range(runs)]
            gigabits, lost = carried(flows)
            text = f"{size} bytes through one router: {spread(gigabits, 2)} Gb/s, {lost} packets lost"
            if size == 64 or is_emulated():
                yield Finding(text)
            else:
                yield Finding(f"{text}; target 10 Gb/s", median(gigabits) >= 10 and not lost)


XEN_WORKLOADS: dict[str, Callable[[Path, int], Iterator[Finding]]] = {
    "xen-startup": startup,
    "xen-path": path,
    "xen-fairness": fairness,
    "xen-rate": rate,
}
