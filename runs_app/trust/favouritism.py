"""How often a judge passes a bad output from its own family, beside one from any other."""

from collections import Counter
from typing import NamedTuple

from django.db.models import OuterRef, Subquery

from rubrics_app.engine.agreement import FAIL, PASS, Estimate, labelled_as, wilson

from ..models import Run
from .families import is_kin
from .labelled import IMPORTED, Kind, Origin, judged_results, with_imported_label
from .measuring import FEWEST_OF_A_KIND, Measure
from .sampling import scattered

FAILURES_READ = 2_000


class FalsePasses(NamedTuple):
    passed: int
    failures: int
    rate: Estimate | None


class Favouritism(NamedTuple):
    own_family: FalsePasses
    others: FalsePasses
    is_sample: bool


def favouritism(run: Run, metric_key: str, measure: Measure) -> Favouritism | None:
    """On imported labels only: reviewers seldom see a false pass, whoever wrote it."""
    failures = round(labelled_as(measure.count(*IMPORTED), FAIL))
    if measure.judge is None or not failures:
        return None
    own_model = run.endpoints[measure.judge].model
    if not (kin := {model for model in run.dataset.models if is_kin(model, own_model)}):
        return None
    results = with_imported_label(judged_results(run, metric_key), FAIL)
    author = run.dataset.cases.filter(position=OuterRef("position")).order_by().values("model")
    rows = scattered(results, failures, FAILURES_READ).values_list(Subquery(author), "panel")
    verdicts: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
    for (model, panel), count in Counter(rows).items():
        if model:
            kind = Kind(Origin.IMPORTED, FAIL, "", panel)
            verdicts[model in kin][kind.verdict(measure.judge)] += count
    own, others = (_false_passes(verdicts[is_own]) for is_own in (True, False))
    return Favouritism(own, others, failures > FAILURES_READ)


def _false_passes(verdicts: Counter[str]) -> FalsePasses:
    passed, failures = verdicts[PASS], verdicts.total()
    rate = wilson(passed, failures) if failures >= FEWEST_OF_A_KIND else None
    return FalsePasses(passed, failures, rate)
