"""Whoever evicts then gets the room."""

from support import RESERVATION_AGE, Cluster, queue, releases


def test_a_user_who_may_run_one_application_evicts_for_one():
    limits = [{"users": ["sue"], "maxapplications": 1}]
    cluster = Cluster(queue("a", guaranteed=3, limits=limits), queue("b"), nodes={"n1": 1, "n2": 1, "n3": 1})
    cluster.ask("b-1", "b-2", "b-3")
    cluster.step()
    for app in "xyz":
        cluster.app(app)
        cluster.ask(f"{app}-1", may_preempt=True)
    assert len(releases(cluster.step(30))) == 1
    cluster.confirm_all()
    assert list(cluster.run()) == ["x-1"]
    assert cluster.reservations() == []


def test_quota_that_victims_leave_one_by_one_is_not_taken_back_by_their_queue():
    cluster = Cluster(queue("p", queue("a"), queue("b", guaranteed=4), maximum=4), nodes={"n1": 8, "n2": 8})
    cluster.ask(*(f"a-{i}" for i in range(8)))
    cluster.step()
    cluster.ask("b-1", size=2, may_preempt=True)
    first, second = releases(cluster.step(30))
    cluster.confirm("a", first)
    assert cluster.run() == {}
    assert "root.p" in cluster.explain("a", "a-4").sentence
    cluster.confirm("a", second)
    assert list(cluster.run()) == ["b-1"]


def test_a_gang_takes_its_guarantee_back_from_nodes_that_a_backlog_has_reserved():
    cluster = Cluster(queue("a", guaranteed=8), queue("b"), nodes={"n1": 4.5, "n2": 4.5})
    cluster.ask(*(f"b-{i}" for i in range(12)))
    cluster.step(RESERVATION_AGE)
    assert len(cluster.reservations()) == 2
    cluster.app("x", min_members=2)
    cluster.ask("x-1", "x-2", size=4, may_preempt=True)
    assert len(releases(cluster.step(30))) == 8
    cluster.confirm_all()
    assert cluster.run() == {"x-1": "n1", "x-2": "n2"}


def test_a_gang_that_fills_its_guarantee_may_evict_tasks_larger_than_its_members():
    cluster = Cluster(queue("a", guaranteed=4), queue("b"), nodes={"n1": 3, "n2": 3})
    cluster.ask("b-1", "b-2", size=3)
    cluster.step()
    cluster.app("x", min_members=2)
    cluster.ask("x-1", "x-2", size=2, may_preempt=True)
    assert releases(cluster.step(30)).keys() == {"b-1", "b-2"}
    cluster.confirm_all()
    assert cluster.run().keys() == {"x-1", "x-2"}


def test_an_ask_for_a_required_node_evicts_once_a_gang_there_can_spare_a_member():
    cluster = Cluster(nodes={"n1": 1, "n2": 4})
    cluster.app("x", min_members=2)
    cluster.ask("x-1", node="n1")
    cluster.ask("x-2", node="n2", priority=5)  # out of reach, so it protects the minimum
    cluster.ask("b-1", required_node="n1")
    assert releases(cluster.step()) == {}
    cluster.ask("x-3")
    assert releases(cluster.step()).keys() == {"x-1"}
