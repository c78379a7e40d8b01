"""A stored result under review, while its run's ledger is held."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from rubrics_app.engine.case import Case
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.ladder import Ladder, Plan
from rubrics_app.engine.verdict import Status
from rubrics_app.engine.votes import Votes

from ..datasets.cases import load_cases
from ..ledger import Ledger
from ..models import StoredVerdict, Vote
from ..results import Row, load_rows, load_votes, no_votes
from ..wake import wake_workers
from .models import Decision


@dataclass
class Subject:
    ledger: Ledger
    row: Row
    case: Case
    plan: Plan
    decision: Decision | None

    @classmethod
    def load(cls, ledger: Ledger, position: int, metric_key: str) -> "Subject":
        run = ledger.run
        if metric_key not in run.rubric.by_key:
            raise InputError(_("This run has no metric “%(metric)s”.") % {"metric": metric_key})
        index = list(run.rubric.by_key).index(metric_key)
        row = ledger.pending_row(position, index) or load_rows(run, [position]).get(
            (position, index)
        )
        if row is None:
            raise InputError(_("This case has no result for that metric yet."))
        if row.standing.status == Status.SKIPPED:
            raise InputError(_("No rule applies to this case, so there is nothing to review."))
        case = load_cases(run.dataset_id, [position])[position]
        plan = row.plan(Ladder(run.rubric.metrics[index]))
        decision = Decision.objects.get(pk=row.decision_id) if row.decision_id else None
        return cls(ledger, row, case, plan, decision)

    @property
    def is_waived(self) -> bool:
        return bool(self.decision and self.decision.waived)

    @property
    def open_plan(self) -> Plan:
        return self.decision.review.applied_to(self.plan) if self.decision else self.plan

    @property
    def votes(self) -> Votes:
        run, row = self.ledger.run, self.row
        return load_votes(run, [row.position]).get((row.position, row.metric)) or no_votes(run)

    def settle(self, decision: Decision | None) -> None:
        """Make this the decision in force, and ask the judge for any vote that is now lacking."""
        run = self.ledger.run
        row = self.row.settled(run, self.plan, self.votes, decision)
        self.ledger.put(row, self.case.tags, replacing=self.row)
        if row.reopened:
            run.chunks.create(start=row.position, stop=row.position + 1, metric=row.metric)
            wake_workers()

    def retire_votes(self, by: Decision) -> None:
        """They leave the result, and every verdict under their keys leaves the cache."""
        counting = self._stored_votes.filter(retired_by=None)
        keys = list(counting.values_list("verdict__cache_key", flat=True))
        StoredVerdict.objects.filter(cache_key__in=keys).update(reusable=False)
        counting.update(retired_by=by)

    def restore_votes(self, retired_by: Decision) -> None:
        retired = self._stored_votes.filter(retired_by=retired_by)
        verdicts = StoredVerdict.objects.filter(pk__in=retired.values("verdict"))
        valid = [stored.pk for stored in verdicts if stored.verdict.is_valid]
        StoredVerdict.objects.filter(pk__in=valid).update(reusable=True)
        retired.update(retired_by=None)

    @property
    def _stored_votes(self) -> QuerySet[Vote]:
        return self.ledger.run.votes.filter(position=self.row.position, metric=self.row.metric)
