"""What each application has used over time."""

from support import Cluster, queue


def test_seconds_count_from_allocation_to_release_and_outlive_the_application():
    cluster = Cluster(nodes={"n1": {"vcore": 4, "memory": 100}})
    cluster.ask("a-1", size={"vcore": 1.5, "memory": 10})
    cluster.step(7)
    cluster.step(4)
    assert cluster.application("a").resource_seconds == {"vcore": 6, "memory": 40}
    cluster.step(6)
    cluster.stop("a-1")
    cluster.step(100)
    assert (cluster.state("a"), cluster.application("a").resource_seconds) == (
        "Completed",
        {"vcore": 15, "memory": 100},
    )


def test_a_resized_allocation_counts_each_size_for_its_own_time():
    cluster = Cluster()
    cluster.ask("a-1", node="n1")
    cluster.step(10)
    cluster.ask("a-1", size=3)
    cluster.step(5)
    assert cluster.application("a").resource_seconds == {"vcore": 25}


def test_placeholders_are_counted_apart():
    cluster = Cluster()
    cluster.gang("x", 1, size=2)
    cluster.step()
    cluster.ask("x-task", task_group="g")
    cluster.step(10)
    cluster.confirm_all()
    cluster.step(5)
    gang = cluster.application("x")
    assert (gang.placeholder_resource_seconds, gang.resource_seconds) == ({"vcore": 20}, {"vcore": 5})


def test_preempted_work_is_counted_apart():
    cluster = Cluster(queue("a", guaranteed=2), queue("b"))
    cluster.ask("b-1", "b-2", size=2, node="n1")
    cluster.ask("a-1", may_preempt=True)
    cluster.step(30)
    cluster.confirm_all()
    cluster.step(10)
    loser = cluster.application("b")
    assert (loser.preempted_resource_seconds, loser.resource_seconds) == ({"vcore": 60}, {"vcore": 80})


def test_years_of_petabytes_do_not_overflow():
    cluster = Cluster(nodes={"n1": {"memory": "1Pi"}})
    cluster.ask("a-1", size={"memory": "1Pi"}, node="n1")
    cluster.step(2**27)
    assert cluster.application("a").resource_seconds == {"memory": 2**77}
