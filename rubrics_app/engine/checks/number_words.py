"""Numbers that are spelled out, such as twenty-five, 오만 원 and 세 개, as edits into digits."""

import re
from collections.abc import Iterator

from .composed import Edit


def _values(words: str, first: int, step: int = 1) -> dict[str, int]:
    return {word: first + step * index for index, word in enumerate(words.split())}


def _either(*tables: dict[str, int]) -> str:
    return "(?:" + "|".join(word for table in tables for word in table) + ")"


_ONES = _values("one two three four five six seven eight nine", 1)
_TENS = _values("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
_TEENS = _values(
    "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 10
)
_MULTIPLES = {"dozen": 12, "hundred": 100}
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_ORDINALS = _values(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth", 1
)
_ORDINALS |= {f"{word}th": value for word, value in _TEENS.items() if value > 12}
_ORDINALS |= {f"{word[:-1]}ieth": value for word, value in _TENS.items()}
_ORDINALS |= _values("첫 둘 셋 넷", 1)
_NATIVE_ONES = _values("한 두 세 네 다섯 여섯 일곱 여덟 아홉", 1)
_NATIVE_TENS = _values("열 스물 서른 마흔 쉰 예순 일흔 여든 아흔", 10, 10) | {"스무": 20}
_DAYS = _values("하루 이틀 사흘 나흘 닷새", 1) | {"열흘": 10, "보름": 15}
_VALUES = {"zero": 0} | _ONES | _TENS | _TEENS | _NATIVE_ONES | _NATIVE_TENS | _DAYS
_SINO_DIGITS = str.maketrans("일이삼사오육칠팔구", "123456789")

# A look at the first letter spares most places the trying of every word.
_INITIAL = f"[a{''.join(sorted({word[0] for word in _VALUES}))}]"
_SMALL = rf"(?:{_either(_TENS)}(?:[- ]{_either(_ONES)}\b)?|{_either(_TEENS, _ONES)}|zero)\b"
_LARGE = rf"{_either(_MULTIPLES, _SCALES)}\b"
_ENGLISH = re.compile(
    rf"\b(?={_INITIAL})(?:{_SMALL}|a(?= {_LARGE}))"
    rf"(?:[- ]{_LARGE}(?: (?:and )?{_SMALL})?){{0,8}}",
    re.IGNORECASE | re.ASCII,
)
_PRONOUN = re.compile(
    r"(?i)(?:(?<=\bno[ -])|(?<=\b(?:the|any) )|(?<=\b(?:this|that|each) )|(?<=\b(?:which|every) ))"
    r"one(?!-)|one(?:['’]s| (?:of|another|who|that|can|could|may|might|must|should|would)\b)"
)
# Most Korean numerals are other words too, so they count only before a counter.
_NATIVE = re.compile(
    rf"(?<!\w)(?={_INITIAL})(?:({_either(_DAYS)})"
    rf"|(?:({_either(_NATIVE_TENS)})(?: ?({_either(_NATIVE_ONES)}))?|({_either(_NATIVE_ONES)}))"
    r"(?= ?(?:[개명번달시살장권잔병]|가지|마리)))"
)
_SINO = re.compile(
    r"(?<![\w,])(?<!\d )(?:(?:[일이삼사오육칠팔구]?[십백천만억](?: (?=\w[십백천만]))?){1,8}"
    r"[일이삼사오육칠팔구]?(?= ?(?:[원명개년]|달러|퍼센트))"
    r"|[이삼사오육칠팔구]십[일이삼사오육칠팔구]?(?= ?[일분초]))"
)
_ORDINAL = re.compile(
    rf"(?=[efnst첫둘셋넷])\b(?:({_either(_TENS)})[- ])?({_either(_ORDINALS)})(?:\b|째|번째)",
    re.IGNORECASE,
)
_HANGUL = re.compile("[가-힣]")
# An answer that gives "two reasons" counts its own parts. "Two days" states a fact.
MEASURE = (
    r"[- ](?:(?:business|working|calendar) )?(?:(?:minute|hour|day|week|month|year|dollar|euro"
    r"|pound|cent|mile|(?:kilo)?(?:met(?:er|re)|gram)|lit(?:er|re)|degree|star)s?|seconds"
    r"|per ?cent|feet|inches|people)\b"
)
_MEASURE = re.compile(MEASURE, re.IGNORECASE)
_IDIOM = re.compile(r"(?i)one (?:day|minute)\b")
KOREAN_MEASURE = re.compile(
    r" ?(?:[원명개년달살장권잔병일분초]|시간?|달러|퍼센트|마리|개월)(?![가-힣])"
    r"| ?(?:[원명개년달살일분초]|시간?|달러|퍼센트|마리|개월)(?:[이입을은에의만간]|으로|까지|부터)"
)


def in_digits(text: str) -> list[Edit]:
    """Every number that the text may be spelling out."""
    edits = list(_english(text))
    if _HANGUL.search(text):
        edits += [(*found.span(), _sum(found)) for found in _NATIVE.finditer(text)]
        edits += [(*found.span(), _sino(found[0])) for found in _SINO.finditer(text)]
    return sorted(edits)


def claims_in_digits(text: str) -> list[Edit]:
    """Only those that plainly state an amount."""
    return [edit for edit in in_digits(text) if _is_claim(text, *edit)]


def ordinals(text: str) -> set[int]:
    return {
        _TENS.get(tens.lower(), 0) + _ORDINALS.get(word.lower(), 0)
        for tens, word in _ORDINAL.findall(text)
    }


def _is_claim(text: str, start: int, end: int, digits: str) -> bool:
    words = text[start:end].lower()
    if words in ("한", "하루") or _IDIOM.match(text, start):
        return False
    if words.startswith("a "):
        return bool(_MEASURE.match(text, end))
    if words.isascii():
        return int(digits) > 10 or bool(_MEASURE.match(text, end))
    # Unspaced, a short numeral may open another word, as in 사원 and 열병.
    is_plain = len(words) > 1 or text[end : end + 1] == " "
    return words in _DAYS or (is_plain and bool(KOREAN_MEASURE.match(text, end)))


def _english(text: str) -> Iterator[Edit]:
    for found in _ENGLISH.finditer(text):
        if found[0].lower() == "one" and _PRONOUN.match(text, found.start()):
            continue
        total = group = 0
        for word in re.split("[- ]", found[0].lower()):
            if word in _SCALES:
                total, group = total + (group or 1) * _SCALES[word], 0
            elif word in _MULTIPLES:
                group = (group or 1) * _MULTIPLES[word]
            else:
                group += _VALUES.get(word, 0)
        yield found.start(), found.end(), str(total + group)


def _sum(found: re.Match[str]) -> str:
    return str(sum(_VALUES[word] for word in found.groups() if word))


def _sino(words: str) -> str:
    """A unit with no digit before it, as in 만 원, counts once."""
    text = words.translate(_SINO_DIGITS)
    return text if text[0].isdigit() else f"1{text}"
