"""Turns the arguments of a call that has been made into journal lines.

A row that was refused changed nothing and may hold anything, so only its name and the reason are recorded.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import msgspec
import numpy as np

import yk
from yk._core._records import Batch
from yk.clock import to_ns
from yk.replay import format as lines
from yk.resources import pack_amounts

Lines: TypeAlias = Sequence[lines.Line]
UNSET = 0  # a line's `t`, until the journal writes it
_TEXT_KEPT = 1024


def refused(kind: str, name: object, error: Exception) -> lines.Refused:
    shown = name if isinstance(name, str) else f"<{type(name).__name__}>"
    return lines.Refused(UNSET, f"{kind}:{encodable(shown[:_TEXT_KEPT])}", encodable(str(error)[:_TEXT_KEPT]))


def encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def text(value: str) -> str:
    """A plain `str`: the encoder takes no subclass, such as numpy's."""
    return str.__str__(value)


def texts(mapping: Mapping[str, str]) -> dict[str, str]:
    return {encodable(name): encodable(value) for name, value in mapping.items()}


def _selector(selector: Mapping[str, Any]) -> dict[str, str | list[str]]:
    return {text(name): text(one) if isinstance(one, str) else list(map(text, one)) for name, one in selector.items()}


def _plain(value: Any) -> str | int:
    if isinstance(value, str):
        return text(value)
    return bool(value) if isinstance(value, np.bool_) else int(value)


def _milliseconds(seconds: object) -> int | float:
    ns = to_ns(seconds, "a duration")
    return ns / 10**6 if ns % 10**6 else ns // 10**6


# An option of the API: its field in a line, and how its value gets there.
_FIELDS: dict[str, tuple[str, Callable[[Any], object]]] = {
    **{name: (name, text) for name in ("app", "key", "node", "required_node", "task_group", "queue", "user")},
    **{name: (name, bool) for name in ("placeholder", "originator", "preemptible", "may_preempt")},
    **{name: (name, bool) for name in ("drained", "bar_node")},
    **{name: (name, int) for name in ("priority", "created_ns", "min_members")},
    "gang_style": ("gang_style", text),
    "groups": ("groups", lambda groups: list(map(text, groups)) or None),
    "resolved_groups": ("resolved_groups", lambda groups: list(map(encodable, groups))),
    "resolver_failure": ("resolver_failure", encodable),
    "labels": ("labels", _selector),
    "constraints": ("constraints", lambda constraints: msgspec.to_builtins(constraints, enc_hook=_plain)),
    "tags": ("tags", texts),
    "node_selector": ("node_selector", _selector),
    "estimate_s": ("estimate_ms", _milliseconds),
    "placeholder_timeout_s": ("timeout_ms", _milliseconds),
    "placeholder_ask": ("placeholder_ask", lambda size: _base_units(Batch(1), (size,))[0]),
}


def line(kind: type[lines.Line], **options: object) -> lines.Line:
    """The line for a single call that was accepted."""
    fields = {_FIELDS[name][0]: _FIELDS[name][1](value) for name, value in options.items() if value is not None}
    return kind(UNSET, **fields)


def rows(
    kind: type[lines.Line],
    label: str | None,
    names: Sequence[object],
    refusals: Sequence[yk.Refusal],
    **options: object,
) -> Lines:
    """The lines for a batch call. Refused rows come last, named `label:name`, or are left out if there is no label."""
    batch = Batch(len(names))
    skipped = {refusal.row for refusal in refusals}
    kept = [row for row in range(len(names)) if row not in skipped]
    shared: dict[str, object] = {}
    columns: dict[str, list[object]] = {}
    for option, value in options.items():
        if option == "resources":
            amounts = _base_units(batch, value)
            columns[option] = [amounts[row] for row in kept]
            continue
        field, convert = _FIELDS[option]
        if (column := batch.column(value, option)) is not None:
            columns[field] = [None if column[row] is None else convert(column[row]) for row in kept]
        elif value is not None:
            shared[field] = convert(value)
    entries = [
        kind(UNSET, **shared, **dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)
    ]
    if label:
        entries += [refused(label, names[refusal.row], refusal.error) for refusal in refusals]
    return entries


def _base_units(batch: Batch, resources: object) -> list[dict[str, int]]:
    names, cells = pack_amounts(batch, resources)
    names = list(map(text, names))
    matrix = np.frombuffer(cells, np.int64).reshape(batch.rows, len(names)).tolist()
    return [{name: amount for name, amount in zip(names, row, strict=True) if amount} for row in matrix]
