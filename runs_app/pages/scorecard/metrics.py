"""Each metric in one line of figures, read from the tallies alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.utils.translation import gettext as _

from rubrics_app.engine.figures import chance, percent_span, span
from rubrics_app.engine.scoring.correction import CorrectedRate
from rubrics_app.engine.scoring.gate import GateResult, Level
from rubrics_app.engine.scoring.tally import Tally
from rubrics_app.engine.scoring.votes import ReviewState
from rubrics_app.engine.stats import wilson_interval
from runs_app.models import Run
from runs_app.results.filters import ResultFilter
from runs_app.trust.corrected import corrected_rates
from runs_app.trust.stability import JudgeStability, stability_by_judge

NARROWEST_SEGMENT = 1.5


class LinkedCount(NamedTuple):
    name: str
    amount: int
    query: str
    tone: str = ""


class BarSegment(NamedTuple):
    tone: str
    start: str
    width: str


@dataclass(frozen=True)
class MetricSummary:
    tally: Tally
    level: Level
    stability: list[JudgeStability]
    by_tag: Sequence["MetricSummary"] = ()
    corrected: CorrectedRate | None = None

    @property
    def key(self) -> str:
        return self.tally.metric.key

    @property
    def stops_release(self) -> bool:
        return _severity(self) > list(Level).index(Level.WARN)

    def query(self, **conditions: str) -> str:
        return ResultFilter(metric=self.key, tag=self.tally.tag, **conditions).query

    @property
    def pass_rate(self) -> str:
        return percent_span(self.tally.pass_rate)

    @property
    def interval(self) -> str:
        """Wilson's 95% interval, widened by the undecided results."""
        tally, rate = self.tally, self.tally.pass_rate
        if rate is None or tally.pending or not tally.decided:
            return ""
        low = wilson_interval(int(rate.worst * tally.counted), tally.counted)[0]
        high = wilson_interval(int(rate.best * tally.counted), tally.counted)[1]
        return percent_span([round(low, 9), round(high, 9)])

    @property
    def mean_score(self) -> str:
        mean = self.tally.mean_score
        return span(mean) if mean and self.tally.metric.is_scored else ""

    @cached_property
    def statuses(self) -> list[LinkedCount]:
        tally = self.tally
        amounts = {
            "PASS": tally.passed,
            "FAIL": tally.failed,
            "UNDECIDED": tally.undecided,
            "SKIPPED": tally.skipped,
            "PENDING": tally.pending,
        }
        return [LinkedCount(s, n, self.query(status=s), s.lower()) for s, n in amounts.items()]

    @property
    def against_baseline(self) -> list[LinkedCount]:
        """Regressed and fixed, by the baseline as it stood at launch."""
        return [
            LinkedCount("FAIL", self.tally.regressed, self.query(change="regressed"), "fail"),
            LinkedCount("PASS", self.tally.fixed, self.query(change="fixed"), "pass"),
        ]

    @property
    def lines(self) -> list["MetricSummary"]:
        return [self, *self.by_tag]

    @property
    def drop_p_value(self) -> str:
        """Where the gate goes by it."""
        return span(self.tally.drop_p_value or (), chance) if self.tally.tests_the_drop else ""

    @property
    def bar(self) -> Iterator[BarSegment]:
        """One failure among many thousands still shows."""
        shown = [count for count in self.statuses if count.amount and count.name != "SKIPPED"]
        widths = [max(NARROWEST_SEGMENT, 100 * c.amount / self.tally.counted) for c in shown]
        widths = [100 * width / sum(widths) for width in widths]
        for index, (count, width) in enumerate(zip(shown, widths, strict=True)):
            yield BarSegment(count.tone, f"{sum(widths[:index]):.2f}", f"{width:.2f}")

    @property
    def scores(self) -> list[LinkedCount]:
        metric = self.tally.metric
        possible = sorted({metric.top_score, *(rule.score for rule in metric.rules)})
        return [
            LinkedCount(str(score), amount, self.query(score=str(score)), self._tone(score))
            for score in (possible if metric.is_scored else ())
            if (amount := self.tally.scored(score))
        ]

    @property
    def fired(self) -> list[LinkedCount]:
        """The commonest first."""
        counts = [
            LinkedCount(rule.key, amount, self.query(rule=rule.key), self._tone(rule.score))
            for rule in self.tally.metric.rules
            if (amount := self.tally.fired(rule))
        ]
        return sorted(counts, key=lambda count: -count.amount)

    @property
    def attention(self) -> list[LinkedCount]:
        """Results that are in doubt, or that people have decided."""
        tally = self.tally
        kinds = [
            (_("overruled"), tally.overruled, {"doubt": "overruled"}),
            (_("flipped"), tally.flipped, {"doubt": "flipped"}),
            (_("split"), tally.split(), {"doubt": "split"}),
            (_("overturned"), tally.reviewed(ReviewState.OVERTURNED), {"review": "overturned"}),
            (_("confirmed"), tally.reviewed(ReviewState.CONFIRMED), {"review": "confirmed"}),
            (_("invalidated"), tally.reviewed(ReviewState.INVALIDATED), {"review": "invalidated"}),
            (_("judged again"), tally.reviewed(ReviewState.REJUDGED), {"review": "rejudged"}),
            (_("carried"), tally.carried, {"review": "carried"}),
        ]
        return [
            LinkedCount(name, amount, self.query(**conditions))
            for name, amount, conditions in kinds
            if amount
        ]

    def _tone(self, score: int) -> str:
        return "pass" if score >= self.tally.metric.passing_score else "fail"


def summaries_of(run: Run, gate_result: GateResult) -> list[MetricSummary]:
    """Those that hold the gate come first."""
    summaries, corrected = [], corrected_rates(run)
    for tally in run.tallies:
        key, slices = tally.metric.key, tally.by_tag.items()
        by_tag = [MetricSummary(each, gate_result.on(key, tag).level, []) for tag, each in slices]
        level = gate_result.on(key).level
        summaries.append(
            MetricSummary(tally, level, stability_by_judge(run, tally), by_tag, corrected.get(key))
        )
    return sorted(summaries, key=_severity, reverse=True)


def _severity(summary: MetricSummary) -> int:
    """Lines keep their places while a run is going, unless one comes to block."""
    is_open = summary.tally.pending and summary.level is not Level.BLOCK
    return 0 if is_open else list(Level).index(summary.level)
