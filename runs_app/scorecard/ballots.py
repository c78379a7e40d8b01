"""A result's votes, gathered by what they said, so that a dissent is read beside the verdict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rubrics_app.engine.explanation import Explanation


class Ballot(NamedTuple):
    number: int
    judge: str
    repeat: int | None
    """None in a run without repeats."""


@dataclass
class Camp:
    """Votes with the same status, score and rules."""

    status: str
    first: Explanation
    """Its first vote, on its own."""
    ballots: list[Ballot] = field(default_factory=list)
    gave_the_score: bool = False


class Ballots(NamedTuple):
    camps: list[Camp]
    totals: list[tuple[str, int]]


def ballot_at(number: int, votes: int, judges: Sequence[str]) -> Ballot:
    repeats = votes // len(judges)
    judge, repeat = divmod(number - 1, repeats)
    return Ballot(number, judges[judge], repeat + 1 if repeats > 1 else None)


def ballots_of(explanation: Explanation, judges: Sequence[str]) -> Ballots:
    camps: dict[object, Camp] = {}
    totals: Counter[str] = Counter()
    for index, vote in enumerate(explanation.votes):
        alone = replace(explanation, votes=[vote])
        status = alone.outcome.status if vote else "PENDING"
        camp = camps.setdefault((status, alone.outcome), Camp(status, alone))
        camp.ballots.append(ballot_at(index + 1, len(explanation.votes), judges))
        camp.gave_the_score |= index == explanation.outcome.winner
        totals[status] += 1
    return Ballots(sorted(camps.values(), key=lambda c: -len(c.ballots)), totals.most_common())
