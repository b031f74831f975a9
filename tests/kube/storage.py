"""Manifests of storage objects, for the pure tests and the live ones."""

HOSTNAME = "kubernetes.io/hostname"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
DRIVER = "disk.example.com"
NO_PROVISIONER = "kubernetes.io/no-provisioner"


def expression(key, operator, *values):
    return {"key": key, "operator": operator, "values": list(values)}


def terms(*expressions):
    """One term each."""
    return {"nodeSelectorTerms": [{"matchExpressions": [each]} for each in expressions]}


def storage_class(name, provisioner=NO_PROVISIONER, mode="WaitForFirstConsumer", **fields):
    meta = {"name": name}
    return {"kind": "StorageClass", "metadata": meta, "provisioner": provisioner, "volumeBindingMode": mode, **fields}


def volume(name, size="1Gi", class_name="", *, on=None, reach=None, source=None, labels=None, **spec):
    """`on` is a node's name, and `reach` a node selector."""
    if on or reach:
        spec["nodeAffinity"] = {"required": reach or terms(expression(HOSTNAME, "In", on))}
    source = source or {"csi": {"driver": DRIVER, "volumeHandle": name}}
    usual = {"capacity": {"storage": size}, "accessModes": ["ReadWriteOnce"], "storageClassName": class_name}
    return {
        "kind": "PersistentVolume",
        "metadata": {"name": name, "labels": labels or {}},
        "spec": usual | source | spec,
        "status": {"phase": "Available"},
    }


def claim(name, size="1Gi", class_name="", *, bound_to=None, metadata=None, **spec):
    meta = {"name": name, **(metadata or {})}
    if bound_to:
        spec["volumeName"] = bound_to
        meta["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    usual = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return {"kind": "PersistentVolumeClaim", "metadata": meta, "spec": usual | {"storageClassName": class_name} | spec}


def mounts(*claims):
    return [{"name": f"claim-{i}", "persistentVolumeClaim": {"claimName": name}} for i, name in enumerate(claims)]


def csi_node(name, limits, migrated=()):
    """`limits` has a count, or None, for each driver."""
    drivers = [
        {"name": driver, "nodeID": name, **({} if count is None else {"allocatable": {"count": count}})}
        for driver, count in limits.items()
    ]
    annotations = {"storage.alpha.kubernetes.io/migrated-plugins": ",".join(migrated)} if migrated else {}
    return {"kind": "CSINode", "metadata": {"name": name, "annotations": annotations}, "spec": {"drivers": drivers}}


def csi_driver(name, *, storage_capacity):
    return {"kind": "CSIDriver", "metadata": {"name": name}, "spec": {"storageCapacity": storage_capacity}}


def capacity(name, class_name, labels, size, **fields):
    """With `labels` None, no node reaches it."""
    topology = {} if labels is None else {"nodeTopology": {"matchLabels": labels}}
    named = {"kind": "CSIStorageCapacity", "metadata": {"name": name}, "storageClassName": class_name}
    return {**named, "capacity": size, **topology, **fields}


def attachment(volume_name, node_name, driver=DRIVER):
    spec = {"attacher": driver, "nodeName": node_name, "source": {"persistentVolumeName": volume_name}}
    return {"kind": "VolumeAttachment", "metadata": {"name": f"{volume_name}-{node_name}"}, "spec": spec}
