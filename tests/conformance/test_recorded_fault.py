"""The scenario that docs/compatibility.md gives as proof."""

import io
import re
from pathlib import Path

from yk.replay import Replayer, read_runs

MANUAL = Path(__file__).parents[2] / "docs" / "compatibility.md"


def test_a_user_whose_application_has_completed_can_run_another():
    (scenario,) = re.findall(r"```json\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    replayer = Replayer()
    *_, last = (replayer.apply(run) for run in read_runs(io.BytesIO(scenario.encode())))
    assert last["apps"] == {"new": "Running"}
    assert last["allocated"] == {"new-1": "n1"}
