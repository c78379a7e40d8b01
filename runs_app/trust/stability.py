"""Whether votes agree: from one repeat to the next, and from one judge to another."""

from collections import Counter
from itertools import combinations
from typing import NamedTuple

from rubrics_app.engine import agreement
from rubrics_app.engine.agreement import FAIL, LABELS, PASS, Estimate
from rubrics_app.engine.scoring.tally import Tally
from rubrics_app.engine.scoring.votes import Votes

from ..models import Run
from ..results.filters import ResultFilter
from .judged_results import tallied


class RuleStability(NamedTuple):
    rule: str
    cases: int
    flips: int
    stability: Estimate | None


class JudgePair(NamedTuple):
    judges: tuple[int, int]
    cases: int
    agreed: int
    opposed: int
    """The rest are cases that one of the two left undecided."""
    agreement: Estimate
    kappa: float | None


def votes_of(run: Run, votes: Votes, judge: int | None) -> Votes:
    return votes if judge is None else votes[judge * run.repeats : (judge + 1) * run.repeats]


class JudgeStability(NamedTuple):
    """How often a judge's repeats differ. One judge differing from another is no part of it."""

    run: Run
    tally: Tally
    judge: int | None
    """None counts the cases on which any judge differs from itself."""

    def of(self, rule: str = "") -> RuleStability:
        """Without a rule, of the whole metric."""
        tally, asked = self.tally, self.tally.metric.rule(rule) if rule else None
        cases = tally.voted(asked) if self.run.repeats > 1 else 0
        if len(self.run.judges) == 1:
            flips = tally.split(asked)
        else:
            flips = tally.unsteady(self.judge, asked)
            cases -= tally.silent(self.judge, asked)
        stability = agreement.wilson(cases - flips, cases) if cases else None
        return RuleStability(rule, cases, flips, stability)

    @property
    def share(self) -> float | None:
        _rule, cases, flips, _stability = self.of()
        return 1 - flips / cases if cases else None

    @property
    def rules(self) -> list[RuleStability]:
        """The rule that flips most comes first."""
        asked = self.tally.metric.rules if self.run.repeats > 1 else []
        return sorted((self.of(rule.key) for rule in asked if rule.text), key=lambda r: -r.flips)

    def query(self, rule: str = "") -> str:
        """The scorecard's filter for the cases that `of` counts as flips."""
        key = self.tally.metric.key
        if len(self.run.judges) == 1:
            return ResultFilter(metric=key, unstable=rule, doubt="" if rule else "split").query
        return ResultFilter(metric=key, unsteady=f"{self._who}:{rule}".removesuffix(":")).query

    @property
    def name(self) -> str:
        return "" if self.judge is None else self.run.judges[self.judge]["name"]

    @property
    def _who(self) -> str:
        return "any" if self.judge is None else str(self.judge)


def stability_by_judge(run: Run, tally: Tally) -> list[JudgeStability]:
    judges = range(len(run.judges) if tally.metric.is_judged else 0)
    return [JudgeStability(run, tally, judge) for judge in judges]


def pairs_of(run: Run, tally: Tally) -> list[JudgePair]:
    judges = range(len(run.judges))
    panels = [([kind.verdict(j) for j in judges], count) for kind, count in tallied(tally)]
    return [_pair(one, other, panels) for one, other in combinations(judges, 2) if panels]


def _pair(one: int, other: int, panels: list[tuple[list[str], int]]) -> JudgePair:
    table: Counter[tuple[str, str]] = Counter()
    for verdicts, count in panels:
        table[verdicts[one], verdicts[other]] += count
    cases, agreed = table.total(), sum(table[status, status] for status in LABELS)
    opposed = table[PASS, FAIL] + table[FAIL, PASS]
    share = agreement.wilson(agreed, cases)
    return JudgePair((one, other), cases, agreed, opposed, share, agreement.kappa(table))
