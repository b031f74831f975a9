"""Preemption between queues, up to the guarantee."""

import pytest
from support import SECOND, Cluster, queue, releases

DELAY = 30
FENCE = {"preemption.policy": "fence"}
DISABLED = {"preemption.policy": "disabled"}


def contested(*queues, **options):
    """b-1 (the oldest) to b-4 fill the only node. By default a is guaranteed two cores and b none."""
    cluster = Cluster(*(queues or (queue("a", guaranteed=2), queue("b"))), **options)
    cluster.ask("b-1", "b-2", "b-3", "b-4", node="n1")
    return cluster


def victims(cluster, seconds=DELAY):
    made = cluster.step(seconds).releases
    assert all(release.reason == "PREEMPTED_BY_SCHEDULER" and release.needs_confirmation for release in made)
    return set(made.column("key"))


def victims_of(cluster, size=1, **options):
    """Whom a-1 evicts. If anyone, it must then start."""
    cluster.ask("a-1", size=size, may_preempt=True, **options)
    evicted = victims(cluster)
    cluster.confirm_all()
    assert ("a-1" in cluster.run()) == bool(evicted)
    return evicted


@pytest.mark.parametrize(("properties", "delay"), [({}, DELAY), ({"preemption.delay": "5s"}, 5)])
def test_an_ask_preempts_only_after_its_queues_delay(properties, delay):
    cluster = contested(queue("a", guaranteed=2, properties=properties), queue("b"))
    cluster.ask("a-1", may_preempt=True)
    assert victims(cluster, delay - 0.001) == set()
    assert victims(cluster, 0.001) == {"b-4"}


def test_a_victim_keeps_its_room_until_confirmed_and_the_room_then_goes_to_the_asker():
    cluster = contested()
    cluster.ask("a-1", may_preempt=True)
    assert victims(cluster) == {"b-4"}
    assert (cluster.used("root.b"), cluster.queue("root.b").preempting) == (4, {"vcore": 1})
    assert cluster.reserved() == {"a-1": "n1"}
    cluster.ask("b-urgent", priority=100)
    cluster.confirm_all()
    assert cluster.run() == {"a-1": "n1"}
    assert cluster.queue("root").preempting == {}


def test_an_ask_evicts_once_however_slow_its_victim_is():
    cluster = contested()
    cluster.ask("a-1", may_preempt=True)
    assert [victims(cluster), victims(cluster), victims(cluster)] == [{"b-4"}, set(), set()]


def test_a_failed_attempt_is_repeated_after_15_s():
    cluster = Cluster(queue("a", guaranteed=2), queue("b"))
    cluster.ask("b-1", size=4, node="n1", priority=9)
    cluster.ask("a-1", may_preempt=True)
    assert victims(cluster) == set()
    cluster.ask("b-1", size=3)
    cluster.ask("b-2", node="n1")
    assert [victims(cluster, 14), victims(cluster, 1)] == [set(), {"b-2"}]


def test_an_ask_must_opt_in():
    cluster = contested()
    cluster.ask("a-1")
    assert victims(cluster) == set()


def test_the_partition_can_turn_preemption_off():
    assert victims_of(contested(preemption={"enabled": False})) == set()


@pytest.mark.parametrize(
    ("guarantee_of_a", "guarantee_of_b", "size", "expected"),
    [
        pytest.param(2, 2, 2, {"b-3", "b-4"}, id="both end at their guarantee"),
        pytest.param(None, None, 1, set(), id="the asker has no guarantee"),
        pytest.param(2, None, 3, set(), id="the ask is over the guarantee"),
        pytest.param(2, 4, 1, set(), id="the victims are within theirs"),
        pytest.param(2, 3, 2, set(), id="the victims would fall below theirs"),
    ],
)
def test_guarantees_bound_both_sides(guarantee_of_a, guarantee_of_b, size, expected):
    cluster = contested(queue("a", guaranteed=guarantee_of_a), queue("b", guaranteed=guarantee_of_b))
    assert victims_of(cluster, size) == expected


