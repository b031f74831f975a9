"""Readers that stop or leave, played straight against the ASGI application so that no socket's buffer hides them."""

import asyncio

import pytest

from yk.service import Registration
from yk.service.rest import events, responses

NODES, STREAM = "/ws/v1/partition/default/nodes", "/ws/v1/events/stream"


class StuckReader:
    """Takes the status and then nothing more."""

    def __init__(self, app, path):
        self.status = asyncio.Future()
        self.leave = asyncio.Event()
        scope = {"type": "http", "method": "GET", "path": path, "query_string": b"", "headers": []}
        self.served = asyncio.create_task(app(scope, self._receive, self._send))

    async def _receive(self):
        await self.leave.wait()
        return {"type": "http.disconnect"}

    async def _send(self, message):
        if message["type"] == "http.response.start":
            self.status.set_result(message["status"])
        elif message.get("more_body"):
            await asyncio.Future()


@pytest.fixture
def large(cluster, monkeypatch):
    """Its list of nodes is a long answer, and it serves one long answer and one stream at a time."""
    monkeypatch.setattr(responses, "MAX_LONG_ANSWERS", 1)
    cluster.service.reset(registration=Registration("rm", extra_config={"event.maxStreams": "1"}))
    cluster.service.add_nodes(["n1", "n2"], {"vcore": 1000})
    cluster.service.add_application("etl", queue="root.a", user="sue")
    cluster.service.add_asks("etl", [f"etl-{number}" for number in range(2600)], {"vcore": 1})
    cluster.service.step()
    return cluster


@pytest.mark.parametrize("path", [NODES, STREAM])
def test_a_stuck_reader_holds_only_its_own_place_until_it_leaves(large, path):
    async def play():
        stuck = StuckReader(large.app, path)
        assert await stuck.status == 200
        large.service.release("etl", "etl-0")
        large.service.step()
        assert large.service.stats().allocations == 2001
        assert await StuckReader(large.app, "/ws/v1/partitions").status == 200
        assert await StuckReader(large.app, path).status == 503
        stuck.leave.set()
        await stuck.served
        assert await StuckReader(large.app, path).status == 200

    asyncio.run(asyncio.wait_for(play(), 20))


@pytest.mark.parametrize("path", [NODES, STREAM])
def test_a_stuck_reader_is_dropped(large, monkeypatch, path):
    monkeypatch.setattr(responses, "READER_PATIENCE_S", 0.01)
    monkeypatch.setattr(events, "STREAM_PATIENCE_S", 0.01)

    async def play():
        await StuckReader(large.app, path).served
        assert await StuckReader(large.app, path).status == 200

    asyncio.run(asyncio.wait_for(play(), 20))


@pytest.mark.parametrize("encoding", ["gzip", "identity"])
def test_a_long_answer_arrives_whole(large, serve, encoding):
    get = serve(large.app).get
    response = get(NODES, headers={"Accept-Encoding": encoding})
    assert (response.headers["Transfer-Encoding"], response.headers.get("Content-Encoding", "identity")) == (
        "chunked",
        encoding,
    )
    keys = [allocation["allocationKey"] for node in response.json() for allocation in node["allocations"]]
    assert sorted(keys) == sorted(f"etl-{number}" for number in range(2000))
    application = get("/ws/v1/partition/default/application/etl").json()
    assert (len(application["allocations"]), len(application["requests"])) == (2000, 600)
