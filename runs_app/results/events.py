"""Queue a webhook's delivery in the transaction that changes the run, so that none is lost."""

from collections.abc import Iterator
from copy import copy
from typing import Any

from django.utils import translation

from rubrics_app.engine.stored_messages import (
    MessageData,
    as_data,
    from_data,
    joined,
    stored_message,
)

from ..models import Delivery, Event, Run, State, Webhook

_ENDED = (State.FINISHED, State.STOPPED, State.CANCELLED)


def queue_deliveries(run: Run, state_before: str, gate_before: str) -> None:
    if not (events := list(_events(run, state_before, gate_before))):
        return
    active = Webhook.objects.filter(is_active=True)
    if not (webhooks := [each for each in active if each.project_id in (None, run.project_id)]):
        return
    labels = dict(run.labels.values_list("key", "value"))
    facts = _facts(run) | {"labels": labels}
    Delivery.objects.bulk_create(
        Delivery(
            webhook=webhook,
            run=run,
            event=event,
            facts=facts | {"previous_gate": gate_before if event == Event.GATE_CHANGED else None},
        )
        for event in events
        for webhook in webhooks
        if event in webhook.events
        and (not webhook.gates or run.gate in webhook.gates)
        and webhook.labels.items() <= labels.items()
    )


def _events(run: Run, state_before: str, gate_before: str) -> Iterator[Event]:
    if run.state == State.RUNNING or run.is_draft_test:
        return
    if run.cause == stored_message("target_awaited"):  # Its caller is at work on it.
        return
    if run.state != state_before and run.state in _ENDED:
        yield Event.ENDED
    if run.state != state_before and run.state == State.PAUSED:
        yield Event.PAUSED
    if state_before != State.RUNNING and run.gate != gate_before:
        yield Event.GATE_CHANGED


def _facts(run: Run) -> dict[str, Any]:
    told, sample = copy(run), run.dataset.sample
    told.cause = _without_quotes(run.cause)
    with translation.override("en"):  # Not the language of the reviewer who changed the gate.
        reasons = told.gate_result().reasons
    return {
        "run": run.pk,
        "name": run.name,
        "project": run.project_id,
        "rubric": run.rubric.name,
        "version": run.version.number if run.version else None,
        "cases": run.size,
        # Its conditions are left out, since they hold the cases' values.
        "sample": sample and {name: count for name, count in sample.items() if name != "where"},
        "state": run.state,
        "gate": run.gate,
        "reasons": [{"level": r.level, "metric": r.metric, "text": r.text} for r in reasons],
    }


def _without_quotes(cause: str) -> str:
    """A pause's cause may quote a judge or a target, and either may repeat a case."""
    data = as_data(cause)
    return cause if isinstance(data, str) else joined(*_own_sentences(data))


def _own_sentences(data: MessageData) -> Iterator[str]:
    if isinstance(data, list):
        yield from (sentence for part in data for sentence in _own_sentences(part))
    elif isinstance(data, dict):
        yield from_data(data | {"reason": "…"})
