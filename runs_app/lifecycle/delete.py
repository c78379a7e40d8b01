"""Delete a run or a dataset in short transactions. People's decisions stay."""

import time
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError

from ..datasets.cleanup import abandoned, claim, purge
from ..datasets.models import CaseEdit, Dataset
from ..execution.recording import note_leftover_verdicts
from ..models import Chunk, Deletion, LeftoverVerdict, PinnedBaseline, Run, State, StoredVerdict
from ..results.answers import let_go_of_copy
from ..results.ledger import lock_ledgers

ROWS_IN_A_STEP = 5_000
# SQLite keeps no queue of writers, so others get their turn only in a gap.
PAUSE_SECONDS = 0.02
# A deletion that has made no step for this long is nobody's, and a worker takes it on.
STALLED = timedelta(seconds=30)

# Up to this many cases, counted again for each run, are removed within the request.
QUICK_CASES = 5_000


def delete_run(run: Run, author: Any = None, *, by_worker: bool = False) -> None:
    """A large run is hidden at once and left to a worker, unless it was hidden already."""
    is_left = run.state != State.DELETING and (by_worker or run.size > _cases_in_a_step(run))
    touched = timezone.now() - STALLED if is_left else timezone.now()
    with transaction.atomic():
        lock_ledgers()
        was_shown = Run.objects.filter(pk=run.pk).update(state=State.DELETING, updated=touched)
        if was_shown and author:
            Deletion.objects.create(
                subject=Deletion.Subject.RUN, name=run.name, number=run.pk, author=author
            )
        PinnedBaseline.objects.filter(run=run).delete()
        Run.objects.filter(baseline=run).update(baseline=None)
        run.decisions.update(run=None)
        run.chunks.all().delete()
    if not is_left:
        purge_run(run)


def _stalled_runs() -> QuerySet[Run]:
    return Run.with_hidden.filter(state=State.DELETING, updated__lt=timezone.now() - STALLED)


def _orphaned_verdicts() -> QuerySet[LeftoverVerdict]:
    return LeftoverVerdict.objects.filter(dataset=None)


def has_unfinished_deletions() -> bool:
    return _stalled_runs().exists() or abandoned().exists() or _orphaned_verdicts().exists()


def finish_deletions() -> None:
    for run in _stalled_runs():
        purge_run(run)
    for dataset_id in list(abandoned().values_list("pk", flat=True)):
        purge_dataset(dataset_id)
    delete_leftover_verdicts()


def delete_leftover_verdicts() -> None:
    """Those of deleted datasets and pruned runs. While a run is at work, they wait for a worker."""
    orphaned = _orphaned_verdicts().values_list("pk", "verdict_id")
    while batch := dict(orphaned[:ROWS_IN_A_STEP]):
        with transaction.atomic():
            if a_run_is_at_work():
                return
            LeftoverVerdict.objects.filter(pk__in=batch).delete()
            wanted = LeftoverVerdict.objects.filter(verdict_id__in=batch.values())
            unwanted = set(batch.values()) - set(wanted.values_list("verdict_id", flat=True))
            StoredVerdict.objects.filter(pk__in=unwanted, votes=None).delete()
        time.sleep(PAUSE_SECONDS)


def a_run_is_at_work() -> bool:
    """Such a run holds verdicts from the cache to which no vote points yet."""
    return Chunk.objects.filter(expires__gte=time.time()).exists()


def _cases_in_a_step(run: Run) -> int:
    return max(1, ROWS_IN_A_STEP // run.votes_for_a_case)


def purge_run(run: Run, keep_verdicts: bool = True) -> None:
    """Remove a hidden run. The verdicts that only it used stay in the cache, or are let go."""
    hidden = Run.with_hidden.filter(pk=run.pk)
    step = _cases_in_a_step(run)
    for stop in range(step, run.size + step, step):
        with transaction.atomic():
            hidden.update(updated=timezone.now())
            votes = run.votes.filter(position__lt=stop)
            used = list(votes.values_list("verdict", flat=True))
            votes.delete()
            unused = StoredVerdict.objects.filter(pk__in=used, votes=None)
            unused.filter(reusable=False).delete()
            left = unused.values_list("pk", flat=True)
            if keep_verdicts:
                note_leftover_verdicts(run, left)
            else:
                LeftoverVerdict.objects.bulk_create(LeftoverVerdict(verdict_id=pk) for pk in left)
            run.results.filter(position__lt=stop).delete()
            run.answers.filter(position__lt=stop).delete()
        time.sleep(PAUSE_SECONDS)
    with transaction.atomic():
        hidden.delete()
        let_go_of_copy(run.dataset_id)
    if run.target_settings and claim(run.dataset_id):
        purge(run.dataset_id)


def prune_verdicts() -> int:
    """Delete the verdicts that no run uses, and give their number."""
    for run in Run.with_hidden.filter(state=State.DELETING):
        purge_run(run)
    pruned = last = 0
    ids = StoredVerdict.objects.order_by("pk").values_list("pk", flat=True)
    while batch := list(ids.filter(pk__gt=last)[:ROWS_IN_A_STEP]):
        last = batch[-1]
        with transaction.atomic():
            if a_run_is_at_work():
                raise InputError(_("A run is at work. Try again when it has ended."))
            unused = StoredVerdict.objects.filter(pk__range=(batch[0], last), votes=None)
            pruned += unused.delete()[0]
            LeftoverVerdict.objects.filter(verdict_id__range=(batch[0], last)).delete()
        time.sleep(PAUSE_SECONDS)
    return pruned


def delete_dataset(dataset: Dataset, author: Any = None, *, by_worker: bool = False) -> None:
    """Delete one version, its runs and the verdicts that only they used. Decisions stay."""
    now = timezone.now()
    with transaction.atomic():
        lock_ledgers()
        was_shown = Dataset.objects.filter(pk=dataset.pk).update(version=None, held_until=now)
        if not Dataset.objects.filter(name=dataset.name).exists():
            CaseEdit.objects.filter(name=dataset.name).delete()
        runs = dataset.all_runs.update(state=State.DELETING, updated=now)
        if was_shown and author:
            Deletion.objects.create(
                subject=Deletion.Subject.DATASET,
                name=dataset.name,
                number=dataset.version or 0,
                runs=runs,
                author=author,
            )
    if not by_worker and dataset.size * (1 + runs) <= QUICK_CASES:
        purge_dataset(dataset.pk)


def purge_dataset(dataset_id: int) -> None:
    if claim(dataset_id):
        for run in Run.with_hidden.filter(Q(dataset=dataset_id) | Q(dataset__questions=dataset_id)):
            delete_run(run)
        purge(dataset_id)
        delete_leftover_verdicts()
