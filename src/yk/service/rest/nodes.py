"""Nodes with what runs on them, and how full they are."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

import yk
from yk import AskState
from yk.service.rest import shapes
from yk.service.rest.asks import Asks
from yk.service.rest.encoding import Pieces, slices, with_arrays
from yk.service.rest.scope import Scope
from yk.service.rest.values import amounts, percentages

BUCKETS = 10

# A task that waits for a swap on another node, or for the rest of its gang, already has its room.
_ON_A_NODE = frozenset(AskState) - {AskState.PENDING, AskState.FOREIGN}


def allocated_on(nodes: yk.Rows[yk.Node]) -> yk.ResourceTable:
    capacity = nodes.column("capacity")
    return yk.ResourceTable(
        capacity.names, capacity.values - nodes.column("foreign").values - nodes.column("free").values
    )


class NodeList:
    def __init__(self, scope: Scope, snapshot: yk.Snapshot) -> None:
        nodes = snapshot.nodes
        self._names: list[str] = nodes.column("name")
        self._labels, self._drained = nodes.column("labels"), nodes.column("drained").tolist()
        self._tables = (nodes.column("capacity"), allocated_on(nodes), nodes.column("foreign"), nodes.column("free"))
        self._partition_label = {"si/node-partition": f"[{scope.cluster_id}]{scope.config.name}"}
        self._asks = Asks(snapshot.asks, scope.tags)
        self._allocations = self._asks.rows_by("node", _ON_A_NODE)
        self._foreign = self._asks.rows_by("node", {AskState.FOREIGN})
        self._reserved: defaultdict[str, list[str]] = defaultdict(list)
        for node, key in zip(snapshot.reservations.column("node"), snapshot.reservations.column("key"), strict=True):
            self._reserved[node].append(key)

    def members(self) -> Iterator[Pieces]:
        for part in slices(range(len(self._names))):
            for row, *sizes in zip(part, *(amounts(table, part) for table in self._tables), strict=True):
                yield self._pieces(row, *sizes)

    def _pieces(self, row: int, *sizes: shapes.BaseUnits) -> Pieces:
        capacity, allocated, occupied, available = sizes
        name, labels = self._names[row], self._labels[row]
        node = shapes.Node(
            name=name,
            attributes=labels | self._partition_label,
            schedulable=not self._drained[row],
            is_reserved=name in self._reserved,
            host_name=labels.get("si/hostname") or None,
            rack_name=labels.get("si/rackname") or None,
            capacity=capacity,
            allocated=allocated,
            occupied=occupied,
            available=available,
            utilized=percentages(allocated, capacity),
            reservations=self._reserved.get(name, []),
        )
        return with_arrays(
            node,
            allocations=self._asks.allocations(self._allocations.get(name, [])),
            foreignAllocations=self._asks.foreign(self._foreign.get(name, [])),
        )


def fullness(nodes: yk.Rows[yk.Node]) -> Iterator[tuple[str, list[int], NDArray[np.float64]]]:
    """For each resource, the rows of the nodes that have it and the share of it that is allocated on each."""
    capacity, allocated = nodes.column("capacity"), allocated_on(nodes)
    for resource in capacity.names:
        if len(rows := np.flatnonzero(capacity[resource])):
            yield resource, rows.tolist(), allocated[resource][rows] / capacity[resource][rows]


def buckets_of(tenths: NDArray[np.float64]) -> list[int]:
    """A bucket includes its upper bound. The first also takes idle nodes, and the last overfull ones."""
    buckets: list[int] = (np.ceil(tenths).clip(1, BUCKETS) - 1).astype(int).tolist()
    return buckets


def describe_utilization(scope: Scope) -> shapes.PartitionUtilization:
    nodes = scope.partition.nodes()
    names = nodes.column("name")
    described = shapes.PartitionUtilization(scope.cluster_id, scope.config.name)
    for resource, rows, shares in fullness(nodes):
        buckets = [shapes.UtilizationBucket(f"{10 * index}-{10 * index + 10}%") for index in range(BUCKETS)]
        for row, index in zip(rows, buckets_of(np.floor(shares * 100) / 10), strict=True):
            buckets[index].num_of_nodes += 1
            buckets[index].node_names.append(names[row])
        described.utilizations.append(shapes.ResourceUtilization(resource, buckets))
    return described
