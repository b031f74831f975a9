"""`yk.placement: least-waste`: which node and device a task gets, for the mix of sizes seen so far."""

import random

import pytest
from engine.machine.world import PlainScheduler
from support import Cluster, config, queue

import yk
from yk.constraints import NODE, Apart, Constraints, Match, OnDevices, OnNodes, Prefer, Spread, Together

LEAST_WASTE = {"yk.devices": "gpu", "yk.placement": "least-waste"}


def size(gpu=0, cores=1):
    return {"gpu": gpu, "vcore": cores}


class Gpus(Cluster):
    """Each node is its GPUs and its cores."""

    def __init__(self, *queues, properties=LEAST_WASTE, **nodes):
        super().__init__(
            *queues, nodes={name: size(*each) for name, each in nodes.items()}, root={"properties": properties}
        )

    def teach(self, *sizes, times=50):
        """Asks that come and go without being placed."""
        self.app("past")
        self.add_asks("past", [f"past-{i}" for i in range(times * len(sizes))], list(sizes) * times)
        self.remove_application("past")

    def occupy(self, node, *shares):
        for device, share in enumerate(shares):
            self.add_foreign(f"{node}-{device}", node, {"gpu": share}, devices={"gpu": [device]})

    def trial(self, gpu=0, cores=1, **options):
        return trial(self, size(gpu, cores), **options)


def trial(scheduler, amounts, **options):
    """Where a task goes: its node, then its devices."""
    scheduler.add_ask("a", "a-trial", amounts, **options)
    (placed,) = scheduler.schedule().allocations
    scheduler.release("a", "a-trial")
    scheduler.schedule()
    scheduler.audit()
    return placed.node, *placed.devices.get("gpu", ())


def test_cpu_tasks_leave_a_gpu_nodes_cores_alone_before_any_gpu_task_is_seen():
    cluster = Gpus(gpus=(4, 8), plain=(0, 8))
    cluster.ask("a-1", "a-2", "a-3", "a-4", size=size(0, 2))
    assert set(cluster.run().values()) == {"plain"}
    cluster.ask("b-1", "b-2", "b-3", "b-4", size=size(1, 2))
    assert list(cluster.run().values()) == ["gpus"] * 4


def test_a_cpu_task_takes_the_cores_that_no_gpu_needs():
    cluster = Gpus(lean=(2, 16), rich=(4, 96))
    cluster.teach(size(1, 8))
    assert cluster.trial(cores=12) == ("rich",)


def test_hungry_tasks_go_to_rich_nodes_and_modest_ones_to_lean_nodes():
    cluster = Gpus(lean=(2, 16), rich=(2, 32))
    cluster.teach(size(1, 8), size(1, 16))
    assert (cluster.trial(1, 16)[0], cluster.trial(1, 8)[0]) == ("rich", "lean")


@pytest.mark.parametrize("gpu", [0.5, 1, 2])
def test_small_tasks_leave_whole_nodes_whole(gpu):
    cluster = Gpus(**{f"n{i}": (8, 96) for i in range(6)})
    used = set()
    for number in range(int(16 / gpu)):
        cluster.ask(f"a-{number}", size=size(gpu, 4 * gpu))
        used.update(cluster.run().values())
    assert len(used) == 2


def test_a_node_that_alone_suits_a_large_size_is_kept_for_it():
    cluster = Gpus(big=(8, 128), usual=(8, 96))
    cluster.teach(size(8, 120), *[size(1, 10)] * 8)
    assert cluster.trial(1, 10)[0] == "usual"


def test_a_share_leaves_the_gap_that_the_mix_can_fill():
    """The fullest device with room would be left with 0.2, which nobody asks for."""
    cluster = Gpus(n1=(2, 64))
    cluster.occupy("n1", 0.5, 0.2)
    cluster.teach(size(0.5), size(0.5), size(0.3))
    assert cluster.trial(0.3) == ("n1", 1)


def two_gaps():
    """A share of 0.3 would leave 0.4 and 0.8 free, or else 0.7 and 0.5."""
    cluster = Gpus(n1=(1, 64), n2=(1, 64))
    cluster.occupy("n1", 0.3)
    cluster.occupy("n2", 0.2)
    return cluster


