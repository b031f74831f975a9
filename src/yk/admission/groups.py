"""The groups of a user whose request names none."""

import grp
import os
import pwd
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

from yk.admission.model import GroupResolver
from yk.config.model import SECOND_NS

CACHED_USERS = 10_000
_ANSWER_LIFE_NS = 300 * SECOND_NS
_FAILURE_LIFE_NS = 30 * SECOND_NS


def os_groups(user: str) -> list[str]:
    """The account's groups, the primary one first."""
    try:
        primary = pwd.getpwnam(user).pw_gid
    except KeyError:
        raise LookupError("the operating system has no such user") from None
    return [_group_name(gid) for gid in dict.fromkeys([primary, *os.getgrouplist(user, primary)])]


def _group_name(gid: int) -> str:
    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return str(gid)


class Resolution(NamedTuple):
    groups: tuple[str, ...]
    failure: str | None
    expires_ns: int


class GroupCache:
    """Remembers a resolver's answers and failures for the users seen most recently. Thread-safe."""

    def __init__(self, resolver: GroupResolver, now_ns: Callable[[], int]) -> None:
        self._resolver = resolver
        self._now_ns = now_ns
        self._lock = threading.Lock()
        self._resolutions: OrderedDict[str, Resolution] = OrderedDict()

    def resolve(self, user: str) -> Resolution:
        now_ns = self._now_ns()
        with self._lock:
            known = self._resolutions.get(user)
            if known is not None and now_ns < known.expires_ns:
                self._resolutions.move_to_end(user)
                return known
        resolution = self._ask(user)  # outside the lock, so that one slow user holds up nobody else
        with self._lock:
            self._resolutions[user] = resolution
            self._resolutions.move_to_end(user)
            if len(self._resolutions) > CACHED_USERS:
                self._resolutions.popitem(last=False)
        return resolution

    def _ask(self, user: str) -> Resolution:
        try:
            answer = self._resolver(user)
            groups = tuple(answer)
            if isinstance(answer, str) or not all(isinstance(group, str) for group in groups):
                raise TypeError(f"the resolver must return a sequence of group names, not {answer!r}")
        except Exception as error:  # a caller's resolver may fail in any way
            return Resolution((), f"{type(error).__name__}: {error}", self._now_ns() + _FAILURE_LIFE_NS)
        return Resolution(groups, None, self._now_ns() + _ANSWER_LIFE_NS)
