"""Turns jobs into applications and asks, keeping out those that could never start."""

from collections.abc import Sequence

import yk
from yk.quantity import format_quantity
from yk.sim.model import Cluster, Selector, Workload
from yk.sim.node_fit import NodeFit
from yk.sim.queue_rules import QueueRules, exceeded
from yk.sim.result import Cause, Obstacle


class Intake:
    """A job's application is named by its row, since names in a file may repeat or hold anything."""

    def __init__(self, scheduler: yk.Scheduler, rules: QueueRules, cluster: Cluster, workload: Workload) -> None:
        self._scheduler = scheduler
        self._rules = rules
        self._reads_tags = rules.reads_tags
        self._workload = workload
        self._priority: list[int] = workload.priority.tolist()
        self._sizes = list(map(tuple, workload.task_size.values.tolist()))
        self._node_fit = NodeFit(cluster)
        self._verdicts: dict[tuple[tuple[int, ...], Selector], Obstacle | None] = {}
        self._amounts: dict[tuple[int, ...], dict[str, str]] = {}
        self._asks_made = 0
        self.queues = [""] * len(workload)
        self.preemption_delay_ns: list[int | None] = [None] * len(workload)

    def admit(self, job: int) -> Obstacle | None:
        """Add the job's application, and say why if the job could never start."""
        workload = self._workload
        queue, user = workload.queues[job], workload.users[job]
        tags = {"namespace": queue.rpartition(".")[2]} if self._reads_tags else None
        try:
            leaf = self.queues[job] = self._scheduler.add_application(
                str(job), queue=queue or None, user=user, groups=workload.groups[job], tags=tags
            )
        except (yk.ApplicationRejectedError, yk.InvalidInputError) as error:
            return Obstacle(Cause.REFUSED, str(error))

        shape = (self._sizes[job], workload.selectors[job])
        if shape not in self._verdicts:
            self._verdicts[shape] = self._node_fit.obstacle(self._size(job), workload.selectors[job])
        ceilings, self.preemption_delay_ns[job] = self._rules.of(leaf, user, workload.groups[job])
        return self._verdicts[shape] or (exceeded(ceilings, self._size(job)) if ceilings else None)

    def ask(self, job: int, count: int, *, may_preempt: bool) -> Sequence[yk.Refusal]:
        """Ask for `count` of the job's tasks, under keys that are never used again."""
        size, selector = self._sizes[job], self._workload.selectors[job]
        if size not in self._amounts:
            self._amounts[size] = {name: format_quantity(name, amount) for name, amount in self._size(job).items()}
        first = self._asks_made
        self._asks_made += count
        return self._scheduler.add_asks(
            str(job),
            list(map(str, range(first, first + count))),
            self._amounts[size],
            priority=self._priority[job],
            node_selector=dict(selector) if selector else None,
            may_preempt=may_preempt,
        )

    def _size(self, job: int) -> dict[str, int]:
        amounts = zip(self._workload.task_size.names, self._sizes[job], strict=True)
        return {name: amount for name, amount in amounts if amount}