def test_a_queue_with_many_asks_wins_back_its_guarantee_and_no_more():
    cluster = contested()
    cluster.ask("a-1", "a-2", "a-3", "a-4", may_preempt=True)
    for _ in range(6):
        cluster.step(DELAY)
        cluster.confirm_all()
    assert (cluster.used("root.a"), cluster.used("root.b")) == (2, 2)


def test_a_queue_never_preempts_itself():
    cluster = Cluster(queue("a", guaranteed=8))
    cluster.app("x")
    cluster.ask("x-1", size=4, node="n1")
    assert victims_of(cluster, priority=9) == set()


@pytest.mark.parametrize(
    ("queues", "expected"),
    [
        pytest.param([queue("a", guaranteed=2), queue("b", properties=DISABLED)], set(), id="disabled protects"),
        pytest.param(
            [queue("a", guaranteed=2), queue("p", queue("b"), properties=DISABLED)], set(), id="disabled is inherited"
        ),
        pytest.param([queue("a", guaranteed=2, properties=DISABLED), queue("b")], {"b-4"}, id="disabled still asks"),
        pytest.param([queue("p", queue("a", guaranteed=2), properties=FENCE), queue("b")], set(), id="out of a fence"),
        pytest.param([queue("a", guaranteed=2), queue("p", queue("b"), properties=FENCE)], {"b-4"}, id="into a fence"),
        pytest.param([queue("p", queue("a", guaranteed=2), queue("b"), properties=FENCE)], {"b-4"}, id="in a fence"),
    ],
)
def test_fences_and_disabled_queues(queues, expected):
    assert victims_of(contested(*queues)) == expected


@pytest.mark.parametrize(
    ("priority", "of_a", "of_b", "expected"),
    [
        (0, {}, {}, {"b-4"}),
        (-1, {}, {}, set()),
        (-1, {"priority.offset": "1"}, {}, {"b-4"}),
        (0, {}, {"priority.offset": "1"}, set()),
        (9, {"priority.policy": "fence", "priority.offset": "-1"}, {}, set()),
        (-1, {}, {"priority.policy": "fence", "priority.offset": "-1"}, {"b-4"}),
    ],
)
def test_no_victim_has_a_higher_priority_after_offsets_and_fences(priority, of_a, of_b, expected):
    cluster = contested(queue("a", guaranteed=2, properties=of_a), queue("b", properties=of_b))
    assert victims_of(cluster, priority=priority) == expected


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_the_newest_go_first_then_originators_then_those_that_opted_out(count):
    cluster = Cluster(queue("a", guaranteed=4), queue("b"))
    cluster.clock.advance(10)
    cluster.ask("b-new", node="n1", created_ns=2 * SECOND)
    cluster.ask("b-old", node="n1", created_ns=SECOND)
    cluster.ask("b-driver", node="n1", originator=True)
    cluster.ask("b-shy", node="n1", preemptible=False)
    assert victims_of(cluster, count) == set(["b-new", "b-old", "b-driver", "b-shy"][:count])


def test_a_task_that_requires_its_node_is_never_a_victim():
    cluster = Cluster(queue("a", guaranteed=4), queue("b"))
    cluster.ask("b-1", size=4, node="n1", required_node="n1")
    assert victims_of(cluster) == set()


def test_victims_come_from_a_node_that_the_ask_may_use():
    cluster = contested(nodes={"n1": 4, "n2": 1})
    cluster.label_node("n2", {"gpu": "yes"})
    cluster.ask("b-gpu", node="n2")
    assert victims_of(cluster, node_selector={"gpu": "yes"}) == {"b-gpu"}


def test_room_that_is_already_free_counts():
    cluster = Cluster(queue("a", guaranteed=4), queue("b"))
    cluster.ask("b-1", node="n1")
    assert victims_of(cluster, 4) == {"b-1"}


