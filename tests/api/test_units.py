"""A mapping means what it would in queues.yaml, and a table is in base units."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Cluster, queue

import yk


def base_units(capacity):
    table = Cluster(nodes={"n1": capacity}).snapshot().nodes.column("capacity")
    return {name: int(table[name][0]) for name in capacity}


@pytest.mark.parametrize("two_cores", [2, 2.0, "2", "2000m", np.int8(2), np.float32(2)])
def test_no_spelling_of_two_gives_two_millicores(two_cores):
    assert base_units({"vcore": two_cores}) == {"vcore": 2000}


def test_other_resources_are_plain_counts_with_suffixes():
    capacity = {"vcore": 0.1 + 0.2, "memory": "1.5Gi", "disk": "2G", "gpu": 2}
    assert base_units(capacity) == {"vcore": 300, "memory": 3 << 29, "disk": 2 * 10**9, "gpu": 2}


def test_the_same_mapping_means_the_same_in_the_file_in_a_node_in_a_gang_and_in_an_ask():
    size = {"vcore": 2, "memory": "1Gi"}
    cluster = Cluster(queue("a", maximum=size), nodes={"n1": size})
    cluster.app("x", placeholder_ask=size)
    cluster.ask("x-p0", size=size, task_group="g", placeholder=True)
    (allocation,) = cluster.step().allocations
    assert allocation.resources == cluster.queue("root.a").maximum == {"vcore": 2, "memory": 2**30}
    assert (cluster.node("n1").free, cluster.state("x")) == ({}, "Running")


def test_a_table_from_base_units_takes_numbers_as_they_are_and_fills_gaps_with_zero():
    table = yk.ResourceTable.from_base_units([{"vcore": 500}, {"memory": 7}])
    assert (table.names, table.values.tolist(), len(table)) == (("vcore", "memory"), [[500, 0], [0, 7]], 2)
    assert table["memory"].tolist() == [0, 7]
    with pytest.raises(KeyError):
        table["gpu"]


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(millicores=st.integers(1, 10**15), memory=st.integers(0, 2**61))
def test_an_amount_read_back_as_a_mapping_or_a_column_can_be_passed_in_unchanged(millicores, memory):
    cluster = Cluster(nodes={})
    cluster.add_nodes(["n1"], yk.ResourceTable(["vcore", "memory"], [[millicores, memory]]))
    read = cluster.snapshot().nodes
    cluster.add_node("n2", read[0].capacity)
    cluster.add_nodes(["n3"], read.column("capacity"))
    table = cluster.snapshot().nodes.column("capacity")
    assert (table["vcore"].tolist(), table["memory"].tolist()) == ([millicores] * 3, [memory] * 3)


def test_an_amount_leaves_out_zeros_and_a_bound_keeps_them():
    cluster = Cluster(queue("a", maximum={"vcore": 2, "gpu": 0}), nodes={"n1": {"vcore": 4, "gpu": 0}})
    assert cluster.node("n1").capacity == {"vcore": 4}
    assert cluster.queue("root.a").maximum == {"vcore": 2, "gpu": 0}
