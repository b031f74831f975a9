"""With YK_BENCH=1 the cases run at full size, and end with one table of their figures."""

import pytest
from harness import FULL_SIZE, STOPWATCH
from rich.console import Console
from rich.table import Table

COLUMNS = ("Time", "Decisions/s", "Memory", "x YuniKorn", "With ingestion", "Notes")
ROWS = {}


def pytest_collection_modifyitems(items):
    for item in items:
        if "stopwatch" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.benchmark(timer=STOPWATCH))


@pytest.fixture
def stopwatch(benchmark):
    """pytest-benchmark's fixture, timing only what a case adds to `harness.STOPWATCH`."""
    return benchmark


@pytest.fixture(autouse=True)
def row(request):
    """The case's row in the table, by column. Cases that leave it empty show their `extra_info`."""
    cells = {}
    benchmark = request.getfixturevalue("benchmark") if "benchmark" in request.fixturenames else None
    yield cells
    if benchmark is None or benchmark.stats is None:
        return
    if not cells:
        shown = {
            name: round(value, 3) if isinstance(value, float) else value for name, value in benchmark.extra_info.items()
        }
        cells["Notes"] = ", ".join(f"{name} {value}" for name, value in shown.items())
    seconds = benchmark.stats.stats.min
    cells.setdefault("Time", f"{seconds * 1e3:,.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:,.1f} µs")
    ROWS[request.node.name.removeprefix("test_")] = cells


def pytest_terminal_summary(terminalreporter):
    if not (FULL_SIZE and ROWS):
        return
    table = Table("Case", box=None)
    for column in COLUMNS:
        table.add_column(column, justify="left" if column == "Notes" else "right")
    for name, cells in ROWS.items():
        table.add_row(name, *(cells.get(column, "") for column in COLUMNS))
    console = Console(width=170, markup=False, highlight=False)
    with console.capture() as capture:
        console.print(table)
    terminalreporter.write("\n" + "\n".join(line.rstrip() for line in capture.get().splitlines()) + "\n")
