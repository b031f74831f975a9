"""Applies a scenario's lines to a scheduler, through the public API."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, compress, groupby
from operator import itemgetter
from typing import Any, TypeAlias

from msgspec.structs import astuple

import yk
from yk.clock import MAX_TIME_NS
from yk.replay import format as lines
from yk.replay.format import ScenarioError

Answer: TypeAlias = dict[str, Any]

_MILLISECOND_NS = 1_000_000
_HEADS = (lines.LoadConfig, lines.Checkpoint)


class Replayer:
    def __init__(self, make_scheduler: Callable[..., yk.Scheduler] = yk.Scheduler) -> None:
        self._make_scheduler = make_scheduler
        self._clock = yk.ManualClock()
        self._scheduler: yk.Scheduler | None = None
        self._partition: yk.Partition  # where lines go, once there is a scheduler
        self._partitions: dict[str, yk.Partition] = {}  # those removed too, whose last releases may be asked for
        self._checkpoint: list[bytes] = []
        self._rejected: list[str] = []
        self._placed: dict[str, str] = {}
        self._allocated: list[Iterable[tuple[str, str]]] = []
        self._released: list[Iterable[tuple[str, str]]] = []
        self._reservations: yk.Rows[yk.Reservation]
        self._queues: yk.Rows[yk.Queue]
        self._states: dict[str, str] = {}
        self._explained: dict[str, yk.Explanation] = {}
        self._dry_runs: dict[str, yk.DryRun] = {}
        # Keys and applications, by partition. Not a set: in the order of arrival they are quick to sort.
        self._unconfirmed: defaultdict[str, dict[tuple[str, str], None]] = defaultdict(dict)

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
        self._move_clock(first.t * _MILLISECOND_NS)
        kind = type(first)
        if (self._scheduler is None and kind not in _HEADS) or (self._checkpoint and kind is not lines.Checkpoint):
            raise ScenarioError("a whole configuration or checkpoint must come first")
        if isinstance(first, lines.Schedule):
            self._note(self._partition.schedule(max_steps=first.max_steps))
            self._reservations, self._queues = self._partition.reservations(), self._partition.queues()
            return True
        if kind in _BATCHED:
            _BATCHED[kind](self, run)
        else:
            for line in run:
                _SINGLE[kind](self, line)
        return False

    def _move_clock(self, time_ns: int) -> None:
        if time_ns > self._clock.now_ns():  # a `clock` line may have taken it past the whole millisecond
            self._clock.advance_to(time_ns)

    def answer(self) -> Answer:
        """The JSON object for the last `schedule` line."""
        reservations = self._reservations
        answer = {
            "allocated": dict(chain.from_iterable(self._allocated)),
            "released": dict(chain.from_iterable(self._released)),
            "rejected": self._rejected,
            "apps": self._states,
            "placed": self._placed,
            "reserved": reservations
            and dict(zip(reservations.column("key"), reservations.column("node"), strict=True)),
            "usage": _usage(self._queues),
            "explained": self._explained,
            "dry_runs": self._dry_runs,
        }
        self._explained, self._dry_runs = {}, {}
        self._allocated, self._released, self._rejected, self._states, self._placed = [], [], [], {}, {}
        return {field: value for field, value in answer.items() if value}

    def _note(self, decisions: yk.Decisions) -> None:
        if allocations := decisions.allocations:
            self._allocated.append(zip(allocations.column("key"), allocations.column("node"), strict=True))
        if releases := decisions.releases:
            keys = releases.column("key")
            self._released.append(zip(keys, releases.column("reason"), strict=True))
            awaited = releases.column("needs_confirmation")
            if awaited.any():
                rows = compress(zip(keys, releases.column("app"), strict=True), awaited.tolist())
                self._unconfirmed[self._partition.name].update(dict.fromkeys(rows))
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
            self._rejected.append("config")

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
            rows = zip(asks.column("key"), asks.column("app"), asks.column("state"), strict=True)
            self._unconfirmed[name].update(
                {(key, app): None for key, app, state in rows if state is yk.AskState.RELEASING}
            )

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
        self._rejected.append(line.what)

    def _tabulate(self, run: Sequence[Any], label: str, field: str) -> tuple[Sequence[Any], yk.ResourceTable]:
        """The lines whose amounts can go in a table, and that table. The others are rejected."""
        try:
            return run, yk.ResourceTable.from_base_units([line.resources for line in run])
        except yk.InvalidInputError:
            pass
        usable: list[Any] = []
        names: dict[str, int] = {}
        for line in run:
            try:
                yk.ResourceTable.from_base_units([names | line.resources])
            except yk.InvalidInputError:
                self._rejected.append(f"{label}:{getattr(line, field)}")
            else:
                names |= line.resources
                usable.append(line)
        return usable, yk.ResourceTable.from_base_units([line.resources for line in usable])

    def _add_nodes(self, run: Sequence[lines.AddNode]) -> None:
        run, capacity = self._tabulate(run, "node", "node")
        names = [line.node for line in run]
        refusals = self._partition.add_nodes(
            names, capacity, labels=[line.labels for line in run], drained=[line.drained for line in run]
        )
        self._rejected += [f"node:{names[refusal.row]}" for refusal in refusals]

    def _resize_nodes(self, run: Sequence[lines.ResizeNode]) -> None:
        run, capacity = self._tabulate(run, "node", "node")
        for refusal in self._partition.resize_nodes([line.node for line in run], capacity):
            if not isinstance(refusal.error, yk.NotFoundError):
                self._rejected.append(f"node:{run[refusal.row].node}")

    def _change_node(self, line: lines.LabelNode | lines.DrainNode | lines.UndrainNode | lines.RemoveNode) -> None:
        try:
            if isinstance(line, lines.LabelNode):
                self._partition.label_node(line.node, line.labels)
            elif isinstance(line, lines.DrainNode):
                self._partition.drain_node(line.node)
            elif isinstance(line, lines.UndrainNode):
                self._partition.undrain_node(line.node)
            else:
                self._partition.remove_node(line.node)
        except yk.NotFoundError:
            pass
        except yk.InvalidInputError:
            self._rejected.append(f"node:{line.node}")

    def _add_foreigns(self, run: Sequence[lines.Foreign]) -> None:
        run, sizes = self._tabulate(run, "ask", "key")
        refusals = self._partition.add_foreigns(
            [line.key for line in run],
            [line.node for line in run],
            sizes,
            labels=[line.labels for line in run],
            constraints=[line.constraints for line in run],
        )
        self._rejected += [f"ask:{run[refusal.row].key}" for refusal in refusals]

    def _add_app(self, line: lines.AddApp) -> None:
        options: dict[str, Any] = {}
        if line.created_ns is not None:
            options["created_ns"] = line.created_ns
        if line.placeholder_ask:
            options["placeholder_ask"] = _as_quantities(line.placeholder_ask)
        if line.gang_style:
            options["gang_style"] = line.gang_style.capitalize()
        if line.min_members:
            options["min_members"] = line.min_members
        if line.timeout_ms:
            options["placeholder_timeout_s"] = line.timeout_ms / 1000
        if line.resolved_groups is not None or line.resolver_failure is not None:
            options["looked_up"] = yk.GroupLookup(line.resolved_groups or (), line.resolver_failure)
        try:
            self._placed[line.app] = self._partition.add_application(
                line.app, queue=line.queue, user=line.user, groups=line.groups or (), tags=line.tags, **options
            )
        except (yk.ApplicationRejectedError, yk.AlreadyExistsError, yk.InvalidInputError, yk.NotFoundError):
            self._rejected.append(f"app:{line.app}")

    def _remove_app(self, line: lines.RemoveApp) -> None:
        with suppress(yk.InvalidInputError):
            self._partition.remove_application(line.app)
        self._collect()
        self._states.pop(line.app, None)

    def _add_asks(self, run: Sequence[lines.Ask]) -> None:
        run, sizes = self._tabulate(run, "ask", "key")
        # Transposed through one flat list: a tuple kept for each line would set the garbage collector off.
        fields, cells = lines.Ask.__struct_fields__, list(chain.from_iterable(map(astuple, run)))
        columns: dict[str, Any] = {field: cells[i :: len(fields)] for i, field in enumerate(fields)}
        del columns["t"], columns["resources"]
        for field in ("required_node", "task_group", "node"):
            columns[field] = [name or None for name in columns[field]] if any(columns[field]) else None
        for field in ("labels", "constraints"):
            columns[field] = columns[field] if any(columns[field]) else None
        estimates = columns.pop("estimate_ms")
        columns["estimate_s"] = [each and each / 1000 for each in estimates] if any(estimates) else estimates
        keys = columns.pop("key")
        refusals = self._partition.add_asks(columns.pop("app"), keys, sizes, **columns)
        self._rejected += [f"ask:{keys[refusal.row]}" for refusal in refusals]

    def _release(self, run: Sequence[lines.Release]) -> None:
        apps, keys = [line.app or "" for line in run], [line.key or "" for line in run]
        if all(apps) and all(keys):
            self._partition.release_many(apps, keys)
            return
        for app, key in zip(apps, keys, strict=True):
            with suppress(yk.InvalidInputError):  # nothing can have that name
                if app and key:
                    self._partition.release(app, key)
                elif app:
                    self._partition.release_all(app)
                else:
                    self._partition.release_foreign(key)

    def _constrain(self, line: lines.Constrain) -> None:
        try:
            self._partition.constrain(line.app, line.key, labels=line.labels, constraints=line.constraints)
        except (yk.NotFoundError, yk.InvalidInputError):
            self._rejected.append(f"ask:{line.key}")

    def _hand_back(self, line: lines.HandBack) -> None:
        try:
            self._partition.hand_back(line.app, line.key, bar_node=line.bar_node)
        except (yk.NotFoundError, yk.InvalidInputError):
            self._rejected.append(f"ask:{line.key}")

    def _explain(self, line: lines.Explain) -> None:
        try:
            self._explained[line.key] = self._partition.explain(line.app, line.key)
        except (yk.NotFoundError, yk.InvalidInputError):
            self._rejected.append(f"ask:{line.key}")

    def _dry_run(self, line: lines.DryRun) -> None:
        try:
            self._dry_runs[line.job] = self._partition.dry_run(
                _as_quantities(line.resources),
                line.count,
                queue=line.queue,
                user=line.user,
                groups=line.groups or (),
                tags=line.tags,
                priority=line.priority,
                node_selector=line.node_selector,
                may_preempt=line.may_preempt,
                estimate_s=line.estimate_ms and line.estimate_ms / 1000,
            )
        except (yk.NotFoundError, yk.InvalidInputError):
            self._rejected.append(f"job:{line.job}")

    def _confirm(self, run: Sequence[lines.Confirm]) -> None:
        unconfirmed = self._unconfirmed[self._partition.name]
        for names_a_key, group in groupby(run, lambda line: line.key is not None):
            if names_a_key:
                rows = [(line.key or "", line.app or "") for line in group]
                for row in rows:
                    unconfirmed.pop(row, None)
                self._confirm_rows(rows)
                continue
            for _ in group:
                self._collect()
                self._confirm_rows(sorted(unconfirmed, key=itemgetter(0)))
                unconfirmed.clear()

    def _confirm_rows(self, rows: Sequence[tuple[str, str]]) -> None:
        self._partition.confirm_many([app for _, app in rows], [key for key, _ in rows])


_BATCHED: dict[type[lines.Line], Callable[[Replayer, Any], None]] = {
    lines.AddNode: Replayer._add_nodes,
    lines.ResizeNode: Replayer._resize_nodes,
    lines.Foreign: Replayer._add_foreigns,
    lines.Ask: Replayer._add_asks,
    lines.Release: Replayer._release,
    lines.Confirm: Replayer._confirm,
}
_SINGLE: dict[type[lines.Line], Callable[[Replayer, Any], None]] = {
    lines.LoadConfig: Replayer._load_config,
    lines.LabelNode: Replayer._change_node,
    lines.DrainNode: Replayer._change_node,
    lines.UndrainNode: Replayer._change_node,
    lines.RemoveNode: Replayer._change_node,
    lines.AddApp: Replayer._add_app,
    lines.RemoveApp: Replayer._remove_app,
    lines.Constrain: Replayer._constrain,
    lines.HandBack: Replayer._hand_back,
    lines.Explain: Replayer._explain,
    lines.DryRun: Replayer._dry_run,
    lines.Checkpoint: Replayer._restore,
    lines.SetClock: Replayer._set_clock,
    lines.UsePartition: Replayer._use_partition,
    lines.Refused: Replayer._note_refusal,
}


def _as_quantities(base_units: Mapping[str, int]) -> dict[str, str | int]:
    return {name: f"{amount}m" if name == "vcore" else amount for name, amount in base_units.items()}


def _usage(queues: yk.Rows[yk.Queue]) -> dict[str, dict[str, int]]:
    table = queues.column("allocated")
    rows = zip(queues.column("path"), queues.column("is_leaf").tolist(), table.values.tolist(), strict=True)
    return {
        path: {name: amount for name, amount in zip(table.names, amounts, strict=True) if amount}
        for path, is_leaf, amounts in rows
        if is_leaf and any(amounts)
    }
