"""The commands that find running labs, look into them, and end them."""

import sys
from argparse import Namespace
from contextlib import closing

from clicknet import installed
from clicknet.cli import render, status
from clicknet.cli.common import print_report
from clicknet.errors import InputError, LabError
from clicknet.fabric import folders
from clicknet.fabric.connection import Connection
from clicknet.fabric.names import find_running
from clicknet.lab import Lab
from clicknet.xen.guests import GUEST_KINDS, as_guest

_SECONDS_TO_ANSWER = 2


def ls(options: Namespace) -> int:
    labs = []
    for name in folders.survey()[0]:
        try:
            if not answers(name):
                print(f"clicknet: the lab {name} does not answer; `down` ends it", file=sys.stderr)
                continue
            with Lab.attach(name) as lab:
                labs.append(lab._status())
        except (InputError, LabError):
            continue  # It has ended since the survey.
    return print_report(options, labs, render.labs)


def down(options: Namespace) -> int:
    if options.name and options.lab not in (None, options.name):
        raise InputError(f"name one lab, not both {options.name} and {options.lab}")
    wanted = options.name or options.lab
    running, dead = folders.survey()
    if wanted in dead or (wanted is None and not running):
        return print_report(options, {"down": dead if wanted is None else [wanted]}, render.stopped)
    # Without `Lab.attach`, which would wait for an answer from a lab that may give none.
    name = find_running(wanted)
    Connection(name).stop_lab()
    folders.release(name)
    return print_report(options, {"down": [name]}, render.stopped)


def answers(name: str) -> bool:
    with closing(Connection(name)) as connection:
        return connection.answers_within(_SECONDS_TO_ANSWER)


def show(options: Namespace) -> int:
    with Lab.attach(options.lab) as lab:
        return print_report(options, lab.show(), render.show)


def stats(options: Namespace) -> int:
    if options.interval and not options.watch:
        raise InputError("--interval goes with --watch")
    with Lab.attach(options.lab) as lab:
        if not options.watch:
            return print_report(options, lab.stats(), render.stats)
        from clicknet.cli.watch import watch

        watch(lab, options.interval or 1, options.json)
    return status.SUCCESS


def logs(options: Namespace) -> int:
    with Lab.attach(options.lab) as lab:
        return print_report(options, lab.logs(options.node), render.log)


def config(options: Namespace) -> int:
    with Lab.attach(options.lab) as lab:
        text = _xl_config(lab, options.node) if options.xl else lab[options.node].config()
    return print_report(options, {"node": options.node, "config": text}, lambda _: text)


def _xl_config(lab: Lab, name: str) -> str:
    from clicknet.xen import xl

    index = lab._node_index(name)
    node = lab._view.plan()["nodes"][index]
    if node["kind"] not in GUEST_KINDS:
        raise InputError(f"{name} runs in the fabric, as all {node['kind']} nodes do, and has no domain")
    return xl.explained(installed.image(), as_guest(index, node), f"{lab.name}.{name}", node["interfaces"])


def read(options: Namespace) -> int:
    with Lab.attach(options.lab) as lab:
        value = lab[options.node].read(" ".join([options.handler, *options.value]))
    return print_report(
        options, {"node": options.node, "handler": options.handler, "value": value}, lambda _: value
    )
