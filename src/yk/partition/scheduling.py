"""Running the scheduling loop."""

from yk._core._records import check_number
from yk._log import logger
from yk.partition.base import PartitionBase
from yk.quantity import INT64_MAX
from yk.records import Allocation, Release, StateChange
from yk.results import Decisions
from yk.rows import Rows


class SchedulingCalls(PartitionBase):
    def schedule(self, *, max_steps: int | None = None) -> Decisions:
        """Schedule until nothing changes, or for at most `max_steps` placements, reservations and preemptions.

        Other threads run meanwhile and may call the scheduler. If Ctrl-C interrupts the call, the next one returns
        its decisions. `max_steps=0` only collects what timers and other calls have decided.
        """
        steps = INT64_MAX if max_steps is None else check_number(max_steps, "max_steps", 0, INT64_MAX)
        (allocations, releases, states), finished, faults = self._engine.schedule(self._now_ns(), steps)
        for fault in faults:
            logger().error("broken invariant", partition=self._name, fault=fault)
        return Decisions(Rows(Allocation, allocations), Rows(Release, releases), Rows(StateChange, states), finished)

    def next_wakeup_ns(self) -> int | None:
        """When to call `schedule()` again if no input comes first. None if no timer is running."""
        due = self._engine.next_wakeup()
        return None if due == INT64_MAX else due
