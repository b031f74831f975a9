"""Turns the engine's raw columns into Python values, as each record field's annotation asks."""

from collections.abc import Callable
from enum import IntEnum
from functools import cache
from inspect import get_annotations
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from yk import records
from yk.quantity import THOUSANDTHS, from_thousandths, resource_of
from yk.resources import ResourceTable

_Names: TypeAlias = tuple[str, ...]
ColumnReader: TypeAlias = Callable[[Any, _Names], Any]  # of a raw column and the resource names


class Cells(IntEnum):
    """The plain values, which bindings/tables.cpp makes itself."""

    TEXT = 0
    OPTIONAL_TEXT = 1
    DEVICE_IDS = 2
    NUMBER = 3
    OPTIONAL_NUMBER = 4
    FLAG = 5
    AMOUNTS = 6
    BOUNDS = 7


# A dict says what each number stands for.
ValueReader: TypeAlias = Cells | dict[int, Any] | ColumnReader

_END_OF_ITEM, _END_OF_TERM = "\1", "\2"

_DETAILS = {
    0: "DETAILS_NONE",
    100: "REQUEST_CANCEL",
    102: "REQUEST_TIMEOUT",
    200: "APP_ALLOC",
    201: "APP_REQUEST",
    202: "APP_REJECT",
    203: "APP_NEW",
    204: "APP_ACCEPTED",
    206: "APP_RUNNING",
    207: "APP_COMPLETING",
    208: "APP_COMPLETED",
    209: "APP_FAILING",
    210: "APP_FAILED",
    211: "APP_RESUMING",
    212: "APP_EXPIRED",
    213: "APP_CANNOTRUN_QUEUE",
    214: "APP_RUNNABLE_QUEUE",
    215: "APP_CANNOTRUN_QUOTA",
    216: "APP_RUNNABLE_QUOTA",
    300: "NODE_DECOMISSION",  # spelt as in YuniKorn
    302: "NODE_SCHEDULABLE",
    303: "NODE_ALLOC",
    304: "NODE_CAPACITY",
    306: "NODE_RESERVATION",
    401: "QUEUE_DYNAMIC",
    402: "QUEUE_TYPE",
    403: "QUEUE_MAX",
    404: "QUEUE_GUARANTEED",
    405: "QUEUE_APP",
    407: "QUEUE_PREEMPTION",
    500: "ALLOC_CANCEL",
    501: "ALLOC_PREEMPT",
    502: "ALLOC_TIMEOUT",
    503: "ALLOC_REPLACED",
    504: "ALLOC_NODEREMOVED",
    600: "UG_USER_LIMIT",
    601: "UG_GROUP_LIMIT",
    602: "UG_APP_LINK",
    603: "UG_USER_RESOURCE",
    604: "UG_GROUP_RESOURCE",
}


def _items(raw: list[str], _: _Names) -> list[tuple[str, ...]]:
    return [tuple(text.split(_END_OF_ITEM)[:-1]) for text in raw]


def _labels(raw: list[str], names: _Names) -> list[dict[str, str]]:
    return [dict(zip(items[::2], items[1::2], strict=True)) for items in _items(raw, names)]


def _selectors(raw: list[str], _: _Names) -> list[dict[str, tuple[str, ...]]]:
    def read(text: str) -> dict[str, tuple[str, ...]]:
        terms = (term.split(_END_OF_ITEM)[:-1] for term in text.split(_END_OF_TERM)[:-1])
        return {label: tuple(values) for label, *values in terms}

    return [read(text) if text else {} for text in raw]


def _counts_thousandths(name: str) -> bool:
    return name == "vcore" or name.endswith(THOUSANDTHS)


def _seconds(raw: NDArray[np.float64], names: _Names) -> list[dict[str, float]]:
    units = [(resource_of(name), 1000 if _counts_thousandths(name) else 1) for name in names]
    return [
        {name: total / unit for (name, unit), total in zip(units, row, strict=True) if total} for row in raw.tolist()
    ]


