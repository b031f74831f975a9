"""`Scheduler`: the only door to the engine."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar, Self

from yk._codec.checkpoint import VERSION, State, damaged, packed, seal, to_stored_order, unseal
from yk._codec.refusals import MAX_RESOURCES
from yk._core._engine import Engine
from yk._core._records import check_name, check_number
from yk.admission import GroupResolver
from yk.clock import Clock, SystemClock, checked_reader
from yk.config import Config
from yk.config.model import PartitionConfig
from yk.errors import ConfigError, ConfigProblem, InvalidInputError, InvariantError, NotFoundError
from yk.partition import Partition
from yk.partition.base import Setup

MAX_EVENT_CAPACITY = 10_000_000


class Scheduler(Partition):
    """A scheduler for a configuration. Its calls go to the partition `default`, or else to the first in the file.

    `group_resolver` finds the groups of a user who names none. `event_capacity` is the size of each partition's ring
    of events; 0 turns them off. With `strict`, a failed internal check raises `InvariantError`; without, it is logged
    once, repaired where that is safe, and reported by `audit()`.
    """

    # Subclasses in tests and benchmarks turn these, to hold each fast path against its plain counterpart.
    _vectorised: ClassVar[bool] = True
    _exhaustive: ClassVar[bool] = False
    _thin_slices: ClassVar[bool] = False

    def __init__(
        self,
        config: Config | None = None,
        *,
        clock: Clock | None = None,
        group_resolver: GroupResolver | None = None,
        event_capacity: int = 100_000,
        strict: bool = False,
    ) -> None:
        config = Config.default() if config is None else config
        own = _partitions_of(config).get("default") or config.partitions[0]
        self._start(config, own, clock, group_resolver, event_capacity, strict)
        self.reload(config)

    def _start(
        self,
        config: Config,
        own: PartitionConfig,
        clock: Clock | None,
        group_resolver: GroupResolver | None,
        event_capacity: int,
        strict: bool,
    ) -> None:
        now_ns = checked_reader(SystemClock() if clock is None else clock)
        if group_resolver is not None and not callable(group_resolver):
            raise InvalidInputError(f"group_resolver must be callable, not {type(group_resolver).__name__}")
        capacity = check_number(event_capacity, "event_capacity", 0, MAX_EVENT_CAPACITY)
        strict = bool(check_number(strict, "strict", 0, 1))

        self._setup = Setup(
            now_ns, group_resolver, capacity, strict, self._vectorised, self._exhaustive, self._thin_slices
        )
        super().__init__(own, self._setup)
        self._reload_lock = threading.Lock()
        # None stands for the scheduler, since a reference to itself would put off freeing the engine.
        self._by_name: dict[str, Partition | None] = {}
        self._config = config

    @property
    def config(self) -> Config:
        """The configuration in force."""
        return self._config

    def partition(self, name: str) -> Partition:
        """Raises `NotFoundError` if the configuration has no such partition."""
        wanted = check_name(name, "a partition's name").lower()
        partitions = self._by_name
        for known, partition in partitions.items():
            if known.lower() == wanted:
                return partition or self
        raise NotFoundError(f"there is no partition {name!r}; there is {', '.join(partitions)}")

    def reload(self, config: Config) -> None:
        """Apply a new configuration to every partition, or raise and apply none.

        A queue that it leaves out drains: it takes no new application, and goes once empty. A partition that it
        leaves out is emptied at once, and its next `schedule()` lists the releases.
        """
        wanted = _partitions_of(config)
        with self._reload_lock:
            known = {self.name: self, **self._partitions()}
            partitions = {name: known.get(name) or Partition(wanted[name], self._setup) for name in wanted}
            specs = {name: Engine.Spec(wanted[name]) for name in wanted}
            for name, partition in partitions.items():
                if not partition._engine.can_configure(specs[name]):
                    raise _cannot_configure(partition, specs[name])

            for name, partition in partitions.items():
                with partition._admission_lock:
                    if not partition._engine.configure(self._now_ns(), specs[name]):
                        raise _cannot_configure(partition, specs[name])
                    partition._admission.reload(wanted[name])
                    partition._admitted.clear()
                    partition._word_errors_for(wanted[name])
            for name in known.keys() - wanted.keys():
                known[name]._engine.close(self._now_ns())
            self._by_name = {name: None if each is self else each for name, each in partitions.items()}
            self._config = config

    def checkpoint(self) -> bytes:
        """The state of every partition, for `restore`. Events and uncollected decisions are not part of it."""
        return Draft(self).fix()()

    def _partitions(self) -> dict[str, Partition]:
        return {name: partition or self for name, partition in self._by_name.items()}

    @classmethod
    def restore(
        cls,
        checkpoint: bytes,
        *,
        clock: Clock | None = None,
        group_resolver: GroupResolver | None = None,
        event_capacity: int = 100_000,
        strict: bool = False,
    ) -> Self:
        """A scheduler that, given the same input, decides as the one that made the checkpoint would."""
        state = unseal(checkpoint)
        try:
            config = Config.parse(state.config, "its configuration")
            wanted = _partitions_of(config)
        except ConfigError as error:
            raise damaged(error) from None
        if state.partitions.keys() != wanted.keys():
            raise damaged("its partitions are not those of its configuration")
        scheduler = cls.__new__(cls)
        own = wanted.get(state.own_partition) or replace(config.partitions[0], name=state.own_partition)
        scheduler._start(config, own, clock, group_resolver, event_capacity, strict)
        if own.name not in wanted:
            scheduler._engine.configure(0, Engine.Spec(own))
            scheduler._engine.close(0)
        scheduler._by_name = {
            name: None if name == own.name else Partition(wanted[name], scheduler._setup) for name in wanted
        }
        for name, saved in state.partitions.items():
            partition = scheduler._by_name[name] or scheduler
            try:
                texts = saved.texts.decode()
                partition._engine.restore(
                    Engine.Spec(wanted[name]), to_stored_order(saved.numbers), texts, state.version
                )
            except (ValueError, InvariantError) as error:
                raise damaged(error) from None
            partition._admission.inheritance.adopt(saved.departed_queues)
        return scheduler


class Draft:
    """A checkpoint in three steps, of which only the second, which is brief, need keep others out."""

    def __init__(self, scheduler: Scheduler) -> None:
        self.scheduler = scheduler
        self._copies: defaultdict[Partition, Engine.Checkpoint] = defaultdict(Engine.Checkpoint)

    @property
    def size(self) -> int:
        """About how many nodes and asks there are."""
        views = [partition.views() for partition in self.scheduler._partitions().values()]
        return sum(len(each.node_free) + len(each.ask_sizes) for each in views)

    def prepare(self) -> None:
        """Copy most of the state, while it may change. It fires no timer."""
        for partition in self.scheduler._partitions().values():
            partition._engine.catch_up(0, self._copies[partition])

    def fix(self) -> Callable[[], bytes]:
        """The checkpoint is of this moment. Returns what encodes it."""
        scheduler, fixed = self.scheduler, {}
        with scheduler._reload_lock:
            for name, partition in scheduler._partitions().items():
                partition._engine.catch_up(0, copy := self._copies[partition])
                with partition._admission_lock:
                    partition._engine.finish(scheduler._now_ns(), copy)
                    fixed[name] = copy, partition._admission.inheritance.departed()
            config = scheduler.config.text

        def encode() -> bytes:
            states = {name: packed(*copy.take(), departed) for name, (copy, departed) in fixed.items()}
            return seal(State(VERSION, config, scheduler.name, states))

        return encode


def _partitions_of(config: Config) -> dict[str, PartitionConfig]:
    if not isinstance(config, Config):
        raise InvalidInputError(f"expected a yk.Config, such as Config.load(path), not {type(config).__name__}")
    if not config.partitions:
        raise _refusal("it has no partition, so nothing could be scheduled")
    return {partition.name: partition for partition in config.partitions}


def _cannot_configure(partition: Partition, spec: Engine.Spec) -> ConfigError:
    if objection := partition._engine.objection_to_devices(spec):
        return _refusal(f"in partition {partition.name}, {objection}")
    return _refusal(f"partition {partition.name} would have more than {MAX_RESOURCES} resource names")


def _refusal(message: str) -> ConfigError:
    return ConfigError([ConfigProblem("the configuration", None, None, message)])
