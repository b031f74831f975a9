"""Queue properties: what they mean, and which of them children inherit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from types import MappingProxyType
from typing import Any

from yk.config.amounts import EMPTY
from yk.config.bounds import MAX_PROPERTIES
from yk.config.model import QueuePolicy
from yk.config.report import quote, suggest
from yk.config.scalars import UINT64_MAX, decimal_integer, positive_duration_ns
from yk.config.section import Section
from yk.quantity import INT64_MAX

Properties = Mapping[str, str]


@dataclass(frozen=True, slots=True)
class _Property:
    field: str  # of QueuePolicy
    parse: Callable[[str], object]  # gives None for a value that falls back to the default
    expected: str


def _word(meanings: Mapping[str, object]) -> Callable[[str], object]:
    return lambda text: meanings.get(text.lower())


def _offset(text: str) -> int | None:
    offset = decimal_integer(text)
    return offset if offset is not None and -(2**31) <= offset < 2**31 else None


def _ask_count(text: str) -> int | None:
    count = decimal_integer(text) if text.isdigit() else None
    return min(count, INT64_MAX) if count is not None and count <= UINT64_MAX else None


_DURATION = "a positive duration with a unit, such as 30s or 1h30m"
_KNOWN = {
    # The one property whose value is case-sensitive in YuniKorn.
    "application.sort.policy": _Property(
        "application_sort", {"": "fifo", "fifo": "fifo", "fair": "fair"}.get, "'fifo' or 'fair'"
    ),
    "application.sort.priority": _Property(
        "sort_by_priority", _word({"enabled": True, "disabled": False}), "'enabled' or 'disabled'"
    ),
    "application.unschedasks.backoff": _Property("backoff_asks", _ask_count, "a whole number"),
    "application.unschedasks.backoff.delay": _Property("backoff_delay_ns", positive_duration_ns, _DURATION),
    "priority.policy": _Property(
        "priority_fence", _word({"": False, "default": False, "fence": True}), "'default' or 'fence'"
    ),
    "priority.offset": _Property("priority_offset", _offset, "a whole number that fits in 32 bits"),
    "preemption.policy": _Property(
        "preemption",
        _word({"": "default", "default": "default", "fence": "fence", "disabled": "disabled"}),
        "'default', 'fence' or 'disabled'",
    ),
    "preemption.delay": _Property("preemption_delay_ns", positive_duration_ns, _DURATION),
    "quota.preemption.delay": _Property("quota_preemption_delay_ns", positive_duration_ns, _DURATION),
    "yk.backfill": _Property(
        "backfill",
        _word({"": "off", **{policy: policy for policy in ("off", "strict", "easy", "shortest")}}),
        "'off', 'strict', 'easy' or 'shortest'",
    ),
}
LEAF_ONLY = ("application.sort.policy", "preemption.delay", "yk.backfill")


def read_properties(owner: Section, inherited: Properties) -> Properties:
    """The owner's properties laid over those that it inherits."""
    section = owner.section("properties", None)
    if section is None:
        return inherited
    properties = dict(inherited)
    for name in section.entries:
        properties[name] = value = section.text(name)
        if len(properties) > MAX_PROPERTIES:
            message = f"too many properties: the limit is {MAX_PROPERTIES} a queue, with inherited ones"
            section.report.abort(section.line_of(name), section.queue, message)
        known = _KNOWN.get(name)
        if known is not None:
            if known.parse(value) is None:
                section.warn(name, f"{name} should be {known.expected}, not {quote(value)}; the default applies")
        else:
            hint = suggest(name, _KNOWN) if section.report.wants_warnings else ""
            section.warn(name, f"unknown property {quote(name)} has no effect{hint}")
    return MappingProxyType(properties)


def passed_to_children(properties: Properties) -> Properties:
    """A fence or an offset holds for the subtree as a whole, so children see its neutral value."""
    if not properties:
        return EMPTY
    neutral = {"priority.policy": "default", "priority.offset": "0"}
    if properties.get("preemption.policy", "").lower() != "disabled":
        neutral["preemption.policy"] = "default"
    return MappingProxyType({name: neutral.get(name, value) for name, value in properties.items()})


def policy_of(properties: Properties, *, is_leaf: bool) -> QueuePolicy:
    return _policy(tuple(map(properties.get, _KNOWN)), is_leaf)


@lru_cache(maxsize=64)
def _policy(values: tuple[str | None, ...], is_leaf: bool) -> QueuePolicy:
    fields: dict[str, Any] = {} if is_leaf else {"application_sort": "fair"}
    for (name, known), value in zip(_KNOWN.items(), values, strict=True):
        if value is not None and (is_leaf or name not in LEAF_ONLY) and (meaning := known.parse(value)) is not None:
            fields[known.field] = meaning
    return QueuePolicy(**fields)
