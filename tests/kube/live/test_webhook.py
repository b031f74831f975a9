"""The API server calls the webhook of a real `yk kube`, on behalf of different users."""

import gzip
import http.client
import json
import ssl
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from kube.live.harness import NAMESPACE, Process, Refused, eventually, node, pod
from kube.live.harness.admission import CONFIGURATIONS, USER_INFO, User, user_info, wait_until_called, webhook_in_use
from kube.live.harness.processes import program

from yk.kube.webhook.server import MAX_REVIEW_BYTES

Y = "yunikorn.apache.org/"
KINDS = ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ReplicationController", "Job", "CronJob"]
QUEUES = """
partitions:
  - name: default
    placementrules: [{name: provided}, {name: fixed, value: root.open}]
    queues:
      - name: root
        queues: [{name: open, submitacl: '*'}, {name: anns, submitacl: ann}]
"""


@pytest.fixture(scope="module", autouse=True)
def yk(control_plane, configure, start_shared_yk):
    configure({"queues.yaml": QUEUES}, "yunikorn-defaults")
    with webhook_in_use(control_plane.admin), start_shared_yk(webhook=True) as yk:
        wait_until_called(control_plane.admin)
        yield yk


@pytest.fixture
def ann(api):
    return User(api, "ann")


@pytest.fixture
def bob(api):
    return User(api, "bob")


def plain_pod(name="p", **options):
    return pod(name, scheduler="default-scheduler", **options)


def workload(kind, name="w", **options):
    made = plain_pod(labels={"of": name}, restartPolicy="Never" if "Job" in kind else "Always", **options)
    del made["kind"], made["metadata"]["name"]
    spec = {"template": made}
    if kind == "CronJob":
        spec = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": spec}}
    elif kind == "Job":
        spec["suspend"] = True  # or its template could not change at all
    elif kind != "ReplicationController":
        spec["selector"] = {"matchLabels": {"of": name}}
    return {"kind": kind, "metadata": {"name": name}, "spec": spec}


def template_of(manifest):
    return manifest["spec"].get("jobTemplate", manifest)["spec"]["template"]


def annotating(kind, annotations):
    change = {"spec": {"template": {"metadata": {"annotations": annotations}}}}
    return {"spec": {"jobTemplate": change}} if kind == "CronJob" else change


def test_a_plain_pod_is_scheduled_by_yk_as_its_creator(api, yk, ann):
    api.create(node("n1"))
    created = ann.create(plain_pod())
    app = f"yunikorn-{api.namespace}-autogen"
    assert (created["spec"]["schedulerName"], user_info(created)) == ("yunikorn", ann.info)
    assert created["metadata"]["labels"] == {Y + "app-id": app, "applicationId": app}
    api.wait_bound("p")
    assert yk.get(f"/ws/v1/partition/default/application/{app}")["user"] == "ann"


def test_an_acl_rests_on_the_stamped_user(api, yk, ann, bob):
    api.create(node("n1"))
    ann.create(pod("anns", app="acl-ann", queue="root.anns"))
    bob.create(pod("bobs", app="acl-bob", queue="root.anns"))
    api.wait_bound("anns", "bobs")
    queues = [yk.get(f"/ws/v1/partition/default/application/{app}")["queueName"] for app in ("acl-ann", "acl-bob")]
    assert queues == ["root.anns", "root.open"]


def test_placeholders_pass_with_the_gangs_user_whatever_the_task_group_says(api, ann, bob):
    groups = [{"name": "g", "minMember": 2, "minResource": {"cpu": "1"}, "annotations": {USER_INFO: ann.info}}]
    bob.create(pod("driver", app="gang", annotations={Y + "task-groups": json.dumps(groups)}))
    eventually(lambda: len(api.list("Pod")) == 3)
    assert {user_info(each) for each in api.list("Pod")} == {bob.info}


@pytest.mark.parametrize(("labels", "namespace"), [({}, None), ({"app": "yunikorn"}, None), ({}, "kube-system")])
def test_a_pod_that_asks_for_yk_gets_its_true_user(ann, bob, labels, namespace):
    assert user_info(bob.create(pod("p", labels=labels), namespace, dry_run=True)) == bob.info
    with pytest.raises(Refused, match="'bob' is not allowed to set"):
        bob.create(pod("p", labels=labels, annotations={USER_INFO: ann.info}), namespace)


