"""All-or-nothing gangs: starting."""

import pytest
from batch.jobs import Batch
from support import RESERVATION_AGE, Cluster, config, queue

import yk


def test_a_gang_waits_until_it_has_asked_for_its_minimum():
    cluster = Batch()
    cluster.job("g", 1, 1, minimum=3)
    assert cluster.run() == {}
    cluster.ask("g-2")
    assert list(cluster.run()) == ["g-0", "g-1", "g-2"]


def test_a_gang_starts_in_one_step():
    cluster = Batch()
    cluster.job("g", 1, 1, 1)
    assert len(cluster.schedule(max_steps=1).allocations) == 3


def test_a_gang_that_does_not_fit_takes_and_reserves_nothing():
    cluster = Batch(nodes={"n1": 2, "n2": 2})
    cluster.job("g", 2, 2, 2)
    assert cluster.run(RESERVATION_AGE) == {}
    assert (cluster.reserved(), cluster.free()) == ({}, {"n1": 2, "n2": 2})
    cluster.add_node("n3", {"vcore": 2})
    assert sorted(cluster.run().values()) == ["n1", "n2", "n3"]


def test_enough_room_in_total_is_not_enough():
    cluster = Batch(nodes={"n1": 3, "n2": 3})
    cluster.job("g", 2, 2, 2)
    assert cluster.run() == {}


@pytest.mark.parametrize("policy", ["fair", "binpacking"])
@pytest.mark.parametrize("sizes", [(1, 1, 2, 4), (4, 2, 1, 1), (1, 4, 1, 2)])
def test_a_mix_of_sizes_fills_the_nodes_in_whatever_order_it_is_asked(policy, sizes):
    cluster = Batch(nodes={"n1": 4, "n2": 4}, nodesortpolicy={"type": policy})
    cluster.job("g", *sizes)
    assert len(cluster.run()) == 4


def test_members_with_other_resources_and_constraints_each_get_their_kind_of_node():
    cluster = Batch(nodes={"n1": {"vcore": 2, "gpu": 1}, "n3": 2})
    cluster.add_node("n2", {"vcore": 2}, labels={"disk": "ssd"})
    cluster.job("g", 2, 2, {"vcore": 2, "gpu": 1}, node_selector=[None, {"disk": "ssd"}, None])
    assert cluster.run() == {"g-0": "n3", "g-1": "n2", "g-2": "n1"}


def limited(kind, name, cores):
    return queue("a", limits=[{"limit": "l", kind: [name], "maxresources": {"vcore": cores}}])


@pytest.mark.parametrize(
    "bounded",
    [
        lambda cores: queue("p", queue("a", maximum=cores)),
        lambda cores: queue("p", queue("a"), maximum=cores),
        lambda cores: queue("p", limited("users", "sue", cores)),
        lambda cores: queue("p", limited("groups", "dev", cores)),
    ],
    ids=["leaf", "parent", "user", "group"],
)
def test_the_whole_gang_must_fit_each_quota_and_limit(bounded):
    cluster = Batch(bounded(3), nodes={"n1": 8})
    cluster.job("g", 1, 1, 2, queue="root.p.a", groups=["dev"])
    assert cluster.run() == {}
    cluster.reload(config(bounded(4)))
    assert len(cluster.run()) == 3


def test_a_gang_waits_for_a_place_among_the_running_applications():
    cluster = Batch(queue("a", maxapplications=1))
    cluster.job("first", 1, runs=10)
    cluster.job("g", 1, 1, runs=10)
    assert cluster.play() == {"first": 0, "g": 10}


@pytest.mark.parametrize("other_queue", ["root.a", "root.b"])
def test_two_gangs_that_arrive_interleaved_run_one_after_the_other(other_queue):
    cluster = Batch(nodes={"n1": 2, "n2": 2})
    cluster.app("x", min_members=3)
    cluster.app("y", other_queue, min_members=3)
    for i in range(3):
        assert cluster.free() == {"n1": 2, "n2": 2}
        cluster.ask(f"x-{i}", f"y-{i}")
        cluster.step(RESERVATION_AGE)
    assert cluster.running() == ["x-0", "x-1", "x-2"]
    cluster.remove_application("x")
    assert list(cluster.run()) == ["y-0", "y-1", "y-2"]


def test_asks_beyond_the_minimum_start_one_by_one():
    cluster = Batch(nodes={"n1": 3})
    cluster.job("g", 1, 1, 1, 1, minimum=2)
    assert list(cluster.run()) == ["g-0", "g-1", "g-2"]


def test_the_smallest_asks_make_up_the_minimum_if_the_first_do_not_fit():
    cluster = Batch(nodes={"n1": 2})
    cluster.job("g", 4, 1, 1, minimum=2)
    assert list(cluster.run()) == ["g-1", "g-2"]


def test_tasks_that_have_finished_still_count_towards_the_minimum():
    cluster = Batch()
    cluster.job("g", 1, 1, 1)
    cluster.step()
    cluster.stop("g-0", "g-1")
    cluster.ask("g-3")
    assert list(cluster.run()) == ["g-3"]


def test_members_lost_with_a_node_are_replaced_together():
    cluster = Batch(nodes={"n1": 2, "n2": 2})
    cluster.job("g", 1, 1, 1, 1)
    cluster.step()
    cluster.remove_node("n2")
    cluster.add_node("n3", {"vcore": 1})
    cluster.ask("g-4", "g-5")
    assert cluster.run() == {}
    cluster.resize_node("n3", {"vcore": 2})
    assert list(cluster.run()) == ["g-4", "g-5"]


def test_recovered_tasks_count_towards_the_minimum():
    cluster = Batch()
    cluster.app("g", min_members=3)
    cluster.ask("g-0", "g-1", node="n1")
    cluster.ask("g-2")
    assert "g-2" in cluster.run()


def test_a_gang_has_a_minimum_or_placeholders_but_not_both():
    with pytest.raises(yk.InvalidInputError, match="not both"):
        Batch().app("g", min_members=2, placeholder_ask={"vcore": 2})


@pytest.mark.parametrize("gpu_node", ["a", "z"])
def test_a_member_that_fits_anywhere_leaves_the_only_fitting_node_to_the_one_that_needs_it(gpu_node):
    cluster = Cluster(nodes={gpu_node: {"vcore": 8, "gpu": 8}, "m": 8})
    cluster.app("x", min_members=2)
    cluster.ask("x-driver", size=8)
    cluster.ask("x-worker", size={"vcore": 1, "gpu": 1})
    assert cluster.run() == {"x-driver": "m", "x-worker": gpu_node}


def test_an_ask_that_no_node_matches_does_not_keep_the_others_from_making_up_the_minimum():
    cluster = Cluster()
    cluster.app("x", min_members=2)
    cluster.ask("x-1", node_selector={"zone": "nowhere"})
    cluster.ask("x-2", "x-3")
    assert cluster.run().keys() == {"x-2", "x-3"}
