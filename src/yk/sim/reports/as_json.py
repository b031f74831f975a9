"""What `--json` prints."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from yk.sim.runs import Run


def to_json(runs: Sequence[Run]) -> str:
    first, *others = summaries = [msgspec.to_builtins(run.summary) for run in runs]
    document = first
    if others:
        document = {
            "runs": [{"run": run.name, **summary} for run, summary in zip(runs, summaries, strict=True)],
            "differences": [
                {"run": run.name, "against": runs[0].name, **_differences(first, summary)}
                for run, summary in zip(runs[1:], others, strict=True)
            ],
        }
    # The standard library escapes all that is not ASCII, such as the control characters above 127.
    return json.dumps(document, indent=2)


def _differences(base: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    # A resource that lost no work is not listed, but it has a figure.
    lost = dict.fromkeys([*base["lost_resource_s"], *other["lost_resource_s"]], 0)
    base, other = (
        {**each, "lost_resource_s": lost | each["lost_resource_s"], "timing": None} for each in (base, other)
    )
    return _subtracted(base, other)


def _subtracted(base: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    """Each number that both have, at whatever depth."""
    differences: dict[str, Any] = {}
    for key, value in other.items():
        if isinstance(value, dict) and key in base:
            differences[key] = _subtracted(base[key], value)
        elif isinstance(value, int | float) and base.get(key) is not None:
            differences[key] = round(value - base[key], 6)
    return differences
