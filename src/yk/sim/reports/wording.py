"""Figures and reasons in words, for the terminal and the page alike."""

from collections.abc import Sequence

from yk.sim.comparison import Figure, Unit
from yk.sim.reports import printable
from yk.sim.summary import Skipped, StuckJob, Summary


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if seconds < 59.5:
        return f"{round(seconds, 1 if seconds < 10 else 0):g}s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    return f"{days:,}d {hours:02}h" if days else f"{hours}h {minutes:02}m" if hours else f"{minutes}m {seconds:02}s"


def shortened(name: str, length: int = 60) -> str:
    """Cut in the middle, since paths tend to differ at the end."""
    half = (length - 3) // 2
    return printable(name if len(name) <= length else f"{name[:half]}...{name[-half:]}")


def workload_line(summary: Summary) -> str:
    return f"{counted(summary.jobs, 'job')} ({counted(summary.tasks, 'task')}) on {counted(summary.nodes, 'node')}"


def spelt(value: float | None, unit: Unit) -> str:
    if value is None or unit is Unit.SECONDS:
        return duration(value)
    return format(value, {Unit.COUNT: ",.0f", Unit.RATIO: ",.1f", Unit.FRACTION: ".1%"}[unit])


def change(figure: Figure, run: int) -> tuple[str, bool]:
    """How the run differs from the first, and whether for the better. Empty if too little to show."""
    base, value = figure.values[0], figure.values[run]
    if base is None or value is None or spelt(base, figure.unit) == spelt(value, figure.unit):
        return "", False
    if figure.unit is Unit.FRACTION:
        text = f"{(value - base) * 100:+.1f} pt"
    elif figure.unit is Unit.COUNT or not base:
        text = ("+" if value > base else "-") + spelt(abs(value - base), figure.unit)
    elif value >= 10 * base:
        text = f"x{value / base:,.0f}"
    else:
        ratio = value / base - 1
        is_fine = abs(ratio) < 0.1 or -1 < ratio < -0.99  # whole percents would show no change, or nothing left
        text = f"{ratio:+.1%}" if is_fine else f"{ratio:+.0%}"
    if text[1:] in ("0.0 pt", "0.0%"):
        return "", False
    return text, (value > base) == figure.more_is_better


def stuck_lines(jobs: Sequence[StuckJob]) -> list[str]:
    """A line for each reason, the commonest first."""
    names: dict[str, list[str]] = {}
    for job in jobs:
        names.setdefault(job.reason, []).append(job.job)
    return [
        f"{shortened(first)}{f' and {len(others):,} more' if others else ''}: {reason}"
        for reason, (first, *others) in sorted(names.items(), key=lambda item: -len(item[1]))
    ]


def skipped_lines(rows: Sequence[Skipped]) -> list[str]:
    lines: dict[tuple[str, str], list[int]] = {}
    for row in rows:
        lines.setdefault((row.file, row.reason), []).append(row.line)
    return [
        f"{file}:{first}{f' and {len(others):,} more' if others else ''}: {reason}"
        for (file, reason), (first, *others) in sorted(lines.items(), key=lambda item: -len(item[1]))
    ]


def problems(summaries: Sequence[Summary], names: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Titled lists of the jobs and rows that the figures leave out. What all runs share is listed once."""
    lists = []
    for title, by_run in (
        ("Never started", [stuck_lines(summary.never_started_jobs) for summary in summaries]),
        ("Left unfinished", [stuck_lines(summary.unfinished_jobs) for summary in summaries]),
    ):
        if all(lines == by_run[0] for lines in by_run):
            lists.append((title, by_run[0]))
        else:
            lists += [(f"{title} under {name}", lines) for name, lines in zip(names, by_run, strict=True)]
    lists.append(("Skipped", skipped_lines(summaries[0].skipped_rows)))
    return [(title, lines) for title, lines in lists if lines]


def warnings_of(summaries: Sequence[Summary], names: Sequence[str]) -> list[str]:
    """Each once, with its run's name unless every run has it."""
    shared = set.intersection(*(set(summary.warnings) for summary in summaries))
    lines = (
        warning if warning in shared else f"{name}: {warning}"
        for name, summary in zip(names, summaries, strict=True)
        for warning in summary.warnings
    )
    return list(dict.fromkeys(lines))
