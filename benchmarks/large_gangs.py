"""The longest single step that a gang causes, be it very large or hard to place."""

import numpy as np
from busy_cluster import EASY, Figure, cluster, timed

import yk
from yk.constraints import NODE, Apart, Match, Prefer, Spread, Together

SITUATIONS = ("starts", "is held", "evicts")
OWN, FILL = (Match("job", "In", (name,)) for name in ("gang", "fill"))
# Each combines some of: sizes that all differ, a rule, a preferred rack, shares of GPUs, a node for each member.
KINDS = {
    "equal": {},
    "unequal": {"unequal": True},
    "spread over zones": {"rules": (Spread(OWN, "zone"),)},
    "unequal, spread over racks": {"unequal": True, "rules": (Spread(OWN, "rack"),)},
    "wishing to be apart": {"rules": (Prefer(Apart(OWN, "rack")),)},
    "unequal, preferring a rack": {"unequal": True, "level": "rack"},
    "unequal, with GPUs": {"unequal": True, "gpu": 0.5},
    "pinned": {"pinned": True},
}

# Each waits for or evicts many tasks, or fails only at its last members. By the number of nodes: its size and traits.
HARD = {
    "apart from all tasks by node": lambda _: (8, {"rules": (Apart(FILL, NODE),), "labelled": True}),
    "apart from all tasks by rack": lambda _: (2, {"rules": (Apart(FILL, "rack"),), "labelled": True}),
    "among scattered gangs": lambda nodes: (nodes // 50, {"fill_gangs": 400}),
    "with GPUs, one on a node": lambda nodes: (nodes // 5, {"rules": (Apart(OWN, NODE),), "gpu": 0.5}),
    "filling one rack": lambda _: (40, {"rules": (Together(OWN, ("rack",)),)}),
    "with too few racks": lambda nodes: (
        nodes // 9,
        {"rules": (Apart(OWN, "rack"), Spread(OWN, "zone")), "unequal": True},
    ),
}


def fill_nodes(scheduler, names, rng, labelled=False, fill_gangs=0):
    """With eight tasks each, of one application or of so many gangs."""
    homes, estimates = np.array(names * 8), rng.integers(1000, 9000, 8 * len(names))
    for number, tasks in enumerate(
        np.array_split(rng.permutation(len(homes)), fill_gangs) if fill_gangs else [np.arange(len(homes))]
    ):
        app = f"fill{number}"
        scheduler.add_application(app, queue="root.a", user="sue", min_members=len(tasks) if fill_gangs else 0)
        options = {
            "node": homes[tasks].tolist(),
            "estimate_s": estimates[tasks],
            "labels": {"job": "fill"} if labelled else None,
        }
        assert not scheduler.add_asks(app, [f"f{i}" for i in tasks], {"vcore": 8, "gpu": 1}, **options)


def prepare(nodes, members, situation, unequal=False, rules=(), level=None, gpu=0, pinned=False, **fill):
    """Zones and racks are runs of nodes in the order of their names, which is the worst for a search."""
    rng, names = np.random.default_rng(1), sorted(f"n{i}" for i in range(nodes))
    places = {name: {"zone": f"z{i * 5 // nodes}", "rack": f"r{i // 10}", "host": name} for i, name in enumerate(names)}
    cores = 16 if members < nodes else 8
    guarantee = f"resources: {{guaranteed: {{vcore: {members * cores}}}}}"
    queues = ["{name: a}", f"{{name: b, {guarantee if situation == 'evicts' else EASY}}}"]
    properties = "yk.topology: rack" + ", yk.devices: gpu, yk.placement: least-waste" * bool(gpu)
    capacity = {"vcore": 64, "memory": "512Gi", "gpu": 8}
    scheduler, clock = cluster("native", queues, nodes, capacity, properties, lambda i: places[f"n{i}"])
    if situation != "starts":
        fill_nodes(scheduler, names, rng, **fill)
    scheduler.schedule()

    scheduler.add_application("gang", queue="root.b", user="bob", min_members=members, preferred_topology=level)
    sizes = [{"vcore": cores, "memory": 2**30 + i * unequal, "gpu": gpu} for i in range(members)]
    options = {"labels": {"job": "gang"}, "constraints": yk.Constraints(rules)} if rules else {}
    if pinned:
        options["node_selector"] = [{"host": names[i % nodes]} for i in rng.permutation(max(members, nodes))[:members]]
    keys = [f"g{i}" for i in range(members)]
    assert not scheduler.add_asks("gang", keys, sizes, may_preempt=situation == "evicts", estimate_s=20_000, **options)
    return scheduler, clock


def step_by_step(scheduler, clock):
    """Returns the longest step, and how many members started and how many victims went."""
    longest, started, evicted = 0, 0, 0
    for _ in range(3):
        apps, victims, finished = [], [], False
        while not finished:
            seconds, decided = timed(lambda: scheduler.schedule(max_steps=1))
            longest, started, finished = max(longest, seconds), started + len(decided.allocations), decided.finished
            apps += decided.releases.column("app")
            victims += decided.releases.column("key")
        scheduler.confirm_many(apps, victims)
        evicted += len(victims)
        clock.advance(31)
    return longest, started, evicted


def slowest_and_fastest(figures):
    by_time = sorted(figures, key=lambda figure: figure.seconds)
    return by_time[-1], by_time[0]


def longest_step(nodes, members, situation):
    """The target allows what the busy cluster's do for each node and each decision."""
    figures = []
    for kind, traits in KINDS.items():
        seconds, started, evicted = step_by_step(*prepare(nodes, members, situation, **traits))
        assert (started, bool(evicted)) == (0 if situation == "is held" else members, situation == "evicts"), kind
        figures.append(Figure(kind, seconds, 40 * nodes + 50 * (members + evicted)))
    return slowest_and_fastest(figures)


def longest_step_of_a_hard_gang(nodes, situation):
    figures = []
    for kind, describe in HARD.items():
        members, traits = describe(nodes)
        seconds, started, _ = step_by_step(*prepare(nodes, members, situation, **traits))
        assert started in (0, members), kind
        figures.append(Figure(kind, seconds, 40 * nodes))
    return slowest_and_fastest(figures)
