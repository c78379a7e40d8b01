"""The few results that a short report shows: what regressed, what failed, what is undecided."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.db.models import Q

from rubrics_app.engine.judging.verdict import UNDECIDED, Status
from rubrics_app.engine.scoring.votes import ReviewState

from ..models import Run
from ..results.excerpts import is_overruled
from ..results.explanation import ExplainedResult, explain_cases
from ..results.filters import IS_NEW
from .masking import Mask, pii_checks
from .plain_text import in_context, shortened

QUOTES_SHOWN = 2


class ReportExample(NamedTuple):
    """One result in words that are fit to publish."""

    position: int
    case_id: str
    metric: str
    fault: str
    quotes: list[tuple[str, str, str]]
    why: str


class Examples(NamedTuple):
    title: str
    total: int
    results: list[ReportExample]

    @property
    def heading(self) -> str:
        shown = len(self.results)
        amount = f"{shown}" if shown == self.total else f"first {shown} of {self.total:,}"
        return f"{self.title} ({amount})"


def examples_of(run: Run, unstored: Sequence[ExplainedResult] = (), **most: int) -> list[Examples]:
    checks = pii_checks(run.rubric)

    def example(result: ExplainedResult) -> ReportExample:
        mask = Mask(result.case, checks)
        quotes = [in_context(mask.output, each.span) for each in result.violations[:QUOTES_SHOWN]]
        why = shortened(mask.text(rationale(result)))
        return ReportExample(
            result.row.position, mask.id, result.metric.key, fault(result), quotes, why
        )

    notable = notable_results(run, unstored, **most)
    return [
        Examples(title, total, list(map(example, results))) for title, total, results in notable
    ]


def notable_results(
    run: Run,
    unstored: Sequence[ExplainedResult] = (),
    *,
    regressed: int,
    failed: int,
    undecided: int,
) -> Iterator[tuple[str, int, list[ExplainedResult]]]:
    """Each kind's title, its total, and at most this many results. An empty kind is left out."""
    tallies = run.tallies
    regressions, is_new = sum(tally.regressed for tally in tallies), IS_NEW
    failures = sum(tally.failed for tally in tallies)
    others = "Other failures" if regressions else "Failures"
    kinds: list[tuple[str, int, Sequence[str], int, Q]] = [
        ("Regressed since the baseline", regressions, [Status.FAIL], regressed, is_new),
        (others, failures - regressions, [Status.FAIL], failed, ~is_new),
        ("Undecided", sum(tally.undecided for tally in tallies), UNDECIDED, undecided, Q()),
    ]
    for title, total, statuses, most, condition in kinds:
        if total and unstored:  # Such a run has no baseline.
            yield title, total, [r for r in unstored if r.summary.status in statuses][:most]
        elif total:
            yield title, total, first_results(run, statuses, most, condition)


def first_results(
    run: Run, statuses: Sequence[str], most: int, *conditions: Q
) -> list[ExplainedResult]:
    """Metrics take turns, those that hold the gate first."""
    keys = list(run.rubric.by_key)
    holding = [keys.index(each.metric) for each in run.gate_result().reasons if each.metric]
    places = []
    for rank, index in enumerate(dict.fromkeys([*holding, *range(len(keys))])):
        results = run.results.filter(*conditions, metric=index, status__in=statuses)
        positions = results.order_by("status", "position").values_list("position", flat=True)[:most]
        places += [(turn, rank, position, index) for turn, position in enumerate(positions)]
    chosen = sorted(place[1:] for place in sorted(places)[:most])
    cases = {each.position: each for each in explain_cases(run, [place[1] for place in chosen])}
    return [result for _, at, index in chosen if (result := cases[at].results[index])]


def fault(result: ExplainedResult) -> str:
    """Each rule that fired, with the first turn at which it did."""
    places = {rule: rule for rule in result.fired_rules}
    if result.metric.scope != "output":
        places |= {v.rule: result.place_of(v) for v in reversed(result.violations) if v.rule}
    return ", ".join(places.values()) or result.summary.status


def rationale(result: ExplainedResult) -> str:
    """The judge's reason alone would contradict a status that a reviewer has given."""
    judged = result.explanation.rationale
    if not result.decision or not is_overruled(result):
        return judged
    note = f": {result.decision.note.removesuffix('.')}" if result.decision.note else ""
    deed = "Overturned" if result.summary.review == ReviewState.OVERTURNED else "Decided earlier"
    return f"{deed} by a reviewer{note}. Before review: {judged}"
