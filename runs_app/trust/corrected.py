"""A run's pass rates corrected for its judge's errors, where its passes were sampled in review."""

from collections.abc import Collection
from typing import NamedTuple

from django.db.models import Case, Count, When

from rubrics_app.engine.agreement import FAIL, PASS
from rubrics_app.engine.scoring.correction import CorrectedRate, Stratum, corrected_rate
from rubrics_app.engine.scoring.tally import Tally
from rubrics_app.engine.scoring.votes import Awaits, ReviewState

from ..models import Result, Run
from ..reviews.sampling import samples_that_hold
from .agreement import FEWEST_DRAWN, Data
from .judged_results import IS_DRAWN, IS_SETTLED, reviews_in


class _Reviewed(NamedTuple):
    verdict: str
    """Empty where code had decided."""
    status: str
    is_drawn: bool
    cases: int


def corrected_rates(run: Run) -> dict[str, CorrectedRate]:
    """By metric, for those that have a random sample."""
    return corrected_rates_of([run])[run.pk]


def corrected_rates_of(runs: Collection[Run]) -> dict[int, dict[str, CorrectedRate]]:
    """By run, with as many queries as for one."""
    tallies = {
        (run.pk, index): tally
        for run in runs
        for index, metric in enumerate(run.rubric.metrics)
        if metric.is_judged and not run.is_draft_test
        if reviews_in(tally := run.tally(metric.key)) and not tally.pending
    }
    rates: dict[int, dict[str, CorrectedRate]] = {run.pk: {} for run in runs}
    if not tallies:
        return rates
    for (run, index), reviewed in _reviewed(runs, tallies).items():
        if rate := _corrected(tallies[run, index], reviewed):
            rates[run][tallies[run, index].metric.key] = rate
    return rates


def _reviewed(
    runs: Collection[Run], tallies: dict[tuple[int, int], Tally]
) -> dict[tuple[int, int], list[_Reviewed]]:
    """Both are by run and metric."""
    # Given the runs in the same query, SQLite would leave the small index of reviews.
    decided = Result.objects.filter(run__in={run for run, _ in tallies}, decision__isnull=False)
    rows = list(
        Result.objects.filter(pk__in=decided.values("pk"))
        .exclude(review__in=(ReviewState.UNREVIEWED, ReviewState.REJUDGED))
        .annotate(drawn_in=Case(When(IS_SETTLED & IS_DRAWN, then="decision__run")))
        .values_list("run", "drawn_in", "metric", "low", "high", "judged_status", "status")
        .annotate(Count("pk"))
    )
    holding = samples_that_hold(runs, {row[:2] for row in rows})
    reviewed: dict[tuple[int, int], list[_Reviewed]] = {place: [] for place in tallies}
    for run, drawn_in, metric, low, high, verdict, status, count in rows:
        if tally := tallies.get((run, metric)):
            was_the_judges = low < tally.metric.passing_score <= high
            is_drawn = (run, drawn_in) in holding
            reviewed[run, metric].append(
                _Reviewed(verdict if was_the_judges else "", status, is_drawn, count)
            )
    return reviewed


def _corrected(tally: Tally, reviewed: list[_Reviewed]) -> CorrectedRate | None:
    def stratum(verdict: str, part: Awaits) -> Stratum:
        judged = sum(count for kind, count in tally.judged.items() if kind.status == verdict)
        seen = [each for each in reviewed if each.verdict == verdict]
        unseen = min(judged - sum(each.cases for each in seen), tally.awaiting(part))
        drawn = [each for each in seen if each.is_drawn]
        reversed_ = sum(each.cases for each in drawn if each.status != verdict)
        return Stratum.of(unseen, sum(each.cases for each in drawn), reversed_)

    def in_doubt(status: str, part: Awaits) -> int:
        closed = sum(each.cases for each in reviewed if each.status == status)
        return tally.count(status) - tally.awaiting(part) - closed

    passes, failures = stratum(PASS, Awaits.PASS), stratum(FAIL, Awaits.FAILURE)
    is_sampled = passes.sampled >= (FEWEST_DRAWN[PASS] if passes.unreviewed else 1)
    if not (is_sampled and (rate := tally.pass_rate)):
        return None
    if failures.sampled < FEWEST_DRAWN[FAIL]:  # One overturned failure says nothing of the rest.
        failures = Stratum.of(failures.unreviewed, 0, 0)
    may_fall = in_doubt(PASS, Awaits.PASS)
    may_rise = in_doubt(FAIL, Awaits.FAILURE) + int((rate.best - rate.worst) * tally.counted)
    return corrected_rate(tally.counted, tally.passed, passes, failures, may_fall, may_rise)


def corrected_data(rate: CorrectedRate) -> Data:
    return {
        "value": rate.value,
        "interval": rate.interval,
        "sampled": rate.sampled,
        "reviews_to_halve": rate.reviews_to_halve,
        "to_review": rate.to_halve._asdict(),
    }
