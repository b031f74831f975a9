"""Resource amounts in the API.

The rule: a mapping means what it would in queues.yaml, and a `ResourceTable` is in base units.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yk._core._records import Table, as_rows, check_name, tabulate
from yk.errors import InvalidInputError

# {"vcore": 2} is two cores; so are {"vcore": "2"} and {"vcore": "2000m"}.
Resources: TypeAlias = Mapping[str, str | int | float]


class ResourceTable(Table):
    """Amounts as a matrix: a column for each name, in base units (millicores for `vcore`, bytes for `memory`).

    A column such as `gpu:milli` counts thousandths of a device. Tables from a partition with `yk.devices` have those.
    """

    __slots__ = ("_names", "_values")

    def __init__(self, names: Sequence[str], values: ArrayLike) -> None:
        self._names = tuple(check_name(name, "a resource's name") for name in as_rows(names, "names"))
        if len(set(self._names)) < len(self._names):
            raise InvalidInputError("a resource is named twice")
        try:
            self._values: NDArray[np.int64] = np.asarray(values).astype(np.int64, casting="safe", copy=False)
        except (TypeError, ValueError):
            raise InvalidInputError("values must be a matrix of whole numbers that fit int64") from None
        if self._values.shape[1:] != (len(self._names),):
            raise InvalidInputError(f"values must have the shape (rows, {len(self._names)}), not {self._values.shape}")

    @classmethod
    def from_base_units(cls, rows: Sequence[Mapping[str, int]]) -> "ResourceTable":
        """A row for each mapping, whose numbers are taken as they are: `{"vcore": 500}` is half a core."""
        return cls._unchecked(*tabulate(rows))

    @classmethod
    def _unchecked(cls, names: tuple[str, ...], values: NDArray[np.int64]) -> "ResourceTable":
        table = cls.__new__(cls)
        table._names, table._values = names, values
        return table

    @property
    def names(self) -> tuple[str, ...]:
        return self._names

    @property
    def values(self) -> NDArray[np.int64]:
        return self._values

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, name: str) -> NDArray[np.int64]:
        """One resource's column."""
        if name not in self._names:
            raise KeyError(name)
        return self._values[:, self._names.index(name)]

    def __repr__(self) -> str:
        return f"ResourceTable({self._names}, {self._values!r})"
