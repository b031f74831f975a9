"""What `explain` says in typical cases."""

import pytest
from batch.jobs import Batch, backfilling, kinds
from support import RESERVATION_AGE, SECOND, queue, releases

import yk
from yk.constraints import Match, OnNodes


def explain(cluster, key):
    cluster.step()
    return cluster.explain(key.partition("-")[0], key)


def test_the_queue_whose_maximum_is_in_the_way_is_named_with_the_resource_that_it_lacks():
    parent = queue("p", queue("a", maximum=3), queue("b"), maximum={"vcore": 4, "memory": "8Gi"})
    cluster = Batch(parent, nodes={"n1": {"vcore": 9, "memory": "9Gi"}})
    cluster.job("other", 3, queue="root.p.b")
    cluster.step()
    cluster.job("x", {"vcore": 1.5, "memory": "1Gi"}, queue="root.p.a")
    answer = explain(cluster, "x-0")
    (obstacle,), (change,) = answer.obstacles, answer.changes
    assert (obstacle.queue, obstacle.limit, obstacle.used) == ("root.p", {"vcore": 4}, {"vcore": 3})
    assert (change.queue, change.resources, answer.rivals, answer.nodes) == ("root.p", {"vcore": 4.5}, 0, None)
    assert str(answer) == (
        "x-0 is waiting: 1.5 vcore would exceed the maximum of queue root.p (3 of 4 vcore in use). "
        "To unblock it: raise the maximum of queue root.p to 4.5 vcore."
    )


def test_bytes_and_pods_are_worded_for_people_and_a_remedy_is_rounded_up():
    cluster = Batch(queue("a", maximum={"memory": "1.5Gi", "pods": 1}), nodes={"n1": {"memory": "9Gi", "pods": 9}})
    cluster.job("other", {"memory": "1.25Gi", "pods": 1}, queue="root.a")
    cluster.step()
    cluster.job("x", {"memory": 344130816, "pods": 1}, queue="root.a")
    assert str(explain(cluster, "x-0")) == (
        "x-0 is waiting: 328 MiB and 1 pod would exceed the maximum of queue root.a "
        "(1.25 of 1.5 GiB and 1 of 1 pod in use). "
        "To unblock it: raise the maximum of queue root.a to 1.58 GiB and 2 pods."
    )


@pytest.mark.parametrize(("kind", "name"), [("user", "sue"), ("group", "dev")])
@pytest.mark.parametrize(
    ("bound", "obstacle", "remedy"),
    [
        ({"maxresources": {"vcore": 1}}, "limit", "raise the limit of {} in root.a to 2 vcore"),
        ({"maxapplications": 1}, "applications", "raise maxapplications of {} in root.a to 2"),
    ],
)
def test_the_user_or_group_whose_limit_is_in_the_way_is_named(kind, name, bound, obstacle, remedy):
    cluster = Batch(queue("a", limits=[{"limit": "l", f"{kind}s": [name], **bound}]))
    cluster.job("other", 1, groups=["dev"])
    cluster.job("x", 1, groups=["dev"])
    answer = explain(cluster, "x-0")
    assert kinds(answer.obstacles) == [f"{kind}_{obstacle}"]
    assert getattr(answer.obstacles[0], kind) == name
    assert [change.message for change in answer.changes] == [remedy.format(f"{kind} {name}")]


def test_every_obstacle_is_listed_and_not_only_the_first():
    cluster = Batch(queue("a", maximum=4, maxapplications=1))
    cluster.job("other", 4)
    cluster.job("x", 1)
    answer = explain(cluster, "x-0")
    assert kinds(answer.obstacles) == ["queue_applications", "queue_maximum", "nodes"]
    assert answer.obstacles[0].message == "queue root.a may run 1 application and is running 1"


