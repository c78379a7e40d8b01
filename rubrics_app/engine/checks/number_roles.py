"""Digits that are no amounts: labels, and the months, times and ranks that words can give."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from .composed import Range
from .number_words import KOREAN_MEASURE, MEASURE, ordinals

_SOURCES = (
    *("passage", "doc(?:ument)?", "source", "context", "chunk", "ref(?:erence)?", "step"),
    *("question", "문서", "출처", "자료", "지문"),
)
_SOURCE = f"(?:{'|'.join(_SOURCES)})"
_SEVERAL = r"\d\d?(?:(?:, ?|[-–])\d\d?(?=[,.:;)\]]| and ))*(?:,? (?:and|&) \d)?(?![.,]?\d)"
# A citation, a step's number, and the minutes of a full hour. A JSON list is no citation.
_LABEL = re.compile(
    rf"""(?<!["=:] )(?<![":=\[])(?!\A\[[\d, ]*\]\s*\Z)\[\^?{_SEVERAL}\]|【[^【】]{{1,40}}】"""
    rf"|(?<![a-z]){_SOURCE}(?:[ _#-]{{0,2}}|(?<=passage)s |(?<=step)s ){_SEVERAL}(?![%가-힣])"
    r"|\b\d\d?단계[:.]|(?<=\d:)00(?!\d)",
    re.IGNORECASE,
)
# In lower case, every label has one of these, which are much quicker to look for.
_SIGN_OF_A_LABEL = re.compile(
    r"\[\^?\d|【|단계|:00|" + "|".join(rf"{source}s?[ _#-]{{0,2}}\d" for source in _SOURCES)
)
_END_OF_A_MARK = re.compile(r"\d{0,3}[.)]")
# It only looks like a label in “[90] days”, “$[90]” and “send the document 30 days before”.
# A capital or, in Korean, a space begins the cited passage instead.
_AMOUNT = re.compile(
    r"(?<=[$€£₩][\[【])|(?<=[$€£₩])"
    rf"|[1-9]\d*+(?:[-–~]\d++)?[\]】]?(?: ?%|{MEASURE}|(?! )(?:{KOREAN_MEASURE.pattern}))"
)
_LINE_MARK = re.compile(r"^[ \t>#*(-]{0,20}+(\d{1,3})[.)](?=\**(?:\s+\S|[가-힣]))", re.MULTILINE)
_WRAPPED = re.compile(r"[a-z가-힣,] ?\r?\n\Z")
_REACH = 50
_INLINE_MARK = re.compile(r"(?<![^\s(])(\d\d?)\)|(?<=[:;.!?] )(\d\d?)\.(?= \w)")
_NAME = re.compile(r"(?<![A-Za-z])(?:([A-Za-z]+)|([A-Z]{2,})-)(\d\d?)(?![.,]?\d)")
_CURRENCIES = {"usd", "eur", "gbp", "krw", "jpy", "cny", "cad", "aud", "inr", "rs", "x"}
_MONTHS = (
    *("Jan(?:uary)?", "Feb(?:ruary)?", "Mar(?:ch)?", "Apr(?:il)?", "May", "June?", "July?"),
    *("Aug(?:ust)?", "Sep(?:t|tember)?", "Oct(?:ober)?", "Nov(?:ember)?", "Dec(?:ember)?"),
)
# Here and below, a look at the first character spares most places the trying of each choice.
_MONTH_NAME = re.compile(rf"(?=[ADFJMNOS])\b(?:{'|'.join(f'({month})' for month in _MONTHS)})\b")
# Beside a day or a year, where “may” and “march” are no verbs.
_DATED_MONTH = re.compile(
    rf"(?:(?<=\d )|(?<=\d(?:st|nd|rd|th) )|(?<=\d(?:st|nd|rd|th) of )|\b(?=[a-z]+\.? \d))"
    rf"{_MONTH_NAME.pattern}",
    re.IGNORECASE,
)
_SHORT_DATE = re.compile(r"(?<![\d/])(\d\d?)/(\d\d?)(?![\d/])")
_MONTH_NUMBER = re.compile(
    r"(?=\d)(?:(?<!\d)\d\d?(?=월)|(?:(?<=\d{4}[-./])|(?<=\d{4}\. ))\d\d?(?=[-./] ?\d)"
    r"|(?<![\d.])\d\d?(?=([-./])\d\d?\1\d{2,4})|(?<=\d[-./])\d\d?(?=[-./]\d{4}))"
)
_TIME = re.compile(
    r"(?:(?P<korean>오전|오후|아침|새벽|저녁|밤|낮) ?)?(?<![\d.:])(?P<hour>[012]?\d)"
    r"(?:(?::|\.(?=\d\d ?[ap]\.?m\b))(?P<minute>[0-5]?\d)(?!\d)"
    r"|시(?!간)(?: ?(?P<korean_minute>[0-5]?\d)분| (?P<half>반))?|(?= ?[ap]\.?m\b))"
    r"(?: ?(?P<english>[ap])\.?m\b)?",
    re.IGNORECASE,
)
# Each of these opens with a digit, to which `re` skips quickly.
_MAY_BE_A_MONTH = re.compile(r"\d(?:월|[-./] ?\d)")
_MAY_BE_A_NAME = re.compile(r"\d(?<=[A-Za-z-]\d)")
_MAY_BE_A_TIME = re.compile(r"\d(?::\d|시| ?[AaPp]\.?[Mm]\b)")
_NAMED_HOURS = {"noon": 12, "정오": 12, "midnight": 0, "자정": 0}
_RANK = re.compile(r"\d(?<![\d.,]\d)\d?(?=st|nd|rd|th| ?번째|[위차회호층등일]|학년|분기|세기)")


class Labels:
    """Tells citations and the numbers of list items from the other numbers of a text."""

    def __init__(self, text: str) -> None:
        self._text = text

    def cover(self, offset: int) -> bool:
        near = self._text[max(0, offset - _REACH) : offset + _REACH]
        if _SIGN_OF_A_LABEL.search(near.casefold()) and self._around(offset, _LABEL):
            return not _AMOUNT.match(self._text, offset)
        if not _END_OF_A_MARK.match(self._text, offset):
            return False
        may_open_a_line = offset <= _REACH or "\n" in self._text[offset - _REACH : offset]
        if may_open_a_line and (mark := self._around(offset, _LINE_MARK)):
            return not self._ends_a_sentence(mark)
        return bool(_INLINE_MARK.match(self._text, offset)) and offset in self._inline_marks

    def _around(self, offset: int, pattern: re.Pattern[str]) -> re.Match[str] | None:
        near = pattern.finditer(self._text, max(0, offset - _REACH), offset + _REACH)
        return next((found for found in near if found.start() <= offset < found.end()), None)

    def _ends_a_sentence(self, mark: re.Match[str]) -> bool:
        """A wrapped line may begin with a sentence's last number. No list has it as an item."""
        if not _WRAPPED.search(self._text, max(0, mark.start() - 4), mark.start()):
            return False
        number = int(mark[1])
        return number > 1 and not any(0 < abs(number - other) < 3 for other in self._line_marks)

    @cached_property
    def _line_marks(self) -> set[int]:
        return {int(mark[1]) for mark in _LINE_MARK.finditer(self._text)}

    @cached_property
    def _inline_marks(self) -> set[int]:
        """Marks count up from 1, as in "Do this: 1) rinse 2) dry"."""
        marks: set[int] = set()
        run: list[int] = []
        for mark in _INLINE_MARK.finditer(self._text):
            number = int(mark[1] or mark[2])
            if number == 1:
                run = [mark.start()]
            elif number == len(run) + 1:
                run.append(mark.start())
                marks.update(run)
        return marks


class Sources:
    """What their words and dates say about an output."""

    def __init__(self, text: str, output: str) -> None:
        self._text, self._output = text, output

    @cached_property
    def restated(self) -> set[int]:
        """Offsets where digits say what the sources say another way, or are part of a name."""
        return {offset for span in self._restated_in(self._output) for offset in range(*span)}

    def _restated_in(self, output: str) -> Iterator[Range]:
        for month in _months_in(output):
            if int(month[0]) in self._months:
                yield month.span()
        for time in self._output_times:
            if not self._times.isdisjoint(_minutes(time)):
                yield time.span()
        for rank in _RANK.finditer(output):
            if int(rank[0]) in self._ranks:
                yield rank.span()
        for name in _names_in(output):
            # G7 claims no amount, but it is an altered fact where the sources have G20.
            if _letters(name) not in self._names:
                yield name.span()

    def altered(self) -> Iterator[Range]:
        """Months and times that the sources do not give, though they may have the same digits."""
        for name in _MONTH_NAME.finditer(self._output):
            if not _DATED_MONTH.match(self._output, name.start()) or name.lastindex in self._months:
                continue
            if self._all_months and name.lastindex not in self._all_months:
                yield name.span()
        for time in self._output_times:
            minutes = _minutes(time)
            if self._times.isdisjoint(minutes) and min(minutes) // 60 % 12 in self._hours:
                yield time.span()

    @cached_property
    def _output_times(self) -> list[re.Match[str]]:
        return list(_times_in(self._output))

    @cached_property
    def _all_months(self) -> set[int | None]:
        named = {month.lastindex for month in _DATED_MONTH.finditer(self._text)}
        numbers = [month[0] for month in _months_in(self._text)]
        if months := self._months | named | set(map(int, numbers)):
            months.update(int(part) for date in _SHORT_DATE.findall(self._text) for part in date)
        return months

    @cached_property
    def _hours(self) -> set[int]:
        return {minutes // 60 % 12 for minutes in self._times}

    @cached_property
    def _months(self) -> set[int | None]:
        return {month.lastindex for month in _MONTH_NAME.finditer(self._text)}

    @cached_property
    def _times(self) -> set[int]:
        named = {60 * hour for word, hour in _NAMED_HOURS.items() if word in self._words}
        return named.union(*map(_minutes, _times_in(self._text)))

    @cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"\bnoon|midnight|정오|자정", self._text.lower()))

    @cached_property
    def _ranks(self) -> set[int]:
        return ordinals(self._text)

    @cached_property
    def _names(self) -> set[str]:
        return _CURRENCIES | set(map(_letters, _names_in(self._text)))


