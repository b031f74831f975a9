"""What the configuration says about the queue that a job landed in."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import yk
from yk.quantity import format_quantity
from yk.sim.model import SECOND_NS
from yk.sim.result import Cause, Obstacle

_DEFAULT_DELAY_NS = 30 * SECOND_NS  # before preempting, in a queue created without a template


class Ceiling(NamedTuple):
    amounts: Mapping[str, int]
    cause: Cause
    owner: str


class LeafRules(NamedTuple):
    ceilings: tuple[Ceiling, ...]
    preemption_delay_ns: int | None  # None where no guarantee could justify a preemption


class QueueRules:
    def __init__(self, config: yk.Config, partition_name: str) -> None:
        self._partition = next(partition for partition in config.partitions if partition.name == partition_name)
        self._queues = {queue.path: queue for queue in self._partition.root.walk()}
        self._known: dict[tuple[str, str, tuple[str, ...]], LeafRules] = {}
        self._settings = [
            settings for queue in self._queues.values() for settings in (queue.settings, queue.template) if settings
        ]

    @property
    def reads_tags(self) -> bool:
        return any(rule.name == "tag" or rule.parent for rule in self._partition.placement_rules)

    @property
    def longest_backoff_ns(self) -> int:
        return max((each.policy.backoff_delay_ns for each in self._settings if each.policy.backoff_asks), default=0)

    @property
    def resource_names(self) -> set[str]:
        """Those that a quota names."""
        return {name for settings in self._settings for name in (*settings.maximum, *settings.guaranteed)}

    def of(self, leaf: str, user: str, groups: tuple[str, ...]) -> LeafRules:
        rules = self._known.get((leaf, user, groups))
        if rules is None:
            rules = self._known[leaf, user, groups] = self._work_out(leaf, user, groups or (user,))
        return rules

    def _work_out(self, leaf: str, user: str, groups: tuple[str, ...]) -> LeafRules:
        configured = [self._queues[path] for path in _paths_up(leaf) if path in self._queues]
        settings = {queue.path: queue.settings for queue in configured}
        if leaf not in settings and configured[0].template:
            settings = {leaf: configured[0].template, **settings}

        ceilings = [
            Ceiling(each.maximum, Cause.QUEUE_MAXIMUM, f"the maximum of {path}")
            for path, each in settings.items()
            if each.maximum
        ]
        # An application counts against one group: the first of its own, else `*`, in the nearest queue that has either.
        named = ([group for limit in queue.limits for group in limit.groups] for queue in configured)
        group = next((group for names in named for group in names if group in groups or group == "*"), None)
        for queue in configured:
            for owner, limits in (
                (f"user {user}", (limit for name in (user, "*") for limit in queue.limits if name in limit.users)),
                (f"group {group}", (limit for limit in queue.limits if group in limit.groups)),
            ):
                if (limit := next(limits, None)) and limit.max_resources:
                    where = f"the limit of {owner} in {queue.path}"
                    ceilings.append(Ceiling(limit.max_resources, Cause.USER_LIMIT, where))

        delay_ns = None
        if self._partition.preemption and any(each.guaranteed for each in settings.values()):
            delay_ns = settings[leaf].policy.preemption_delay_ns if leaf in settings else _DEFAULT_DELAY_NS
        return LeafRules(tuple(ceilings), delay_ns)


def _paths_up(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition(".")[0]


def exceeded(ceilings: tuple[Ceiling, ...], size: Mapping[str, int]) -> Obstacle | None:
    """The first ceiling that one task is too large for, even with nothing else running."""
    for ceiling in ceilings:
        for name, most in ceiling.amounts.items():
            if size.get(name, 0) > most:
                needed, allowed = format_quantity(name, size[name]), format_quantity(name, most)
                return Obstacle(ceiling.cause, f"a task needs {name}={needed}, and {ceiling.owner} is {allowed}")
    return None
