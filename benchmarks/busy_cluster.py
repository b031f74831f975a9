"""A full cluster with everything on at once, and the worst moments of one.

Each case yields a `Figure` for each thing that it times.
"""

import heapq
import random
import time
from typing import NamedTuple

import numpy as np

import yk
from yk.constraints import NODE, Apart, Match, Spread

cpu = time.process_time
EASY = "properties: {yk.backfill: easy}"


class Figure(NamedTuple):
    what: str
    seconds: float  # of CPU time
    target: int  # in units
    unit_s: float | None = None  # without one, that of a plain placement


def in_five_zones(node):
    return {"zone": f"z{node % 5}"}


def cluster(policy, queues, nodes, capacity, properties="", labels=in_five_zones):
    root = "{name: root, submitacl: '*', properties: {%s}, queues: [%s]}"
    text = root % (f"yk.policy: {policy}, {properties}", ", ".join(queues))
    clock = yk.ManualClock()
    scheduler = yk.Scheduler(yk.Config.parse(f"partitions: [{{name: default, queues: [{text}]}}]"), clock=clock)
    scheduler.add_nodes([f"n{i}" for i in range(nodes)], capacity, labels=list(map(labels, range(nodes))))
    return scheduler, clock


def submit(scheduler, name, queue, count, size, gang=False, user="sue", preferred_topology=None, **ask):
    terms = {"min_members": count, "preferred_topology": preferred_topology} if gang else {}
    scheduler.add_application(name, queue=f"root.{queue}", user=user, **terms)
    assert not scheduler.add_asks(name, [f"{name}-{i}" for i in range(count)], size, **ask)


def timed(call):
    start = cpu()
    result = call()
    return cpu() - start, result


def plain_placement(scale):
    """The seconds in which one of 100,000 equal asks is placed on 5,000 empty nodes."""
    asks = int(100_000 * scale)

    def once():
        scheduler, _ = cluster("yunikorn", ["{name: a}"], int(5000 * scale), {"vcore": 64, "memory": "512Gi"})
        submit(scheduler, "a", "a", asks, {"vcore": 1, "memory": "1Gi"})
        return timed(lambda: scheduler.schedule().allocations.column("node"))[0] / asks

    return min(once() for _ in range(5))


