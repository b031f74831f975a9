"""YAML text to a tree of strings that remember their lines.

The tree is built from libyaml's events and not by PyYAML's loader, for three reasons: the schema and not the spelling
decides a scalar's type (a queue may be called `no` or `010`), libyaml's composer overflows the C stack on deep input,
and aliases must be measured before anything walks them.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent, SequenceStartEvent
from yaml.reader import ReaderError

from yk.config.bounds import MAX_SIZE, MAX_YAML_DEPTH, MAX_YAML_EVENTS
from yk.config.report import Report, quote

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_NULL_TAG = "tag:yaml.org,2002:null"
_COMMENT_BLOCK = re.compile(r"^ *+#.*+(?:\n[ \t\r\n]*+#.*+)++", re.MULTILINE)


@dataclass(slots=True)
class Scalar:
    line: int
    text: str
    style: str  # empty for plain, else the quote or block character


@dataclass(slots=True)
class Sequence:
    line: int
    items: list["Node | None"]


@dataclass(slots=True)
class Mapping:
    line: int
    entries: dict[str, "Node | None"]
    key_lines: dict[str, int]
    # Reported only if the schema reads this mapping: the rest of a wrapper file is not ours to judge.
    faults: list[tuple[int, str]]


Node = Scalar | Sequence | Mapping  # A YAML null is `None`.


class Documents:
    """The documents of a YAML text, each parsed only when asked for."""

    def __init__(self, text: str, report: Report) -> None:
        self._text = text
        self._report = report
        self._anchors: dict[str, tuple[Node | None, int] | None] = {}  # node and size; `None` while still open
        self._size_from_aliases = 0
        self._event_budget = iter(range(MAX_YAML_EVENTS))
        if "\t" in text:  # YuniKorn lets tabs indent the later lines of a comment, and libyaml does not.
            text = _COMMENT_BLOCK.sub(lambda block: block[0].replace("\t", " "), text)
        try:
            self._parser: Any = yaml.CBaseLoader(text.encode())
        except UnicodeEncodeError as error:
            report.abort(text.count("\n", 0, error.start) + 1, None, "the text is not valid Unicode")

    def __iter__(self) -> Iterator[Node | None]:
        try:
            while (event := self._parser.get_event()) is not None:
                if isinstance(event, yaml.DocumentStartEvent):
                    yield self._read_document()
        except yaml.MarkedYAMLError as error:
            self._refuse_syntax(error)
        except ReaderError as error:
            line = self._text.encode().count(b"\n", 0, error.position) + 1
            self._report.abort(line, None, f"not valid YAML: {error.reason}")
        except UnicodeDecodeError:
            self._report.abort(None, None, "not valid YAML: a tag is not valid UTF-8")

    def has_more(self) -> bool:
        """Whether anything but empty documents is left, well-formed or not."""
        try:
            for _ in self._event_budget:
                event = self._parser.get_event()
                if event is None:
                    break
                if isinstance(event, yaml.NodeEvent) and getattr(event, "value", None) != "":
                    return True
        except (yaml.YAMLError, UnicodeDecodeError):
            return True
        return False

    def _read_document(self) -> Node | None:
        next_event = self._parser.get_event
        children: list[Node | None] = []
        open_collections: list[tuple[Any, int, list[Node | None]]] = []
        node: Node | None
        for _ in self._event_budget:
            event = next_event()
            kind = type(event)
            if kind is ScalarEvent:
                text = event.value
                if text in _NULLS and (event.implicit[0] or event.tag == _NULL_TAG):
                    node = None
                else:
                    node = Scalar(event.start_mark.line + 1, text, event.style)
                if event.anchor is not None:
                    self._anchors[event.anchor] = (node, len(text))
            elif kind is MappingStartEvent or kind is SequenceStartEvent:
                if len(open_collections) == MAX_YAML_DEPTH:
                    self._abort(event, f"the YAML is nested too deep: the limit is {MAX_YAML_DEPTH} levels")
                if event.anchor is not None:
                    self._anchors[event.anchor] = None
                open_collections.append((event, self._size_from_aliases, children))
                children = []
                continue
            elif kind is MappingEndEvent or kind is SequenceEndEvent:
                start, earlier_aliases, siblings = open_collections.pop()
                line = start.start_mark.line + 1
                node = self._pair_up(line, children) if kind is MappingEndEvent else Sequence(line, children)
                if start.anchor is not None:
                    size = event.end_mark.index - start.start_mark.index + self._size_from_aliases - earlier_aliases
                    self._anchors[start.anchor] = (node, size)
                children = siblings
            elif kind is AliasEvent:
                node = self._follow_alias(event)
            else:
                return children[0]
            children.append(node)
        self._report.abort(None, None, f"the YAML is too large: the limit is {MAX_YAML_EVENTS:,} keys and values")

    def _follow_alias(self, event: Any) -> Node | None:
        if event.anchor not in self._anchors:
            self._abort(event, f"the alias {quote('*' + event.anchor)} has no anchor; quote it if it is meant as text")
        anchored = self._anchors[event.anchor]
        if anchored is None:
            self._abort(event, f"the anchor {quote(event.anchor)} contains an alias of itself")
        node, size = anchored
        self._size_from_aliases += size
        if len(self._text) + self._size_from_aliases > MAX_SIZE:
            self._abort(event, f"YAML aliases expand the text past the limit of {MAX_SIZE >> 20} MiB")
        return node

    def _pair_up(self, line: int, children: list[Node | None]) -> Mapping:
        entries: dict[str, Node | None] = {}
        key_lines: dict[str, int] = {}
        mapping = Mapping(line, entries, key_lines, [])
        merges = False
        remaining = iter(children)
        for key in remaining:
            value = next(remaining)
            if type(key) is not Scalar:
                if key is not None:
                    mapping.faults.append((key.line, "a key must be a name; is this a template that was not rendered?"))
            elif (name := key.text) in entries:
                first = self._report.file_line(key_lines[name])
                mapping.faults.append((key.line, f"duplicate key {quote(name)}, first given on line {first}"))
            else:
                entries[name] = value
                key_lines[name] = key.line
                if name == "<<" and not key.style:
                    merges = True
        if merges:
            _merge(mapping)
        return mapping

    def _abort(self, event: Any, message: str) -> NoReturn:
        self._report.abort(event.start_mark.line + 1, None, message)

    def _refuse_syntax(self, error: yaml.MarkedYAMLError) -> NoReturn:
        mark, context = error.problem_mark, error.context_mark
        message = f"not valid YAML: {error.problem}"
        if mark is None:
            self._report.abort(None, None, message)
        found = self._text[mark.index : mark.index + 1]
        if found == "\t":
            message += "; indent with spaces, not tabs"
        elif error.context == "while scanning an alias":
            message += "; a wildcard needs quotes: '*'"
        elif (position := self._text.find("\N{NO-BREAK SPACE}", 0, mark.index + 1)) >= 0:
            line = self._report.file_line(self._text.count("\n", 0, position) + 1)
            message += f"; line {line} has a no-break space, which YAML does not count as a space"
        elif found.strip():
            message += f", at {found!r} in column {mark.column + 1}"
        if context is not None and context.line != mark.line:
            message += f" ({error.context} that starts on line {self._report.file_line(context.line + 1)})"
        self._report.abort(mark.line + 1, None, message)


def _merge(mapping: Mapping) -> None:
    """Apply a `<<` key: the mapping's own keys win, then those of earlier sources."""
    merged, line = mapping.entries.pop("<<"), mapping.key_lines.pop("<<")
    for source in merged.items if isinstance(merged, Sequence) else [merged]:
        if not isinstance(source, Mapping):
            mapping.faults.append((line, "the merge key '<<' takes a mapping or a list of mappings"))
            continue
        mapping.faults += source.faults
        for name, value in source.entries.items():
            if name not in mapping.entries:
                mapping.entries[name] = value
                mapping.key_lines[name] = source.key_lines[name]
