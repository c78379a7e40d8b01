"""Figures that must read each case are taken from a bounded sample."""

from django.db.models import F, QuerySet

from ..models import Result

# Knuth's multiplicative hash. A plain stride would fall in step with a file that cycles its models.
_MULTIPLIER, _MODULUS = 2_654_435_761, 2**32


def scattered(results: QuerySet[Result], among: int, wanted: int) -> QuerySet[Result]:
    """About `wanted` of the results, which number `among`. The same ones every time."""
    if among <= wanted:
        return results
    ranked = results.alias(rank=F("position") * _MULTIPLIER % _MODULUS)
    return ranked.filter(rank__lt=_MODULUS * wanted // among)
