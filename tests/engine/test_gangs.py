"""Placeholders, their swap for real tasks, and their timeout."""

import pytest
from support import SECOND, Cluster, placements, queue, releases

import yk


@pytest.fixture
def cluster():
    """The gang x has a placeholder of two cores on n1 and another on n2. Only n3 has the label gpu."""
    cluster = Cluster(nodes={"n1": 2, "n2": 2, "n3": 2}, apps=False)
    cluster.label_node("n3", {"gpu": "yes"})
    cluster.gang("x", 2, size=2, placeholder_timeout_s=60)
    assert cluster.run() == {"x-p0": "n1", "x-p1": "n2"}
    return cluster


def begin_swap(cluster, size=2, elsewhere=False):
    cluster.ask("x-task", size=size, task_group="g", node_selector={"gpu": "yes"} if elsewhere else None)
    decisions = cluster.step()
    assert [(made.key, made.reason, made.needs_confirmation) for made in decisions.releases] == [
        ("x-p0", "PLACEHOLDER_REPLACED", True)
    ]
    assert decisions.allocations == []


def half_placed(**options):
    cluster = Cluster(nodes={"n1": 1}, apps=False)
    cluster.gang("x", 2, **options)
    assert cluster.run() == {"x-p0": "n1"}
    return cluster


@pytest.mark.parametrize(
    ("parent", "leaf", "cause"),
    [
        ({}, {"maximum": 2}, "larger than the maximum"),
        ({"maximum": 2}, {}, "larger than the maximum"),
        ({}, {"properties": {"application.sort.policy": "fair"}}, "fair"),
    ],
)
def test_a_gang_is_refused_by_a_queue_that_is_too_small_or_fair(parent, leaf, cause):
    cluster = Cluster(queue("p", queue("a", **leaf), **parent))
    with pytest.raises(yk.ApplicationRejectedError, match=cause):
        cluster.gang("x", 3, queue="root.p.a")
    assert cluster.state("x") == "Rejected"


def test_a_gang_as_large_as_its_queue_is_admitted_even_if_the_cluster_is_smaller():
    cluster = Cluster(queue("a", maximum=8))
    cluster.gang("x", 8)
    assert len(cluster.run()) == 4


def test_a_gang_runs_once_all_its_placeholders_are_placed():
    cluster = half_placed()
    assert cluster.state("x") == "Accepted"
    cluster.add_node("n2", {"vcore": 1})
    cluster.step()
    gang = cluster.application("x")
    assert (gang.state, gang.placeholders, gang.allocated) == ("Running", {"vcore": 2}, {})
    assert (cluster.used("root.a"), cluster.held_by("sue")) == (2, 2)


def test_a_task_takes_the_oldest_placeholders_node_once_the_caller_confirms(cluster):
    begin_swap(cluster)
    assert cluster.ask_states() == {"x-p0": "Releasing", "x-p1": "Running", "x-task": "Swapping"}
    assert cluster.run(10) == {}
    assert cluster.confirm("x", "x-p0")
    decisions = cluster.step()
    assert (placements(decisions), decisions.releases) == ({"x-task": "n1"}, [])
    assert (cluster.used(), cluster.free()) == (4, {"n1": 0, "n2": 0, "n3": 2})


def test_a_swap_across_nodes_holds_both_nodes_and_charges_the_queue_once(cluster):
    begin_swap(cluster, elsewhere=True)
    assert (cluster.used(), cluster.free()) == (4, {"n1": 0, "n2": 0, "n3": 0})
    cluster.confirm_all()
    assert cluster.run() == {"x-task": "n3"}
    assert (cluster.used(), cluster.free()) == (4, {"n1": 2, "n2": 0, "n3": 0})


def test_a_swap_needs_no_headroom():
    cluster = Cluster(queue("a", maximum=1))
    cluster.gang("x", 1)
    cluster.step()
    begin_swap(cluster, size=1)
    cluster.confirm_all()
    assert cluster.run() == {"x-task": "n1"}


def test_a_smaller_task_gives_back_the_rest_of_its_placeholder(cluster):
    begin_swap(cluster, size=0.5)
    cluster.confirm_all()
    assert (cluster.used(), cluster.held_by("sue"), cluster.free()["n1"]) == (2.5, 2.5, 1.5)


def test_a_larger_task_releases_the_placeholders_and_is_placed_as_any_other(cluster):
    cluster.add_node("n4", {"vcore": 3})
    cluster.ask("x-task", size=3, task_group="g")
    assert releases(cluster.step()) == {"x-p0": "TIMEOUT", "x-p1": "TIMEOUT"}
    cluster.confirm_all()
    assert cluster.run() == {"x-task": "n4"}
    assert cluster.used() == 3


@pytest.mark.parametrize("group", [None, "other"])
def test_a_task_of_another_group_leaves_the_placeholders_alone(cluster, group):
    cluster.ask("x-task", task_group=group)
    decisions = cluster.step()
    assert (placements(decisions), decisions.releases) == ({"x-task": "n3"}, [])


def test_a_task_beyond_the_placeholders_is_placed_as_any_other(cluster):
    cluster.ask("x-1", "x-2", "x-3", size=2, task_group="g")
    cluster.step()
    cluster.confirm_all()
    assert cluster.run() == {"x-1": "n1", "x-2": "n2", "x-3": "n3"}


