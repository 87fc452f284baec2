"""`clicknet capture`, `exec` and `sweep`."""

import json
import sys
from argparse import Namespace

from clicknet.cli import render, status
from clicknet.cli.common import lab_choices
from clicknet.lab import Lab


def capture(options: Namespace) -> int:
    from clicknet.cli.capture import capture_until_stopped

    with Lab.attach(options.lab) as lab:
        tally = capture_until_stopped(lab, options.where, options.write, options.duration)
    print(json.dumps(tally) if options.json else render.captured(tally), file=sys.stderr)
    return status.LAB_FAILED if tally.error else status.SUCCESS


def execute(options: Namespace) -> int:
    import shlex

    from clicknet.cli.program import run_program

    # A linux node may have a root of its own, which lacks the user's shell.
    words = options.words or ["/bin/sh", "-c", '[ -x "$SHELL" ] || SHELL=/bin/sh; exec "$SHELL"']
    with Lab.attach(options.lab) as lab:
        if options.json:
            result = lab[options.node].exec(shlex.join(words))
            print(json.dumps(result, indent=2))
            return status.LAB_FAILED if result.exit is None else int(result.exit)
        path = lab._view.request("launcher", node=lab._node_index(options.node))
    return run_program(path, options.node, words)


def sweep(options: Namespace) -> int:
    from clicknet.cli.sweep import run_sweep

    return run_sweep(options, lab_choices(options))
