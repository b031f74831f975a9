"""`dry_run` says what submitting the job would do, and does nothing."""

import random
from collections import Counter

import pytest
from batch.jobs import Batch, backfilling, kinds
from batch.states import Copy, states_at_rest
from engine.machine.configs import GROUPS, QUEUES, USERS, sometimes
from engine.machine.world import ESTIMATES, random_size
from support import SECOND, queue

import yk
from yk.constraints import NODE, Apart, Match

SUE = {"queue": "root.a", "user": "sue"}


def random_job(rng):
    count = rng.randint(1, 3)
    sizes = [random_size(rng)] * count if sometimes(rng, 50) else [random_size(rng) for _ in range(count)]
    submitter = {"queue": rng.choice(QUEUES), "user": rng.choice(USERS), "groups": GROUPS[: rng.randint(0, 2)]}
    options = {
        "may_preempt": sometimes(rng, 70),
        "estimate_s": rng.choice(ESTIMATES),
        "priority": rng.choice([0, 2]),
        "node_selector": {"zone": ["x", "y"]} if sometimes(rng, 15) else None,
    }
    return sizes, submitter, options


def submit(scheduler, sizes, submitter, options):
    """The job's queue, and the node of each task if it starts."""
    try:
        path = scheduler.add_application("job", min_members=len(sizes), **submitter)
    except yk.ApplicationRejectedError:
        return None, ()
    scheduler.add_asks("job", [str(task) for task in range(len(sizes))], sizes, **options)
    return path, nodes_of_job(scheduler.schedule())


def nodes_of_job(decisions):
    nodes = {each.key: each.node for each in decisions.allocations if each.app == "job"}
    return tuple(nodes[key] for key in sorted(nodes))


def test_a_dry_run_agrees_with_submitting_the_job_and_changes_nothing():
    outcomes = Counter()
    for seed in range(60):
        for rng, scheduler in states_at_rest(seed):
            before = scheduler.checkpoint(), scheduler.events(limit=1).next_id
            for sizes, submitter, options in (random_job(rng) for _ in range(2)):
                answer = scheduler.dry_run(sizes, **submitter, **options)
                assert (scheduler.checkpoint(), scheduler.events(limit=1).next_id) == before
                expected = (answer.queue, answer.nodes if answer.starts_now else ())
                assert submit(Copy.of(scheduler), sizes, submitter, options) == expected, (seed, answer)
                outcomes[answer.queue is not None, answer.starts_now] += 1
    assert min(outcomes[outcome] for outcome in [(True, True), (True, False), (False, False)]) > 10


def test_the_victims_of_a_dry_run_are_those_that_the_job_evicts():
    evictions = 0
    for seed in range(80):
        rng = random.Random(seed)
        nodes = {f"n{i}": {"vcore": rng.randint(4, 8), "memory": 12, "gpu": 1} for i in range(3)}
        cluster = Batch(queue("a", guaranteed=12), queue("b", guaranteed=rng.randint(1, 6)), nodes=nodes)
        for i in range(8):
            sizes = [rng.randint(1, 3) for _ in range(rng.randint(1, 3))]
            cluster.job(f"low{i}", *sizes, queue="root.b", minimum=rng.randint(0, len(sizes)))
        cluster.step()
        cluster.stop(*(key for key, state in cluster.ask_states().items() if state is yk.AskState.PENDING))
        sizes, _, _ = random_job(rng)
        answer = cluster.dry_run(sizes, **SUE, may_preempt=True)
        submit(cluster, sizes, SUE, {"may_preempt": True})
        assert {yk.Victim(each.app, each.key, each.node) for each in cluster.step(30).releases} == set(answer.victims)
        if answer.victims:
            evictions += 1
            cluster.confirm_all()
            assert (nodes_of_job(cluster.step()), cluster.clock.now_ns()) == (answer.nodes, answer.expected_start_ns)
    assert evictions > 30


def busy_queue(rng, policy):
    """Tasks of one core on several nodes, or larger ones on one, so that no start depends on the choice of nodes."""
    single = sometimes(rng, 50)
    cluster = Batch(backfilling("a", policy), nodes={"n1": 8} if single else {"n1": 2, "n2": 3, "n3": 3})
    jobs = [[rng.randint(1, 4) if single else 1] * rng.randint(1, 2 if single else 8) for _ in range(rng.randint(2, 9))]
    for i, sizes in enumerate(jobs[1:]):
        cluster.job(f"j{i}", *sizes, runs=rng.randint(1, 100))
    cluster.play(until=rng.randint(0, 30))
    return cluster, jobs[0]


