"""The errors that clicknet raises, and the places in users' files that they name."""

from collections.abc import Iterable
from typing import NamedTuple


class Place(NamedTuple):
    """Where something was written. Line 0 stands for input without lines, such as an argument."""

    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Problem(NamedTuple):
    """One thing that is wrong with the input."""

    place: Place
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place.file else self.message


class ClicknetError(Exception):
    """The base of every error that clicknet raises."""


class InputError(ClicknetError):
    """Bad input. `problems` holds everything that was found, and the text has a line for each."""

    def __init__(self, problems: str | Iterable[Problem]) -> None:
        self.problems = [Problem(Place(), problems)] if isinstance(problems, str) else list(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class LabError(ClicknetError):
    """The lab could not start, or failed while it ran."""


def quoted(lines: Iterable[str]) -> str:
    """What a guest or a program has printed, to follow a message about it."""
    return "".join(f"\n  | {line}" for line in lines)


def cause_of(error: Exception) -> str:
    """Without the number and the path of an OSError."""
    return str(getattr(error, "strerror", None) or error).lower()
