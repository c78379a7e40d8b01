"""Numbers as people read them, rounded so that they never seem to sit on a limit that they miss."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from itertools import groupby
from typing import Any


def number(value: float | Fraction, *apart_from: float | Fraction, places: int = 2) -> str:
    near = float(value)
    # Comparing fractions and rounding are slow, and most limits are too far off to need them.
    close = [each for each in apart_from if abs(near - float(each)) < 2 / 10**places]
    while places < 9 and any(
        value != other and round(near, places) == round(float(other), places) for other in close
    ):
        places += 1
    return f"{near:,.{places}f}".rstrip("0").rstrip(".")


def points(share: float | Fraction, *apart_from: float | Fraction) -> str:
    return number(share * 100, 0, 100, *(other * 100 for other in apart_from), places=1)


def percent(share: float | Fraction, *apart_from: float | Fraction) -> str:
    return f"{points(share, *apart_from)}%"


def chance(p_value: float | Fraction, *apart_from: float | Fraction) -> str:
    """A p value. One that is too small to write out has an exponent."""
    if 0 < p_value < 0.0001:
        return f"{float(p_value):.2g}"
    return number(p_value, 0, *apart_from, places=3)


def span(ends: Iterable[Any], show: Callable[[Any], str] = number) -> str:
    """Ends that read the same are written once."""
    return "–".join(dict.fromkeys(show(end) for end, _same in groupby(ends)))


def percent_span(ends: Iterable[Any] | None) -> str:
    return f"{span(ends, points)}%" if ends else ""


def duration(milliseconds: float) -> str:
    if round(milliseconds) < 1000:
        return f"{round(milliseconds)} ms"
    return f"{number(milliseconds / 1000)} s"


def money(amount: float) -> str:
    """In the currency of the judge's prices, whichever that is."""
    return f"{amount:,.2f}" if amount >= 0.1 else number(amount, 0, places=4)
