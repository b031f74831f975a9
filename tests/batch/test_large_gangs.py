"""Gangs so large, or so varied, that a look at every node for each member would stop the scheduler."""

from collections import Counter

import pytest
from support import Scanning, config, placements, queue

import yk
from yk.constraints import NODE, Apart, Match, OnNodes, Prefer, Spread, Together

NODES, MEMBERS, ZONES = 2400, 2400, 4
NAMES = [f"n{i:04}" for i in range(NODES)]
PLACES = {name: {"zone": f"z{i * ZONES // NODES}", "rack": f"r{i // 8}", "host": name} for i, name in enumerate(NAMES)}
OWN = Match("job", "In", ("gang",))
UNEQUAL = [{"vcore": 2, "memory": 1 + i} for i in range(MEMBERS)]


def large_cluster(policy="yunikorn", kind=yk.Scheduler):
    queues = queue("a", properties={"yk.backfill": "easy"}), queue("b", guaranteed=4 * MEMBERS)
    root = {"properties": {"yk.policy": policy, "yk.topology": "rack"}}
    clock = yk.ManualClock()
    scheduler = kind(config(*queues, root=root), clock=clock, strict=True)
    scheduler.add_nodes(NAMES, {"vcore": 8, "memory": 10**6}, labels=list(PLACES.values()))
    return scheduler, clock


def ruled(*rules):
    return {"labels": {"job": "gang"}, "constraints": yk.Constraints(rules)}


def submit(scheduler, sizes=UNEQUAL, name="gang", queue="root.a", whole=True, level=None, **options):
    scheduler.add_application(name, queue=queue, user="sue", min_members=len(sizes) * whole, preferred_topology=level)
    assert not scheduler.add_asks(name, [f"{name}-{i}" for i in range(len(sizes))], sizes, **options)


def fill(scheduler, **options):
    """Two tasks fill each node. Those of the node at a position end after as many seconds, and one more."""
    submit(
        scheduler, [{"vcore": 4}] * 2 * NODES, "fill", node=NAMES * 2, estimate_s=[*range(1, NODES + 1)] * 2, **options
    )
    scheduler.schedule()


def by_label(nodes, label):
    return Counter(PLACES[node][label] for node in nodes)


