"""Reading a table by its columns. Building all of its records would be one long hold of the GIL."""

from typing import Any

import yk


class DecodedColumns:
    """The columns of some rows, each decoded once."""

    def __init__(self, rows: yk.Rows[Any]) -> None:
        self._rows = rows
        self._decoded: dict[str, Any] = {}

    def __getitem__(self, field: str) -> Any:
        if field not in self._decoded:
            self._decoded[field] = self._rows.column(field)
        return self._decoded[field]
