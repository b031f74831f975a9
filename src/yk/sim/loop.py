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
from yk.sim.feasibility import Feasibility
from yk.sim.intake import Intake
from yk.sim.model import NO_ESTIMATE, SECOND_NS, Cluster, Workload
from yk.sim.queue_settings import ConfiguredQueues
from yk.sim.result import Cause, Obstacle, Placements, Result
from yk.sim.wakeups import Wakeups

_END_OF_TIME_NS = 2 * MAX_SECONDS * SECOND_NS
# Past this many evictions for each of its tasks a job stops preempting, so two jobs cannot evict each other for ever.
_PREEMPTIONS_PER_TASK = 100
_STEPS_PER_REPORT = 64
_NO_EVENT = 2**65  # later than any task could end


def simulate(
    cluster: Cluster, workload: Workload, config: yk.Config, progress: Callable[[int], object] | None = None
) -> Result:
    """Run every job to its end. `progress` is told now and then how many jobs are over. Runs share no state."""
    return _Simulation(cluster, workload, config).run(progress)


def _scheduler_for(cluster: Cluster, config: yk.Config, clock: yk.ManualClock) -> yk.Scheduler:
    # The users of a trace are not this machine's, so no directory is asked for their groups.
    looks_up = any(partition.group_resolver != "none" for partition in config.partitions)
    resolver = (lambda user: (user,)) if looks_up else None
    scheduler = yk.Scheduler(config, clock=clock, group_resolver=resolver, event_capacity=0)
    for refusal in scheduler.add_nodes(cluster.names, cluster.capacity, labels=cluster.labels):
        raise SimulationError(f"the nodes cannot be used: {refusal.error}")
    return scheduler


