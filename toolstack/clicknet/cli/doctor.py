"""Finds out what this machine can do, by trying."""

import os
from collections.abc import Callable
from typing import Any

from clicknet.errors import ClicknetError
from clicknet.fabric import daemon, folders
from clicknet.lab import Lab
from clicknet.topology import Topology
from clicknet.units import format_time


def examine() -> dict[str, Any]:
    required = [
        _try("clicknetd", daemon.find_program),
        _try("folder for labs", folders.root),
        _try("local back end", _ping_across_a_lab),
    ]
    advisory = [_try("real clock", _keep_time), _cores(), _check("xen back end", False, "not supported yet")]
    return {"ok": all(check["ok"] for check in required), "checks": required + advisory}


def _check(name: str, ok: bool, detail: str) -> dict[str, Any]:
    return {"name": name, "ok": ok, "detail": detail}


def _try(name: str, attempt: Callable[[], str]) -> dict[str, Any]:
    try:
        return _check(name, True, attempt())
    except ClicknetError as error:
        return _check(name, False, str(error))


def _ping_across_a_lab() -> str:
    with Lab(Topology.load("chain,2"), clock="virtual") as lab:
        if lab.ping("h1", "h2").loss:
            raise ClicknetError("a lab started, but pings across it were lost")
    return "a lab starts, and pings cross it"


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
