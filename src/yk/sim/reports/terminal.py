"""The summary for a person at a terminal."""

import sys
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from yk.sim.reports import printable
from yk.sim.summary import StuckJob, Summary, Waits

_MAX_QUEUES = 20
_MAX_REASONS = 8
_MAX_NAME_LENGTH = 60
_BARS, _ASCII_BARS = " ▁▂▃▄▅▆▇█", " .,:-=+*#"


def print_summary(summary: Summary) -> None:
    console = Console()

    def say(text: str = "", style: str = "") -> None:
        console.print(Text(_shown(text), style), soft_wrap=True)

    jobs, tasks = _count(summary.jobs, "job"), _count(summary.tasks, "task")
    say(f"{jobs} ({tasks}) on {_count(summary.nodes, 'node')}, over {_time(summary.makespan_s)}", "bold")
    rows = _count(summary.skipped, "row")
    say(f"{summary.started:,} started, {summary.never_started:,} never started, {rows} skipped")
    say()
    console.print(_waits_table(summary))
    if len(summary.queues) > _MAX_QUEUES:
        say(f"These are the {_MAX_QUEUES} busiest of {len(summary.queues):,} queues; --json has them all.")
    say()
    console.print(_utilisation_table(summary, _ASCII_BARS if console.options.ascii_only else _BARS))
    say()
    if summary.preemptions:
        say(f"Preempted: {_count(summary.preemptions, 'task')}, which lost {_time(summary.lost_task_s)} of work in all")
    for title, lines in (
        ("Never started", _by_reason(summary.never_started_jobs)),
        ("Left unfinished", _by_reason(summary.unfinished_jobs)),
        ("Skipped", [f"{row.file}:{row.line}: {row.reason}" for row in summary.skipped_rows]),
    ):
        if lines:
            say(title, "bold yellow")
            for line in lines[:_MAX_REASONS]:
                say(f"  {line}")
            if len(lines) > _MAX_REASONS:
                say(f"  and {len(lines) - _MAX_REASONS:,} more; --json has them all")
    decisions, timing = _count(summary.allocations + summary.preemptions, "decision"), summary.timing
    say(
        f"Simulated in {timing.wall_s:.2f} s; the scheduler made {decisions} at {timing.decisions_per_s:,} a second",
        "dim",
    )


def _waits_table(summary: Summary) -> Table:
    table = _table("Wait by queue", "Jobs", "Mean", "Median", "95%", "Longest", "Preempted")

    def add(name: str, waits: Waits, preemptions: int, style: str = "") -> None:
        times = (waits.mean_wait_s, waits.median_wait_s, waits.p95_wait_s, waits.max_wait_s)
        table.add_row(Text(_short(name)), f"{waits.jobs:,}", *map(_time, times), f"{preemptions:,}", style=style)

    for name in sorted(sorted(summary.queues, key=lambda name: -summary.queues[name].jobs)[:_MAX_QUEUES]):
        add(name, summary.queues[name], summary.queues[name].preemptions)
    add("all", summary, summary.preemptions, "bold")
    return table


def _utilisation_table(summary: Summary, bars: str) -> Table:
    table = _table("Utilisation", "Mean", "Peak")
    table.add_column("Over time", style="cyan", no_wrap=True, overflow="crop")
    for name, use in summary.utilisation.items():
        timeline = "".join(bars[max(round(level * (len(bars) - 1)), level > 0)] for level in use.timeline)
        table.add_row(Text(_short(name)), f"{use.mean:.1%}", f"{use.peak:.1%}", Text(timeline))
    return table


def _table(title: str, *figures: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(title, overflow="fold")
    for heading in figures:
        table.add_column(heading, justify="right", overflow="fold")
    return table


def _by_reason(jobs: Sequence[StuckJob]) -> list[str]:
    names: dict[str, list[str]] = {}
    for job in jobs:
        names.setdefault(job.reason, []).append(job.job)
    return [
        f"{_short(first)}{f' and {len(others):,} more' if others else ''}: {reason}"
        for reason, (first, *others) in sorted(names.items(), key=lambda item: -len(item[1]))
    ]


def _short(name: str) -> str:
    return _shown(name if len(name) <= _MAX_NAME_LENGTH else name[: _MAX_NAME_LENGTH - 3] + "...")


def _shown(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _time(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if seconds < 59.5:
        return f"{round(seconds, 1 if seconds < 10 else 0):g}s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    return f"{days:,}d {hours:02}h" if days else f"{hours}h {minutes:02}m" if hours else f"{minutes}m {seconds:02}s"