def test_nodes_are_counted_by_what_they_lack_or_fail():
    cluster = Batch(nodes={"elsewhere": {"vcore": 9, "gpu": 9}})
    for name, cores, gpus in [("busy", 4, 1), ("no gpu", 4, 0), ("drained", 4, 1)]:
        cluster.add_node(name, {"vcore": cores, "gpu": gpus}, labels={"zone": "x"}, drained=name == "drained")
    cluster.job("other", 3, node="busy")
    cluster.job("x", {"vcore": 2, "gpu": 1}, node_selector={"zone": "x"})
    answer = explain(cluster, "x-0")
    assert answer.nodes == yk.NodeCensus(4, 1, 1, 2, 0, {"gpu": 1, "vcore": 1}, 1, ())
    assert answer.sentence == (
        "x-0 is waiting: no node takes it (of 4 nodes: 1 short of gpu, 1 short of vcore, 1 too small even when empty, "
        "1 ruled out by its constraints, 1 drained). To unblock it: undrain drained."
    )


def test_the_node_that_lacks_least_is_the_one_to_grow():
    cluster = Batch(nodes={"n1": 1, "n2": 3, "n3": 2})
    cluster.job("x", 4)
    (change,) = explain(cluster, "x-0").changes
    assert (change.node, change.resources) == ("n2", {"vcore": 4})
    assert change.message == "enlarge n2 by 1 vcore, or add a larger node"


@pytest.mark.parametrize(
    ("size", "options", "advice"),
    [(4, {}, "free or add 1 vcore on n1"), (5, {"required_node": "n1"}, "enlarge n1 by 2 vcore")],
)
def test_freeing_room_is_advised_only_where_it_could_be_enough(size, options, advice):
    cluster = Batch(nodes={"n1": 4})
    cluster.add_foreign("pod", "n1", {"vcore": 1})
    cluster.job("x", size, **options)
    assert [change.message for change in explain(cluster, "x-0").changes] == [advice]


def test_a_selector_that_matches_nothing_needs_a_node_with_its_labels():
    cluster = Batch()
    cluster.job("x", 1, node_selector={"zone": "x"})
    assert explain(cluster, "x-0").changes[0].message == "add 1 node with 1 vcore, labelled zone=x"


@pytest.mark.parametrize(
    ("cores", "options", "problem", "change"),
    [
        (1, {"required_node": "n9"}, "n9 does not exist", "add_nodes"),
        (5, {"required_node": "n1"}, "n1 is too small even when empty", "resize_node"),
        (4, {"required_node": "n1"}, "n1 is short of vcore", "resize_node"),
        (
            1,
            {"required_node": "n1", "node_selector": {"a": "b"}},
            "n1 is ruled out by its other constraints",
            "resubmit",
        ),
    ],
)
def test_an_ask_that_requires_a_node_is_told_about_that_node(cores, options, problem, change):
    cluster = Batch(nodes={"n1": 4, "n2": 9})
    cluster.job("other", 1, node="n1", priority=1)
    cluster.job("x", cores, **options)
    answer = explain(cluster, "x-0")
    assert (answer.obstacles[0].message, kinds(answer.changes)) == (f"its required node {problem}", [change])


def test_a_reservation_is_told_to_its_owner_and_to_those_that_it_keeps_out():
    cluster = Batch(nodes={"n1": 5, "n2": 2, "n3": 2})
    cluster.job("other", 2, node="n1")
    cluster.job("big", 4)
    cluster.step(RESERVATION_AGE)
    cluster.job("x", 3)
    answer = explain(cluster, "x-0")
    assert (answer.nodes.reserved, answer.nodes.reservations) == (1, (yk.Reservation("big", "big-0", "n1"),))
    assert "Reserved: n1 for big-0 of big." in answer.sentence
    assert explain(cluster, "big-0").reserved_node == "n1"


def contested(guaranteed=2, **options):
    cluster = Batch(queue("a", guaranteed=guaranteed), queue("b"))
    cluster.job("low", 2, 2, queue="root.b", minimum=0)
    cluster.step()
    cluster.job("x", 2, **options)
    return cluster


