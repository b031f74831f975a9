"""Turns jobs into applications and asks, keeping out those that could never start."""

from array import array
from collections.abc import Sequence
from functools import cache

import numpy as np

import yk
from yk.quantity import format_quantity
from yk.sim.feasibility import Feasibility, Submission
from yk.sim.model import NO_ESTIMATE, SECOND_NS, Workload
from yk.sim.queue_settings import ConfiguredQueues
from yk.sim.result import Cause, Obstacle


class Intake:
    """An application is named by its job's row, since names in a file may repeat or hold anything."""

    def __init__(
        self, scheduler: yk.Scheduler, queues: ConfiguredQueues, feasibility: Feasibility, workload: Workload
    ) -> None:
        self._scheduler = scheduler
        self._feasibility = feasibility
        self._reads_tags = queues.reads_tags
        self._delay_ns = cache(queues.preemption_delay_ns)
        self._workload = workload
        self._priority: list[int] = workload.priority.tolist()
        self._estimate_s = [None if ns == NO_ESTIMATE else ns / SECOND_NS for ns in workload.estimate_ns.tolist()]
        self._min_members: list[int] = np.where(workload.gang & (workload.tasks > 1), workload.tasks, 0).tolist()
        self._sizes = list(map(tuple, workload.task_size.values.tolist()))
        names = workload.task_size.names
        self._amounts = cache(lambda size: {n: format_quantity(n, a) for n, a in zip(names, size, strict=True) if a})
        self._one_row = cache(lambda size: yk.ResourceTable(names, [size]))  # the form that needs no parsing
        self._verdicts: dict[object, Obstacle | None] = {}
        self.job_of_ask = array("q")  # an ask's key is its place here
        self.queues = [""] * len(workload)
        self.preemption_delay_ns: list[int | None] = [None] * len(workload)

    def admit(self, job: int) -> Obstacle | None:
        """Add the job's application, and say why if the job could never start."""
        workload = self._workload
        queue, user, groups = workload.queues[job], workload.users[job], workload.groups[job]
        size, selector, members = self._sizes[job], workload.selectors[job], self._min_members[job]
        tags = {"namespace": queue.rpartition(".")[2]} if self._reads_tags else None
        try:
            leaf = self.queues[job] = self._scheduler.add_application(
                str(job), queue=queue or None, user=user, groups=groups, tags=tags, min_members=members
            )
            self.preemption_delay_ns[job] = self._delay_ns(leaf)
            kind = (leaf, size, selector, members, self._feasibility.depends_on_user and (user, groups))
            if kind not in self._verdicts:
                asked = Submission(queue or None, user, groups, tags, selector, members or 1, size, self._amounts(size))
                self._verdicts[kind] = self._feasibility.obstacle(leaf, asked)
        except (yk.ApplicationRejectedError, yk.InvalidInputError) as error:
            return Obstacle(Cause.REFUSED, str(error))
        return self._verdicts[kind]

    def ask(self, job: int, count: int, may_preempt: bool) -> Sequence[yk.Refusal]:
        """Ask for `count` of the job's tasks, under keys that are never used again."""
        size, selector, first = self._sizes[job], self._workload.selectors[job], len(self.job_of_ask)
        self.job_of_ask.extend((job,) * count)
        return self._scheduler.add_asks(
            str(job),
            [str(first)] if count == 1 else list(map(str, range(first, first + count))),
            self._one_row(size) if count == 1 else self._amounts(size),
            priority=self._priority[job],
            node_selector=dict(selector) if selector else None,
            may_preempt=may_preempt,
            estimate_s=self._estimate_s[job],
        )
