"""What the loop and the input methods share, and the one lock that orders them.

The scheduler never reads the real clock. It reads a copy that moves only under the lock, so an input or a pass sees
exactly the time that the journal records, whatever readers do meanwhile.
"""

import threading
from collections import defaultdict
from collections.abc import Callable

import yk
from yk.service.journal import Journal
from yk.service.stats import MINUTE_NS, Tally


class ServiceClosedError(yk.Error):
    """The service has been closed, or its loop has failed."""


class State:
    """`with state:` takes the lock and, unless this thread already holds it, brings the time up to date."""

    def __init__(self, read_clock: Callable[[], int], make_scheduler: Callable[[yk.Clock], yk.Scheduler]) -> None:
        self.read_clock = read_clock
        self.clock = yk.ManualClock(read_clock())
        self.journal: Journal | None = None
        self.has_had_input = False
        self.tallies: defaultdict[str, Tally] = defaultdict(Tally)
        self.dirty: set[str] = set()  # partitions with input since their last whole pass
        self.wakeup = threading.Event()
        self.closed = False
        self.lock = threading.RLock()
        self._depth = 0
        self._next_sample_ns = self.clock.now_ns() + MINUTE_NS
        self.adopt(make_scheduler(self.clock))

    def adopt(self, scheduler: yk.Scheduler) -> None:
        """Use this scheduler, with the partitions that it has now."""
        self.partitions = {config.name: scheduler.partition(config.name) for config in scheduler.config.partitions}
        self.scheduler = scheduler

    def __enter__(self) -> None:
        self.lock.acquire()
        try:
            if self.closed:
                raise ServiceClosedError("the service is closed")
            if not self._depth:
                self.move_clock(self.read_clock())
        except BaseException:
            self.lock.release()
            raise
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        self.lock.release()

    def refresh_clock(self) -> None:
        """For readers, who never wait: if the lock is taken, the time was brought up to date a moment ago."""
        if self.lock.acquire(blocking=False):
            try:
                if not self._depth and not self.closed:
                    self.move_clock(self.read_clock())
            finally:
                self.lock.release()

    def move_clock(self, now_ns: int) -> None:
        if now_ns >= self._next_sample_ns:
            # Nothing has changed since the last call, so the history is filled in late and needs no wake-up.
            times = range(self._next_sample_ns, now_ns + 1, MINUTE_NS)
            self._next_sample_ns = times[-1] + MINUTE_NS
            for name, partition in self.partitions.items():
                self.tallies[name].sample(partition, times)
        if now_ns > self.clock.now_ns():
            self.clock.advance_to(now_ns)

    def touch(self, partition: str) -> None:
        """Have the loop make a pass over the partition."""
        self.dirty.add(partition)
        self.has_had_input = True
        if not self.wakeup.is_set():
            self.wakeup.set()
