"""Which run a number or a label names, and which one a new run is held against."""

from django.db.models import Max, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from rubrics_app.engine.checks.base import listed
from rubrics_app.engine.errors import InputError
from rubrics_app.naming import is_one_line
from rubrics_app.versions import Author

from ..models import PinnedBaseline, Run, RunLabel, State

_RUNS_IN_A_FETCH = 20


def run_number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 18 else None


def find_run(reference: str, rubric_name: str | None = None) -> Run:
    """A run's number, or KEY=VALUE for the latest run with that label, whatever its state."""
    if not _is_label(reference):
        return _numbered(reference)
    runs = _labelled(reference, rubric_name)
    names = sorted(runs.order_by().values_list("snapshot__rubric__name", flat=True).distinct())
    if len(names) > 1:
        message = _(
            "Runs of several rubrics have the label %(label)s: %(rubrics)s. "
            "Give the run's number, or name a rubric (--rubric, or `rubric` in the API)."
        )
        raise InputError(message % {"label": reference, "rubrics": listed(names)})
    if run := runs.first():
        _check_one_target(run, runs, reference)
        return run
    message = _("No run has the label %(label)s.")
    if rubric_name:
        message = _("No run of “%(rubric)s” has the label %(label)s.")
    raise InputError(message % {"label": reference, "rubric": rubric_name})


def _check_one_target(latest: Run, runs: QuerySet[Run], label: str) -> None:
    """Several targets' runs share their labels, and the last one's gate is not the others'."""
    if not (latest.target and latest.labels.filter(key="target").exists()):
        return
    of_targets = RunLabel.objects.filter(run__in=runs.order_by(), key="target")
    last_runs = of_targets.values_list("value").annotate(last=Max("run")).order_by("last")
    if len(last_runs) > 1:
        message = _(
            "Runs of several targets have the label %(label)s: %(runs)s. Give the run's number."
        )
        named = ", ".join(f"{number} ({name})" for name, number in last_runs)
        raise InputError(message % {"label": label, "runs": named})


def find_baseline(
    reference: str, rubric_name: str, target_name: str = "", before: int | None = None
) -> Run:
    """A run's number, or KEY=VALUE for the latest finished one that is not held back.

    A target is held to a run of its own, if it has one.
    """
    if not _is_label(reference):
        return _numbered(reference)
    runs = possible_baselines(reference, rubric_name, before)
    own = runs.filter(target_settings__name=target_name) if target_name else runs.none()
    if run := _first_not_held_back(own) or _first_not_held_back(runs):
        return run
    named = {"label": reference, "rubric": rubric_name}
    if latest := runs.first():
        message = _(
            "Every finished run of “%(rubric)s” with the label %(label)s fell short of its own "
            "baseline. Review run %(number)s, or accept it: rubric-oracle accept %(number)s"
        )
        raise InputError(message % (named | {"number": latest.pk}))
    message = _("No finished run of “%(rubric)s” has the label %(label)s.")
    advice = _("Make a first one with --label %(label)s, and no --baseline.")
    raise InputError(f"{message} {advice}" % named)


def possible_baselines(label: str, rubric_name: str, before: int | None = None) -> QuerySet[Run]:
    """The latest first, held back or not. `before` is the number of a run."""
    finished = _labelled(label, rubric_name).filter(state=State.FINISHED)
    if before is not None:
        finished = finished.filter(pk__lt=before)
    # A nightly sample may carry a release's labels, and must not take its place.
    whole = finished.exclude(dataset__reading__has_key="sample")
    return whole if whole.exists() else finished


def _first_not_held_back(runs: QuerySet[Run]) -> Run | None:
    return next((run for run in runs.iterator(_RUNS_IN_A_FETCH) if not run.is_held_back), None)


def _is_label(reference: str) -> bool:
    return "=" in reference and is_one_line(reference)


def _runs() -> QuerySet[Run]:
    return Run.objects.select_related("snapshot", "dataset", "version")


def _numbered(reference: str) -> Run:
    if (number := run_number(reference)) and (run := _runs().filter(pk=number).first()):
        return run
    raise InputError(_("There is no run “%(run)s”.") % {"run": reference})


def _labelled(label: str, rubric_name: str | None) -> QuerySet[Run]:
    """The latest first."""
    key, _sign, value = label.partition("=")
    runs = _runs().filter(is_draft_test=False, labels__key=key, labels__value=value).order_by("-pk")
    if not rubric_name:
        return runs
    if not is_one_line(rubric_name):
        return runs.none()
    return runs.filter(snapshot__rubric__name=rubric_name)


def accept(run: Run, author: Author) -> None:
    """Let the run's labels find it as a baseline, whatever it broke. Its own gate stays."""
    _check_can_be_baseline(run)
    if not run.labels.exists():
        raise InputError(_("This run has no label by which to find it. Pin it instead."))
    Run.objects.filter(pk=run.pk, accepted=None).update(accepted=timezone.now(), accepted_by=author)


def withdraw_acceptance(run: Run) -> None:
    Run.objects.filter(pk=run.pk).update(accepted=None, accepted_by=None)


def _check_can_be_baseline(run: Run) -> None:
    if run.state != State.FINISHED:
        raise InputError(_("Only a finished run can be the baseline."))
    if run.is_draft_test:
        raise InputError(_("A trial of a draft cannot be the baseline."))


def pinned_baseline(rubric_name: str) -> Run | None:
    return Run.objects.filter(pin__rubric__name=rubric_name).first()


def pin(run: Run) -> None:
    _check_can_be_baseline(run)
    PinnedBaseline.objects.update_or_create(rubric=run.snapshot.rubric, defaults={"run": run})


def unpin(run: Run) -> None:
    PinnedBaseline.objects.filter(run=run).delete()
