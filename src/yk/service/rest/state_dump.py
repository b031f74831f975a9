"""Everything at once, for a bug report."""

import logging
import sys
import threading
import traceback
from collections.abc import Iterator

import msgspec

import yk
from yk.service import Service
from yk.service.rest import cluster, shapes
from yk.service.rest.applications import ApplicationList
from yk.service.rest.encoding import with_arrays
from yk.service.rest.nodes import NodeList
from yk.service.rest.queues import QueueTree
from yk.service.rest.rules import describe_rules
from yk.service.rest.scope import scopes

_LEVELS = {"warning": "warn", "critical": "fatal"}


def full_state(service: Service, streams: list[shapes.OpenStream]) -> Iterator[bytes]:
    taken = [(scope, scope.partition.snapshot()) for scope in scopes(service)]
    level = logging.getLevelName(logging.getLogger("yk").getEffectiveLevel()).lower()
    head = shapes.StateDump(
        timestamp=service.now_ns(),
        partitions=cluster.describe_partitions(service),
        cluster_info=cluster.describe_clusters(service),
        rm_diagnostics={"empty": "yk does not ask the resource manager for its state"},
        log_level=_LEVELS.get(level, level),
        config=msgspec.to_builtins(cluster.describe_config(service)),
        placement_rules=[shapes.PartitionRules(scope.config.name, describe_rules(scope.config)) for scope, _ in taken],
        app_history=cluster.application_history(service),
        container_history=cluster.container_history(service),
        event_streams=streams,
    )
    listings = (ApplicationList(*pair) for pair in taken)
    return with_arrays(
        head,
        applications=(app for apps in listings for app in apps.members(apps.select(set(yk.ApplicationState)))),
        nodes=(
            with_arrays(shapes.PartitionNodes(scope.config.name), nodesInfo=NodeList(scope, snapshot).members())
            for scope, snapshot in taken
        ),
        queues=(QueueTree(scope).pieces("root", subtree=True, partition=scope.config.name) for scope, _ in taken),
    )


def thread_stacks() -> str:
    names = {thread.ident: thread.name for thread in threading.enumerate()}
    return "\n".join(
        f"thread {number} [{names.get(number, 'unnamed')}]:\n{''.join(traceback.format_stack(frame))}"
        for number, frame in sys._current_frames().items()
    )
