"""Every operation, with arguments drawn from a `random.Random`, applied to the engine and to its plain twin.

The twin parks nothing, scans every node and uses no vector instructions. The two must never differ.
"""

import json
from collections import Counter

from engine.machine.caller import Caller
from engine.machine.configs import GROUPS, QUEUES, USERS, random_config, sometimes
from engine.machine.copies import Copies
from engine.machine.rules import Task, allowed, random_node_labels, random_task, random_task_filter
from engine.machine.topology import WISHES, check_domains
from support import Scanning, thinly_sliced

import yk
from yk.constraints import Apart, Attach, OnNodes, Spread, Together

NODES = [f"n{i}" for i in range(5)]
APPS = [f"app{i}" for i in range(7)]
KEYS = [f"k{i}" for i in range(8)]
RARE_RESOURCES = [f"rare{i}" for i in range(8)]  # enough to outgrow the engine's inline vectors
BUDGETS = ["few", "many"]
ESTIMATES = [None, 1, 5, 20, 100]
BAD_VALUES = [None, "", "a\0b", -1, 2**70, float("nan"), b"x", [[]], {"vcore": -1}, {"vcore": "lots"}, {1: 1}, "\ud800"]


class PlainScheduler(Scanning):
    _vectorised = False


def random_size(rng):
    size = {"vcore": rng.randint(1, 4), "memory": rng.randint(0, 3)}
    if sometimes(rng, 10):
        size["gpu"] = 1
    if sometimes(rng, 2):
        size[rng.choice(RARE_RESOURCES)] = 1
    return size


def random_capacity(rng):
    capacity = {"vcore": rng.randint(3, 8), "memory": rng.randint(3, 10), "gpu": rng.randint(0, 2)}
    return capacity | {name: 1 for name in RARE_RESOURCES if sometimes(rng, 8)}


def room_by_node(snapshot):
    """Room held for a gang may overlap its victims', but nothing runs in it yet."""
    rooms = {node.name: Counter(node.free) for node in snapshot.nodes}
    for ask in snapshot.asks:
        if ask.state is yk.AskState.HOLDING:
            rooms[ask.node].update(ask.resources)
    return rooms


def outcome_of(scheduler, method, args, kwargs):
    try:
        return getattr(scheduler, method)(*args, **kwargs)
    except yk.InvariantError:
        raise
    except yk.Error as error:
        return error


def comparable(result):
    """Slots are reused as events are forgotten, and the twin tells of more obstacles, so rows may differ."""
    if isinstance(result, yk.Rows):
        return [(row.app, row.key) if isinstance(row, yk.Ask) else row for row in result]
    return result if isinstance(result, yk.Decisions) else repr(result)


