"""What an accepted file means."""

import dataclasses

import pytest

from yk.config import Config
from yk.config.model import SECOND_NS, Acl, Limit, PlacementRule, QueuePolicy, RuleFilter
from yk.quantity import INT64_MAX


def partition(body):
    return Config.parse(f"partitions: [{{{body}}}]").partitions[0]


def queues(items):
    return {queue.path: queue for queue in partition(f"queues: [{items}]").root.walk()}


def leaf(body):
    return queues(f"{{name: a, {body}}}")["root.a"]


def test_default_config():
    config = Config.default()
    (default,) = config.partitions
    assert (default.name, default.node_sort, default.group_resolver) == ("default", "fair", "none")
    assert (default.preemption, default.quota_preemption) == (True, False)
    assert default.resource_weights == {"vcore": 1, "memory": 1}
    assert default.placement_rules == (PlacementRule("tag", create=True, value="namespace"),)
    assert default.root.submit_acl.everyone
    assert not default.root.is_leaf
    assert config.warnings == ()


def test_empty_text_is_the_default_but_an_empty_document_has_no_partitions():
    assert Config.parse("").partitions == Config.default().partitions
    assert Config.parse("# nothing\n").partitions == ()


def test_partition_settings():
    read = partition(
        "name: GPU, queues: [], preemption: {enabled: off, quotapreemptionenabled: Yes}, usergroupresolver: {type: os},"
        "nodesortpolicy: {type: binpacking, resourceweights: {vcore: 1e1, gpu: .5, memory: ~}}"
    )
    assert (read.name, read.node_sort, read.group_resolver) == ("GPU", "binpacking", "os")
    assert (read.preemption, read.quota_preemption) == (False, True)
    assert read.resource_weights == {"vcore": 10, "gpu": 0.5, "memory": 0}


@pytest.mark.parametrize(
    ("items", "paths"),
    [
        ("", ["root"]),
        ("{name: A}", ["root", "root.a"]),
        ("{name: root, queues: [{name: a}]}", ["root", "root.a"]),
        ("{name: root}, {name: a}", ["root", "root.root", "root.a"]),
        ("~, {name: root, queues: ~, resources: {max: ~}}", ["root"]),
    ],
)
def test_root_is_inserted_where_missing(items, paths):
    assert list(queues(items)) == paths


@pytest.mark.parametrize("name", ["y", "no", "on", "true", "010", "1e3", "0x1f", "1_000", "2024-01-01", "12:30"])
def test_names_stay_as_typed(name):
    assert f"root.{name}" in queues(f"{{name: {name} }}")


def test_quoted_null_is_a_name():
    assert list(queues("{name: 'null'}, {name: a, submitacl: null}")) == ["root", "root.null", "root.a"]


@pytest.mark.parametrize(
    ("text", "count"),
    [("7", 7), ("010", 8), ("09", 9), ("0x10", 16), ("1_000", 1000), ("1e2", 100), ("2.9", 2), (2**64 - 1, INT64_MAX)],
)
def test_counts(text, count):
    assert leaf(f"maxapplications: {text}").settings.max_applications == count


def test_merge_keys_prefer_own_keys_then_earlier_sources():
    read = queues(
        "&a {name: a, maxapplications: 1}, &b {name: b, maxapplications: 2, parent: true}, {<<: [*a, *b], name: c}"
    )
    assert (read["root.c"].settings.max_applications, read["root.c"].is_leaf) == (1, False)


def test_zeros_count_only_beside_a_positive_amount():
    assert leaf("resources: {max: {vcore: 0, gpu: 0}}").settings.maximum == {}
    assert leaf("resources: {guaranteed: {vcore: 0}}").settings.guaranteed == {}
    assert leaf("resources: {max: {vcore: 2, gpu: 0}}").settings.maximum == {"vcore": 2000, "gpu": 0}


def test_forms_whose_meaning_is_plain():
    read = partition(
        "NodeSortPolicy: binpacking, placementRules: [{name: user, create: 'true', parent: [{name: provided}]}],"
        "queues: [{Name: a, maxApplications: '3', resources: {max: {memory: 1.5Gi, vcore: 0.5}}}]"
    )
    assert read.node_sort == "binpacking"
    assert read.placement_rules == (PlacementRule("user", create=True, parent=PlacementRule("provided")),)
    assert read.root.children[0].settings.max_applications == 3
    assert read.root.children[0].settings.maximum == {"memory": 3 * 2**29, "vcore": 500}


