"""A question that would cost too much says which part it leaves out, and changes nothing."""

import pytest
from batch.jobs import Batch, backfilling, kinds
from engine.machine.copies import comparable
from support import queue

import yk
from yk.constraints import NODE, AnyOf, Apart, Match, OnNodes, Spread

SUE = {"queue": "root.a", "user": "sue"}
NODES, START = "whether the nodes would take it, or what they lack,", "when it should start"
RELEASES = "which other releases it waits for"
OWN = Match("job", "In", ("new",))


@pytest.mark.parametrize(
    ("sizes", "left_out"),
    [
        ([{"vcore": 3, "memory": 500 + i} for i in range(10)], []),
        ([{"vcore": 3}] * 6000, [START]),
        ([{"vcore": 3, "memory": 500 + i} for i in range(1000)], []),
    ],
)
def test_a_part_of_the_answer_that_is_past_the_budget_is_left_out_by_name(sizes, left_out):
    cluster, count = Batch(queue("a"), nodes={}), 10_000
    cluster.add_nodes([f"n{i}" for i in range(count)], [{"vcore": 4, "memory": 2000 + i} for i in range(count)])
    cluster.job("fill", *[1] * 4 * count, minimum=0, estimate_s=[1 + i % count for i in range(4 * count)])
    cluster.schedule()
    before = cluster.checkpoint()
    answer = cluster.dry_run(sizes, **SUE)
    assert left_out_of(answer) == left_out
    assert (answer.starts_now, answer.obstacles[0].kind) == (False, yk.ObstacleKind.NODES)
    assert (answer.expected_start_ns is None) == (START in left_out)
    assert cluster.checkpoint() == before


def left_out_of(answer):
    return [each.message.split(" is not known")[0] for each in answer.obstacles if each.kind == "unanswered"]


@pytest.mark.parametrize(("holds", "left_out"), [(1, []), (12, [NODES])])
def test_each_hold_costs_a_large_gang_a_search_of_its_budget(holds, left_out):
    holders = [queue(f"h{i}", properties={"yk.backfill": "easy"}) for i in range(holds)]
    cluster = Batch(queue("a"), *holders, nodes={})
    cluster.add_nodes([f"n{i}" for i in range(1000)], {"vcore": 8})
    cluster.add_nodes([f"large{i}" for i in range(holds)], {"vcore": 16})
    cluster.job("fill", *[8] * holds, minimum=0, node=[f"large{i}" for i in range(holds)], estimate_s=100)
    for i in range(holds):
        cluster.job(f"holder{i}", 16, queue=f"root.h{i}")
    cluster.schedule()
    answer = cluster.dry_run({"vcore": 1}, 8000 + 8 * holds, **SUE)
    assert not answer.starts_now
    assert [part for part in left_out_of(answer) if part == NODES] == left_out


def with_many_labelled_tasks():
    """Each of three jobs has a node. The first two leave one core free."""
    cluster = Batch(queue("a"), nodes={"n0": 8001, "n1": 8001, "n2": 8000})
    for number in range(3):
        labels = {"job": f"j{number}", "tier": "low"}
        cluster.job(f"j{number}", *[1] * 8000, minimum=0, node=f"n{number}", labels=labels)
    cluster.schedule()
    return cluster


def apart_from(label, value):
    return yk.Constraints((Apart(Match(label, "In", (value,)), NODE),))


@pytest.mark.parametrize(("job", "node"), [("j0", "n1"), ("j1", "n0")])
def test_a_rule_may_be_the_first_to_name_a_label_of_many_tasks(job, node):
    cluster = with_many_labelled_tasks()
    answer = cluster.dry_run({"vcore": 1}, constraints=apart_from("job", job), **SUE)
    assert (answer.starts_now, answer.nodes) == (True, (node,))
    cluster.audit()


def test_a_new_rule_that_counts_over_twenty_thousand_tasks_is_not_assessed_and_leaves_no_trace():
    cluster, rule = with_many_labelled_tasks(), apart_from("tier", "low")
    before = cluster.checkpoint()
    assert left_out_of(cluster.dry_run({"vcore": 1}, constraints=rule, **SUE)) == [NODES]
    assert cluster.checkpoint() == before

    cluster.job("real", 1, constraints=rule)
    assert not cluster.schedule().allocations
    cluster.audit()
    answer = cluster.dry_run({"vcore": 1}, constraints=rule, **SUE)
    assert (answer.starts_now, left_out_of(answer)) == (False, [])


