"""The commands that change a running lab."""

from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from clicknet.cli import render
from clicknet.cli.common import load_topology, print_report
from clicknet.cli.faults import with_click_faults
from clicknet.errors import InputError
from clicknet.lab import Lab

_KEY_OF_A_LONE_VALUE = {"qdisc": "type", "burst_loss": "loss"}


@with_click_faults
def apply(options: Namespace) -> int:
    topology = load_topology(options)
    with Lab.attach(options.lab) as lab:
        changes = lab.apply(topology, dry_run=options.dry_run)
    return print_report(options, changes, lambda changes: render.applied(changes, options.dry_run))


def link(options: Namespace) -> int:
    ends = [word for word in options.words if "=" not in word]
    if len(ends) not in (1, 2) or len(ends) == len(options.words):
        raise InputError("give two nodes or the name of a link, and then settings: link r1 r2 delay=5ms")
    settings = _nested(word for word in options.words if "=" in word)
    with Lab.attach(options.lab) as lab:
        changed = lab.link(*ends)
        changed.set(**settings)
    return print_report(options, {"link": changed.name, "set": settings}, lambda _: "")


def _nested(assignments: Iterable[str]) -> dict[str, Any]:
    """So that `qdisc=codel qdisc.target=2ms` means what it seems to, in either order."""
    settings: dict[str, Any] = {}
    pairs = [word.split("=", 1) for word in assignments]
    # Only by depth, since the order of weights counts.
    for path, value in sorted(pairs, key=lambda pair: len(_keys_of(pair[0]))):
        *outer, key = _keys_of(path)
        mapping = settings
        for step in outer:
            if isinstance(mapping.get(step), str):
                if step not in _KEY_OF_A_LONE_VALUE:
                    raise InputError(f"give {step} or {path}, not both")
                mapping[step] = {_KEY_OF_A_LONE_VALUE[step]: mapping[step]}
            mapping = mapping.setdefault(step, {})
        mapping[key] = value
    return settings


def _keys_of(path: str) -> list[str]:
    """The keys of a path with dots. What follows `weights` is one key, since it may be an address."""
    head, weights, flows = path.partition(".weights.")
    return head.split(".") + (["weights", flows] if weights else [])


def node(options: Namespace) -> int:
    with Lab.attach(options.lab) as lab:
        getattr(lab[options.node], options.action)()
    return print_report(options, {"node": options.node, "action": options.action}, lambda _: "")


def load(options: Namespace) -> int:
    with Lab.attach(options.lab) as lab:
        lab[options.node].load(options.file)
    return print_report(options, {"node": options.node, "file": options.file}, lambda _: "")


def write(options: Namespace) -> int:
    value = " ".join(options.value)
    with Lab.attach(options.lab) as lab:
        lab[options.node].write(options.handler, value)
    return print_report(
        options, {"node": options.node, "handler": options.handler, "value": value}, lambda _: ""
    )
