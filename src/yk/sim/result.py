"""What happened in one simulation, as columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yk.sim.model import Cluster, Integers, Workload

NEVER = -1


class Cause(StrEnum):
    NO_NODE = "no_node"
    QUEUE_MAXIMUM = "queue_maximum"
    USER_LIMIT = "user_limit"
    REFUSED = "refused"
    LEFT_WAITING = "left_waiting"


class Obstacle(NamedTuple):
    cause: Cause
    reason: str


@dataclass(frozen=True)
class Placements:
    """A row for each stay of a task on a node, in the order of the decisions. A preempted task has several."""

    job: Integers
    node: Sequence[str]
    start_ns: Integers
    end_ns: Integers
    preempted: NDArray[np.bool_]


@dataclass(frozen=True)
class Result:
    cluster: Cluster
    workload: Workload
    queues: Sequence[str]  # where each job was admitted; empty if it was refused
    placements: Placements
    obstacles: Mapping[int, Obstacle]  # for each job that did not run to its end
    warnings: Sequence[str]
    schedule_calls: int
    schedule_s: float
    wall_s: float

    @cached_property
    def start_ns(self) -> Integers:
        """When each job's first task started, or `NEVER`."""
        starts = np.full(len(self.workload), NEVER, np.int64)
        jobs, first_rows = np.unique(self.placements.job, return_index=True)
        starts[jobs] = self.placements.start_ns[first_rows]
        return starts

    @cached_property
    def finish_ns(self) -> Integers:
        """When each job's last task ended, or `NEVER`."""
        finishes = np.full(len(self.workload), NEVER, np.int64)
        np.maximum.at(finishes, self.placements.job, self.placements.end_ns)
        finishes[list(self.obstacles)] = NEVER
        return finishes

    @cached_property
    def preemptions(self) -> Integers:
        """How many tasks each job lost."""
        return np.bincount(self.placements.job[self.placements.preempted], minlength=len(self.workload))
