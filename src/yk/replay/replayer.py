"""Applies a scenario's lines to a scheduler, through the public API."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain, compress, groupby
from typing import Any, TypeAlias

import yk
from yk.clock import MAX_TIME_NS
from yk.replay import format as lines
from yk.replay.commands import BY_OP, Command
from yk.replay.format import ScenarioError

Answer: TypeAlias = dict[str, Any]

_MILLISECOND_NS = 1_000_000
_REFUSALS = (yk.ApplicationRejectedError, yk.AlreadyExistsError, yk.InvalidInputError, yk.NotFoundError)
_from_base_units = yk.ResourceTable.from_base_units


class _Unconfirmed:
    """The releases that await confirmation. They stay in columns unless some are confirmed by name."""

    def __init__(self) -> None:
        self._earlier: dict[tuple[str, str], None] = {}  # not a set: in the order of arrival they are quick to sort
        self._apps: list[str] = []
        self._keys: list[str] = []

    def add(self, apps: list[str], keys: list[str], awaited: list[bool]) -> None:
        self._apps += compress(apps, awaited)
        self._keys += compress(keys, awaited)

    def discard(self, apps: list[str], keys: list[str]) -> None:
        self._earlier.update(dict.fromkeys(zip(self._apps, self._keys, strict=True)))
        self._apps, self._keys = [], []
        for row in zip(apps, keys, strict=True):
            self._earlier.pop(row, None)

    def take(self) -> tuple[list[str], list[str]]:
        """The applications and the keys of them all, by key."""
        apps = [app for app, _ in self._earlier] + self._apps
        keys = [key for _, key in self._earlier] + self._keys
        self._earlier, self._apps, self._keys = {}, [], []
        order = sorted(range(len(keys)), key=keys.__getitem__)
        return [apps[row] for row in order], [keys[row] for row in order]


class Replayer:
    def __init__(self, make_scheduler: Callable[..., yk.Scheduler] = yk.Scheduler) -> None:
        self._make_scheduler = make_scheduler
        self._clock = yk.ManualClock()
        self._line_time = 0
        self._scheduler: yk.Scheduler | None = None
        self._partition: yk.Partition  # where lines go, once there is a scheduler
        self._partitions: dict[str, yk.Partition] = {}  # those removed too, whose last releases may be asked for
        self._checkpoint: list[bytes] = []
        self._rejected: list[tuple[str, str]] = []  # what, and why
        self._returned: defaultdict[str, dict[str, Any]] = defaultdict(dict)  # by the answer's field, then by name
        self._allocated: list[Iterable[tuple[str, str]]] = []
        self._devices: dict[str, object] = {}
        self._released: list[Iterable[tuple[str, str]]] = []
        self._reservations: yk.Rows[yk.Reservation]
        self._queues: yk.Rows[yk.Queue]
        self._states: dict[str, str] = {}
        self._unconfirmed: defaultdict[str, _Unconfirmed] = defaultdict(_Unconfirmed)  # by partition

    @property
    def scheduler(self) -> yk.Scheduler:
        if self._scheduler is None:
            raise ScenarioError("no configuration has been loaded")
        return self._scheduler

    def apply(self, run: Sequence[lines.Line]) -> Answer | None:
        """Apply one run from `read_runs`. A `schedule` line gives an answer."""
        return self.answer() if self.step(run) else None

    def step(self, run: Sequence[lines.Line]) -> bool:
        """`apply` without the wording: True after a `schedule` line, whose `answer` must then be taken."""
        first = run[0]
        if first.t != self._line_time:
            self._line_time = first.t
            self._move_clock(first.t * _MILLISECOND_NS)
        if type(first) is not lines.Checkpoint and (
            self._checkpoint or not (self._scheduler or type(first) is lines.LoadConfig)
        ):
            raise ScenarioError("a whole configuration or checkpoint must come first")
        if type(first) is lines.Schedule:
            if isinstance(cut := run[-1], lines.Cut):
                self._note(self._partition._repeat_pass((cut.decisions, cut.moves)))
            else:
                self._note(self._partition.schedule(max_steps=first.max_steps))
            self._reservations, self._queues = self._partition.reservations(), self._partition.queues()
            return True
        apply, how = _STEPS[type(first)]
        apply(self, how, run)
        return False

    def _apply_each(self, apply: Callable[["Replayer", Any], None], run: Sequence[lines.Line]) -> None:
        for line in run:
            apply(self, line)

    def _move_clock(self, time_ns: int) -> None:
        if time_ns > self._clock.now_ns():  # a `clock` line may have taken it past the whole millisecond
            self._clock.advance_to(time_ns)

    def answer(self) -> Answer:
        """The JSON object for the last `schedule` line."""
        reservations = self._reservations
        answer = {
            "allocated": dict(chain.from_iterable(self._allocated)),
            "devices": self._devices,
            "released": dict(chain.from_iterable(self._released)),
            "rejected": [what for what, _ in self._rejected],
            "reasons": [why for _, why in self._rejected],
            "apps": self._states,
            "placed": self._returned["placed"],
            "reserved": reservations
            and dict(zip(reservations.column("key"), reservations.column("node"), strict=True)),
            "usage": _usage(self._queues),
            "explained": self._returned["explained"],
            "dry_runs": self._returned["dry_runs"],
        }
        self._allocated, self._released, self._rejected, self._states = [], [], [], {}
        self._devices = {}
        self._returned.clear()
        return {field: value for field, value in answer.items() if value}

    def _note(self, decisions: yk.Decisions) -> None:
        if allocations := decisions.allocations:
            self._allocated.append(zip(allocations.column("key"), allocations.column("node"), strict=True))
            if self._partition._devices:
                pairs = zip(allocations.column("key"), allocations.column("devices"), strict=True)
                self._devices.update((key, devices) for key, devices in pairs if devices)
        if releases := decisions.releases:
            keys = releases.column("key")
            self._released.append(zip(keys, releases.column("reason"), strict=True))
            awaited = releases.column("needs_confirmation")
            if awaited.any():
                self._unconfirmed[self._partition.name].add(releases.column("app"), keys, awaited.tolist())
        if changes := decisions.state_changes:
            self._states.update(zip(changes.column("app"), changes.column("state"), strict=True))

    def _collect(self) -> None:
        """Note what timers and earlier lines have decided, without scheduling."""
        self._note(self._partition.schedule(max_steps=0))

    def _load_config(self, line: lines.LoadConfig) -> None:
        try:
            config = yk.Config.parse(line.yaml, "yaml")
            if self._scheduler is None or line.reset or line.journal:
                self._start_over(self._make_scheduler(config, clock=self._clock))
            else:
                self._scheduler.reload(config)
                self._list_partitions()
        except yk.ConfigError as error:
            if self._scheduler is None:
                raise ScenarioError(f"the first configuration is refused:\n{error}") from None
            self._rejected.append(("config", str(error)))

    def _restore(self, line: lines.Checkpoint) -> None:
        self._checkpoint.append(line.data)
        if line.more:
            return
        data, self._checkpoint = b"".join(self._checkpoint), []
        try:
            self._start_over(yk.Scheduler.restore(data, clock=self._clock))
        except (yk.InvalidInputError, yk.ConfigError) as error:
            raise ScenarioError(f"the checkpoint is refused: {error}") from None
        for name, partition in self._partitions.items():
            asks = partition.snapshot().asks
            releasing = [state is yk.AskState.RELEASING for state in asks.column("state")]
            self._unconfirmed[name].add(asks.column("app"), asks.column("key"), releasing)

    def _start_over(self, scheduler: yk.Scheduler) -> None:
        self._scheduler = self._partition = scheduler
        self._partitions = {scheduler.name: scheduler}
        self._unconfirmed.clear()
        self._list_partitions()

    def _list_partitions(self) -> None:
        self._partitions |= {
            each.name: self.scheduler.partition(each.name) for each in self.scheduler.config.partitions
        }
        self._partition = self._partitions[self._partition.name]

    def _use_partition(self, line: lines.UsePartition) -> None:
        by_name = {name.lower(): partition for name, partition in self._partitions.items()}
        if line.partition.lower() not in by_name:
            raise ScenarioError(f"there is no partition {line.partition!r}")
        self._partition = by_name[line.partition.lower()]

    def _set_clock(self, line: lines.SetClock) -> None:
        self._move_clock(min(line.t * _MILLISECOND_NS + line.ns, MAX_TIME_NS))

    def _note_refusal(self, line: lines.Refused) -> None:
        self._rejected.append((line.what, line.reason))

    def _call_each(self, command: Command, run: Sequence[lines.Line]) -> None:
        call = getattr(self._partition, command.call)
        for line in run:
            arguments, options = command.arguments(line)
            try:
                result = call(*arguments, **options)
            except _REFUSALS as error:
                self._reject(command, line, error)
            else:
                if command.answer:
                    self._returned[command.answer][getattr(line, command.subject)] = result

    def _call_batch(self, command: Command, run: Sequence[Any]) -> None:
        run, table = run if type(run) is list else list(run), None
        if command.has_resources:
            try:
                table = _from_base_units(command.amounts(run))
            except yk.InvalidInputError:
                run, table = self._tabulate_usable(command, run)
        arguments, options = command.batch_arguments(run, table)
        for refusal in getattr(self._partition, command.batch)(*arguments, **options):
            self._reject(command, run[refusal.row], refusal.error)

    def _reject(self, command: Command, line: lines.Line, error: yk.Error) -> None:
        if not isinstance(error, command.ignored):
            self._rejected.append(
                (f"{command.about}:{getattr(line, command.subject)}", str(error).removeprefix("row 0: "))
            )

    def _tabulate_usable(self, command: Command, run: Sequence[Any]) -> tuple[list[Any], yk.ResourceTable]:
        """The lines whose amounts can go in a table, and that table. The others are rejected."""
        usable: list[Any] = []
        names: dict[str, int] = {}
        for line in run:
            try:
                _from_base_units([names | line.resources])
            except yk.InvalidInputError as error:
                self._reject(command, line, error)
            else:
                names |= line.resources
                usable.append(line)
        return usable, _from_base_units([line.resources for line in usable])

    def _remove_app(self, line: Any) -> None:
        with suppress(yk.InvalidInputError):
            self._partition.remove_application(line.app)
        self._collect()
        self._states.pop(line.app, None)

    def _release(self, _: None, run: Sequence[lines.Release]) -> None:
        apps, keys = [line.app or "" for line in run], [line.key or "" for line in run]
        failures = [line.failed for line in run]
        if all(apps) and all(keys):
            self._partition.release_many(apps, keys, failed=any(failures) and failures)
            return
        for app, key, failed in zip(apps, keys, failures, strict=True):
            with suppress(yk.InvalidInputError):  # nothing can have that name
                if app and key:
                    self._partition.release(app, key, failed=failed)
                elif app:
                    self._partition.release_all(app)
                else:
                    self._partition.release_foreign(key)

    def _confirm(self, _: None, run: Sequence[lines.Confirm]) -> None:
        unconfirmed = self._unconfirmed[self._partition.name]
        for names_a_key, group in groupby(run, lambda line: line.key is not None):
            if names_a_key:
                named = list(group)
                apps, keys = [line.app or "" for line in named], [line.key or "" for line in named]
                unconfirmed.discard(apps, keys)
                self._partition.confirm_many(apps, keys)
                continue
            for _line in group:
                self._collect()
                self._partition.confirm_many(*unconfirmed.take())


# What applies a run of each kind of line, and the argument that it gets before the run.
_STEPS: dict[type[lines.Line], tuple[Callable[[Replayer, Any, Any], None], object]] = {
    **{each.kind: (Replayer._call_batch if each.batch else Replayer._call_each, each) for each in BY_OP.values()},
    lines.Release: (Replayer._release, None),
    lines.Confirm: (Replayer._confirm, None),
    lines.LoadConfig: (Replayer._apply_each, Replayer._load_config),
    BY_OP["remove_app"].kind: (Replayer._apply_each, Replayer._remove_app),
    lines.Checkpoint: (Replayer._apply_each, Replayer._restore),
    lines.SetClock: (Replayer._apply_each, Replayer._set_clock),
    lines.UsePartition: (Replayer._apply_each, Replayer._use_partition),
    lines.Refused: (Replayer._apply_each, Replayer._note_refusal),
}


def _usage(queues: yk.Rows[yk.Queue]) -> dict[str, dict[str, int]]:
    table = queues.column("allocated")
    rows = zip(queues.column("path"), queues.column("is_leaf").tolist(), table.values.tolist(), strict=True)
    return {
        path: {name: amount for name, amount in zip(table.names, amounts, strict=True) if amount}
        for path, is_leaf, amounts in rows
        if is_leaf and any(amounts)
    }
