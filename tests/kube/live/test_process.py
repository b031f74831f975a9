"""Starting, stopping and restarting `yk kube`, and its shadow."""

import time

from kube.live.harness import NAMESPACE, eventually, node, pod
from kube.live.workloads import (
    QUEUES,
    allocated,
    application,
    ask,
    bind,
    bound_placeholders,
    failure,
    free_cores,
    gang,
    metric,
    placeholders,
    user_info,
    why_waiting,
)

from yk.service import Service


def test_a_restart_rebuilds_everything_from_the_api_server(api, configure, start_yk, tmp_path):
    def member(name):
        return pod(name, 1, app="whole", queue="root.batch", annotations={"yk.min-members": "2"})

    def names(pods):
        return {each["metadata"]["name"] for each in pods}

    configure({"queues.yaml": QUEUES})
    yk = start_yk()
    api.create_all([node("n1", 16), node("gangs", 2, labels={"for": "gangs"}, unschedulable=True)])
    api.create(pod("kept", 2, app="kept", queue="root.small"))
    api.create(pod("homeless", 1, app="homeless", queue="root.private", annotations=user_info("sue", "staff")))
    api.create(pod("vanishes", 1, app="vanishes", queue="root.batch"))
    api.create_all(map(member, ("m1", "m2")))
    api.wait_bound("kept", "homeless", "vanishes", "m1", "m2")
    cordon = [{"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}]
    where = {"nodeSelector": {"for": "gangs"}, "tolerations": cordon}
    groups = [{"name": "all", "minMember": 3, "minResource": {"cpu": 1}, **where}]
    api.create(pod("driver", 1, app="half", queue="root.batch", annotations=gang(groups, "all"), **where))
    eventually(lambda: (len(placeholders(api)), len(bound_placeholders(api))) == (3, 2))
    yk.kill()

    survivors = names(bound_placeholders(api))
    (unbound,) = names(placeholders(api)) - survivors
    api.delete("Pod", unbound)
    api.delete("Pod", "vanishes")
    api.finish("m1")
    api.finish("m2")
    api.create(member("m3"))
    api.create(pod("over", 1, app="over", queue="root.small"))
    overdue = gang({"all": (2, "1")}, "all", "placeholderTimeoutInSeconds=1 gangSchedulingStyle=Hard")
    api.create(pod("overdue", 1, app="overdue", queue="root.batch", annotations=overdue))
    configure({"queues.yaml": QUEUES.replace("name: private", "name: renamed")})
    time.sleep(1)  # so that the timeout has passed
    yk = start_yk("--journal", tmp_path / "journal.jsonl")

    assert application(yk, "homeless")["queueName"] == "root.@recovery@"
    assert allocated(yk, "kept") == {"kept": "n1"}
    assert not application(yk, "vanishes")
    api.wait_bound("m3")
    why_waiting(api, "over", "root.small")
    assert failure(api, "overdue")["reason"] == "ResourceReservationTimeout"
    assert free_cores(yk, "n1") == 12
    eventually(lambda: len(placeholders(api)) == 3)
    assert names(bound_placeholders(api)) == survivors
    api.patch("Node", "gangs", {"status": {"allocatable": {"cpu": "3"}}}, subresource="status")
    api.wait_bound("driver")
    assert len(placeholders(api)) == 2

    yk.stop()
    replayed = Service.load(tmp_path / "journal.jsonl").scheduler.snapshot().asks
    unfinished = [each for each in api.list("Pod") if each["status"]["phase"] == "Pending"]
    placed = {each["metadata"]["uid"]: each["spec"].get("nodeName") for each in unfinished}
    assert {ask.key: ask.node for ask in replayed} == placed


def test_a_standby_is_ready_but_idle_and_the_label_follows_the_leader(api, configure, start_yk):
    def labelled():
        return [each["metadata"]["name"] for each in api.list("Pod", NAMESPACE, labelSelector="yk.leader=true")]

    def has_waited_for_its_watch(name):
        return "yk.leader-since" in api.get("Pod", name, NAMESPACE)["metadata"].get("annotations", {})

    configure({"queues.yaml": QUEUES})
    token = "0123456789abcdef"
    own = {"scheduler": "default-scheduler", "metadata": {"namespace": NAMESPACE}}
    api.create_all([pod("yk-a", **own), pod("yk-b", labels={"yk.leader": "true"}, **own), node("n1", 2)])
    first = start_yk(election=True, env={"POD_NAME": "yk-a", "YK_TOKEN": token})
    eventually(first.is_leader)
    assert (first.answers("/healthz"), first.fetch("/ws/v1/clusters")[0]) == (True, 401)
    second = start_yk(election=True, env={"POD_NAME": "yk-b"})
    eventually(lambda: labelled() == ["yk-a"])
    api.create(pod("before", 1, app="job"))
    api.wait_bound("before")
    assert (second.is_leader(), metric(second, "yk_kube_leader"), metric(second, "yk_kube_binds_total")) == (
        False,
        0,
        0,
    )
    assert "this replica is a standby" in ask(second, "explain").stderr

    first.stop()
    assert first.exit_code == 0
    api.create(pod("after", 1, app="job"))
    api.wait_bound("after")
    eventually(lambda: labelled() == ["yk-b"])
    assert (has_waited_for_its_watch("yk-a"), has_waited_for_its_watch("yk-b")) == (False, True)
    assert allocated(second, "job") == {"before": "n1", "after": "n1"}
    eventually(lambda: (metric(second, "yk_kube_leader"), metric(second, "yk_kube_binds_total")) == (1, 1))


def test_it_does_not_start_on_queues_that_it_cannot_read(configure, start_yk):
    configure({"queues.yaml": "partitions: [{name: default, queues: [{name: a.b}]}]"})
    yk = start_yk(wait=False)
    assert eventually(lambda: yk.exit_code) == 1
    assert "error: " in yk.log()
    assert "Traceback" not in yk.log()


def test_a_shadow_writes_nothing_and_compares(api, configure, control_plane, start_yk):
    def view(name):
        (item, *_) = yk.get(f"/yk/v1/shadow?search={api.namespace}/{name}")["items"] or [{}]
        return item.get("outcome"), item.get("node"), item.get("actual_node")

    def theirs(name, cpu, queue="root.batch", **options):
        api.create(pod(name, cpu, app=name, queue=queue, scheduler="default-scheduler", **options))

    configure({"queues.yaml": QUEUES})
    api.create_all([node("large", 8), node("tiny", 1)])
    # The usual account, so that it is yk that holds back and not the API server.
    yk = start_yk("--shadow", "--scheduler-name", "default-scheduler", election=True)
    theirs("same", 2)
    eventually(lambda: view("same") == ("would_bind", "large", None))
    bind(api, "same", "large")
    theirs("other", 2)
    bind(api, "other", "tiny")
    theirs("quota", 3, "root.small")
    bind(api, "quota", "large")
    theirs("refused", 1, "root.private", annotations=user_info("eve", "guests"))
    theirs("gang", 1, annotations=gang({"all": (2, "1")}, "all"))
    theirs("urgent", 4, "root.urgent")
    written = {each["metadata"]["name"]: each["metadata"]["resourceVersion"] for each in api.list("Pod")}

    eventually(lambda: yk.get("/yk/v1/shadow?outcome=would_delete")["total"])
    assert view("urgent") == ("would_wait", None, None)
    assert view("refused") == ("would_fail", None, None)
    compared = {each["pod"].partition("/")[2]: each for each in yk.records() if each["event"] == "compared"}
    assert {name: (each["outcome"], each["node"], each["actual_node"]) for name, each in compared.items()} == {
        "same": ("same_node", "large", "large"),
        "other": ("other_node", "large", "tiny"),
        "quota": ("would_wait", None, "large"),
    }
    assert "root.small" in compared["quota"]["reason"]
    assert metric(yk, 'yk_kube_shadow_outcomes_total{outcome="other_node"}') == 1
    assert (free_cores(yk, "large"), free_cores(yk, "tiny")) == (3, -1)

    yk.stop()
    assert {each["metadata"]["name"]: each["metadata"]["resourceVersion"] for each in api.list("Pod")} == written
    assert not api.list("Event")
    assert not api.get("Lease", "yk-default-scheduler", NAMESPACE)
