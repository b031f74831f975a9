"""Typed access to one mapping of the file.

A getter that meets a bad value reports it and returns the default, so that one reading finds every problem.
A null value is the same as a missing key, and a null item is left out of its list.
"""

from collections.abc import Iterator

from yk.config.document import Mapping, Node, Scalar, Sequence
from yk.config.report import Report, quote
from yk.config.scalars import BOOLEANS, UINT64_MAX, yaml_number
from yk.config.schema import Part, describe_unknown_key
from yk.quantity import INT64_MAX


class Section:
    __slots__ = ("_key_lines", "entries", "line", "queue", "report")

    def __init__(self, mapping: Mapping, part: Part | None, report: Report, queue: str | None) -> None:
        """`part` names the keys allowed; without it they are the user's own, such as resource names."""
        self.entries = mapping.entries
        self.line = mapping.line
        self.report = report
        self.queue = queue
        self._key_lines = mapping.key_lines
        for line, fault in mapping.faults:
            report.error(line, queue, fault)
        if part is not None and not part.keys.issuperset(self.entries):
            self._match_keys(mapping, part)

    def _match_keys(self, mapping: Mapping, part: Part) -> None:
        self.entries, self._key_lines = {}, {}
        for written, value in mapping.entries.items():
            key, line = written.lower(), mapping.key_lines[written]
            if key not in part.keys:
                self.report.error(line, self.queue, describe_unknown_key(written, part))
            elif key in self.entries:
                first = self.report.file_line(self._key_lines[key])
                self.report.error(line, self.queue, f"duplicate key {quote(written)}, first given on line {first}")
            else:
                self.entries[key], self._key_lines[key] = value, line

    def has(self, key: str) -> bool:
        return self.entries.get(key) is not None

    def line_of(self, key: str) -> int:
        return self._key_lines.get(key, self.line)

    def error(self, key: str, message: str) -> None:
        self.report.error(self.line_of(key), self.queue, message)

    def warn(self, key: str, message: str) -> None:
        self.report.warn(self.line_of(key), self.queue, message)

    def text(self, key: str) -> str:
        node = self.entries.get(key)
        if type(node) is Scalar:
            return node.text
        if node is not None:
            self._wrong(key, "a single value", node)
        return ""

    def flag(self, key: str, default: bool = False) -> bool:
        node = self.entries.get(key)
        if node is None:
            return default
        if isinstance(node, Scalar) and node.text in BOOLEANS:
            return BOOLEANS[node.text]
        self._wrong(key, "true or false", node)
        return default

    def number(self, key: str, expected: str) -> int | float:
        """A finite number that is not negative."""
        node = self.entries.get(key)
        if node is None:
            return 0
        number = yaml_number(node.text) if isinstance(node, Scalar) else None
        if number is None or not 0 <= number < float("inf"):
            self._wrong(key, expected, node)
            return 0
        return number

    def count(self, key: str) -> int:
        if key not in self.entries:
            return 0
        number = self.number(key, "a whole number that is not negative")
        if number > UINT64_MAX:
            self.error(key, f"{key!r} is too large")
        count = min(int(number), INT64_MAX)
        if number % 1:
            self.warn(key, f"{key!r} is not a whole number, and is read as {count}")
        elif count > 7 and (text := self.text(key))[0] == "0" and text.isdigit() and text.lstrip("0") != str(count):
            self.warn(key, f"the leading zero makes {key!r} octal, so it is read as {count}")
        return count

    def section(self, key: str, part: Part | None) -> "Section | None":
        node = self.entries.get(key)
        if type(node) is Mapping:
            return Section(node, part, self.report, self.queue)
        if node is not None:
            self._wrong(key, "a mapping of keys to values", node)
        return None

    def sections(self, key: str, part: Part) -> Iterator["Section"]:
        return (Section(mapping, part, self.report, self.queue) for mapping in self.mappings(key))

    def mappings(self, key: str) -> list[Mapping]:
        mappings = []
        for item in self._items(key):
            if isinstance(item, Mapping):
                mappings.append(item)
            elif item is not None:
                message = f"each item of {key!r} must be a mapping of keys to values, not {_describe(item)}"
                self.report.error(item.line, self.queue, message)
        return mappings

    def scalars(self, key: str) -> list[Scalar]:
        scalars = []
        for item in self._items(key):
            if isinstance(item, Scalar):
                scalars.append(item)
            elif item is not None:
                self.report.error(item.line, self.queue, f"each item of {key!r} must be a name, not {_describe(item)}")
        return scalars

    def _items(self, key: str) -> list[Node | None]:
        node = self.entries.get(key)
        if type(node) is Sequence:
            return node.items
        if node is not None:
            self._wrong(key, "a list, with '- ' before each item", node)
        return []

    def _wrong(self, key: str, expected: str, node: Node) -> None:
        self.error(key, f"{quote(key)} must be {expected}, not {_describe(node)}")


def _describe(node: Node) -> str:
    if isinstance(node, Scalar):
        return quote(node.text)
    return "a list" if isinstance(node, Sequence) else "a mapping"
