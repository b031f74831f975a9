"""Reading a table by its columns, with amounts in base units.

Building a record for every row would hold the GIL, and so stall scheduling, for a long time. No route does that.
"""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

import yk
from yk.quantity import INT64_MAX, THOUSANDTHS, with_shares

T = TypeVar("T")
BaseUnits: TypeAlias = dict[str, float]  # millicores, bytes, devices; whole, except a share of a device

SLICE_ROWS = 256

_BOUNDS = frozenset({"guaranteed", "maximum"})  # where a resource left out is unlimited, not zero


class Columns:
    """The columns of some rows, each decoded once."""

    def __init__(self, rows: yk.Rows[Any]) -> None:
        self._rows = rows
        self._decoded: dict[str, Any] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, field: str) -> Any:
        if field not in self._decoded:
            column = self._rows.column(field)
            # The garbage collector walks a list at every pass, which stops all threads, but a tuple of texts only once.
            self._decoded[field] = tuple(column) if isinstance(column, list) else column
        return self._decoded[field]

    def cell(self, row: int, field: str) -> Any:
        return self._cells([row], field)[0]

    def read(self, rows: Sequence[int], *fields: str) -> Iterator[tuple[Any, ...]]:
        """A tuple of these fields for each row, made a slice at a time."""
        for part in slices(rows):
            yield from zip(*(self._cells(part, field) for field in fields), strict=True)

    def _cells(self, rows: Sequence[int], field: str) -> Any:
        column = self[field]
        if isinstance(column, yk.ResourceTable):
            return amounts(column, rows, INT64_MAX if field in _BOUNDS else 0)
        return column[list(rows)].tolist() if isinstance(column, np.ndarray) else [column[row] for row in rows]


def slices(rows: Sequence[T]) -> Iterator[Sequence[T]]:
    return (rows[start : start + SLICE_ROWS] for start in range(0, len(rows), SLICE_ROWS))


def amounts(table: yk.ResourceTable, rows: Sequence[int], absent: int = 0) -> list[BaseUnits]:
    names = table.names
    cells: list[Any] = [
        {name: value for name, value in zip(names, row, strict=True) if value != absent}
        for row in table.values[list(rows)].tolist()  # take() would copy all of a strided table
    ]
    return list(map(with_shares, cells)) if any(name.endswith(THOUSANDTHS) for name in names) else cells
