"""The routes under /ws/v1/partition/{partition}."""

from collections.abc import Collection
from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

import yk
from yk.config.names import GROUP_NAME, USER_NAME
from yk.service import Service
from yk.service.rest import shapes
from yk.service.rest.applications import ACTIVE, COMPLETED, REJECTED, ApplicationList
from yk.service.rest.encoding import Pieces, array, encode
from yk.service.rest.nodes import NodeList
from yk.service.rest.openapi import answers
from yk.service.rest.queues import QueueTree
from yk.service.rest.responses import Builder, RefusedError
from yk.service.rest.rules import describe_rules
from yk.service.rest.scope import Scope, not_found, queue_path, scope_of, unescaped
from yk.service.rest.usage import UsageReport

Escaped = Annotated[str, Path(description="Percent-encoded twice if it has a `/`.")]
Status = Annotated[str, Query(description="Only the active applications in this state, such as `running`.")]

_STATE_GROUPS = {"active": ACTIVE, "rejected": REJECTED, "completed": COMPLETED}
_STATUSES = {state.lower(): state for state in yk.ApplicationState if state in ACTIVE}
_APPLICATIONS = answers(list[shapes.Application])
_APPLICATION = answers(shapes.Application)


def router(service: Service, builder: Builder) -> APIRouter:
    routes = APIRouter(prefix="/ws/v1/partition/{partition}", tags=["YuniKorn"], default_response_class=Response)

    @routes.get("/placementrules", responses=answers(list[shapes.Rule]))
    async def placement_rules(partition: str) -> Response:
        return await builder.answer(lambda: _rules(scope_of(service, partition)))

    @routes.get("/queues", responses=answers(shapes.Queue))
    async def queue_tree(partition: str) -> Response:
        return await builder.answer(
            lambda: QueueTree(scope_of(service, partition)).pieces("root", subtree=True, partition=partition)
        )

    @routes.get("/queue/{queue}", responses=answers(shapes.Queue))
    async def one_queue(
        partition: str,
        queue: Escaped,
        subtree: Annotated[str | None, Query(description="With any value or none: the queues below it too.")] = None,
    ) -> Response:
        return await builder.answer(lambda: _queue(scope_of(service, partition), queue, subtree is not None))

    @routes.get("/nodes", responses=answers(list[shapes.Node]))
    async def all_nodes(partition: str) -> Response:
        return await builder.answer(lambda: _nodes(scope_of(service, partition)))

    @routes.get("/node/{node}", responses=answers(shapes.Node))
    async def one_node(partition: str, node: str) -> Response:
        return await builder.answer(lambda: _node(scope_of(service, partition), node))

    @routes.get("/applications/{state}", responses=_APPLICATIONS)
    async def applications_by_state(partition: str, state: str, status: Status = "") -> Response:
        """`state` is `active`, `rejected` or `completed`."""
        return await builder.answer(
            lambda: _applications(scope_of(service, partition), _states(state, status, _STATE_GROUPS))
        )

    @routes.get("/queue/{queue}/applications", responses=_APPLICATIONS)
    async def applications_of_a_queue(partition: str, queue: Escaped) -> Response:
        queue_path(queue)  # on this route alone, a malformed name is refused before an unknown partition
        return await builder.answer(lambda: _queue_applications(scope_of(service, partition), queue, "active", ""))

    @routes.get("/queue/{queue}/applications/{state}", responses=_APPLICATIONS)
    async def applications_of_a_queue_by_state(
        partition: str, queue: Escaped, state: str, status: Status = ""
    ) -> Response:
        """`state` is `active`."""
        return await builder.answer(lambda: _queue_applications(scope_of(service, partition), queue, state, status))

    @routes.get("/application/{application}", responses=_APPLICATION)
    async def one_application(partition: str, application: str) -> Response:
        return await builder.answer(lambda: _application(scope_of(service, partition), application, None))

    @routes.get("/queue/{queue}/application/{application}", responses=_APPLICATION)
    async def one_application_of_a_queue(partition: str, queue: Escaped, application: str) -> Response:
        return await builder.answer(lambda: _application(scope_of(service, partition), application, queue))

    @routes.get("/usage/users", responses=answers(list[shapes.UserUsage]))
    async def usage_of_users(partition: str) -> Response:
        return await builder.answer(lambda: _all_usage(scope_of(service, partition), of_groups=False))

    @routes.get("/usage/user/{user}", responses=answers(shapes.UserUsage))
    async def usage_of_a_user(partition: str, user: Escaped) -> Response:
        return await builder.answer(lambda: _usage(scope_of(service, partition), user, of_group=False))

    @routes.get("/usage/groups", responses=answers(list[shapes.GroupUsage]))
    async def usage_of_groups(partition: str) -> Response:
        return await builder.answer(lambda: _all_usage(scope_of(service, partition), of_groups=True))

    @routes.get("/usage/group/{group}", responses=answers(shapes.GroupUsage))
    async def usage_of_a_group(partition: str, group: Escaped) -> Response:
        return await builder.answer(lambda: _usage(scope_of(service, partition), group, of_group=True))

    return routes


