"""A metric's change in plain words and rounded figures, the same wherever it is shown."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from rubrics_app.engine import stats
from rubrics_app.engine.figures import number, percent, points, span

from .changes import MetricChange

SMALLEST_P_SHOWN = 0.001


def signed_points(share: float) -> str:
    sign = "+" if share > 0 else "-" if share < 0 else ""
    return sign + points(abs(share))


class Finding:
    def __init__(self, metric: MetricChange) -> None:
        self.metric = metric

    @property
    def rates(self) -> str:
        return " → ".join(map(percent, self.metric.pass_rates or ())) or "–"

    @property
    def delta(self) -> str:
        return "–" if self.metric.delta is None else signed_points(self.metric.delta)

    @property
    def interval(self) -> str:
        return _from_to(*self.metric.interval) if self.metric.interval else "–"

    @property
    def tone(self) -> str:
        if not self.metric.is_significant:
            return ""
        return "good" if self.metric.fixed > self.metric.regressed else "bad"

    @property
    def headline(self) -> str:
        if not self.metric.compared:
            return _("Nothing to compare")
        if not self.metric.regressed + self.metric.fixed:
            return _("No change")
        return {"good": _("Better"), "bad": _("Worse"), "": _("Could be noise")}[self.tone]

    @property
    def explanation(self) -> str:
        sentences = (self._test(), self._undecided(), self._mean_score())
        return " ".join(filter(None, sentences))

    def __str__(self) -> str:
        return f"{self.headline}. {self.explanation}"

    def _test(self) -> str:
        p_value, changed = self.metric.p_value, self.metric.regressed + self.metric.fixed
        if p_value is None:
            return _("No case is decided in both runs.")
        if not changed:
            return _("No case went from PASS to FAIL or back.")
        if p_value < SMALLEST_P_SHOWN:
            return _("Chance gives so uneven a split less than once in 1,000 times (p < 0.001).")
        if stats.mcnemar_p_value(changed, 0) >= stats.SIGNIFICANCE:
            sentence = _("Too few cases changed to tell (p = %(p)s).")
        elif p_value == 1:
            sentence = _("About as many cases were fixed as regressed (p = %(p)s).")
        else:
            sentence = _("Chance gives so uneven a split %(share)s of the time (p = %(p)s).")
        return sentence % {
            "share": percent(p_value, stats.SIGNIFICANCE),
            "p": number(p_value, stats.SIGNIFICANCE, places=3),
        }

    def _undecided(self) -> str:
        count, ends = self.metric.undecided, self.metric.delta_range
        if not count or not ends:
            return ""
        return ngettext(
            "With the %(count)s undecided case, the change could be %(range)s points.",
            "With the %(count)s undecided cases, the change could be %(range)s points.",
            count,
        ) % {"count": number(count), "range": _from_to(*ends)}

    def _mean_score(self) -> str:
        before, now = self.metric.before.mean_score, self.metric.now.mean_score
        if not (self.metric.now.metric.is_scored and before and now) or before == now:
            return ""
        return _("Over each whole run, the mean score went from %(before)s to %(now)s.") % {
            "before": span(before, lambda end: number(end, *now)),
            "now": span(now, lambda end: number(end, *before)),
        }


def _from_to(low: float, high: float) -> str:
    return _("%(low)s to %(high)s") % {"low": signed_points(low), "high": signed_points(high)}
