"""A run's scorecard. While the run is live, the page asks for the parts that have changed."""

from collections import Counter
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from rubrics_app.engine.digests import digest
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.llm.endpoint import describe_adjustment
from rubrics_app.engine.scoring.canaries import CanaryState
from runs_app.models import Run, State
from runs_app.results.baseline_records import Loss, losses_of
from runs_app.results.blocking import CaseOrder
from runs_app.results.filters import ResultFilter
from runs_app.trust.savings import tokens_saved
from runs_app.trust.self_preference import self_preference_warnings

from ..lookup import load_run, number_in
from . import breakdowns
from .filter_controls import chips_of, selects_of, still_searching
from .gate import Progress, gate_banner, progress_of
from .metrics import summaries_of
from .table import METRICS_WITH_WORDS, page_size, table_of

Context = dict[str, Any]

METRICS_SHOWN = 5
RULES_SHOWN = 100
LOST_CASES_NAMED = 10
PANELS = ("metrics", "rules", "tags", "usage")


def scorecard(request: HttpRequest, pk: int) -> HttpResponse:
    run = load_run(pk)
    try:
        chosen, refusal = ResultFilter.parse(run, _without_stray_rule(request, run)), ""
    except InputError as error:
        chosen, refusal = ResultFilter(), str(error)
    after, show = number_in(request, "after", -1), request.GET.get("show", "")
    gate_result = run.gate_result()
    order = CaseOrder(run, chosen, gate_result)
    if before := number_in(request, "before", 0):
        # The page before begins after the match that is a page and one back.
        passed = min(number_in(request, "passed", 0), page_size(run))
        wanted = page_size(run) + 1 - passed
        earlier, reached = order.earlier(before=before, limit=wanted)
        if reached is not None:
            resume = {"before": reached, "passed": passed + len(earlier)}
            return still_searching(request, run, reached % run.size, **resume)
        after = earlier[-1] if len(earlier) == wanted else -1
    context = {"run": run, "chosen": chosen, "after": after, "show": show if show in PANELS else ""}
    context |= {
        "gate_result": gate_result,
        "order": order,
        "summaries": summaries_of(run, gate_result),
    }
    if "had" in request.GET and request.headers.get("HX-Request"):
        return render(request, "runs/_cases.html#lines", context | _cases(request, context))
    progress = progress_of(run)
    stamp = digest(run.updated.isoformat(), progress.has_no_worker, progress.is_live)[:12]
    context |= {"progress": progress, "stamp": stamp}
    if "seen" in request.GET and request.headers.get("HX-Request"):
        return _changes(request, context, progress)
    context |= _summary(context) | _cases(request, context)
    context |= {"selects": selects_of(run, chosen), "chips": chips_of(chosen), "refusal": refusal}
    return render(request, "runs/scorecard.html", context, status=400 if refusal else 200)


def _without_stray_rule(request: HttpRequest, run: Run) -> dict[str, str]:
    """Choosing another metric in the form drops the rule of the one before."""
    given = {name: request.GET.get(name, "") for name in request.GET}
    if metric := run.rubric.by_key.get(given.get("metric", "")):
        everywhere = {rule.key for each in run.rubric.metrics for rule in each.rules}
        stray = everywhere - {rule.key for rule in metric.rules}
        given |= {name: "" for name in ("rule", "unstable") if given.get(name) in stray}
    return given


def _changes(request: HttpRequest, context: Context, progress: Progress) -> HttpResponse:
    """The filters are never sent again, nor a table that is settled, so neither is disturbed."""
    if request.GET["seen"] == context["stamp"]:
        return HttpResponse(status=204)
    context |= _summary(context) | {"oob": True}
    if "unsettled" in request.GET or not progress.is_live:
        context |= _cases(request, context)
    return render(request, "runs/scorecard.html#changes", context)


def _summary(context: Context) -> Context:
    run, show, chosen = context["run"], context["show"], context["chosen"]
    gate_result, metrics = context["gate_result"], context["summaries"]
    shown = [
        summary
        for place, summary in enumerate(metrics)
        if show == "metrics"
        or place < METRICS_SHOWN
        or summary.key == chosen.metric
        or summary.stops_release
    ]
    canaries = Counter(canary.state for canary in run.canaries)
    return {
        "answer": gate_banner(run, gate_result),
        "metrics": shown,
        "has_more_metrics": show == "metrics" or len(shown) < len(metrics),
        "has_scores": any(summary.tally.metric.is_scored for summary in shown),
        "has_p_values": any(line.drop_p_value for summary in shown for line in summary.lines),
        "has_corrected": any(summary.corrected for summary in shown),
        "has_skipped": any(summary.tally.skipped for summary in shown),
        "has_pending": any(summary.tally.pending for summary in shown),
        "has_attention": any(summary.attention for summary in shown),
        "uncaught": breakdowns.uncaught_canaries(run),
        **_losses(run),
        "is_held_back": run.state == State.FINISHED and run.is_held_back and run.labels.exists(),
        "unguarded": breakdowns.unguarded_rules(run),
        "cautions": [
            *self_preference_warnings(run.dataset, run.endpoints),
            *map(describe_adjustment, run.adjustments),
        ],
        "spent": breakdowns.usage_line(run, None),
        "caught": canaries[CanaryState.CAUGHT],
        "missed": canaries[CanaryState.MISSED],
        "unanswered": canaries[CanaryState.PENDING] + canaries[CanaryState.UNDECIDED],
        **_panel(run, show, chosen),
    }


def _losses(run: Run) -> Context:
    """A case that is absent is lost to every metric, so those that lost the same share a line."""
    losses = losses_of(run, LOST_CASES_NAMED, METRICS_SHOWN)
    metrics: dict[tuple[int, tuple[str, ...]], list[str]] = {}
    for loss in losses:
        metrics.setdefault((loss.total, tuple(loss.ids)), []).append(loss.metric)
    named = sum(len(loss.ids) for loss in losses)
    return {
        "losses": [Loss(", ".join(keys), total, [*ids]) for (total, ids), keys in metrics.items()],
        "has_more_losses": named < sum(tally.lost_cases for tally in run.tallies),
    }


def _panel(run: Run, show: str, chosen: ResultFilter) -> Context:
    match show:
        case "tags":
            return {"tag_lines": list(breakdowns.tag_lines(run))}
        case "rules":
            lines = list(breakdowns.rule_lines(run, chosen.metric))
            return {"rule_lines": lines[:RULES_SHOWN], "has_more_rules": len(lines) > RULES_SHOWN}
        case "usage":
            return {"usage_lines": breakdowns.usage_lines(run), "tokens_saved": tokens_saved(run)}
    return {}


def _cases(request: HttpRequest, context: Context) -> Context:
    run, after = context["run"], context["after"]
    columns = [summary.tally.metric for summary in context["summaries"]]
    return {
        "columns": columns,
        "table": table_of(context["order"], columns, after, number_in(request, "had", 0)),
        # Where the page began, for its link back, however many requests a search takes.
        "began": number_in(request, "began", after + 1),
        "is_crowded": len(run.rubric.metrics) > METRICS_WITH_WORDS,
        "has_input": "input" in run.dataset.columns,
    }
