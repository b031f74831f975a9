"""A restored engine has nothing parked, so a pass runs out of steps elsewhere. A replay must still decide the same."""

import pytest
from service import journals
from service.states import crashed_copy, drain, state_of

from yk.service import Journal, loop
from yk.service.store import store

BLOCKED, SMALL = 300, 120


@pytest.fixture
def backlog(service, monkeypatch):
    monkeypatch.setattr(loop, "STEPS_PER_PASS", 100)
    service.add_asks("a", [f"large{i}" for i in range(BLOCKED)], {"vcore": 100})
    service.step()
    return service


def one_pass(service):
    with service.batch():
        service._work()


def place_small_asks(service):
    """One pass that ends by itself, one that is cut short, and input before the next."""
    service.add_ask("a", "first", {"vcore": "1m"})
    one_pass(service)
    service.add_asks("a", [f"small{i}" for i in range(SMALL)], {"vcore": "1m"})
    one_pass(service)
    service.release("a", f"small{SMALL - 1}")
    one_pass(service)
    assert service.scheduler.queues()[0].allocated["vcore"] == pytest.approx(SMALL / 1000)


def test_a_state_directory_opens_after_a_kill(backlog, start, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store, "is_worth_a_checkpoint", lambda *_: True)
        backlog.step()
    assert backlog.store.database.read("SELECT count(*) FROM log") == [(0,)]
    place_small_asks(backlog)
    backlog.add_node("synced", {"vcore": 1})
    again = start(crashed_copy(backlog, tmp_path / "copy"), None)
    assert state_of(again.scheduler) == state_of(backlog.scheduler)


def test_a_journal_that_begins_with_a_checkpoint_replays_pass_for_pass(backlog, tmp_path):
    backlog.record(Journal(path := tmp_path / "journal"))
    feed = backlog.decisions()
    place_small_asks(backlog)
    backlog.add_node("synced", {"vcore": 1})
    passes = [update.allocations.column("key") for update in drain(feed)]
    assert len(passes) == 3
    assert [list(answer["allocated"]) for answer in journals.replay(path).answers] == passes
