"""Regular expressions written for Go's RE2, rewritten for Python's `re`.

The two share most syntax and differ at the edges (`[[:alpha:]]`, `\\pL`, `\\z`, `a{,2}`, flags in mid-pattern),
so a pattern is taken apart and written again. What RE2 lacks, such as look-ahead and back-references, is refused.
"""

import re
import sys
import unicodedata
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby

from yk.config.bounds import MAX_PATTERN_DEPTH, MAX_PATTERN_LENGTH

Ranges = list[tuple[int, int]]

_MAX_REPEAT = 1000
_REPEAT = r"([*+?]|\{(0|[1-9][0-9]*)(?:,(0|[1-9][0-9]*)?)?\})\??"
_GROUP_START = r"\((?!\?)|\(\?P?<\w+>|\(\?([imsU]*)(?:-([imsU]+))?([:)])"
_CODE = r"\\x\{([0-9A-Fa-f]+)\}|\\x([0-9A-Fa-f]{2})|\\(0[0-7]{0,2}|[1-7][0-7]{1,2})"
_CONTROLS = {"a": "\a", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_ANCHORS = {"A": r"\A", "z": r"\Z", "b": r"\b", "B": r"(?!\b)"}
# Each string lists the first and the last character of its ranges.
_POSIX_CLASSES = {
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "ascii": "\x00\x7f",
    "blank": "\t\t  ",
    "cntrl": "\x00\x1f\x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "punct": "!/:@[`{~",
    "space": "\t\r  ",
    "upper": "AZ",
    "word": "09AZ__az",
    "xdigit": "09AFaf",
}
_PERL_CLASSES = {"d": "09", "s": "\t\n\f\r  ", "w": "09AZ__az"}


class PatternError(ValueError):
    """RE2 would refuse the pattern, or it is past a stated limit."""


def compile_re2(pattern: str) -> tuple[re.Pattern[str], bool]:
    """The pattern for use with `search`, and whether it nests unbounded repeats, which `re` may take long over."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise PatternError(f"it is longer than the limit of {MAX_PATTERN_LENGTH} characters")
    rewriter = _Rewriter(pattern)
    try:
        return re.compile(rewriter.rewrite(), re.ASCII), rewriter.nests_repeats
    except RecursionError:  # Repeats can nest without groups: a*(?i)*(?i)*...
        raise PatternError("it is nested too deep") from None


@dataclass(slots=True)
class _Piece:
    text: str
    repeatable: bool = True  # by `re`, without a group around it
    unbounded: bool = False
    copies: int = 1  # the product of nested counts, which RE2 limits


@dataclass(slots=True)
class _Group:
    flags: set[str]
    pieces: list[_Piece] = field(default_factory=list)


class _Rewriter:
    def __init__(self, pattern: str) -> None:
        self.nests_repeats = False
        self._pattern = pattern
        self._position = 0
        self._groups = [_Group(set())]

    def rewrite(self) -> str:
        while self._position < len(self._pattern):
            if repeat := self._take(_REPEAT):
                self._repeat(repeat)
            elif start := self._take(_GROUP_START):
                self._open_group(start)
            elif self._take(r"\(\?"):
                raise PatternError("RE2 has no look-around, and no such '(?' group")
            elif self._take(r"\)"):
                self._close_group()
            elif quoted := self._take(r"\\Q(.*?)(?:\\E|\Z)"):
                self._groups[-1].pieces += [self._cased(re.escape(character)) for character in quoted[1]]
            else:
                self._groups[-1].pieces.append(self._atom())
        if len(self._groups) > 1:
            raise PatternError("a '(' is not closed")
        return "".join(piece.text for piece in self._groups[0].pieces)

    def _take(self, syntax: str) -> re.Match[str] | None:
        match = re.compile(syntax, re.ASCII | re.DOTALL).match(self._pattern, self._position)
        if match:
            self._position = match.end()
        return match

    def _repeat(self, repeat: re.Match[str]) -> None:
        pieces = self._groups[-1].pieces
        if not pieces or pieces[-1].text == "|":
            raise PatternError(f"{repeat[1]!r} has nothing before it to repeat; '.*' matches anything")
        if self._take(_REPEAT):
            raise PatternError("two repeat signs in a row")
        piece = pieces[-1]
        if repeat[2]:
            least, most = int(repeat[2]), int(repeat[3] or repeat[2])
            piece.copies = piece.copies * most or 1
            if least > most or piece.copies > _MAX_REPEAT:
                raise PatternError(f"a repeat count is out of order or, with those inside it, above {_MAX_REPEAT}")
        if repeat[1] in ("*", "+") or repeat[1].endswith(",}"):
            self.nests_repeats |= piece.unbounded
            piece.unbounded = True
        piece.text = (piece.text if piece.repeatable else f"(?:{piece.text})") + repeat[1]
        piece.repeatable = False

    def _open_group(self, start: re.Match[str]) -> None:
        flags = (self._groups[-1].flags | set(start[1] or "")) - set(start[2] or "")
        if start[3] == ")":
            self._groups[-1].flags = flags
        elif len(self._groups) > MAX_PATTERN_DEPTH:
            raise PatternError(f"groups are nested deeper than the limit of {MAX_PATTERN_DEPTH}")
        else:
            self._groups.append(_Group(flags))

    def _close_group(self) -> None:
        if len(self._groups) == 1:
            raise PatternError("a ')' has no '('")
        pieces = self._groups.pop().pieces
        group = _Piece(
            f"(?:{''.join(piece.text for piece in pieces)})",
            unbounded=any(piece.unbounded for piece in pieces),
            copies=max((piece.copies for piece in pieces), default=1),
        )
        self._groups[-1].pieces.append(group)

    def _atom(self) -> _Piece:
        flags = self._groups[-1].flags
        if self._take(r"\|"):
            return _Piece("|")
        if self._take(r"\."):
            return _Piece("(?s:.)" if "s" in flags else ".")
        if self._take(r"\^"):
            return _Piece("(?m:^)" if "m" in flags else "^", repeatable=False)
        if self._take(r"\$"):
            return _Piece("(?m:$)" if "m" in flags else r"\Z", repeatable=False)
        if anchor := self._take(r"\\([AzbB])"):
            return _Piece(_ANCHORS[anchor[1]], repeatable=False)
        if bracket := self._take(r"\[(\^?)"):
            return self._cased(_spell(self._bracket_ranges(), negated=bool(bracket[1])))
        if (ranges := self._escaped_class()) is not None:
            return self._cased(_spell(ranges, negated=False))
        return self._cased(re.escape(chr(self._character())))

    def _cased(self, text: str) -> _Piece:
        return _Piece(f"(?i:{text})" if "i" in self._groups[-1].flags else text)

    def _bracket_ranges(self) -> Ranges:
        ranges: Ranges = []
        start = self._position
        while self._position == start or not self._take(r"\]"):
            if posix := self._take(r"\[:(\^?)(.*?):\]"):
                if posix[2] not in _POSIX_CLASSES:
                    raise PatternError("unknown [:class:]")
                ranges += self._signed(_pairs(_POSIX_CLASSES[posix[2]]), negated=bool(posix[1]))
            elif (escaped := self._escaped_class()) is not None:
                ranges += escaped
            else:
                first = self._character()
                last = self._character() if self._take(r"-(?=[^\]])") else first
                if last < first:
                    raise PatternError("a character range runs backwards")
                ranges.append((first, last))
        return ranges

    def _escaped_class(self) -> Ranges | None:
        if perl := self._take(r"\\([dswDSW])"):
            return self._signed(_pairs(_PERL_CLASSES[perl[1].lower()]), negated=perl[1].isupper())
        if named := self._take(r"\\([pP])(?:\{(\^?)([^}]*)\}|([^{]))"):
            return self._signed(_category(named[3] or named[4] or ""), negated=(named[1] == "P") != bool(named[2]))
        return None

    def _signed(self, ranges: Ranges, *, negated: bool) -> Ranges:
        if not negated:
            return ranges
        if "i" in self._groups[-1].flags:  # Cases are folded first, so that neither is left in the complement.
            letters = [chr(code) for first, last in ranges for code in range(first, min(last, 127) + 1)]
            ranges = ranges + [(ord(letter.swapcase()),) * 2 for letter in letters]
        gaps, following = [], 0
        for first, last in [*sorted(ranges), (sys.maxunicode + 1, sys.maxunicode + 1)]:
            if following < first:
                gaps.append((following, first - 1))
            following = max(following, last + 1)
        return gaps

    def _character(self) -> int:
        if plain := self._take(r"([^\\])|\\([\x00-/:-@\[-`{-\x7f])"):
            return ord(plain[1] or plain[2])
        if control := self._take(r"\\([afnrtv])"):
            return ord(_CONTROLS[control[1]])
        if number := self._take(_CODE):
            code = int(number[3], 8) if number[3] else int(number[1] or number[2], 16)
            if code <= sys.maxunicode:
                return code
            raise PatternError("a character code is past the end of Unicode")
        rest = self._pattern[self._position : self._position + 2]
        raise PatternError(f"RE2 has no escape {rest!r}" if rest else "a '[' is not closed")


def _pairs(ends: str) -> Ranges:
    return [(ord(first), ord(last)) for first, last in zip(ends[::2], ends[1::2], strict=True)]


def _spell(ranges: Ranges, *, negated: bool) -> str:
    if not ranges:
        return "(?s:.)" if negated else "(?!)"
    members = "".join("-".join(re.escape(chr(code)) for code in sorted(set(ends))) for ends in ranges)
    return f"[^{members}]" if negated else f"[{members}]"


def _category(name: str) -> Ranges:
    if name == "Any":
        return [(0, sys.maxunicode)]
    ranges = [(first, last) for category, first, last in _category_runs() if name in (category, category[0])]
    if not ranges:
        raise PatternError("unknown \\p class: general categories such as \\p{Lu} are supported, scripts are not")
    return ranges


@cache
def _category_runs() -> list[tuple[str, int, int]]:
    runs, first = [], 0
    for category, members in groupby(map(unicodedata.category, map(chr, range(sys.maxunicode + 1)))):
        length = len(list(members))
        runs.append((category, first, first + length - 1))
        first += length
    return runs
