"""Threads, interruption and the interpreter's exit."""

import _thread
import signal
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from support import Cluster, config

import yk

PATIENCE_S = 120  # only so that a fault fails the test instead of hanging it
ATTEMPTS = 50


@contextmanager
def switch_interval(seconds):
    previous = sys.getswitchinterval()
    sys.setswitchinterval(seconds)
    try:
        yield
    finally:
        sys.setswitchinterval(previous)


def together(*jobs):
    """Run each job on a thread of its own, switching between them as often as Python can."""
    barrier = threading.Barrier(len(jobs))

    def start(job):
        barrier.wait(PATIENCE_S)
        return job()

    with switch_interval(1e-6), ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(start, jobs, timeout=PATIENCE_S))


def backlog(count):
    cluster = Cluster(nodes={f"n{i}": 1000 for i in range(100)}, event_capacity=0)
    cluster.add_asks("a", list(map(str, range(count))), {"vcore": 1})
    return cluster


def schedule_beside(cluster, action):
    """Call `schedule()` beside a thread that can run `action` only if that call gives up the GIL.

    Returns the number of allocations, or None if interrupted, and a list of what `action` returned: empty if the
    operating system woke the thread too late.
    """
    ready, inside, results, allocations = threading.Event(), False, [], None

    def other():
        ready.wait()
        if inside:
            results.append(action())

    with switch_interval(1000):  # Python will not take the GIL from a thread by force
        thread = threading.Thread(target=other)
        thread.start()
        ready.set()
        with suppress(KeyboardInterrupt):
            try:
                inside = True
                decisions = cluster.schedule()
            finally:
                inside = False
            allocations = len(decisions.allocations)
        thread.join()
    return allocations, results


def test_another_thread_makes_progress_during_one_long_schedule_and_may_read_it_half_done():
    for _ in range(ATTEMPTS):
        cluster = backlog(100_000)
        allocations, seen = schedule_beside(cluster, cluster.used)
        assert allocations == 100_000
        if seen and 0 < seen[0] < 100_000:
            return
    pytest.fail("no other thread ever ran in the middle of schedule()")


@pytest.fixture
def _ctrl_c_raises():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.usefixtures("_ctrl_c_raises")
@pytest.mark.parametrize("count", [30_000, 100_000], ids=["near the end", "early"])
def test_ctrl_c_during_schedule_loses_no_decision(count):
    for _ in range(ATTEMPTS):
        cluster = backlog(count)
        allocations, interrupted = schedule_beside(cluster, _thread.interrupt_main)
        if interrupted:
            assert allocations is None
            assert len(cluster.step().allocations) == count
            return
    pytest.fail("schedule() was never interrupted")


def test_one_scheduler_called_from_several_threads_places_every_ask_once():
    cluster = Cluster(nodes={"n1": 1000, "n2": 1000}, apps=False)
    reloaded = config(nodesortpolicy={"type": "binpacking"})

    def submit(app):
        cluster.app(app)
        placed = []
        for wave in range(10):
            cluster.ask(f"{app}-{wave}")
            assert cluster.add_asks(app, [f"{app}-{wave}-{i}" for i in range(79)], {"vcore": 0.5}) == []
            placed += cluster.schedule().allocations.column("key")
        return placed

    def administer():
        for i in range(20):
            cluster.add_node(f"spare{i}", {f"r{i}": 1})
            cluster.reload(reloaded)
            cluster.remove_node(f"spare{i}")
        return []

    def watch():
        for _ in range(20):
            snapshot = cluster.snapshot()
            on_nodes = sum(node.capacity.get("vcore", 0) - node.free.get("vcore", 0) for node in snapshot.nodes)
            assert on_nodes == snapshot.queues[0].allocated.get("vcore", 0)
            cluster.events()
            cluster.demand()
            cluster.audit()
        return []

    results = together(administer, watch, *(lambda app=app: submit(app) for app in "wxyz"))
    counts = Counter(key for placed in results for key in placed)
    assert (len(counts), set(counts.values())) == (4 * 10 * 80, {1})
    assert cluster.step().allocations == []


def test_of_several_threads_that_add_or_release_the_same_thing_one_succeeds():
    cluster = Cluster(nodes={"n1": 100})
    cluster.ask(*(f"a-{i}" for i in range(100)), node="n1")

    def compete():
        released = added = 0
        for i in range(100):
            released += cluster.release("a", f"a-{i}")
            with suppress(yk.AlreadyExistsError):
                added += bool(cluster.app(f"x{i}"))
        return released, added

    assert [sum(column) for column in zip(*together(*[compete] * 4), strict=True)] == [100, 100]
    assert len(cluster.step().releases) == 100


def test_a_slow_group_resolver_holds_up_no_other_call():
    entered, resume = threading.Event(), threading.Event()

    def resolver(user):
        entered.set()
        resume.wait(PATIENCE_S)
        return [user]

    scheduler = yk.Scheduler(config(), group_resolver=resolver)
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(scheduler.add_application, "x", queue="root.a", user="sue")
        assert entered.wait(PATIENCE_S)
        scheduler.add_application("y", queue="root.a", user="bob", groups=["dev"])
        scheduler.reload(config())
        assert scheduler.snapshot().applications.column("name") == ["y"]
        resume.set()
        assert slow.result() == "root.a"


def test_daemon_threads_inside_the_scheduler_at_exit_do_not_crash_the_interpreter():
    program = """
import sys, threading, yk
sys.setswitchinterval(1000)  # the main thread runs again only while the other is inside the engine
scheduler = yk.Scheduler()
scheduler.subscribe(len)
scheduler.add_nodes([f"n{i}" for i in range(100)], {"vcore": 1000})
scheduler.add_application("a", user="sue", tags={"namespace": "web"})
keys = list(map(str, range(100_000)))
scheduler.add_asks("a", keys, {"vcore": 1})

def work():
    while True:
        scheduler.schedule()
        scheduler.release_all("a")
        scheduler.add_asks("a", keys, {"vcore": 1})

threading.Thread(target=work, daemon=True).start()
sys.exit(7)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=PATIENCE_S)
    assert (done.returncode, done.stderr) == (7, "")
