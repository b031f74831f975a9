"""`maxapplications`, the limits on users and groups, and the usage reported for them."""

import pytest
from support import Cluster, config, queue

import yk


def limit(cores=None, **keys):
    return {"limit": "test", **keys} | ({"maxresources": {"vcore": cores}} if cores else {})


def roomy(*queues, **options):
    return Cluster(*queues, nodes={"n1": {"vcore": 100, "memory": 100}}, apps=False, **options)


def granted(cluster, app, path="root.a", **identity):
    """How many of five cores a new application gets."""
    cluster.app(app, path, **identity)
    cluster.ask(*(f"{app}-{i}" for i in range(5)))
    return len(cluster.run())


def test_an_application_over_maxapplications_is_accepted_and_waits_its_turn():
    cluster = roomy(queue("a", maxapplications=1))
    assert [granted(cluster, "x"), granted(cluster, "y"), granted(cluster, "z")] == [5, 0, 0]
    assert (cluster.state("y"), cluster.queue("root.a").running_applications) == ("Accepted", 1)
    cluster.release_all("x")
    assert set(cluster.step().allocations.column("app")) == {"y"}


def test_a_running_application_goes_on_growing_in_a_full_queue():
    cluster = roomy(queue("a", maxapplications=1))
    granted(cluster, "x")
    cluster.ask("x-more")
    assert list(cluster.run()) == ["x-more"]


def test_a_parents_maxapplications_counts_all_its_leaves():
    cluster = roomy(queue("p", queue("a", maxapplications=1), queue("b", maxapplications=1), maxapplications=1))
    assert [granted(cluster, "x", "root.p.a"), granted(cluster, "y", "root.p.b")] == [5, 0]


def test_a_half_placed_gang_counts_as_a_running_application():
    cluster = Cluster(queue("a", maxapplications=1), apps=False)
    cluster.gang("x", 2, size=3)
    cluster.step()
    assert granted(cluster, "y") == 0


def test_a_users_limit_covers_all_their_applications_and_nobody_elses():
    cluster = roomy(queue("a", limits=[limit(7, users=["sue"])]))
    assert [granted(cluster, "x"), granted(cluster, "y"), granted(cluster, "z", user="bob")] == [5, 2, 5]
    cluster.stop("x-0")
    assert list(cluster.run()) == ["y-2"]


def test_a_limit_bounds_only_the_resources_that_it_names():
    cluster = roomy(queue("a", limits=[limit(1, users=["sue"])]))
    cluster.app("x")
    cluster.ask("x-1", size={"vcore": 1, "memory": 99})
    assert list(cluster.run()) == ["x-1"]


def test_each_user_has_the_wildcards_allowance_unless_named():
    cluster = roomy(queue("a", limits=[limit(4, users=["sue"]), limit(2, users=["*"])]))
    assert [granted(cluster, user, user=user) for user in ("sue", "bob", "kim")] == [4, 2, 2]


def test_limits_apply_at_every_level():
    cluster = roomy(queue("a", limits=[limit(2, users=["sue"])]), queue("b"), limits=[limit(5, users=["sue"])])
    assert [granted(cluster, "x", "root.a"), granted(cluster, "y", "root.b")] == [2, 3]


def test_the_members_of_a_group_share_its_limit():
    cluster = roomy(queue("a", limits=[limit(6, groups=["dev"])]))
    members = {"sue": ["dev"], "bob": ["ops", "dev"], "kim": ["ops"]}
    assert [granted(cluster, user, user=user, groups=groups) for user, groups in members.items()] == [5, 1, 5]


def test_all_other_groups_share_the_wildcard_groups_limit():
    cluster = roomy(queue("a", limits=[limit(4, groups=["dev"]), limit(6, groups=["*"])]))
    assert [granted(cluster, group, user=group, groups=[group]) for group in ("dev", "ops", "hr")] == [4, 5, 1]


def test_an_application_is_charged_to_the_first_of_its_groups_that_the_file_lists():
    cluster = roomy(queue("a", limits=[limit(3, groups=["dev"]), limit(1, groups=["ops"])]))
    assert granted(cluster, "x", groups=["ops", "dev"]) == 3
    assert (cluster.held_by("dev"), cluster.held_by("ops")) == (3, 0)


@pytest.mark.parametrize(("of_user", "of_group"), [(2, 3), (3, 2)])
def test_the_lower_of_the_users_and_the_groups_limit_holds(of_user, of_group):
    cluster = roomy(queue("a", limits=[limit(of_user, users=["sue"]), limit(of_group, groups=["dev"])]))
    assert granted(cluster, "x", groups=["dev"]) == 2


@pytest.mark.parametrize("whom", [{"users": ["sue"]}, {"users": ["*"]}, {"groups": ["dev"]}])
def test_a_limit_can_count_running_applications(whom):
    cluster = roomy(queue("a", limits=[limit(maxapplications=1, **whom)]))
    assert [granted(cluster, app, groups=["dev"]) for app in "xy"] == [5, 0]
    assert granted(cluster, "z", user="bob") == 5
    cluster.release_all("x")
    assert len(cluster.run()) == 5


def test_a_limit_added_by_a_reload_counts_what_already_runs_and_one_removed_stops_counting():
    cluster = roomy()
    granted(cluster, "x")
    cluster.reload(config(queue("a", limits=[limit(6, users=["sue"])])))
    assert granted(cluster, "y") == 1
    cluster.reload(config())
    assert len(cluster.run()) == 4


def test_usage_is_reported_by_user_and_group_at_each_level_with_its_limit():
    cluster = roomy(queue("a", limits=[limit(3, groups=["dev"], maxapplications=2)]), queue("b"))
    granted(cluster, "x", groups=["dev"])
    granted(cluster, "y", "root.b")
    assert cluster.snapshot().usage == [
        yk.Usage("sue", False, "root", {"vcore": 8}, 2, {}, 0),
        yk.Usage("sue", False, "root.a", {"vcore": 3}, 1, {}, 0),
        yk.Usage("sue", False, "root.b", {"vcore": 5}, 1, {}, 0),
        yk.Usage("dev", True, "root", {"vcore": 3}, 1, {}, 0),
        yk.Usage("dev", True, "root.a", {"vcore": 3}, 1, {"vcore": 3}, 2),
    ]
