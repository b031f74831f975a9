"""What an autoscaler is told: the pending asks that fit their quotas but no node."""

import pytest
from support import RESERVATION_AGE, Cluster, queue


def demand(cluster):
    return cluster.demand().column("key")


def test_an_ask_that_fits_a_node_is_no_demand_even_before_it_is_scheduled():
    cluster = Cluster()
    cluster.ask("a-small")
    cluster.ask("a-big", size=5)
    assert [(ask.key, ask.resources) for ask in cluster.demand()] == [("a-big", {"vcore": 5})]


def test_an_empty_cluster_has_demand_in_the_order_of_scheduling_until_nodes_come():
    cluster = Cluster(nodes={})
    cluster.ask("a-1")
    cluster.ask("a-2", priority=1)
    cluster.step()
    assert demand(cluster) == ["a-2", "a-1"]
    cluster.add_node("n1", {"vcore": 2})
    cluster.step()
    assert demand(cluster) == []


@pytest.mark.parametrize(
    "tree",
    [
        queue("a", maximum=3),
        queue("p", queue("a"), maximum=3),
        queue("a", limits=[{"limit": "sue", "users": ["sue"], "maxresources": {"vcore": 3}}]),
    ],
    ids=["leaf", "parent", "user"],
)
def test_demand_and_usage_together_stay_within_each_quota(tree):
    cluster = Cluster(tree, nodes={"n1": 1})
    cluster.ask("a-1", "a-2", "a-3", "a-4")
    cluster.step()
    assert demand(cluster) == ["a-2", "a-3"]


def test_applications_beyond_maxapplications_are_no_demand():
    cluster = Cluster(queue("a", maxapplications=1), nodes={})
    cluster.app("x")
    cluster.ask("a-1", "x-1")
    assert demand(cluster) == ["a-1"]


def test_drained_nodes_and_nodes_not_selected_do_not_count_as_room():
    cluster = Cluster()
    cluster.add_node("n2", {"vcore": 4}, labels={"gpu": "yes"}, drained=True)
    cluster.ask("a-1", node_selector={"gpu": "yes"})
    assert demand(cluster) == ["a-1"]


def test_a_reserved_ask_is_still_demand():
    cluster = Cluster()
    cluster.add_foreign("pod", "n1", {"vcore": 4})
    cluster.ask("a-1")
    cluster.step(RESERVATION_AGE)
    assert list(cluster.reserved()) == demand(cluster) == ["a-1"]


def test_an_ask_for_a_required_node_is_no_demand():
    cluster = Cluster()
    cluster.ask("a-1", size=5, required_node="n1")
    assert demand(cluster) == []


def test_a_gang_demands_its_placeholders_and_not_their_tasks_as_well():
    cluster = Cluster(nodes={})
    cluster.gang("x", 2)
    cluster.ask("x-1", "x-2", task_group="g")
    assert demand(cluster) == ["x-p0", "x-p1"]


def test_asking_for_demand_changes_nothing():
    cluster = Cluster(queue("a", maximum=6))
    cluster.ask("a-1", "a-2", size=5)
    before = cluster.snapshot()
    assert demand(cluster) == demand(cluster) == ["a-1"]
    assert cluster.snapshot() == before


def test_a_whole_gang_is_demand_only_on_request_and_only_while_a_member_is_left_over():
    cluster = Cluster(queue("a", maximum=12))
    cluster.add_application("x", queue="root.a", user="sue", min_members=3)
    cluster.add_asks("x", ["x-1", "x-2", "x-3"], {"vcore": 2})
    cluster.step()
    assert demand(cluster) == ["x-3"]
    assert cluster.demand(whole_gangs=True).column("key") == ["x-1", "x-2", "x-3"]
    cluster.add_node("n2", {"vcore": 2})
    assert cluster.demand(whole_gangs=True) == []
