"""Reports the faults of Click text together with those of the topology around it."""

import os
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress

from clicknet.errors import ClicknetError, InputError, Problem
from clicknet.fabric import daemon
from clicknet.plan.configs import users_configs
from clicknet.topology import loader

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
    # A pipe can be read only once.
    if not os.path.isfile(options.topology):
        return []
    with suppress(ClicknetError):
        contents, _ = loader.load(options.topology, True, dict(options.set))
        try:
            daemon.check_syntax(users_configs(contents))
        except InputError as error:
            return error.problems
    return []
