"""`clicknet stats --watch`."""

import json
import sys
from functools import partial

from clicknet.cli import render, terminal
from clicknet.cli.repeating import every, until_interrupted
from clicknet.lab import Lab
from clicknet.metrics.rates import rates


def watch(lab: Lab, seconds: float, as_json: bool) -> None:
    before = lab.stats()
    is_drawn = terminal.can_draw(sys.stdout) and not as_json
    with until_interrupted():
        for number in every(seconds):
            # Too little time has passed for a rate.
            if not number:
                continue
            after = lab.stats()
            report, before = rates(before, after), after
            if is_drawn:
                terminal.redraw(sys.stdout, partial(render.rates, report))
            else:
                print(json.dumps(report) if as_json else render.rates(report) + "\n", flush=True)
