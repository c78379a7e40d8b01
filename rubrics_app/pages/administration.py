"""What the pages of judges, targets and webhooks share, with `templates/administration/`."""

import json
from dataclasses import dataclass
from typing import Any, Self

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse, QueryDict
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


class MergingForm(forms.Form):
    """It undoes no change that was made since it was opened. It takes `data` and `instance`."""

    starting_blank: set[str] = set()
    """The fields that never show what is stored."""
    instance: Any

    shown = forms.JSONField(required=False, widget=forms.HiddenInput)

    def remember_shown(self) -> None:
        """Call this once the form has its fields and their initial values."""
        if self.instance.pk and not self.is_bound:
            names = [name for name in self.fields if name not in {*self.starting_blank, "shown"}]
            values = {name: _as_sent(self[name].value()) for name in names}
            self.initial["shown"] = {"revision": self.instance.revision, "values": values}

    def clean_shown(self) -> dict[str, Any]:
        match self.cleaned_data["shown"]:
            case {"revision": int(), "values": dict()} as shown:
                return shown
        return {"revision": None, "values": {}}

    @property
    def revision(self) -> int | None:
        return self.cleaned_data["shown"]["revision"]

    def merged_with(self, stored: WithHistory) -> Self:
        """This form's own edits on top of what is stored now, for its author to check."""
        build: Any = type(self)
        before, now = self.cleaned_data["shown"], build(instance=stored).initial["shown"]
        data, clashes = QueryDict(mutable=True), {}
        data.update(self.data)
        data["shown"] = json.dumps(now)
        for name, theirs in now["values"].items():
            shown, ours = before["values"].get(name), _as_sent(data.getlist(name))
            if ours == shown:
                data.setlist(name, theirs)
            elif theirs not in (shown, ours):
                clashes[name] = ", ".join(theirs)
        since = stored.changes.filter(pk__gt=before["revision"]).order_by("pk")
        labels = dict.fromkeys(label for change in since for label in change.changed_labels)
        form = build(data, instance=stored)
        message = _(
            "Nothing was saved, because this was changed after you opened it: %(fields)s. "
            "The form now holds those changes and yours. Check it, then save again."
        )
        form.add_error(None, message % {"fields": ", ".join(labels)})
        for name, theirs in clashes.items():
            clash = _("It was changed to “%(value)s”. Saving again replaces that with yours.")
            form.add_error(name, clash % {"value": theirs})
        return form


def _as_sent(value: Any) -> list[str]:
    """What a browser would send for a field, less its blanks and its own line ends."""
    if isinstance(value, bool):
        return ["on"] if value else []
    values = value if isinstance(value, list) else [value]
    return sorted(str(each).replace("\r\n", "\n") for each in values if each not in (None, ""))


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
