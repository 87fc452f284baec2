"""Waits until the `ready` commands of nodes succeed."""

import math
import sys
import time
from collections.abc import Iterable

from clicknet.errors import LabError, quoted
from clicknet.playing import wait_for
from clicknet.view import View

_SECONDS_TO_BE_READY = 60
_SECONDS_OF_SILENCE = 5
_SECONDS_BETWEEN_TRIES = 0.02
_LINES_SHOWN = 10


def await_ready(view: View, nodes: Iterable[int]) -> None:
    """Raises LabError if one never does, or the `run` of any of these nodes fails meanwhile."""
    planned, nodes = view.plan()["nodes"], list(nodes)
    waiting = [node for node in nodes if "ready" in planned[node]]
    deadline, notice = (time.monotonic() + span for span in (_SECONDS_TO_BE_READY, _SECONDS_OF_SILENCE))
    names = {planned[node]["name"]: node for node in nodes} if waiting else {}
    while waiting:
        limit_ns = int(max(deadline - time.monotonic(), 1) * 1e9)
        tries = [
            {"type": "exec", "from": node, "run": planned[node]["ready"], "timeout_ns": limit_ns}
            for node in waiting
        ]
        ended = wait_for(view, view.request("play", traffic=tries, sample_ns=None), None)
        unready = {
            node: one["figures"]
            for node, one in zip(waiting, ended, strict=True)
            if one["figures"]["exit"] != 0
        }
        if not (waiting := list(unready)):
            return
        for failure in view.request("stats")["failures"]:
            if failure["node"] in names:
                log = [line["text"] for line in view.request("logs", node=names[failure["node"]])["lines"]]
                raise LabError(f"{failure['node']} cannot start: {failure['cause']}{_last_of(log[:-1])}")
        node, last = planned[waiting[0]], unready[waiting[0]]
        output = _last_of(f"{last['stdout'] or ''}{last['stderr'] or ''}".splitlines())
        if time.monotonic() > deadline:
            cause = f"`{node['ready']['text']}` has not succeeded in {_SECONDS_TO_BE_READY}s"
            raise LabError(f"{node['name']} is not ready: {cause}{output}")
        # Even a program that is missing may yet come, as when `run` builds it.
        if time.monotonic() > notice:
            print(
                f"clicknet: waiting for `{node['ready']['text']}` on {node['name']}{output}", file=sys.stderr
            )
            notice = math.inf
        time.sleep(_SECONDS_BETWEEN_TRIES)


def _last_of(lines: list[str]) -> str:
    return quoted(lines[-_LINES_SHOWN:])
