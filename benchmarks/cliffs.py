"""Shapes of work that defeat one shortcut or another, each on 5,000 nodes."""

from workloads import CONFIRM, GI, SCHEDULE, config, floor, job, mixed_nodes, node, pod, spark_shape


def jobs(count, queue_of, shapes, **fields):
    for j in range(int(count)):
        yield from job(f"job{j}", queue_of(j), shapes(), **fields)


def odd_shape(rng):
    return {"vcore": rng.randint(200, 4000), "memory": rng.randint(GI // 4, 16 * GI), "pods": 1}


def _distinct_sizes(scale, rng, node_sort):
    yield config([{"name": "batch"}], node_sort)
    yield from mixed_nodes(int(5000 * scale), rng)
    yield from jobs(2000 * scale, lambda _: "root.batch", lambda: [odd_shape(rng) for _ in range(50)])
    yield SCHEDULE


def distinct_sizes(scale, rng):
    """100,000 asks, no two alike."""
    return _distinct_sizes(scale, rng, "fair")


def distinct_sizes_packed(scale, rng):
    """The same, packed tightly, so that no search can start where the last one ended."""
    return _distinct_sizes(scale, rng, "binpacking")


def fair_applications(scale, rng):
    """10,000 applications in one `fair` queue."""
    yield config([{"name": "batch", "properties": {"application.sort.policy": "fair"}}])
    yield from mixed_nodes(int(5000 * scale), rng)
    yield from jobs(10_000 * scale, lambda _: "root.batch", lambda: [spark_shape(rng)] * 10)
    yield SCHEDULE


def sibling_queues(scale, rng):
    """2,000 queues under the root."""
    count = int(2000 * scale)
    yield config([{"name": f"q{q}", "resources": floor(10 + q % 97)} for q in range(count)])
    yield from mixed_nodes(int(5000 * scale), rng)
    yield from jobs(count, lambda j: f"root.q{j}", lambda: [spark_shape(rng)] * 50)
    yield SCHEDULE


def resource_types(scale, rng):
    """16 resource types; each job wants three of the rare ones."""
    rare = [f"example.com/device{i}" for i in range(12)]
    yield config([{"name": f"q{q}"} for q in range(20)])
    for line in mixed_nodes(int(5000 * scale), rng):
        yield {**line, "resources": line["resources"] | {name: rng.choice([0, 16, 64, 64]) for name in rare}}
    shapes = lambda: [spark_shape(rng) | dict.fromkeys(rng.sample(rare, 3), 1)] * 50  # noqa: E731
    yield from jobs(2000 * scale, lambda j: f"root.q{j % 20}", shapes)
    yield SCHEDULE


def reservations_held(scale, rng):
    """Every node is reserved; the reserved asks start as running jobs finish."""
    nodes = int(5000 * scale)
    yield config([{"name": "batch"}])
    yield from (node(i, 32, 128) for i in range(nodes))
    for j in range(nodes // 5):
        yield from job(f"run{j}", "root.batch", [pod(3, rng.randint(8, 12))] * 50)
    yield {**SCHEDULE, "untimed": True}
    for j in range(nodes // 10):
        yield from job(f"big{j}", "root.batch", [pod(rng.randint(8, 16), rng.randint(30, 60))] * 10)
    yield {**SCHEDULE, "wait": 3000}
    for j in range(nodes // 10):
        yield {"op": "remove_app", "app": f"run{j}", "wait": 100}
        if j % 5 == 4:
            yield SCHEDULE


def user_limits(scale, rng):
    """50 users and a group under limits at two levels, which a fifth of the asks run into."""

    def limits(cores):
        bound = {"maxresources": {"vcore": str(int(cores * scale) + 1)}, "maxapplications": 10_000}
        return [
            {"limit": "each user", "users": ["*"], **bound},
            {"limit": "staff", "groups": ["staff"], "maxresources": {"vcore": str(int(50 * cores * scale) + 1)}},
        ]

    teams = [{"name": f"team{t}", "limits": limits(800)} for t in range(20)]
    yield config([{"name": f"org{o}", "limits": limits(2000), "queues": teams} for o in range(10)])
    yield from mixed_nodes(int(5000 * scale), rng)
    yield from jobs(2000 * scale, lambda j: f"root.org{j % 10}.team{j // 10 % 20}", lambda: [spark_shape(rng)] * 50)
    yield SCHEDULE


def aged_backlog(scale, rng):
    """A full cluster, and 100,000 asks past the delays for reserving and preempting, while jobs finish for minutes."""
    nodes = int(5000 * scale)
    queues = [{"name": f"q{q}", "resources": floor(nodes * 2 + 1)} for q in range(10)]
    yield config(queues)
    yield from (node(i, 32, 128) for i in range(nodes))
    for j in range(nodes * 32 // 50):
        yield from job(f"run{j}", f"root.q{j % 10}", [pod(1, 4)] * 50)
    yield {**SCHEDULE, "untimed": True}
    yield from jobs(2000 * scale, lambda j: f"root.q{j % 10}", lambda: [spark_shape(rng)] * 50, may_preempt=True)
    yield {**SCHEDULE, "wait": 60_000}
    for j in range(nodes * 32 // 100):
        yield {"op": "remove_app", "app": f"run{j}", "wait": int(100 / scale)}
        if j % 8 == 7:
            yield from (CONFIRM, SCHEDULE)


def starved_queues(scale, rng):
    """A full cluster, and an aged backlog that takes back a tenth of it by preemption."""
    nodes = int(5000 * scale)
    owners = [{"name": f"q{q}", "resources": floor(nodes * 32 // 100 + 4)} for q in range(10)]
    yield config([*owners, {"name": "borrower"}])
    yield from (node(i, 32, 128) for i in range(nodes))
    for j in range(nodes * 8 // 50):
        yield from job(f"run{j}", "root.borrower", [pod(4, 16)] * 50)
    yield {**SCHEDULE, "untimed": True}
    yield from jobs(80 * scale + 1, lambda j: f"root.q{j % 10}", lambda: [spark_shape(rng)] * 50, may_preempt=True)
    yield from ({**SCHEDULE, "wait": 60_000}, CONFIRM, SCHEDULE)


def scarce_selectors(scale, rng):
    """An aged backlog that wants a few labelled nodes, in a cluster that is otherwise idle."""
    yield config([{"name": "batch"}])
    for i in range(int(5000 * scale)):
        yield {**node(i, 32, 128), "labels": {"pool": f"p{i // 50}"}}
    for j in range(int(2000 * scale)):
        selector = {"pool": f"p{j % max(int(20 * scale), 1)}"}
        yield from job(f"job{j}", "root.batch", [spark_shape(rng) | {"nvidia.com/gpu": 0}] * 25, node_selector=selector)
    yield {**SCHEDULE, "wait": 3000}
    for j in range(int(1000 * scale)):
        yield {"op": "remove_app", "app": f"job{j}", "wait": 100}
        if j % 5 == 4:
            yield SCHEDULE


def neighbours(scale, rng):
    """Each job spreads over the zones, and keeps its tasks on nodes of their own."""
    yield config([{"name": "batch"}])
    for i, line in enumerate(mixed_nodes(int(5000 * scale), rng)):
        yield {**line, "labels": {"zone": f"z{i % 3}"}}
    for j in range(int(2000 * scale)):
        own = {"type": "Match", "label": "job", "op": "In", "values": [str(j)]}
        rules = [{"type": "Spread", "tasks": own, "across": "zone"}, {"type": "Apart", "tasks": own, "across": ""}]
        traits = {"labels": {"job": str(j)}, "constraints": {"rules": rules}}
        yield from job(f"job{j}", "root.batch", [spark_shape(rng)] * 50, **traits)
    yield SCHEDULE


CLIFFS = {
    shape.__name__: shape
    for shape in (
        distinct_sizes,
        distinct_sizes_packed,
        fair_applications,
        sibling_queues,
        resource_types,
        reservations_held,
        user_limits,
        aged_backlog,
        starved_queues,
        scarce_selectors,
        neighbours,
    )
}
