"""Room that the native policy keeps for one job must not cost another what it is due."""

import pytest
from support import Cluster, config, queue

import yk

NATIVE = {"properties": {"yk.policy": "native"}}
BY_PRIORITY = {"yk.preemption.within": "priority"}
BUDGET = {"yk.fairshare.budget": "vcore=100h/30d"}
DAY = 86_400


def keys(app, count):
    return [f"{app}-{i}" for i in range(count)]


def evict_and_start(cluster):
    victims = cluster.step(31).releases.column("key")
    cluster.confirm_all()
    return len(victims), sorted(cluster.run())


def test_an_elastic_jobs_own_backlog_does_not_shield_it():
    cluster = Cluster(queue("a"), nodes={"n1": 8}, root=NATIVE)
    cluster.app("elastic", min_members=2)
    cluster.ask(*keys("elastic", 12))
    cluster.run()
    cluster.run(10)
    cluster.ask("a-1", size=3, may_preempt=True)
    assert evict_and_start(cluster) == (3, ["a-1"])


def test_another_queues_hold_does_not_shield_a_lower_priority():
    cluster = Cluster(queue("a", properties=BY_PRIORITY), queue("b"), nodes={"n1": 4}, root=NATIVE)
    cluster.ask("a-low", size=4)
    cluster.run()
    cluster.ask("b-1", size=4, priority=9)
    cluster.run()
    cluster.run(4000)
    cluster.ask("a-high", size=4, priority=9, may_preempt=True)
    assert evict_and_start(cluster) == (1, ["a-high"])


def test_a_higher_priority_takes_no_held_room_without_a_victim():
    cluster = Cluster(queue("a", properties=BY_PRIORITY), queue("b"), nodes={"n1": 4}, root=NATIVE)
    cluster.ask("a-low", size=2)
    cluster.run()
    cluster.ask("b-1", size=4, priority=9)
    cluster.run()
    cluster.run(4000)
    cluster.ask("a-high", size=2, priority=5, may_preempt=True)
    assert evict_and_start(cluster) == (0, [])


@pytest.mark.parametrize("policy", ["yunikorn", "native"])
def test_a_gang_does_not_wait_for_slow_victims_once_other_nodes_have_room(policy):
    cluster = Cluster(
        queue("a", guaranteed=8), queue("b"), nodes={"n1": 4, "n2": 4}, root={"properties": {"yk.policy": policy}}
    )
    cluster.ask("b-1", "b-2", size=4)
    cluster.run()
    cluster.app("gang", min_members=2)
    cluster.ask("gang-1", "gang-2", size=4, may_preempt=True)
    assert len(cluster.step(31).releases) == 2
    cluster.confirm("b", "b-1")
    cluster.add_node("n3", {"vcore": 4})
    assert sorted(cluster.run().values()) == ["n1", "n3"]


def test_slow_victims_do_not_make_a_lowered_maximum_take_more():
    def capped(cores):
        return queue("a", maximum=cores, properties={"quota.preemption.delay": "10s"})

    options = {"root": NATIVE, "preemption": {"quotapreemptionenabled": True}}
    cluster = Cluster(capped(8), nodes={"n1": 8}, **options)
    cluster.ask(*keys("a", 8))
    cluster.run()
    cluster.reload(config(capped(6), **options))
    assert sum(len(cluster.step(60).releases) for _ in range(30)) == 2


def test_an_ask_for_a_missing_node_does_not_starve_the_next():
    cluster = Cluster(queue("a"), queue("b"), nodes={"n1": 4}, root=NATIVE)
    cluster.ask(*keys("b", 20))
    running = list(cluster.run())
    cluster.ask("a-lost", required_node="missing")
    cluster.ask("a-large", size=4)
    cluster.run()
    for _ in range(4):
        cluster.clock.advance(60)
        cluster.stop(running.pop(0))
        running += cluster.run()
    assert running == ["a-large"]


def test_a_queue_that_is_out_of_budget_keeps_no_part_of_a_users_limit():
    limits = [{"limit": "sue", "users": ["sue"], "maxresources": {"vcore": 4}}]
    cluster = Cluster(queue("a", properties=BUDGET), queue("b"), nodes={"n1": 16}, root=NATIVE | {"limits": limits})
    cluster.restore_past_use("root.a", spent={"vcore": 1e6})
    cluster.ask("b-1", size=2)
    cluster.ask("a-1", size=4)
    assert list(cluster.run(10)) == ["b-1"]
    cluster.ask("b-2")
    assert list(cluster.run(10)) == ["b-2"]


def spent_hours(cluster):
    return sum(use.spent.get("vcore", 0) for use in cluster.past_use()) / 3600


def test_restored_spending_fades_evenly_and_a_new_period_keeps_its_dates():
    cluster = Cluster(queue("a", properties=BUDGET), root=NATIVE)
    cluster.restore_past_use("root.a", spent={"vcore": 300 * 3600})
    assert spent_hours(cluster) == 300
    cluster.run(16 * DAY)
    assert spent_hours(cluster) == pytest.approx(150)
    cluster.reload(config(queue("a", properties={"yk.fairshare.budget": "vcore=100h/7d"}), root=NATIVE))
    assert spent_hours(cluster) == 0


@pytest.mark.parametrize(("path", "user"), [("root.a.below", None), ("root", "sue")])
def test_past_use_is_refused_where_no_work_could_run(path, user):
    cluster = Cluster(root={"properties": {"yk.fairshare.halflife": "1d"}})
    with pytest.raises(yk.Error, match="past use"):
        cluster.restore_past_use(path, user=user, faded={"vcore": 1})


def test_a_swap_under_way_starts_no_task_of_a_paused_application():
    cluster = Cluster()
    cluster.gang("x", 1)
    cluster.run()
    cluster.ask("x-task", task_group="g")
    cluster.run()
    cluster.pause_application("x")
    cluster.confirm_all()
    assert cluster.run() == {}
    cluster.resume_application("x")
    assert list(cluster.run()) == ["x-task"]


def test_a_reservation_goes_once_a_keeper_leaves_its_quota_no_room_for_it():
    cluster = Cluster(
        queue("p", queue("a"), queue("b"), maximum=10), nodes={"n1": 4, "n2": 20}, root=NATIVE, apps=False
    )
    cluster.app("a", "root.p.a")
    cluster.app("b", "root.p.b")
    cluster.ask("a-fixed", size=4, required_node="n1")
    cluster.run()
    cluster.ask("a-next", size=4, required_node="n1")
    cluster.ask("b-large", size=8)
    cluster.run()
    assert cluster.reservations().column("key") == ["a-next"]
    cluster.run(3)
    assert cluster.reservations() == []


def test_a_replay_of_a_cut_pass_ends_a_lead_as_the_pass_did():
    nodes = {"large": 8} | {f"n{i}": 1 for i in range(32)}
    both = live, replay = [Cluster(queue("a"), nodes=nodes, root=NATIVE) for _ in range(2)]
    for cluster in both:
        cluster.ask("a-old", size=4)
        cluster.run()
        cluster.ask("a-waiting", size=8)
        cluster.run()
        cluster.app("urgent")
        cluster.ask("urgent-0", size=8, priority=9)
        cluster.run(3)
        cluster.remove_application("urgent")
        cluster.resize_node("large", {"vcore": 7})
    decisions, cut = live._make_pass(1)
    assert cut
    assert decisions == replay._repeat_pass(cut)
    for cluster in both:
        cluster.resize_node("large", {"vcore": 8})
        cluster.run()
    assert replay.reservations() == live.reservations() == []
