import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import accumulate, islice

from ..case import Span
from .base import MAX_SPANS

# A character with what may compose with it: combining marks, or Hangul vowels and finals.
_JOINING = "\u0300-\u036f\u1160-\u11ff\u1dc0-\u1dff\u20d0-\u20ff\u3099\u309a"
_MARKS = f"[{_JOINING}]{{1,30}}"
_CLUSTER = re.compile(f"((?s:.){_MARKS})")
# Hangul syllables with only ASCII between them compose together as they would one by one.
_STRETCH = re.compile(f"(?s:.){_MARKS}(?:[ -~]*+[\u1100-\u1112]{_MARKS})*+")
_HAS_JOINING = re.compile(f"[{_JOINING}]")


def compose(text: str) -> str:
    if text.isascii() or not _HAS_JOINING.search(text):
        return text
    return _STRETCH.sub(lambda stretch: unicodedata.normalize("NFC", stretch[0]), text)


@lru_cache(maxsize=4096)
def _composed_length(cluster: str) -> int:
    return len(unicodedata.normalize("NFC", cluster))


class Composed:
    """A text with its Hangul and accents composed, and a way back to the stored offsets.

    Unlike a judge's quote, a check may be about a dash or a line break, so nothing else is folded.
    """

    def __init__(self, stored: str) -> None:
        self._stored = stored
        self.text = compose(stored)

    def spans(self, ranges: Iterable[tuple[int, int]]) -> list[Span]:
        filled = ((start, end) for start, end in ranges if end > start)
        return [Span(*map(self._stored_offset, pair)) for pair in islice(filled, MAX_SPANS)]

    def _stored_offset(self, offset: int) -> int:
        if self.text is self._stored:
            return offset
        composed, stored = self._edges
        index = bisect_right(composed, offset) - 1
        return stored[index] + offset - composed[index]

    @cached_property
    def _edges(self) -> tuple[list[int], list[int]]:
        """Where each cluster starts and ends, in the composed text and in the stored one."""
        pieces = _CLUSTER.split(self._stored)
        lengths = list(map(len, pieces))
        stored = list(accumulate(lengths, initial=0))
        lengths[1::2] = map(_composed_length, pieces[1::2])
        return list(accumulate(lengths, initial=0)), stored
