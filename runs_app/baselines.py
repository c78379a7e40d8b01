"""Which run a new one is held against, and that run's statuses as they stand at launch."""

from collections import Counter

from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.rubric import Rubric
from rubrics_app.engine.verdict import Status

from .datasets.models import Dataset
from .models import PinnedBaseline, Run, State

NOT_SHARED, UNDECIDED = "-", "I"
STATUS_OF_LETTER = {"P": "PASS", "F": "FAIL", UNDECIDED: "INVALID", NOT_SHARED: ""}
_LETTERS = {"PASS": "P", "FAIL": "F", Status.SKIPPED.value: NOT_SHARED}


def find_run(reference: str, rubric_name: str | None = None) -> Run:
    """A run's number, or KEY=VALUE for the latest finished run with that label."""
    runs = Run.objects.select_related("snapshot", "dataset", "version")
    key, is_label, value = reference.partition("=")
    if is_label and reference.isprintable():
        labelled = runs.filter(state=State.FINISHED, labels__key=key, labels__value=value)
        if rubric_name:
            labelled = labelled.filter(snapshot__rubric__name=rubric_name)
        if run := labelled.order_by("-pk").first():
            return run
        raise InputError(_("No finished run has the label %(label)s.") % {"label": reference})
    is_number = reference.isascii() and reference.isdecimal() and len(reference) < 18
    if is_number and (run := runs.filter(pk=int(reference)).first()):
        return run
    raise InputError(_("There is no run “%(run)s”.") % {"run": reference})


def pinned_baseline(rubric_name: str) -> Run | None:
    return Run.objects.filter(pin__rubric__name=rubric_name).first()


def pin(run: Run) -> None:
    if run.state != State.FINISHED:
        raise InputError(_("Only a finished run can be the baseline."))
    PinnedBaseline.objects.update_or_create(rubric=run.snapshot.rubric, defaults={"run": run})


def unpin(run: Run) -> None:
    PinnedBaseline.objects.filter(run=run).delete()


def baseline_letters(baseline: Run, rubric: Rubric, dataset: Dataset) -> dict[str, str]:
    """For each metric that both have, a status letter for each case of the new dataset."""
    paired = _paired_positions(baseline.dataset, dataset)
    letters = {}
    for index, metric in enumerate(baseline.rubric.metrics):
        if metric.key in rubric.by_key:
            before = [UNDECIDED] * baseline.size
            results = baseline.results.filter(metric=index).values_list("position", "status")
            for position, status in results.iterator():
                before[position] = _LETTERS.get(status, UNDECIDED)
            letters[metric.key] = "".join(NOT_SHARED if p is None else before[p] for p in paired)
    return letters


def shared_counts(letters: str) -> dict[str, int]:
    counts = Counter(letters.replace(NOT_SHARED, ""))
    return {STATUS_OF_LETTER[letter]: count for letter, count in counts.items()}


def _paired_positions(before: Dataset, now: Dataset) -> list[int | None]:
    if before.ids_digest == now.ids_digest:
        return list(range(now.size))
    earlier = dict(before.cases.values_list("key", "position").iterator())
    keys = now.cases.order_by("position").values_list("key", flat=True)
    return [earlier.get(key) for key in keys.iterator()]
