"""Nodes, their order, and what other schedulers put on them."""

import pytest
from support import Cluster, releases

SQUARE = {"vcore": 10, "memory": 10}


def test_an_ask_needs_room_in_every_resource_whatever_its_name():
    cluster = Cluster(nodes={"n1": 8, "n2": {"vcore": 8, "example.com/fpga": 1}})
    cluster.ask("a-1", "a-2", size={"vcore": 1, "example.com/fpga": 1})
    cluster.ask("a-3", size={"unheard-of": 1})
    assert cluster.run() == {"a-1": "n2"}


def test_a_node_fills_to_the_last_millicore_and_no_further():
    cluster = Cluster()
    cluster.ask("a-1", size="3999m")
    cluster.ask("a-2", size="2m")
    cluster.ask("a-3", size="1m")
    assert list(cluster.run()) == ["a-1", "a-3"]


@pytest.mark.parametrize(
    ("policy", "expected"), [("fair", ["n1", "n2", "n1", "n2"]), ("binpacking", ["n1", "n1", "n1", "n2"])]
)
def test_fair_spreads_and_binpacking_fills_with_ties_by_name(policy, expected):
    cluster = Cluster(nodes={"n2": 3, "n1": 3}, nodesortpolicy={"type": policy})
    cluster.ask("a-1", "a-2", "a-3", "a-4")
    assert list(cluster.run().values()) == expected


@pytest.mark.parametrize(
    ("policy", "weights", "expected"),
    [
        ("fair", {}, "n2"),  # n1 is 40% used on average, n2 30%
        ("fair", {"vcore": 1, "memory": 4}, "n1"),  # 16% and 48%
        ("binpacking", {}, "n1"),
        ("binpacking", {"vcore": 1, "memory": 4}, "n2"),
    ],
)
def test_weights_decide_how_full_a_node_counts(policy, weights, expected):
    cluster = Cluster(nodes={"n1": SQUARE, "n2": SQUARE}, nodesortpolicy={"type": policy, "resourceweights": weights})
    cluster.ask("b-1", size={"vcore": 8}, node="n1")
    cluster.ask("b-2", size={"memory": 6}, node="n2")
    cluster.ask("a-1")
    assert cluster.run()["a-1"] == expected


@pytest.mark.parametrize(
    "make_room",
    [
        pytest.param(lambda cluster: cluster.add_node("n3", {"vcore": 2}), id="add"),
        pytest.param(lambda cluster: cluster.resize_node("n1", {"vcore": 5}), id="resize"),
        pytest.param(lambda cluster: cluster.undrain_node("n2"), id="undrain"),
        pytest.param(lambda cluster: cluster.stop("b-1"), id="release"),
        pytest.param(lambda cluster: cluster.ask("b-1", size=1), id="shrink an allocation"),
        pytest.param(lambda cluster: cluster.ask("a-1", size=1), id="shrink the ask"),
        pytest.param(lambda cluster: cluster.release_foreign("pod"), id="release a foreign allocation"),
    ],
)
def test_a_blocked_ask_starts_as_soon_as_there_is_room(make_room):
    cluster = Cluster()
    cluster.add_node("n2", {"vcore": 4}, drained=True)
    cluster.ask("b-1", size=2, node="n1")
    cluster.add_foreign("pod", "n1", {"vcore": 1})
    cluster.ask("a-1", size=2)
    assert "a-1" not in cluster.run()
    make_room(cluster)
    assert "a-1" in cluster.run()


def test_a_drained_node_keeps_what_it_runs_and_takes_nothing_more():
    cluster = Cluster()
    cluster.ask("a-1")
    cluster.step()
    cluster.drain_node("n1")
    cluster.ask("a-2")
    assert cluster.run(5) == {}
    assert cluster.node("n1").drained
    assert cluster.ask_states() == {"a-1": "Running", "a-2": "Pending"}
    assert cluster.reserved() == {}


def test_a_node_shrunk_below_its_load_evicts_nothing():
    cluster = Cluster()
    cluster.ask("a-1", size=3)
    cluster.step()
    cluster.resize_node("n1", {"vcore": 1})
    assert cluster.step().releases == []
    assert cluster.free() == {"n1": -2}


def test_removing_a_node_ends_its_allocations_and_no_others():
    cluster = Cluster(nodes={"n1": 4, "n2": 4})
    cluster.ask("a-1", "a-2")
    cluster.step()
    cluster.add_foreign("pod", "n1", {"vcore": 1})
    cluster.remove_node("n1")
    assert releases(cluster.step()) == {"a-1": "STOPPED_BY_RM"}
    assert cluster.ask_states() == {"a-2": "Running"}
    assert cluster.used() == 1


def test_a_node_added_again_starts_empty():
    cluster = Cluster()
    cluster.label_node("n1", {"zone": "x"})
    cluster.ask("a-1", node="n1")
    cluster.drain_node("n1")
    cluster.remove_node("n1")
    cluster.add_node("n1", {"vcore": 2})
    node = cluster.node("n1")
    assert (node.free, node.labels, node.drained) == ({"vcore": 2}, {}, False)


def test_the_roots_maximum_is_the_sum_of_the_nodes():
    cluster = Cluster(nodes={"n1": 4, "n2": SQUARE, "n3": 1})
    cluster.resize_node("n1", {"vcore": 6})
    cluster.remove_node("n3")
    assert cluster.queue("root").maximum == {"vcore": 16, "memory": 10}


def test_a_foreign_allocation_takes_room_on_the_node_and_none_in_a_queue():
    cluster = Cluster()
    cluster.add_foreign("pod", "n1", {"vcore": 3})
    cluster.ask("a-1", "a-2")
    assert cluster.run() == {"a-1": "n1"}
    assert cluster.node("n1").foreign == {"vcore": 3}
    assert cluster.used() == 1


def test_a_foreign_key_sent_again_is_resized_or_moved():
    cluster = Cluster(nodes={"n1": 4, "n2": 4})
    cluster.add_foreign("pod", "n1", {"vcore": 3})
    cluster.add_foreign("pod", "n1", {"vcore": 2})
    assert cluster.free() == {"n1": 2, "n2": 4}
    cluster.add_foreign("pod", "n2", {"vcore": 1})
    assert cluster.free() == {"n1": 4, "n2": 3}
    assert [cluster.release_foreign("pod"), cluster.release_foreign("pod")] == [True, False]
    assert cluster.free() == {"n1": 4, "n2": 4}
