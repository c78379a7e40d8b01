"""A stored result under review, while its run's ledger is held."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from rubrics_app.engine.case import Case
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.judging.verdict import Status
from rubrics_app.engine.scoring.ladder import Ladder, Plan
from rubrics_app.engine.scoring.votes import Votes

from ..datasets.cases import load_cases
from ..models import Action, Decision, Run, StoredVerdict, Vote
from ..results.ledger import Ledger
from ..results.storage import Row, load_rows, votes_at


def metric_index(run: Run, metric_key: str) -> int:
    if metric_key not in run.rubric.by_key:
        raise InputError(_("This run has no metric “%(metric)s”.") % {"metric": metric_key})
    return run.rubric.index_of(metric_key)


@dataclass
class LockedResult:
    ledger: Ledger
    row: Row
    case: Case
    plan: Plan
    decision: Decision | None

    @classmethod
    def load(cls, ledger: Ledger, position: int, metric_key: str) -> "LockedResult":
        run = ledger.run
        index = metric_index(run, metric_key)
        place = position, index
        row = ledger.pending_row(*place) or load_rows(run, [position], index).get(place)
        if row is None:
            raise InputError(_("This case has no result for that metric yet."))
        if row.summary.status == Status.SKIPPED:
            raise InputError(_("No rule applies to this case, so there is nothing to review."))
        if row.summary.unanswered:
            raise InputError(_("The target gave no answer, so there is nothing to review."))
        case = load_cases(run.dataset_id, [position])[position]
        plan = row.plan(Ladder(run.rubric.metrics[index]))
        decision = Decision.objects.get(pk=row.decision_id) if row.decision_id else None
        return cls(ledger, row, case, plan, decision)

    @property
    def is_sampled(self) -> bool:
        """Whether the queue drew this very result at random for an earlier decision."""
        held = self.decision
        return bool(held and held.sampled and held.is_on(self.ledger.run.pk, self.row.position))

    @property
    def is_waived(self) -> bool:
        return bool(self.decision and self.decision.waived)

    @property
    def open_plan(self) -> Plan:
        return self.decision.review.applied_to(self.plan) if self.decision else self.plan

    @property
    def votes(self) -> Votes:
        return votes_at(self.ledger.run, self.row.position, self.row.metric)


def retire_votes(run: Run, position: int, by: Decision) -> None:
    """They leave the result and the cache. An invalidation empties their cache keys."""
    counting = _votes_of(run, position, by.metric).filter(retired_by=None)
    verdicts = StoredVerdict.objects.filter(pk__in=counting.values("verdict"))
    if by.action == Action.INVALIDATE:
        verdicts = StoredVerdict.objects.filter(cache_key__in=verdicts.values("cache_key"))
    verdicts.update(reusable=False)
    counting.update(retired_by=by)


def restore_votes(run: Run, invalidation: Decision) -> None:
    """They count again, and return to the cache unless they are invalidated elsewhere too."""
    votes = _votes_of(run, invalidation.position, invalidation.metric)
    retired = votes.filter(retired_by=invalidation)
    verdicts = StoredVerdict.objects.filter(pk__in=retired.values("verdict"))
    valid = {stored.pk for stored in verdicts if stored.verdict.is_valid}
    retired.update(retired_by=None)
    rejected = Vote.objects.filter(verdict__in=valid, retired_by__action=Action.INVALIDATE)
    valid -= set(rejected.values_list("verdict", flat=True))
    StoredVerdict.objects.filter(pk__in=valid).update(reusable=True)


def _votes_of(run: Run, position: int, metric_key: str) -> QuerySet[Vote]:
    return run.votes.filter(position=position, metric=metric_index(run, metric_key))
