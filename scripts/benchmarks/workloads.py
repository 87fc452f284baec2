"""What is measured. Each workload runs the `clicknet` command as a user would, and yields what it finds."""

import itertools
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import peers
from clicknet import Lab, Topology

CHECKOUT = Path(__file__).resolve().parents[2]
CLICKNET = str(Path(sys.executable).with_name("clicknet"))
KDL = Path(os.environ.get("KDL") or CHECKOUT.parent / "shared" / "zoo" / "Kdl.graphml")


class Finding(NamedTuple):
    text: str
    # None where there is no target.
    is_met: bool | None = None


def run(topology: Path, *flags: str, one_core: bool = False) -> tuple[dict[str, Any], float]:
    """The result, and the seconds that the whole command took."""
    command = [CLICKNET, "run", str(topology), "--json", *flags]
    started = time.perf_counter()
    ended = subprocess.run(command, capture_output=True, preexec_fn=peers.on_one_core if one_core else None)
    seconds = time.perf_counter() - started
    if ended.returncode > 1:
        raise RuntimeError(ended.stderr.decode())
    return json.loads(ended.stdout), seconds


def lab_file(folder: Path, base: str, link: dict[str, str] | None = None, **traffic: object) -> Path:
    """With one traffic entry, from h1."""
    return write_lab(folder, base=base, defaults={"link": link or {}}, traffic=[{"from": "h1", **traffic}])


def write_lab(folder: Path, **keys: object) -> Path:
    path = folder / "lab.yaml"
    path.write_text(json.dumps(keys))
    return path


def spread(values: list[float], digits: int) -> str:
    return f"{median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def jains_index(shares: Sequence[float]) -> float:
    return sum(shares) ** 2 / (len(shares) * sum(share**2 for share in shares))


def carried(flows: Sequence[Mapping[str, Any]]) -> tuple[list[float], int]:
    """Each flow's Gb/s, and how many packets all of them lost."""
    return [flow["bps"] / 1e9 for flow in flows], sum(flow["sent"] - flow["received"] for flow in flows)


def line_rate(folder: Path, runs: int) -> Iterator[Finding]:
    for routers, size in ((8, 1518), (2, 64), (8, 64)):
        keys = {"type": "udp", "to": "h2", "size": size, "duration": "5s"}
        # Through 8 routers small frames are sent as fast as the machine can, up to the links' rate.
        has_target = (routers, size) != (8, 64)
        topology = lab_file(
            folder, f"chain,{routers}", {"rate": "10Gbit"}, **keys, rate="10Gbit" if has_target else "max"
        )
        results = [run(topology)[0] for _ in range(runs)]
        flows = [result["traffic"][0] for result in results]
        gigabits, lost = carried(flows)
        overloaded = sum(result["overloaded"] for result in results)
        text = (
            f"{size} bytes through {routers} routers on 10Gbit links for 5 s: {spread(gigabits, 3)} Gb/s, "
            f"{spread([flow['pps'] / 1e6 for flow in flows], 2)} Mpps, {lost:,} packets lost in all"
        )
        is_met = median(gigabits) >= 9.99 and lost == 0 and overloaded * 2 < runs
        yield Finding(f"{text}; target 10 Gb/s without loss", is_met) if has_target else Finding(text)
        lag = spread([result["lag_us"]["p99"] for result in results], 0)
        threads = max(result["threads"] for result in results)
        yield Finding(f"  99th percentile of lag: {lag} us; {overloaded} runs overloaded; {threads} threads")


def overload(folder: Path, _: int) -> Iterator[Finding]:
    result, seconds = run(
        lab_file(folder, "chain,8", type="udp", to="h2", size=64, rate="400Gbit", duration="2s")
    )
    flow = result["traffic"][0]
    shed = sum(drop["packets"] for drop in result["drops"] if drop["reason"] == "overload")
    yield Finding(
        f"400 Gb/s of 64 bytes for 2 s: overloaded is {result['overloaded']} after {seconds:.1f} s; "
        f"{flow['sent']:,} sent, {flow['received']:,} received, {shed:,} dropped for overload",
        result["overloaded"] and flow["sent"] == flow["received"] + shed,
    )


