"""What a reader must know before putting a change down to the outputs."""

from collections.abc import Iterator
from typing import NamedTuple

from django.urls import reverse
from django.utils.translation import gettext as _

from rubrics_app.engine.canaries import CanaryState
from rubrics_app.engine.figures import number

from ..history.describing import judge_change, rubric_change
from .comparing import Comparison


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
    return [*_of_judging(comparison), *_of_results(comparison)]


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


def _of_results(comparison: Comparison) -> Iterator[Caveat]:
    if comparison.baseline == comparison.run:
        yield Caveat("same_run", _("The run is being compared with itself."))
    if not comparison.shared_cases:
        text = _("The runs share no case id. Give each case an id that stays the same.")
        yield Caveat("no_shared_case", text)
    for run in dict.fromkeys((comparison.baseline, comparison.run)):
        if pending := run.total - run.done:
            text = _("Run %(number)s has results pending (%(count)s). They count as undecided.")
            yield Caveat("pending", text % {"number": run.pk, "count": number(pending)})
        if any(canary.state is CanaryState.MISSED for canary in run.canaries):
            text = _("Run %(number)s missed a canary, so its passes cannot be trusted.")
            yield Caveat("canary", text % {"number": run.pk})