def _rules(scope: Scope) -> Pieces:
    return [encode(describe_rules(scope.config))]


def _queue(scope: Scope, escaped: str, subtree: bool) -> Pieces:
    path, tree = queue_path(escaped), QueueTree(scope)
    if path not in tree.accounts.rows:
        raise not_found("Queue")
    return tree.pieces(path, subtree=subtree)


def _nodes(scope: Scope) -> Pieces:
    return array(NodeList(scope, scope.partition.snapshot()).members())


def _node(scope: Scope, name: str) -> Pieces:
    try:
        nodes = NodeList(scope, scope.partition.snapshot(node=name))
    except yk.InvalidInputError:  # nothing can have that name
        raise not_found("Node") from None
    for found in nodes.members():
        return found
    raise not_found("Node")


def _states(group: str, status: str, allowed: Collection[str]) -> Collection[yk.ApplicationState]:
    group, status = group.lower(), status.lower()
    if group not in allowed:
        raise RefusedError(400, f"The application state must be one of: {', '.join(allowed)}")
    if group != "active" or not status:
        return _STATE_GROUPS[group]
    if status not in _STATUSES:
        raise RefusedError(400, f"The status must be one of: {', '.join(_STATUSES)}")
    return {_STATUSES[status]}


def _applications(scope: Scope, states: Collection[yk.ApplicationState], queue: str | None = None) -> Pieces:
    apps = ApplicationList(scope, scope.partition.snapshot())
    return array(apps.members(apps.select(states, queue)))


def _existing_queue(scope: Scope, escaped: str) -> str:
    path = queue_path(escaped)
    if path not in scope.partition.queues().column("path"):
        raise not_found("Queue")
    return path


def _queue_applications(scope: Scope, escaped: str, group: str, status: str) -> Pieces:
    path = _existing_queue(scope, escaped)
    return _applications(scope, _states(group, status, ["active"]), path)


def _application(scope: Scope, name: str, escaped_queue: str | None) -> Pieces:
    path = None if escaped_queue is None else _existing_queue(scope, escaped_queue)
    try:
        apps = ApplicationList(scope, scope.partition.snapshot(app=name))
    except yk.InvalidInputError:  # nothing can have that name
        raise not_found("Application") from None
    for found in apps.members(apps.select(ACTIVE, path)):
        return found
    raise not_found("Application")


def _all_usage(scope: Scope, *, of_groups: bool) -> Pieces:
    report = UsageReport(scope, of_groups=of_groups)
    return array([encode(report.describe(name))] for name in report.names)


def _usage(scope: Scope, escaped: str, *, of_group: bool) -> Pieces:
    name, (kind, form) = unescaped(escaped), ("Group", GROUP_NAME) if of_group else ("User", USER_NAME)
    if not form.fullmatch(name):
        raise RefusedError(400, f"Invalid {kind.lower()} name")
    report = UsageReport(scope, of_groups=of_group)
    if name not in report.names:
        raise not_found(kind)
    return [encode(report.describe(name))]
