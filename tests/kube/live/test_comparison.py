"""yk and the real kube-scheduler give the same answer for each generated pod on each generated node.

YK_KUBE_SEED gives other clusters, and YK_KUBE_PROBES sets the number of pods of each kind.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from kube.live.comparison import differences, pod_worlds, volume_worlds
from kube.live.comparison.referee import REFUSED, Referee, build
from kube.live.comparison.world import SCHEDULERS, World
from kube.live.harness import eventually

SEED = os.environ.get("YK_KUBE_SEED", "0")
PROBES = int(os.environ.get("YK_KUBE_PROBES", "7"))
KINDS = pod_worlds.WORLDS + volume_worlds.WORLDS
_MADE = "pods events minions persistentvolumeclaims persistentvolumes storageclasses csinodes csidrivers"
_MADE += " csistoragecapacities volumeattachments"


@pytest.fixture(scope="module")
def module_api(control_plane):
    with closing(control_plane.new_admin("default")) as admin:
        yield admin
        control_plane.wipe(*(f"{prefix}/" for prefix in _MADE.split()))
        eventually(lambda: not admin.list("Node", resourceVersion="0"))


@pytest.fixture(scope="module")
def answers(control_plane, module_api, start_shared_yk):
    """By kind: its world, and the future of both schedulers' answers to each of its questions."""
    worlds = {kind: World(kind.__name__.replace("_", "-"), SEED, PROBES) for kind in (*KINDS, *differences.EXPECTED)}
    for kind, world in worlds.items():
        kind(world)
    build(module_api, worlds.values())
    with control_plane.start_kube_scheduler(), closing(Referee(module_api, start_shared_yk())) as referee:

        def ask_all(world):
            return {
                question: tuple(referee.ask(world.trial(*question, scheduler)) for scheduler in SCHEDULERS)
                for question in world.questions()
            }

        with ThreadPoolExecutor(8) as pool:
            return {kind: (world, pool.submit(ask_all, world)) for kind, world in worlds.items()}


@pytest.mark.parametrize("kind", KINDS)
def test_same_fits_and_refusals_as_kube_scheduler(answers, kind):
    world, future = answers[kind]
    answered = future.result()
    disagreements = [
        f"on {node}, kube-scheduler: {theirs}; yk: {ours}; pod: {json.dumps(world.probes[index])}"
        for (index, node), (theirs, ours) in answered.items()
        if theirs != ours
    ]
    assert not disagreements, "\n".join([*disagreements, "in:", *map(json.dumps, world.objects)])
    refusals = sum(theirs == REFUSED for theirs, _ in answered.values())
    print(f"{world.name}: {len(answered) - refusals} fits and {refusals} refusals")
    assert 0 < refusals < len(answered)


@pytest.mark.parametrize("kind", differences.EXPECTED)
def test_a_documented_difference(answers, kind):
    assert list(answers[kind][1].result().values()) == [differences.EXPECTED[kind]]
