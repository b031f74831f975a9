"""Several partitions, and reloading the configuration."""

import pytest
from support import Cluster, config, config_text, partition, placements, queue, releases

import yk


def with_partitions(*names):
    return yk.Config.parse(config_text(*(partition(name=name) for name in names)))


def start_a_task(target, node):
    target.add_node(node, {"vcore": 1})
    target.add_application("a", queue="root.a", user="sue")
    target.add_ask("a", "a-1", {"vcore": 1})
    return placements(target.schedule())


def test_without_a_configuration_each_namespace_gets_a_queue():
    assert yk.Scheduler().add_application("x", user="sue", tags={"namespace": "web"}) == "root.web"


@pytest.mark.parametrize(("names", "expected"), [(["gpu", "default"], "default"), (["gpu", "cpu"], "gpu")])
def test_the_scheduler_is_its_default_partition_or_else_its_first(names, expected):
    scheduler = yk.Scheduler(with_partitions(*names))
    assert scheduler.name == expected
    assert scheduler.partition(expected.upper()) is scheduler


def test_partitions_share_nothing():
    scheduler = yk.Scheduler(with_partitions("default", "gpu"))
    assert start_a_task(scheduler, "n1") == {"a-1": "n1"}
    assert start_a_task(scheduler.partition("gpu"), "g1") == {"a-1": "g1"}
    assert scheduler.snapshot().nodes.column("name") == ["n1"]


@pytest.mark.parametrize("dropped", ["default", "gpu"])
def test_a_partition_left_out_of_a_reload_is_emptied_and_can_come_back(dropped):
    both = with_partitions("default", "gpu", "other")
    scheduler = yk.Scheduler(both)
    target = scheduler.partition(dropped)
    start_a_task(target, "n1")
    scheduler.reload(with_partitions("other"))
    assert releases(target.schedule()) == {"a-1": "STOPPED_BY_RM"}
    with pytest.raises(yk.NotFoundError, match="removed"):
        target.add_node("n2", {"vcore": 1})
    with pytest.raises(yk.NotFoundError, match="there is other"):
        scheduler.partition(dropped)
    scheduler.reload(both)
    assert start_a_task(scheduler.partition(dropped), "n1") == {"a-1": "n1"}


def test_a_reload_keeps_usage_and_applies_new_quotas_at_once():
    cluster = Cluster(queue("a", maximum=1))
    cluster.ask("a-1", "a-2", "a-3")
    cluster.step()
    raised = config(queue("a", maximum=2))
    cluster.reload(raised)
    assert (list(cluster.run()), cluster.used("root.a")) == (["a-2"], 2)
    assert cluster.config is raised


def test_a_reload_forgets_every_setting_of_the_old_file():
    properties = {"priority.offset": "9", "application.sort.policy": "fair"}
    old = [queue("a"), queue("b", guaranteed=1, maximum=1, maxapplications=1, properties=properties)]
    nodes = {"n1": 4, "n2": 4}
    reloaded, fresh = Cluster(*old, nodes=nodes, nodesortpolicy={"type": "binpacking"}), Cluster(nodes=nodes)
    reloaded.reload(config())
    for cluster in (reloaded, fresh):
        cluster.app("x", "root.b")
        cluster.ask("a-1", "a-2", "a-3", "b-1", "b-2", "x-1")
    assert reloaded.step() == fresh.step()
    assert reloaded.queues() == fresh.queues()


def test_a_queue_left_out_serves_its_applications_and_goes_once_empty():
    cluster = Cluster()
    cluster.reload(config(queue("a")))
    cluster.ask("b-1")
    assert cluster.run(60) == {"b-1": "n1"}
    assert cluster.queue("root.b").draining
    cluster.remove_application("b")
    cluster.step(10)
    assert cluster.paths() == ["root", "root.a"]


def test_a_draining_queue_that_is_listed_again_takes_applications_again():
    cluster = Cluster()
    cluster.reload(config(queue("a")))
    cluster.reload(config())
    assert cluster.app("x", "root.b") == "root.b"


def test_a_dynamic_queue_survives_a_reload():
    rules = [{"name": "provided", "create": True}]
    cluster = Cluster(placementrules=rules)
    cluster.app("x", "root.made")
    cluster.reload(config(placementrules=rules))
    made = cluster.queue("root.made")
    assert (made.dynamic, made.draining) == (True, False)


def test_a_reload_that_one_partition_refuses_changes_none():
    original = with_partitions("default", "gpu")
    scheduler = yk.Scheduler(original, clock=yk.ManualClock())
    scheduler.partition("gpu").add_node("g1", {f"r{i}": 1 for i in range(126)})
    before = scheduler.snapshot()
    text = config_text(partition(queue("new")), partition(queue("a", maximum={"one-more": 1}), name="gpu"))
    with pytest.raises(yk.ConfigError, match="gpu would have more than 128"):
        scheduler.reload(yk.Config.parse(text))
    assert scheduler.snapshot() == before
    assert scheduler.config is original


def test_a_leaf_that_becomes_a_parent_keeps_what_runs_in_it():
    cluster = Cluster()
    cluster.ask("a-1", node="n1")
    cluster.reload(config(queue("a", queue("c"), maximum=2)))
    cluster.app("c", "root.a.c")
    cluster.ask("c-1", "c-2")
    assert list(cluster.run()) == ["a-1", "c-1"]
    cluster.stop("a-1")
    assert list(cluster.run()) == ["c-2"]
