"""How long a question about a cluster of 50,000 nodes holds up a thread that schedules."""

import gc
import time

import pytest
from busy_cluster import Mixed
from harness import SCALE
from questions import STATES, longest_stall, questions_about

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
    def schedule():
        assert not world.scheduler.schedule().allocations, "a question has changed the cluster"

    stall_s = benchmark.pedantic(longest_stall, (lambda: QUESTIONS[question](world), schedule), rounds=1)
    row["Notes"] = f"holds scheduling up for {stall_s * 1000:.0f} ms (target 100)"


@pytest.mark.parametrize("state", STATES)
def test_costliest_question(benchmark, row, state):
    """The other thread only takes the engine's lock, so that a plan stays unfinished."""

    def ask_all():
        stalls = []
        for scheduler, app, key in STATES[state](int(50_000 * SCALE)):
            gc.freeze()
            for name, question in questions_about(scheduler, app, key).items():
                stalls.append((longest_stall(question, scheduler.next_wakeup_ns), name))
            assert scheduler.explain(app, key).obstacles
        gc.unfreeze()
        return max(stalls)

    stall_s, name = benchmark.pedantic(ask_all, rounds=1)
    row["Notes"] = f"{name} holds scheduling up longest, for {stall_s * 1000:.0f} ms (target 100)"
