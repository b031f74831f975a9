"""Asks, from their arrival to their release."""

from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias

from yk._codec.constraints import pack_traits
from yk._codec.devices import HeldDevices, pack_devices
from yk._codec.refusals import error_for, raise_any, refusals_of, was_found
from yk._core._records import Batch, NumberFields, as_rows, check_name, check_number
from yk.clock import MAX_TIME_NS
from yk.constraints import Constraints, TaskLabels
from yk.partition.base import NOW, Column, Each, PartitionBase
from yk.quantity import INT64_MAX
from yk.resources import Resources, ResourceTable
from yk.results import Refusal

# Every label named must have the value given, or one of those given.
NodeSelector: TypeAlias = Mapping[str, str | Collection[str]]

_PRIORITIES = -(2**31), 2**31 - 1
# The options that are numbers, in the engine's order: the name, the bounds, and what stands for None.
ASK_NUMBERS = NumberFields(
    ("priority", *_PRIORITIES, None),
    ("placeholder", 0, 1, None),
    ("originator", 0, 1, None),
    ("preemptible", 0, 1, None),
    ("may_preempt", 0, 1, None),
    ("created_ns", 0, MAX_TIME_NS, NOW),
    ("estimate_s", 0, MAX_TIME_NS, INT64_MAX),
)
_FAILED = NumberFields(("failed", 0, 1, None))
_NO_TRAITS = (b"\0",) * 3
_APP, _KEY = "an application's name", "a key"


