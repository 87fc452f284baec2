"""Real programs across the lab, and a real interface."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import peers
from workloads import Finding, against_mininets_start, run, spread

_SECONDS = 3
# The first second is left out, as the window grows.
_CLIENT = f"iperf3 --json --omit 1 --time {_SECONDS} --client"


def _save(folder: Path, **topology: object) -> Path:
    (folder / "lab.yaml").write_text(json.dumps(topology))
    return folder / "lab.yaml"


def _gigabits(report: str) -> float:
    return float(json.loads(report)["end"]["sum_received"]["bits_per_second"]) / 1e9


def _iperf(folder: Path, kind: str, routers: int) -> float:
    # Linux's packets would not cross 64 routers with their usual time to live.
    far = "echo 255 >/proc/sys/net/ipv4/ip_default_ttl; " if kind == "linux" else ""
    server = {"kind": kind, "run": f"{far}iperf3 --server --forceflush >log", "ready": "grep listening log"}
    (folder / "log").write_text("")
    client = {"type": "exec", "node": "h1", "run": f"{far}{_CLIENT} h2"}
    topology = _save(folder, base=f"chain,{routers}", nodes={"h1": kind, "h2": server}, traffic=[client])
    return _gigabits(run(topology)[0]["traffic"][0]["stdout"])


def tcp(folder: Path, runs: int) -> Iterator[Finding]:
    if not all(map(shutil.which, ("iperf3", "ethtool"))):
        yield Finding("it needs more tools (sudo apt-get install iperf3 ethtool)")
        return
    missing = peers.mininet_is_missing()
    for routers in (1, 8, 64):
        ours, theirs = [], []
        for _ in range(runs):
            ours.append(_iperf(folder, "linux", routers))
            if not missing:
                theirs.append(_gigabits(peers.mininet_tcp(routers, _CLIENT)))
        yield Finding(f"iperf3 between linux nodes, {routers} routers: {spread(ours, 2)} Gb/s")
        if missing:
            yield Finding(f"  Mininet: {missing}")
            continue
        ratio = median(ours) / median(theirs)
        text = f"  Mininet, offloads off: {spread(theirs, 2)} Gb/s; ours is {ratio:.1f} times that"
        yield Finding(f"{text}; target 5", ratio >= 5) if routers == 8 else Finding(text)
    rates = [_iperf(folder, "host", 8) for _ in range(runs)]
    yield Finding(
        f"iperf3 between host nodes, 8 routers: {spread(rates, 2)} Gb/s; target 1", median(rates) >= 1
    )


def linux_startup(folder: Path, runs: int) -> Iterator[Finding]:
    routers, hops = 98, 50
    nodes = {"h1..h2": "linux", f"r1..r{routers}": {"kind": "linux", "router": True}}
    ping = {"type": "ping", "from": "h1", "to": f"r{hops}", "count": 1, "expect": {"received": 1}}
    topology = _save(folder, base=f"chain,{routers}", nodes=nodes, traffic=[ping])
    missing, ours, ready, theirs = peers.mininet_is_missing(), [], [], []
    for _ in range(runs):
        result, seconds = run(topology)
        if not result["ok"]:
            raise RuntimeError(f"the ping got no reply: {result}")
        ours.append(seconds)
        ready.append(result["startup_ms"] / 1000)
        peers.await_cleanup(routers)
        if not missing:
            theirs.append(peers.mininet_chain(routers, hops, 1)[0])
    yield Finding(f"100 linux nodes and a ping of {hops} hops, the whole command: {spread(ours, 3)} s")
    yield Finding(f"  of which until all are ready: {spread(ready, 3)} s")
    yield against_mininets_start(ours, theirs, missing, target=5, digits=(2, 1))


def _over_veth(topology: Path) -> dict[str, Any]:
    """The pair is in a namespace of its own."""
    script = "ip link add one type veth peer name two && ip link set one up && ip link set two up"
    isolated = [
        "unshare",
        "--net",
        *["--map-root-user"] * bool(os.geteuid()),
        "sh",
        "-c",
        f'{script} && exec "$@"',
    ]
    command = [*isolated, "sh", sys.executable, "-m", "clicknet", "run", str(topology), "--json"]
    return dict(json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["traffic"][0])


def interface(folder: Path, runs: int) -> Iterator[Finding]:
    # So that both hosts are on one subnet, and yet their frames go out of the lab and come in again.
    patch = "".join(f"FromDevice({port}) -> ToDevice({port ^ 1});" for port in range(4))
    ends = {name: {"kind": "external", "interface": name} for name in ("one", "two")}
    nodes = {"h1..h2": "host", "patch": {"click": patch}, **ends}
    for size in (64, 1518):
        flow = {"type": "udp", "from": "h1", "to": "h2", "size": size, "duration": "2s"}
        topology = _save(
            folder, nodes=nodes, links=[{"star": ["patch", "h1", "one", "two", "h2"]}], traffic=[flow]
        )
        flows = [_over_veth(topology) for _ in range(runs)]
        yield Finding(
            f"{size} bytes out of one end of a veth pair and in at the other: "
            f"{spread([flow['pps'] / 1e6 for flow in flows], 2)} Mpps, "
            f"{spread([flow['bps'] / 1e9 for flow in flows], 2)} Gb/s, "
            f"{spread([flow['loss'] * 100 for flow in flows], 2)}% lost"
        )


PROGRAM_WORKLOADS = {"tcp": tcp, "linux-startup": linux_startup, "interface": interface}
