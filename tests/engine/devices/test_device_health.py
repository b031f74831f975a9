"""Devices that have failed."""

from batch.remedies import make_changes
from engine.devices.gpus import Gpus


def test_nothing_new_gets_an_unhealthy_device():
    cluster = Gpus()
    cluster.running("a-1", 0.5, 0)
    cluster.update_device("n1", "gpu", 0, healthy=False)
    cluster.ask("a-2", size=0.5)
    cluster.ask("a-3", size=0.5 + 0.001)
    cluster.ask("a-4", size=0.5)
    assert cluster.ids() == {"a-2": (1,), "a-4": (1,)}
    cluster.stop("a-1")
    assert cluster.ids() == {}
    assert cluster.explain("a", "a-3").nodes.unhealthy == 1
    cluster.update_device("n1", "gpu", 0, healthy=True)
    assert cluster.ids() == {"a-3": (0,)}


def _with_faults(counts, *faults):
    cluster = Gpus(gpus=counts)
    for node, device in faults:
        cluster.update_device(node, "gpu", device, healthy=False)
    return cluster


def test_explain_blames_health_once_and_suggests_the_fewest_repairs():
    cluster = _with_faults({"n1": 4}, ("n1", 1), ("n1", 2), ("n1", 3))
    cluster.ask("a-1", size=3)
    why = cluster.explain("a", "a-1")
    assert why.obstacles[0].message == "no node takes it (of 1 node: 1 with too few healthy devices)"
    assert [(change.message, change.devices) for change in why.changes] == [
        ("repair gpu 1 and gpu 2 of n1", {"gpu": (1, 2)})
    ]
    make_changes(cluster, why.changes)
    assert cluster.ids() == {"a-1": (0, 1, 2)}


def test_explain_mentions_health_on_a_busy_node():
    cluster = _with_faults({"n1": 4}, ("n1", 3))
    cluster.running("a-1", 1, 0)
    cluster.ask("a-2", size=4)
    why = cluster.explain("a", "a-2")
    assert (why.nodes.unhealthy, why.nodes.too_small, why.nodes.lacking) == (1, 0, {"gpu": 1})
    assert [change.message for change in why.changes] == ["repair gpu 3 of n1", "free or add 1 gpu on n1"]


def test_a_gang_is_told_to_repair_devices_before_it_adds_nodes():
    cluster = _with_faults({"n1": 2, "n2": 2, "n3": 2}, ("n2", 0), ("n3", 1))
    cluster.add_application("g", queue="root.a", user="sue", min_members=2)
    cluster.add_asks("g", ["g-1", "g-2"], {"gpu": 2})
    changes = cluster.explain("g", "g-1").changes
    assert [change.message for change in changes] == ["repair gpu 0 of n2"]
    make_changes(cluster, changes)
    assert cluster.ids() == {"g-1": (0, 1), "g-2": (0, 1)}


def test_a_reservation_ends_when_its_node_has_too_few_healthy_devices():
    cluster = Gpus()
    cluster.running("a-1", 0.5, 0)
    cluster.add_node("n2", {"gpu": 1})
    cluster.ask("a-2", size=2)
    cluster.step(3)
    assert cluster.reserved() == {"a-2": "n1"}
    cluster.update_device("n1", "gpu", 1, healthy=False)
    cluster.step()
    assert cluster.reserved() == {}
