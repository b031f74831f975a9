import pytest
from prometheus_client.parser import text_string_to_metric_families
from support import partition, queue

import yk
from yk.service import Journal, Service


def scrape(cluster):
    """What Prometheus' own parser reads: a function from a name and labels to the value, or None."""
    response = cluster.client.get("/ws/v1/metrics")
    assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    samples = [sample for family in text_string_to_metric_families(response.text) for sample in family.samples]
    values = {(sample.name, frozenset(sample.labels.items())): sample.value for sample in samples}
    assert len(values) == len(samples)
    return lambda name, **labels: values.get((f"yunikorn_{name}", frozenset(labels.items())))


def test_awkward_names_stay_text(make_cluster):
    cluster = make_cluster(partition(queue("a-b"), queue("a_b"), queue("x#/@")))
    resource = '9"} 1 \\é'
    cluster.service.add_node("n2", {resource: 4})
    cluster.submit("one", "root.a-b", 1)
    cluster.submit("two", "root.a_b", 1)
    value = scrape(cluster)
    assert value("queue_resource", queue="root", resource=resource, state="max") == 4
    assert value("queue_app", queue="root.x#/@", state="running") == 0
    assert value("scheduler__9___1_____node_usage_total", range="[0,10%]") == 1
    # Two queues with one metric's name share it. The parser adds `_total` to a counter.
    assert value("root_a_b_queue_container_total", state="allocated") == 2


def test_totals_outlast_what_they_count_and_gauges_fall_to_zero(cluster):
    cluster.submit("etl", "root.a", 1)
    cluster.submit("gone", "root.a", 1)
    cluster.service.release_all("etl")
    cluster.service.remove_application("gone")
    cluster.wait(30)
    cluster.service.remove_application("etl")
    value = scrape(cluster)
    assert value("queue_app", queue="root.a", state="running") == 0
    assert value("queue_resource", queue="root.a", resource="vcore", state="allocated") == 0
    assert value("queue_app_total", queue="root.a", state="completed") == 1
    assert value("scheduler_application_submission_total", result="accepted") == 2
    assert value("scheduler_container_allocation_attempt_total", state="released") == 2


def test_a_rejection_counts_under_its_queue_also_when_the_journal_is_loaded(make_cluster, tmp_path):
    cluster = make_cluster(partition(queue("a", resources={"max": {"vcore": 1}})), journal=Journal(tmp_path / "j"))
    service = cluster.service
    cluster.submit("taken", "root.a")
    for name, path, gang in (("taken", "root.a", None), ("large", "root.a", {"vcore": 2}), ("lost", "root.x", None)):
        with pytest.raises((yk.AlreadyExistsError, yk.ApplicationRejectedError)):
            service.add_application(name, queue=path, user="sue", placeholder_ask=gang)
    assert service.add_nodes(["n1"], {"vcore": 1})
    assert service.add_asks("lost", ["k1", "k2"], {"vcore": 1})
    assert service.add_foreigns(["f"], "nowhere", {"vcore": 1})
    value = scrape(cluster)
    assert [value("queue_app_total", queue=path, state="rejected") for path in ("root.a", "")] == [2, 1]
    assert value("scheduler_application_submission_total", result="rejected") == 3
    service.close()
    for stats in (service.stats(), Service.load(tmp_path / "j").stats()):
        assert (stats.rejected_applications, stats.rejected_nodes, stats.rejected_asks) == (3, 1, 3)
        assert stats.entered["root.a", yk.ApplicationState.REJECTED] == 2


def test_nodes_by_state_and_fullness(cluster):
    cluster.service.add_nodes(["n2", "n3"], {"vcore": 1}, drained=True)
    cluster.service.remove_node("n3")
    cluster.submit("etl", "root.a", 4)
    value = scrape(cluster)
    assert [value("scheduler_node", state=state) for state in ("active", "draining", "decommissioned")] == [2, 1, 1]
    ranges = ("[0,10%]", "(40%,50%]", "(50%,60%]")
    assert [value("scheduler_vcore_node_usage_total", range=each) for each in ranges] == [1, 1, 0]


def test_passes_are_timed_and_their_steps_are_not(cluster):
    for _ in range(3):
        cluster.service.step()
    value = scrape(cluster)
    assert value("scheduler_scheduling_cycle_milliseconds_bucket", le="+Inf") == 3
    assert value("scheduler_scheduling_cycle_milliseconds_count") == 3
    assert value("scheduler_trynode_latency_milliseconds_count") == 0


def test_partitions_are_summed(make_cluster):
    cluster = make_cluster(partition(), partition(name="other"))
    cluster.service.partition("other").add_node("n1", {"vcore": 2})
    value = scrape(cluster)
    assert value("scheduler_node", state="active") == 2
    assert value("queue_resource", queue="root", resource="vcore", state="max") == 10_000
