"""The promises, over generated histories. `make fuzz-promises` sets YK_HISTORIES; YK_FUZZ_SEED is the first seed."""

import os
from collections import Counter

import pytest
from engine.machine.world import PlainScheduler
from promises.caller import Caller
from promises.generate import generate
from promises.judges import JUDGES
from promises.judges.judge import BrokenPromise
from promises.shrink import shrink
from support import thinly_sliced

import yk

HISTORIES = int(os.environ.get("YK_HISTORIES", 600))
FIRST_SEED = int(os.environ.get("YK_FUZZ_SEED", 0))
TWIN_INTERVAL = 20
ONCE_BROKEN = [
    1048, 6780, 9108, 9407, 10056, 12680, 14237, 14405, 17140, 17942, 37228, 39655, 46692, 48354, 60330, 60403, 64989,
    69954, 85521, 92115, 300805,
]  # fmt: skip


Sliced = thinly_sliced()


def broken_clause(history, kind):
    try:
        Caller(history, JUDGES, kind).play()
    except BrokenPromise as broken:
        return broken.clause
    except (yk.ConfigError, yk.NotFoundError, KeyError, IndexError):  # shrinking has removed a part that is in use
        return None


def play(seed):
    history = generate(seed)
    kind = Sliced if seed % 2 else yk.Scheduler
    try:
        return Caller(history, JUDGES, kind).play()
    except BrokenPromise as broken:
        clause = broken.clause
        smallest = shrink(history, lambda simpler: broken_clause(simpler, kind) == clause)
        pytest.fail(f"seed {seed}: {broken}\nThe smallest history like it is {smallest}", pytrace=False)
    except Exception as error:
        error.add_note(f"in the history of seed {seed}")
        raise


@pytest.mark.parametrize("seed", ONCE_BROKEN)
def test_histories_that_once_broke_a_promise(seed):
    assert play(seed).log == Caller(generate(seed), (), PlainScheduler).play().log


def test_the_promises_are_kept():
    judged = Counter()
    for seed in range(FIRST_SEED, FIRST_SEED + HISTORIES):
        caller = play(seed)
        judged.update(clause for judge in caller.judges for clause in judge.clauses)
        if seed % TWIN_INTERVAL == 0:
            assert Caller(generate(seed), (), PlainScheduler).play().log == caller.log, f"seed {seed}"
    print(f"\nOf {HISTORIES:,} histories, this many put each clause to the test:")
    for clause, histories in sorted(judged.items()):
        print(f"{histories:8,}  {clause}")
    assert {clause.partition(":")[0] for clause in judged} == {judge.__name__ for judge in JUDGES}
