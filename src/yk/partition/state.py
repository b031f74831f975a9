"""Reading a partition's state."""

from collections.abc import Sequence
from typing import Any

from yk._core._engine import Engine
from yk._core._records import check_name, check_number
from yk.errors import InvalidInputError, InvariantError, NotFoundError
from yk.partition.base import PartitionBase
from yk.records import Application, Ask, Node, Queue, Reservation, Standing, Usage
from yk.resources import ResourceTable
from yk.results import ResourceViews, Snapshot
from yk.rows import Rows


class StateCalls(PartitionBase):
    def snapshot(self, *, app: str | None = None, node: str | None = None) -> Snapshot:
        """A consistent copy of everything, or of the queues, the reservations and one `app` or `node` with its asks."""
        if app is not None and node is not None:
            raise InvalidInputError("a snapshot is narrowed to an app or to a node, not both")
        app = "" if app is None else check_name(app, "an application's name")
        node = "" if node is None else check_name(node, "a node's name")
        if (app or node) and (narrow := self._engine.narrow_snapshot(self._now_ns(), app, node)):
            return as_snapshot(*narrow)
        self._engine.finish(self._now_ns(), copy := Engine.Snapshot(app=app))
        return as_snapshot(*copy.take())

    def nodes(self) -> Rows[Node]:
        """The nodes by name, without the cost of a snapshot."""
        return Rows(Node, self._engine.nodes(self._now_ns()))

    def standings(self) -> Rows[Standing]:
        """Where each application stands, without the cost of summing its asks."""
        return Rows(Standing, self._engine.standings(self._now_ns()))

    def usage(self) -> Rows[Usage]:
        """What each user and group holds, without the cost of a snapshot."""
        return Rows(Usage, self._engine.usage(self._now_ns()))

    def queues(self) -> Rows[Queue]:
        """The queues by path, without the cost of a snapshot."""
        return Rows(Queue, self._engine.queues(self._now_ns()))

    def reservations(self) -> Rows[Reservation]:
        """The reservations, oldest first, without the cost of a snapshot."""
        return Rows(Reservation, self._engine.reservations(self._now_ns()))

    def application(self, name: str) -> Application:
        """The application of that name, else the last that finished or was rejected. Raises `NotFoundError`."""
        table = self._engine.application(self._now_ns(), check_name(name, "an application's name"))
        if table is None:
            raise NotFoundError(f"there is no application {name!r}")
        return Rows(Application, table)[0]

    def demand(self, *, whole_gangs: bool = False) -> Rows[Ask]:
        """The pending asks that fit their quotas but no node: what more nodes would start.

        Of an all-or-nothing gang that is the members left over, or with `whole_gangs` all that start with them.
        """
        return Rows(Ask, self._engine.demand(self._now_ns(), bool(check_number(whole_gangs, "whole_gangs", 0, 1))))

    def views(self) -> ResourceViews:
        """The engine's resource arrays, live and read-only."""
        names, matrices = self._engine.views()
        return ResourceViews(*(ResourceTable._unchecked(tuple(names), matrix) for matrix in matrices))

    def audit(self, *, thorough: bool = True) -> None:
        """Recompute every account from the asks, and raise `InvariantError` if one differs or a check ever failed.

        `thorough` also proves that no waiting ask could be placed, at the cost of a scan of the nodes for each.
        """
        thorough = bool(check_number(thorough, "thorough", 0, 1))
        self._engine.finish(self._now_ns(), audit := Engine.Audit())
        if faults := audit.take() or (thorough and self._engine.audit_thoroughly(self._now_ns())):
            raise InvariantError("\n".join(faults))


def as_snapshot(time_ns: int, tables: Sequence[Any]) -> Snapshot:
    nodes, queues, applications, asks, reservations, usage = tables
    return Snapshot(
        time_ns,
        Rows(Node, nodes),
        Rows(Queue, queues),
        Rows(Application, applications),
        Rows(Ask, asks),
        Rows(Reservation, reservations),
        Rows(Usage, usage),
    )
