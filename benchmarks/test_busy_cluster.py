"""The notes count in plain placements: the time in which one of many equal asks is placed on empty nodes."""

import pytest
from busy_cluster import mixed, mixed_with_gpus, passing_job, plain_placement, preempting_gang, single_jobs
from harness import FULL_SIZE, SCALE, STOPWATCH
from large_gangs import SITUATIONS, longest_step, longest_step_of_a_hard_gang


def scaled(number):
    return max(int(number * SCALE), 2)


CASES = {
    "mixed-5000": (mixed, scaled(5000), 900),
    "mixed-50000": (mixed, scaled(50_000), 60),
    "mixed-with-gpus-5000": (mixed_with_gpus, scaled(5000), 900),
    "preempting-gang-5000": (preempting_gang, scaled(5000), scaled(1024)),
    "preempting-gang-50000": (preempting_gang, scaled(50_000), scaled(128)),
    "behind-an-uneven-gang": (passing_job, scaled(5000), "gang", scaled(1024)),
    "behind-200-holds": (passing_job, scaled(5000), "holds", scaled(200)),
    "behind-anti-affinity": (passing_job, scaled(5000), "apart", scaled(10_000)),
    "single-jobs": (single_jobs, scaled(20_000)),
}


def time_case(stopwatch, row, case):
    unit_s, figures = plain_placement(SCALE), []

    def once():
        figures[:] = case()
        STOPWATCH.seconds += figures[0].seconds

    stopwatch.pedantic(once, rounds=1)
    row["Notes"] = "; ".join(
        f"{what} {seconds / (own_s or unit_s):,.{2 if own_s else 0}f} (target {target:,})"
        for what, seconds, target, own_s in figures
    )


@pytest.mark.parametrize("policy", ["yunikorn", "native"])
@pytest.mark.parametrize("name", CASES)
def test_busy(stopwatch, row, name, policy):
    case, *arguments = CASES[name]
    time_case(stopwatch, row, lambda: case(policy, *arguments))


@pytest.mark.parametrize("members", [1000, 10_000, 100_000] if FULL_SIZE else [10_000])
@pytest.mark.parametrize("situation", SITUATIONS)
def test_large_gangs(stopwatch, row, situation, members):
    time_case(stopwatch, row, lambda: longest_step(scaled(50_000), scaled(members), situation))


@pytest.mark.parametrize("situation", SITUATIONS)
def test_hard_gangs(stopwatch, row, situation):
    time_case(stopwatch, row, lambda: longest_step_of_a_hard_gang(scaled(50_000), situation))
