from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient
from support import config_text

import yk
from yk.service import Service
from yk.service.rest import create_app
from yk.service.web import WebServer

SAMPLES = Path(__file__).parent / "samples"


class Cluster:
    """A service whose clock and passes the test drives, and a client of its routes."""

    def __init__(self, text, **options):
        self.clock = yk.ManualClock(1_000_000_000 * 10**9)
        self.service = Service(yk.Config.parse(text), clock=self.clock, **options)
        self.app = create_app(self.service)
        self.client = TestClient(self.app, follow_redirects=False)

    def get(self, path):
        """The body of a route that succeeds. A relative path is under the default partition."""
        response = self.client.get(path if path.startswith("/") else f"/ws/v1/partition/default/{path}")
        assert response.status_code == 200, response.text
        return response.json()

    def submit(self, app, queue="root.a", *cores, user="sue", groups=(), **options):
        """An application with an ask of each size, keyed app-0, app-1..., and then a pass."""
        self.service.add_application(app, queue=queue, user=user, groups=groups)
        for number, size in enumerate(cores):
            self.service.add_ask(app, f"{app}-{number}", {"vcore": size}, **options)
        self.service.step()

    def wait(self, seconds):
        self.clock.advance(seconds)
        self.service.step()


@pytest.fixture
def make_cluster():
    def make(*partitions, cores=8, **options):
        cluster = Cluster(config_text(*partitions), **options)
        if cores:
            cluster.service.add_node("n1", {"vcore": cores})
        return cluster

    return make


@pytest.fixture
def cluster(make_cluster):
    """The leaves root.a and root.b, and the node n1 of eight cores."""
    return make_cluster()


@pytest.fixture(scope="session")
def sampled():
    """A client of the cluster that YuniKorn's answers were recorded from."""
    with TestClient(create_app(Service.load(SAMPLES / "scenario.jsonl")), follow_redirects=False) as client:
        yield client


@contextmanager
def _served(app):
    with WebServer(app) as server, httpx.Client(base_url=server.url, trust_env=False) as client:
        try:
            yield client
        finally:
            app.state.closing.set()


@pytest.fixture
def serve():
    """A client of an application over a real connection, for what the in-process client buffers or decodes."""
    with ExitStack() as servers:
        yield lambda app: servers.enter_context(_served(app))