def is_even_over(label, domains):
    return lambda nodes: sorted(by_label(nodes, label).values()) == [MEMBERS // domains] * domains


PINS = NAMES[1::2][::-1] + NAMES[::2]
# What the members are given, and a test of their nodes.
KINDS = {
    "plain": ({}, lambda nodes: len(nodes) == MEMBERS),
    "zones": (ruled(Spread(OWN, "zone")), is_even_over("zone", ZONES)),
    "racks": (ruled(Spread(OWN, "rack")), is_even_over("rack", NODES // 8)),
    "apart": (ruled(Apart(OWN, NODE)), is_even_over("host", NODES)),
    "together": (ruled(Together(OWN, ("zone",))), lambda nodes: list(by_label(nodes, "zone").values()) == [MEMBERS]),
    "selected": ({"node_selector": [{"host": name} for name in PINS]}, lambda nodes: nodes == PINS),
    "required": ({"required_node": PINS}, lambda nodes: nodes == PINS),
}


def nodes_of(decisions):
    started = placements(decisions)
    return [started[f"gang-{i}"] for i in range(MEMBERS)]


@pytest.mark.parametrize("kind", KINDS)
def test_unequal_members_start_where_their_rules_allow_as_they_do_by_scanning(kind):
    options, is_right = KINDS[kind]
    outcomes = []
    for scheduler, _ in (large_cluster(), large_cluster(kind=Scanning)):
        submit(scheduler, **options)
        outcomes.append(nodes_of(scheduler.schedule()))
        scheduler.audit()
    assert is_right(outcomes[0])
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize("kind", KINDS)
def test_unequal_members_start_in_the_room_that_was_held_for_them(kind):
    options, is_right = KINDS[kind]
    scheduler, clock = large_cluster("native")
    fill(scheduler, whole=False)
    submit(scheduler, **options)
    assert not scheduler.schedule().allocations
    held = {each.node for each in scheduler.reservations()}
    clock.advance(NODES)
    scheduler.release_many("fill", [f"fill-{i}" for i, node in enumerate(NAMES * 2) if node in held])
    assert is_right(nodes_of(scheduler.schedule()))
    scheduler.audit()


def test_unequal_members_are_held_no_more_nodes_than_they_need_and_those_free_first():
    scheduler, _ = large_cluster("native")
    fill(scheduler, whole=False)
    submit(scheduler)
    scheduler.schedule()
    assert {each.node for each in scheduler.reservations()} == set(NAMES[: MEMBERS // 4])


@pytest.mark.parametrize("policy", ["yunikorn", "native"])
@pytest.mark.parametrize("kind", KINDS)
def test_unequal_members_evict_only_on_the_nodes_that_they_take(kind, policy):
    options, is_right = KINDS[kind]
    scheduler, clock = large_cluster(policy)
    fill(scheduler, whole=False)
    submit(scheduler, queue="root.b", may_preempt=True, **options)
    clock.advance(31)
    victims = scheduler.schedule().releases
    scheduler.confirm_many("fill", victims.column("key"))
    nodes = nodes_of(scheduler.schedule())
    assert is_right(nodes)
    assert Counter(victims.column("node")) == {node: (count + 1) // 2 for node, count in Counter(nodes).items()}
    scheduler.audit()


@pytest.mark.parametrize("sizes", [UNEQUAL, UNEQUAL[:1] * MEMBERS], ids=["unequal", "equal"])
def test_a_large_gang_still_heeds_a_wish_for_some_nodes(sizes):
    scheduler, _ = large_cluster()
    submit(
        scheduler,
        sizes,
        **ruled(Apart(Match("job", "In", ("other",)), NODE), Prefer(OnNodes(Match("zone", "In", ("z2",))))),
    )
    assert by_label(nodes_of(scheduler.schedule()), "zone") == {"z2": MEMBERS}


def test_a_large_gang_still_heeds_a_wish_to_be_apart():
    scheduler, _ = large_cluster()
    submit(scheduler, UNEQUAL[:1] * MEMBERS, **ruled(Prefer(Apart(OWN, "rack"))))
    assert is_even_over("rack", NODES // 8)(nodes_of(scheduler.schedule()))


def test_unequal_members_that_prefer_a_rack_take_the_fewest():
    scheduler, _ = large_cluster()
    submit(scheduler, level="rack")
    assert len(by_label(nodes_of(scheduler.schedule()), "rack")) == MEMBERS // 4 // 8


@pytest.mark.parametrize("rule", [Spread(OWN, "zone"), Prefer(Spread(OWN, "zone")), Prefer(Apart(OWN, "zone"))])
def test_single_tasks_spread_over_zones_that_come_and_go_as_they_do_by_scanning(rule):
    outcomes = []
    for scheduler, _ in (large_cluster(), large_cluster(kind=Scanning)):
        submit(scheduler, UNEQUAL[:1] * 40, "first", whole=False, **ruled(rule))
        first = placements(scheduler.schedule())
        scheduler.add_node("new", {"vcore": 100, "memory": 100}, labels={"zone": "z9"})
        submit(scheduler, UNEQUAL[:1] * 15, "second", whole=False, **ruled(rule))
        second = placements(scheduler.schedule())
        scheduler.remove_node("new")
        submit(scheduler, UNEQUAL[:1] * 4, "third", whole=False, **ruled(rule))
        outcomes.append((first, second, placements(scheduler.schedule())))
        scheduler.audit()
    first, second, third = outcomes[0]
    assert sorted(by_label(first.values(), "zone").values()) == [10] * ZONES
    assert Counter(second.values())["new"] == 11
    assert sorted(by_label(third.values(), "zone").values()) == [1] * ZONES
    assert outcomes[0] == outcomes[1]


def test_a_selector_that_loses_most_of_its_nodes_still_finds_the_rest():
    scheduler, _ = large_cluster()
    submit(scheduler, [{"vcore": 8}] * 700, whole=False, node_selector={"zone": "z0"})
    for name in NAMES[3 : NODES // ZONES]:
        scheduler.remove_node(name)
    assert scheduler.schedule().allocations.column("node") == NAMES[:3]


def test_of_two_large_gangs_the_one_that_did_not_ask_to_be_spared_is_evicted():
    scheduler, clock = large_cluster("native")
    for name, nodes, preemptible in [("spared", NAMES[:1000], False), ("larger", NAMES[1000:], True)]:
        submit(scheduler, [{"vcore": 8}] * len(nodes), name, node=nodes, preemptible=preemptible)
    submit(scheduler, [{"vcore": 8}], queue="root.b", may_preempt=True)
    clock.advance(31)
    assert Counter(scheduler.schedule().releases.column("app")) == {"larger": NODES - 1000}


@pytest.mark.parametrize("policy", ["yunikorn", "native"])
def test_one_step_tries_one_gang_that_finds_no_victims_not_all_of_them(policy):
    scheduler, clock = large_cluster(policy)
    fill(scheduler, whole=False, required_node=NAMES * 2)
    for i in range(20):
        submit(scheduler, UNEQUAL[:2], f"gang{i}", "root.b", may_preempt=True)
    scheduler.schedule()
    clock.advance(31)
    calls = next(count for count in range(1, 100) if scheduler.schedule(max_steps=1).finished)
    assert calls >= 20
    scheduler.audit()


def test_members_that_require_nodes_zone_by_zone_still_spread():
    scheduler, _ = large_cluster()
    pins = [NAMES[zone * NODES // ZONES + i] for zone in range(ZONES) for i in range(40)]
    submit(scheduler, UNEQUAL[:1] * len(pins), required_node=pins, **ruled(Spread(OWN, "zone")))
    assert sorted(scheduler.schedule().allocations.column("node")) == pins


def test_a_gang_starts_though_every_four_members_have_a_spread_of_their_own():
    scheduler, _ = large_cluster()
    parts = [str(i // ZONES) for i in range(MEMBERS)]
    rules = [yk.Constraints((Spread(Match("part", "In", (part,)), "zone"),)) for part in parts]
    submit(scheduler, UNEQUAL[:1] * MEMBERS, labels=[{"part": part} for part in parts], constraints=rules)
    zones = [PLACES[node]["zone"] for node in nodes_of(scheduler.schedule())]
    assert len(set(zip(parts, zones, strict=True))) == MEMBERS


def test_members_that_take_turns_to_need_other_hardware_start():
    scheduler, _ = large_cluster()
    for kind in ("fpga", "gpu"):
        scheduler.add_nodes([f"{kind}{i}" for i in range(MEMBERS // 2)], {"vcore": 8, "memory": 10**6, kind: 1})
    sizes = [size | {"gpu" if i % 2 else "fpga": 1} for i, size in enumerate(UNEQUAL)]
    submit(scheduler, sizes, **ruled(Apart(OWN, NODE)))
    assert len(set(nodes_of(scheduler.schedule()))) == MEMBERS


def test_members_with_many_wide_selectors_evict():
    scheduler, clock = large_cluster()
    fill(scheduler, whole=False)
    racks = [[f"r{(i + step) % (NODES // 8)}" for step in range(40)] for i in range(100)]
    submit(scheduler, UNEQUAL[:100], queue="root.b", may_preempt=True, node_selector=[{"rack": each} for each in racks])
    clock.advance(31)
    scheduler.confirm_many("fill", scheduler.schedule().releases.column("key"))
    assert len(scheduler.schedule().allocations) == 100


@pytest.mark.parametrize("policy", ["yunikorn", "native"])
def test_a_gang_is_evicted_though_two_larger_ones_were_tried_in_vain_on_each_of_their_nodes(policy):
    queues = queue("a", guaranteed=4000), queue("b", guaranteed=8), queue("c")
    clock = yk.ManualClock()
    scheduler = yk.Scheduler(config(*queues, root={"properties": {"yk.policy": policy}}), clock=clock, strict=True)
    scheduler.add_nodes(NAMES[:1020], {"vcore": 8})
    for name in ("x", "y"):
        submit(scheduler, [{"vcore": 4}] * 1000, name, node=NAMES[:1000])
    submit(scheduler, [{"vcore": 8}] * 20, "z", "root.c", node=NAMES[1000:1020], preemptible=False)
    submit(scheduler, [{"vcore": 8}], queue="root.b", whole=False, may_preempt=True)
    clock.advance(31)
    assert Counter(scheduler.schedule().releases.column("app")) == {"z": 20}
