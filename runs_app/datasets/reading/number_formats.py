"""A sheet stores `007`, `50%` and a date as plain numbers, each with a format.

The one library for these formats, `ssf`, does not start with the current Babel.
"""

import operator
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

BUILT_IN_FORMATS = {
    1: "0",
    2: "0.00",
    3: "#,##0",
    4: "#,##0.00",
    **dict.fromkeys([5, 6], "$#,##0;($#,##0)"),
    **dict.fromkeys([7, 8], "$#,##0.00;($#,##0.00)"),
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    12: "# ?/?",
    13: "# ??/??",
    **dict.fromkeys([14, 22, *range(27, 32), *range(34, 37), *range(50, 59)], "y-m-d"),
    15: "d-mmm-yy",
    16: "d-mmm",
    17: "mmm-yy",
    18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM",
    **dict.fromkeys([20, 32], "h:mm"),
    **dict.fromkeys([21, 33], "h:mm:ss"),
    **dict.fromkeys([37, 38], "#,##0;(#,##0)"),
    **dict.fromkeys([39, 40], "#,##0.00;(#,##0.00)"),
    41: "#,##0;(#,##0);-",
    42: "$#,##0;$(#,##0);$-",
    43: "#,##0.00;(#,##0.00);-",
    44: "$#,##0.00;$(#,##0.00);$-",
    45: "mm:ss",
    46: "[h]:mm:ss",
    47: "mm:ss.0",
    48: "##0.0E+0",
}

_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|[_*].'
    r"|\[\$(?P<currency>[^]-]*)-?(?P<locale>[^]]*)\]"
    r"|\[(?P<test>[<>=]+)(?P<limit>-?\d+\.?\d*)\]"
    r"|(?P<sign>general|am/pm|a/p|e[+-]|\[(?:h+|m+|s+)\]|y+|m+|d+|h+|s+|a{3,}|[#0?.,%/@;])"
    r"|\[[^]]*\]|(?P<other>.)",
    re.IGNORECASE,
)
_TESTS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_PLACES = ("#", "0", "?")
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_LAST_DAY = 2_900_000


class FormatToken(NamedTuple):
    """Either a sign of the format's language, in lower case, or text to show as it is."""

    sign: str
    text: str


class Section:
    """The part of a format for some numbers, such as the negative ones."""

    def __init__(self) -> None:
        self.tokens: list[FormatToken] = []
        self.condition: tuple[str, Decimal] | None = None
        self.locale = ""


def shown_number(stored: str, code: str, from_1904: bool) -> str:
    number = Decimal(stored if stored.isdecimal() else format(float(stored), ".15g"))
    if not code or not number.is_finite():
        return format(number, "f")
    section, needs_minus = _section_for(number, _sections(code))
    signs = [token.sign for token in section.tokens]
    if any(re.match(r"[ymdhsa\[]", sign) for sign in signs):
        is_date = 0 <= number < _LAST_DAY
        return _moment(float(stored), section, from_1904) if is_date else format(number, "f")
    with localcontext(rounding=ROUND_HALF_UP):
        text = _figures(abs(number), section.tokens).strip()
    return f"-{text}" if needs_minus and re.search("[1-9]", text) else text


@lru_cache(maxsize=256)
def _sections(code: str) -> list[Section]:
    sections = [Section()]
    for found in _TOKEN.finditer(code):
        section = sections[-1]
        if found["sign"] == ";":
            sections.append(Section())
        elif found["sign"]:
            section.tokens.append(FormatToken(found["sign"].lower(), found["sign"]))
        elif found["test"] in _TESTS:
            section.condition = found["test"], Decimal(found["limit"])
        elif text := found["quoted"] or found["escaped"] or found["currency"] or found["other"]:
            section.tokens.append(FormatToken("", text))
        elif found["locale"]:
            section.locale = found["locale"].lower()
    # A last section with “@” is for text.
    is_for_text = len(sections) > 1 and FormatToken("@", "@") in sections[-1].tokens
    return (sections[:-1] if is_for_text else sections)[:3]


