"""The figures of a result. `--json` prints a `Summary` as it stands."""

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict
from numpy.typing import NDArray

from yk.sim.guarantees import time_below_guarantee_ns
from yk.sim.model import SECOND_NS
from yk.sim.result import NEVER, Cause, Result

_TIMELINE_SLICES = 40
_SLOWDOWN_FLOOR_S = 10  # so that jobs of a second or two do not swamp the mean


class Waits(Struct, kw_only=True):
    """From a job's submission to the start of its first task, over the jobs that started; None if none did."""

    jobs: int
    started: int
    never_started: int
    mean_wait_s: float | None
    median_wait_s: float | None
    p95_wait_s: float | None
    max_wait_s: float | None
    mean_bounded_slowdown: float | None


class QueueSummary(Waits):
    tasks: int
    preemptions: int


class Utilisation(Struct):
    """Fractions of the cluster's capacity, from the first submission to the end of the last task."""

    mean: float
    peak: float
    timeline: list[float]  # the mean in each of equal slices


class StuckJob(Struct):
    job: str
    cause: Cause
    reason: str


class Skipped(Struct):
    file: str
    line: int
    reason: str


class Timing(Struct):
    """Real time: the only figures that differ between two runs."""

    wall_s: float
    schedule_s: float
    decisions_per_s: int


class Summary(Waits):
    nodes: int
    skipped: int
    tasks: int
    allocations: int
    preemptions: int
    makespan_s: float
    lost_task_s: float
    lost_resource_s: dict[str, float]
    below_guarantee_s: dict[str, float]
    utilisation: dict[str, Utilisation]
    queues: dict[str, QueueSummary]
    never_started_jobs: list[StuckJob]
    unfinished_jobs: list[StuckJob]  # started, then left with tasks waiting
    skipped_rows: list[Skipped]
    warnings: list[str]
    timing: Timing


def summarise(result: Result) -> Summary:
    workload, placements = result.workload, result.placements
    started = result.start_ns != NEVER
    run_s = workload.duration_ns / SECOND_NS
    slowdowns = np.maximum(1, (result.wait_s + run_s) / np.maximum(run_s, _SLOWDOWN_FLOOR_S))
    first_ns, last_ns = result.span_ns

    lost_s = (placements.end_ns - placements.start_ns)[placements.preempted] / SECOND_NS
    lost_amounts = lost_s @ workload.task_size.values[placements.job[placements.preempted]]
    stuck = {job: StuckJob(workload.names[job], *obstacle) for job, obstacle in result.obstacles.items()}
    skipped = [Skipped(*row) for row in (*result.cluster.skipped, *workload.skipped)]
    decisions = len(placements.job) + len(lost_s)
    return Summary(
        **asdict(_waits(result.wait_s, slowdowns)),
        nodes=len(result.cluster),
        skipped=len(skipped),
        tasks=int(workload.tasks.sum()),
        allocations=len(placements.job),
        preemptions=len(lost_s),
        makespan_s=_rounded((last_ns - first_ns) / SECOND_NS),
        lost_task_s=_rounded(lost_s.sum()),
        lost_resource_s={
            name: _rounded(amount / 1000 if name == "vcore" else amount)
            for name, amount in zip(workload.task_size.names, lost_amounts.tolist(), strict=True)
            if amount
        },
        below_guarantee_s={queue: _rounded(ns / SECOND_NS) for queue, ns in time_below_guarantee_ns(result).items()},
        utilisation=utilisation_of(result),
        queues=_queues(result, slowdowns),
        never_started_jobs=[entry for job, entry in stuck.items() if not started[job]],
        unfinished_jobs=[entry for job, entry in stuck.items() if started[job]],
        skipped_rows=skipped,
        warnings=[*result.cluster.warnings, *workload.warnings, *result.warnings],
        timing=Timing(
            _rounded(result.wall_s), _rounded(result.schedule_s), round(decisions / (result.schedule_s or 1))
        ),
    )


def _waits(waits_s: NDArray[np.float64], slowdowns: NDArray[np.float64]) -> Waits:
    known = np.sort(waits_s[~np.isnan(waits_s)])

    def percentile(fraction: float) -> float | None:
        ranks = np.arange(len(known))
        return _rounded(np.interp(fraction * ranks[-1], ranks, known)) if len(known) else None

    return Waits(
        jobs=len(waits_s),
        started=len(known),
        never_started=len(waits_s) - len(known),
        mean_wait_s=_rounded(known.mean()) if len(known) else None,
        median_wait_s=percentile(0.5),
        p95_wait_s=percentile(0.95),
        max_wait_s=percentile(1),
        mean_bounded_slowdown=_rounded(float(np.nanmean(slowdowns))) if len(known) else None,
    )


def _queues(result: Result, slowdowns: NDArray[np.float64]) -> dict[str, QueueSummary]:
    return {
        queue: QueueSummary(
            **asdict(_waits(result.wait_s[jobs], slowdowns[jobs])),
            tasks=int(result.workload.tasks[jobs].sum()),
            preemptions=int(result.preemptions[jobs].sum()),
        )
        for queue, jobs in result.jobs_by_queue.items()
    }


def utilisation_of(result: Result, count: int = _TIMELINE_SLICES) -> dict[str, Utilisation]:
    """With timelines of `count` slices."""
    first_ns, last_ns = result.span_ns
    span_ns = last_ns - first_ns
    placements, sizes, capacity = result.placements, result.workload.task_size, result.cluster.capacity
    times, instant = np.unique(np.concatenate([placements.start_ns, placements.end_ns]), return_inverse=True)
    elapsed = (times - first_ns) / (span_ns or 1)
    utilisation = {}
    for name in sorted(capacity.names, key=lambda name: (name != "vcore", name != "memory", name)):
        total = capacity[name].sum(dtype=np.float64)
        if not total:
            continue
        if name not in sizes.names or not span_ns:
            utilisation[name] = Utilisation(0.0, 0.0, [0.0] * count)
            continue
        amounts = sizes[name][placements.job].astype(np.float64)
        level = np.bincount(instant, np.concatenate([amounts, -amounts])).cumsum() / total
        area = np.concatenate([[0], (level[:-1] * np.diff(elapsed)).cumsum()])
        slices = np.diff(np.interp(np.linspace(0, 1, count + 1), elapsed, area)) * count
        utilisation[name] = Utilisation(_rounded(area[-1]), _rounded(level.max()), list(map(_rounded, slices)))
    return utilisation


def _rounded(number: float) -> float:
    return round(float(number), 6) + 0.0  # the sum turns -0.0 into 0.0
