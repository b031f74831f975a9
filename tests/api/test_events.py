"""What is recorded, and the ring that holds it."""

import pytest
from support import RESERVATION_AGE, SECOND, Cluster, config, queue

import yk

DEV = [{"limit": "dev", "groups": ["dev"], "maxresources": {"vcore": 9}}]


def end_of(cluster):
    return cluster.events(limit=10**6).next_id


def recorded(cluster, action):
    """The events of one action, as short lines."""
    start = end_of(cluster)
    action()
    return [
        " ".join(filter(None, (event.type, event.change, event.detail, event.object, event.reference)))
        for event in cluster.events(start).events
    ]


def test_an_applications_life_is_told_in_order():
    cluster = Cluster(apps=False)
    assert recorded(cluster, lambda: cluster.app("x")) == ["APP ADD APP_NEW x", "QUEUE ADD QUEUE_APP root.a x"]
    assert recorded(cluster, lambda: cluster.ask("x-1")) == ["APP SET APP_ACCEPTED x", "APP ADD APP_REQUEST x x-1"]
    assert recorded(cluster, cluster.step) == [
        "NODE ADD NODE_ALLOC n1 x-1",
        "USERGROUP ADD UG_USER_RESOURCE sue root.a",
        "APP ADD APP_ALLOC x x-1",
        "APP SET APP_RUNNING x",
    ]
    assert recorded(cluster, lambda: cluster.stop("x-1")) == [
        "NODE REMOVE NODE_ALLOC n1 x-1",
        "USERGROUP REMOVE UG_USER_RESOURCE sue root.a",
        "APP REMOVE ALLOC_CANCEL x x-1",
        "APP REMOVE REQUEST_CANCEL x x-1",
        "APP SET APP_COMPLETING x",
    ]
    assert recorded(cluster, lambda: cluster.step(30)) == [
        "APP SET APP_COMPLETED x",
        "QUEUE REMOVE QUEUE_APP root.a x",
        "APP REMOVE DETAILS_NONE x",
    ]
    assert recorded(cluster, lambda: cluster.step(3 * 24 * 3600)) == ["APP SET APP_EXPIRED x"]


def test_an_event_has_its_time_and_amounts():
    cluster = Cluster()
    cluster.clock.advance(5)
    cluster.ask("a-1", size=0.5)
    last = cluster.events().events[-1]
    assert last == yk.Event(
        last.id, 5 * SECOND, yk.EventType.APP, yk.EventChange.ADD, "APP_REQUEST", "a", "a-1", None, {"vcore": 0.5}
    )


def test_changes_of_a_node_are_told():
    cluster = Cluster()
    cluster.ask("a-1", node="n1")
    assert "NODE ADD DETAILS_NONE n2" in recorded(cluster, lambda: cluster.add_node("n2", {"vcore": 1}))
    assert "NODE SET NODE_CAPACITY n2" in recorded(cluster, lambda: cluster.resize_node("n2", {"vcore": 2}))
    assert recorded(cluster, lambda: cluster.drain_node("n2")) == ["NODE SET NODE_SCHEDULABLE n2"]
    cluster.ask("b-1", size=4)
    assert recorded(cluster, lambda: cluster.step(RESERVATION_AGE)) == ["NODE ADD NODE_RESERVATION n1 b-1"]
    assert set(recorded(cluster, lambda: cluster.remove_node("n1"))) >= {
        "NODE REMOVE NODE_RESERVATION n1 b-1",
        "APP REMOVE ALLOC_NODEREMOVED a a-1",
        "NODE REMOVE NODE_DECOMISSION n1",
    }


def test_changes_of_queues_and_limits_are_told():
    rules = [{"name": "provided", "create": True}]
    cluster = Cluster(apps=False)
    changed = config(queue("a", guaranteed=1, maximum=9, limits=DEV), queue("b", queue("c")), placementrules=rules)
    assert set(recorded(cluster, lambda: cluster.reload(changed))) == {
        "QUEUE SET QUEUE_MAX root.a",
        "QUEUE SET QUEUE_GUARANTEED root.a",
        "USERGROUP SET UG_GROUP_LIMIT dev root.a",
        "QUEUE SET QUEUE_TYPE root.b",
        "QUEUE ADD DETAILS_NONE root.b.c",
    }
    assert "QUEUE ADD QUEUE_DYNAMIC root.new" in recorded(cluster, lambda: cluster.app("x", "root.new"))
    cluster.remove_application("x")
    assert recorded(cluster, lambda: cluster.step(10)) == ["QUEUE REMOVE QUEUE_DYNAMIC root.new"]


def test_a_groups_usage_is_told_when_a_limit_tracks_it():
    cluster = Cluster(limits=DEV)
    assert "USERGROUP SET UG_APP_LINK dev x" in recorded(cluster, lambda: cluster.app("x", groups=["dev"]))
    assert "USERGROUP ADD UG_GROUP_RESOURCE dev root.a" in recorded(cluster, lambda: cluster.ask("x-1", node="n1"))


