import pytest
from admission.live_queues import LiveQueues

TEAMS = "{name: a}, {name: teams, parent: true}"


@pytest.mark.parametrize("requested", ["root.a", "root.A", "a", "A"])
def test_without_rules_the_requested_queue_is_used(requested):
    assert LiveQueues().submit(requested) == ("root.a", None, None)


def test_without_rules_no_queue_is_created():
    assert "root.b does not exist" in LiveQueues().rejection("root.b")


@pytest.mark.parametrize(
    ("rule", "application", "path"),
    [
        ("name: provided", {"queue": "root.x.Y"}, "root.x.y"),
        ("name: provided", {"queue": "x.y"}, "root.x_dot_y"),
        ("name: provided", {"queue": "Root.x"}, "root.root_dot_x"),
        ("name: provided", {"queue": "root"}, "root.root"),
        ("name: provided", {"queue": "x" * 64}, "root." + "x" * 64),
        ("name: user", {"user": "Sue.Lee"}, "root.sue_dot_lee"),
        ("name: user", {"user": "root.a"}, "root.root_dot_a"),
        ("name: tag, value: NameSpace", {"tags": {"NAMESPACE": "Web"}}, "root.web"),
        ("name: tag, value: namespace", {"tags": {"namespace": "root.x.y"}}, "root.x.y"),
        ("name: fixed, value: X", {}, "root.x"),
        ("name: fixed, value: teams.x", {}, "root.teams.x"),
        ("name: fixed, value: root.teams.x", {}, "root.teams.x"),
        ("name: user, parent: {name: fixed, value: teams}", {}, "root.teams.sue"),
        ("name: user, parent: {name: fixed, value: root}", {}, "root.root.sue"),
        ("name: provided, parent: {name: fixed, value: teams}", {"queue": "root.x"}, "root.x"),
        (
            "name: provided, parent: {name: user, create: true, parent: {name: fixed, value: teams}}",
            {"queue": "x"},
            "root.teams.sue.x",
        ),
    ],
)
def test_a_rule_builds_the_path(rule, application, path):
    assert LiveQueues(TEAMS, f"{{create: true, {rule}}}").submit(**application).queue == path


@pytest.mark.parametrize("name", ["a b", "root..a", "root.", "root.a.", "a\n", "x" * 65, "x." * 12, "\N{KELVIN SIGN}"])
def test_an_invalid_name_rejects_without_trying_later_rules(name):
    live = LiveQueues(rules="{name: provided, create: true}, {name: fixed, value: a}")
    assert "not a valid queue name" in live.rejection(name)


def test_the_first_rule_that_places_wins():
    live = LiveQueues("{name: a}, {name: b}, {name: sue}", "{name: tag, value: team}, {name: provided}, {name: user}")
    assert live.submit("b", tags={"team": "a"}).queue == "root.a"
    assert live.submit("b", tags={"team": "missing"}).queue == "root.b"
    assert live.submit("", tags={"team": ""}).queue == "root.sue"


def test_a_parent_rule_needs_its_own_create():
    live = LiveQueues(rules="{name: user, create: true, parent: {name: tag, value: team}}")
    assert "parent rule (tag team): queue root.red does not exist" in live.rejection(tags={"team": "red"})


def test_a_parent_rule_that_gives_a_leaf_rejects():
    live = LiveQueues(rules="{name: user, create: true, parent: {name: tag, value: team}}, {name: fixed, value: a}")
    assert "root.a, which is a leaf queue" in live.rejection(tags={"team": "a"})


@pytest.mark.parametrize("kind", ["allow", "deny"])
@pytest.mark.parametrize(
    ("names", "listed"),
    [
        ("", True),
        ("users: [sue]", True),
        ("users: [Sue]", False),
        ("users: [su]", False),
        ("users: [bob, sue]", True),
        ("users: ['u[a-e]']", True),
        ("users: ['^u']", False),
        ("groups: [ops]", True),
        ("groups: ['^o.*']", True),
        ("groups: [sue]", False),
        ("users: [bob], groups: [ml, ops]", True),
        ("users: [bob], groups: [ml]", False),
    ],
)
def test_a_filter_decides_whom_the_rule_applies_to(kind, names, listed):
    rules = f"{{name: fixed, value: a, filter: {{type: {kind}, {names}}}}}, {{name: fixed, value: b}}"
    placement = LiveQueues("{name: a}, {name: b}", rules).submit(groups=["dev", "ops"])
    assert placement.queue == ("root.a" if listed == (kind == "allow") else "root.b")


def test_a_rejection_gives_the_reason_of_every_rule():
    live = LiveQueues(
        TEAMS,
        "{name: tag, value: team}, {name: provided}, {name: user}, "
        "{name: fixed, value: a, filter: {users: [bob]}}, {name: fixed, value: a}",
        root="",
    )
    assert live.rejection("teams") == (
        "no queue admits the application: "
        "rule 1 (tag team): the application has no such tag; "
        "rule 2 (provided): queue root.teams is a parent queue; "
        "rule 3 (user): queue root.sue does not exist, and the rule does not create queues; "
        "rule 4 (fixed a): its filter leaves out user 'sue'; "
        "rule 5 (fixed a): no ACL lets user 'sue' with groups ['dev'] submit to root.a; "
        "there is no root.default to fall back on"
    )