def _section_for(number: Decimal, sections: list[Section]) -> tuple[Section, bool]:
    """And whether to add a minus. A section for negative numbers shows that its own way."""
    usual = [(">" if len(sections) == 3 else ">=", 0), ("<", 0)]
    for index, section in enumerate(sections[:-1]):
        test, limit = section.condition or usual[index]
        if _TESTS[test](number, limit):
            return section, number < 0 and not (test.startswith("<") and limit <= 0)
    is_for_negatives = len(sections) == 2 and not sections[0].condition
    return sections[-1], number < 0 and not is_for_negatives


def _figures(number: Decimal, tokens: list[FormatToken]) -> str:
    signs = [token.sign for token in tokens]
    if not any(sign in _PLACES for sign in signs):
        plain = format(number, "f")
        return "".join(plain if sign in ("general", "@") else text for sign, text in tokens)
    number *= 100 ** signs.count("%")
    if "/" in signs and (fraction := _fraction(number, tokens)) is not None:
        return fraction
    for at, sign in enumerate(signs):
        if sign in ("e+", "e-"):
            return _scientific(number, tokens[:at], tokens[at], tokens[at + 1 :])
    return _decimal(number, tokens)


def _decimal(number: Decimal, tokens: list[FormatToken]) -> str:
    pattern = "".join(token.sign if len(token.sign) == 1 else " " for token in tokens)
    # A comma between places groups thousands, and one after them divides by a thousand.
    is_grouped = bool(re.search("[#0?],+[#0?]", pattern))
    number /= 1000 ** sum(map(len, re.findall("(?<=[#0?]),++(?![#0?])", pattern)))
    point = pattern.index(".") if "." in pattern else len(pattern)
    decimals = sum(sign in _PLACES for sign in pattern[point:])
    whole, _point, fraction = format(number, f".{decimals}f").partition(".")
    before = _whole(whole.lstrip("0"), tokens[:point], is_grouped)
    always = len(re.sub("[^#0?]", "", pattern[point:]).rstrip("#?"))
    digits = list(fraction.rstrip("0").ljust(always, "0"))
    after = [
        (digits.pop(0) if digits else "") if sign in _PLACES else "" if sign == "," else text
        for sign, text in tokens[point:]
    ]
    return before + "".join(after)


