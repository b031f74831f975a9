"""Whether a task would fit any node of the empty cluster."""

from collections.abc import Mapping

import numpy as np

from yk.quantity import format_quantity
from yk.sim.model import Cluster, Integers, Selector
from yk.sim.result import Cause, Obstacle


class NodeFit:
    def __init__(self, cluster: Cluster) -> None:
        self._names = cluster.capacity.names
        self._capacity = cluster.capacity.values
        self._rows_by_label: dict[tuple[str, str], list[int]] = {}
        for row, labels in enumerate(cluster.labels):
            for label in labels.items():
                self._rows_by_label.setdefault(label, []).append(row)
        self._matching: dict[Selector, tuple[Integers, Integers]] = {}

    def obstacle(self, size: Mapping[str, int], selector: Selector) -> Obstacle | None:
        if selector not in self._matching:
            self._matching[selector] = self._match(selector)
        nodes, largest = self._matching[selector]
        if not len(nodes):
            return Obstacle(Cause.NO_NODE, f"no node matches {_spelt(selector)}")
        wanted = [size.get(name, 0) for name in self._names]
        if size.keys() <= set(self._names) and (largest >= wanted).all(axis=1).any():
            return None

        no_node = f"no node with {_spelt(selector)}" if selector else "no node"
        most = dict(zip(self._names, largest.max(axis=0).tolist(), strict=True))
        for name, amount in size.items():
            if amount > most.get(name, 0):
                has = f"more than {format_quantity(name, most[name])}" if most.get(name) else "any"
                needs = f"a task needs {name}={format_quantity(name, amount)}"
                return Obstacle(Cause.NO_NODE, f"{needs}, and {no_node} has {has}")
        if (self._capacity[nodes] >= wanted).all(axis=1).any():
            return None
        amounts = " ".join(f"{name}={format_quantity(name, amount)}" for name, amount in size.items())
        return Obstacle(Cause.NO_NODE, f"a task needs {amounts}, and {no_node} has all of that")

    def _match(self, selector: Selector) -> tuple[Integers, Integers]:
        """The rows of the nodes that match, and the largest node in each resource, which settle nearly every case."""
        rows = None
        for label, values in selector:
            found = np.array([row for value in values for row in self._rows_by_label.get((label, value), ())], np.int64)
            rows = found if rows is None else np.intersect1d(rows, found)
        if rows is None:
            rows = np.arange(len(self._capacity))
        capacity = self._capacity[rows]
        return rows, capacity[capacity.argmax(axis=0)] if len(rows) else capacity


def _spelt(selector: Selector) -> str:
    return " ".join(f"{label}={'|'.join(values)}" for label, values in selector)
