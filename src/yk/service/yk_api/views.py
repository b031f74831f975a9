"""One snapshot, shared by the requests of a second."""

import threading
import time
from collections import Counter
from functools import cached_property

from yk import AskState, Explanation, NotFoundError, Partition
from yk.service import Service
from yk.service.names import explain_by_name, tags_of
from yk.service.snapshots import ENDED, SnapshotColumns
from yk.service.yk_api.idle_gpus import IdleGpus, idle_gpus
from yk.service.yk_api.paging import mentions

WAITING = frozenset({AskState.PENDING, AskState.SWAPPING, AskState.HOLDING})


class View(SnapshotColumns):
    """A partition at one instant, with what several lists derive from it."""

    def __init__(self, service: Service, partition: Partition) -> None:
        super().__init__(partition.snapshot())
        self._service, self.partition = service, partition
        self.config = next(each for each in service.scheduler.config.partitions if each.name == partition.name)
        self.name_of = tags_of(service, partition.name).name_of
        self.taken_s = time.monotonic()
        self._explanations: dict[int, Explanation | None] = {}

    @cached_property
    def waiting(self) -> list[int]:
        """The rows of the asks that have yet to start, oldest first."""
        rows = [row for row, state in enumerate(self.asks["state"]) if state in WAITING]
        return sorted(rows, key=self.asks["created_ns"].tolist().__getitem__)

    @cached_property
    def waiting_by_app(self) -> Counter[str]:
        return Counter(map(self.asks["app"].__getitem__, self.waiting))

    @cached_property
    def asks_by_app(self) -> Counter[str]:
        return Counter(self.asks["app"])

    @cached_property
    def live_applications(self) -> dict[str, int]:
        """Rows by name. A finished application may share its name with a later one."""
        names, states = self.applications["name"], self.applications["state"]
        return {names[row]: row for row, state in enumerate(states) if state not in ENDED}

    @cached_property
    def idle_gpus(self) -> dict[str, IdleGpus]:
        return idle_gpus(self, self.config.devices)

    def applications_matching(self, search: str) -> set[str]:
        """The live applications whose name, user or queue contains `search`."""
        users, queues = self.applications["user"], self.applications["queue"]
        return {name for name, row in self.live_applications.items() if mentions(search, name, users[row], queues[row])}

    def explain(self, row: int) -> Explanation | None:
        """Cached for the life of the snapshot, so that more viewers cost the engine nothing.

        None if the ask has gone.
        """
        if row not in self._explanations:
            try:
                app, key = self.asks["app"][row], self.asks["key"][row]
                self._explanations[row] = explain_by_name(self._service, self.partition, app, key)
            except NotFoundError:
                self._explanations[row] = None
        return self._explanations[row]

    def queue_of(self, app: str) -> str:
        row = self.live_applications.get(app)
        return "" if row is None else str(self.applications["queue"][row])


class Views:
    def __init__(self, service: Service, max_age_s: float) -> None:
        self.service = service
        self._max_age_s = max_age_s
        self._lock = threading.Lock()  # so that requests that come together wait for one snapshot
        self._latest: dict[str, View] = {}

    def partition(self, name: str | None) -> Partition:
        scheduler = self.service.scheduler
        return scheduler.partition(name) if name else scheduler

    def of(self, name: str | None) -> View:
        partition = self.partition(name)
        with self._lock:
            oldest_s = time.monotonic() - self._max_age_s
            self._latest = {name: view for name, view in self._latest.items() if view.taken_s > oldest_s}
            view = self._latest.get(partition.name)
            if view is None or view.partition is not partition:
                view = self._latest[partition.name] = View(self.service, partition)
            return view
