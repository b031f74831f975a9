"""Worlds for the rules that follow from a pod's volumes."""

import itertools

from kube.live.comparison.world import COPY
from kube.storage import (
    DRIVER,
    HOSTNAME,
    NO_PROVISIONER,
    SELECTED_NODE,
    attachment,
    capacity,
    claim,
    csi_driver,
    csi_node,
    expression,
    mounts,
    storage_class,
    terms,
    volume,
)

_ZONE, _REGION = "topology.kubernetes.io/zone", "topology.kubernetes.io/region"
_OLD_ZONE, _OLD_REGION = "failure-domain.beta.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/region"
_EBS, _EBS_PLUGIN, _EBS_ZONE = "ebs.csi.aws.com", "kubernetes.io/aws-ebs", "topology.ebs.csi.aws.com/zone"


def volume_affinity(world):
    def reach():
        found = terms(*world.several(lambda: _place(world), 1))
        if world.chance(0.15):
            found["nodeSelectorTerms"][0]["matchFields"] = [expression("metadata.name", "In", world.node_names[0])]
        return found

    world.add_nodes(lambda: {"labels": world.labels({_ZONE: "abc"})})
    claims = [_add_bound(world, reach=reach() if world.chance(0.9) else None) for _ in range(8)]
    world.add_probes(lambda: {"volumes": mounts(*world.some(claims, 1))})


def volume_zones(world):
    on_nodes = {_ZONE: "ab", _OLD_ZONE: "ab", _REGION: "rs", _OLD_REGION: "rs"}
    on_volumes = {_ZONE: ("a", "b", "a__b"), _OLD_ZONE: ("a", "b__c", "a____b"), _REGION: "rs", _OLD_REGION: "rs"}
    world.add_nodes(lambda: {"labels": world.labels(on_nodes, world.pick(0, 0.6, 0.6, 0.8, 0.8))})
    claims = [_add_bound(world, labels=world.labels(on_volumes, 0.35)) for _ in range(10)]
    world.add_probes(lambda: {"volumes": mounts(*world.some(claims, 1, 1))})


def migrated_zones(world):
    def add_disk(serial):
        key, zone = world.pick(_ZONE, _OLD_ZONE), world.pick("a", "b")
        where = world.pick({"labels": {key: zone}}, {"reach": terms(expression(key, "In", zone))})
        return _add_bound(world, source={"awsElasticBlockStore": {"volumeID": f"vol-{serial}"}}, **where)

    world.add_nodes(lambda: {"labels": world.labels({_ZONE: "ab", _OLD_ZONE: "ab", _EBS_ZONE: "ab"})})
    for name in world.node_names[1:]:
        world.add(csi_node(name, {_EBS: None}, migrated=[_EBS_PLUGIN] * world.chance(0.7)))
    claims = [add_disk(serial) for serial in range(8)]
    world.add_probes(lambda: {"volumes": mounts(world.pick(*claims))})


