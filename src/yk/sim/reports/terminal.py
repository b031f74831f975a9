"""The summary for a person at a terminal."""

import sys
from collections.abc import Sequence
from functools import partial

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from yk.sim.comparison import compare
from yk.sim.reports import printable
from yk.sim.reports.wording import change, counted, duration, problems, shortened, spelt, workload_line
from yk.sim.summary import Summary, Waits

_MAX_QUEUES = 20
_MAX_REASONS = 8
_BARS, _ASCII_BARS = " ▁▂▃▄▅▆▇█", " .,:-=+*#"


def print_summary(summary: Summary) -> None:
    console = Console()
    say = partial(_say, console)
    say(f"{workload_line(summary)}, over {duration(summary.makespan_s)}", "bold")
    rows = counted(summary.skipped, "row")
    say(f"{summary.started:,} started, {summary.never_started:,} never started, {rows} skipped")
    say()
    console.print(_waits_table(summary))
    if len(summary.queues) > _MAX_QUEUES:
        say(f"These are the {_MAX_QUEUES} busiest of {len(summary.queues):,} queues; --json has them all.")
    say()
    console.print(_utilisation_table(summary, _ASCII_BARS if console.options.ascii_only else _BARS))
    say()
    if summary.mean_bounded_slowdown is not None:
        say(f"Mean bounded slowdown: {summary.mean_bounded_slowdown:,.1f}")
    if summary.preemptions:
        lost = duration(summary.lost_task_s)
        say(f"Preempted: {counted(summary.preemptions, 'task')}, which lost {lost} of work in all")
    _print_problems(console, [summary], [""])
    decisions, timing = counted(summary.allocations + summary.preemptions, "decision"), summary.timing
    say(
        f"Simulated in {timing.wall_s:.2f} s; the scheduler made {decisions} at {timing.decisions_per_s:,} a second",
        "dim",
    )


def print_comparison(summaries: Sequence[Summary], names: Sequence[str]) -> None:
    console = Console()
    _say(console, f"{workload_line(summaries[0])}; {counted(summaries[0].skipped, 'row')} skipped", "bold")
    _say(console, f"Changes are measured against {names[0]}")
    _say(console)
    table = _table("")
    for run, name in enumerate(names):
        table.add_column(Text(_short(name)), justify="right", overflow="fold")
        if run:
            table.add_column(overflow="fold")
    for section in compare(summaries, _MAX_QUEUES):
        if table.rows:
            table.add_row()
        table.add_row(section.title, style="bold")
        for figure in section.figures:
            cells = [Text(f"  {_short(figure.label)}")]
            for run, value in enumerate(figure.values):
                cells.append(Text(spelt(value, figure.unit)))
                if run:
                    text, better = change(figure, run)
                    cells.append(Text(text, "green" if better else "red"))
            table.add_row(*cells)
        if section.left_out:
            table.add_row(f"  and {section.left_out:,} more in --json", style="dim")
    console.print(table)
    _say(console)
    _print_problems(console, summaries, names)


def _print_problems(console: Console, summaries: Sequence[Summary], names: Sequence[str]) -> None:
    for title, lines in problems(summaries, names):
        _say(console, title, "bold yellow")
        for line in lines[:_MAX_REASONS]:
            _say(console, f"  {line}")
        if len(lines) > _MAX_REASONS:
            _say(console, f"  and {len(lines) - _MAX_REASONS:,} more; --json has them all")


def _say(console: Console, text: str = "", style: str = "") -> None:
    console.print(Text(_shown(text), style), soft_wrap=True)


def _waits_table(summary: Summary) -> Table:
    table = _table("Wait by queue", "Jobs", "Mean", "Median", "95%", "Longest", "Preempted")

    def add(name: str, waits: Waits, preemptions: int, style: str = "") -> None:
        times = (waits.mean_wait_s, waits.median_wait_s, waits.p95_wait_s, waits.max_wait_s)
        table.add_row(Text(_short(name)), f"{waits.jobs:,}", *map(duration, times), f"{preemptions:,}", style=style)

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


def _short(name: str) -> str:
    return _shown(shortened(name))


def _shown(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)
