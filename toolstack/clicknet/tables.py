"""CSV files."""

import csv
from collections.abc import Iterable
from typing import IO


class Table:
    def __init__(self, file: IO[str], columns: Iterable[str]) -> None:
        self._writer = csv.writer(file, lineterminator="\n")
        self.add(columns)

    def add(self, cells: Iterable[object]) -> None:
        self._writer.writerow(map(_inert, cells))


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(cell, bool):
        return str(cell).lower()
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell
