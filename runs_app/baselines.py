"""Which run a new one is held against, and that run's statuses as they stand at launch."""

from collections import Counter

from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.rubric import Rubric

from .datasets.models import Dataset
from .models import PinnedBaseline, Run, State
from .pairing import ABSENT, FAILED, PASSED, SKIPPED, UNDECIDED, pair_cases, status_letters

NOT_SHARED = chr(ABSENT)
STATUS_OF_LETTER = {
    chr(PASSED): "PASS",
    chr(FAILED): "FAIL",
    chr(UNDECIDED): "INVALID",
    NOT_SHARED: "",
}


def run_number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 18 else None


def find_run(reference: str, rubric_name: str | None = None) -> Run:
    """A run's number, or KEY=VALUE for the latest finished run with that label."""
    runs = Run.objects.select_related("snapshot", "dataset", "version")
    key, is_label, value = reference.partition("=")
    if is_label and reference.isprintable():
        labelled = runs.filter(
            state=State.FINISHED, is_trial=False, labels__key=key, labels__value=value
        )
        if rubric_name:
            labelled = labelled.filter(snapshot__rubric__name=rubric_name)
        if run := labelled.order_by("-pk").first():
            return run
        message = _("No finished run has the label %(label)s.")
        if rubric_name:
            message = _("No finished run of “%(rubric)s” has the label %(label)s.")
        raise InputError(message % {"label": reference, "rubric": rubric_name})
    if (number := run_number(reference)) and (run := runs.filter(pk=number).first()):
        return run
    raise InputError(_("There is no run “%(run)s”.") % {"run": reference})


def pinned_baseline(rubric_name: str) -> Run | None:
    return Run.objects.filter(pin__rubric__name=rubric_name).first()


def pin(run: Run) -> None:
    if run.state != State.FINISHED:
        raise InputError(_("Only a finished run can be the baseline."))
    if run.is_trial:
        raise InputError(_("A trial of a draft cannot be the baseline."))
    PinnedBaseline.objects.update_or_create(rubric=run.snapshot.rubric, defaults={"run": run})


def unpin(run: Run) -> None:
    PinnedBaseline.objects.filter(run=run).delete()


def baseline_letters(baseline: Run, rubric: Rubric, dataset: Dataset) -> dict[str, str]:
    """For each metric that both have, a status letter for each case of the new dataset."""
    pairing = pair_cases(baseline.dataset, dataset)
    letters = {}
    for index, key in enumerate(baseline.rubric.by_key):
        if key in rubric.by_key:
            aligned = pairing.aligned(status_letters(baseline, index))
            letters[key] = aligned.decode().replace(chr(SKIPPED), NOT_SHARED)
    return letters


def shared_counts(letters: str) -> dict[str, int]:
    counts = Counter(letters.replace(NOT_SHARED, ""))
    return {STATUS_OF_LETTER[letter]: count for letter, count in counts.items()}
