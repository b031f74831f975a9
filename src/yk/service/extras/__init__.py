"""yk's own REST routes, under /yk/v1. The dashboard and `yk queues`, `yk apps` and `yk explain` read them."""

from fastapi import APIRouter

from yk.service import Service
from yk.service.extras import advice, applications, asks, events, nodes, overview, queues
from yk.service.extras.refusals import REFUSALS, RefusingRoute
from yk.service.extras.views import Views


def router(service: Service, *, max_age_s: float = 1.0) -> APIRouter:
    """The routes. Lists share one snapshot of a partition until it is `max_age_s` old."""
    routes = APIRouter(prefix="/yk/v1", tags=["yk"], route_class=RefusingRoute, responses=REFUSALS)
    views = Views(service, max_age_s)
    for area in (overview, queues, applications, asks, nodes, events, advice):
        area.add_routes(routes, views)
    return routes
