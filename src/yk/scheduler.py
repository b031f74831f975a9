"""`Scheduler`: the only door to the engine."""

import threading
from typing import ClassVar

from yk._core._engine import Engine
from yk._core._records import check_name, check_number
from yk._refusals import MAX_RESOURCES
from yk.admission import GroupResolver
from yk.clock import MAX_TIME_NS, Clock, SystemClock
from yk.config import Config
from yk.config.model import PartitionConfig
from yk.errors import ConfigError, ConfigProblem, InvalidInputError, NotFoundError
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
        partitions = _partitions_of(config)
        clock = SystemClock() if clock is None else clock
        if not callable(getattr(clock, "now_ns", None)):
            raise InvalidInputError("a clock needs a method now_ns()")
        check_number(clock.now_ns(), "the clock's now_ns()", 0, MAX_TIME_NS)
        if group_resolver is not None and not callable(group_resolver):
            raise InvalidInputError(f"group_resolver must be callable, not {type(group_resolver).__name__}")
        capacity = check_number(event_capacity, "event_capacity", 0, MAX_EVENT_CAPACITY)

        self._setup = Setup(clock, group_resolver, capacity, bool(strict), self._vectorised, self._exhaustive)
        super().__init__(partitions.get("default") or config.partitions[0], self._setup)
        self._reload_lock = threading.Lock()
        # The default partition is not listed, since a reference to itself would put off freeing the engine.
        self._others: dict[str, Partition] = {}
        self._config = config
        self.reload(config)

    @property
    def config(self) -> Config:
        """The configuration in force."""
        return self._config

    def partition(self, name: str) -> Partition:
        """Raises `NotFoundError` if the configuration has no such partition."""
        wanted = check_name(name, "a partition's name").lower()
        with self._reload_lock:
            names = [partition.name for partition in self._config.partitions]
            if wanted not in names:
                raise NotFoundError(f"there is no partition {name!r}; there is {', '.join(names)}")
            return self._others.get(wanted, self)

    def reload(self, config: Config) -> None:
        """Apply a new configuration to every partition, or raise and apply none.

        A queue that it leaves out drains: it takes no new application, and goes once empty. A partition that it
        leaves out is emptied at once, and its next `schedule()` lists the releases.
        """
        wanted = _partitions_of(config)
        with self._reload_lock:
            known: dict[str, Partition] = {self.name: self, **self._others}
            partitions = {name: known.get(name) or Partition(wanted[name], self._setup) for name in wanted}
            specs = {name: Engine.Spec(wanted[name]) for name in wanted}
            for name, partition in partitions.items():
                if not partition._engine.can_configure(specs[name]):
                    raise _too_many_resources(name)

            for name, partition in partitions.items():
                with partition._admission_lock:
                    if not partition._engine.configure(self._now_ns(), specs[name]):
                        raise _too_many_resources(name)
                    partition._admission.reload(wanted[name])
            for name in known.keys() - wanted.keys():
                known[name]._engine.close(self._now_ns())
            self._others = {name: partition for name, partition in partitions.items() if partition is not self}
            self._config = config


def _partitions_of(config: Config) -> dict[str, PartitionConfig]:
    if not isinstance(config, Config):
        raise InvalidInputError(f"expected a yk.Config, such as Config.load(path), not {type(config).__name__}")
    if not config.partitions:
        raise _refusal("it has no partition, so nothing could be scheduled")
    return {partition.name: partition for partition in config.partitions}


def _too_many_resources(partition: str) -> ConfigError:
    return _refusal(f"partition {partition} would have more than {MAX_RESOURCES} resource names")


def _refusal(message: str) -> ConfigError:
    return ConfigError([ConfigProblem("the configuration", None, None, message)])
