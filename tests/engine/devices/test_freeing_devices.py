"""What makes room on devices: evictions, holds, and the changes that explain suggests."""

import itertools
import random

import pytest
from batch.remedies import make_changes
from engine.devices.gpus import LINKED, POLICIES, Gpus
from support import by, placements, queue, releases


def guarded(gpus, policy, guaranteed=1):
    return Gpus(queue("a", guaranteed={"gpu": guaranteed}), queue("b"), gpus=gpus, policy=policy)


@POLICIES
@pytest.mark.parametrize("wanted", [1, 2])
def test_victims_are_those_of_as_few_devices_as_are_needed(policy, wanted):
    cluster = guarded(8, policy, wanted)
    for turn in range(5):
        for device in range(8):
            cluster.running(f"b-{device}-{turn}", 0.2, device)
            cluster.clock.advance(1)
    cluster.ask("a-1", size=wanted, may_preempt=True)
    held = cluster.held()
    victims = releases(cluster.step(31))
    cleared = tuple(sorted({held[key][0] for key in victims}))
    assert (len(victims), len(cleared)) == (5 * wanted, wanted)
    cluster.confirm_all()
    assert cluster.ids() == {"a-1": cleared}


@POLICIES
def test_the_device_that_takes_the_fewest_victims_is_cleared(policy):
    cluster = guarded(3, policy)
    for key, size, device in [("b-1", 0.5, 0), ("b-2", 0.3, 1), ("b-3", 0.3, 1), ("b-4", 0.3, 1), ("b-5", 0.1, 2)]:
        cluster.running(key, size, device)
    cluster.update_device("n1", "gpu", 2, healthy=False)
    cluster.ask("a-1", size=0.8, may_preempt=True)
    assert list(releases(cluster.step(31))) == ["b-1"]


@POLICIES
def test_victims_free_one_group_of_matched_devices(policy):
    cluster = guarded(4, policy, 2)
    cluster.label("link", *"xyxy")
    for device in range(3):
        cluster.running(f"b-{device}", 1, device)
    cluster.ask("a-1", size=2, may_preempt=True, constraints=LINKED)
    assert list(releases(cluster.step(31))) == ["b-1"]
    cluster.confirm_all()
    assert cluster.ids() == {"a-1": (1, 3)}


@POLICIES
def test_an_ask_for_one_node_clears_one_device_there(policy):
    cluster = Gpus(gpus={"n1": 2, "n2": 1}, policy=policy)
    for number in range(4):
        cluster.running(f"b-{number}", 0.5, number % 2)
    cluster.ask("a-1", required_node="n1")
    held = cluster.held()
    victims = releases(cluster.step(31))
    assert (len(victims), len({held[key] for key in victims})) == (2, 1)


@POLICIES
def test_a_gang_starts_on_the_devices_that_it_claimed(policy):
    cluster = guarded(3, policy, 2)
    cluster.running("b-1", 0.5, 0, preemptible=False)
    cluster.running("b-2", 0.5, 1)
    cluster.app("g", min_members=2)
    cluster.ask("g-1", "g-2", size=0.8, may_preempt=True)
    assert list(releases(cluster.step(31))) == ["b-2"]
    claimed = {key: devices for key, devices in cluster.held().items() if key.startswith("g")}
    assert sorted(claimed.values()) == [(1,), (2,)]
    cluster.ask("b-3", size=0.6)
    assert cluster.ids() == {}
    assert by("key", cluster.restarted().snapshot().asks)["g-1"].devices == {"gpu": claimed["g-1"]}
    cluster.confirm_all()
    assert cluster.ids() == claimed


@POLICIES
def test_a_gang_does_not_start_on_a_device_that_failed_while_its_victims_went(policy):
    cluster = guarded(2, policy, 2)
    cluster.running("b-1", 2, 0, 1)
    cluster.app("g", min_members=2)
    cluster.ask("g-1", "g-2", may_preempt=True)
    cluster.step(31)
    cluster.update_device("n1", "gpu", 0, healthy=False)
    cluster.confirm_all()
    assert cluster.ids() == {}


