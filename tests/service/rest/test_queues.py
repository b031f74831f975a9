import pytest
from support import config, partition, queue

from yk.service.rest.values import duration, timestamp


def test_a_queue_shows_its_policies_and_what_it_inherits(make_cluster):
    above = {"preemption.policy": "disabled", "quota.preemption.delay": "90s"}
    own = {"application.sort.policy": "fair", "priority.policy": "fence", "priority.offset": "7"}
    own |= {"application.sort.priority": "disabled", "preemption.delay": "1h"}
    cluster = make_cluster(partition(queue("p", queue("a", properties=own), properties=above)))
    cluster.submit("big", "root.p.a", 9, priority=3)
    leaf = cluster.get("queue/ROOT.p.A")
    expected = {"sortingPolicy": "fair", "prioritySorting": False, "isPriorityFence": True, "priorityOffset": 7}
    expected |= {"preemptionEnabled": False, "preemptionDelay": "1h0m0s", "quotaPreemptionDelay": "1m30s"}
    assert {name: leaf[name] for name in expected} == expected
    assert leaf["properties"] == above | own
    assert leaf["currentPriority"] == cluster.get("queues")["currentPriority"] == 7


def test_children_are_listed_only_with_subtree(cluster):
    assert cluster.get("queue/root")["childNames"] == ["root.a", "root.b"]
    assert "children" not in cluster.get("queue/root")
    assert [child["queuename"] for child in cluster.get("queue/root?subtree=false")["children"]] == ["root.a", "root.b"]


def test_an_empty_cluster_has_no_amounts(make_cluster):
    cluster = make_cluster(partition(queue("a", maximum=2)), cores=0)
    root = cluster.get("queues")
    assert {"maxResource", "headroom", "allocatedResource", "absUsedCapacity"}.isdisjoint(root)
    assert root["currentPriority"] == -(2**31)
    assert cluster.get("nodes") == cluster.get("applications/active") == cluster.get("usage/users") == []
    assert cluster.get("/ws/v1/partitions")[0]["capacity"] == {}
    assert cluster.get("/ws/v1/scheduler/node-utilizations") == [{"clusterId": "rm", "partition": "default"}]
    assert cluster.get("/ws/v1/scheduler/healthcheck")["Healthy"]


def test_headroom_keeps_zeros_and_goes_below_them(make_cluster):
    cluster = make_cluster(partition(queue("a", maximum={"vcore": 2, "gpu": 0})))
    cluster.submit("etl", "root.a", 3, node="n1")
    leaf = cluster.get("queue/root.a")
    assert leaf["maxResource"] == {"vcore": 2000, "gpu": 0}
    assert leaf["headroom"] == {"vcore": -1000, "gpu": 0}
    assert leaf["absUsedCapacity"] == {"vcore": 150}


def test_a_draining_queue_keeps_its_last_settings(make_cluster):
    cluster = make_cluster(partition(queue("a", properties={"priority.offset": "4"}), queue("b")))
    cluster.submit("etl", "root.a", 1)
    cluster.service.reload(config(queue("b")))
    leaf = cluster.get("queue/root.a")
    assert (leaf["status"], leaf["priorityOffset"], leaf["isManaged"]) == ("Draining", 4, True)


def test_dynamic_queues_take_the_template(make_cluster):
    template = {"properties": {"application.sort.policy": "fair"}}
    rules = [{"name": "provided", "create": True}]
    cluster = make_cluster(partition(root={"childtemplate": template}, placementrules=rules))
    cluster.submit("etl", "root.x.y", 1)
    middle = cluster.get("queue/root.x?subtree")
    assert (middle["isManaged"], middle["template"], "properties" in middle) == (False, template, False)
    assert middle["children"][0]["sortingPolicy"] == "fair"
    assert middle["children"][0]["properties"] == template["properties"]


def test_a_gang_that_is_half_placed_is_allocating_and_not_running(cluster):
    cluster.service.add_application("gang", queue="root.a", user="sue", placeholder_ask={"vcore": 10})
    cluster.service.add_asks("gang", ["p0", "p1"], {"vcore": 5}, task_group="g", placeholder=True)
    cluster.service.step()
    for path in ("root", "root.a"):
        described = cluster.get(f"queue/{path}")
        assert (described["allocatingAcceptedApps"], "runningApps" in described) == (["gang"], False)


def test_a_name_with_a_slash_is_encoded_twice(make_cluster, serve):
    cluster = make_cluster(partition(queue("a/b")))
    cluster.submit("etl", "root.a/b", 1, user="corp/sue")
    get = serve(cluster.app).get
    assert get("/ws/v1/partition/default/queue/root.a%252Fb").json()["queuename"] == "root.a/b"
    assert get("/ws/v1/partition/default/usage/user/corp%252Fsue").json()["userName"] == "corp/sue"
    assert get("/ws/v1/partition/default/queue/root.a%25zz").status_code == 400


@pytest.mark.parametrize(
    ("nanoseconds", "text"),
    [(0, "0s"), (10, "10ns"), (1500, "1.5µs"), (500 * 10**6, "500ms"), (10**10, "10s"), (3630 * 10**9, "1h0m30s")],
)
def test_durations_are_spelt_as_in_go(nanoseconds, text):
    assert duration(nanoseconds) == text


def test_timestamps_are_spelt_as_in_go():
    assert timestamp(0) == "1970-01-01T00:00:00Z"
    assert timestamp(70_250_000_000) == "1970-01-01T00:01:10.25Z"
