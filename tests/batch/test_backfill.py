"""The four policies of `yk.backfill`, within one queue."""

import random

import pytest
from batch.jobs import Batch, backfilling
from support import RESERVATION_AGE, config, queue

BACKFILLING = ["easy", "shortest"]


def blocked(policy, **first):
    """Three nodes of four cores. "first" fills two until 100 s, and "big", which needs 10 cores, waits for it."""
    cluster = Batch(backfilling("a", policy), nodes={"n1": 4, "n2": 4, "n3": 4})
    cluster.job("first", 4, 4, **{"runs": 100} | first)
    cluster.play(until=0)
    cluster.job("big", 4, 4, 2, runs=50)
    return cluster


@pytest.mark.parametrize(
    ("policy", "cores", "runs", "small", "big"),
    [
        ("off", 4, 500, 0, 500),
        ("strict", 1, 10, 100, 100),
        *((policy, 4, 100, 0, 100) for policy in BACKFILLING),  # ends just in time
        *((policy, 4, 101, 150, 100) for policy in BACKFILLING),
        *((policy, 2, 500, 0, 100) for policy in BACKFILLING),  # in room that "big" will not need
    ],
)
def test_a_later_job_starts_early_only_as_the_policy_allows(policy, cores, runs, small, big):
    cluster = blocked(policy)
    cluster.job("small", cores, runs=runs)
    assert cluster.play() == {"first": 0, "small": small, "big": big}


@pytest.mark.parametrize("policy", BACKFILLING)
def test_spare_room_is_lent_only_once(policy):
    cluster = blocked(policy)
    cluster.job("x", 2, runs=500)
    cluster.job("y", 2, runs=500)
    assert cluster.play() == {"first": 0, "x": 0, "big": 100, "y": 150}


@pytest.mark.parametrize(("policy", "long", "short"), [("easy", 0, 60), ("shortest", 30, 0)])
def test_easy_backfills_in_order_of_arrival_and_shortest_in_order_of_estimate(policy, long, short):
    cluster = blocked(policy)
    cluster.job("long", 4, runs=60)
    cluster.job("short", 4, runs=30)
    assert cluster.play() == {"first": 0, "long": long, "short": short, "big": 100}


@pytest.mark.parametrize("policy", BACKFILLING)
def test_a_later_gang_backfills_whole_or_not_at_all(policy):
    cluster = blocked(policy)
    cluster.job("pair", 2, 2, runs=500)
    assert cluster.play() == {"first": 0, "big": 100, "pair": 150}


@pytest.mark.parametrize("policy", BACKFILLING)
@pytest.mark.parametrize(("cores", "start"), [(2, 0), (4, 150)])
def test_a_job_without_an_estimate_gets_only_spare_room(policy, cores, start):
    cluster = blocked(policy)
    cluster.job("vague", cores, runs=5, estimate_s=None)
    assert cluster.play() == {"first": 0, "big": 100, "vague": start}


@pytest.mark.parametrize("policy", BACKFILLING)
@pytest.mark.parametrize(("cores", "start"), [(2, 0), (4, 150)])
def test_only_spare_room_is_lent_while_a_job_without_an_estimate_is_awaited(policy, cores, start):
    cluster = blocked(policy, estimate_s=None)
    cluster.job("small", cores, runs=1)
    assert cluster.play() == {"first": 0, "big": 100, "small": start}


@pytest.mark.parametrize("policy", BACKFILLING)
def test_a_job_that_overruns_is_left_running_and_might_end_at_any_moment(policy):
    cluster = blocked(policy, estimate_s=20)
    cluster.play(until=30)
    cluster.job("small", 4, runs=1)
    assert cluster.play() == {"first": 0, "big": 100, "small": 150}


@pytest.mark.parametrize("policy", BACKFILLING)
def test_a_backfilled_job_that_overruns_delays_the_first_job_only_until_it_ends(policy):
    cluster = blocked(policy)
    cluster.job("liar", 4, runs=120, estimate_s=10)
    cluster.play(until=100)
    cluster.job("small", 4, runs=30)
    assert cluster.play() == {"first": 0, "liar": 0, "big": 120, "small": 170}


@pytest.mark.parametrize("policy", ["strict", *BACKFILLING])
def test_the_first_job_starts_early_if_room_comes_early(policy):
    assert blocked(policy, estimate_s=900).play() == {"first": 0, "big": 100}


