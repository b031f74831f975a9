"""Our own CSV format for jobs."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import partial

from yk.quantity import INT64_MAX
from yk.sim.bounds import MAX_SECONDS
from yk.sim.errors import UnusableValueError, quoted
from yk.sim.model import NO_ESTIMATE, SECOND_NS, Selector, Workload
from yk.sim.readers.amounts import read_selector
from yk.sim.readers.columns import RESOURCE_HEADINGS, Columns, headings
from yk.sim.readers.dates import Dates
from yk.sim.readers.durations import UNIT_NS, read_duration_ns
from yk.sim.readers.rows import DEFAULT_USER, JobRow, to_workload
from yk.sim.readers.sheet import Sheet

EXAMPLE_HEADER = "job,submit,duration,tasks,resources,queue,user,priority"
HEADINGS = (
    RESOURCE_HEADINGS
    | headings(
        UNIT_NS,
        submit="submit submittime submitted submittedat submissiontime arrival arrivaltime",
        duration="duration runtime",
        estimate="estimate estimatedruntime estimatedduration requestedtime",
    )
    | headings(
        job="job name jobname jobid id",
        tasks="tasks taskcount numtasks executors numexecutors",
        queue="queue queuename",
        user="user username",
        groups="groups group",
        priority="priority",
        gang="gang",
        selector="nodeselector selector",
    )
)
_DAY_NUMBER = re.compile(r"4[0-9]{4}([.,][0-9]+)?")  # 2009 to 2036
_STARTS_AS_DATE = re.compile(r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2}")
_EPOCH_MILLISECONDS = re.compile(r"1[0-9]{12}")  # 2001 to 2033
_ROUNDED_EPOCH = re.compile(r"1[.,][0-9]{1,5}E\+(?:09|12)")
_TIME_OF_DAY = re.compile(r"(0?[1-9]|1[0-2]):([0-5][0-9])(?::([0-5][0-9]))?\s*([ap])\.?m\.?", re.IGNORECASE)
_FLAGS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)
_ANY_NODE: Selector = ()
_NO_GROUPS: tuple[str, ...] = ()


def read_jobs(sheet: Sheet, resource_names: Collection[str]) -> Workload:
    columns = Columns(sheet, HEADINGS, resource_names)
    columns.require(EXAMPLE_HEADER, "submit", "duration")
    numbers, dates = columns.numbers, Dates(partial(columns.cells, "submit"))

    def read_submit(text: str) -> tuple[bool, int]:
        date_ns = dates.since_1970_ns(text)
        if date_ns is not None:
            return True, date_ns
        if _STARTS_AS_DATE.match(text):
            raise UnusableValueError(
                f"cannot read the date {quoted(text)}; write it like 2025-03-14 09:00, with any zone as -08:00"
            )
        if _EPOCH_MILLISECONDS.fullmatch(text) and not columns.unit("submit"):
            raise UnusableValueError(f"{quoted(text)} looks like milliseconds; head the column submit_ms")
        return False, read_duration_ns(_on_24_hour_clock(text), numbers, columns.unit("submit"))

    name = columns.reader("job", str, "")
    submit = columns.reader("submit", read_submit)
    duration = columns.reader("duration", partial(read_duration_ns, numbers=numbers, unit=columns.unit("duration")))
    tasks = columns.reader("tasks", partial(numbers.whole, lowest=1, highest=INT64_MAX), 1)
    size = columns.amounts_reader()
    queue = columns.reader("queue", _queue_path, "")
    user = columns.reader("user", str, DEFAULT_USER)
    groups = columns.reader("groups", _group_names, _NO_GROUPS)
    priority = columns.reader("priority", partial(numbers.whole, lowest=-(2**31), highest=2**31 - 1), 0)
    selector = columns.reader("selector", read_selector, _ANY_NODE)
    read_estimate = partial(read_duration_ns, numbers=numbers, unit=columns.unit("estimate"))
    estimate = columns.reader("estimate", read_estimate, NO_ESTIMATE)
    gang = columns.reader("gang", _flag, False)

    def read_row(cells: list[str]) -> tuple[bool, JobRow]:
        is_date, submit_ns = submit(cells)
        return is_date, JobRow(
            name(cells),
            submit_ns,
            duration(cells),
            tasks(cells),
            size(cells),
            queue(cells),
            user(cells),
            groups(cells),
            priority(cells),
            selector(cells),
            estimate(cells),
            gang(cells),
        )

    rows = list(sheet.convert(read_row))
    if rows and not columns.unit("submit") and _are_day_numbers(columns.cells("submit")):
        problem = f"{quoted(next(filter(None, columns.cells('submit'))))} may be seconds or a spreadsheet's day number"
        raise sheet.error(rows[0][0], f"{problem}; head the column submit_s or submit_days")
    if rounded := next(filter(_ROUNDED_EPOCH.fullmatch, columns.cells("submit")), None):
        columns.warnings.append(
            f"{sheet.file}: submit times such as {quoted(rounded)} seem to have been rounded by a spreadsheet; "
            "format the column as a number and save it again"
        )
    return to_workload(sheet, on_one_time_line(sheet, rows), columns.warnings)


def _on_24_hour_clock(text: str) -> str:
    """`1:30 PM` as `13:30:00`. Any other text is returned as it is."""
    if not (match := _TIME_OF_DAY.fullmatch(text)):
        return text
    hour, minute, second, half = match.groups("00")
    return f"{int(hour) % 12 + (12 if half in 'pP' else 0)}:{minute}:{second}"


def _are_day_numbers(cells: Iterable[str]) -> bool:
    """A date cell that has lost its format shows days since 1900, with the time of day as a fraction."""
    fractions = False
    for cell in filter(None, cells):
        if not (match := _DAY_NUMBER.fullmatch(cell)):
            return False
        fractions |= bool(match[1])
    return fractions


def _flag(text: str) -> bool:
    flag = _FLAGS.get(text.lower().removesuffix(".0"))
    if flag is None:
        raise UnusableValueError(f"{quoted(text)} is neither yes nor no")
    return flag


def _group_names(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\s,;|]+", text))


def _queue_path(text: str) -> str:
    """`team.etl` is a path below the root. A single name is left for the placement rules to put somewhere."""
    path = text.lower().strip(".")
    return f"root.{path}" if "." in path and not path.startswith("root.") else path


def on_one_time_line(sheet: Sheet, rows: list[tuple[int, tuple[bool, JobRow]]]) -> Iterator[tuple[int, JobRow]]:
    """Dates count from the earliest. Where dates and plain times are mixed, the rarer kind cannot be placed."""
    dates_ns = [job.submit_ns for _, (is_date, job) in rows if is_date]
    dated = 2 * len(dates_ns) >= len(rows)
    origin_ns = min(dates_ns, default=0)
    for line, (is_date, job) in rows:
        if is_date != dated:
            sheet.skip(line, f"its submit time is {'not ' if dated else ''}a date, unlike that of most rows")
        elif not dated:
            yield line, job
        elif job.submit_ns - origin_ns > MAX_SECONDS * SECOND_NS:
            first = next(line for line, (_, job) in rows if job.submit_ns == origin_ns)
            raise sheet.error(line, f"the date is over {MAX_SECONDS:,} seconds after that of line {first}; check both")
        else:
            yield line, job._replace(submit_ns=job.submit_ns - origin_ns)
