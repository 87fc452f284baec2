"""The folders and files that results go to, and the errors for those that cannot be written."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from clicknet.errors import InputError, LabError, Place, Problem, cause_of
from clicknet.topology.files import input_error


def make_folder(path: str) -> None:
    """Raises InputError unless results can be written there."""
    try:
        os.makedirs(path, exist_ok=True)
        cause = None if os.access(path, os.W_OK | os.X_OK) else "permission denied"
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else cause_of(error)
    if cause:
        raise input_error(path, 0, f"cannot write results there: {cause}")


def create(path: str) -> TextIO:
    """An empty file, for what is written bit by bit."""
    with naming_failures(path):
        return open(path, "w", encoding="utf-8")


@contextmanager
def naming_failures(path: str) -> Iterator[None]:
    """For writing to `path`. A full disk is the machine's fault, and anything else that of the path."""
    try:
        yield
    except (OSError, ValueError) as error:
        problem = Problem(Place(path), f"cannot write it: {cause_of(error)}")
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise LabError(str(problem)) from None
        raise InputError([problem]) from None
