"""What the pages of judges, targets and webhooks share, with `templates/administration/`."""

from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from ..change_history import Stored, WithHistory
from ..judges.models import KeyHolder

administrators_only = permission_required("rubrics_app.change_judge", raise_exception=True)


@dataclass(frozen=True)
class Section:
    """One set of these pages, with its words."""

    model: type[WithHistory]
    name: str
    """Its URLs are named NAMEs, NAME-new, NAME-edit and NAME-delete."""
    title: Any
    add: Any
    edit: Any
    saved: Any
    deleted: Any


def stored_or_new(model: type[Stored], pk: int | None) -> Stored:
    return model() if pk is None else get_object_or_404(model, pk=pk)


def report_saved(request: HttpRequest, section: Section, before: KeyHolder, now: KeyHolder) -> None:
    messages.success(request, section.saved % {"name": now.name})
    if before.sends_key and not now.sends_key and before.base_url != now.base_url:
        warning = _(
            "The URL changed, so the key was cleared. Give it again if the new URL needs it."
        )
        messages.warning(request, warning)


@require_POST
@administrators_only
def delete(request: HttpRequest, pk: int, section: Section) -> HttpResponse:
    stored = get_object_or_404(section.model, pk=pk)
    stored.delete_as(request.user)
    messages.success(request, section.deleted % {"name": stored.name})
    return redirect(f"{section.name}s")
