"""The processor time that each node has used."""

import os
from collections import defaultdict
from contextlib import suppress
from typing import Any

from clicknet.plan.schema import present_nodes
from clicknet.view import View


def cpu_by_node(view: View, is_real: bool) -> list[dict[str, Any]]:
    """That of the fabric for it, of its programs and of its guest. On the virtual clock there is none."""
    nodes = present_nodes(view.plan())
    if not is_real:
        return [{"name": name, "cpu_s": None} for name in nodes]
    usage = view.request("usage")
    programs = _with_descendants({keeper for _, keeper, _ in usage if keeper})
    guests = _of_domains() if any(domain for _, _, domain in usage) else {}
    seconds = [own + programs.get(keeper, 0) + guests.get(domain, 0) for own, keeper, domain in usage]
    return [{"name": name, "cpu_s": round(seconds[index], 6)} for name, index in nodes.items()]


def _with_descendants(processes: set[int]) -> dict[int, float]:
    """A process that has ended counts with the one that has waited for it; see proc(5)."""
    ticks: dict[int, int] = {}
    children = defaultdict(list)
    for process in map(int, filter(str.isdecimal, os.listdir("/proc"))) if processes else ():
        with suppress(OSError), open(f"/proc/{process}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
            ticks[process] = sum(map(int, fields[11:15]))
            children[int(fields[1])].append(process)
    totals = {}
    for process in processes:
        family = [process]
        for member in family:
            family.extend(children.pop(member, ()))
        totals[process] = sum(ticks.get(member, 0) for member in family) / os.sysconf("SC_CLK_TCK")
    return totals


def _of_domains() -> dict[int, float]:
    from clicknet.xen.machine import choose_builder

    return {domain.id: domain.cpu_seconds for domain in choose_builder(None)[1].domains}
