"""`clicknet ping`, `pingall`, `traceroute` and `perf`."""

from argparse import Namespace

from clicknet.cli import render, status
from clicknet.cli.common import print_report
from clicknet.cli.flags import own_keys
from clicknet.cli.progress import progress_line
from clicknet.errors import InputError
from clicknet.lab import Lab


def play(options: Namespace) -> int:
    keys = {key: getattr(options, key) for key in options.keys if getattr(options, key) is not None}
    if foreign := [key for key in keys if key not in (*own_keys(options.type), "timeout")]:
        raise InputError(f"--{foreign[0]} is not for {options.type} traffic; see clicknet perf --help")
    with Lab.attach(options.lab) as lab, progress_line() as progress:
        result = lab.start(options.type, options.source, options.to, **keys).wait(progress)
    print_report(options, result, render.on_demand)
    if any(failure.field == "error" for failure in result.failed):
        return status.LAB_FAILED
    unanswered = result.get("unreachable") or result.get("reached") is False
    unanswered = unanswered or (result.type == "ping" and result.received == 0)
    unanswered = unanswered or result.get("completed") is False
    return status.UNMET if unanswered or not result.ok else status.SUCCESS
