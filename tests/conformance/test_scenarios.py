"""Every recorded scenario, with the engine audited after each line."""

import json
from functools import partial
from pathlib import Path

import msgspec
import pytest
from conformance.check import difference

import yk
from yk.replay import Replayer, read_runs

SCENARIOS = Path(__file__).parent / "scenarios"

# These record a fault of YuniKorn's, from the line given: see "Recorded faults" in docs/compatibility.md.
LOCKED_OUT_USERS = {"limits/02": 98, "limits/05": 110, "limits/07": 85, "limits/14": 90}
MATCHING = sorted({f"{path.parent.name}/{path.stem}" for path in SCENARIOS.glob("*/*.jsonl")} - set(LOCKED_OUT_USERS))


def replay(name):
    """The scenario's lines, and yk's answers."""
    path = SCENARIOS / f"{name}.jsonl"
    replayer = Replayer(partial(yk.Scheduler, strict=True))
    answers = []
    with path.open("rb") as file:
        for run in read_runs(file):
            if (answer := replayer.apply(run)) is not None:
                answers.append(json.loads(msgspec.json.encode(answer)))
            replayer.scheduler.audit()
    return [json.loads(line) for line in path.read_text().splitlines()], answers


def test_every_scenario_is_found():
    assert len(MATCHING) + len(LOCKED_OUT_USERS) == 228


@pytest.mark.parametrize("name", MATCHING)
def test_scenario_matches(name):
    assert difference(*replay(name)) is None


@pytest.mark.parametrize(("name", "line"), LOCKED_OUT_USERS.items())
def test_scenario_matches_until_yunikorn_counts_a_completed_application_as_running(name, line):
    lines, answers = replay(name)
    assert difference(lines, answers).startswith(f"line {line}: allocated")

    step = sum(each["op"] == "schedule" for each in lines[: line - 1])
    started = answers[step]["allocated"].keys() - lines[line - 1]["expect"].get("allocated", {}).keys()
    app_of = {each["key"]: each["app"] for each in lines if each["op"] == "ask"}
    identity = {each["app"]: {each["user"], *each["groups"]} for each in lines if each["op"] == "add_app"}
    completed = [
        app for answer in answers[: step + 1] for app, state in answer.get("apps", {}).items() if state == "Completed"
    ]
    assert started
    for key in started:
        assert any(identity[app] & identity[app_of[key]] for app in completed)
