"""Preemption down to a maximum that was lowered."""

import pytest
from support import SECOND, Cluster, config, queue, releases

ENABLED = {"quotapreemptionenabled": True}
DELAYED = {"quota.preemption.delay": "60s"}


def lower(cluster, maximum, properties=DELAYED, preemption=ENABLED):
    cluster.reload(config(queue("a", maximum=maximum, properties=properties), preemption=preemption))


@pytest.fixture
def empty():
    return Cluster(queue("a", maximum=4, properties=DELAYED), preemption=ENABLED)


@pytest.fixture
def cluster(empty):
    """root.a is at its maximum of four cores. a-0 has the lowest priority and a-3 the highest."""
    for priority in (2, 0, 3, 1):
        empty.ask(f"a-{priority}", priority=priority)
    empty.step()
    return empty


def test_after_the_delay_the_lowest_priorities_go_until_the_queue_fits(cluster):
    lower(cluster, 2)
    assert cluster.next_wakeup_ns() == 60 * SECOND
    assert cluster.step(59).releases == []
    assert releases(cluster.step(2)) == {"a-0": "PREEMPTED_BY_SCHEDULER", "a-1": "PREEMPTED_BY_SCHEDULER"}
    assert cluster.step(600).releases == []
    cluster.confirm_all()
    assert cluster.used("root.a") == 2


@pytest.mark.parametrize("missing", ["properties", "preemption"])
def test_it_needs_both_the_partitions_switch_and_the_queues_delay(cluster, missing):
    lower(cluster, 2, **{missing: {}})
    assert cluster.step(3600).releases == []


def test_raising_the_maximum_again_calls_it_off(cluster):
    lower(cluster, 2)
    cluster.step(30)
    lower(cluster, 4)
    assert cluster.step(3600).releases == []


def test_only_what_is_still_over_at_the_deadline_goes(cluster):
    lower(cluster, 2)
    cluster.stop("a-3")
    cluster.step()
    assert list(releases(cluster.step(61))) == ["a-0"]


def test_reloading_the_same_file_does_not_restart_the_delay(cluster):
    lower(cluster, 3)
    cluster.step(40)
    lower(cluster, 3)
    assert list(releases(cluster.step(21))) == ["a-0"]


def test_a_task_larger_than_the_excess_or_bound_to_its_node_stays(empty):
    empty.ask("a-large", size=2, priority=-1)
    empty.ask("a-daemon", required_node="n1", priority=-1)
    empty.ask("a-plain")
    empty.step()
    lower(empty, 3)
    assert list(releases(empty.step(61))) == ["a-plain"]


def test_a_parents_excess_is_shared_among_its_children_by_their_usage():
    def parent(maximum):
        return queue("p", queue("a"), queue("b"), maximum=maximum, properties=DELAYED)

    cluster = Cluster(parent(8), nodes={"n1": 8}, preemption=ENABLED)
    cluster.ask("a-1", "a-2", "a-3", "a-4", "a-5", "a-6", "b-1", "b-2")
    cluster.step()
    cluster.reload(config(parent(4), preemption=ENABLED))
    cluster.step(61)
    cluster.confirm_all()
    assert (cluster.used("root.p.a"), cluster.used("root.p.b")) == (3, 1)
