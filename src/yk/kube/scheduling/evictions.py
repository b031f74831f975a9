"""For whom a victim goes. A release does not say, but the engine's events do."""

import yk

_READ = 10_000  # of the latest events; a pass records a few for each decision


class Evictions:
    def __init__(self, partition: yk.Partition) -> None:
        self._partition = partition
        self._read_until = 0
        self._causes: dict[str, str] = {}

    def cause_of(self, key: str) -> str:
        """Just after the release, a sentence that starts with "Preempted". It is only that if the event has gone."""
        end = self._partition.event_range()[1]
        if key not in self._causes and end > self._read_until:
            events = self._partition.events(max(self._read_until, end - _READ), limit=_READ).events
            said = zip(events.column("object"), events.column("message"), strict=True)
            self._causes = {victim: message for victim, message in said if (message or "").startswith("Preempted ")}
            self._read_until = end
        return self._causes.pop(key, "Preempted")