def test_the_user_of_a_pod_cannot_be_changed(api, ann, bob):
    bob.create(pod("p"))
    for subresource in (None, "status"):
        path = api.path("Pod", "p", subresource=subresource)
        for value in (ann.info, None):
            with pytest.raises(Refused, match="not allowed to change"):
                bob.send(
                    "PATCH", path, {"metadata": {"annotations": {USER_INFO: value}, "labels": {"app": "yunikorn"}}}
                )
        bob.send("PATCH", path, {"metadata": {"annotations": {"note": "harmless"}}})
    binding = {"metadata": {"name": "p", "annotations": {USER_INFO: ann.info}}, "target": {"name": "n1"}}
    for path in (api.path("Pod", "p", subresource="binding"), f"/api/v1/namespaces/{api.namespace}/bindings"):
        with pytest.raises(Refused, match="not allowed to change"):
            bob.send("POST", path, binding)
    for subresource in ("resize", "ephemeralcontainers"):  # these drop changes to the metadata by themselves
        path = api.path("Pod", "p", subresource=subresource)
        bob.send("PATCH", path, {"metadata": {"annotations": {USER_INFO: ann.info}}})
    assert user_info(api.get("Pod", "p")) == bob.info


@pytest.mark.parametrize("kind", KINDS)
def test_a_template_carries_the_name_of_whoever_wrote_it(api, ann, bob, kind):
    with pytest.raises(Refused, match="'bob' is not allowed to set"):
        bob.create(workload(kind, annotations={USER_INFO: ann.info}))
    created = bob.create(workload(kind))
    assert user_info(template_of(created)) == bob.info

    path = api.path(kind, "w")
    with pytest.raises(Refused, match="'bob' is not allowed to set"):
        bob.send("PATCH", path, annotating(kind, {USER_INFO: ann.info}))
    assert template_of(ann.send("PATCH", path, annotating(kind, {USER_INFO: None}))) == template_of(created)
    assert template_of(ann.send("PATCH", path, {"metadata": {"labels": {"a": "b"}}})) == template_of(created)
    assert user_info(template_of(ann.send("PATCH", path, annotating(kind, {"edited": "yes"})))) == ann.info
    api.delete(kind, "w")


def test_real_controllers_pass_the_user_on_and_a_rollback_works(control_plane, api, ann, bob):
    flags = ["--controllers=deployment-controller,replicaset-controller", "--use-service-account-credentials"]
    flags += [f"--kubeconfig={control_plane.admin_kubeconfig}", "--secure-port=0", "--leader-elect=false"]

    def users():
        return sorted(user_info(each) for each in api.list("Pod"))

    with Process([program("kube-controller-manager"), *flags], control_plane.new_file("controllers", ".log")):
        manifest = workload("Deployment")
        manifest["spec"]["strategy"] = {"type": "Recreate"}
        ann.create(manifest)
        eventually(lambda: users() == [ann.info])
        assert len(api.list("ReplicaSet")) == 1
        bob.send("PATCH", api.path("Deployment", "w"), annotating("Deployment", {"version": "2"}))
        eventually(lambda: users() == [bob.info])
        control_plane.kubectl("rollout", "undo", "deployment/w", "-n", api.namespace, "--as=bob", "--as-group=staff")
        eventually(lambda: ["version" in each["metadata"]["annotations"] for each in api.list("Pod")] == [False])
        assert users() == [bob.info]


def test_kubectl_can_repeat_itself_and_run_anothers_cron_job(control_plane, api, ann, bob):
    def kubectl(user, *arguments, **options):
        control_plane.kubectl("-n", api.namespace, f"--as={user}", "--as-group=staff", *arguments, **options)

    def listed(*kinds):
        items = [{"apiVersion": "batch/v1" if "Job" in kind else "apps/v1", **workload(kind)} for kind in kinds]
        return json.dumps({"apiVersion": "v1", "kind": "List", "items": items})

    def templates():
        return [template_of(api.get(kind, "w")) for kind in kinds]

    kinds = ("Deployment", "StatefulSet", "CronJob", "Job")
    kubectl("ann", "apply", "-f-", input=listed(*kinds))
    before = templates()
    kubectl("bob", "apply", "-f-", input=listed(*kinds))
    kubectl("bob", "apply", "--server-side", "-f-", input=listed(*kinds))
    kubectl("bob", "replace", "-f-", input=listed(*kinds[:3]))  # Kubernetes cannot replace a Job
    assert templates() == before
    assert {user_info(each) for each in before} == {ann.info}
    kubectl("bob", "create", "job", "now", "--from=cronjob/w")
    assert user_info(template_of(api.get("Job", "now"))) == bob.info


