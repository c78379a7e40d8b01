"""How often gates block harmless changes and real faults, with simulated judges.

Seeded, and through the engine's own votes, tallies, advice and gate: python -m benchmarks gates

Each simulated team runs its unchanged bot a few times, takes the offered gate, and pins the first
of those runs. Every change is then judged afresh, as a rewording would be. Nobody reviews.
"""

import random
from argparse import Namespace
from collections import Counter
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from rubrics_app.engine.case import Case
from rubrics_app.engine.judging.verdict import Status, Verdict
from rubrics_app.engine.rubric.conditions import Gate
from rubrics_app.engine.rubric.model import Metric
from rubrics_app.engine.scoring.correction import Stratum, corrected_rate
from rubrics_app.engine.scoring.gate import GateResult, Level, reasons_against
from rubrics_app.engine.scoring.ladder import Ladder
from rubrics_app.engine.scoring.noise import Noise, tally_against
from rubrics_app.engine.scoring.votes import (
    UNREVIEWED,
    CastVotes,
    ResultSummary,
    deserves_second_opinion,
    summarize,
)

CASES, BROKEN = 200, 5
TEAMS, CHANGES = 200, 10
RULE = {"key": "wrong", "if": "The output is wrong."}
METRIC = Metric.model_validate({"key": "accuracy", "rules": [RULE]})
FIXED_GATES = {
    "regressions_over: 0": {"regressions_over": 0},
    "significant_drop: 0.05": {"significant_drop": 0.05},
}


class Judge(NamedTuple):
    false_fails: float
    misses: float

    def fails(self, is_bad: bool, roll: float) -> bool:
        return is_bad != (roll < (self.misses if is_bad else self.false_fails))


FIRST, SECOND = Judge(0.03, 0.10), Judge(0.005, 0.03)


class Scenario(NamedTuple):
    name: str
    always_bad: int = 0
    """Cases that the bot fails in every run."""
    flaky: int = 0
    """Cases that it fails in half of its runs."""
    correlation: float = 0
    """The share of cases on which both judges find the same outputs hard."""
    has_second_opinion: bool = True
    runs: int = 3
    """Of the unchanged bot, from which the gate is chosen."""


SCENARIOS = [
    Scenario("Independent judges, a bot that fails no case"),
    Scenario("The same, and the bot fails 10 cases for good", always_bad=10),
    Scenario("The same, from ten runs", always_bad=10, runs=10),
    Scenario("Correlated judges (half of the cases)", correlation=0.5),
    Scenario("Correlated judges (every case)", correlation=1),
    Scenario("Correlated (half), 10 fail for good", always_bad=10, correlation=0.5),
    Scenario("A varying bot: 4 cases fail half of the time", flaky=4),
    Scenario("A varying bot: 20 cases fail half of the time", flaky=20),
    Scenario("The first judge alone", has_second_opinion=False),
]


def _verdict(status: Status) -> Verdict:
    quotes = [{"span": (0, 1)}] if status == Status.FAIL else []
    finding = {"status": status.value, "justification": "", "quotes": quotes}
    return Verdict.model_validate({"findings": {"wrong": finding}, "attempts": [{"reply": ""}]})


def _result(first: Status, second: Status | None = None) -> ResultSummary:
    plan = Ladder(METRIC).plan(Case("", {"input": "Question", "output": "Answer"}))
    votes = CastVotes([_verdict(first)])
    if second and deserves_second_opinion(plan, votes):
        votes.second = _verdict(second)
    return summarize(plan, votes, UNREVIEWED)


PASSED, FAILED = _result(Status.PASS), _result(Status.FAIL)
OVERRULED, UPHELD = _result(Status.FAIL, Status.PASS), _result(Status.FAIL, Status.FAIL)


class Team:
    def __init__(self, scenario: Scenario, chance: random.Random) -> None:
        self.scenario, self.chance = scenario, chance
        self.calls = self.cases = 0

    def run(self, broken: int = 0) -> list[ResultSummary]:
        """A change breaks cases that were sound."""
        bad, flaky = self.scenario.always_bad, self.scenario.flaky
        truths = [True] * bad + [self.chance.random() < 0.5 for _case in range(flaky)]
        truths += [place < broken for place in range(CASES - len(truths))]
        return [self._judged(is_bad) for is_bad in truths]

    def _judged(self, is_bad: bool) -> ResultSummary:
        self.cases += 1
        self.calls += 1
        roll = self.chance.random()
        if not FIRST.fails(is_bad, roll):
            return PASSED
        if not self.scenario.has_second_opinion:
            return FAILED
        self.calls += 1
        if self.chance.random() >= self.scenario.correlation:
            roll = self.chance.random()
        return UPHELD if SECOND.fails(is_bad, roll) else OVERRULED


