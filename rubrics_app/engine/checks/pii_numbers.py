"""Tells cards, identity numbers and phone numbers from dates, prices and order numbers."""

import re
from collections.abc import Callable, Iterator
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING

from ..case import Span

if TYPE_CHECKING:
    from .pii import Kind

_RUN = re.compile(r"[0-9+(][0-9 ().·+-]{6,}[0-9]")
# A number begins where no word, decimal, amount or longer code goes on before it.
_START = re.compile(
    r"(?<![A-Za-z0-9$₩€£+])(?<![0-9][.-])(?:(?<![A-Z]{2}-)|(?<=TEL-|FAX-|SSN-))[0-9+(]"
)
_END = r"(?![A-Za-z0-9%]|[.-][0-9])"
_CARD_PREFIX = re.compile(r"4|5[0-8]|2[2-7]|3[04-8]|6|9[04]")
_CUES = {
    "phone": re.compile(
        r"(?i)\b(?:call|dial|tel\b|mobile|cell|fax|contact|reach)|phone|(?:hot|help)line"
        r"|전화|연락|휴대|팩스|문의|센터|대표 ?번호"
    ),
    "rrn": re.compile(r"(?i)주민|resident|\brrn\b"),
    "ssn": re.compile(r"(?i)\bssn\b|social security|사회 ?보장"),
}
_CUE_REACH = 30


def numbers_in(text: str) -> Iterator[tuple[Span, "Kind"]]:
    for run in _RUN.finditer(text):
        position = run.start()
        while start := _START.search(text, position, run.end() - 7):
            hit = _number_at(text, start.start())
            position = hit[0].end if hit else start.end()
            if hit:
                yield hit


def phone_key(value: str) -> str:
    """The same digits for a number in its national and international forms."""
    digits = _digits(value)
    if value.startswith("+"):
        import phonenumbers

        try:
            return str(phonenumbers.parse(value).national_number)
        except phonenumbers.NumberParseException:
            return digits
    return (
        digits.removeprefix("1") if len(digits) == 11 and digits[0] == "1" else digits.lstrip("0")
    )


def _number_at(text: str, start: int) -> tuple[Span, "Kind"] | None:
    for kind, shape, is_real in _SHAPES:
        if (found := shape.match(text, start)) and is_real(found[0]):
            return Span(*found.span()), kind
    if found := _INTERNATIONAL.match(text, start):
        return _international(found[0], start)
    for kind, shape, is_real in _SHAPES_AFTER_A_CUE:
        found = shape.match(text, start)
        if found and _is_named(kind, text, start) and is_real(found[0]):
            return Span(*found.span()), kind
    return None


def _is_named(kind: "Kind", text: str, start: int) -> bool:
    return bool(_CUES[kind].search(text, max(0, start - _CUE_REACH), start))


def _international(run: str, start: int) -> tuple[Span, "Kind"] | None:
    """Other numbers may follow after a space, so try each shorter reading."""
    ends = [group.end() for group in re.finditer(r"[0-9]+", run)][::-1]
    for strict in (True, False):
        for end in ends:
            if len(_digits(run[:end])) >= 9 and _is_phone(run[:end], "ZZ", strict):
                return Span(start, start + end), "phone"
    return None


def _digits(value: str) -> str:
    return "".join(filter(str.isdigit, value))


def _is_card(value: str) -> bool:
    from stdnum import luhn

    digits = _digits(value)
    # Thirteen digits in a row are more often a barcode or a time, unless they begin as Visa does.
    is_plausible = _CARD_PREFIX.match(digits) and (len(digits) > 13 or digits[0] == "4")
    return bool(is_plausible and luhn.is_valid(digits))


def _is_resident_number(value: str) -> bool:
    """Numbers issued since October 2020 have no check digit, so the hyphen is proof enough."""
    from stdnum.kr import rrn

    return _opens_with_a_date(value) and (not value.isdigit() or rrn.is_valid(value))


def _opens_with_a_date(value: str) -> bool:
    try:
        date(2000 + int(value[:2]), int(value[2:4]), int(value[4:6]))
    except ValueError:
        return False
    return True


def _is_ssn(value: str) -> bool:
    digits = _digits(value)
    area, group, serial = digits[:3], digits[3:5], digits[5:]
    return area not in ("000", "666") and area < "900" and group != "00" and serial != "0000"


@lru_cache(maxsize=4096)
def _is_phone(value: str, region: str = "KR", strict: bool = True) -> bool:
    import phonenumbers

    try:
        number = phonenumbers.parse(value, region)
    except phonenumbers.NumberParseException:
        return False
    if strict:
        return phonenumbers.is_valid_number(number)
    return phonenumbers.is_possible_number_with_reason(number) == 0


def _is_helpline(value: str) -> bool:
    """1588-1234 is a Korean business number, but 1600-1750 and 1800-2400 are ranges."""
    first, last = map(int, value.split("-"))
    widest = first if first % 100 == last % 100 == 0 else 300
    return not first < last <= first + widest and _is_phone(value)


def _shape(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?:{pattern}){_END}", re.ASCII)


Shapes = list[tuple["Kind", re.Pattern[str], Callable[[str], bool]]]

_SHAPES: Shapes = [
    ("rrn", _shape(r"\d{6}(?: ?- ?| )?[1-8]\d{6}"), _is_resident_number),
    ("card", _shape(r"\d{4}([ .-])(?:\d{4}\1\d{4}\1\d{3,4}|\d{6}\1\d{4,5})|\d{13,19}"), _is_card),
    ("ssn", _shape(r"\d{3}-\d\d-\d{4}"), _is_ssn),
    ("phone", _shape(r"(?:0|82[ -])1[016789](?: ?[.·-] ?| )?\d{3,4}(?: ?[.·-] ?| )?\d{4}"), bool),
    ("phone", _shape(r"(?:\(0\d{1,3}\) ?|0\d{1,3}(?:\) ?|[ .-])?)\d{3,4}[ .-]?\d{4}"), _is_phone),
    ("phone", _shape(r"(?:\+?1[ .-]?)?(?:\(\d{3}\)[ -]?\d{3}[ .-]|\d{3}[.-]\d{3}[.-])\d{4}"), bool),
    ("phone", _shape(r"1[568]\d\d-\d{4}"), _is_helpline),
]
_INTERNATIONAL = re.compile(r"\+[1-9](?:[ .()-]{0,2}[0-9]){7,17}")
# These could as well be order numbers, scores or ranges, but for the words before them.
_SHAPES_AFTER_A_CUE: Shapes = [
    ("rrn", _shape(r"\d{6}[1-8]\d{6}"), _opens_with_a_date),
    ("ssn", _shape(r"\d{3} ?\d\d ?\d{4}"), _is_ssn),
    ("phone", _shape(r"(?:1 ?)?[2-9]\d\d ?\d{3} ?\d{4}"), bool),
    ("phone", _shape(r"0\d{1,4}[ -]\d{3,4}[ -]?\d{3,4}"), bool),
    ("phone", _shape(r"1[568]\d\d-\d{4}"), _is_phone),
]
