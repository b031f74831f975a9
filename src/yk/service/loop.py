"""`Service`: a scheduler with a thread that schedules whenever there is input or a timer is due."""

import os
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import yk
from yk._core._records import check_name
from yk._log import logger
from yk.admission import GroupResolver
from yk.clock import SystemClock, checked_reader
from yk.replay import format as lines
from yk.scheduler import Draft
from yk.service.checkpointer import Steps
from yk.service.evictions import Eviction
from yk.service.feed import Feed
from yk.service.inputs import Inputs
from yk.service.journal import RETRY_S, Journal
from yk.service.listeners import Listener
from yk.service.loading import load_scenario
from yk.service.state import ServiceClosedError, State
from yk.service.stats import Stats, Tally
from yk.service.store.entries import Configure, Pass
from yk.service.store.feed import StoredFeed
from yk.service.store.store import Store
from yk.service.tags import AskTags
from yk.wire.decisions import Update

STEPS_PER_PASS = 5_000  # input waits for at most one pass
_LONGEST_SLEEP_S = 60.0  # the system's clock may be set forward meanwhile


class Registration(NamedTuple):
    """The resource manager that the service works for."""

    rm_id: str
    version: str = ""
    policy_group: str = ""
    build_info: Mapping[str, str] = {}
    extra_config: Mapping[str, str] = {}


