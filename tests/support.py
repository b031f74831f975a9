"""Builders shared by the tests of the API and the engine.

Two conventions keep a case short: a bare number is that many cores, and the key "etl-1" belongs to the application
"etl".
"""

import json

import yk

SECOND = 10**9
# The first whole second at which an ask has waited more than the 2 s that entitle it to a reservation.
RESERVATION_AGE = 3


def amounts(size):
    return size if isinstance(size, dict) else {"vcore": size}


def app_of(key):
    return key.partition("-")[0]


def queue(name, *children, guaranteed=None, maximum=None, **keys):
    """One queue of a queues.yaml."""
    bounds = {"guaranteed": guaranteed, "max": maximum}
    resources = {bound: amounts(size) for bound, size in bounds.items() if size is not None}
    return {"name": name, "queues": list(children), "resources": resources, **keys}


def partition(*queues, root=None, name="default", **keys):
    """A partition that anyone may submit to. Without queues it has the leaves root.a and root.b."""
    top = queue("root", *(queues or (queue("a"), queue("b"))), **{"submitacl": "*", **(root or {})})
    return {"name": name, "queues": [top], **keys}


def config_text(*partitions):
    return json.dumps({"partitions": partitions or [partition()]})


def config(*queues, **keys):
    return yk.Config.parse(config_text(partition(*queues, **keys)))


def placements(decisions):
    return {allocation.key: allocation.node for allocation in decisions.allocations}


def releases(decisions):
    """Fails if a key is released twice."""
    reasons = {release.key: release.reason for release in decisions.releases}
    assert len(reasons) == len(decisions.releases)
    return reasons


def by(field, rows):
    return {getattr(row, field): row for row in rows}


class Scanning(yk.Scheduler):
    """Parks nothing and scans every node."""

    _exhaustive = True


def thinly_sliced(kind=yk.Scheduler):
    """Its plans pause wherever they can, as the longest ones do on a large cluster."""
    return type(kind.__name__, (kind,), {"_thin_slices": True})


class Cluster(yk.Scheduler):
    """A strict scheduler on a manual clock, which audits itself around each `step`.

    Unless `apps` is false, each leaf starts with one application of the leaf's own name, run by sue.
    """

    def __init__(self, *queues, nodes=None, apps=True, strict=True, event_capacity=10_000, **keys):
        self.clock = yk.ManualClock()
        super().__init__(config(*queues, **keys), clock=self.clock, strict=strict, event_capacity=event_capacity)
        for name, size in ({"n1": 4} if nodes is None else nodes).items():
            self.add_node(name, amounts(size))
        for leaf in self.queues():
            if apps and leaf.is_leaf:
                self.app(leaf.path.rpartition(".")[2], leaf.path)

    def app(self, name, queue="root.a", user="sue", **options):
        return self.add_application(name, queue=queue, user=user, **options)

    def gang(self, name, members, size=1, queue="root.a", **options):
        """Adds the application and asks for its placeholders: name-p0, name-p1 and so on, in the task group "g"."""
        self.app(name, queue, placeholder_ask={"vcore": members * size}, **options)
        self.ask(*(f"{name}-p{i}" for i in range(members)), size=size, task_group="g", placeholder=True)

    def ask(self, *keys, size=1, **options):
        for key in keys:
            self.add_ask(app_of(key), key, amounts(size), **options)

    def stop(self, *keys):
        for key in keys:
            assert self.release(app_of(key), key)

    def confirm_all(self):
        for ask in self.snapshot().asks:
            if ask.state is yk.AskState.RELEASING:
                assert self.confirm(ask.app, ask.key)

    def step(self, seconds=0):
        """Let time pass, then schedule."""
        self.clock.advance(seconds)
        self.audit()
        decisions = self.schedule()
        self.audit()
        return decisions

    def run(self, seconds=0):
        """`step`, as the node of each key allocated, in the order of allocation."""
        return placements(self.step(seconds))

    def state(self, app):
        return self.application(app).state

    def reserved(self):
        return {reservation.key: reservation.node for reservation in self.reservations()}

    def ask_states(self):
        return {ask.key: ask.state for ask in self.snapshot().asks}

    def node(self, name):
        return by("name", self.snapshot().nodes)[name]

    def queue(self, path):
        return by("path", self.queues())[path]

    def paths(self):
        return self.queues().column("path")

    def free(self):
        """The free cores of each node."""
        return {node.name: node.free.get("vcore", 0) for node in self.snapshot().nodes}

    def used(self, path="root"):
        """The cores allocated in a queue."""
        return self.queue(path).allocated.get("vcore", 0)

    def held_by(self, name, path="root"):
        """The cores that a user or group holds in a queue."""
        rows = [row for row in self.snapshot().usage if (row.name, row.queue) == (name, path)]
        return sum(row.allocated.get("vcore", 0) for row in rows)

    def inject_fault(self, fault, key, node="n1"):
        """Reach a guard that no caller can: see engine/ledger/fault_injector.hpp."""
        return self._engine.inject_fault(fault, app_of(key), key, node)
