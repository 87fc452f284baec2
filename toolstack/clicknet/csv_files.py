"""CSV files."""

import csv
import io
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import IO


class Table:
    """Each row goes to the file at once, and whole or not at all. So it can be read however the run ends."""

    def __init__(self, file: IO[str], columns: Iterable[str]) -> None:
        self._file, self._row = file, io.StringIO()
        # Only with its usual line end does it quote a cell with a carriage return, which would start a row.
        self._writer = csv.writer(self._row)
        self.add(columns)

    def add(self, cells: Iterable[object]) -> None:
        self._writer.writerow(map(inert, cells))
        row = self._row.getvalue().removesuffix("\r\n") + "\n"
        self._row.truncate(self._row.seek(0))
        self._append(row.encode(errors="backslashreplace"))

    def _append(self, row: bytes) -> None:
        descriptor, written = self._file.fileno(), 0
        try:
            while written < len(row):
                written += os.write(descriptor, row[written:])
        except OSError as error:
            # A pipe or a device cannot be cut.
            with suppress(OSError):
                os.ftruncate(descriptor, os.fstat(descriptor).st_size - written)
            raise OSError(error.errno, error.strerror, self._file.name) from None


def inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula, and may first trim it."""
    if isinstance(cell, bool):
        return str(cell).lower()
    is_formula = isinstance(cell, str) and cell.lstrip(" \n").startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell
