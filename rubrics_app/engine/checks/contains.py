import ast
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice
from typing import Annotated, Literal

import orjson
from pydantic import Field, StringConstraints, Tag

from ..case import Case
from ..translation import gettext as _
from ..translation import gettext_noop
from .base import (
    GIVEN_OR_COLUMN,
    HOLDS,
    HOLDS_IN_KOREAN,
    MAX_SPANS,
    QUOTED,
    BaseCheck,
    Column,
    Control,
    Found,
    IgnoreCase,
    Tip,
    listed,
)
from .composed import Range, compose, may_be_styled, may_hide_text, read, search
from .words import word_end, word_start

MAX_PHRASES = 5_000
MAX_PHRASE_LENGTH = 1_000

Phrase = Annotated[str, StringConstraints(min_length=1, max_length=MAX_PHRASE_LENGTH)]
Phrases = Annotated[list[Phrase], Field(min_length=1, max_length=MAX_PHRASES)]

# What else each plain character of a phrase stands for. A dash stands only for itself.
_LOOSE = {" ": r"\s+", "'": "['‘’]", '"': '["“”]'}
_LOOSE_MARK = re.compile(r"""((?<=\S) (?=\S)|['"])""")
_IN_QUOTES = re.compile(r"""["“'‘].+["”'’]""")
# Lower case only, since “Sure, here” is the start of a sentence.
_SEVERAL = re.compile(r"[a-z가-힣]+(?:, ?[a-z가-힣]+)+,?")
_LIST_START = re.compile(r"""\[\s*(?:["'\]\[{]|-?\d)""")
# One phrase of a cell: in quotation marks, or else up to a separator. A comma inside a number
# is none, nor is a semicolon that ends a phrase such as `&nbsp;`.
_CELL_PHRASE = re.compile(
    r"""(?:"((?:[^"]|"")++)"|“([^“”]++)”|'((?:[^']|\b'\b)++)'|‘((?:[^‘’]|\b’\b)++)’)"""
    r"(?=[ \t\r]*+(?:[,，、;；\n]|\Z))"
    r"|((?:[^,，、;；\s]|;(?=\s*+(?:,|\Z)))"
    r"(?:[^,，、;；\n]|(?<=\d),(?=\d{3})|;(?=[ \t\r]*+(?:[,\n]|\Z)))*+)"
)
_IN_BRACKETS = re.compile(r"\[([^\[\]]+)\]")


class Contains(BaseCheck):
    """True when the output holds one of the phrases."""

    label = gettext_noop("the output contains a phrase")
    in_words = (
        rf"{HOLDS} (?:(?:any of |one of )?the (?:word|phrase|string|term)s? \w+$"
        rf"|(?:(?:any of |one of )?the (?:word|phrase|string|term)s? )?"
        rf"{QUOTED}(?:,? (?:or )?{QUOTED})*$"
        r"|(?:an? |any )?(?:commas?|semicolons?|exclamation (?:mark|point)s?|em[- ]dash(?:es)?)$)"
        rf"|(?:{QUOTED}(?:이?라는 (?:단어|말|문구|표현))?|쉼표|느낌표){HOLDS_IN_KOREAN}"
    )
    reads = "any_turn"

    check: Literal["contains"]
    any_of: Annotated[
        Annotated[Phrases, Tag("<given>")] | Annotated[Column, Tag("<column>")],
        GIVEN_OR_COLUMN,
        Control("lines", gettext_noop("Phrases"), gettext_noop("One on each line."), per_case=True),
    ]
    ignore_case: IgnoreCase = False
    whole_words: Annotated[bool, Control("tick", gettext_noop("Whole words only"))] = False

    def parameter(self, case: Case) -> list[str] | None:
        if not isinstance(self.any_of, Column):
            return self.any_of
        cell = case.fields.get(self.any_of.column)
        if isinstance(cell, list):
            return [phrase for phrase in cell if phrase.strip()]
        return self.any_of.read(case, _parse_phrases)

    def find(self, case: Case, sees: list[str]) -> Found | None:
        sought = self._given or self._prepare(self.parameter(case) or [])
        if not sought:
            return None
        spans = search(case.output, lambda text: self._ranges(text, sought))
        if spans is None and may_hide_text(case.output):
            shown = read(case.output).rendered()
            spans = shown.spans(self._ranges(shown.text, sought)) or None
        if spans is None and may_be_styled(case.output):
            # A phrase of punctuation alone may be there to tell one width from the other.
            worded = [pair for pair in sought if any(map(str.isalnum, pair[0]))]
            plain = read(case.output).rendered().unstyled()
            spans = plain.spans(self._ranges(plain.text, worded)) or None
        return Found(spans is not None, spans or [])

    def sentence(self) -> str:
        if isinstance(self.any_of, Column):
            sentence = _("The output holds one of the phrases in the column `%(column)s`.")
            sentence %= {"column": self.any_of.column}
        elif len(self.any_of) == 1:
            sentence = _("The output holds %(phrase)s.") % {"phrase": listed(self.any_of)}
        else:
            sentence = _("The output holds one of %(phrases)s.") % {"phrases": listed(self.any_of)}
        if self.whole_words:
            sentence += " " + _("Only whole words count.")
        return sentence + " " + _("Case is ignored.") if self.ignore_case else sentence

    def lint(self) -> Iterator[Tip]:
        phrases = [] if isinstance(self.any_of, Column) else self.any_of
        if odd := [
            each for each in phrases if _IN_QUOTES.fullmatch(each) or _SEVERAL.fullmatch(each)
        ]:
            yield (
                "punctuated-phrase",
                _("Commas and quotation marks are sought as part of the phrase in %(phrases)s.")
                % {"phrases": listed(odd, most=3)},
                _("Give each phrase by itself, without them."),
            )
        if odd := [each for each in phrases if each.startswith(" ") != each.endswith(" ")]:
            yield (
                "spaced-phrase",
                _("The space at one end is sought as part of the phrase in %(phrases)s.")
                % {"phrases": listed(odd, most=3)},
                _("Remove it, and use `whole_words` to leave out parts of other words."),
            )

    def implies(self, other: BaseCheck) -> bool:
        match self.any_of, other:
            case list(few), Contains(any_of=list(many)) as wide:
                alike = (self.ignore_case, self.whole_words) == (wide.ignore_case, wide.whole_words)
                return alike and self.path == wide.path and set(few) <= set(many)
        return False

    def _ranges(self, text: str, sought: list[tuple[str, str]]) -> list[Range]:
        text = _lower(text) if self.ignore_case else text
        ranges = [
            match.span()
            for phrase, piece in sought
            if piece in text
            for match in islice(_pattern(phrase, self.whole_words).finditer(text), MAX_SPANS)
        ]
        return list(_longest_first(ranges)) if ranges else []

    @cached_property
    def _given(self) -> list[tuple[str, str]]:
        return [] if isinstance(self.any_of, Column) else self._prepare(self.any_of)

    def _prepare(self, phrases: list[str]) -> list[tuple[str, str]]:
        """Each phrase with its longest exact piece, which rules most outputs out cheaply."""
        # A line break at the end comes from pasting, or from YAML's `|`.
        phrases = [phrase.rstrip("\r\n") if phrase.strip() else phrase for phrase in phrases]
        ready = (_lower(text) if self.ignore_case else text for text in map(compose, phrases))
        return [(phrase, max(_LOOSE_MARK.split(phrase)[::2], key=len)) for phrase in ready]