def test_preemption_is_foretold_with_its_victims_and_its_time():
    cluster = contested(may_preempt=True)
    outlook = explain(cluster, "x-0").preemption
    assert outlook == yk.PreemptionOutlook(
        "it will evict 1 task in 30 s", (yk.Victim("low", "low-1", "n1"),), 30 * SECOND
    )
    assert list(releases(cluster.step(30))) == ["low-1"]
    assert [change.message for change in explain(cluster, "x-0").changes] == ["confirm the release of low-1 of low"]


def test_an_ask_that_may_not_preempt_is_told_if_that_would_help():
    answer = explain(contested(), "x-0")
    assert (answer.preemption.could_help, answer.preemption.at_ns) == (True, None)
    assert "Evicting 1 task would make room, but it may not preempt." in answer.sentence


@pytest.mark.parametrize("may_preempt", [True, False])
def test_only_an_ask_that_may_preempt_has_it_in_its_sentence_that_this_cannot_help(may_preempt):
    answer = explain(contested(guaranteed=1, may_preempt=may_preempt), "x-0")
    assert "guarantee" in answer.preemption.message
    assert ("Preemption cannot help" in answer.sentence) == may_preempt


def test_a_gang_short_of_members_is_told_how_many_to_add():
    cluster = Batch()
    cluster.job("g", 1, minimum=3)
    answer = explain(cluster, "g-0")
    assert (kinds(answer.obstacles), answer.changes[0].count) == (["gang_incomplete"], 2)


def test_a_gang_of_one_size_is_given_drained_nodes_before_new_ones():
    cluster = Batch(nodes={"n1": 2, "n2": 2})
    cluster.drain_node("n2")
    cluster.job("g", 2, 2, 2, 2)
    assert explain(cluster, "g-3").sentence == (
        "g-3 is waiting with its gang of 4: after 1 of its 4 tasks, no node takes the next (of 2 nodes: "
        "1 short of vcore, 1 drained). To unblock it: undrain n2; add 2 nodes with 2 vcore each."
    )


def test_the_room_that_a_mixed_gang_lacks_is_sought_on_several_nodes():
    cluster = Batch(nodes={"n1": 4, "n2": 4})
    cluster.job("full", 4, 4)
    cluster.job("g", 3, 2)
    messages = [change.message for change in explain(cluster, "g-0").changes]
    assert messages == ["free or add 3 vcore on n1", "free or add 2 vcore on n2"]


def test_members_that_require_the_same_missing_node_share_one_new_node():
    cluster = Batch()
    cluster.job("g", 1, 2, required_node="n9")
    assert [change.message for change in explain(cluster, "g-0").changes] == ["add node n9 with 3 vcore"]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("strict", "big-0 of big is blocked ahead of it, and root.a is strict"),
        ("easy", "it could delay big-0 of big, which is first in root.a and is due in 100 s"),
    ],
)
def test_a_job_kept_back_by_backfill_is_told_for_whom_and_for_how_long(policy, message):
    cluster = Batch(backfilling("a", policy))
    for name, cores, runs in [("first", 2, 100), ("big", 4, 50), ("x", 2, 500)]:
        cluster.job(name, cores, runs=runs)
    answer = explain(cluster, "x-0")
    assert [obstacle.message for obstacle in answer.obstacles] == [message]
    assert answer.expected_start_ns == 150 * SECOND


def test_a_hold_on_nodes_that_an_ask_cannot_use_is_not_in_its_way():
    cluster = Batch(backfilling("b", "easy"), queue("a"), nodes={})
    for pool in ("cpu", "hpc"):
        cluster.add_node(pool, {"vcore": 4}, labels={"pool": pool})
    cluster.job("full", 4, 4, runs=100)
    cluster.step()
    cluster.job("big", 4, queue="root.b", node_selector={"pool": "hpc"})
    cluster.step()
    cluster.job("x", 1, node_selector={"pool": "cpu"})
    assert [change.message for change in explain(cluster, "x-0").changes] == ["free or add 1 vcore on cpu"]


def test_a_back_off_that_would_only_begin_again_has_to_be_raised():
    cluster = Batch(queue("a", properties={"application.unschedasks.backoff": "2"}), nodes={"n1": 2, "n2": 2})
    cluster.job("x", 3, 3, 3, 1, minimum=0)
    wait, more = explain(cluster, "x-3").changes
    assert (wait.time_ns, more.kind, more.count) == (30 * SECOND, yk.ChangeKind.RAISE_BACKOFF, 4)


