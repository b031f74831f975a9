"""A journal replays to the decisions that were made."""

import io
import itertools
import json
from contextlib import suppress

import numpy as np
import pytest
from service import journals
from service.rpc_client import CONFIG, REMEMBERING

import yk
from yk.constraints import NODE, AllOf, AnyOf, Apart, Match, OnNodes, Spread
from yk.replay import ScenarioError, read_runs
from yk.service import Journal, Service, journal
from yk.service.rest.health import HealthChecks

CORE = {"vcore": 1}


class Hasty:
    """Far on at every reading, so that a call which read it twice would not replay."""

    def __init__(self):
        self._times = itertools.count(10**18, 700_000_003)

    def now_ns(self):
        return next(self._times)


def start(path, config=CONFIG, resolver=None, **options):
    service = Service(yk.Config.parse(config), clock=Hasty(), journal=Journal(path, **options), group_resolver=resolver)
    return service, service.decisions()


def use_every_input(service):
    service.add_nodes(np.array(["n1", "n2", "", "n1"]), {"vcore": 2, "memory": "1Gi"}, labels={"zone": "a"})
    service.add_node("n3", {"vcore": "1500m"}, drained=True)
    service.resize_nodes(["n3", "n9"], yk.ResourceTable(["vcore"], [[1000], [1]]))
    service.label_node("n2", {"zone": "b"})
    service.add_foreigns(["f1", "f2"], "n1", [{"vcore": 0.5}, {"vcore": "lots"}])
    service.add_application("a", queue="root.batch", user="sue", groups=["x"], tags={"odd": "\ud800\n"}, created_ns=5)
    service.add_application(
        "g", queue="root.batch", user="bob", placeholder_ask={"vcore": 9}, placeholder_timeout_s=4.0000001
    )
    service.add_application("w", queue="root.web", user="ann", min_members=1)
    for name, queue in (("lost", "root.nowhere"), ("a", "root.batch"), (7, None)):
        with pytest.raises(yk.Error):
            service.add_application(name, queue=queue, user="sue")
    service.add_ask("a", "k0", CORE, node_selector={"zone": {"b"}}, estimate_s=1 / 3, created_ns=9)
    service.add_asks("a", ["k1", "k2", None, "k3"], CORE, priority=np.array([1, 2, 3, 4]), node=[None, None, None, ""])
    service.step()
    service.hand_back("a", "k1", bar_node=True)
    apart = yk.Constraints((Apart(Match("role", "In", (np.str_("db"),)), "zone"), Spread(AllOf(), NODE, np.int64(2))))
    service.add_foreign("db", "n1", {"memory": 1}, labels={"role": {"db"}})
    service.add_asks("a", ["c0", "c1"], {"memory": 1}, labels={"role": "web"}, constraints=[apart, "apart"])
    service.add_ask("a", "c2", {"memory": 1}, constraints=yk.Constraints((OnNodes(AnyOf()),)))
    service.step()
    service.constrain(None, "db", labels={"role": "cache"})
    service.constrain("a", "c2", constraints=apart)
    service.release_foreign("f1")
    service.undrain_node("n3")
    service.add_asks("g", list("pqr"), CORE, placeholder=True, task_group="t")
    service.step()
    service.add_ask("w", "urgent", {"vcore": 2}, may_preempt=True)
    for _ in range(40):
        service.scheduler.snapshot()  # a reader, which fires timers between passes
        service.step()
        for ask in service.scheduler.snapshot().asks:
            if ask.state == "Releasing":
                service.confirm(ask.app, ask.key)
                break
    use_job_control(service)
    gpu = service.partition("gpu")
    gpu.add_node("g1", CORE)
    gpu.add_application("a", queue="root.batch", user="sue")
    gpu.add_ask("a", "k0", CORE)
    service.drain_node("n1")
    service.remove_node("n2")
    service.release_many("a", ["k2", "nothing", None])
    service.release_all("w")
    service.remove_application("g")
    service.step()
    service.reload(yk.Config.parse(CONFIG.partition("  - name: gpu")[0]))
    service.step()


