"""A cluster that takes whole jobs, and runs them for their given times."""

from support import SECOND, Cluster, amounts, queue

import yk


def backfilling(name, policy, **keys):
    return queue(name, properties={"yk.backfill": policy}, **keys)


def kinds(items):
    return [item.kind.value for item in items]


class Batch(Cluster):
    def __init__(self, *queues, **options):
        super().__init__(*queues, apps=False, **options)
        self.run_times = {}
        self.starts = {}  # of each job, in seconds
        self._ends = {}

    def job(self, name, *sizes, queue="root.a", user="sue", groups=(), minimum=None, runs=None, **options):
        """An application with the asks name-0, name-1 and so on, which by default all have to start together.

        `runs` is its true run time, which is also its estimate unless `estimate_s` is given.
        """
        self.app(name, queue, user, groups=groups, min_members=len(sizes) if minimum is None else minimum)
        keys = [f"{name}-{i}" for i in range(len(sizes))]
        assert self.add_asks(name, keys, [amounts(size) for size in sizes], **{"estimate_s": runs} | options) == []
        self.run_times[name] = runs

    def running(self):
        return sorted(key for key, state in self.ask_states().items() if state is yk.AskState.RUNNING)

    def play(self, until=10**6):
        """Schedules, and ends each job on time, until nothing is left to end or it is `until`. Returns `starts`."""
        while True:
            now = self.clock.now_ns() // SECOND
            for name in [name for name, end in self._ends.items() if end <= now]:
                del self._ends[name]
                self.remove_application(name)
            for name in self.schedule().allocations.column("app"):
                self.starts.setdefault(name, now)
                if self.run_times[name] is not None:
                    self._ends[name] = now + self.run_times[name]
            if now == until or (until == 10**6 and not self._ends):
                self.audit()
                return self.starts
            self.clock.advance_to(min([until, *self._ends.values()]) * SECOND)
