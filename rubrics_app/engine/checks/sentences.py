import re
from collections.abc import Iterator

from sentencex import get_sentence_boundaries

from ..case import well_formed

# A line ends a sentence, unless the next goes on in lower case, as wrapped text does.
_PASSAGE = re.compile(r"\S[^\n]*(?:\n(?=[a-z](?![.)]))[^\n]*)*")
_LIST_MARK = re.compile(r"(?:#+ +)?\**(?:\d{1,3}|[a-z])[.)]\**[ \t]+(?=\S)")
_HAS_WORD = re.compile(r"[^\W_]")
# Korean is often typed with no space after the full stop, or with ~ or an emoji in its place.
_KOREAN_END = re.compile(
    r"(?:[다요까죠][.!?]+|[가-힣]~+ +|(?:니다|니까|[요용죠])"
    r"(?:[~～^ㅎㅋㅠ♡♥☀-➿\ufe0f\U0001f300-\U0001faff]+ *+"
    r"| [☀-➿\U0001f300-\U0001faff]\ufe0f? ++))(?=[가-힣])(?!라고|라는|고 |하고 )"
)
# Marks that end no sentence: in the dates 2026. 3. 4.에 and 3. 4.부터, and in an abbreviation.
_INNER_MARKS = re.compile(
    r"(?=[\d.!?])(?:(?<!\d)(?:\d{4}\. ?\d\d?\. ?\d\d?|\d\d?\. \d\d?(?=\.))"
    r"(?:\.(?=[가-힣(~]| (?:입니다|부터|까지|~|\()))?"
    r"|(?P<if_abbreviated>\.)(?= +[a-z\d(\[])"
    r"""|[.!?]["”’')](?= ?(?:이?라[고는며]|하고 )|[고며]|[은는이가을를와과도의에로] ))"""
)
_ABBREVIATION = re.compile(
    r"\b(?:[b-df-hj-np-tv-xz]{2,4}|Eq|al|approx|ave|dept|doz|eq|est|etc|excl|fig|gal|inc|incl|max"
    r"|min|misc|mo|oz|sec|vol|yrs?)\Z"
)
_LONGEST_ABBREVIATION = 6
_QUOTATION = re.compile(
    r"""(?<!\w)(?:"[^"\n]{1,400}+"|“[^“”\n]{1,400}+”|‘[^‘’\n]{1,400}+’|'(?!\d)[^'\n]{1,400}+')"""
    r"|\([^()\n]{1,400}+\)"
)
_GOES_ON = re.compile(r"(?<!,.)(?:,? [a-z]|[가-힣]| (?:이?라[고는며]|하고 ))")
# A source in brackets after the full stop belongs to the sentence before it.
_BRACKETED = r"(?:[ \t]*+[\[(【](?:[^\[\]()【】.!?\n]|\.(?=\w| \d)){1,100}+[\])】]\.?)++"
_CITATIONS = re.compile(
    rf"(?<=[.!?])(?:{_BRACKETED}(?![가-힣(:]| [a-z])|\s++{_BRACKETED}(?=\s*\Z))"
)
# The segmenter ends no sentence between these, though a whole answer may stand in them.
_ENCLOSING = "\"'“”‘’«»「」『』()[]{}`*"
_ANY_ENCLOSING = re.compile(f"[{re.escape(_ENCLOSING)}]")
_NO_MARKS = str.maketrans(".!?", "___")
# The segmenter is quadratic in the quotation marks of one call.
_WINDOW = 4_000


def sentence_starts(text: str) -> Iterator[int]:
    text = _INNER_MARKS.sub(_without_inner_marks, text)
    if any(mark in text for mark in "[(【"):
        text = _CITATIONS.sub(lambda found: re.sub(".", " ", found[0]), text)
    if any(mark in text for mark in "\"“‘'("):
        text = _QUOTATION.sub(_as_part_of_a_sentence, text)
    bare = _ANY_ENCLOSING.sub(" ", text)
    for passage in _PASSAGE.finditer(text):
        mark = _LIST_MARK.match(passage[0])
        body = passage.start() + (len(mark[0]) if mark else 0)
        for index, start in enumerate(_starts_within(bare, body, passage.end())):
            while start > body and text[start - 1] in _ENCLOSING:
                start -= 1
            yield start if index else passage.start()


def _without_inner_marks(found: re.Match[str]) -> str:
    before = max(0, found.start() - _LONGEST_ABBREVIATION), found.start()
    if found["if_abbreviated"] and not _ABBREVIATION.search(found.string, *before):
        return found[0]
    return found[0].translate(_NO_MARKS)


def _as_part_of_a_sentence(quotation: re.Match[str]) -> str:
    """Where the sentence goes on after a quotation, the marks inside it end nothing."""
    goes_on = _GOES_ON.match(quotation.string, quotation.end())
    return quotation[0].translate(_NO_MARKS) if goes_on else quotation[0]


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
            if not words.isascii():
                yield from (start + found.end() for found in _KOREAN_END.finditer(words))