class Mixed:
    """Eight queues with guarantees and user limits, half of them backfilling; full, and offered 105% of its cores.

    Every job has a size of its own, one in a hundred is a gang of 64 to 1,024, and 30% of the larger ones have
    anti-affinity or a spread. Victims are not submitted again. `schedule()` follows each arrival and each end.
    """

    def __init__(self, policy, nodes, seed=1):
        self.nodes, self.cores, self.rng = nodes, nodes * 64, random.Random(seed)
        limit = f"limits: [{{limit: each, users: ['*'], maxresources: {{vcore: {max(self.cores // 20, 9000)}}}}}]"
        share = f"resources: {{guaranteed: {{vcore: {self.cores // 8}}}}}"
        queues = [f"{{name: q{i}, {share}, {limit}, {EASY if i < 4 else ''}}}" for i in range(8)]
        self.scheduler, self.clock = self.make_cluster(policy, queues)
        self.now, self.submitted, self.jobs, self.endings, self.pauses, self.decisions = 0.0, 0, {}, [], [], 0

    def make_cluster(self, policy, queues):
        return cluster(policy, queues, self.nodes, {"vcore": 64, "memory": "512Gi"})

    def submit(self, name, queue, count, millicores, memory, gang, user, **ask):
        submit(self.scheduler, name, queue, count, {"vcore": f"{millicores}m", "memory": memory}, gang, user, **ask)

    def arrive(self, part_done=0.0):
        rng, name = self.rng, f"j{self.submitted}"
        self.submitted += 1
        gang = rng.random() < 0.01
        count = rng.choice([64, 128, 256, 512, 1024] if gang else [1, 1, 1, 2, 4, 8, 16, 32])
        millicores, duration, kind = rng.randint(1000, 8000), rng.uniform(60, 1140) * (1 - part_done), rng.random()
        ask = {"estimate_s": duration * rng.uniform(1, 2), "may_preempt": True}
        if count > 1 and kind < 0.3:
            own = Match("job", "In", (name,))
            rule = Apart(own, NODE) if kind < 0.15 and count <= self.nodes // 2 else Spread(own, "zone")
            ask |= {"labels": {"job": name}, "constraints": yk.Constraints((rule,))}
        memory = rng.randint(2**30, 2**35)
        queue, user = f"q{min(int(rng.expovariate(0.3)), 7)}", f"u{rng.randrange(200)}"
        self.submit(name, queue, count, millicores, memory, gang, user, **ask)
        self.jobs[name] = {"left": count, "duration": duration, "running": set()}
        return count * millicores / 1000

    def finish(self, name, keys):
        job = self.jobs[name]
        job["running"] -= set(keys)
        job["left"] -= len(keys)
        if not job["left"]:
            self.scheduler.remove_application(name)
            del self.jobs[name]

    def schedule(self):
        while True:
            seconds, decided = timed(self.scheduler.schedule)
            self.pauses.append(seconds)
            started = {}
            for name, key in zip(decided.allocations.column("app"), decided.allocations.column("key"), strict=True):
                started.setdefault(name, []).append(key)
            for name, keys in started.items():
                self.jobs[name]["running"].update(keys)
                heapq.heappush(self.endings, (self.now + self.jobs[name]["duration"], name, keys))
            victims = [release for release in decided.releases if release.needs_confirmation]
            for victim in victims:
                self.scheduler.confirm(victim.app, victim.key)
                self.finish(victim.app, [victim.key])
            self.decisions += len(decided.allocations) + len(victims)
            if not victims:
                return

    def fill(self):
        filled = 0
        while filled < 1.03 * self.cores:
            filled += self.arrive(part_done=self.rng.random() ** 1.4)
            self.schedule()
        self.pauses, self.decisions, self.arrival = [], 0, 0.0
        return self

    def run(self, until_s, at_most_s=40):
        rate, deadline = 1.05 * self.cores / (600 * 4.5 * 12.01), cpu() + at_most_s
        while self.now < until_s:
            assert cpu() < deadline, f"only {self.now:.0f} simulated seconds in {at_most_s} s"
            moment = min(self.arrival, self.endings[0][0])
            self.clock.advance(moment - self.now)
            self.now = moment
            if moment == self.arrival:
                self.arrive()
                self.arrival += self.rng.expovariate(rate)
            else:
                _, name, keys = heapq.heappop(self.endings)
                if keys := [key for key in keys if name in self.jobs and key in self.jobs[name]["running"]]:
                    self.scheduler.release_many(name, keys)
                    self.finish(name, keys)
            self.schedule()
        return self

    @property
    def decision_s(self):
        return sum(self.pauses) / self.decisions


