"""Delivering events to callbacks and to structlog."""

import subprocess
import sys
import threading
from queue import SimpleQueue

import pytest
import structlog
from structlog.testing import capture_logs
from support import Cluster

PATIENCE_S = 10  # only so that a fault fails the test instead of hanging it


def ids(pages):
    return [event.id for page in pages for event in page.events]


def work(cluster, prefix, count=1):
    cluster.add_asks("a", [f"{prefix}{i}" for i in range(count)], {"vcore": "1m"})
    return len(cluster.schedule().allocations)


def end_of(cluster):
    return cluster.events(limit=10**6).next_id


def test_each_subscriber_gets_every_event_from_subscribing_to_closing():
    cluster, first, second = Cluster(), [], []
    start = end_of(cluster)
    with cluster.subscribe(first.append) as subscription, cluster.subscribe(second.append):
        work(cluster, "k", 600)
    end = end_of(cluster)
    work(cluster, "late")
    subscription.close()
    assert ids(first) == ids(second) == list(range(start, end))
    assert subscription.missed == 0


def test_a_stuck_subscriber_stalls_nothing_and_is_then_told_how_many_it_missed():
    cluster, pages = Cluster(event_capacity=50), []
    stuck, resume = threading.Event(), threading.Event()

    def callback(page):
        pages.append(page)
        stuck.set()
        resume.wait(PATIENCE_S)

    start = end_of(cluster)
    with cluster.subscribe(callback) as subscription:
        cluster.drain_node("n1")
        assert stuck.wait(PATIENCE_S)
        cluster.undrain_node("n1")
        assert (work(cluster, "k", 100), len(pages)) == (100, 1)
        resume.set()
    lost = end_of(cluster) - start - 1 - 50
    assert [(page.missed, len(page.events)) for page in pages] == [(0, 1), (lost, 50)]
    assert subscription.missed == lost


@pytest.mark.parametrize("failure", [RuntimeError, SystemExit])
def test_a_failing_subscriber_is_logged_once_and_told_what_it_dropped(failure):
    cluster, pages, failures = Cluster(), SimpleQueue(), [failure, failure]

    def callback(page):
        pages.put(page)
        if failures:
            raise failures.pop()

    with capture_logs() as logs, cluster.subscribe(callback) as subscription:
        told = []
        for change in (cluster.drain_node, cluster.undrain_node) * 2:
            change("n1")
            told.append(pages.get(timeout=PATIENCE_S).missed)
    assert (told, subscription.missed) == ([0, 1, 2, 0], 2)
    assert [entry["event"] for entry in logs] == ["an event subscriber failed"]


def test_a_callback_may_call_the_scheduler_and_close_its_own_subscription():
    cluster, seen = Cluster(), SimpleQueue()

    def callback(_):
        subscription.close()
        seen.put(cluster.node("n1").drained)

    with cluster.subscribe(callback) as subscription:
        cluster.drain_node("n1")
        assert seen.get(timeout=PATIENCE_S)


@pytest.mark.parametrize("own_logger", [False, True])
def test_log_events_writes_one_structured_entry_for_each_event(own_logger):
    cluster = Cluster()
    start = end_of(cluster)
    with capture_logs() as logs, cluster.log_events(structlog.get_logger(site="x") if own_logger else None):
        cluster.add_foreign("pod", "n1", {"vcore": 0.5})
    entry = {"event": "NODE_ALLOC", "log_level": "info", "partition": "default", "id": start, "time_ns": 0}
    entry |= {"type": "NODE", "change": "ADD", "object": "n1", "reference": "pod", "resources": {"vcore": 0.5}}
    assert logs == [entry | ({"site": "x"} if own_logger else {})]


def test_the_log_says_how_many_events_it_missed():
    cluster = Cluster(event_capacity=1)
    with capture_logs() as logs, cluster.log_events():
        cluster.add_foreigns(["p1", "p2", "p3"], "n1", {"vcore": 1})
    assert logs[0] == {"event": "events missed", "log_level": "warning", "partition": "default", "count": 2}
    assert [entry["reference"] for entry in logs[1:]] == ["p3"]


def test_without_log_events_nothing_is_printed_and_structlog_is_not_even_imported():
    program = """
import sys, threading, yk
scheduler = yk.Scheduler()
scheduler.add_node("n1", {"vcore": 1})
scheduler.add_application("a", user="sue", tags={"namespace": "web"})
scheduler.add_ask("a", "a-1", {"vcore": 1})
print(len(scheduler.schedule().allocations), "structlog" in sys.modules, threading.active_count())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=PATIENCE_S)
    assert (done.stdout, done.stderr) == ("1 False 1\n", "")


def test_the_python_calls_of_a_schedule_do_not_grow_with_its_allocations():
    def python_calls(count):
        cluster, calls = Cluster(), []
        cluster.add_asks("a", [f"k{i}" for i in range(count)], {"vcore": "1m"})
        previous = sys.getprofile()
        sys.setprofile(lambda frame, kind, _: calls.append(kind) if "/yk/" in frame.f_code.co_filename else None)
        try:
            cluster.schedule()
        finally:
            sys.setprofile(previous)
        return len(calls)

    assert python_calls(1) == python_calls(1000) > 0
