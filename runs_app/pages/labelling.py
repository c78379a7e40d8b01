"""The Label page, a dataset's themes, and Make a rule."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods
from django_htmx.http import trigger_client_event

from rubrics_app.engine.case import Span
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.scoring.explanation import Mark
from rubrics_app.models import Rubric

from ..datasets.case_labels import MAX_THEME, CaseLabel, Correction, Theme, labelled_with
from ..datasets.cases import load_cases
from ..datasets.models import Dataset
from ..labelling import labels, themes
from ..labelling.rules import key_for, known_rules, likely_rubric, make_rule, unlink_rule
from ..results.excerpts import readable_output
from ..reviews.deciding import MAX_NOTE
from ..trust.spans import quote_of
from .lookup import REVIEWER, dataset_or_404, number_in, posted_number, status_of
from .suggestions import price
from .trials import JudgeChoice, may_run

CASES_LISTED = 50
NOTES_SHOWN = 5
RUBRICS_OFFERED = 100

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


class MakeRuleForm(forms.Form):
    text = forms.CharField(
        label=gettext_lazy("A case fails if"),
        help_text=gettext_lazy(
            "One thing that a reader can see in the answer, such as “The answer promises a date "
            "for the refund.”"
        ),
        max_length=10_000,
        widget=forms.Textarea({"rows": 3, "autofocus": True}),
    )
    rubric = forms.CharField(
        label=gettext_lazy("Rubric"),
        help_text=gettext_lazy("An existing one, or a new name."),
        max_length=200,
        widget=forms.TextInput({"list": "rubrics", "autocomplete": "off"}),
    )
    metric = forms.SlugField(
        label=gettext_lazy("Metric"),
        help_text=gettext_lazy("The key of a new metric, or of one that the rule is to join."),
        max_length=64,
    )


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


@require_http_methods(["GET", "POST"])
def theme_list(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = dataset_or_404(pk)
    if request.method == "POST":
        require(request, REVIEWER)
        picked = [int(each[:18]) for each in request.POST.getlist("pick") if each.isdecimal()]
        try:
            themes.merge_themes(dataset, picked, request.POST.get("name", ""))
        except InputError as error:
            messages.error(request, str(error))
        return redirect("dataset-themes", pk)
    suggestion = themes.theme_suggestions(dataset).last()
    suggested = [
        {"index": index, "name": each["name"], "count": len(left), "notes": _commonest(left)}
        for index, each in enumerate(themes.suggested_themes(suggestion))
        if (left := list(themes.still_unsorted(each["labels"]).values_list("note", flat=True)))
    ]
    context = {
        "dataset": dataset,
        "themes": sorted(themes.counted_themes(dataset), key=lambda each: -each[1]),
        "totals": labels.totals(dataset),
        "pairs": labels.agreement_between_people(dataset),
        "suggestion": suggestion,
        "suggested": suggested,
        "form": JudgeChoice(),
        "longest": MAX_THEME,
    }
    return render(request, "labelling/themes.html", context)


def _commonest(notes: list[str]) -> list[str]:
    return [note for note, _count in Counter(notes).most_common(NOTES_SHOWN)]


@may_run
@require_http_methods(["GET", "POST"])
def suggest(request: HttpRequest, pk: int) -> HttpResponse:
    """Reading gives the price. Posting asks the judge, or accepts one of its themes."""
    dataset, posted = dataset_or_404(pk), request.POST
    if request.method == "GET":
        return price(request, partial(themes.price_of_themes, dataset))
    try:
        if "accept" in posted:
            asked = themes.theme_suggestions(dataset).filter(pk=posted_number(request, "asked"))
            index, name = posted_number(request, "accept"), posted.get("name", "")
            themes.accept_theme(dataset, get_object_or_404(asked), index, name)
        else:
            themes.suggest_themes(dataset, JudgeChoice(posted).chosen(), request.user)
    except InputError as error:
        messages.error(request, str(error))
    return redirect("dataset-themes", pk)


@require_http_methods(["GET", "POST"])
def theme_page(request: HttpRequest, pk: int, number: int) -> HttpResponse:
    if request.method == "POST":
        require(request, "rubrics_app.change_rubric")
    dataset = dataset_or_404(pk)
    if not (theme := themes.themes_in(dataset).filter(pk=number).first()):
        if request.method != "POST":
            raise Http404
        messages.error(
            request, _("One of those themes has been merged already. Look at them again.")
        )
        return redirect("dataset-themes", pk)
    if "unlink" in request.POST:
        for link in theme.rules.filter(pk=posted_number(request, "unlink")):
            unlink_rule(theme, link.rubric_id, link.metric, link.rule)
        messages.success(request, _("The theme is unlinked. The rule stays in its rubric."))
        return redirect(request.path)
    likely = likely_rubric(dataset)
    if "known_rule" in request.POST:
        return _use_known_rule(request, dataset, theme, likely)
    initial = {"rubric": (likely or dataset).name, "metric": key_for(theme)}
    form = MakeRuleForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        rubric, metric, text = (form.cleaned_data[name] for name in ("rubric", "metric", "text"))
        try:
            rule = make_rule(dataset, theme, rubric, metric, text, request.user)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            place = f"?metric={rule.metric}#rule-{rule.metric}-{rule.rule}"
            return redirect(reverse("rubric-edit", args=[rule.rubric_id]) + place)
    rubrics = Rubric.objects.filter(archived=False).order_by("-pk")[:RUBRICS_OFFERED]
    context = {"dataset": dataset, "theme": theme, "form": form, "rubrics": rubrics}
    if likely and request.user.has_perm("rubrics_app.change_rubric"):
        context |= {"likely_rubric": likely, "known_rules": known_rules(likely)}
    context |= _cases_of(request, dataset, theme.pk)
    return render(request, "labelling/theme.html", context, status=400 if form.errors else 200)


def _use_known_rule(
    request: HttpRequest, dataset: Dataset, theme: Theme, rubric: Rubric | None
) -> HttpResponse:
    rule = known_rules(rubric).get(request.POST["known_rule"]) if rubric else None
    try:
        if rubric is None or rule is None:
            raise InputError(_("That part is no longer in the draft."))
        make_rule(dataset, theme, rubric.name, rule.metric, rule.text, request.user)
    except InputError as error:
        messages.error(request, str(error))
        return redirect(request.path)
    return redirect("dataset-themes", dataset.pk)


def _cases_of(request: HttpRequest, dataset: Dataset, theme_id: int) -> dict[str, Any]:
    given = CaseLabel.objects.filter(theme=theme_id)
    later = labelled_with(dataset.pk, given).filter(position__gt=number_in(request, "after", -1))
    rows = list(later.order_by("position").values_list("position", "text")[: CASES_LISTED + 1])
    texts = dict(rows[:CASES_LISTED])
    said = list(given.filter(text__in=texts.values()).select_related("author").order_by("pk"))
    lines = [
        (position, case.id, each, quote_of(each, case), readable_output(case))
        for position, case in load_cases(dataset.pk, list(texts)).items()
        for each in said
        if each.text == texts[position]
    ]
    return {"lines": lines, "next_url": f"?after={max(texts)}" if rows[CASES_LISTED:] else ""}
