"""Headers, compression, refusals, redirects and the OpenAPI document."""

import re

import pytest

DEFAULT = "/ws/v1/partition/default"
UNDER_A_PARTITION = [
    *("placementrules", "queues", "queue/{queue}", "nodes", "node/{node}"),
    *("applications/{state}", "application/{application}", "queue/{queue}/applications"),
    *("queue/{queue}/applications/{state}", "queue/{queue}/application/{application}"),
    *("usage/users", "usage/user/{user}", "usage/groups", "usage/group/{group}"),
]
OTHERS = [
    *("clusters", "metrics", "config", "validate-conf", "history/apps", "history/containers", "partitions"),
    *("events/batch", "events/stream", "scheduler/healthcheck", "scheduler/node-utilizations"),
    *("stack", "fullstatedump"),
]


@pytest.mark.parametrize("path", ["queues", "node/missing"])
def test_answers_and_refusals_have_yunikorns_headers(sampled, path):
    response = sampled.get(f"{DEFAULT}/{path}")
    assert {name: value for name, value in response.headers.items() if name.startswith("access-")} == {
        "access-control-allow-origin": "*",
        "access-control-allow-methods": "GET, OPTIONS",
        "access-control-allow-headers": "X-Requested-With,Content-Type,Accept,Origin",
    }
    assert response.headers["Content-Type"] == "application/json; charset=UTF-8"
    assert response.text.endswith("}\n")


@pytest.mark.parametrize(
    ("path", "accepted", "compressed"),
    [
        ("queues", "gzip", True),
        ("queues", "br, GZIP;q=0.5", True),
        ("queues", "gzip; q=0", False),
        ("queues", "*", False),
        ("queues", "", False),
        ("placementrules", "gzip", False),
    ],
)
def test_gzip_is_for_long_answers_to_those_who_ask(sampled, path, accepted, compressed):
    response = sampled.get(f"{DEFAULT}/{path}", headers={"Accept-Encoding": accepted})
    expected = ("gzip", "Accept-Encoding") if compressed else (None, None)
    assert (response.headers.get("Content-Encoding"), response.headers.get("Vary")) == expected
    assert response.content == sampled.get(f"{DEFAULT}/{path}", headers={"Accept-Encoding": "identity"}).content


@pytest.mark.parametrize("route", UNDER_A_PARTITION)
def test_an_unknown_partition_is_not_found(sampled, route):
    response = sampled.get(f"/ws/v1/partition/missing/{re.sub('{.*?}', 'root', route)}")
    assert (response.status_code, response.json()["message"]) == (404, "Partition not found")


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("queue/root.a!", 400, "invalid queue name"),
        ("queue/root..etl/applications", 400, "invalid queue name"),
        (f"queue/{'q' * 65}/application/a1", 400, "invalid queue name"),
        ("queue/etl", 404, "Queue not found"),
        ("queue/root.missing/applications/nonesuch", 404, "Queue not found"),
        ("queue/root.missing/application/a1", 404, "Queue not found"),
        ("queue/root.etl/applications/completed", 400, "one of: active"),
        ("queue/root.etl/applications/active?status=completed", 400, "one of: new, accepted"),
        ("applications/active?status=nonesuch", 400, "one of: new, accepted"),
        ("application/a4", 404, "Application not found"),
        ("application/%01", 404, "Application not found"),
        (f"node/{'n' * 2000}", 404, "Node not found"),
        ("usage/user/9lives", 400, "Invalid user name"),
        ("usage/user/bob", 404, "User not found"),
        ("usage/group/a@b", 400, "Invalid group name"),
        ("usage/group/ml", 404, "Group not found"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_refusal_has_its_status_and_reason(sampled, path, status, message):
    response = sampled.get(f"{DEFAULT}/{path}")
    assert response.status_code == response.json()["status_code"] == status
    assert message in response.json()["message"]


@pytest.mark.parametrize(
    ("method", "path", "status", "headers"),
    [
        ("GET", "/ws/v1/nonesuch", 404, {"Content-Type": "text/plain; charset=utf-8"}),
        ("DELETE", f"{DEFAULT}/node/n1", 405, {"Allow": "GET, OPTIONS"}),
        ("GET", "/ws/v1/validate-conf", 405, {"Allow": "OPTIONS, POST"}),
        ("OPTIONS", "/ws/v1/partitions", 200, {"Allow": "GET, OPTIONS"}),
        ("GET", "/ws/v1/events/batch/?count=1", 301, {"Location": "/ws/v1/events/batch?count=1"}),
        ("GET", f"{DEFAULT}//NODE/N1", 301, {"Location": f"{DEFAULT}/node/N1"}),
        ("POST", "/ws/v1/validate-conf/", 307, {"Location": "/ws/v1/validate-conf"}),
        ("GET", "/ws/v1/stack", 301, {"Location": "/debug/stack"}),
        ("GET", "/ws/v1/fullstatedump", 301, {"Location": "/debug/fullstatedump"}),
        ("GET", "/debug/pprof/", 501, {}),
        ("GET", "/debug/pprof/heap", 501, {}),
    ],
)
def test_the_router_answers_as_yunikorns_does(sampled, method, path, status, headers):
    response = sampled.request(method, path)
    assert (response.status_code, {name: response.headers[name] for name in headers}) == (status, headers)


def test_the_stack_lists_pythons_threads(sampled):
    assert "test_the_stack_lists_pythons_threads" in sampled.get("/debug/stack").text


def test_the_openapi_document_has_every_route_and_stands_alone(sampled):
    response = sampled.get("/openapi.json")
    document = response.json()
    routes = {f"/ws/v1/partition/{{partition}}/{route}" for route in UNDER_A_PARTITION}
    routes |= {f"/ws/v1/{route}" for route in OTHERS}
    assert {path for path in document["paths"] if path.startswith("/ws/")} == routes
    schemas = document["components"]["schemas"]
    assert set(re.findall(r'"\$ref":"(.*?)"', response.text)) <= {f"#/components/schemas/{name}" for name in schemas}
    assert sampled.get(f"{DEFAULT}/node/n1").json().keys() <= schemas["ws.Node"]["properties"].keys()
    assert sampled.get("/docs").status_code == 404


def test_the_dashboard_and_its_routes_are_included(sampled):
    assert sampled.get("/").headers["Content-Type"].startswith("text/html")
    assert any(path.startswith("/yk/v1/") for path in sampled.get("/openapi.json").json()["paths"])
