"""`yk apps`: a running scheduler's applications."""

from collections import Counter
from typing import Annotated

import typer

from yk.cli.client import DEFAULT_URL, AsJson, CaFile, Client, Json, PartitionName, Token, Url, reporting_errors
from yk.cli.output import say
from yk.cli.tables import amounts, duration, note_the_rest, print_json, print_table
from yk.records import ApplicationState

_ACTIVE = ("New", "Accepted", "Running", "Resuming", "Failing")
_HEADINGS = ("APPLICATION", "STATE", "QUEUE", "USER", "AGE", "ALLOCATIONS", "WAITING", "HOLDS")


def apps(
    search: Annotated[str | None, typer.Argument(help="Part of an application's, user's or queue's name.")] = None,
    queue: Annotated[str | None, typer.Option(help="Only in this queue and below it.")] = None,
    user: Annotated[str | None, typer.Option(help="Only this user's.")] = None,
    state: Annotated[
        list[ApplicationState] | None, typer.Option(case_sensitive=False, help="Only in this state; may be repeated.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Finished and rejected ones too.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="At most this many.")] = 100,
    url: Url = DEFAULT_URL,
    token: Token = None,
    ca_file: CaFile = None,
    partition: PartitionName = None,
    as_json: AsJson = False,
) -> None:
    """List a running scheduler's applications, newest first."""
    states = [each.value for each in state] if state else None if every else _ACTIVE
    with reporting_errors():
        client = Client(url, token, ca_file, partition)
        page = client.get_list("applications", limit, search=search, queue=queue, user=user, state=states)
    if as_json:
        print_json(page)
    elif page["items"]:
        rows = [_row(item, page["time_ns"]) for item in page["items"]]
        print_table(_HEADINGS, rows, numbers=("AGE", "ALLOCATIONS", "WAITING"))
        note_the_rest(page)
    else:
        say(f"No {'active ' if states is _ACTIVE else ''}application matches.", err=False)


def _row(app: Json, now_ns: int) -> list[str]:
    return [
        *(app[field] for field in ("name", "state", "queue", "user")),
        duration(now_ns - app["submitted_ns"]),
        str(app["allocations"]),
        str(app["waiting_asks"]),
        app["rejection"] or amounts(Counter(app["allocated"]) + Counter(app["placeholders"])),
    ]
