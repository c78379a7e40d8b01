"""A text as a person would read it, with the way back to the offsets of the stored text."""

import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import islice
from operator import itemgetter

from ..case import MAX_SPANS, Span

Range = tuple[int, int]
Edit = tuple[int, int, str]
"""A start, an end, and what is read in place of the text between them."""

# A character with what may compose with it: combining marks, or Hangul vowels and finals.
_JOINING = "\u0300-\u036f\u1160-\u11ff\u1dc0-\u1dff\u20d0-\u20ff\u3099\u309a"
_MARKS = f"[{_JOINING}]{{1,30}}"
_CLUSTER = re.compile(f"(?s:.){_MARKS}")
# Hangul syllables with only ASCII between them compose together as they would one by one.
_STRETCH = re.compile(f"(?s:.){_MARKS}(?:[ -~]*+[\u1100-\u1112]{_MARKS})*+")
_HAS_JOINING = re.compile(f"[{_JOINING}]")

_CODE = r"""(?:u[0-9a-fA-F]{4}|["'\\/bfnrt])"""
# A string where JSON, or a dict that Python printed, has one. The text may be cut off inside it.
_STRING = re.compile(
    r"""(?:\A|[\[{]|(?:(?<=["'\d\]}])|(?<=true|null|True|None)|(?<=[Ff]alse))\s*+[,:])\s*+"""
    rf"""("(?:[^"\\]++|\\{_CODE})*+(?:"|\\?\w{{0,4}}\Z)|'(?:[^'\\\n]++|\\{_CODE})*+')"""
)
_ESCAPE = re.compile(rf"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\{_CODE}")
# JSON inside a JSON string, such as a tool call's arguments, has its backslashes doubled.
_HOLDS_JSON = re.compile(r'[\[{](?:\s|\\+n)*+\\+"')
_NESTED_ESCAPE = re.compile(rf"\\++u[dD][89abAB]\w\w\\++u[dD][c-fC-F]\w\w|\\++{_CODE}?")
_BACKSLASHES = re.compile(r"\\+")
# Stars that follow a letter or digit hide a part of it, as in jo**@acme.com, or multiply.
_EMPHASIS = re.compile(
    r"([*_~`](?<![*_~`A-Za-z0-9].)[*_~`]{0,3}+)(?=\S)[^*_~`\n]{1,200}+(?<=\S)([*_~`]{1,4}+)"
)
_INVISIBLE = re.compile("[\xad\u200b-\u200f\u2060\ufeff]+")
# Full-width and half-width forms, ligatures, and circled or mathematical letters. A half-width
# kana has its voicing mark after it.
_STYLED = re.compile(
    "[\uff01-\uff9d\uffe0-\uffe6\ufb00-\ufb06\u24b6-\u24e9\u210e\U0001d400-\U0001d7ff]"
    "[\uff9e\uff9f]?"
)


class Reading:
    def __init__(self, text: str) -> None:
        self.text = text

    def span(self, start: int, end: int) -> Span:
        """The part of the stored text that `text[start:end]` came from."""
        return Span(start, end)

    def spans(self, ranges: Iterable[Range]) -> list[Span]:
        filled = (pair for pair in ranges if pair[1] > pair[0])
        return [self.span(*pair) for pair in islice(filled, MAX_SPANS)]

    def edited(self, edits: Iterable[Edit]) -> "Reading":
        listed = list(edits)
        if not listed:
            return self
        pieces: list[str] = []
        copied = 0
        for start, end, replacement in listed:
            pieces += self.text[copied:start], replacement
            copied = end
        return _Edited("".join(pieces) + self.text[copied:], self, lambda: listed)

    def rendered(self) -> "Reading":
        """Without what a reader is not shown: Markdown's emphasis and invisible characters."""
        seen = self
        if not self.text.isascii():
            seen = self.edited((*each.span(), "") for each in _INVISIBLE.finditer(self.text))
        if not _has_marks(seen.text):
            return seen
        pairs = (each for each in _EMPHASIS.finditer(seen.text) if each[1][0] in each[2])
        return seen.edited((*each.span(side), "") for each in pairs for side in (1, 2))

    def unstyled(self) -> "Reading":
        """With the ordinary character in place of each full-width or otherwise styled one."""
        styled = _STYLED.finditer(self.text)
        return self.edited((*f.span(), unicodedata.normalize("NFKC", f[0])) for f in styled)

    def composed(self) -> "Reading":
        text = compose(self.text)
        if text is self.text:
            return self
        return _Edited(text, self, self._clusters)

    def _clusters(self) -> Iterator[Edit]:
        return ((*each.span(), _composed(each[0])) for each in _CLUSTER.finditer(self.text))


