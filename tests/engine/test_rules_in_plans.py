"""Rules hold for reservations, swaps, preemption, whole gangs and backfill."""

from engine.test_rules import DB, WEB, ruled, zoned
from support import RESERVATION_AGE, Cluster, queue, releases

import yk
from yk.constraints import NODE, Apart, Spread, Together

PREEMPTION_DELAY = 31


def contested(**nodes):
    return Cluster(queue("a", guaranteed=8), queue("b"), nodes=nodes)


def test_only_a_node_that_suits_is_reserved():
    cluster = Cluster(nodes={"n1": 2, "n2": 2})
    cluster.ask("b-db", size=2, node="n1", labels={"role": "db"})
    cluster.add_foreign("other", "n2", {"vcore": 2})
    cluster.add_node("n3", {"vcore": 1})
    cluster.ask("a-1", size=2, **ruled(Apart(DB, NODE)))
    cluster.step(RESERVATION_AGE)
    assert cluster.reserved() == {"a-1": "n2"}


def test_a_reservation_ends_if_its_node_no_longer_suits_when_it_has_room():
    cluster = zoned(n1="x", n2="x")
    cluster.add_foreigns(["f1", "f2"], ["n1", "n2"], {"vcore": 8})
    cluster.ask("a-1", **ruled(Apart(DB, "zone")))
    cluster.step(RESERVATION_AGE)
    assert cluster.reserved() == {"a-1": "n1"}
    cluster.constrain(None, "f2", labels={"role": "db"})
    cluster.release_foreign("f1")
    assert (cluster.run(), cluster.reserved()) == ({}, {})


def test_an_ask_waits_for_its_required_node_to_suit_and_leaves_it_open():
    cluster = Cluster()
    cluster.ask("b-db", labels={"role": "db"})
    cluster.run()
    cluster.ask("a-1", required_node="n1", **ruled(Apart(DB, NODE)))
    assert (cluster.run(10), cluster.reserved()) == ({}, {})
    assert "its required node n1 is ruled out by anti-affinity" in str(cluster.explain("a", "a-1"))
    cluster.stop("b-db")
    assert cluster.run() == {"a-1": "n1"}


def placeholders_apart():
    cluster = Cluster(nodes={"n1": 4, "n2": 4})
    cluster.app("g", placeholder_ask={"vcore": 2})
    cluster.ask("g-p0", "g-p1", task_group="g", placeholder=True, **ruled(Apart(WEB, NODE)))
    assert cluster.run() == {"g-p0": "n1", "g-p1": "n2"}
    cluster.ask("g-0", "g-1", task_group="g", **ruled(Apart(WEB, NODE), Apart(DB, NODE)))
    assert list(releases(cluster.step())) == ["g-p0", "g-p1"]
    return cluster


def test_a_task_is_not_kept_away_by_the_placeholder_that_it_replaces():
    cluster = placeholders_apart()
    cluster.ask("b-db", labels={"role": "db"})
    assert cluster.run() == {}
    cluster.confirm_all()
    assert cluster.run() == {"g-0": "n1", "g-1": "n2"}


def test_a_swap_is_given_up_if_the_node_no_longer_suits_at_the_confirmation():
    cluster = placeholders_apart()
    cluster.add_foreign("db", "n1", {"vcore": 1}, labels={"role": "db"})
    cluster.confirm_all()
    assert cluster.run() == {"g-1": "n2"}
    assert cluster.ask_states()["g-0"] is yk.AskState.PENDING


def test_a_swap_is_given_up_if_the_node_has_left_the_tasks_selector():
    cluster = zoned(n1="x")
    cluster.gang("g", 1)
    cluster.run()
    cluster.ask("g-0", task_group="g", node_selector={"zone": "x"})
    assert list(releases(cluster.step())) == ["g-p0"]
    cluster.label_node("n1", {"zone": "y"})
    cluster.confirm_all()
    assert cluster.run() == {}


