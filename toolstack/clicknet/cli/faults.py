"""Reports the faults of Click text together with those of the topology around it."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress

from clicknet.errors import InputError, LabError, Problem
from clicknet.fabric import daemon
from clicknet.plan.configs import users_configs

Command = Callable[[Namespace], int]


def with_click_faults(command: Command) -> Command:
    """A faulty topology has no plan, so its configurations would not be looked at until it was mended."""

    def run(options: Namespace) -> int:
        try:
            return command(options)
        except InputError as error:
            reported = {problem.place for problem in error.problems}
            more = [problem for problem in _syntax_faults(options) if problem.place not in reported]
            raise InputError(sorted([*error.problems, *more], key=lambda problem: problem.place)) from None

    return run


def _syntax_faults(options: Namespace) -> list[Problem]:
    """In as much of the topology as `load_topology` could read."""
    try:
        if "contents" in options:
            with suppress(LabError):
                daemon.check_syntax(users_configs(options.contents))
    except InputError as error:
        return error.problems
    return []
