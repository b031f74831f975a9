"""The figures of several runs side by side. The first run is the one that the others are measured against."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from yk.sim.summary import Summary


class Unit(Enum):
    SECONDS = auto()
    COUNT = auto()
    RATIO = auto()
    FRACTION = auto()


class Figure(NamedTuple):
    label: str
    unit: Unit
    values: Sequence[float | None]  # for each run; None where it has no such figure
    more_is_better: bool = False


class Section(NamedTuple):
    title: str
    figures: Sequence[Figure]
    left_out: int = 0  # queues


_OVERALL = (
    ("Mean wait", Unit.SECONDS, "mean_wait_s"),
    ("Median wait", Unit.SECONDS, "median_wait_s"),
    ("95% wait", Unit.SECONDS, "p95_wait_s"),
    ("Longest wait", Unit.SECONDS, "max_wait_s"),
    ("Mean bounded slowdown", Unit.RATIO, "mean_bounded_slowdown"),
    ("Makespan", Unit.SECONDS, "makespan_s"),
    ("Never started", Unit.COUNT, "never_started"),
    ("Preemptions", Unit.COUNT, "preemptions"),
    ("Work lost", Unit.SECONDS, "lost_task_s"),
)


def busiest_queues(summaries: Sequence[Summary]) -> list[str]:
    """Every queue of any run, those with the most jobs first."""
    jobs: dict[str, int] = {}
    for summary in summaries:
        for name, queue in summary.queues.items():
            jobs[name] = max(jobs.get(name, 0), queue.jobs)
    return sorted(jobs, key=lambda name: (-jobs[name], name))


def compare(summaries: Sequence[Summary], max_queues: int) -> list[Section]:
    queues = busiest_queues(summaries)

    def waits(title: str, field: str) -> Section:
        figures = [
            Figure(name, Unit.SECONDS, [getattr(each.queues.get(name), field, None) for each in summaries])
            for name in sorted(queues[:max_queues])
        ]
        return Section(title, figures, len(queues) - len(figures))

    overall = [Figure(label, unit, [getattr(each, field) for each in summaries]) for label, unit, field in _OVERALL]
    utilisation = [
        Figure(name, Unit.FRACTION, [each.utilisation[name].mean for each in summaries], more_is_better=True)
        for name in summaries[0].utilisation
    ]
    below = [
        Figure(name, Unit.SECONDS, [each.below_guarantee_s.get(name) for each in summaries])
        for name in sorted({name for each in summaries for name in each.below_guarantee_s})
    ]
    worst = sorted(below, key=lambda figure: -max(value or 0 for value in figure.values))[:max_queues]
    sections = [
        Section("All jobs", overall),
        Section("Mean utilisation", utilisation),
        waits("Median wait by queue", "median_wait_s"),
        waits("95% wait by queue", "p95_wait_s"),
        Section("Time below the guarantee", sorted(worst), len(below) - len(worst)),
    ]
    return [section for section in sections if section.figures]