class World:
    size, capacity, config = map(staticmethod, (random_size, random_capacity, random_config))

    def __init__(self, rng):
        self.clock = yk.ManualClock()
        config = self.config(rng)
        # A small ring, so that slots are reused within a short run.
        self.options = options = {"clock": self.clock, "strict": True, "event_capacity": rng.choice([0, 7, 50])}
        kinds = yk.Scheduler, PlainScheduler
        self.scheduler, self.twin = (
            kind(config, **options) for kind in (map(thinly_sliced, kinds) if sometimes(rng, 50) else kinds)
        )
        self.caller = Caller()
        self.copies = Copies(self.scheduler)
        self.minimums = {}
        self.started = set()  # applications that have ever had a task
        self.paused = set()
        self.constrained = rng.choice([0, 30, 80])  # of a hundred tasks
        self.topological = rng.choice([0, 30, 80])  # of a hundred applications
        self.tasks = {}  # (application, key) -> its labels and constraints
        self.history = [config.text]
        for name in NODES[:3]:
            self.call("add_node", name, self.capacity(rng), labels=random_node_labels(rng))

    def call(self, method, *args, **kwargs):
        self.history.append((self.clock.now_ns(), method, args, kwargs))
        known = (
            {(ask.app, ask.key): ask.node for ask in self.scheduler.snapshot().asks} if "constraints" in kwargs else {}
        )
        result, twins = (outcome_of(each, method, args, kwargs) for each in (self.scheduler, self.twin))
        assert comparable(result) == comparable(twins), f"{comparable(result)} != {comparable(twins)}"
        if "constraints" in kwargs:
            self.note_tasks(method, args, Task(kwargs["labels"], kwargs["constraints"]), known)
        if method == "schedule":
            self.caller.note(result)
            self.started.update(result.allocations.column("app"))
        return result

    def note_tasks(self, method, args, task, known):
        """An ask sent again keeps its labels and constraints, and so does a foreign allocation that stays put."""
        for ask in self.scheduler.snapshot().asks:
            name = ask.app, ask.key
            moved = ask.app is None and known.get(name) != ask.node
            if name not in known or moved or (method == "constrain" and name == args):
                self.tasks[name] = task

    def small_size(self, rng):
        return {"vcore": 1}

    def traits(self, rng):
        return (random_task(rng) if sometimes(rng, self.constrained) else Task({}, None))._asdict()

    def topology(self, rng):
        return rng.choice(WISHES) if sometimes(rng, self.topological) else {}

    def check_rules(self, before, decisions):
        """Each new allocation, beside what ran before it. Tasks that hold room or are going count only in part."""
        nodes = {node.name: node.labels for node in before.nodes}
        started = (yk.AskState.RUNNING, yk.AskState.RELEASING, yk.AskState.FOREIGN)
        placed = [(self.tasks[ask.app, ask.key], ask.node) for ask in before.asks if ask.state in started]
        steady = {yk.AskState.RUNNING, yk.AskState.FOREIGN, yk.AskState.PENDING}
        settled = not decisions.releases and all(ask.state in steady for ask in before.asks)
        kinds = (OnNodes, Together, Apart, Attach, *[Spread] * settled)
        for allocation in decisions.allocations:
            task = self.tasks[allocation.app, allocation.key]
            assert allowed(task, allocation.node, nodes, placed, kinds), f"{allocation} breaks a rule"
            placed.append((task, allocation.node))

    def collect(self):
        self.call("schedule", max_steps=0)

    def check(self):
        self.scheduler.audit()
        self.collect()
        snapshot = self.scheduler.snapshot()
        self.caller.check(snapshot)
        copies, self.copies = self.copies, Copies(self.scheduler)
        copies.check(snapshot)
        assert snapshot.reservations == self.twin.reservations()
        return snapshot

    def release_everything(self):
        """Every account must then be zero."""
        for app in APPS:
            self.call("release_all", app)
        for key in KEYS:
            self.call("release_foreign", key)
        snapshot = self.check()
        assert (snapshot.asks, snapshot.reservations, snapshot.usage) == ([], [], [])
        assert all(node.free == node.capacity for node in snapshot.nodes)
        assert not any(queue.allocated or queue.pending or queue.preempting for queue in snapshot.queues)
        self.clock.advance(31)
        assert not any(queue.running_applications for queue in self.scheduler.queues())

    def pick_task(self, rng):
        if self.caller.running and sometimes(rng, 75):
            return rng.choice(sorted(self.caller.running))
        return rng.choice(APPS), rng.choice(KEYS)

    def reload(self, rng):
        self.call("reload", self.config(rng))

    def add_node(self, rng):
        labels = random_node_labels(rng)
        self.call("add_node", rng.choice(NODES), self.capacity(rng), labels=labels, drained=sometimes(rng, 10))

    def change_node(self, rng):
        method, *args = rng.choice(
            [
                ("undrain_node",),
                ("undrain_node",),
                ("drain_node",),
                ("remove_node",),
                ("resize_node", self.capacity(rng)),
                ("label_node", random_node_labels(rng)),
            ]
        )
        self.call(method, rng.choice(NODES), *args)

    def foreign(self, rng):
        if sometimes(rng, 60):
            self.call("release_foreign", rng.choice(KEYS[:2]))
        else:
            self.call("add_foreign", rng.choice(KEYS[:2]), rng.choice(NODES), self.size(rng), **self.traits(rng))

    def add_application(self, rng, **options):
        app = rng.choice(APPS)
        if sometimes(rng, 10):
            quota = {"resources": {"vcore": {"value": 1000 * rng.randint(2, 9)}}}
            options["tags"] = {"namespace.resourcequota": json.dumps(quota)}
        groups = [group for group in GROUPS if sometimes(rng, 50)]
        options |= {"queue": rng.choice(QUEUES), "user": rng.choice(USERS), "groups": groups} | self.topology(rng)
        if isinstance(self.call("add_application", app, **options), str):
            self.minimums[app] = options.get("min_members", 0)
            self.started.discard(app)
            self.paused.discard(app)
        return app

    def add_gang(self, rng):
        size, count = self.size(rng), rng.randint(1, 3)
        app = self.add_application(
            rng,
            placeholder_ask={name: count * amount for name, amount in size.items()},
            gang_style=rng.choice(["Soft", "Hard"]),
            placeholder_timeout_s=rng.choice([4, 60]),
        )
        self.call(
            "add_asks",
            app,
            [f"ph{i}" for i in range(count)],
            size,
            task_group="g",
            placeholder=True,
            **self.traits(rng),
        )

    def add_whole_gang(self, rng):
        count = rng.randint(2, 4)
        app = self.add_application(rng, min_members=count)
        sizes = self.size(rng) if sometimes(rng, 60) else [self.size(rng) for _ in range(count)]
        options = {"may_preempt": sometimes(rng, 60), "estimate_s": rng.choice(ESTIMATES)}
        self.call("add_asks", app, KEYS[:count], sizes, **options, **self.traits(rng))

    def remove_application(self, rng):
        self.call(rng.choice(["remove_application", "release_all"]), rng.choice(APPS))

    def ask_options(self, rng):
        choices = [
            (30, "priority", [-1, 1, 2]),
            (50, "may_preempt", [True]),
            (10, "preemptible", [False]),
            (10, "originator", [True]),
            (15, "node_selector", [{"zone": "x"}, {"zone": ["y", "z"]}]),
            (6, "required_node", NODES),
            (5, "node", NODES),
            (25, "task_group", ["g", "g", "h"]),
            (4, "placeholder", [True]),
            (5, "created_ns", [0]),
            (70, "estimate_s", ESTIMATES),
        ]
        return {name: rng.choice(values) for chance, name, values in choices if sometimes(rng, chance)} | self.traits(
            rng
        )

    def add_ask(self, rng):
        self.call("add_ask", rng.choice(APPS), rng.choice(KEYS), self.size(rng), **self.ask_options(rng))

    def add_asks(self, rng):
        keys = [rng.choice(KEYS) for _ in range(rng.randint(0, 5))]
        sizes = [rng.choice(BAD_VALUES) if sometimes(rng, 5) else self.size(rng) for _ in keys]
        self.call("add_asks", rng.choice(APPS), keys, sizes, **self.ask_options(rng))

    def replace_placeholders(self, rng):
        apps = sorted({ask.app for ask in self.scheduler.snapshot().asks if ask.placeholder}) or APPS
        app = rng.choice(apps)
        for key in rng.sample(KEYS, 2):
            self.call("add_ask", app, key, self.small_size(rng), task_group="g", **self.traits(rng))

    def add_gang_of_mixed_rules(self, rng):
        count = rng.randint(2, 3)
        app = self.add_application(rng, min_members=count)
        for key in KEYS[:count]:
            self.call("add_ask", app, key, {"vcore": rng.randint(1, 2)}, may_preempt=True, **self.traits(rng))

    def constrain(self, rng):
        task = (None, rng.choice(KEYS[:2])) if sometimes(rng, 10) else (rng.choice(APPS), rng.choice(KEYS))
        self.call("constrain", *task, **self.traits(rng))

    def release(self, rng):
        self.call("release", *self.pick_task(rng), failed=sometimes(rng, 30))

    def set_priority(self, rng):
        asks = [(ask.app, ask.key) for ask in self.scheduler.snapshot().asks if ask.app]
        task, priority = rng.choice([*asks, self.pick_task(rng)]), rng.choice([-1, 0, 1, 2, 5])
        if self.call("set_priority", *task, priority) is None:
            assert [ask.priority for ask in self.scheduler.snapshot(app=task[0]).asks if ask.key == task[1]] == [
                priority
            ]

    def pause_or_resume(self, rng):
        if self.paused and sometimes(rng, 60):
            self.call("resume_application", app := rng.choice(sorted(self.paused)))
            self.paused.remove(app)
        elif self.call("pause_application", app := rng.choice(APPS)) is None:
            self.paused.add(app)

    def disruption_budget(self, rng):
        if sometimes(rng, 25):
            self.call("remove_disruption_budget", rng.choice(BUDGETS))
        else:
            self.call("set_disruption_budget", rng.choice(BUDGETS), random_task_filter(rng), rng.randint(0, 2))

    def restore_past_use(self, rng):
        faded, spent = ({name: rng.choice([0, 10, 1e4]) * n for name, n in random_size(rng).items()} for _ in range(2))
        user, period_ns = rng.choice([None, None, *USERS]), rng.choice([0, 60 * 10**9])
        queue = rng.choice([*QUEUES, "root.p", "root"])
        self.call("restore_past_use", queue, user=user, faded=faded, spent=spent, period_ns=period_ns)

    def made_up_resources(self, rng):
        """More names in a history than a partition holds at once, so that columns are freed and renumbered."""
        app, names = rng.choice(APPS), [f"made-up{rng.randrange(10_000)}" for _ in range(45)]
        if self.call("add_ask", app, "typo", dict.fromkeys(names, 1)) is None:
            self.call("release", app, "typo")

    def confirm(self, rng):
        """Late, repeated and reordered."""
        self.collect()
        for task in [self.pick_task(rng), *(task for task in sorted(self.caller.to_confirm) if not sometimes(rng, 30))]:
            self.collect()
            awaited = task in self.caller.to_confirm
            assert self.call("confirm", *task) == awaited
            if awaited:
                self.caller.forget(task)

    def hand_back(self, rng):
        self.collect()
        task = self.pick_task(rng)
        # That counts as the confirmation, unless the task was preempted: then it is pending again.
        awaited = task in self.caller.to_confirm - self.caller.preempted
        self.call("hand_back", *task, bar_node=sometimes(rng, 50))
        if awaited:
            self.caller.forget(task)

    def wait(self, rng):
        self.clock.advance(rng.choice([0.001, 1, 1, 2.5, 2.5, 6, 16, 31, 7300]))

    def schedule(self, rng):
        self.collect()
        snapshot = self.scheduler.snapshot()
        before, started = room_by_node(snapshot), set(self.started)
        decisions = self.call("schedule")
        self.check_rules(snapshot, decisions)
        check_domains(snapshot, self.scheduler.snapshot(), self.scheduler.config.partitions[0].topology)
        for node, room in room_by_node(self.scheduler.snapshot()).items():
            assert all(free >= min(before[node][name], 0) for name, free in room.items()), f"{node} was overfilled"
        assert not self.paused.intersection(decisions.allocations.column("app")), "a paused application started a task"
        for app, count in Counter(decisions.allocations.column("app")).items():
            assert app in started or count >= self.minimums[app], f"only a part of the gang {app} started"

    def schedule_a_little(self, rng):
        """The twin repeats the pass as a replay would."""
        self.collect()
        steps = rng.randint(1, 5)
        self.history.append((self.clock.now_ns(), "schedule", (), {"max_steps": steps}))
        decisions, cut = self.scheduler._make_pass(steps)
        assert decisions == self.twin._repeat_pass(cut)
        self.caller.note(decisions)
        self.started.update(decisions.allocations.column("app"))

    def read(self, rng):
        self.call("demand")
        self.call("past_use")
        self.call("disruption_budgets")
        self.call("application", rng.choice(APPS))
        events = self.scheduler.events().events
        assert all(event.object for event in events)

    def advise(self, rng):
        """Only the engine is asked, so a question that changed anything would part it from its twin."""
        before = self.scheduler.snapshot(), self.scheduler.events(limit=1).next_id
        for ask in before[0].asks:
            if ask.app and sometimes(rng, 50):
                assert self.scheduler.explain(ask.app, ask.key).state is ask.state
        job = [self.size(rng) for _ in range(rng.randint(1, 3))]
        options = {"may_preempt": sometimes(rng, 50), "estimate_s": rng.choice(ESTIMATES), "groups": GROUPS[:1]}
        options |= self.topology(rng)
        answer = self.scheduler.dry_run(job, queue=rng.choice(QUEUES), user=rng.choice(USERS), **options)
        assert answer.starts_now == (not answer.obstacles)
        self.scheduler.demand(whole_gangs=sometimes(rng, 50))
        self.scheduler.checkpoint()
        assert (self.scheduler.snapshot(), self.scheduler.events(limit=1).next_id) == before

    def restart(self, rng):
        """The twin has not stopped, so any fact that a checkpoint loses parts them."""
        self.collect()
        self.scheduler = self.scheduler.restore(self.scheduler.checkpoint(), **self.options)
        self.copies = Copies(self.scheduler)
        self.history.append((self.clock.now_ns(), "restart", (), {}))
        restored, kept = self.scheduler.snapshot(), self.twin.snapshot()
        assert (restored.queues, restored.applications, restored.usage) == (kept.queues, kept.applications, kept.usage)
        self.call("demand")
        self.call("past_use")
        self.call("disruption_budgets")

    def bad_input(self, rng):
        method, *args = rng.choice(
            [
                ("add_node", "fresh", {"vcore": 1}),
                ("resize_node", rng.choice(NODES), {"vcore": 1}),
                ("add_ask", rng.choice(APPS), "fresh", {"vcore": 1}),
                ("add_foreign", "fresh", rng.choice(NODES), {"vcore": 1}),
                ("release", *self.pick_task(rng)),
                ("hand_back", *self.pick_task(rng)),
                ("pause_application", rng.choice(APPS)),
                ("remove_disruption_budget", rng.choice(BUDGETS)),
                ("restore_past_use", rng.choice(QUEUES)),
                ("remove_node", rng.choice(NODES)),
                ("reload", None),
            ]
        )
        args[rng.randrange(len(args))] = rng.choice(BAD_VALUES)
        before = self.scheduler.snapshot()
        assert isinstance(self.call(method, *args), yk.InvalidInputError)
        assert self.scheduler.snapshot() == before


# How often each comes up.
OPERATIONS = {
    World.schedule: 10,
    World.schedule_a_little: 4,
    World.add_ask: 8,
    World.add_asks: 4,
    World.wait: 5,
    World.release: 4,
    World.confirm: 4,
    World.add_application: 3,
    World.add_gang: 2,
    World.add_whole_gang: 2,
    World.advise: 2,
    World.constrain: 2,
    World.replace_placeholders: 1,
    World.add_gang_of_mixed_rules: 1,
    World.change_node: 2,
    World.add_node: 1,
    World.foreign: 1,
    World.set_priority: 1,
    World.pause_or_resume: 1,
    World.disruption_budget: 1,
    World.restore_past_use: 1,
    World.made_up_resources: 1,
    World.hand_back: 1,
    World.remove_application: 1,
    World.reload: 1,
    World.read: 1,
    World.restart: 1,
    World.bad_input: 1,
}
