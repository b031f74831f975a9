"""Where a scheduler gets the time."""

import numbers
import time
from typing import Protocol

from yk._core._records import check_number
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
    if not isinstance(seconds, numbers.Real) or seconds < 0 or not seconds <= MAX_TIME_NS // 10**9:
        raise InvalidInputError(f"{what} must be a number of seconds between 0 and {MAX_TIME_NS // 10**9}")
    return int(seconds) * 10**9 if isinstance(seconds, numbers.Integral) else round(float(seconds) * 1e9)
