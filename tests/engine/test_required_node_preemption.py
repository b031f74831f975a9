"""Preemption on behalf of an ask that can run on one node only."""

import pytest
from support import Cluster, queue, releases


@pytest.fixture
def cluster():
    """The guarantee of b, which does not protect it here, covers the whole of n1."""
    return Cluster(queue("a"), queue("b", guaranteed=5), nodes={"n1": 5, "n2": 8})


def victims_of(cluster, size):
    cluster.ask("a-daemon", size=size, required_node="n1")
    return list(releases(cluster.step()))


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5])
def test_victims_go_by_kind_then_lowest_priority_then_newest(cluster, count):
    cluster.ask("b-low", node="n1", priority=-1)
    cluster.ask("b-old", "b-new", node="n1")
    cluster.ask("b-shy", node="n1", preemptible=False, priority=-5)
    cluster.ask("b-driver", node="n1", originator=True, priority=-9)
    assert victims_of(cluster, count) == ["b-low", "b-new", "b-old", "b-shy", "b-driver"][:count]


def test_the_ask_evicts_at_once_and_only_once_and_starts_when_that_is_confirmed(cluster):
    cluster.ask("b-1", "b-2", size=2.5, node="n1")
    assert victims_of(cluster, 2) == ["b-2"]
    assert cluster.step(60).releases == []
    cluster.confirm_all()
    assert cluster.run() == {"a-daemon": "n1"}


@pytest.mark.parametrize("protection", [{"priority": 1}, {"required_node": "n1"}])
def test_nobody_is_evicted_if_those_who_may_be_are_not_enough(cluster, protection):
    cluster.ask("b-1", size=4, node="n1", **protection)
    cluster.ask("b-2", node="n1")
    assert victims_of(cluster, 2) == []
    assert cluster.reserved() == {"a-daemon": "n1"}


def test_free_room_makes_up_what_the_victims_lack(cluster):
    cluster.add_foreign("pod", "n1", {"vcore": 3})
    cluster.ask("b-1", node="n1")
    assert victims_of(cluster, 2) == ["b-1"]


def test_a_foreign_allocation_is_never_a_victim(cluster):
    cluster.add_foreign("pod", "n1", {"vcore": 5})
    assert victims_of(cluster, 1) == []