@pytest.mark.parametrize("order", [1, -1])
def test_a_rule_that_is_not_assessed_keeps_no_task_away_afterwards(order):
    cluster = Batch(queue("a"), nodes={"n0": 12_000})
    cluster.job("many", *[1] * 12_000, minimum=0, node="n0", labels={"tier": "low"})
    cluster.job("waiting", 1, labels={"tier": "low", "job": "waiting"})
    cluster.schedule()
    rules = [apart_from("tier", "low"), apart_from("job", "waiting")][::order]
    assert left_out_of(cluster.dry_run([{"vcore": 1}] * 2, constraints=rules, **SUE)) == [NODES]
    cluster.audit()
    cluster.add_node("n1", {"vcore": 1})
    assert cluster.schedule().allocations.column("key") == ["waiting-0"]


@pytest.mark.parametrize(("count", "kinds"), [(10_000, []), (10_001, [yk.ObstacleKind.UNANSWERED])])
def test_a_job_of_over_ten_thousand_tasks_is_not_assessed(count, kinds):
    cluster = Batch(queue("a"))
    cluster.add_node("large", {"vcore": 20_000})
    answer = cluster.dry_run({"vcore": 1}, count, **SUE)
    assert ([each.kind for each in answer.obstacles], answer.starts_now) == (kinds, not kinds)


def test_a_job_that_is_too_large_to_assess_still_hears_of_its_quota():
    cluster = Batch(queue("a", maximum=12_000))
    cluster.add_node("large", {"vcore": 20_000})
    assert str(cluster.dry_run({"vcore": 1}, 12_000, **SUE)).startswith("It might wait")
    assert str(cluster.dry_run({"vcore": 1}, 12_001, **SUE)).startswith("It would wait")


def zoned_cluster(nodes=4000):
    cluster = Batch(queue("a", maximum=10**5), nodes={})
    cluster.add_nodes([f"n{i}" for i in range(nodes)], {"vcore": 4}, labels=[{"zone": "z"}] * nodes)
    return cluster


def a_selector_each(count):
    return {"count": count, "node_selector": [{"zone": ["z", f"other{i}"]} for i in range(count)]}


def many_spreads(count):
    return {"count": 1, "constraints": yk.Constraints(tuple(Spread(OWN, f"label{i}") for i in range(count)))}


def a_long_filter(count):
    tests = AnyOf((*(Match(f"label{i}", "Exists") for i in range(count)), Match("zone", "Exists")))
    return {"count": 1, "constraints": yk.Constraints((OnNodes(tests),))}


@pytest.mark.parametrize(("job", "too_many"), [(a_selector_each, 400), (many_spreads, 300), (a_long_filter, 1000)])
def test_a_dry_run_does_not_look_at_every_node_for_each_of_many_new_selectors_or_rules(job, too_many):
    cluster = zoned_cluster()
    before = cluster.checkpoint()
    assert left_out_of(cluster.dry_run({"vcore": 1}, **job(4), **SUE)) == []
    assert left_out_of(cluster.dry_run({"vcore": 1}, **job(too_many), **SUE)) == [NODES]
    assert cluster.checkpoint() == before


def test_a_job_that_was_too_costly_to_build_hears_of_its_quota_and_starts_once_it_is_submitted():
    cluster, job = zoned_cluster(), a_selector_each(400)
    answer = cluster.dry_run({"vcore": 251}, **job, **SUE)
    assert kinds(answer.obstacles) == ["queue_maximum", "unanswered"]
    assert answer.changes[0].resources == {"vcore": 400 * 251}
    cluster.job("real", *[1] * job.pop("count"), **job)
    assert len(cluster.schedule().allocations) == 400
    cluster.audit()


HOSTS = {"host": [f"n{i}" for i in range(1000)]}
SPREADS = yk.Constraints((Spread(OWN, "zone"), Spread(OWN, NODE)))


@pytest.mark.parametrize(
    ("nodes", "sizes", "options"),
    [
        (1000, [1] * 512, {"node_selector": HOSTS}),
        (4000, [1, 2] * 3500, {}),
        (1000, [1] * 1000, {"constraints": a_long_filter(200)["constraints"]}),
        (50_000, [1], {"node_selector": {"os": "linux"}, "constraints": SPREADS}),
    ],
)
def test_what_the_tasks_of_a_dry_run_share_is_paid_for_once(nodes, sizes, options):
    cluster, names = Batch(queue("a"), nodes={}), [f"n{i}" for i in range(nodes)]
    labels = [{"os": "linux", "zone": f"z{i % 3}", "host": name} for i, name in enumerate(names)]
    cluster.add_nodes(names, {"vcore": 4}, labels=labels)
    assert cluster.dry_run([{"vcore": size} for size in sizes], labels={"job": "new"}, **options, **SUE).starts_now


