"""What each command does. Each returns its exit status."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from typing import Any

from clicknet import installed
from clicknet.cli import render, status
from clicknet.cli.faults import with_click_faults
from clicknet.cli.progress import progress_line
from clicknet.errors import InputError, LabError
from clicknet.fabric import daemon, folders
from clicknet.fabric.connection import Connection
from clicknet.lab import Lab, find_running
from clicknet.plan import make_plan
from clicknet.plan.rip import beyond_reach
from clicknet.topology import Topology
from clicknet.topology.files import write_atomically
from clicknet.xen.guests import GUEST_KINDS, as_guest, place_nodes

# How many of the nodes' last log lines `run` shows.
_LOG_TAIL = 50
_SECONDS_TO_ANSWER = 2


@with_click_faults
def run(options: Namespace) -> int:
    topology = _load(options)
    if options.out is not None:
        from clicknet.series import make_folder

        # Before the run, so that its result is not lost to a bad path.
        make_folder(options.out)
    with Lab(topology, **_choices(options)) as lab, progress_line() as progress:
        result = lab.run(progress, series=options.out, interval=options.interval)
        log = lab.logs()
    if options.out is not None:
        write_atomically(os.path.join(options.out, "result.json"), json.dumps(result, indent=2) + "\n")
        write_atomically(os.path.join(options.out, "nodes.log"), render.log(log))
    sys.stderr.write(render.log(log, _LOG_TAIL))
    expectations = sum(len(entry.expect) for entry in topology.traffic)
    _report(options, result, lambda result: render.run(result, expectations))
    if options.json and result.overloaded:
        print(render.overload(result.lag_us), file=sys.stderr)
    return status.of_run(result)


@with_click_faults
def up(options: Namespace) -> int:
    with Lab(_load(options), **_choices(options), name=options.name, detached=True) as lab:
        return _report(options, lab._status() | {"startup_ms": lab._startup_ms}, render.started)


@with_click_faults
def check(options: Namespace) -> int:
    topology = _load(options)
    plan = make_plan(topology)
    guests = place_nodes(topology, plan, options.backend, options.clock)
    daemon.check(plan, topology.traffic, topology._contents.events, options.clock, guests)
    counts = {"nodes": len(topology.nodes), "links": len(topology.links), "traffic": len(topology.traffic)}
    warnings = [warning] if topology.routing == "rip" and (warning := beyond_reach(plan)) else []
    sys.stderr.writelines(f"{options.topology}: warning: {warning}\n" for warning in warnings)
    return _report(
        options, {"lab": topology.name, "ok": True, **counts, "warnings": warnings}, render.checked
    )


@with_click_faults
def apply(options: Namespace) -> int:
    topology = Topology.load(options.topology, dict(options.set))
    with Lab.attach(options.lab) as lab:
        changes = lab.apply(topology, dry_run=options.dry_run)
    return _report(options, changes, lambda changes: render.applied(changes, options.dry_run))


def link(options: Namespace) -> int:
    ends = [word for word in options.words if "=" not in word]
    if len(ends) not in (1, 2) or len(ends) == len(options.words):
        raise InputError("give two nodes or the name of a link, and then settings: link r1 r2 delay=5ms")
    settings: dict[str, Any] = {}
    for path, _, value in [word.partition("=") for word in options.words if "=" in word]:
        *outer, key = _keys_of(path)
        mapping = settings
        for step in outer:
            # So `qdisc=codel qdisc.target=2ms` means what it seems to.
            if isinstance(mapping.get(step), str):
                mapping[step] = {"type" if step == "qdisc" else "loss": mapping[step]}
            mapping = mapping.setdefault(step, {})
        mapping[key] = value
    with Lab.attach(options.lab) as lab:
        changed = lab.link(*ends)
        changed.set(**settings)
    return _report(options, {"link": changed.name, "set": settings}, lambda _: "")


def _keys_of(path: str) -> list[str]:
    """The keys of a path with dots. What follows `weights` is one key, since it may be an address."""
    head, weights, flows = path.partition(".weights.")
    return head.split(".") + (["weights", flows] if weights else [])


def node(options: Namespace) -> int:
    with Lab.attach(options.lab) as lab:
        getattr(lab[options.node], options.action)()
    return _report(options, {"node": options.node, "action": options.action}, lambda _: "")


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

    return run_sweep(options, _choices(options))


def down(options: Namespace) -> int:
    wanted = options.name or options.lab
    running, dead = folders.survey()
    if wanted in dead or (wanted is None and not running):
        return _report(options, {"down": dead if wanted is None else [wanted]}, render.stopped)
    # Without `Lab.attach`, which would wait for an answer from a lab that may give none.
    name = find_running(wanted)
    Connection(name).stop_lab()
    folders.release(name)
    return _report(options, {"down": [name]}, render.stopped)


def ls(options: Namespace) -> int:
    labs = []
    for name in folders.survey()[0]:
        try:
            with closing(Connection(name)) as connection:
                if not connection.answers_within(_SECONDS_TO_ANSWER):
                    print(f"clicknet: the lab {name} does not answer; `down` ends it", file=sys.stderr)
                    continue
            with Lab.attach(name) as lab:
                labs.append(lab._status())
        except (InputError, LabError):
            continue  # It has ended since the survey.
    return _report(options, labs, render.labs)


def show(options: Namespace) -> int:
    with Lab.attach(options.lab) as lab:
        return _report(options, lab.show(), render.show)


def stats(options: Namespace) -> int:
    with Lab.attach(options.lab) as lab:
        return _report(options, lab.stats(), render.stats)


def logs(options: Namespace) -> int:
    with Lab.attach(options.lab) as lab:
        return _report(options, lab.logs(options.node), render.log)


def play(options: Namespace) -> int:
    keys = {key: getattr(options, key) for key in options.keys if getattr(options, key) is not None}
    with Lab.attach(options.lab) as lab, progress_line() as progress:
        result = lab.start(options.type, options.source, options.to, **keys).wait(progress)
    _report(options, result, render.on_demand)
    if any(failure.field == "error" for failure in result.failed):
        return status.LAB_FAILED
    unanswered = result.get("unreachable") or result.get("reached") is False
    unanswered = unanswered or (result.type == "ping" and result.received == 0)
    unanswered = unanswered or result.get("completed") is False
    return status.UNMET if unanswered or not result.ok else status.SUCCESS


def config(options: Namespace) -> int:
    with Lab.attach(options.lab) as lab:
        text = _xl_config(lab, options.node) if options.xl else lab[options.node].config()
    return _report(options, {"node": options.node, "config": text}, lambda _: text)


def _xl_config(lab: Lab, name: str) -> str:
    from clicknet.xen import xl

    index = lab._node_index(name)
    node = lab._view.plan()["nodes"][index]
    if node["kind"] not in GUEST_KINDS:
        raise InputError(f"{name} runs in the fabric, as all {node['kind']} nodes do, and has no domain")
    return xl.explained(installed.image(), as_guest(index, node), f"{lab.name}.{name}", node["interfaces"])


def load(options: Namespace) -> int:
    with Lab.attach(options.lab) as lab:
        lab[options.node].load(options.file)
    return _report(options, {"node": options.node, "file": options.file}, lambda _: "")


def pool(options: Namespace) -> int:
    from clicknet.xen.pool import resize

    resize(options.size)
    return _report(options, {"pool": options.size}, lambda _: f"guests in the pool: {options.size:,}")


def read(options: Namespace) -> int:
    with Lab.attach(options.lab) as lab:
        value = lab[options.node].read(" ".join([options.handler, *options.value]))
    return _report(
        options, {"node": options.node, "handler": options.handler, "value": value}, lambda _: value
    )


def write(options: Namespace) -> int:
    value = " ".join(options.value)
    with Lab.attach(options.lab) as lab:
        lab[options.node].write(options.handler, value)
    return _report(options, {"node": options.node, "handler": options.handler, "value": value}, lambda _: "")


def elements(options: Namespace) -> int:
    from clicknet.cli import reference

    if options.name is None:
        return _report(options, reference.classes(), reference.index)
    return _report(options, reference.find(options.name), reference.manual)


def build(options: Namespace) -> int:
    import shlex

    from clicknet import own_elements

    def exports(variables: dict[str, str]) -> str:
        return "\n".join(f"export {name}={shlex.quote(path)}" for name, path in variables.items())

    return _report(options, own_elements.build(options.crate, options.debug, not options.no_image), exports)


def doctor(options: Namespace) -> int:
    from clicknet.cli.doctor import examine

    report = {"version": version(), **examine()}
    _report(options, report, render.doctor)
    return status.SUCCESS if report["ok"] else status.LAB_FAILED


def version() -> str:
    from importlib import metadata

    return metadata.version("clicknet")


def _choices(options: Namespace) -> dict[str, Any]:
    return {
        "backend": options.backend,
        "clock": options.clock,
        "builder": options.builder,
        "threads": options.threads,
    }


def _load(options: Namespace) -> Topology:
    topology = Topology.load(options.topology, dict(options.set))
    if options.seed is not None:
        topology.seed = options.seed
    return topology


def _report(options: Namespace, report: Any, describe: Callable[[Any], str]) -> int:
    text = json.dumps(report, indent=2) if options.json else describe(report)
    if text:
        print(text.removesuffix("\n"))
    return status.SUCCESS
