"""Questions, the states in which they cost most, and how long each then holds up another thread."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

from busy_cluster import EASY, cluster, submit
from large_gangs import HARD, KINDS, OWN, fill_nodes, prepare
from numpy.random import default_rng

import yk
from yk.constraints import NODE, Spread

WISH = {"user": "bob", "may_preempt": True, "estimate_s": 20_000}
SPREADS = {"labels": {"job": "gang"}, "constraints": yk.Constraints((Spread(OWN, "zone"), Spread(OWN, NODE)))}
SELECTORS = [{"zone": ["z1", f"other{i}"]} for i in range(1000)]


def longest_stall(question, other_work):
    """The most seconds between two calls of `other_work`, while another thread calls `question`."""
    with ThreadPoolExecutor(1) as asker:
        moments = [time.perf_counter()]
        answer = asker.submit(question)
        while not answer.done() or len(moments) == 1:
            time.sleep(0.001)
            other_work()
            moments.append(time.perf_counter())
    answer.result()
    return max(later - earlier for earlier, later in pairwise(moments))


def questions_about(scheduler, app, key):
    """That ask waits in `root.b`."""
    return {
        "explain": lambda: scheduler.explain(app, key),
        "dry run of 1": lambda: scheduler.dry_run({"vcore": 1}, queue="root.a", **WISH),
        "dry run of 64": lambda: scheduler.dry_run({"vcore": 32}, 64, queue="root.b", **WISH),
        "dry run of 10,000": lambda: scheduler.dry_run({"vcore": 8}, 10_000, queue="root.b", **WISH),
        "dry run with two spreads": lambda: scheduler.dry_run({"vcore": 8}, 64, queue="root.b", **SPREADS, **WISH),
        "dry run of 1,000 selectors": lambda: scheduler.dry_run(
            {"vcore": 8}, 1000, queue="root.b", node_selector=SELECTORS, **WISH
        ),
        "snapshot of an application": lambda: scheduler.snapshot(app=app),
        "snapshot": scheduler.snapshot,
        "health check": lambda: scheduler.audit(thorough=False),
        "checkpoint": scheduler.checkpoint,
    }


def gang(situation, members, traits, nodes):
    """Stops at the first step of its plan, and again at rest."""
    scheduler, clock = prepare(nodes, members, situation, **traits)
    if situation == "evicts":
        scheduler.schedule()
        clock.advance(31)
    for steps in (1, None):
        scheduler.schedule(max_steps=steps)
        yield scheduler, "gang", "g0"


def large_gang(situation, kind, members_a_node, nodes):
    return gang(situation, int(nodes * members_a_node), KINDS[kind], nodes)


def hard_gang(situation, kind, nodes):
    return gang(situation, *HARD[kind](nodes), nodes)


def full_cluster(policy, nodes, more_queues=()):
    queues = ["{name: a}", "{name: b}", *more_queues]
    scheduler, clock = cluster(policy, queues, nodes, {"vcore": 64, "gpu": 8})
    fill_nodes(scheduler, [f"n{i}" for i in range(nodes)], default_rng(1))
    return scheduler, clock


def backlog(policy, apps_a_node, nodes):
    """Ten asks for each node. Under YuniKorn's policy they come to reserve every node."""
    scheduler, clock = full_cluster(policy, nodes)
    apps = max(int(nodes * apps_a_node), 1)
    for i in range(apps):
        submit(scheduler, f"w{i}", "b", 10 * nodes // apps, {"vcore": 16})
    for _ in range(2):
        scheduler.schedule()
        yield scheduler, f"w{apps - 1}", f"w{apps - 1}-1"
        clock.advance(3)


def many_users(nodes):
    scheduler, _ = cluster("native", ["{name: a}", "{name: b}"], nodes, {"vcore": 2})
    for i in range(2 * nodes):
        submit(scheduler, f"j{i}", "a", 1, {"vcore": 1}, user=f"u{i}", estimate_s=1000 + i)
    scheduler.schedule()
    submit(scheduler, "w", "b", 1, {"vcore": 2})
    scheduler.schedule()
    yield scheduler, "w", "w-0"


def many_holds(nodes):
    scheduler, _ = full_cluster("native", nodes, [f"{{name: h{i}, {EASY}}}" for i in range(200)])
    for queue in [*(f"h{i}" for i in range(200)), "b"]:
        submit(scheduler, queue, queue, nodes // 50, {"vcore": 32}, gang=True, estimate_s=20_000)
    scheduler.schedule()
    yield scheduler, "b", "b-0"


# Each takes the number of nodes, and yields a scheduler, an application and a key at each moment of interest.
STATES = {
    "a pinned gang is held": partial(large_gang, "is held", "pinned", 0.2),
    "a huge pinned gang is held": partial(large_gang, "is held", "pinned", 2),
    "a gang with GPUs is held": partial(large_gang, "is held", "unequal, with GPUs", 0.2),
    "a huge gang with GPUs is held": partial(large_gang, "is held", "unequal, with GPUs", 2),
    "a gang with a spread evicts": partial(large_gang, "evicts", "unequal, spread over racks", 0.2),
    "a huge gang with a spread evicts": partial(large_gang, "evicts", "spread over zones", 2),
    "a gang is apart from all tasks": partial(hard_gang, "evicts", "apart from all tasks by rack"),
    "one application's backlog": partial(backlog, "yunikorn", 0),
    "many applications' backlog": partial(backlog, "yunikorn", 2),
    "many applications in line": partial(backlog, "native", 2),
    "a user for each task": many_users,
    "200 holds": many_holds,
}
