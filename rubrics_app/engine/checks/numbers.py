"""Numbers by their value, however they are written: 1,500 and 1500, 3만 and 30,000."""

import re
from collections.abc import Iterator
from decimal import Context, Decimal, localcontext

from .number_words import in_digits

_SMALL = {"십": 10, "백": 100, "천": 1000}
_LARGE = {"만": 10**4, "억": 10**8, "조": 10**12}
_WORDS = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_LETTERS = {"k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9, "bn": 10**9}

# This and _NO_CLAIM open with one set of characters, to which `re` skips quickly.
_DIGITS = r"(?:[\d.](?:(?<=\d)(?:\d{0,2}(?:,\d{3})+(?!\d)|\d*)(?:\.\d+)?|(?<=\.)(?<![^\s($]\.)\d+))"
# In 3만큼, 2조각 and 5천천히 the syllable belongs to a word.
_UNIT = r"(?:[십백천만억조](?<!만(?=큼))(?<!조(?=각|항))(?<!천(?=천)))"
_NUMBER = re.compile(
    f"{_DIGITS}(?:{_UNIT}{{1,2}}(?: ?{_DIGITS}{_UNIT}{{1,2}}){{0,12}}(?P<rest> ?{_DIGITS})?"
    f"| ?(?P<word>(?i:{'|'.join(_WORDS)}))(?![a-z])|(?P<letter>{'|'.join(_LETTERS)})(?![A-Za-z]))?"
)
_PIECE = re.compile(f"{_DIGITS}|[십백천만억조]")
_LEADING_UNITS = re.compile(f"{_DIGITS}({_UNIT}+)")
_LIST_OPENING = re.compile(r"(?:\A|\n)[ \t>#*(-]*\Z")
_LIST_CLOSING = re.compile(r"[.)]\**(?:\s|[가-힣])")
# A citation, a step's number, and the minutes of a full hour.
_NO_CLAIM = re.compile(
    r"[\[Ssſ\d:](?:(?<=\[)\^?\d\d?\]|(?<=[Ssſ])(?i:tep) \d\d?[:.](?!\d)"
    r"|(?<=\b\d)\d?단계[:.]|(?<=\d:)00(?!\d))"
)
_RANGE_MARK = re.compile(r" ?[~〜–-] ?\$?| to \$?")
_DOTTED_DATE = re.compile(r"\.(?<=\d{4}\.)(\d\d?)\.(?=\d)")
_EXACT = Context(prec=100, Emax=10**9, Emin=-(10**9))


def ungrounded(output: str, sources: str) -> Iterator[tuple[int, int]]:
    """Each way of reading the sources is slower than the last, so it waits until it is needed."""
    output = _NO_CLAIM.sub(lambda found: " " * len(found[0]), output)
    unknown = [number for number in _numbers(output) if not _is_list_mark(number)]
    known: set[Decimal] = set()
    for respell in (str, in_digits):
        if unknown:
            given = _distinct(_numbers(respell(sources)))
            unknown = [number for number in unknown if number[0] not in given]
        if unknown:
            known.update(value for n in given.values() for each in _readings(n) for value in each)
            unknown = [n for n in unknown if not any(map(known.issuperset, _readings(n)))]
    return (number.span() for number in unknown)


def _numbers(text: str) -> Iterator[re.Match[str]]:
    return _NUMBER.finditer(_DOTTED_DATE.sub(r"-\1-", text))


def _distinct(numbers: Iterator[re.Match[str]]) -> dict[object, re.Match[str]]:
    """By their text, but for those that open a range, whose value may depend on its end."""
    return {n if _RANGE_MARK.match(n.string, n.end()) else n[0]: n for n in numbers}


def _readings(number: re.Match[str]) -> list[list[Decimal]]:
    """The values that this may stand for. `3만 500` is one number or two."""
    if scale := _named_scale(number):
        digits = number[0].removesuffix(number["word"] or number["letter"])
        return [[_EXACT.multiply(_decimal(digits), scale)]]
    if not number["rest"] and number[0][-1].isdigit():
        value = _decimal(number[0])
        return [[value], [_EXACT.multiply(value, _shared_scale(number))]]
    readings = [[_korean_value(number[0])]]
    if " " in number[0]:
        readings.append([_korean_value(piece) for piece in number[0].split()])
    return readings


def _named_scale(number: re.Match[str]) -> int | None:
    return _WORDS.get((number["word"] or "").lower()) or _LETTERS.get(number["letter"])


def _shared_scale(low: re.Match[str]) -> Decimal:
    """In 3~5만 and 2-3 million, the first number takes the scale of the second."""
    mark = _RANGE_MARK.match(low.string, low.end())
    if not (high := mark and _NUMBER.match(low.string, mark.end())):
        return Decimal(1)
    units = _LEADING_UNITS.match(high[0])
    return _korean_value(units[1]) if units else Decimal(_named_scale(high) or 1)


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


def _is_list_mark(number: re.Match[str]) -> bool:
    text, (start, end) = number.string, number.span()
    if end - start > 3 or not number[0].isdigit() or not _LIST_CLOSING.match(text, end):
        return False
    return bool(_LIST_OPENING.search(text, max(0, start - 20), start))
