"""Batch calls: the forms that a column may take, and refusals by row."""

import numpy as np
import pytest
from support import Cluster, by

import yk

CORE = {"vcore": 1}


def causes(refusals):
    return {refusal.row: type(refusal.error) for refusal in refusals}


def object_array(values):
    return np.array(values, dtype=object)


@pytest.mark.parametrize("column", [list, tuple, np.array, object_array])
def test_a_batch_in_any_form_equals_its_single_calls(column):
    nodes = {
        "names": ["n1", "n2"],
        "capacity": [{"vcore": 4}, {"vcore": "8", "memory": "1Gi"}],
        "labels": [None, {"zone": "x"}],
        "drained": [True, False],
    }
    asks = {
        "app": ["a", "b", "a", "b"],
        "keys": ["k1", "k2", "k3", "ключ"],
        "resources": [CORE, {"memory": "1Mi"}, {"vcore": 0.5}, CORE],
        "priority": [1, -2, 3, 0],
        "node_selector": [{"zone": "y"}, None, None, {"zone": ["x", "y"]}],
        "required_node": [None, "n2", None, None],
        "task_group": [None, None, "g", None],
        "placeholder": [False, False, True, False],
        "node": [None, None, "n1", None],
        "created_ns": [5, None, 7, None],
    }
    batched, single = Cluster(nodes={}), Cluster(nodes={})
    for many, one, columns, positional in (
        (batched.add_nodes, single.add_node, nodes, 2),
        (batched.add_asks, single.add_ask, asks, 3),
    ):
        assert many(**{name: column(values) for name, values in columns.items()}) == []
        for row in zip(*columns.values(), strict=True):
            one(*row[:positional], **dict(list(zip(columns, row, strict=True))[positional:]))
    assert batched.step() == single.step()
    assert batched.snapshot() == single.snapshot()
    assert batched.ask_states() == {"k1": "Pending", "k2": "Running", "k3": "Running", "ключ": "Running"}


def test_one_value_stands_for_every_row():
    cluster = Cluster(nodes={})
    cluster.add_nodes(["n1", "n2"], CORE, labels={"zone": "x"}, drained=np.True_)
    cluster.add_asks(np.str_("a"), ["k1", "k2"], {"vcore": np.int32(2)}, priority=np.int64(7), task_group="g")
    snapshot = cluster.snapshot()
    assert [(node.capacity, node.labels, node.drained) for node in snapshot.nodes] == [(CORE, {"zone": "x"}, True)] * 2
    assert [(ask.app, ask.resources, ask.priority, ask.task_group) for ask in snapshot.asks] == [
        ("a", {"vcore": 2}, 7, "g")
    ] * 2


def test_keys_may_come_from_a_generator():
    cluster = Cluster()
    cluster.add_asks("a", (f"k{i}" for i in range(2)), CORE)
    assert list(cluster.run()) == ["k0", "k1"]


@pytest.mark.parametrize(
    "values",
    [
        pytest.param([[500, 1], [1500, 2]], id="lists"),
        pytest.param(np.array([[500, 1], [1500, 2]], np.uint16), id="narrow"),
        pytest.param(np.array([[500, 1], [1500, 2]], ">i8"), id="big-endian"),
        pytest.param(np.array([[500, 1500], [1, 2]]).T, id="transposed"),
        pytest.param(np.array([[1500, 9, 2], [500, 9, 1]])[::-1, ::2], id="strided"),
    ],
)
def test_a_resource_table_may_have_any_integer_type_and_layout(values):
    cluster = Cluster()
    assert cluster.add_asks("a", ["k1", "k2"], yk.ResourceTable(["vcore", "gpu"], values)) == []
    assert [ask.resources for ask in cluster.snapshot().asks] == [{"vcore": 0.5, "gpu": 1}, {"vcore": 1.5, "gpu": 2}]


def test_the_scheduler_keeps_no_link_to_the_callers_arrays():
    cluster, values = Cluster(nodes={}), np.array([[2000]])
    cluster.add_nodes(["n1"], yk.ResourceTable(["vcore"], values))
    values[:] = 0
    assert cluster.free() == {"n1": 2}


