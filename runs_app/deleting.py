"""Delete a run in short transactions. People's decisions and the verdict cache stay."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from .models import PinnedBaseline, Run, State, StoredVerdict

CASES_IN_A_STEP = 1000
# A deletion that has made no step for this long was interrupted.
STALLED = timedelta(seconds=30)


def delete_run(run: Run) -> None:
    with transaction.atomic():
        Run.objects.filter(pk=run.pk).update(state=State.DELETING, updated=timezone.now())
        PinnedBaseline.objects.filter(run=run).delete()
        Run.objects.filter(baseline=run).update(baseline=None)
        run.decisions.update(run=None)
        run.chunks.all().delete()
    _purge(run)


def finish_deletions() -> None:
    stalled = Run.with_hidden.filter(state=State.DELETING, updated__lt=timezone.now() - STALLED)
    for run in stalled:
        _purge(run)


def _purge(run: Run) -> None:
    hidden = Run.with_hidden.filter(pk=run.pk)
    step = max(1, CASES_IN_A_STEP // max(1, run.votes_asked))
    for stop in range(step, run.size + step, step):
        with transaction.atomic():
            hidden.update(updated=timezone.now())
            votes = run.votes.filter(position__lt=stop)
            useless = list(votes.filter(verdict__reusable=False).values_list("verdict", flat=True))
            votes.delete()
            StoredVerdict.objects.filter(pk__in=useless, votes=None).delete()
            run.results.filter(position__lt=stop).delete()
    hidden.delete()
