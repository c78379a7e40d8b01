import re
from collections.abc import Iterator

from sentencex import get_sentence_boundaries

from ..case import well_formed

# A line ends a sentence, unless the next goes on in lower case, as wrapped text does.
_PASSAGE = re.compile(r"\S[^\n]*(?:\n(?=[a-z](?![.)]))[^\n]*)*")
_LIST_MARK = re.compile(r"(?:#+ +)?\**(?:\d{1,3}|[a-z])[.)]\**[ \t]+(?=\S)")
_HAS_WORD = re.compile(r"[^\W_]")
# Korean is often typed with no space after the full stop.
_KOREAN_END = re.compile(r"[다요까죠][.!?]+(?=[가-힣])(?!라고|라는|고 |하고 )")
# Marks that end no sentence: in the date 2026. 3. 4.에, and in "못 가요."라고.
_INNER_MARKS = re.compile(
    r"\d{4}\. ?\d\d?\. ?\d\d?(?:\.(?=[가-힣(~]| (?:입니다|부터|까지|~|\()))?"
    r"|[.!?][\"”’'](?= ?(?:이?라[고는며]|하고 )|[고며])"
)
_NO_MARKS = str.maketrans(".!?", "___")
# The segmenter is quadratic in the quotation marks of one call.
_WINDOW = 4_000


def sentence_starts(text: str) -> Iterator[int]:
    text = _INNER_MARKS.sub(lambda found: found[0].translate(_NO_MARKS), text)
    for passage in _PASSAGE.finditer(text):
        mark = _LIST_MARK.match(passage[0])
        body = passage.start() + (len(mark[0]) if mark else 0)
        for start in _starts_within(text, body, passage.end()):
            yield passage.start() if start == body else start


def _starts_within(text: str, position: int, end: int) -> Iterator[int]:
    last = -1
    while position < end:
        stop = min(end, position + _WINDOW)
        starts = [position + start for start in _segment(well_formed(text[position:stop]))]
        # A window that opens inside a sentence does not begin another.
        yield from starts[1:] if last >= 0 else starts
        last = starts[-1] if starts else last
        position = last if stop < end and last > position else stop


def _segment(text: str) -> Iterator[int]:
    for sentence in get_sentence_boundaries("en", text):
        words, start = sentence["text"], sentence["start_index"]
        if _HAS_WORD.search(words):
            yield start + len(words) - len(words.lstrip())
            yield from (start + found.end() for found in _KOREAN_END.finditer(words))
