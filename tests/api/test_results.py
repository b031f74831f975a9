"""Decisions, `Rows`, snapshots and views."""

import gc
import pickle
import weakref

import numpy as np
import pytest
from support import SECOND, Cluster, by, placements

import yk


@pytest.fixture
def cluster():
    cluster = Cluster(nodes={"n1": 4, "n2": 4})
    cluster.ask("a-1", size=1.5)
    cluster.ask("a-2", size=2, priority=-1)
    return cluster


def test_decisions_are_records(cluster):
    allocations = cluster.step().allocations
    assert [(made.app, made.key, made.node, made.resources) for made in allocations] == [
        ("a", "a-1", "n1", {"vcore": 1.5}),
        ("a", "a-2", "n2", {"vcore": 2}),
    ]
    with pytest.raises(AttributeError):
        allocations[0].node = "n2"


def test_decisions_are_columns_too(cluster):
    allocations = cluster.step().allocations
    assert allocations.column("node") == ["n1", "n2"]
    assert allocations.column("resources")["vcore"].tolist() == [1500, 2000]
    assert allocations.column("sequence").dtype == np.int64


def test_each_decision_is_returned_once(cluster):
    cluster.step()
    again = cluster.step()
    assert again.allocations == again.releases == again.state_changes == []
    assert again.finished


def test_sequence_orders_decisions_of_every_kind_across_calls(cluster):
    first = cluster.step()
    cluster.release_all("a")
    cluster.ask("a-1")
    second = cluster.step()
    made = [*first.allocations, *first.state_changes, *second.allocations, *second.releases, *second.state_changes]
    assert len({decision.sequence for decision in made}) == len(made)
    assert first.allocations[-1].sequence < second.releases[0].sequence < second.allocations[0].sequence


def test_max_steps_cuts_a_call_short_and_the_next_goes_on(cluster):
    nothing, one, rest = (cluster.schedule(max_steps=steps) for steps in (0, 1, None))
    assert (placements(nothing), nothing.state_changes.column("state")) == ({}, ["Accepted"])
    assert (placements(one), one.finished) == ({"a-1": "n1"}, False)
    assert (placements(rest), rest.finished) == ({"a-2": "n2"}, True)


def test_rows_are_a_sequence(cluster):
    rows = cluster.step().allocations
    first, last = rows
    assert (len(rows), rows[0], rows[-1], rows[1:], list(reversed(rows))) == (2, first, last, [last], [last, first])
    assert rows == [first, last] != rows[:1]
    assert last in rows
    assert "a-1" in repr(rows)
    with pytest.raises(IndexError):
        rows[2]


def test_an_unknown_column_lists_the_known_ones(cluster):
    with pytest.raises(yk.InvalidInputError, match="no field 'nodes'; it has app, key, node"):
        cluster.step().allocations.column("nodes")


def test_every_column_agrees_with_the_records_and_keeps_its_type_when_empty(cluster):
    cluster.ask("a-daemon", size=4, required_node="n1", priority=-2)
    cluster.ask("b-1", node="n1")
    cluster.stop("b-1")
    decisions, snapshot = cluster.step(), cluster.snapshot()
    tables = [decisions.allocations, decisions.releases, decisions.state_changes, cluster.events().events]
    tables += [getattr(snapshot, name) for name in ("nodes", "queues", "applications", "asks", "reservations", "usage")]
    for rows in tables:
        kind = type(rows[0])
        for field in kind.__struct_fields__:
            column, empty = rows.column(field), yk.Rows(kind, None).column(field)
            assert (type(empty), len(empty), len(column)) == (type(column), 0, len(rows))
            if not isinstance(column, yk.ResourceTable):
                assert list(column) == [getattr(row, field) for row in rows]
            if isinstance(column, np.ndarray):
                assert empty.dtype == column.dtype


