"""A cluster of GPUs, for the tests of devices."""

import pytest
from support import Cluster

import yk
from yk.constraints import Constraints, Match, OnDevices

POLICIES = pytest.mark.parametrize("policy", ["yunikorn", "native"])
LINKED = Constraints((OnDevices("gpu", same=("link",), name="one link"),))
NEW = Constraints((OnDevices("gpu", Match("model", "In", ("new",)), name="a new model"),))


def root(policy="yunikorn", devices="gpu"):
    return {"properties": {"yk.devices": devices, "yk.policy": policy}}


class Gpus(Cluster):
    """A bare number is that many GPUs."""

    def __init__(self, *queues, gpus=2, policy="yunikorn", **keys):
        counts = gpus if isinstance(gpus, dict) else {"n1": gpus}
        super().__init__(*queues, nodes={name: {"gpu": n} for name, n in counts.items()}, root=root(policy), **keys)

    def ask(self, *keys, size=1, **options):
        super().ask(*keys, size=size if isinstance(size, dict) else {"gpu": size}, **options)

    def running(self, key, size, *devices, **options):
        self.ask(key, size=size, node="n1", devices={"gpu": devices}, **options)
        self.schedule(max_steps=0)

    def ids(self, seconds=0):
        return {each.key: each.devices["gpu"] for each in self.step(seconds).allocations}

    def held(self):
        return {ask.key: ask.devices["gpu"] for ask in self.snapshot().asks if ask.devices}

    def left(self):
        return [device.free for device in self.node("n1").devices]

    def label(self, name, *values):
        for device, value in enumerate(values):
            self.update_device("n1", "gpu", device, labels={name: value} if value else {})

    def restarted(self):
        return yk.Scheduler.restore(self.checkpoint(), clock=self.clock, strict=True)