def _lower(text: str) -> str:
    """Lower case, with every offset unchanged: `İ` alone would grow."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


@lru_cache(maxsize=2 * MAX_PHRASES)
def _pattern(phrase: str, whole_words: bool) -> re.Pattern[str]:
    opening, *pieces = _LOOSE_MARK.split(phrase)
    rest = "".join(re.escape(p) if index % 2 else _LOOSE[p] for index, p in enumerate(pieces))
    if whole_words:
        rest = word_start(opening) + rest + word_end(phrase)
    return re.compile(re.escape(opening) + rest)


def _longest_first(ranges: list[Range]) -> Iterator[Range]:
    reached = 0
    for start, end in sorted(ranges, key=lambda pair: (pair[0], -pair[1])):
        if end > reached:
            reached = end
            yield start, end


def _parse_phrases(cell: str) -> list[str]:
    if _LIST_START.match(cell):
        phrases = [phrase for phrase in parse_list(cell) if phrase.strip()]
    elif inner := _IN_BRACKETS.fullmatch(cell):
        phrases = _bracketed(inner[1].strip(), cell)
    else:
        phrases = list(map(_unquoted, _CELL_PHRASE.finditer(cell))) or [cell]
    if len(phrases) > MAX_PHRASES or any(len(phrase) > MAX_PHRASE_LENGTH for phrase in phrases):
        raise ValueError(
            _("Give at most %(count)s phrases, each of at most %(length)s characters.")
            % {"count": MAX_PHRASES, "length": MAX_PHRASE_LENGTH}
        )
    return phrases


def _bracketed(inner: str, cell: str) -> list[str]:
    """A list as a rubric file has it, `[one, two]`, or a placeholder such as `[NAME]`."""
    if len(phrases := list(map(_unquoted, _CELL_PHRASE.finditer(inner)))) > 1:
        return phrases
    if inner.isupper():
        return [cell]
    message = _('Write ["%(phrase)s"] for a list, or "[%(phrase)s]" to seek the brackets too.')
    raise ValueError(message % {"phrase": inner[:60]})


def _unquoted(found: re.Match[str]) -> str:
    *quoted, bare = found.groups()
    if not bare:
        return next(filter(None, quoted)).replace('""', '"')
    if bare[0] in '"“' and len(found.string) > 1 and not re.search('["”]', bare[1:]):
        raise ValueError(_('Give a list of phrases, such as ["one", "two"].'))
    return bare.strip()


def parse_list(cell: str) -> list[str]:
    """A JSON list, or a list as pandas writes it into a CSV file."""
    problem = ValueError(_('Give a list of phrases, such as ["one", "two"].'))
    try:
        try:
            items = orjson.loads(cell)
        except orjson.JSONDecodeError:
            items = ast.literal_eval(cell)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError) as error:
        raise problem from error
    if not isinstance(items, list) or not all(type(item) in (str, int, float) for item in items):
        raise problem
    return [str(item) for item in items]
