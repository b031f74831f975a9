"""The narrowest way to read each thing from a partition."""

from collections.abc import Iterator
from typing import NamedTuple

import yk
from yk.config.model import QueueConfig


class Standing(NamedTuple):
    name: str
    queue: str
    user: str
    state: yk.ApplicationState
    limited_group: str | None
    counted_by_queue: bool
    counted_by_limits: bool


def standings(partition: yk.Partition) -> Iterator[Standing]:
    apps = partition.snapshot().applications
    holds = (apps.column("allocated").values.any(axis=1) | apps.column("placeholders").values.any(axis=1)).tolist()
    columns = (apps.column(field) for field in ("name", "queue", "user", "state", "limited_group"))
    return map(Standing, *columns, holds, holds)


def nodes(partition: yk.Partition) -> yk.Rows[yk.Node]:
    return partition.snapshot().nodes


def usage(partition: yk.Partition) -> yk.Rows[yk.Usage]:
    return partition.snapshot().usage


def narrowed(partition: yk.Partition, *, app: str | None = None, node: str | None = None) -> yk.Snapshot:
    return partition.snapshot()


def event_range(partition: yk.Partition) -> tuple[int, int]:
    return partition._engine.event_range()


def departed_queues(partition: yk.Partition) -> list[QueueConfig]:
    """The last settings of the queues that a reload left out."""
    with partition._admission_lock:
        return partition._admission.inheritance.departed()