def test_an_old_mix_is_forgotten():
    cluster = two_gaps()
    cluster.teach(size(0.4), size(0.8), times=5000)
    assert cluster.trial(0.3)[0] == "n1"
    cluster.teach(size(0.7), size(0.5), times=4000)
    assert cluster.trial(0.3)[0] == "n2"


@pytest.mark.parametrize(("shares", "node"), [((0.4, 0.8), "n1"), ((0.7, 0.5), "n2")])
def test_a_checkpoint_and_a_reload_keep_what_was_learnt(shares, node):
    cluster = two_gaps()
    cluster.teach(*map(size, shares))
    restored = yk.Scheduler.restore(cluster.checkpoint(), clock=cluster.clock, strict=True)
    cluster.reload(config(queue("a"), queue("b"), queue("c"), root={"properties": LEAST_WASTE}))
    assert trial(restored, size(0.3))[0] == cluster.trial(0.3)[0] == node


def test_switched_on_by_a_reload_it_learns_from_the_asks_that_are_there():
    cluster = Gpus(properties={"yk.devices": "gpu"}, n1=(1, 64), n2=(1, 64))
    cluster.occupy("n1", 0.3)
    cluster.occupy("n2", 0.2)
    for share in (0.7, 0.5):
        cluster.ask(*(f"b-{share}-{i}" for i in range(20)), size=size(share), node_selector={"pool": "none"})
    cluster.reload(config(root={"properties": LEAST_WASTE}))
    assert cluster.trial(0.3)[0] == "n2"


def test_selectors_rules_health_and_drains_come_before_waste():
    cluster = Gpus(best=(1, 64), other=(2, 64), worst=(8, 64))
    cluster.label_node("worst", {"model": "new"})
    cluster.update_device("other", "gpu", 1, labels={"link": "x"})
    assert cluster.trial(1) == ("best", 0)
    assert cluster.trial(1, node_selector={"model": "new"}) == ("worst", 0)
    assert cluster.trial(1, constraints=Constraints((OnDevices("gpu", Match("link", "In", ("x",))),))) == ("other", 1)
    cluster.add_foreign("rival", "best", {"vcore": 1}, labels={"app": "rival"})
    assert cluster.trial(1, constraints=Constraints((Apart(Match("app", "In", ("rival",)), NODE),)))[0] == "other"
    cluster.update_device("best", "gpu", 0, healthy=False)
    assert cluster.trial(1)[0] == "other"
    cluster.drain_node("other")
    assert cluster.trial(1)[0] == "worst"


def test_waste_chooses_among_the_nodes_that_are_preferred():
    cluster = Gpus(best=(1, 64), big=(8, 64), small=(2, 64))
    liked = Prefer(OnNodes(Match(NODE, "In", ("big", "small"))))
    assert cluster.trial(1, constraints=Constraints((liked,)))[0] == "small"


