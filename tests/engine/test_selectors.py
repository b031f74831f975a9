"""Node selectors over labels."""

import pytest
from support import RESERVATION_AGE, Cluster

LABELS = {
    "n1": {},
    "n2": {"gpu": "a100", "zone": "x"},
    "n3": {"gpu": "v100", "zone": "x"},
    "n4": {"gpu": "v100", "zone": "y", "spot": ""},
}


@pytest.fixture
def cluster():
    cluster = Cluster(nodes={})
    cluster.add_nodes(list(LABELS), {"vcore": 1}, labels=list(LABELS.values()))
    return cluster


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ({"gpu": "v100"}, {"n3", "n4"}),
        ({"gpu": ["a100", "v100"]}, {"n2", "n3", "n4"}),
        ({"gpu": {"a100", "h100"}}, {"n2"}),
        ({"gpu": "v100", "zone": "x"}, {"n3"}),
        ({"spot": ""}, {"n4"}),
        ({"gpu": "V100"}, set()),
        ({"rack": "1"}, set()),
        ({}, set(LABELS)),
    ],
)
def test_a_node_must_match_every_label_with_one_of_its_values(cluster, selector, expected):
    cluster.ask("a-1", "a-2", "a-3", "a-4", node_selector=selector)
    assert set(cluster.run().values()) == expected


def test_an_ask_whose_selector_matches_nothing_does_not_block_an_equal_one_without(cluster):
    cluster.ask("a-1", node_selector={"gpu": "h100"})
    cluster.ask("a-2")
    assert list(cluster.run()) == ["a-2"]


def test_new_nodes_and_new_labels_wake_the_asks_that_they_match(cluster):
    cluster.ask("a-1", "a-2", node_selector={"gpu": "h100"})
    assert cluster.run() == {}
    cluster.add_node("n5", {"vcore": 1}, labels={"gpu": "h100"})
    assert cluster.run() == {"a-1": "n5"}
    cluster.label_node("n1", {"gpu": "h100"})
    assert cluster.run() == {"a-2": "n1"}


def test_labelling_replaces_all_labels_and_evicts_nothing(cluster):
    cluster.ask("a-1", size=0.5, node_selector={"gpu": "a100"})
    cluster.step()
    cluster.label_node("n2", {"zone": "x"})
    cluster.ask("a-2", size=0.5, node_selector={"gpu": "a100"})
    cluster.step()
    assert cluster.ask_states() == {"a-1": "Running", "a-2": "Pending"}


def test_a_new_node_does_not_inherit_the_matches_of_a_removed_one():
    cluster = Cluster(nodes={"n1": 1}, event_capacity=0)  # without events, the slot is reused at once
    cluster.add_node("n2", {"vcore": 1}, labels={"gpu": "a100"})
    cluster.ask("a-1", node_selector={"gpu": "a100"})
    cluster.remove_node("n2")
    cluster.add_node("n3", {"vcore": 1})
    assert cluster.run() == {}


def test_an_ask_reserves_only_a_node_that_it_selects(cluster):
    for name in LABELS:
        cluster.add_foreign(name, name, {"vcore": 1})
    cluster.ask("a-1", node_selector={"zone": "y"})
    cluster.step(RESERVATION_AGE)
    cluster.release_foreign("n1")
    assert cluster.run() == {}
    assert cluster.reserved() == {"a-1": "n4"}


def test_a_required_node_must_match_the_selector_too(cluster):
    cluster.ask("a-1", required_node="n1", node_selector={"zone": "x"})
    assert cluster.run() == {}
    cluster.label_node("n1", {"zone": "x"})
    assert cluster.run() == {"a-1": "n1"}


def test_hundreds_of_different_selectors_stay_apart():
    cluster = Cluster(nodes={"spare": 1000})
    hosts = [f"h{i}" for i in range(200)]
    labels = [{"host": host} for host in hosts]
    cluster.add_asks("a", hosts, {"vcore": 1}, node_selector=labels)
    assert cluster.run() == {}
    cluster.add_nodes(hosts, {"vcore": 8}, labels=labels)
    assert cluster.run() == {host: host for host in hosts}
