"""The lines of a scenario, and reading them as a stream."""

import codecs
from collections.abc import Iterator
from typing import Annotated, BinaryIO, TypeAlias, get_args

import msgspec
from msgspec import Meta, Struct

from yk.clock import MAX_TIME_NS
from yk.constraints import Constraints
from yk.errors import InvalidInputError

VERSION = 1
MAX_LINE_BYTES = 16 << 20
_MAX_JOURNAL_LINE_BYTES = 1 << 30  # it holds whatever the service accepted, such as very long tags
_RUN_LINES = 4096

Milliseconds: TypeAlias = Annotated[int, Meta(ge=0, le=MAX_TIME_NS // 10**6)]
Nanoseconds: TypeAlias = Annotated[int, Meta(ge=0, le=MAX_TIME_NS)]
Duration: TypeAlias = Milliseconds | Annotated[float, Meta(ge=0, le=MAX_TIME_NS // 10**6)]
BaseUnits: TypeAlias = dict[str, int]
TaskLabels: TypeAlias = dict[str, str | list[str]]


class ScenarioError(InvalidInputError):
    """A line is not in the scenario format."""


class Line(Struct, tag_field="op", gc=False, omit_defaults=True):
    t: Milliseconds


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


class AddNode(Line, tag="add_node"):
    node: str
    resources: BaseUnits
    drained: bool = False
    labels: dict[str, str] | None = None


class ResizeNode(Line, tag="resize_node"):
    node: str
    resources: BaseUnits


class LabelNode(Line, tag="label_node"):
    node: str
    labels: dict[str, str]


class DrainNode(Line, tag="drain_node"):
    node: str


class UndrainNode(Line, tag="undrain_node"):
    node: str


class RemoveNode(Line, tag="remove_node"):
    node: str


class AddApp(Line, tag="add_app"):
    app: str
    queue: str | None = None
    user: str = ""
    groups: list[str] | None = None
    tags: dict[str, str] | None = None
    placeholder_ask: BaseUnits | None = None
    gang_style: str | None = None
    timeout_ms: Duration | None = None
    min_members: int = 0
    created_ns: Nanoseconds | None = None
    resolved_groups: tuple[str, ...] | None = None
    resolver_failure: str | None = None


class RemoveApp(Line, tag="remove_app"):
    app: str


class Ask(Line, tag="ask"):
    app: str
    key: str
    resources: BaseUnits
    priority: int = 0
    task_group: str | None = None
    placeholder: bool = False
    required_node: str | None = None
    node_selector: dict[str, str | list[str]] | None = None
    originator: bool = False
    preemptible: bool = True
    may_preempt: bool = False
    estimate_ms: Duration | None = None
    node: str | None = None
    created_ns: Nanoseconds | None = None
    labels: TaskLabels | None = None
    constraints: Constraints | None = None


class Foreign(Line, tag="foreign"):
    key: str
    node: str
    resources: BaseUnits
    labels: TaskLabels | None = None
    constraints: Constraints | None = None


class Constrain(Line, tag="constrain"):
    key: str
    app: str | None = None
    labels: TaskLabels | None = None
    constraints: Constraints | None = None


class Release(Line, tag="release"):
    app: str | None = None
    key: str | None = None


class HandBack(Line, tag="hand_back"):
    app: str
    key: str
    bar_node: bool = False


class Explain(Line, tag="explain"):
    app: str
    key: str


class DryRun(Line, tag="dry_run"):
    job: str
    resources: BaseUnits
    count: int = 1
    queue: str | None = None
    user: str = ""
    groups: list[str] | None = None
    tags: dict[str, str] | None = None
    priority: int = 0
    node_selector: dict[str, str | list[str]] | None = None
    may_preempt: bool = False
    estimate_ms: Duration | None = None


class Confirm(Line, tag="confirm"):
    app: str | None = None
    key: str | None = None


class Schedule(Line, tag="schedule"):
    max_steps: Annotated[int, Meta(ge=0, le=2**63 - 1)] | None = None


_NodeLine: TypeAlias = AddNode | ResizeNode | LabelNode | DrainNode | UndrainNode | RemoveNode | Foreign
_WorkLine: TypeAlias = AddApp | RemoveApp | Ask | Constrain | Release | HandBack | Confirm
_JournalLine: TypeAlias = Checkpoint | SetClock | UsePartition | Refused
_AnyLine: TypeAlias = LoadConfig | _NodeLine | _WorkLine | Explain | DryRun | Schedule | _JournalLine
# Not strict, so that the 500.0 which pandas and jq write is read as 500.
_decode = msgspec.json.Decoder(_AnyLine, strict=False).decode
_OPS = ", ".join(kind.__struct_config__.tag for kind in get_args(_AnyLine))


def read_runs(file: BinaryIO) -> Iterator[list[Line]]:
    """The file's lines, in runs of one `op` and one `t` that can be applied as a batch.

    A `schedule` line is yielded at once, so that a pipe gets its answer without more input.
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
        if previous is None or type(line) is not type(previous) or line.t != previous.t or len(run) == _RUN_LINES:
            if problem := _problem_with(line, previous):
                raise ScenarioError(f"line {number}: {problem}")
            if previous is None:
                is_journal = not isinstance(line, LoadConfig) or line.journal
                limit = _MAX_JOURNAL_LINE_BYTES if is_journal else limit
            if run:
                yield run
                run = []
        previous = line
        if type(line) is Schedule:
            yield [line]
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
