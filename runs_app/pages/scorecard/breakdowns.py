"""The scorecard's closer looks: by tag, by rule, and what the judge was paid for."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rubrics_app.engine.figures import money, percent
from rubrics_app.engine.rubric.model import Rule
from rubrics_app.engine.scoring.canaries import Canary, CanaryState
from rubrics_app.engine.scoring.tally import StatusTally
from runs_app.models import Run
from runs_app.results.filters import ResultFilter

from .metrics import LinkedCount

MOST_TAG_CELLS = 300


class TagCell(NamedTuple):
    pass_rate: str
    passed: str
    others: list[LinkedCount]


class TagLine(NamedTuple):
    tag: str
    cases: int
    query: str
    cells: list[TagCell]


class CanaryLine(NamedTuple):
    number: int
    canary: Canary
    judge: str


class RuleLine(NamedTuple):
    metric: str
    rule: Rule
    condition: str
    applied: int
    fired: int
    unstable: int
    canaries: list[CanaryLine]


class UsageLine(NamedTuple):
    metric: str
    used: Counter[str]
    cost: str


def tag_lines(run: Run) -> Iterator[TagLine]:
    """The commonest tags first."""
    sizes = Counter({tag: run.dataset.tags[tag] for tag in run.tag_counts})
    for tag, size in sizes.most_common(MOST_TAG_CELLS // len(run.rubric.metrics)):
        cells = [_tag_cell(tag, key, run.tag_tally(key, tag, size)) for key in run.rubric.by_key]
        yield TagLine(tag, size, ResultFilter(tag=tag).query, cells)


def _tag_cell(tag: str, metric: str, tally: StatusTally) -> TagCell:
    def query(status: str) -> str:
        return ResultFilter(metric=metric, status=status, tag=tag).query

    others = [
        LinkedCount("FAIL", tally.failed, query("FAIL"), "fail"),
        LinkedCount("UNDECIDED", tally.undecided, query("UNDECIDED"), "invalid"),
        LinkedCount("PENDING", tally.pending, query("PENDING"), "pending"),
    ]
    rate = percent(tally.passed / tally.counted) if tally.counted else ""
    if tally.counted > tally.decided:
        rate = f"≥ {rate}"
    return TagCell(rate, query("PASS"), [count for count in others if count.amount])


def canary_lines(run: Run) -> list[CanaryLine]:
    return [
        CanaryLine(
            number, canary, "" if canary.judge is None else run.all_judges[canary.judge]["name"]
        )
        for number, canary in enumerate(run.canaries, 1)
    ]


def uncaught_canaries(run: Run) -> list[CanaryLine]:
    uncaught = (CanaryState.MISSED, CanaryState.UNDECIDED)
    return [line for line in canary_lines(run) if line.canary.state in uncaught]


def unguarded_rules(run: Run) -> int:
    """Judged rules with no canary, which a judge could pass without reading."""
    return sum(bool(r.text and not r.canaries) for m in run.rubric.metrics for r in m.rules)


def rule_lines(run: Run, metric_key: str) -> Iterator[RuleLine]:
    canaries = canary_lines(run)
    for tally in run.tallies:
        key = tally.metric.key
        guards = [line for line in canaries if line.canary.guards(tally.metric)]
        built_in = [line for line in guards if line.canary.is_built_in]
        for rule in tally.metric.rules if metric_key in ("", key) else ():
            yield RuleLine(
                key,
                rule,
                rule.check.describe() if rule.check else rule.text,
                tally.applied(rule),
                tally.fired(rule),
                tally.split(rule),
                built_in
                if built_in and rule.text
                else [g for g in guards if g.canary.rule == rule.key],
            )


def usage_lines(run: Run) -> list[UsageLine]:
    """For each judged metric, and last for the whole run."""
    keys = [metric.key for metric in run.rubric.metrics if metric.is_judged]
    return [usage_line(run, key) for key in [*keys, None]]


def usage_line(run: Run, metric_key: str | None) -> UsageLine:
    cost = run.whole_cost(metric_key)
    shown = "" if cost is None else money(cost)
    return UsageLine(metric_key or "", run.usage_of(metric_key), shown)
