import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from ..case import Span
from .base import MAX_SPANS

# A character with what may compose with it: combining marks, or Hangul vowels and finals.
_JOINING = "\u0300-\u036f\u1160-\u11ff\u1dc0-\u1dff\u20d0-\u20ff\u3099\u309a"
_CLUSTER = re.compile(f"(?s:.)[{_JOINING}]{{1,30}}")
_HAS_JOINING = re.compile(f"[{_JOINING}]")


def compose(text: str) -> str:
    if text.isascii() or not _HAS_JOINING.search(text):
        return text
    return _CLUSTER.sub(lambda cluster: unicodedata.normalize("NFC", cluster[0]), text)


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
        ends, shifts = self._shifts
        return offset + shifts[bisect_right(ends, offset) - 1]

    @cached_property
    def _shifts(self) -> tuple[list[int], list[int]]:
        """Where each cluster ends in the composed text, and the characters lost up to there."""
        ends, shifts = [0], [0]
        for cluster in _CLUSTER.finditer(self._stored):
            lost = len(cluster[0]) - len(unicodedata.normalize("NFC", cluster[0]))
            shifts.append(shifts[-1] + lost)
            ends.append(cluster.end() - shifts[-1])
        return ends, shifts
