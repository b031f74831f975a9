"""What is simulated, as columns. Every reader produces these, and nothing after them knows a file format."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

import yk
from yk.sim.bounds import MAX_SECONDS
from yk.sim.errors import SimulationError

SECOND_NS = 10**9
NO_ESTIMATE = -1

Integers: TypeAlias = NDArray[np.int64]
# Each label with the values that it may have. Hashable, because jobs share few selectors.
Selector: TypeAlias = tuple[tuple[str, tuple[str, ...]], ...]


class SkippedRow(NamedTuple):
    file: str
    line: int
    reason: str


@dataclass(frozen=True)
class Cluster:
    names: Sequence[str]
    capacity: yk.ResourceTable
    labels: Sequence[dict[str, str]]
    skipped: Sequence[SkippedRow] = ()
    warnings: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.names)


@dataclass(frozen=True)
class Workload:
    """Jobs in the order of their file. A job is `tasks` equal tasks, each of which runs for `duration_ns`."""

    names: Sequence[str]
    submit_ns: Integers
    duration_ns: Integers
    tasks: Integers
    task_size: yk.ResourceTable
    queues: Sequence[str]
    users: Sequence[str]
    groups: Sequence[tuple[str, ...]]
    priority: Integers
    selectors: Sequence[Selector]
    estimate_ns: Integers  # what the scheduler is told of the duration, or `NO_ESTIMATE`
    gang: NDArray[np.bool_]  # all of its tasks start at once, or none
    skipped: Sequence[SkippedRow] = ()
    warnings: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.names)

    def sped_up(self, factor: float) -> Self:
        """The same jobs, with the gaps between their arrivals divided by `factor`."""
        if not 0 < factor < float("inf"):
            raise SimulationError(f"--speedup must be a number above zero, not {factor:g}")
        if factor == 1 or not len(self):
            return self
        first = int(self.submit_ns.min())
        gaps = self.submit_ns - first
        if first + int(gaps.max()) / factor > MAX_SECONDS * SECOND_NS:
            raise SimulationError(f"--speedup {factor:g} puts arrivals past the limit of {MAX_SECONDS:,} s")
        return replace(self, submit_ns=first + np.rint(gaps / factor).astype(np.int64))
