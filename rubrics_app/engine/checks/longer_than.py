import re
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Literal

from pydantic import Field, Tag

from ..case import Case
from ..stored_messages import stored_message, translated
from ..translation import gettext as _
from ..translation import gettext_noop
from .base import GIVEN_OR_COLUMN, BaseCheck, Column, Control, Found
from .composed import read

Limit = Annotated[int, Field(ge=0, le=999_999_999)]

_UNITS = {
    "characters": gettext_noop("characters"),
    "words": gettext_noop("words"),
    "sentences": gettext_noop("sentences"),
    "lines": gettext_noop("lines"),
}
_AMOUNT = r"(?:\d[\d,]*|one|two|three|four|five|six|seven|eight|nine|ten)"
_LINE = re.compile(r"\S[^\r\n]*")
# Markdown's list numbers and fences are matched so as to be passed over.
_TOKEN = re.compile(r'(?m:^[ \t>]*+(?:\d{1,3}[.)](?= +\S)|```\w*$|[-*] \[x\]))|([^\s—|"]+)')
_HAS_WORD = re.compile(r"[^\W_]")
# Spreadsheets write 3 as 3.0, and 1500 as 1,500.
_WHOLE_NUMBER = re.compile(r"(\d{1,9}|\d{1,3}(?:,\d{3}){1,2})(?:\.0+)?")


class LongerThan(BaseCheck):
    """True when the output, without its outer whitespace, exceeds the limit."""

    label = gettext_noop("the output is longer than a limit")
    in_words = (
        r"\b(?:(?:longer|more|fewer|less|shorter) than|exceeds?|over|under"
        rf"|at most|at least|within) {_AMOUNT} (?:characters?|words?|sentences?|lines?)(?: long)?$"
        rf"|\b{_AMOUNT} (?:characters|words|sentences|lines) or (?:fewer|less|more)$"
        r"|(?:\d+|한|두|세|네|다섯) ?(?:자|글자|단어|문장|줄)(?:을|를|보다|이)? ?"
        r"(?:넘|초과|이내|이하|이상|길)\w*$"
    )
    reads = "each_reply"

    check: Literal["longer_than"]
    limit: Annotated[
        Annotated[Limit, Tag("<given>")] | Annotated[Column, Tag("<column>")],
        GIVEN_OR_COLUMN,
        Control("integer", gettext_noop("Limit"), per_case=True),
    ]
    unit: Annotated[
        Literal["characters", "words", "sentences", "lines"],
        Control("choice", gettext_noop("Counted in"), choices=_UNITS),
    ] = "characters"

    def parameter(self, case: Case) -> int | None:
        return self.limit.read(case, _parse_limit) if isinstance(self.limit, Column) else self.limit

    def find(self, case: Case, sees: list[str]) -> Found | None:
        limit = self.parameter(case)
        if limit is None:
            return None
        output = read(case.output)
        text = output.text.rstrip()
        start = self._start_of_excess(text, limit)
        if start >= len(text):
            return Found(False, [])
        note = self._sentence(limit) if isinstance(self.limit, Column) else ""
        return Found(True, output.spans([(start, len(text))]), note)

    def sentence(self) -> str:
        limit = self.limit
        shown = f"`{limit.column}`" if isinstance(limit, Column) else limit
        return translated(self._sentence(shown))

    def explain_match(self, note: str) -> str:
        """The note is the description, with this case's limit in it."""
        return self.with_path(note)

    def implies(self, other: BaseCheck) -> bool:
        match self.limit, other:
            case int(high), LongerThan(limit=int(low), unit=self.unit, path=self.path):
                return high >= low
        return False

    def _sentence(self, limit: int | str) -> str:
        if limit == 1:
            return stored_message(f"over_one_{self.unit.removesuffix('s')}")
        return stored_message(f"over_{self.unit}", limit=limit)

    def _start_of_excess(self, text: str, limit: int) -> int:
        """At or past the end of the text when there is no excess."""
        if self.unit == "characters":
            return len(text) - len(text.lstrip()) + limit
        if self.unit == "words":
            spaced = len(text.split(maxsplit=limit))
            joined = sum(text.count(mark) for mark in '—|"' if spaced <= limit and mark in text)
            if spaced + joined <= limit:
                return len(text)
        return next(islice(self._starts(text), limit, None), len(text))

    def _starts(self, text: str) -> Iterator[int]:
        if self.unit == "lines":
            return (line.start() for line in _LINE.finditer(text))
        if self.unit == "words":
            tokens = _TOKEN.finditer(text)
            return (token.start() for token in tokens if token[1] and _HAS_WORD.search(token[1]))
        from .sentences import sentence_starts

        return sentence_starts(text)


def _parse_limit(cell: str) -> int:
    if number := _WHOLE_NUMBER.fullmatch(cell):
        return int(number[1].replace(",", ""))
    raise ValueError(_("The limit must be a whole number, not “%(text)s”.") % {"text": cell[:40]})
