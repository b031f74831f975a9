"""Whole workloads, checked from their placements by accounts that share nothing with the simulator's."""

import csv
from collections import Counter, defaultdict

import pytest

from yk.sim.inputs import load_inputs
from yk.sim.loop import simulate
from yk.sim.summary import summarise


def assert_within_capacity(placements, capacity_of, size_of):
    changes = defaultdict(list)
    columns = (placements.job.tolist(), placements.node, placements.start_ns.tolist(), placements.end_ns.tolist())
    for job, node, start, end in zip(*columns, strict=True):
        changes[node] += [(start, 1, job), (end, -1, job)]
    for node, steps in changes.items():
        free = capacity_of[node]
        for time, sign, job in sorted(steps):
            free = [room - sign * amount for room, amount in zip(free, size_of[job], strict=True)]
            assert min(free) >= 0, f"{node} is over capacity at {time} ns"


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("variant", ["default", "gpuspec33"])
@pytest.mark.parametrize("speedup", [1, 100_000])
def test_alibaba(alibaba, variant, speedup):
    files = alibaba / "openb_node_list_all_node.csv", alibaba / f"openb_pod_list_{variant}.csv"
    cluster, workload, config = load_inputs(*files, None)
    result = simulate(cluster, workload.sped_up(speedup), config)
    summary = summarise(result)
    assert (summary.nodes, summary.jobs, summary.skipped) == (1523, 8152, 0)
    assert (summary.max_wait_s > 0) == (speedup > 1)

    nodes, pods = map(rows_of, files)
    model = {node["sn"]: node["model"] for node in nodes}
    capacity = {n["sn"]: (int(n["cpu_milli"]), int(n["memory_mib"]), 1000 * int(n["gpu"])) for n in nodes}
    size = [(int(p["cpu_milli"]), int(p["memory_mib"]), int(p["num_gpu"]) * int(p["gpu_milli"])) for p in pods]
    assert_within_capacity(result.placements, capacity, size)

    def accepts(job, node_model):
        return not pods[job]["gpu_spec"] or node_model in pods[job]["gpu_spec"].split("|")

    placed = result.placements.job.tolist()
    assert all(accepts(job, model[node]) for job, node in zip(placed, result.placements.node, strict=True))
    assert sorted([*placed, *result.obstacles]) == list(range(8152))
    for job in result.obstacles:
        offers = [capacity[node] for node in capacity if accepts(job, model[node])]
        assert all(any(need > has for need, has in zip(size[job], offer, strict=True)) for offer in offers)


def test_the_built_in_example_is_contended_and_runs_every_task_once():
    cluster, workload, config = load_inputs(None, None, None)
    result = simulate(cluster, workload, config)
    summary, placements = summarise(result), result.placements
    assert (summary.nodes, summary.never_started, summary.warnings) == (5000, 0, [])
    assert summary.preemptions > 0
    assert summary.p95_wait_s > 60
    assert Counter(placements.job[~placements.preempted].tolist()) == dict(enumerate(workload.tasks.tolist()))
    capacity = dict(zip(cluster.names, cluster.capacity.values.tolist(), strict=True))
    assert_within_capacity(placements, capacity, workload.task_size.values.tolist())
