"""A CSV row for each job."""

import csv
from collections.abc import Iterator, Sequence
from typing import TextIO

from yk.sim.model import SECOND_NS
from yk.sim.reports import printable
from yk.sim.result import NEVER, Result
from yk.sim.runs import Run

_HEADER = "job,queue,user,tasks,status,submit_s,start_s,finish_s,wait_s,preemptions,node,reason"


def write_jobs(runs: Sequence[Run], file: TextIO) -> None:
    """Several runs follow one another, told apart by a first column."""
    writer = csv.writer(file, lineterminator="\n")
    several = len(runs) > 1
    writer.writerow(["run"] * several + _HEADER.split(","))
    for run in runs:
        label = [_inert(run.name)] * several
        writer.writerows([*label, *row] for row in _rows(run.result))


def _rows(result: Result) -> Iterator[list[object]]:
    workload, placements = result.workload, result.placements
    first_node = dict(zip(placements.job[::-1].tolist(), reversed(placements.node), strict=True))
    columns = (workload.tasks, workload.submit_ns, result.start_ns, result.finish_ns, result.preemptions)
    for job, (tasks, submit, start, finish, lost) in enumerate(zip(*(c.tolist() for c in columns), strict=True)):
        obstacle = result.obstacles.get(job)
        names = (workload.names[job], result.queues[job] or workload.queues[job], workload.users[job])
        status = "never_started" if start == NEVER else "unfinished" if obstacle else "finished"
        times = (submit, start, finish, NEVER if start == NEVER else start - submit)
        notes = (first_node.get(job, ""), obstacle.reason if obstacle else "")
        yield [*map(_inert, names), tasks, status, *map(_seconds, times), lost, *map(_inert, notes)]


def _seconds(time_ns: int) -> str:
    return "" if time_ns == NEVER else f"{time_ns / SECOND_NS:.6f}".rstrip("0").rstrip(".")


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts with = + - or @, and in some locales starts a new cell at each `;`."""
    parts = printable(text).split(";")
    return ";".join("'" + part if part.lstrip(' "').startswith(("=", "+", "-", "@")) else part for part in parts)
