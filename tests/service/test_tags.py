"""Tags that arrive over gRPC, as REST shows them."""

import pytest
from fastapi.testclient import TestClient
from service.rpc_client import CONFIG, app, ask, connect, node, release

import yk
from yk.service import Service, tags
from yk.service.rest import create_app
from yk.service.rpc import si_pb2 as si


@pytest.fixture
def service():
    return Service(yk.Config.parse(CONFIG), clock=yk.ManualClock(), strict=True)


@pytest.fixture
def client(service):
    with connect(service) as client:
        client.register()
        client.nodes(node("n1", vcore=4000), node("n2", vcore=1))
        client.apps(app("a"))
        yield client


@pytest.fixture
def listed(service):
    """From a route and one of its lists to each entry's tags, or to another of its fields."""
    http = TestClient(create_app(service))

    def read(route, entries, field="allocationTags"):
        body = http.get(f"/ws/v1/partition/default/{route}").json()
        return {entry["allocationKey"]: entry.get(field) for entry in body.get(entries, [])}

    return read


def tagged(key, vcore=1000, **tags):
    return ask("a", key, vcore, allocationTags=tags)


def foreign(key, kind, node="n1"):
    return ask("", key, 1, nodeID=node, allocationTags={"foreign": kind, "pod": key})


def test_requests_and_allocations_show_their_tags(client, service, listed):
    client.asks(tagged("runs", pod='<é>"'), tagged("bare"), tagged("waits", 9000, pod="w", zone=""))
    service.step()
    running = {"runs": {"pod": '<é>"'}, "bare": None}
    assert listed("node/n1", "allocations") == listed("application/a", "allocations") == running
    assert listed("application/a", "requests") == {"waits": {"pod": "w", "zone": ""}}


def test_a_resized_ask_keeps_its_tags_and_a_key_used_again_does_not(client, listed):
    client.asks(tagged("resized", pod="old"), tagged("again", pod="old"))
    client.asks(releases=[release("a", "again")])
    client.asks(tagged("resized", 2000, pod="new"), tagged("again"))
    assert listed("application/a", "requests") == {"resized": {"pod": "old"}, "again": None}


def test_a_static_foreign_allocation_is_not_preemptable(client, listed):
    client.asks(foreign("s", "static"), foreign("d", "default"))
    assert listed("node/n1", "foreignAllocations")["s"] == {"foreign": "static", "pod": "s"}
    assert listed("node/n1", "foreignAllocations", "preemptable") == {"s": False, "d": True}


def test_tags_end_with_what_they_are_on(client, service, listed):
    client.asks(tagged("runs", pod="r"), tagged("waits", 9000, pod="w"), ask("none", "k", allocationTags={"a": "b"}))
    client.asks(foreign("released", "default"), foreign("stays", "default"), foreign("moves", "static"))
    client.asks(foreign("moves", "static", "n2"), releases=[release("", "released")])
    service.step()
    client.nodes(node("n1", si.NodeInfo.DECOMISSION))
    assert listed("node/n2", "foreignAllocations", "preemptable") == {"moves": False}
    client.nodes(node("n2", si.NodeInfo.DECOMISSION))
    client.apps(remove=["a"])
    assert service.ask_tags["default"].held_bytes == 0
    client.register()
    assert service.ask_tags == {}


def test_past_the_limit_an_ask_is_taken_without_its_tags(client, listed, monkeypatch):
    monkeypatch.setattr(tags, "MAX_TAG_BYTES", 100)
    client.asks(tagged("first", pod="x" * 60), tagged("second", pod="x" * 60))
    assert listed("application/a", "requests") == {"first": {"pod": "x" * 60}, "second": None}
