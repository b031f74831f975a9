"""Plans of evictions on clusters where a search of every node's tasks would stop the scheduler.

A dry run gives up past its budget of work, so a whole answer shows that the plan was cheap.
"""

import pytest
from support import Scanning, config, queue

import yk
from yk.constraints import NODE, Apart, Match, Spread

NODES = 6000
NAMES = [f"n{i:04}" for i in range(NODES)]
OLD, OWN = Match("job", "In", ("old",)), Match("job", "In", ("new",))
BOB = {"queue": "root.b", "user": "bob", "may_preempt": True}


def cluster(kind=yk.Scheduler, nodes=NAMES):
    """Queue `a` borrows, `b` is owed, `h` holds room, and `safe` is within its guarantee."""
    queues = [queue("a"), queue("h", properties={"yk.backfill": "easy"})]
    queues += [queue(name, guaranteed=8 * NODES) for name in ("b", "safe")]
    root = {"properties": {"yk.policy": "native", "yk.devices": "gpu"}}
    clock = yk.ManualClock()
    scheduler = kind(config(*queues, root=root), clock=clock, strict=True)
    scheduler.add_nodes(nodes, {"vcore": 8, "gpu": 2}, labels=[{"zone": f"z{i % 4}"} for i in range(len(nodes))])
    return scheduler, clock


def submit(scheduler, name, leaf, size, count, minimum=0, **options):
    scheduler.add_application(name, queue=f"root.{leaf}", user="sue", min_members=minimum)
    assert not scheduler.add_asks(name, [f"{name}-{i}" for i in range(count)], size, **options)


def run_on(scheduler, nodes, size, name="old", leaf="a", **options):
    submit(scheduler, name, leaf, size, len(nodes), node=nodes, labels={"job": name}, **options)
    scheduler.schedule()


def test_a_share_evicts_one_of_many_equal_tasks_that_are_larger():
    scheduler, _ = cluster()
    run_on(scheduler, NAMES * 2, {"vcore": 4, "gpu": 1})
    assert len(scheduler.dry_run({"vcore": 1, "gpu": 0.5}, **BOB).victims) == 1


def test_a_task_evicts_one_of_many_equal_tasks_on_held_nodes():
    scheduler, _ = cluster()
    run_on(scheduler, NAMES, {"vcore": 8}, estimate_s=1000)
    submit(scheduler, "held", "h", {"vcore": 8}, NODES, NODES, estimate_s=100)
    scheduler.schedule()
    assert len(scheduler.dry_run({"vcore": 8}, **BOB).victims) == 1


def test_a_task_that_keeps_apart_from_all_clears_the_node_with_the_fewest():
    scheduler, _ = cluster(nodes=NAMES[:1000])
    run_on(scheduler, (NAMES[:1000] * 8)[:-1], [{"vcore": f"{1000 - i % 7}m"} for i in range(7999)])
    answer = scheduler.dry_run({"vcore": 2}, constraints=yk.Constraints((Apart(OLD, NODE),)), **BOB)
    assert [victim.node for victim in answer.victims] == [NAMES[999]] * 7


def test_a_gang_that_spreads_evicts_just_the_tasks_that_it_keeps_apart_from():
    scheduler, _ = cluster(nodes=NAMES[:1600])
    run_on(scheduler, NAMES[:1600], {"vcore": 1})
    rules = yk.Constraints((Apart(OLD, NODE), Spread(OWN, "zone")))
    answer = scheduler.dry_run({"vcore": 3}, 1600, labels={"job": "new"}, constraints=rules, **BOB)
    assert len(answer.victims) == 800


def with_hopeless_gangs(kind, count, nodes):
    """Each wants whole nodes, and every node has a task that may not go."""
    scheduler, clock = cluster(kind, nodes)
    run_on(scheduler, nodes, {"vcore": 1}, "safe", "safe")
    run_on(scheduler, nodes * 2, {"vcore": 3})
    for number in range(count):
        submit(scheduler, f"g{number}", "b", {"vcore": f"{8000 - number}m"}, 2, 2, may_preempt=True)
    clock.advance(31)
    assert not scheduler.schedule().releases
    return scheduler, clock


def test_hopeless_gangs_try_again_in_few_steps():
    scheduler, clock = with_hopeless_gangs(yk.Scheduler, 50, NAMES)
    clock.advance(16)
    assert scheduler.schedule(max_steps=NODES).finished


def end_two_safe_tasks(scheduler):
    scheduler.release_many("safe", ["safe-5", "safe-7"])


def grow_two_nodes(scheduler):
    for name in (NAMES[5], NAMES[7]):
        scheduler.resize_node(name, {"vcore": 9, "gpu": 2})


@pytest.mark.parametrize("kind", [yk.Scheduler, Scanning])
@pytest.mark.parametrize("change", [end_two_safe_tasks, grow_two_nodes])
def test_a_hopeless_gang_evicts_once_that_would_help(kind, change):
    scheduler, clock = with_hopeless_gangs(kind, 1, NAMES[:100])
    change(scheduler)
    scheduler.schedule()
    clock.advance(16)
    assert sorted(victim.node for victim in scheduler.schedule().releases) == [NAMES[5]] * 2 + [NAMES[7]] * 2
