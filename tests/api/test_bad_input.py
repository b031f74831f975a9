"""Bad input raises a specific exception that names the cause, and changes nothing."""

import logging

import numpy as np
import pytest
from support import Cluster, config

import yk

CORE = {"vcore": 1}
LARGEST = 2**63 - 2


def case(kind, cause, method, *arguments, **options):
    return pytest.param(kind, cause, method, arguments, options, id=f"{method}: {cause}")


def invalid(*call, **options):
    return case(yk.InvalidInputError, *call, **options)


def missing(*call, **options):
    return case(yk.NotFoundError, *call, **options)


CASES = [
    invalid("name is empty", "add_node", "", CORE),
    invalid("must be a string, not bytes", "add_node", b"n2", CORE),
    invalid("control character", "add_node", "n\0two", CORE),
    invalid("not valid Unicode", "add_node", "\ud800", CORE),
    invalid("longer than 1024 bytes", "add_node", "é" * 513, CORE),
    invalid("must be a mapping", "add_node", "n2", 4),
    invalid("negative", "add_node", "n2", {"vcore": -1}),
    invalid("not finite", "add_node", "n2", {"vcore": float("nan")}),
    invalid("finer than a millicore", "add_node", "n2", {"vcore": 0.0001}),
    invalid("whole number", "add_node", "n2", {"gpu": 0.5}),
    invalid("unknown suffix", "add_node", "n2", {"memory": "4GB"}),
    invalid("did you mean", "add_node", "n2", {"memory": "512m"}),
    invalid("not bool", "add_node", "n2", {"gpu": True}),
    invalid("too large", "add_node", "n2", {"memory": 2**63}),
    invalid("total past", "add_node", "n2", {"new": 1, "memory": LARGEST}),
    invalid("resource's name", "add_node", "n2", {1: 1}),
    invalid("label's value", "add_node", "n2", CORE, labels={"gpus": 8}),
    invalid("drained", "add_node", "n2", CORE, drained="no"),
    case(yk.AlreadyExistsError, "'n1' already", "add_node", "n1", CORE),
    invalid("list, tuple or array, not str", "add_nodes", "n2", CORE),
    invalid("1 entries for 2 rows", "add_nodes", ["n2", "n3"], [CORE]),
    invalid("1 entries for 2 rows", "resize_nodes", ["n1", "n3"], yk.ResourceTable(["vcore"], [[1]])),
    invalid("negative", "resize_node", "n1", {"vcore": "-1"}),
    missing("'n9'", "resize_node", "n9", CORE),
    missing("'n9'", "label_node", "n9", {}),
    invalid("labels must be a mapping", "label_node", "n1", ["gpu"]),
    missing("'n9'", "drain_node", "n9"),
    missing("'n9'", "undrain_node", "n9"),
    missing("'n9'", "remove_node", "n9"),
    missing("'n9'", "add_foreign", "pod", "n9", CORE),
    invalid("key is empty", "release_foreign", ""),
    case(yk.AlreadyExistsError, "'a' already", "add_application", "a", queue="root.b", user="sue"),
    invalid("user's name", "add_application", "x", queue="root.a", user=None),
    invalid("groups", "add_application", "x", queue="root.a", user="sue", groups="dev"),
    invalid("tags", "add_application", "x", queue="root.a", user="sue", tags={"retries": 3}),
    invalid("gang_style", "add_application", "x", queue="root.a", user="sue", gang_style="firm"),
    invalid("placeholder_ask", "add_application", "x", queue="root.a", user="sue", placeholder_ask={"vcore": -1}),
    invalid("placeholder_timeout_s", "add_application", "x", queue="root.a", user="sue", placeholder_timeout_s=-1),
    missing("'x'", "application", "x"),
    missing("application 'x'", "add_ask", "x", "k", CORE),
    missing("node 'n9'", "add_ask", "a", "k", {"new": 1}, node="n9"),
    invalid("no resources", "add_ask", "a", "k", {"new": 0}),
    invalid("priority must be a whole number", "add_ask", "a", "k", CORE, priority=1.5),
    invalid("priority must be between", "add_ask", "a", "k", CORE, priority=2**31),
    invalid("created_ns", "add_ask", "a", "k", CORE, created_ns=-1),
    invalid("no task group", "add_ask", "a", "k", CORE, placeholder=True),
    invalid("no value for 'gpu'", "add_ask", "a", "k", CORE, node_selector={"gpu": []}),
    invalid("required_node is empty", "add_ask", "a", "k", CORE, required_node=""),
    invalid("priority: 1 entries for 2 rows", "add_asks", "a", ["k1", "k2"], CORE, priority=[1]),
    invalid("'lots'", "add_asks", "a", ["k1", "k2"], {"vcore": "lots"}),
    invalid("must be a string", "release", None, "pod"),
    invalid("name is empty", "release", "", "pod"),
    invalid("must be a string", "confirm", "a", 1),
    missing("'k'", "hand_back", "a", "k"),
    invalid("bar_node", "hand_back", "a", "a-1", bar_node="n1"),
    invalid("max_steps", "schedule", max_steps=-1),
    invalid("start", "events", -1),
    invalid("limit", "events", limit=0),
    invalid("callable", "subscribe", None),
    invalid("logger", "log_events", logging.getLogger()),
    missing("'gpu'; there is default", "partition", "gpu"),
    invalid("Config.load", "reload", "queues.yaml"),
    case(yk.ConfigError, "no partition", "reload", yk.Config.parse("partitions: []")),
]


