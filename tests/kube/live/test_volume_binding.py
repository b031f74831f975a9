"""Claims that wait for their first consumer, with the real volume controller. The tests act as the provisioner."""

import pytest
from kube.live.harness import eventually, node, pod, stays
from kube.storage import DRIVER, HOSTNAME, SELECTED_NODE, claim, mounts, storage_class, volume

pytestmark = pytest.mark.usefixtures("yk", "controller_manager")
CLAIM = "PersistentVolumeClaim"


@pytest.fixture(scope="module")
def yk(configure, start_shared_yk):
    configure({"service.volumeBindTimeout": "4s"})
    return start_shared_yk()


def selected_node(api, name):
    return api.get(CLAIM, name)["metadata"].get("annotations", {}).get(SELECTED_NODE)


def provision(api, name, on):
    meta = api.get(CLAIM, name)["metadata"]
    reference = {key: meta[key] for key in ("namespace", "name", "uid")}
    api.create(volume(f"made-{name}", class_name="csi", on=on, claimRef=reference))


def wait_for_failure(api, name, words):
    eventually(lambda: any(words in each["message"] for each in api.events(name, "PodVolumesBindFailure")))


def test_each_pod_gets_a_volume_of_its_own_on_its_node(api):
    homes = {"v0": "n0", "v1": "n0", "v2": "n0", "v3": "n1", "v4": "n2"}
    names = [f"p{i}" for i in range(6)]
    api.create_all([storage_class("local"), *(node(f"n{i}") for i in range(4))])
    api.create_all([claim(name, class_name="local") for name in names])
    api.create_all([pod(name, volumes=mounts(name)) for name in names])
    api.create_all([volume(name, class_name="local", on=home) for name, home in homes.items()])

    def five_are_bound():
        placed = {name: home for name, home in api.placements().items() if home}
        return placed if len(placed) == 5 else None

    placed = eventually(five_are_bound)
    claims = {name: api.get(CLAIM, name) for name in placed}
    assert sorted(each["spec"]["volumeName"] for each in claims.values()) == sorted(homes)
    assert {name: homes[each["spec"]["volumeName"]] for name, each in claims.items()} == placed
    (left,) = set(names) - placed.keys()
    eventually(lambda: "volumes available in class local" in api.condition(left).get("message", ""))
    api.create(volume("v5", class_name="local", on="n3"))
    assert api.wait_bound(left) == {left: "n3"}


def test_pods_that_share_a_claim_wait_for_the_provisioner(api):
    allowed = [{"matchLabelExpressions": [{"key": HOSTNAME, "values": ["n1", "n2"]}]}]
    api.create_all([storage_class("csi", DRIVER, allowedTopologies=allowed), *(node(f"n{i}") for i in range(3))])
    api.create(claim("shared", class_name="csi"))
    api.create_all([pod(name, volumes=mounts("shared")) for name in "abc"])
    chosen = eventually(lambda: selected_node(api, "shared"))
    assert chosen in ("n1", "n2")
    api.create(pod("plain"))
    api.wait_bound("plain")
    assert [api.node_of(name) for name in "abc"] == [None] * 3
    provision(api, "shared", chosen)
    assert api.wait_bound(*"abc") == dict.fromkeys("abc", chosen)


def test_a_node_that_the_provisioner_turns_down_is_not_chosen_again(api):
    api.create_all([storage_class("csi", DRIVER), node("n1"), node("n2"), claim("data", class_name="csi")])
    api.create(pod("user", volumes=mounts("data")))
    first = eventually(lambda: selected_node(api, "data"))
    api.patch(CLAIM, "data", {"metadata": {"annotations": {SELECTED_NODE: None}}})
    wait_for_failure(api, "user", f"turned down node '{first}'")
    second = eventually(lambda: selected_node(api, "data"))
    assert second != first
    provision(api, "data", second)
    assert api.wait_bound("user") == {"user": second}


def test_a_pod_follows_a_volume_that_was_made_elsewhere(api):
    api.create_all([storage_class("csi", DRIVER), node("n1"), node("n2"), claim("data", class_name="csi")])
    api.create(pod("user", volumes=mounts("data")))
    (other,) = {"n1", "n2"} - {eventually(lambda: selected_node(api, "data"))}
    provision(api, "data", other)
    assert api.wait_bound("user") == {"user": other}


def test_a_binding_that_times_out_is_reported_and_tried_again(api):
    api.create_all([storage_class("csi", DRIVER), node("n1"), claim("data", class_name="csi")])
    api.create(pod("user", volumes=mounts("data")))
    wait_for_failure(api, "user", "'data' was not bound within 4 s")
    assert api.node_of("user") is None
    provision(api, "data", "n1")
    assert api.wait_bound("user") == {"user": "n1"}


def test_a_pod_waits_for_its_claim_to_be_made_and_bound(api):
    api.create_all([node("n1"), node("n2"), pod("user", volumes=mounts("data"))])
    eventually(lambda: "'data' was not found" in api.condition("user").get("message", ""))
    assert api.condition("user")["reason"] == "VolumeNotReady"
    api.create(claim("data"))
    stays(lambda: api.node_of("user") is None, 0.3)
    api.create(volume("disk", on="n2"))
    api.patch(CLAIM, "data", {"spec": {"volumeName": "disk"}})  # or the controller would look only at its next round
    assert api.wait_bound("user") == {"user": "n2"}
