import json

import pytest

import yk
from yk.service import Registration

BATCH, STREAM = "/ws/v1/events/batch", "/ws/v1/events/stream"


def add_nodes(cluster, count):
    """Three events each."""
    cluster.service.add_nodes([f"extra-{number}" for number in range(count)], {"vcore": 1})


def set_limits(cluster, **limits):
    extra = {f"event.{name}": str(value) for name, value in limits.items()}
    cluster.service.reset(registration=Registration("rm", extra_config=extra))


def test_a_start_outside_the_ring_gives_null_and_the_range(make_cluster):
    cluster = make_cluster(event_capacity=10)
    add_nodes(cluster, 20)
    empty = cluster.get(BATCH)
    lowest, highest = empty["LowestID"], empty["HighestID"]
    assert (empty["EventRecords"], highest - lowest, empty["InstanceUUID"]) == (None, 9, cluster.service.instance_id)
    assert len(cluster.get(f"{BATCH}?start={lowest}")["EventRecords"]) == 10
    assert len(cluster.get(f"{BATCH}?start={highest}&count=5")["EventRecords"]) == 1
    for start in (highest + 1, 2**64 - 1):
        assert cluster.get(f"{BATCH}?start={start}")["EventRecords"] is None


def test_a_ring_that_is_empty_after_a_restore_is_not_off(cluster):
    restored = yk.Scheduler.restore(cluster.service.scheduler.checkpoint(), clock=cluster.clock)
    cluster.service._state.adopt(restored)
    batch = cluster.get(BATCH)
    assert (batch["LowestID"], batch["HighestID"], batch["EventRecords"]) == (0, 0, None)


def test_a_batch_is_cut_to_the_limit(cluster):
    add_nodes(cluster, 4000)
    assert len(cluster.get(f"{BATCH}?count=20000")["EventRecords"]) == 10_000
    set_limits(cluster, RESTResponseSize=2)
    assert len(cluster.get(BATCH)["EventRecords"]) == 2


@pytest.mark.parametrize("query", ["count=0", "count=-1", "count=1.5", "start=x", f"start={2**64}", "start=%2B1"])
def test_a_malformed_number_is_refused(sampled, query):
    response = sampled.get(f"{BATCH}?{query}")
    assert (response.status_code, query.partition("=")[0] in response.json()["message"]) == (400, True)


@pytest.mark.parametrize("path", [BATCH, STREAM])
def test_without_a_ring_events_are_refused(make_cluster, path):
    response = make_cluster(event_capacity=0).client.get(path)
    assert (response.status_code, response.json()["message"]) == (500, "Event tracking is disabled")


def test_a_stream_gives_the_instance_the_last_events_and_then_new_ones(cluster, serve):
    client = serve(cluster.app)
    with client.stream("GET", f"{STREAM}?count=2") as response:
        assert "Content-Encoding" not in response.headers
        lines = map(json.loads, response.iter_lines())
        assert next(lines) == {"InstanceUUID": cluster.service.instance_id}
        assert [next(lines), next(lines)] == cluster.get(BATCH)["EventRecords"][-2:]
        cluster.service.drain_node("n1")
        assert next(lines) == cluster.get(BATCH)["EventRecords"][-1]
        assert [each["Name"] for each in client.get("/debug/fullstatedump").json()["eventStreams"]] == ["127.0.0.1"]
        cluster.service.close()
        assert list(lines) == []


@pytest.mark.parametrize("cause", ["behind the ring", "reset"])
def test_a_stream_that_cannot_go_on_says_so_and_ends(make_cluster, serve, cause):
    cluster = make_cluster(event_capacity=10)
    with serve(cluster.app).stream("GET", STREAM) as response:
        lines = map(json.loads, response.iter_lines())
        next(lines)
        cluster.service.reset() if cause == "reset" else add_nodes(cluster, 20)
        [last] = lines
    assert (last["status_code"], cause in last["message"]) == (200, True)


@pytest.mark.parametrize("setting", ["maxStreams", "maxStreamsPerHost"])
def test_streams_past_a_limit_are_refused(cluster, serve, setting):
    set_limits(cluster, **{setting: 1})
    client = serve(cluster.app)
    with client.stream("GET", STREAM) as first:
        refused = client.get(STREAM)
    assert (first.status_code, refused.status_code) == (200, 503)
    assert f"event.{setting} is 1" in refused.json()["message"]
