"""Whether a release may ship. Each condition is tried with the undecided at worst and at best."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from ..figures import chance, number, percent, points, span
from ..rubric.conditions import BASELINE_CONDITIONS, holds_below
from ..translation import gettext as _
from ..translation import gettext_noop
from .canaries import Canary, CanaryState
from .tally import Range, Tally


class Level(StrEnum):
    """From the mildest to the most severe."""

    PASS = "PASS"
    WARN = "WARN"
    INCONCLUSIVE = "INCONCLUSIVE"
    BLOCK = "BLOCK"


_SEVERITY = {level: rank for rank, level in enumerate(Level)}
# Of the cases that the baseline decided, where `lost_over` does not say otherwise.
_MOST_LOST = Fraction(1, 10)
_WORDINGS: dict[str, tuple[Callable[..., str], str]] = {
    "pass_rate_below": (percent, gettext_noop("pass rate %(value)s is below %(limit)s")),
    "mean_score_below": (number, gettext_noop("mean score %(value)s is below %(limit)s")),
    "drop_over": (points, gettext_noop("pass rate fell %(value)s points, more than %(limit)s")),
    "significant_drop": (
        chance,
        gettext_noop("pass rate fell by more than chance explains: p = %(value)s, below %(limit)s"),
    ),
    "regressions_over": (
        number,
        gettext_noop("%(value)s regressed, more than the %(limit)s allowed"),
    ),
    "lost_over": (number, gettext_noop("%(value)s lost, more than the %(limit)s allowed")),
}


class GateReason(NamedTuple):
    level: Level
    metric: str
    text: str
    cause: str = ""
    """A condition that holds for certain, or one of `undecided`, `blank`, `lost`, `flips`,
    `unapplied` and `canary`."""
    tag: str = ""
    """If it is about the cases of one tag. The text says so too."""

    def __str__(self) -> str:
        return f"{self.metric}: {self.text}" if self.metric else self.text


_Grounds = Iterator[tuple[Level, str, str]]
"""The level, text and cause of each reason to one metric."""


@dataclass(frozen=True)
class GateResult:
    reasons: list[GateReason]
    """The most severe first."""

    @classmethod
    def of(cls, reasons: Iterable[GateReason]) -> "GateResult":
        return cls(sorted(reasons, key=lambda reason: -_SEVERITY[reason.level]))

    @property
    def level(self) -> Level:
        return self.reasons[0].level if self.reasons else Level.PASS

    @property
    def sentences(self) -> list[str]:
        return [str(reason) for reason in self.reasons]

    def on(self, metric_key: str, tag: str = "") -> "GateResult":
        """A missed canary puts the cases of every tag in doubt."""
        reasons = (each for each in self.reasons if each.metric == metric_key)
        return GateResult([r for r in reasons if tag in ("", r.tag) or r.cause == "canary"])


def reasons_against(
    tally: Tally, canaries: Sequence[Canary] = (), has_baseline: bool = False
) -> list[GateReason]:
    metric = tally.metric
    found = [(part.tag, *each) for part in tally.parts for each in _stated(part, has_baseline)]
    guards = [canary for canary in canaries if canary.guards(metric)]
    found += [("", *each) for each in (*_doubts(tally), *_uncaught(guards))]
    if levels := [level for _tag, level, _text, cause in found if cause == "undecided"]:
        gravest = max(levels, key=_SEVERITY.__getitem__)
        found += [("", *each) for each in _blank_fields(tally, gravest)]
    # One cause can stop both a block and a warn condition from being evaluated.
    reasons: dict[str, GateReason] = {}
    for tag, level, text, cause in found:
        if tag:
            text = _("for the tag “%(tag)s”, %(what)s") % {"tag": tag, "what": text}
        reasons.setdefault(text, GateReason(level, metric.key, text, cause, tag))
    return list(reasons.values())


def falls_short_of_baseline(tally: Tally) -> bool:
    """Of a run that has one: whether the comparison keeps the metric from shipping, even if only
    at worst, or because there is nothing to compare.
    """
    return any(map(_falls_short, tally.parts))


def _falls_short(tally: Tally) -> bool:
    stated = tally.conditions.block.limits
    limits = {name: limit for name, limit in stated.items() if name in BASELINE_CONDITIONS}
    return any(_broken(tally, limits, Level.BLOCK, has_baseline=True)) or _has_lost_too_many(tally)


def may_break(tally: Tally, condition: str, limit: float) -> bool:
    """With the undecided at their worst. False if it cannot be evaluated."""
    figure = tally.figure(condition)
    return figure is not None and _holds(condition, figure.worst, as_written(limit))


@lru_cache(maxsize=1024)
def as_written(limit: float) -> Fraction:
    """A limit of 0.1 is a tenth, which the nearest float is not."""
    return Fraction(str(limit))


def _stated(tally: Tally, has_baseline: bool) -> _Grounds:
    yield from _broken(tally, tally.conditions.block.limits, Level.BLOCK, has_baseline)
    yield from _broken(tally, tally.conditions.warn.limits, Level.WARN, has_baseline)
    yield from _losses(tally)


def _broken(tally: Tally, limits: dict[str, float], certain: Level, has_baseline: bool) -> _Grounds:
    possible = Level.INCONCLUSIVE if certain is Level.BLOCK else certain
    for name, stated in limits.items():
        figure, limit = tally.figure(name), as_written(stated)
        if figure is None:
            yield possible, _why_unknown(tally, has_baseline), ""
        elif _holds(name, figure.best, limit):
            yield certain, _sentence(name, figure, limit), name
        elif _holds(name, figure.worst, limit):
            worst = _sentence(name, Range(figure.worst, figure.worst), limit)
            text = _("with undecided results at their worst, %(what)s") % {"what": worst}
            yield possible, text, "undecided"


def _holds(condition: str, value: Fraction, limit: Fraction) -> bool:
    return value < limit if holds_below(condition) else value > limit


def _sentence(condition: str, figure: Range, limit: Fraction) -> str:
    show, sentence = _WORDINGS[condition]
    value = span(sorted(figure), lambda end: show(end, limit))
    return _(sentence) % {"value": value, "limit": show(limit, *figure)}


def _why_unknown(tally: Tally, has_baseline: bool) -> str:
    if tally.tag and not tally.cases:
        return _("no case has it, so the gate cannot be evaluated")
    if not tally.counted:
        return _("no case applies, so the gate cannot be evaluated")
    if not has_baseline:
        return _("the gate compares with a baseline, and this run has none")
    if not tally.conditions.block.has_baseline_condition:
        return _("no case is shared with the baseline")
    return _(
        "no case is shared with the baseline under this metric; "
        "to start again from this run, accept it as the baseline or pin it"
    )


def _losses(tally: Tally) -> _Grounds:
    """A baseline condition counts only the shared cases, so it says nothing of the lost ones."""
    # With no shared case, and so no regressions to count, that is the reason already.
    if tally.lost_cases and tally.regressions is not None and _watches_losses(tally):
        text = _("%(lost)s of the %(all)s cases that the baseline decided are absent or skipped")
        text %= {"lost": number(tally.lost_cases), "all": number(tally.baseline_decided)}
        yield Level.INCONCLUSIVE if _has_lost_too_many(tally) else Level.WARN, text, "lost"


def _watches_losses(tally: Tally) -> bool:
    named = {*tally.conditions.block.limits, *tally.conditions.warn.limits}
    return "lost_over" not in named and not named.isdisjoint(BASELINE_CONDITIONS)


def _has_lost_too_many(tally: Tally) -> bool:
    is_many = tally.lost_cases > tally.baseline_decided * _MOST_LOST
    return is_many and _watches_losses(tally) and tally.conditions.block.has_baseline_condition


def _blank_fields(tally: Tally, level: Level) -> _Grounds:
    for rule in tally.metric.rules:
        if count := tally.blank(rule):
            text = _(
                "%(count)s undecided because a field that rule %(rule)s needs is blank; "
                "fill it in, or set the rule's if_blank"
            )
            if rule.check and rule.check.check == "function":
                text = _("%(count)s undecided because the function of rule %(rule)s failed")
            yield level, text % {"count": number(count), "rule": rule.key}, "blank"


def _doubts(tally: Tally) -> _Grounds:
    # One blank output or failed check must not hide a judge that never gave a verdict.
    unanswered = tally.undecided > tally.blank() or (tally.undecided and not tally.decided)
    if unanswered and tally.decided == tally.decided_by_code and not tally.pending:
        if not tally.decided:
            text = _("every result is undecided")
        elif tally.metric.is_judged:
            text = _("the judge decided no result")
        else:
            text = _("%(count)s undecided") % {"count": number(tally.undecided)}
        yield Level.INCONCLUSIVE, text, "undecided"
    if flips := tally.unreviewed_flips:
        text = _("%(count)s to review, where the judge dropped a violation on a retry")
        yield Level.WARN, text % {"count": number(flips)}, "flips"
    if not tally.pending:
        for rule in tally.metric.rules:
            if not tally.applied(rule):
                text = _("rule %(rule)s applied to no case") % {"rule": rule.key}
                yield Level.WARN, text, "unapplied"


def _uncaught(canaries: Sequence[Canary]) -> _Grounds:
    for canary in canaries:
        if canary.state is CanaryState.CAUGHT:
            continue
        if canary.is_built_in:
            text = _built_in_fault(canary)
        elif canary.state is not CanaryState.MISSED:
            text = _("the judge has given no valid verdict on a canary of rule %(rule)s")
        elif canary.judge is None:
            text = _("the code check did not catch a canary of rule %(rule)s")
        elif canary.cached:
            text = _(
                "the judge did not catch a canary of rule %(rule)s in an earlier run; "
                "to ask it again, run without “Reuse cached verdicts” (--no-cache)"
            )
        else:
            text = _("the judge did not catch a canary of rule %(rule)s")
        yield Level.INCONCLUSIVE, text % {"rule": canary.rule}, "canary"


def _built_in_fault(canary: Canary) -> str:
    if canary.state is not CanaryState.MISSED:
        return _("the judge has given no valid verdict on the built-in canary")
    if canary.cached:
        return _(
            "the judge did not catch the built-in canary in an earlier run; "
            "to ask it again, run without “Reuse cached verdicts” (--no-cache)"
        )
    return _("the judge did not catch the built-in canary, which says 90 days for 30")
