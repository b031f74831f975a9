"""What all of a partition's calls share."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from numpy.typing import NDArray

from yk._codec.refusals import error_for
from yk._core._engine import Engine
from yk.admission import Admission, GroupResolver
from yk.config.model import PartitionConfig
from yk.errors import Error

T = TypeVar("T")

# An argument of a batch call: an entry for each row...
Column: TypeAlias = Sequence[T] | NDArray[Any]
# ...or, where allowed, one value for them all.
Each: TypeAlias = T | Sequence[T] | NDArray[Any]

NOW = -1  # the engine's stand-in for a creation time that was not given


class Setup(NamedTuple):
    now_ns: Callable[[], int]
    group_resolver: GroupResolver | None
    event_capacity: int
    strict: bool
    vectorised: bool
    exhaustive: bool
    thin_slices: bool


class PartitionBase:
    def __init__(self, config: PartitionConfig, setup: Setup) -> None:
        self._name = config.name
        self._now_ns = setup.now_ns
        self._word_errors_for(config)
        self._engine = Engine(setup.event_capacity, setup.strict, setup.vectorised, setup.exhaustive, setup.thin_slices)
        self._admission = Admission(config, self._engine.find_queue, self._now_ns, setup.group_resolver)
        # Held from the choice of a queue until the application is in it, so that no reload comes between.
        self._admission_lock = threading.Lock()
        # Most submissions repeat an earlier one. Their queue, user and packed groups, by all that admission was told.
        self._admitted: dict[object, tuple[str, str, bytes]] = {}
        self._undelivered: deque[Any] = deque()  # by a schedule() that was interrupted just as it ended

    def _word_errors_for(self, config: PartitionConfig) -> None:
        """The engine has the last word on both."""
        self._devices, self._levels = frozenset(config.devices), config.topology

    def _refusal_of_job(self, status: int, levels: tuple[str, str], **names: object) -> Error:
        unknown = next((level for level in levels if level and level not in self._levels), None)
        return error_for(status, level=unknown, known=", ".join(self._levels) or "none", **names)

    @property
    def name(self) -> str:
        """The partition's name."""
        return self._name