def test_priority_classes_and_namespace_annotations_count(api, ann):
    spared = {"name": "spared", "annotations": {Y + "allow-preemption": "false"}}
    api.create({"kind": "PriorityClass", "metadata": spared, "value": 5})

    def annotations():
        return (ann.may_create(plain_pod(priorityClassName="spared")) or pod("refused"))["metadata"]["annotations"]

    eventually(lambda: annotations().get(Y + "allow-preemption") == "false")
    name = f"{api.namespace}-off"
    api.create(
        {"kind": "Namespace", "metadata": {"name": name, "annotations": {Y + "namespace.enableYuniKorn": "false"}}}
    )
    assert ann.create(plain_pod(), name)["spec"]["schedulerName"] == "default-scheduler"


def test_settings_apply_without_a_restart(configure, ann, bob):
    on_behalf = pod("p", annotations={USER_INFO: ann.info})
    configure({"admissionController.accessControl.externalUsers": "^bob$"})
    assert user_info(eventually(lambda: bob.may_create(on_behalf))) == ann.info
    configure({})
    eventually(lambda: not bob.may_create(on_behalf))


def test_a_bad_config_map_is_refused_in_yks_words(ann):
    def config_map(name="yunikorn-configs", **content):
        return {"kind": "ConfigMap", "metadata": {"name": name}, **content}

    bad = QUEUES.replace("anns", "a.b")
    with pytest.raises(Refused, match=r"yunikorn-configs/queues\.yaml:7: .*'a\.b'"):
        ann.create(config_map(data={"queues.yaml": bad}), NAMESPACE)
    with pytest.raises(Refused, match=r"yunikorn-configs/queues\.yaml\.gz:7: "):
        ann.create(
            config_map(binaryData={"queues.yaml.gz": b64encode(gzip.compress(bad.encode())).decode()}), NAMESPACE
        )
    with pytest.raises(Refused, match=r"yunikorn-defaults/kubernetes\.qps: cannot use 'fast'"):
        ann.create(config_map("yunikorn-defaults", data={"kubernetes.qps": "fast"}), NAMESPACE)
    assert ann.may_create(config_map(data={"queues.yaml": bad}))
    assert ann.may_create(config_map("other", data={"queues.yaml": bad}), NAMESPACE)


def test_large_objects_sent_together_are_all_served(api, ann):
    large = pod("p", container={"env": [{"name": "TEXT", "value": "<" * 500_000}]})  # six bytes each in Go's JSON
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: user_info(ann.create(large, dry_run=True)), range(6))) == {ann.info}


def test_malformed_and_oversized_requests_are_turned_away(api, yk):
    (hook,) = api.get(*list(CONFIGURATIONS.items())[1])["webhooks"]
    tls = ssl.create_default_context(cadata=b64decode(hook["clientConfig"]["caBundle"]).decode())

    def post(body, **headers):
        with closing(http.client.HTTPSConnection("127.0.0.1", yk.webhook_port, context=tls, timeout=30)) as connection:
            connection.request("POST", "/mutate", body, {"Content-Type": "application/json", **headers})
            response = connection.getresponse()
            return response.status, response.read()

    for body in (b"", b"{}", b'{"request":{"uid":"\xff"}}', b'{"request":{"object":{"a":' + b"[" * 100_000):
        assert post(body)[0] == 400
    assert post(b"{}", **{"Content-Type": "text/plain"})[0] == 415
    assert post(b"", **{"Content-Length": str(MAX_REVIEW_BYTES + 1)})[0] == 413
    request = {"uid": "7", "kind": {"kind": "Job"}, "operation": "CREATE", "userInfo": {}, "object": {"spec": 1}}
    answer = json.loads(post(json.dumps({"request": request}))[1])["response"]
    assert (answer["uid"], answer["allowed"]) == ("7", False)
