"""Running the scheduling loop."""

from contextlib import suppress
from typing import Any, TypeAlias

from yk._core._records import check_number
from yk._log import logger
from yk.partition.base import PartitionBase
from yk.quantity import INT64_MAX
from yk.records import Allocation, Release, StateChange
from yk.results import Decisions
from yk.rows import Rows

_NO_ALLOCATIONS, _NO_RELEASES, _NO_STATE_CHANGES = Rows(Allocation, None), Rows(Release, None), Rows(StateChange, None)
# The decisions ever made, and the moves since the last. Unlike a count of steps, it does not depend on any cache.
Cut: TypeAlias = tuple[int, int]


class SchedulingCalls(PartitionBase):
    def schedule(self, *, max_steps: int | None = None) -> Decisions:
        """Schedule until nothing changes, or for at most `max_steps` placements, reservations and preemptions.

        Other threads run meanwhile and may call the scheduler. If Ctrl-C interrupts the call, the next one returns
        its decisions. `max_steps=0` only collects what timers and other calls have decided.
        """
        steps = INT64_MAX if max_steps is None else check_number(max_steps, "max_steps", 0, INT64_MAX)
        outbox: list[Any] = []
        try:
            if self._undelivered:
                with suppress(IndexError):  # another thread got there first
                    outbox.append(self._undelivered.popleft())
            if not outbox:
                self._engine.schedule(self._now_ns(), steps, outbox)
            (placed, released, states), finished, faults = outbox[0]
            for fault in faults or ():
                logger().error("broken invariant", partition=self._name, fault=fault)
            return Decisions(
                Rows(Allocation, placed) if placed else _NO_ALLOCATIONS,
                Rows(Release, released) if released else _NO_RELEASES,
                Rows(StateChange, states) if states else _NO_STATE_CHANGES,
                finished,
            )
        except BaseException:
            self._undelivered.extend((tables, False, ()) for tables, _, _ in outbox)
            raise

    def _make_pass(self, max_steps: int | None) -> tuple[Decisions, Cut | None]:
        """`schedule`, and where it ran out of steps, if it did."""
        self._engine.begin_pass()
        decisions = self.schedule(max_steps=max_steps)
        return decisions, self._engine.progress() if max_steps and not decisions.finished else None

    def _repeat_pass(self, cut: Cut | None) -> Decisions:
        if cut is None:
            return self.schedule()
        self._engine.schedule_until(self._now_ns(), cut)
        return self.schedule(max_steps=0)

    def next_wakeup_ns(self) -> int | None:
        """When to call `schedule()` again if no input comes first. None if no timer is running."""
        due = self._engine.next_wakeup()
        return None if due == INT64_MAX else due
