"""Words the engine's findings as obstacles and changes."""

from collections.abc import Mapping, Sequence
from typing import Any, assert_never

import msgspec

from yk._amounts import all_spelt, in_order, out_of
from yk._codec import findings as found
from yk._text import counted, joined
from yk.advice import Change, ChangeKind, NodeCensus, Obstacle, ObstacleKind, PreemptionOutlook, Victim
from yk.quantity import THOUSANDTHS, WHOLE_DEVICE, from_thousandths, resource_of, with_shares
from yk.records import Amounts, Reservation

_NO_PREEMPTION = {
    found.Verdict.DONE: "it has already evicted its victims",
    found.Verdict.LIMIT: "preemption cannot lift this limit",
    found.Verdict.DISABLED: "preemption is turned off in this partition",
    found.Verdict.NO_GUARANTEE: "preemption cannot help: it does not fit in a guarantee of its queue",
    found.Verdict.NO_VICTIMS: "preemption cannot help: no set of permitted victims would make room",
    found.Verdict.OUT_OF_BUDGET: "it may not preempt while its queue is out of budget",
}
_LEFT_OUT = {
    found.Part.NODES: "whether the nodes would take it, or what they lack,",
    found.Part.PREEMPTION: "whether preemption would help",
    found.Part.START: "when it should start",
    found.Part.RELEASES: "which other releases it waits for",
}
_HOUR_NS = 3600 * 10**9
# What a half-life of up to so many hours remembers.
_PERIODS = ((1, "this hour"), (24, "today"), (7 * 24, "this week"), (31 * 24, "this month"))


def delay(nanoseconds: int) -> str:
    seconds = nanoseconds / 1e9
    if seconds < 0.001:
        return "at any moment"
    if seconds < 120:
        return f"in {seconds:.3g} s"
    return f"in {seconds / 60:.0f} min" if seconds < 7200 else f"in {seconds / 3600:,.1f} h"


def _who(owner: found.QuotaOwner) -> tuple[str, str]:
    """The kind of owner, and its name in a sentence."""
    if owner.user is not None:
        return "user", f"user {owner.user} in {owner.queue}"
    if owner.group is not None:
        return "group", f"group {owner.group} in {owner.queue}"
    return "queue", f"queue {owner.queue}"


def _behind(ahead: found.QuotaOwner, half_life_ns: int) -> str:
    who = f"{ahead.queue}, which" if ahead.user is None else f"user {ahead.user}, who"
    if not half_life_ns:
        return f"it is behind {who} holds less of its share"
    period = next((words for hours, words in _PERIODS if half_life_ns <= hours * _HOUR_NS), "in recent months")
    return f"it is behind {who} has used less {period}"


def _in_whole_devices(base_units: Mapping[str, int]) -> dict[str, int]:
    """For what goes into a configuration."""
    return {name: n + -n % WHOLE_DEVICE * name.endswith(THOUSANDTHS) for name, n in base_units.items()}


def _spelt(base_units: Mapping[str, int]) -> str:
    return joined(all_spelt(with_shares(base_units)))


def _enough(base_units: Mapping[str, int]) -> str:
    """For a remedy, which must work if it is followed as written."""
    return joined(all_spelt(with_shares(base_units), at_least=True))


def _in_use(used: Mapping[str, int], limit: Mapping[str, int]) -> str:
    parts, wholes = with_shares(used), with_shares(limit)
    return joined([out_of(name, parts[name], wholes[name]) for name in in_order(parts)])


def _as_amounts(base_units: Mapping[str, int]) -> Amounts:
    return with_shares(base_units) | {name: from_thousandths(n) for name, n in base_units.items() if name == "vcore"}


