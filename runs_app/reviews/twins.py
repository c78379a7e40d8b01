"""Pass a decision on to results that already exist, so that nobody reviews one thing twice.

Runs launched later pick decisions up by themselves.
"""

from contextlib import suppress

from django.db.models import Q

from rubrics_app.engine.errors import InputError

from ..datasets.models import StoredCase
from ..ledger import Ledger, ledger_of
from ..models import Run
from .carrying import case_digest
from .models import Decision
from .subject import Subject

# These bound the time that one decision takes.
NEWEST_RUNS = 5
COPIES_IN_A_RUN = 20


def pass_on(subject: Subject, decision: Decision) -> None:
    """To copies of the case in this run, and in the newest later runs of its rubric."""
    run = subject.ledger.run
    later = Run.objects.filter(
        pk__gt=run.pk, snapshot__rubric=run.snapshot.rubric_id, is_trial=False
    )
    newest = later.order_by("-pk").values_list("pk", "dataset")[:NEWEST_RUNS]
    text = run.dataset.cases.values_list("text", flat=True).get(position=decision.position)
    copies = _copies(run.dataset_id, text, decision)
    _settle(subject.ledger, [p for p in copies if p != decision.position], decision)
    # Oldest first, the order in which every reviewer locks runs.
    for run_id, dataset_id in reversed(list(newest)):
        if copies := _copies(dataset_id, text, decision):
            with suppress(Run.DoesNotExist), ledger_of(run_id) as ledger:
                _settle(ledger, copies, decision)


def _copies(dataset_id: int, text: str, decision: Decision) -> list[int]:
    alike = StoredCase.objects.filter(
        Q(text=text, dataset=dataset_id) | Q(key=decision.case_key, dataset=dataset_id)
    )
    return list(alike.values_list("position", flat=True)[:COPIES_IN_A_RUN])


def _settle(ledger: Ledger, positions: list[int], decision: Decision) -> None:
    metric = ledger.run.rubric.by_key.get(decision.metric)
    if metric is None or metric.digest != decision.metric_digest:
        return
    for position in positions:
        with suppress(InputError):  # It is skipped or still pending.
            twin = Subject.load(ledger, position, decision.metric)
            held = decision.carried_forward()
            is_twin = case_digest(twin.case, twin.plan) == decision.case_digest
            if is_twin and twin.decision != held:
                twin.settle(held)
