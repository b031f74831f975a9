"""Rules hold for reservations, swaps, preemption, whole gangs and backfill."""

import pytest
from engine.test_rules import DB, WEB, ruled, zoned
from support import RESERVATION_AGE, Cluster, queue, releases

import yk
from yk.constraints import NODE, Apart, Attach, Constraints, Spread, Together

PREEMPTION_DELAY = 31


def contested(**nodes):
    return Cluster(queue("a", guaranteed=8), queue("b"), nodes=nodes)


def in_zones(cluster, size=1, **zones):
    for name, zone in zones.items():
        cluster.add_node(name, {"vcore": size}, labels={"zone": zone})
    return cluster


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


@pytest.mark.parametrize("rule", [Apart(WEB, "zone"), Spread(WEB, "zone")])
def test_replicas_that_preempt_together_choose_different_domains(rule):
    cluster = in_zones(contested(), n1="x", n2="x", n3="x", n4="y", n5="z")
    cluster.ask(*(f"b-{i}" for i in range(5)))
    cluster.run()
    cluster.ask("a-1", "a-2", "a-3", may_preempt=True, **ruled(rule))
    assert len(releases(cluster.step(PREEMPTION_DELAY))) == 3
    cluster.confirm_all()
    assert cluster.run() == {"a-1": "n1", "a-2": "n4", "a-3": "n5"}


def test_a_gang_whose_spread_its_victims_replacements_spoil_evicts_only_once():
    cluster = in_zones(in_zones(contested(), 8, n1="x"), n2="y")
    cluster.add_foreign("full", "n2", {"vcore": 1})
    cluster.ask("b-0", labels={"role": "web"})
    cluster.run()
    cluster.app("g", min_members=2)
    cluster.ask("g-0", "g-1", may_preempt=True, **ruled(Spread(WEB, "zone", 2)))
    assert list(releases(cluster.step(PREEMPTION_DELAY))) == ["b-0"]
    cluster.ask("b-1", labels={"role": "web"})
    assert cluster.run() == {"b-1": "n1"}
    cluster.confirm_all()
    assert [releases(cluster.step(PREEMPTION_DELAY)) for _ in range(3)] == [{}, {}, {}]
    cluster.stop("b-1")
    assert list(cluster.run()) == ["g-0", "g-1"]


def test_an_ask_keeps_its_node_until_its_victims_elsewhere_have_gone_too():
    cluster = in_zones(in_zones(contested(), 2, n1="x"), n2="x")
    cluster.add_node("spare", {"vcore": 9}, drained=True)
    cluster.app("v", "root.b", min_members=2)
    cluster.ask("v-0", size=2, labels={"role": "db"})
    cluster.ask("v-1", labels={"role": "db"})
    cluster.run()
    cluster.ask("a-1", size=2, may_preempt=True, **ruled(Apart(DB, "zone")))
    assert set(releases(cluster.step(PREEMPTION_DELAY))) == {"v-0", "v-1"}
    cluster.ask("b-next", size=2)
    cluster.confirm("v", "v-0")
    assert (cluster.run(), cluster.reserved()) == ({}, {"a-1": "n1"})
    cluster.confirm("v", "v-1")
    assert cluster.run() == {"a-1": "n1"}


@pytest.mark.parametrize("order", [("b-db", "b-other"), ("b-other", "b-db")])
def test_eviction_from_a_required_node_spares_needed_company(order):
    cluster = contested(n1=2, n2=9)
    for key in order:
        cluster.ask(key, node="n1", labels={"role": key.removeprefix("b-")})
    cluster.ask("a-1", required_node="n1", **ruled(Together(DB, (NODE,))))
    assert list(releases(cluster.step())) == ["b-other"]


def test_a_gang_that_keeps_together_preempts_in_the_domain_that_can_hold_it():
    cluster = in_zones(contested(), n1="x", n2="y", n3="y")
    cluster.ask("b-1", "b-2", "b-3")
    cluster.run()
    cluster.app("g", min_members=2)
    cluster.ask("g-0", "g-1", may_preempt=True, **ruled(Together(WEB, ("zone",))))
    assert set(releases(cluster.step(PREEMPTION_DELAY))) == {"b-2", "b-3"}


def test_a_gang_that_keeps_together_holds_the_domain_that_can_hold_it():
    cluster = Cluster(queue("a", properties={"yk.backfill": "easy"}), queue("b"), nodes={})
    in_zones(cluster, n1="x", n2="y", n3="y").ask("b-1", "b-2", "b-3", estimate_s=10)
    cluster.run()
    cluster.app("g", min_members=2)
    cluster.ask("g-0", "g-1", **ruled(Together(WEB, ("zone",))))
    cluster.step()
    cluster.ask("a-1", "a-2")
    cluster.stop("b-1", "b-2")
    assert cluster.run() == {"a-1": "n1"}


def test_a_task_whose_value_is_attached_replaces_a_placeholder_before_one_whose_value_is_not():
    cluster = Cluster(nodes={})
    cluster.add_node("n1", {"vcore": 3}, labels={"disks": "1"})
    cluster.add_foreign("user", "n1", {"vcore": 1}, labels={"disk": "d1"})
    cluster.gang("g", 2)
    cluster.run()
    for key, disk in [("g-0", "d2"), ("g-1", "d1")]:
        cluster.ask(key, task_group="g", labels={"disk": disk}, constraints=Constraints((Attach("disk", "disks"),)))
    cluster.step()
    cluster.confirm_all()
    assert cluster.run() == {"g-1": "n1"}
