"""The lines that stand for calls of `Partition`. The journal goes from call to line, and a replay back again.

A line has a field for each parameter of its call, so a call's signature is all that declares its options.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any, TypeAlias, cast

from msgspec import convert, defstruct
from msgspec.structs import FieldInfo
from msgspec.structs import fields as struct_fields

import yk
from yk import Partition
from yk._core._records import Batch
from yk._core._scenario_lines import LineReader
from yk.replay.fields import REQUIRED, BatchFields, Field, encodable, field_for, for_each_row
from yk.replay.format import UNSET, Confirm, Line, Refused, Release, op_of

Arguments: TypeAlias = tuple[list[Any], dict[str, Any]]  # those that may be positional, and the options

# The field that names each kind of thing.
_SUBJECTS = {"node": "node", "app": "app", "ask": "key", "job": "job", "queue": "queue", "budget": "budget"}
_RENAMED = {"capacity": "resources", "placeholder_timeout_s": "timeout_ms"}
_TEXT_KEPT = 1024


class Command:
    """A call, its form for batches if it has one, and their line: an `op` to make one for, or a ready class.

    `about` is the kind of thing that a refusal is listed under, unless its error is `ignored`.
    `answer` is the field of a replay's answer that holds what the call returned.
    """

    _unmapped: tuple[str, ...] = ("self",)  # parameters without a field
    _extra: tuple[tuple[str, Any, object], ...] = ()  # fields without a parameter

    def __init__(
        self,
        line: str | type[Line],
        about: str,
        call: Callable[..., object],
        batch: Callable[..., list[yk.Refusal]] | None = None,
        *,
        ignored: type[yk.Error] | tuple[()] = (),
        answer: str | None = None,
    ) -> None:
        self.about, self.subject, self.ignored, self.answer = about, _SUBJECTS[about], ignored, answer
        self.call, self.batch = call.__name__, batch.__name__ if batch else ""
        parameters = [each for each in inspect.signature(call).parameters.values() if each.name not in self._unmapped]
        self._fields = {each.name: field_for(each, self._field_name(each.name)) for each in parameters}
        self.kind = self._make_line(line) if isinstance(line, str) else line
        self.op, self.has_resources = op_of(self.kind), hasattr(self.kind, "resources")
        self._positional = [each.name for each in parameters if each.kind is not each.KEYWORD_ONLY]
        # An option at its default is left out of the call; any other argument is always read.
        options = {
            each.name for each in parameters if each.kind is each.KEYWORD_ONLY and each.default is not each.empty
        }
        read = [(name, field, field.default if name in options else REQUIRED) for name, field in self._fields.items()]
        self._reader = LineReader(self.kind, read, len(self._positional))
        self.batch_arguments, self.amounts = self._reader.batch_arguments, self._reader.amounts

    @cached_property
    def subject_position(self) -> int:
        """Which argument names the subject. In a batch call it sets the number of rows."""
        return [field.name for field in self._fields.values()].index(self.subject)

    def _field_name(self, parameter: str) -> str:
        usual = f"{parameter.removesuffix('_s')}_ms" if parameter.endswith("_s") else parameter
        return self.subject if parameter == "name" else _RENAMED.get(parameter, usual)

    def _make_line(self, op: str) -> type[Line]:
        fields = [(field.name, field.type, field.default) for field in self._fields.values()] + [*self._extra]
        if self.subject not in (name for name, _, _ in fields):
            fields.insert(0, (self.subject, str, REQUIRED))
        fields.sort(key=lambda field: field[2] is not REQUIRED)
        return cast("type[Line]", defstruct(op, fields, bases=(Line,), tag=op))

    def line(self, arguments: Sequence[object], options: Mapping[str, Any]) -> Line:
        """The line for a single call that the scheduler took."""
        return self.kind(UNSET, **{field.name: field.write(value) for field, value in self._pair(arguments, options)})

    def batch_fields(
        self, arguments: Sequence[Any], options: Mapping[str, object], refusals: Sequence[yk.Refusal]
    ) -> BatchFields:
        """The rows of a batch call that the scheduler took."""
        batch, skipped = Batch(len(arguments[self.subject_position])), {refusal.row for refusal in refusals}
        kept = [row for row in range(batch.rows) if row not in skipped] if skipped else None
        fields = BatchFields(batch.rows - len(skipped), {}, {})
        for field, value in self._pair(arguments, options) if fields.rows else ():
            if field.name == "resources":  # which may be a table
                fields.keep_amounts(*batch.amounts(value), kept)
            elif (column := batch.column(value, field.name)) is None:
                fields.shared[field.name] = field.write(value)
            else:
                values = column if kept is None else [column[row] for row in kept]
                if field.name != self.subject and values.count(values[0]) == len(values):
                    fields.shared[field.name] = field.write(values[0])
                else:
                    fields.columns[field.name] = list(map(field.write, values))
        return fields

    def batch_lines(
        self, arguments: Sequence[Any], options: Mapping[str, object], refusals: Sequence[yk.Refusal]
    ) -> list[Line]:
        """The lines for a batch call. Refused rows come last, or are left out if every error is ignored."""
        fields, names = self.batch_fields(arguments, options, refusals), arguments[self.subject_position]
        if fields.resource_names is not None:
            fields.columns["resources"] = for_each_row(fields.table(), dict)
        columns = [fields.column(each.name, each.default) for each in self._line_fields]
        entries = list(map(self.kind, repeat(UNSET), *columns))
        if self.ignored is not yk.Error:
            entries += [self.refused(names[refusal.row], refusal.error) for refusal in refusals]
        return entries

    @cached_property
    def _line_fields(self) -> Sequence[FieldInfo]:
        return struct_fields(self.kind)[1:]

    def call_with(self, partition: Partition, fields: BatchFields) -> list[yk.Refusal]:
        """Make the batch call again, from fields that have been stored and read back."""
        given: dict[str, object] = {}
        for name, field in self._fields.items():
            if field.name == "resources":
                given[name] = fields.table()
            elif field.name in fields.columns:
                given[name] = field.read_column(convert(fields.columns[field.name], list[field.type]))  # type: ignore[name-defined]
            elif field.name in fields.shared:
                given[name] = field.read_column([convert(fields.shared[field.name], field.type)]) * fields.rows
        arguments = [given.pop(name) for name in self._positional]
        refusals: list[yk.Refusal] = getattr(partition, self.batch)(*arguments, **given)
        return refusals

    def refused(self, name: object, error: yk.Error) -> Line:
        """What was refused changed nothing and may hold anything, so only its name and the reason are recorded."""
        shown = name[:_TEXT_KEPT] if isinstance(name, str) else f"<{type(name).__name__}>"
        return Refused(UNSET, f"{self.about}:{encodable(shown)}", encodable(str(error)[:_TEXT_KEPT]))

    def _pair(self, arguments: Sequence[object], options: Mapping[str, object]) -> list[tuple[Field, object]]:
        named = [(self._fields[name], value) for name, value in options.items() if name not in self._unmapped]
        return [*zip(self._fields.values(), arguments, strict=False), *named]

    def arguments(self, line: Any) -> Arguments:
        """For the single call that the line stands for."""
        return self._reader.arguments(line)


class _AddApplication(Command):
    """Its `looked_up` takes two fields."""

    _unmapped = ("self", "looked_up")
    _extra = (("resolved_groups", tuple[str, ...] | None, None), ("resolver_failure", str | None, None))

    def line(self, arguments: Sequence[object], options: Mapping[str, Any]) -> Any:
        line: Any = super().line(arguments, options)
        if looked_up := options.get("looked_up"):
            line.resolved_groups = tuple(map(encodable, looked_up.groups))
            line.resolver_failure = looked_up.failure and encodable(looked_up.failure)
        return line

    def arguments(self, line: Any) -> Arguments:
        arguments, options = self._reader.arguments(line)
        if line.resolved_groups is not None or line.resolver_failure is not None:
            options["looked_up"] = yk.GroupLookup(line.resolved_groups or (), line.resolver_failure)
        return arguments, options


COMMANDS = (
    Command("add_node", "node", Partition.add_node, Partition.add_nodes),
    Command("resize_node", "node", Partition.resize_node, Partition.resize_nodes, ignored=yk.NotFoundError),
    Command("label_node", "node", Partition.label_node, ignored=yk.NotFoundError),
    Command("update_device", "node", Partition.update_device, ignored=yk.NotFoundError),
    Command("drain_node", "node", Partition.drain_node, ignored=yk.NotFoundError),
    Command("undrain_node", "node", Partition.undrain_node, ignored=yk.NotFoundError),
    Command("remove_node", "node", Partition.remove_node, ignored=yk.NotFoundError),
    Command("foreign", "ask", Partition.add_foreign, Partition.add_foreigns),
    _AddApplication("add_app", "app", Partition.add_application, answer="placed"),
    Command("remove_app", "app", Partition.remove_application, ignored=yk.Error),
    Command("pause_app", "app", Partition.pause_application),
    Command("resume_app", "app", Partition.resume_application),
    Command("ask", "ask", Partition.add_ask, Partition.add_asks),
    Command("constrain", "ask", Partition.constrain),
    Command("set_priority", "ask", Partition.set_priority),
    Command(Release, "ask", Partition.release, Partition.release_many, ignored=yk.Error),
    Command(Release, "app", Partition.release_all, ignored=yk.Error),
    Command(Release, "ask", Partition.release_foreign, ignored=yk.Error),
    Command("hand_back", "ask", Partition.hand_back),
    Command(Confirm, "ask", Partition.confirm, Partition.confirm_many, ignored=yk.Error),
    Command("disruption_budget", "budget", Partition.set_disruption_budget),
    Command("remove_disruption_budget", "budget", Partition.remove_disruption_budget, ignored=yk.Error),
    Command("past_use", "queue", Partition.restore_past_use),
    Command("explain", "ask", Partition.explain, answer="explained"),
    Command("dry_run", "job", Partition.dry_run, answer="dry_runs"),
)
BY_OP = {command.op: command for command in COMMANDS}
BY_CALL = {name: command for command in COMMANDS for name in (command.call, command.batch) if name}