class MixedWithGpus(Mixed):
    """The same jobs on nodes of 8 GPUs in racks and blocks, placed by least waste and ordered by past use.

    A task of over 6 cores takes a GPU, and one of over 3 half of one. Gangs prefer one rack.
    """

    def make_cluster(self, policy, queues):
        def labels(node):
            return in_five_zones(node // 16) | {"rack": f"r{node // 16}", "block": f"b{node // 256}"}

        properties = "yk.devices: gpu, yk.placement: least-waste, yk.topology: 'block,rack', yk.fairshare.halflife: 1h"
        return cluster(policy, queues, self.nodes, {"vcore": 64, "memory": "512Gi", "gpu": 8}, properties, labels)

    def submit(self, name, queue, count, millicores, memory, gang, user, **ask):
        size = {"vcore": f"{millicores}m", "memory": memory, "gpu": (millicores - 1) // 3000 / 2}
        submit(self.scheduler, name, queue, count, size, gang, user, "rack", **ask)


def mixed_with_gpus(policy, nodes, simulated_s):
    """`Mixed` takes turns with it, so that a slow spell slows both."""
    plain, world = Mixed(policy, nodes).fill(), MixedWithGpus(policy, nodes).fill()
    for until_s in range(30, simulated_s + 1, 30):
        plain.run(until_s)
        world.run(until_s)
    _, *others = figures_of(world)
    yield Figure("a decision, in those of mixed:", world.decision_s, 2, plain.decision_s)
    yield from others


def mixed(policy, nodes, simulated_s):
    return figures_of(Mixed(policy, nodes).fill().run(simulated_s))


def figures_of(world):
    nodes = world.nodes
    used = world.scheduler.queues()[0].allocated["vcore"] / world.cores
    assert used > 0.85 or nodes < 5000, f"only {used:.0%} of the cores are in use"
    yield Figure("a decision", world.decision_s, 50)
    yield Figure("the longest schedule()", max(world.pauses), 40 * nodes)
    wish = {"queue": "root.q7", "user": "bob", "may_preempt": True, "estimate_s": 60}
    yield Figure(
        "a dry run of 64 tasks", timed(lambda: world.scheduler.dry_run({"vcore": 32}, 64, **wish))[0], 20 * nodes
    )


def preempting_gang(policy, nodes, members):
    rng, sizes, homes = random.Random(1), [], []
    queues = ["{name: a}", f"{{name: b, resources: {{guaranteed: {{vcore: {members * 32}}}}}}}"]
    scheduler, clock = cluster(policy, queues, nodes, {"vcore": 64})
    for node in range(nodes):
        left = 64
        while left:
            cores = min(left, rng.randint(1, 8)) if sizes else 32
            left -= cores
            sizes.append([cores * 1000])
            homes.append(f"n{node}")
    submit(scheduler, "fill", "a", len(sizes), yk.ResourceTable(["vcore"], np.array(sizes)), node=homes)
    submit(scheduler, "gang", "b", members, {"vcore": 32}, gang=True, may_preempt=True)
    scheduler.schedule()
    clock.advance(31)
    seconds, decided = timed(scheduler.schedule)
    assert len(decided.releases) >= members
    yield Figure("the plan", seconds, 40 * nodes)


def passing_job(policy, nodes, waiting, count):
    """One 1-core job starts and ends on busy nodes, behind work that cannot start."""
    rng, holds = random.Random(1), [f"{{name: h{i}, {EASY}}}" for i in range(count * (waiting == "holds"))]
    queues = [f"{{name: a, {EASY if waiting == 'gang' else ''}}}", *holds]
    scheduler, _ = cluster(policy, queues, nodes, {"vcore": 8, "memory": "64Gi"})
    estimates = [rng.randint(1000, 9000) for _ in range(2 * nodes)]
    submit(scheduler, "fill", "a", 2 * nodes, {"vcore": 3}, estimate_s=estimates, labels={"kind": "fill"})
    scheduler.schedule()
    if waiting == "gang":
        sizes = [{"vcore": 7, "memory": 2**30 + i} for i in range(count)]
        submit(scheduler, "gang", "a", count, sizes, gang=True, estimate_s=20_000)
    apart = yk.Constraints((Apart(Match("kind", "In", ("fill",)), NODE),))
    for i in range(count * (waiting != "gang")):
        if waiting == "holds":
            submit(scheduler, f"w{i}", f"h{i}", 64, {"vcore": 8}, gang=True, estimate_s=20_000)
        else:
            submit(scheduler, f"w{i}", "a", 1, {"vcore": 1}, labels={"job": f"w{i}"}, constraints=apart)
    scheduler.schedule()
    scheduler.add_application("small", queue="root.a", user="sue")
    start, jobs = cpu(), 0
    while jobs < 500 and cpu() - start < 2:
        scheduler.add_ask("small", f"k{jobs}", {"vcore": 1}, estimate_s=10)
        assert len(scheduler.schedule().allocations) == 1
        scheduler.release("small", f"k{jobs}")
        scheduler.schedule()
        jobs += 1
    yield Figure("a job", (cpu() - start) / jobs, 300)


def single_jobs(policy, count):
    """The Python calls of one job from submission to removal, as a service makes them."""
    scheduler, _ = cluster(policy, ["{name: a}"], count // 4, {"vcore": 64, "memory": "256Gi"})
    start = cpu()
    for i in range(count):
        scheduler.add_application(f"a{i}", queue="root.a", user="sue")
        scheduler.add_ask(f"a{i}", "k", {"vcore": 2, "memory": "4Gi"})
        assert scheduler.schedule().allocations[0].node
        scheduler.remove_application(f"a{i - 1000}")
    yield Figure("a job", (cpu() - start) / count, 40)
