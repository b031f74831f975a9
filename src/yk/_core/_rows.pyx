# cython: language_level=3, auto_pickle=False
"""The part of `yk.Rows` that every call of `schedule()` runs through."""

from types import GenericAlias

from yk._core._engine import records


cdef class LazyRecords:
    """LazyRecords(kind, table)
--

The records of a table, built on first use as `_readers(kind)` says."""

    cdef readonly object _kind, _table
    cdef list built

    def __init__(self, kind, table):
        self._kind = kind
        self._table = table

    cpdef list _build(self):
        return [] if self._table is None else records(self._table, self._kind, self._readers(self._kind))

    cdef list listed(self):
        if self.built is None:
            self.built = self._build()
        return self.built

    @classmethod
    def __class_getitem__(cls, kind):
        return GenericAlias(cls, kind)

    def __len__(self):
        return 0 if self._table is None else self._table[0]

    def __iter__(self):
        return iter(self.listed())

    def __getitem__(self, index):
        return self.listed()[index]