def test_preemption_takes_the_task_in_the_way_and_waits_until_it_is_gone():
    cluster = contested(n1=4)
    cluster.ask("b-db", labels={"role": "db"})
    cluster.ask("b-other")
    cluster.run()
    cluster.ask("a-1", may_preempt=True, **ruled(Apart(DB, NODE)))
    decisions = cluster.step(PREEMPTION_DELAY)
    assert (list(releases(decisions)), decisions.allocations) == (["b-db"], [])
    assert cluster.reserved() == {"a-1": "n1"}
    cluster.confirm_all()
    assert cluster.run() == {"a-1": "n1"}


def test_preemption_spares_the_company_that_the_ask_needs():
    cluster = contested(n1=2)
    cluster.ask("b-other")
    cluster.ask("b-db", labels={"role": "db"})
    cluster.run()
    cluster.ask("a-1", may_preempt=True, **ruled(Together(DB, (NODE,))))
    assert list(releases(cluster.step(PREEMPTION_DELAY))) == ["b-other"]


def test_nobody_is_evicted_from_a_node_that_would_still_not_suit():
    cluster = contested(n1=3)
    cluster.add_foreign("db", "n1", {"vcore": 1}, labels={"role": "db"})
    cluster.ask("b-1", "b-2")
    cluster.run()
    cluster.ask("a-1", may_preempt=True, **ruled(Apart(DB, NODE)))
    assert releases(cluster.step(PREEMPTION_DELAY)) == {}


def test_a_gang_evicts_those_in_its_way_though_it_has_room():
    cluster = contested(n1=4, n2=4)
    cluster.ask("b-db", "b-other", node="n1", labels={"role": "other"})
    cluster.constrain("b", "b-db", labels={"role": "db"})
    cluster.app("g", min_members=2)
    cluster.ask("g-0", "g-1", may_preempt=True, **ruled(Apart(WEB, NODE), Apart(DB, NODE)))
    assert list(releases(cluster.step(PREEMPTION_DELAY))) == ["b-db"]
    cluster.confirm_all()
    assert cluster.run() == {"g-0": "n2", "g-1": "n1"}


def test_a_gang_that_keeps_together_finds_the_one_domain_that_holds_it():
    cluster = zoned(n1="x", n2="y", n3="z", n4="z")
    cluster.app("g", min_members=2)
    cluster.ask("g-0", "g-1", size=8, **ruled(Together(WEB, ("zone",))))
    assert cluster.run() == {"g-0": "n3", "g-1": "n4"}


def test_a_member_may_need_the_company_of_a_later_one():
    cluster = zoned(n1="x", n2="y")
    cluster.app("g", min_members=2)
    cluster.ask("g-web", **ruled(Together(DB, ("zone",))))
    cluster.ask("g-db", labels={"role": "db"})
    assert cluster.run() == {"g-db": "n1", "g-web": "n1"}


def test_a_gang_that_its_own_spread_forbids_takes_nothing():
    cluster = zoned(n1="x", n2="y")
    cluster.resize_node("n2", {"vcore": 1})
    cluster.app("g", min_members=4)
    cluster.ask(*(f"g-{i}" for i in range(4)), **ruled(Spread(WEB, "zone")))
    assert cluster.run() == {}
    cluster.resize_node("n2", {"vcore": 2})
    assert sorted(cluster.run().values()) == ["n1", "n1", "n2", "n2"]


def strict_line():
    cluster = Cluster(queue("a", properties={"yk.backfill": "strict"}), queue("b"))
    cluster.app("later")
    return cluster


def test_a_job_that_only_lacks_company_holds_up_nobody():
    cluster = strict_line()
    cluster.ask("a-1", **ruled(Together(DB, (NODE,))))
    cluster.ask("later-1")
    assert cluster.run() == {"later-1": "n1"}


def test_a_job_kept_away_by_a_task_that_will_end_keeps_its_place_and_has_a_start():
    cluster = strict_line()
    cluster.ask("b-db", labels={"role": "db"}, estimate_s=60)
    cluster.run()
    cluster.ask("a-1", **ruled(Apart(DB, NODE)))
    cluster.ask("later-1")
    assert cluster.run() == {}
    assert cluster.explain("a", "a-1").expected_start_ns == cluster.clock.now_ns() + 60 * 10**9
    cluster.stop("b-db")
    assert list(cluster.run()) == ["a-1", "later-1"]
