"""The commands that start a lab from a topology, or check that one would start."""

import json
import os
import sys
from argparse import Namespace

from clicknet.cli import render, status
from clicknet.cli.common import lab_choices, load_topology, omissions, print_report, write_output
from clicknet.cli.faults import with_click_faults
from clicknet.cli.progress import progress_line
from clicknet.destinations import make_folder, naming_failures
from clicknet.fabric import daemon
from clicknet.lab import Lab
from clicknet.placement import place_nodes
from clicknet.plan import make_plan
from clicknet.plan.rip import beyond_reach
from clicknet.results import Result
from clicknet.topology import Topology
from clicknet.wording import overload


@with_click_faults
def run(options: Namespace) -> int:
    topology = load_topology(options)
    if options.out is not None:
        # Before the run, so that its result is not lost to a bad path.
        make_folder(options.out)
    with Lab(topology, **lab_choices(options)) as lab, progress_line() as progress:
        result = lab.run(progress, series=options.out, interval=options.interval)
        log = lab.logs()
    # The files come first, so that a closed pipe loses none; and a full disk does not lose what is printed.
    try:
        if options.out is not None:
            _write_results(options.out, topology, result, log)
    finally:
        sys.stderr.write(render.log(log, only_tail=True))
        expectations = sum(len(entry.expect) for entry in topology.traffic)
        print_report(options, result, lambda result: render.run(result, expectations))
        if options.json and result.overloaded:
            print(overload(result.lag_us), file=sys.stderr)
    return status.of_run(result)


def _write_results(folder: str, topology: Topology, result: Result, log: Result) -> None:
    from clicknet.report.page import write_report

    write_output(os.path.join(folder, "result.json"), json.dumps(result, indent=2) + "\n")
    write_output(os.path.join(folder, "nodes.log"), render.log(log))
    with naming_failures(os.path.join(folder, "report.html")):
        write_report(folder, topology, result)


@with_click_faults
def up(options: Namespace) -> int:
    with Lab(load_topology(options), **lab_choices(options), name=options.name, detached=True) as lab:
        return print_report(options, lab._status() | {"startup_ms": lab._startup_ms}, render.started)


@with_click_faults
def check(options: Namespace) -> int:
    topology = load_topology(options)
    plan = make_plan(topology)
    guests = place_nodes(topology, plan, options.backend, options.clock)
    daemon.check(plan, topology.traffic, topology._contents.events, options.clock, guests)
    counts = {"nodes": len(topology.nodes), "links": len(topology.links), "traffic": len(topology.traffic)}
    warnings = [warning] if topology.routing == "rip" and (warning := beyond_reach(plan)) else []
    sys.stderr.writelines(f"{options.topology}: warning: {warning}\n" for warning in warnings)
    warnings = [*omissions(topology), *warnings]
    return print_report(
        options, {"lab": topology.name, "ok": True, **counts, "warnings": warnings}, render.checked
    )
