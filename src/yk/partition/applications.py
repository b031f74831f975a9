"""Admitting, pausing and removing applications."""

from collections.abc import Mapping, Sequence
from typing import Any, Final, Literal, TypeAlias

from yk._codec.refusals import Status, error_for
from yk._core._records import Batch, check_name, check_number, check_submitter, pack_names
from yk.admission import GroupLookup
from yk.admission.model import LastingPlacement
from yk.clock import MAX_TIME_NS, to_ns
from yk.errors import ApplicationRejectedError, InvalidInputError
from yk.partition.base import NOW, PartitionBase
from yk.resources import Resources

MAX_GANG = 100_000
_SOFT: Final = "Soft"
_NO_MINIMUM = 0
_DEFAULT_TIMEOUT_S = 900
_DEFAULT_TIMEOUT_NS = to_ns(_DEFAULT_TIMEOUT_S, "")
_REASON_KEPT = 4096  # characters of a rejection
_SUBMITTERS_KEPT = 10_000
# The placeholders' size, whether the gang is hard, its minimum, its levels, its timeout, and the creation time.
_Terms: TypeAlias = tuple[dict[str, int] | None, bool, int, tuple[str, str], int, int]
_DEFAULT_TERMS: _Terms = None, False, 0, ("", ""), _DEFAULT_TIMEOUT_NS, NOW


