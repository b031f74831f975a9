"""The simulated cluster and workload of `yk serve --demo`."""

import threading
from contextlib import suppress

from yk.service import Service, ServiceClosedError
from yk.service.demo.cluster import demo_config
from yk.service.demo.workload import Workload

__all__ = ["Workload", "demo_config", "run_demo"]

_TICK_S = 0.25


def run_demo(service: Service, stop: threading.Event) -> None:
    """Play the resource manager of a service that has `demo_config()`, until `stop` is set or the service closes."""
    with suppress(ServiceClosedError), service.decisions() as feed:
        workload = Workload(service, feed)
        workload.tick()
        while not stop.wait(_TICK_S):
            workload.tick()