def chain(folder: Path, runs: int) -> Iterator[Finding]:
    programs = {"FastClick": os.environ.get("FASTCLICK"), "Click": os.environ.get("CLICK")}
    yield from (
        Finding(f"{peer}: set {peer.upper()} to its binary") for peer in programs if not programs[peer]
    )
    for routers, size in itertools.product((8, 64), (64, 1518)):
        topology = lab_file(folder, f"chain,{routers}", type="udp", to="h2", size=size, duration="1500ms")
        ours: list[float] = []
        theirs: dict[str, list[float]] = {}
        for _ in range(runs):
            flow = run(topology, one_core=True)[0]["traffic"][0]
            if flow["loss"]:
                raise RuntimeError(f"the chain lost packets: {flow}")
            ours.append(flow["pps"] * routers / 1e6)
            for peer, program in programs.items():
                if program:
                    rate = peers.click_chain(program, folder, routers, size, 32_000_000 // routers)
                    theirs.setdefault(peer, []).append(rate / 1e6)
        yield Finding(f"{routers} routers, {size} bytes, one core: {spread(ours, 1)} M hops/s")
        for peer, rates in theirs.items():
            ratio = median(ours) / median(rates)
            text = f"  {peer}: {spread(rates, 1)}; ours is {ratio:.2f} times that"
            yield Finding(f"{text}; target 2", ratio >= 2) if peer == "FastClick" else Finding(text)


def against_mininets_start(
    ours: list[float], theirs: list[float], missing: str | None, target: int, digits: tuple[int, int]
) -> Finding:
    """`digits` are those of Mininet's seconds, and of the ratio."""
    if missing:
        return Finding(f"  Mininet: {missing}")
    ratio = median(theirs) / median(ours)
    text = f"  Mininet, until the reply: {spread(theirs, digits[0])} s; ours is {ratio:.{digits[1]}f} times"
    return Finding(f"{text} faster; target {target}", ratio >= target)


def startup(folder: Path, runs: int) -> Iterator[Finding]:
    routers, hops = 498, 200
    topology = lab_file(
        folder, f"chain,{routers}", type="ping", to=f"r{hops}", count=1, expect={"received": 1}
    )
    missing = peers.mininet_is_missing()
    ours, theirs = [], []
    for _ in range(runs):
        result, seconds = run(topology)
        if not result["ok"]:
            raise RuntimeError(f"the ping got no reply: {result}")
        ours.append(seconds)
        if not missing:
            theirs.append(peers.mininet_chain(routers, hops, 1)[0])
    yield Finding(f"500 nodes and a ping of {hops} hops, the whole command: {spread(ours, 3)} s")
    yield against_mininets_start(ours, theirs, missing, target=100, digits=(1, 0))


def latency(folder: Path, runs: int) -> Iterator[Finding]:
    missing, count = peers.mininet_is_missing(), 100
    for routers in (1, 8, 64):
        topology = lab_file(folder, f"chain,{routers}", type="ping", to="h2", count=count, interval="5ms")
        ours, theirs = [], []
        for _ in range(runs):
            ours.append(run(topology)[0]["traffic"][0]["latency_us"]["p50"])
            if not missing:
                theirs.append(median(peers.mininet_chain(routers, routers + 1, count)[1]))
        yield Finding(f"ping through {routers} routers: {spread(ours, 1)} us")
        if missing:
            yield Finding(f"  Mininet: {missing}")
            continue
        ratio = median(ours) / median(theirs)
        text = f"  Mininet: {spread(theirs, 1)} us; ours is {ratio:.2f} of that"
        yield Finding(f"{text}; target 0.25", ratio <= 0.25) if routers == 64 else Finding(text)


def virtual(folder: Path, runs: int) -> Iterator[Finding]:
    routers, packets, link = 8, 200_000, {"rate": "1Gbit", "delay": "1ms"}
    topology = lab_file(folder, f"chain,{routers}", link, type="udp", to="h2", rate="50kpps", count=packets)
    program = peers.build_ns3_chain(folder)
    ours, theirs = [], []
    for _ in range(runs):
        result, seconds = run(topology, "--clock", "virtual")
        ours.append(result["traffic"][0]["received"] * routers / seconds / 1e6)
        if program:
            theirs.append(peers.ns3_chain(program, routers, packets) / 1e6)
    yield Finding(
        f"{packets:,} packets through {routers} routers, the whole command: {spread(ours, 2)} M hops/s"
    )
    if program is None:
        yield Finding("  ns-3: not installed (sudo apt-get install g++ libns3-dev)")
    else:
        ratio = median(ours) / median(theirs)
        yield Finding(f"  ns-3: {spread(theirs, 3)}; ours is {ratio:.0f} times that; target 50", ratio >= 50)


def idle(_: Path, runs: int) -> Iterator[Finding]:
    with Lab(Topology.load("chain,498")) as lab:
        process = Path("/proc", str(lab.show().pid))
        lab.ping("h1", "r200")

        def running_seconds() -> float:
            return sum(int(file.read_text().split()[0]) for file in process.glob("task/*/schedstat")) / 1e9

        before, started = running_seconds(), time.perf_counter()
        time.sleep(runs)
        share = (running_seconds() - before) / (time.perf_counter() - started)
    yield Finding(
        f"500 nodes for {runs} s: {share:.4%} of a core; target under 1%", before > 0 and share < 0.01
    )


def pingall(_: Path, runs: int) -> Iterator[Finding]:
    if not KDL.is_file():
        yield Finding("set KDL to the Internet Topology Zoo's Kdl.graphml")
        return
    results, seconds = zip(*(run(KDL) for _ in range(runs)), strict=True)
    overloaded = sum(result["overloaded"] for result in results)
    answered = min(result["traffic"][0]["received"] for result in results)
    yield Finding(
        f"Kdl on the real clock, the whole command: {spread(list(seconds), 1)} s; "
        f"{answered:,} pairs answered, {overloaded} runs overloaded; target 10 s",
        median(seconds) <= 10 and answered == 754 * 753,
    )


def ring(_: Path, runs: int) -> Iterator[Finding]:
    build = ["cargo", "build", "--quiet", "--locked", "--release", "--package", "clicknet-proto"]
    subprocess.run([*build, "--examples"], cwd=CHECKOUT, check=True)
    program = CHECKOUT / "target" / "release" / "examples" / "ring_benchmark"
    for size, mebibytes in itertools.product((64, 1518), (5, 32)):
        lines = [subprocess.check_output([program, str(size), str(mebibytes)]).split() for _ in range(runs)]
        mpps, copies = ([float(line[column]) / 1e6 for line in lines] for column in (0, 1))
        gigabits = median(mpps) * size * 8 / 1000
        yield Finding(
            f"{size} bytes between two processes, rings of a {mebibytes} MB guest: {spread(mpps, 2)} Mpps, "
            f"{gigabits:.1f} Gb/s of frames, {median(mpps) / median(copies):.2f} of one copy a frame; "
            f"target {'14.88 Mpps' if size == 64 else '40 Gb/s'}",
            median(mpps) >= 14.88 if size == 64 else gigabits >= 40,
        )


WORKLOADS: dict[str, Callable[[Path, int], Iterator[Finding]]] = {
    "line-rate": line_rate,
    "overload": overload,
    "chain": chain,
    "startup": startup,
    "latency": latency,
    "virtual": virtual,
    "idle": idle,
    "pingall": pingall,
    "ring": ring,
}