def _whole(digits: str, tokens: list[FormatToken], is_grouped: bool) -> str:
    """Fills the places from the right. The first takes all the digits that are left."""
    places = [at for at, token in enumerate(tokens) if token.sign in _PLACES]
    shown = ["" if sign in (*_PLACES, ",") else text for sign, text in tokens]
    if not places:
        return "".join(shown) + digits
    for at in reversed(places):
        taken = digits if at == places[0] else digits[-1:]
        digits = digits.removesuffix(taken)
        shown[at] = taken or ("0" if tokens[at].sign == "0" else "")
    if is_grouped:
        figures = "".join(shown[at] for at in places)
        shown[places[0] : places[-1] + 1] = [re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", figures)]
    return "".join(shown)


def _scientific(
    number: Decimal, before: list[FormatToken], mark: FormatToken, after: list[FormatToken]
) -> str:
    whole, _point, decimals = "".join(token.sign for token in before).partition(".")
    step = max(1, sum(sign in _PLACES for sign in whole))
    power = number.adjusted() // step * step if number else 0
    if Decimal(format(number.scaleb(-power), f".{len(decimals)}f")) >= 10**step:
        power += step
    sign = "-" if power < 0 else "+" if mark.sign == "e+" else ""
    exponent = _whole(str(abs(power)), after, is_grouped=False)
    return f"{_decimal(number.scaleb(-power), before)}{mark.text[0]}{sign}{exponent}"


def _fraction(number: Decimal, tokens: list[FormatToken]) -> str | None:
    code = "".join(token.text for token in tokens)
    if not (found := re.search(r"([#0?]+ +)?[#0?]+/([1-9]\d*|[#0?]+)", code)):
        return None
    whole = int(number) if found[1] else 0
    if found[2][0] in _PLACES:
        rest = Fraction(number - whole).limit_denominator(10 ** len(found[2]) - 1)
        above, below = rest.as_integer_ratio()
    else:
        below = int(found[2])
        above = int(((number - whole) * below).to_integral_value())
    if found[1] and above in (0, below):
        shown = str(whole + above // below)
    else:
        shown = f"{whole or ''} {above}/{below}".strip()
    return code[: found.start()] + shown + code[found.end() :]


def _moment(days: float, section: Section, from_1904: bool) -> str:
    """A whole date in figures is given as ISO 8601, since Excel shows it in its reader's order."""
    signs = [token.sign for token in section.tokens]
    decimals = min(signs.count("0"), 6)
    elapsed = timedelta(seconds=round(days * 86_400, decimals))
    moment = (datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)) + elapsed
    has_names = any(re.match("mmm|ddd|aaa", sign) for sign in signs)
    has_words = has_names or any(text.isalpha() for sign, text in section.tokens if not sign)
    is_whole = {"y", "d"} <= {sign[:1] for sign in signs}
    is_korean = section.locale.endswith(("412", "ko-kr"))
    is_english = not section.locale or section.locale.endswith("09") or "en-" in section.locale
    if (is_whole and not has_words) or (has_names and not is_korean and not is_english):
        return moment.isoformat(" ").removesuffix(" 00:00:00")
    names = _names(moment, elapsed, is_korean, "am/pm" in signs or "a/p" in signs)
    units = [sign.strip("[")[0] for sign in signs if re.match(r"[ymdhs\[]", sign)]
    shown, unit, fraction = [], 0, iter(f"{moment.microsecond:06}")
    for sign, text in section.tokens:
        if re.match(r"[ymdhs\[]", sign):
            is_minute = units[unit - 1 : unit] == ["h"] or units[unit + 1 : unit + 2] == ["s"]
            sign = sign.replace("m", "n") if is_minute and sign in ("m", "mm") else sign
            unit += 1
        shown.append(next(fraction, "0") if sign == "0" else names.get(sign, text))
    return "".join(shown).strip()


def _names(moment: datetime, elapsed: timedelta, is_korean: bool, has_noon: bool) -> dict[str, str]:
    """What each sign stands for. Minutes are under `n`."""
    month, day = _MONTHS.split()[moment.month - 1], _DAYS.split()[moment.weekday()]
    korean_day, is_late = "월화수목금토일"[moment.weekday()], moment.hour >= 12
    seconds = int(elapsed.total_seconds())
    numbers = {
        "m": moment.month,
        "d": moment.day,
        "h": (moment.hour % 12 or 12) if has_noon else moment.hour,
        "n": moment.minute,
        "s": moment.second,
    }
    names = {sign * n: f"{value:0{n}}" for sign, value in numbers.items() for n in (1, 2)}
    for sign, size in {"h": 3600, "m": 60, "s": 1}.items():
        names |= {f"[{sign * n}]": f"{seconds // size:0{n}}" for n in (1, 2)}
    names |= dict.fromkeys(("y", "yy"), f"{moment:%y}")
    names |= dict.fromkeys(("yyy", "yyyy"), str(moment.year))
    names |= {"mmm": month[:3], "mmmm": month, "mmmmm": month[0], "ddd": day[:3], "dddd": day}
    names |= {"aaa": korean_day, "aaaa": f"{korean_day}요일"}
    names |= {"am/pm": "PM" if is_late else "AM", "a/p": "P" if is_late else "A"}
    if is_korean:
        names |= {"mmm": names["m"], "mmmm": f"{moment.month}월"}
        names |= {"ddd": korean_day, "dddd": names["aaaa"], "am/pm": "오후" if is_late else "오전"}
    return names
