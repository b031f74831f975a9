"""`yk simulate`: run jobs on a cluster, on a simulated clock."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from yk.cli.output import say
from yk.config import Config
from yk.errors import ConfigError, Error

# The simulator is imported where it is used, so that the other commands start without it.
if TYPE_CHECKING:
    from yk.sim.runs import Run


class Policy(StrEnum):
    OFF = "off"
    STRICT = "strict"
    EASY = "easy"
    SHORTEST = "shortest"


def _file(help_text: str) -> object:
    # Typer would exit with 2 on an unreadable file; it is a refusal like any other.
    return typer.Option(help=help_text, metavar="FILE", readable=False)


def simulate(
    nodes: Annotated[Path | None, _file("A CSV file of nodes, or Alibaba's node list.")] = None,
    jobs: Annotated[Path | None, _file("A CSV file of jobs, an SWF log, or Alibaba's or the Philly trace.")] = None,
    config: Annotated[
        list[Path] | None, _file("A queues.yaml; repeat to compare. Without one, each job's queue is created.")
    ] = None,
    backfill: Annotated[
        list[Policy] | None,
        typer.Option(
            metavar="POLICY",
            case_sensitive=False,
            help="off, strict, easy or shortest, in every queue; repeat to compare.",
        ),
    ] = None,
    processors: Annotated[
        int | None, typer.Option(metavar="N", help="The size of an SWF log's machine, in place of its header's.")
    ] = None,
    speedup: Annotated[float, typer.Option(metavar="N", help="Make jobs arrive N times as fast.")] = 1.0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
    out: Annotated[Path | None, _file("Write a CSV row for each job here.")] = None,
    report: Annotated[Path | None, _file("Write an HTML page with charts here.")] = None,
) -> None:
    """Simulate jobs on a cluster and report waits and utilisation. With no files, run an example of 5,000 nodes."""
    try:
        _check_outputs(out, report, [path for path in (nodes, jobs, *(config or ())) if path])
        with _collector_paused():
            runs = _run(nodes, jobs, config or [], backfill or [], processors, speedup)
        subject = jobs.name if jobs else "the built-in example"
        _write(runs, out, report, subject if speedup == 1 else f"{subject}, sped up {speedup:,g} times")
        _print(runs, as_json, is_example=jobs is None)
    except ConfigError as error:
        more = len(error.problems) - 1
        say(f"error: {error.problems[0]}{f' (yk validate lists {more} more)' if more else ''}", err=True)
        raise typer.Exit(1) from None
    except Error as error:
        say(f"error: {error}", err=True)
        raise typer.Exit(1) from None


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A run makes many objects and next to no cycles, so searching them is time lost."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _check_outputs(out: Path | None, report: Path | None, inputs: list[Path]) -> None:
    from importlib.util import find_spec

    from yk.sim.errors import SimulationError
    from yk.sim.reports.output_file import check_distinct, check_target

    for target in filter(None, (out, report)):
        check_target(target, inputs)
    if out and report:
        check_distinct(out, report)
    if report and not find_spec("matplotlib"):
        raise SimulationError("--report needs matplotlib: pip install '.[report]' in yk's source")


def _run(
    nodes: Path | None,
    jobs: Path | None,
    config_files: list[Path],
    policies: list[Policy],
    processors: int | None,
    speedup: float,
) -> "list[Run]":
    from yk.sim.bounds import MAX_RUNS
    from yk.sim.errors import SimulationError
    from yk.sim.inputs import load_inputs
    from yk.sim.reports.progress import progress_bar
    from yk.sim.runs import run_all, setups_of

    if (len(config_files) or 1) * (len(policies) or 1) > MAX_RUNS:
        raise SimulationError(f"too many runs: the limit is {MAX_RUNS}, counting each --config with each --backfill")
    configs = list(map(Config.load, config_files))
    cluster, workload, config = load_inputs(nodes, jobs, configs[0] if configs else None, processors)
    setups = setups_of(configs or [config], config_files, [policy.value for policy in policies])
    with progress_bar(len(workload) * len(setups)) as progress:
        return run_all(cluster, workload.sped_up(speedup), setups, progress)


def _write(runs: "list[Run]", out: Path | None, report: Path | None, subject: str) -> None:
    from yk.sim.reports.output_file import replacing

    if out:
        from yk.sim.reports.jobs_csv import write_jobs

        with replacing(out) as file:
            write_jobs(runs, file)
    if report:
        from yk.sim.reports.page import write_page

        with replacing(report) as file:
            write_page(runs, subject, file)


def _print(runs: "list[Run]", as_json: bool, is_example: bool) -> None:
    from yk.sim.reports.wording import warnings_of

    summaries, names = [run.summary for run in runs], [run.name for run in runs]
    for warning in warnings_of(summaries, names):
        say(f"warning: {warning}", err=True)
    if as_json:
        from yk.sim.reports.as_json import to_json

        typer.echo(to_json(runs))
        return
    from yk.sim.reports.terminal import print_comparison, print_summary

    if is_example:
        say("The built-in example. For your own cluster: yk simulate --nodes FILE --jobs FILE", err=False)
    if len(runs) > 1:
        print_comparison(summaries, names)
    else:
        print_summary(summaries[0])
