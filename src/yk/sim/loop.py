"""The event loop: move the clock to the next arrival, end or useful timer, and schedule."""

import heapq
from array import array
from collections import Counter
from collections.abc import Callable
from time import perf_counter

import numpy as np

import yk
from yk.sim.bounds import MAX_SECONDS
from yk.sim.errors import SimulationError
from yk.sim.intake import Intake
from yk.sim.model import SECOND_NS, Cluster, Workload
from yk.sim.queue_rules import QueueRules
from yk.sim.result import Cause, Obstacle, Placements, Result
from yk.sim.wakeups import Wakeups

_END_OF_TIME_NS = 2 * MAX_SECONDS * SECOND_NS
# Past this many evictions for each of its tasks a job stops preempting, so two jobs cannot evict each other for ever.
_PREEMPTIONS_PER_TASK = 100
_STEPS_PER_REPORT = 64
_LEFT_WAITING = Obstacle(Cause.LEFT_WAITING, "it was still waiting when nothing was running and no timer could help")


def simulate(
    cluster: Cluster, workload: Workload, config: yk.Config, progress: Callable[[int], object] | None = None
) -> Result:
    """Run every job to its end. `progress` is told now and then how many jobs are over. Runs share no state."""
    return _Simulation(cluster, workload, config).run(progress)


