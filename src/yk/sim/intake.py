"""Turns jobs into applications and asks, keeping out those that could never start."""

from collections.abc import Sequence

import yk
from yk.quantity import format_quantity, parse_quantity
from yk.sim.model import Cluster, Selector, Workload
from yk.sim.node_fit import NodeFit
from yk.sim.queue_rules import Ceiling, QueueRules, exceeded, paths_up
from yk.sim.result import Cause, Obstacle

_LEFT_WAITING = Obstacle(Cause.LEFT_WAITING, "it was still waiting when nothing was running and no timer could help")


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
        ceilings, self.preemption_delay_ns[job] = self._rules.of(leaf, user)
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

    def explain_left_over(self, jobs: Sequence[int]) -> dict[int, Obstacle]:
        """Why these jobs still wait, when nothing runs and nothing more will arrive."""
        limits: dict[tuple[str, str], yk.Usage] = {
            (usage.queue, usage.name): usage
            for usage in self._scheduler.snapshot().usage
            if usage.is_group and usage.maximum
        }
        return {job: self._over_group_limit(job, limits) or _LEFT_WAITING for job in jobs}

    def _over_group_limit(self, job: int, limits: dict[tuple[str, str], yk.Usage]) -> Obstacle | None:
        # Which group an application counts against is the scheduler's choice, so this is not checked on arrival.
        groups = (*self._scheduler.application(str(job)).groups, "*")
        size = self._size(job)
        for usage in (limits.get((path, group)) for path in paths_up(self.queues[job]) for group in groups):
            if usage is not None:
                amounts = {name: parse_quantity(name, amount) for name, amount in usage.maximum.items()}
                owner = f"the limit of group {usage.name} in {usage.queue}"
                if obstacle := exceeded((Ceiling(amounts, Cause.USER_LIMIT, owner),), size):
                    return obstacle
        return None

    def _size(self, job: int) -> dict[str, int]:
        amounts = zip(self._workload.task_size.names, self._sizes[job], strict=True)
        return {name: amount for name, amount in amounts if amount}
