"""What calls return, as JSON. A record becomes a twin with the same fields, whose amounts are in base units."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, TypeVar, Union, get_args, get_origin, get_type_hints

import msgspec
import numpy as np
from msgspec import NODEFAULT, Meta, Struct, defstruct

from yk import records
from yk.errors import Error
from yk.quantity import INT64_MAX, THOUSANDTHS, WHOLE_DEVICE, from_thousandths, with_shares
from yk.replay.fields import base_unit_seconds, for_each_row, record_seconds
from yk.resources import ResourceTable
from yk.rows import R, Rows
from yk.wire.problems import Problem, error_of, problem_of

T = TypeVar("T")


def _same(value: T) -> T:
    return value


class Codec(NamedTuple):
    type: Any  # what the JSON holds
    write: Callable[[Any], Any] = _same
    read: Callable[[Any], Any] = _same


def base_units(resources: Mapping[str, float]) -> dict[str, float]:
    """From a record's mapping, where `vcore` is in cores. Only a share of a device stays a fraction."""
    return {name: round(value * 1000) if name == "vcore" else tidy(value) for name, value in resources.items()}


def tidy(amount: float) -> float:
    """Without the noise that sums of shares pick up."""
    return amount if isinstance(amount, int) else from_thousandths(round(amount * WHOLE_DEVICE))


def record_units(amounts: Mapping[str, float]) -> dict[str, float]:
    """The reverse."""
    return {name: from_thousandths(round(amount)) if name == "vcore" else amount for name, amount in amounts.items()}


def _described(kind: Any, description: str) -> Any:
    return Annotated[kind, Meta(description=description)]


_ABSENT: dict[object, int] = {records.Amounts: 0, records.Bounds: INT64_MAX}
_SPECIAL: dict[object, Codec] = {
    records.Amounts: Codec(_described(dict[str, int | float], "Millicores, bytes, devices."), base_units, record_units),
    records.Bounds: Codec(
        _described(dict[str, int | float], "As amounts. One left out has no bound."), base_units, record_units
    ),
    records.AmountSeconds: Codec(
        _described(dict[str, float], "Base units times seconds."), base_unit_seconds, record_seconds
    ),
    Error: Codec(Problem, problem_of, error_of),
}


@cache
def codec_for(hint: Any) -> Codec:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint in _SPECIAL:
        return _SPECIAL[hint]
    if origin is Rows:
        (kind,) = arguments
        return Codec(list[codec_for(kind).type], _write_rows, lambda twins: ReceivedRows(kind, twins))  # type: ignore[misc]
    if dataclasses.is_dataclass(hint) or (origin is None and isinstance(hint, type) and issubclass(hint, Struct)):
        return _record_codec(hint)
    inner = (
        [codec for codec in map(codec_for, arguments) if codec.write is not _same] if origin is not Annotated else []
    )
    if not inner and origin is tuple and len(set(arguments)) == 1:  # few readers of a schema know a tuple's own form
        return Codec(Annotated[tuple[arguments[0], ...], Meta(min_length=len(arguments), max_length=len(arguments))])  # type: ignore[valid-type]
    if not inner:
        return Codec(hint)
    held, write, read = inner[0]
    if origin is list or (origin is tuple and arguments[1:] == (...,)):
        return Codec(list[held], lambda items: list(map(write, items)), lambda items: origin(map(read, items)))  # type: ignore[valid-type]
    if origin is dict:
        return Codec(dict[str, held], _on_values(write), _on_values(read))  # type: ignore[valid-type]
    if origin in (Union, UnionType) and arguments[1:] == (NoneType,):
        return Codec(held | None, _unless_none(write), _unless_none(read))
    raise TypeError(f"{__name__} cannot write a {hint}")


def _on_values(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda mapping: {name: convert(value) for name, value in mapping.items()}


def _unless_none(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: None if value is None else convert(value)


@cache
def _hints_of(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def _record_codec(kind: Any) -> Codec:
    """The twin keeps the defaults, so that what was written before a field was added can still be read."""
    hints = _hints_of(kind)
    fields: Any = msgspec.structs.fields(kind) if issubclass(kind, Struct) else dataclasses.fields(kind)
    codecs = {field.name: codec_for(hints[field.name]) for field in fields}
    declared = [(field.name, codecs[field.name].type, _default_of(field, codecs[field.name])) for field in fields]
    twin = defstruct(kind.__name__, declared, namespace={"__doc__": kind.__doc__}, gc=False)
    return Codec(
        twin,
        lambda record: twin(*[codec.write(getattr(record, name)) for name, codec in codecs.items()]),
        lambda sent: kind(*[codec.read(getattr(sent, name)) for name, codec in codecs.items()]),
    )


def _default_of(field: Any, codec: Codec) -> object:
    default = field.default_factory() if callable(field.default_factory) else field.default
    if default is NODEFAULT or default is dataclasses.MISSING:
        return NODEFAULT
    return codec.write(default)


def _write_rows(rows: Rows[Any]) -> list[Any]:
    if not rows:
        return []
    kind: Any = rows._kind
    columns = []
    for field in kind.__struct_fields__:
        column, hint = rows.column(field), _hints_of(kind)[field]
        if isinstance(column, ResourceTable):
            columns.append(for_each_row(column, with_shares, _ABSENT[hint]))
        elif isinstance(column, np.ndarray):
            columns.append(column.tolist())
        else:
            write = codec_for(hint).write
            columns.append(column if write is _same else list(map(write, column)))
    return list(map(codec_for(kind).type, *columns))


class ReceivedRows(Rows[R]):
    """`Rows` that are kept as twins, in place of the engine's columns."""

    __slots__ = ("_twins",)

    def __init__(self, kind: type[R], twins: list[Any]) -> None:
        super().__init__(kind, None)
        self._twins = twins

    def column(self, field: str) -> Any:
        empty = super().column(field)
        values, hint = [getattr(twin, field) for twin in self._twins], _hints_of(self._kind)[field]
        if isinstance(empty, np.ndarray):
            return np.array(values, empty.dtype)
        if not isinstance(empty, ResourceTable):
            return list(map(codec_for(hint).read, values))
        names = tuple(dict.fromkeys(name for amounts in values for name in amounts))
        shared = {name for amounts in values for name, amount in amounts.items() if isinstance(amount, float)}
        units = [(name, WHOLE_DEVICE if name in shared else 1) for name in names]
        cells = [[round(row[name] * unit) if name in row else _ABSENT[hint] for name, unit in units] for row in values]
        return ResourceTable(
            [name + THOUSANDTHS * (name in shared) for name in names],
            np.array(cells, np.int64).reshape(len(values), len(names)),
        )

    def _build(self) -> list[R]:
        return list(map(codec_for(self._kind).read, self._twins))

    def __len__(self) -> int:
        return len(self._twins)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_rows, (self._kind, list(self))


def _unpickle_rows(kind: type[R], built: list[R]) -> Rows[R]:
    return ReceivedRows(kind, list(map(codec_for(kind).write, built)))
