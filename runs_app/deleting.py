"""Delete a run in short transactions. People's decisions and the verdict cache stay."""

import time
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError

from .execution.models import Chunk
from .models import PinnedBaseline, Run, State, StoredVerdict

ROWS_IN_A_STEP = 5_000
# SQLite keeps no queue of writers, so others get their turn only in a gap.
PAUSE_SECONDS = 0.02
# A deletion that has made no step for this long is nobody's, and a worker takes it on.
STALLED = timedelta(seconds=30)


def delete_run(run: Run) -> None:
    """A large run is hidden at once and left to a worker, unless it was hidden already."""
    is_left = run.state != State.DELETING and run.size > _cases_in_a_step(run)
    touched = timezone.now() - STALLED if is_left else timezone.now()
    with transaction.atomic():
        Run.objects.filter(pk=run.pk).update(state=State.DELETING, updated=touched)
        PinnedBaseline.objects.filter(run=run).delete()
        Run.objects.filter(baseline=run).update(baseline=None)
        run.decisions.update(run=None)
        run.chunks.all().delete()
    if not is_left:
        _purge(run)


def finish_deletions() -> None:
    stalled = Run.with_hidden.filter(state=State.DELETING, updated__lt=timezone.now() - STALLED)
    for run in stalled:
        _purge(run)


def _cases_in_a_step(run: Run) -> int:
    return max(1, ROWS_IN_A_STEP // run.votes_for_a_case)


def _purge(run: Run) -> None:
    hidden = Run.with_hidden.filter(pk=run.pk)
    step = _cases_in_a_step(run)
    for stop in range(step, run.size + step, step):
        with transaction.atomic():
            hidden.update(updated=timezone.now())
            votes = run.votes.filter(position__lt=stop)
            useless = list(votes.filter(verdict__reusable=False).values_list("verdict", flat=True))
            votes.delete()
            StoredVerdict.objects.filter(pk__in=useless, votes=None).delete()
            run.results.filter(position__lt=stop).delete()
        time.sleep(PAUSE_SECONDS)
    hidden.delete()


def prune_verdicts() -> int:
    """Delete the verdicts that no run uses, and give their number."""
    for run in Run.with_hidden.filter(state=State.DELETING):
        _purge(run)
    pruned = last = 0
    ids = StoredVerdict.objects.order_by("pk").values_list("pk", flat=True)
    while batch := list(ids.filter(pk__gt=last)[:ROWS_IN_A_STEP]):
        last = batch[-1]
        with transaction.atomic():
            # A run at work holds verdicts from the cache to which no vote points yet.
            if Chunk.objects.filter(expires__gte=time.time()).exists():
                raise InputError(_("A run is at work. Try again when it has ended."))
            unused = StoredVerdict.objects.filter(pk__range=(batch[0], last), votes=None)
            pruned += unused.delete()[0]
        time.sleep(PAUSE_SECONDS)
    return pruned
