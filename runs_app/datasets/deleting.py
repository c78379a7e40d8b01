from django.db import transaction
from django.utils import timezone

from runs_app.models import State

from .models import Dataset
from .sweeping import sweep_dataset

# Up to this many cases, counted again for each run, are removed within the request.
QUICK_CASES = 5_000


def delete_dataset(dataset: Dataset) -> None:
    """Delete one version and its runs. People's decisions stay."""
    now = timezone.now()
    with transaction.atomic():
        Dataset.objects.filter(pk=dataset.pk).update(version=None, held_until=now)
        runs = dataset.runs.update(state=State.DELETING, updated=now)
    if dataset.size * (1 + runs) <= QUICK_CASES:
        sweep_dataset(dataset.pk)
