"""What a gate would make of runs between which nothing changed, and a gate that lets them by."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import count, permutations
from math import exp, lgamma, log, sqrt
from statistics import NormalDist, fmean
from typing import Any, NamedTuple

from ..judging.verdict import DECIDED, UNDECIDED, Status
from ..rubric.conditions import BASELINE_CONDITIONS, Gate
from ..rubric.model import Metric
from ..stats import SIGNIFICANCE, drop_p_value
from .gate import may_break
from .tally import Tally
from .votes import ResultSummary

FALSE_ALARMS = 0.05
"""The share of harmless changes that the offered gate may block, and of real drops it may miss."""

_USUAL = [("pass_rate_below", 1), ("regressions_over", 0), ("significant_drop", SIGNIFICANCE)]
_Z = NormalDist().inv_cdf(1 - FALSE_ALARMS)

History = tuple[ResultSummary, ...]
"""One case's result in each of the runs."""


class Replay(NamedTuple):
    """One condition, tried on each run or, if it needs a baseline, on each run against another."""

    tag: str
    condition: str
    limit: float
    level: str
    """Where the present gate has it, or empty."""
    held: int
    tried: int


def tally_against(
    metric: Metric, pairs: Mapping[tuple[ResultSummary, ResultSummary], int]
) -> Tally:
    """As a run would have it. `pairs` counts the cases by their result in the baseline and now."""
    tally = Tally(metric, sum(pairs.values()), {})
    every_rule = (1 << len(metric.rules)) - 1
    for (before, now), cases in pairs.items():
        if before.status == Status.SKIPPED:
            tally.add(now, cases)
            continue
        status = Status.INVALID if before.status in UNDECIDED else before.status
        # Older runs did not keep which rules had fired before a review.
        unfired = every_rule & ~before.fired if status == Status.FAIL and before.fired else 0
        tally.expect_shared(status, cases)
        tally.expect_unfired(cases if unfired else 0)
        tally.add(now._replace(baseline=status, unfired=unfired), cases)
    tally.expect_decided(sum(n for (before, _now), n in pairs.items() if before.status in DECIDED))
    return tally


class Noise:
    def __init__(
        self, metric: Metric, runs: int, histories: Mapping[str, Counter[History]]
    ) -> None:
        """`histories` counts those of each tag that matters, and under "" those of all cases."""
        self.metric, self.runs = metric, runs
        self._tallies = {tag: self._each_against_each(each) for tag, each in histories.items()}

    def _each_against_each(self, histories: Counter[History]) -> dict[tuple[int, int], Tally]:
        tallies = {}
        for baseline, run in permutations(range(self.runs), 2):
            pairs: Counter[tuple[ResultSummary, ResultSummary]] = Counter()
            for history, cases in histories.items():
                pairs[history[baseline], history[run]] += cases
            tallies[baseline, run] = tally_against(self.metric, pairs)
        return tallies

    def replay(self, condition: str, limit: float, tag: str = "", level: str = "") -> Replay:
        tallies = list(self._tallies[tag].values())
        if condition not in BASELINE_CONDITIONS:
            tallies = list({run: tally for (_b, run), tally in self._tallies[tag].items()}.values())
        known = [tally for tally in tallies if tally.figure(condition)]
        held = sum(may_break(tally, condition, limit) for tally in known)
        return Replay(tag, condition, limit, level, held, len(known))

    def replays(self, gate: Gate) -> list[Replay]:
        """Of the gate's own conditions, then the usual ones and those that are offered."""
        levels: dict[tuple[str, str, float], str] = {}
        for tag, level, name, limit in gate.stated():
            levels.setdefault((tag, name, limit), level)
        others = [*_USUAL, ("regressions_over", self.allowance)]
        for name, limit in others:
            levels.setdefault(("", name, limit), "")
        return [self.replay(name, n, tag, level) for (tag, name, n), level in levels.items()]

    @cached_property
    def regressions(self) -> float:
        """In a run, on average. An undecided result stops a release too, so it is at its worst."""
        figures = (tally.regressions for tally in self._tallies[""].values())
        return fmean(float(figure.worst) if figure else 0 for figure in figures)

    @cached_property
    def allowance(self) -> int:
        """The `regressions_over` that a harmless change will seldom exceed."""
        if not self.regressions and not self.metric.is_judged:
            return 0
        return _quantile(self.regressions, self.runs, 1 - FALSE_ALARMS)

    def offer(self, gate: Gate) -> Gate:
        """It keeps the tags' conditions, and any other that did not stop one of these runs."""
        data: dict[str, Any] = {"block": {}, "warn": {}, "by_tag": gate.by_tag}
        for level, conditions in gate.by_level.items():
            for name, limit in conditions.limits.items():
                if not self.replay(name, limit).held and not self._is_stricter(name, limit):
                    data[level][name] = limit
        data["block"]["regressions_over"] = self.allowance
        data["warn"].pop("regressions_over", None)
        if self.allowance:
            data["warn"]["regressions_over"] = 0
        return Gate.model_validate(data)

    def _is_stricter(self, condition: str, limit: float) -> bool:
        """Whether the regressions that are allowed would break it: then it was only lucky."""
        tally = self._tallies[""][0, 1]
        allowed = self.allowance / max(1, tally.counted)
        if condition == "drop_over":
            return limit < allowed
        if condition not in ("pass_rate_below", "mean_score_below"):
            return False
        scale = self.metric.top_score - self.metric.lowest_score
        figure = tally.figure(condition)
        fall = allowed * (scale if condition == "mean_score_below" else 1)
        return figure is not None and figure.worst - fall < limit

    @property
    def smallest_drop(self) -> int | None:
        """In cases that newly fail: the fewest that the offered gate would nearly always block."""
        fewest = _quantile(self.regressions, self.runs, FALSE_ALARMS)
        return self._if_possible(self.allowance + 1 - fewest)

    @property
    def smallest_significant_drop(self) -> int | None:
        """The same for `significant_drop: 0.05`."""
        changed = fmean(tally.fixed for tally in self._tallies[""].values())
        # Chance makes cases fall and rise alike. Here it hides as much of the drop as it may.
        hidden = min(changed, _Z * sqrt(changed / 2))
        fell, rose = round(changed - hidden), round(changed + hidden)
        drops = (drop for drop in count(1) if drop_p_value(fell + drop, rose) < SIGNIFICANCE)
        return self._if_possible(next(drops))

    @property
    def counted(self) -> int:
        return self._tallies[""][0, 1].counted

    def _if_possible(self, drop: int) -> int | None:
        return drop if drop <= max(tally.passed for tally in self._tallies[""].values()) else None


def _quantile(mean: float, runs: int, share: float) -> int:
    """Of the next run's regressions, when that mean was seen in this many runs."""
    reached = 0.0
    for regressions, chance in enumerate(_chances(mean, runs)):
        reached += chance
        if reached >= share:
            return regressions
    raise AssertionError("The chances add up to 1.")


def _chances(mean: float, runs: int) -> Iterator[float]:
    """Of 0, 1, 2 and so on. Rare errors are Poisson, but a few runs leave their mean uncertain:
    with Jeffreys' prior on it, this is the negative binomial distribution.
    """
    seen, odds = mean * runs + 0.5, runs / (runs + 1)
    for number in count():
        ways = lgamma(number + seen) - lgamma(seen) - lgamma(number + 1)
        yield exp(ways + seen * log(odds) + number * log(1 - odds))