class Service(Inputs):
    """Submit with the input methods, from any thread, and read the outcome from `decisions()`.

    `with Service(...)` starts and closes it. One that has not been started schedules only when told to `step()`.
    With `state_dir` an input is on disk before it returns, and the service starts as it last stood there.
    The other arguments are `yk.Scheduler`'s.
    """

    def __init__(
        self,
        config: yk.Config | None = None,
        *,
        clock: yk.Clock | None = None,
        journal: Journal | None = None,
        state_dir: str | os.PathLike[str] | None = None,
        group_resolver: GroupResolver | None = None,
        event_capacity: int = 100_000,
        strict: bool = False,
    ) -> None:
        options: dict[str, Any] = {"group_resolver": group_resolver, "event_capacity": event_capacity, "strict": strict}
        self._options = options
        read_clock = checked_reader(SystemClock() if clock is None else clock)
        super().__init__(State(read_clock, lambda clock: yk.Scheduler(config, clock=clock, **options)), None)
        self.started_ns = self._state.clock.now_ns()
        self.instance_id = str(uuid.uuid4())
        self.registration: Registration | None = None
        self.ask_tags: dict[str, AskTags] = {}  # by partition; filled by the gRPC session or `yk kube`
        self._clock_runs = not isinstance(clock, yk.ManualClock)
        self._pauses = 0
        self._thread: threading.Thread | None = None
        try:
            if state_dir is not None:
                self._state.store = store = Store(self._state, Path(state_dir), options)
                if config is not None and config.text.encode() != store.database.part("config"):
                    self.reload(config)
            if journal:
                self.record(journal)
        except BaseException:
            self.close()
            raise

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """A service in the state that a scenario leads to, with the clock stopped at its last line.

        Raises `OSError` or `yk.replay.ScenarioError`.
        """
        service = cls(clock=yk.ManualClock())
        service._state, service.started_ns = load_scenario(path)
        return service

    @property
    def scheduler(self) -> yk.Scheduler:
        """For reading only. Fetch it for each use: that brings its time up to date, and `reset` replaces it."""
        self._state.refresh_clock()
        return self._state.scheduler

    @property
    def journal(self) -> Journal | None:
        return self._state.journal

    @property
    def store(self) -> Store | None:
        """For the HTTP and gRPC servers: where decisions are kept, if anywhere."""
        return self._state.store

    def await_disk(self) -> None:
        """For the servers: make the current `batch()` wait at its end until everything so far is on disk."""
        if self._state.store:
            self._state.store.awaited = True

    def keep_decisions(self) -> Store:
        """For the servers: the store, which is started in memory if there is no state directory."""
        with (state := self._state):
            if state.store is None:
                self.collect()
                state.store = Store(state, None, self._options)
            return state.store

    @property
    def failure(self) -> BaseException | None:
        """What ended the loop."""
        return self._state.failure

    @failure.setter
    def failure(self, failure: BaseException | None) -> None:
        self._state.failure = failure

    @property
    def closed(self) -> bool:
        return self._state.closed

    def now_ns(self) -> int:
        return max(self._state.read_clock(), self._state.clock.now_ns())

    def stats(self, partition: str | None = None) -> Stats:
        """A copy of the partition's counters. Raises `NotFoundError`."""
        return self._tally(partition).read()

    def evictions(self, partition: str | None = None) -> list[Eviction]:
        """For the dashboard: the latest tasks to be preempted, oldest first."""
        return self._tally(partition).evictions()

    def _tally(self, partition: str | None) -> Tally:
        scheduler = self.scheduler
        name = scheduler.name if partition is None else scheduler.partition(partition).name
        return self._state.tallies.get(name) or Tally()

    def partition(self, name: str) -> Inputs:
        """The input methods of another partition. Raises `NotFoundError`."""
        return Inputs(self._state, self._state.scheduler.partition(name).name)

    def batch(self) -> AbstractContextManager[None]:
        """Within `with service.batch():` the time stands still, and no pass or other thread's input comes between."""
        return self._state

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Within the block nothing is scheduled. Unlike `batch()` it holds no lock, so it suits a long recovery."""
        with self._state:
            self._pauses += 1
        try:
            yield
        finally:
            with self._state.lock:
                self._pauses -= 1
            self.wake()

    def decisions(self, *, max_backlog: int = 100_000, after: str | None = None, name: str | None = None) -> Feed:
        """The decisions from now on. Close the feed when done with it: an unread feed fills up and stops scheduling.

        With a state directory it may start `after` a feed's `cursor`, or where the last feed of this `name` left off.
        """
        if max_backlog < 1:
            raise yk.InvalidInputError("max_backlog must be at least 1")
        name = name if name is None else check_name(name, "a feed's name")
        with ExitStack() as unless_stored:
            with (state := self._state):
                if state.store:
                    feed: Feed = StoredFeed(max_backlog, self.remove_listener, state, state.store, after, name)
                elif after is None and name is None:
                    feed = Feed(max_backlog, self.wake, self.remove_listener)
                else:
                    raise yk.InvalidInputError("`after` and `name` need a service with a state_dir")
                self.add_listener(feed)
                unless_stored.callback(self.remove_listener, feed)
            unless_stored.pop_all()
        return feed

    def add_listener(self, listener: Listener) -> None:
        with self._state:
            self._state.listeners += (listener,)

    def remove_listener(self, listener: Listener) -> None:
        with self._state.lock:
            self._state.listeners = tuple(other for other in self._state.listeners if other is not listener)
        self.wake()

    def record(self, journal: Journal) -> None:
        """Journal from now on, in place of any earlier journal. Raises `OSError`."""
        with (state := self._state):
            self._collect()
            journal.begin(state.scheduler, state.clock.now_ns(), is_empty=not state.has_had_input)
            if state.journal:
                state.journal.close()
            state.journal = journal

    def reload(self, config: yk.Config) -> None:
        """Apply a new configuration, or raise `ConfigError` and keep the old one."""
        with (state := self._state):
            self.reload_for_client(config)
            if state.store:  # remembered, so that a restart with this same file keeps what a client has loaded since
                state.store.changes.put("parts", [("config", config.text.encode())])

    def reload_for_client(self, config: yk.Config) -> None:
        with (state := self._state):
            before = state.partitions
            if state.store:
                state.store.before_input(*before.values())
            state.scheduler.reload(config)
            state.adopt(state.scheduler)
            if state.store:
                state.store.record(Configure(config.text), state.scheduler)
            self._record(None, lines.LoadConfig(lines.UNSET, config.text))
            for name in before.keys() - state.partitions.keys():
                self._make_pass(before[name], 0)  # its last releases
                del state.tallies[name], state.due_ns[name]
            for name in state.partitions:
                state.touch(name)

    def reset(self, config: yk.Config | None = None, registration: Registration | None = None) -> None:
        """Forget every node, application and ask. The caller then reports again what is running.

        A service that stores its decisions also announces the releases, so that its other clients learn of them.
        """
        with (state := self._state):
            scheduler = yk.Scheduler(config or state.scheduler.config, clock=state.clock, **self._options)
            self.collect()
            state.adopt(scheduler)
            if state.store:
                state.store.before_entry()
                state.store.record(Configure(scheduler.config.text, reset=True), scheduler)
            self._record(None, lines.LoadConfig(lines.UNSET, scheduler.config.text, reset=True))
            state.due_ns.clear()
            for tally in state.tallies.values():
                tally.forget_applications()
            self.registration, self.ask_tags = registration, {}

    def start(self) -> None:
        """Start the loop's thread, unless it is running."""
        with self._state:
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="yk-loop", daemon=True)
                self._thread.start()

    def close(self) -> None:
        """Hand out what has been decided, and end the loop, the feeds and the journal."""
        with suppress(ServiceClosedError), (state := self._state):
            try:
                if self.failure is None:
                    self._collect()
            finally:
                state.closed = True
        if self._thread and self._thread is not threading.current_thread():
            self._thread.join()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wake(self) -> None:
        """Have the loop look again for work, as after moving a `ManualClock`."""
        self._state.wakeup.set()

    def step(self) -> None:
        """Schedule every partition on this thread until nothing changes, however far behind the feeds are."""
        with (state := self._state):
            if state.store:
                state.store.require_room()
            for partition in state.partitions.values():
                self._make_pass(partition, None)
            self._bound_journal()

    def collect(self) -> None:
        """Hand out what inputs and timers have decided, without scheduling."""
        with (state := self._state):
            if state.store:
                state.store.require_room()
            self._collect()

    def _collect(self) -> None:
        if not self._is_stalled():
            for name, partition in self._state.partitions.items():
                if self._has_work(name):
                    self._make_pass(partition, 0)

    def _is_stalled(self) -> bool:
        return bool(self._state.store and self._state.store.failure)

    def _run(self) -> None:
        state = self._state
        try:
            while True:
                state.wakeup.clear()
                with state:
                    sleep_s = self._work()
                if sleep_s == 0:
                    time.sleep(0)  # the lock is not fair, so let waiting input have it
                else:
                    state.wakeup.wait(sleep_s)
        except ServiceClosedError:
            pass
        except BaseException as error:
            logger().error("the scheduling loop has failed", exc_info=error)
            self.failure = error
            self._state.read_clock = self._state.clock.now_ns  # the clock may be what failed
            self.close()

    def _work(self) -> float | None:
        """One pass over each partition that needs it. Returns how long to sleep; None is until woken."""
        state = self._state
        if self._is_stalled():
            return None
        if self._pauses or any(listener.full for listener in state.listeners):
            self._bound_journal()
            return None
        for name, partition in state.partitions.items():
            if self._has_work(name):
                self._make_pass(partition, STEPS_PER_PASS)
        self._bound_journal()
        if any(map(self._has_work, state.partitions)):
            return 0
        due_ns = min((due for due in state.due_ns.values() if due is not None), default=None)
        retry_s = RETRY_S if state.journal and state.journal.failure else None
        if due_ns is None or not self._clock_runs:
            return retry_s
        return min(max(due_ns - state.read_clock(), 0) / 1e9, retry_s or _LONGEST_SLEEP_S)

    def _has_work(self, name: str) -> bool:
        due_ns = self._state.due_ns.get(name)
        return name in self._state.dirty or (due_ns is not None and due_ns <= self._state.clock.now_ns())

    def _make_pass(self, partition: yk.Partition, max_steps: int | None) -> None:
        state, name = self._state, partition.name
        # Recorded first, so that the journal holds a pass that the process does not survive.
        self._record(name, lines.Schedule(lines.UNSET, 0 if max_steps == 0 else None, may_be_cut=bool(max_steps)))
        if state.store:
            state.store.before_entry()
        start = time.perf_counter()
        decisions, cut = partition._make_pass(max_steps)
        if cut:
            self._record(name, lines.Cut(lines.UNSET, *cut))
        if max_steps != 0:
            state.tallies[name].count_pass(time.perf_counter() - start)
        state.due_ns[name] = partition.next_wakeup_ns()
        if decisions.finished:
            state.dirty.discard(name)
        else:
            state.touch(name)
        if state.store:
            state.store.record(Pass(name, 0 if max_steps == 0 else None, cut), decisions)
            return
        state.tallies[name].count_decisions(partition, decisions, state.clock.now_ns())
        update = Update(name, state.clock.now_ns(), decisions.allocations, decisions.releases, decisions.state_changes)
        if update.size:
            for listener in state.listeners:
                listener.publish(update)

    def _record(self, partition: str | None, line: lines.Line) -> None:
        if self._state.journal:
            self._state.journal.write(self._state.clock.now_ns(), partition, [line])

    def _bound_journal(self) -> None:
        state = self._state
        if (journal := state.journal) and journal.full and not state.roll_overs.is_busy:

            def roll_over(draft: Draft) -> Steps:
                self._collect()
                yield from journal._roll_over_in_steps(draft, state.clock.now_ns())

            # After a failure no file takes the lines that would come meanwhile.
            state.roll_overs.make(roll_over, at_once=journal.failure is not None)
