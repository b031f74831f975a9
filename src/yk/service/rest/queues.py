"""The queue tree: each queue's accounts from the engine, and its settings from the configuration."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import yk
from yk.config.model import QueueConfig, QueuePolicy, QueueSettings
from yk.service.rest import shapes
from yk.service.rest.columns import standings
from yk.service.rest.encoding import with_arrays
from yk.service.rest.internals import departed_queues
from yk.service.rest.scope import Scope, lineage, not_found
from yk.service.rest.shapes import BaseUnits
from yk.service.rest.values import amounts, bounds, duration, percentages

_NO_PRIORITY = -(2**31)
_NUMBERS = ("is_leaf", "dynamic", "draining", "running_applications", "max_applications", "priority")


class QueueAccounts:
    """Reads single queues out of the columns."""

    def __init__(self, queues: yk.Rows[yk.Queue]) -> None:
        self._queues = queues
        self._numbers = {field: queues.column(field) for field in _NUMBERS}
        self._headrooms: dict[str, BaseUnits] = {"": {}}
        self.rows: dict[str, int] = {path: row for row, path in enumerate(queues.column("path"))}

    def require(self, path: str) -> None:
        if path not in self.rows:
            raise not_found("Queue")

    def number(self, path: str, field: str) -> int:
        return int(self._numbers[field][self.rows[path]])

    def amount(self, path: str, field: str) -> BaseUnits:
        return amounts(self._queues.column(field), [self.rows[path]])[0]

    def guaranteed(self, path: str) -> BaseUnits:
        return bounds(self._queues.column("guaranteed"), [self.rows[path]])[0]

    def maximum(self, path: str) -> BaseUnits:
        maximum = bounds(self._queues.column("maximum"), [self.rows[path]])[0]
        # The root's is the size of the cluster, which does not list what no node has.
        return {name: value for name, value in maximum.items() if value or path != "root"}

    def headroom(self, path: str) -> BaseUnits:
        """The least that is left under this queue's maximum and under those above it."""
        if path not in self._headrooms:
            above = self.headroom(path.rpartition(".")[0])
            self._headrooms[path] = tightened(above, self.maximum(path), self.amount(path, "allocated"))
        return self._headrooms[path]

    def admits_no_more(self, path: str) -> bool:
        return any(
            0 < self.number(queue, "max_applications") <= self.number(queue, "running_applications")
            for queue in lineage(path)
        )


def tightened(room: BaseUnits, maximum: BaseUnits, used: BaseUnits) -> BaseUnits:
    left = {name: bound - used.get(name, 0) for name, bound in maximum.items()}
    return room | {name: min(value, room.get(name, value)) for name, value in left.items()}


class QueueTree:
    def __init__(self, scope: Scope) -> None:
        self.accounts = QueueAccounts(scope.partition.queues())
        self._configs = {queue.path: queue for queue in departed_queues(scope.partition)}
        self._configs |= {queue.path: queue for queue in scope.config.root.walk()}
        self._children: defaultdict[str, list[str]] = defaultdict(list)
        for path in self.accounts.rows:
            self._children[path.rpartition(".")[0]].append(path)
        self._running: Counter[str] = Counter()
        self._starting: defaultdict[str, list[str]] = defaultdict(list)
        for app in standings(scope.partition):
            if app.state is yk.ApplicationState.RUNNING:
                self._running.update(lineage(app.queue))
            elif app.state is yk.ApplicationState.ACCEPTED and app.counted_by_queue:
                for path in lineage(app.queue):
                    self._starting[path].append(app.name)

    def pieces(self, path: str, *, subtree: bool, partition: str = "") -> Iterator[bytes]:
        children = self._children[path] if subtree else []
        return with_arrays(
            self._describe(path, partition), children=(self.pieces(child, subtree=True) for child in children)
        )

    def _describe(self, path: str, partition: str) -> shapes.Queue:
        accounts = self.accounts
        is_leaf, dynamic = bool(accounts.number(path, "is_leaf")), bool(accounts.number(path, "dynamic"))
        config = self._nearest_config(path.rpartition(".")[0] if dynamic else path)
        if config.path == path:
            settings = config.settings
        else:
            settings = config.template if is_leaf and config.template else QueueSettings()
        policy = settings.policy
        maximum, allocated = accounts.maximum(path), accounts.amount(path, "allocated")
        return shapes.Queue(
            queuename=path,
            status="Draining" if accounts.number(path, "draining") else "Active",
            partition=partition,
            is_leaf=is_leaf,
            is_managed=not dynamic,
            current_priority=self._root_priority(policy) if path == "root" else accounts.number(path, "priority"),
            sorting_policy=policy.application_sort if is_leaf else "fair",
            priority_sorting=policy.sort_by_priority,
            preemption_enabled=policy.preemption != "disabled",
            is_preemption_fence=policy.preemption == "fence",
            preemption_delay=duration(policy.preemption_delay_ns),
            quota_preemption_delay=duration(policy.quota_preemption_delay_ns),
            is_priority_fence=policy.priority_fence,
            priority_offset=policy.priority_offset,
            pending_resource=accounts.amount(path, "pending"),
            max_resource=maximum,
            guaranteed_resource=accounts.guaranteed(path),
            allocated_resource=allocated,
            preempting_resource=accounts.amount(path, "preempting"),
            headroom=accounts.headroom(path),
            abs_used_capacity=percentages(allocated, maximum),
            properties=dict(settings.properties),
            parent=path.rpartition(".")[0],
            template=None if is_leaf or config.template is None else _template(config.template),
            max_running_apps=accounts.number(path, "max_applications"),
            running_apps=self._running[path],
            allocating_accepted_apps=self._starting.get(path, []),
            child_names=self._children[path],
        )

    def _root_priority(self, policy: QueuePolicy) -> int:
        """The engine keeps a queue's priority for its parent, so it has none for the root."""
        priorities = (self.accounts.number(child, "priority") for child in self._children["root"])
        if (highest := max(priorities, default=_NO_PRIORITY)) == _NO_PRIORITY:
            return highest
        offset = policy.priority_offset
        return offset if policy.priority_fence else min(max(highest + offset, _NO_PRIORITY), 2**31 - 1)

    def _nearest_config(self, path: str) -> QueueConfig:
        return next(self._configs[queue] for queue in lineage(path) if queue in self._configs)


def _template(settings: QueueSettings) -> shapes.Template:
    return shapes.Template(
        settings.max_applications, dict(settings.maximum), dict(settings.guaranteed), dict(settings.properties)
    )
