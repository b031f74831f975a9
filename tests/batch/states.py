"""Random schedulers at rest, reached by the operations of the engine's state machine."""

import random

from engine.machine.world import OPERATIONS, World, outcome_of

import yk

_QUESTIONS = (World.advise, World.read, World.restart, World.bad_input)
_WEIGHTS = {operation: weight for operation, weight in OPERATIONS.items() if operation not in _QUESTIONS}


class SingleWorld(World):
    """Leaves the twin idle."""

    def call(self, method, *args, **kwargs):
        result = outcome_of(self.scheduler, method, args, kwargs)
        if method == "schedule":
            self.caller.note(result)
            self.started.update(result.allocations.column("app"))
        return result

    def schedule_a_little(self, rng):
        self.call("schedule", max_steps=rng.randint(1, 5))

    def check_rules(self, before, decisions):
        """Left to the state machine, which keeps track of each task's rules."""


class Copy(yk.Scheduler):
    """A scheduler to experiment on, with a clock of its own."""

    @classmethod
    def of(cls, scheduler):
        clock = yk.ManualClock()
        clock.advance_to(scheduler.snapshot().time_ns)
        copy = cls.restore(scheduler.checkpoint(), clock=clock, strict=True, event_capacity=0)
        copy.clock = clock
        return copy

    def asks_in(self, *states):
        return [(ask.app, ask.key) for ask in self.snapshot().asks if ask.state in states]


def states_at_rest(seed, count=6, operations=15):
    """Yields a `random.Random` and a scheduler, which is the same one each time and must not be changed."""
    rng = random.Random(seed)
    world = SingleWorld(rng)
    for _ in range(4):
        world.add_application(rng)
    for _ in range(count):
        for operation in rng.choices(list(_WEIGHTS), list(_WEIGHTS.values()), k=operations):
            getattr(world, operation.__name__)(rng)
        # A checkpoint makes the holds plan afresh, as they will in a copy, and that may let an ask in.
        world.call("schedule")
        while world.scheduler.checkpoint() and world.call("schedule").allocations:
            pass
        yield random.Random(rng.random()), world.scheduler
