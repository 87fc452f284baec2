"""Runs the benchmarks, and prints each figure beside its target. It exits with 1 if a target is missed."""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

from workloads import WORKLOADS


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next(
        (line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "unknown"
    )


def main() -> int:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument("workloads", metavar="WORKLOAD", nargs="*", help=f"any of {', '.join(WORKLOADS)}")
    parser.add_argument("--runs", type=int, default=5, help="how many runs a median is of (default 5)")
    options = parser.parse_args()
    if unknown := [name for name in options.workloads if name not in WORKLOADS]:
        parser.error(f"no workload {unknown[0]!r}; choose from {', '.join(WORKLOADS)}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")

    print(
        f"{processor()}, {os.cpu_count()} cores, Linux {platform.release()}; medians of {options.runs} runs"
    )
    is_missed = False
    for name in options.workloads or WORKLOADS:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            for finding in WORKLOADS[name](Path(folder), options.runs):
                verdict = {True: "  [met]", False: "  [MISSED]", None: ""}[finding.is_met]
                print(f"  {finding.text}{verdict}", flush=True)
                is_missed |= finding.is_met is False
    return int(is_missed)


if __name__ == "__main__":
    sys.exit(main())
