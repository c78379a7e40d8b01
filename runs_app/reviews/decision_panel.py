"""What the decision panel shows and offers for one result."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.db.models import prefetch_related_objects
from django.urls import reverse
from django.utils.translation import gettext as _

from rubrics_app.engine.judging.verdict import Status
from rubrics_app.engine.scoring.gate import GateResult
from rubrics_app.engine.scoring.votes import SETTLED

from ..models import Complaint, Decision, Run
from ..results.decisions import case_digest, decisions_in_force, unless_shown
from ..results.explanation import ExplainedResult
from .deciding import MAX_NOTE, stamp
from .examples import lessons

RULE_PREFIX = "rule:"


class Alternative(NamedTuple):
    """Something that the result can be overturned to."""

    value: str
    label: str
    key: str


def decided_elsewhere(results: Sequence[ExplainedResult]) -> list[Decision | None]:
    """For each of a run's results, the decision in force if the result does not show it."""
    in_force = decisions_in_force(
        [(r.metric.digest, case_digest(r.case, r.row.plan(r.ladder))) for r in results]
    )
    prefetch_related_objects([each for each in in_force if each], "author")
    return [unless_shown(each, r.decision) for each, r in zip(in_force, results, strict=True)]


@dataclass
class DecisionPanel:
    run: Run
    result: ExplainedResult
    chosen: str = ""
    """The outcome that was sent with a refused decision."""

    complaints = Complaint.choices
    longest_note = MAX_NOTE

    @property
    def url(self) -> str:
        return reverse("review-result", args=self._address)

    @property
    def keep_url(self) -> str:
        return reverse("review-keep", args=self._address)

    @property
    def _address(self) -> list[object]:
        return [self.run.pk, self.result.row.position, self.result.metric.key]

    @cached_property
    def elsewhere(self) -> Decision | None:
        return decided_elsewhere([self.result])[0]

    @property
    def seen(self) -> str:
        return stamp(self.result.row, self.elsewhere)

    @property
    def can_confirm(self) -> bool:
        summary = self.result.summary
        return summary.score is not None and summary.review not in SETTLED

    @property
    def can_invalidate(self) -> bool:
        explanation = self.result.explanation
        return explanation.plan.needs_judge and any(explanation.votes)

    @property
    def is_binary_and_decided(self) -> bool:
        """Then to overturn it can only mean the opposite."""
        return not self.result.metric.is_scored and self.result.summary.score is not None

    @cached_property
    def alternatives(self) -> list[Alternative]:
        metric, summary = self.result.metric, self.result.summary
        ladder = self.result.explanation.plan.ladder
        rungs = ladder.among(summary.applied)
        found = []
        # What was chosen stays chosen, or sending it again would send something else.
        if summary.score != metric.top_score or self.chosen == Status.PASS:
            label = _("PASS, score %(score)s") % {"score": metric.top_score}
            found.append(Alternative(Status.PASS, label if metric.is_scored else "PASS", "p"))
        if not metric.is_scored and (summary.score != 0 or self.chosen == Status.FAIL):
            found.append(Alternative(Status.FAIL, "FAIL", "f"))
        for number, (bit, rule, _question) in enumerate(rungs, 1):
            value = RULE_PREFIX + rule.key
            if rule.score != summary.score or not bit & summary.fired or self.chosen == value:
                key = str(number) if number < 10 else ""
                words = {"status": ladder.status(rule.score), "score": rule.score, "rule": rule.key}
                label = (
                    _("%(status)s, score %(score)s: %(rule)s")
                    if metric.is_scored
                    else "%(status)s: %(rule)s"
                )
                found.append(Alternative(value, label % words, key))
        return found

    @cached_property
    def lessons(self) -> dict[str, Status]:
        return lessons(self.result)

    @property
    def can_be_canary(self) -> bool:
        return Status.FAIL in self.lessons.values()

    @property
    def is_from_a_copy(self) -> bool:
        decision = self.result.decision
        is_elsewhere = decision is not None and decision.position != self.result.row.position
        return is_elsewhere and not self.result.summary.carried

    @cached_property
    def gate_result(self) -> GateResult:
        return self.run.gate_result()

    @property
    def gate_before_review(self) -> str:
        """Empty unless people's decisions changed it."""
        before = self.run.gate_result(before_review=True).level
        return "" if before is self.gate_result.level else before
