"""`yk kube`: schedule the pods of a Kubernetes cluster."""

import gc
import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

import yk
from yk.cli import options
from yk.cli.options import LogLevel, fail, option

_EXTRA_MODULES = (*options.SERVICE_MODULES, "aiohttp", "cryptography", "kubernetes_asyncio", "uvloop")
_WEBHOOK = "Admission webhook"
_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"


def kube(
    kubeconfig: Annotated[
        Path | None, option("kubeconfig", "By default KUBECONFIG, or the pod's own account.", readable=False)
    ] = None,
    scheduler_name: Annotated[str, option("scheduler-name", "Schedule the pods that name it.")] = "yunikorn",
    namespace: Annotated[
        str, typer.Option(envvar=["YK_NAMESPACE", "NAMESPACE"], help="Of the ConfigMaps and the Lease.")
    ] = "default",
    shadow: Annotated[bool, option("shadow", "Write nothing, and show what yk would do.")] = False,
    no_leader_election: Annotated[bool, option("no-leader-election", "For a single replica.")] = False,
    bind_attempts: Annotated[int, option("bind-attempts", "Before a pod is scheduled again.", min=1, max=100)] = 8,
    log_level: options.Level = LogLevel.INFO,
    host: options.Host = "127.0.0.1",
    port: options.Port = 9080,
    no_webhook: Annotated[bool, option("no-webhook", "Do not serve it.", _WEBHOOK)] = False,
    webhook_host: Annotated[str | None, option("webhook-host", "If not --host.", _WEBHOOK)] = None,
    webhook_port: Annotated[int, option("webhook-port", "For HTTPS.", _WEBHOOK, min=1, max=65535)] = 9089,
    webhook_url: Annotated[
        str | None, option("webhook-url", "Where the API server finds it, if outside the cluster.", _WEBHOOK)
    ] = None,
    journal: options.JournalFile = None,
    journal_max_mb: options.JournalMaxMb = None,
    journal_keep: options.JournalKeep = 5,
    token_file: options.TokenFile = None,
    tls_cert: options.TlsCert = None,
    tls_key: options.TlsKey = None,
) -> None:
    """Schedule Kubernetes pods in place of YuniKorn, with its REST API, metrics and a dashboard."""
    if len(scheduler_name) > 250 or not re.fullmatch(rf"{_LABEL}(\.{_LABEL})*", scheduler_name):
        fail("--scheduler-name must be a DNS name in lower case, of at most 250 characters", 2)
    if not re.fullmatch(_LABEL, namespace):
        fail("--namespace must be a DNS label in lower case", 2)
    if not all(map(find_spec, _EXTRA_MODULES)):
        fail("yk kube needs its extra: pip install '.[kube]' in yk's source")

    gc.disable()  # imports make many objects and no garbage; `run` turns it on again
    from yk.kube.api.errors import CredentialsError
    from yk.kube.process import Options, WebhookOptions, run
    from yk.service import Journal
    from yk.service.logs import log_as_json
    from yk.service.security import Security

    log_as_json(log_level)
    try:
        max_bytes = journal_max_mb and journal_max_mb << 20
        stopped = run(
            Options(
                kubeconfig=str(kubeconfig) if kubeconfig else None,
                scheduler_name=scheduler_name,
                namespace=namespace,
                pod_name=os.environ.get("POD_NAME"),
                shadow=shadow,
                elect=not (no_leader_election or shadow),
                bind_attempts=bind_attempts,
                log_level=log_level,
                host=host,
                port=port,
                webhook=None
                if no_webhook or shadow
                else WebhookOptions(webhook_host or host, webhook_port, webhook_url),
                journal=Journal(journal, max_bytes=max_bytes, keep=journal_keep) if journal else None,
                security=Security(options.read_token(token_file), tls_cert, tls_key),
            )
        )
    except (yk.ConfigError, yk.InvalidInputError, CredentialsError) as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    if not stopped:
        raise typer.Exit(1)
