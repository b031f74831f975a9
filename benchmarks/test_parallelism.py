"""What a second core and the vector instructions give."""

import io
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from time import perf_counter

import pytest
from cliffs import CLIFFS
from harness import ROUNDS, SCALE, STOPWATCH, replay, write_scenario
from workloads import WORKLOADS

import yk
from yk._core._engine import has_vector_kernel
from yk.replay import Replayer, read_runs


class BaselineScheduler(yk.Scheduler):
    _vectorised = False


def test_two_threads(stopwatch, row):
    *inputs, _ = read_runs(io.BytesIO(write_scenario(WORKLOADS["tenants"], SCALE).text))
    seconds = {1: [], 2: []}

    def loaded():
        replayer = Replayer()
        for run in inputs:
            replayer.step(run)
        return replayer.scheduler

    def one_then_two():
        for count, times in seconds.items():
            schedulers = [loaded(), loaded()]  # two either way, or the one alone would find the caches warm
            with ThreadPoolExecutor(count) as pool:
                start = perf_counter()
                decisions = list(pool.map(yk.Scheduler.schedule, schedulers[:count]))
                times.append(perf_counter() - start)
            assert [len(each.allocations) for each in decisions] == [int(100_000 * SCALE)] * count
        STOPWATCH.seconds += seconds[2][-1]

    stopwatch.pedantic(one_then_two, rounds=3 * ROUNDS)
    ratio = stopwatch.extra_info["ratio_to_one"] = min(seconds[2]) / min(seconds[1])
    row["Notes"] = f"{ratio:.2f} times the time of one"


@pytest.mark.skipif(not has_vector_kernel(), reason="this processor has no AVX2")
@pytest.mark.parametrize("name", ["tenants", "binpack", "distinct_sizes_packed", "resource_types"])
def test_without_avx2(stopwatch, row, name):
    scenario = write_scenario((WORKLOADS | CLIFFS)[name], SCALE)
    gains = []

    def with_then_without():
        vectorised, baseline = replay(scenario), replay(scenario, BaselineScheduler)
        assert baseline.answers == vectorised.answers
        gains.append(baseline.schedule_s / vectorised.schedule_s)
        STOPWATCH.seconds += baseline.schedule_s

    stopwatch.pedantic(with_then_without, rounds=ROUNDS)
    gain = stopwatch.extra_info["gain"] = median(gains)
    row["Notes"] = f"AVX2 is {gain:.2f} times as fast"