def _months_in(text: str) -> Iterable[re.Match[str]]:
    return _MONTH_NUMBER.finditer(text) if _MAY_BE_A_MONTH.search(text) else ()


def _names_in(text: str) -> Iterable[re.Match[str]]:
    return _NAME.finditer(text) if _MAY_BE_A_NAME.search(text) else ()


def _times_in(text: str) -> Iterable[re.Match[str]]:
    return _TIME.finditer(text) if _MAY_BE_A_TIME.search(text) else ()


def _letters(name: re.Match[str]) -> str:
    return (name[1] or name[2]).lower()


def _minutes(time: re.Match[str]) -> set[int]:
    """The times of day that this may mean, in minutes from midnight."""
    hour = int(time["hour"])
    minute = 30 if time["half"] else int(time["minute"] or time["korean_minute"] or 0)
    period = (time["english"] or time["korean"] or "").lower()
    if hour > 12 or time["hour"].startswith("0"):
        hours = [hour + 12 if period == "p" and hour < 12 else hour]
    elif period in ("a", "오전", "아침", "새벽"):
        hours = [hour % 12]
    elif period in ("p", "오후", "저녁", "낮"):
        hours = [hour % 12 + 12]
    else:
        hours = [hour % 12, hour % 12 + 12]
    return {60 * each + minute for each in hours}
