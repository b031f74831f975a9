"""One term as the scheduler. It starts from the caches alone, and leaves nothing behind.

Work is done in rounds, each within one `service.batch()`, so that no pass sees half of what has changed.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

import yk
from yk._log import logger
from yk.kube.caches import Caches, Changes
from yk.kube.conventions import keys
from yk.kube.objects.pods import Pod
from yk.kube.scheduling.applications import Applications
from yk.kube.scheduling.asks import Asks, PodTags
from yk.kube.scheduling.decisions import Decisions
from yk.kube.scheduling.gangs import Gangs
from yk.kube.scheduling.lookups import Lookups
from yk.kube.scheduling.model import Actions, Stage, Task
from yk.kube.scheduling.nodes import Nodes
from yk.kube.scheduling.tasks import Tasks
from yk.kube.settings import Settings
from yk.service import Service

T = TypeVar("T")

_SLICE = 2000  # tasks taken in between two turns of the event loop, which also renews the lease


class Term:
    def __init__(
        self, service: Service, caches: Caches, settings: Callable[[], Settings], scheduler_name: str, actions: Actions
    ) -> None:
        self.changes = Changes()
        self.has_taken_in = False
        self._service, self._caches, self._scheduler_name, self._actions = service, caches, scheduler_name, actions
        self._nodes = Nodes(service, caches)
        self._lookups = Lookups(service, self.changes.arrived.set)
        self._apps = Applications(service, caches, self._nodes, self._lookups, settings, actions)
        self.tasks = Tasks(caches, self._apps, Asks(service, caches, self._nodes, actions), actions)
        self.gangs = Gangs(self.tasks, self._apps, settings, actions)
        self._decisions = Decisions(service, self.tasks, self._apps, self.gangs)
        self._deferred: list[Callable[[], object]] = []
        service.ask_tags[service.name] = PodTags(self.tasks.by_key)

    async def take_in(self) -> None:
        """Nothing is scheduled until all that runs has been counted, and all that waits is in line."""
        self._caches.changes = self.changes
        pods = sorted(self._caches.pods.store.values(), key=_age)
        started_ns = self._service.now_ns()
        with self._service.paused():
            self._nodes.sync(list(self._caches.nodes.store))
            async for some in _in_turns(_slices(pods)):
                self._follow({pod.metadata.uid: pod for pod in some})
            tasks, self.tasks.unsettled = list(self.tasks.unsettled), {}
            await self._lookups.prefetch(task for task in tasks if task.ours)
            async for part in _in_turns(_slices(tasks)):
                self._join(part)
            async for part in _in_turns(_slices_of_applications(task for task in tasks if task.pod.spec.node_name)):
                with self._service.batch():
                    self._decisions.catch_up()
                    self._submit_bound(part)
            with self._service.batch():
                for app in list(self.tasks.touched):
                    self._decisions.catch_up()
                    self.gangs.advance(app, started_ns)
            async for part in _in_turns(_slices([task for task in tasks if not task.pod.spec.node_name])):
                with self._service.batch():
                    self.tasks.unsettle(part)
                    self._settle()
            self.round()
        self.has_taken_in = True
        logger().info("scheduling", nodes=len(self._nodes.known), pods=len(self.tasks.by_key))

    async def run(self) -> None:
        """After `take_in`, until cancelled."""
        async with asyncio.TaskGroup() as group:
            group.create_task(self._wake_on_decisions())
            while True:
                await self.changes.arrived.wait()
                self.round()

    def close(self) -> None:
        """Drops all that was assumed."""
        self._caches.changes = None
        self._decisions.feed.close()
        for task in self.tasks.by_key.values():
            self._caches.placement.forget(task.pod)
        for name in self._nodes.known:
            self._caches.placement.forget_node(name)
        if not self._service.closed:
            self._service.reset(registration=self._service.registration)

    def is_ours(self, pod: Pod) -> bool:
        return pod.spec.scheduler_name == self._scheduler_name

    def defer(self, step: Callable[[], object]) -> None:
        """For the next round, where the tasks and the engine agree."""
        self._deferred.append(step)
        self.changes.arrived.set()

    def round(self) -> None:
        with self._service.batch():
            self._round()

    def hand_back(self, task: Task, *, bar_node: bool = False) -> None:
        """Within a round, for a task that is known not to be bound."""
        if task.stage is Stage.BINDING and task.app and not task.deleting:
            with suppress(yk.NotFoundError):
                self._service.hand_back(task.app.name, task.key, bar_node=bar_node)
            self.tasks.move(task, Stage.PENDING)
            self.tasks.resize(task)
            self.tasks.describe_again(task)

    def resubmit(self, task: Task) -> None:
        """Within a round. It keeps its place in line, and loses its bars and any eviction."""
        if task.in_engine:
            self.tasks.withdraw([task])
            self.tasks.unsettle([task])

    async def _wake_on_decisions(self) -> None:
        while True:
            await self._decisions.wait()
            self.changes.arrived.set()

    def _round(self) -> None:
        changes, tasks = self.changes, self.tasks
        changes.arrived.clear()
        self._decisions.catch_up()
        nodes, changes.nodes = changes.nodes, set()
        if nodes:
            self._follow_nodes(nodes)
        if changes.has_new_namespace:
            changes.has_new_namespace = False
            self._wake_stalled()
        pods, changes.pods = changes.pods, {}
        crowded = self._follow(pods)
        described, changes.to_describe = changes.to_describe, set()
        for pod in map(self._caches.pods.store.get, sorted(described)):
            if pod and (task := tasks.by_key.get(pod.metadata.uid)):
                tasks.describe_again(task)
        for task in self._lookups.collect():
            self.resubmit(task)
            tasks.unsettle([task])
        deferred, self._deferred = self._deferred, []
        for step in deferred:
            self._decisions.catch_up()
            step()
        self._settle()
        if crowded and (crowded := crowded & {task.node for task in tasks.binding}):
            self._recall(set(filter(self._nodes.is_overfull, crowded)))

    def _follow_nodes(self, names: set[str]) -> None:
        tasks, outcome = self.tasks, self._nodes.sync(names)
        self._decisions.catch_up()
        for name in outcome.removed:
            for task in tasks.on_node.get(name, ()):
                if task.app is None:  # the engine drops these without a word
                    tasks.move(task, Stage.OUTSIDE)
        for name in outcome.added:
            tasks.unsettle(tasks.on_node.get(name, ()))
        self._recall(outcome.altered)
        if outcome.has_new_resource:
            self._wake_stalled()

    def _follow(self, pods: dict[str, Pod | None]) -> set[str]:
        """Returns the nodes on which someone else may have taken room."""
        tasks, gone, strayed, changed, crowded = self.tasks, [], [], [], set()
        for key, pod in pods.items():
            task = tasks.by_key.get(key)
            if pod is None or pod.finished or not (pod.spec.node_name or self._is_to_bind(pod)):
                self._apps.note_outcome(key, pod)
                if task:
                    gone.append(task)
                    if pod:
                        task.pod = pod
                continue
            if task is None:
                task = tasks.by_key[key] = Task(key, pod, self.is_ours(pod))
            old, task.pod, node = task.pod, pod, pod.spec.node_name
            if node:
                tasks.on_node[node].add(task)
                if task.stage is Stage.BINDING and task.node == node:
                    tasks.move(task, Stage.RUNNING, node)
                    tasks.touch(task.app)
                else:
                    crowded.add(node)
            if node and task.stage not in (Stage.OUTSIDE, Stage.RUNNING):
                strayed.append(task)
            elif task.in_engine:
                changed.append((task, old))
            else:
                tasks.unsettle([task])
        for task, old in changed:
            tasks.resize(task)
            if self._caches.placement.differs(old, task.pod):
                tasks.describe_again(task)
            if task.stage is Stage.PENDING:
                self._actions.wait(task)
        tasks.withdraw(strayed)
        tasks.unsettle(strayed)
        tasks.drop(gone)
        return crowded

    def _is_to_bind(self, pod: Pod) -> bool:
        return self.is_ours(pod) and not (pod.spec.scheduling_gates or pod.metadata.deletion_timestamp)

    def _settle(self) -> None:
        tasks = self.tasks
        self._decisions.catch_up()
        while tasks.unsettled or tasks.touched:
            batch = sorted((task for task in tasks.unsettled if task.stage is Stage.OUTSIDE), key=lambda t: _age(t.pod))
            tasks.unsettled = {}
            self._join(batch)
            self._submit_bound([task for task in batch if task.pod.spec.node_name])
            touched, tasks.touched = tasks.touched, {}
            for app in touched:
                self.gangs.advance(app)
            self._decisions.catch_up()
            tasks.submit([task for task in batch if not task.pod.spec.node_name and self._may_ask(task)])
            self._decisions.catch_up()

    def _join(self, batch: Iterable[Task]) -> None:
        namespaces = self._caches.namespaces.store
        for task in batch:
            if task.ours and task.app is None:
                # Another watch brings the namespace, and its annotations may hold a quota.
                if task.pod.spec.node_name or task.pod.metadata.namespace in namespaces:
                    self._apps.join(task)
                    self.tasks.touch(task.app)
                else:
                    self.tasks.stalled.add(task)

    def _submit_bound(self, batch: list[Task]) -> None:
        if not batch:
            return
        tasks, known = self.tasks, self._nodes.known
        batch = [task for task in batch if task.pod.spec.node_name in known]
        for task in batch:
            if task.app and task.app.state is None:
                tasks.admit(task.app, task)
        batch.sort(key=lambda task: not task.placeholder)  # the engine times only a gang whose placeholders come first
        tasks.submit(
            [task for task in batch if task.stage is Stage.OUTSIDE and (task.app or task not in tasks.unsettled)]
        )
        for task in batch:
            tasks.touch(task.app)
        self._decisions.catch_up()

    def _may_ask(self, task: Task) -> bool:
        app = task.app
        if task.stage is not Stage.OUTSIDE or app is None or task.deleting:
            return False
        return self.gangs.lets_ask(app, task) and self.tasks.admit(app, task)

    def _recall(self, nodes: set[str]) -> None:
        if nodes:
            for task in [task for task in self.tasks.binding if task.node in nodes]:
                self._actions.recall(task)

    def _wake_stalled(self) -> None:
        stalled, self.tasks.stalled = self.tasks.stalled, set()
        self.tasks.unsettle(stalled)


def _age(pod: Pod) -> tuple[str, bool]:
    return pod.metadata.creation_timestamp or "", keys.PLACEHOLDER in pod.metadata.annotations


async def _in_turns(parts: Iterable[T]) -> AsyncIterator[T]:
    for part in parts:
        yield part
        await asyncio.sleep(0)


def _slices(items: list[T]) -> Iterator[list[T]]:
    return (items[start : start + _SLICE] for start in range(0, len(items), _SLICE))


def _slices_of_applications(tasks: Iterable[Task]) -> Iterator[list[Task]]:
    """A gang is never split, since its timeout could fall between the parts."""
    groups: dict[object, list[Task]] = {}
    for task in tasks:
        groups.setdefault(task.app if task.app and task.app.gang else task, []).append(task)
    part: list[Task] = []
    for group in groups.values():
        part += group
        if len(part) >= _SLICE:
            yield part
            part = []
    yield part