class _Simulation:
    def __init__(self, cluster: Cluster, workload: Workload, config: yk.Config) -> None:
        self._began = perf_counter()
        self._cluster, self._workload = cluster, workload
        self._clock = yk.ManualClock()
        # The users of a trace are not this machine's, so no directory is asked for their groups.
        looks_up = any(partition.group_resolver != "none" for partition in config.partitions)
        resolver = (lambda user: (user,)) if looks_up else None
        self._scheduler = yk.Scheduler(config, clock=self._clock, group_resolver=resolver, event_capacity=0)
        for refusal in self._scheduler.add_nodes(cluster.names, cluster.capacity, labels=cluster.labels):
            raise SimulationError(f"the nodes cannot be used: {refusal.error}")
        rules = QueueRules(config, self._scheduler.name)
        self._intake = Intake(self._scheduler, rules, cluster, workload)
        self._wakeups = Wakeups(self._scheduler, rules.longest_backoff_ns)
        self._warnings = [str(warning) for warning in config.warnings] + [
            f"the configuration has a quota on {name}, which no node has; they have {', '.join(cluster.capacity.names)}"
            for name in sorted(rules.resource_names.difference(cluster.capacity.names))
        ]

        self._duration_ns: list[int] = workload.duration_ns.tolist()
        self._tasks: list[int] = workload.tasks.tolist()
        self._unfinished = [0] * len(workload)  # tasks, of each job that the scheduler holds
        self._evictions: Counter[int] = Counter()
        self._obstacles: dict[int, Obstacle] = {}
        self._jobs_over = 0
        self._waiting = 0  # tasks

        self._running: dict[str, int] = {}  # an ask's key, and its row among the placements
        self._ending: dict[int, list[str]] = {}  # keys, by the time at which they end
        self._end_times: list[int] = []  # a heap
        self._placed_job, self._placed_ns = array("q"), array("q")
        self._placed_node: list[str] = []
        self._node_names = dict(zip(cluster.names, cluster.names, strict=True))  # one string a node, not one a task
        self._preempted_ns: dict[int, int] = {}  # by row
        self._schedule_calls, self._schedule_s = 0, 0.0

    def run(self, progress: Callable[[int], object] | None) -> Result:
        order = np.argsort(self._workload.submit_ns, kind="stable")[::-1]
        arriving: list[int] = order.tolist()
        arrival_times: list[int] = self._workload.submit_ns[order].tolist()
        end_times = self._end_times
        now = steps = 0
        while True:
            event = min(arrival_times[-1:] + end_times[:1], default=None)
            if self._waiting:
                event = self._wakeups.next_ns(now, event)
            if event is None:
                return self._result()
            now = event
            if now > _END_OF_TIME_NS:
                raise SimulationError(f"the jobs would run past the limit of {2 * MAX_SECONDS:,} simulated seconds")
            self._clock.advance_to(now)

            if end_times and end_times[0] == now:
                self._end_tasks(heapq.heappop(end_times))
            while arrival_times and arrival_times[-1] == now:
                self._arrive(arriving.pop(), arrival_times.pop())
            while self._waiting and self._schedule(now):
                pass
            steps += 1
            if progress and steps % _STEPS_PER_REPORT == 0:
                progress(self._jobs_over)

    def _arrive(self, job: int, now: int) -> None:
        obstacle = self._intake.admit(job) or self._ask(job, self._tasks[job], now)
        if obstacle:
            self._scheduler.remove_application(str(job))
            self._obstacles[job] = obstacle
            self._jobs_over += 1
        else:
            self._unfinished[job] = self._tasks[job]

    def _ask(self, job: int, count: int, now: int) -> Obstacle | None:
        delay_ns = self._intake.preemption_delay_ns[job]
        if delay_ns is not None and self._evictions[job] > _PREEMPTIONS_PER_TASK * self._tasks[job]:
            delay_ns = None
        if refusals := self._intake.ask(job, count, may_preempt=delay_ns is not None):
            return Obstacle(Cause.REFUSED, str(refusals[0].error))
        self._waiting += count
        self._wakeups.note_change(now)
        if delay_ns is not None and now + delay_ns <= _END_OF_TIME_NS:
            self._wakeups.note_deadline(now + delay_ns)
        return None

    def _end_tasks(self, now: int) -> None:
        ended: dict[int, list[str]] = {}
        for key in self._ending.pop(now):
            row = self._running.pop(key, None)
            if row is not None:  # else it was preempted
                ended.setdefault(self._placed_job[row], []).append(key)
        for job, keys in ended.items():
            self._unfinished[job] -= len(keys)
            if self._unfinished[job]:
                self._scheduler.release_many(str(job), keys)
            else:
                self._scheduler.remove_application(str(job))
                self._jobs_over += 1
            self._wakeups.note_change(now)

    def _schedule(self, now: int) -> bool:
        """True if victims have made room, which takes another pass to fill."""
        began = perf_counter()
        decisions = self._scheduler.schedule()
        self._schedule_s += perf_counter() - began
        self._schedule_calls += 1
        if decisions.allocations:
            self._start_tasks(decisions.allocations, now)
        if not decisions.releases or not any(decisions.releases.column("needs_confirmation").tolist()):
            return False
        self._stop_victims(decisions.releases, now)
        return True

    def _start_tasks(self, allocations: yk.Rows[yk.Allocation], now: int) -> None:
        jobs = list(map(int, allocations.column("app")))
        for row, (job, key) in enumerate(zip(jobs, allocations.column("key"), strict=True), len(self._placed_job)):
            self._running[key] = row
            end = now + self._duration_ns[job]
            if end not in self._ending:
                self._ending[end] = []
                heapq.heappush(self._end_times, end)
            self._ending[end].append(key)
        self._placed_job.extend(jobs)
        self._placed_ns.extend([now] * len(jobs))
        self._placed_node.extend(map(self._node_names.__getitem__, allocations.column("node")))
        self._waiting -= len(jobs)
        self._wakeups.note_change(now)

    def _stop_victims(self, releases: yk.Rows[yk.Release], now: int) -> None:
        victims: dict[int, list[str]] = {}
        for key, awaited in zip(releases.column("key"), releases.column("needs_confirmation").tolist(), strict=True):
            if awaited:
                row = self._running.pop(key)
                self._preempted_ns[row] = now
                victims.setdefault(self._placed_job[row], []).append(key)
        for job, keys in victims.items():
            self._evictions[job] += len(keys)
            # Asking first keeps the application from looking finished, and so from losing its place among the running.
            if obstacle := self._ask(job, len(keys), now):
                raise SimulationError(f"a preempted task cannot be queued again: {obstacle.reason}")
            self._scheduler.confirm_many(str(job), keys)

    def _result(self) -> Result:
        self._obstacles |= {job: _LEFT_WAITING for job, tasks in enumerate(self._unfinished) if tasks}
        job, start_ns = np.array(self._placed_job, np.int64), np.array(self._placed_ns, np.int64)
        end_ns = start_ns + self._workload.duration_ns[job]
        end_ns[list(self._preempted_ns)] = list(self._preempted_ns.values())
        preempted = np.zeros(len(job), np.bool_)
        preempted[list(self._preempted_ns)] = True
        return Result(
            self._cluster,
            self._workload,
            self._intake.queues,
            Placements(job, self._placed_node, start_ns, end_ns, preempted),
            dict(sorted(self._obstacles.items())),
            self._warnings,
            self._schedule_calls,
            self._schedule_s,
            perf_counter() - self._began,
        )
