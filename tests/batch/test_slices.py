"""A long plan takes several steps. Whatever comes between them, what is carried out is right at that time."""

import random
from collections import Counter
from itertools import count

import pytest
from support import Scanning, config, queue, thinly_sliced

import yk
from yk.constraints import NODE, Apart, Match, Spread, Together

NODES, MEMBERS = 240, 12
OWN, OLD = Match("job", "In", ("gang",)), Match("job", "In", ("old",))
Sliced = thinly_sliced()


def node_names(nodes):
    return [f"n{i:05}" for i in range(nodes)]


def full_cluster(kind=Sliced, policy="native", nodes=NODES, kept=None, **options):
    """Two tasks of `a` fill each node. `b` is owed room, and `h` holds it."""
    queues = (
        queue("a", guaranteed=kept),
        queue("b", guaranteed=8 * nodes),
        queue("h", properties={"yk.backfill": "easy"}),
    )
    root = {"properties": {"yk.policy": policy, "yk.topology": "rack", "yk.devices": "gpu"}}
    clock, names = yk.ManualClock(), node_names(nodes)
    scheduler = kind(config(*queues, root=root), clock=clock, strict=True)
    labels = [{"zone": f"z{i * 3 // nodes}", "rack": f"r{i // 12}"} for i in range(nodes)]
    scheduler.add_nodes(names, {"vcore": 8, "memory": 10**6, "gpu": 2}, labels=labels)
    scheduler.add_application("old", queue="root.a", user="sue")
    keys = [f"{name}-{half}" for half in "ab" for name in names]
    scheduler.add_asks("old", keys, {"vcore": 4, "gpu": 1}, node=names * 2, labels={"job": "old"}, **options)
    scheduler.schedule()
    return scheduler, clock


def submit(scheduler, sizes, leaf="b", rules=(), level=None):
    scheduler.add_application("gang", queue=f"root.{leaf}", user="bob", min_members=len(sizes), required_topology=level)
    options = {"labels": {"job": "gang"}, "constraints": yk.Constraints(rules), "may_preempt": leaf == "b"}
    assert not scheduler.add_asks("gang", [f"g{i}" for i in range(len(sizes))], sizes, **options)


def about_to_evict(kind=Sliced, sizes=({"vcore": 8},) * MEMBERS, rules=(), level=None, **options):
    scheduler, clock = full_cluster(kind, **options)
    submit(scheduler, list(sizes), rules=rules, level=level)
    scheduler.schedule()
    clock.advance(31)
    return scheduler, clock


def step_until_it_evicts(scheduler, between=lambda: None):
    """Returns the victims, and the number of steps."""
    for steps in range(1, 20_000):
        decided = scheduler.schedule(max_steps=1)
        victims = [release for release in decided.releases if release.needs_confirmation]
        if victims or decided.finished:
            return victims, steps
        between()
    raise AssertionError("the plan never ends")


