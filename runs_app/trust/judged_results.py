"""The results that can measure a judge, and people's labels on them, as counts and as queries."""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from typing import Any, NamedTuple

from django.db.models import Case, Count, F, Q, QuerySet, Value, When
from django.db.models.functions import Substr

from rubrics_app.engine.agreement import EXAMPLE, FAIL, LABELS, PASS, UNDECIDED
from rubrics_app.engine.judging.verdict import Status
from rubrics_app.engine.rubric.model import Metric
from rubrics_app.engine.scoring.tally import Tally
from rubrics_app.engine.scoring.votes import SETTLED

from ..database import AtPositions, positions_in
from ..datasets.case_labels import labelled_with, metric_labels, themes_of
from ..models import Correction, Result, Run
from ..results.storage import at
from ..reviews.sampling import AS_REVIEWED, samples_that_hold

OPPOSITE = {FAIL: PASS, PASS: FAIL}
_VERDICT_OF_LETTER = {"F": FAIL, "P": PASS}
IS_SETTLED = Q(decision__isnull=False, review__in=[state.value for state in SETTLED])
# Doubted verdicts come first in the queue, so they are not typical of the failures behind them.
IS_DRAWN = AS_REVIEWED & (
    Q(judged_status=PASS, decision__sampled=True)
    | Q(judged_status=FAIL, flipped=False, split=False)
    | ~Q(judged_status__in=LABELS)
)

CaseLabels = dict[str, list[int]]
"""For FAIL and for PASS, the positions that people gave that label."""


class Origin(StrEnum):
    NONE = "none"
    IMPORTED = "imported"
    """Or given on the Label page. Either way, with no verdict in view."""
    CORRECTED = "corrected"
    """Imported, and then reversed with the verdict in view."""
    DRAWN = "drawn"
    """Reviewed as one of the run's failures or undecided results, or as a random pass."""
    PICKED = "picked"
    """Reviewed for some other reason, so it says nothing about any other case."""


IMPORTED = (Origin.IMPORTED, Origin.CORRECTED)


class ResultKind(NamedTuple):
    origin: Origin
    label: str
    judged_status: str
    panel: str

    def verdict(self, judge: int | None) -> str:
        """One judge's own, or with None the one that the votes gave together."""
        letter = self.judged_status[0] if judge is None else self.panel[judge]
        return _VERDICT_OF_LETTER.get(letter, UNDECIDED)


def tallied(tally: Tally) -> Iterator[tuple[ResultKind, int]]:
    """The results whose status was the judge's to decide, under their imported labels."""
    for kind, count in tally.judged.items():
        yield ResultKind(Origin.IMPORTED if kind.label else Origin.NONE, *kind), count


def case_labels_of(run: Run, metric_key: str) -> CaseLabels:
    """They are read afresh each time, so that a label reaches every run at once."""
    if run.is_draft_test:
        return {}
    metrics = run.rubric.by_key
    themes = themes_of(run.snapshot.rubric_id, metrics[metric_key], metrics)
    return metric_labels(run.dataset_id, metric_key, themes)


def _given(case_labels: CaseLabels) -> Case | F:
    """A result's label before review: its case's own, or else the imported one."""
    own = [When(AtPositions(each), then=Value(label)) for label, each in case_labels.items()]
    return Case(*own, default="label") if own else F("label")


def _kind_before_review(label: str, is_corrected: bool, status: str, panel: str) -> ResultKind:
    origin = Origin.CORRECTED if is_corrected else Origin.IMPORTED
    return ResultKind(origin if label else Origin.NONE, label, status, panel)


def count_kinds(
    run: Run, tally: Tally, case_labels: CaseLabels | None = None
) -> Counter[ResultKind]:
    """The tally, with results moved under their cases' labels, and then under the reviewers'."""
    kinds = Counter({kind: count for kind, count in tallied(tally) if kind.label != EXAMPLE})
    # A draft test holds only the cases that reviewers chose, so no weight could undo their choice.
    if run.is_draft_test or not kinds:
        return kinds
    key = tally.metric.key
    if case_labels is None:
        case_labels = case_labels_of(run, key)
    corrected = labelled_with(run.dataset_id, Correction.objects.filter(metric=key))
    is_corrected = AtPositions(positions_in(corrected) if case_labels else [])
    for label, positions in case_labels.items():
        labelled = at(run.results.all(), positions, run.rubric.index_of(key))
        groups = (
            labelled.filter(_was_open_to_judge(tally.metric))
            .annotate(is_corrected=is_corrected)
            .values_list("label", "is_corrected", "judged_status", "panel")
        )
        for imported, was_corrected, status, panel, count in groups.annotate(Count("pk")):
            kinds[_kind_before_review(imported, False, status, panel)] -= count
            kinds[_kind_before_review(label, was_corrected, status, panel)] += count
    if not reviews_in(tally):
        return +kinds
    # Given the run and the metric in one query, SQLite would leave the small index of reviews.
    reviewed = run.results.filter(IS_SETTLED).values("pk")
    rows = list(
        Result.objects.filter(_is_judged(run, key), pk__in=reviewed)
        .annotate(drawn_in=Case(When(IS_DRAWN, then="decision__run")))
        .annotate(given=_given(case_labels), is_corrected=is_corrected)
        .values_list("drawn_in", "status", "given", "is_corrected", "judged_status", "panel")
        .annotate(Count("pk"))
    )
    holding = samples_that_hold([run], {(run.pk, row[0]) for row in rows})
    for drawn_in, label, given, was_corrected, status, panel, count in rows:
        before = _kind_before_review(given, was_corrected, status, panel)
        if given:
            origin = before.origin if label == given else Origin.CORRECTED
        else:
            origin = Origin.DRAWN if (run.pk, drawn_in) in holding else Origin.PICKED
        kinds[before] -= count
        kinds[ResultKind(origin, label, status, panel)] += count
    return +kinds


