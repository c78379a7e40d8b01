"""A sheet stores `007`, `50%` and a date as plain numbers, each with a format."""

import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext

BUILT_IN_FORMATS = {
    1: "0",
    2: "0.00",
    3: "#,##0",
    4: "#,##0.00",
    9: "0%",
    10: "0.00%",
    **dict.fromkeys([14, 15, 16, 17, 22, *range(27, 32), *range(34, 37), *range(50, 59)], "ymd"),
    **dict.fromkeys([18, 19, 20, 21, 32, 33, 45, 46, 47], "h:mm"),
}

_LITERAL = re.compile(r'"([^"]*)"|\\(.)|\[\$([^]-]*)[^]]*\]|[_*].|\[[^]]*\]')
_DIGITS = re.compile(r"([^#0?]*)(#,##)?(0+)(?:\.(0+))?([^#0?]*)")


def shown_number(stored: str, code: str, from_1904: bool) -> str:
    """Dates are given as ISO 8601, since Excel shows them in its reader's own order."""
    number = Decimal(stored if stored.isdecimal() else format(float(stored), ".15g"))
    code = code.partition(";")[0]
    signs = _LITERAL.sub("", code).lower()
    if re.search("[ymdhs]", signs) and 0 <= number < 2_900_000:
        return _moment(float(stored), from_1904, has_day=bool(re.search("[yd]", signs)))
    literal = _LITERAL.sub(lambda found: found[1] or found[2] or found[3] or "", code)
    if re.fullmatch("0+(-0+)+", literal) and number >= 0:  # A phone or postal number.
        figures = iter(f"{number:0{literal.count('0')}.0f}")
        return re.sub("0", lambda _zero: next(figures), literal) + "".join(figures)
    if not (digits := _DIGITS.fullmatch(literal)):
        return format(number, "f")
    before, grouped, whole, decimals, after = digits.groups("")
    with localcontext(rounding=ROUND_HALF_UP):
        size = abs(number) * (100 if "%" in signs else 1)
        text = format(size, f"{',' if grouped else ''}.{len(decimals)}f")
    padded = text.zfill(len(whole) + len(decimals) + bool(decimals))
    return f"{'-' if number < 0 else ''}{before}{padded}{after}".strip()


def _moment(days: float, from_1904: bool, *, has_day: bool) -> str:
    elapsed = timedelta(seconds=round(days * 86_400))
    if not has_day:
        minutes, seconds = divmod(int(elapsed.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")
    moment = (datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)) + elapsed
    return moment.isoformat(" ").removesuffix(" 00:00:00")