def test_in_a_strict_queue_every_job_starts_when_expected():
    waits = 0
    for seed in range(60):
        cluster, sizes = busy_queue(random.Random(seed), "strict")
        pending = [ask for ask in cluster.snapshot().asks if ask.state is yk.AskState.PENDING]
        expected = {ask.app: cluster.explain(ask.app, ask.key).expected_start_ns for ask in pending}
        expected["job"] = cluster.dry_run([{"vcore": size} for size in sizes], **SUE, estimate_s=40).expected_start_ns
        cluster.job("job", *sizes, runs=40)
        starts = cluster.play()
        assert {name: starts[name] * SECOND for name in expected} == expected, seed
        waits += len(pending) > 0
    assert waits > 20


@pytest.mark.parametrize("policy", ["easy", "shortest"])
def test_in_a_backfilling_queue_the_first_blocked_job_starts_when_expected(policy):
    waits = 0
    for seed in range(40):
        cluster, _ = busy_queue(random.Random(seed), policy)
        if pending := [ask for ask in cluster.snapshot().asks if ask.state is yk.AskState.PENDING]:
            first = min(pending, key=lambda ask: ask.app)
            expected = cluster.explain(first.app, first.key).expected_start_ns
            assert cluster.play()[first.app] * SECOND == expected, seed
            waits += 1
    assert waits > 15


def test_the_expected_start_allows_for_the_hold_of_another_queue():
    cluster = Batch(backfilling("b", "easy"), queue("a"))
    cluster.job("first", 2, queue="root.b", runs=100)
    cluster.job("big", 4, queue="root.b", runs=50)
    cluster.play(until=0)
    answer = cluster.dry_run({"vcore": 2}, **SUE, estimate_s=500)
    cluster.job("job", 2, runs=500)
    assert answer.expected_start_ns == cluster.play()["job"] * SECOND == 150 * SECOND


@pytest.mark.parametrize(("estimate", "start"), [(None, None), (100, 100 * SECOND), (5, 10 * SECOND)])
def test_a_start_is_expected_only_with_estimates_and_never_in_the_past(estimate, start):
    cluster = Batch()
    cluster.job("first", 4, estimate_s=estimate)
    cluster.step()
    cluster.step(10)
    assert cluster.dry_run({"vcore": 1}, 2, **SUE).expected_start_ns == start


def test_a_job_that_fits_is_told_its_queue_and_a_node_for_each_task():
    answer = Batch(nodes={"n1": 1, "n2": 4}).dry_run([{"vcore": 4}, {"vcore": 1}], **SUE)
    assert (answer.starts_now, answer.nodes, answer.expected_start_ns) == (True, ("n2", "n1"), 0)
    assert str(answer) == "It would start now in root.a, on 2 nodes."


def test_a_job_that_no_queue_admits_is_told_so_and_leaves_no_record():
    cluster = Batch()
    answer = cluster.dry_run({"vcore": 1}, queue="root.nowhere", user="sue")
    assert (answer.starts_now, answer.queue, kinds(answer.obstacles)) == (False, None, ["rejected"])
    assert cluster.snapshot().applications == []


def test_a_dry_run_creates_no_queue_and_no_resource():
    cluster = Batch(placementrules=[{"name": "provided", "create": True}])
    before = cluster.checkpoint()
    assert cluster.dry_run({"vcore": 1}, queue="root.new", user="sue").starts_now
    assert str(cluster.dry_run({"tpu": 1}, **SUE)) == "It would wait in root.a: no node has the resource tpu."
    assert cluster.checkpoint() == before


@pytest.mark.parametrize("job", [([],), ({},), ({"vcore": 1}, 0), ([{"vcore": 1}], 2), ({"vcore": -1},)])
def test_a_job_needs_tasks_and_each_task_a_size(job):
    with pytest.raises(yk.InvalidInputError):
        Batch().dry_run(*job, **SUE)


@pytest.mark.parametrize("end_s", [1500, 3100, 3100.5])
def test_a_task_is_due_when_its_rival_ends_though_thousands_end_before_and_one_with_it(end_s):
    cluster = Batch(queue("a"), nodes={"n0": 10_000, "n1": 10_000})
    cluster.job("old", 1, 1, minimum=0, node=["n0", "n1"], labels={"job": "old"}, estimate_s=[end_s, 10**6])
    cluster.job("others", *[1] * 6000, minimum=0, node="n1", estimate_s=[*range(1, 6001)])
    cluster.schedule()
    answer = cluster.dry_run(
        {"vcore": 1}, constraints=yk.Constraints((Apart(Match("job", "In", ("old",)), NODE),)), **SUE
    )
    assert answer.expected_start_ns == end_s * SECOND