def _devices(raw: list[str], _: _Names) -> list[tuple[records.Device, ...]]:
    def read(term: str) -> records.Device:
        resource, number, free, healthy, present, *items = term.split(_END_OF_ITEM)[:-1]
        labels = dict(zip(items[::2], items[1::2], strict=True))
        return records.Device(
            resource, int(number), from_thousandths(int(free)), healthy == "1", present == "1", labels
        )

    return [tuple(map(read, text.split(_END_OF_TERM)[:-1])) if text else () for text in raw]


def _histories(raw: list[str], names: _Names) -> list[tuple[tuple[records.ApplicationState, int], ...]]:
    states = list(records.ApplicationState)
    return [
        tuple((states[int(state)], int(time)) for state, time in zip(items[::2], items[1::2], strict=True))
        for items in _items(raw, names)
    ]


def _task_groups(raw: list[str], names: _Names) -> list[tuple[records.TaskGroup, ...]]:
    def read(items: tuple[str, ...]) -> records.TaskGroup:
        asked, replaced, timed_out, *size = map(int, items[1:])
        amounts = {
            resource_of(name): from_thousandths(amount) if _counts_thousandths(name) else amount
            for name, amount in zip(names, size, strict=True)
            if amount
        }
        return records.TaskGroup(items[0], asked, replaced, timed_out, amounts)

    width = 4 + len(names)
    return [tuple(read(items[i : i + width]) for i in range(0, len(items), width)) for items in _items(raw, names)]


# For a record's field.
_VALUES: dict[object, ValueReader] = {
    str: Cells.TEXT,
    str | None: Cells.OPTIONAL_TEXT,
    tuple[str, ...]: _items,
    dict[str, str]: _labels,
    dict[str, tuple[str, ...]]: _selectors,
    int: Cells.NUMBER,
    int | None: Cells.OPTIONAL_NUMBER,
    bool: Cells.FLAG,
    tuple[tuple[records.ApplicationState, int], ...]: _histories,
    tuple[records.TaskGroup, ...]: _task_groups,
    records.ReleaseReason | None: dict(enumerate([None, *records.ReleaseReason])),
    records.Amounts: Cells.AMOUNTS,
    records.Bounds: Cells.BOUNDS,
    records.AmountSeconds: _seconds,
    records.DeviceIds: Cells.DEVICE_IDS,
    tuple[records.Device, ...]: _devices,
    records.EventDetail: _DETAILS,
    records.ReleaseReason: dict(enumerate(records.ReleaseReason, 1)),
    records.ReleaseCause: dict(enumerate(records.ReleaseCause)),
    records.AskState: dict(enumerate(records.AskState, 1)),
    records.ApplicationState: dict(enumerate(records.ApplicationState)),
    records.EventType: dict(enumerate(records.EventType, 1)),
    records.EventChange: dict(enumerate(records.EventChange)),
}


def _table(raw: NDArray[np.int64], names: _Names) -> ResourceTable:
    return ResourceTable._unchecked(names, raw)


# For a whole column, where the raw one will do or numpy can hold it.
_COLUMNS: dict[object, ColumnReader] = {
    str: lambda raw, _: raw,
    int: lambda raw, _: raw,
    bool: lambda raw, _: raw.astype(bool),
    records.Amounts: _table,
    records.Bounds: _table,
}


@cache
def value_readers(kind: type[records.Record]) -> dict[str, ValueReader]:
    return {field: _VALUES[hint] for field, hint in get_annotations(kind).items()}


@cache
def column_readers(kind: type[records.Record]) -> dict[str, ColumnReader | None]:
    """None for a field whose column is the list of its values."""
    return {field: _COLUMNS.get(hint) for field, hint in get_annotations(kind).items()}


def empty_column(reader: ColumnReader | None) -> Any:
    if reader is None or reader is _COLUMNS[str]:
        return []
    return reader(np.zeros((0, 0) if reader is _table else 0, np.int64), ())
