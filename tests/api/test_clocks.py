"""Where the time comes from, and when the scheduler next needs a call."""

from types import SimpleNamespace

import pytest
from support import SECOND, Cluster, config, queue

import yk
from yk.clock import SystemClock


def test_the_default_clock_is_the_systems(monkeypatch):
    monkeypatch.setattr(SystemClock, "now_ns", staticmethod(lambda: 1234))
    assert yk.Scheduler().snapshot().time_ns == 1234


def test_a_manual_clock_moves_forwards_only_when_told():
    clock = yk.ManualClock(5)
    clock.advance(0.1)
    assert clock.now_ns() == clock.now_ns() == 100_000_005
    clock.advance_to(SECOND)
    with pytest.raises(yk.InvalidInputError, match="time_ns"):
        clock.advance_to(SECOND - 1)
    with pytest.raises(yk.InvalidInputError, match="seconds"):
        clock.advance(-1)
    assert clock.now_ns() == SECOND


def scheduler_at(time):
    """A scheduler whose clock reads `time.ns`."""
    return yk.Scheduler(config(), clock=SimpleNamespace(now_ns=lambda: time.ns))


def test_time_stands_still_while_the_clock_is_behind():
    time = SimpleNamespace(ns=100)
    scheduler = scheduler_at(time)
    seen = []
    for time.ns in (50, 100, 150):
        seen.append(scheduler.snapshot().time_ns)
    assert seen == [100, 100, 150]


@pytest.mark.parametrize("reading", [1.5, None, 2**64])
def test_a_clock_that_goes_wrong_later_is_named_as_the_cause(reading):
    time = SimpleNamespace(ns=100)
    scheduler = scheduler_at(time)
    time.ns = reading
    with pytest.raises(yk.InvalidInputError, match="clock"):
        scheduler.schedule()


def test_an_idle_scheduler_needs_no_waking():
    cluster = Cluster()
    cluster.ask("a-1")
    cluster.step()
    assert cluster.next_wakeup_ns() is None


def test_a_caller_that_wakes_only_when_told_misses_no_deadline():
    cluster = Cluster(queue("a", guaranteed=2), queue("b"), nodes={"n1": 4, "n2": 1})
    cluster.drain_node("n2")
    cluster.ask("b-1", "b-2", "b-3", "b-4", node="n1")
    cluster.ask("a-1", may_preempt=True)
    cluster.step()
    cluster.clock.advance_to(cluster.next_wakeup_ns())
    cluster.step()
    assert (cluster.clock.now_ns(), cluster.reserved()) == (2 * SECOND + 1, {"a-1": "n1"})
    cluster.clock.advance_to(cluster.next_wakeup_ns())
    assert (cluster.clock.now_ns(), cluster.step().releases.column("key")) == (30 * SECOND, ["b-4"])


def test_timers_set_at_the_end_of_time_do_not_wrap_round():
    cluster = Cluster(nodes={"n1": 1})
    cluster.clock.advance_to(9 * 10**18)
    cluster.gang("x", 2, placeholder_timeout_s=9 * 10**9)
    cluster.step()
    assert (cluster.step().releases, cluster.state("x")) == ([], "Accepted")
