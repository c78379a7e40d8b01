"""The editor's Try it panel, with the search for a stored case to try."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from django import forms
from django.contrib.auth.decorators import permission_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from rubrics_app.drafts.forms import CASE_FIELD_PREFIX, CASE_FIELDS
from rubrics_app.drafts.publishing import metric_definition
from rubrics_app.drafts.storage import open_draft
from rubrics_app.engine.case import TEXT_FIELDS, Case, clean_tags
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.llm.endpoint import Endpoint
from rubrics_app.engine.rubric.model import Metric
from rubrics_app.judges.models import Judge
from rubrics_app.models import Rubric

from ..datasets.cases import find_page, load_cases
from ..datasets.export import given_by_messages
from ..datasets.limits import MAX_CASE_BYTES, MAX_CASES, MEGABYTE
from ..datasets.models import Dataset
from ..datasets.reading.parsing import CaseParser
from ..datasets.reading.records import Options, Place, Record
from ..execution.trials import draft_metrics, try_metrics, try_samples
from ..trust.draft_labels import offered_datasets
from .chat import is_chat_case, shown_chat

ALWAYS_SHOWN = ("input", "context", "output")
_FOLDED = ("system", "reference")

_LABELS = {**CASE_FIELDS, "messages": _("Chat messages, as JSON")}

_DATASETS_OFFERED = 100
_LAST_JUDGE = "trial_judge"

# A trial spends money, as a run does.
may_run = permission_required("runs_app.add_run", raise_exception=True)


_CASES_OFFERED = 8


class JudgeChoice(forms.Form):
    judge = forms.ModelChoiceField(
        Judge.objects.all(), label=_("Judge"), empty_label=None, required=False
    )

    def endpoint(self) -> Endpoint | None:
        if not self.is_valid():
            raise InputError(_("That judge no longer exists. Reload the page."))
        judge = self.cleaned_data["judge"]
        return judge.endpoint if judge else None

    def chosen(self) -> Judge:
        if self.endpoint() is None:
            raise InputError(_("This needs a stored judge."))
        return self.cleaned_data["judge"]


def pasted_case(posted: Any) -> Case:
    fields = {
        name.removeprefix(CASE_FIELD_PREFIX): text
        for name, text in posted.items()
        if name.startswith(CASE_FIELD_PREFIX)
    }
    case = checked_size(Case("pasted", fields, clean_tags([posted.get("tags", "")])))
    if fields.pop("messages", "").strip() == "":
        case.set_reasoning_aside()
        return case
    # An empty box leaves its field to the messages, as an absent column does in a file.
    given = {name: fields[name] for name in TEXT_FIELDS if fields.get(name)}
    given["messages"] = posted[CASE_FIELD_PREFIX + "messages"]
    read = CaseParser(Options("case.json")).case(Record(Place("case", 1), given))
    return replace(case, fields=fields | read.fields, messages=read.messages)


def checked_size(case: Case) -> Case:
    if sum(len(case.text(name).encode(errors="replace")) for name in case.fields) > MAX_CASE_BYTES:
        limit = MAX_CASE_BYTES // MEGABYTE
        raise InputError(_("A case holds at most %(most)d MB.") % {"most": limit})
    return case


def boxes(names: Iterable[str], case: Case) -> list[dict[str, Any]]:
    """A text box for each of a case's fields."""
    return [
        {
            "name": CASE_FIELD_PREFIX + name,
            "label": _LABELS.get(name, name),
            "text": case.text(name),
        }
        for name in names
    ]


def case_context(case: Case) -> dict[str, Any]:
    chat = shown_chat(case) if is_chat_case(case) else None
    spoken = given_by_messages(case)
    case = replace(case, fields={n: text for n, text in case.fields.items() if n not in spoken})
    others = [name for name in case.fields if name not in ALWAYS_SHOWN]
    return {
        "chat": chat,
        "boxes": boxes([name for name in ALWAYS_SHOWN if name not in spoken], case),
        "more_boxes": boxes(dict.fromkeys([*_FOLDED, "messages", *others]), case),
        "tags": ", ".join(case.tags),
        # A chat is drawn above, and its JSON would only push the buttons out of view.
        "uses_more": not chat and bool(case.tags or case.fields.keys() & _FOLDED),
    }


@may_run
def panel(request: HttpRequest, pk: int) -> HttpResponse:
    datasets = offered_datasets().only("name", "version").order_by("-id")
    context = {
        "rubric": get_object_or_404(Rubric, pk=pk),
        "form": JudgeChoice(
            auto_id="trial-%s", initial={"judge": request.session.get(_LAST_JUDGE)}
        ),
        "has_judges": Judge.objects.exists(),
        "datasets": datasets[:_DATASETS_OFFERED],
    }
    return render(request, "trials/panel.html", context | case_context(Case("", {})))


@may_run
@require_POST
def try_case(request: HttpRequest, pk: int) -> HttpResponse:
    tree = open_draft(get_object_or_404(Rubric, pk=pk)).tree
    context: dict[str, Any] = {}
    try:
        wanted = None if "all" in request.POST else request.POST.get("metric", "")
        case, metrics = pasted_case(request.POST), draft_metrics(tree, wanted)
        needed = dict.fromkeys(name for metric in metrics for name in metric.columns_read)
        has_box = {"messages", *case.fields}
        context["new_boxes"] = boxes((name for name in needed if name not in has_box), case)
        context["results"] = try_metrics(request, _chosen_endpoint(request), metrics, case)
    except InputError as error:
        context["refusal"] = str(error)
    return render(request, "trials/case_results.html", context)


@may_run
@require_POST
def run_samples(request: HttpRequest, pk: int) -> HttpResponse:
    """One metric's examples and canaries. The answer then asks for the next metric's."""
    rubric = get_object_or_404(Rubric, pk=pk)
    tree = open_draft(rubric).tree
    waiting = request.POST.get("waiting", "").split()
    metrics = [each for each in tree.kept if each.id in waiting or not waiting]
    metrics = [each for each in metrics if any(rule.kept for rule in each.kept)]
    context: dict[str, Any] = {"rubric": rubric, "is_first": not waiting}
    if metrics:
        context |= {"metric": metrics[0], "waiting": metrics[1:]}
        try:
            definition = metric_definition(tree, metrics[0])
        except InputError as error:
            context["refusal"] = str(error)
        else:
            context |= _sample_results(request, definition)
    return render(request, "trials/sample_results.html", context)


def _sample_results(request: HttpRequest, metric: Metric) -> dict[str, Any]:
    try:
        results = try_samples(request, _chosen_endpoint(request), metric)
    except InputError as error:
        # A judge that cannot be used would fail the other metrics too.
        return {"refusal": str(error), "waiting": []}
    return {"results": results, "right": sum(bool(each.as_stated) for each in results)}


def _chosen_endpoint(request: HttpRequest) -> Endpoint | None:
    endpoint = JudgeChoice(request.POST).endpoint()
    if endpoint:
        request.session[_LAST_JUDGE] = endpoint.judge_id
    return endpoint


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