class Advice:
    """An assessment, in words."""

    def __init__(self, assessment: object, resource_names: Sequence[str], now_ns: int) -> None:
        self.found = msgspec.convert(assessment, found.Assessment)
        self.now_ns = now_ns
        self.obstacles: list[Obstacle] = []
        self.changes: list[Change] = []
        self.census: NodeCensus | None = None
        self._names = resource_names
        self._size = self._named(self.found.size)
        self._requires_node = False
        for finding in self.found.findings:
            if isinstance(finding, found.OnOthers):
                self._word_others(finding)
            elif isinstance(finding, found.OnQuotas):
                self._word_quota(finding)
            elif isinstance(finding, found.OnShares):
                self._word_shares(finding)
            elif isinstance(finding, found.OnTopology):
                self._word_topology(finding)
            elif isinstance(finding, found.LeftOut):
                self._word_left_out(finding)
            else:
                self._word_nodes(finding)
        self.preemption = self._outlook(self.found.preemption) if self.found.preemption else None

    def _named(self, cells: found.Cells) -> dict[str, int]:
        return {name: cell for name, cell in sorted(zip(self._names, cells, strict=False)) if cell}

    def _obstacle(self, kind: ObstacleKind, message: str, **fields: Any) -> None:
        self.obstacles.append(Obstacle(kind, message, **fields))

    def _change(self, kind: ChangeKind, message: str, **fields: Any) -> None:
        self.changes.append(Change(kind, message, **fields))

    def _word_left_out(self, finding: found.LeftOut) -> None:
        part = (
            "what more the nodes need" if self.census and finding.part is found.Part.NODES else _LEFT_OUT[finding.part]
        )
        message = f"{part} is not known (too much work for one question)"
        if all(obstacle.message != message for obstacle in self.obstacles):
            self._obstacle(ObstacleKind.UNANSWERED, message)

    def _word_others(self, finding: found.OnOthers) -> None:
        match finding:
            case found.Placeholder(app, key):
                self._obstacle(
                    ObstacleKind.PLACEHOLDER, f"its placeholder {key} has yet to be placed", app=app, key=key
                )
            case found.SwapAhead(app, key):
                self._obstacle(ObstacleKind.PLACEHOLDER, f"{key} has to replace a placeholder first", app=app, key=key)
            case found.Unconfirmed(app, key):
                release = f"the release of {key} of {app}"
                self._obstacle(ObstacleKind.UNCONFIRMED, f"{release} has yet to be confirmed", app=app, key=key)
                self._change(ChangeKind.CONFIRM, f"confirm {release}", app=app, key=key)
            case found.Behind(app, key, queue):
                message = f"{key} of {app} is blocked ahead of it, and {queue} is strict"
                self._wait_for_job(finding, ObstacleKind.BEHIND, message, None, by_backfill=True)
            case found.HoldInTheWay(job, start_ns, by_backfill):
                when = "has no known start" if start_ns is None else f"is due {delay(start_ns - self.now_ns)}"
                message = f"it could delay {job.key} of {job.app}, which is first in {job.queue} and {when}"
                self._wait_for_job(job, ObstacleKind.HOLD, message, start_ns, by_backfill=by_backfill)
            case found.Paused(app):
                self._obstacle(ObstacleKind.PAUSED, "its application is paused", app=app)
                self._change(ChangeKind.RESUME, f"resume {app}", app=app)
            case found.GangIncomplete(app, 0, unasked):
                rest = self._named(unasked)
                self._obstacle(
                    ObstacleKind.GANG_INCOMPLETE, f"its placeholders are {_spelt(rest)} short of their total"
                )
                remedy = f"add placeholders for {_enough(rest)}"
                self._change(ChangeKind.ADD_MEMBERS, remedy, app=app, resources=_as_amounts(rest))
            case found.GangIncomplete(app, missing):
                more = counted(missing, "more ask")
                self._obstacle(ObstacleKind.GANG_INCOMPLETE, f"its gang needs {more} to reach its minimum")
                self._change(ChangeKind.ADD_MEMBERS, f"add {more}", app=app, count=missing)
            case _:
                assert_never(finding)

    def _wait_for_job(
        self, job: found.Task, kind: ObstacleKind, message: str, until_ns: int | None, *, by_backfill: bool
    ) -> None:
        self._obstacle(kind, message, queue=job.queue, app=job.app, key=job.key, until_ns=until_ns)
        if by_backfill:
            self._change(ChangeKind.STOP_BACKFILL, f"set yk.backfill to off in {job.queue}", queue=job.queue)
        else:
            remedy = f"wait for {job.key} of {job.app} to start, or withdraw it"
            self._change(ChangeKind.WITHDRAW, remedy, app=job.app, key=job.key)

    def _word_shares(self, finding: found.OnShares) -> None:
        match finding:
            case found.QuotaKept(owner, task, maximum, spoken_for):
                message = f"the room in the quota of {_who(owner)[1]} is kept for {task.key} of {task.app}"
                holder = msgspec.structs.asdict(owner)
                self._obstacle(ObstacleKind.QUOTA_KEPT, message, app=task.app, key=task.key, **holder)
                self._raise_maximum(owner, maximum, spoken_for)
            case found.BehindInShare(ahead, half_life_ns):
                self._obstacle(ObstacleKind.SHARE, _behind(ahead, half_life_ns), queue=ahead.queue, user=ahead.user)
            case found.OutOfBudget(queue):
                message = f"{queue} has spent its budget, so it gets only room that nobody else wants"
                self._obstacle(ObstacleKind.BUDGET, message, queue=queue)
            case _:
                assert_never(finding)

    def _word_quota(self, finding: found.OnQuotas) -> None:
        if isinstance(finding, found.Backoff):
            queue, until_ns, needed = finding.queue, finding.until_ns, finding.threshold_needed
            ends = delay(until_ns - self.now_ns)
            message = f"its application backed off when too many asks found no node, and is tried again {ends}"
            self._obstacle(ObstacleKind.BACKOFF, message, queue=queue, until_ns=until_ns)
            self._change(ChangeKind.WAIT, "wait for the back-off to end", time_ns=until_ns)
            if needed:
                message = f"raise application.unschedasks.backoff of {queue} to {needed}"
                self._change(ChangeKind.RAISE_BACKOFF, message, queue=queue, count=needed)
            return
        holder = msgspec.structs.asdict(finding.holder)
        kind, who = _who(finding.holder)
        if isinstance(finding, found.ApplicationCap):
            most, running = finding.most, finding.running
            message = f"{who} may run {counted(most, 'application')} and is running {running:,}"
            counts = {"limit": {"applications": most}, "used": {"applications": running}}
            self._obstacle(ObstacleKind(f"{kind}_applications"), message, **counts, **holder)
            remedy = f"raise maxapplications of {who} to {running + 1}"
            return self._change(ChangeKind.RAISE_MAX_APPLICATIONS, remedy, count=running + 1, **holder)
        size, limit, used = self._exceeded(finding.maximum, finding.used)
        bound = "maximum" if kind == "queue" else "limit"
        message = f"{_spelt(size)} would exceed the {bound} of {who} ({_in_use(used, limit)} in use)"
        self._obstacle(
            ObstacleKind(f"{kind}_{bound}"), message, limit=_as_amounts(limit), used=_as_amounts(used), **holder
        )
        if not any(isinstance(each, found.QuotaKept) and each.holder == finding.holder for each in self.found.findings):
            self._raise_maximum(finding.holder, finding.maximum, finding.used)

    def _exceeded(self, maximum: found.Cells, used: found.Cells) -> list[dict[str, int]]:
        """The job's size, the maximum and its usage, in the resources in which the job does not fit."""
        rows = self._size, self._named(maximum), self._named(used)
        names = [name for name, part in self._size.items() if rows[2].get(name, 0) + part > rows[1].get(name, 0)]
        return [{name: row.get(name, 0) for name in names} for row in rows]

    def _raise_maximum(self, owner: found.QuotaOwner, maximum: found.Cells, taken: found.Cells) -> None:
        (kind, who), (size, _, used) = _who(owner), self._exceeded(maximum, taken)
        needed = _in_whole_devices({name: used[name] + size[name] for name in size})
        remedy = f"raise the {'maximum' if kind == 'queue' else 'limit'} of {who} to {_enough(needed)}"
        self._change(ChangeKind.RAISE_MAXIMUM, remedy, resources=_as_amounts(needed), **msgspec.structs.asdict(owner))

    def _word_topology(self, finding: found.OnTopology) -> None:
        level, size = finding.level, self.found.gang_size
        if isinstance(finding, found.NoLevel):
            self._obstacle(ObstacleKind.TOPOLOGY, f"yk.topology has no level {level}, which it requires", level=level)
            return self._change(ChangeKind.ADD_LEVEL, f"add {level} to yk.topology", level=level)
        best, room = finding.best, finding.room
        if finding.is_own:
            message = f"it must join its application's tasks in {level} {best}, which has room for {room:,} of {size:,}"
        elif best is not None:
            message = f"no {level} has room for {size:,}; the best, {best}, has {room:,}"
        elif finding.has_domains:
            message = f"no {level} suits its constraints"
        else:
            message = f"no node is in a {level}: none is labelled with {joined(finding.labels)}"
        self._obstacle(ObstacleKind.TOPOLOGY, message, level=level, domain=best, room=room)

    def _word_nodes(self, finding: found.OnNodes) -> None:
        match finding:
            case found.ClusterFull(lack):
                message = f"other nodes are overfilled, so the cluster as a whole lacks {_spelt(self._named(lack))}"
                self._obstacle(ObstacleKind.NODES, message)
            case found.UnknownResource(name):
                self._obstacle(ObstacleKind.NODES, f"no node has the resource {name}")
            case found.NoNode():
                self._obstacle(ObstacleKind.NODES, self._no_node(finding))
            case found.Undrain(node):
                self._change(ChangeKind.UNDRAIN_NODE, f"undrain {node}", node=node)
            case found.Repair(node, devices):
                named = joined([f"{resource} {each}" for resource, ids in devices.items() for each in ids])
                self._change(ChangeKind.REPAIR_DEVICES, f"repair {named} of {node}", node=node, devices=devices)
            case found.Resize(node):
                capacity, growth = self._named(finding.capacity), self._named(finding.growth)
                message = f"free or add {_enough(growth)} on {node}"
                too_small = any(self._size.get(name, 0) > capacity[name] - growth[name] for name in growth)
                if too_small and self.found.gang_size == 1:
                    message = f"enlarge {node} by {_enough(growth)}" + (
                        "" if self._requires_node else ", or add a larger node"
                    )
                self._change(ChangeKind.RESIZE_NODE, message, node=node, resources=_as_amounts(capacity))
            case found.AddNodes(count, cells, name, labels, task):
                capacity = self._named(cells)
                message = f"add {f'node {name}' if name else counted(count, 'node')} with {_enough(capacity)}"
                message += " each" * (count > 1) + ", labelled " * bool(labels) + ", ".join(map("=".join, labels))
                message += ", where its constraints can be met" * bool(task)
                fields = {
                    "resources": _as_amounts(capacity),
                    "labels": dict(labels),
                    "node": name or None,
                    "count": count,
                }
                self._change(ChangeKind.ADD_NODES, message, app=task and task.app, key=task and task.key, **fields)
            case found.Resubmit(app, key):
                is_confined = any(obstacle.kind is ObstacleKind.TOPOLOGY for obstacle in self.obstacles)
                message = f"submit {key} again without its required node{' or selector' * is_confined}"
                self._change(ChangeKind.RESUBMIT, message, app=app, key=key)
            case found.Relax(app, key):
                message = f"relax the constraints of {key}, or wait for the tasks that they depend on to start or end"
                self._change(ChangeKind.RELAX, message, app=app, key=key)
            case _:
                assert_never(finding)

    def _no_node(self, nodes: found.NoNode) -> str:
        reservations = tuple(Reservation(task.app, task.key, task.node) for task in nodes.reservations)
        counts = nodes.total, nodes.unmatched, nodes.drained, nodes.short_of_room, nodes.reserved
        lacking = {resource_of(name): count for name, count in self._named(nodes.lacking).items()}
        self.census = NodeCensus(
            *counts, lacking, nodes.too_small, reservations, nodes.ruled_out, nodes.fragmented, nodes.unhealthy
        )
        if nodes.required_node:
            self._requires_node = True
            return _on_required_node(nodes.required_node, nodes.required_node_exists, self.census)
        if not nodes.total:
            return "there are no nodes"
        if (size := self.found.gang_size) == 1:
            return f"no node takes it ({_causes(self.census)})"
        fitted = size - nodes.left_over
        opening = f"after {fitted:,} of its {size:,} tasks, no node takes the next"
        return f"{opening if fitted else 'no node takes any of its tasks'} ({_causes(self.census)})"

    def _outlook(self, preemption: found.Preemption) -> PreemptionOutlook:
        victims = tuple(Victim(task.app, task.key, task.node) for task in preemption.victims)
        tasks = counted(len(victims), "task")
        if preemption.verdict is found.Verdict.TOO_YOUNG:
            ends = "" if preemption.time_ns is None else f", which ends {delay(preemption.time_ns - self.now_ns)}"
            return PreemptionOutlook(f"the tasks that it could evict are within their minimum run time{ends}", victims)
        if (time_ns := preemption.time_ns) is not None:
            return PreemptionOutlook(f"it will evict {tasks} {delay(time_ns - self.now_ns)}", victims, time_ns)
        if preemption.verdict is found.Verdict.NOT_ALLOWED:
            return PreemptionOutlook(f"evicting {tasks} would make room, but it may not preempt", victims)
        return PreemptionOutlook(_NO_PREEMPTION[preemption.verdict])


