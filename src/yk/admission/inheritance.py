"""What a live queue takes from the configured queues at and above it: who may submit, and the template."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from yk.admission.model import Identity, QueueLookup
from yk.config.model import Acl, QueueConfig, QueueSettings


class Inherited(NamedTuple):
    submitters: Acl  # every submit and admin ACL from the root down, merged
    template: QueueSettings | None

    def admits(self, identity: Identity) -> bool:
        acl = self.submitters
        return acl.everyone or identity.user in acl.users or not acl.groups.isdisjoint(identity.groups)


class Inheritance:
    """Covers the configured queues, and those that left the configuration but are still draining."""

    def __init__(self, root: QueueConfig, lookup: QueueLookup) -> None:
        self._lookup = lookup
        self._queues: dict[str, QueueConfig] = {}
        self._configured: dict[str, Inherited] = {}
        self._departed: dict[str, Inherited] = {}
        self.reload(root)

    def reload(self, root: QueueConfig) -> None:
        configured = {queue.path: queue for queue in root.walk()}
        departed = {path: queue for path, queue in self._queues.items() if path not in configured and self._lives(path)}
        self._queues = configured | departed
        inherited: dict[str, Inherited] = {}
        for path, queue in self._queues.items():  # in both mappings, a parent comes before its children
            above = inherited.get(path.rpartition(".")[0])
            submitters = _merged(above.submitters if above else Acl(), queue.submit_acl, queue.admin_acl)
            inherited[path] = Inherited(submitters, queue.template)
        self._configured = {path: inherited[path] for path in configured}
        self._departed = {path: inherited[path] for path in departed}

    @property
    def has_departed(self) -> bool:
        return bool(self._departed)

    def departed(self) -> list[QueueConfig]:
        return [replace(self._queues[path], children=(), limits=()) for path in self._departed]

    def adopt(self, departed: Iterable[QueueConfig]) -> None:
        """Take over another's departed queues, from a checkpoint."""
        root = self._queues["root"]
        self._queues |= {queue.path: queue for queue in departed}
        self.reload(root)

    def at(self, path: str) -> Inherited:
        while path not in self._configured:
            if path in self._departed and self._lives(path):
                return self._departed[path]
            path = path.rpartition(".")[0]
        return self._configured[path]

    def _lives(self, path: str) -> bool:
        """A dynamic queue that took a departed queue's path is another queue, and gets none of its ACLs."""
        status = self._lookup(path)
        return status is not None and not status[2]


def _merged(above: Acl, submit: Acl, admin: Acl) -> Acl:
    if above.everyone or submit == admin == Acl():
        return above
    return Acl(
        everyone=submit.everyone or admin.everyone,
        users=above.users | submit.users | admin.users,
        groups=above.groups | submit.groups | admin.groups,
    )
