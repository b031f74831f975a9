"""Whole devices and shares of one: which a task gets, and what happens to them afterwards."""

import pickle

import pytest
from engine.devices.gpus import LINKED, NEW, Gpus, root
from support import Cluster, by, config, queue

import yk
from yk.constraints import NODE, Constraints, Match, OnDevices


def test_shares_fill_the_fullest_device_and_leave_the_others_whole():
    cluster = Gpus(gpus=4)
    for key, size in [("a-1", 0.5), ("a-2", 0.7), ("a-3", "300m"), ("a-4", 2), ("a-5", "0.5")]:
        cluster.ask(key, size=size)
    assert cluster.ids() == {"a-1": (0,), "a-2": (1,), "a-3": (1,), "a-4": (2, 3), "a-5": (0,)}
    assert cluster.left() == [0, 0, 0, 0]


def test_what_is_left_on_two_devices_does_not_add_up():
    cluster = Gpus()
    cluster.ask("a-1", "a-2", "a-3", size=0.6)
    assert cluster.ids() == {"a-1": (0,), "a-2": (1,)}
    assert cluster.demand().column("key") == ["a-3"]
    why = cluster.explain("a", "a-3")
    assert (why.nodes.lacking, why.nodes.fragmented) == ({"gpu": 1}, 1)
    assert [change.resources for change in why.changes] == [{"gpu": 3}]
    assert not cluster.dry_run({"gpu": 0.5}, queue="root.b", user="sue").starts_now
    cluster.stop("a-2")
    assert cluster.ids() == {"a-3": (1,)}


def test_records_count_devices_and_tables_count_thousandths():
    cluster = Gpus()
    cluster.add_asks("a", ["a-1", "a-2"], yk.ResourceTable(["gpu", "gpu:milli"], [[1, 0], [0, 400]]))
    placed = cluster.step().allocations
    assert [each.resources for each in placed] == [{"gpu": 1}, {"gpu": 0.4}]
    assert placed.column("resources")["gpu:milli"].tolist() == [1000, 400]
    assert pickle.loads(pickle.dumps(placed)) == placed
    assert (cluster.node("n1").free, cluster.queue("root").maximum) == ({"gpu": 0.6}, {"gpu": 2})
    cluster.clock.advance(10)
    assert cluster.application("a").resource_seconds == {"gpu": 14}


def test_each_resource_has_its_own_devices():
    cluster = Cluster(nodes={"n1": {"nic": 2, "gpu": 2, "vcore": 4}}, root=root(devices="nic, gpu"))
    cluster.ask("a-1", size={"nic": 0.5, "gpu": 2})
    cluster.ask("a-2", size={"nic": 1})
    cluster.ask("a-3", size={"vcore": 1})
    assert cluster.step().allocations.column("devices") == [{"gpu": (0, 1), "nic": (0,)}, {"nic": (1,)}, {}]


def test_devices_keep_their_resource_when_unused_names_are_freed():
    cluster = Cluster(nodes={"n1": {"aaa": 1}})
    cluster.reload(config(root=root()))
    cluster.add_node("n2", {"gpu": 2})
    cluster.remove_node("n1")
    cluster.ask("a-1", size={"gpu": 0.6})
    cluster.step()
    for number in range(300):
        cluster.ask("b-1", size={f"typo{number}": 1})
        cluster.stop("b-1")
    cluster.ask("a-2", "a-3", size={"gpu": 0.6})
    assert cluster.step().allocations.column("devices") == [{"gpu": (1,)}]


