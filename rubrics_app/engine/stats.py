"""Intervals and tests for rates, so that a team can tell a change from noise."""

from collections.abc import Sequence
from fractions import Fraction
from math import comb, exp, lgamma, log, sqrt
from statistics import NormalDist

SIGNIFICANCE = 0.05
# Up to here a p value is a true fraction, so that one which sits on a limit is not rounded past it.
_MOST_AS_A_FRACTION = 100
_Z = NormalDist().inv_cdf(1 - SIGNIFICANCE / 2)


def wilson_interval(successes: float, total: float) -> tuple[float, float]:
    """The 95% interval of a rate. With no trial it could be anything."""
    if not total:
        return 0.0, 1.0
    centre = (successes + _Z**2 / 2) / (total + _Z**2)
    reach = _Z * sqrt(successes * (total - successes) / total + _Z**2 / 4) / (total + _Z**2)
    # Rounding must not leave a rate of 0 or 1 outside its own interval.
    return (centre - reach if successes else 0.0, centre + reach if successes < total else 1.0)


def mcnemar_p_value(regressed: int, fixed: int) -> float:
    """Exact and two-sided: how often a fair coin splits the changed cases this unevenly."""
    if abs(regressed - fixed) <= 1:
        return 1.0
    changed, fewer = regressed + fixed, min(regressed, fixed)
    largest = lgamma(changed + 1) - lgamma(fewer + 1) - lgamma(changed - fewer + 1)
    # Terms are summed relative to the largest, since 2 ** -changed is too small for a float.
    tail = term = 1.0
    while term > tail * 1e-17:
        term *= fewer / (changed - fewer + 1)
        tail += term
        fewer -= 1
    return exp(largest + log(tail) - (changed - 1) * log(2))


def drop_p_value(fell: int, rose: int) -> Fraction:
    """McNemar's, exact and one-sided: how often a fair coin makes at least this many cases fall."""
    changed = fell + rose
    if changed <= _MOST_AS_A_FRACTION:
        return Fraction(sum(comb(changed, count) for count in range(rose + 1)), 2**changed)
    if fell > rose:
        return Fraction(mcnemar_p_value(fell, rose) / 2)
    return 1 - drop_p_value(rose + 1, fell - 1) if fell else Fraction(1)


def paired_difference_interval(regressed: int, fixed: int, pairs: int) -> tuple[float, float]:
    """The 95% interval of (fixed - regressed) / pairs, by Bonett and Price's adjusted Wald method.

    Unlike the plain Wald interval, it does not claim certainty when no case changed. Near
    p = 0.05 it can disagree with the exact test, which is the more cautious.
    """
    fell, rose = (regressed + 1) / (pairs + 2), (fixed + 1) / (pairs + 2)
    reach = _Z * sqrt((rose + fell - (rose - fell) ** 2) / (pairs + 2))
    return max(-1.0, rose - fell - reach), min(1.0, rose - fell + reach)


def holm_adjusted(p_values: Sequence[float]) -> list[float]:
    """Raised so that, over all the tests, chance alone passes any of them only 5% of the time."""
    adjusted, floor = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = floor = max(floor, min(1.0, p_values[index] * (len(p_values) - rank)))
    return adjusted
