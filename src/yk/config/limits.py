"""Limits on users and groups: each list on its own, against its queue, and against the queues above."""

from collections import ChainMap
from dataclasses import dataclass

from yk.config import schema
from yk.config.amounts import EMPTY, Amounts, excess, read_amounts
from yk.config.model import Limit
from yk.config.names import GROUP_NAME, USER_NAME, WILDCARD
from yk.config.report import quote
from yk.config.section import Section

_NAME_FORMS = {"user": USER_NAME, "group": GROUP_NAME}

Subject = tuple[str, str]  # "user" or "group", and a name


@dataclass(frozen=True, slots=True)
class WrittenLimit:
    limit: Limit
    section: Section


@dataclass(frozen=True, slots=True)
class Allowance:
    """The most that the queues above grant to one user or group."""

    queue: str | None
    resources: Amounts
    applications: int


Allowances = ChainMap[Subject, Allowance]


def read_limits(owner: Section) -> list[WrittenLimit]:
    """The owner's sound limits. A faulty one is reported and left out, so that it causes no further errors."""
    limits = []
    named: dict[str, set[str]] = {"user": set(), "group": set()}
    for mapping in owner.mappings("limits"):
        errors_before = owner.report.error_count
        section = Section(mapping, schema.LIMIT, owner.report, owner.queue)
        limit = Limit(
            description=section.text("limit"),
            users=_read_names(section, "user", named["user"]),
            groups=_read_names(section, "group", named["group"]),
            max_resources=read_amounts(section, "maxresources"),
            max_applications=section.count("maxapplications"),
        )
        if owner.report.error_count == errors_before:
            _check_has_effect(limit, section)
        if owner.report.error_count == errors_before:
            limits.append(WrittenLimit(limit, section))
    return limits


def _read_names(section: Section, kind: str, earlier: set[str]) -> tuple[str, ...]:
    scalars = section.scalars(f"{kind}s")
    for scalar in scalars:
        name, problem = scalar.text, None
        if name != WILDCARD and not _NAME_FORMS[kind].fullmatch(name):
            problem = f"invalid {kind} name {quote(name)} in a limit"
        elif name in earlier:
            problem = f"duplicate limit for {kind} {quote(name)}"
        elif WILDCARD in earlier:
            problem = f"the limit for {kind} {quote(name)} comes after the wildcard '*', which must be last"
        elif name == WILDCARD and kind == "group" and not earlier:
            problem = "a limit for the wildcard group '*' needs a limit for a named group before it"
        if problem is not None:
            section.report.error(scalar.line, section.queue, problem)
        earlier.add(name)
    return tuple(scalar.text for scalar in scalars)


def _check_has_effect(limit: Limit, section: Section) -> None:
    if not limit.users and not limit.groups:
        section.error("limit", "a limit must name 'users' or 'groups'")
    if not limit.max_resources and not limit.max_applications:
        section.error("limit", "a limit must set 'maxresources' or 'maxapplications' above zero")
    elif limit.max_resources and not any(limit.max_resources.values()):
        section.error("maxresources", "a limit's 'maxresources' must have an amount above zero")


def check_within_queue(limits: list[WrittenLimit], maximum: Amounts, max_applications: int) -> None:
    for written in limits:
        limit, section = written.limit, written.section
        if 0 < max_applications < limit.max_applications:
            message = f"the limit's maxapplications {limit.max_applications} is above the queue's {max_applications}"
            section.error("maxapplications", message)
        for resource, amount, ceiling in excess(limit.max_resources, maximum):
            section.error("maxresources", f"the limit's {resource} {amount} is above the queue's max of {ceiling}")


def narrow_allowances(above: Allowances, limits: list[WrittenLimit]) -> Allowances:
    """Check the limits against those of the queues above, and return what holds for the queues below."""
    granted: dict[Subject, Allowance] = {}
    for written in limits:
        limit = written.limit
        narrowed: dict[int, Amounts] = {}  # shared by the names that one limit above has in common with this one
        for kind, names in (("user", limit.users), ("group", limit.groups)):
            wildcard = above.get((kind, WILDCARD))
            for name in names:
                own = above.get((kind, name))
                if (ceiling := own or wildcard) is not None:
                    origin = "its limit" if own else "the wildcard limit"
                    _check_within(written, f"{kind} {quote(name)}", ceiling, f"{origin} in {ceiling.queue}")
                earlier = own.resources if own else EMPTY
                resources = narrowed.setdefault(id(earlier), {**earlier, **limit.max_resources})
                granted[kind, name] = Allowance(written.section.queue, resources, limit.max_applications)
    return above.new_child(granted)


def _check_within(written: WrittenLimit, who: str, allowance: Allowance, origin: str) -> None:
    limit, section = written.limit, written.section
    for resource, amount, ceiling in excess(limit.max_resources, allowance.resources):
        section.error("maxresources", f"{who} is given {resource} {amount}, above the {ceiling} of {origin}")
    if allowance.applications and not 0 < limit.max_applications <= allowance.applications:
        given = f"maxapplications {limit.max_applications}" if limit.max_applications else "unlimited maxapplications"
        section.error("maxapplications", f"{who} is given {given}, above the {allowance.applications} of {origin}")