def half_planned(**options):
    """The last steps each give one member its seat."""
    _, steps = step_until_it_evicts(about_to_evict(**options)[0])
    scheduler, clock = about_to_evict(**options)
    for _ in range(steps - MEMBERS // 2):
        decided = scheduler.schedule(max_steps=1)
        assert (decided.releases, decided.finished) == ([], False)
    return scheduler, clock


def nodes_of_the_gang(scheduler, victims):
    scheduler.confirm_many("old", [victim.key for victim in victims])
    nodes = scheduler.schedule().allocations.column("node")
    scheduler.audit()
    return sorted(nodes)


UNEQUAL = [{"vcore": 3 + i % 5, "memory": 1 + i} for i in range(MEMBERS)]
GANGS = {
    "equal": {},
    "unequal": {"sizes": UNEQUAL},
    "shares of GPUs": {"sizes": [{"vcore": 1, "gpu": 0.5}] * MEMBERS},
    "spread": {"sizes": UNEQUAL, "rules": (Spread(OWN, "zone"),)},
    "apart from the victims": {"sizes": UNEQUAL, "rules": (Apart(OLD, NODE),)},
    "together": {"rules": (Together(OWN, ("rack",)),)},
    "in one rack": {"level": "rack"},
}


@pytest.mark.parametrize("policy", ["yunikorn", "native"])
@pytest.mark.parametrize("gang", GANGS)
def test_slices_choose_the_victims_that_one_step_would(gang, policy):
    whole, sliced = (about_to_evict(kind, policy=policy, **GANGS[gang])[0] for kind in (yk.Scheduler, Sliced))
    (victims, few_steps), (same, many_steps) = step_until_it_evicts(whole), step_until_it_evicts(sliced)
    assert victims == same != []
    assert many_steps >= few_steps + MEMBERS
    assert nodes_of_the_gang(sliced, same) == nodes_of_the_gang(whole, victims)


def test_a_large_gang_is_planned_in_several_steps():
    members = 9000
    scheduler, _ = about_to_evict(yk.Scheduler, [{"vcore": 8}] * members, nodes=members, policy="yunikorn")
    victims, steps = step_until_it_evicts(scheduler)
    assert (len(victims), steps > 1) == (2 * members, True)
    assert nodes_of_the_gang(scheduler, victims) == node_names(members)


def test_a_lone_ask_evicts_in_slices_those_that_it_would_in_one_step():
    whole, sliced = (about_to_evict(kind, [{"vcore": 8}])[0] for kind in (yk.Scheduler, Sliced))
    (victims, few_steps), (same, many_steps) = step_until_it_evicts(whole), step_until_it_evicts(sliced)
    assert (victims, len(victims), many_steps > few_steps) == (same, 2, True)


def test_a_search_that_fails_on_every_node_goes_on_where_it_stood():
    """Its rivals are on the other nodes of each rack too."""
    scheduler, _ = about_to_evict(rules=(Apart(OLD, "rack"),))
    victims, steps = step_until_it_evicts(scheduler)
    assert victims == []
    assert NODES < steps < 3 * NODES


def test_a_victim_that_ends_meanwhile_is_not_evicted_and_its_room_is_used():
    scheduler, _ = half_planned()
    scheduler.release("old", "n00000-a")
    victims, _ = step_until_it_evicts(scheduler)
    assert len(victims) == 2 * MEMBERS - 1
    assert nodes_of_the_gang(scheduler, victims) == node_names(MEMBERS)


def replace_a_task_by_a_foreign_one(scheduler):
    scheduler.release("old", "n00000-a")
    scheduler.add_foreign("daemon", "n00000", {"vcore": 1})


@pytest.mark.parametrize(
    "change",
    [
        lambda scheduler: scheduler.remove_node("n00000"),
        lambda scheduler: scheduler.drain_node("n00000"),
        lambda scheduler: scheduler.resize_node("n00000", {"vcore": 7, "gpu": 2}),
        replace_a_task_by_a_foreign_one,
    ],
    ids=["removed", "drained", "shrunk", "taken"],
)
def test_nobody_is_evicted_from_a_node_that_no_longer_suits(change):
    scheduler, _ = half_planned()
    change(scheduler)
    victims, _ = step_until_it_evicts(scheduler)
    assert Counter(victim.node for victim in victims) == dict.fromkeys(node_names(MEMBERS + 1)[1:], 2)
    assert nodes_of_the_gang(scheduler, victims) == node_names(MEMBERS + 1)[1:]


def test_room_that_is_freed_meanwhile_saves_victims_that_were_chosen():
    scheduler, _ = half_planned()
    scheduler.release_many("old", [f"{name}-{half}" for name in node_names(NODES)[1 - MEMBERS :] for half in "ab"])
    victims, _ = step_until_it_evicts(scheduler)
    assert len(victims) == 2
    assert len(nodes_of_the_gang(scheduler, victims)) == MEMBERS


def test_a_disruption_budget_that_is_set_meanwhile_saves_its_task():
    scheduler, _ = half_planned()
    scheduler.constrain("old", "n00000-a", labels={"job": "db"})
    scheduler.set_disruption_budget("db", Match("job", "In", ("db",)), 0)
    assert {victim.node for victim in step_until_it_evicts(scheduler)[0]} == set(node_names(MEMBERS + 1)[1:])


def test_nobody_is_evicted_once_the_borrower_is_back_within_its_guarantee():
    scheduler, _ = half_planned(kept=8 * (NODES - MEMBERS))
    scheduler.release_many("old", [f"{name}-a" for name in node_names(NODES)[-2 * MEMBERS :]])
    assert step_until_it_evicts(scheduler)[0] == []


@pytest.mark.parametrize(
    "change",
    [
        lambda scheduler: scheduler.release("gang", "g0"),
        lambda scheduler: scheduler.pause_application("gang"),
        lambda scheduler: scheduler.remove_application("gang"),
    ],
    ids=["a member goes", "paused", "removed"],
)
def test_nobody_is_evicted_for_a_gang_that_can_no_longer_start(change):
    scheduler, clock = half_planned()
    change(scheduler)
    restored = Sliced.restore(scheduler.checkpoint(), clock=clock, strict=True)
    assert step_until_it_evicts(scheduler)[0] == step_until_it_evicts(restored)[0] == []


def test_a_plan_ends_though_a_node_goes_after_every_step():
    scheduler, _ = about_to_evict()
    last_first = reversed(node_names(NODES))
    victims, _ = step_until_it_evicts(scheduler, lambda: scheduler.remove_node(next(last_first)))
    assert nodes_of_the_gang(scheduler, victims) == node_names(MEMBERS)


def test_a_plan_that_turns_to_its_own_queue_ends_though_nodes_keep_going():
    """The borrowers' nodes would do for each of its sizes, and not for all together."""
    own = queue("b", guaranteed=10_000, properties={"yk.preemption.within": "priority"})
    clock, names = yk.ManualClock(), node_names(200)
    scheduler = Sliced(config(queue("a"), own, root={"properties": {"yk.policy": "native"}}), clock=clock, strict=True)
    scheduler.add_nodes(names, {"vcore": 8})
    scheduler.add_nodes([f"idle{i}" for i in range(1000)], {"memory": 1})
    for app, leaf, nodes in ("old", "root.a", names[:20]), ("low", "root.b", names[20:]):
        scheduler.add_application(app, queue=leaf, user="sue")
        scheduler.add_asks(app, nodes, {"vcore": 8}, node=nodes, priority=-1)
    submit(scheduler, [{"vcore": 8 - i % 3} for i in range(60)])
    scheduler.schedule()
    clock.advance(31)
    idle = count()
    assert len(step_until_it_evicts(scheduler, lambda: scheduler.remove_node(f"idle{next(idle)}"))[0]) == 60


def test_a_zone_is_tried_though_it_has_the_first_and_last_node_of_a_rack_that_failed():
    clock = yk.ManualClock()
    root = {"properties": {"yk.policy": "native", "yk.topology": "rack"}}
    scheduler = yk.Scheduler(config(queue("a"), queue("b", guaranteed=100), root=root), clock=clock, strict=True)
    scheduler.add_nodes(["n0", "n1", "n2"], {"vcore": 8}, labels=[{"rack": "r", "zone": zone} for zone in "ABA"])
    scheduler.add_application("old", queue="root.a", user="sue")
    scheduler.add_ask("old", "cheapest", {"vcore": 8}, node="n1")
    scheduler.add_asks("old", list("abcd"), {"vcore": 4}, node=["n0", "n2"] * 2)
    submit(scheduler, [{"vcore": 8}, {"vcore": 7}], rules=(Together(OWN, ("zone",)),), level="rack")
    clock.advance(31)
    assert sorted(scheduler.schedule().releases.column("key")) == list("abcd")


def test_a_restart_makes_the_same_slices_though_a_task_that_has_gone_loosens_the_bounds():
    scheduler, clock = full_cluster(yk.Scheduler, "yunikorn", nodes=20_000)
    scheduler.add_node("large", {"vcore": 64})
    scheduler.add_ask("old", "large", {"vcore": 64}, priority=-5, node="large")
    scheduler.remove_node("large")
    submit(scheduler, [{"vcore": 8}] * 18_000)
    scheduler.schedule()
    clock.advance(31)
    restored = yk.Scheduler.restore(scheduler.checkpoint(), clock=clock, strict=True)
    assert step_until_it_evicts(restored) == step_until_it_evicts(scheduler)


def test_a_restart_goes_on_where_the_plan_stood():
    scheduler, clock = half_planned()
    scheduler.release("old", "n00000-a")
    scheduler.schedule(max_steps=0)
    restored = Sliced.restore(scheduler.checkpoint(), clock=clock, strict=True)
    assert step_until_it_evicts(restored) == step_until_it_evicts(scheduler)


def test_a_question_between_two_slices_sees_the_whole_plan_and_leaves_it_alone():
    asked, left_alone = half_planned()[0], half_planned()[0]
    answer = asked.dry_run({"vcore": 8}, MEMBERS, queue="root.b", user="bob", may_preempt=True)
    assert len(answer.victims) == 2 * MEMBERS
    assert step_until_it_evicts(asked) == step_until_it_evicts(left_alone)


def test_a_plan_that_fails_for_want_of_what_came_between_its_slices_is_tried_again():
    scheduler, clock = full_cluster(nodes=24)
    for app in ("first", "second"):
        scheduler.add_application(app, queue="root.b", user="bob")
    scheduler.add_ask("first", "k", {"vcore": 8})
    scheduler.add_ask("second", "k", {"vcore": 8}, may_preempt=True, constraints=yk.Constraints((Apart(OLD, "rack"),)))
    for seconds in (5, 26):
        scheduler.schedule()
        clock.advance(seconds)
    assert not any(scheduler.schedule(max_steps=1).finished for _ in range(8))
    scheduler.add_node("new", {"vcore": 8}, labels={"rack": "lonely"})
    scheduler.add_ask("old", "late", {"vcore": 8}, node="new", labels={"job": "old"})
    victims = scheduler.schedule().releases.column("key")
    clock.advance(20)
    assert victims + scheduler.schedule().releases.column("key") == ["late"]


def about_to_hold(kind):
    """Each node has room after a second or so, but the gang keeps apart from the tasks that then go on."""
    nodes = 3000
    ends = [1 + i / nodes for i in range(nodes)] + [100 + i for i in range(nodes)]
    scheduler, clock = full_cluster(kind, nodes=nodes, estimate_s=ends)
    submit(scheduler, [{"vcore": 4}] * MEMBERS, "h", (Apart(OLD, NODE),))
    return scheduler, clock


def held_nodes(scheduler):
    return sorted(scheduler.reservations().column("node"))


@pytest.mark.parametrize("kind", [yk.Scheduler, Scanning])
def test_a_hold_in_slices_keeps_the_nodes_that_one_step_would(kind):
    whole, sliced = about_to_hold(kind)[0], about_to_hold(thinly_sliced(kind))[0]
    assert step_until_it_evicts(sliced, sliced.reservations)[1] > step_until_it_evicts(whole)[1] + 10
    assert held_nodes(sliced) == held_nodes(whole) != []


def test_tasks_that_end_between_two_slices_do_not_put_the_hold_off():
    early, late = about_to_hold(Sliced)[0], about_to_hold(Sliced)[0]
    assert not any(late.schedule(max_steps=1).finished for _ in range(45))
    for scheduler in (early, late):
        scheduler.release_many("old", [f"{name}-a" for name in node_names(3000)])
        scheduler.schedule()
    assert held_nodes(late) == held_nodes(early) != []


def test_a_restart_goes_on_where_the_forecast_stood():
    scheduler, clock = about_to_hold(Sliced)
    assert not any(scheduler.schedule(max_steps=1).finished for _ in range(8))
    restored = Sliced.restore(scheduler.checkpoint(), clock=clock, strict=True)
    assert step_until_it_evicts(restored) == step_until_it_evicts(scheduler)
    assert held_nodes(restored) == held_nodes(scheduler) != []


def test_a_gang_evicts_scattered_gangs_though_their_tasks_keep_ending():
    scheduler, clock = full_cluster(yk.Scheduler, nodes=8000)
    scheduler.remove_application("old")
    rng, homes = random.Random(1), node_names(8000) * 8
    rng.shuffle(homes)
    for number in range(64):
        scheduler.add_application(f"v{number}", queue="root.a", user="sue", min_members=1000)
        scheduler.add_asks(f"v{number}", [f"t{i}" for i in range(1000)], {"vcore": 1}, node=homes[number::64])
    submit(scheduler, [{"vcore": 4}] * 4000)
    clock.advance(31)
    victims, steps = step_until_it_evicts(scheduler, lambda: scheduler.release("v0", f"t{rng.randrange(1000)}"))
    assert steps > 1
    scheduler.confirm_many([victim.app for victim in victims], [victim.key for victim in victims])
    assert scheduler.schedule().allocations.column("app") == ["gang"] * 4000
