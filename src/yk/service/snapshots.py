"""A partition's state as columns, with the lookups that both HTTP APIs make in it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import starmap
from typing import Literal

import yk
from yk import ApplicationState, AskState
from yk.service.columns import Columns
from yk.service.queue_columns import QueueColumns

ENDED = frozenset({ApplicationState.COMPLETED, ApplicationState.FAILED, ApplicationState.REJECTED})


class SnapshotColumns:
    def __init__(self, snapshot: yk.Snapshot) -> None:
        self.time_ns = snapshot.time_ns
        self.nodes = Columns(snapshot.nodes)
        self.queues = QueueColumns(snapshot.queues)
        self.applications = Columns(snapshot.applications)
        self.asks = Columns(snapshot.asks)
        self.reservations = Columns(snapshot.reservations)
        self.usage = Columns(snapshot.usage)

    def ask_rows_by(self, field: Literal["app", "node"], states: Collection[AskState]) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, (name, state) in enumerate(zip(self.asks[field], self.asks["state"], strict=True)):
            if state in states:
                rows[name].append(row)
        return rows

    def reserved_keys_by(self, field: Literal["app", "node"]) -> dict[str, list[str]]:
        keys = defaultdict(list)
        for name, key in zip(self.reservations[field], self.reservations["key"], strict=True):
            keys[name].append(key)
        return keys


def standings(partition: yk.Partition) -> Iterator[yk.Standing]:
    table = Columns(partition.standings())
    return starmap(yk.Standing, table.read(range(len(table)), *yk.Standing.__struct_fields__))
