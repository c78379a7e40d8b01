"""The Label page."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods
from django_htmx.http import trigger_client_event

from rubrics_app.engine.case import Span
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.scoring.explanation import Mark

from ..datasets.case_labels import MAX_THEME, CaseLabel, Correction
from ..datasets.models import Dataset
from ..labelling import labels, themes
from ..reviews.deciding import MAX_NOTE
from ..trust.spans import quote_of
from .lookup import REVIEWER, dataset_or_404, number_in, status_of

_QUEUE_TITLES = {
    labels.NEW: gettext_lazy("Unlabelled"),
    labels.SECOND: gettext_lazy("Labelled by others"),
    labels.DISPUTED: gettext_lazy("Disputed"),
    labels.MINE: gettext_lazy("Labelled by you"),
}


class LabelForm(forms.Form):
    action = forms.ChoiceField(choices=[(a, a) for a in ("good", "bad", "undo")], required=False)
    item = forms.IntegerField(min_value=0)
    seen = forms.IntegerField(min_value=0)
    pick = forms.CharField(required=False)
    theme = forms.CharField(required=False)
    start = forms.IntegerField(required=False)
    end = forms.IntegerField(required=False)


def require(request: HttpRequest, permission: str) -> None:
    if not request.user.has_perm(permission):
        raise PermissionDenied


def labels_of(dataset: Dataset, position: int) -> list[CaseLabel]:
    found = CaseLabel.objects.filter(text=labels.text_at(dataset, position))
    return list(found.select_related("author", "theme").order_by("pk"))


def _marks(given: Iterable[CaseLabel]) -> list[Mark]:
    return [
        Mark("output", Span(label.start, label.end), "violation", "", "")
        for label in given
        if label.start is not None and label.end is not None
    ]


@permission_required(REVIEWER, raise_exception=True)
@require_http_methods(["GET", "POST"])
def label(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = dataset_or_404(pk)
    try:
        labels.check_labellable(dataset)
    except InputError as error:
        messages.error(request, str(error))
        return redirect(dataset)
    if request.method == "POST":
        return _label_and_go_on(request, dataset)
    if 0 <= (position := number_in(request, "at", -1)) < dataset.size:
        return _desk(request, dataset, position)
    return _desk(request, dataset, _next(request, dataset, number_in(request, "after", -1)))


def _label_and_go_on(request: HttpRequest, dataset: Dataset) -> HttpResponse:
    form = LabelForm(request.POST)
    is_valid, data = form.is_valid(), form.cleaned_data
    if not 0 <= (position := data.get("item", -1)) < dataset.size:
        raise Http404
    done = {"run": f"dataset-{dataset.pk}", "item": str(position)}
    try:
        if not is_valid or not (data["action"] or data["pick"]):
            raise InputError(_("That cannot be done here. Reload the page."))
        if data["action"] == "undo":
            labels.undo_label(dataset, position, request.user, data["seen"])
            response = _desk(request, dataset, position)
            return trigger_client_event(response, "decided", done | {"undone": str(data["seen"])})
        choice = labels.LabelChoice(
            data["action"] == "good",
            data["pick"] or data["theme"],
            request.POST.get("note", "").replace("\r\n", "\n"),
            request.POST.get("quote", ""),
            None if None in (data["start"], data["end"]) else Span(data["start"], data["end"]),
            data["seen"],
        )
        made = labels.give_label(dataset, position, choice, request.user)
    except InputError as error:
        typed = {} if data.get("action") == "undo" else {"typed": request.POST}
        return _desk(request, dataset, position, {"refusal": error, **typed}, status_of(error))
    response = _desk(request, dataset, _next(request, dataset, position), {"last": made})
    if made.pk == data["seen"]:
        return response
    return trigger_client_event(response, "decided", done | {"decision": str(made.pk)})


def _queue_name(request: HttpRequest) -> str:
    name = request.GET.get("show", "")
    return name if name in labels.QUEUES else labels.NEW


def _next(request: HttpRequest, dataset: Dataset, after: int) -> int | None:
    return labels.first_after(labels.queue_of(dataset, _queue_name(request), request.user), after)


def _desk(
    request: HttpRequest,
    dataset: Dataset,
    position: int | None,
    extra: dict[str, Any] | None = None,
    status: int = 200,
) -> HttpResponse:
    sizes, show = labels.queue_sizes(dataset, request.user), _queue_name(request)
    queues = [name for name in labels.QUEUES if sizes[name] or name == show]
    context = {
        "dataset": dataset,
        "here": f"{request.path}?show={show}",
        "show": show,
        "queues": [(name, _QUEUE_TITLES[name], sizes[name]) for name in queues],
        "next_queue": queues[(queues.index(show) + 1) % len(queues)],
        "left": sizes[show],
        "labelled": dataset.size - sizes[labels.NEW],
        "themes": themes.counted_themes(dataset),
        "longest": {"note": MAX_NOTE, "theme": MAX_THEME},
        "position": position,
    }
    if position is not None:
        context |= _case_context(request, dataset, position)
    fragment = "#desk" if request.headers.get("HX-Target") == "desk" else ""
    template = f"labelling/label.html{fragment}"
    return render(request, template, context | (extra or {}), status=status)


def _case_context(request: HttpRequest, dataset: Dataset, position: int) -> dict[str, Any]:
    """Others' labels stay hidden until this person has given theirs, or agreement would be none."""
    case, given = labels.case_at(dataset, position), labels_of(dataset, position)
    own = next((each for each in given if each.author_id == request.user.pk), None)
    context = {"case": case, "own": own, "marks": _marks(given if own else ())}
    if own is None:
        return context | {"hidden": len(given)}
    typed: dict[str, Any] = {"note": own.note, "theme": own.theme or ""}
    if own.start is not None:
        typed |= {"start": own.start, "end": own.end, "quote": quote_of(own, case)}
    corrections = Correction.objects.filter(text=own.text).select_related("author")
    return context | {"given": given, "typed": typed, "corrections": corrections}
