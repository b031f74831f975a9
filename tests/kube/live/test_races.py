"""What yk cannot see or hear while it binds, and a shadow that races the real kube-scheduler."""

import asyncio
import signal

import pytest
from kube.live.harness import Refused, eventually, node, pod, stays
from kube.live.harness.control_plane import DEPLOY
from kube.live.harness.relay import Relay
from kube.live.workloads import QUEUES, allocated, bind, free_cores, metric, refusing_binds_to, why_waiting
from kube.storage import DRIVER, SELECTED_NODE, claim, mounts, storage_class, volume

CLAIM = "PersistentVolumeClaim"
BROKEN = {"key": "broken", "effect": "NoSchedule"}


class OneWayRelay(Relay):
    is_losing_answers = False

    def lose_answers(self):
        """The present connections carry only requests."""
        port = self._control_plane.port
        self._stalled |= {writer for writer in self._writers if writer.get_extra_info("peername")[1] != port}
        self.is_losing_answers = True


def test_a_bind_whose_answer_is_lost_keeps_its_room(api, configure, control_plane, start_yk):
    def is_allowed():
        try:
            bind(api, "probe", "n1", dry_run=True)
        except Refused:
            return False
        return True

    def scenario(relay, loop):
        yk = start_yk("--bind-attempts", "100", kubeconfig=relay.kubeconfig)
        api.create(node("n1", 2))
        with refusing_binds_to(api, "n1"):  # so that the next attempt is due without any news from a watch
            api.create(pod("first", 2, app="first", queue="root.batch"))
            eventually(lambda: metric(yk, "yk_kube_bind_failures_total"))
            yk.signal(signal.SIGSTOP)
        eventually(is_allowed)
        loop.call_soon_threadsafe(relay.lose_answers)
        eventually(lambda: relay.is_losing_answers)
        yk.signal(signal.SIGCONT)
        api.wait_bound("first")
        failures = metric(yk, "yk_kube_bind_failures_total")
        assert (metric(yk, "yk_kube_binds_total"), metric(yk, "yk_kube_binding")) == (0, 1)

        api.create(pod("rival", 2, app="first", queue="root.batch"))
        loop.call_soon_threadsafe(relay.cut)
        stays(lambda: allocated(yk, "first") == {"first": "n1"}, 1)
        relay.mend()
        eventually(lambda: not metric(yk, "yk_kube_binding"))
        why_waiting(api, "rival")
        assert allocated(yk, "first") == {"first": "n1"}
        assert (metric(yk, "yk_kube_bind_failures_total"), metric(yk, "yk_kube_hand_backs_total")) == (failures, 0)

    async def run():
        async with OneWayRelay(control_plane) as relay:
            await asyncio.to_thread(scenario, relay, asyncio.get_running_loop())

    configure({"queues.yaml": QUEUES})
    asyncio.run(run())


@pytest.mark.parametrize(("taints", "home", "hand_backs"), [([], "n1", 0), ([BROKEN], "n2", 1)])
def test_a_pod_that_waits_for_a_volume_moves_only_if_its_node_changes(api, start_yk, taints, home, hand_backs):
    yk = start_yk()
    api.create_all([storage_class("csi", DRIVER), node("n1"), claim("data", class_name="csi")])
    api.create(pod("user", 1, volumes=mounts("data")))
    eventually(lambda: SELECTED_NODE in api.get(CLAIM, "data")["metadata"].get("annotations", {}))
    api.patch(CLAIM, "data", {"spec": {"volumeName": "made"}})  # half bound, which would hold a pending pod back
    api.patch("Node", "n1", {"spec": {"taints": taints}})
    api.create(node("n2"))
    eventually(lambda: free_cores(yk, "n2"))

    api.create(volume("made", class_name="csi"))
    api.patch(CLAIM, "data", {"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}})
    assert api.wait_bound("user") == {"user": home}
    assert metric(yk, "yk_kube_hand_backs_total") == hand_backs


def test_a_shadow_judges_every_bind_of_kube_scheduler(api, configure, control_plane, start_yk, kube_scheduler):
    def theirs(name, cpu, queue, **options):
        return pod(name, cpu, app=queue, queue=f"root.{queue}", scheduler="default-scheduler", **options)

    def views():
        return {each["pod"].partition("/")[2]: each for each in yk.get("/yk/v1/shadow?limit=100")["items"]}

    configure({"queues.yaml": QUEUES})
    api.create_all(node(f"n{i}", 16) for i in range(3))
    control_plane.kubectl("apply", "-k", DEPLOY / "shadow")
    shadow_account = control_plane.kubeconfig_for("yk-shadow")
    yk = start_yk("--shadow", "--scheduler-name", "default-scheduler", kubeconfig=shadow_account)
    free = [f"free-{i}" for i in range(20)]
    api.create_all(theirs(name, 1, "batch") for name in free)
    api.create(theirs("pinned", 1, "batch", nodeSelector={"kubernetes.io/hostname": "n2"}))
    api.create(theirs("over", 3, "small"))
    api.create(theirs("huge", 17, "batch"))
    placed = api.wait_bound(*free, "pinned", "over")

    eventually(lambda: {name: each["actual_node"] for name, each in views().items()} == placed | {"huge": None})
    outcomes = {name: each["outcome"] for name, each in views().items()}
    assert {outcomes.pop(name) for name in free} <= {"same_node", "other_node"}
    assert outcomes == {"pinned": "same_node", "over": "would_wait", "huge": "would_wait"}
    eventually(lambda: allocated(yk, "batch") | allocated(yk, "small") == placed)
    assert not [record for record in yk.records() if record["level"] in ("warning", "error")]
