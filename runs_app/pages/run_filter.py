"""The one way to narrow a list of runs, for the pages and the API."""

from typing import Any

import django_filters
from django import forms
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _

from rubrics_app.engine.scoring.gate import Level
from rubrics_app.models import Rubric
from rubrics_app.naming import is_one_line

from ..datasets.models import Dataset
from ..lifecycle.options import MAX_TEXT
from ..lifecycle.validation import MAX_LABELS
from ..models import Run, RunLabel, State
from ..results.baselines import run_number

GATES = [(level.value, level.value) for level in reversed(Level)]
STATES = [choice for choice in State.choices if choice[0] != State.DELETING]


class LabelsField(forms.MultipleChoiceField):
    def to_python(self, value: Any) -> list[str]:
        return [label for label in super().to_python(value) or () if label]

    def validate(self, value: list[str]) -> None:
        if len(value) > MAX_LABELS or not all("=" in each and is_one_line(each) for each in value):
            raise forms.ValidationError(_("Write a label as KEY=VALUE."))


class LabelsFilter(django_filters.MultipleChoiceFilter):
    field_class = LabelsField

    def filter(self, qs: QuerySet[Run], value: list[str]) -> QuerySet[Run]:
        for label in value:
            key, _equals, text = label.partition("=")
            qs = qs.filter(pk__in=RunLabel.objects.filter(key=key, value=text).values("run"))
        return qs


class RunFilter(django_filters.FilterSet):
    rubric = django_filters.ModelChoiceFilter(
        "snapshot__rubric", queryset=Rubric.objects.all(), label=_("Rubric")
    )
    dataset = django_filters.ModelChoiceFilter(
        queryset=Dataset.objects.all(),
        method=lambda runs, _name, dataset: runs.filter(pk__in=dataset.all_runs.values("pk")),
        label=_("Dataset"),
        help_text="One version, by its id.",
    )
    dataset_name = django_filters.CharFilter(
        "dataset__name", label=_("Dataset"), help_text="Every version with this name."
    )
    gate = django_filters.ChoiceFilter(choices=GATES, label=_("Gate"))
    state = django_filters.ChoiceFilter(choices=STATES, label=_("State"))
    label = LabelsFilter(
        "labels__value", label=_("Label"), help_text="KEY=VALUE. Repeat it to require several."
    )
    q = django_filters.CharFilter(
        method="search",
        max_length=2 * MAX_TEXT + 1,
        label=_("Search"),
        help_text="A run's number, or part of its name, rubric, dataset or a label.",
    )

    class Meta:
        model = Run
        fields: list[str] = []

    def search(self, runs: QuerySet[Run], _name: str, text: str) -> QuerySet[Run]:
        label = Q(value__icontains=text)
        key, is_label, value = text.partition("=")
        if is_label:
            label |= Q(key__iexact=key, value__istartswith=value)
        return runs.filter(
            Q(pk=run_number(text.removeprefix("#")))
            | Q(name__icontains=text)
            | Q(snapshot__rubric__name__icontains=text)
            | Q(dataset__name__icontains=text)
            | Q(pk__in=RunLabel.objects.filter(label).values("run"))
        )