def use_job_control(service):
    """Each input decides who gets the two slots next, so a replay that lost one would go another way."""
    service.reload(yk.Config.parse(REMEMBERING))
    service.add_node("slots", {"slot": 2})
    service.restore_past_use("root.batch", user="abe", faded={"slot": 1e6, "vcore": np.float32(0.1)})
    service.set_disruption_budget("db", Match("role", "In", (np.str_("db"),)), np.int64(1))
    service.set_disruption_budget("all", AllOf(), 0)
    service.remove_disruption_budget("all")
    for app in ("abe", "pair"):
        service.add_application(app, queue="root.batch", user=app, min_members=2)
        service.add_asks(app, [f"{app}0", f"{app}1"], {"slot": 1})
    service.step()
    service.pause_application("abe")
    service.release("pair", "pair0", failed=True)
    service.release_many("pair", ["pair1"], failed=np.array([True]))
    service.add_ask("pair", "pair2", {"slot": 1})
    service.step()
    service.resume_application("abe")
    service.add_ask("abe", "abe2", {"slot": 1})
    service.set_priority("abe", "abe2", 3)
    service.step()


def replayed(path):
    return journals.untimed(entry for file in journals.oldest_first(path) for entry in journals.replay(file).decided)


@pytest.mark.parametrize("max_bytes", [None, 1])
def test_every_input_replays_to_the_same_decisions_and_state(tmp_path, max_bytes, monkeypatch):
    monkeypatch.setattr(journal, "_CHECKPOINT_PIECE_BYTES", 300)
    service, feed = start(path := tmp_path / "journal", max_bytes=max_bytes, keep=100)
    use_every_input(service)
    service.close()
    decided = journals.decided(feed)
    assert {record.reason for _, _, record in decided if isinstance(record, yk.Release)} >= {"TIMEOUT", "STOPPED_BY_RM"}
    assert replayed(path) == journals.untimed(decided)
    live, witness = service.scheduler.snapshot(), journals.replay(path)
    witness._move_clock(live.time_ns)
    again = witness.scheduler.snapshot()
    assert (again.applications, again.queues) == (live.applications, live.queues)
    assert len(journals.oldest_first(path)) > 40 if max_bytes else journals.oldest_first(path) == [path]


def test_refused_input_is_named_in_the_replay(tmp_path):
    service, _ = start(path := tmp_path / "journal")
    use_every_input(service)
    answer = journals.replay(path).answers[0]
    assert answer["reasons"][1:3] == ["node 'n1' already exists", "there is no node 'n9'"]
    assert answer["rejected"] == [
        *["node:", "node:n1", "node:n9", "ask:f2"],
        *["app:lost", "app:a", "app:<int>", "ask:<NoneType>", "ask:k3"],
    ]
    service.close()


def test_a_clean_slate_replays(tmp_path):
    service, feed = start(path := tmp_path / "journal")
    for _ in range(2):
        use_every_input(service)
        service.reset(yk.Config.parse(CONFIG))
    service.close()
    assert replayed(path) == journals.untimed(journals.decided(feed))


def test_a_replay_asks_no_resolver(tmp_path):
    def resolver(user):
        return {"sue": ["staff"], "1234": ["staff"], "loner": []}[user]

    config = (
        "partitions: [{name: default, usergroupresolver: {type: os}, queues: [{name: q, submitacl: 'loner staff'}]}]"
    )
    service, _ = start(path := tmp_path / "journal", config, resolver)
    for user in ("sue", "1234", "loner", "root"):
        with suppress(yk.ApplicationRejectedError):
            service.add_application(user, queue="root.q", user=user)
    service.close()
    applications = journals.replay(path).scheduler.snapshot().applications
    assert applications == service.scheduler.snapshot().applications
    assert {app.name: app.state for app in applications} == {
        "sue": "New",
        "1234": "New",
        "loner": "New",
        "root": "Rejected",
    }


def test_a_journal_begun_late_starts_from_a_checkpoint(tmp_path):
    service = Service(yk.Config.parse(CONFIG))
    service.add_node("n1", CORE)
    service.add_application("a", queue="root.batch", user="sue")
    service.record(Journal(path := tmp_path / "journal"))
    service.add_ask("a", "k", CORE)
    service.step()
    service.close()
    assert journals.replay(path).answers[0]["allocated"] == {"k": "n1"}