def test_swaps_and_timeouts_are_told():
    cluster = Cluster(nodes={"n1": 2})
    cluster.gang("x", 3, gang_style="Hard")
    cluster.step()
    cluster.ask("x-task", task_group="g")
    cluster.step()
    assert "APP REMOVE ALLOC_REPLACED x x-p0" in recorded(cluster, cluster.confirm_all)
    assert recorded(cluster, lambda: cluster.step(900)) == [
        "APP SET APP_FAILING x",
        "APP REMOVE REQUEST_TIMEOUT x x-p2",
    ]
    assert {"APP REMOVE ALLOC_TIMEOUT x x-p1", "APP SET APP_FAILED x"} <= set(recorded(cluster, cluster.confirm_all))


def test_a_victim_is_told_who_preempted_it():
    cluster = Cluster()
    cluster.ask("b-1", size=4, node="n1")
    cluster.add_node("n2", {"vcore": 1})
    cluster.ask("a-daemon", required_node="n1")
    cluster.step()
    (told,) = [event for event in cluster.events().events if event.type is yk.EventType.REQUEST]
    assert (told.object, told.message) == ("b-1", "Preempted by a-daemon of application a in root.a")
    assert "APP REMOVE ALLOC_PREEMPT b b-1" in recorded(cluster, cluster.confirm_all)


def test_being_held_back_is_told_when_it_begins_and_ends_and_not_at_each_pass():
    cluster = Cluster(queue("a", maximum=1, maxapplications=1))
    cluster.app("x")
    cluster.ask("a-1", "a-2", "x-1")
    assert {"REQUEST NONE DETAILS_NONE a-2 a", "APP NONE APP_CANNOTRUN_QUEUE x"} <= set(recorded(cluster, cluster.step))
    cluster.add_node("n2", {"vcore": 1})
    assert recorded(cluster, lambda: cluster.step(60)) == []
    cluster.remove_application("a")
    assert "APP NONE APP_RUNNABLE_QUEUE x" in recorded(cluster, cluster.step)


def test_a_users_limit_on_applications_is_told():
    cluster = Cluster(limits=[{"limit": "sue", "users": ["sue"], "maxapplications": 1}])
    cluster.ask("a-1", "b-1")
    assert "APP NONE APP_CANNOTRUN_QUOTA b" in recorded(cluster, cluster.step)
    cluster.stop("a-1")
    assert "APP NONE APP_RUNNABLE_QUOTA b" in recorded(cluster, cluster.step)
    assert "USERGROUP REMOVE UG_USER_LIMIT sue root" in recorded(cluster, lambda: cluster.reload(config()))


def test_preemption_for_a_lowered_quota_is_told():
    cluster = Cluster(queue("a", maximum=2))
    cluster.ask("a-1", "a-2", node="n1")
    lowered = queue("a", maximum=1, properties={"quota.preemption.delay": "1s"})
    cluster.reload(config(lowered, preemption={"quotapreemptionenabled": True}))
    assert "QUEUE SET QUEUE_PREEMPTION root.a" in recorded(cluster, lambda: cluster.step(2))


def test_a_rejection_is_told_with_its_reason():
    cluster = Cluster()
    with pytest.raises(yk.ApplicationRejectedError) as raised:
        cluster.app("x", "root.nowhere")
    last = cluster.events().events[-1]
    assert (last.detail, last.object, last.message) == ("APP_REJECT", "x", str(raised.value))


def churn(capacity):
    cluster = Cluster(event_capacity=capacity, limits=DEV, apps=False)
    for i in range(20):
        cluster.add_node(f"m{i}", {"vcore": 1})
        cluster.app(f"x{i}", user=f"user{i}", groups=["dev"])
        cluster.ask(f"x{i}-1", required_node=f"m{i}")
        cluster.step()
        cluster.remove_application(f"x{i}")
        cluster.remove_node(f"m{i}")
    return cluster


@pytest.mark.parametrize("capacity", [1, 2, 7, 30, 64])
def test_a_full_ring_keeps_the_newest_events_intact_and_counts_the_rest_as_missed(capacity):
    everything, page = churn(10_000).events(), churn(capacity).events()
    assert page.events == everything.events[-capacity:]
    assert (page.missed, page.next_id) == (len(everything.events) - capacity, everything.next_id)


@pytest.mark.parametrize("limit", [1, 3, 50])
def test_pages_join_up_without_gaps_or_repeats(limit):
    cluster, read, start = churn(10_000), [], 0
    while (page := cluster.events(start, limit=limit)).events:
        assert (page.missed, page.events[0].id) == (0, start)
        assert len(page.events) <= limit
        read += page.events
        start = page.next_id
    assert cluster.events().events == read
    assert page.next_id == start == len(read)


def test_a_capacity_of_zero_records_nothing():
    assert churn(0).events() == yk.EventPage([], 0, 0)
