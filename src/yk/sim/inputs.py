"""What to simulate, given which files the user named."""

from pathlib import Path

import yk
from yk.sim.errors import SimulationError
from yk.sim.model import Cluster, Workload
from yk.sim.open_queues import with_open_queues
from yk.sim.readers import read_cluster, read_machine_log, read_workload


def load_inputs(
    nodes: Path | None, jobs: Path | None, config: yk.Config | None, processors: int | None = None
) -> tuple[Cluster, Workload, yk.Config]:
    if processors is not None and (nodes or not jobs):
        raise SimulationError("--processors is the size of an SWF log's machine: give it with --jobs, without --nodes")
    if jobs is None:
        if nodes:
            raise SimulationError("give both --nodes and --jobs, or neither for the built-in example")
        from yk.sim import synthetic  # of no use to a run on files

        return synthetic.synthetic_cluster(), synthetic.synthetic_workload(), config or synthetic.synthetic_config()
    if nodes is None:
        cluster, workload = read_machine_log(jobs, processors)
    else:
        cluster = read_cluster(nodes)
        workload = read_workload(jobs, cluster)
    if config is None:
        config, workload = with_open_queues(workload)
    return cluster, workload, config
