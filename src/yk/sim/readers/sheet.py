"""A table as a spreadsheet saves it: any usual separator, with titles above the header and empty rows below."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TypeVar

from yk.sim.bounds import MAX_COLUMNS
from yk.sim.errors import AmbiguousValueError, SimulationError, UnusableValueError
from yk.sim.model import SkippedRow

T = TypeVar("T")

_SEPARATORS = ",;\t|"
_HEADER_SEARCH_LINES = 50
_TOTALS = ("total", "totals", "grandtotal", "sum")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
# What a heading may add without changing how its cells are read.
_REMARK = re.compile(r"(?:(?<![a-z])(?:utc|\[?hh?\]?:mm:ss)|(?:(?<![a-z])per[ _]?|/ ?)(?:task|executor|pod))(?![a-z])")


def heading_key(heading: str) -> str:
    """`Submit Time`, `submit_time`, `submitTime` and `Submit time (UTC)` are one heading."""
    return _letters_and_digits(_REMARK.sub("", heading.lower()))


def _letters_and_digits(text: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", text.lower())


def _is_totals(cells: list[str]) -> bool:
    """The word must be the row's first, so that a user or queue called `sum` does not cost a named job."""
    label = next((cell for cell in cells if cell[:1].isalpha()), "")
    return _letters_and_digits(label) in _TOTALS


class Sheet:
    def __init__(self, file: str, text: str, known_keys: Collection[str], example_header: str) -> None:
        self.file = file
        self.skipped: list[SkippedRow] = []
        self._lines = io.StringIO(text, newline="").readlines()
        found, self.header_line, self._separator, self.headings = max(
            self._candidate_headers(known_keys), key=lambda candidate: candidate[0], default=(0, 0, "", [])
        )
        if not found:
            problem = "found no header" if text.strip() else "the file is empty"
            raise SimulationError(f"{file}: {problem}; expected a line such as {example_header}")
        while not self.headings[-1]:
            self.headings.pop()
        if len(self.headings) > MAX_COLUMNS:
            raise self.error(self.header_line, f"too many columns: the limit is {MAX_COLUMNS}")
        self.keys = [heading_key(heading) for heading in self.headings]

    def error(self, line: int, message: str) -> SimulationError:
        return SimulationError(f"{self.file}:{line}: {message}")

    def cells(self, columns: Iterable[int]) -> Iterator[str]:
        """Every cell of these columns, for a look at how the file spells things."""
        columns = list(columns)
        return (cells[column] for _, cells in self._rows() for column in columns)

    def convert(self, read_row: Callable[[list[str]], T]) -> Iterator[tuple[int, T]]:
        """The line and reading of each usable row. The others go to `skipped`."""
        width = len(self.headings)
        last_line = next(line for line in range(len(self._lines), 0, -1) if heading_key(self._lines[line - 1]))
        for line, cells in self._rows():
            try:
                if line == last_line and _is_totals(cells):
                    raise UnusableValueError("it looks like a row of totals")
                if len(cells) > width and any(cells[width:]):
                    raise UnusableValueError(
                        f"it has more cells than the header's {width}; put quotes around a cell that holds "
                        f"{self._separator!r}"
                    )
                yield line, read_row(cells)
            except UnusableValueError as error:
                self.skip(line, str(error))
            except AmbiguousValueError as error:
                raise self.error(line, str(error)) from None

    def skip(self, line: int, reason: str) -> None:
        self.skipped.append(SkippedRow(self.file, line, reason))

    def require_some(self, usable_rows: int, what: str) -> None:
        if not usable_rows and self.skipped:
            raise self.error(self.skipped[0].line, f"{self.skipped[0].reason}; no row gives a usable {what}")
        if not usable_rows:
            raise self.error(self.header_line, f"there is no {what} below the header")

    def _candidate_headers(self, known_keys: Collection[str]) -> Iterator[tuple[int, int, str, list[str]]]:
        for line, text in enumerate(self._lines[:_HEADER_SEARCH_LINES], 1):
            for separator in _SEPARATORS:
                try:
                    cells = [cell.strip() for cell in next(self._parse([text], separator), [])]
                except csv.Error:
                    continue
                keys = {heading_key(cell) for cell in cells[:MAX_COLUMNS]}
                yield sum(key in known_keys for key in keys), line, separator, cells

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(self._lines[self.header_line :], delimiter=self._separator, skipinitialspace=True)
        last, width = self.header_line, len(self.headings)
        try:
            for raw in reader:
                end = self.header_line + reader.line_num
                if end > last + 1:  # a quote that is never closed would swallow the rows after it
                    list(self._parse(self._lines[last:end], self._separator, strict=True))
                line, last = last + 1, end
                cells = list(map(str.strip, raw))
                if any(cells) and cells != self.headings:
                    yield line, cells if len(cells) >= width else cells + [""] * (width - len(cells))
        except csv.Error as error:
            raise self.error(last + 1, f"a quote is not closed, or a cell is too long ({error})") from None

    @staticmethod
    def _parse(lines: list[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
