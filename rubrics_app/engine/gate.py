"""Whether a release may ship. Each condition is tried with the undecided at worst and at best."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from typing import NamedTuple

from .canaries import Canary, CanaryState
from .figures import number, percent, points, span
from .tally import Range, Tally
from .wording import gettext as _


class Level(StrEnum):
    """From the mildest to the most severe."""

    PASS = "PASS"
    WARN = "WARN"
    INCONCLUSIVE = "INCONCLUSIVE"
    BLOCK = "BLOCK"


_SEVERITY = {level: rank for rank, level in enumerate(Level)}


class Objection(NamedTuple):
    level: Level
    metric: str
    text: str
    cause: str = ""
    """A condition that holds for certain, or `undecided`, `flips`, `unapplied` or `canary`."""

    def __str__(self) -> str:
        return f"{self.metric}: {self.text}" if self.metric else self.text


_Grounds = Iterator[tuple[Level, str, str]]
"""The level, text and cause of each objection to one metric."""


@dataclass(frozen=True)
class Ruling:
    objections: list[Objection]
    """The most severe first."""

    @classmethod
    def of(cls, objections: Iterable[Objection]) -> "Ruling":
        return cls(sorted(objections, key=lambda objection: -_SEVERITY[objection.level]))

    @property
    def level(self) -> Level:
        return self.objections[0].level if self.objections else Level.PASS

    @property
    def reasons(self) -> list[str]:
        return [str(objection) for objection in self.objections]

    def on(self, metric_key: str) -> "Ruling":
        return Ruling([each for each in self.objections if each.metric == metric_key])


def objections_to(
    tally: Tally, canaries: Sequence[Canary] = (), has_baseline: bool = False
) -> list[Objection]:
    key = tally.metric.key
    found = [
        *_broken_conditions(tally, has_baseline),
        *_doubts(tally),
        *_uncaught([canary for canary in canaries if canary.metric == key]),
    ]
    # One cause can stop both a block and a warn condition from being evaluated.
    objections: dict[str, Objection] = {}
    for level, text, cause in found:
        objections.setdefault(text, Objection(level, key, text, cause))
    return list(objections.values())


def _broken_conditions(tally: Tally, has_baseline: bool) -> _Grounds:
    gate = tally.metric.gate_in_force
    for conditions, certain, possible in (
        (gate.block, Level.BLOCK, Level.INCONCLUSIVE),
        (gate.warn, Level.WARN, Level.WARN),
    ):
        for name, stated in conditions.limits.items():
            figure, limit = _figure(tally, name), Fraction(str(stated))
            if figure is None:
                yield possible, _why_unknown(tally, has_baseline), ""
            elif _holds(name, figure.best, limit):
                yield certain, _sentence(name, figure, limit), name
            elif _holds(name, figure.worst, limit):
                worst = _sentence(name, Range(figure.worst, figure.worst), limit)
                text = _("with undecided results at their worst, %(what)s") % {"what": worst}
                yield possible, text, "undecided"


def _figure(tally: Tally, condition: str) -> Range | None:
    return getattr(tally, condition.rpartition("_")[0])


def _holds(condition: str, value: Fraction, limit: Fraction) -> bool:
    return value < limit if condition.endswith("_below") else value > limit


def _sentence(condition: str, figure: Range, limit: Fraction) -> str:
    wordings: dict[str, tuple[Callable[..., str], str]] = {
        "pass_rate_below": (percent, _("pass rate %(value)s is below %(limit)s")),
        "mean_score_below": (number, _("mean score %(value)s is below %(limit)s")),
        "drop_over": (points, _("pass rate fell %(value)s points, more than %(limit)s")),
        "regressions_over": (number, _("%(value)s regressed, more than the %(limit)s allowed")),
    }
    show, sentence = wordings[condition]
    value = span(sorted(figure), lambda end: show(end, limit))
    return sentence % {"value": value, "limit": show(limit, *figure)}


def _why_unknown(tally: Tally, has_baseline: bool) -> str:
    if not tally.counted:
        return _("no case applies, so the gate cannot be evaluated")
    if not has_baseline:
        return _("the gate compares with a baseline, and this run has none")
    return _("no case is shared with the baseline")


def _doubts(tally: Tally) -> _Grounds:
    # One blank output or failed check must not hide a judge that never gave a verdict.
    if tally.undecided and tally.decided == tally.counts["by_code"] and not tally.pending:
        text = _("the judge decided no result") if tally.decided else _("every result is undecided")
        yield Level.INCONCLUSIVE, text, "undecided"
    if flips := tally.counts["unreviewed_flips"]:
        text = _("%(count)s to review, where the judge dropped a violation on a retry")
        yield Level.WARN, text % {"count": number(flips)}, "flips"
    if not tally.pending:
        for rule in tally.metric.rules:
            if not tally.counts[f"applied:{rule.key}"]:
                text = _("rule %(rule)s applied to no case") % {"rule": rule.key}
                yield Level.WARN, text, "unapplied"


def _uncaught(canaries: Sequence[Canary]) -> _Grounds:
    for canary in canaries:
        if canary.state is CanaryState.CAUGHT:
            continue
        if canary.state is not CanaryState.MISSED:
            text = _("the judge has given no valid verdict on a canary of rule %(rule)s")
        elif canary.judge is None:
            text = _("the code check did not catch a canary of rule %(rule)s")
        elif canary.cached:
            text = _(
                "the judge did not catch a canary of rule %(rule)s in an earlier run; "
                "to ask it again, run without the cache (--no-cache)"
            )
        else:
            text = _("the judge did not catch a canary of rule %(rule)s")
        yield Level.INCONCLUSIVE, text % {"rule": canary.rule}, "canary"
