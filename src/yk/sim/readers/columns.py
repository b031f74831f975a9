"""What each column of our own CSV formats means, and reading a row by those meanings."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

from yk.sim.errors import AmbiguousValueError, UnusableValueError, quoted
from yk.sim.readers.amounts import RESOURCE_ALIASES, SIZE_UNITS, checked_name, read_amount, read_amounts
from yk.sim.readers.numbers import Numbers
from yk.sim.readers.sheet import Sheet, heading_key

T = TypeVar("T")

_RESOURCE = "resource:"
_NUMERIC_FIELDS = ("submit", "duration", "estimate", "tasks", "count", "priority", "resources")
_EXTENDED_RESOURCE = re.compile(r"[a-z0-9-]++(?:\.[a-z0-9-]++)++/[A-Za-z0-9_.-]++")  # as Kubernetes names them
_CACHED_CELLS = 4096
_SUSPICIOUS_MEMORY = 2**20


class Meaning(NamedTuple):
    field: str
    unit: str = ""


def headings(units: Iterable[str] = (), /, **spellings: str) -> dict[str, Meaning]:
    """Heading keys for each field, alone and followed by each of `units`."""
    units = ("", *units)
    return {
        name + unit: Meaning(field, unit)
        for field, names in spellings.items()
        for unit in units
        for name in names.split()
    }


RESOURCE_HEADINGS = {
    "resources": Meaning("resources"),
    **{spelt: Meaning(_RESOURCE + name) for spelt, name in RESOURCE_ALIASES.items()},
    **dict.fromkeys(("gpucount", "numgpus"), Meaning(_RESOURCE + "gpu")),
    **dict.fromkeys(("cpucount", "numcpus"), Meaning(_RESOURCE + "vcore")),
    **{name + unit: Meaning(_RESOURCE + "memory", unit) for name in ("memory", "mem", "ram") for unit in SIZE_UNITS},
    **dict.fromkeys(("cpumilli", "millicores"), Meaning(_RESOURCE + "vcore", "m")),
    "cpucores": Meaning(_RESOURCE + "vcore"),
    "memorybytes": Meaning(_RESOURCE + "memory"),
}


class Columns:
    def __init__(self, sheet: Sheet, known: Mapping[str, Meaning], resource_names: Collection[str] = ()) -> None:
        self._sheet = sheet
        self._columns: dict[str, int] = {}
        self._units: dict[str, str] = {}
        self.warnings: list[str] = []
        resources = {heading_key(name): Meaning(_RESOURCE + name) for name in resource_names}
        for column, (heading, key) in enumerate(zip(sheet.headings, sheet.keys, strict=True)):
            meaning = _explicit_resource(heading) or known.get(key) or resources.get(key)
            if meaning is None:
                self._ignore(column, [*known, *resources])
            elif meaning.field in self._columns:
                both = f"{quoted(sheet.headings[self._columns[meaning.field]])} and {quoted(heading)}"
                raise sheet.error(sheet.header_line, f"the columns {both} mean the same; remove or rename one")
            else:
                self._columns[meaning.field], self._units[meaning.field] = column, meaning.unit
        numeric = [column for field, column in self._columns.items() if field.startswith((*_NUMERIC_FIELDS, _RESOURCE))]
        self.numbers = Numbers(partial(sheet.cells, numeric))

    def require(self, example_header: str, *fields: str, resources: bool = True) -> None:
        missing = [field for field in fields if field not in self._columns]
        if resources and not any(field.startswith(("resources", _RESOURCE)) for field in self._columns):
            missing.append("resources")
        if missing:
            found = ", ".join(map(quoted, self._sheet.headings[:12]))
            problem = f"no column for {' or '.join(missing)} among {found}; expected a header such as {example_header}"
            raise self._sheet.error(self._sheet.header_line, problem)

    def unit(self, field: str) -> str:
        return self._units.get(field, "")

    def cells(self, field: str) -> Iterable[str]:
        return self._sheet.cells([self._columns[field]])

    def reader(self, field: str, read: Callable[[str], T], default: T | None = None) -> Callable[[list[str]], T]:
        """A function from a row to this field. Without a `default`, the cell must not be empty."""
        column = self._columns.get(field)
        heading = field if column is None else self._sheet.headings[column]

        @lru_cache(_CACHED_CELLS)
        def read_cell(text: str) -> T:
            if default is not None and text in ("", "-"):
                return default
            if not text:
                raise UnusableValueError(f"{heading} is empty")
            try:
                return read(text)
            except (UnusableValueError, AmbiguousValueError) as error:
                raise type(error)(f"{heading}: {error}") from None

        return lambda cells: read_cell("" if column is None else cells[column])

    def amounts_reader(self) -> Callable[[list[str]], dict[str, int]]:
        """A function from a row to its resources, from the `resources` cell and from columns of their own."""
        listed: Callable[[list[str]], dict[str, int]]
        listed = self.reader("resources", partial(read_amounts, numbers=self.numbers), {})
        singles = {
            name: self.reader(field, partial(read_amount, name, numbers=self.numbers, unit=unit), 0)
            for field, unit in self._units.items()
            if (name := field.removeprefix(_RESOURCE)) != field
        }

        def read(cells: list[str]) -> dict[str, int]:
            amounts = {name: amount for name, amount in listed(cells).items() if amount}
            for name, read_single in singles.items():
                if (amount := read_single(cells)) and amounts.setdefault(name, amount) != amount:
                    raise UnusableValueError(f"{name} is given twice")
            if not amounts:
                raise UnusableValueError("it has no resources")
            if 0 < amounts.get("memory", 0) < _SUSPICIOUS_MEMORY and self._small_memory not in self.warnings:
                self.warnings.append(self._small_memory)
            return amounts

        return read

    @property
    def _small_memory(self) -> str:
        return f"{self._sheet.file}: memory without a unit counts bytes; write 16Gi, or head the column memory_gib"

    def _ignore(self, column: int, known_keys: list[str]) -> None:
        from difflib import get_close_matches  # rarely needed

        sheet = self._sheet
        if not sheet.headings[column] and not any(sheet.cells([column])):
            return
        close = get_close_matches(sheet.keys[column][:40], known_keys, 1, 0.75)
        hint = f"did you mean {close[0]!r}?" if close else f"if it is a resource, head it {_RESOURCE}NAME"
        name = quoted(sheet.headings[column]) if sheet.headings[column] else column + 1
        self.warnings.append(f"{sheet.file}:{sheet.header_line}: column {name} is ignored; {hint}")


def _explicit_resource(heading: str) -> Meaning | None:
    if _EXTENDED_RESOURCE.fullmatch(heading):
        heading = _RESOURCE + heading
    if not heading.lower().startswith(_RESOURCE) or not (name := heading[len(_RESOURCE) :].strip()):
        return None
    try:
        return Meaning(_RESOURCE + checked_name(RESOURCE_ALIASES.get(name.lower(), name)))
    except UnusableValueError:
        return None
