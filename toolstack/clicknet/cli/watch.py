"""`clicknet stats --watch`."""

import json
import shutil
import sys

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
                # The last line is the cursor's.
                height = shutil.get_terminal_size().lines - 1
                terminal.redraw(render.rates(report, height).splitlines()[:height])
            else:
                print(json.dumps(report) if as_json else render.rates(report) + "\n", flush=True)
