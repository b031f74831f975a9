"""The Standard Workload Format of the Parallel Workloads Archive: 18 numbers a job, and `;` before comments."""

import io
import re
from functools import cache
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import yk
from yk.sim.bounds import MAX_PROCESSORS, MAX_SECONDS, MAX_TASKS
from yk.sim.errors import SimulationError, UnusableValueError, quoted
from yk.sim.model import NO_ESTIMATE, SECOND_NS, Cluster, Integers, SkippedRow, Workload
from yk.sim.readers.rows import DEFAULT_USER

_FIELDS = 18
_NUMBERS = {
    "submit time": 1,
    "run time": 3,
    "allocated processors": 4,
    "requested processors": 7,
    "requested time": 8,
    "status": 10,
}
_pick_numbers = itemgetter(*_NUMBERS.values())
_JOB, _USER, _GROUP = 0, 11, 12
_PARTIAL_RUNS = (2, 3, 4)
_CORE = 1000
_HEAD_CHARACTERS = 1 << 16
_JOB_LINE = re.compile(rf"[ \t]*+(?:-?[0-9.]++[ \t]++){{{_FIELDS - 1}}}-?[0-9.]++\s*+")
_HEADER_LINE = re.compile(r"\s*+;\s*+(?:Version|Computer|MaxProcs|MaxNodes)\s*+:", re.IGNORECASE)


def is_swf(path: Path, text: str) -> bool:
    if path.name.lower().endswith((".swf", ".swf.gz")):
        return True
    first = next((line for line in text[:_HEAD_CHARACTERS].splitlines() if line.strip(" \t")[:1] not in ";"), "")
    return bool(_JOB_LINE.fullmatch(first) or _HEADER_LINE.match(text))


def machine(file: str, text: str, processors: int | None) -> Cluster:
    """One node with every processor, as the textbook algorithms assume."""
    if processors is None:
        processors = _header_count(file, text, "MaxProcs") or _header_count(file, text, "MaxNodes")
    if processors is None:
        raise SimulationError(f"{file}: the header has no MaxProcs or MaxNodes; give --processors N")
    if not 1 <= processors <= MAX_PROCESSORS:
        raise SimulationError(f"the machine must have from 1 to {MAX_PROCESSORS:,} processors, not {processors:,}")
    return Cluster(["machine"], yk.ResourceTable(["vcore"], [[processors * _CORE]]), [{}])


def _header_count(file: str, text: str, name: str) -> int | None:
    match = re.search(rf";[ \t]*+{name}[ \t]*+:([^\r\n]*)", text, re.IGNORECASE)
    if not match or (value := match[1].strip()) in ("", "-1", "0"):
        return None
    # The format allows the sizes of the partitions after it, in brackets.
    if not (count := re.fullmatch(r"([0-9]{1,18})(?:\s*+\(.*)?", value)):
        raise SimulationError(f"{file}: {name} is {quoted(value)}, not a whole number; give --processors N")
    return int(count[1])


def read_jobs(file: str, text: str, *, as_gangs: bool) -> Workload:
    """A job is one task with all of its processors or, `as_gangs`, a task for each."""
    rows, skipped = [], []
    for line, content in enumerate(io.StringIO(text, newline=None), 1):
        if fields := content.partition(";")[0].split(maxsplit=_FIELDS):
            try:
                rows.append(_read_job(fields))
            except UnusableValueError as error:
                skipped.append(SkippedRow(file, line, str(error)))
    if not rows and skipped:
        raise SimulationError(f"{file}:{skipped[0].line}: {skipped[0].reason}; no line gives a usable job")
    if not rows:
        raise SimulationError(f"{file}: there is no job in the file")

    names, users, groups, *numbers = zip(*rows, strict=True)
    submit_s, run_s, requested_s, processors = (np.array(column, np.float64) for column in numbers)
    cores, ones = processors.astype(np.int64), np.ones(len(rows), np.int64)
    if as_gangs and cores.sum() > MAX_TASKS:
        problem = f"too many tasks: the limit is {MAX_TASKS:,} in all, and with --nodes each processor is one"
        raise SimulationError(f"{file}: {problem}; use --processors")
    estimated = requested_s > 0
    return Workload(
        names=names,
        submit_ns=_to_ns(submit_s),
        duration_ns=_to_ns(np.where(estimated, np.minimum(run_s, requested_s), run_s)),
        tasks=cores if as_gangs else ones,
        task_size=yk.ResourceTable(["vcore"], (ones if as_gangs else cores)[:, None] * _CORE),
        queues=["default"] * len(rows),
        users=list(map(cache(lambda user: DEFAULT_USER if user == "-1" else f"user{user}"), users)),
        groups=list(map(cache(lambda group: () if group == "-1" else (f"group{group}",)), groups)),
        priority=np.zeros(len(rows), np.int64),
        selectors=[()] * len(rows),
        estimate_ns=np.where(estimated, _to_ns(requested_s), NO_ESTIMATE),
        gang=np.full(len(rows), as_gangs),
        skipped=skipped,
    )


def _to_ns(seconds: NDArray[np.float64]) -> Integers:
    """Whole seconds are multiplied as integers, since a float cannot hold years to the nanosecond."""
    whole = seconds.astype(np.int64)
    return whole * SECOND_NS + np.rint((seconds - whole) * SECOND_NS).astype(np.int64)


def _read_job(fields: list[str]) -> tuple[str, str, str, float, float, float, float]:
    if len(fields) != _FIELDS:
        found = f"only {len(fields)}" if len(fields) < _FIELDS else "more"
        raise UnusableValueError(f"a job is {_FIELDS} numbers with spaces between, and this line has {found}")
    try:
        submit, run, allocated, processors, requested, status = map(float, _pick_numbers(fields))
    except ValueError:
        name = next(name for name, field in _NUMBERS.items() if not _is_number(fields[field]))
        raise UnusableValueError(f"{name}: {quoted(fields[_NUMBERS[name]])} is not a number") from None
    if processors <= 0:
        processors = allocated
    if status in _PARTIAL_RUNS:
        raise UnusableValueError("it is one part of a job's run (status 2 to 4); the job has a line of its own")
    if processors <= 0:
        raise UnusableValueError("neither its requested nor its allocated processors are known")
    if submit < 0 or run < 0:
        raise UnusableValueError(f"its {'submit' if submit < 0 else 'run'} time is not known")
    if not (submit <= MAX_SECONDS and run <= MAX_SECONDS and -MAX_SECONDS <= requested <= MAX_SECONDS):
        raise UnusableValueError(f"one of its times is not a number within the limit of {MAX_SECONDS:,} seconds")
    if not (processors <= MAX_PROCESSORS and processors.is_integer()):
        raise UnusableValueError(f"its processors are not a whole number up to {MAX_PROCESSORS:,}")
    return fields[_JOB], fields[_USER], fields[_GROUP], submit, run, requested, processors


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