def test_a_victim_too_large_for_the_guarantee_does_not_end_the_search():
    cluster = Cluster(queue("a", guaranteed=1), queue("b"))
    cluster.ask("b-small", node="n1")
    cluster.ask("b-large", size=3, node="n1")
    assert victims_of(cluster) == {"b-small"}


def test_every_victim_needed_is_taken_though_one_resource_is_covered_by_the_first():
    cluster = Cluster(queue("a", guaranteed=4), queue("b"), nodes={"n1": {"vcore": 4, "pods": 10}})
    cluster.ask("b-1", "b-2", "b-3", "b-4", size={"vcore": 1, "pods": 1}, node="n1")
    assert victims_of(cluster, {"vcore": 3, "pods": 1}) == {"b-2", "b-3", "b-4"}


def test_a_victim_made_needless_by_a_later_one_is_spared():
    cluster = Cluster(queue("a", guaranteed=4), queue("b"))
    cluster.ask("b-large", size=3, node="n1")
    cluster.ask("b-small", node="n1")
    assert victims_of(cluster, 3) == {"b-large"}


def test_nobody_is_evicted_if_the_ask_would_still_fit_no_node():
    cluster = Cluster(queue("a", guaranteed=4), queue("b"), nodes={"n1": 4, "n2": 4})
    cluster.add_foreigns(["p1", "p2"], ["n1", "n2"], {"vcore": 2})
    cluster.ask("b-1", "b-2", "b-3", "b-4")
    cluster.step()
    assert victims_of(cluster, 3) == set()


@pytest.mark.parametrize(("sibling_priority", "expected"), [(0, {"c-2"}), (9, set())])
def test_under_a_full_parent_only_victims_that_free_its_quota_are_taken(sibling_priority, expected):
    parent = queue("p", queue("a", guaranteed=1), queue("c"), maximum=2)
    cluster = Cluster(parent, queue("b"))
    cluster.ask("c-1", "c-2", node="n1", priority=sibling_priority)
    cluster.ask("b-1", "b-2", node="n1")
    assert victims_of(cluster) == expected


def test_nobody_is_evicted_for_an_ask_over_its_users_limit():
    limit = {"limit": "sue", "users": ["sue"], "maxresources": {"vcore": 1}}
    assert victims_of(contested(queue("a", guaranteed=2, limits=[limit]), queue("b")), 2) == set()


def test_a_victim_stays_a_victim_if_the_asker_is_withdrawn():
    cluster = contested()
    cluster.ask("a-1", may_preempt=True)
    cluster.step(DELAY)
    cluster.stop("a-1")
    assert cluster.confirm("b", "b-4")
    assert (releases(cluster.step()), cluster.free(), cluster.reserved()) == ({}, {"n1": 1}, {})


def test_an_ask_held_back_only_by_a_quota_evicts_on_any_node():
    cluster = Cluster(queue("p", queue("a", guaranteed=1), queue("b"), maximum=2), nodes={"n1": 4, "n2": 4})
    cluster.ask("b-1", "b-2", node="n2")
    assert victims_of(cluster) == {"b-2"}


@pytest.mark.parametrize(
    "quota",
    [{"maximum": 2}, {"limits": [{"limit": "sue", "users": ["sue"], "maxresources": {"vcore": 2}}]}],
    ids=["queue", "user"],
)
def test_asks_that_preempt_together_evict_no_more_than_their_quota_can_take(quota):
    cluster = Cluster(queue("a", guaranteed=2, **quota), queue("b"), nodes={f"n{i}": 1 for i in range(4)})
    cluster.ask("b-1", "b-2", "b-3", "b-4")
    cluster.step()
    cluster.ask("a-1", "a-2", "a-3", "a-4", may_preempt=True)
    assert len(victims(cluster)) == 2
    cluster.confirm_all()
    assert set(cluster.run()) == {"a-1", "a-2"}
