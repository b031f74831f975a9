"""Reading chosen rows of a table."""

import time
from collections.abc import Iterator, Sequence
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

import yk
from yk.service.columns import DecodedColumns
from yk.service.rest.encoding import slices
from yk.service.rest.shapes import BaseUnits
from yk.service.rest.values import amounts

_CATCH_UP_SHARE = 0.25


class Columns(DecodedColumns):
    def read(self, rows: Sequence[int], *fields: str) -> Iterator[tuple[Any, ...]]:
        """A tuple of these fields for each row, with amounts in base units."""
        return zip(*(self._cells(field, rows) for field in fields), strict=True)

    def _cells(self, field: str, rows: Sequence[int]) -> Any:
        column = self[field]
        if isinstance(column, yk.ResourceTable):
            return amounts(column, rows)
        return column.take(rows).tolist() if isinstance(column, np.ndarray) else [column[row] for row in rows]


class ApplicationRow(NamedTuple):
    """The fields of `yk.Application` that REST shows."""

    name: str
    queue: str
    user: str
    groups: tuple[str, ...]
    state: yk.ApplicationState
    submitted_ns: int
    allocated: BaseUnits
    pending: BaseUnits
    peak: BaseUnits
    resource_seconds: dict[str, float]
    preempted_resource_seconds: dict[str, float]
    placeholder_resource_seconds: dict[str, float]
    rejection: str | None
    limited_group: str | None
    priority: int
    backoff_until_ns: int | None
    history: tuple[tuple[yk.ApplicationState, int], ...]
    task_groups: tuple[yk.TaskGroup, ...]


def whole_snapshot(partition: yk.Partition) -> yk.Snapshot:
    start = time.perf_counter()
    snapshot = partition.snapshot()
    # Scheduling has waited for the copy. Let it catch up before the work on the columns makes it wait for the GIL too.
    time.sleep((time.perf_counter() - start) * _CATCH_UP_SHARE)
    return snapshot


def standings(partition: yk.Partition) -> Iterator[yk.Standing]:
    table = Columns(partition.standings())
    for part in slices(range(len(table["name"]))):
        yield from starmap(yk.Standing, table.read(part, *yk.Standing.__struct_fields__))