class ApplicationCalls(PartitionBase):
    def add_application(
        self,
        name: str,
        *,
        queue: str | None = None,
        user: str,
        groups: Sequence[str] = (),
        tags: Mapping[str, str] | None = None,
        placeholder_ask: Resources | None = None,
        gang_style: Literal["Soft", "Hard"] = _SOFT,
        placeholder_timeout_s: float = _DEFAULT_TIMEOUT_S,
        min_members: int = _NO_MINIMUM,
        required_topology: str | None = None,
        preferred_topology: str | None = None,
        created_ns: int | None = None,
        looked_up: GroupLookup | None = None,
    ) -> str:
        """Admit an application, and return the queue that the placement rules chose.

        A gang gives the total size of its placeholders as `placeholder_ask`. If they are not all placed within
        `placeholder_timeout_s` of the first, a "Hard" gang fails and a "Soft" one goes on without them.
        A gang without placeholders gives `min_members`: that many of its asks start in one step, or none does.
        Its tasks lie within one domain of the level `required_topology`, and if they can of `preferred_topology`.
        `looked_up`, from `look_up_groups`, stands in for the resolver.
        Raises `ApplicationRejectedError` with the reason, or `AlreadyExistsError`.
        """
        check_name(name, "an application's name")
        groups, tags = check_submitter(queue, user, groups, tags)
        terms = _DEFAULT_TERMS
        # Most applications leave all of these alone. Only the defaults themselves are known to need no check.
        if not (
            placeholder_ask is None
            and required_topology is None
            and preferred_topology is None
            and created_ns is None
            and gang_style is _SOFT
            and min_members is _NO_MINIMUM
            and placeholder_timeout_s is _DEFAULT_TIMEOUT_S
        ):
            terms = (
                *self._check_gang(placeholder_ask, gang_style, min_members),
                check_levels(required_topology, preferred_topology),
                # Zero asks for the default too, as in YuniKorn.
                to_ns(placeholder_timeout_s, "placeholder_timeout_s") or _DEFAULT_TIMEOUT_NS,
                NOW if created_ns is None else check_number(created_ns, "created_ns", 0, MAX_TIME_NS),
            )
        if looked_up is not None:
            _check_lookup(looked_up)
        elif user and not groups and self._admission.has_resolver:
            looked_up = self._admission.look_up(user)

        submitter = (queue, user, looked_up, tuple(groups))
        with self._admission_lock:
            if not tags and (known := self._admitted.get(submitter)):
                path, who, packed_groups = known
                if not self._engine.add_application(self._now_ns(), name, path, who, packed_groups, None, terms):
                    return path
                del self._admitted[submitter]
            return self._admit(name, submitter, tags, terms)

    def _check_gang(
        self, placeholder_ask: Resources | None, style: object, min_members: object
    ) -> tuple[dict[str, int] | None, bool, int]:
        gang = None if placeholder_ask is None else _base_units(placeholder_ask, self._devices)
        if not isinstance(style, str) or style not in ("Soft", "Hard"):
            raise InvalidInputError("gang_style must be 'Soft' or 'Hard'")
        minimum = check_number(min_members, "min_members", 0, MAX_GANG)
        if minimum and gang:
            raise InvalidInputError("a gang has either placeholder_ask or min_members, not both")
        return gang, style == "Hard", minimum

    def _admit(self, name: str, submitter: tuple[Any, ...], tags: Mapping[str, str], terms: _Terms) -> str:
        queue, user, looked_up, groups = submitter
        engine, now, path, packed_groups = self._engine, self._now_ns(), "", None
        try:
            identity = self._admission.identify(user, groups, tags, looked_up)
            packed_groups = pack_names(identity.groups, "a group's name")
            if engine.has_application(now, name):
                raise error_for(Status.DUPLICATE_APPLICATION, app=name)
            # Another thread's call may fire the sweep of an empty queue just after it was chosen.
            for _ in range(2):
                path, create, quota = placement = self._admission.place(identity, queue, tags)
                status = engine.add_application(now, name, path, identity.user, packed_groups, (create, quota), terms)
                if status != Status.UNKNOWN_QUEUE:
                    break
            if status:
                raise self._refusal_of_job(status, terms[3], app=name, queue=path)
        except ApplicationRejectedError as rejection:
            packed_groups = packed_groups or pack_names(groups, "a group's name")
            engine.record_rejection(now, name, path, user, packed_groups, _printable(str(rejection)))
            raise
        if isinstance(placement, LastingPlacement):
            if len(self._admitted) >= _SUBMITTERS_KEPT:
                self._admitted.clear()
            self._admitted[submitter] = path, identity.user, packed_groups
        return path

    def look_up_groups(self, user: str) -> GroupLookup:
        """Ask the resolver, or its cache, ahead of `add_application`. Holds no lock, however long that takes."""
        return self._admission.look_up(check_name(user, "a user's name"))

    def pause_application(self, name: str) -> None:
        """Start none of its asks until `resume_application`. What runs stays. Raises `NotFoundError`."""
        self._set_paused(name, True)

    def resume_application(self, name: str) -> None:
        """Undo `pause_application`. Its asks have kept their places. Raises `NotFoundError`."""
        self._set_paused(name, False)

    def _set_paused(self, name: str, paused: bool) -> None:
        if status := self._engine.set_paused(self._now_ns(), check_name(name, "an application's name"), paused):
            raise error_for(status, app=name)

    def remove_application(self, name: str) -> bool:
        """End the application and all that it holds, and forget it. False if there is none of that name."""
        return not self._engine.remove_application(self._now_ns(), check_name(name, "an application's name"))


def check_levels(required: object, preferred: object) -> tuple[str, str]:
    return (
        "" if required is None else check_name(required, "required_topology"),
        "" if preferred is None else check_name(preferred, "preferred_topology"),
    )


def _check_lookup(lookup: object) -> None:
    if not (
        isinstance(lookup, GroupLookup) and isinstance(lookup.groups, tuple) and isinstance(lookup.failure, str | None)
    ):
        raise InvalidInputError("looked_up must be a GroupLookup of a tuple of groups and an optional failure")
    pack_names(lookup.groups, "a group's name")


def _base_units(resources: Resources, devices: frozenset[str]) -> dict[str, int]:
    batch = Batch(1, False, devices)
    names, cells = batch.amounts((resources,))
    if batch.errors:
        raise InvalidInputError(f"placeholder_ask: {batch.errors[0]}")
    return {name: amount for name, amount in zip(names, memoryview(cells).cast("q"), strict=True) if amount}


def _printable(text: str) -> str:
    """A tag's value or a resolver's message may hold characters that the engine's texts cannot."""
    return "".join(character if character.isprintable() else "?" for character in text[:_REASON_KEPT])
