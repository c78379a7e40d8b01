"""Where a result stands once people have had the last word."""

from enum import StrEnum
from typing import NamedTuple

from .ladder import Plan
from .verdict import Status
from .votes import Outcome, Votes, decide


class ReviewState(StrEnum):
    UNREVIEWED = ""
    CONFIRMED = "confirmed"
    OVERTURNED = "overturned"
    INVALIDATED = "invalidated"
    REJUDGED = "rejudged"


SETTLED = (ReviewState.CONFIRMED, ReviewState.OVERTURNED)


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


class Standing(NamedTuple):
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
    carried: bool = False
    baseline: str = ""
    """The case's status in the baseline, INVALID for any undecided one; empty if not shared."""
    label: str = ""

    @property
    def awaits(self) -> str:
        """Which part of the review queue it belongs to, if any."""
        is_open = self.review in (ReviewState.UNREVIEWED, ReviewState.REJUDGED)
        if not is_open or self.status == Status.SKIPPED:
            return ""
        if self.flipped or self.split or self.score is None or self.review == ReviewState.REJUDGED:
            return "doubt"
        return "failure" if self.status == Status.FAIL else "pass"


UNREVIEWED = Review()


def reviewed_outcome(plan: Plan, votes: Votes, review: Review) -> Outcome:
    outcome = decide(review.applied_to(plan), votes)
    if review.score is None:
        return outcome
    if review.waived:
        is_capped = outcome.score == review.score
        return outcome._replace(fired=outcome.fired | review.fired) if is_capped else outcome
    status = plan.ladder.status(review.score)
    return outcome._replace(status=status, score=review.score, fired=review.fired)


def stand(plan: Plan, votes: Votes, review: Review, judges: int = 1) -> Standing:
    own = decide(plan, votes)
    final = own if review.score is None else reviewed_outcome(plan, votes, review)
    state = review.state
    # Behind an overturned check, the judge may say something that no reviewer has seen.
    is_news = review.waived and (final.score != review.score or final.flipped or final.split)
    if (state is ReviewState.INVALIDATED or is_news) and all(votes):
        state = ReviewState.REJUDGED
    open_plan = review.applied_to(plan)
    return Standing(
        str(final.status),
        final.score,
        open_plan.low,
        open_plan.high,
        plan.applied,
        final.fired,
        str(own.status),
        own.score,
        _panel(plan, votes, judges, own.status) if plan.needs_judge else "",
        final.flipped,
        final.split,
        final.unstable,
        str(state),
    )


def _panel(plan: Plan, votes: Votes, judges: int, together: Status) -> str:
    if judges == 1:
        return together[0]
    repeats = len(votes) // judges
    each = (votes[start : start + repeats] for start in range(0, len(votes), repeats))
    return "".join(decide(plan, own).status[0] for own in each)
