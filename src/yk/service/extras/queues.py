"""The queue tree, as a list."""

from collections import Counter
from collections.abc import Iterator

from fastapi import APIRouter
from pydantic import BaseModel, Field

from yk.service.extras.paging import (
    Amounts,
    Bounds,
    Limit,
    Offset,
    Page,
    PartitionName,
    QueuePath,
    Search,
    is_under,
    mentions,
)
from yk.service.extras.views import Views


class QueueRow(BaseModel):
    path: str
    is_leaf: bool
    dynamic: bool
    draining: bool
    allocated: Amounts
    pending: Amounts
    preempting: Amounts
    guaranteed: Bounds
    maximum: Bounds
    ceiling: Bounds = Field(description="The lowest maximum from here up to the root, whose maximum is the cluster.")
    running_applications: int
    max_applications: int = Field(description="0: no bound.")
    waiting_asks: int = Field(description="Here and below.")


def add_routes(routes: APIRouter, views: Views) -> None:
    @routes.get("/queues")
    def list_queues(
        partition: PartitionName = None,
        queue: QueuePath = None,
        search: Search = "",
        offset: Offset = 0,
        limit: Limit = 100,
    ) -> Page[QueueRow]:
        """Queues, each before its children, with usage against guarantee and maximum."""
        view = views.of(partition)
        queues, paths = view.queues, view.queues["path"]
        rows = {path: row for row, path in enumerate(paths)}
        waiting: Counter[str] = Counter()
        for app, count in view.waiting_by_app.items():
            for path in _lineage(view.queue_of(app)):
                waiting[path] += count

        def build(path: str) -> QueueRow:
            row = rows[path]
            ceiling: dict[str, int] = {}
            for above in _lineage(path):
                for name, bound in queues.bounds("maximum", rows[above]).items():
                    ceiling[name] = min(bound, ceiling.get(name, bound))
            return QueueRow(
                path=path,
                is_leaf=queues["is_leaf"][row],
                dynamic=queues["dynamic"][row],
                draining=queues["draining"][row],
                allocated=queues.amounts("allocated", row),
                pending=queues.amounts("pending", row),
                preempting=queues.amounts("preempting", row),
                guaranteed=queues.bounds("guaranteed", row),
                maximum=queues.bounds("maximum", row),
                ceiling=ceiling,
                running_applications=queues["running_applications"][row],
                max_applications=queues["max_applications"][row],
                waiting_asks=waiting[path],
            )

        matches = [path for path in paths if is_under(path, queue) and mentions(search, path)]
        matches.sort(key=lambda path: path.split("."))  # as text, "a-b" would come between "a" and "a.c"
        return Page[QueueRow].of(view.time_ns, matches, offset, limit, build)


def _lineage(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition(".")[0]
