"""`clicknet sweep`: a run for each combination of parameters and seeds, and one table of them all."""

import json
import math
import os
import pickle
import re
import sys
import threading
from argparse import Namespace
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from itertools import product
from pathlib import Path
from typing import Any

from clicknet.cli import status
from clicknet.cli.common import lab_choices, warn_of_omissions
from clicknet.cli.progress import progress_line
from clicknet.csv_files import Table
from clicknet.destinations import create, make_folder
from clicknet.errors import InputError, LabError
from clicknet.lab import Lab
from clicknet.plan import make_plan
from clicknet.results import Result
from clicknet.topology import Topology
from clicknet.topology.files import input_error
from clicknet.units import parse_integer

_MOST_RUNS = 100_000
_COLUMNS = (
    *("entry", "name", "type", "from", "to", "size", "ok", "overloaded"),
    *("sent", "received", "loss", "pps", "bps"),
    *(f"latency_us.{figure}" for figure in ("min", "mean", "p50", "p99", "max")),
    *("outage_us", "bytes", "goodput_bps", "retransmitted", "limited_by", "value", "exit", "stdout"),
)

# A pickled topology, and the seed unless it is the file's.
_Point = tuple[bytes, int | None]


def sweep(options: Namespace) -> int:
    values = {name: _values(text) for name, text in options.set}
    seeds: list[int | None] = [*map(_seed, _values(options.seed))] if options.seed else [None]
    if math.prod(map(len, values.values())) * len(seeds) > _MOST_RUNS:
        raise InputError(f"a sweep has at most {_MOST_RUNS:,} runs")
    combinations = [dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]
    points = list(product(_read_all(options.topology, combinations), seeds))
    path = None if options.out is None else _csv_path(options.out)
    # Labs on the real clock would disturb each other's timing.
    jobs = options.jobs or (len(os.sched_getaffinity(0)) if options.clock == "virtual" else 1)
    worst, reports = status.SUCCESS, []
    with ExitStack() as opened:
        file = opened.enter_context(create(path)) if path else sys.stdout
        table = None if options.json and not path else Table(file, (*values, "seed", *_COLUMNS))
        progress = opened.enter_context(progress_line())
        results = opened.enter_context(closing(_results(points, lab_choices(options), jobs)))
        runs = zip(product(combinations, seeds), results, strict=True)
        for number, ((params, _), result) in enumerate(runs, 1):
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


def _read_all(source: str, combinations: list[dict[str, str]]) -> list[bytes]:
    """Before any runs, so that a fault shows at once, and editing the file changes no later run.

    They are pickled, which takes a fraction of the memory and gives each run its own copy.
    """
    if len(combinations) > 1 and os.path.exists(source) and Path(source).is_fifo():
        raise input_error(source, 0, "it is read for each combination of --set, and so cannot be a pipe")
    topologies = []
    for params in combinations:
        make_plan(topology := Topology.load(source, params))
        # The runs would all write the same files.
        links = topology._contents.link_table.links
        links[:] = [link._replace(capture=None) for link in links]
        topologies.append(pickle.dumps(topology))
    warn_of_omissions(topology)
    return topologies


def _csv_path(out: str) -> str:
    path = out if out.lower().endswith(".csv") else os.path.join(out, "sweep.csv")
    make_folder(os.path.dirname(path) or ".")
    return path


def _results(points: list[_Point], choices: dict[str, Any], jobs: int) -> Generator[Result, None, None]:
    """In the order of `points`. When it is closed, the runs under way are ended."""
    is_abandoned = threading.Event()

    def give_up_if_asked(_: float) -> None:
        if is_abandoned.is_set():
            raise LabError("the sweep has ended")

    def run(point: _Point) -> Result:
        with Lab(pickle.loads(point[0]), seed=point[1], **choices) as lab:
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
