"""What a pod's volumes ask of its node, and which volumes are set aside for it."""

import random

import pytest
from kube.described import Cluster
from kube.live.harness.builders import node, pod
from kube.storage import (
    DRIVER,
    HOSTNAME,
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

from yk.kube.placement import Unplaceable, VolumeError
from yk.kube.volumes import pacer

ZONE, OLD_ZONE = "topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"
EBS = "ebs.csi.aws.com"


@pytest.fixture(autouse=True)
def _unpaced(monkeypatch):
    monkeypatch.setattr(pacer, "BURST_S", 3600)


def zoned(*manifests):
    return Cluster(*(node(name, labels={ZONE: name[0]}) for name in ("a1", "a2", "b1")), node("x"), *manifests)


def bound(name, **options):
    return volume(name, **options), claim(name, bound_to=name)


def local(*manifests):
    return zoned(storage_class("local"), *manifests)


def chosen(plan):
    return {each.claim.metadata.name: each.volume or f"new on {each.node}" for each in plan.choices}


@pytest.mark.parametrize(
    ("options", "nodes"),
    [
        ({}, "a1 a2 b1 x"),
        ({"on": "a2"}, "a2"),
        ({"reach": terms(expression(ZONE, "In", "b"), expression(HOSTNAME, "In", "x"))}, "b1 x"),
        ({"labels": {ZONE: "a"}}, "a1 a2 x"),
        ({"labels": {OLD_ZONE: "b__c"}}, "b1 x"),
        ({"labels": {ZONE: "a____b"}}, "a1 a2 b1 x"),
    ],
)
def test_a_bound_volume_says_where(options, nodes):
    assert zoned(*bound("data", **options)).fits(volumes=mounts("data")) == nodes


def test_a_migrated_volumes_zone_is_looked_for_under_the_drivers_label():
    disk = {"awsElasticBlockStore": {"volumeID": "vol-1"}}
    cluster = zoned(*bound("data", source=disk, reach=terms(expression(ZONE, "In", "a"))))
    cluster.put(node("x", labels={f"topology.{EBS}/zone": "a"}))
    assert cluster.fits(volumes=mounts("data")) == "a1 a2"
    cluster.put(*(csi_node(name, {}, migrated=["kubernetes.io/aws-ebs"]) for name in ("a1", "x")))
    assert cluster.fits(volumes=mounts("data")) == "a2 x"


@pytest.mark.parametrize(
    ("manifests", "message"),
    [
        ([], "'data' was not found"),
        ([claim("data", bound_to="gone")], "PersistentVolume 'gone' of claim 'data' was not found"),
        ([claim("data", bound_to="gone") | {"status": {"phase": "Lost"}}], "has lost its volume"),
        ([claim("data", metadata={"deletionTimestamp": "2026-01-01T00:00:00Z"})], "is being deleted"),
        ([claim("data")], "not bound yet"),
        ([claim("data", class_name="now"), storage_class("now", DRIVER, "Immediate")], "not bound yet"),
        ([claim("data", class_name="local", volumeName="data")], "not bound yet"),
    ],
)
def test_a_pod_is_held_until_its_claim_can_be_used(manifests, message):
    cluster = local(*manifests)
    with pytest.raises(Unplaceable, match=message):
        cluster.fits(volumes=mounts("data"))
    cluster.put(*bound("data", on="b1"))
    assert cluster.stale_pods == {"default/probe"}
    assert cluster.fits(volumes=mounts("data")) == "b1"


def test_an_ephemeral_volumes_claim_must_be_the_pods_own():
    cluster, scratch = zoned(volume("disk", on="a2")), [{"name": "scratch", "ephemeral": {}}]
    with pytest.raises(Unplaceable, match="yet to be made"):
        cluster.fits(volumes=scratch)
    cluster.put(claim("probe-scratch", bound_to="disk"))
    with pytest.raises(Unplaceable, match="not made for this pod"):
        cluster.fits(volumes=scratch)
    owners = {"ownerReferences": [{"uid": "uid-probe", "controller": True}]}
    cluster.put(claim("probe-scratch", bound_to="disk", metadata=owners))
    assert cluster.fits(volumes=scratch) == "a2"


@pytest.mark.parametrize(("mode", "nodes"), [("ReadWriteOncePod", ""), ("ReadWriteOnce", "a1 a2 b1 x")])
def test_a_claim_for_one_pod(mode, nodes):
    cluster = zoned(pod("user", nodeName="a1", volumes=mounts("data")))  # seen before its claim
    cluster.put(volume("data"), claim("data", bound_to="data", accessModes=[mode]))
    assert cluster.fits(volumes=mounts("data")) == nodes


@pytest.mark.parametrize(
    ("kind", "disk", "for_a_reader"),
    [
        ("gcePersistentDisk", {"pdName": "d"}, "a2 b1 x"),
        ("iscsi", {"iqn": "d"}, "a2 b1 x"),
        ("rbd", {"monitors": ["m1", "m2"], "pool": "p", "image": "d"}, "a2 b1 x"),
        ("awsElasticBlockStore", {"volumeID": "d"}, "b1 x"),
    ],
)
def test_a_disk_is_shared_on_a_node_only_by_readers(kind, disk, for_a_reader):
    def using(read_only):
        return {"volumes": [{"name": "disk", kind: disk | {"readOnly": read_only}}]}

    cluster = zoned(pod("writer", nodeName="a1", **using(False)), pod("reader", nodeName="a2", **using(True)))
    assert (cluster.fits(**using(False)), cluster.fits(**using(True))) == ("b1 x", for_a_reader)


def test_attach_limits_count_each_volume_once():
    cluster = zoned(*bound("one"), *bound("two"), *bound("three"))
    cluster.put(*bound("alias", source={"csi": {"driver": DRIVER, "volumeHandle": "one"}}))
    cluster.put(csi_node("a1", {DRIVER: 1}), csi_node("a2", {DRIVER: 2}), csi_node("b1", {DRIVER: None, EBS: 0}))
    cluster.put(*(pod(f"{name}-{i}", nodeName=name, volumes=mounts("one")) for name in ("a1", "a2") for i in (1, 2)))
    assert cluster.fits(volumes=mounts("alias")) == "a1 a2 b1 x"
    assert cluster.fits(volumes=mounts("two")) == "a2 b1 x"
    assert cluster.fits(volumes=mounts("two", "three")) == "b1 x"
    assert cluster.fits(volumes=[{"name": "disk", "awsElasticBlockStore": {"volumeID": "vol-1"}}]) == "a1 a2 x"


def test_an_attachment_counts_until_it_is_gone():
    cluster = zoned(*bound("new"), csi_node("a1", {DRIVER: 1}), attachment("old", "a1"))
    cluster.put(volume("old", source={"csi": {"driver": DRIVER, "volumeHandle": "long\n" * 1000}}))
    assert cluster.fits(volumes=mounts("new")) == "a2 b1 x"
    cluster.delete("VolumeAttachment", "old-a1")
    assert cluster.fits(volumes=mounts("new")) == "a1 a2 b1 x"


def test_an_unbound_claim_counts_once_also_when_it_has_become_attached():
    cluster = zoned(storage_class("csi", DRIVER), claim("young", class_name="csi"), *bound("one"), *bound("two"))
    cluster.put(csi_node("a1", {DRIVER: 2}), pod("user", nodeName="a1", volumes=mounts("young")))
    for _ in range(2):
        assert cluster.fits(volumes=mounts("one")) == "a1 a2 b1 x"
        assert cluster.fits(volumes=mounts("one", "two")) == "a2 b1 x"
        cluster.put(*bound("young"), attachment("young", "a1"))


@pytest.mark.parametrize(
    "flaw",
    [
        {"size": "1G"},
        {"class_name": "other"},
        {"volumeMode": "Block"},
        {"accessModes": ["ReadOnlyMany"]},
        {"volumeAttributesClassName": "fast"},
        {"claimRef": {"namespace": "default", "name": "another"}},
        {"claimRef": {"namespace": "default", "name": "data", "uid": "an-earlier-one"}},
        {"labels": {}},
    ],
)
def test_a_waiting_claim_takes_only_a_volume_that_suits_it(flaw):
    sound = {"size": "1Gi", "class_name": "local", "labels": {"speed": "high"}}
    cluster = local(claim("data", "1Gi", "local", selector={"matchLabels": {"speed": "high"}}))
    cluster.put(volume("flawed", on="a1", **sound | flaw), volume("sound", on="b1", **sound))
    assert cluster.fits(volumes=mounts("data")) == "b1"


def test_two_pods_never_take_one_volume():
    cluster = local(volume("small", "1Gi", "local", on="a1"), volume("large", "9Gi", "local", on="a1"))
    cluster.put(volume("far", "1Gi", "local", on="b1"), *(claim(name, class_name="local") for name in "pqr"))
    p, q, r = (cluster.pod(name, volumes=mounts(name)) for name in "pqr")
    assert cluster.fits(r) == "a1 b1"
    assert chosen(cluster.placement.assume(p, "a1")) == {"p": "small"}
    assert chosen(cluster.placement.assume(q, "a1")) == {"q": "large"}
    with pytest.raises(VolumeError, match="no volume of class 'local'"):
        cluster.placement.assume(r, "a1")
    assert cluster.stale_pods == {"default/r"}
    assert cluster.fits(r) == "b1"
    cluster.stale_pods.clear()
    cluster.placement.forget(p)
    assert cluster.stale_pods == {"default/r"}
    assert chosen(cluster.placement.assume(r, "a1")) == {"r": "small"}


def test_claims_of_one_pod_need_a_volume_each():
    cluster = local(claim("big", "2Gi", "local"), claim("small", "1Gi", "local"))
    sizes = {"a1": (2,), "a2": (1, 1), "b1": (1, 2), "late": (2, 2)}
    cluster.put(*(volume(f"{n}-{i}", f"{gi}Gi", "local", on=n) for n in sizes for i, gi in enumerate(sizes[n])))
    both = cluster.pod(volumes=mounts("big", "small"))
    assert cluster.fits(both) == "b1"
    cluster.put(node("late"))
    assert cluster.stale_pods == {"default/probe"}
    assert cluster.fits(both) == "b1 late"
    assert chosen(cluster.placement.assume(both, "b1")) == {"big": "b1-1", "small": "b1-0"}


def test_a_volume_that_names_the_claim_is_the_only_choice():
    promised = volume("promised", "9Gi", "local", on="b1", claimRef={"namespace": "default", "name": "data"})
    cluster = local(claim("data", class_name="local"), volume("free", class_name="local"), promised)
    assert cluster.fits(volumes=mounts("data")) == "b1"


def test_provisioning_keeps_to_the_topologies_and_the_room_published():
    allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": ["a"]}]}]
    cluster = zoned(storage_class("csi", DRIVER, allowedTopologies=allowed), claim("data", "2Gi", "csi"))
    user = cluster.pod(volumes=mounts("data"))
    steps = [
        (capacity("b", "csi", {ZONE: "b"}, "9Gi"), "a1 a2"),
        (csi_driver(DRIVER, storage_capacity=True), ""),
        (capacity("a1", "csi", {HOSTNAME: "a1"}, "9Gi", maximumVolumeSize="1Gi"), ""),
        (capacity("a2", "csi", {HOSTNAME: "a2"}, "2Gi"), "a2"),
        (volume("free", "2Gi", "csi", on="x"), "a2 x"),
        (claim("data", "2Gi", "csi", metadata={"annotations": {SELECTED_NODE: "a2"}}), "a2"),
    ]
    assert cluster.fits(user) == "a1 a2"
    for change, nodes in steps:
        cluster.put(change)
        assert cluster.stale_pods.pop() == user.key
        assert cluster.fits(user) == nodes


def test_pods_that_share_a_waiting_claim_follow_the_first_until_all_have_given_up():
    cluster = zoned(storage_class("csi", DRIVER), claim("shared", class_name="csi"))
    first, second, third = (cluster.pod(name, volumes=mounts("shared")) for name in "pqr")
    assert chosen(cluster.placement.assume(first, "a2")) == {"shared": "new on a2"}
    with pytest.raises(VolumeError, match="volume being bound"):
        cluster.placement.assume(second, "b1")
    cluster.placement.assume(second, "a2")
    cluster.placement.unassume(first)
    assert cluster.fits(third) == "a2"
    cluster.placement.unassume(second)
    assert cluster.fits(third) == "a1 a2 b1 x"


def test_a_change_concerns_only_the_pods_that_read_it():
    cluster = local(*bound("one"), *bound("two"), claim("waiting", class_name="local"))
    pods = {name: cluster.pod(name, volumes=mounts(name)) for name in ("one", "two", "waiting")}
    for each in (*pods.values(), cluster.pod("plain")):
        cluster.placement.describe(each)
    cluster.placement.forget(pods["two"])
    cluster.put(volume("one", on="a1"), volume("two", on="a1"), volume("free", class_name="other"), node("new"))
    assert cluster.stale_pods == {"default/one"}


@pytest.mark.parametrize("seed", range(25))
def test_assume_refuses_just_the_nodes_that_a_new_description_rules_out(seed):
    """Otherwise a pod would be handed back for ever, or kept off a node that would do."""
    rng, names = random.Random(seed), ["a1", "a2", "b1", "x"]
    in_b = [{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}]
    cluster = local(storage_class("csi", DRIVER, allowedTopologies=in_b))
    reaches = [None, terms(expression(ZONE, "NotIn", "a")), terms(expression(ZONE, "In", "a"))]
    reaches += [terms(expression(HOSTNAME, "In", name)) for name in names]

    def sized(make, name, **options):
        return make(name, f"{rng.randint(1, 3)}Gi", rng.choice(("local", "local", "csi")), **options)

    cluster.put(*(sized(volume, f"v{i}", reach=rng.choice(reaches)) for i in range(14)))
    cluster.put(*(sized(claim, f"c{i}") for i in range(12)))
    for serial in range(8):
        user = cluster.pod(f"p{serial}", volumes=mounts(*(f"c{i}" for i in rng.sample(range(12), rng.randint(1, 3)))))
        allowed, accepted = cluster.fits(user).split(), []
        for name in names:
            try:
                cluster.placement.assume(user, name)
            except VolumeError:
                continue
            accepted.append(name)
            cluster.placement.unassume(user)
        assert accepted == allowed
        if allowed:
            cluster.placement.assume(user, rng.choice(allowed))
