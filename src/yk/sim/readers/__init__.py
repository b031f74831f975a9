"""From files to a `Cluster` and a `Workload`. A file's header says which format it has."""

from pathlib import Path

from yk.sim.model import Cluster, Workload
from yk.sim.readers import alibaba, jobs, nodes
from yk.sim.readers.sheet import Sheet
from yk.sim.readers.text import read_text


def read_cluster(path: Path) -> Cluster:
    sheet = Sheet(str(path), read_text(path), nodes.HEADINGS.keys() | alibaba.NODE_HEADINGS, nodes.EXAMPLE_HEADER)
    return alibaba.read_nodes(sheet) if alibaba.is_node_list(sheet) else nodes.read_nodes(sheet)


def read_workload(path: Path, cluster: Cluster) -> Workload:
    """`cluster` says which resources exist, so that a column of notes is not taken for one."""
    sheet = Sheet(str(path), read_text(path), jobs.HEADINGS.keys() | alibaba.POD_HEADINGS, jobs.EXAMPLE_HEADER)
    return alibaba.read_pods(sheet) if alibaba.is_pod_list(sheet) else jobs.read_jobs(sheet, cluster.capacity.names)
