"""Slowing a controller that replaces each rejected pod at once, as a ReplicaSet does, without end."""

from collections import OrderedDict

LONGEST_DELAY_S = 60.0


class Rejections:
    def __init__(self) -> None:
        self._runs: OrderedDict[str, tuple[float, float]] = OrderedDict()  # by controller: its first and its latest

    def delay_s(self, controller: str, now: float) -> float:
        """Before a pod is failed: as long as its controller's pods have been rejected, so it doubles."""
        while self._runs and now - next(iter(self._runs.values()))[1] > 2 * LONGEST_DELAY_S:
            self._runs.popitem(last=False)
        if not controller:
            return 0
        first, _ = self._runs.pop(controller, (now, now))
        self._runs[controller] = first, now
        return min(now - first, LONGEST_DELAY_S)
