"""Rewrites numbers that are spelled out, such as twenty-five, 오만 원 and 세 개, in digits."""

import re


def _values(words: str, first: int, step: int = 1) -> dict[str, int]:
    return {word: first + step * index for index, word in enumerate(words.split())}


_ONES = _values("one two three four five six seven eight nine", 1)
_TENS = _values("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
_TEENS = _values(
    "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 10
)
_NATIVE_ONES = _values("한 두 세 네 다섯 여섯 일곱 여덟 아홉", 1)
_NATIVE_TENS = _values("열 스물 서른 마흔 쉰 예순 일흔 여든 아흔", 10, 10) | {"스무": 20}
_DAYS = _values("하루 이틀 사흘 나흘 닷새", 1) | {"열흘": 10, "보름": 15}
_VALUES = {"zero": 0} | _ONES | _TENS | _TEENS | _NATIVE_ONES | _NATIVE_TENS | _DAYS
_SINO_DIGITS = str.maketrans("일이삼사오육칠팔구", "123456789")

# A look at the first letter spares most places the trying of every word.
_INITIAL = f"[{''.join(sorted({word[0] for word in _VALUES}))}]"
_ENGLISH = re.compile(
    rf"\b(?={_INITIAL})(?:({'|'.join(_TENS)})(?:[- ]({'|'.join(_ONES)}))?"
    rf"|({'|'.join([*_ONES, *_TEENS])}|zero))\b"
)
# Most Korean numerals are other words too, so they count only before a counter.
_NATIVE = re.compile(
    rf"(?<!\w)(?= ?{_INITIAL})"
    rf"(?:({'|'.join(_DAYS)})|({'|'.join(_NATIVE_TENS)})? ?({'|'.join(_NATIVE_ONES)})?"
    r"(?<=\w)(?= ?(?:[개명번달시살장권잔병]|가지|마리)))"
)
_SINO = re.compile(
    r"(?<![\w,])(?:[일이삼사오육칠팔구]?[십백천만억]){1,8}[일이삼사오육칠팔구]?(?= ?[원명개])"
)
_HANGUL = re.compile("[가-힣]")


def in_digits(text: str) -> str:
    text = _ENGLISH.sub(_sum, text.lower())
    return _SINO.sub(_sino, _NATIVE.sub(_sum, text)) if _HANGUL.search(text) else text


def _sum(found: re.Match[str]) -> str:
    return f" {sum(_VALUES[word] for word in found.groups() if word)}"


def _sino(found: re.Match[str]) -> str:
    """A unit with no digit before it, as in 만 원, counts once."""
    text = found[0].translate(_SINO_DIGITS)
    return text if text[0].isdigit() else f"1{text}"
