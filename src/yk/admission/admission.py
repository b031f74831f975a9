"""One partition's admission: first who is asking, then where the application goes."""

import re
from collections.abc import Callable, Mapping, Sequence

from yk.admission.groups import GroupCache, os_groups
from yk.admission.inheritance import Inheritance
from yk.admission.ldap import LdapResolver
from yk.admission.model import GroupLookup, GroupResolver, Identity, Placement, QueueLookup
from yk.admission.placement import Placer
from yk.admission.tags import is_forced
from yk.config.model import PartitionConfig
from yk.errors import ApplicationRejectedError, InvalidInputError

_USER_NAME = re.compile(r"[_a-zA-Z][a-zA-Z0-9:#/_.@-]*\$?")
_ANONYMOUS = Identity("nobody", ("nogroup",))


def _ldap_groups(user: str) -> Sequence[str]:
    # Read at each look-up: a reload cannot fail on missing secrets, and a rotated password needs no restart.
    return LdapResolver.from_secrets()(user)


_RESOLVERS: Mapping[str, GroupResolver] = {"os": os_groups, "ldap": _ldap_groups}


class Admission:
    """`identify` may be called from any thread at any time; calls of `place` and `reload` must not overlap."""

    def __init__(
        self,
        partition: PartitionConfig,
        lookup: QueueLookup,
        now_ns: Callable[[], int],
        resolver: GroupResolver | None = None,
    ) -> None:
        self._now_ns = now_ns
        self._placer = Placer(partition, lookup)
        self._injected_resolver = resolver
        self._resolver: GroupResolver | None = None
        self._group_cache: GroupCache | None = None
        self.has_resolver = False
        self._choose_resolver(partition)

    def reload(self, partition: PartitionConfig) -> None:
        """Queues that left the configuration keep their ACLs and templates for as long as `lookup` finds them."""
        self._placer.reload(partition)
        self._choose_resolver(partition)

    @property
    def inheritance(self) -> Inheritance:
        return self._placer.inheritance

    def look_up(self, user: str) -> GroupLookup:
        """May block on the resolver."""
        cache = self._group_cache
        return GroupLookup((user,)) if cache is None else GroupLookup(*cache.resolve(user)[:2])

    def identify(
        self, user: str, groups: Sequence[str], tags: Mapping[str, str], looked_up: GroupLookup | None = None
    ) -> Identity:
        """The user with the groups given, or else the resolver's. May block on the resolver."""
        if not user:
            if is_forced(tags):
                return _ANONYMOUS
            raise ApplicationRejectedError("the application has no user")
        if not groups:
            resolution = looked_up or self.look_up(user)
            if resolution.failure is None:
                return Identity(user, resolution.groups)
            if not is_forced(tags):
                raise ApplicationRejectedError(f"cannot find the groups of user {user!r}: {resolution.failure}")
            groups = _ANONYMOUS.groups
        elif isinstance(groups, str):
            raise InvalidInputError(f"groups must be a sequence of names, such as [{groups!r}]")
        # As in YuniKorn, a name that a resolver has answered for is not checked.
        if not _USER_NAME.fullmatch(user):
            raise ApplicationRejectedError(
                f"{user!r} is not a valid user name: it starts with a letter or _, "
                "goes on with letters, digits or any of :#/_.@- and may end in $"
            )
        return Identity(user, tuple(groups))

    def place(self, identity: Identity, queue: str | None, tags: Mapping[str, str]) -> Placement:
        """The leaf that takes the application. Creates nothing: that is left to the caller."""
        return self._placer.place(identity, queue, tags)

    def _choose_resolver(self, partition: PartitionConfig) -> None:
        resolver = self._injected_resolver
        if resolver is None:
            resolver = _RESOLVERS.get(partition.group_resolver)
        if resolver is not self._resolver:
            self._resolver = resolver
            self._group_cache = None if resolver is None else GroupCache(resolver, self._now_ns)
            self.has_resolver = resolver is not None
