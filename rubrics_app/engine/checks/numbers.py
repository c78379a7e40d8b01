"""Numbers by their value, however they are written: 1,500 and 1500, 3만 and 30,000."""

import re
from collections.abc import Iterator
from decimal import Context, Decimal, localcontext

_SMALL = {"십": 10, "백": 100, "천": 1000}
_LARGE = {"만": 10**4, "억": 10**8, "조": 10**12}
_WORDS = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_LETTERS = {"k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9, "bn": 10**9}
_SPELLED = {
    word: Decimal(value)
    for value, word in enumerate(
        re.findall(r"\w+", "zero one two three four five six seven eight nine ten eleven twelve")
    )
}

_DIGITS = r"\d(?:\d{0,2}(?:,\d{3})+(?!\d)|\d*)(?:\.\d+)?"
# In 3만큼, 2조각 and 5천천히 the syllable belongs to a word.
_UNIT = r"(?:[십백천만억조](?<!만(?=큼))(?<!조(?=각|항))(?<!천(?=천)))"
_NUMBER = re.compile(
    f"{_DIGITS}(?:{_UNIT}{{1,2}}(?: ?{_DIGITS}{_UNIT}{{1,2}}){{0,12}}(?P<rest> ?{_DIGITS})?"
    f"| ?(?P<word>(?i:{'|'.join(_WORDS)}))(?![a-z])|(?P<letter>{'|'.join(_LETTERS)})(?![A-Za-z]))?"
)
_PIECE = re.compile(f"{_DIGITS}|[십백천만억조]")
_LIST_OPENING = re.compile(r"(?:\A|\n)[ \t>#*(-]*\Z")
_LIST_CLOSING = re.compile(r"[.)]\**(?:\s|[가-힣])")
_SPELLED_WORD = re.compile(rf"\b(?:{'|'.join(_SPELLED)})\b")
_BARE_UNIT = re.compile(r"(?<![\w,])([십백천]?[만억]|[백천]) ?[원명개]")
_DOTTED_DATE = re.compile(r"(\d{4})\.(\d\d?)\.(\d\d?)")
_EXACT = Context(prec=100, Emax=10**9, Emin=-(10**9))


def ungrounded(output: str, sources: str) -> Iterator[tuple[int, int]]:
    known = None
    for number in _NUMBER.finditer(_split_dates(output)):
        if _is_list_mark(number):
            continue
        known = _known_values(sources) if known is None else known
        if not any(known.issuperset(reading) for reading in _readings(number)):
            yield number.span()


def _split_dates(text: str) -> str:
    return _DOTTED_DATE.sub(r"\1-\2-\3", text)


def _known_values(text: str) -> set[Decimal]:
    numbers = _NUMBER.finditer(_split_dates(text))
    known = {value for number in numbers for reading in _readings(number) for value in reading}
    known.update(_SPELLED[word] for word in _SPELLED_WORD.findall(text.lower()))
    return known | {_korean_value(units) for units in _BARE_UNIT.findall(text)}


def _readings(number: re.Match[str]) -> list[list[Decimal]]:
    """The values that this may stand for. `3만 500` is one number or two."""
    if scale := _WORDS.get((number["word"] or "").lower()) or _LETTERS.get(number["letter"]):
        digits = number[0].removesuffix(number["word"] or number["letter"])
        return [[_EXACT.multiply(_decimal(digits), scale)]]
    if not number["rest"] and number[0][-1].isdigit():
        return [[_decimal(number[0])]]
    readings = [[_korean_value(number[0])]]
    if " " in number[0]:
        readings.append([_korean_value(piece) for piece in number[0].split()])
    return readings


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
