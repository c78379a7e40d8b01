"""Turn the code checks and the judges' verdicts into one outcome for a case and metric."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from .ladder import Plan
from .verdict import Status, Verdict

Votes = Sequence[Verdict | None]
"""One for each judge and repeat, a judge's repeats together. None while it is still to be cast."""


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


def decide(plan: Plan, votes: Votes) -> Outcome:
    """A status needs more than half of all the votes asked for. Its lower median scores."""
    ladder, high = plan.ladder, plan.high
    if not plan.applied:
        return Outcome(Status.SKIPPED)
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