class AskCalls(PartitionBase):
    def add_ask(
        self,
        app: str,
        key: str,
        resources: Resources,
        *,
        priority: int = 0,
        task_group: str | None = None,
        placeholder: bool = False,
        required_node: str | None = None,
        node_selector: NodeSelector | None = None,
        originator: bool = False,
        preemptible: bool = True,
        may_preempt: bool = False,
        estimate_s: float | None = None,
        node: str | None = None,
        created_ns: int | None = None,
        labels: TaskLabels | None = None,
        constraints: Constraints | None = None,
        devices: HeldDevices | None = None,
    ) -> None:
        """Ask for room for one task. With `node`, report a task that is already running there, on `devices`.

        If the application already has an ask of this key, `resources`, `node` and `devices` update it, and so does a
        `priority` other than 0 while it waits.
        `originator` marks the task that started the application, and `preemptible=False` asks to be spared:
        such tasks are the last victims. `estimate_s` is the expected run time, for backfill and forecasts.
        `labels` are what the `constraints` of tasks see of it.
        Raises `NotFoundError` for an unknown application or `node`, and `AlreadyExistsError` for a key whose release
        has yet to be confirmed.
        """
        places, batch = (node, required_node, task_group, node_selector), Batch(1, True, self._devices)
        numbers = priority, placeholder, originator, preemptible, may_preempt, created_ns, estimate_s
        if refusals := self._put_asks(batch, app, key, resources, places, numbers, labels, constraints, devices):
            raise refusals[0].error

    def add_asks(
        self,
        app: Each[str],
        keys: Column[str],
        resources: Each[Resources] | ResourceTable,
        *,
        priority: Each[int] = 0,
        task_group: Each[str | None] = None,
        placeholder: Each[bool] = False,
        required_node: Each[str | None] = None,
        node_selector: Each[NodeSelector | None] = None,
        originator: Each[bool] = False,
        preemptible: Each[bool] = True,
        may_preempt: Each[bool] = False,
        estimate_s: Each[float | None] = None,
        node: Each[str | None] = None,
        created_ns: Each[int | None] = None,
        labels: Each[TaskLabels | None] = None,
        constraints: Each[Constraints | None] = None,
        devices: Each[HeldDevices | None] = None,
    ) -> list[Refusal]:
        """`add_ask` for each key, in order. Returns the rows refused; the rest are added."""
        keys = as_rows(keys, "keys")
        places, batch = (node, required_node, task_group, node_selector), Batch(len(keys), False, self._devices)
        numbers = priority, placeholder, originator, preemptible, may_preempt, created_ns, estimate_s
        return self._put_asks(batch, app, keys, resources, places, numbers, labels, constraints, devices)

    def _put_asks(
        self,
        batch: Batch,
        app: object,
        keys: object,
        resources: object,
        places: tuple[object, ...],
        numbers: tuple[object, ...],
        labels: object,
        constraints: object,
        devices: object,
    ) -> list[Refusal]:
        texts, names, amounts, cells = batch.asks(app, keys, resources, places, ASK_NUMBERS, numbers)
        rules: Sequence[str] = ()
        if labels is None and constraints is None and devices is None:
            texts += _NO_TRAITS
        else:
            traits, rules = pack_traits(batch, labels, constraints)
            texts += (*traits, pack_devices(batch, devices))
        statuses = self._engine.put_asks(self._now_ns(), batch.skipped(), texts, rules, names, amounts, cells)
        if not statuses and not batch.errors:
            return []
        return refusals_of(batch, statuses, app=app, key=keys, node=places[0])

    def constrain(
        self, app: str | None, key: str, *, labels: TaskLabels | None = None, constraints: Constraints | None = None
    ) -> None:
        """Replace the labels and constraints of an ask or, with no `app`, of a foreign allocation. What runs stays."""
        batch = Batch(1)
        texts = (batch.optional_texts((app,), _APP), batch.texts((key,), _KEY))
        traits, rules = pack_traits(batch, (labels,), (constraints,))
        statuses = self._engine.constrain(self._now_ns(), batch.skipped(), texts + traits, rules)
        raise_any(refusals_of(batch, statuses, app=app, key=key))

    def set_priority(self, app: str, key: str, priority: int) -> None:
        """Change the priority of an ask, waiting or running. Raises `NotFoundError`."""
        names = check_name(app, _APP), check_name(key, _KEY)
        if status := self._engine.set_priority(
            self._now_ns(), *names, check_number(priority, "priority", *_PRIORITIES)
        ):
            raise error_for(status, app=app, key=key)

    def release(self, app: str, key: str, *, failed: bool = False) -> bool:
        """End an allocation, or withdraw a pending ask. False if it has already gone.

        A task that `failed` has not done its part of a gang's `min_members`, so a gang that is retried starts whole.
        """
        return was_found(self._release((app,), (key,), failed is not False and (failed,)))

    def release_many(self, app: Each[str], keys: Column[str], *, failed: Each[bool] = False) -> list[Refusal]:
        """`release` for each key. Returns the rows refused; a `NotFoundError` is one that had already gone."""
        return self._release(app, keys, failed)

    def _release(self, app: object, keys: object, failed: object) -> list[Refusal]:
        batch, keys, texts = _pack_keys(app, keys)
        flags = b"" if failed is False else batch.numbers(_FAILED, (failed,))
        return refusals_of(
            batch, self._engine.release(self._now_ns(), batch.skipped(), texts, flags), app=app, key=keys
        )

    def release_all(self, app: str) -> bool:
        """`release` everything that the application holds or asks for. False if there is no such application."""
        return not self._engine.release_all(self._now_ns(), check_name(app, _APP))

    def confirm(self, app: str, key: str) -> bool:
        """Say that a task whose `Release` needed confirmation has stopped. False if none was awaited."""
        return was_found(self._confirm((app,), (key,)))

    def confirm_many(self, app: Each[str], keys: Column[str]) -> list[Refusal]:
        """`confirm` for each key. Returns the rows refused; a `NotFoundError` is one that was not awaited."""
        return self._confirm(app, keys)

    def _confirm(self, app: object, keys: object) -> list[Refusal]:
        batch, keys, texts = _pack_keys(app, keys)
        return refusals_of(batch, self._engine.confirm(self._now_ns(), batch.skipped(), texts), app=app, key=keys)

    def hand_back(self, app: str, key: str, *, bar_node: bool = False) -> None:
        """Return an allocation that could not be started. The ask is pending again, in its old place.

        With `bar_node` it is never offered that node again.
        """
        bar = bool(check_number(bar_node, "bar_node", 0, 1))
        if status := self._engine.hand_back(self._now_ns(), check_name(app, _APP), check_name(key, _KEY), bar):
            raise error_for(status, app=app, key=key)


def _pack_keys(app: object, keys: object) -> tuple[Batch, Sequence[object], tuple[bytes, bytes]]:
    rows = as_rows(keys, "keys")
    batch = Batch(len(rows))
    return batch, rows, (batch.texts(app, _APP), batch.texts(rows, _KEY))


ASK_DEFAULTS: dict[str, object] = dict(AskCalls.add_ask.__kwdefaults__ or {})
