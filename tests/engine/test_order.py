"""Who goes next: queues, applications and asks; and the quotas that hold them back."""

import pytest
from support import SECOND, Cluster, app_of, queue

BIG = {"n1": {"vcore": 100, "memory": 100}}
NO_PRIORITY = {"application.sort.priority": "disabled"}
FAIR = {"application.sort.policy": "fair"}


def backlog(cluster, app, count, **options):
    cluster.ask(*(f"{app}-{i}" for i in range(count)), **options)


def turns(cluster):
    """The application of each allocation in turn, as one word."""
    return "".join(app_of(key) for key in cluster.run())


def test_asks_go_by_priority_then_age_then_arrival():
    cluster = Cluster(nodes=BIG)
    cluster.clock.advance(10)
    cluster.ask("a-z", "a-y")
    cluster.ask("a-old", created_ns=SECOND)
    cluster.ask("a-low", priority=-1, created_ns=0)
    cluster.ask("a-high", priority=1)
    assert list(cluster.run()) == ["a-high", "a-old", "a-z", "a-y", "a-low"]


@pytest.mark.parametrize("priority", [-(2**31), 2**31 - 1])
def test_asks_of_extreme_priority_are_scheduled(priority):
    cluster = Cluster(queue("a", properties={"priority.offset": "-5"}), queue("b", properties={"priority.offset": "5"}))
    cluster.ask("a-1", "b-1", priority=priority)
    assert set(cluster.run()) == {"a-1", "b-1"}


def test_equal_times_go_by_arrival_even_when_slots_are_reused():
    cluster = Cluster(event_capacity=0)
    cluster.ask("a-1", "a-2", "a-3")
    cluster.stop("a-1", "a-2")
    cluster.ask("a-4", "a-5")
    assert list(cluster.run()) == ["a-3", "a-4", "a-5"]


def test_an_ask_that_does_not_fit_is_passed_over():
    cluster = Cluster()
    cluster.ask("a-big", size=5, priority=9)
    cluster.ask("a-small")
    assert list(cluster.run()) == ["a-small"]


@pytest.mark.parametrize(("properties", "expected"), [({}, "aaaxxx"), (FAIR, "axaxax")])
def test_fifo_serves_the_oldest_application_and_fair_the_smallest(properties, expected):
    cluster = Cluster(queue("a", properties=properties), nodes=BIG)
    cluster.app("x")
    backlog(cluster, "x", 3)
    backlog(cluster, "a", 3)
    assert turns(cluster) == expected


def test_an_application_may_bring_its_own_creation_time():
    cluster = Cluster(apps=False)
    cluster.clock.advance(10)
    cluster.app("x")
    cluster.app("y", created_ns=SECOND)
    cluster.ask("x-1", "y-1")
    assert turns(cluster) == "yx"


def test_a_leaf_inherits_its_parents_sort_policy():
    cluster = Cluster(queue("p", queue("a"), properties=FAIR))
    cluster.app("x", "root.p.a")
    cluster.ask("a-1", "a-2", "x-1", "x-2")
    assert turns(cluster) == "axax"


@pytest.mark.parametrize(("properties", "expected"), [({}, "xax"), (NO_PRIORITY, "axx")])
def test_an_application_has_the_priority_of_its_highest_pending_ask(properties, expected):
    cluster = Cluster(queue("a", properties=properties))
    cluster.clock.advance(1)
    cluster.app("x")
    cluster.ask("a-1", "x-1")
    cluster.ask("x-2", priority=5)
    assert turns(cluster) == expected


def test_queues_share_in_proportion_to_their_guarantees():
    cluster = Cluster(queue("a", guaranteed=2), queue("b", guaranteed=6), nodes={"n1": 16})
    backlog(cluster, "a", 20)
    backlog(cluster, "b", 20)
    cluster.step()
    assert (cluster.used("root.a"), cluster.used("root.b")) == (4, 12)


def test_without_a_guarantee_a_share_is_measured_against_the_queues_own_maximum():
    cluster = Cluster(queue("a", maximum=30), queue("b", maximum=10), nodes={"n1": 8})
    backlog(cluster, "a", 10)
    backlog(cluster, "b", 10)
    cluster.step()
    assert (cluster.used("root.a"), cluster.used("root.b")) == (6, 2)


