"""A comparison in plain words: each metric's change, and what else differs between the runs."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from rubrics_app.engine import stats
from rubrics_app.engine.figures import duration, money, number, percent, points, span
from rubrics_app.engine.scoring.canaries import CanaryState

from ..models import Run
from .changes import MetricChange
from .pairs import Comparison

SMALLEST_P_SHOWN = 0.001
RULES_NAMED = 3


def rubric_title(run: Run) -> str:
    if run.version:
        return f"{run.rubric.name}@{run.version.number}"
    return _("%(name)s (unpublished snapshot %(number)s)") % {
        "name": run.rubric.name,
        "number": run.snapshot_id,
    }


def judge_title(run: Run) -> str:
    return " + ".join(judge["model"] for judge in run.judges)


def judge_change(before: Run, now: Run) -> str:
    """A sentence, or "" if the same judges were asked in the same way. A name is no difference."""
    if not (before.judges and now.judges):
        return ""
    if _models(before) != _models(now):
        titles = {"before": judge_title(before), "now": judge_title(now)}
        return _("The judge changed from %(before)s to %(now)s.") % titles
    earlier, later = ([each.identity for each in run.endpoints] for run in (before, now))
    if any(each not in later for each in earlier):
        return _("The judge's address, parameters or output mode changed.")
    if _second(before) != _second(now):
        return _("The judge for a second opinion changed, or only one of the runs had one.")
    if before.repeats != now.repeats:
        repeats = {"before": before.repeats, "now": now.repeats}
        return _("The judge's repeats changed from %(before)s to %(now)s.") % repeats
    if before.combined != now.combined:
        return _("Only one of the runs asked the judge about all metrics in one call.")
    return ""


def rubric_change(before: Run, now: Run) -> str:
    if before.snapshot_id == now.snapshot_id:
        return ""
    titles = {"before": rubric_title(before), "now": rubric_title(now)}
    return _("The rubric changed from %(before)s to %(now)s.") % titles


def _second(run: Run) -> object:
    return run.second_judge and run.all_endpoints[-1].identity


def _models(run: Run) -> list[str]:
    return sorted(judge["model"] for judge in run.judges)


class Caveat(NamedTuple):
    code: str
    text: str
    snapshots: dict[str, int] | None = None

    @property
    def diff_path(self) -> str:
        return reverse("rubric-diff", query=self.snapshots) if self.snapshots else ""

    def diff_url(self, site_url: str) -> str | None:
        return site_url + self.diff_path if site_url and self.snapshots else None


def caveats_of(comparison: Comparison) -> list[Caveat]:
    return caveats_given(comparison, comparison.shared_cases)


def caveats_given(comparison: Comparison, shared_cases: int) -> list[Caveat]:
    """For a caller that has paired the cases itself."""
    return [*_of_judging(comparison), *_of_results(comparison, shared_cases)]


def _of_judging(comparison: Comparison) -> Iterator[Caveat]:
    baseline, run = comparison.baseline, comparison.run
    if change := rubric_change(baseline, run):
        snapshots = {"a": baseline.snapshot_id, "b": run.snapshot_id}
        yield Caveat("rubric", " ".join([change, *_of_metrics(comparison)]), snapshots)
    if change := judge_change(baseline, run):
        warning = _("A difference may come from the judge and not from the outputs.")
        yield Caveat("judge", f"{change} {warning}")


def _of_metrics(comparison: Comparison) -> Iterator[str]:
    before, now = comparison.baseline.rubric.by_key, comparison.run.rubric.by_key
    edited = [key for key in comparison.shared_keys if before[key].digest != now[key].digest]
    for keys, sentence in (
        (edited, _("A difference in %(keys)s may come from the rules and not from the outputs.")),
        (comparison.added_keys, _("Only in the run, so not compared: %(keys)s.")),
        (comparison.removed_keys, _("Only in the baseline, so not compared: %(keys)s.")),
    ):
        if keys:
            yield sentence % {"keys": ", ".join(keys)}


def _of_results(comparison: Comparison, shared_cases: int) -> Iterator[Caveat]:
    if comparison.baseline == comparison.run:
        yield Caveat("same_run", _("The run is being compared with itself."))
    if not shared_cases:
        text = _("The runs share no case id. Give each case an id that stays the same.")
        yield Caveat("no_shared_case", text)
    for run in dict.fromkeys((comparison.baseline, comparison.run)):
        if pending := run.total - run.done:
            text = _("Run %(number)s has results pending (%(count)s). They count as undecided.")
            yield Caveat("pending", text % {"number": run.pk, "count": number(pending)})
        if any(canary.state is CanaryState.MISSED for canary in run.first_canaries):
            text = _("Run %(number)s missed a canary, so its passes cannot be trusted.")
            yield Caveat("canary", text % {"number": run.pk})


def application_rows(runs: Sequence[Run]) -> list[list[str]]:
    """The latency, tokens and cost of what was tested, not of the judge: a title, then each run."""
    figures: dict[str, tuple[str, Callable[[float], str]]] = {
        "median_ms": (_("Median latency"), duration),
        "p95_ms": (_("95th percentile"), duration),
        "prompt_tokens": (_("Tokens in"), number),
        "completion_tokens": (_("Tokens out"), number),
        "cost": (_("Cost"), money),
    }
    rows = []
    for name, (title, show) in figures.items():
        values = [(run.figures or {}).get(name) for run in runs]
        if any(value is not None for value in values):
            rows.append([title, *("–" if value is None else show(value) for value in values)])
    return rows


def signed_points(share: float) -> str:
    sign = "+" if share > 0 else "-" if share < 0 else ""
    return sign + points(abs(share))


def p_in_words(p_value: float) -> str:
    if p_value < SMALLEST_P_SHOWN:
        return f"p < {SMALLEST_P_SHOWN}"
    return f"p = {number(p_value, stats.SIGNIFICANCE, places=3)}"


class ChangeInWords:
    def __init__(self, comparison: Comparison, metric: MetricChange) -> None:
        self._comparison, self.metric = comparison, metric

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
        """Of the change in the rate, which alone is a matter of chance."""
        if not self.metric.is_significant:
            return ""
        return "good" if self.metric.delta and self.metric.delta > 0 else "bad"

    @property
    def headline(self) -> str:
        """What broke comes first: a broken case is a fact, however few there are."""
        if count := self.metric.regressed:
            sentence = ngettext("%(count)s case broke", "%(count)s cases broke", count)
            if rules := self._comparison.rules_broken(self.metric.key):
                sentence += f": {', '.join(rules[:RULES_NAMED])}{' …' * (len(rules) > RULES_NAMED)}"
            return sentence % {"count": number(count)}
        if not self.metric.compared:
            return _("Nothing to compare")
        return _("Nothing broke") if self.metric.fixed else _("No change")

    @property
    def explanation(self) -> str:
        sentences = (self._fixed(), self._rate(), self._undecided(), self._mean_score())
        return " ".join(filter(None, sentences))

    def __str__(self) -> str:
        return f"{self.headline}. {self.explanation}"

    def _fixed(self) -> str:
        count = self.metric.fixed
        sentence = ngettext("%(count)s case was fixed.", "%(count)s cases were fixed.", count)
        return sentence % {"count": number(count)} if count else ""

    def _rate(self) -> str:
        p_value = self.metric.p_value
        if p_value is None:
            return _("No case is decided in both runs.")
        if not self.metric.delta:
            return _("The pass rate is the same.")
        sentence = {
            "good": _("The pass rate rose by more than chance explains (%(p)s)."),
            "bad": _("The pass rate fell by more than chance explains (%(p)s)."),
            "": _("The pass rate moved no more than chance explains (%(p)s)."),
        }[self.tone]
        return sentence % {"p": p_in_words(p_value)}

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
