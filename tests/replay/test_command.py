"""`yk replay` as a command: its streams and exit codes."""

import json
import re
import select
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from typer.testing import CliRunner

from yk.cli import app

PATIENCE_S = 60  # only so that a fault fails the test instead of hanging it
MANUAL = (Path(__file__).parents[2] / "docs" / "scenarios.md").read_text(encoding="utf-8")
SCENARIO, ANSWERS = re.findall(r"```jsonl\n(.*?)```", MANUAL, re.DOTALL)


def replay(*arguments, text=None):
    return CliRunner().invoke(app, ["replay", *map(str, arguments)], input=text)


def start():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-m", "yk", "replay", "-"], text=True, **pipes)


def test_the_manuals_scenario_prints_the_manuals_answers_and_nothing_else(tmp_path):
    path = tmp_path / "my scénario.jsonl"
    path.write_text(SCENARIO, encoding="utf-8")
    result = replay(path)
    assert (result.exit_code, result.stdout, result.stderr) == (0, ANSWERS, "")


def test_timing_adds_one_line_that_splits_the_seconds_between_schedule_lines_and_the_rest(monkeypatch):
    monkeypatch.setattr(sys.modules["yk.cli.replay"], "perf_counter", count().__next__)  # each line takes one second
    result = replay("-", "--timing", text=SCENARIO)
    schedules = ANSWERS.count("\n")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (0, ANSWERS, 1)
    assert json.loads(result.stderr) == {"ingest_s": SCENARIO.count("\n") - schedules, "schedule_s": schedules}


def test_each_answer_comes_before_more_input_is_sent():
    answers = []
    with start() as process:
        for line in SCENARIO.splitlines(keepends=True):
            process.stdin.write(line)
            process.stdin.flush()
            if json.loads(line)["op"] == "schedule":
                assert select.select([process.stdout], [], [], PATIENCE_S)[0]
                answers.append(process.stdout.readline())
    assert (process.returncode, "".join(answers)) == (0, ANSWERS)


def test_a_reader_that_goes_away_causes_no_traceback():
    with start() as process:
        process.stdout.close()
        process.stdin.write(SCENARIO)
        process.stdin.close()
        assert process.stderr.read() == ""


def test_a_bad_line_exits_with_1_and_its_place_after_the_answers_so_far(tmp_path):
    path = tmp_path / "bad.jsonl"
    path.write_text(SCENARIO + '{"op": "\\u001b[2J", "t": 99999}\n', encoding="utf-8")
    result = replay(path)
    assert (result.exit_code, result.stdout) == (1, ANSWERS)
    assert result.stderr.startswith(f"error: {path}: line {len(SCENARIO.splitlines()) + 1}: ")
    assert "\x1b" not in result.stderr


def test_a_refused_first_configuration_exits_with_1_and_its_reasons():
    result = replay("-", text=json.dumps({"op": "config", "t": 0, "yaml": "partitions: [{name: default, quues: []}]"}))
    assert result.exit_code == 1
    assert "did you mean 'queues'" in result.stderr


@pytest.mark.parametrize(("name", "cause"), [("missing.jsonl", "No such file"), ("", "Is a directory")])
def test_a_file_that_cannot_be_read_exits_with_1(tmp_path, name, cause):
    result = replay(tmp_path / name)
    assert result.exit_code == 1
    assert result.stderr.startswith(f"error: {tmp_path / name}: {cause}")


def test_a_wrong_command_line_exits_with_2():
    assert replay().exit_code == replay("-", "--no-such-option").exit_code == 2