def test_a_quota_counts_shares():
    cluster = Gpus(queue("a", maximum={"gpu": 1}), gpus=4)
    cluster.ask("a-1", "a-2", "a-3", size=0.4)
    assert list(cluster.ids()) == ["a-1", "a-2"]
    why = cluster.explain("a", "a-3")
    assert "0.4 gpu would exceed the maximum of queue root.a (0.8 of 1 gpu in use)" in why.sentence
    assert [change.resources for change in why.changes] == [{"gpu": 2}]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c.ask("a-1", size=1.5), "whole devices, or for a share of one"),
        (lambda c: c.ask("a-1", size=0.0004), "finer than a thousandth of a device"),
        (lambda c: c.ask("a-1", size=2**62), "too large|past 2"),
        (lambda c: c.ask("a-1", size={"fpga": 0.5}), "not a whole number"),
        (lambda c: c.ask("a-1", size={"fpga:milli": 500}), "not in yk.devices"),
        (lambda c: c.dry_run({"gpu": 1.5}, queue="root.a", user="sue"), "a share of one"),
        (lambda c: c.add_foreign("f", "n1", {"gpu": 1.5}), "a share of one"),
        (lambda c: c.add_node("n2", {"gpu": 2.5}), "must have whole devices"),
        (lambda c: c.resize_node("n1", {"gpu": 129}), "at most 128"),
        (lambda c: c.ask("a-1", devices={"gpu": [0]}), "must be on its `node`"),
        (lambda c: c.running("a-1", 1, 2), "must be on its `node`"),
        (lambda c: c.running("a-1", 2, 0), "as many as it asks for"),
        (lambda c: c.running("a-1", 2, 0, 0), "as many as it asks for"),
        (lambda c: c.running("a-1", 1, -1), "between 0 and 127"),
        (lambda c: c.ask("a-1", node="n1", devices={"nic": [0]}), "not in yk.devices"),
        (lambda c: c.ask("a-1", node="n1", devices="0"), "must be a mapping"),
        (lambda c: c.ask("a-1", constraints=Constraints((OnDevices("gpu", same="link"),))), "must be a tuple"),
        (lambda c: c.update_device("n1", "gpu", 2, healthy=False), "has no gpu 2"),
        (lambda c: c.update_device("n9", "gpu", 0, healthy=False), "no node"),
        (lambda c: c.update_device("n1", "vcore", 0, healthy=False), "not in yk.devices"),
    ],
)
def test_bad_input_changes_nothing(call, message):
    cluster = Gpus()
    before = cluster.snapshot()
    with pytest.raises((yk.InvalidInputError, yk.NotFoundError), match=message):
        call(cluster)
    assert cluster.snapshot() == before


@pytest.mark.parametrize(
    ("queues", "devices", "message"),
    [
        ([queue("a", properties={"yk.devices": "gpu"})], "", "set it on the root queue"),
        ([queue("a")], "gpu, memory", "not vcore or counted in bytes"),
        ([queue("a", maximum={"gpu:milli": 500})], "gpu", "counts whole devices"),
    ],
)
def test_a_bad_configuration_is_refused(queues, devices, message):
    with pytest.raises(yk.ConfigError, match=message):
        config(*queues, root=root(devices=devices))


def test_the_audit_finds_a_miscounted_device():
    cluster = Gpus()
    cluster.running("a-1", 0.5, 0)
    cluster.inject_fault("overcharge_device", "a-1")
    with pytest.raises(yk.InvariantError, match="the free part of a device"):
        cluster.audit()


def test_past_use_and_budgets_count_devices():
    spender = queue("a", properties={"yk.fairshare.budget": "gpu=1h/1d"})
    cluster = Gpus(spender, queue("b"), gpus=1)
    cluster.ask("a-1", size=0.5)
    cluster.ask("b-never", size=2)
    cluster.step()
    for seconds, first in [(3600, "a-2"), (3700, "b-2")]:
        cluster.step(seconds)
        cluster.ask("a-2", size=0.5, priority=1)
        cluster.ask("b-2", size=0.5)
        assert list(cluster.ids()) == [first]
        cluster.stop("a-2", "b-2")
    cluster.restore_past_use("root.a", spent={"gpu": 1800.5})
    assert by("queue", cluster.past_use())["root.a"].spent == {"gpu": 1800.5}


