"""Finds out what this machine can do, by trying."""

import os
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from clicknet import installed
from clicknet.cli import render, status
from clicknet.cli.common import print_report
from clicknet.errors import ClicknetError
from clicknet.fabric import folders
from clicknet.lab import Lab
from clicknet.topology import Topology
from clicknet.topology.formats import ns2
from clicknet.units import format_time
from clicknet.xen import machine
from clicknet.xen.direct import Direct


def doctor(options: Namespace) -> int:
    report = {"version": installed.version(), **_examine()}
    print_report(options, report, render.doctor)
    return status.SUCCESS if report["ok"] else status.LAB_FAILED


def _examine() -> dict[str, Any]:
    required = [
        _try("clicknetd", installed.fabric),
        _try("folder for labs", folders.root),
        _try("local back end", _ping_across_a_lab),
    ]
    advisory = [_try("real clock", _keep_time), _cores()]
    advisory += [
        _try("programs on hosts", lambda: _run_program("host")),
        _try("linux nodes", lambda: _run_program("linux")),
    ]
    advisory.append(_try("xen back end", _ping_across_guests))
    if machine.runs_xen():
        advisory.append(_try("direct builder", _use_direct_builder))
    advisory += [_netmap(), _try("ns-2 scripts", _read_script), _try("topohub", _read_topohub)]
    return {"ok": all(check["ok"] for check in required), "checks": required + advisory}


def _check(name: str, ok: bool, detail: str) -> dict[str, Any]:
    return {"name": name, "ok": ok, "detail": detail}


def _try(name: str, attempt: Callable[[], str]) -> dict[str, Any]:
    try:
        return _check(name, True, attempt())
    except ClicknetError as error:
        return _check(name, False, str(error))


def _ping_across_a_lab(backend: str = "local", clock: str = "virtual") -> str:
    with Lab(Topology.load("chain,2"), backend=backend, clock=clock) as lab:
        if lab.ping("h1", "h2").loss:
            raise ClicknetError("a lab started, but pings across it were lost")
    return "a lab starts, and pings cross it"


def _run_program(kind: str) -> str:
    topology = Topology()
    topology.add_node("trial", kind)
    with Lab(topology) as lab:
        result = lab["trial"].exec("true")
    if not result.ok or result.stderr:
        raise ClicknetError(result.stderr.strip() if result.stderr else str(result.failed[0].actual))
    return "a program runs"


def _ping_across_guests() -> str:
    return _ping_across_a_lab("xen", "real")


def _use_direct_builder() -> str:
    machine.require_dom0()
    free = Direct(machine.version()).survey().free_memory
    return f"Xen {machine.version()} has {free >> 20:,} MiB free"


def _netmap() -> dict[str, Any]:
    is_there = os.access("/dev/netmap", os.R_OK | os.W_OK)
    lack = "`engine: vale` and `netmap:` need /dev/netmap; load the netmap module, and be root"
    return _check("netmap", is_there, "/dev/netmap" if is_there else lack)


def _read_script() -> str:
    ns2.read("[new Simulator] node", "a .tcl file")
    return "tclsh evaluates one"


def _read_topohub() -> str:
    Topology.load("topohub:topozoo/Abilene")
    return "its networks load"


def _keep_time() -> str:
    topology = Topology.load("chain,2")
    topology.add_traffic("udp", "h1", "h2", rate="2kpps", duration="300ms")
    with Lab(topology) as lab:
        result = lab.run()
    lag = f"99% of packets ran within {format_time(result.lag_us.p99 * 1000)} of their time"
    if result.overloaded:
        raise ClicknetError(f"{lag}: the machine is too busy for exact rates and delays; try --clock virtual")
    return lag


def _cores() -> dict[str, Any]:
    cores = len(os.sched_getaffinity(0))
    advice = "" if cores > 1 else "; on the real clock, other programs will make a lab late"
    return _check("cores", cores > 1, f"{cores}{advice}")