def test_a_task_keeps_off_the_node_that_a_hold_counts_on():
    cluster = Gpus(queue("a", properties={"yk.backfill": "easy"}), held=(4, 64), spare=(3, 64))
    cluster.ask("a-running", size=size(3), node="held", estimate_s=100)
    cluster.schedule()
    assert cluster.trial(1)[0] == "held"
    cluster.app("big")
    cluster.ask("big-1", size=size(4))
    cluster.app("late")
    cluster.ask("late-1", size=size(1), estimate_s=1000)
    assert cluster.run(1) == {"late-1": "spare"}


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"yk.placement": "least-waste"}, "needs to know which resources are devices"),
        ({"yk.devices": "gpu", "yk.placement": "tight"}, "must be 'least-waste'"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(properties, message):
    with pytest.raises(yk.ConfigError, match=message):
        config(root={"properties": properties})


def test_it_is_set_on_the_root():
    with pytest.raises(yk.ConfigError, match="set it on the root queue"):
        config(queue("a", properties={"yk.placement": "least-waste"}))


@pytest.mark.parametrize("seed", range(2))
def test_on_a_large_busy_cluster_the_index_agrees_with_a_scan_and_with_a_restored_copy(seed):
    """With enough states for rankings to be cut short, which the state machine's few nodes never are."""
    rng, clock = random.Random(seed), yk.ManualClock()
    settings = config(root={"properties": LEAST_WASTE | {"yk.devices": "gpu, nic"}})
    schedulers = [kind(settings, clock=clock, strict=True) for kind in (yk.Scheduler, PlainScheduler, yk.Scheduler)]

    def call(method, *args, **options):
        return [getattr(scheduler, method)(*args, **options) for scheduler in schedulers]

    def add_node(name):
        capacity = {
            "gpu": rng.choice([0, 2, 4, 8]),
            "nic": 2,
            "vcore": rng.randint(8, 96),
            "memory": rng.randint(50, 60),
        }
        call("add_node", name, capacity, labels={"zone": rng.choice("abcd")})

    nodes, running, placed = [f"n{i}" for i in range(250)], [], 0
    for name in nodes:
        add_node(name)
    shares = [0, 0.005, 0.16, 0.333, 0.47, 0.81, 1, 1, 2, 8]
    sizes = [
        {"gpu": gpu, "vcore": rng.randint(1, 16), "memory": rng.randint(0, 9), "nic": rng.choice([0, 0, 0.1, 1])}
        for gpu in shares * 2
    ]
    for step in range(700):
        app, tasks = f"j{step}", rng.choice([1, 1, 2, 6])
        apart = Constraints((Apart(Match("job", "In", (app,)), rng.choice([NODE, "zone"])),))
        options = rng.choice([{}, {}, {"node_selector": {"zone": rng.choice("abcd")}}, {"constraints": apart}])
        call("add_application", app, queue="root.a", user="sue", min_members=rng.choice([0, tasks]))
        call("add_asks", app, [f"t{i}" for i in range(tasks)], rng.choice(sizes), labels={"job": app}, **options)
        running.append(app)
        if len(running) > 450:
            call("remove_application", running.pop(rng.randrange(len(running))))
        if step % 100 == 50:
            call("remove_node", name := rng.choice(nodes))
            add_node(name)
            schedulers[2] = yk.Scheduler.restore(schedulers[2].checkpoint(), clock=clock, strict=True)
        indexed, scanned, restored = (list(each.allocations) for each in call("schedule"))
        assert indexed == scanned == restored
        placed += len(indexed)
    call("audit")
    assert placed > 1000


@pytest.mark.parametrize("seed", range(12))
def test_the_nodes_that_a_jobs_rules_have_refused_are_skipped_only_while_they_still_would_be(seed):
    def decisions(kind):
        rng, clock, made, running = random.Random(seed), yk.ManualClock(), [], []
        properties = LEAST_WASTE | {"yk.backfill": "easy"}
        scheduler = kind(config(queue("a"), root={"properties": properties}), clock=clock, strict=True)
        racks = [{"rack": f"r{i // 3}"} for i in range(60)]
        scheduler.add_nodes([f"n{i}" for i in range(60)], [size(4, 16 + i * (i % 2)) for i in range(60)], labels=racks)
        for number in range(150):
            name, own = f"j{number}", Match("team", "In", (team := rng.choice("xy"),))
            rule = rng.choice([Apart(own, NODE), Apart(own, "rack"), Spread(own, "rack"), Together(own, ("rack",))])
            keys = [f"k{i}" for i in range(rng.choice([1, 4, 15]))]
            scheduler.add_application(name, queue="root.a", user="sue", min_members=rng.choice([0, len(keys)]))
            options = {"labels": {"team": team}, "constraints": Constraints((rule,)), "estimate_s": rng.choice([5, 50])}
            scheduler.add_asks(name, keys, size(rng.choice([0.5, 1])), **options)
            for _ in range(3):
                placed = [(each.app, each.key, each.node) for each in scheduler.schedule().allocations]
                made += placed
                running += placed
                for _ in range(min(rng.randrange(4), len(running))):
                    scheduler.release(*running.pop(rng.randrange(len(running)))[:2])
                if rng.random() < 0.1:
                    scheduler.label_node(f"n{rng.randrange(60)}", rng.choice(racks))
            clock.advance(1)
        return made

    assert len(expected := decisions(PlainScheduler)) > 100
    assert decisions(yk.Scheduler) == expected
