"""Small manifests. Other keywords go into `spec` as they are spelt there."""


def node(name, cpu=4, memory="16Gi", pods=110, *, labels=None, resources=None, **spec):
    room = {"cpu": str(cpu), "memory": memory, "pods": str(pods), **(resources or {})}
    return {
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}},
        "spec": spec,
        "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
    }


def pod(
    name,
    cpu="100m",
    memory=None,
    *,
    app=None,
    queue=None,
    labels=None,
    annotations=None,
    scheduler="yunikorn",
    container=None,
    metadata=None,
    **spec,
):
    """`container` and `metadata` are laid over those that it makes."""
    requests = {resource: str(amount) for resource, amount in {"cpu": cpu, "memory": memory}.items() if amount}
    named = {"yunikorn.apache.org/app-id": app, "yunikorn.apache.org/queue": queue}
    labels = {key: value for key, value in named.items() if value} | (labels or {})
    main = {"name": "main", "image": "pause", "resources": {"requests": requests}, **(container or {})}
    return {
        "kind": "Pod",
        "metadata": {"name": name, "labels": labels, "annotations": annotations or {}, **(metadata or {})},
        "spec": {"schedulerName": scheduler, "containers": [main], **spec},
    }
