"""A queue's guaranteed and maximum resources and its application count, checked against its relatives."""

from dataclasses import dataclass

from yk.config import schema
from yk.config.amounts import EMPTY, Amounts, excess, read_amounts
from yk.config.section import Section
from yk.quantity import INT64_MAX


@dataclass(slots=True)
class Quota:
    """As written: until the checks are over, a mapping of zeros still counts as a bound."""

    guaranteed: Amounts
    maximum: Amounts
    max_applications: int
    section: Section  # where the resources stand in the file


def read_quota(queue: Section, *, is_root: bool, ceiling: Amounts, parent_applications: int) -> Quota:
    """`ceiling` has the smallest max of each resource among the queues above."""
    errors_before = queue.report.error_count
    applications = queue.count("maxapplications")
    if 0 < parent_applications < applications:
        queue.error("maxapplications", f"maxapplications {applications} is above the parent's {parent_applications}")
    elif parent_applications and not applications and queue.report.error_count == errors_before:
        message = f"maxapplications must be set, from 1 to {parent_applications}, because the parent sets it"
        queue.error("maxapplications", message)

    resources = queue.section("resources", schema.RESOURCES)
    if resources is None:
        return Quota(EMPTY, EMPTY, applications, queue)
    if is_root:
        if resources.has("guaranteed") or resources.has("max"):
            queue.error("resources", "the root queue must not set resources: its size is that of the nodes")
        return Quota(EMPTY, EMPTY, applications, queue)

    guaranteed, maximum = read_amounts(resources, "guaranteed"), read_amounts(resources, "max")
    for resource, amount, bound in excess(guaranteed, maximum):
        resources.error("guaranteed", f"guaranteed {resource} {amount} is above the queue's max of {bound}")
    for resource, amount, bound in excess(maximum, ceiling):
        resources.error("max", f"max {resource} {amount} is above the parent's max of {bound}")
    if maximum and not any(maximum.values()):
        resources.warn("max", "a max of nothing but zeros sets no limit at all; add an amount above zero")
    return Quota(guaranteed, maximum, applications, resources)


def check_children_fit(quota: Quota, ceiling: Amounts, promises: list[Amounts]) -> Amounts:
    """Check the children's guarantees together, and return what the subtree promises in all."""
    total: dict[str, int] = {}
    for promise in promises:
        for resource, amount in promise.items():
            total[resource] = min(total.get(resource, 0) + amount, INT64_MAX)
    for key, bounds in (("guaranteed", quota.guaranteed), ("max", ceiling)):
        for resource, promised, bound in excess(total, bounds):
            whose = "the queue's" if key == "guaranteed" or resource in quota.maximum else "the inherited"
            message = f"the children's guaranteed {resource} adds up to {promised}, above {whose} {key} of {bound}"
            quota.section.error(key, message)
    return quota.guaranteed if any(quota.guaranteed.values()) else total
