"""`yk simulate`: run jobs on a cluster, on a simulated clock."""

from pathlib import Path
from typing import Annotated

import typer

from yk.cli.output import say
from yk.config import Config
from yk.errors import ConfigError, Error


def _file(help_text: str) -> object:
    # Typer would exit with 2 on an unreadable file; it is a refusal like any other.
    return typer.Option(help=help_text, metavar="FILE", readable=False)


def simulate(
    nodes: Annotated[Path | None, _file("A CSV file of nodes, or Alibaba's node list.")] = None,
    jobs: Annotated[Path | None, _file("A CSV file of jobs, or Alibaba's pod list.")] = None,
    config: Annotated[Path | None, _file("A queues.yaml. Without one, each job's queue is created.")] = None,
    speedup: Annotated[float, typer.Option(metavar="N", help="Make jobs arrive N times as fast.")] = 1.0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
    out: Annotated[Path | None, _file("Write a CSV row for each job here.")] = None,
) -> None:
    """Simulate jobs on a cluster and report waits and utilisation. With no files, run an example of 5,000 nodes."""
    try:
        _run(nodes, jobs, config, speedup, as_json, out)
    except ConfigError as error:
        more = len(error.problems) - 1
        say(f"error: {error.problems[0]}{f' (yk validate lists {more} more)' if more else ''}", err=True)
        raise typer.Exit(1) from None
    except Error as error:
        say(f"error: {error}", err=True)
        raise typer.Exit(1) from None


def _run(
    nodes: Path | None, jobs: Path | None, config_file: Path | None, speedup: float, as_json: bool, out: Path | None
) -> None:
    # Imported here, so that the other commands start without them.
    import json

    import msgspec

    from yk.sim import loop
    from yk.sim.inputs import load_inputs
    from yk.sim.reports.output_file import check_target, replacing
    from yk.sim.reports.progress import progress_bar
    from yk.sim.summary import summarise

    if out:
        check_target(out, filter(None, (nodes, jobs, config_file)))
    cluster, workload, config = load_inputs(nodes, jobs, Config.load(config_file) if config_file else None)
    with progress_bar(len(workload)) as progress:
        result = loop.simulate(cluster, workload.sped_up(speedup), config, progress)
    summary = summarise(result)

    if out:
        from yk.sim.reports.jobs_csv import write_jobs

        with replacing(out) as file:
            write_jobs(result, file)
    for warning in summary.warnings:
        say(f"warning: {warning}", err=True)
    if as_json:
        # The standard library escapes all that is not ASCII, such as the control characters above 127.
        typer.echo(json.dumps(msgspec.to_builtins(summary), indent=2))
    else:
        from yk.sim.reports.terminal import print_summary

        if nodes is None:
            say("The built-in example. For your own cluster: yk simulate --nodes FILE --jobs FILE", err=False)
        print_summary(summary)