def _causes(census: NodeCensus) -> str:
    counts = [(count, f"short of {name}") for name, count in census.lacking.items()]
    counts += [
        (census.too_small, "too small even when empty"),
        (census.fragmented, "with enough in all but not on devices that it could use"),
        (census.unhealthy, "with too few healthy devices"),
        *((count, f"ruled out by {rule}") for rule, count in census.ruled_out.items()),
        (census.unmatched - sum(census.ruled_out.values()), "ruled out by its constraints"),
        (census.drained, "drained"),
        (census.reserved, "with room but reserved"),
    ]
    causes = ", ".join(f"{count:,} {cause}" for count, cause in counts if count)
    return f"of {counted(census.total, 'node')}: {causes}"


def _on_required_node(node: str, exists: bool, census: NodeCensus) -> str:
    if census.unhealthy:
        problem = "has too few healthy devices free"
    elif census.too_small:
        problem = "is too small even when empty"
    elif census.lacking:
        problem = f"is short of {joined(list(census.lacking))}"
    elif census.ruled_out:
        problem = f"is ruled out by {joined(list(census.ruled_out))}"
    elif census.reserved:
        problem = "is reserved"
    else:
        problem = "is ruled out by its other constraints" if exists else "does not exist"
    return f"its required node {node} {problem}"
