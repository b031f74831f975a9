"""Asking why, and what if."""

from collections.abc import Mapping, Sequence
from operator import itemgetter

from yk._codec.constraints import pack_traits
from yk._codec.refusals import error_for
from yk._codec.wording import Advice, delay
from yk._core._records import Batch, as_rows, check_name, check_number, check_submitter, pack_names
from yk._text import counted
from yk.advice import Change, ChangeKind, DryRun, Explanation, Obstacle, ObstacleKind
from yk.constraints import Constraints, TaskLabels
from yk.errors import ApplicationRejectedError, InvalidInputError
from yk.partition.applications import MAX_GANG, check_levels
from yk.partition.asks import ASK_DEFAULTS, ASK_NUMBERS, NodeSelector
from yk.partition.base import Each, PartitionBase
from yk.records import AskState
from yk.resources import Resources, ResourceTable

_STATES = dict(enumerate(AskState, 1))
_LISTED = 4  # obstacles or changes, in a sentence
# These come once for each of many other jobs, and must not crowd out the rest.
_REPEATED = ObstacleKind.HOLD, ObstacleKind.UNCONFIRMED, ChangeKind.STOP_BACKFILL, ChangeKind.WITHDRAW


class AdviceCalls(PartitionBase):
    def explain(self, app: str, key: str) -> Explanation:
        """Why the ask is pending, and the least change that would unblock it. Raises `NotFoundError`."""
        names = check_name(app, "an application's name"), check_name(key, "a key")
        status, assessment, resources, now_ns = self._engine.explain(self._now_ns(), *names)
        if status:
            raise error_for(status, app=app, key=key)
        advice = Advice(assessment, resources, now_ns)
        found, state = advice.found, _STATES[advice.found.state]
        if state is AskState.RUNNING:
            sentence = f"{key} is running on {found.node}."
        elif state is AskState.RELEASING:
            sentence = f"{key} is on {found.node} until its release is confirmed."
        elif advice.obstacles:
            gang = f" with its gang of {found.gang_size:,}" if found.gang_size > 1 else ""
            sentence = f"{key} is waiting{gang}: {_reasons(advice)}"
        else:
            node = "".join(f" on {task.node}" for task in found.placements if task.key == key)
            sentence = f"{key} has room{node}, and waits only for its turn in schedule()."
        reasons = tuple(advice.obstacles), advice.census, found.reserved_node, advice.preemption
        return Explanation(app, key, state, sentence, *reasons, found.start_ns, tuple(advice.changes), found.rivals)

    def dry_run(
        self,
        resources: Each[Resources] | ResourceTable,
        count: int | None = None,
        *,
        queue: str | None = None,
        user: str,
        groups: Sequence[str] = (),
        tags: Mapping[str, str] | None = None,
        priority: Each[int] = 0,
        node_selector: Each[NodeSelector | None] = None,
        may_preempt: bool = False,
        estimate_s: Each[float | None] = None,
        required_topology: str | None = None,
        preferred_topology: str | None = None,
        labels: Each[TaskLabels | None] = None,
        constraints: Each[Constraints | None] = None,
    ) -> DryRun:
        """Would this job start whole, were it submitted now? Changes nothing.

        The job is `count` tasks of one size, or a task for each entry of `resources`.
        """
        groups, tags = check_submitter(queue, user, groups, tags)
        levels = check_levels(required_topology, preferred_topology)
        if count is None and not isinstance(resources, Mapping | ResourceTable):
            resources = as_rows(resources, "resources")
        if count is None:
            count = 1 if isinstance(resources, Mapping) else len(resources)
        batch = Batch(check_number(count, "count", 1, MAX_GANG), False, self._devices)
        options = itemgetter(*ASK_NUMBERS.names)(ASK_DEFAULTS | locals())
        places = None, None, None, node_selector
        texts, resource_names, amounts, numbers = batch.asks(
            "the job", "a task", resources, places, ASK_NUMBERS, options
        )
        traits, rules = pack_traits(batch, labels, constraints)
        for row, error in batch.errors.items():
            raise InvalidInputError(f"task {row}: {error}")

        try:
            identity = self._admission.identify(user, groups, tags)
            packed_groups = pack_names(identity.groups, "a group's name")
            with self._admission_lock:
                self._engine.advance(now := self._now_ns())
                path, create, quota = self._admission.place(identity, queue, tags)
                submitter = (path, identity.user, packed_groups, create, quota, levels)
                status, rows, names, now = self._engine.dry_run(
                    now, *submitter, batch.rows, texts + traits, rules, resource_names, amounts, numbers
                )
            if status:
                raise self._refusal_of_job(status, levels, app="the job", key="a task", queue=path)
        except ApplicationRejectedError as rejection:
            obstacle = Obstacle(ObstacleKind.REJECTED, str(rejection))
            return DryRun(False, f"It would be rejected: {rejection}.", None, (), (), None, (obstacle,), ())
        return _dry_run(Advice(rows, names, now), path)


def _dry_run(advice: Advice, queue: str) -> DryRun:
    found = advice.found
    evicts = found.preemption if advice.preemption and advice.preemption.at_ns is not None else None
    places = found.placements if not advice.obstacles else evicts.landings if evicts else []
    nodes = tuple(task.node for task in sorted(places, key=lambda task: int(task.key)))
    if not advice.obstacles:
        sentence = f"It would start now in {queue}, on {counted(len(set(nodes)), 'node')}."
        return DryRun(True, sentence, queue, nodes, (), advice.now_ns, (), ())
    is_known = any(obstacle.kind is not ObstacleKind.UNANSWERED for obstacle in advice.obstacles)
    sentence = f"It {'would' if is_known else 'might'} wait in {queue}: {_reasons(advice)}"
    victims = advice.preemption.victims if evicts and advice.preemption else ()
    start_ns = min(
        (time for time in (found.start_ns, evicts.time_ns if evicts else None) if time is not None), default=None
    )
    return DryRun(False, sentence, queue, nodes, victims, start_ns, tuple(advice.obstacles), tuple(advice.changes))


def _reasons(advice: Advice) -> str:
    found, sentences = advice.found, [_listed(advice.obstacles)]
    if found.reserved_node:
        sentences.append(f"It has reserved {found.reserved_node}")
    if reservations := advice.census.reservations if advice.census else ():
        held = ", ".join(f"{each.node} for {each.key} of {each.app}" for each in reservations[:_LISTED])
        sentences.append(f"Reserved: {held}{', and more' if len(reservations) > _LISTED else ''}")
    # That preemption cannot help is no news to an ask that never meant to preempt.
    if found.preemption and (outlook := advice.preemption) and (found.preemption.may_preempt or outlook.could_help):
        sentences.append(outlook.message[0].upper() + outlook.message[1:])
    if found.start_ns is not None:
        unaided = " without evicting" if advice.preemption and advice.preemption.at_ns is not None else ""
        sentences.append(f"By the estimates, room is due {delay(found.start_ns - advice.now_ns)}{unaided}")
    if advice.changes:
        rivals = f" ({counted(found.rivals, 'other waiting ask')} may take the room first)" if found.rivals else ""
        sentences.append(f"To unblock it: {_listed(advice.changes)}{rivals}")
    return ". ".join(sentences) + "."


def _listed(items: Sequence[Obstacle | Change]) -> str:
    if len(items) <= _LISTED:
        return "; ".join(item.message for item in items)
    first = sorted(items, key=lambda item: item.kind in _REPEATED)[:_LISTED]
    return "; ".join([*(item.message for item in first), f"and {len(items) - _LISTED:,} more"])
