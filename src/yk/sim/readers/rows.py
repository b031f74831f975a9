"""Gathers the rows that a reader has understood into columns, within the stated limits."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from yk.sim.bounds import MAX_NODES, MAX_TASKS
from yk.sim.model import NO_ESTIMATE, Cluster, Selector, Workload
from yk.sim.readers.amounts import to_table
from yk.sim.readers.sheet import Sheet

DEFAULT_USER = "nobody"


class NodeRow(NamedTuple):
    name: str
    copies: int
    capacity: Mapping[str, int]
    labels: dict[str, str]


class JobRow(NamedTuple):
    name: str
    submit_ns: int
    duration_ns: int
    tasks: int
    task_size: Mapping[str, int]
    queue: str = ""
    user: str = DEFAULT_USER
    groups: tuple[str, ...] = ()
    priority: int = 0
    selector: Selector = ()
    estimate_ns: int = NO_ESTIMATE
    gang: bool = False


def to_cluster(sheet: Sheet, rows: Iterable[tuple[int, NodeRow]], warnings: Sequence[str] = ()) -> Cluster:
    nodes: dict[str, NodeRow] = {}
    named = 0
    for line, row in rows:
        named += row.copies
        if named > MAX_NODES:
            raise sheet.error(line, f"too many nodes: the limit is {MAX_NODES:,}")
        names = [row.name] if row.copies == 1 else [f"{row.name}-{number + 1}" for number in range(row.copies)]
        if taken := next((name for name in names if name in nodes), None):
            sheet.skip(line, f"there is already a node named {taken!r}")
        else:
            nodes.update(dict.fromkeys(names, row))
    sheet.require_some(len(nodes), "node")
    capacity = to_table([row.capacity for row in nodes.values()], sheet.file)
    return Cluster(list(nodes), capacity, [row.labels for row in nodes.values()], sheet.skipped, warnings)


def to_workload(sheet: Sheet, rows: Iterable[tuple[int, JobRow]], warnings: Sequence[str] = ()) -> Workload:
    jobs: list[JobRow] = []
    tasks = 0
    for line, row in rows:
        tasks += row.tasks
        if tasks > MAX_TASKS:
            raise sheet.error(line, f"too many tasks: the limit is {MAX_TASKS:,} in all")
        jobs.append(row if row.name else row._replace(name=f"line {line}"))
    sheet.require_some(len(jobs), "job")
    return Workload(
        names=[job.name for job in jobs],
        submit_ns=np.array([job.submit_ns for job in jobs], np.int64),
        duration_ns=np.array([job.duration_ns for job in jobs], np.int64),
        tasks=np.array([job.tasks for job in jobs], np.int64),
        task_size=to_table([job.task_size for job in jobs], sheet.file),
        queues=[job.queue for job in jobs],
        users=[job.user for job in jobs],
        groups=[job.groups for job in jobs],
        priority=np.array([job.priority for job in jobs], np.int64),
        selectors=[job.selector for job in jobs],
        estimate_ns=np.array([job.estimate_ns for job in jobs], np.int64),
        gang=np.array([job.gang for job in jobs], np.bool_),
        skipped=sorted(sheet.skipped),
        warnings=warnings,
    )
