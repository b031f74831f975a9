"""Nodes, and what other schedulers have put on them."""

from collections.abc import Mapping
from typing import Any

from yk._codec.constraints import pack_traits
from yk._codec.devices import HeldDevices, check_id, pack_devices
from yk._codec.refusals import error_for, raise_any, refusals_of, was_found
from yk._core._records import Batch, NumberFields, as_rows, check_name, check_number, pack_labels
from yk.constraints import Constraints, TaskLabels
from yk.partition.base import Column, Each, PartitionBase
from yk.resources import Resources, ResourceTable
from yk.results import Refusal

_NODE_NUMBERS = NumberFields(("drained", 0, 1, None))


class NodeCalls(PartitionBase):
    def add_node(
        self, name: str, capacity: Resources, *, drained: bool = False, labels: Mapping[str, str] | None = None
    ) -> None:
        """Raises `AlreadyExistsError` if the name is taken."""
        raise_any(self.add_nodes((name,), (capacity,), labels=(labels,), drained=(drained,)))

    def add_nodes(
        self,
        names: Column[str],
        capacity: Each[Resources] | ResourceTable,
        *,
        drained: Each[bool] = False,
        labels: Each[Mapping[str, str] | None] = None,
    ) -> list[Refusal]:
        """`add_node` for each row. Returns the rows refused; the rest are added."""
        names = as_rows(names, "names")
        batch = Batch(len(names), False, self._devices)
        texts = (batch.texts(names, "a node's name"), batch.labels(labels))
        amounts = batch.amounts(capacity)
        numbers = batch.numbers(_NODE_NUMBERS, (drained,))
        statuses = self._engine.add_nodes(self._now_ns(), batch.skipped(), texts, *amounts, numbers)
        return refusals_of(batch, statuses, node=names)

    def resize_node(self, name: str, capacity: Resources) -> None:
        """Replace the node's capacity. What runs there stays, even if it no longer fits."""
        raise_any(self.resize_nodes((name,), (capacity,)))

    def resize_nodes(self, names: Column[str], capacity: Each[Resources] | ResourceTable) -> list[Refusal]:
        """`resize_node` for each row. Returns the rows refused."""
        names = as_rows(names, "names")
        batch = Batch(len(names), False, self._devices)
        texts = (batch.texts(names, "a node's name"),)
        amounts = batch.amounts(capacity)
        statuses = self._engine.resize_nodes(self._now_ns(), batch.skipped(), texts, *amounts)
        return refusals_of(batch, statuses, node=names)

    def label_node(self, name: str, labels: Mapping[str, str]) -> None:
        """Replace the node's labels. What runs there stays."""
        _check(self._engine.label_node(self._now_ns(), _node_name(name), pack_labels(labels)), name)

    def update_device(
        self,
        node: str,
        resource: str,
        device: int,
        *,
        healthy: bool | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        """Set the health of one device, or replace its labels. Nothing new gets an unhealthy one; what runs stays.

        Raises `NotFoundError` for an unknown node or device.
        """
        which = check_name(resource, "a resource's name"), check_id(device)
        health = None if healthy is None else bool(check_number(healthy, "healthy", 0, 1))
        packed = None if labels is None else pack_labels(labels)
        if status := self._engine.update_device(self._now_ns(), _node_name(node), *which, health, packed):
            raise error_for(status, node=node, device=f"{resource} {device}")

    def drain_node(self, name: str) -> None:
        """Place nothing more here, except asks that require the node or have already reserved it."""
        _check(self._engine.drain_node(self._now_ns(), _node_name(name), True), name)

    def undrain_node(self, name: str) -> None:
        _check(self._engine.drain_node(self._now_ns(), _node_name(name), False), name)

    def remove_node(self, name: str) -> None:
        """End everything on the node. The next `schedule()` lists the releases."""
        _check(self._engine.remove_node(self._now_ns(), _node_name(name)), name)

    def add_foreign(
        self,
        key: str,
        node: str,
        resources: Resources,
        *,
        labels: TaskLabels | None = None,
        constraints: Constraints | None = None,
        devices: HeldDevices | None = None,
    ) -> None:
        """Note room that another scheduler has taken. A key already known is moved or resized.

        On the same node it keeps its labels and constraints: `constrain` changes those.
        Without `devices`, it is taken to have those that yk would have given it.
        """
        options: dict[str, Any] = {"labels": (labels,), "constraints": (constraints,), "devices": (devices,)}
        raise_any(self.add_foreigns((key,), (node,), (resources,), **options))

    def add_foreigns(
        self,
        keys: Column[str],
        node: Each[str],
        resources: Each[Resources] | ResourceTable,
        *,
        labels: Each[TaskLabels | None] = None,
        constraints: Each[Constraints | None] = None,
        devices: Each[HeldDevices | None] = None,
    ) -> list[Refusal]:
        """`add_foreign` for each row. Returns the rows refused."""
        keys = as_rows(keys, "keys")
        batch = Batch(len(keys), False, self._devices)
        texts = (batch.texts(keys, "a key"), batch.texts(node, "a node's name"))
        amounts = batch.amounts(resources)
        traits, rules = pack_traits(batch, labels, constraints)
        columns = (*texts, *traits, pack_devices(batch, devices))
        statuses = self._engine.put_foreign(self._now_ns(), batch.skipped(), columns, rules, *amounts)
        return refusals_of(batch, statuses, key=keys, node=node)

    def release_foreign(self, key: str) -> bool:
        """Give back the room of a foreign allocation. False if there is none of that key."""
        batch = Batch(1)
        texts = (batch.optional_texts(None, "app"), batch.texts((key,), "a key"))
        return was_found(refusals_of(batch, self._engine.release(self._now_ns(), batch.skipped(), texts, b""), key=key))


def _node_name(name: str) -> str:
    return check_name(name, "a node's name")


def _check(status: int, name: str) -> None:
    if status:
        raise error_for(status, node=name)
