"""Microsoft's Philly trace, as the CSV file of pkusys/ElasticFlow."""

from collections.abc import Collection
from functools import partial

from yk.quantity import INT64_MAX
from yk.sim.errors import SimulationError, UnusableValueError, quoted
from yk.sim.model import Workload
from yk.sim.readers.columns import Columns, headings
from yk.sim.readers.dates import Dates
from yk.sim.readers.durations import UNIT_NS, read_duration_ns
from yk.sim.readers.jobs import on_one_time_line
from yk.sim.readers.rows import JobRow, to_workload
from yk.sim.readers.sheet import Sheet

_HEADER = "timestamp,duration,num_gpus,gpu_time,cluster"
HEADINGS = headings(UNIT_NS, duration="duration") | headings(
    submit="timestamp", tasks="numgpus", gpu_time="gputime", cluster="cluster"
)
_ONE_GPU = {"gpu": 1, "nvidia.com/gpu": 1, "gpu_milli": 1000}


def is_trace(sheet: Sheet) -> bool:
    return {"timestamp", "numgpus"} <= set(sheet.keys)


def read_jobs(sheet: Sheet, resource_names: Collection[str]) -> Workload:
    """A job is a gang with a task for each GPU."""
    size = next(({name: amount} for name, amount in _ONE_GPU.items() if name in resource_names), None)
    if size is None:
        raise SimulationError(f"{sheet.file}: Philly's jobs need GPUs, and no node has any; add a gpu column")
    columns = Columns(sheet, HEADINGS)
    columns.require(_HEADER, "duration", "cluster", resources=False)
    numbers, dates = columns.numbers, Dates(partial(columns.cells, "submit"))

    def read_date(text: str) -> int:
        date_ns = dates.since_1970_ns(text)
        if date_ns is None:
            raise UnusableValueError(f"{quoted(text)} is not a date; write it like 2017-10-09 07:01:55")
        return date_ns

    submit = columns.reader("submit", read_date)
    duration = columns.reader("duration", partial(read_duration_ns, numbers=numbers, unit=columns.unit("duration")))
    gpus = columns.reader("tasks", partial(numbers.whole, lowest=1, highest=INT64_MAX))
    queue = columns.reader("cluster", str.lower)

    def read_row(cells: list[str]) -> tuple[bool, JobRow]:
        return True, JobRow("", submit(cells), duration(cells), gpus(cells), size, queue(cells), gang=True)

    return to_workload(sheet, on_one_time_line(sheet, list(sheet.convert(read_row))), columns.warnings)
