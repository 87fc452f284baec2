"""Which name a new lab gets, and which running lab a name means."""

from clicknet.errors import InputError, LabError
from clicknet.fabric import folders


def claim_name(wanted: str, exactly: bool) -> tuple[str, int]:
    """The lab's name, which gets a number if it is taken and need not be exact, and its folder's lock."""
    name, number = wanted, 1
    while (lock := folders.claim(name)) is None:
        if exactly:
            raise InputError(f"a lab named {wanted} is already up; take it down, or choose another name")
        number += 1
        name = f"{wanted}-{number}"
    return name, lock


def find_running(name: str | None) -> str:
    """`name`, if that lab is up; or, without a name, that of the only lab."""
    running, dead = folders.survey()
    if name in running or (name is None and len(running) == 1):
        return name or running[0]
    if name in dead or (name is None and dead and not running):
        raise LabError(f"the lab {name or ', '.join(dead)} has died; what it left is now removed")
    if not running:
        raise InputError("no lab is up; start one with `clicknet up TOPOLOGY`")
    problem = "several labs are up" if name is None else f"no lab named {name} is up"
    raise InputError(f"{problem}; choose one of {', '.join(running)} with --lab")
