"""Plain violations that a judge must catch, so that one that passes everything is found out."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from .case import Case, Fields
from .ladder import Ladder, Plan
from .rubric import Metric, Rubric, Rule
from .verdict import Verdict


class CanaryState(StrEnum):
    PENDING = "pending"
    CAUGHT = "caught"
    MISSED = "missed"
    UNDECIDED = "undecided"


class Canary(NamedTuple):
    """One of a rule's canaries, put to one judge."""

    metric: str
    rule: str
    number: int
    judge: int | None
    """The judge's place in the run. None for a code check."""
    state: CanaryState = CanaryState.PENDING
    cached: bool = False
    fresh: bool = False
    """It must be asked again, whatever the cache holds."""

    def case(self, metric: Metric) -> Case:
        rule = metric.rule(self.rule)
        return sample_case(rule, rule.canaries[self.number])


def sample_case(rule: Rule, fields: Fields) -> Case:
    """An example or canary as a case to which its rule applies."""
    return Case(rule.key, fields, tuple(rule.tags))


def canaries_of(rubric: Rubric, judges: int) -> Iterator[Canary]:
    """Those of code checks come back already settled."""
    for metric in rubric.metrics:
        for rule in metric.rules:
            for number, fields in enumerate(rule.canaries):
                if rule.check:
                    plan = Ladder(metric).plan(sample_case(rule, fields))
                    yield Canary(metric.key, rule.key, number, None, catch(plan, rule.key, []))
                else:
                    yield from (Canary(metric.key, rule.key, number, n) for n in range(judges))


def catch(plan: Plan, rule_key: str, votes: Sequence[Verdict | None]) -> CanaryState:
    """Whether this very rule fired, in more than half of the votes if it is a judged one."""
    bit = plan.ladder.bit(rule_key)
    if not bit & plan.ladder.judged:
        return CanaryState.CAUGHT if bit & plan.fired else CanaryState.MISSED
    fired = [bool(bit & plan.fired_by(vote)) for vote in votes if vote and vote.is_valid]
    if fired.count(True) * 2 > len(votes):
        return CanaryState.CAUGHT
    return CanaryState.MISSED if fired.count(False) * 2 >= len(votes) else CanaryState.UNDECIDED