def test_a_queues_share_is_that_of_its_dominant_resource():
    cluster = Cluster(nodes=BIG)
    cluster.ask("a-held", size={"vcore": 1, "memory": 35}, node="n1")
    cluster.step()
    backlog(cluster, "a", 1, size=10)
    backlog(cluster, "b", 5, size=10)
    assert turns(cluster) == "bbbbab"


def test_shares_follow_the_size_of_the_cluster():
    cluster = Cluster(nodes=BIG)
    cluster.ask("a-held", size={"memory": 50}, node="n1")
    cluster.ask("b-held", size={"vcore": 20}, node="n1")
    cluster.step()
    cluster.add_node("n2", {"memory": 900})
    cluster.ask("b-1", "a-1")
    assert turns(cluster) == "ab"


def test_fairness_holds_at_each_level_of_the_tree():
    cluster = Cluster(queue("p", queue("a"), queue("b")), queue("c"), nodes={"n1": 8})
    for app in "abc":
        backlog(cluster, app, 8)
    cluster.step()
    assert [cluster.used(path) for path in ("root.p.a", "root.p.b", "root.c")] == [2, 2, 4]


@pytest.mark.parametrize(("asks_of_b", "first"), [(1, "a"), (2, "b")])
def test_equal_queues_go_by_more_pending_then_by_name(asks_of_b, first):
    cluster = Cluster(queue("b"), queue("a"))
    backlog(cluster, "b", asks_of_b)
    backlog(cluster, "a", 1)
    assert turns(cluster)[0] == first


@pytest.mark.parametrize(
    ("root", "properties", "expected"),
    [
        pytest.param({}, {}, "bbaa", id="priority beats fairness"),
        pytest.param(NO_PRIORITY, {}, "baba", id="disabled, it only breaks ties"),
        pytest.param({}, {"priority.offset": "-6"}, "aabb", id="an offset is added"),
        pytest.param({}, {"priority.policy": "fence"}, "aabb", id="a fence hides priorities"),
        pytest.param({}, {"priority.policy": "fence", "priority.offset": "6"}, "bbaa", id="a fence shows its offset"),
    ],
)
def test_priority_between_queues(root, properties, expected):
    cluster = Cluster(queue("a"), queue("b", properties=properties), root={"properties": root})
    backlog(cluster, "a", 2, priority=5)
    backlog(cluster, "b", 2, priority=10)
    assert turns(cluster) == expected


def test_offsets_add_up_along_the_path():
    offset = {"priority.offset": "3"}
    cluster = Cluster(queue("a"), queue("p", queue("b", properties=offset), properties=offset))
    cluster.ask("a-1", priority=5)
    cluster.ask("b-1")
    assert turns(cluster) == "ba"


def test_a_queue_stops_at_its_maximum_and_goes_on_after_a_release():
    cluster = Cluster(queue("a", maximum=2))
    backlog(cluster, "a", 4)
    assert list(cluster.run()) == ["a-0", "a-1"]
    assert cluster.queue("root.a").pending == {"vcore": 2}
    cluster.stop("a-0")
    assert list(cluster.run()) == ["a-2"]


def test_headroom_is_the_least_left_on_the_path():
    cluster = Cluster(queue("p", queue("a", maximum=3), queue("b"), maximum=4), nodes=BIG)
    cluster.ask("b-1", size=3, node="n1")
    backlog(cluster, "a", 3)
    assert list(cluster.run()) == ["b-1", "a-0"]
    cluster.stop("b-1")
    assert list(cluster.run()) == ["a-1", "a-2"]


@pytest.mark.parametrize(("maximum", "expected"), [({"vcore": 2}, ["a-1"]), ({"vcore": 2, "memory": 0}, [])])
def test_a_maximum_bounds_only_the_resources_that_it_names(maximum, expected):
    cluster = Cluster(queue("a", maximum=maximum), nodes=BIG)
    cluster.ask("a-1", size={"vcore": 1, "memory": 50})
    assert list(cluster.run()) == expected
