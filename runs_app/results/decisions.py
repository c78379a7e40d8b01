"""A decision holds for as long as its case and its metric are unchanged."""

from collections.abc import Iterable, Sequence

from rubrics_app.engine.case import TARGET_ERROR, Case
from rubrics_app.engine.digests import digest
from rubrics_app.engine.rubric.model import Metric
from rubrics_app.engine.scopes import scoped
from rubrics_app.engine.scoring.ladder import Plan

from ..models import Decision


def case_digest(case: Case, plan: Plan) -> str:
    """Other tags can bring in other rules, so those that apply are part of the subject."""
    if plan.target_error:  # No decision on a blank output may reach it.
        return digest(TARGET_ERROR)
    metric = plan.ladder.metric
    case = scoped(case, metric.scope)
    read = {name: case.text(name) for name in metric.columns_read}
    return digest(case.output, read, plan.applied, *metric.also_read(case))


def has_decisions(metrics: Iterable[Metric]) -> bool:
    return Decision.objects.filter(metric_digest__in={each.digest for each in metrics}).exists()


def decisions_in_force(subjects: Sequence[tuple[str, str]]) -> list[Decision | None]:
    """For each pair of a metric's digest and a case's."""
    decisions = Decision.objects.settling().filter(
        metric_digest__in={metric for metric, _case in subjects},
        case_digest__in={case for _metric, case in subjects},
    )
    newest = {(each.metric_digest, each.case_digest): each for each in decisions.order_by("pk")}
    return [newest.get(subject) for subject in subjects]


def unless_shown(in_force: Decision | None, shown: Decision | None) -> Decision | None:
    """A result of an earlier run, or one that was invalidated, may not show what is in force."""
    # Invalidating the verdict behind an overturned check leaves that overturn on the result.
    if in_force and shown and (shown == in_force or (shown.waived and shown.pk > in_force.pk)):
        return None
    return in_force