@pytest.mark.parametrize("policy", BACKFILLING)
@pytest.mark.parametrize(("size", "start"), [({"vcore": 4}, 0), ({"vcore": 1, "gpu": 1}, 150), ({"vcore": 5}, 100)])
def test_room_is_held_in_each_resource_on_the_node_that_the_first_job_needs(policy, size, start):
    cluster = Batch(backfilling("a", policy), nodes={"cpu": 5, "gpu": {"vcore": 8, "gpu": 2}})
    cluster.job("first", 5, {"vcore": 1, "gpu": 1}, runs=100, required_node=["cpu", "gpu"])
    cluster.play(until=0)
    cluster.job("big", {"vcore": 4, "gpu": 2}, runs=50)
    cluster.job("small", size, runs=500)
    assert cluster.play() == {"first": 0, "big": 100, "small": start}


@pytest.mark.parametrize("policy", BACKFILLING)
def test_room_is_held_under_the_maximum_of_the_queue_as_well(policy):
    cluster = Batch(backfilling("a", policy, maximum=4), nodes={"n1": 100})
    for name, cores, runs in [("first", 2, 100), ("big", 4, 50), ("long", 2, 500), ("short", 2, 100)]:
        cluster.job(name, cores, runs=runs)
    assert cluster.play() == {"first": 0, "short": 0, "big": 100, "long": 150}


@pytest.mark.parametrize("policy", ["strict", *BACKFILLING])
@pytest.mark.parametrize(
    "hopeless",
    [
        lambda cluster: cluster.job("x", 5),
        lambda cluster: cluster.job("x", 4, 4, 4),
        lambda cluster: cluster.job("x", 1, node_selector={"zone": "nowhere"}),
        lambda cluster: cluster.job("x", 1, required_node="missing"),
        lambda cluster: cluster.job("x", 1, minimum=2),
        lambda cluster: cluster.job("x", 2, user="bob"),
    ],
    ids=["too large", "too many", "no such label", "no such node", "incomplete", "over its user's limit"],
)
def test_a_job_that_waiting_would_not_help_holds_up_nobody(policy, hopeless):
    limits = [{"limit": "l", "users": ["bob"], "maxresources": {"vcore": 1}}]
    cluster = Batch(backfilling("a", policy, limits=limits), nodes={"n1": 4, "n2": 4})
    hopeless(cluster)
    cluster.job("next", 4, 4)
    assert cluster.play() == {"next": 0}


def test_a_job_of_higher_priority_goes_to_the_head_of_the_line():
    cluster = blocked("strict")
    cluster.step()
    cluster.job("urgent", 4, runs=200, priority=1)
    assert cluster.play() == {"first": 0, "urgent": 0, "big": 200}


@pytest.mark.parametrize(
    "end",
    [lambda cluster: cluster.remove_application("big"), lambda cluster: cluster.reload(config(queue("a")))],
    ids=["withdrawn", "backfill turned off"],
)
def test_those_behind_start_once_the_hold_ends(end):
    cluster = blocked("strict")
    cluster.job("small", 1)
    assert cluster.run() == {}
    end(cluster)
    assert list(cluster.run()) == ["small-0"]


@pytest.mark.parametrize(("policy", "reserved"), [("off", ["big-0"]), ("strict", []), ("easy", [])])
def test_a_backfilling_queue_reserves_no_nodes(policy, reserved):
    cluster = Batch(backfilling("a", policy), nodes={"n1": 4, "n2": 3})
    cluster.job("first", 2, node="n1")
    cluster.job("big", 4)
    cluster.step(RESERVATION_AGE)
    assert list(cluster.reserved()) == reserved


@pytest.mark.parametrize("seed", range(5))
def test_estimates_change_no_decision_unless_a_queue_backfills(seed):
    def decisions(leaf, with_estimates):
        rng, cluster, made = random.Random(seed), Batch(leaf, nodes={"n1": 4, "n2": 6}), []
        for i in range(30):
            estimate = rng.randint(1, 50)
            cluster.job(f"j{i}", rng.randint(1, 5), minimum=0, estimate_s=estimate if with_estimates else None)
            made.append((cluster.run(rng.randint(0, 3)), cluster.reserved()))
            if cluster.running() and rng.random() < 0.6:
                cluster.stop(rng.choice(cluster.running()))
        return made

    assert decisions(queue("a"), False) == decisions(queue("a"), True) == decisions(backfilling("a", "off"), True)
