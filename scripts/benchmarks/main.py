"""Runs the benchmarks, and prints each figure beside its target. It exits with 1 if a target is missed."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median_high

from clicknet.xen.machine import runs_xen
from link_workload import link
from middlebox_workloads import MIDDLEBOX_WORKLOADS
from program_workloads import PROGRAM_WORKLOADS
from scale_workloads import SCALE_WORKLOADS
from swap_workload import swap
from workloads import WORKLOADS
from xen_workloads import XEN_WORKLOADS, is_emulated

USUAL = WORKLOADS | SCALE_WORKLOADS | MIDDLEBOX_WORKLOADS | PROGRAM_WORKLOADS | {"swap": swap, "link": link}
EVERY = USUAL | XEN_WORKLOADS


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next(
        (line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "unknown"
    )


def place() -> str:
    if not runs_xen():
        return "no Xen"
    return "XEN UNDER EMULATION: compare only ratios" if is_emulated() else "Xen's dom0"


def run_in_the_lab(names: list[str], runs: int) -> int:
    here = Path(__file__).parent
    peers = {name: Path(os.environ[name]) for name in ("NETMAP_KO", "PKT_GEN") if name in os.environ}
    copies = [word for path in (here, *peers.values()) for word in ("--copy", str(path))]
    settings = [f"{name}=/work/{path.name}" for name, path in peers.items()]
    command = [str(here.parent / "xen-lab"), *copies, "--", "env", *settings, "python3", "benchmarks/main.py"]
    statuses = []
    if "xen-startup" in names:
        # One run makes about as many guests as QEMU can keep the code of, so each gets a boot.
        boots = [subprocess.call([*command, "--runs=1", "xen-startup"]) for _ in range(runs)]
        statuses.append(median_high(boots))
    if others := [name for name in names if name != "xen-startup"]:
        statuses.append(subprocess.call([*command, f"--runs={runs}", *others]))
    return max(statuses)


def main() -> int:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument(
        "workloads",
        metavar="WORKLOAD",
        nargs="*",
        help=f"any of {', '.join(EVERY)}, or xen for the last four",
    )
    parser.add_argument("--runs", type=int, default=5, help="how many runs a median is of (default 5)")
    options = parser.parse_args()
    names = [name for word in options.workloads for name in (XEN_WORKLOADS if word == "xen" else [word])]
    if unknown := [name for name in names if name not in EVERY]:
        parser.error(f"no workload {unknown[0]!r}; choose from {', '.join(EVERY)}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")

    for_the_lab = [] if runs_xen() else [name for name in names if name in XEN_WORKLOADS]
    machine = f"{processor()}, {os.cpu_count()} cores, Linux {platform.release()}, {place()}"
    print(f"{machine}; medians of {options.runs} runs", flush=True)
    is_missed = False
    for name in [name for name in names or USUAL if name not in for_the_lab]:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            for finding in EVERY[name](Path(folder), options.runs):
                verdict = {True: "  [met]", False: "  [MISSED]", None: ""}[finding.is_met]
                print(f"  {finding.text}{verdict}", flush=True)
                is_missed |= finding.is_met is False
    return (run_in_the_lab(for_the_lab, options.runs) if for_the_lab else 0) or int(is_missed)


if __name__ == "__main__":
    sys.exit(main())
