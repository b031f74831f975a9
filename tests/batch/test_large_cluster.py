"""Where planning is dear, the plans of holds stand and gangs wait out their shortages. Neither may show."""

import heapq
import os
import random
from contextlib import suppress

import pytest
from support import SECOND, Scanning, config, queue, thinly_sliced

import yk
from yk.constraints import NODE, Apart, Match, Spread

NODES, CORES = 150, 8
EASY = {"yk.backfill": "easy"}
EVERYTHING = {"yk.devices": "gpu", "yk.placement": "least-waste", "yk.topology": "rack", "yk.fairshare.halflife": "1m"}
SEEDS = int(os.environ.get("YK_LARGE_CLUSTERS", 3))


def full_cluster(kind, clock, policy, properties=()):
    queues = [queue(f"q{i}", guaranteed=NODES * CORES // 4, properties=EASY if i < 2 else {}) for i in range(4)]
    root = {"properties": {"yk.policy": policy, **dict(properties)}}
    scheduler = kind(config(*queues, root=root), clock=clock, strict=True)
    labels = [{"zone": f"z{i % 3}", "rack": f"r{i // 10}"} for i in range(NODES)]
    scheduler.add_nodes([f"n{i}" for i in range(NODES)], {"vcore": CORES, "memory": 1000, "gpu": 2}, labels=labels)
    return scheduler


def random_job(rng, name, has_devices):
    """The members of some gangs are all unlike, which makes their plans as dear as those of a large cluster."""
    count = rng.choice([1, 1, 2, 4, 8, 40])
    cores, is_uneven, gpus = rng.randint(1, 6), count == 40 and rng.random() < 0.7, rng.choice([0, 0.5, 1])
    sizes = [{"vcore": cores, "memory": 1 + i * is_uneven, "gpu": gpus if has_devices else 0} for i in range(count)]
    duration_s = rng.randint(20, 200)
    options = {"estimate_s": 2 * duration_s if rng.random() < 0.9 else None, "may_preempt": rng.random() < 0.3}
    if rng.random() < 0.4:
        rule = rng.choice([Apart(Match("job", "Exists"), NODE), Spread(Match("job", "In", (name,)), "zone")])
        options |= {"labels": {"job": name}, "constraints": yk.Constraints((rule,))}
    terms = {"queue": f"root.q{rng.choice([0, 0, 1, 2, 3])}", "user": rng.choice(["sue", "bob", "ann", "joe"])}
    if count >= 8:
        terms |= {"min_members": count, "preferred_topology": "rack" if has_devices and rng.random() < 0.5 else None}
    return terms, sizes, duration_s, options


def step_by_step(scheduler):
    allocations, releases = [], []
    while True:
        decided = scheduler.schedule(max_steps=1)
        allocations += decided.allocations
        releases += decided.releases
        if decided.finished:
            return allocations, releases


@pytest.mark.parametrize("policy", ["yunikorn", "native"])
@pytest.mark.parametrize("properties", [{}, EVERYTHING], ids=["plain", "with everything"])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_scanning_questions_restarts_and_pauses_change_no_decision(policy, properties, seed):
    rng, clock = random.Random(seed), yk.ManualClock()
    schedulers = [full_cluster(kind, clock, policy, properties) for kind in (yk.Scheduler, Scanning, yk.Scheduler)]
    stepping = full_cluster(yk.Scheduler, clock, policy, properties)
    endings, durations, started = [], {}, 0

    def on_each(method, *arguments, **options):
        return [getattr(scheduler, method)(*arguments, **options) for scheduler in (*schedulers, stepping)]

    for second in range(0, 500, 2):
        clock.advance_to(second * SECOND)
        while endings and endings[0][0] <= second:
            on_each("release", *heapq.heappop(endings)[1:])
        name = f"j{second}"
        terms, sizes, durations[name], options = random_job(rng, name, has_devices=bool(properties))
        on_each("add_application", name, **terms)
        on_each("add_asks", name, [f"t{i}" for i in range(len(sizes))], sizes, **options)
        schedulers[2].explain(name, "t0")

        plain, *others = (scheduler.schedule() for scheduler in schedulers)
        assert step_by_step(stepping) == (plain.allocations, plain.releases), second
        assert all((each.allocations, each.releases) == (plain.allocations, plain.releases) for each in others), second
        for allocation in plain.allocations:
            heapq.heappush(endings, (second + durations[allocation.app], allocation.app, allocation.key))
        started += len(plain.allocations)
        for release in plain.releases:
            if release.needs_confirmation:
                on_each("confirm", release.app, release.key)
        if second % 50 == 0:
            schedulers[0].audit()
            schedulers[2] = yk.Scheduler.restore(schedulers[2].checkpoint(), clock=clock, strict=True)
    assert started > NODES * CORES // 2
    assert schedulers[0].queues()[0].pending["vcore"] > NODES * CORES // 4


@pytest.mark.parametrize("policy", ["yunikorn", "native"])
@pytest.mark.parametrize("properties", [{}, EVERYTHING], ids=["plain", "with everything"])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_replay_from_a_checkpoint_repeats_passes_that_end_amid_plans(policy, properties, seed):
    rng, clock, kind = random.Random(seed), yk.ManualClock(), thinly_sliced()
    live, replay = (full_cluster(kind, clock, policy, properties) for _ in range(2))
    endings, durations, cuts, victims = [], {}, 0, 0

    def on_both(method, *arguments, **options):
        return [getattr(scheduler, method)(*arguments, **options) for scheduler in (live, replay)]

    for second in range(400):
        clock.advance_to(second * SECOND)
        while endings and endings[0][0] <= second:
            on_both("release", *heapq.heappop(endings)[1:])
        if second % 2 == 0:
            name = f"j{second}"
            terms, sizes, durations[name], options = random_job(rng, name, has_devices=bool(properties))
            options["may_preempt"] = True
            on_both("add_application", name, **terms)
            on_both("add_asks", name, [f"t{i}" for i in range(len(sizes))], sizes, **options)
        with suppress(yk.NotFoundError):  # it has been evicted
            live.explain(name, "t0")

        decided, cut = live._make_pass(rng.choice([1, 30, 300, 100_000]))
        assert decided == replay._repeat_pass(cut), second
        cuts += not decided.finished
        for allocation in decided.allocations:
            heapq.heappush(endings, (second + durations[allocation.app], allocation.app, allocation.key))
        for release in decided.releases:
            if release.needs_confirmation:
                victims += 1
                on_both("confirm", release.app, release.key)
        if second % 10 == 0:
            live.audit()
            on_both("schedule", max_steps=0)
            replay = kind.restore(live.checkpoint(), clock=clock, strict=True)
    assert cuts > 50
    assert victims > 0


def test_many_holds_on_few_nodes_come_to_rest():
    queues = [queue(f"q{i}", properties=EASY) for i in range(600)]
    scheduler = yk.Scheduler(config(*queues), clock=(clock := yk.ManualClock()), strict=True)
    scheduler.add_nodes([f"n{i}" for i in range(8)], {"vcore": CORES})
    for i in range(600):
        scheduler.add_application(f"a{i}", queue=f"root.q{i}", user="sue")
        scheduler.add_ask(f"a{i}", "t", {"vcore": CORES}, estimate_s=1000)
    started = scheduler.schedule(max_steps=100_000)
    scheduler.release(started.allocations[0].app, "t")
    clock.advance(31)
    decided = scheduler.schedule(max_steps=100_000)
    assert (len(decided.allocations), decided.finished) == (1, True)


def test_a_standing_plan_still_starts_the_gang_on_time_and_lends_room_meanwhile():
    clock = yk.ManualClock()
    scheduler = full_cluster(yk.Scheduler, clock, "yunikorn")
    scheduler.add_application("fill", queue="root.q0", user="sue")
    scheduler.add_asks("fill", [f"f{i}" for i in range(NODES)], {"vcore": 6}, estimate_s=[10 + i for i in range(NODES)])
    scheduler.schedule()
    scheduler.add_application("gang", queue="root.q0", user="sue", min_members=40)
    scheduler.add_asks("gang", [f"g{i}" for i in range(40)], [{"vcore": CORES, "memory": 1 + i} for i in range(40)])
    scheduler.add_application("small", queue="root.q0", user="sue")
    for second in range(50):
        clock.advance_to(second * SECOND)
        scheduler.release("fill", f"f{second - 10}")
        scheduler.add_ask("small", f"s{second}", {"vcore": 2}, estimate_s=1000)
        started = scheduler.schedule().allocations.column("app")
        assert started == ["gang"] * (40 if second == 49 else 0) + ["small"]


@pytest.mark.parametrize("policy", ["yunikorn", "native"])
def test_the_line_moves_on_when_a_gang_that_is_short_of_nodes_is_paused(policy):
    scheduler = full_cluster(yk.Scheduler, yk.ManualClock(), policy)
    for name, count, cores in [("fill", NODES, 5), ("first", 2, CORES), ("second", 2, CORES)]:
        scheduler.add_application(name, queue="root.q0", user="sue", min_members=2)
        scheduler.add_asks(name, [f"t{i}" for i in range(count)], {"vcore": cores}, estimate_s=100)
        scheduler.schedule()
    scheduler.pause_application("first")
    scheduler.audit()
    scheduler.add_application("long", queue="root.q0", user="sue")
    scheduler.add_asks("long", [f"t{i}" for i in range(NODES)], {"vcore": 3})
    assert len(scheduler.schedule().allocations) == NODES - 2


def behind_a_gang_of_sues():
    clock = yk.ManualClock()
    scheduler = full_cluster(yk.Scheduler, clock, "native", {"yk.fairshare.halflife": "1h"})
    scheduler.add_application("fill", queue="root.q0", user="sue")
    scheduler.add_asks("fill", [f"f{i}" for i in range(NODES)], {"vcore": 6}, estimate_s=100)
    scheduler.schedule()
    clock.advance(10)
    scheduler.add_application("gang", queue="root.q0", user="sue", min_members=NODES)
    scheduler.add_asks("gang", [f"g{i}" for i in range(NODES)], [{"vcore": CORES, "memory": i} for i in range(NODES)])
    scheduler.schedule()
    return scheduler, clock


def test_a_lighter_user_starts_at_once_in_room_that_a_standing_plan_holds():
    scheduler, _ = behind_a_gang_of_sues()
    for user in ("sue", "bob"):
        scheduler.add_application(user, queue="root.q0", user=user)
        scheduler.add_ask(user, "long", {"vcore": 2}, estimate_s=1000)
    assert scheduler.schedule().allocations.column("app") == ["bob"]
    assert {each.app for each in scheduler.reservations()} == {"gang"}


@pytest.mark.parametrize("ending", ["room appears", "the plan is renewed"])
def test_a_lighter_user_who_finds_no_room_leaves_a_gang_its_hold_for_a_while(ending):
    scheduler, clock = behind_a_gang_of_sues()
    clock.advance(1)
    scheduler.add_application("bob", queue="root.q0", user="bob")
    scheduler.add_ask("bob", "long", {"vcore": 3}, estimate_s=1000)
    assert not scheduler.schedule().allocations
    assert {each.app for each in scheduler.reservations()} == {"gang"}
    scheduler.audit()
    if ending == "room appears":
        scheduler.release("fill", "f0")
        assert scheduler.schedule().allocations.column("app") == ["bob"]
    else:
        clock.advance(30)
        scheduler.add_node("tiny", {"vcore": 1})
        scheduler.schedule()
        assert {each.app for each in scheduler.reservations()} == {"bob"}


def test_an_ask_passes_a_standing_plan_once_the_held_job_has_a_lower_priority():
    scheduler = full_cluster(yk.Scheduler, yk.ManualClock(), "yunikorn")

    def submit(name, path, count, size, **options):
        scheduler.add_application(name, queue=path, user="sue", min_members=count if name == "held" else 0)
        scheduler.add_asks(name, [f"t{i}" for i in range(count)], size, **options)
        return scheduler.schedule().allocations.column("app")

    submit("fill", "root.q1", NODES, {"vcore": 6}, estimate_s=100)
    submit("held", "root.q0", NODES, [{"vcore": CORES, "memory": i} for i in range(NODES)], priority=10)
    assert submit("first", "root.q1", 1, {"vcore": 3, "gpu": 1}, priority=6) == []
    assert submit("small", "root.q1", 1, {"vcore": 1}, priority=5) == []
    for i in range(NODES):
        scheduler.set_priority("held", f"t{i}", 0)
    assert scheduler.schedule().allocations.column("app") == ["small"]


def test_room_that_is_one_byte_short_of_a_large_ask_is_not_enough():
    scheduler = yk.Scheduler(config(queue("a")), strict=True)
    sizes = [2**40 - 1] * NODES + [2**40]
    scheduler.add_nodes([f"n{i:03}" for i in range(len(sizes))], [{"memory": size} for size in sizes])
    scheduler.add_application("app", queue="root.a", user="sue")
    scheduler.add_asks("app", ["first", "second"], {"memory": 2**40})
    assert scheduler.schedule().allocations.column("node") == [f"n{NODES}"]
    scheduler.audit()


def test_the_tasks_of_a_job_reserve_the_nodes_that_a_scan_would_choose():
    def reserved(kind):
        rng, clock = random.Random(1), yk.ManualClock()
        scheduler = kind(config(queue("a")), clock=clock, strict=True)
        names = [f"n{i}" for i in range(NODES)]
        scheduler.add_nodes(names, {"vcore": CORES, "memory": 2**40})
        sizes = [{"vcore": rng.randint(5, CORES), "memory": 2**39 + rng.randrange(4)} for _ in names]
        scheduler.add_application("app", queue="root.a", user="sue")
        scheduler.add_asks("app", names, sizes, node=names)
        scheduler.add_asks("app", [f"t{i}" for i in range(100)], {"vcore": 4, "memory": 2**30})
        clock.advance(3)
        scheduler.schedule()
        return {each.key: each.node for each in scheduler.reservations()}

    found = reserved(yk.Scheduler)
    assert len(found) == 100
    assert found == reserved(Scanning)


@pytest.mark.parametrize(
    "limits",
    [{"maximum": NODES * 6 + 10}, {"limits": [{"limit": "each", "users": ["bob"], "maxresources": {"vcore": 10}}]}],
)
def test_a_quota_that_fills_behind_a_task_that_left_a_gang_its_hold_changes_no_decision(limits):
    def started(kind):
        clock = yk.ManualClock()
        root = {"properties": {"yk.policy": "native", "yk.fairshare.halflife": "1m"}}
        scheduler = kind(config(queue("q", properties=EASY, **limits), root=root), clock=clock, strict=True)
        scheduler.add_nodes([f"n{i}" for i in range(NODES)], {"vcore": CORES, "memory": 1000})

        def submit(name, user, sizes, estimate_s, members=0):
            scheduler.add_application(name, queue="root.q", user=user, min_members=members)
            scheduler.add_asks(name, [f"t{i}" for i in range(len(sizes))], sizes, estimate_s=estimate_s)
            decided = scheduler.schedule().allocations
            clock.advance(3)
            return decided

        return [
            submit("fill", "sue", [{"vcore": 6}] * NODES, 1000),
            submit("gang", "sue", [{"vcore": CORES, "memory": 1 + i} for i in range(40)], 100, members=40),
            submit("large", "bob", [{"vcore": CORES}], 100),
            submit("small", "bob", [{"vcore": 2}] * 2, 10),
            submit("tiny", "bob", [{"vcore": 1}] * 4, 10),
            submit("long", "sue", [{"memory": 1000}] * NODES, 5000),
        ]

    assert started(yk.Scheduler) == started(Scanning)
