"""How long a scheduling thread is held up while a large cluster is read over HTTP."""

import gc
import subprocess
import sys
import threading
import time

import pytest
from harness import FULL_SIZE, ROUNDS

import yk
from yk.service import Service
from yk.service.rest import create_app
from yk.service.web import WebServer

NODES = 5_000 if FULL_SIZE else 40
ALLOCATIONS = 30 * NODES
TASKS_PER_APPLICATION = 50

# In another process, so that reading the answer does not compete for the GIL that is being measured.
READER = """
import gzip, http.client, sys
for path in sys.stdin:
    connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
    connection.request("GET", path.strip(), headers={"Accept-Encoding": "gzip"})
    response = connection.getresponse()
    body = response.read()
    body = gzip.decompress(body) if response.getheader("Content-Encoding") else body
    connection.close()
    print(response.status, body.count(b'"nodeId"'), flush=True)
"""

# With the number of allocations that each lists.
ROUTES = {
    "nodes": ("/ws/v1/partition/default/nodes", ALLOCATIONS),
    "applications": ("/ws/v1/partition/default/applications/active", ALLOCATIONS),
    "state dump": ("/debug/fullstatedump", 2 * ALLOCATIONS),
    "one node": ("/ws/v1/partition/default/node/node-0", 30),
    "one application": ("/ws/v1/partition/default/application/app-0", TASKS_PER_APPLICATION),
    "one queue": ("/ws/v1/partition/default/queue/root.team-0", 0),
    "metrics": ("/ws/v1/metrics", 0),
    "health": ("/ws/v1/scheduler/healthcheck", 0),
}


@pytest.fixture(scope="module")
def service():
    gc.freeze()  # as the command does
    service = Service(yk.Config.default())
    service.add_nodes([f"node-{number}" for number in range(NODES)], {"vcore": 30, "memory": "120Gi"})
    for number in range(ALLOCATIONS // TASKS_PER_APPLICATION):
        app = f"app-{number}"
        service.add_application(app, user=f"user-{number % 100}", tags={"namespace": f"team-{number % 20}"})
        keys = [f"{number:08x}-0000-4000-8000-{task:012x}" for task in range(TASKS_PER_APPLICATION)]
        service.add_asks(app, keys, {"vcore": 1, "memory": "4Gi"})
    service.step()
    service.add_application("probe", user="probe", tags={"namespace": "probe"})
    yield service
    service.close()
    gc.unfreeze()


@pytest.fixture(scope="module")
def fetch(service):
    with WebServer(create_app(service)) as server:
        command = [sys.executable, "-c", READER, str(server.port)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as reader:

            def fetch(path):
                print(path, file=reader.stdin, flush=True)
                return tuple(map(int, reader.stdout.readline().split()))

            yield fetch


class Probe(threading.Thread):
    """Submits, schedules and withdraws an ask every millisecond, and keeps the longest time that a round took."""

    def __init__(self, service):
        super().__init__()
        self.service, self.stop, self.longest_s = service, threading.Event(), 0.0

    def run(self):
        last = time.perf_counter()
        while True:
            stopping = self.stop.wait(0.001)
            self.service.add_ask("probe", "probe", {"vcore": 1})
            self.service.step()
            self.service.release("probe", "probe")
            now = time.perf_counter()
            self.longest_s, last = max(self.longest_s, now - last), now
            if stopping:
                return


@pytest.mark.parametrize("route", ROUTES)
def test_reading_while_scheduling(benchmark, service, fetch, route):
    path, allocations = ROUTES[route]
    probe = Probe(service)
    probe.start()
    try:
        answer = benchmark.pedantic(fetch, (path,), rounds=ROUNDS)
    finally:
        probe.stop.set()
        probe.join()
    benchmark.extra_info["longest_stall_ms"] = round(probe.longest_s * 1000, 1)
    print(f"{route}: the longest stall was {probe.longest_s * 1000:.0f} ms")
    assert answer == (200, allocations)