class _Simulation:
    def __init__(self, cluster: Cluster, workload: Workload, config: yk.Config) -> None:
        self._began = perf_counter()
        self._cluster, self._workload = cluster, workload
        self._clock = yk.ManualClock()
        self._scheduler = _scheduler_for(cluster, config, self._clock)
        self._queues = queues = ConfiguredQueues(config, self._scheduler.name)
        feasibility = Feasibility(_scheduler_for(cluster, config, yk.ManualClock()), queues.has_limits)
        self._intake = Intake(self._scheduler, queues, feasibility, workload)
        self._wakeups = Wakeups(self._scheduler, queues.longest_backoff_ns)
        self._warnings = [str(warning) for warning in config.warnings] + [
            f"the configuration has a quota on {name}, which no node has; they have {', '.join(cluster.capacity.names)}"
            for name in sorted(queues.resource_names.difference(cluster.capacity.names))
        ]

        self._duration_ns: list[int] = workload.duration_ns.tolist()
        self._tasks: list[int] = workload.tasks.tolist()
        self._unfinished = [0] * len(workload)  # tasks, of each job that the scheduler holds
        self._evictions: Counter[int] = Counter()
        self._obstacles: dict[int, Obstacle] = {}
        self._jobs_over = 0
        self._waiting = 0  # tasks
        self._may_evict = False  # until then, every release is one of our own

        self._running: dict[str, int] = {}  # an ask's key, and its row among the placements
        self._ending: dict[int, dict[int, list[str]]] = {}  # keys, by the time at which they end and by job
        self._end_times = [_NO_EVENT]  # a heap
        self._placed_job, self._placed_ns = array("q"), array("q")
        self._placed_node: list[str] = []
        self._node_names = dict(zip(cluster.names, cluster.names, strict=True))  # one string a node, not one a task
        self._preempted_ns: dict[int, int] = {}  # by row
        self._schedule_calls, self._schedule_s = 0, 0.0

    def run(self, progress: Callable[[int], object] | None) -> Result:
        # A log takes two turns of this loop a job, so it keeps to local names and makes few calls.
        order = np.argsort(self._workload.submit_ns, kind="stable")[::-1]
        arriving: list[int] = order.tolist()
        arrival_times: list[int] = [_NO_EVENT, *self._workload.submit_ns[order].tolist()]
        end_times, wakeups, advance_to = self._end_times, self._wakeups, self._clock.advance_to
        schedule, next_timer_ns = self._scheduler.schedule, self._scheduler.next_wakeup_ns
        now = steps = 0
        while True:
            arrival, end = arrival_times[-1], end_times[0]
            event = arrival if arrival < end else end
            if self._waiting and (due := next_timer_ns()) is not None and due < event:
                event = wakeups.next_ns(now, due, event)
            if event > _END_OF_TIME_NS:
                if event == _NO_EVENT:
                    return self._result()
                raise SimulationError(f"the jobs would run past the limit of {2 * MAX_SECONDS:,} simulated seconds")
            advance_to(now := event)

            if end == now:
                self._end_tasks(heapq.heappop(end_times))
            while arrival_times[-1] == now:
                self._arrive(arriving.pop(), arrival_times.pop())
            while self._waiting:
                began = perf_counter()
                decisions = schedule()
                self._schedule_s += perf_counter() - began
                self._schedule_calls += 1
                if decisions.allocations:
                    self._start_tasks(decisions.allocations, now)
                # The room that victims leave takes another pass to fill.
                if not (self._may_evict and decisions.releases and self._stop_victims(decisions.releases, now)):
                    break
            if progress and (steps := steps + 1) % _STEPS_PER_REPORT == 0:
                progress(self._jobs_over)

    def _arrive(self, job: int, now: int) -> None:
        tasks = self._tasks[job]
        if obstacle := self._intake.admit(job) or self._ask(job, tasks, now):
            self._scheduler.remove_application(str(job))
            self._obstacles[job] = obstacle
            self._jobs_over += 1
        else:
            self._unfinished[job] = tasks

    def _ask(self, job: int, count: int, now: int) -> Obstacle | None:
        delay_ns = self._intake.preemption_delay_ns[job]
        if delay_ns is not None and self._evictions[job] > _PREEMPTIONS_PER_TASK * self._tasks[job]:
            delay_ns = None
        if refusals := self._intake.ask(job, count, delay_ns is not None):
            return Obstacle(Cause.REFUSED, str(refusals[0].error))
        self._waiting += count
        self._wakeups.changed_ns = now
        if delay_ns is not None:
            self._may_evict = True
            if now + delay_ns <= _END_OF_TIME_NS:
                self._wakeups.note_deadline(now + delay_ns)
        return None

    def _end_tasks(self, now: int) -> None:
        running = self._running
        for job, keys in self._ending.pop(now).items():
            ended = [key for key in keys if running.pop(key, None) is not None]  # the rest were preempted
            if not ended:
                continue
            self._unfinished[job] -= len(ended)
            if self._unfinished[job]:
                self._scheduler.release_many(str(job), ended)
            else:
                self._scheduler.remove_application(str(job))
                self._jobs_over += 1
            self._wakeups.changed_ns = now

    def _start_tasks(self, allocations: yk.Rows[yk.Allocation], now: int) -> None:
        job_of, running, ending, placed = self._intake.job_of_ask, self._running, self._ending, self._placed_job
        keys = allocations.column("key")
        for key in keys:
            job = job_of[int(key)]
            running[key] = len(placed)
            placed.append(job)
            end = now + self._duration_ns[job]
            if end in ending:
                ending[end].setdefault(job, []).append(key)
            else:
                ending[end] = {job: [key]}
                heapq.heappush(self._end_times, end)
        self._placed_ns.extend([now] * len(keys))
        if len(self._node_names) == 1:
            self._placed_node += [*self._node_names] * len(keys)
        else:
            self._placed_node += map(self._node_names.__getitem__, allocations.column("node"))
        self._waiting -= len(keys)
        self._wakeups.changed_ns = now

    def _stop_victims(self, releases: yk.Rows[yk.Release], now: int) -> bool:
        """False if there were none."""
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
        return bool(victims)

    def _explain_the_waiting(self) -> None:
        asks = self._scheduler.snapshot().asks
        for app, key in dict(zip(asks.column("app"), asks.column("key"), strict=True)).items():
            why = "; ".join(obstacle.message for obstacle in self._scheduler.explain(app, key).obstacles)
            reason = f"it was still waiting when nothing was running: {why or 'no timer could help'}"
            self._obstacles[int(app)] = Obstacle(Cause.LEFT_WAITING, reason)

    def _estimate_warnings(self) -> list[str]:
        leaves = filter(None, set(self._intake.queues))
        planning = {leaf for leaf in leaves if self._queues.settings(leaf).policy.backfill in ("easy", "shortest")}
        unknown = np.flatnonzero(self._workload.estimate_ns == NO_ESTIMATE).tolist() if planning else []
        count = sum(self._intake.queues[job] in planning for job in unknown)
        warning = f"backfill has no run-time estimate for {count:,} of the jobs, and expects those to run for ever"
        return [warning] if count else []

    def _result(self) -> Result:
        if self._waiting:
            self._explain_the_waiting()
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
            self._queues.guarantees(filter(None, set(self._intake.queues))),
            self._warnings + self._estimate_warnings(),
            self._schedule_calls,
            self._schedule_s,
            perf_counter() - self._began,
        )
