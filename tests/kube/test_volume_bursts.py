"""Many pods that wait for the volumes of one class."""

import asyncio

import pytest
from kube.described import Cluster
from kube.live.harness.builders import node
from kube.live.harness.waiting import until
from kube.storage import (
    DRIVER,
    HOSTNAME,
    capacity,
    claim,
    csi_driver,
    expression,
    mounts,
    storage_class,
    terms,
    volume,
)

from yk.kube.placement import Unplaceable, VolumeError
from yk.kube.volumes import pacer, reach
from yk.kube.volumes.pool import Offer

NODES = [f"n{i}" for i in range(60)]


@pytest.fixture(autouse=True)
def _ample_time(monkeypatch):
    monkeypatch.setattr(pacer, "BURST_S", 100)


def waiting(count, *manifests, claims_each=1, **options):
    claims = [[f"c{i}-{j}" for j in range(claims_each)] for i in range(count)]
    cluster = Cluster(*(node(name, labels={"zone": "a"}) for name in NODES), storage_class("local"), *manifests)
    cluster.put(*(claim(name, class_name="local", **options) for names in claims for name in names))
    return cluster, [cluster.pod(f"p{i}", volumes=mounts(*names)) for i, names in enumerate(claims)]


def counting(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(None) or original(*arguments))
    return calls


def test_a_choice_does_not_look_at_every_volume_of_the_zone(monkeypatch):
    in_zone = terms(expression("zone", "In", "a"))
    volumes = [volume(f"v{i:03}", class_name="local", reach=in_zone, labels={"ok": str(i > 99)}) for i in range(200)]
    cluster, pods = waiting(40, *volumes, claims_each=2, selector={"matchLabels": {"ok": "True"}})
    looks = counting(monkeypatch, Offer, "suits")
    assert cluster.fits(pods[0]).split() == sorted(NODES)
    taken = [choice.volume for each in pods for choice in cluster.placement.assume(each, "n0").choices]
    assert taken == [f"v{i}" for i in range(100, 180)]
    assert len(looks) < 1000
    cluster.put(volume("a", class_name="local", reach=in_zone, labels={"ok": "True"}))
    assert cluster.placement.assume(pods[0], "n0").choices[0].volume == "a"


def test_a_choice_does_not_look_at_what_other_hosts_reach(monkeypatch):
    def in_zone_on(name):
        both = [expression("zone", "In", "a"), expression(HOSTNAME, "In", name)]
        return {"nodeSelectorTerms": [{"matchExpressions": both}, {"matchExpressions": [expression("x", "In", name)]}]}

    volumes = [volume(name, class_name="local", reach=in_zone_on(name)) for name in NODES]
    room = [capacity(name, "local", {"zone": "a", HOSTNAME: name}, "1Gi") for name in NODES]
    cluster, (user,) = waiting(1, *volumes, *room, claims_each=2)
    cluster.put(storage_class("local", DRIVER), csi_driver(DRIVER, storage_capacity=True))
    looks = counting(monkeypatch, reach, "passes")
    assert [each.volume for each in cluster.placement.assume(user, "n7").choices] == ["n7", None]
    assert len(looks) <= 4


def test_pods_that_are_alike_share_their_constraints():
    cluster, pods = waiting(2, volume("v", class_name="local", on="n1"))
    assert cluster.placement.describe(pods[0]).constraints is cluster.placement.describe(pods[1]).constraints


def test_a_change_is_told_to_a_few_pods_at_a_time(monkeypatch):
    async def scenario():
        cluster, pods = waiting(10, volume("v", class_name="local", on="n1"))
        for each in pods:
            cluster.placement.describe(each)
        cluster.placement.forget(pods.pop())
        cluster.put(volume("w", class_name="local", on="n2"))
        assert len(cluster.stale_pods) == 3
        await until(lambda: len(cluster.stale_pods) == len(pods))
        assert cluster.stale_pods == {each.key for each in pods}

    monkeypatch.setattr(pacer, "PODS_A_TURN", 3)
    monkeypatch.setattr(pacer, "_TURN_S", 0.2)
    asyncio.run(scenario())


def test_without_time_to_search_a_pod_keeps_its_answer_unless_that_has_failed(monkeypatch):
    async def scenario():
        cluster, (taker, patient, refused, new) = waiting(4, *(volume(n, "1Gi", "local", on=n) for n in ("n1", "n2")))
        placement = cluster.placement
        assert cluster.fits(patient) == cluster.fits(refused) == "n1 n2"
        placement.assume(taker, "n1")
        with pytest.raises(VolumeError):
            placement.assume(refused, "n1")
        cluster.stale_pods.clear()

        now[0] -= 3600
        assert cluster.fits(patient) == "n1 n2"
        for each in (refused, new):
            with pytest.raises(Unplaceable, match="waiting its turn"):
                placement.describe(each)
        now[0] += 7200
        await until(lambda: cluster.stale_pods == {patient.key, refused.key, new.key})
        assert [cluster.fits(each) for each in (patient, refused, new)] == ["n2"] * 3

    class Clock:
        monotonic = staticmethod(lambda: now[0])

    now = [10_000.0]
    monkeypatch.setattr(pacer, "time", Clock)
    asyncio.run(scenario())
