"""All-or-nothing gangs as the cause of preemption, and as its victims."""

import pytest
from batch.jobs import Batch
from support import config, queue, releases

import yk

DELAY = 30


def filled(guaranteed=4, **options):
    """Two nodes of two cores, full of single tasks of root.b."""
    cluster = Batch(queue("a", guaranteed=guaranteed), queue("b"), nodes={"n1": 2, "n2": 2})
    cluster.job("low", 1, 1, 1, 1, queue="root.b", minimum=0, **options)
    cluster.step()
    return cluster


def test_a_gang_evicts_for_all_its_members_and_starts_when_the_last_victim_has_gone():
    cluster = filled()
    cluster.job("g", 1, 2, may_preempt=True)
    assert releases(cluster.step(DELAY - 1)) == {}
    *early, last = releases(cluster.step(1))
    assert len(early) == 2
    for key in early:
        cluster.confirm("low", key)
        assert cluster.run() == {}
    assert cluster.ask_states()["g-0"] is yk.AskState.HOLDING
    cluster.confirm("low", last)
    assert sorted(cluster.run()) == ["g-0", "g-1"]


def test_nobody_else_gets_the_room_that_a_gang_has_evicted_for():
    cluster = filled()
    cluster.job("g", 2, 2, may_preempt=True)
    victims = list(releases(cluster.step(DELAY)))
    cluster.job("other", 1, queue="root.b", priority=9)
    for key in victims:
        cluster.confirm("low", key)
        cluster.step()
    assert cluster.running() == ["g-0", "g-1"]


@pytest.mark.parametrize(
    ("guaranteed", "victims", "sizes", "may_preempt"),
    [
        (3, {}, (2, 2), True),
        (6, {}, (2, 2, 2), True),
        (4, {}, (1, 3), True),
        (4, {"priority": [0, 0, 0, 9]}, (2, 2), True),
        (4, {}, (2, 2), [True, False]),
    ],
    ids=["over its guarantee", "over the cluster", "one too large", "one victim outranks it", "one may not preempt"],
)
def test_a_gang_evicts_nobody_unless_all_of_it_would_then_fit(guaranteed, victims, sizes, may_preempt):
    cluster = filled(guaranteed, **victims)
    cluster.job("g", *sizes, may_preempt=may_preempt)
    assert releases(cluster.step(DELAY)) == {}


def test_a_gang_evicts_nobody_if_its_user_could_not_run_all_of_it():
    limits = [{"limit": "l", "users": ["sue"], "maxresources": {"vcore": 3}}]
    cluster = filled()
    cluster.reload(config(queue("a", guaranteed=4, limits=limits), queue("b")))
    cluster.job("g", 2, 2, may_preempt=True)
    assert releases(cluster.step(DELAY)) == {}


def test_a_gang_whose_node_goes_while_it_waits_for_victims_holds_nothing():
    cluster = filled()
    cluster.job("g", 2, 2, may_preempt=True)
    cluster.step(DELAY)
    cluster.remove_node("n2")
    cluster.confirm_all()
    assert cluster.run() == {}
    assert cluster.free() == {"n1": 2}


def between_queues(cluster, cores):
    cluster.job("high", cores, may_preempt=True)
    return cluster.step(DELAY)


def for_a_gang(cluster, cores):
    cluster.job("high", cores / 2, cores / 2, may_preempt=True)
    return cluster.step(DELAY)


def on_a_required_node(cluster, cores):
    cluster.add_node("spare", {"vcore": 4})  # an ask that the whole cluster has no room for does not look at its node
    cluster.job("high", cores, required_node="n1")
    return cluster.step()


def for_a_lowered_maximum(cluster, cores):
    lowered = queue("b", maximum=4 - cores, properties={"quota.preemption.delay": "1s"})
    cluster.reload(config(queue("a"), lowered, preemption={"quotapreemptionenabled": True}))
    return cluster.step(DELAY)


def with_victim_gang(minimum, **options):
    cluster = Batch(queue("a", guaranteed=4), queue("b", maximum=4), preemption={"quotapreemptionenabled": True})
    cluster.job("g", 1, 1, 1, 1, queue="root.b", minimum=minimum, **options)
    cluster.step()
    return cluster


@pytest.mark.parametrize("preempt", [between_queues, for_a_gang, on_a_required_node, for_a_lowered_maximum])
@pytest.mark.parametrize("cores", [1, 2])
def test_a_gang_loses_only_what_it_can_spare_if_that_is_enough(preempt, cores):
    assert len(releases(preempt(with_victim_gang(2), cores))) == cores


@pytest.mark.parametrize("preempt", [between_queues, for_a_gang, on_a_required_node])
@pytest.mark.parametrize(("minimum", "cores"), [(4, 1), (3, 2), (2, 3)])
def test_a_gang_that_would_fall_below_its_minimum_is_evicted_whole(preempt, minimum, cores):
    assert len(releases(preempt(with_victim_gang(minimum), cores))) == 4


def test_a_lowered_maximum_takes_a_whole_gang_that_is_within_the_excess():
    cluster = Batch(queue("b", maximum=4), preemption={"quotapreemptionenabled": True})
    cluster.job("g", 1, 1, queue="root.b")
    cluster.job("stays", 2, queue="root.b", required_node="n1")
    cluster.step()
    assert sorted(releases(for_a_lowered_maximum(cluster, 2))) == ["g-0", "g-1"]


def test_a_lowered_maximum_stops_at_the_minimum_of_a_gang_that_is_larger_than_the_excess():
    assert len(releases(for_a_lowered_maximum(with_victim_gang(3), 2))) == 1


@pytest.mark.parametrize("preempt", [between_queues, for_a_gang, on_a_required_node])
def test_a_gang_with_a_member_that_may_not_be_evicted_is_not_broken(preempt):
    assert releases(preempt(with_victim_gang(4, priority=[0, 0, 0, 9]), 1)) == {}


@pytest.mark.parametrize("preempt", [between_queues, on_a_required_node])
def test_a_whole_gang_is_evicted_on_other_nodes_too(preempt):
    cluster = Batch(queue("a", guaranteed=4), queue("b"), nodes={"n1": 2, "n2": 2})
    cluster.job("g", 2, 2, queue="root.b")
    cluster.step()
    assert sorted(releases(preempt(cluster, 1))) == ["g-0", "g-1"]


def test_a_single_task_is_evicted_rather_than_a_whole_gang():
    cluster = Batch(queue("a", guaranteed=4), queue("b"))
    cluster.job("single", 1, queue="root.b", minimum=0)
    cluster.job("g", 1, 1, 1, queue="root.b")
    cluster.step()
    assert list(releases(between_queues(cluster, 1))) == ["single-0"]


def test_an_evicted_gang_starts_again_whole():
    cluster = with_victim_gang(4)
    between_queues(cluster, 1)
    cluster.confirm_all()
    cluster.ask("g-4", "g-5", "g-6", "g-7")
    assert list(cluster.run()) == ["high-0"]
    cluster.stop("high-0")
    assert len(cluster.run()) == 4
