"""The review queue, and the decision panel on a case's page."""

from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRefresh, trigger_client_event

from rubrics_app.engine.case import Span
from rubrics_app.engine.errors import InputError

from ..models import Action, Complaint, Run
from ..reviews.deciding import Choice, decide
from ..reviews.decision_panel import RULE_PREFIX, DecisionPanel
from ..reviews.examples import keep
from ..reviews.queue import START, Item, Queue, Tier
from ..reviews.sampling import LARGEST_SAMPLE, SAMPLE_SIZE, sampled_counts
from .lookup import (
    REVIEWER,
    announce,
    item_or_404,
    number_in,
    queue_or_404,
    result_or_404,
    run_or_404,
    status_of,
)

SHOWN = 25
LOOKED_AT = 100

_TIERS = {tier.name.lower(): tier for tier in Tier}


class DecisionForm(forms.Form):
    action = forms.ChoiceField(choices=Action.choices)
    seen = forms.CharField()
    outcome = forms.CharField(required=False)
    reason = forms.ChoiceField(choices=Complaint.choices, required=False)
    start = forms.IntegerField(required=False)
    end = forms.IntegerField(required=False)


def posted_choice(posted: QueryDict, sampled: bool = False) -> Choice:
    form = DecisionForm(posted)
    if not form.is_valid():
        raise InputError(" ".join(f"{name}: {errors[0]}" for name, errors in form.errors.items()))
    data = form.cleaned_data
    status, _prefix, rule = data["outcome"].partition(RULE_PREFIX)
    has_evidence = None not in (data["start"], data["end"])
    return Choice(
        Action(data["action"]),
        posted.get("note", "").replace("\r\n", "\n"),
        status,
        rule,
        Complaint(data["reason"] or Complaint.OTHER),
        Span(data["start"], data["end"]) if has_evidence else None,
        sampled,
        data["seen"],
    )


def runs_with_work(request: HttpRequest) -> HttpResponse:
    """Work is read from each run's tallies, so one page looks through a bounded number of runs."""
    runs = Run.objects.filter(is_draft_test=False).order_by("-pk")
    runs = runs.select_related("snapshot", "dataset").defer("tag_counts")
    if before := number_in(request, "before", 0):
        runs = runs.filter(pk__lt=before)
    candidates = list(runs[: LOOKED_AT + 1])
    sampled = sampled_counts(candidates)
    queues: list[Queue] = []
    next_url = ""
    for count, run in enumerate(candidates):
        if len(queues) == SHOWN or count == LOOKED_AT:
            next_url = f"?before={run.pk + 1}"
            break
        if (queue := Queue(run, sampled=sampled)).left:
            queues.append(queue)
    context = {"queues": queues, "tiers": Tier.labels, "next_url": next_url}
    return render(request, "reviews/runs.html", context)


@require_GET
def review(request: HttpRequest) -> HttpResponse:
    if not (pk := request.GET.get("run")):
        return runs_with_work(request)
    queue = queue_or_404(pk, request.GET)
    if key := request.GET.get("at"):
        return _show(request, queue, item_or_404(key))
    if tier := _TIERS.get(request.GET.get("tier", "")):
        return _show_next(request, queue, START._replace(tier=tier))
    return _show_next(request, queue, item_or_404(request.GET.get("after", "")))


@require_POST
@permission_required(REVIEWER, raise_exception=True)
def decide_and_go_on(request: HttpRequest, pk: int) -> HttpResponse:
    queue, item = queue_or_404(pk, request.GET), item_or_404(request.POST.get("item", ""))
    result = result_or_404(queue.run, item.position, item.metric)
    try:
        choice = posted_choice(request.POST, queue.is_sampled(item))
        decision = decide(queue.run, item.position, result.metric.key, choice, request.user)
    except InputError as error:
        refused = {"refusal": error, "typed": request.POST}
        return _show(request, queue_or_404(pk, request.GET), item, refused, status_of(error))
    queue = queue_or_404(pk, request.GET)
    show = _show if decision.action == Action.UNDO else _show_next
    return announce(show(request, queue, item, {"last": decision}), decision, item, choice.seen)


def scope_of(queue: Queue, **changes: object) -> str:
    """The query that keeps a link within this queue."""
    sample = queue.sample_size if queue.sample_size != SAMPLE_SIZE else ""
    query = {"run": queue.run.pk, "metric": queue.metric_key, "sample": sample, **changes}
    return urlencode({name: value for name, value in query.items() if value != ""})


def _show_next(
    request: HttpRequest, queue: Queue, after: Item, extra: dict[str, Any] | None = None
) -> HttpResponse:
    following = queue.items(after)
    return _show(request, queue, following[0] if following else None, extra)


def _show(
    request: HttpRequest,
    queue: Queue,
    item: Item | None,
    extra: dict[str, Any] | None = None,
    status: int = 200,
) -> HttpResponse:
    larger = queue.sample_size + SAMPLE_SIZE
    tiers = [tier for tier, count in queue.left_by_tier.items() if count]
    later = [tier for tier in tiers if item and tier > item.tier]
    context = {
        "run": queue.run,
        "next_tier": next(iter(later or tiers), None),
        "queue": queue,
        "scope": scope_of(queue),
        "larger_scope": larger <= LARGEST_SAMPLE and scope_of(queue, sample=larger),
        "item": item,
        "result": item and result_or_404(queue.run, item.position, item.metric),
        **(extra or {}),
    }
    fragment = "#desk" if request.headers.get("HX-Target") == "desk" else ""
    return render(request, f"reviews/queue.html{fragment}", context, status=status)


@require_POST
@permission_required(REVIEWER, raise_exception=True)
def decide_on_result(request: HttpRequest, pk: int, position: int, metric: str) -> HttpResponse:
    """A decision moves the highlights, the badges and the gate, so the whole page reloads."""
    run = run_or_404(pk)
    item = Item(Tier.BLOCKING, 0, result_or_404(run, position, metric).row.metric, position)
    try:
        choice = posted_choice(request.POST)
        decision = decide(run, position, metric, choice, request.user)
    except InputError as error:
        run = run_or_404(pk)
        result = result_or_404(run, position, metric)
        context = {"run": run, "result": result, "refusal": error, "typed": request.POST}
        return render(request, "reviews/_decision.html", context, status=status_of(error))
    return announce(HttpResponseClientRefresh(), decision, item, choice.seen)


@require_GET
def watch_result(request: HttpRequest, pk: int, position: int, metric: str) -> HttpResponse:
    run = run_or_404(pk)
    response = HttpResponse(status=204)
    if DecisionPanel(run, result_or_404(run, position, metric)).seen != request.GET.get("seen"):
        trigger_client_event(response, "result-changed")
    return response


@require_POST
@permission_required("rubrics_app.change_rubric", raise_exception=True)
def keep_result(request: HttpRequest, pk: int, position: int, metric: str) -> HttpResponse:
    run = run_or_404(pk)
    result = result_or_404(run, position, metric)
    rule, as_canary = request.POST.get("rule", ""), request.POST.get("as") == "canary"
    try:
        keep(run, result, rule, as_canary, request.user)
    except InputError as error:
        return render(request, "reviews/_kept.html", {"refusal": error}, status=400)
    context = {"run": run, "metric": metric, "rule": rule, "as_canary": as_canary}
    return render(request, "reviews/_kept.html", context)
