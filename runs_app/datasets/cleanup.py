"""Removes hidden datasets a batch at a time: failed and killed imports, and deleted ones."""

import time

from django.db import transaction
from django.db.models import Exists, QuerySet
from django.utils import timezone

from .models import BlockWords, CaseTag, CaseText, Dataset, StoredCase
from .search import BLOCK
from .storing import HOLD, lock_texts

BATCH = 2_000
# SQLite keeps no queue of writers, so others get their turn only in a gap.
PAUSE_SECONDS = 0.02


def sweep_datasets() -> None:
    """Those with no run. A deleted dataset's runs go first, in `lifecycle.delete`."""
    for dataset_id in list(abandoned().values_list("pk", flat=True)):
        answered = Dataset.with_hidden.filter(questions=dataset_id)
        unused = Dataset.with_hidden.filter(~Exists(answered), pk=dataset_id, runs=None)
        if unused.exists() and claim(dataset_id):
            purge(dataset_id)


def claim(dataset_id: int) -> bool:
    return bool(abandoned().filter(pk=dataset_id).update(held_until=timezone.now() + HOLD))


def abandoned() -> QuerySet[Dataset]:
    return Dataset.with_hidden.filter(version=None, held_until__lte=timezone.now())


def purge(dataset_id: int) -> None:
    """Remove a hidden dataset. If this is interrupted, a later sweep finishes it."""
    tags = CaseTag.objects.filter(dataset_id=dataset_id).values("pk")[: 5 * BATCH]
    while CaseTag.objects.filter(pk__in=tags).delete()[0]:
        pass
    while _delete_some_cases(dataset_id) == BATCH:
        time.sleep(PAUSE_SECONDS)
    Dataset.with_hidden.filter(pk=dataset_id).delete()


@transaction.atomic
def _delete_some_cases(dataset_id: int) -> int:
    lock_texts()
    cases = StoredCase.objects.filter(dataset_id=dataset_id)
    batch = list(cases.order_by("position").values_list("position", "text_id")[:BATCH])
    if not batch:
        return 0
    cases.filter(position__lte=batch[-1][0]).delete()
    BlockWords.objects.filter(dataset_id=dataset_id, block__lte=batch[-1][0] // BLOCK).delete()
    digests = {text_digest for _position, text_digest in batch}
    shared = StoredCase.objects.filter(text_id__in=digests).values_list("text_id", flat=True)
    CaseText.objects.filter(digest__in=digests - set(shared.distinct())).delete()
    return len(batch)
