"""A list of records that is stored as columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from yk._codec.columns import column_readers, empty_column, value_readers
from yk._core._engine import from_columns, raw_column, values
from yk._core._records import check_name
from yk._core._rows import LazyRecords
from yk.errors import InvalidInputError
from yk.records import Record

R = TypeVar("R", bound=Record)


class Rows(LazyRecords[R], Sequence[R]):
    """An immutable sequence of records. They are built on first use; `len` and `column` build none."""

    __slots__ = ()
    _readers = staticmethod(value_readers)

    def column(self, field: str) -> Any:
        """One field of every record: numbers and flags as an array, amounts as a `ResourceTable`, else a list."""
        readers = column_readers(self._kind)
        if (field if type(field) is str else check_name(field, "a field's name")) not in readers:
            raise InvalidInputError(f"{self._kind.__name__} has no field {field!r}; it has {', '.join(readers)}")
        if self._table is None:
            return empty_column(readers[field])
        if reader := readers[field]:
            return reader(raw_column(self._table, field), self._table[2])
        return values(self._table, field, value_readers(self._kind)[field])

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Rows | list | tuple) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        if self._table is None:
            return Rows, (self._kind, None)
        columns = {field: raw_column(self._table, field) for field in self._kind.__struct_fields__}
        return _unpickled, (self._kind, columns, self._table[2])

    def __repr__(self) -> str:
        return repr(list(self)) if len(self) <= 10 else f"<{len(self)} rows of {self._kind.__name__}>"


def _unpickled(kind: type[R], columns: dict[str, Any], resources: tuple[str, ...]) -> Rows[R]:
    return Rows(kind, from_columns(columns, resources))