def test_a_task_that_replaces_a_placeholder_needs_no_room_in_its_quota():
    cluster = Batch(queue("a", maximum=1))
    cluster.gang("g", 1)
    cluster.step()
    cluster.ask("g-0", task_group="g", node_selector={"zone": "x"})
    assert kinds(explain(cluster, "g-0").changes) == ["add_nodes"]


def test_a_task_is_told_of_the_one_that_has_to_replace_a_placeholder_before_it():
    cluster = Batch(nodes={"n1": 4})
    cluster.gang("g", 2)
    cluster.step()
    cluster.add_node("n2", {"vcore": 1})
    cluster.ask("g-0", task_group="g", required_node="n9")
    cluster.ask("g-1", task_group="g", required_node="n2")
    answer = explain(cluster, "g-1")
    assert (answer.obstacles[0].key, answer.changes[0].node) == ("g-0", "n9")


def test_rivals_are_the_waiting_asks_that_would_get_the_new_room_first():
    cluster = Batch()
    for name in ("full", "x", "y", "z"):
        cluster.job(name, 4)
    assert [explain(cluster, f"{name}-0").rivals for name in "xyz"] == [0, 1, 2]


def test_the_answer_is_true_at_this_moment_without_a_call_to_schedule():
    cluster = Batch()
    cluster.job("full", 4)
    cluster.job("x", 4)
    assert explain(cluster, "full-0").sentence == "full-0 is running on n1."
    cluster.stop("full-0")
    assert cluster.explain("x", "x-0").sentence == "x-0 has room on n1, and waits only for its turn in schedule()."


@pytest.mark.parametrize(("app", "key"), [("x", "x-9"), ("y", "x-0")])
def test_an_unknown_ask_is_not_found(app, key):
    cluster = Batch()
    cluster.job("x", 1)
    with pytest.raises(yk.NotFoundError):
        cluster.explain(app, key)


def test_a_gang_is_given_no_more_drained_nodes_than_it_needs():
    cluster = Batch(nodes={"n1": 2, "n2": 6})
    cluster.drain_node("n1")
    cluster.drain_node("n2")
    cluster.job("g", 2, 2, 2)
    assert [change.message for change in explain(cluster, "g-0").changes] == ["undrain n2"]


def in_zone(zone):
    return yk.Constraints((OnNodes(Match("zone", "In", (zone,))),))


def test_many_holds_do_not_crowd_the_lack_of_room_out_of_the_sentence():
    cluster = Batch(queue("a"), *(backfilling(f"h{i}", "easy") for i in range(6)), nodes={"n1": 4})
    cluster.job("old", 4, estimate_s=100)
    for i in range(6):
        cluster.step()
        cluster.job(f"holder{i}", 4, queue=f"root.h{i}")
    cluster.step()
    cluster.job("x", 1)
    answer = explain(cluster, "x-0")
    assert kinds(answer.obstacles) == ["hold"] * 6 + ["nodes"]
    assert answer.sentence.startswith("x-0 is waiting: no node takes it")
    assert "To unblock it: free or add 1 vcore on n1; " in answer.sentence


def test_a_hold_is_in_the_way_on_the_nodes_that_a_member_has_come_to_select():
    cluster = Batch(backfilling("a", "easy"), nodes={})
    cluster.add_nodes(["x0", "x1", "y0"], {"vcore": 4}, labels=[{"zone": zone} for zone in "xxy"])
    cluster.job("old", 4, 4, 4, minimum=0, estimate_s=100)
    cluster.job("gang", 4, 4, constraints=in_zone("x"))
    cluster.step()
    cluster.constrain("gang", "gang-1", constraints=in_zone("y"))
    cluster.job("late", 4, node_selector={"zone": "y"})
    assert kinds(explain(cluster, "late-0").obstacles) == ["hold", "nodes"]
