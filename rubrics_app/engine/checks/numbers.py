"""Numbers by their value, however they are written: 1,500 and 1500, 3만 and 30,000."""

import re
from collections.abc import Iterator
from decimal import Context, Decimal, localcontext
from functools import cached_property
from itertools import chain, islice

from ..case import MAX_SPANS, Span
from .composed import Reading
from .number_roles import Labels, Sources
from .number_words import claims_in_digits, in_digits

_SMALL = {"십": 10, "백": 100, "천": 1000}
_LARGE = {"만": 10**4, "억": 10**8, "조": 10**12}
_WORDS = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_LETTERS = {"k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9, "bn": 10**9}
# 5m may be five million or five metres.
_DOUBTFUL_LETTERS = {"mn": 10**6, "m": 10**6, "b": 10**9, "tn": 10**12}
_LETTERS |= _DOUBTFUL_LETTERS

# This opens with one set of characters, to which `re` skips quickly.
_DIGITS = r"(?:[\d.](?:(?<=\d)(?:\d{0,2}(?:,\d{3})+(?!\d)|\d*)(?:\.\d+)?|(?<=\.)(?<![^\s($]\.)\d+))"
# In 3만큼, 2조각 and 5천천히 the syllable belongs to a word.
_UNIT = r"(?:[십백천만억조](?<!만(?=큼))(?<!조(?=각|항))(?<!천(?=천)))"
_NUMBER = re.compile(
    f"{_DIGITS}(?:{_UNIT}{{1,2}}(?: ?{_DIGITS}{_UNIT}{{1,2}}){{0,12}}(?P<rest> ?{_DIGITS})?"
    f"| ?(?P<word>(?i:{'|'.join(_WORDS)}))(?![a-z])|(?P<letter>{'|'.join(_LETTERS)})(?![A-Za-z]))?"
)
_PIECE = re.compile(f"{_DIGITS}|[십백천만억조]")
_LEADING_UNITS = re.compile(f"{_DIGITS}({_UNIT}+)")
# After a number or a word, or at the start of a line, a hyphen is no minus sign.
_MINUS = re.compile(
    r"(?=[-−MmNn영마])(?:(?:(?<=[^\d%\s] )|(?<=[(\[=:~])|\A)-|(?<!\d)(?<!\d )−"
    r"|\b(?i:minus|negative) |영하 ?|마이너스 ?)[$€£₩]?\Z"
)
# "Fell 5%" and "-5%" say the same.
_FALL = re.compile(
    r"(?i)(?=[bdflrs감하적손줄떨])"
    r"(?:\b(?:f[ae]ll|drop|declin|decreas|down|lo(?:ss|st|wer)|below|deficit|shr[aiu]nk|reduc)"
    r"|감소|하락|적자|손실|줄었|떨어)"
)
_REACH = 30
_RANGE_MARK = re.compile(r" ?[~〜–-] ?\$?| to \$?")
_DOTTED_DATE = re.compile(r"\.(?<=\d{4}\.)(\d\d?)\.(?=\d)")
_EXACT = Context(prec=100, Emax=10**9, Emin=-(10**9))


def ungrounded(output: Reading, sources: str) -> list[Span]:
    """The search ends once it has as many numbers as can be shown."""
    output = output.edited(claims_in_digits(output.text))
    labels = Labels(output.text)
    claims = (number for number in _numbers(output.text) if not labels.cover(number.start()))
    if not (first := next(claims, None)):
        return []
    given, facts = _GivenNumbers(sources), Sources(sources, output.text)
    unknown = (
        number.span()
        for number in chain([first], claims)
        if not (given.has(number) or given.spells(number) or number.start() in facts.restated)
    )
    flagged = list(islice(unknown, MAX_SPANS))
    starts = {start for start, _end in flagged}
    altered = [span for span in facts.altered() if starts.isdisjoint(range(*span))]
    return output.spans(sorted(flagged + altered))


class _GivenNumbers:
    """Each way of reading a text is slower than the last, so it waits until it is needed."""

    def __init__(self, text: str) -> None:
        self._text, self._labels = text, Labels(text)
        self._by_text: dict[str, list[re.Match[str]]] = {}
        for number in _numbers(text):
            self._by_text.setdefault(number[0], []).append(number)
        self._written: dict[tuple[str, bool], bool] = {}
        self._known: dict[Decimal, bool] = {}

    def has(self, number: re.Match[str]) -> bool:
        if self._is_written(number[0], _is_negative(number)):
            return True
        return any(all(map(self._is_known, values)) for values in _signed_readings(number))

    def spells(self, number: re.Match[str]) -> bool:
        return bool(self._in_digits and self._in_digits.has(number))

    def _is_written(self, text: str, negative: bool) -> bool:
        if (text, negative) not in self._written:
            alike = self._amounts(self._by_text.get(text, []))
            self._written[text, negative] = negative in map(_is_negative, alike)
        return self._written[text, negative]

    def _is_known(self, value: Decimal) -> bool:
        if value not in self._known:
            alike = self._amounts(self._by_size.get(value.copy_abs(), []))
            self._known[value] = any(value in each for n in alike for each in _signed_readings(n))
        return self._known[value]

    def _amounts(self, numbers: list[re.Match[str]]) -> Iterator[re.Match[str]]:
        return (number for number in numbers if not self._labels.cover(number.start()))

    @cached_property
    def _by_size(self) -> dict[Decimal, list[re.Match[str]]]:
        by_size: dict[Decimal, list[re.Match[str]]] = {}
        for number in chain.from_iterable(self._by_text.values()):
            for values in _readings(number):
                for value in values:
                    by_size.setdefault(value, []).append(number)
        return by_size

    @cached_property
    def _in_digits(self) -> "_GivenNumbers | None":
        spelled = in_digits(self._text)
        return _GivenNumbers(Reading(self._text).edited(spelled).text) if spelled else None


def _numbers(text: str) -> Iterator[re.Match[str]]:
    return _NUMBER.finditer(_DOTTED_DATE.sub(r"-\1-", text))


def _is_negative(number: re.Match[str]) -> bool:
    return bool(_MINUS.search(number.string, max(0, number.start() - 10), number.start()))


def _signed_readings(number: re.Match[str]) -> list[list[Decimal]]:
    readings = _readings(number)
    negated = [[value.copy_negate() for value in reading] for reading in readings]
    if _is_negative(number):
        return negated
    falls = _FALL.search(number.string, max(0, number.start() - _REACH), number.end() + _REACH)
    return readings + negated if falls else readings


def _readings(number: re.Match[str]) -> list[list[Decimal]]:
    """The values that this may stand for. `3만 500` is one number or two."""
    if number.lastgroup and (scale := _named_scale(number)):
        digits = number[0].removesuffix(number["word"] or number["letter"])
        scaled = [[_EXACT.multiply(_decimal(digits), scale)]]
        is_money = number.string[number.start() - 1 : number.start()] in tuple("$€£₩")
        is_doubtful = number["letter"] in _DOUBTFUL_LETTERS and not is_money
        return [*scaled, [_decimal(digits)]] if is_doubtful else scaled
    if not number["rest"] and number[0][-1].isdigit():
        value, shared = _decimal(number[0]), _shared_scale(number)
        return [[value], [_EXACT.multiply(value, shared)]] if shared else [[value]]
    readings = [[_korean_value(number[0])]]
    if " " in number[0]:
        readings.append([_korean_value(piece) for piece in number[0].split()])
    return readings


def _named_scale(number: re.Match[str]) -> int | None:
    return _WORDS.get((number["word"] or "").lower()) or _LETTERS.get(number["letter"])


def _shared_scale(low: re.Match[str]) -> Decimal | int | None:
    """In 3~5만 and 2-3 million, the first number takes the scale of the second."""
    mark = _RANGE_MARK.match(low.string, low.end())
    if not (high := mark and _NUMBER.match(low.string, mark.end())):
        return None
    units = _LEADING_UNITS.match(high[0])
    return _korean_value(units[1]) if units else _named_scale(high)


def _decimal(digits: str) -> Decimal:
    return Decimal(digits.replace(",", ""))


def _korean_value(text: str) -> Decimal:
    """1억 2천5백만 is 1 × 10⁸ + (2 × 1000 + 5 × 100) × 10⁴."""
    total = group = digits = Decimal(0)
    with localcontext(_EXACT):
        for piece in _PIECE.findall(text):
            if piece in _SMALL:
                group, digits = group + (digits or 1) * _SMALL[piece], Decimal(0)
            elif piece in _LARGE:
                total += (group + digits or 1) * _LARGE[piece]
                group = digits = Decimal(0)
            else:
                digits = _decimal(piece)
        return total + group + digits
