"""A comparison's page: a finding for each metric, and one list of cases."""

from itertools import islice
from typing import Any, NamedTuple

from django.http import QueryDict

from rubrics_app.engine.case import Case

from ..baselines import run_number
from ..datasets.cases import load_cases
from ..explaining import ExplainedResult
from ..models import Run
from ..results import load_rows
from ..scorecard.excerpts import clipped, excerpt_of, is_notable
from ..scorecard.skimming import skim
from .caveats import caveats_of
from .changes import PAIRED, Change
from .comparing import Comparison
from .findings import Finding
from .sides import positions_of

PAGE_SIZE = 25
# A list opens on the first of these that has a case.
MOST_TELLING = (Change.REGRESSED, Change.FIXED, Change.UNDECIDED, Change.ADDED, Change.REMOVED)


class _Listed(NamedTuple):
    case: Case
    status: str
    result: ExplainedResult | None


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
    """The evidence is the run's, or the baseline's where a case was fixed or removed."""
    holder = comparison.holder(change)
    cases = load_cases(holder.dataset_id, positions)
    held = _listed(holder, key, cases, is_telling=change is not Change.FIXED)
    earlier = {}
    if change in PAIRED:
        baseline = comparison.baseline
        twins = load_cases(baseline.dataset_id, positions_of(baseline, list(held)))
        earlier = _listed(baseline, key, twins, is_telling=change is Change.FIXED)
    rows = []
    for case_id, side in held.items():
        before, now = (side, None) if change is Change.REMOVED else (earlier.get(case_id), side)
        telling = before if before and change is Change.FIXED else side
        rows.append(
            {
                "case": side.case,
                "statuses": [each.status if each else "" for each in (before, now)],
                "input": clipped(side.case.text("input")),
                "excerpt": excerpt_of(telling.result, telling.case.output),
                "is_same": before and now and before.case.output == now.case.output,
            }
        )
    return rows


def _listed(run: Run, key: str, cases: dict[int, Case], is_telling: bool) -> dict[str, _Listed]:
    if key not in run.rubric.by_key:
        return {case.id: _Listed(case, "", None) for case in cases.values()}
    index = list(run.rubric.by_key).index(key)
    rows = {row.position: row for row in load_rows(run, list(cases), index).values()}
    notable = [row for row in rows.values() if is_telling and is_notable(row.standing)]
    results = skim(run, cases, notable)
    statuses = {at: row.standing.status for at, row in rows.items()}
    return {
        case.id: _Listed(case, statuses.get(at, "PENDING"), results.get((at, index)))
        for at, case in cases.items()
    }
