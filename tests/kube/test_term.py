"""A term under random histories, with the clock and the order of events in the test's hands.

The live tests show that each action works. These show that no order of them leaves the engine and the cluster apart.
"""

import asyncio
import itertools
import json
import os
import random
import threading
from datetime import UTC, datetime

import pytest
from kube.live.harness import node, pod
from kube.live.workloads import QUEUES, Y, gang, user_info

import yk
from yk.kube.caches import Caches
from yk.kube.conventions.resources import parse_amount
from yk.kube.objects.cluster import ConfigMap
from yk.kube.objects.meta import Meta
from yk.kube.scheduling.model import Stage
from yk.kube.scheduling.term import Term
from yk.kube.settings import Settings
from yk.service import Service

HISTORIES = int(os.environ.get("YK_KUBE_HISTORIES", "20"))
ENGINE_STATES = {
    Stage.PENDING: {"Pending", "Swapping", "Holding"},
    Stage.BINDING: {"Running", "Releasing"},
    Stage.RUNNING: {"Running", "Releasing", "Foreign"},
}


class Cluster:
    """Objects, the caches that they are listed into, and the term's actions, which wait in `due` to be carried out."""

    def __init__(self, queues=QUEUES, group_resolver=None):
        self.clock = yk.ManualClock(1_700_000_000 * 10**9)
        self.settings = Settings.from_config_maps(None, ConfigMap(Meta(), {"queues.yaml": queues}))
        self.service = Service(self.settings.config, clock=self.clock, strict=True, group_resolver=group_resolver)
        self.caches, self.term = Caches(None), None
        self.pods, self.nodes, self.due = {}, {}, []
        self.serials = itertools.count()
        self._list(self.caches.namespaces, [self._stamp({"metadata": {"name": name}}) for name in "ab"])

    async def start(self):
        if self.term:
            self.term.close()
            self.service.reset()
        self.due.clear()
        self._publish()
        self.term = Term(self.service, self.caches, lambda: self.settings, "yunikorn", self)
        await self.term.take_in()

    def add_node(self, name, cpu, **options):
        self.nodes[name] = self._stamp(node(name, cpu, **options))

    def add_pod(self, manifest, namespace="a"):
        manifest["metadata"]["namespace"] = namespace
        manifest["status"] = {"phase": "Pending"}
        self.pods[manifest["metadata"]["name"]] = self._stamp(manifest)

    def change(self, manifest, part, **fields):
        manifest[part].update(fields)
        manifest["metadata"]["resourceVersion"] = str(next(self.serials))

    def turn(self):
        self._publish()
        self.term.round()
        self.service.step()
        self.term.round()

    def settle(self):
        self.turn()
        while self.due:
            while self.due:
                self.due.pop(0)()
            self.turn()

    def check(self):
        scheduler, tasks = self.service.scheduler, self.term.tasks.by_key
        scheduler.audit()
        asks = {ask.key: ask for ask in scheduler.snapshot().asks}
        assert set(asks) == {key for key, task in tasks.items() if task.in_engine}
        for key, ask in asks.items():
            assert ask.state in ENGINE_STATES[tasks[key].stage]
            assert (ask.state == "Releasing") == tasks[key].evicted
        for manifest in self.pods.values():
            ask, where = asks.get(manifest["metadata"]["uid"]), manifest["spec"].get("nodeName")
            if manifest["status"]["phase"] != "Pending" or (where and where not in self.nodes):
                assert ask is None
            elif where:
                cpu = manifest["spec"]["containers"][0]["resources"]["requests"]["cpu"]
                assert (ask.node, ask.resources["vcore"] * 1000) == (where, parse_amount("cpu", cpu))
                assert (ask.app is None) == (manifest["spec"]["schedulerName"] != "yunikorn")

    def bind(self, task):
        def bind(manifest):
            if not manifest["spec"].get("nodeName") and (task.stage, task.node) == (Stage.BINDING, where):
                self.change(manifest, "spec", nodeName=where)

        where = task.node
        self._later(task, bind)

    def recall(self, task):
        self.term.defer(lambda: self.term.hand_back(task))

    def delete(self, task, reason):
        self._later(task, lambda manifest: self.pods.pop(manifest["metadata"]["name"]))

    def fail(self, task, reason, message):
        self._later(task, lambda manifest: self.change(manifest, "status", phase="Failed", reason=reason))

    def create_placeholders(self, app, manifests):
        def create(manifest):
            self.add_pod(manifest, app.first.metadata.namespace)

        self.due += [lambda manifest=manifest: create(manifest) for manifest in manifests.values()]

    def wait(self, task): ...
    def hold(self, task, reason, message): ...
    def forget(self, task): ...
    def post(self, pod, type, reason, message): ...

    def _later(self, task, action):
        def act():
            manifest = self.pods.get(task.pod.metadata.name)
            if manifest and manifest["metadata"]["uid"] == task.key:
                action(manifest)

        self.due.append(act)

    def _stamp(self, manifest):
        serial, now = str(next(self.serials)), datetime.fromtimestamp(self.clock.now_ns() // 10**9, UTC)
        manifest["metadata"].update(uid=serial, resourceVersion=serial, creationTimestamp=now.isoformat())
        return manifest

    def _publish(self):
        self._list(self.caches.nodes, list(self.nodes.values()))
        self._list(self.caches.pods, list(self.pods.values()))

    def _list(self, informer, items):
        informer.take_in([json.dumps({"metadata": {"resourceVersion": "1"}, "items": items}).encode()])


def random_pod(rng):
    app = rng.choice(["plain", "urgent", "soft", "hard", "whole", "refused", "foreign"])
    queue = {"urgent": "root.urgent", "refused": "root.private"}.get(app, "root.batch")
    annotations = {"yk.min-members": "2"} if app == "whole" else {}
    if app in ("soft", "hard"):
        policy = f"placeholderTimeoutInSeconds=20 gangSchedulingStyle={app.title()}"
        annotations = gang({"x": (2, "1"), "y": (1, "2")}, rng.choice("xy"), policy)
    options = {"nodeName": f"n{rng.randrange(4)}"} if app == "foreign" or rng.random() < 0.05 else {}
    options["scheduler"] = "other" if app == "foreign" else "yunikorn"
    return pod(f"p{rng.randrange(16)}", rng.choice("112"), app=app, queue=queue, annotations=annotations, **options)


async def disturb(cluster, rng):
    name, roll = f"n{rng.randrange(4)}", rng.randrange(20)
    some = rng.choice(list(cluster.pods.values())) if cluster.pods else None
    if roll < 4:
        cluster.add_pod(random_pod(rng), rng.choice("aaab"))
    elif roll < 6:
        cluster.add_node(name, rng.choice([2, 4, 6]), unschedulable=rng.random() < 0.1)
    elif roll == 6:
        cluster.nodes.pop(name, None)
    elif roll == 7:
        cluster.clock.advance(rng.choice([1, 3, 21, 31]))
    elif roll == 8 and rng.random() < 0.3:
        await cluster.start()
    elif roll == 9 and (binding := list(itertools.chain(*cluster.term.tasks.binding.values()))):
        cluster.recall(rng.choice(binding))
    elif roll == 10 and some:
        del cluster.pods[some["metadata"]["name"]]
    elif roll == 11 and some:
        cluster.change(some, "status", phase=rng.choice(["Succeeded", "Failed"]))
    elif roll == 12 and some and not some["spec"].get("nodeName"):
        cluster.change(some, "spec", nodeName=name)
    elif roll == 13 and some:
        cluster.change(some, "spec", containers=pod("", rng.choice("123"))["spec"]["containers"])
    elif roll == 14 and some:
        cluster.change(some, "metadata", labels=some["metadata"]["labels"] | {"roll": name})
    else:
        for _ in range(min(len(cluster.due), 3)):
            cluster.due.pop(rng.randrange(len(cluster.due)))()


@pytest.mark.parametrize("seed", range(HISTORIES))
def test_the_engine_agrees_with_the_cluster_and_nothing_is_stranded(seed):
    async def history():
        rng, cluster = random.Random(seed), Cluster()
        await cluster.start()
        for _ in range(150):
            for _ in range(rng.choice([1, 1, 4])):
                await disturb(cluster, rng)
            cluster.turn()
            cluster.check()

        for index in range(4):
            cluster.add_node(f"n{index}", 100)
        for _ in range(4):
            cluster.settle()
            cluster.clock.advance(31)
        cluster.settle()
        cluster.check()
        for manifest in cluster.pods.values():
            if manifest["status"]["phase"] == "Pending" and not manifest["spec"].get("nodeName"):
                task = cluster.term.tasks.by_key[manifest["metadata"]["uid"]]
                (obstacle,) = cluster.service.scheduler.explain(task.app.name, task.key).obstacles
                assert obstacle.kind is yk.ObstacleKind.GANG_INCOMPLETE

        cluster.pods.clear()
        cluster.settle()
        cluster.clock.advance(31)
        cluster.settle()
        assert not cluster.term.tasks.by_key
        assert not cluster.term.tasks.on_node
        assert {app.state for app in cluster.service.scheduler.standings()} <= {"Completed", "Failed", "Rejected"}

    asyncio.run(history())


def test_the_name_of_a_completed_application_starts_afresh():
    async def history():
        cluster = Cluster()
        cluster.add_node("n1", 4)
        cluster.add_pod(pod("first", app="nightly", queue="root.small"))
        await cluster.start()
        cluster.settle()
        cluster.change(cluster.pods["first"], "status", phase="Succeeded")
        cluster.settle()
        cluster.clock.advance(30)
        cluster.add_pod(pod("second", app="nightly", queue="root.batch", annotations=user_info("sue", "staff")))
        cluster.settle()
        application = cluster.service.scheduler.application("nightly")
        assert (application.state, application.queue, application.user) == ("Running", "root.batch", "sue")

    asyncio.run(history())


def test_a_rejection_spares_the_pods_of_the_application_that_ask_for_another_queue():
    async def history():
        cluster = Cluster()
        cluster.add_node("n1", 4)
        for name, queue in {"a": "private", "b": "nowhere", "c": "private", "d": "batch"}.items():
            cluster.add_pod(pod(name, queue=f"root.{queue}", annotations=user_info("eve", "guests")))
        await cluster.start()
        cluster.settle()
        outcomes = [each["status"].get("reason") or each["spec"]["nodeName"] for each in cluster.pods.values()]
        assert outcomes == ["ApplicationRejected"] * 3 + ["n1"]

    asyncio.run(history())


def test_a_placement_is_recalled_only_if_another_scheduler_overfills_its_node():
    async def history():
        cluster = Cluster()
        cluster.add_node("n1", 4)
        cluster.add_pod(pod("ours", 2))
        await cluster.start()
        cluster.turn()
        (task,) = cluster.term.tasks.by_key.values()
        for name, stage in {"fits": Stage.BINDING, "overfills": Stage.PENDING}.items():
            cluster.add_pod(pod(name, 2, scheduler="other", nodeName="n1"))
            cluster.turn()
            assert (task.stage, len(cluster.due)) == (stage, 1)

    asyncio.run(history())


def test_a_recovered_pod_is_expected_to_end_by_its_start_and_not_its_creation():
    async def history():
        cluster = Cluster()
        cluster.add_node("n1", 4)
        cluster.add_pod(pod("late", nodeName="n1", activeDeadlineSeconds=600))
        cluster.clock.advance(500)
        started_ns = cluster.clock.now_ns()
        started = datetime.fromtimestamp(started_ns // 10**9, UTC).isoformat()
        cluster.change(cluster.pods["late"], "status", startTime=started)
        cluster.clock.advance(200)
        await cluster.start()
        assert cluster.service.scheduler.snapshot().asks[0].expected_end_ns == started_ns + 600 * 10**9

    asyncio.run(history())


def test_a_slow_directory_holds_up_only_its_user_and_bound_pods_count_meanwhile():
    answers = threading.Event()

    def resolver(user):
        answers.wait(60)
        return ["staff"]

    async def history():
        queues = QUEUES.replace("    placementrules:", "    usergroupresolver: {type: os}\n    placementrules:")
        cluster, sue = Cluster(queues, resolver), {Y + "user.info": '{"user": "sue"}'}
        cluster.add_node("n1", 4)
        await cluster.start()
        cluster.add_pod(pod("placed", 2, app="slow", queue="root.private", annotations=sue, nodeName="n1"))
        cluster.add_pod(pod("waiting", 1, app="slow", annotations=sue))
        cluster.add_pod(pod("quick", 1, app="quick", queue="root.batch", annotations=user_info("bob", "staff")))
        cluster.settle()
        assert [name for name, each in cluster.pods.items() if not each["spec"].get("nodeName")] == ["waiting"]
        assert cluster.service.scheduler.nodes()[0].free["vcore"] == 1

        answers.set()
        await asyncio.wait_for(cluster.term.changes.arrived.wait(), 60)
        cluster.settle()
        cluster.check()
        application = cluster.service.scheduler.application("slow")
        assert (application.queue, application.allocated["vcore"]) == ("root.private", 3)

    asyncio.run(history())
