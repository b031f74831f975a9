"""`yk replay`: run a scenario and print the scheduler's answers."""

import sys
from contextlib import nullcontext
from pathlib import Path
from time import perf_counter
from typing import Annotated, BinaryIO

import msgspec
import typer

from yk.cli.output import say
from yk.replay import Replayer, ScenarioError, read_runs


def replay(
    file: Annotated[
        Path,
        typer.Argument(help="A scenario: one JSON object a line. `-` is standard input.", readable=False),
    ],
    timing: Annotated[bool, typer.Option("--timing", help="End standard error with the seconds spent.")] = False,
) -> None:
    """Apply a scenario, and print one JSON answer for each `schedule` line."""
    try:
        with nullcontext(sys.stdin.buffer) if str(file) == "-" else file.open("rb") as scenario:
            seconds = _run(scenario, sys.stdout.buffer)
    except BrokenPipeError:
        raise
    except (OSError, ScenarioError) as error:
        for line in f"error: {file}: {getattr(error, 'strerror', None) or error}".split("\n"):
            say(line, err=True)
        raise typer.Exit(1) from None
    if timing:
        typer.echo(msgspec.json.format(msgspec.json.encode(seconds), indent=0), err=True)


def _run(scenario: BinaryIO, out: BinaryIO) -> dict[str, float]:
    replayer = Replayer()
    seconds = {"ingest_s": 0.0, "schedule_s": 0.0}
    for run in read_runs(scenario):
        start = perf_counter()
        scheduled = replayer.step(run)
        seconds["schedule_s" if scheduled else "ingest_s"] += perf_counter() - start
        if scheduled:
            out.writelines((msgspec.json.encode(replayer.answer()), b"\n"))
            out.flush()
    return seconds
