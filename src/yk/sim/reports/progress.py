"""The progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(jobs: int) -> Iterator[Callable[[int], object] | None]:
    """What to call with the number of jobs that are over. None unless standard error is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console  # slow to import, and not needed by scripts
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Simulating", total=jobs)
        yield lambda over: bar.update(task, completed=over)
