"""A node and running pods as busy clusters have them, recorded from the real API server with their managedFields.

A word between two x is filled in for each copy.
"""

import json
import re

from kube.live.harness import node, pod

NAMESPACE, NODE, NAME, APP, OWNER = "xnamespacex", "xnodex", "xnamex", "xappx", "xownerx"
_TIME = "2026-01-01T00:00:00Z"
_DIGEST = "sha256:" + "0123456789abcdef" * 4
_TOKEN_MOUNT = {"name": "kube-api-access-xtokenx", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}
_TOKEN_SOURCES = [
    {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
    {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}]}},
]


def record(admin):
    """The list items, by specimen, each as a format for `bytes % {b"name": ...}`."""
    admin.create({"kind": "Namespace", "metadata": {"name": NAMESPACE}})
    items = {"node": _listed(admin, admin.create(_node()))}
    for name, manifest in {"executor": _executor(), "server": _server(), "agent": _agent()}.items():
        admin.create(manifest)
        path = f"{admin.path('Pod', NAME, NAMESPACE, 'status')}?fieldManager=kubelet"
        running = admin.request("PATCH", path, _status(manifest), content_type="application/merge-patch+json")
        items[name] = _listed(admin, running)
    waiting = pod(NAME, app=APP, metadata={"namespace": NAMESPACE})
    return items | {"pending": _listed(admin, admin.create(waiting))}


def _listed(admin, made):
    """Takes the object's bytes from a list page, and deletes it."""
    page = admin.raw("GET", admin.path(made["kind"], namespace=NAMESPACE))
    admin.delete(made["kind"], made["metadata"]["name"], NAMESPACE)
    item = page.partition(b'"items":[')[2].rstrip().removesuffix(b"]}").replace(b"%", b"%%")
    assert json.loads(item)["metadata"]["managedFields"]
    item = item.replace(made["metadata"]["uid"].encode(), b"xuidx")
    return re.sub(rb"x(namespace|node|name|app|owner|uid|zone|token)x", rb"%(\1)s", item)


def _node():
    labels = {
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": "standard-64",
        "topology.kubernetes.io/region": "region-1",
        "topology.kubernetes.io/zone": "xzonex",
        "pool": "general",
    }
    made = node(NODE, 64, "256Gi", labels=labels, resources={"ephemeral-storage": "500Gi", "hugepages-2Mi": "0"})
    beat = {"lastHeartbeatTime": _TIME, "lastTransitionTime": _TIME, "reason": "Fine", "message": "kubelet is healthy"}
    states = {"MemoryPressure": "False", "DiskPressure": "False", "PIDPressure": "False", "Ready": "True"}
    images = [f"registry.example/team/image-{i}" for i in range(30)]
    made["status"] |= {
        "conditions": [{"type": name, "status": state, **beat} for name, state in states.items()],
        "addresses": [{"type": "InternalIP", "address": "10.1.2.3"}, {"type": "Hostname", "address": NODE}],
        "images": [{"names": [f"{image}@{_DIGEST}", f"{image}:1.0"], "sizeBytes": 10**8} for image in images],
    }
    return made


def _container(name, cpu, memory, variables, **fields):
    return {
        "name": name,
        "image": f"registry.example/team/{name}:1.0",
        "resources": {"requests": {"cpu": cpu, "memory": memory}, "limits": {"memory": memory}},
        "env": [{"name": f"SETTING_NUMBER_{i}", "value": f"the value of setting {i}"} for i in range(variables)],
        "volumeMounts": [{**_TOKEN_MOUNT, "readOnly": True}],
        **fields,
    }


def _pod(owner_kind, containers, labels, **fields):
    version = "v1" if owner_kind == "Pod" else "apps/v1"
    owner = {"apiVersion": version, "kind": owner_kind, "name": APP, "uid": OWNER, "controller": True}
    return pod(
        NAME,
        labels=labels,
        annotations={"yunikorn.apache.org/user.info": '{"user":"sue","groups":["data","system:authenticated"]}'},
        metadata={"namespace": NAMESPACE, "ownerReferences": [owner]},
        containers=containers,
        nodeName=NODE,
        serviceAccountName="default",
        volumes=[{"name": _TOKEN_MOUNT["name"], "projected": {"sources": _TOKEN_SOURCES}}],
        **fields,
    )


def _executor():
    labels = {"spark-app-selector": APP, "spark-role": "executor", "spark-exec-id": NAME, "spark-version": "3.5.1"}
    main = _container("executor", "2", "6Gi", 12, ports=[{"name": "blockmanager", "containerPort": 7079}])
    return _pod("Pod", [main], labels, nodeSelector={"pool": "general"}, restartPolicy="Never")


def _server():
    probe = {"httpGet": {"path": "/healthz", "port": 8080}}
    main = _container("server", "500m", "1Gi", 6, ports=[{"containerPort": 8080}], readinessProbe=probe)
    apart = {"labelSelector": {"matchLabels": {"app": APP}}, "topologyKey": "kubernetes.io/hostname"}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    labels = {"app": APP, "pod-template-hash": "5d4f8c7b9"}
    return _pod("ReplicaSet", [main, _container("proxy", "100m", "128Mi", 3)], labels, app=APP, affinity=affinity)


def _agent():
    pinned = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [NODE]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [pinned]}}}
    return _pod(
        "DaemonSet",
        [_container("agent", "100m", "200Mi", 4)],
        {"app": APP, "controller-revision-hash": "7c9d6b5f4", "pod-template-generation": "3"},
        scheduler="default-scheduler",
        affinity=affinity,
        tolerations=[{"operator": "Exists"}],
    )


def _status(manifest):
    stages = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    containers = [
        {
            "name": container["name"],
            "image": container["image"],
            "imageID": f"{container['image']}@{_DIGEST}",
            "containerID": f"containerd://{_DIGEST[7:]}",
            "state": {"running": {"startedAt": _TIME}},
            "ready": True,
            "started": True,
            "restartCount": 0,
            "allocatedResources": container["resources"]["requests"],
            "resources": container["resources"],
            "volumeMounts": container["volumeMounts"],
        }
        for container in manifest["spec"]["containers"]
    ]
    conditions = [{"type": stage, "status": "True", "lastTransitionTime": _TIME} for stage in stages]
    addresses = {"hostIP": "10.1.2.3", "podIP": "10.2.3.4", "podIPs": [{"ip": "10.2.3.4"}]}
    status = {"phase": "Running", "startTime": _TIME, "conditions": conditions, "containerStatuses": containers}
    return {"status": status | addresses}
