"""From the code checks, the judges' votes and a reviewer's decision to one result."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import reduce
from operator import or_
from typing import NamedTuple

from ..judging.verdict import Status, Verdict
from .ladder import Plan

Votes = Sequence[Verdict | None]
"""One for each judge and repeat, a judge's repeats together. None while it is still to be cast."""


class CastVotes(list[Verdict | None]):
    """A result's votes. The second opinion is not one of them, so no count or slice includes it."""

    second: Verdict | None = None

    def put(self, slot: int, verdict: Verdict) -> None:
        """The slot after the last is the second opinion's."""
        if slot == len(self):
            self.second = verdict
        else:
            self[slot] = verdict


def second_opinion(votes: Votes) -> Verdict | None:
    return votes.second if isinstance(votes, CastVotes) else None


class Outcome(NamedTuple):
    status: Status
    score: int | None = None
    fired: int = 0
    flipped: bool = False
    split: bool = False
    unstable: int = 0
    """The rules that some valid votes fired and others did not."""
    winner: int | None = None
    """The index of the vote that gave the score."""
    blank: int = 0
    """The rules that leave it undecided, because a blank field kept them from being asked."""
    overruled: bool = False
    """The votes failed it, and the second opinion passed it."""

    def verdict_in(self, votes: Votes) -> Verdict | None:
        """The one that gave the score."""
        if self.overruled:
            return second_opinion(votes)
        return None if self.winner is None else votes[self.winner]


def deserves_second_opinion(plan: Plan, votes: Votes) -> bool:
    """The votes fail it, and no code check rules out a pass."""
    could_pass = plan.needs_judge and plan.ladder.status(plan.high) is Status.PASS
    return could_pass and count_votes(plan, votes).status is Status.FAIL


def decide(plan: Plan, votes: Votes) -> Outcome:
    """It is undecided while a rule that could not be asked might have lowered the score."""
    outcome = count_votes(plan, votes)
    if outcome.status is Status.FAIL and (second := second_opinion(votes)):
        theirs = count_votes(plan, [second])
        if theirs.status is Status.PASS:
            outcome = theirs._replace(
                split=outcome.split, unstable=outcome.unstable, winner=None, overruled=True
            )
    if plan.unknown and outcome.score is not None:
        lower = (r.bit for r in plan.ladder.among(plan.unknown) if r.rule.score < outcome.score)
        if blank := sum(lower):
            return outcome._replace(status=Status.ERROR, score=None, blank=blank)
    return outcome


