"""Finding a stored case to try."""

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from ..datasets.cases import find_page, load_cases
from ..datasets.limits import MAX_CASES
from ..datasets.models import Dataset
from .forms import case_context

_CASES_OFFERED = 8


class Search(forms.Form):
    dataset = forms.ModelChoiceField(Dataset.objects.all())
    q = forms.CharField(required=False)
    after = forms.IntegerField(required=False, min_value=0, max_value=MAX_CASES)


def find_cases(request: HttpRequest) -> HttpResponse:
    search = Search(request.GET)
    if not search.is_valid():
        raise Http404
    dataset, text, after = (search.cleaned_data[name] for name in ("dataset", "q", "after"))
    page = find_page(
        dataset.pk,
        dataset.cases.all(),
        text=text,
        after=-1 if after is None else after,
        limit=_CASES_OFFERED,
    )
    cases = load_cases(dataset.pk, page.positions).items()
    context = {"dataset": dataset, "cases": cases, "after": page.after}
    return render(request, "trials/panel.html#cases", context)


def fill_in(request: HttpRequest, dataset: int, position: int) -> HttpResponse:
    case = load_cases(dataset, range(position, position + 1)).get(position)
    if case is None:
        raise Http404
    return render(request, "trials/panel.html#fields", case_context(case))
