"""Stored results with the evidence behind them, for pages, the API and reports."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from rubrics_app.engine.case import Case, Span
from rubrics_app.engine.rubric.model import Metric
from rubrics_app.engine.scopes import scoped, turn_at
from rubrics_app.engine.scoring.explanation import Explanation, Mark, MarkKind
from rubrics_app.engine.scoring.ladder import Ladder
from rubrics_app.engine.scoring.votes import ResultSummary, ReviewState, Votes

from ..datasets.cases import load_cases
from ..models import Decision, Run
from .storage import Place, Positions, Row, chunk_size, load_rows, load_votes, no_votes

Rendered = TypeVar("Rendered")


class Violation(NamedTuple):
    rule: str
    span: Span
    source: Span | None = None
    against: str | None = None


@dataclass(slots=True)
class ExplainedResult:
    row: Row
    stored_case: Case
    ladder: Ladder
    votes: Votes
    decision: Decision | None
    _explanation: Explanation | None = None

    @property
    def case(self) -> Case:
        """As the metric's scope has it, which is what the result's spans count into."""
        return scoped(self.stored_case, self.metric.scope)

    def turn_of(self, span: Span, field: str = "output") -> int | None:
        """Its index in the case's messages. None for a case that has none."""
        return turn_at(self.case, span.start, field) if self.stored_case.messages else None

    def place_of(self, violation: Violation) -> str:
        """Its rule and, where more than one turn is under test, its turn."""
        turn = None if self.metric.scope == "output" else self.turn_of(violation.span)
        return violation.rule if turn is None else f"{violation.rule} (turn {turn})"

    @property
    def explanation(self) -> Explanation:
        """Worked out when asked for, since a report has nothing to explain in most results."""
        if self._explanation is None:
            plan = self.row.plan(self.ladder)
            if self.decision:
                plan = self.decision.review.applied_to(plan)
            self._explanation = Explanation(self.case, plan, self.votes)
        return self._explanation

    @property
    def summary(self) -> ResultSummary:
        return self.row.summary

    @property
    def metric(self) -> Metric:
        return self.ladder.metric

    @property
    def fired_rules(self) -> list[str]:
        fired = self.summary.fired
        return [rung.rule.key for rung in self.ladder.among(fired)] if fired else []

    @property
    def violations(self) -> list[Violation]:
        """The quotes that stand after review: a reviewer's own, and those of rules still fired."""
        fired = self.fired_rules
        found = [
            Violation(step.rule.key, quote.span, quote.source, step.rule.against)
            for step in (self.explanation.fired_steps if fired else ())
            if step.rule.key in fired
            for quote in step.quotes
        ]
        if (span := self.reviewers_evidence) and self._reviewer_found_fault:
            found.insert(0, Violation(next(iter(fired), ""), span))
        return found

    @property
    def reviewers_evidence(self) -> Span | None:
        decision = self.decision
        if decision is None or decision.evidence_start is None or decision.evidence_end is None:
            return None
        return Span(decision.evidence_start, decision.evidence_end)

    @property
    def _reviewer_found_fault(self) -> bool:
        score = self.decision.score if self.decision else None
        is_overturned = self.summary.review == ReviewState.OVERTURNED
        return is_overturned and score is not None and score < self.metric.top_score

    def marks(self) -> list[Mark]:
        """All that the checks, the judges and the reviewer pointed at, overturned or not."""
        marks = list(self.explanation.marks())
        if self.explanation.outcome.overruled and (opinions := self.explanation.opinions):
            marks += opinions[0].marks()
        if span := self.reviewers_evidence:
            rule = next(iter(self.fired_rules), "")
            kind: MarkKind = "violation" if self._reviewer_found_fault else "proof"
            marks.append(Mark("output", span, kind, self.metric.key, rule))
        return marks


class ExplainedCase(NamedTuple):
    position: int
    case: Case
    results: list[ExplainedResult | None]
    """In the order of the rubric's metrics. None is pending."""


def explain_cases(run: Run, positions: Positions, metric: int | None = None) -> list[ExplainedCase]:
    """With a `metric`, the results of the others are left as None."""
    ladders = [Ladder(each) for each in run.rubric.metrics]
    rows, votes = load_rows(run, positions, metric), load_votes(run, positions, metric)
    uncast = no_votes(run)
    decided = {row.decision_id for row in rows.values()} - {None}
    decisions = Decision.objects.select_related("author").in_bulk(decided)

    def explain(case: Case, place: Place) -> ExplainedResult | None:
        if not (row := rows.get(place)):
            return None
        cast, decision = votes.get(place, uncast), decisions.get(row.decision_id)
        return ExplainedResult(row, case, ladders[row.metric], cast, decision)

    return [
        ExplainedCase(position, case, [explain(case, (position, n)) for n in range(len(ladders))])
        for position, case in load_cases(run.dataset_id, positions).items()
    ]


def explain_run(run: Run) -> Iterator[ExplainedCase]:
    """Every case in order, a few at a time, so that memory does not grow with the run."""
    step = chunk_size(run)
    for start in range(0, run.size, step):
        yield from explain_cases(run, range(start, start + step))


def rendered_cases(
    run: Run, render: Callable[[ExplainedResult | None], Rendered]
) -> Iterator[tuple[Case, list[Rendered]]]:
    """`render` is given None for a pending result. What it returns may be shared by cases."""
    uneventful: dict[tuple[int, ResultSummary], Rendered] = {}

    def shown(result: ExplainedResult | None) -> Rendered:
        if not result or result.row.checks or result.decision or any(result.votes):
            return render(result)
        # No check, judge or reviewer had anything to say, so the case's text plays no part.
        if (kind := (result.row.metric, result.row.summary)) not in uneventful:
            uneventful[kind] = render(result)
        return uneventful[kind]

    for _position, case, results in explain_run(run):
        yield case, list(map(shown, results))