@pytest.mark.parametrize(("kind", "cause", "method", "arguments", "options"), CASES)
def test_a_bad_call_names_its_cause_and_changes_nothing(kind, cause, method, arguments, options):
    cluster = Cluster(nodes={"n1": {"vcore": 4, "memory": 1}})
    cluster.ask("a-1", node="n1")
    cluster.add_foreign("pod", "n1", CORE)

    def everything():
        return cluster.snapshot(), cluster.events(), cluster.views().node_capacity.names

    before = everything()
    with pytest.raises(kind, match=cause):
        getattr(cluster, method)(*arguments, **options)
    assert everything() == before
    cluster.audit()


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"clock": lambda: 0}, "now_ns"),
        ({"group_resolver": {}}, "callable"),
        ({"event_capacity": -1}, "event_capacity"),
        ({"event_capacity": 10_000_001}, "event_capacity"),
    ],
)
def test_a_scheduler_refuses_bad_options(option, cause):
    with pytest.raises(yk.InvalidInputError, match=cause):
        yk.Scheduler(config(), **option)


@pytest.mark.parametrize(
    ("names", "values", "cause"),
    [
        (["vcore"], np.array([[0.5]]), "whole numbers"),
        (["vcore"], [[2**63]], "int64"),
        (["vcore", "gpu"], [[1, 2], [3]], "matrix"),
        (["vcore"], [1, 2], "shape"),
        (["vcore", "vcore"], [[1, 2]], "twice"),
        ("vcore", [[1]], "names"),
    ],
)
def test_a_resource_table_is_a_matrix_of_whole_numbers_with_distinct_names(names, values, cause):
    with pytest.raises(yk.InvalidInputError, match=cause):
        yk.ResourceTable(names, values)


def test_errors_are_also_the_built_in_exceptions_that_callers_expect():
    assert issubclass(yk.InvalidInputError, ValueError)
    assert issubclass(yk.NotFoundError, LookupError)


def test_a_name_may_have_1024_bytes_of_any_script():
    name = "é" * 510 + "🙂"
    cluster = Cluster(nodes={name: {name: 1}})
    cluster.add_application(name, queue="root.a", user="sue")
    cluster.add_ask(name, name, {name: 1})
    assert cluster.run() == {name: name}


def test_a_partition_holds_128_resource_names_and_no_more():
    names = ["vcore", "memory", *(f"r{i}" for i in range(126))]
    cluster = Cluster(nodes={"n1": dict.fromkeys(names, 1)})
    with pytest.raises(yk.InvalidInputError, match="128 resource names"):
        cluster.ask("a-1", size={"one-more": 1})
    cluster.ask("a-2", "a-3", size={"r125": 1})
    assert cluster.run() == {"a-2": "n1"}


def test_a_total_may_reach_the_stated_limit_and_is_freed_by_a_release():
    cluster = Cluster(nodes={"n1": {"memory": LARGEST}})
    cluster.ask("a-1", size={"memory": LARGEST})
    assert cluster.run() == {"a-1": "n1"}
    with pytest.raises(yk.InvalidInputError, match="total past"):
        cluster.ask("a-2", size={"memory": 1})
    cluster.stop("a-1")
    cluster.ask("a-2", size={"memory": 1})
    assert cluster.run() == {"a-2": "n1"}
