"""Dates, in ISO form or as spreadsheets show them."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from functools import cached_property
from unicodedata import normalize

from yk.sim.errors import AmbiguousValueError, UnusableValueError, quoted

_MAX_LENGTH = 60
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)}

_TIME = (
    r"(?:(?:,?\s+(?:at\s+)?|t)(?P<hour>[0-9]{1,2})[:.](?P<minute>[0-9]{2})"
    r"(?:[:.](?P<second>[0-9]{2}(?:[.,][0-9]+)?))?\s*(?:(?P<half>[ap])\.?m\.?)?)?"
    r"\s*(?:z|utc|gmt)?(?P<offset>[+-][0-9]{2}(?::?[0-9]{2})?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"
_DAY, _YEAR = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?", r"(?P<year>[0-9]{4}|[0-9]{2})"
_PLAIN_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}:[0-9]{2}")
_FORMS = [
    re.compile(_WEEKDAY + date + _TIME)
    for date in (
        rf"(?P<year>[0-9]{{4}})[-/.](?P<month>[0-9]{{1,2}})[-/.]{_DAY}",
        rf"{_DAY}\.\s?(?P<month>[0-9]{{1,2}})\.\s?{_YEAR}",  # nobody writes the month first with dots
        rf"{_DAY}\.?[-\s](?P<month>[a-z]{{3,9}})\.?,?[-\s]{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})\.?\s{_DAY},?\s{_YEAR}",
        rf"(?P<first>[0-9]{{1,2}})[-/](?P<next>[0-9]{{1,2}})[-/]{_YEAR}",
    )
]


class Dates:
    """Reads one column. Its other dates, from `samples`, settle what `01/02/2024` means."""

    def __init__(self, samples: Callable[[], Iterable[str]]) -> None:
        self._samples = samples

    def since_1970_ns(self, text: str) -> int | None:
        """None if the text does not look like a date. One without a zone is in UTC."""
        if len(text) > _MAX_LENGTH or text.isdigit():
            return None
        try:
            moment = datetime.fromisoformat(text + "Z") if _PLAIN_ISO.fullmatch(text) else self._in_any_form(text)
        except (ValueError, KeyError):
            raise UnusableValueError(f"{quoted(text)} is not a date that exists") from None
        return None if moment is None else (moment - _EPOCH) // _MICROSECOND * 1000

    def _in_any_form(self, text: str) -> datetime | None:
        lowered = normalize("NFKC", text).lower()
        match = next(filter(None, (form.fullmatch(lowered) for form in _FORMS)), None)
        return self._moment(text, match.groupdict("")) if match else None

    def _moment(self, text: str, parts: dict[str, str]) -> datetime:
        year = int(parts["year"])
        if len(parts["year"]) == 2:
            year += 2000 if year < 69 else 1900
        if "first" in parts:
            day, month = self._day_and_month(text, int(parts["first"]), int(parts["next"]), year)
        else:
            day, month = int(parts["day"]), int(parts["month"]) if parts["month"].isdigit() else _MONTHS[parts["month"]]
        hour = int(parts["hour"] or 0)
        if parts["half"]:
            hour = hour % 12 + (12 if parts["half"] == "p" else 0)
        clock = f"{hour:02}:{parts['minute'] or '00'}:{parts['second'] or '00'}{parts['offset'] or 'Z'}"
        return datetime.fromisoformat(f"{year:04}-{month:02}-{day:02}T{clock}")

    def _day_and_month(self, text: str, first: int, second: int, year: int) -> tuple[int, int]:
        orders = self._day_first_orders
        if first == second or min(first, second) > 12:
            return first, second
        if len(orders) != 1:
            examples = [(month, day) for month, day in ((second, first), (first, second)) if month <= 12]
            fix = " or ".join(f"{year}-{month:02}-{day:02}" for month, day in examples)
            problem = (
                "is in a column with both day-first and month-first dates" if orders else "may be day or month first"
            )
            raise AmbiguousValueError(f"{quoted(text)} {problem}; write it as {fix}")
        return (first, second) if True in orders else (second, first)

    @cached_property
    def _day_first_orders(self) -> set[bool]:
        matches = (_FORMS[-1].fullmatch(cell[:_MAX_LENGTH].lower()) for cell in self._samples())
        pairs = {(int(match["first"]), int(match["next"])) for match in matches if match}
        return {first > 12 for first, second in pairs if (first > 12) != (second > 12)}