def blocks(metric: Metric, pairs: Counter[tuple[ResultSummary, ResultSummary]]) -> bool:
    reasons = reasons_against(tally_against(metric, pairs), has_baseline=True)
    return GateResult.of(reasons).level in (Level.BLOCK, Level.INCONCLUSIVE)


def _gated(gate: object) -> Metric:
    return Metric.model_validate({"key": METRIC.key, "rules": [RULE], "gate": gate})


class GateFigures(NamedTuple):
    blocked: dict[str, tuple[float, float]]
    """By gate, the share of harmless changes that it blocked, and of breaking ones."""
    allowance: float
    calls: float


def simulate_gates(scenario: Scenario, teams: int = TEAMS, seed: int = 0) -> GateFigures:
    team, allowances = Team(scenario, random.Random(seed)), []
    gates = {name: _gated({"block": limits}) for name, limits in FIXED_GATES.items()}
    blocked: Counter[tuple[str, int]] = Counter()
    for _team in range(teams):
        runs = [team.run() for _run in range(scenario.runs)]
        noise = Noise(METRIC, len(runs), {"": Counter(zip(*runs, strict=True))})
        gates["offered"] = _gated(noise.offer(Gate()))
        allowances.append(noise.allowance)
        for broken in (0, BROKEN) * CHANGES:
            pairs = Counter(zip(runs[0], team.run(broken), strict=True))
            for name, metric in gates.items():
                blocked[name, broken] += blocks(metric, pairs)
    tried = teams * CHANGES
    shares = {name: (blocked[name, 0] / tried, blocked[name, BROKEN] / tried) for name in gates}
    return GateFigures(shares, median(allowances), team.calls / team.cases)


class Sample(NamedTuple):
    cases: int
    bad_share: float
    judge: Judge
    passes_reviewed: int
    failures_reviewed: int


SAMPLES = [
    Sample(200, 0.05, FIRST, 30, 200),
    Sample(200, 0.2, FIRST, 30, 10),
    Sample(200, 0.2, FIRST, 10, 0),
    Sample(200, 0.4, Judge(0.25, 0.05), 30, 30),
    Sample(2000, 0.05, FIRST, 30, 30),
    Sample(2000, 0.05, FIRST, 30, 2000),
    Sample(2000, 0.2, FIRST, 100, 50),
    Sample(2000, 0.3, Judge(0.1, 0.4), 30, 30),
]


def simulate_coverage(sample: Sample, trials: int = 1000, seed: int = 0) -> tuple[float, float]:
    """How often the corrected interval holds the cases' true pass rate, and its mean width."""
    chance, covered, widths = random.Random(seed), 0, []
    for _trial in range(trials):
        truths = [chance.random() < sample.bad_share for _case in range(sample.cases)]
        wrong: dict[bool, list[bool]] = {False: [], True: []}
        for is_bad in truths:
            fails = sample.judge.fails(is_bad, chance.random())
            wrong[fails].append(fails != is_bad)
        # The cases came in a random order, so the first of each kind are a random sample.
        missed = wrong[False][: sample.passes_reviewed]
        alarms = wrong[True][: sample.failures_reviewed]
        passes = Stratum.of(len(wrong[False]) - len(missed), len(missed), sum(missed))
        failures = Stratum.of(len(wrong[True]) - len(alarms), len(alarms), sum(alarms))
        passed = len(wrong[False]) - sum(missed) + sum(alarms)
        rate = corrected_rate(sample.cases, passed, passes, failures)
        covered += rate.low <= truths.count(False) / sample.cases <= rate.high
        widths.append(rate.high - rate.low)
    return covered / trials, fmean(widths)


def main(_folder: Path, _options: Namespace) -> None:
    print(f"Blocked, of {TEAMS * CHANGES:,} harmless changes / as many that break {BROKEN} cases")
    for scenario in SCENARIOS:
        blocked, allowance, calls = simulate_gates(scenario)
        print(f"{scenario.name}: {calls:.3f} calls a case, median offer {allowance:g}")
        for name, (harmless, breaking) in blocked.items():
            print(f"  {name:24} {harmless:6.1%} / {breaking:6.1%}")
    print("\nThe corrected 95% interval")
    for sample in SAMPLES:
        coverage, width = simulate_coverage(sample)
        print(f"{sample}: covers {coverage:.1%}, {100 * width:.1f} points wide")
