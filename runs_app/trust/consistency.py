"""Whether votes agree: from one repeat to the next, and from one judge to another."""

from collections import Counter
from itertools import combinations
from typing import NamedTuple

from rubrics_app.engine import agreement
from rubrics_app.engine.agreement import FAIL, LABELS, PASS, Estimate
from rubrics_app.engine.tally import Tally
from rubrics_app.engine.votes import Votes

from ..models import Run
from .labelled import tallied


class RuleStability(NamedTuple):
    rule: str
    cases: int
    flips: int
    stability: Estimate | None


class Pair(NamedTuple):
    judges: tuple[int, int]
    cases: int
    agreed: int
    opposed: int
    """The rest are cases that one of the two left undecided."""
    agreement: Estimate
    kappa: float | None


def votes_of(run: Run, votes: Votes, judge: int | None) -> Votes:
    return votes if judge is None else votes[judge * run.repeats : (judge + 1) * run.repeats]


def metric_stability(tally: Tally) -> Estimate | None:
    return _steady(tally.counts["voted"], tally.counts["split"])


def rule_stabilities(tally: Tally) -> list[RuleStability]:
    """The rule that flips most comes first."""
    lines = []
    for rule in tally.metric.rules:
        if rule.text:
            cases, flips = tally.counts[f"asked:{rule.key}"], tally.counts[f"unstable:{rule.key}"]
            lines.append(RuleStability(rule.key, cases, flips, _steady(cases, flips)))
    return sorted(lines, key=lambda line: -line.flips)


def _steady(cases: int, unsteady: int) -> Estimate | None:
    return agreement.wilson(cases - unsteady, cases) if cases else None


def pairs_of(run: Run, tally: Tally) -> list[Pair]:
    judges = range(len(run.judges))
    panels = [([kind.verdict(j) for j in judges], count) for kind, count in tallied(tally)]
    return [_pair(one, other, panels) for one, other in combinations(judges, 2) if panels]


def _pair(one: int, other: int, panels: list[tuple[list[str], int]]) -> Pair:
    table: Counter[tuple[str, str]] = Counter()
    for verdicts, count in panels:
        table[verdicts[one], verdicts[other]] += count
    cases, agreed = table.total(), sum(table[status, status] for status in LABELS)
    opposed = table[PASS, FAIL] + table[FAIL, PASS]
    share = agreement.wilson(agreed, cases)
    return Pair((one, other), cases, agreed, opposed, share, agreement.kappa(table))
