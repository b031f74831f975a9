"""What every line of a scenario has, and the lines that are more than one call. commands.py makes the others."""

from functools import cache
from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

from yk.clock import MAX_TIME_NS
from yk.errors import InvalidInputError

VERSION = 1
UNSET = 0  # a line's `t`, until the journal writes it

Count: TypeAlias = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Milliseconds: TypeAlias = Annotated[int, Meta(ge=0, le=MAX_TIME_NS // 10**6)]
Duration: TypeAlias = Milliseconds | Annotated[float, Meta(ge=0, le=MAX_TIME_NS // 10**6)]


class ScenarioError(InvalidInputError):
    """A line is not in the scenario format."""


class Line(Struct, tag_field="op", gc=False, omit_defaults=True):
    t: Milliseconds


@cache
def op_of(kind: type[Line]) -> str:
    return str(kind.__struct_config__.tag)


class LoadConfig(Line, tag="config"):
    yaml: str
    version: int | None = None
    reset: bool = False
    journal: bool = False


class Checkpoint(Line, tag="checkpoint"):
    data: bytes
    version: int | None = None
    more: bool = False


class SetClock(Line, tag="clock"):
    ns: Annotated[int, Meta(ge=0, lt=10**6)]


class UsePartition(Line, tag="partition"):
    partition: str


class Refused(Line, tag="refused"):
    what: str
    reason: str = ""


class Release(Line, tag="release"):
    app: str | None = None
    key: str | None = None
    failed: bool = False


class Confirm(Line, tag="confirm"):
    app: str | None = None
    key: str | None = None


class Schedule(Line, tag="schedule"):
    max_steps: Count | None = None
    may_be_cut: bool = False


class Cut(Line, tag="cut"):
    decisions: Count
    moves: Count
