"""Prometheus' text format.

prometheus-client's writer ends every counter's name in `_total`, and YuniKorn's `..._queue_container` has none.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Literal

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_NOT_IN_A_NAME = re.compile(rb"[^A-Za-z0-9_:]")
_LABEL_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})


def name_part(text: str) -> str:
    """A queue's or a resource's name as part of a metric's: `_` for each byte that may not stand there."""
    part = _NOT_IN_A_NAME.sub(b"_", text.encode()).decode()
    return f"_{part}" if part[:1].isdigit() else part


class Family:
    """Values added under equal labels are summed, so that no series is written twice."""

    def __init__(self, name: str, kind: Literal["counter", "gauge", "histogram"], meaning: str) -> None:
        self._name = name
        self._heading = f"# HELP {name} {meaning}\n# TYPE {name} {kind}\n"
        self._values: dict[str, float] = {}

    def add(self, value: float, suffix: str = "", /, **labels: str) -> None:
        pairs = ",".join(f'{label}="{text.translate(_LABEL_ESCAPES)}"' for label, text in labels.items())
        series = f"{self._name}{suffix}{{{pairs}}}" if pairs else self._name + suffix
        self._values[series] = self._values.get(series, 0) + value

    def add_histogram(self, bounds: Sequence[float], counts: Sequence[int], total: float, **labels: str) -> None:
        """`counts` has an entry for each bound, not cumulative, and one more for what is above them."""
        for bound, count in zip([*(f"{bound:g}" for bound in bounds), "+Inf"], accumulate(counts), strict=True):
            self.add(count, "_bucket", **labels, le=bound)
        self.add(total, "_sum", **labels)
        self.add(sum(counts), "_count", **labels)

    def lines(self) -> Iterator[str]:
        if self._values:
            yield self._heading
        for series, value in self._values.items():
            yield f"{series} {value}\n"