def unusable_claims(world):
    """Whatever the node, so one will do."""
    del world.node_names[1:]
    world.add_nodes()
    world.add(storage_class(f"{world.name}-now", DRIVER, "Immediate"), storage_class(f"{world.name}-later", DRIVER))
    lost, leaving = _add_bound(world), _add_bound(world)
    named = {each["metadata"]["name"]: each for each in world.objects if each["kind"] == "PersistentVolumeClaim"}
    named[lost]["status"] = {"phase": "Lost"}
    named[leaving]["metadata"] |= {"finalizers": ["example.com/hold"], "deletionTimestamp": "now"}
    world.add(
        claim("immediate", class_name=f"{world.name}-now"),
        claim("classless"),
        claim("class-gone", class_name="gone"),
        claim("volume-gone", bound_to="gone"),
        claim("half-bound", class_name=f"{world.name}-later", volumeName=lost),
    )
    sound = _add_bound(world)
    others = [sound, "missing", lost, leaving, "immediate", "classless", "class-gone", "volume-gone", "half-bound"]
    world.probes += [{"volumes": mounts(*{sound, each})} for each in others]
    scratch = [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": claim("")["spec"]}}}]
    world.probes.append({"volumes": scratch})
    world.probes.append({"volumes": scratch, "objects": [claim(f"{COPY}-scratch", bound_to=sound)]})


def sole_claims(world):
    del world.node_names[3:]
    world.add_nodes()
    modes = ["ReadWriteOncePod"] * 6 + ["ReadWriteOnce"] * 2
    claims = [_add_bound(world, claim_spec={"accessModes": [mode]}) for mode in modes]
    for name in claims[::2]:
        world.add_running(volumes=mounts(name), terminating=world.chance(0.3))
    world.add_probes(lambda: {"volumes": mounts(*world.some(claims, 1))})


def inline_disks(world):
    def disk():
        name = world.pick("one", "two")
        kind, source = world.pick(
            ("gcePersistentDisk", {"pdName": name}),
            ("awsElasticBlockStore", {"volumeID": f"vol-{name}"}),
            ("iscsi", {"iqn": f"iqn.2020-01.com.example:{name}", "targetPortal": "portal.invalid", "lun": 0}),
            ("rbd", {"monitors": world.some(("m1", "m2", "m3"), 1), "image": "image", "pool": name}),
        )
        return {kind: source | {"readOnly": world.chance(0.6)}}

    def user(most):
        return {"volumes": [{"name": f"disk-{i}", **each} for i, each in enumerate(world.several(disk, 1, most))]}

    world.add_nodes()
    for name in world.node_names * 3:
        world.add_running(name, **user(3))
    world.add_probes(lambda: user(2))


def attach_limits(world):
    world.has_attach_limits, single = True, "single.example.com"
    world.add_nodes()
    for name in world.node_names[1:]:
        world.add(csi_node(name, {DRIVER: world.pick(None, 0, 2, 3, 3, 4), _EBS: world.pick(1, 2), single: 1}))
    world.add(storage_class(world.name, DRIVER), storage_class(f"{world.name}-ebs", _EBS_PLUGIN))

    def add_disk(driver, handle):
        return _add_bound(world, source={"csi": {"driver": driver, "volumeHandle": handle}})

    claims = [add_disk(DRIVER, handle) for handle in ("a", "a", "b", "c", "d\n" * 600)]
    claims += [add_disk(_EBS, "vol-1"), add_disk("unlimited.example.com", "a")]
    claims += [_add_bound(world, source={"awsElasticBlockStore": {"volumeID": f"aws://a/vol-{i}"}}) for i in (1, 2)]
    claims += [_add_bound(world, source={"nfs": {"server": "nfs.invalid", "path": "/"}})]

    def volumes(unbound):
        inline = [{"name": "inline", "awsElasticBlockStore": {"volumeID": f"vol-{len(world.objects)}"}}]
        return mounts(*world.some(claims, 1, 3), *unbound) + inline * world.chance(0.15)

    def unbound(name):
        return [claim(name, class_name=world.pick(world.name, world.name, f"{world.name}-ebs"))] * world.chance(0.3)

    for name in world.node_names:
        waiting = unbound(f"unbound-{name}")
        world.add(*waiting)
        world.add_running(name, volumes=volumes(_names(waiting)))
        if world.chance(0.5):  # left behind by a pod that has gone
            world.add(attachment(add_disk(DRIVER, f"left-{name}"), name))

    def probe():
        waiting = unbound(COPY)
        return {"objects": waiting, "volumes": volumes(_names(waiting))}

    world.add_probes(probe)
    # Chance seldom makes an attachment the only thing in the way.
    world.add(attachment(add_disk(single, "old"), world.node_names[1], single))
    world.probes.append({"volumes": mounts(add_disk(single, "new"))})


def free_volumes(world):
    def probe():
        sizes = world.random.sample(range(1, 9), 4)  # distinct, since a tie between volumes may go either way
        volumes = [_free_volume(world, f"{COPY}-{size}", f"{size}Gi") for size in sizes]
        claims = _waiting_claims(world)
        return {"objects": [storage_class(COPY), *volumes, *claims], "volumes": mounts(*_names(claims))}

    del world.node_names[3:]
    world.add_nodes(lambda: {"labels": world.labels({_ZONE: "ab"}, 0.9)})
    world.add_probes(probe)


def provisioning(world):
    counted = f"{world.name}.example.com"
    world.add(csi_driver(counted, storage_capacity=True), csi_driver(f"un{counted}", storage_capacity=False))

    def topology():
        return {"matchLabelExpressions": [{"key": _ZONE, "values": [world.pick(*"abc")]}]}

    def room(serial):
        labels = world.pick(None, {}, {_ZONE: "a"}, {_ZONE: "b"}, {HOSTNAME: world.pick(*world.node_names)})
        largest = world.labels({"maximumVolumeSize": ("1Gi", "2048Mi")}, 0.3)
        return capacity(f"{COPY}-{serial}", COPY, labels, world.pick("2G", "3Gi", "1Ti"), **largest)

    def probe():
        provisioner = world.pick(counted, counted, counted, f"un{counted}", DRIVER, NO_PROVISIONER)
        allowed = {str(each): each for each in world.several(topology, -1, 2)}
        objects = [storage_class(COPY, provisioner, allowedTopologies=list(allowed.values()))]
        objects += [room(serial) for serial in range(2 * (provisioner == counted))]
        objects += [_free_volume(world, COPY, "2Gi")] * world.chance(0.4)
        claims = _waiting_claims(world)
        if len(claims) > 1 and world.chance(0.5):
            claims[0]["metadata"]["annotations"] = {SELECTED_NODE: world.pick(*world.node_names)}
        return {"objects": objects + claims, "volumes": mounts(*_names(claims))}

    del world.node_names[3:]
    world.add_nodes(lambda: {"labels": world.labels({_ZONE: "ab"}, 0.9)})
    world.add_probes(probe)


def _names(manifests):
    return [each["metadata"]["name"] for each in manifests]


def _place(world):
    if world.chance(0.4):
        return expression(HOSTNAME, "In", *world.some(world.node_names, 1))
    return expression(_ZONE, world.pick("In", "In", "NotIn"), world.pick("a", "b"))


def _add_bound(world, claim_spec=None, **options):
    """Returns the name of both the claim and the volume."""
    name = f"{world.name}-{len(world.objects)}"
    reference = {"namespace": world.name, "name": name}
    world.add(volume(name, claimRef=reference, **options), claim(name, bound_to=name, **(claim_spec or {})))
    return name


def _free_volume(world, name, size):
    oddities = {
        "volumeMode": ["Block"],
        "accessModes": (["ReadWriteMany"], ["ReadWriteOnce", "ReadWriteMany"]),
        "claimRef": [{"namespace": world.name, "name": "another"}],
        "volumeAttributesClassName": ["fast"],
    }
    reach = terms(_place(world)) if world.chance(0.8) else None
    found = volume(name, size, COPY, reach=reach, labels=world.labels({"speed": "12"}), **world.labels(oddities, 0.08))
    return found | world.labels({"status": [{"phase": "Released"}]}, 0.08)


def _waiting_claims(world):
    oddities = {"selector": [{"matchLabels": {"speed": "1"}}], "accessModes": [["ReadWriteMany"]]}
    sizes = world.some(("1Gi", "2Gi", "3G"), 1, world.pick(1, 2, 3))
    serials = itertools.count()
    return [claim(f"{COPY}-{next(serials)}", size, COPY, **world.labels(oddities, 0.1)) for size in sizes]


WORLDS = (
    volume_affinity,
    volume_zones,
    migrated_zones,
    unusable_claims,
    sole_claims,
    inline_disks,
    attach_limits,
    free_volumes,
    provisioning,
)
