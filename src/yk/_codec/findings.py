"""What the engine finds when asked why. engine/inspect/findings.hpp has a type of the same name and fields for each."""

from enum import IntEnum
from typing import TypeAlias

from msgspec import Struct

Cells: TypeAlias = list[int]  # in base units, by resource column
Verdict = IntEnum(
    "Verdict", "PLANNED NOT_ALLOWED DONE LIMIT DISABLED NO_GUARANTEE NO_VICTIMS TOO_YOUNG OUT_OF_BUDGET", start=0
)


class Finding(Struct, array_like=True, tag=True): ...


class Task(Finding):
    app: str
    key: str
    queue: str
    node: str


class Placeholder(Task): ...


class SwapAhead(Task): ...


class Unconfirmed(Task): ...


class Behind(Task): ...


class Resubmit(Task): ...


class Relax(Task): ...


class HoldInTheWay(Finding):
    task: Task
    start_ns: int | None
    by_backfill: bool  # else it is the native policy's


class Paused(Finding):
    app: str


class Backoff(Finding):
    queue: str
    until_ns: int
    threshold_needed: int | None


class QuotaOwner(Finding):
    queue: str
    user: str | None
    group: str | None


class ApplicationCap(Finding):
    holder: QuotaOwner
    most: int
    running: int


class OverQuota(Finding):
    holder: QuotaOwner
    maximum: Cells
    used: Cells


class QuotaKept(Finding):
    holder: QuotaOwner
    task: Task  # for which its room is kept
    maximum: Cells
    spoken_for: Cells  # used or kept


class BehindInShare(Finding):
    holder: QuotaOwner  # who is ahead
    half_life_ns: int


class OutOfBudget(Finding):
    queue: str


class GangIncomplete(Finding):
    app: str
    missing: int
    unasked: Cells  # of its placeholders' total


class ClusterFull(Finding):
    lack: Cells


class UnknownResource(Finding):
    name: str


class NoNode(Finding):
    left_over: int
    required_node: str
    required_node_exists: bool
    lacking: Cells
    total: int
    unmatched: int
    drained: int
    short_of_room: int
    too_small: int
    reserved: int
    ruled_out: dict[str, int]
    reservations: list[Task]
    fragmented: int
    unhealthy: int


class NoLevel(Finding):
    level: str


class NoDomain(Finding):
    level: str
    labels: list[str]
    has_domains: bool
    is_own: bool
    best: str | None
    room: int


class Part(IntEnum):
    NODES = 0
    PREEMPTION = 1
    START = 2
    RELEASES = 3


class LeftOut(Finding):
    part: Part


class Undrain(Finding):
    node: str


class Repair(Finding):
    node: str
    devices: dict[str, tuple[int, ...]]


class Resize(Finding):
    node: str
    capacity: Cells
    growth: Cells


class AddNodes(Finding):
    count: int
    capacity: Cells
    name: str
    labels: list[tuple[str, str]]
    to_suit: Task | None


class Preemption(Finding):
    verdict: Verdict
    may_preempt: bool
    victims: list[Task]
    landings: list[Task]
    time_ns: int | None


OnOthers: TypeAlias = Placeholder | SwapAhead | Unconfirmed | Behind | HoldInTheWay | GangIncomplete | Paused
OnQuotas: TypeAlias = Backoff | ApplicationCap | OverQuota
OnShares: TypeAlias = QuotaKept | BehindInShare | OutOfBudget
OnTopology: TypeAlias = NoLevel | NoDomain
OnNodes: TypeAlias = ClusterFull | UnknownResource | NoNode | Undrain | Repair | Resize | AddNodes | Resubmit | Relax


class Assessment(Finding):
    state: int
    node: str | None
    reserved_node: str | None
    gang_size: int
    size: Cells
    findings: list[OnOthers | OnQuotas | OnShares | OnTopology | OnNodes | LeftOut]
    placements: list[Task]
    preemption: Preemption | None
    start_ns: int | None
    rivals: int
