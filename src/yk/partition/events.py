"""Reading the ring of events."""

from collections.abc import Callable
from functools import partial
from typing import Any

from yk._core._records import check_number
from yk._log import logger as default_logger
from yk.errors import InvalidInputError
from yk.partition.base import PartitionBase
from yk.quantity import INT64_MAX
from yk.records import Event
from yk.results import EventPage
from yk.rows import Rows
from yk.subscription import Subscription, log_page


class EventCalls(PartitionBase):
    def events(self, start: int = 0, *, limit: int = 1000) -> EventPage:
        """Up to `limit` events from the id `start`, or from the oldest that the ring still holds."""
        start = check_number(start, "start", 0, INT64_MAX)
        first, table = self._engine.read_events(start, check_number(limit, "limit", 1, INT64_MAX))
        events = Rows(Event, table)
        return EventPage(events, first - start, first + len(events))

    def event_range(self) -> tuple[int, int]:
        """The id of the oldest event that the ring holds, and of the next to come."""
        return self._engine.event_range()

    def subscribe(self, callback: Callable[[EventPage], object]) -> Subscription:
        """Call `callback` on a thread of its own with the events from now on, a page at a time.

        Scheduling never waits for it. If it falls behind the ring or raises, its next page says how many it missed.
        """
        if not callable(callback):
            raise InvalidInputError(f"callback must be callable, not {type(callback).__name__}")
        return Subscription(self.events, lambda: self._engine.event_range()[1], callback)

    def log_events(self, logger: Any = None) -> Subscription:
        """Subscribe a structlog logger, by default the one named `yk`."""
        log = default_logger() if logger is None else logger
        if isinstance(log, type) or not callable(getattr(log, "bind", None)):
            raise InvalidInputError(f"logger must be a structlog logger, not {type(log).__name__}")
        return self.subscribe(partial(log_page, log.bind(partition=self._name)))