def test_a_snapshot_describes_each_ask(cluster):
    cluster.clock.advance(1)
    cluster.ask("b-p", task_group="g", placeholder=True, node="n2", priority=3)
    cluster.add_foreign("pod", "n1", {"vcore": 1})
    snapshot = cluster.snapshot()
    asks = by("key", snapshot.asks)
    assert snapshot.time_ns == SECOND
    held = asks["b-p"]
    assert (held.app, held.state, held.node, held.resources) == ("b", "Running", "n2", {"vcore": 1})
    assert (held.priority, held.placeholder, held.task_group) == (3, True, "g")
    assert (held.created_ns, held.started_ns, held.expected_end_ns) == (SECOND, SECOND, None)
    assert (asks["a-1"].state, asks["a-1"].node, asks["a-1"].task_group) == (yk.AskState.PENDING, None, None)
    assert (asks["pod"].state, asks["pod"].app) == (yk.AskState.FOREIGN, None)


def test_an_ask_is_examined_by_schedule_and_expected_to_end_by_its_estimate(cluster):
    cluster.ask("b-1", size=0.5, estimate_s=60)
    assert not by("key", cluster.snapshot().asks)["b-1"].examined
    cluster.step(1)
    ask = by("key", cluster.snapshot().asks)["b-1"]
    assert (ask.examined, ask.expected_end_ns) == (True, 61 * SECOND)


def test_the_cheap_readers_and_narrowed_snapshots_agree_with_a_whole_one(cluster):
    cluster.step()
    whole = cluster.snapshot()
    assert (cluster.nodes(), cluster.usage()) == (whole.nodes, whole.usage)
    for field in ("name", "queue", "user", "state"):
        assert cluster.standings().column(field) == whole.applications.column(field)
    assert cluster.snapshot(app="a").applications == [cluster.application("a")]
    assert list(cluster.snapshot(node="n2").asks) == [ask for ask in whole.asks if ask.node == "n2"]
    assert cluster.snapshot(app="unknown").asks == []


def test_results_read_late_show_the_time_when_they_were_taken(cluster):
    decisions, snapshot = cluster.step(), cluster.snapshot()
    cluster.remove_application("a")
    cluster.remove_node("n1")
    cluster.add_node("other", {f"r{i}": 1 for i in range(40)})
    assert placements(decisions) == {"a-1": "n1", "a-2": "n2"}
    assert [(node.name, node.free) for node in snapshot.nodes] == [("n1", {"vcore": 2.5}), ("n2", {"vcore": 2})]


def test_results_can_be_sent_to_another_process(cluster):
    results = (cluster.step(), cluster.snapshot(), cluster.events())
    assert pickle.loads(pickle.dumps(results)) == results


def test_views_follow_the_engine_and_are_indexed_by_row(cluster):
    views = cluster.views()
    cluster.step()
    snapshot = cluster.snapshot()
    rows = snapshot.nodes.column("row")
    assert views.node_capacity["vcore"][rows].tolist() == [4000, 4000]
    assert views.node_free["vcore"][rows].tolist() == [2500, 2000]
    assert views.ask_sizes["vcore"][snapshot.asks.column("row")].tolist() == [1500, 2000]


def test_spare_rows_of_a_view_are_zero(cluster):
    cluster.step()
    cluster.remove_node("n1")
    views = cluster.views()
    assert [table.values.sum() for table in (views.node_capacity, views.node_free, views.ask_sizes)] == [
        4000,
        2000,
        2000,
    ]


@pytest.mark.parametrize("name", ["node_capacity", "node_free", "ask_sizes"])
def test_a_view_cannot_be_written_or_made_writable(cluster, name):
    values = getattr(cluster.views(), name).values
    assert values.dtype == np.int64
    with pytest.raises(ValueError, match="read-only"):
        values[0, 0] = 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        values.setflags(write=True)


def test_a_view_survives_growth_and_the_schedulers_deletion():
    cluster = Cluster()
    view, row = cluster.views().node_capacity, cluster.node("n1").row
    cluster.add_nodes([f"m{i}" for i in range(5000)], {f"r{i}": 1 for i in range(40)})
    assert view["vcore"][row] == 4000
    grown, alive = cluster.views().node_capacity, weakref.ref(cluster)
    del cluster
    gc.collect()
    assert alive() is None
    assert (view["vcore"][row], grown["r39"].sum()) == (4000, 5000)
