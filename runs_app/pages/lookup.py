"""What a page's address names, or a 404."""

from collections.abc import Mapping

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy
from django_htmx.http import trigger_client_event

from rubrics_app.engine.errors import Conflict, InputError

from ..datasets.models import Dataset
from ..models import Action, Decision, Run
from ..results.explanation import ExplainedResult, explain_cases
from ..reviews.queue import START, Item, Queue
from ..reviews.sampling import LARGEST_SAMPLE, SAMPLE_SIZE

REVIEWER = "runs_app.add_decision"
# For a form's choice of a record.
DELETED = {"invalid_choice": gettext_lazy("The one that you chose has been deleted.")}


def load_run(pk: int) -> Run:
    """With all that `runs/base.html` shows."""
    related = Run.objects.select_related("snapshot", "dataset", "version", "author", "pin")
    return get_object_or_404(related, pk=pk)


def number_in(request: HttpRequest, name: str, default: int) -> int:
    text = request.GET.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else default


def posted_number(request: HttpRequest, name: str) -> int:
    text = request.POST.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 19 else -1


def dataset_or_404(pk: int) -> Dataset:
    return get_object_or_404(Dataset.objects.defer("tags"), pk=pk)


def run_or_404(pk: int | str) -> Run:
    if not str(pk).isdecimal() or len(str(pk)) > 18:
        raise Http404
    return get_object_or_404(Run.objects.select_related("snapshot").defer("tag_counts"), pk=pk)


def result_or_404(run: Run, position: int, metric: int | str) -> ExplainedResult:
    """`metric` is a key, or a place in the rubric."""
    keys = list(run.rubric.by_key)
    index = keys.index(metric) if metric in keys else metric
    if isinstance(index, int) and index < len(keys) and position < run.size:
        (explained,) = explain_cases(run, [position], index)
        if result := explained.results[index]:
            return result
    raise Http404


def queue_or_404(pk: int | str, query: Mapping[str, str]) -> Queue:
    size = query.get("sample", "")[:9]
    sample_size = min(int(size), LARGEST_SAMPLE) if size.isdecimal() else SAMPLE_SIZE
    try:
        return Queue(run_or_404(pk), query.get("metric", ""), sample_size)
    except InputError:
        raise Http404 from None


def item_or_404(key: str) -> Item:
    try:
        return Item.parse(key) if key else START
    except InputError:
        raise Http404 from None


def status_of(error: InputError) -> int:
    return 409 if isinstance(error, Conflict) else 400


def announce(response: HttpResponse, decision: Decision, item: Item, seen: str) -> HttpResponse:
    """Tell the page what was done, for its "Undo the last"."""
    done = {"run": decision.run_id, "item": item.key, "decision": str(decision.pk)}
    if decision.action == Action.UNDO:
        done = {"run": decision.run_id, "undone": seen.partition(".")[0]}
    return trigger_client_event(response, "decided", done)
