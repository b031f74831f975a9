"""How a line keeps an argument of a call: the field's name, type and default, and the conversion each way."""

from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec
import numpy as np
from msgspec.structs import replace

from yk._codec.devices import HeldDevices
from yk._core._records import Batch
from yk.clock import MAX_TIME_NS, to_ns
from yk.constraints import Constraints, Filter, Match, TaskLabels
from yk.records import AmountSeconds
from yk.replay.format import Duration
from yk.resources import Resources, ResourceTable

T = TypeVar("T")

REQUIRED = msgspec.NODEFAULT
_STORED = np.dtype("<i8")


class Field(msgspec.Struct, frozen=True):
    type: Any  # what the JSON holds
    write: Callable[[Any], object]  # an argument that the scheduler has accepted -> the field
    read: Callable[[Any], object] | None = None  # the field -> an argument, unless it is one already
    name: str = ""
    default: object = None
    absent: object = None  # the argument that a null stands for

    def read_column(self, values: list[Any]) -> list[Any]:
        read, absent = self.read, self.absent
        if (read is None and absent is None) or (read is _name_or_none and all(values)):
            return values
        return [absent if value is None else read(value) if read else value for value in values]


class BatchFields(msgspec.Struct, omit_defaults=True):
    """The fields of a batch's lines, by column."""

    rows: int
    shared: dict[str, Any]  # the same in every row
    columns: dict[str, list[Any]]
    resource_names: list[str] | None = None
    amounts: bytes = b""

    def keep_amounts(self, names: Sequence[str], cells: bytes, rows: list[int] | None) -> None:
        matrix = np.frombuffer(cells, np.int64).astype(_STORED, copy=False)
        self.resource_names = list(map(encodable, names))
        self.amounts = (matrix.reshape(-1, len(names))[rows] if rows and names else matrix).tobytes()

    def table(self) -> ResourceTable:
        names = self.resource_names or []
        return ResourceTable(names, np.frombuffer(self.amounts, _STORED).reshape(self.rows, len(names)))

    def column(self, name: str, default: object = None) -> list[Any]:
        return self.columns.get(name) or [self.shared.get(name, default)] * self.rows


def field_for(parameter: Parameter, name: str) -> Field:
    """The field for a parameter, chosen by the unit that ends its name or else by its type."""
    annotation, default = parameter.annotation, parameter.default
    types = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    field = _BY_UNIT.get(parameter.name.rpartition("_")[2]) or next(filter(None, map(_BY_TYPE.get, types)), None)
    if field is None:
        raise TypeError(f"{__name__} has no field for the type of `{parameter}`")
    if field.type in (bool, int) and isinstance(default, int):
        return replace(field, name=name, default=default)
    if default is parameter.empty and NoneType not in types:
        return replace(field, name=name, default="" if name == "user" else REQUIRED)  # a forced application has none
    write, read = field.write, _name_or_none if field.type is str and default is None else field.read
    return Field(field.type | None, lambda value: None if value is None else write(value), read, name, absent=default)


def encodable(text: str) -> str:
    """A plain `str`: the encoder takes no lone surrogate, and no subclass such as numpy's."""
    return str.encode(text, errors="replace").decode()


def for_each_row(table: ResourceTable, build: Callable[[dict[str, int]], T], absent: int = 0) -> list[T]:
    """`build` of each row's amounts. Most rows are alike, and equal ones share one result."""
    if not table.names:
        return [build({})] * len(table)
    rows = np.ascontiguousarray(table.values).view(f"V{8 * len(table.names)}").ravel().tolist()
    built = {
        row: build({name: n for name, n in zip(table.names, memoryview(row).cast("q"), strict=True) if n != absent})
        for row in set(rows)
    }
    return list(map(built.__getitem__, rows))


def _base_units(resources: object) -> dict[str, int]:
    names, cells = Batch(1, single=True).amounts(resources)
    return {encodable(name): amount for name, amount in zip(names, memoryview(cells).cast("q"), strict=True) if amount}


def quantities(amounts: Mapping[str, int]) -> dict[str, str | int]:
    return {name: f"{amount}m" if name == "vcore" else amount for name, amount in amounts.items()}


def base_unit_seconds(totals: Mapping[str, float]) -> dict[str, float]:
    return {encodable(name): float(total) * (1000 if name == "vcore" else 1) for name, total in totals.items()}


def record_seconds(totals: Mapping[str, float]) -> dict[str, float]:
    """The reverse: `vcore` in core-seconds."""
    return {name: total / 1000 if name == "vcore" else total for name, total in totals.items()}


def _name_or_none(name: str) -> str | None:
    return name or None


def _labels(labels: Mapping[str, Any] | None) -> dict[str, str | list[str]]:
    pairs = labels.items() if labels else ()
    return {encodable(name): encodable(one) if isinstance(one, str) else [*map(encodable, one)] for name, one in pairs}


def _plain(value: Any) -> str | int:
    if isinstance(value, str):
        return encodable(value)
    return bool(value) if isinstance(value, np.bool_) else int(value)


def _builtins(value: object) -> object:
    return msgspec.to_builtins(value, enc_hook=_plain)


def _milliseconds(seconds: object) -> int | float:
    ns = to_ns(seconds, "a duration")
    return ns / 10**6 if ns % 10**6 else ns // 10**6


_BY_UNIT = {
    "s": Field(Duration, _milliseconds, lambda ms: ms / 1000),
    "ns": Field(Annotated[int, msgspec.Meta(ge=0, le=MAX_TIME_NS)], int),
}
_BY_TYPE: dict[object, Field] = {
    bool: Field(bool, bool),
    int: Field(int, int),
    str: Field(str, str.__str__),
    Sequence[str]: Field(list[str], lambda names: list(map(encodable, names)) or None),
    Mapping[str, str]: Field(dict[str, str], _labels),
    TaskLabels: Field(dict[str, str | list[str]], _labels),  # and a selector, which has the same type
    HeldDevices: Field(dict[str, list[int]], lambda held: {encodable(name): [*map(int, held[name])] for name in held}),
    Resources: Field(dict[str, int], _base_units, quantities),
    AmountSeconds: Field(dict[str, float], base_unit_seconds, record_seconds),
    Constraints: Field(Constraints, _builtins),
    Match: Field(Filter, _builtins),  # by the first of a filter's types
    Literal["Soft", "Hard"]: Field(str, encodable, lambda style: style.capitalize() or "Soft"),
}
