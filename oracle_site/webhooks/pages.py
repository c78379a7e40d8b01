"""The administrators' pages for webhooks and their deliveries."""

from datetime import timedelta
from typing import Any

import orjson
from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from oracle_site.accounts.pages import redirect_with_secret, render_with_secret
from oracle_site.accounts.people import reporting
from rubrics_app.change_history import ChangedMeanwhile
from rubrics_app.engine.errors import InputError
from rubrics_app.pages.administration import (
    MergingForm,
    Section,
    administrators_only,
    delete,
    stored_or_new,
)
from rubrics_app.projects import Project, current_project
from runs_app.models import Delivery, Event, Webhook
from runs_app.webhooks.bodies import body_of

from . import changes

SECTION = Section(
    Webhook,
    "webhook",
    title=_("Webhooks"),
    add=_("Add a webhook"),
    edit=_("Edit the webhook"),
    saved=_("The webhook is saved."),
    deleted=_("The webhook is deleted."),
)
SHOWN = 50
# While an attempt is due this soon, the list of deliveries keeps itself up to date.
SOON = timedelta(minutes=1)


class WebhookForm(MergingForm):
    starting_blank = {"url", "secret"}

    name = forms.CharField(label=_("Name"), max_length=100)
    url = forms.CharField(
        label=_("URL"),
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}),
        help_text=_("It is stored encrypted, and only its host is shown again."),
    )
    format = forms.ChoiceField(label=_("What to send"), choices=Webhook.Format.choices)
    events = forms.MultipleChoiceField(
        label=_("When to send"),
        choices=Event.choices,
        initial=Event.values,
        widget=forms.CheckboxSelectMultiple,
    )
    gates = forms.MultipleChoiceField(
        label=_("Only with these gates"),
        choices=changes.GATES,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("Choose none for every gate. A paused run is usually INCONCLUSIVE."),
    )
    labels = forms.CharField(
        label=_("Only with all these labels"),
        required=False,
        widget=forms.Textarea({"rows": 2, "placeholder": "branch=main"}),
        help_text=_("One KEY=VALUE on each line."),
    )
    project = forms.ModelChoiceField(
        Project.objects.order_by("name"),
        label=_("Only in this project"),
        required=False,
        initial=current_project,
        empty_label=_("Every project"),
    )
    secret = forms.CharField(
        label=_("Signing secret (optional)"),
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text=_("Unless you give one, a new URL gets a new secret, which is shown once."),
    )
    is_active = forms.BooleanField(label=_("Switched on"), required=False, initial=True)

    def __init__(self, data: Any = None, *, instance: Webhook) -> None:
        super().__init__(data)
        self.instance = instance
        if Project.objects.count() < 2:
            del self.fields["project"]
        if instance.pk:
            self.initial = forms.model_to_dict(instance)
            self.initial["labels"] = "\n".join(map("=".join, instance.labels.items()))
            self.fields["url"].required = False
            self.fields["url"].help_text = _("Leave it blank to keep the stored one.")
            self.fields["url"].widget.attrs["placeholder"] = f"{instance.origin}/…"
        self.remember_shown()

    def clean_labels(self) -> dict[str, str]:
        lines = filter(str.strip, self.cleaned_data["labels"].splitlines())
        parts = [line.partition("=") for line in lines]
        if not all(equals for _key, equals, _value in parts):
            raise forms.ValidationError(gettext("Write a label as KEY=VALUE."))
        labels = {key.strip(): value.strip() for key, _equals, value in parts}
        if len(labels) < len(parts):
            raise forms.ValidationError(gettext("A run has one value for a key. Give each once."))
        return labels


@require_safe
@administrators_only
@never_cache
def webhooks(request: HttpRequest) -> HttpResponse:
    latest = Delivery.objects.filter(webhook=OuterRef("pk")).order_by("-pk").values("pk")[:1]
    found = Webhook.objects.select_related("project").annotate(latest=Subquery(latest))
    deliveries = Delivery.objects.in_bulk([each.latest for each in found if each.latest])
    rows = [(each, deliveries.get(each.latest)) for each in sorted(found, key=str)]
    return render(request, "webhooks/list.html", {"section": SECTION, "rows": rows})


@require_safe
@administrators_only
@never_cache
def webhook(request: HttpRequest, pk: int) -> HttpResponse:
    stored = get_object_or_404(Webhook, pk=pk)
    page = Paginator(stored.deliveries.order_by("-pk"), SHOWN).get_page(request.GET.get("page"))
    soon = timezone.now() + SOON
    context = {
        "section": SECTION,
        "stored": stored,
        "deliveries": page,
        "is_live": stored.is_active and any(each.due and each.due < soon for each in page),
        "previous_url": page.has_previous() and f"?page={page.number - 1}",
        "next_url": page.has_next() and f"?page={page.number + 1}",
    }
    if request.headers.get("HX-Request"):
        return render(request, "webhooks/webhook.html#deliveries", context)
    return render_with_secret(request, "webhooks/webhook.html", context)


@sensitive_post_parameters("url", "secret")
@administrators_only
@never_cache
def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    stored = stored_or_new(Webhook, pk)
    form = WebhookForm(request.POST if request.method == "POST" else None, instance=stored)
    if form.is_valid():
        values = {name: value for name, value in form.cleaned_data.items() if name != "shown"}
        try:
            saved, secret = changes.save_webhook(pk, values, request, form.revision)
        except ChangedMeanwhile as changed:
            form = form.merged_with(changed.stored)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, SECTION.saved)
            return _show_secret(request, saved, secret) if secret else redirect(saved)
    context = {"section": SECTION, "stored": stored, "form": form}
    return render(request, "webhooks/edit.html", context)


def _show_secret(request: HttpRequest, stored: Webhook, secret: str) -> HttpResponse:
    advice = gettext(
        "A receiver checks our signature with this secret. Copy it now: it will not be shown again."
    )
    return redirect_with_secret(request, stored.get_absolute_url(), secret, advice)


@require_POST
@administrators_only
def new_secret(request: HttpRequest, pk: int) -> HttpResponse:
    stored = get_object_or_404(Webhook, pk=pk)
    return _show_secret(request, stored, changes.replace_secret(stored, request.user))


@require_POST
@administrators_only
def test(request: HttpRequest, pk: int) -> HttpResponse:
    stored = get_object_or_404(Webhook, pk=pk)
    with reporting(request, gettext("A worker will send it in a moment.")):
        changes.send_test(stored)
    return redirect(stored)


@require_safe
@administrators_only
def delivery(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Delivery, pk=pk)
    body = orjson.dumps(orjson.loads(body_of(found)), option=orjson.OPT_INDENT_2).decode()
    return render(request, "webhooks/delivery.html", {"delivery": found, "body": body})


@require_POST
@administrators_only
def send_again(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Delivery, pk=pk)
    with reporting(request, gettext("A worker will send it in a moment.")):
        changes.send_again(found)
    return redirect(found.webhook)


urlpatterns = [
    path("", webhooks, name="webhooks"),
    path("new/", edit, name="webhook-new"),
    path("<int:pk>/", webhook, name="webhook"),
    path("<int:pk>/edit/", edit, name="webhook-edit"),
    path("<int:pk>/secret/", new_secret, name="webhook-secret"),
    path("<int:pk>/test/", test, name="webhook-test"),
    path("<int:pk>/delete/", delete, {"section": SECTION}, name="webhook-delete"),
    path("deliveries/<int:pk>/", delivery, name="delivery"),
    path("deliveries/<int:pk>/again/", send_again, name="delivery-again"),
]
