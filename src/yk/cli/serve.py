"""`yk serve`: run the scheduler as a service."""

import os
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

import yk
from yk.cli.output import say

_EXTRA_MODULES = ("fastapi", "uvicorn", "grpc", "grpc_health", "prometheus_client")
_NETWORK, _JOURNAL, _SAFETY = "Network", "Journal", "Safety"


class LogLevel(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


def _option(name: str, help: str, panel: str | None = None, **checks: Any) -> Any:
    variable = "YK_" + name.upper().replace("-", "_")
    return typer.Option(f"--{name}", envvar=variable, help=help, rich_help_panel=panel, **checks)


def serve(
    config: Annotated[Path | None, _option("config", "queues.yaml. Changes are picked up.", readable=False)] = None,
    load: Annotated[Path | None, _option("load", "Show a scenario's outcome, clock stopped.", readable=False)] = None,
    demo: Annotated[bool, _option("demo", "Run a simulated workload.")] = False,
    log_level: Annotated[
        LogLevel, _option("log-level", "The least that is logged.", case_sensitive=False)
    ] = LogLevel.INFO,
    host: Annotated[str, _option("host", "The address to listen on.", _NETWORK)] = "127.0.0.1",
    port: Annotated[int, _option("port", "For HTTP; 0 picks a free one.", _NETWORK, min=0, max=65535)] = 9080,
    grpc_host: Annotated[str | None, _option("grpc-host", "For gRPC, if not --host.", _NETWORK)] = None,
    grpc_port: Annotated[int, _option("grpc-port", "For gRPC; 0 picks a free one.", _NETWORK, min=0, max=65535)] = 9081,
    no_grpc: Annotated[bool, _option("no-grpc", "Serve HTTP only, as --load and --demo do.", _NETWORK)] = False,
    journal: Annotated[Path | None, _option("journal", "Record every input, for yk replay.", _JOURNAL)] = None,
    journal_max_mb: Annotated[
        int | None, _option("journal-max-mb", "Start a new file after so many MiB.", _JOURNAL, min=1)
    ] = None,
    journal_keep: Annotated[int, _option("journal-keep", "Earlier files to keep.", _JOURNAL, min=1, max=10_000)] = 5,
    token_file: Annotated[
        Path | None, _option("token-file", "Holds the bearer token. Or set YK_TOKEN.", _SAFETY)
    ] = None,
    tls_cert: Annotated[Path | None, _option("tls-cert", "The server's certificate chain, in PEM.", _SAFETY)] = None,
    tls_key: Annotated[Path | None, _option("tls-key", "Its private key.", _SAFETY)] = None,
    tls_client_ca: Annotated[
        Path | None, _option("tls-client-ca", "gRPC clients need a certificate from it.", _SAFETY)
    ] = None,
    insecure: Annotated[bool, _option("insecure", "Open gRPC to the network unguarded.", _SAFETY)] = False,
    max_message_mb: Annotated[
        int, _option("max-message-mb", "The largest gRPC request.", _SAFETY, min=1, max=1024)
    ] = 16,
    max_asks: Annotated[int, _option("max-asks", "Asks and allocations held at once.", _SAFETY, min=1)] = 2_000_000,
) -> None:
    """Run the scheduler for other services: gRPC, YuniKorn's REST API, metrics and a dashboard."""
    if sum(map(bool, (config, load, demo))) > 1:
        _fail("give only one of --config, --load and --demo", 2)
    if load and journal:
        _fail("--load takes no input, so there is nothing for --journal to record", 2)
    if not all(map(find_spec, _EXTRA_MODULES)):
        _fail("yk serve needs its extra: pip install '.[service]' in yk's source")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # its own lines are not JSON

    from yk.replay import ScenarioError
    from yk.service import Journal
    from yk.service.logs import log_as_json
    from yk.service.process import Settings, run
    from yk.service.rpc import Limits
    from yk.service.security import Security

    log_as_json(log_level)
    try:
        token = token_file.read_text(errors="replace").strip() if token_file else os.environ.get("YK_TOKEN")
        max_bytes = journal_max_mb and journal_max_mb << 20
        settings = Settings(
            config=config,
            load=load,
            demo=demo,
            journal=Journal(journal, max_bytes=max_bytes, keep=journal_keep) if journal else None,
            host=host,
            port=port,
            grpc_host=grpc_host or host,
            grpc_port=None if no_grpc or load or demo else grpc_port,
            security=Security(token, tls_cert, tls_key, tls_client_ca, insecure),
            limits=Limits(message_bytes=max_message_mb << 20, asks=max_asks),
        )
        stopped = run(settings)
    except ScenarioError as error:
        _fail(f"{load}: {error}")
    except (yk.ConfigError, yk.InvalidInputError) as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    if not stopped:
        raise typer.Exit(1)


def _fail(message: str, code: int = 1) -> NoReturn:
    for line in f"error: {message}".split("\n"):
        say(line, err=True)
    raise typer.Exit(code) from None
