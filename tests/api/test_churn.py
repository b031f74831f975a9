"""Nothing grows under endless churn."""

import pytest
from support import Cluster

import yk

KEPT = 10_000  # finished and rejected applications


def sizes(cluster):
    snapshot, views = cluster.snapshot(), cluster.views()
    tables = (snapshot.queues, snapshot.applications, snapshot.asks, snapshot.usage, views.node_free, views.ask_sizes)
    return [len(table) for table in (*tables, cluster.events(limit=10**6).events)]


@pytest.mark.parametrize("event_capacity", [0, 500])
def test_rows_queues_applications_and_events_stay_bounded(event_capacity):
    limits = [{"limit": "each user", "users": ["*"], "maxapplications": 5}]
    cluster = Cluster(
        placementrules=[{"name": "user", "create": True}], limits=limits, apps=False, event_capacity=event_capacity
    )

    def churn(days):
        for day in days:
            name = f"x{day}"
            cluster.add_node(name, {"vcore": 10}, labels={"host": name})
            cluster.app(name, user=name)
            cluster.add_asks(name, [f"{name}-{i}" for i in range(10)], {"vcore": 1}, node_selector={"host": name})
            assert len(cluster.run()) == 10
            cluster.remove_node(name)
            cluster.step(24 * 3600)
        return sizes(cluster)

    assert churn(range(100)) == churn(range(100, 600))


def test_only_the_latest_finished_applications_are_kept_however_fast_they_come():
    cluster = Cluster(apps=False)
    for i in range(KEPT + 5):
        cluster.app(f"x{i}")
        cluster.add_ask(f"x{i}", "k", {"vcore": 1})
        cluster.release(f"x{i}", "k")
    cluster.step(30)
    with pytest.raises(yk.ApplicationRejectedError):
        cluster.app("refused", "root.nowhere")
    names = cluster.snapshot().applications.column("name")
    assert (len(names), names[-1]) == (KEPT, "refused")
