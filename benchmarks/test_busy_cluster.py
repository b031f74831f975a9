import pytest
from busy_cluster import mixed, mixed_with_gpus, passing_job, plain_placement, preempting_gang, single_jobs
from harness import SCALE, STOPWATCH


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


@pytest.mark.parametrize("policy", ["yunikorn", "native"])
@pytest.mark.parametrize("name", CASES)
def test_busy(stopwatch, row, name, policy):
    case, *arguments = CASES[name]
    unit, figures = plain_placement(SCALE), []
    arguments += [unit] * (case is mixed_with_gpus)

    def once():
        figures[:] = case(policy, *arguments)
        STOPWATCH.seconds += figures[0][1]

    stopwatch.pedantic(once, rounds=1)
    row["Notes"] = "in plain placements: " + "; ".join(
        f"{what} {seconds / unit:,.0f} (target {target:,})" for what, seconds, target in figures
    )