def scattered(seed, cluster):
    """Fills n1 with random shares. Returns the device and the thousandths of each."""
    rng, tasks = random.Random(seed), {}
    for device in cluster.node("n1").devices:
        left = 1000
        while (share := rng.choice([100, 200, 300, 500, 700])) <= left and len(tasks) < 4 * device.id + 4:
            tasks[f"b-{len(tasks)}"] = device.id, share
            left -= share
    for key in rng.sample(sorted(tasks), len(tasks)):
        cluster.running(key, tasks[key][1] / 1000, tasks[key][0])
        cluster.clock.advance(1)
    return tasks


@pytest.mark.parametrize("size", [0.375, 0.75, 1, 2, 3])
def test_the_cheapest_victims_over_all_nodes_and_devices_go(size):
    def cost(victims):
        """The highest priority, then the number, then the work lost."""
        work = sum(each.resources["gpu"] * (cluster.clock.now_ns() - each.started_ns) for each in victims)
        return max(each.priority for each in victims), len(victims), work

    def make_room(node, victims):
        free = [device.free for device in node.devices]
        for victim in victims:
            for device in victim.devices["gpu"]:
                free[device] += min(victim.resources["gpu"], 1)
        return sum(each >= min(size, 1) for each in free) >= size

    for seed in range(20):
        rng, cluster = random.Random(seed), guarded({"n1": 4, "n2": 4, "n3": 4}, "native", 3)
        for number in range(60):
            cluster.ask(
                f"b-{number}", size=rng.choice([0.25, 0.375, 0.5, 0.625, 1, 2]), priority=-rng.randint(0, seed % 3)
            )
            if not cluster.step(rng.randint(1, 9)).allocations:
                cluster.stop(f"b-{number}")
        before = cluster.snapshot()
        cluster.ask("a-1", size=size, may_preempt=True)
        victims = [by("key", before.asks)[key] for key in releases(cluster.step(31))]
        assert cost(victims) == min(
            cost(some)
            for node in before.nodes
            for tasks in [[ask for ask in before.asks if ask.node == node.name]]
            for count in range(len(tasks))
            for some in itertools.combinations(tasks, count + 1)
            if make_room(node, some)
        ), seed


@pytest.mark.parametrize("sizes", [[0.8], [2], [0.8, 0.8, 0.8], [0.9, 2, 0.7]])
def test_the_changes_that_explain_suggests_start_the_job(sizes):
    for seed in range(15):
        cluster = Gpus(gpus=3)
        scattered(seed, cluster)
        cluster.update_device("n1", "gpu", seed % 3, healthy=bool(seed % 2))
        cluster.app("g", min_members=len(sizes))
        cluster.add_asks("g", [f"g-{i}" for i in range(len(sizes))], [{"gpu": size} for size in sizes])
        make_changes(cluster, cluster.explain("g", "g-0").changes)
        assert len(placements(cluster.step())) == len(sizes), seed


def test_a_stream_of_shares_does_not_starve_an_ask_for_whole_devices():
    cluster, rng, endings, started = Gpus(gpus={"n1": 4, "n2": 4}, policy="native"), random.Random(1), {}, {}
    for minute in range(180):
        cluster.stop(*endings.pop(minute, ()))
        cluster.ask(*(f"b-{minute}-{i}" for i in range(2)), size=rng.choice([0.2, 0.3, 0.6]))
        if minute == 60:
            assert not cluster.dry_run({"gpu": 1}, queue="root.a", user="sue").starts_now
            cluster.ask("a-whole", size=3)
        for key in cluster.ids(60):
            started[key] = minute
            endings.setdefault(minute + rng.randint(5, 30), []).append(key)
    assert started["a-whole"] <= 60 + 2 * 30
