"""Figures as every page of a run writes them."""

from collections.abc import Iterable
from typing import Any

from rubrics_app.engine.figures import number, points, span


def percent_span(ends: Iterable[Any] | None) -> str:
    return f"{span(ends, points)}%" if ends else ""


def money(amount: float) -> str:
    """In the currency of the judge's prices, whichever that is."""
    return f"{amount:,.2f}" if amount >= 0.1 else number(amount, 0, places=4)
