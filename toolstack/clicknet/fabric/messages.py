"""The lines of JSON that pass between the toolstack and `clicknetd`."""

import json
import os
from collections.abc import Sequence
from typing import Any

from clicknet.errors import InputError, LabError, Place, Problem

PROTOCOL = 3


def encode(message: object) -> bytes:
    # An argument or path that is not UTF-8 holds surrogates, which JSON cannot carry.
    text = json.dumps(message, ensure_ascii=False, check_circular=False, separators=(",", ":"))
    return text.encode(errors="replace") + b"\n"


def decode(line: bytes, entry_places: Sequence[Place] = ()) -> Any:
    """The value of a reply. A fault is raised; one in a traffic entry gets that entry's place."""
    reply = json.loads(line)
    if "ok" in reply:
        return reply["ok"]
    if "lab" in reply["fault"]:
        raise LabError(reply["fault"]["lab"])

    def place(problem: dict[str, Any]) -> Place:
        entry: int | None = problem["entry"]
        return Place(_shortened(problem["file"]), problem["line"]) if entry is None else entry_places[entry]

    raise InputError(Problem(place(problem), problem["message"]) for problem in reply["fault"]["input"])


def _shortened(path: str) -> str:
    """A path below the working directory, as the user would write it."""
    try:
        return path.removeprefix(os.path.join(os.getcwd(), ""))
    except OSError:
        return path
