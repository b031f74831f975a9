"""Parked work is looked at again after each change that bears on it."""

from support import Cluster, config, queue, releases

import yk
from yk.constraints import NODE, Match, OnNodes, Together

EASY = {"yk.backfill": "easy"}


def test_a_gang_that_is_short_of_nodes_loses_its_hold_when_the_company_that_it_needs_leaves():
    scheduler = yk.Scheduler(config(queue("q", properties=EASY)), clock=yk.ManualClock(), strict=True)
    scheduler.add_nodes(["n0", "n1"], {"vcore": 4}, labels={"zone": "z"})
    scheduler.add_application("fill", queue="root.q", user="sue")
    scheduler.add_asks("fill", ["f0", "f1"], {"vcore": 3}, node=["n0", "n1"], estimate_s=100)
    scheduler.add_ask("fill", "friend", {"vcore": 1}, node="n0", labels={"role": "friend"}, estimate_s=1000)
    scheduler.add_application("gang", queue="root.q", user="sue", min_members=2)
    near = yk.Constraints((Together(Match("role", "In", ("friend",)), ("zone",)),))
    scheduler.add_asks("gang", ["g0", "g1"], {"vcore": 3}, constraints=near)
    scheduler.schedule()
    assert "g0 of gang" in str(scheduler.dry_run({"vcore": 4}, queue="root.q", user="bob"))
    scheduler.release("fill", "friend")
    scheduler.schedule()
    assert "g0 of gang" not in str(scheduler.dry_run({"vcore": 4}, queue="root.q", user="bob"))


def test_a_claim_ends_at_once_if_a_member_may_no_longer_use_its_node():
    clock = yk.ManualClock()
    queues = config(queue("a", guaranteed=8), queue("b"), root={"properties": {"yk.policy": "native"}})
    scheduler = yk.Scheduler(queues, clock=clock, strict=True)
    scheduler.add_nodes(["n0", "n1", "n2", "n3"], {"vcore": 4}, labels=[{"zone": zone} for zone in "xxyy"])
    scheduler.add_application("low", queue="root.b", user="sue")
    scheduler.add_asks("low", list("abcd"), {"vcore": 4}, node=["n0", "n1", "n2", "n3"])
    scheduler.add_application("gang", queue="root.a", user="sue", min_members=2)
    scheduler.add_asks("gang", ["g0", "g1"], {"vcore": 4}, may_preempt=True)
    clock.advance(40)
    assert scheduler.schedule().releases.column("key") == ["a", "b"]
    scheduler.constrain("gang", "g0", constraints=yk.Constraints((OnNodes(Match("zone", "In", ("y",))),)))
    clock.advance(20)
    assert scheduler.schedule().releases.column("key") == ["c"]


def test_an_ask_that_requires_a_node_keeps_its_turn_in_the_line_beside_one_that_can_never_start():
    native = {"properties": {"yk.policy": "native"}}
    scheduler = yk.Scheduler(config(queue("q", maximum=2), root=native), clock=yk.ManualClock(), strict=True)
    scheduler.add_node("n0", {"vcore": 4})
    for name in ("fill", "first", "second"):
        scheduler.add_application(name, queue="root.q", user="sue")
    scheduler.add_ask("fill", "task", {"vcore": 2}, node="n0")
    scheduler.add_ask("first", "pinned", {"vcore": 2}, required_node="n0")
    scheduler.add_ask("first", "huge", {"vcore": 100})
    scheduler.schedule()
    scheduler.release("fill", "task")
    scheduler.add_ask("second", "later", {"vcore": 2})
    assert scheduler.schedule().allocations.column("key") == ["pinned"]


def limited_user(nodes):
    """Sue may use 6 cores under the native policy."""
    limits = [{"limit": "each", "users": ["*"], "maxresources": {"vcore": 6}}]
    return Cluster(queue("a", limits=limits), nodes=nodes, root={"properties": {"yk.policy": "native"}})


def test_a_limit_keeps_no_room_for_a_task_whose_company_has_left():
    cluster = limited_user({"n1": 8})
    cluster.app("db", user="bob")
    cluster.ask("db-1", labels={"role": "db"})
    cluster.ask("a-1", size=4)
    cluster.step()
    cluster.ask(
        "a-large", size=3, priority=1, constraints=yk.Constraints((Together(Match("role", "Exists"), (NODE,)),))
    )
    cluster.app("small")
    cluster.ask("small-1", size=2)
    assert cluster.run(3) == {}
    cluster.stop("db-1")
    assert cluster.run() == {"small-1": "n1"}


def test_a_hold_goes_to_a_later_ask_once_its_company_runs():
    cluster = limited_user({"n1": 4})
    cluster.app("other", user="bob")
    cluster.ask("other-1", size=3, estimate_s=100)
    cluster.step()
    cluster.ask("a-hopeless", size=5, priority=1)
    cluster.ask("a-2", size=2, constraints=yk.Constraints((Together(Match("role", "Exists"), (NODE,)),)))
    cluster.step()
    cluster.ask("other-db", labels={"role": "db"})
    cluster.step()
    cluster.step(3)
    assert cluster.reserved() == {"a-2": "n1"}


def test_an_ask_that_requires_a_node_evicts_a_task_once_that_has_a_lower_priority():
    cluster = Cluster(queue("a"), nodes={"n1": 4, "n2": 2})
    cluster.ask("a-old", size=4, priority=5)
    cluster.step()
    cluster.app("daemon")
    cluster.ask("daemon-1", required_node="n1")
    assert releases(cluster.step()) == {}
    cluster.set_priority("a", "a-old", -1)
    assert list(releases(cluster.step())) == ["a-old"]
