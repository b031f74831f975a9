"""The built-in example: two busy hours of Spark, Ray and GPU jobs on 5,000 nodes."""

import math
import random
from typing import NamedTuple

import numpy as np

import yk
from yk.sim.model import NO_ESTIMATE, SECOND_NS, Cluster, Selector, Workload

_RESOURCES = ("vcore", "memory", "gpu")
_ARRIVALS_S = 2 * 3600
_USERS_PER_TEAM = 12

_CONFIG = """\
partitions:
  - name: default
    nodesortpolicy: {type: binpacking}
    queues:
      - name: root
        submitacl: '*'
        queues:
          - name: spark
            resources: {max: {vcore: 120000, memory: 480Ti}}
            queues:
              - name: etl
                resources: {max: {vcore: 105000}}
              - name: adhoc
                properties: {application.sort.policy: fair}
                resources: {max: {vcore: 36000}}
          - name: ray
            resources: {max: {vcore: 48000}}
          - name: gpu
            queues:
              - name: training
              - name: inference
                resources: {guaranteed: {gpu: 600}}
"""


class _Pool(NamedTuple):
    name: str
    nodes: int
    size: tuple[int, int, int]  # cores, GiB, GPUs


class _Kind(NamedTuple):
    queue: str
    jobs: int
    median_tasks: int
    median_duration_s: int
    sizes: tuple[tuple[int, int, int], ...]
    pools: tuple[str, ...]
    rush_at: float  # when half of its jobs arrive, as a fraction of the two hours


_POOLS = (
    _Pool("general", 3500, (32, 128, 0)),
    _Pool("highmem", 1000, (64, 512, 0)),
    _Pool("a100", 350, (96, 1024, 8)),
    _Pool("h100", 150, (128, 2048, 8)),
)
_CPU, _GPU = ("general", "highmem"), ("a100", "h100")
_KINDS = (
    _Kind("root.spark.etl", 600, 70, 800, ((8, 32, 0), (16, 64, 0)), _CPU, 0.2),
    _Kind("root.spark.adhoc", 1500, 24, 360, ((4, 16, 0), (8, 32, 0)), _CPU, 0.6),
    _Kind("root.ray", 400, 32, 700, ((8, 16, 0), (16, 64, 0), (16, 96, 0)), _CPU, 0.45),
    _Kind("root.gpu.training", 340, 5, 1300, ((88, 900, 8), (44, 400, 4)), _GPU, 0.3),
    _Kind("root.gpu.inference", 500, 2, 600, ((8, 64, 1), (16, 128, 2)), _GPU, 0.45),
)


def synthetic_config() -> yk.Config:
    return yk.Config.parse(_CONFIG, "<built-in>")


def synthetic_cluster() -> Cluster:
    nodes = [(pool, number) for pool in _POOLS for number in range(pool.nodes)]
    return Cluster(
        [f"{pool.name}-{number:04}" for pool, number in nodes],
        _table([pool.size for pool, _ in nodes]),
        [{"pool": pool.name} for pool, _ in nodes],
    )


def synthetic_workload(seed: int = 1) -> Workload:
    chance = random.Random(seed)

    def around(median: int) -> int:
        """Long-tailed, as job sizes and run times are, but cut off so that one job does not stretch the run."""
        return math.ceil(median * min(chance.lognormvariate(0, 0.7), 3))

    def arrival_s(kind: _Kind) -> int:
        rushed = chance.random() < 0.5
        return int((chance.gauss(kind.rush_at, 0.06) % 1 if rushed else chance.random()) * _ARRIVALS_S)

    jobs = sorted((arrival_s(kind), kind) for kind in _KINDS for _ in range(kind.jobs))
    kinds = [kind for _, kind in jobs]
    teams = [kind.queue.rpartition(".")[2] for kind in kinds]
    selectors: list[Selector] = [(("pool", kind.pools),) for kind in kinds]
    return Workload(
        names=[f"{team}-{number}" for number, team in enumerate(teams)],
        submit_ns=np.array([second * SECOND_NS for second, _ in jobs], np.int64),
        duration_ns=np.array([around(kind.median_duration_s) * SECOND_NS for kind in kinds], np.int64),
        tasks=np.array([around(kind.median_tasks) for kind in kinds], np.int64),
        task_size=_table([chance.choice(kind.sizes) for kind in kinds]),
        queues=[kind.queue for kind in kinds],
        users=[f"{team}-user-{chance.randrange(_USERS_PER_TEAM)}" for team in teams],
        groups=[()] * len(jobs),
        priority=np.zeros(len(jobs), np.int64),
        selectors=selectors,
        estimate_ns=np.full(len(jobs), NO_ESTIMATE, np.int64),
        gang=np.zeros(len(jobs), np.bool_),
    )


def _table(sizes: list[tuple[int, int, int]]) -> yk.ResourceTable:
    return yk.ResourceTable(_RESOURCES, np.array(sizes, np.int64) * [1000, 2**30, 1])
