"""An explanation as the ladder shows it: the path taken, and the votes grouped by verdict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from django.utils.translation import gettext as _

from rubrics_app.engine.case import Span
from rubrics_app.engine.judging.questions import Question
from rubrics_app.engine.rubric.model import Rule
from rubrics_app.engine.scoring.explanation import Explanation, Step, StepState
from rubrics_app.engine.stored_messages import translated

QUOTES_LISTED = 5
LONGEST_QUOTE = 300


class ShownQuote(NamedTuple):
    kind: str
    text: str
    source: str


class ShownStep(NamedTuple):
    rule: Rule
    name: str
    """As in the `data-rules` of its highlights."""
    condition: str
    state: StepState
    verdict: str
    decides: bool
    is_omission: bool
    reason: str
    quotes: list[ShownQuote]
    more_quotes: int


class ShownLadder(NamedTuple):
    steps: list[ShownStep]
    fell_through: bool
    is_blank: bool


def path_of(explanation: Explanation) -> ShownLadder:
    steps, is_decided = explanation.steps, explanation.outcome.score is not None
    fired = next((step for step in steps if step.state is StepState.FIRED), None)
    is_blank = explanation.case.is_blank("output")
    shown = [_shown(explanation, step, is_decided and step is fired) for step in steps]
    return ShownLadder(shown, is_decided and not fired and not is_blank, is_blank)


def _shown(explanation: Explanation, step: Step, decides: bool) -> ShownStep:
    rule, case, is_fired = step.rule, explanation.case, step.state is StepState.FIRED
    condition = rule.check.describe() if rule.check else rule.text
    quotes = [
        ShownQuote(
            "violation" if is_fired else "proof",
            _quoted(case.output, quote.span),
            _quoted(case.text(rule.against), quote.source) if quote.source and rule.against else "",
        )
        for quote in step.quotes[:QUOTES_LISTED]
    ]
    # A check's reason restates its condition, which stands right above it.
    found = explanation.plan.found.get(rule.key)
    reason = (translated(found.note) if found and is_fired else "") if rule.check else step.reason
    return ShownStep(
        rule,
        _highlight_name(explanation, rule),
        condition,
        step.state,
        _verdict(explanation, step),
        decides,
        is_fired and rule.is_unless and not rule.check,
        reason,
        quotes,
        len(step.quotes) - len(quotes),
    )


def _highlight_name(explanation: Explanation, rule: Rule) -> str:
    """Fired rules that share a question are highlighted under the first one's key."""
    ladder, question = explanation.plan.ladder, _question(explanation, rule)
    fired = ladder.among(explanation.outcome.fired)
    first = next((rung.rule for rung in fired if question and rung.question is question), rule)
    return f"{ladder.metric.key}/{first.key}"


def _question(explanation: Explanation, rule: Rule) -> Question | None:
    return next(rung.question for rung in explanation.plan.ladder.rungs if rung.rule is rule)


def _verdict(explanation: Explanation, step: Step) -> str:
    if step.state is StepState.CLEAR:
        question, verdict = _question(explanation, step.rule), explanation.verdict
        if question and verdict and not verdict.findings[question.key].applies:
            return _("does not apply")
        return _("met") if step.rule.is_unless else _("not fired")
    return {
        StepState.FIRED: _("fired"),
        StepState.INAPPLICABLE: _("does not apply"),
        StepState.PASSED_OVER: _("not asked"),
        StepState.UNDECIDED: _("undecided"),
    }[step.state]


def _quoted(text: str, span: Span) -> str:
    quote = text[span.start : span.end]
    return quote if len(quote) <= LONGEST_QUOTE else f"{quote[:LONGEST_QUOTE]}…"


class Voter(NamedTuple):
    number: int
    judge: str
    repeat: int | None
    """None in a run without repeats."""


@dataclass
class VoteGroup:
    """Votes with the same status, score and rules."""

    status: str
    first: Explanation
    """Its first vote, on its own."""
    ballots: list[Voter] = field(default_factory=list)
    gave_the_score: bool = False


class GroupedVotes(NamedTuple):
    vote_groups: list[VoteGroup]
    totals: list[tuple[str, int]]


def voter_at(number: int, votes: int, judges: Sequence[str]) -> Voter:
    repeats = votes // len(judges)
    judge, repeat = divmod(number - 1, repeats)
    return Voter(number, judges[judge], repeat + 1 if repeats > 1 else None)


def grouped_votes(explanation: Explanation, judges: Sequence[str]) -> GroupedVotes:
    vote_groups: dict[object, VoteGroup] = {}
    totals: Counter[str] = Counter()
    for index, vote in enumerate(explanation.votes):
        alone = replace(explanation, votes=[vote])
        status = alone.outcome.status if vote else "PENDING"
        vote_group = vote_groups.setdefault((status, alone.outcome), VoteGroup(status, alone))
        vote_group.ballots.append(voter_at(index + 1, len(explanation.votes), judges))
        vote_group.gave_the_score |= index == explanation.outcome.winner
        totals[status] += 1
    return GroupedVotes(
        sorted(vote_groups.values(), key=lambda c: -len(c.ballots)), totals.most_common()
    )
