"""The report's charts, drawn by matplotlib as SVG."""

import io
import math
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator, PercentFormatter, StrMethodFormatter

from yk.sim.comparison import busiest_queues
from yk.sim.model import SECOND_NS
from yk.sim.reports.wording import duration, shortened
from yk.sim.runs import Run
from yk.sim.summary import utilisation_of

# Okabe and Ito's, which colour-blind readers can tell apart: one for each of the most runs there may be.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#444444", "#b5a800")

_WIDTH = 10.5
_MAX_QUEUES, _MAX_RESOURCES, _SLICES = 15, 6, 90
_DAY_S = 86400
_WAIT_TICKS = {0: "0", 10: "10 s", 60: "1 min", 600: "10 min", 3600: "1 h", 6 * 3600: "6 h", _DAY_S: "1 d"} | {
    days * _DAY_S: f"{days:,} d" for days in (7, 30, 365, 3650)
}
_STYLE = {
    "text.parse_math": False,  # a `$` in a name is a dollar
    "svg.fonttype": "none",  # text stays text, in the browser's fonts
    "svg.hashsalt": "yk",  # equal runs give equal pages
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#aab2bd",
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "#e8ebef",
    "xtick.color": "#aab2bd",
    "ytick.color": "#aab2bd",
    "xtick.labelcolor": "#39424e",
    "ytick.labelcolor": "#39424e",
    "lines.linewidth": 1.6,
}


class Chart(NamedTuple):
    title: str
    caption: str
    svg: str


def draw_charts(runs: Sequence[Run]) -> list[Chart]:
    """There are none if no job started."""
    if not any(run.summary.started for run in runs):
        return []
    queues = busiest_queues([run.summary for run in runs])
    which = f" in the {_MAX_QUEUES} busiest of {len(queues):,} queues" if len(queues) > _MAX_QUEUES else ""
    plans: list[tuple[str, str, Callable[[Sequence[Run]], Figure]]] = [
        ("Waits by queue", f"From a job's submission to the start of its first task{which}.", _waits_by_queue),
        ("How long jobs waited", "The share of the started jobs that waited no longer than this.", _wait_shares),
        ("Utilisation", "The share of the cluster's capacity in use.", _utilisation),
        ("Backlog", "The mean number of tasks waiting to start.", _backlog),
    ]
    # "default" sets aside the user's matplotlibrc, which could send names through TeX.
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # the browser does
        return [Chart(title, caption, _svg(draw(runs))) for title, caption, draw in plans]


