"""The same jobs under several configurations, each on a thread of its own."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from pathlib import Path
from threading import Event
from typing import NamedTuple

import yk
from yk.sim.errors import SimulationError
from yk.sim.loop import simulate
from yk.sim.model import Cluster, Workload
from yk.sim.queue_settings import Backfill, with_backfill
from yk.sim.result import Result
from yk.sim.summary import Summary, summarise


class Setup(NamedTuple):
    name: str
    config: yk.Config


class Run(NamedTuple):
    name: str
    result: Result
    summary: Summary


def setups_of(configs: Sequence[yk.Config], files: Sequence[Path], policies: Sequence[Backfill]) -> list[Setup]:
    """Each configuration under each policy, with the shortest names that tell them apart. `files` may be empty."""
    labels = [file.name for file in files] or [""]
    if len(set(labels)) < len(set(files)):
        labels = list(map(str, files))
    setups: dict[str, yk.Config] = {}
    for label, config in zip(labels, configs, strict=True):
        for policy in policies or (None,):
            name = " ".join(filter(None, (label, policy))) or "default"
            while name in setups:
                name += " again"
            setups[name] = with_backfill(config, policy) if policy else config
    return [Setup(*setup) for setup in setups.items()]


def run_all(
    cluster: Cluster, workload: Workload, setups: Sequence[Setup], progress: Callable[[int], object] | None = None
) -> list[Run]:
    """`progress` is told now and then how many jobs are over, in all the runs together."""
    if len(setups) == 1:
        result = simulate(cluster, workload, setups[0].config, progress)
        return [Run(setups[0].name, result, summarise(result))]
    jobs_over, abandoned = [0] * len(setups), Event()

    def run(index: int, setup: Setup) -> Run:
        def report(over: int) -> None:
            if abandoned.is_set():
                raise CancelledError
            jobs_over[index] = over
            if progress:
                progress(sum(jobs_over))

        try:
            result = simulate(cluster, workload, setup.config, report)
        except yk.Error as error:
            raise SimulationError(f"{setup.name}: {error}") from None
        return Run(setup.name, result, summarise(result))

    with ThreadPoolExecutor(len(setups)) as pool:
        try:
            futures = [pool.submit(run, *each) for each in enumerate(setups)]
            done, _ = wait(futures, return_when=FIRST_EXCEPTION)
            # A run is missing from `done` only if another has failed, which raises here.
            return [future.result() for future in futures if future in done]
        finally:
            abandoned.set()  # after Ctrl-C or a failure, the pool would otherwise wait for the rest
