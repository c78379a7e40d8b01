"""A metric's disagreements with people, one at a time, and a judge's proposals to mend them."""

from functools import partial
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRefresh, trigger_client_event

from rubrics_app.engine.agreement import FAIL, PASS
from rubrics_app.engine.errors import InputError
from rubrics_app.pages.rubrics import diff_context

from ..labelling import improving
from ..labelling.disagreements import (
    disagreements,
    side_with_judge,
    undo_siding,
)
from ..labelling.improving import Improvement, changed_metric
from ..models import Run
from ..trust.cards import judged_metrics
from .draft_tests import CASES_LISTED
from .labelling import labels_of
from .lookup import REVIEWER, load_run, number_in, posted_number, result_or_404, status_of
from .suggestions import may_propose, price
from .trials import JudgeChoice


def judged_run(pk: int, metric: str) -> Run:
    run = load_run(pk)
    if run.is_draft_test or metric not in judged_metrics(run):
        raise Http404
    return run


@permission_required(REVIEWER, raise_exception=True)
@require_http_methods(["GET", "POST"])
def disagreement(request: HttpRequest, pk: int, metric: str) -> HttpResponse:
    run = judged_run(pk, metric)
    if request.method == "POST":
        return _correct_and_go_on(request, run, metric)
    if (position := number_in(request, "at", -1)) >= 0:
        return _desk(request, run, metric, position)
    return _desk(request, run, metric, number_in(request, "after", -1), goes_on=True)


def _correct_and_go_on(request: HttpRequest, run: Run, metric: str) -> HttpResponse:
    if not 0 <= (position := posted_number(request, "item")) < run.size:
        raise Http404
    done = {"run": f"{run.pk}-{metric}", "item": str(position)}
    try:
        if request.POST.get("action") == "undo":
            # It names the case as well, since most corrections make no decision.
            seen = request.POST.get("seen", "")
            if not (decision := seen.partition("-")[0][:18]).isdecimal():
                raise InputError(_("There is no decision to undo."))
            undo_siding(run, position, metric, int(decision), request.user)
            response, done["undone"] = _desk(request, run, metric, position), seen
        else:
            made = side_with_judge(run, position, metric, request.user)
            response = _desk(request, run, metric, position, {"was_corrected": True}, goes_on=True)
            done["decision"] = f"{made}-{position}"
    except InputError as error:
        return _desk(request, run, metric, position, {"refusal": error}, status_of(error))
    return trigger_client_event(response, "decided", done)


def _desk(
    request: HttpRequest,
    run: Run,
    metric: str,
    at: int,
    extra: dict[str, Any] | None = None,
    status: int = 200,
    goes_on: bool = False,
) -> HttpResponse:
    differing = disagreements(run, metric)
    position = next((each for each in differing if each > at), None) if goes_on else at
    context = {"run": run, "metric": metric, "position": position, "left": len(differing)}
    if position is not None:
        result = result_or_404(run, position, metric)
        context |= {
            "result": result,
            "people_say": FAIL if result.summary.judged_status == PASS else PASS,
            "differs": position in differing,
            "given": labels_of(run.dataset, position),
        }
    fragment = "#desk" if request.headers.get("HX-Target") == "desk" else ""
    template = f"labelling/disagreements.html{fragment}"
    return render(request, template, context | (extra or {}), status=status)


@may_propose
@require_http_methods(["GET", "POST"])
def improve(request: HttpRequest, pk: int, metric: str) -> HttpResponse:
    run = judged_run(pk, metric)
    if request.method == "POST":
        try:
            return _act(request, run, metric)
        except InputError as error:
            messages.error(request, str(error))
            return redirect("run-improve", pk, metric)
    if "judge" in request.GET:
        return price(request, partial(improving.price_of_proposals, run, metric))
    latest = Improvement.latest(run, metric)
    context = {"run": run, "metric": metric, "improvement": latest}
    if "progress" in request.GET:
        if not (latest and latest.is_running):
            return HttpResponseClientRefresh()
        return render(request, "labelling/improve.html#progress", context)
    proposals = _proposals(request, run, metric, latest) if latest else []
    context |= {
        "form": JudgeChoice(initial={"judge": run.judges[0]["judge_id"]}),
        "left": len(disagreements(run, metric)),
        "proposals": proposals,
        "has_better": any(each["scored"].is_better for each in proposals),
        "is_stale": latest and proposals and latest.is_stale(run),
        "listed": CASES_LISTED,
    }
    return render(request, "labelling/improve.html", context)


def _proposals(
    request: HttpRequest, run: Run, key: str, improvement: Improvement
) -> list[dict[str, Any]]:
    metric, proposals = run.rubric.by_key[key], []
    for index, scored in enumerate(improvement.scored()):
        before, after = (
            run.rubric.model_copy(update={"metrics": [each]}).as_data()
            for each in (metric, changed_metric(metric, scored.change))
        )
        proposals.append({"index": index, "scored": scored, **diff_context(request, before, after)})
    return proposals


def _act(request: HttpRequest, run: Run, metric: str) -> HttpResponse:
    if "asked" not in request.POST:
        improving.propose(run, metric, JudgeChoice(request.POST).chosen(), request.user)
    elif not (improvement := Improvement.latest(run, metric, posted_number(request, "asked"))):
        raise InputError(_("There is no such suggestion."))
    elif "accept" in request.POST:
        improvement.accept(run, posted_number(request, "accept"), request.user)
        return redirect(f"{reverse('rubric-edit', args=[run.snapshot.rubric_id])}?metric={metric}")
    else:
        improvement.stop()
    return redirect("run-improve", run.pk, metric)
