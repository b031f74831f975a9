"""Allocations a second from `yk serve`, in a process of its own, to a client in this one."""

import json
import os
import queue
import subprocess
import sys
import time
from contextlib import contextmanager

import grpc
import pytest

from yk.service.rpc import SchedulerStub
from yk.service.rpc import si_pb2 as si

FULL_SIZE = bool(os.environ.get("YK_BENCH"))
NODES, APPLICATIONS, ASKS_EACH = (5000, 200, 500) if FULL_SIZE else (20, 4, 100)
TARGET_PER_S = 20_000
PATIENCE_S = 120


def size(vcore, memory):
    return si.Resource(resources={"vcore": {"value": vcore}, "memory": {"value": memory}})


@contextmanager
def serving(*options):
    command = [sys.executable, "-m", "yk", "serve", "--port", "0", "--grpc-port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(line["grpc"] for line in map(json.loads, server.stderr) if line["event"] == "serving")
            with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
                yield SchedulerStub(channel)
        finally:
            server.terminate()


def exchange(method, requests, field, count):
    """Send the requests, and read until the answers hold `count` entries of that field."""
    pending = queue.SimpleQueue()
    for request in (*requests, None):
        pending.put(request)
    call, entries = method(iter(pending.get, None), timeout=PATIENCE_S), []
    while len(entries) < count:
        entries += getattr(next(call), field)
    call.cancel()
    return entries


@pytest.mark.parametrize("journal", [False, True], ids=["plain", "journalled"])
def test_allocations_a_second(benchmark, journal, tmp_path):
    nodes = [
        si.NodeInfo(nodeID=f"n{n}", action="CREATE", schedulableResource=size(32_000, 2**37)) for n in range(NODES)
    ]
    names = [f"app-{number}" for number in range(APPLICATIONS)]
    apps = [{"applicationID": name, "ugi": {"user": "sue"}, "tags": {"namespace": name[-1]}} for name in names]
    requests = [
        si.AllocationRequest(
            rmID="rm",
            allocations=[
                si.Allocation(applicationID=name, allocationKey=f"{name}-{n}", resourcePerAlloc=size(1000, 2**30))
                for n in range(ASKS_EACH)
            ],
        )
        for name in names
    ]
    total, seconds = APPLICATIONS * ASKS_EACH, []

    with serving(*["--journal", str(tmp_path / "journal")] * journal) as stub:

        def start_afresh():
            stub.RegisterResourceManager(si.RegisterResourceManagerRequest(rmID="rm"))
            exchange(stub.UpdateNode, [si.NodeRequest(rmID="rm", nodes=nodes)], "accepted", NODES)
            exchange(stub.UpdateApplication, [si.ApplicationRequest(rmID="rm", new=apps)], "accepted", APPLICATIONS)

        def allocate():
            start = time.perf_counter()
            placed = {
                (new.allocationKey, new.nodeID) for new in exchange(stub.UpdateAllocation, requests, "new", total)
            }
            seconds.append(time.perf_counter() - start)
            return placed

        placed = benchmark.pedantic(allocate, setup=start_afresh, rounds=3 if FULL_SIZE else 1)

    assert len(placed) == total
    benchmark.extra_info["allocations_per_s"] = rate = round(total / min(seconds))
    print(f"{rate:,} allocations a second")
    assert not FULL_SIZE or rate >= TARGET_PER_S
