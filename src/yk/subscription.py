"""Delivers events to a callback on a thread of its own, so that scheduling never waits for it."""

import threading
from collections.abc import Callable
from typing import Any, Self

from yk._log import logger
from yk.clock import to_ns
from yk.results import EventPage

_POLL_S = 0.05


class Subscription:
    """Made by `subscribe` and `log_events`. Close it, or use it as a context manager."""

    def __init__(
        self,
        read: Callable[[int], EventPage],
        next_event_id: Callable[[], int],
        callback: Callable[[EventPage], object],
    ) -> None:
        self._read = read
        self._next_event_id = next_event_id
        self._callback = callback
        self._position = next_event_id()
        self._end = 0
        self._dropped = 0  # by a callback that raised, and not yet told to it
        self._missed = 0
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="yk-events", daemon=True)
        self._thread.start()

    @property
    def missed(self) -> int:
        """Events lost so far: overwritten before their turn, or handed to a call that raised."""
        return self._missed

    def close(self, timeout_s: float | None = None) -> None:
        """Deliver the events recorded until now, and stop. Waits for that, at most `timeout_s` if given."""
        timeout = None if timeout_s is None else to_ns(timeout_s, "timeout_s") / 1e9
        if not self._closed.is_set():
            self._end = self._next_event_id()
            self._closed.set()
        if threading.current_thread() is not self._thread:
            self._thread.join(timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self) -> None:
        while not (self._closed.is_set() and self._position >= self._end):
            if self._position < self._next_event_id():
                self._deliver(self._read(self._position))
            else:
                self._closed.wait(_POLL_S)

    def _deliver(self, page: EventPage) -> None:
        self._position = page.next_id
        self._missed += page.missed
        try:
            self._callback(EventPage(page.events, page.missed + self._dropped, page.next_id))
        except BaseException:  # SystemExit too, which would end this thread in silence
            if not self._dropped:
                logger().exception("an event subscriber failed")
            self._dropped += page.missed + len(page.events)
            self._missed += len(page.events)
        else:
            self._dropped = 0


def log_page(log: Any, page: EventPage) -> None:
    if page.missed:
        log.warning("events missed", count=page.missed)
    for event in page.events:
        fields = {"reference": event.reference, "message": event.message, "resources": event.resources}
        log.info(
            event.detail,
            id=event.id,
            time_ns=event.time_ns,
            type=event.type.value,
            change=event.change.value,
            object=event.object,
            **{name: value for name, value in fields.items() if value},
        )