def test_an_ask_selects_devices_by_label_or_id():
    cluster = Gpus(gpus=4)
    cluster.label("model", "old", "new", None, "old")
    cluster.ask("a-1", "a-2", constraints=NEW)
    cluster.ask("a-3", constraints=Constraints((OnDevices("gpu", Match(NODE, "In", ("3",))),)))
    assert cluster.ids() == {"a-1": (1,), "a-3": (3,)}
    cluster.label("model", "old", "old")
    assert cluster.explain("a", "a-2").nodes.ruled_out == {"a new model": 1}
    cluster.label("model", "old", "old", "new")
    assert cluster.ids() == {"a-2": (2,)}


def test_matched_devices_come_from_the_smallest_group_that_has_them():
    cluster = Gpus(gpus=8)
    cluster.label("link", *"xxxyy")
    cluster.ask("a-1", size=4, constraints=LINKED)
    cluster.ask("a-2", "a-3", "a-4", size=2, constraints=LINKED)
    assert cluster.ids() == {"a-2": (3, 4), "a-3": (0, 1)}
    cluster.constrain("a", "a-1")
    assert cluster.ids() == {"a-1": (2, 5, 6, 7)}


def test_running_tasks_are_reported_with_or_without_their_devices():
    cluster = Gpus(gpus=4)
    cluster.running("a-1", 2, 3, 0)
    cluster.add_foreign("named", "n1", {"gpu": 0.5}, devices={"gpu": [2]})
    cluster.add_foreign("unnamed", "n1", {"gpu": 0.25})
    cluster.ask("a-2", "a-3")
    assert cluster.ids() == {"a-2": (1,)}
    assert cluster.held() == {"a-1": (0, 3), "named": (2,), "unnamed": (2,), "a-2": (1,)}
    cluster.add_foreign("unnamed", "n1", {"gpu": 0.25}, devices={"gpu": [1]})
    assert cluster.left() == [0, -0.25, 0.5, 0]


def test_a_task_that_is_resized_keeps_its_devices():
    cluster = Gpus(gpus=4)
    cluster.running("a-1", 0.2, 2)
    for size, devices in [(0.9, (2,)), (3, (0, 1, 2)), (1, (0,))]:
        cluster.ask("a-1", size=size)
        cluster.audit()
        assert cluster.held() == {"a-1": devices}


def test_a_node_that_shrinks_keeps_the_ids_of_its_tasks():
    cluster = Gpus(gpus=4)
    cluster.running("a-1", 1, 3)
    cluster.resize_node("n1", {"gpu": 2})
    assert [(each.id, each.present) for each in cluster.node("n1").devices] == [(0, True), (1, True), (3, False)]
    assert cluster.restarted().nodes()[0].devices == cluster.node("n1").devices
    cluster.stop("a-1")
    cluster.ask("a-2", "a-3", "a-4")
    assert cluster.ids() == {"a-2": (0,), "a-3": (1,)}
    assert len(cluster.node("n1").devices) == 2


def test_a_task_reported_before_its_nodes_devices_gets_them_when_they_come():
    cluster = Gpus(gpus=0)
    cluster.ask("a-1", size=2, node="n1")
    cluster.step()
    cluster.resize_node("n1", {"gpu": 3})
    cluster.ask("a-2")
    assert (cluster.ids(), cluster.held()["a-1"]) == ({"a-2": (2,)}, (0, 1))


def test_a_reload_turns_devices_on_and_off():
    queues = [queue("a", maximum={"gpu": 3})]
    cluster = Cluster(*queues, nodes={"n1": {"gpu": 4}})
    cluster.ask("a-1", size={"gpu": 2})
    cluster.step()
    cluster.clock.advance(10)
    before = cluster.snapshot()

    cluster.reload(config(*queues, root=root()))
    after = cluster.snapshot()
    assert (after.queues, after.applications) == (before.queues, before.applications)
    assert after.asks[0].devices == {"gpu": (0, 1)}
    cluster.ask("a-2", "a-3", size={"gpu": 0.6})
    assert cluster.step().allocations.column("devices") == [{"gpu": (2,)}]

    with pytest.raises(yk.ConfigError, match="share"):
        cluster.reload(config(*queues))
    cluster.stop("a-2", "a-3")
    cluster.reload(config(*queues))
    cluster.step()
    assert cluster.nodes() == before.nodes
    assert cluster.queue("root.a").maximum == {"gpu": 3}


