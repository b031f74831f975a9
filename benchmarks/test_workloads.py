"""The eight workloads, against YuniKorn's decisions and times."""

import json
import sys
from functools import cache
from pathlib import Path

import pytest
from harness import FULL_SIZE, SCALE, fingerprint, measure, rate, replay, write_scenario
from memory import growth_of
from workloads import TRACE, WORKLOADS
from yardstick import yardstick

REFERENCE = json.loads((Path(__file__).parent / "yunikorn.json").read_text())
NEEDS_TRACE = pytest.mark.skipif(not TRACE.is_dir(), reason="YK_DATA does not name a folder with the Alibaba trace")
NAMES = [pytest.param(name, marks=[NEEDS_TRACE] if name == "alibaba" else []) for name in WORKLOADS]


@cache
def slowness():
    """YuniKorn's recorded times are shortened for a faster machine, and never lengthened for a slower one."""
    return min(1.0, yardstick() / REFERENCE["yardstick_s"])


def memory_cell(scenario):
    if not sys.platform.startswith("linux"):
        return ""
    grown, asks = growth_of(scenario), scenario.text.count(b'"op":"ask"')
    return f"{grown / 2**20:,.0f} MiB, {grown / asks:,.0f} B/ask"


@pytest.mark.parametrize("name", NAMES)
def test_decisions_are_yunikorns(name):
    peer = REFERENCE["workloads"][name]
    outcome = replay(write_scenario(WORKLOADS[name], peer["scale"], peer["seed"]))
    assert fingerprint(outcome.answers, peer["with_nodes"]) == peer["digest"]


@pytest.mark.parametrize("name", NAMES)
def test_workload(stopwatch, row, name):
    scenario = write_scenario(WORKLOADS[name], SCALE)
    outcome = measure(stopwatch, scenario)
    row.update(rate(outcome))
    if FULL_SIZE:
        peer = REFERENCE["workloads"][name]
        ratio = slowness() * peer["schedule_s"] / outcome.schedule_s
        overall = slowness() * (peer["schedule_s"] + peer["ingest_s"]) / (outcome.schedule_s + outcome.ingest_s)
        row.update(
            {"x YuniKorn": f"{ratio:,.0f}", "With ingestion": f"{overall:,.0f}", "Memory": memory_cell(scenario)}
        )
        stopwatch.extra_info.update(ratio=ratio, ratio_with_ingestion=overall)


@pytest.mark.parametrize("name", NAMES)
def test_tenfold(stopwatch, row, name):
    """The time for one decision in a cluster ten times the size, against that at scale 1 in the same run."""
    if name == "alibaba" and not FULL_SIZE:
        pytest.skip("the trace has no small size")
    small = write_scenario(WORKLOADS[name], SCALE)
    base = min(outcome.schedule_s / outcome.decisions for outcome in (replay(small) for _ in range(3)))
    scenario = write_scenario(WORKLOADS[name], 10 * SCALE)
    outcome = measure(stopwatch, scenario, rounds=2 if FULL_SIZE else 1)
    row.update(rate(outcome), Notes=f"{outcome.schedule_s / outcome.decisions / base:.2f} times the time a decision")
    if FULL_SIZE and name == "tenants":
        row["Memory"] = memory_cell(scenario)
