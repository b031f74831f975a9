"""A snapshot's asks as allocations, requests and foreign allocations, a slice at a time."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Literal

import yk
from yk import AskState
from yk.service.rest import shapes
from yk.service.rest.columns import Columns
from yk.service.rest.encoding import Pieces, several, slices

_FOREIGN_TAGS = {"foreign": "default"}


class Asks(Columns):
    def rows_by(self, field: Literal["app", "node"], states: Collection[AskState]) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, (name, state) in enumerate(zip(self.whole(field), self.whole("state"), strict=True)):
            if state in states:
                rows[name].append(row)
        return rows

    def allocations(self, rows: Sequence[int]) -> Iterator[Pieces]:
        fields = ("key", "created_ns", "resources", "priority", "node", "app")
        marks = ("placeholder", "task_group", "release_reason", "originator", "replaced_placeholder")
        for part in slices(rows):
            cells = self.read(part, *fields, *marks)
            yield several(
                [
                    shapes.Allocation(
                        key,
                        request_time=time_ns,
                        allocation_time=time_ns,
                        resource=size,
                        priority=str(priority),
                        node_id=node,
                        application_id=app,
                        placeholder=placeholder,
                        placeholder_used=swap,
                        task_group_name=group,
                        preempted=reason is yk.ReleaseReason.PREEMPTED_BY_SCHEDULER,
                        originator=originator,
                    )
                    for key, time_ns, size, priority, node, app, placeholder, group, reason, originator, swap in cells
                ]
            )

    def foreign(self, rows: Sequence[int]) -> Iterator[Pieces]:
        for part in slices(rows):
            cells = self.read(part, "key", "created_ns", "priority", "node", "resources")
            yield several(
                [
                    shapes.ForeignAllocation(key, _FOREIGN_TAGS, created_ns, str(priority), node, True, size)
                    for key, created_ns, priority, node, size in cells
                ]
            )

    def requests(self, rows: Sequence[int], explain: Callable[[shapes.Request], None]) -> Iterator[Pieces]:
        fields = ("key", "created_ns", "resources", "priority", "app")
        marks = ("required_node", "placeholder", "task_group", "originator", "has_preempted", "examined")
        for part in slices(rows):
            requests, cells = [], self.read(part, *fields, *marks)
            for key, time_ns, size, priority, app, node, placeholder, group, originator, preempted, examined in cells:
                request = shapes.Request(key, time_ns, size, str(priority), app, node, placeholder, group)
                request.originator, request.triggered_preemption = originator, preempted
                if examined:
                    explain(request)
                requests.append(request)
            yield several(requests)
