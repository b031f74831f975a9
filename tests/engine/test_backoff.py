"""The back-off of an application with many asks that find no node."""

from support import Cluster, queue


def cluster_with(unschedulable, **properties):
    """Two cores are free on each of two nodes; the threshold is two asks."""
    properties = {"application.unschedasks.backoff": "2", **properties}
    cluster = Cluster(queue("a", properties=properties), nodes={"n1": 2, "n2": 2})
    cluster.ask(*(f"a-big{i}" for i in range(unschedulable)), size=3)
    cluster.ask("a-small")
    return cluster


def test_below_the_threshold_later_asks_are_tried():
    assert list(cluster_with(1).run()) == ["a-small"]


def test_at_the_threshold_the_application_waits_30_s_even_if_room_appears():
    cluster = cluster_with(2)
    assert cluster.run() == {}
    cluster.add_node("n3", {"vcore": 8})
    assert cluster.run(29) == {}
    assert list(cluster.run(2)) == ["a-big0", "a-big1", "a-small"]


def test_the_delay_is_a_property_of_the_queue():
    cluster = cluster_with(2, **{"application.unschedasks.backoff.delay": "5s"})
    cluster.step()
    cluster.stop("a-big0")
    assert cluster.run(4) == {}
    assert list(cluster.run(2)) == ["a-small"]


def test_an_application_that_is_still_stuck_backs_off_again():
    cluster = cluster_with(2)
    cluster.step()
    cluster.step(31)
    cluster.stop("a-big0")
    assert cluster.run(29) == {}
    assert list(cluster.run(2)) == ["a-small"]


def test_other_applications_of_the_queue_go_on():
    cluster = cluster_with(2)
    cluster.app("x")
    cluster.ask("x-1")
    assert list(cluster.run()) == ["x-1"]


def test_asks_over_a_quota_do_not_count():
    cluster = cluster_with(0)
    cluster.ask("a-huge1", "a-huge2", size=5, priority=1)
    assert list(cluster.run()) == ["a-small"]


def test_only_a_pending_ask_behind_the_failures_starts_a_back_off():
    cluster = cluster_with(0)
    cluster.step()
    cluster.ask("a-big1", "a-big2", size=3, priority=1)
    cluster.step()
    cluster.add_node("n3", {"vcore": 8})
    assert list(cluster.run()) == ["a-big1", "a-big2"]


def test_there_is_no_back_off_by_default():
    cluster = Cluster(nodes={"n1": 2, "n2": 2})
    cluster.ask(*(f"a-big{i}" for i in range(100)), size=3)
    cluster.ask("a-small")
    assert list(cluster.run()) == ["a-small"]
