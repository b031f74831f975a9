"""In random states, the changes that `explain` suggests place the ask, and anything less does not."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import pytest
from batch.remedies import NotInTheFile, make_changes
from batch.states import Copy, states_at_rest

import yk
from yk import AskState, ChangeKind, ObstacleKind

SEEDS = 250
ROUNDS = 60  # each places a rival or the ask, and a world has fewer asks than this
WAITING = (AskState.PENDING, AskState.SWAPPING, AskState.HOLDING)
# These lead to the next obstacle, which cannot be known before they are dealt with.
FIRST_STEPS = {
    ChangeKind.ADD_LEVEL,
    ChangeKind.ADD_MEMBERS,
    ChangeKind.RESUBMIT,
    ChangeKind.RELAX,
    ChangeKind.RESUME,
    ChangeKind.WITHDRAW,
    ObstacleKind.PLACEHOLDER,
}


class Case(NamedTuple):
    seed: int
    scheduler: Copy
    answer: yk.Explanation

    def is_direct(self):
        unknown_labels = any(change.kind is ChangeKind.ADD_NODES and change.key for change in self.answer.changes)
        return self.answer.rivals == 0 and not kinds_in(self.answer) & FIRST_STEPS and not unknown_labels

    def __repr__(self):
        return f"seed {self.seed}, {self.answer.app}: {self.answer}"


def kinds_in(answer):
    return {item.kind for item in answer.obstacles + answer.changes}


@pytest.fixture(scope="module")
def cases():
    """Every waiting ask is explained. Those with a rare kind of answer are kept, and a sample of the rest."""
    kept, seen = [], Counter()
    for seed in range(SEEDS):
        for rng, scheduler in states_at_rest(seed):
            copy = Copy.of(scheduler)
            for app, key in copy.asks_in(*WAITING):
                case = Case(seed, copy, copy.explain(app, key))
                assert case.answer.changes, case
                rare = any(seen[kind] < 15 for kind in kinds_in(case.answer))
                if rare or rng.random() < (0.6 if case.is_direct() else 0.03):
                    kept.append(case)
                    seen.update(kinds_in(case.answer))
    return kept


def is_placed_after(changes, scheduler, answer, **options):
    make_changes(scheduler, changes, **options)
    return any((each.app, each.key) == (answer.app, answer.key) for each in scheduler.schedule().allocations)


def test_the_changes_place_an_ask_without_rivals_at_once(cases):
    tried = 0
    for case in filter(Case.is_direct, cases):
        try:
            assert is_placed_after(case.answer.changes, Copy.of(case.scheduler), case.answer), case
        except NotInTheFile:
            continue
        tried += 1
    assert tried > 100


def test_repeating_the_changes_places_any_ask_and_every_kind_of_advice_is_tried(cases):
    proven = set()
    for case in cases:
        copy, answer = Copy.of(case.scheduler), case.answer
        try:
            for _ in range(ROUNDS):
                if is_placed_after(answer.changes, copy, answer, keep_valid=True):
                    break
                answer = copy.explain(answer.app, answer.key)
            else:
                pytest.fail(f"{case!r} ends as {answer}")
        except NotInTheFile:
            continue
        except yk.NotFoundError:  # its gang timed out while it waited
            states = {state for state, _ in copy.application(answer.app).history}
            assert states & {yk.ApplicationState.FAILING, yk.ApplicationState.RESUMING}
            continue
        proven |= kinds_in(case.answer)
    # These states have no devices: engine/devices tries the repairs. None is large enough to go unanswered.
    untried = {ObstacleKind.REJECTED, ObstacleKind.UNANSWERED, ChangeKind.REPAIR_DEVICES}
    assert proven == {*ChangeKind, *ObstacleKind} - untried


def one_unit_less(change, scheduler):
    """Each way of doing slightly less. None stands for doing nothing."""
    if change.kind in (ChangeKind.RAISE_MAX_APPLICATIONS, ChangeKind.UNDRAIN_NODE):
        yield None
    if change.kind is ChangeKind.ADD_NODES:
        yield replace(change, count=change.count - 1)
    had = next((node.capacity for node in scheduler.snapshot().nodes if node.name == change.node), {})
    for name, amount in change.resources.items():
        if amount > had.get(name, 0):
            yield replace(change, resources=change.resources | {name: amount - (0.5 if name == "vcore" else 1)})


def is_least_defined(case):
    """A gang could be packed in many ways, or start with other members."""
    asks = [ask for ask in case.scheduler.snapshot().asks if ask.app == case.answer.app]
    minimum = case.scheduler.application(case.answer.app).min_members
    return not minimum or (len(asks) == minimum and all(ask.resources == asks[0].resources for ask in asks))


def test_any_less_than_the_changes_leaves_the_ask_waiting(cases):
    tried = Counter()
    for case in filter(is_least_defined, filter(Case.is_direct, cases)):
        changes = case.answer.changes
        for change in changes:
            for less in one_unit_less(change, case.scheduler):
                fewer = [less if each is change else each for each in changes if less or each is not change]
                try:
                    assert not is_placed_after(fewer, Copy.of(case.scheduler), case.answer), (case, less)
                except (NotInTheFile, yk.ConfigError):  # a limit may not be above its queue's maximum
                    continue
                tried[change.kind] += 1
    assert min(tried[kind] for kind in (ChangeKind.RAISE_MAXIMUM, ChangeKind.RESIZE_NODE, ChangeKind.ADD_NODES)) > 10
