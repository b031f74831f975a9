"""The routes that name no partition in their path."""

import threading
from collections.abc import Callable
from typing import Annotated

import anyio.to_thread
from fastapi import APIRouter, Query, Request, Response

import yk
from yk.service import Service
from yk.service.rest import cluster, events, metrics, shapes, written_config
from yk.service.rest.encoding import encode
from yk.service.rest.health import HealthChecks
from yk.service.rest.nodes import describe_utilization
from yk.service.rest.openapi import REFUSALS, answers
from yk.service.rest.responses import Builder, RefusedError, answer, headers, redirect
from yk.service.rest.scope import scope_of, scopes
from yk.service.rest.state_dump import full_state, thread_stacks
from yk.service.rest.validation import Validator

Whose = Annotated[str, Query(description="Whose events, if not the default partition's. Not in YuniKorn.")]

_YAML = "application/x-yaml"
_YAML_BODY = {"requestBody": {"required": True, "content": {_YAML: {"schema": {"type": "string"}}}}}


def router(service: Service, builder: Builder, closing: threading.Event) -> APIRouter:
    routes = APIRouter(tags=["YuniKorn"], default_response_class=Response)
    health, validator = HealthChecks(service), Validator()
    streams = events.EventStreams(service, builder, closing)

    async def built(describe: Callable[[Service], object]) -> Response:
        return await builder.answer(lambda: [encode(describe(service))])

    def events_of(partition: str) -> yk.Partition:
        return scope_of(service, partition).partition if partition else service.scheduler

    @routes.get("/ws/v1/clusters", responses=answers(list[shapes.Cluster]))
    async def clusters() -> Response:
        return await built(cluster.describe_clusters)

    @routes.get("/ws/v1/partitions", responses=answers(list[shapes.Partition]))
    async def all_partitions() -> Response:
        return await built(cluster.describe_partitions)

    @routes.get("/ws/v1/history/apps", responses=answers(list[shapes.ApplicationCount]))
    async def history_of_applications() -> Response:
        return await built(cluster.application_history)

    @routes.get("/ws/v1/history/containers", responses=answers(list[shapes.ContainerCount]))
    async def history_of_containers() -> Response:
        return await built(cluster.container_history)

    @routes.get("/ws/v1/scheduler/node-utilizations", responses=answers(list[shapes.PartitionUtilization]))
    async def node_utilizations() -> Response:
        return await built(lambda service: [describe_utilization(scope) for scope in scopes(service)])

    # Not on the builder's thread: a probe must not wait behind listings.
    @routes.get("/ws/v1/scheduler/healthcheck", responses=answers(shapes.Health))
    def health_check() -> Response:
        """The status is 200 whatever `Healthy` says."""
        return answer(health.run())

    @routes.get("/ws/v1/metrics", responses=answers(str, "text/plain"))
    def prometheus_metrics() -> Response:
        return Response(metrics.scrape(service), headers={"Content-Type": metrics.CONTENT_TYPE})

    @routes.get("/ws/v1/config", responses=answers(written_config.WrittenConfig))
    def configuration(request: Request) -> Response:
        """YAML with lower-case keys, unless `Accept` is exactly `application/json`."""
        config = cluster.describe_config(service)
        if request.headers.get("accept") == "application/json":
            return Response(encode(config), headers=headers())
        return Response(written_config.to_yaml(config), headers=headers(content_type=f"{_YAML}; charset=UTF-8"))

    @routes.post("/ws/v1/validate-conf", responses=answers(shapes.Verdict), openapi_extra=_YAML_BODY)
    async def validate_configuration(request: Request) -> Response:
        return answer(await validator.check(request), "POST")

    @routes.get("/ws/v1/events/batch", responses=answers(shapes.EventBatch))
    async def batch_of_events(start: str = "", count: str = "", partition: Whose = "") -> Response:
        """Up to `count` events from the id `start`. `EventRecords` is null if the ring does not hold that id."""
        return await builder.answer(lambda: events.batch(service, events_of(partition), start, count))

    @routes.get("/ws/v1/events/stream", responses=answers(shapes.Event))
    async def stream_of_events(request: Request, count: str = "", partition: Whose = "") -> Response:
        """A line with `InstanceUUID`, then a line for each of the last `count` events and for each new one."""
        source = await anyio.to_thread.run_sync(events_of, partition)
        return await streams.open(source, request.client.host if request.client else "", count)

    @routes.get("/debug/fullstatedump", responses=answers(shapes.StateDump))
    async def full_state_dump() -> Response:
        open_streams = streams.describe()
        return await builder.answer(lambda: full_state(service, open_streams))

    @routes.get("/debug/stack", responses=answers(str, "text/plain"))
    def stacks_of_threads() -> Response:
        return Response(thread_stacks(), headers=headers(content_type="text/plain; charset=UTF-8"))

    @routes.get("/ws/v1/fullstatedump", status_code=301, response_description="Moved to /debug.")
    @routes.get("/ws/v1/stack", status_code=301, response_description="Moved to /debug.")
    async def moved(request: Request) -> Response:
        return redirect(request, "/debug/" + request.scope["path"].rpartition("/")[2])

    @routes.get("/debug/pprof/{profile:path}", status_code=501, response_description="Always.", responses=REFUSALS)
    async def go_profiles(profile: str) -> Response:
        raise RefusedError(501, "yk is not a Go program and has no pprof profiles; /debug/stack lists its threads")

    return routes
