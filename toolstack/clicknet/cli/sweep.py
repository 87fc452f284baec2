"""`clicknet sweep`: a run for each combination of parameters and seeds, and one table of them all."""

import json
import math
import os
import re
import sys
import threading
from argparse import Namespace
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from itertools import product
from typing import Any

from clicknet.cli import status
from clicknet.cli.common import lab_choices, warn_of_omissions
from clicknet.cli.progress import progress_line
from clicknet.csv_files import Table
from clicknet.errors import InputError, LabError
from clicknet.lab import Lab
from clicknet.plan import make_plan
from clicknet.results import Result
from clicknet.series import make_folder
from clicknet.topology import Topology
from clicknet.units import parse_integer

_MOST_RUNS = 100_000
_LATENCIES = [f"latency_us.{figure}" for figure in ("min", "mean", "p50", "p99", "max")]
_COLUMNS = (
    *(
        "entry",
        "name",
        "type",
        "from",
        "to",
        "size",
        "ok",
        "overloaded",
        "sent",
        "received",
        "loss",
        "pps",
        "bps",
    ),
    *(
        *_LATENCIES,
        "outage_us",
        "bytes",
        "goodput_bps",
        "retransmitted",
        "limited_by",
        "value",
        "exit",
        "stdout",
    ),
)

# The parameters, and the seed unless it is the file's.
_Point = tuple[dict[str, str], int | None]


def sweep(options: Namespace) -> int:
    values = {name: _values(text) for name, text in options.set}
    seeds: list[int | None] = [*map(_seed, _values(options.seed))] if options.seed else [None]
    if math.prod(map(len, values.values())) * len(seeds) > _MOST_RUNS:
        raise InputError(f"a sweep has at most {_MOST_RUNS:,} runs")
    combinations = [dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]
    for params in combinations:
        make_plan(topology := Topology.load(options.topology, params))
    warn_of_omissions(topology)
    points = list(product(combinations, seeds))
    # Labs on the real clock would disturb each other's timing.
    jobs = options.jobs or (len(os.sched_getaffinity(0)) if options.clock == "virtual" else 1)
    worst, reports = status.SUCCESS, []
    with ExitStack() as opened:
        file = (
            sys.stdout
            if options.out is None
            else opened.enter_context(open(_csv_path(options.out), "w", encoding="utf-8"))
        )
        table = None if options.json and options.out is None else Table(file, (*values, "seed", *_COLUMNS))
        progress = opened.enter_context(progress_line())
        results = opened.enter_context(
            closing(_results(options.topology, points, lab_choices(options), jobs))
        )
        for number, ((params, _), result) in enumerate(zip(points, results, strict=True), 1):
            worst = max(worst, status.of_run(result))
            reports += [{"params": params, **result}] * options.json
            if table is not None:
                for row in _rows(result):
                    table.add((*params.values(), result.seed, *map(row.get, _COLUMNS)))
            if not file.isatty():
                progress(number / len(points))
    if options.json:
        print(json.dumps(reports, indent=2))
    return worst


def _values(text: str) -> list[str]:
    """`A,B,C`, in which `1..10` stands for the whole numbers of that range."""
    values = []
    for part in text.split(","):
        if not (ends := re.fullmatch(r"\s*([0-9]{1,20})\.\.([0-9]{1,20})\s*", part)):
            values.append(part.strip())
        elif 0 <= int(ends[2]) - int(ends[1]) < _MOST_RUNS:
            values += map(str, range(int(ends[1]), int(ends[2]) + 1))
        else:
            raise InputError(
                f"the range {part.strip()} runs backwards, or has more than {_MOST_RUNS:,} values"
            )
    return values


def _seed(text: str) -> int:
    try:
        return parse_integer(text, 0, 2**64 - 1)
    except ValueError as error:
        raise InputError(f"--seed: {error}") from None


def _csv_path(out: str) -> str:
    path = out if out.lower().endswith(".csv") else os.path.join(out, "sweep.csv")
    make_folder(os.path.dirname(path) or ".")
    return path


def _results(
    source: str, points: list[_Point], choices: dict[str, Any], jobs: int
) -> Generator[Result, None, None]:
    """In the order of `points`. When it is closed, the runs under way are ended."""
    is_abandoned = threading.Event()

    def give_up_if_asked(_: float) -> None:
        if is_abandoned.is_set():
            raise LabError("the sweep has ended")

    def run(point: _Point) -> Result:
        topology = Topology.load(source, point[0])
        # The runs would all write the same files.
        links = topology._contents.link_table.links
        links[:] = [link._replace(capture=None) for link in links]
        with Lab(topology, seed=point[1], **choices) as lab:
            return lab.run(give_up_if_asked)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            for future in [pool.submit(run, point) for point in points]:
                # A signal that another thread has received does not end a wait.
                while not wait([future], timeout=0.1).done:
                    pass
                yield future.result()
        finally:
            is_abandoned.set()
            pool.shutdown(cancel_futures=True)


def _rows(result: Result) -> Iterator[dict[str, Any]]:
    """One for each traffic entry, and for each size of an `rfc2544`."""
    for number, entry in enumerate(result.traffic):
        row = {"entry": number, "from": entry.get("node"), **entry}
        row |= {f"latency_us.{figure}": value for figure, value in (entry.get("latency_us") or {}).items()}
        if entry.get("value") is not None:
            row["value"] = entry.value.strip()
        for size in entry.get("sizes") or [{}]:
            yield row | size | ({"latency_us.mean": size["latency_us"]} if size else {})
