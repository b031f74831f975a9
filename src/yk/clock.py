"""Where a scheduler gets the time."""

import time
from collections.abc import Callable
from typing import Protocol

from yk._core._records import check_number, check_seconds
from yk.errors import InvalidInputError

# The year 2255, which leaves room to add any delay in use.
MAX_TIME_NS = 9 * 10**18


class Clock(Protocol):
    def now_ns(self) -> int:
        """The time in nanoseconds. If it goes back, the scheduler's own time stands still until it catches up."""


class SystemClock:
    """Nanoseconds since 1970."""

    now_ns = staticmethod(time.time_ns)


class ManualClock:
    """A clock that moves only when told to, for tests and simulations."""

    def __init__(self, start_ns: int = 0) -> None:
        self._now_ns = check_number(start_ns, "start_ns", 0, MAX_TIME_NS)

    def now_ns(self) -> int:
        return self._now_ns

    def advance(self, seconds: float) -> None:
        self.advance_to(self._now_ns + to_ns(seconds, "seconds"))

    def advance_to(self, time_ns: int) -> None:
        self._now_ns = check_number(time_ns, "time_ns", self._now_ns, MAX_TIME_NS)


def to_ns(seconds: object, what: str) -> int:
    return check_seconds(seconds, what, MAX_TIME_NS)


def checked_reader(clock: Clock) -> Callable[[], int]:
    """The clock's `now_ns`; a caller's own has every reading checked."""
    if type(clock) in (SystemClock, ManualClock):
        return clock.now_ns
    if not callable(getattr(clock, "now_ns", None)):
        raise InvalidInputError("a clock needs a method now_ns()")
    return lambda: check_number(clock.now_ns(), "the clock's now_ns()", 0, MAX_TIME_NS)
