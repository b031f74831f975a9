"""Whether a job could ever start: the answer of a second scheduler, whose cluster stays empty."""

from collections.abc import Mapping
from operator import le
from typing import NamedTuple

import yk
from yk.advice import ObstacleKind
from yk.sim.model import Selector
from yk.sim.result import Cause, Obstacle

_CAUSES = {
    ObstacleKind.NODES: Cause.NO_NODE,
    ObstacleKind.QUEUE_MAXIMUM: Cause.QUEUE_MAXIMUM,
    ObstacleKind.USER_LIMIT: Cause.USER_LIMIT,
    ObstacleKind.GROUP_LIMIT: Cause.USER_LIMIT,
}
_LARGEST_KEPT = 8


class Submission(NamedTuple):
    """The least that must start at once: one task, or a whole gang."""

    queue: str | None
    user: str
    groups: tuple[str, ...]
    tags: Mapping[str, str] | None
    selector: Selector
    members: int
    size: tuple[int, ...]
    amounts: Mapping[str, str]  # the size, as the API takes it


class Feasibility:
    def __init__(self, idle_scheduler: yk.Scheduler, has_limits: bool) -> None:
        self._idle = idle_scheduler
        self.depends_on_user = has_limits
        self._largest: dict[object, list[tuple[int, ...]]] = {}

    def obstacle(self, leaf: str, job: Submission) -> Obstacle | None:
        # What is no larger than a job that fitted fits too, which spares a dry run where every job has its own size.
        who = (job.user, job.groups) if self.depends_on_user else None
        fitted = self._largest.setdefault((leaf, who, job.selector), [])
        shape = (job.members, *job.size)
        if any(all(map(le, shape, larger)) for larger in fitted):
            return None
        answer = self._idle.dry_run(
            job.amounts,
            job.members,
            queue=job.queue,
            user=job.user,
            groups=job.groups,
            tags=job.tags,
            node_selector=dict(job.selector) or None,
        )
        if answer.starts_now:
            fitted[:] = [shape, *(other for other in fitted if not all(map(le, other, shape)))][:_LARGEST_KEPT]
            return None
        needs = " ".join(f"{name}={amount}" for name, amount in job.amounts.items())
        needs = f"a task needs {needs}" if job.members == 1 else f"its {job.members:,} tasks need {needs} each, at once"
        if job.selector:
            needs += " on a node with " + " ".join(f"{label}={'|'.join(values)}" for label, values in job.selector)
        why = "; ".join(obstacle.message for obstacle in answer.obstacles)
        kinds = {obstacle.kind for obstacle in answer.obstacles}
        cause = next((cause for kind, cause in _CAUSES.items() if kind in kinds), Cause.REFUSED)
        return Obstacle(cause, f"{needs}, and even on the empty cluster {why}")
