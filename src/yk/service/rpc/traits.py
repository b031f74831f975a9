"""What the interface echoes in an allocation, and the engine's decisions do not carry."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from yk.service.rpc import si_pb2 as si
from yk.service.tags import AskTags


@lru_cache(maxsize=4096)
def encode_traits(task_group: str, placeholder: bool, originator: bool, preemptible: bool, may_preempt: bool) -> bytes:
    """Part of an `Allocation` on the wire. Cached, so that like asks share one copy."""
    policy = si.PreemptionPolicy(allowPreemptSelf=preemptible, allowPreemptOther=may_preempt)
    traits = si.Allocation(
        taskGroupName=task_group, placeholder=placeholder, originator=originator, preemptionPolicy=policy
    )
    return traits.SerializeToString()


class LiveAsks:
    """The traits and tags of each ask of one partition that came over gRPC and has not ended."""

    def __init__(self) -> None:
        self._by_app: dict[str, dict[str, bytes]] = {}
        self.count = 0
        self.tags = AskTags()

    def get(self, app: str, key: str) -> bytes | None:
        asks = self._by_app.get(app)
        return asks.get(key) if asks else None

    def add(self, rows: Iterable[tuple[str, str, bytes, Mapping[str, str]]]) -> None:
        """An ask that is sent again is only resized, so it keeps what it came with."""
        for app, key, traits, tags in rows:
            asks = self._by_app.setdefault(app, {})
            if key not in asks:
                asks[key] = traits
                self.count += 1
                if tags:
                    self.tags.add(app, key, tags)

    def drop(self, app: str, key: str) -> None:
        asks = self._by_app.get(app)
        if asks and asks.pop(key, None) is not None:
            self.count -= 1
            self.tags.drop(app, key)
            if not asks:
                del self._by_app[app]

    def drop_application(self, app: str) -> None:
        self.count -= len(self._by_app.pop(app, ()))
        self.tags.drop_application(app)