def count_votes(plan: Plan, votes: Votes) -> Outcome:
    """A status needs more than half of all the votes asked for. Its lower median scores."""
    ladder, high = plan.ladder, plan.high
    if not plan.applied and not plan.blank:
        return Outcome(Status.SKIPPED)
    if plan.target_error:
        return Outcome(Status.ERROR)
    if not plan.needs_judge:
        return Outcome(ladder.status(high), high, plan.fired)

    valid = {index: vote for index, vote in enumerate(votes) if vote and vote.is_valid}
    fired = {index: plan.fired_by(vote) for index, vote in valid.items()}
    ranked = sorted((min(high, ladder.score(rules)), index) for index, rules in fired.items())
    split = bool(ranked) and (len(ranked) < len(votes) or ranked[0][0] != ranked[-1][0])
    unstable = reduce(or_, (rules ^ fired[ranked[0][1]] for rules in fired.values()), 0)
    for status in (Status.PASS, Status.FAIL):
        winning = [vote for vote in ranked if ladder.status(vote[0]) is status]
        if len(winning) * 2 > len(votes):
            score, winner = winning[(len(winning) - 1) // 2]
            flipped = any(plan.flipped_in(valid[index]) for _score, index in winning)
            rules = plan.fired | fired[winner]
            return Outcome(status, score, rules, flipped, split, unstable, winner)
    silent = bool(votes) and all(vote and not vote.attempts for vote in votes)
    status = Status.ERROR if silent else Status.INVALID
    return Outcome(status, None, plan.fired, False, split, unstable)


def dissent(plan: Plan, votes: Votes, judges: int, *, is_undecided: bool) -> str:
    """How votes that differ do so, in words with a space on each side, for tallies and filters.

    `tie`: every vote is valid, and no status has a majority. Of a panel with repeats, also
    `flip:0`: the first judge differs from itself; `flip:any`: some judge does; `silent:0`: the
    first has no valid vote. Those come again with `:RULE` for each rule that they concern.
    """
    words = ["tie"] if is_undecided and all(vote and vote.is_valid for vote in votes) else []
    if 1 < judges < len(votes):
        words += dict.fromkeys(_own_dissent(plan, votes, len(votes) // judges))
    return f" {' '.join(words)} " if words else ""


def _own_dissent(plan: Plan, votes: Votes, repeats: int) -> Iterator[str]:
    def endings(rules: int) -> list[str]:
        return [f":{rung.rule.key}" for rung in plan.ladder.among(rules)]

    for judge, start in enumerate(range(0, len(votes), repeats)):
        own = count_votes(plan, votes[start : start + repeats])
        if own.score is None and not own.split:
            yield from (f"silent:{judge}{end}" for end in ["", *endings(plan.applied)])
        for end in ([""] if own.split else []) + endings(own.unstable):
            yield from (f"flip:{judge}{end}", f"flip:any{end}")


class ReviewState(StrEnum):
    UNREVIEWED = ""
    CONFIRMED = "confirmed"
    OVERTURNED = "overturned"
    INVALIDATED = "invalidated"
    REJUDGED = "rejudged"


SETTLED = (ReviewState.CONFIRMED, ReviewState.OVERTURNED)


class Awaits(StrEnum):
    """The parts of the review queue."""

    NOTHING = ""
    DOUBT = "doubt"
    FAILURE = "failure"
    PASS = "pass"


class Review(NamedTuple):
    """What a person's decision does to a result."""

    state: ReviewState = ReviewState.UNREVIEWED
    score: int | None = None
    fired: int = 0
    waived: int = 0
    """Overturned checks. With these the score is only a ceiling, and the judge has its say."""

    def applied_to(self, plan: Plan) -> Plan:
        if self.waived and self.score is not None:
            return plan.waive(self.waived, self.score)
        return plan


class ResultSummary(NamedTuple):
    """All that a result holds and tallies count. Rule sets are bits, as in `Rung`."""

    status: str
    score: int | None
    low: int
    high: int
    """With `low`, the range of scores that the code checks leave open."""
    applied: int
    fired: int
    judged_status: str
    judged_score: int | None
    """With `judged_status`, the outcome before any review."""
    panel: str
    """The first letter of each judge's own status. Empty where code alone decided."""
    flipped: bool
    split: bool
    unstable: int
    review: str
    blank: int = 0
    """The rules that leave it undecided, because a blank field kept them from being asked."""
    carried: bool = False
    baseline: str = ""
    """The case's status in the baseline, INVALID for any undecided one; empty if not shared."""
    label: str = ""
    dissent: str = ""
    """See `votes.dissent`."""
    judged_fired: int = 0
    """The rules that fired before any review."""
    unfired: int = 0
    """If the case failed in the baseline, the rules that did not fire there."""
    overruled: bool = False
    """The second opinion passed what the votes had failed."""
    unanswered: bool = False
    """The target failed, so there is nothing to judge or review."""

    @property
    def is_regressed(self) -> bool:
        """It fails, and in the baseline it passed or did not break one of these rules."""
        is_new = self.baseline == Status.PASS or bool(self.fired & self.unfired)
        return self.status == Status.FAIL and is_new

    def before_review(self) -> "ResultSummary":
        fired = self.judged_fired if self.review else self.fired
        return self._replace(
            status=self.judged_status, score=self.judged_score, fired=fired, review=""
        )

    @property
    def awaits(self) -> Awaits:
        """Which part of the review queue it belongs to, if any."""
        is_open = self.review in (ReviewState.UNREVIEWED, ReviewState.REJUDGED)
        if not is_open or self.status == Status.SKIPPED or self.unanswered:
            return Awaits.NOTHING
        is_doubted = self.flipped or self.split or self.overruled
        if is_doubted or self.score is None or self.review == ReviewState.REJUDGED:
            return Awaits.DOUBT
        return Awaits.FAILURE if self.status == Status.FAIL else Awaits.PASS


UNREVIEWED = Review()


def reviewed_outcome(plan: Plan, votes: Votes, review: Review) -> Outcome:
    outcome = decide(review.applied_to(plan), votes)
    if review.score is None:
        return outcome
    if review.waived:
        is_capped = outcome.score == review.score
        return outcome._replace(fired=outcome.fired | review.fired) if is_capped else outcome
    status = plan.ladder.status(review.score)
    return outcome._replace(status=status, score=review.score, fired=review.fired, blank=0)


def summarize(plan: Plan, votes: Votes, review: Review, judges: int = 1) -> ResultSummary:
    own = decide(plan, votes)
    final = own if review.score is None else reviewed_outcome(plan, votes, review)
    state = review.state
    # Behind an overturned check, the judge may say something that no reviewer has seen.
    is_news = review.waived and (
        final.score != review.score or final.flipped or final.split or final.overruled
    )
    if (state is ReviewState.INVALIDATED or is_news) and all(votes):
        state = ReviewState.REJUDGED
    open_plan = review.applied_to(plan)
    disputes = ""
    if final.split or final.unstable:
        is_undecided = final.score is None and not final.blank
        disputes = dissent(open_plan, votes, judges, is_undecided=is_undecided)
    return ResultSummary(
        str(final.status),
        final.score,
        open_plan.low,
        min(open_plan.high, plan.ladder.score(final.fired)) if final.blank else open_plan.high,
        plan.applied | plan.blank,
        final.fired,
        str(own.status),
        own.score,
        _panel(plan, votes, judges, own) if plan.needs_judge else "",
        final.flipped,
        final.split,
        final.unstable,
        str(state),
        final.blank,
        dissent=disputes,
        judged_fired=own.fired,
        overruled=final.overruled,
        unanswered=bool(plan.target_error),
    )


def _panel(plan: Plan, votes: Votes, judges: int, together: Outcome) -> str:
    if judges == 1 and not (together.blank or together.overruled):
        return together.status[0]
    repeats = len(votes) // judges
    each = (votes[start : start + repeats] for start in range(0, len(votes), repeats))
    return "".join(count_votes(plan, own).status[0] for own in each)
