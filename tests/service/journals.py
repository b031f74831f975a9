"""Comparing what a service decided with what its journal replays to."""

from yk.replay import Replayer, read_runs


def flatten(partition, time_ns, decisions):
    records = [*decisions.allocations, *decisions.releases, *decisions.state_changes]
    return [(partition, time_ns, record) for record in sorted(records, key=lambda record: record.sequence)]


def decided(feed):
    """Everything in a closed feed."""
    return [entry for update in feed for entry in flatten(update.partition, update.time_ns, update)]


class Witness(Replayer):
    def __init__(self):
        super().__init__()
        self.decided = []

    def _note(self, decisions):
        self.decided += flatten(self._partition.name, self._clock.now_ns(), decisions)
        super()._note(decisions)


def replay(path):
    witness = Witness()
    with open(path, "rb") as file:
        witness.answers = [answer for run in read_runs(file) if (answer := witness.apply(run)) is not None]
    return witness


def oldest_first(path):
    earlier = [each for each in path.parent.glob(f"{path.name}.*") if each.suffix[1:].isdigit()]
    return [*sorted(earlier, key=lambda each: -int(each.suffix[1:])), path]


def untimed(entries):
    """A replay collects decisions at each `remove_app`, so it may note them sooner."""
    by_partition = {}
    for partition, _, record in entries:
        by_partition.setdefault(partition, []).append(record)
    return by_partition
