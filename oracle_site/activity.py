"""The activity page: one timeline over the append-only records that each app keeps."""

from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.core.exceptions import PermissionDenied
from django.db import models
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET

from oracle_site.accounts.models import AccountChange
from rubrics_app.judges.models import JudgeChange
from rubrics_app.models import Version
from rubrics_app.targets.models import TargetChange
from runs_app.models import Decision, Deletion, WebhookChange

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
SHOWN = 50


class RecordKind(models.TextChoices):
    DECISION = "decision", _("Decisions")
    PUBLICATION = "publication", _("Publications")
    JUDGE = "judge", _("Judge changes")
    TARGET = "target", _("Target changes")
    WEBHOOK = "webhook", _("Webhook changes")
    DELETION = "deletion", _("Deletions")
    PEOPLE = "people", _("People")


_RECORDS: dict[RecordKind, QuerySet[Any]] = {
    RecordKind.DECISION: Decision.objects.select_related("author"),
    RecordKind.PUBLICATION: Version.objects.select_related("author", "rubric"),
    RecordKind.JUDGE: JudgeChange.objects.select_related("author"),
    RecordKind.TARGET: TargetChange.objects.select_related("author"),
    RecordKind.WEBHOOK: WebhookChange.objects.select_related("author"),
    RecordKind.DELETION: Deletion.objects.select_related("author"),
    RecordKind.PEOPLE: AccountChange.objects.select_related("author"),
}
# Those who cannot open these records' own pages do not see them here either.
_PERMISSIONS = {
    RecordKind.WEBHOOK: "rubrics_app.change_judge",
    RecordKind.PEOPLE: "auth.change_user",
}


class Moment(NamedTuple):
    """The kind and the id order the events of one microsecond."""

    created: datetime
    kind: RecordKind
    pk: int

    @property
    def key(self) -> str:
        return f"{(self.created - _EPOCH) // _MICROSECOND}-{self.kind}-{self.pk}"

    @classmethod
    def parse(cls, key: str) -> "Moment":
        """Raises ValueError."""
        microseconds, kind, pk = key.split("-")
        return cls(_EPOCH + int(microseconds[:17]) * _MICROSECOND, RecordKind(kind), int(pk[:18]))


class Entry(NamedTuple):
    moment: Moment
    record: Any


def latest_events(kinds: list[RecordKind], before: Moment | None, limit: int) -> list[Entry]:
    events = [
        Entry(Moment(record.created, kind, record.pk), record)
        for kind in kinds
        for record in _earlier(kind, before).order_by("-created", "-pk")[:limit]
    ]
    return sorted(events, key=lambda event: event.moment, reverse=True)[:limit]


def _earlier(kind: RecordKind, before: Moment | None) -> QuerySet[Any]:
    records = _RECORDS[kind]
    if before is None:
        return records
    if kind > before.kind:
        return records.filter(created__lt=before.created)
    records = records.filter(created__lte=before.created)
    if kind == before.kind:
        return records.exclude(created=before.created, pk__gte=before.pk)
    return records


@require_GET
def activity(request: HttpRequest) -> HttpResponse:
    kind, before = request.GET.get("kind", ""), request.GET.get("before", "")
    hidden = [each for each, needed in _PERMISSIONS.items() if not request.user.has_perm(needed)]
    visible = [each for each in RecordKind if each not in hidden]
    try:
        kinds = [RecordKind(kind)] if kind else visible
        moment = Moment.parse(before) if before else None
    except ValueError:
        raise Http404 from None
    if kind and kind not in visible:
        raise PermissionDenied
    events = latest_events(kinds, moment, SHOWN + 1)
    context = {"events": events[:SHOWN], "kind": kind, "kinds": visible, "next_url": ""}
    if events[SHOWN:]:
        last = events[SHOWN - 1].moment
        context["next_url"] = "?" + urlencode({"kind": kind, "before": last.key})
    return render(request, "activity/activity.html", context)