class _Edited(Reading):
    def __init__(self, text: str, source: Reading, edits: Callable[[], Iterable[Edit]]) -> None:
        super().__init__(text)
        self._source, self._edits = source, edits

    def span(self, start: int, end: int) -> Span:
        return self._source.span(self._origin(start)[0], self._origin(end - 1)[1])

    def _origin(self, offset: int) -> Range:
        """Where one character came from."""
        index = bisect_right(self._places, offset, key=itemgetter(0)) - 1
        if index >= 0:
            _start, end, origin = self._places[index]
            if offset < end:
                return origin
            offset += origin[1] - end
        return offset, offset + 1

    @cached_property
    def _places(self) -> list[tuple[int, int, Range]]:
        """Each replacement's start and end in this text, and the range that it replaced."""
        places, shift = [], 0
        for start, end, replacement in self._edits():
            places.append((start + shift, start + shift + len(replacement), (start, end)))
            shift += len(replacement) - (end - start)
        return places


@lru_cache(maxsize=4)  # Each check of a case reads the same texts.
def read(stored: str) -> Reading:
    """With JSON's escapes decoded, and Hangul and accents composed.

    Unlike a judge's quote, a check may be about a dash or a line break, so nothing else is folded.
    """
    return Reading(stored).edited(_escapes(stored)).composed()


def search(stored: str, ranges_in: Callable[[str], list[Range]]) -> list[Span] | None:
    """Where something is found in the text as it reads, or else as it is stored. None if nowhere.

    The stored text serves a pattern that is about the JSON itself. There, a match may not begin
    inside an escape, as `nice` would in `\\nice`.
    """
    reading = read(stored)
    if ranges := ranges_in(reading.text):
        return reading.spans(ranges)
    if not (escapes := list(_escapes(stored))):
        return None
    reading = Reading(stored).composed()
    if not (ranges := ranges_in(reading.text)):
        return None
    inside = {offset for start, end, _text in escapes for offset in range(start + 1, end)}
    ranges = [pair for pair in ranges if reading.span(*pair).start not in inside]
    return reading.spans(ranges) if ranges else None


@lru_cache(maxsize=1)
def may_hide_text(stored: str) -> bool:
    """Whether it is worth reading `rendered` too."""
    is_odd = not stored.isascii() and _INVISIBLE.search(stored)
    return bool(is_odd or _has_marks(stored) or "\\u" in stored)


@lru_cache(maxsize=1)
def may_be_styled(stored: str) -> bool:
    """Whether it is worth reading `unstyled` too."""
    return "\\u" in stored or (not stored.isascii() and bool(_STYLED.search(stored)))


def _has_marks(text: str) -> bool:
    return "*" in text or "_" in text or "~" in text or "`" in text


def read_literal(literal: str) -> Reading:
    """The value of a JSON string, which is given with its quotation marks."""
    inner = ((*found.span(), _unescaped(found[0])) for found in _ESCAPE.finditer(literal))
    return Reading(literal).edited([(0, 1, ""), *inner, (len(literal) - 1, len(literal), "")])


def compose(text: str) -> str:
    if text.isascii() or not _HAS_JOINING.search(text):
        return text
    return _STRETCH.sub(lambda stretch: unicodedata.normalize("NFC", stretch[0]), text)


def _escapes(text: str) -> Iterator[Edit]:
    if "\\" not in text:
        return
    for string in _STRING.finditer(text):
        escape = _NESTED_ESCAPE if _HOLDS_JSON.search(string[1]) else _ESCAPE
        for found in escape.finditer(text, *string.span(1)):
            yield found.start(), found.end(), _unescaped(found[0])


@lru_cache(maxsize=4096)
def _unescaped(escape: str) -> str:
    try:
        return json.loads('"' + _BACKSLASHES.sub(r"\\", escape) + '"')
    except ValueError:
        return escape[-1]


@lru_cache(maxsize=4096)
def _composed(cluster: str) -> str:
    return unicodedata.normalize("NFC", cluster)
