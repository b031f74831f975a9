"""Reads the lines of a scenario as a stream."""

import codecs
from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import BinaryIO

import msgspec

from yk.replay import format as lines
from yk.replay.commands import BY_OP
from yk.replay.format import VERSION, Checkpoint, Cut, Line, LoadConfig, ScenarioError, Schedule

MAX_LINE_BYTES = 16 << 20
_MAX_JOURNAL_LINE_BYTES = 1 << 30  # it holds whatever the service accepted, such as very long tags
_RUN_LINES = 4096
_JOURNAL_KINDS = (Checkpoint, lines.SetClock, lines.UsePartition, lines.Refused, Cut)
_KINDS: list[type[Line]] = [LoadConfig, *(command.kind for command in BY_OP.values()), Schedule, *_JOURNAL_KINDS]
# Not strict, so that the 500.0 which pandas and jq write is read as 500.
_decode = msgspec.json.Decoder(reduce(or_, _KINDS), strict=False).decode
_OPS = ", ".join(map(lines.op_of, _KINDS))


def read_runs(file: BinaryIO) -> Iterator[list[Line]]:
    """The file's lines, in runs of one `op` and one `t` that can be applied as a batch.

    A `schedule` line is yielded at once, so that a pipe gets its answer without more input. If it may be cut, it
    waits for the next line, and a `cut` joins its run.
    A journal's last line may have been torn by a crash, and is then left out.
    """
    run: list[Line] = []
    previous: Line | None = None
    is_journal, limit = False, MAX_LINE_BYTES
    number = 0
    while text := file.readline(limit + 1):
        number += 1
        if len(text) > limit:
            raise ScenarioError(f"line {number}: longer than {limit >> 20} MiB")
        try:
            line: Line = _decode(text if number > 1 else text.removeprefix(codecs.BOM_UTF8))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            if text.removeprefix(codecs.BOM_UTF8).isspace():
                continue
            if is_journal and not text.endswith(b"\n"):
                break
            hint = f"the ops are {_OPS}" if "`$.op`" in str(error) else "a scenario is UTF-8, one JSON object a line"
            if "`$.resources" in str(error):
                hint = "amounts are whole numbers of base units, such as millicores and bytes"
            raise ScenarioError(f"line {number}: {error} ({hint})") from None
        if type(line) is Cut:
            if not (type(previous) is Schedule and previous.may_be_cut and line.t == previous.t):
                raise ScenarioError(f'line {number}: a "cut" must follow a "schedule" that may be cut, at the same t')
        elif (
            previous is None
            or type(line) is not type(previous)
            or type(line) is Schedule
            or line.t != previous.t
            or len(run) == _RUN_LINES
        ):
            if problem := _problem_with(line, previous):
                raise ScenarioError(f"line {number}: {problem}")
            if previous is None:
                is_journal = not isinstance(line, LoadConfig) or line.journal
                limit = _MAX_JOURNAL_LINE_BYTES if is_journal else limit
            if run:
                yield run
                run = []
        previous = line
        if type(line) is Schedule and not line.may_be_cut:
            yield [line]
        elif type(line) is Cut:
            yield [*run, line]
            run = []
        else:
            run.append(line)
    if previous is None:
        raise ScenarioError("the scenario is empty")
    if run:
        yield run


def _problem_with(line: Line, previous: Line | None) -> str | None:
    if previous is not None:
        return f"t goes back from {previous.t} to {line.t}" if line.t < previous.t else None
    if not isinstance(line, LoadConfig | Checkpoint):
        return 'the first line must have "op": "config"'
    if line.version not in (None, VERSION):
        return f"the scenario has format version {line.version}, and this yk reads version {VERSION}"
    return None
