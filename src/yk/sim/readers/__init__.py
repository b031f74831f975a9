"""From files to a `Cluster` and a `Workload`. A file's header says which format it has."""

from pathlib import Path

from yk.sim.errors import SimulationError
from yk.sim.model import Cluster, Workload
from yk.sim.readers import alibaba, jobs, nodes, philly, swf
from yk.sim.readers.sheet import Sheet
from yk.sim.readers.text import read_text


def read_cluster(path: Path) -> Cluster:
    sheet = Sheet(str(path), read_text(path), nodes.HEADINGS.keys() | alibaba.NODE_HEADINGS, nodes.EXAMPLE_HEADER)
    return alibaba.read_nodes(sheet) if alibaba.is_node_list(sheet) else nodes.read_nodes(sheet)


def read_workload(path: Path, cluster: Cluster) -> Workload:
    """`cluster` says which resources exist, so that a column of notes is not taken for one."""
    text = read_text(path)
    if swf.is_swf(path, text):
        return swf.read_jobs(str(path), text, as_gangs=True)
    known = jobs.HEADINGS.keys() | alibaba.POD_HEADINGS | philly.HEADINGS.keys()
    sheet = Sheet(str(path), text, known, jobs.EXAMPLE_HEADER)
    if alibaba.is_pod_list(sheet):
        return alibaba.read_pods(sheet)
    read_jobs = philly.read_jobs if philly.is_trace(sheet) else jobs.read_jobs
    return read_jobs(sheet, cluster.capacity.names)


def read_machine_log(path: Path, processors: int | None) -> tuple[Cluster, Workload]:
    """An SWF log, which needs no list of nodes."""
    text = read_text(path)
    if not swf.is_swf(path, text):
        raise SimulationError(f"{path}: give --nodes too; only a log in the Standard Workload Format can do without")
    workload = swf.read_jobs(str(path), text, as_gangs=False)
    return swf.machine(str(path), text, processors), workload