def test_each_task_of_a_dry_run_may_be_the_first_to_name_a_label():
    rules = [apart_from(label, "none") for label in ("role", "team", "shard")]
    assert with_many_labelled_tasks().dry_run([{"vcore": 0.5}] * 3, constraints=rules, **SUE).starts_now


def evicting(members):
    cluster = Batch(queue("a"), queue("b", guaranteed=members), nodes={})
    names = [f"n{i}" for i in range(members)]
    cluster.add_nodes(names, {"vcore": 1})
    cluster.job("old", *[1] * members, minimum=0, node=names)
    rules = {"labels": {"job": "new"}, "constraints": yk.Constraints((Apart(OWN, NODE),))}
    cluster.job("new", *[1] * members, queue="root.b", may_preempt=True, **rules)
    cluster.schedule()
    cluster.clock.advance(31)
    assert len(cluster.schedule().releases) == members
    return cluster


@pytest.mark.parametrize(("victims", "left_out"), [(2000, []), (2001, [RELEASES])])
def test_two_thousand_awaited_releases_are_listed_and_the_rest_once_those_are_confirmed(victims, left_out):
    cluster = evicting(victims)
    answer = cluster.explain("new", "new-0")
    assert (kinds(answer.changes), left_out_of(answer)) == (["confirm"] * 2000, left_out)
    cluster.confirm_many("old", [change.key for change in answer.changes])
    assert len(cluster.schedule().allocations) == (0 if left_out else victims)
    assert len(cluster.explain("new", "new-0").changes) == victims - 2000


@pytest.mark.parametrize(("members", "left_out"), [(3000, []), (10_001, [START])])
def test_no_start_is_worked_out_behind_a_gang_that_is_too_large_to_assess(members, left_out):
    cluster = Batch(backfilling("a", "easy"), nodes={"n0": members})
    cluster.job("old", members, minimum=0, estimate_s=100)
    cluster.job("gang", *[1] * members, estimate_s=100)
    cluster.schedule()
    answer = cluster.dry_run({"vcore": members}, estimate_s=500, **SUE)
    assert (left_out_of(answer), answer.expected_start_ns is None) == (left_out, bool(left_out))


def test_rivals_that_are_too_many_to_look_at_all_count():
    cluster = Batch(queue("a"), queue("b", maximum=1), nodes={"n0": 2})
    cluster.job("old", 2, minimum=0)
    cluster.job("small", 1, minimum=0)
    cluster.app("large", "root.b", "sue")
    for asks, rivals in [(range(10), 0), (range(10, 200_001), 200_001)]:
        cluster.add_asks("large", [f"k{i}" for i in asks], {"vcore": 64})
        cluster.schedule()
        assert cluster.explain("small", "small-0").rivals == rivals


def test_a_snapshot_of_a_large_application_has_its_asks_as_they_arrived_and_nothing_else():
    cluster = Batch(queue("a"), nodes={"n0": 100})
    cluster.job("gone", *[1] * 50, minimum=0)
    cluster.job("other", 1, 1, minimum=0)
    cluster.job("large", *[1] * 20_000, minimum=0)
    cluster.remove_application("gone")
    cluster.schedule()
    cluster.add_asks("large", [f"late-{i}" for i in range(50)], {"vcore": 1})
    cluster.clock.advance(1)
    now_ns, nodes, queues, apps, asks, reservations, usage = comparable(cluster.snapshot(app="large"))
    whole = comparable(cluster.snapshot())
    assert (now_ns, nodes, queues, reservations, usage) == (whole[0], [], whole[2], whole[5], [])
    assert apps == [app for app in whole[3] if app.name == "large"]
    assert list(asks) == sorted(
        (ask for ask in whole[4] if ask.app == "large"),
        key=lambda ask: (ask.key.startswith("late"), int(ask.key.partition("-")[2])),
    )


def test_a_task_that_could_never_fit_has_no_start_however_many_others_will_end():
    cluster = Batch(queue("a"), nodes={"n0": 25_000})
    cluster.job("old", *[1] * 25_000, minimum=0, estimate_s=[*range(1, 25_001)])
    cluster.schedule()
    assert left_out_of(cluster.dry_run({"vcore": 25_000}, **SUE)) == [START]
    answer = cluster.dry_run({"vcore": 25_001}, **SUE)
    assert (left_out_of(answer), answer.expected_start_ns) == ([], None)