@pytest.mark.parametrize("empty", [[], (), np.array([], str)], ids=["list", "tuple", "array"])
@pytest.mark.parametrize("amounts", [CORE, [], yk.ResourceTable.from_base_units([])], ids=["mapping", "list", "table"])
def test_an_empty_batch_does_nothing(empty, amounts):
    cluster = Cluster()
    before = cluster.snapshot()
    assert cluster.add_nodes(empty, amounts) == cluster.resize_nodes(empty, amounts) == []
    assert cluster.add_asks(empty, empty, amounts) == cluster.add_foreigns(empty, "n1", amounts) == []
    assert cluster.release_many("a", empty) == cluster.confirm_many(empty, empty) == []
    assert cluster.snapshot() == before


def test_refused_asks_are_listed_by_row_with_their_cause_and_the_rest_are_added():
    rows = [
        ("a", "first", CORE, 0),
        ("nobody", "k1", CORE, 0),
        ("a", 2, CORE, 0),
        ("a", "k3", {"gpu": 1, "vcore": "lots"}, 0),
        ("a", "k4", {}, 0),
        ("a", "k5", CORE, 2**31),
        ("b", "last", {"memory": 6}, 9),
    ]
    apps, keys, sizes, priorities = zip(*rows, strict=True)
    cluster = Cluster()
    refusals = cluster.add_asks(apps, keys, sizes, priority=priorities)
    assert [refusal.row for refusal in refusals] == [1, 2, 3, 4, 5]
    for refusal, cause in zip(refusals, ["'nobody'", "string", "'lots'", "'k4'", "priority"], strict=True):
        assert cause in str(refusal.error)
    assert [(ask.app, ask.key, ask.resources, ask.priority) for ask in cluster.snapshot().asks] == [rows[0], rows[-1]]
    assert "gpu" not in cluster.views().ask_sizes.names


def test_the_rows_of_a_node_batch_apply_in_order():
    cluster = Cluster()
    table = yk.ResourceTable(["vcore"], [[1000], [2000], [3000], [-1]])
    assert causes(cluster.add_nodes(["n1", "n2", "n2", "n3"], table)) == {
        0: yk.AlreadyExistsError,
        2: yk.AlreadyExistsError,
        3: yk.InvalidInputError,
    }
    assert causes(cluster.resize_nodes(["n9", "n1"], CORE)) == {0: yk.NotFoundError}
    assert causes(cluster.add_foreigns(["p1", "p2"], ["n2", "n9"], CORE)) == {1: yk.NotFoundError}
    assert cluster.free() == {"n1": 1, "n2": 1}


def test_a_key_twice_in_one_batch_is_an_update():
    cluster = Cluster()
    assert cluster.add_asks("a", ["k", "k"], [CORE, {"vcore": 2}]) == []
    assert by("key", cluster.snapshot().asks)["k"].resources == {"vcore": 2}


def test_release_many_lists_what_had_already_gone():
    cluster = Cluster()
    cluster.ask("a-1", "a-2", node="n1")
    refusals = cluster.release_many(["a", "a", "b", "a"], ["a-1", "a-1", "a-2", None])
    assert causes(refusals) == {1: yk.NotFoundError, 2: yk.NotFoundError, 3: yk.InvalidInputError}
    assert cluster.ask_states() == {"a-2": "Running"}


def test_confirm_many_takes_the_columns_of_the_releases_and_lists_what_was_not_awaited():
    cluster = Cluster(nodes={"n1": 4, "n2": 4})
    cluster.ask("b-1", "b-2", "b-3", "b-4", node="n1")
    cluster.ask("a-daemon", size=2, required_node="n1")
    victims = cluster.step().releases
    assert cluster.confirm_many(victims.column("app"), victims.column("key")) == []
    assert causes(cluster.confirm_many("b", ["b-1", "b-4"])) == {0: yk.NotFoundError, 1: yk.NotFoundError}
    assert cluster.used("root.b") == 2


def test_a_large_batch_reports_the_right_rows():
    cluster = Cluster()
    sizes = np.arange(1000).reshape(-1, 1) % 400
    refusals = cluster.add_asks("a", [f"k{i}" for i in range(1000)], yk.ResourceTable(["vcore"], sizes))
    assert [(refusal.row, str(refusal.error).split("'")[1]) for refusal in refusals] == [
        (row, f"k{row}") for row in (0, 400, 800)
    ]
    assert len(cluster.snapshot().asks) == 997
