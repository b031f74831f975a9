import pytest
from admission.live_queues import FORCED, LiveQueues

from yk.config.model import QueueSettings

CREATE = "{name: provided, create: true}"
RECOVERY = "root.@recovery@"


@pytest.mark.parametrize("requested", [None, "missing", "teams"])
def test_root_default_takes_what_no_rule_places(requested):
    assert LiveQueues("{name: default}, {name: teams, parent: true}").submit(requested).queue == "root.default"


def test_root_default_is_checked_like_any_queue():
    assert "fallback: no ACL" in LiveQueues("{name: default}", root="").rejection()
    assert "fallback: queue root.default is a parent" in LiveQueues("{name: default, parent: true}").rejection()


@pytest.mark.parametrize("acl", ["submitacl", "adminacl"])
def test_an_acl_at_or_above_the_queue_admits(acl):
    queues = f"{{name: p, {acl}: ' ops', queues: [{{name: a, {acl}: bob}}, {{name: b}}, {{name: c, {acl}: '*'}}]}}"
    live = LiveQueues(queues, root=f"{acl}: kim")
    assert live.submit("root.p.a", "kim").queue == "root.p.a"
    assert live.submit("root.p.a", "bob").queue == "root.p.a"
    assert live.submit("root.p.a", "sue", ["dev", "ops"]).queue == "root.p.a"
    assert live.submit("root.p.c", "sue").queue == "root.p.c"
    assert "no ACL" in live.rejection("root.p.b", "bob")
    assert "no ACL" in live.rejection("root.p.a", "Bob")
    assert "no ACL" in live.rejection("root.p.a", "ops", ["bob"])


def test_dynamic_queues_have_the_acls_of_their_ancestors():
    live = LiveQueues("{name: p, parent: true, submitacl: sue}", CREATE, root="")
    assert "where root.p.x.y would be created" in live.rejection("root.p.x.y", "bob")
    assert live.submit("root.p.x.y").create == QueueSettings()
    assert live.submit("root.p.x.y").create is None
    assert "no ACL" in live.rejection("root.p.x.y", "bob")


def test_a_new_leaf_takes_the_nearest_template():
    live = LiveQueues(
        "{name: p, parent: true, childtemplate: {maxapplications: 2}}, {name: q, parent: true}",
        CREATE,
        root="submitacl: '*', childtemplate: {maxapplications: 9}",
    )
    paths = ["root.p.x", "root.p.y.one", "root.p.y.two", "root.q.x", "root.x"]
    assert [live.submit(path).create.max_applications for path in paths] == [2, 2, 2, 9, 9]


def test_failing_to_create_rejects_without_trying_later_rules():
    rules = f"{CREATE}, {{name: fixed, value: a}}"
    live = LiveQueues("{name: a}, {name: p, parent: true}", rules)
    live.reload("{name: a}", rules)
    assert "cannot create root.a.x.y: root.a is a leaf" in live.rejection("root.a.x.y")
    assert "cannot create root.p.x: root.p is draining" in live.rejection("root.p.x")


def test_a_dynamic_path_has_at_most_64_levels():
    live = LiveQueues(rules=CREATE)
    assert live.submit("root" + ".x" * 63).create is not None
    assert "65 levels deep" in live.rejection("root" + ".y" * 64)


def test_a_draining_leaf_is_passed_over_until_it_returns():
    live = LiveQueues("{name: a}, {name: b}")
    live.reload("{name: b}")
    assert "root.a is draining" in live.rejection("a")
    live.reload("{name: default}")
    assert live.submit("a").queue == "root.default"
    live.reload("{name: a}")
    assert live.submit("a").queue == "root.a"


def test_reload_replaces_rules_and_acls():
    live = LiveQueues("{name: a, submitacl: sue}", root="")
    live.reload("{name: a, submitacl: bob}", "{name: fixed, value: a}", root="")
    assert live.submit(user="bob").queue == "root.a"
    assert "no ACL" in live.rejection("a", "sue")


def with_departed_parent():
    live = LiveQueues("{name: p, parent: true, submitacl: sue, childtemplate: {maxapplications: 2}}", CREATE, root="")
    live.submit("root.p.x.one")
    live.reload(rules=CREATE, root="submitacl: bob")
    return live


def test_a_draining_parent_keeps_its_acl_and_template_under_the_current_ancestors():
    live = with_departed_parent()
    live.reload(rules=CREATE, root="submitacl: kim")
    assert live.submit("root.p.x.one", "sue").create is None
    assert live.submit("root.p.x.two", "kim").create.max_applications == 2
    assert "no ACL" in live.rejection("root.p.x.one", "bob")


def test_a_dynamic_queue_gets_nothing_from_a_removed_queue_of_its_name():
    live = with_departed_parent()
    for path in ("root.p", "root.p.x", "root.p.x.one"):
        del live.queues[path]
    assert "no ACL" in live.rejection("root.p.y", "sue")
    assert live.submit("root.p.y", "bob").create == QueueSettings()
    assert "no ACL" in live.rejection("root.p.y", "sue")
    assert live.submit("root.p.z", "bob").create == QueueSettings()


def test_a_forced_application_follows_the_rules_first():
    assert LiveQueues().submit("a", tags=FORCED).queue == "root.a"


def test_the_recovery_queue_comes_before_root_default_and_takes_the_template_but_no_tag_quota():
    live = LiveQueues("{name: default}", root="childtemplate: {maxapplications: 2}")
    tags = {"Application.Create.Force": "T", "namespace.resourcemaxapps": "3"}
    assert live.submit("missing", tags=tags) == (RECOVERY, QueueSettings(max_applications=2), None)
    assert live.submit(RECOVERY, tags=tags) == (RECOVERY, None, None)


@pytest.mark.parametrize("value", ["false", "yes", ""])
def test_only_a_true_value_forces(value):
    assert "does not exist" in LiveQueues().rejection("missing", tags={"application.create.force": value})


def test_the_recovery_queue_is_closed_to_other_applications():
    live = LiveQueues(rules=CREATE)
    assert "forced applications only" in live.rejection("@Recovery@")
    assert "reserved" in live.rejection(f"{RECOVERY}.x")
    assert "reserved" in live.rejection("root.x.@recovery@")
    live.submit(tags=FORCED)
    assert "forced applications only" in live.rejection(RECOVERY)
    assert "no ACL" in live.rejection(f"{RECOVERY}.x")