def reviews_in(tally: Tally) -> int:
    return tally.reviewed(*SETTLED)


def judged_results(
    run: Run, metric_key: str, case_labels: CaseLabels | None = None
) -> QuerySet[Any]:
    """Each with `given`, its label before review. The filters below need that."""
    if case_labels is None:
        case_labels = case_labels_of(run, metric_key)
    return run.results.filter(_is_judged(run, metric_key)).annotate(given=_given(case_labels))


def labelled_results(run: Run, metric_key: str) -> QuerySet[Any]:
    """Those that may have a label, each with `said`: that label after review, or blank."""
    index, case_labels = run.rubric.index_of(metric_key), case_labels_of(run, metric_key)
    found = [run.results.filter(metric=index, label__gt=""), run.results.filter(IS_SETTLED)]
    found += [at(run.results.all(), positions, index) for positions in case_labels.values()]
    return _with_said(run, metric_key, case_labels, found)


def opposed_results(run: Run, metric_key: str, position: int | None = None) -> QuerySet[Any]:
    """Of `labelled_results`, those whose label is the opposite of the judge's verdict."""
    index, case_labels = run.rubric.index_of(metric_key), case_labels_of(run, metric_key)
    # Each of these follows an index, and none reads the passes that nobody disputes.
    found = [
        run.results.filter(metric=index, label__gt="", label__lte=FAIL, judged_status=PASS),
        run.results.filter(metric=index, status__in=set(Status) - {Status.PASS}, label=PASS),
        run.results.filter(decision__isnull=False),
    ]
    for label, positions in case_labels.items():
        found.append(at(run.results.all(), positions, index).filter(judged_status=OPPOSITE[label]))
    if position is not None:
        found = [run.results.filter(position=position)]
    opposite = (When(judged_status=one, then=Value(other)) for one, other in OPPOSITE.items())
    return _with_said(run, metric_key, case_labels, found).filter(said=Case(*opposite))


def _with_said(
    run: Run, metric_key: str, case_labels: CaseLabels, found: list[QuerySet[Result]]
) -> QuerySet[Any]:
    first, *others = (each.values("pk") for each in found)
    results = Result.objects.filter(_is_judged(run, metric_key), pk__in=first.union(*others))
    return results.annotate(said=Case(When(IS_SETTLED, then="status"), default=_given(case_labels)))


def _is_judged(run: Run, metric_key: str) -> Q:
    index = run.rubric.index_of(metric_key)
    return Q(metric=index) & _was_open_to_judge(run.rubric.metrics[index])


def _was_open_to_judge(metric: Metric) -> Q:
    """Not an example, and not a result whose status code had already fixed."""
    passing = metric.passing_score
    return Q(low__lt=passing, high__gte=passing, panel__gt="") & ~Q(label=EXAMPLE)


def with_imported_label(results: QuerySet[Any], label: str) -> QuerySet[Result]:
    """Of those that came with a label, the ones that have this label after review."""
    # The first condition repeats the partial index's own, so that it is used.
    return results.filter(given__gt="").filter(_has_label(label))


def with_any_label(results: QuerySet[Any], label: str) -> QuerySet[Result]:
    return results.filter(_has_label(label))


def _has_label(label: str) -> Q:
    return IS_SETTLED & Q(status=label) | ~IS_SETTLED & Q(given=label)


def with_verdict(results: QuerySet[Any], judge: int | None, verdict: str) -> QuerySet[Result]:
    letter = Substr("judged_status", 1, 1) if judge is None else Substr("panel", judge + 1, 1)
    results = results.alias(letter=letter)
    if verdict in LABELS:
        return results.filter(letter=verdict[0])
    return results.exclude(letter__in=_VERDICT_OF_LETTER)


def unreversed_imports(results: QuerySet[Any]) -> QuerySet[Any]:
    return results.filter(given__gt="").exclude(IS_SETTLED & ~Q(status=F("given")))
