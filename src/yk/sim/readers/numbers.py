"""Numbers with a decimal point or a decimal comma, and with or without marks between the thousands."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cached_property
from unicodedata import normalize

from yk.sim.errors import AmbiguousValueError, UnusableValueError, quoted

_MAX_LENGTH = 40
_SPACED_THOUSANDS = re.compile(r"(?<=[0-9])[ '\u2019_](?=[0-9]{3}(?![0-9]))")
_EITHER = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other}][0-9]{{3}})+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
        r"(?:[eE][+-]?[0-9]{1,2})?"
    )
    for mark, other in (".,", ",.")
}
_MARKED_NUMBER = re.compile(r"(?<![0-9:./,-])[0-9]++(?:[.,][0-9]++)++(?![:/-])")


class Numbers:
    """Reads the numbers of one file. Its other numbers, from `samples`, settle what `1.234` means."""

    def __init__(self, samples: Callable[[], Iterable[str]]) -> None:
        self._samples = samples

    def decimal(self, text: str) -> Decimal:
        if len(text) <= _MAX_LENGTH:
            bare = _SPACED_THOUSANDS.sub("", normalize("NFKC", text)).replace("\u2212", "-")
            for mark in self._settle(bare) if _EITHER.fullmatch(bare) else ".,":
                if _SPELLINGS[mark].fullmatch(bare):
                    return Decimal(bare.replace("," if mark == "." else ".", "").replace(",", "."))
        raise UnusableValueError(f"{quoted(text)} is not a number")

    def whole(self, text: str, lowest: int, highest: int) -> int:
        number = self.decimal(text)
        if number != number.to_integral_value() or not lowest <= number <= highest:
            raise UnusableValueError(f"{quoted(text)} is not a whole number from {lowest:,} to {highest:,}")
        return int(number)

    def _settle(self, text: str) -> str:
        if len(self._decimal_marks) != 1:
            whole = text.replace(",", "").replace(".", "")
            raise AmbiguousValueError(
                f"{quoted(text)} may have a decimal mark or a thousands mark; "
                f"write {text}0 for the fraction, or {whole} for the whole number"
            )
        return self._decimal_marks

    @cached_property
    def _decimal_marks(self) -> str:
        marks: set[str] = set()
        for cell in self._samples():
            for number in _MARKED_NUMBER.findall(cell):
                if not _EITHER.fullmatch(number):
                    marks.update(mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(number))
        return "".join(marks)
