"""A scheduler and its rosters, updated by each entry of the log: both live, and when a recovery replays the log."""

import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Self, get_args

import msgspec

import yk
from yk.replay.commands import BY_CALL
from yk.scheduler import Draft
from yk.service.limits import Capped
from yk.service.store import entries
from yk.service.store.entries import BatchCall, Configure, Entry, Pass, SingleCall
from yk.service.store.roster import Finished, Roster
from yk.wire.decisions import Update

_HELD: tuple[Capped, ...] = get_args(Capped)


class Decided(NamedTuple):
    partition: yk.Partition
    update: Update
    owners: dict[str, list[str]]  # its applications, by the clients that added them
    finished: Finished


class _Checkpoint(msgspec.Struct):
    time_ns: int
    scheduler: bytes
    rosters: bytes


class History:
    """Decisions are collected before and after each input, so that a roster sees inputs and decisions in order."""

    def __init__(self, scheduler: yk.Scheduler, clock: yk.ManualClock, rosters: Iterable[Roster] = ()) -> None:
        self.clock = clock
        self.rosters = {roster.partition: roster for roster in rosters}
        self._partitions: dict[str, yk.Partition] = {}
        self._adopt(scheduler)

    @property
    def size(self) -> int:
        """How many things a checkpoint would hold."""
        return sum(roster.held(what) for roster in self.rosters.values() for what in _HELD)

    def follow(self, entry: Entry, outcome: Any) -> list[Decided]:
        """Update the rosters for an entry.

        `outcome` is a call's result, a pass's decisions, or the reloaded scheduler.
        """
        if isinstance(entry, Configure):
            return self._adopt(outcome)
        partition, roster = self._partitions[entry.partition], self.rosters[entry.partition]
        if isinstance(entry, Pass):
            return [self._note(partition, outcome)]
        if isinstance(entry, BatchCall):
            roster.note_batch(entry)
        elif entry.call != "add_application":
            roster.note_call(entry)
        elif outcome is not None:
            user = entry.line.user or partition.application(entry.line.app).user
            roster.admit(entry.line.app, outcome, user, entry.owner)
        decided = self._note(partition, partition.schedule(max_steps=0))
        if entry.call == "remove_application" and isinstance(entry, SingleCall):
            roster.dismiss(entry.line.app)
        return [decided]

    def _note(self, partition: yk.Partition, decisions: yk.Decisions) -> Decided:
        roster, lists = (
            self.rosters[partition.name],
            (decisions.allocations, decisions.releases, decisions.state_changes),
        )
        update, owners = Update(partition.name, self.clock.now_ns(), *lists), {}
        if update.size:
            owners = roster.owners_in(update)
            roster.note_decisions(update)
        finished, roster.finished = roster.finished, []
        return Decided(partition, update, owners, finished)

    def _adopt(self, scheduler: yk.Scheduler) -> list[Decided]:
        """Take on the scheduler's partitions. The tasks of one that a reload or reset has removed are released."""
        partitions = {config.name: scheduler.partition(config.name) for config in scheduler.config.partitions}
        decided = []
        for name, partition in self._partitions.items():
            if partitions.get(name) is not partition:
                for app in self.rosters[name].applications:
                    partition.remove_application(app)
                decided.append(self._note(partition, partition.schedule(max_steps=0)))
                del self.rosters[name]
        self.rosters = {name: self.rosters.get(name) or Roster(name) for name in partitions}
        self.scheduler, self._partitions = scheduler, partitions
        return decided

    def fix(self, draft: Draft) -> Callable[[], bytes]:
        """Fix a checkpoint at this moment, and return what encodes it. Collect the scheduler's decisions first."""
        time_ns, encode, rosters = self.clock.now_ns(), draft.fix(), entries.encode(list(self.rosters.values()))
        return lambda: entries.encode(_Checkpoint(time_ns, encode(), zlib.compress(rosters, 1)))

    @classmethod
    def restore(cls, checkpoint: bytes, options: Mapping[str, Any]) -> Self:
        """`options` are the scheduler's. Raises `ValueError`, or `zlib.error`."""
        saved = msgspec.msgpack.decode(checkpoint, type=_Checkpoint)
        clock = yk.ManualClock(saved.time_ns)
        rosters = msgspec.msgpack.decode(zlib.decompress(saved.rosters), type=list[Roster])
        return cls(yk.Scheduler.restore(saved.scheduler, clock=clock, **options), clock, rosters)

    def repeat(self, encoded: bytes, options: Mapping[str, Any]) -> bool:
        """Carry a stored entry out again. False if it now leads to other decisions."""
        entry = entries.decode(encoded)
        self.clock.advance_to(entry.time_ns)
        return digest_of(self.follow(entry, self._carry_out(entry, options))) == entry.digest

    def _carry_out(self, entry: Entry, options: Mapping[str, Any]) -> object:
        if isinstance(entry, Configure):
            if entry.reset:
                return yk.Scheduler(yk.Config.parse(entry.yaml), clock=self.clock, **options)
            self.scheduler.reload(yk.Config.parse(entry.yaml))
            return self.scheduler
        partition = self._partitions[entry.partition]
        if isinstance(entry, Pass):
            return partition._repeat_pass(entry.cut) if entry.cut else partition.schedule(max_steps=entry.max_steps)
        command = BY_CALL[entry.call]
        if isinstance(entry, BatchCall):
            for refusal in command.call_with(partition, entry.fields):
                raise refusal.error
            return None
        entry.line = msgspec.convert(entry.line, command.kind)
        arguments, named = command.arguments(entry.line)
        with suppress(yk.ApplicationRejectedError):  # the partition keeps a record of it
            return getattr(partition, command.call)(*arguments, **named)
        return None


def digest_of(decided: Iterable[Decided]) -> int:
    """A checksum of decisions. It covers only the fields that every version of yk has."""
    digest = 0
    for each in decided:
        for rows, fields in zip(
            each.update.lists, (("app", "key", "node"), ("app", "key"), ("app", "state")), strict=True
        ):
            if rows:
                digest = zlib.crc32(entries.encode([rows.column(field) for field in fields]), digest)
    return digest
