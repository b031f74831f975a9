"""Single calls from Python on a full cluster: 150,000 tasks running and 100,000 blocked."""

import random
from time import perf_counter

import numpy as np
import pytest
from harness import FULL_SIZE, SCALE, STOPWATCH

import yk

NODES, TASKS_A_NODE, BLOCKED = int(5000 * SCALE), 30, int(100_000 * SCALE)
CALLS = 10_000 if FULL_SIZE else 20
QUEUES = "".join(f", {{name: q{i}}}" for i in range(20))
CONFIG = f"partitions: [{{name: default, queues: [{{name: root, submitacl: '*', queues: [{QUEUES[2:]}]}}]}}]"


@pytest.fixture(params=["fresh", "aged"])
def full(request):
    """The scheduler, and what runs in it. An aged backlog has reserved every node."""
    clock = yk.ManualClock()
    scheduler = yk.Scheduler(yk.Config.parse(CONFIG), clock=clock)
    scheduler.add_nodes([f"node-{i}" for i in range(NODES)], {"vcore": TASKS_A_NODE + 0.5, "memory": "128Gi"})
    for job in range((NODES * TASKS_A_NODE + BLOCKED) // 50):
        scheduler.add_application(f"job{job}", queue=f"root.q{job % 20}", user="sue")
        scheduler.add_asks(
            f"job{job}", [f"job{job}-{i}" for i in range(50)], {"vcore": 1, "memory": f"{1 + job % 4}Gi"}
        )
    running = [(allocation.app, allocation.key) for allocation in scheduler.schedule().allocations]
    assert len(running) == NODES * TASKS_A_NODE
    if request.param == "aged":
        clock.advance(60)
        scheduler.schedule()
        assert len(scheduler.reservations()) == NODES
    return scheduler, running


def time_each(stopwatch, row, call):
    seconds = []

    def once():
        start = perf_counter()
        call()
        seconds.append(perf_counter() - start)
        STOPWATCH.seconds += seconds[-1]

    stopwatch.pedantic(once, rounds=CALLS)
    median, tail = np.percentile(seconds, [50, 99]) * 1e6
    stopwatch.extra_info.update(median_us=median, p99_us=tail)
    row.update(Time=f"{median:.1f} µs", Notes=f"the median; 99th percentile {tail:.1f} µs")


def test_idle_schedule(stopwatch, row, full):
    scheduler, _ = full
    time_each(stopwatch, row, scheduler.schedule)
    assert not scheduler.schedule().allocations


def test_release_to_placement(stopwatch, row, full):
    scheduler, running = full
    random.Random(0).shuffle(running)
    placed = []

    def release_and_place():
        scheduler.release(*running.pop())
        placed.append(scheduler.schedule().allocations[0].node)

    time_each(stopwatch, row, release_and_place)
    assert len(placed) == CALLS
