"""How long a question about a busy cluster of 50,000 nodes holds up a thread that schedules."""

import gc
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from busy_cluster import Mixed
from harness import SCALE

WISH = {"queue": "root.q7", "user": "bob", "may_preempt": True, "estimate_s": 60}


def explain_the_largest_jobs(world):
    waiting = [name for name, job in world.jobs.items() if not job["running"]]
    for name in sorted(waiting, key=lambda name: -world.jobs[name]["left"])[:5]:
        world.scheduler.explain(name, f"{name}-0")
        time.sleep(0.002)


QUESTIONS = {
    "checkpoint": lambda world: world.scheduler.checkpoint(),
    "snapshot": lambda world: world.scheduler.snapshot(),
    "health check": lambda world: world.scheduler.audit(thorough=False),
    "audit": lambda world: world.scheduler.audit(),
    "demand": lambda world: world.scheduler.demand(),
    "explain": explain_the_largest_jobs,
    "dry run of 64": lambda world: world.scheduler.dry_run({"vcore": 32}, 64, **WISH),
    "dry run of 10,000": lambda world: world.scheduler.dry_run({"vcore": 32}, 10_000, **WISH),
}


@pytest.fixture(scope="module", params=["yunikorn", "native"])
def world(request):
    world = Mixed(request.param, int(50_000 * SCALE)).fill().run(60)
    gc.freeze()  # or a pass over the workload's own objects would count as a stall
    yield world
    gc.unfreeze()


@pytest.mark.parametrize("question", QUESTIONS)
def test_question(benchmark, row, world, question):
    def ask_while_scheduling():
        with ThreadPoolExecutor(1) as asker:
            moments = [time.perf_counter()]
            answer = asker.submit(QUESTIONS[question], world)
            while not answer.done() or len(moments) == 1:
                time.sleep(0.001)
                assert not world.scheduler.schedule().allocations, "a question has changed the cluster"
                moments.append(time.perf_counter())
        answer.result()
        return max(later - earlier for earlier, later in pairwise(moments))

    stall_s = benchmark.pedantic(ask_while_scheduling, rounds=1)
    row["Notes"] = f"holds scheduling up for {stall_s * 1000:.0f} ms (target 100)"
