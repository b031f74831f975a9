"""The log since the last checkpoint: an entry for each input and each pass."""

from typing import Any, TypeAlias

import msgspec

from yk.replay.fields import BatchFields


class Logged(msgspec.Struct, tag_field="entry", omit_defaults=True, kw_only=True):
    time_ns: int = 0
    digest: int = 0  # of the decisions that followed, so that a recovery that decides otherwise is noticed


class SingleCall(Logged, tag="call"):
    partition: str
    call: str
    line: Any  # the arguments, as a line of a scenario
    owner: str = ""  # the name that the client gave itself


class BatchCall(Logged, tag="batch"):
    partition: str
    call: str
    fields: BatchFields


class Pass(Logged, tag="pass"):
    partition: str
    max_steps: int | None
    cut: tuple[int, int] | None = None  # where it ran out of steps


class Configure(Logged, tag="config"):
    yaml: str
    reset: bool = False


Entry: TypeAlias = SingleCall | BatchCall | Pass | Configure

encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(Entry).decode
