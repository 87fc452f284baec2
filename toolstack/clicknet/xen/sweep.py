"""Removes the domains of a lab that has ended."""

import time
from collections.abc import Callable

from clicknet.errors import LabError
from clicknet.xen import machine
from clicknet.xen.builder import Builder, Domain

_SECONDS_TO_VANISH = 20


def sweep(record: str) -> None:
    """`record` is what `Launch` wrote before it made any."""
    builder, _, token = record.strip().partition(" ")
    if token and machine.runs_xen():
        remove(machine.choose_builder(builder)[0], lambda domain: domain.uuid.startswith(token))


def remove(builder: Builder, is_doomed: Callable[[Domain], bool]) -> None:
    """Returns when they are gone. A domain lingers until the last process has unmapped its pages."""
    deadline = None
    while left := [domain.id for domain in builder.survey().domains if is_doomed(domain)]:
        if deadline is not None:
            if time.monotonic() > deadline:
                raise LabError(f"cannot remove the domains {', '.join(map(str, left))}; see `xl list`")
            time.sleep(0.1)
        builder.destroy(left)
        deadline = deadline or time.monotonic() + _SECONDS_TO_VANISH