@pytest.mark.parametrize("elsewhere", [False, True])
def test_removing_the_application_in_mid_swap_frees_every_node(cluster, elsewhere):
    begin_swap(cluster, elsewhere=elsewhere)
    cluster.remove_application("x")
    assert not cluster.confirm("x", "x-p0")
    assert cluster.run() == {}
    assert (cluster.used(), cluster.free()) == (0, {"n1": 2, "n2": 2, "n3": 2})


def test_losing_the_node_in_mid_swap_sends_the_task_to_the_next_placeholder(cluster):
    begin_swap(cluster)
    cluster.remove_node("n1")
    assert releases(cluster.step()) == {"x-p0": "STOPPED_BY_RM", "x-p1": "PLACEHOLDER_REPLACED"}
    cluster.confirm_all()
    assert cluster.run() == {"x-task": "n2"}


def test_losing_the_placeholders_node_completes_a_swap_across_nodes(cluster):
    begin_swap(cluster, elsewhere=True)
    cluster.remove_node("n1")
    assert cluster.run() == {"x-task": "n3"}
    assert not cluster.confirm("x", "x-p0")
    assert cluster.used() == 4


def test_losing_the_tasks_node_in_mid_swap_makes_it_pending_again(cluster):
    begin_swap(cluster, elsewhere=True)
    cluster.remove_node("n3")
    cluster.confirm_all()
    assert cluster.run() == {}
    assert cluster.ask_states() == {"x-p1": "Running", "x-task": "Pending"}


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_task_withdrawn_in_mid_swap_never_starts(cluster, elsewhere):
    begin_swap(cluster, elsewhere=elsewhere)
    cluster.stop("x-task")
    cluster.confirm_all()
    assert cluster.run() == {}
    assert cluster.free() == {"n1": 2, "n2": 0, "n3": 2}


@pytest.mark.parametrize("declared", [{"vcore": 2}, None], ids=["declared", "not declared"])
def test_a_recovered_placeholder_is_swapped_like_any_other(declared):
    cluster = Cluster(nodes={"n1": 4, "n2": 4})
    cluster.app("x", placeholder_ask=declared)
    cluster.ask("x-p0", size=2, task_group="g", placeholder=True, node="n2")
    cluster.step()
    begin_swap(cluster)
    cluster.confirm_all()
    assert cluster.run() == {"x-task": "n2"}


@pytest.mark.parametrize(
    ("style", "during", "after"), [("Hard", "Failing", "Failed"), ("Soft", "Resuming", "Accepted")]
)
def test_a_half_placed_gang_loses_everything_at_its_timeout(style, during, after):
    cluster = half_placed(gang_style=style, placeholder_timeout_s=60)
    assert cluster.step(59.999).releases == []
    timed_out = {(made.key, made.node, made.reason, made.needs_confirmation) for made in cluster.step(0.001).releases}
    assert timed_out == {("x-p0", "n1", "TIMEOUT", True), ("x-p1", None, "TIMEOUT", False)}
    assert (cluster.state("x"), cluster.used()) == (during, 1)
    cluster.confirm_all()
    assert (cluster.state("x"), cluster.used()) == (after, 0)


def test_by_default_a_gang_is_soft_and_goes_on_without_placeholders_after_15_minutes():
    cluster = half_placed()
    assert cluster.step(899).releases == []
    cluster.step(1)
    cluster.confirm_all()
    cluster.ask("x-task", task_group="g")
    assert cluster.run() == {"x-task": "n1"}
    assert cluster.state("x") == "Running"


def test_the_timeout_runs_from_the_first_placeholder_placed():
    cluster = Cluster(nodes={})
    cluster.gang("x", 2, placeholder_timeout_s=60)
    cluster.step(500)
    cluster.add_node("n1", {"vcore": 1})
    cluster.step()
    assert cluster.step(59).releases == []
    assert set(releases(cluster.step(1))) == {"x-p0", "x-p1"}


def test_a_recovered_gang_has_only_the_rest_of_its_time():
    cluster = Cluster(nodes={"n1": 1})
    cluster.clock.advance(100)
    cluster.gang("x", 2, placeholder_timeout_s=60, created_ns=60 * SECOND)
    cluster.step()
    assert cluster.step(19).releases == []
    assert set(releases(cluster.step(1))) == {"x-p0", "x-p1"}


def test_a_whole_gang_loses_only_its_spare_placeholders_at_the_timeout(cluster):
    begin_swap(cluster)
    assert releases(cluster.step(60)) == {"x-p1": "TIMEOUT"}
    cluster.confirm_all()
    assert (cluster.state("x"), cluster.ask_states()) == ("Running", {"x-task": "Running"})


def test_a_gang_whose_tasks_have_ended_gives_up_its_placeholders_and_completes(cluster):
    begin_swap(cluster)
    cluster.confirm_all()
    cluster.stop("x-task")
    cluster.step()
    assert releases(cluster.step(30)) == {"x-p1": "TIMEOUT"}
    cluster.confirm_all()
    assert (cluster.state("x"), cluster.used()) == ("Completed", 0)
