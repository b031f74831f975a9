"""Admission through the scheduler. tests/admission covers the rules by themselves."""

import json

import pytest
from support import Cluster, config, queue

import yk

CREATING = [{"name": "provided", "create": True}]
FORCED = {"application.create.force": "true"}


def quota_tag(cores):
    return json.dumps({"resources": {"vcore": {"value": cores * 1000}}})


@pytest.fixture
def cluster():
    template = {"maxapplications": 1, "resources": {"max": {"vcore": 2}}}
    return Cluster(queue("a"), queue("teams", parent=True, childtemplate=template), placementrules=CREATING, apps=False)


@pytest.mark.parametrize(("path", "cause"), [("root.nowhere", "not exist"), ("root.p", "parent"), ("root.b", "drain")])
def test_unknown_parent_and_draining_queues_refuse_and_the_reason_is_kept(path, cause):
    cluster = Cluster()
    cluster.reload(config(queue("p", queue("a"))))
    with pytest.raises(yk.ApplicationRejectedError, match=cause):
        cluster.app("x", path)
    assert cluster.state("x") == "Rejected"
    assert cause in cluster.application("x").rejection
    assert cluster.app("x", "root.p.a") == "root.p.a"


def test_the_first_rule_that_admits_the_application_wins():
    rules = [
        {"name": "provided"},
        {"name": "tag", "value": "namespace", "create": True, "parent": {"name": "fixed", "value": "root.teams"}},
        {"name": "user", "create": True, "filter": {"type": "allow", "groups": ["dev"]}},
        {"name": "fixed", "value": "root.b"},
    ]
    cluster = Cluster(queue("a"), queue("b"), queue("teams", parent=True), placementrules=rules)
    assert cluster.app("w", "root.a", tags={"namespace": "web"}) == "root.a"
    assert cluster.app("x", None, tags={"namespace": "web"}) == "root.teams.web"
    assert cluster.app("y", None, groups=["dev"]) == "root.sue"
    assert cluster.app("z", None) == "root.b"


def test_either_acl_admits_and_nothing_else_does():
    cluster = Cluster(queue("a", submitacl="sue", adminacl=" ops"), root={"submitacl": ""}, apps=False)
    assert cluster.app("x") == cluster.app("y", user="bob", groups=["ops"]) == "root.a"
    with pytest.raises(yk.ApplicationRejectedError, match="ACL"):
        cluster.app("z", user="bob")


def test_groups_come_from_the_request_or_else_from_the_resolver():
    scheduler = yk.Scheduler(config(), group_resolver={"sue": ["dev"]}.__getitem__)
    scheduler.add_application("x", queue="root.a", user="sue")
    scheduler.add_application("y", queue="root.a", user="sue", groups=["ops"])
    assert scheduler.snapshot().applications.column("groups") == [("dev",), ("ops",)]
    with pytest.raises(yk.ApplicationRejectedError, match="bob"):
        scheduler.add_application("z", queue="root.a", user="bob")


def test_a_dynamic_leaf_is_bound_by_the_nearest_template(cluster):
    for app in "xy":
        cluster.app(app, "root.teams.web.prod")
    cluster.ask("x-1", "y-1")
    assert list(cluster.run()) == ["x-1"]
    cluster.ask("x-2", "x-3")
    assert list(cluster.run()) == ["x-2"]
    middle = cluster.queue("root.teams.web")
    assert (middle.dynamic, middle.is_leaf, middle.maximum) == (True, False, {})


def test_tags_set_a_dynamic_queues_quota_and_a_later_application_can_change_it(cluster):
    tags = {"namespace.resourceguaranteed": quota_tag(1), "namespace.resourcemaxapps": "5"}
    cluster.app("x", "root.teams.web", tags=tags | {"namespace.resourcequota": quota_tag(3)})
    leaf = cluster.queue("root.teams.web")
    assert (leaf.guaranteed, leaf.maximum, leaf.max_applications) == ({"vcore": 1}, {"vcore": 3}, 5)
    cluster.ask("x-1", "x-2", "x-3", "x-4")
    assert len(cluster.run()) == 3
    cluster.app("y", "root.teams.web", tags={"namespace.resourcequota": quota_tag(4)})
    assert list(cluster.run()) == ["x-4"]


def test_tags_do_not_touch_a_configured_queue(cluster):
    cluster.app("x", "root.a", tags={"namespace.resourcequota": quota_tag(1)})
    assert cluster.queue("root.a").maximum == {}


def test_dynamic_queues_go_within_10_s_of_their_last_application(cluster):
    configured = cluster.paths()
    cluster.app("x", "root.teams.web.prod")
    cluster.step(60)
    assert "root.teams.web.prod" in cluster.paths()
    cluster.remove_application("x")
    cluster.step(10)
    assert cluster.paths() == configured


def test_a_refused_gang_leaves_no_dynamic_queue_behind(cluster):
    configured = cluster.paths()
    with pytest.raises(yk.ApplicationRejectedError, match="maximum"):
        cluster.gang("x", 3, queue="root.teams.web.prod")
    assert cluster.paths() == configured


def test_a_forced_application_that_no_rule_places_runs_in_the_recovery_queue():
    cluster = Cluster()
    assert cluster.app("x", "root.gone", tags=FORCED) == "root.@recovery@"
    cluster.ask("x-1", node="n1")
    assert cluster.used("root.@recovery@") == 1
    with pytest.raises(yk.ApplicationRejectedError):
        cluster.app("y", "root.@recovery@")
    cluster.remove_application("x")
    cluster.step(10)
    assert "root.@recovery@" not in cluster.paths()