def test_a_line_longer_than_a_scenarios_replays(tmp_path):
    service, _ = start(path := tmp_path / "journal")
    service.add_application("a", queue="root.batch", user="sue", tags={"long": "\0" * (3 << 20)})
    service.close()
    assert journals.replay(path).answers[0]["placed"] == {"a": "root.batch"}


def test_files_in_a_row_replay_as_one(tmp_path):
    service, feed = start(path := tmp_path / "journal", max_bytes=2000, keep=100)
    use_every_input(service)
    service.close()
    (joined := tmp_path / "joined").write_bytes(b"".join(file.read_bytes() for file in journals.oldest_first(path)))
    assert replayed(joined) == journals.untimed(journals.decided(feed))


def test_only_a_journal_may_end_in_a_torn_line(tmp_path):
    service, _ = start(path := tmp_path / "journal")
    service.add_node("nœud", CORE)
    service.close()
    head = b"".join(path.read_bytes().splitlines(keepends=True)[:2])
    line = path.read_bytes().splitlines()[2]
    for length in range(len(line)):
        assert len(list(read_runs(io.BytesIO(head + line[:length])))) == 2
    for text in (head + line[:-1] + b"\n" + line, head.replace(b',"journal":true', b"") + line[:-1]):
        with pytest.raises(ScenarioError, match="line 3"):
            list(read_runs(io.BytesIO(text)))


def test_a_restart_keeps_earlier_journals_up_to_the_limit(tmp_path):
    for name in "abcd":
        service, _ = start(path := tmp_path / "journal", keep=2)
        service.add_node(name, CORE)
        service.close()
    nodes = [journals.replay(file).scheduler.snapshot().nodes[0].name for file in journals.oldest_first(path)]
    assert (nodes, path.stat().st_mode & 0o777) == (["b", "c", "d"], 0o600)


def test_a_journal_in_use_is_not_taken_over(tmp_path):
    service, _ = start(path := tmp_path / "journal")
    with pytest.raises(OSError, match="another service"):
        start(path)
    assert journals.oldest_first(path) == [path]
    service.close()


def test_scheduling_goes_on_when_the_journal_cannot_be_written(tmp_path):
    service, feed = start(path := tmp_path / "journal", max_bytes=1)
    (tmp_path / "journal.new").mkdir()
    use_every_input(service)
    service.close()
    assert isinstance(service.journal.failure, IsADirectoryError)
    assert "the journal has stopped" in str(HealthChecks(service).run())
    whole, recorded = journals.untimed(journals.decided(feed))["default"], replayed(path)["default"]
    assert 0 < len(recorded) < len(whole)
    assert recorded == whole[: len(recorded)]


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ([{"op": "checkpoint", "data": "AAAA"}], "checkpoint is refused"),
        ([{"op": "checkpoint", "data": "AAAA", "version": 2}], "format version 2"),
        ([{"op": "checkpoint", "data": "AAAA", "more": True}, {"op": "schedule"}], "whole configuration or checkpoint"),
        ([{"op": "config", "yaml": CONFIG}, {"op": "partition", "partition": "x"}], "no partition 'x'"),
        (
            [{"op": "config", "yaml": CONFIG}, {"op": "schedule"}, {"op": "cut", "decisions": 0, "moves": 1}],
            'must follow a "schedule"',
        ),
    ],
)
def test_a_damaged_journal_is_refused(tmp_path, lines, problem):
    (path := tmp_path / "journal").write_text("".join(json.dumps({"t": 0, **line}) + "\n" for line in lines))
    with pytest.raises(ScenarioError, match=problem):
        journals.replay(path)


def test_a_journal_that_was_renamed_rolls_over_without_a_break(tmp_path):
    service, feed = start(path := tmp_path / "journal", max_bytes=1)
    path.rename(tmp_path / "rotated")
    service.add_node("n1", CORE)
    service.add_application("a", queue="root.batch", user="sue")
    service.step()
    assert service.journal.failure is None
    service.add_ask("a", "k", CORE)
    service.step()
    service.close()
    assert replayed(path) == journals.untimed(journals.decided(feed)) != []
