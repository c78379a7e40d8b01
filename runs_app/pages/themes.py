"""A dataset's themes, and Make a rule."""

from collections import Counter
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods

from rubrics_app.engine.errors import InputError
from rubrics_app.models import Rubric

from ..datasets.case_labels import MAX_THEME, CaseLabel, Theme, labelled_with
from ..datasets.cases import load_cases
from ..datasets.models import Dataset
from ..labelling import labels, themes
from ..labelling.rules import key_for, known_rules, likely_rubric, make_rule, unlink_rule
from ..results.excerpts import readable_output
from ..trust.spans import quote_of
from .labelling import (
    require,
)
from .lookup import REVIEWER, dataset_or_404, number_in, posted_number
from .suggestions import price
from .trials import JudgeChoice, may_run

CASES_LISTED = 50
NOTES_SHOWN = 5
RUBRICS_OFFERED = 100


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
