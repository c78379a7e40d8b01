"""A comparison's page: a finding for each metric, and one list of cases."""

from itertools import islice
from typing import Any

from django.http import QueryDict

from ..baselines import run_number
from ..scorecard.excerpts import clipped, excerpt_of
from .caveats import caveats_of
from .changes import PAIRED, Change
from .comparing import Comparison
from .findings import Finding
from .sides import sides_at, sides_named, statuses_of

PAGE_SIZE = 25
# A list opens on the first of these that has a case.
MOST_TELLING = (Change.REGRESSED, Change.FIXED, Change.UNDECIDED, Change.ADDED, Change.REMOVED)


def overview(comparison: Comparison, query: QueryDict) -> dict[str, Any]:
    key, change = _chosen_list(comparison, query)
    changes = [each for each in Change if key or each not in PAIRED]
    start = run_number(query.get("start", "")) or 0
    positions = list(islice(comparison.positions(key, change, start), PAGE_SIZE + 1))
    earlier = list(islice(comparison.positions(key, change, start, backwards=True), PAGE_SIZE))
    return {
        "comparison": comparison,
        "runs": (comparison.baseline, comparison.run),
        "caveats": caveats_of(comparison),
        "findings": [Finding(metric) for metric in comparison.metrics],
        "key": key,
        "change": change,
        "tabs": [(each, comparison.count(key, each)) for each in changes],
        "rows": _rows(comparison, key, change, positions[:PAGE_SIZE]),
        "next_start": positions[PAGE_SIZE] if len(positions) > PAGE_SIZE else None,
        "previous_start": earlier[-1] if earlier else None,
    }


def _chosen_list(comparison: Comparison, query: QueryDict) -> tuple[str, Change]:
    """The key is blank if the runs share no metric."""
    key = query.get("metric", "")
    if key not in comparison.shared_keys:
        worst = max(comparison.metrics, key=lambda m: (m.regressed, m.fixed), default=None)
        key = worst.key if worst else ""
    possible = [each for each in (*MOST_TELLING, *Change) if key or each not in PAIRED]
    if (change := query.get("change", "")) in possible:
        return key, Change(change)
    return key, next((each for each in possible if comparison.count(key, each)), possible[0])


def _rows(
    comparison: Comparison, key: str, change: Change, positions: list[int]
) -> list[dict[str, Any]]:
    held = sides_at(comparison.holder(change), positions)
    earlier = sides_named(comparison.baseline, list(held)) if change in PAIRED else {}
    rows = []
    for case_id, side in held.items():
        before, now = (side, None) if change is Change.REMOVED else (earlier.get(case_id), side)
        telling = before if before and change is Change.FIXED else side
        result = telling.results.get(key)
        rows.append(
            {
                "case": side.case,
                "statuses": statuses_of((before, now), key),
                "input": clipped(side.case.text("input")),
                "result": result,
                "excerpt": excerpt_of(result, telling.case.output),
                "is_same": before and now and before.case.output == now.case.output,
            }
        )
    return rows