def test_every_property():
    policy = leaf(
        "properties: {application.sort.policy: fair, application.sort.priority: Disabled, priority.policy: FENCE,"
        "priority.offset: -5, preemption.policy: fence, preemption.delay: 1m30s, quota.preemption.delay: 1.5h,"
        "application.unschedasks.backoff: 4, application.unschedasks.backoff.delay: 250ms}"
    ).settings.policy
    assert policy == QueuePolicy("fair", False, True, -5, "fence", 90 * SECOND_NS, 5400 * SECOND_NS, 4, 250_000_000)


@pytest.mark.parametrize(
    "entry",
    [
        "application.sort.policy: Fair",
        "application.sort.policy: stateaware",
        "priority.offset: 2147483648",
        "priority.offset: 1_0",
        "preemption.delay: 10",
        "preemption.delay: -1s",
        "preemption.delay: 0s",
        "preemption.delay: 1d",
        "preemption.delay: 9999999h",
        "application.unschedasks.backoff: +1",
    ],
)
def test_unparsable_properties_fall_back(entry):
    assert leaf(f"properties: {{{entry}}}").settings.policy == QueuePolicy()


@pytest.mark.parametrize(("preemption", "inherited"), [("fence", "default"), ("disabled", "disabled")])
def test_inheritance_stops_at_fences_and_offsets(preemption, inherited):
    read = queues(
        "{name: a, queues: [{name: b, queues: [{name: c}]}], properties: {application.sort.policy: fair, yk.x: '1',"
        f"priority.policy: fence, priority.offset: 9, preemption.policy: {preemption}}}}}"
    )
    assert read["root.a"].settings.policy.priority_offset == 9
    assert read["root.a.b.c"].settings.policy == QueuePolicy(application_sort="fair", preemption=inherited)
    assert read["root.a.b.c"].settings.properties["yk.x"] == "1"


def test_templates_pass_to_parents_and_inherit_no_properties():
    read = queues(
        "{name: root, properties: {application.sort.policy: fair},"
        "childtemplate: {resources: {max: {vcore: 1}}, properties: {priority.offset: 3, empty: ''}},"
        "queues: [{name: leaf}, {name: heir, parent: true, childtemplate: {maxapplications: 0}},"
        "{name: own, parent: true, childtemplate: {maxapplications: 2}}]}"
    )
    template = read["root"].template
    assert (template.maximum, template.properties) == ({"vcore": 1000}, {"priority.offset": "3"})
    assert template.policy == QueuePolicy(priority_offset=3)
    assert read["root.heir"].template == template
    assert (read["root.own"].template.max_applications, read["root.own"].template.maximum) == (2, {})
    assert (read["root.leaf"].template, read["root.leaf"].settings.maximum) == (None, {})


@pytest.mark.parametrize(
    ("text", "acl"),
    [
        ("", Acl()),
        (" ", Acl()),
        ("*", Acl(everyone=True)),
        ("sue *", Acl(everyone=True)),
        ("* ops", Acl(everyone=True)),
        ("sue,*,9lives", Acl(users=frozenset({"sue"}))),
        (" ops", Acl(groups=frozenset({"ops"}))),
        ("sue,bob ops,a.b", Acl(users=frozenset({"sue", "bob"}), groups=frozenset({"ops"}))),
    ],
)
def test_acls(text, acl):
    assert leaf(f"adminacl: '{text}'").admin_acl == acl


def test_partition_limits_go_to_the_root():
    limits = "limits: [{limit: cap, users: [sue, '*'], maxresources: {vcore: 2}}]"
    expected = (Limit("cap", ("sue", "*"), (), {"vcore": 2000}, 0),)
    assert partition(f"{limits}, queues: []").root.limits == expected
    assert partition(f"{limits}, queues: [{{name: root, {limits}}}]").root.limits == expected


def test_rules_and_filters():
    tag, fixed = partition(
        "queues: [{name: a, parent: true}], placementrules: ["
        "{name: Tag, value: Team, parent: {name: fixed, value: a},"
        "filter: {type: deny, users: ['^svc-'], groups: [g]}},"
        "{name: fixed, value: Root.New, create: true, filter: {type: Deny, users: ['1', '2']}}]"
    ).placement_rules
    assert (tag.name, tag.value, tag.parent) == ("tag", "team", PlacementRule("fixed", value="a"))
    assert (tag.filter.allow, tag.filter.groups) == (False, {"g"})
    assert tag.filter.users.search("svc-etl")
    assert fixed == PlacementRule("fixed", True, "root.new", RuleFilter(allow=True, users=frozenset()))


def test_result_is_read_only():
    config = Config.parse("partitions: [{queues: [{name: a, properties: {k: v}, resources: {max: {vcore: 1}}}]}]")
    settings = config.partitions[0].root.children[0].settings
    for mapping in (settings.maximum, settings.guaranteed, settings.properties, config.partitions[0].resource_weights):
        with pytest.raises(TypeError):
            mapping["gpu"] = 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        config.text = ""
