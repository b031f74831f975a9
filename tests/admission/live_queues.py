"""An Admission over a dictionary that stands for the engine's queue tree."""

from collections.abc import Mapping, Sequence

import pytest
import yaml

from yk.admission import Admission, GroupResolver, Placement, QueueStatus
from yk.config import Config
from yk.config.model import PartitionConfig
from yk.errors import ApplicationRejectedError

FORCED = {"application.create.force": "true"}


def partition(queues: str, rules: str, root: str, resolver: str) -> PartitionConfig:
    """Each of the first three arguments is YAML in flow style."""
    settings = {
        "name": "default",
        "usergroupresolver": {"type": resolver},
        "placementrules": yaml.safe_load(f"[{rules}]"),
        "queues": [{"name": "root", "queues": yaml.safe_load(f"[{queues}]"), **yaml.safe_load(f"{{{root}}}")}],
    }
    return Config.parse(yaml.safe_dump({"partitions": [settings]})).partitions[0]


class LiveQueues:
    def __init__(
        self,
        queues: str = "{name: a}",
        rules: str = "",
        root: str = "submitacl: '*'",
        resolver: str = "",
        injected: GroupResolver | None = None,
    ) -> None:
        self.now_ns = 0
        self.queues: dict[str, QueueStatus] = {}
        config = partition(queues, rules, root, resolver)
        self._configure(config)
        self.admission = Admission(config, self.queues.get, lambda: self.now_ns, injected)

    def reload(
        self, queues: str = "{name: a}", rules: str = "", root: str = "submitacl: '*'", resolver: str = ""
    ) -> None:
        config = partition(queues, rules, root, resolver)
        self._configure(config)
        self.admission.reload(config)

    def submit(
        self,
        queue: str | None = None,
        user: str = "sue",
        groups: Sequence[str] = ("dev",),
        tags: Mapping[str, str] | None = None,
    ) -> Placement:
        placement = self.admission.place(self.admission.identify(user, groups, tags or {}), queue, tags or {})
        assert (placement.create is None) == (placement.queue in self.queues)
        path = placement.queue
        while path not in self.queues:
            self.queues[path] = QueueStatus(is_leaf=path == placement.queue, draining=False, dynamic=True)
            path = path.rpartition(".")[0]
        return placement

    def rejection(self, *args, **kwargs) -> str:
        with pytest.raises(ApplicationRejectedError) as caught:
            self.submit(*args, **kwargs)
        return str(caught.value)

    def groups_of(self, user: str) -> tuple[str, ...]:
        return self.admission.identify(user, (), {}).groups

    def _configure(self, config: PartitionConfig) -> None:
        for path, status in self.queues.items():
            self.queues[path] = status._replace(draining=not status.dynamic)
        for queue in config.root.walk():
            self.queues[queue.path] = QueueStatus(queue.is_leaf, draining=False, dynamic=False)