def test_a_reload_cannot_make_devices_of_too_many():
    cluster = Cluster(nodes={"n1": {"slots": 500}})
    with pytest.raises(yk.ConfigError, match="128"):
        cluster.reload(config(root=root(devices="slots")))
    assert cluster.node("n1").capacity == {"slots": 500}


def test_a_checkpoint_keeps_devices_their_health_and_their_labels():
    cluster = Gpus(gpus=4)
    cluster.label("model", "old", "new", "new", "new")
    cluster.update_device("n1", "gpu", 1, healthy=False)
    cluster.running("a-1", 0.5, 3)
    cluster.ask("a-2", size=0.5, constraints=NEW)
    cluster.ask("a-3", constraints=NEW)
    restored = cluster.restarted()
    assert restored.nodes() == cluster.nodes()
    assert restored.schedule().allocations.column("devices") == [{"gpu": (3,)}, {"gpu": (2,)}]


def test_a_gang_starts_only_if_each_member_has_a_device():
    cluster = Gpus(gpus={"n1": 1, "n2": 1})
    cluster.app("g", min_members=3)
    cluster.ask("g-1", "g-2", "g-3", size=0.6)
    assert cluster.ids() == {}
    cluster.resize_node("n2", {"gpu": 2})
    started = cluster.step().allocations
    assert {(each.node, *each.devices["gpu"]) for each in started} == {("n1", 0), ("n2", 0), ("n2", 1)}


def test_a_task_takes_its_placeholders_device():
    cluster = Gpus()
    cluster.running("b-1", 0.5, 0)
    cluster.app("g", placeholder_ask={"gpu": 0.6})
    cluster.ask("g-p", size=0.6, task_group="g", placeholder=True)
    assert cluster.ids() == {"g-p": (1,)}
    assert cluster.state("g") is yk.ApplicationState.RUNNING
    cluster.ask("g-1", size=0.5, task_group="g")
    cluster.step()
    cluster.confirm_all()
    assert cluster.ids() == {"g-1": (1,)}


def test_a_task_whose_placeholders_device_has_failed_takes_another():
    cluster = Gpus()
    cluster.app("g", placeholder_ask={"gpu": 1})
    cluster.ask("g-p", task_group="g", placeholder=True)
    cluster.step()
    cluster.update_device("n1", "gpu", 0, healthy=False)
    cluster.ask("g-1", task_group="g")
    cluster.step()
    cluster.ask("b-1")
    assert cluster.ids() == {}
    cluster.confirm_all()
    assert cluster.ids() == {"g-1": (1,)}


def test_backfill_keeps_off_the_device_that_a_hold_counts_on():
    cluster = Gpus(queue("a", properties={"yk.backfill": "easy"}))
    cluster.running("a-soon", 0.7, 0, estimate_s=100)
    cluster.running("a-late", 0.4, 1, estimate_s=9000)
    cluster.ask("a-first", estimate_s=100)
    cluster.ask("a-long1", "a-long2", "a-long3", size=0.3, estimate_s=5000)
    cluster.ask("a-brief", size=0.3, estimate_s=50)
    assert cluster.ids() == {"a-long1": (1,), "a-long2": (1,), "a-brief": (0,)}
    cluster.stop("a-soon", "a-brief")
    assert cluster.ids(100) == {"a-first": (0,)}


def test_a_hold_counts_on_busy_devices_and_lends_the_free_ones():
    cluster = Gpus(queue("a", properties={"yk.backfill": "easy"}), gpus=4)
    cluster.running("a-soon", 3, 1, 2, 3, estimate_s=100)
    cluster.ask("a-first", size=3, estimate_s=100)
    cluster.ask("a-long", estimate_s=5000)
    assert cluster.ids() == {"a-long": (0,)}