def _svg(figure: Figure) -> str:
    drawn = io.StringIO()
    figure.savefig(drawn, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + drawn.getvalue().partition("<svg")[2]


def _figure(height: float) -> Figure:
    return Figure((_WIDTH, height), layout="constrained")


def _waits_by_queue(runs: Sequence[Run]) -> Figure:
    queues = sorted(busiest_queues([run.summary for run in runs])[:_MAX_QUEUES])
    figure = _figure(0.8 + len(queues) * (0.14 + 0.19 * len(runs)))
    panels = figure.subplots(1, 2, sharey=True, squeeze=False)[0]
    rows, thickness = np.arange(len(queues)), 0.78 / len(runs)
    for axes, title, field in zip(panels, ("Median", "95th percentile"), ("median_wait_s", "p95_wait_s"), strict=True):
        waits = [[getattr(run.summary.queues.get(queue), field, None) for queue in queues] for run in runs]
        longest_s = max(wait or 0 for each in waits for wait in each) or 1
        unit, unit_s = _time_unit(longest_s)
        for index, (each, colour) in enumerate(zip(waits, COLOURS, strict=False)):
            places = rows + (index - (len(runs) - 1) / 2) * thickness
            bars = axes.barh(places, [(wait or 0) / unit_s for wait in each], thickness * 0.9, color=colour)
            axes.bar_label(bars, list(map(duration, each)), padding=3, fontsize=8, color="#39424e")
        axes.set(title=title, xlabel=unit, xlim=(0, 1.18 * longest_s / unit_s), ylim=(len(queues) - 0.5, -0.5))
        axes.set_yticks(rows, [shortened(queue, 36) for queue in queues])
        axes.tick_params("y", length=0)
        axes.grid(False, axis="y")
    return figure


def _wait_shares(runs: Sequence[Run]) -> Figure:
    figure = _figure(3)
    axes = figure.subplots()
    longest_s = max(60, *(run.summary.max_wait_s or 0 for run in runs))
    limits_s = np.concatenate([[0], np.geomspace(0.1, longest_s * 1.05, 400)])
    for run, colour in zip(runs, COLOURS, strict=False):
        waits_s = np.sort(run.result.wait_s)[: run.summary.started]  # NaN sorts last
        if len(waits_s):
            axes.plot(
                limits_s,
                np.searchsorted(waits_s, limits_s, "right") / len(waits_s),
                color=colour,
                drawstyle="steps-pre",
            )
    axes.set_xscale("symlog", linthresh=10, linscale=0.4)
    axes.set(xlim=(0, limits_s[-1]), ylim=(0, 1.02), xlabel="wait, on a logarithmic scale")
    axes.xaxis.set_major_locator(FixedLocator(list(_WAIT_TICKS)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: _WAIT_TICKS.get(round(seconds), "")))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _utilisation(runs: Sequence[Run]) -> Figure:
    names = list(runs[0].summary.utilisation)
    names = [name for name in names if any(run.summary.utilisation[name].peak for run in runs)] or names
    names = names[:_MAX_RESOURCES]
    figure = _figure(0.9 + 1.6 * len(names))
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    unit_s = _time_axis(panels[-1], runs)
    for run, colour in zip(runs, COLOURS, strict=False):
        use = utilisation_of(run.result, _SLICES)
        edges = np.linspace(0, run.summary.makespan_s / unit_s, _SLICES + 1)
        for axes, name in zip(panels, names, strict=True):
            axes.stairs(use[name].timeline, edges, baseline=None, color=colour, linewidth=1.3)
    for axes, name in zip(panels, names, strict=True):
        axes.set(title=shortened(name), ylim=(0, 1.04))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _backlog(runs: Sequence[Run]) -> Figure:
    figure = _figure(2.6)
    axes = figure.subplots()
    unit_s = _time_axis(axes, runs)
    for run, colour in zip(runs, COLOURS, strict=False):
        result, span_s = run.result, run.summary.makespan_s
        if span_s:
            jobs, rows = np.arange(len(result.workload)), np.arange(len(result.placements.job))
            times_ns, waiting = result.waiting_tasks(jobs, rows)
            elapsed_s = (times_ns - result.span_ns[0]) / SECOND_NS
            area = np.concatenate([[0], (waiting[:-1] * np.diff(elapsed_s)).cumsum()])
            edges_s = np.linspace(0, span_s, _SLICES + 1)
            means = np.diff(np.interp(edges_s, elapsed_s, area)) / np.diff(edges_s)
            axes.stairs(means, edges_s / unit_s, baseline=None, color=colour, linewidth=1.3)
    axes.set_ylim(0, math.ceil(max(1, axes.get_ylim()[1])))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    return figure


def _time_axis(axes: Axes, runs: Sequence[Run]) -> int:
    """Lays out the longest run along it, and returns the seconds in its unit."""
    longest_s = max(run.summary.makespan_s for run in runs) or 1
    unit, unit_s = _time_unit(longest_s)
    axes.set(xlim=(0, longest_s / unit_s), xlabel=f"{unit} since the first submission")
    return unit_s


def _time_unit(longest_s: float) -> tuple[str, int]:
    units = (("days", _DAY_S), ("hours", 3600), ("minutes", 60))
    return next((unit for unit in units if longest_s >= 3 * unit[1]), ("seconds", 1))
