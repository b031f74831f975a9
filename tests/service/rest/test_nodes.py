from support import partition

import yk
from yk.service import Registration


def test_a_node_has_its_labels_and_leaves_out_what_is_zero(make_cluster):
    cluster = make_cluster(cores=0)
    cluster.service.reset(registration=Registration("k8s", build_info={"version": "1"}))
    labels = {"si/hostname": "host", "si/rackname": "rack"}
    cluster.service.add_node("n1", {"vcore": 2, "gpu": 1}, labels=labels, drained=True)
    cluster.submit("etl", "root.a", 2, node="n1")
    node = cluster.get("node/n1")
    assert (node["hostName"], node["rackName"], node["schedulable"]) == ("host", "rack", False)
    assert node["attributes"] == labels | {"si/node-partition": "[k8s]default"}
    assert (node["available"], node["utilized"]) == ({"gpu": 1}, {"vcore": 100})
    assert cluster.get("/ws/v1/clusters")[0]["rmBuildInformation"] == [{"version": "1", "rmId": "k8s"}]


def test_a_bucket_includes_its_upper_bound_and_the_last_takes_overfull_nodes(make_cluster):
    cluster = make_cluster(cores=0)
    for name, used in {"idle": 0, "tenth": 1, "nearly": 1.09, "above": 1.2, "overfull": 12}.items():
        cluster.service.add_node(name, {"vcore": 10})
        cluster.submit(name, "root.a", *[used] * bool(used), node=name)
    [vcore] = cluster.get("/ws/v1/scheduler/node-utilizations")[0]["utilizations"]
    found = {bucket["bucketName"]: bucket["nodeNames"] for bucket in vcore["utilization"] if "numOfNodes" in bucket}
    assert found == {"0-10%": ["idle", "nearly", "tenth"], "10-20%": ["above"], "90-100%": ["overfull"]}


def test_each_partition_is_served_apart(make_cluster):
    cluster = make_cluster(partition(), partition(name="gpu", nodesortpolicy={"type": "binpacking"}))
    cluster.service.partition("gpu").add_node("g1", {"gpu": 4})
    assert [node["nodeID"] for node in cluster.get("/ws/v1/partition/gpu/nodes")] == ["g1"]
    partitions = cluster.get("/ws/v1/partitions")
    assert [(each["name"], each["nodeSortingPolicy"]["type"]) for each in partitions] == [
        ("default", "fair"),
        ("gpu", "binpacking"),
    ]
    assert cluster.get("/ws/v1/events/batch?partition=gpu")["EventRecords"][-1]["objectID"] == "g1"


def failed_checks(cluster):
    health = cluster.get("/ws/v1/scheduler/healthcheck")
    failed = [check for check in health["HealthChecks"] if not check["Succeeded"]]
    assert health["Healthy"] == (not failed)
    return failed


def test_an_overfull_node_is_unhealthy(cluster):
    cluster.submit("etl", "root.a", 6)
    assert failed_checks(cluster) == []
    cluster.service.resize_node("n1", {"vcore": 4})
    [check] = failed_checks(cluster)
    assert (check["Name"], check["DiagnosisMessage"]) == ("Negative resources", '1 found: ["n1"]')


def test_a_failed_audit_is_unhealthy_and_is_shared_by_probes(cluster, monkeypatch):
    audits = []

    def fail(self, thorough):
        audits.append(thorough)
        raise yk.InvariantError("n1 has drifted")

    monkeypatch.setattr(yk.Partition, "audit", fail)
    for _ in range(2):
        assert "default: n1 has drifted" in failed_checks(cluster)[0]["DiagnosisMessage"]
    assert audits == [False]


def test_a_failed_loop_is_unhealthy(cluster):
    cluster.service.failure = OSError("disk full")
    assert [check["Name"] for check in failed_checks(cluster)] == ["Scheduling errors"]


def test_history_has_a_row_a_minute(cluster):
    start_ns = cluster.clock.now_ns()
    cluster.submit("etl", "root.a", 1, 1)
    cluster.wait(60)
    cluster.service.release("etl", "etl-0")
    cluster.wait(60)
    assert cluster.get("/ws/v1/history/containers") == [
        {"timestamp": start_ns + 60 * 10**9, "totalContainers": "2"},
        {"timestamp": start_ns + 120 * 10**9, "totalContainers": "1"},
    ]
    assert [row["totalApplications"] for row in cluster.get("/ws/v1/history/apps")] == ["1", "1"]


def test_the_state_dump_holds_the_answers_of_the_other_routes(sampled):
    def get(path):
        return sampled.get(f"/ws/v1/{path}", headers={"Accept": "application/json"}).json()

    dump = sampled.get("/ws/v1/fullstatedump", follow_redirects=True).json()
    listed = [
        app for state in ("active", "rejected", "completed") for app in get(f"partition/default/applications/{state}")
    ]
    expected = {
        "partitions": get("partitions"),
        "applications": listed,
        "appHistory": get("history/apps"),
        "containerHistory": get("history/containers"),
        "nodes": [{"partitionName": "default", "nodesInfo": get("partition/default/nodes")}],
        "clusterInfo": get("clusters"),
        "queues": [get("partition/default/queues")],
        "config": get("config"),
        "placementRules": [{"partition": "default", "rules": get("partition/default/placementrules")}],
    }
    assert {name: dump.pop(name) for name in expected} == expected
    assert dump.keys() == {"timestamp", "rmDiagnostics", "logLevel"}
