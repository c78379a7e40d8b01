"""The list of runs, which opens on the latest, and a rubric's trend."""

from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.views.decorators.vary import vary_on_headers

from rubrics_app.engine.figures import money, percent_span
from rubrics_app.engine.judging.verdict import Status
from rubrics_app.judges.models import Judge
from rubrics_app.models import Rubric, Version

from ..comparison.findings import rubric_title
from ..datasets.models import Dataset
from ..models import Run, State
from ..reports.examples import first_results
from ..results.baselines import pinned_baseline, run_number
from ..results.excerpts import excerpt_of, readable_output, short_reason
from .run_filter import GATES, STATES, RunFilter
from .scorecard.gate import gate_banner
from .trend import charts_of, figure_charts_of, markers_of

SHOWN_METRICS = 5
SHOWN_FAILURES = 3
SHOWN_REASONS = 4

PAGE_SIZE = 30
TREND_RUNS = 30
TREND_METRICS = 6
SUGGESTED_DATASETS = 100


class RunPage(NamedTuple):
    runs: list[Run]
    newer: int | None
    older: int | None
    """The `after` and `before` of the pages on either side, where there is one."""


def page_of(runs: QuerySet[Run], query: QueryDict, size: int) -> RunPage:
    full = runs.select_related("snapshot", "version", "dataset", "pin")
    full = full.prefetch_related("labels", "dataset__questions")
    full = full.defer("tag_counts", "usage", "dataset__tags", "dataset__models", "version__note")
    if after := run_number(query.get("after", "")):
        found = list(full.filter(pk__gt=after).order_by("pk")[:size])[::-1]
    elif before := run_number(query.get("before", "")):
        found = list(full.filter(pk__lt=before).order_by("-pk")[:size])
    else:
        found = list(full.order_by("-pk")[:size])
    if not found:
        return RunPage([], None, None)
    first, last = found[0].pk, found[-1].pk
    return RunPage(
        found,
        first if runs.filter(pk__gt=first).exists() else None,
        last if runs.filter(pk__lt=last).exists() else None,
    )


def row_of(run: Run) -> dict[str, Any]:
    """Where there is no room for every metric, those that hold the gate are shown."""
    gate_result, tallies = run.gate_result(), run.tallies
    holding = [each.metric for each in gate_result.reasons if each.metric]
    shown = list(dict.fromkeys([*holding, *run.rubric.by_key]))[:SHOWN_METRICS]
    is_open = run.state == State.RUNNING
    return {
        "run": run,
        "rubric": rubric_title(run),
        "is_running": is_open,
        "rates": [
            (
                key,
                percent_span(tally.pass_rate),
                "" if is_open else gate_result.on(key).level.lower(),
            )
            for tally in tallies
            if (key := tally.metric.key) in shown
        ],
        "more_metrics": len(tallies) - len(shown),
        "cost": money(run.cost) if run.cost and run.is_priced else "–",
    }


def lead_into(run: Run) -> dict[str, Any]:
    answer = gate_banner(run, run.gate_result())
    failures = first_results(run, [Status.FAIL], SHOWN_FAILURES)
    return {
        "run": run,
        "level": answer.level,
        "rubric": rubric_title(run),
        "reasons": answer.reasons[:SHOWN_REASONS],
        "more_reasons": len(answer.reasons[SHOWN_REASONS:]),
        "failures": [
            (each, excerpt_of(each, readable_output(each.case)), short_reason(each.explanation))
            for each in failures
        ],
    }


def run_list(request: HttpRequest) -> HttpResponse:
    listed = Run.objects.filter(is_draft_test=False)
    if not listed.exists():
        return render(request, "history/welcome.html", _first_steps())
    runs, context = _filtered(request, listed)
    page = page_of(runs, request.GET, PAGE_SIZE)
    ticked = sorted(set(filter(None, map(run_number, request.GET.getlist("run")))))
    is_whole = not any(value for name, value in request.GET.items() if name != "run")
    context |= {
        "page": page,
        "rows": [row_of(run) for run in page.runs],
        "is_live": any(run.state == State.RUNNING for run in page.runs),
        "latest": lead_into(page.runs[0]) if page.runs and is_whole else None,
        "ticked": ticked,
        "ticked_elsewhere": [pk for pk in ticked if all(run.pk != pk for run in page.runs)],
        "rubrics": Rubric.objects.filter(Exists(_runs_of(OuterRef("pk")))).order_by("name"),
        "gates": GATES,
        "states": STATES,
    }
    return render(request, "history/runs.html", context)


@vary_on_headers("HX-Request")
def rubric_runs(request: HttpRequest, pk: int) -> HttpResponse:
    rubric = get_object_or_404(Rubric, pk=pk)
    runs, context = _filtered(request, _runs_of(pk).exclude(state=State.RUNNING))
    page = page_of(runs, request.GET, TREND_RUNS)
    in_order = page.runs[::-1]
    keys = list(dict.fromkeys(key for run in page.runs for key in run.rubric.by_key))
    first = run_number(request.GET.get("metrics", "")) or 0
    context |= {
        "rubric": rubric,
        "page": page,
        "charts": charts_of(in_order, keys[first : first + TREND_METRICS]),
        "figure_charts": figure_charts_of(in_order),
        "markers": markers_of(in_order),
        "metric_pages": [(start, keys[start]) for start in range(0, len(keys), TREND_METRICS)],
        "first_metric": first,
        "pinned": pinned_baseline(rubric.name),
    }
    part = "#trend" if "HX-Request" in request.headers else ""
    return render(request, f"history/trend.html{part}", context)


def _runs_of(rubric: int | OuterRef) -> QuerySet[Run]:
    return Run.objects.filter(snapshot__rubric=rubric, is_draft_test=False)


def _filtered(request: HttpRequest, runs: QuerySet[Run]) -> tuple[QuerySet[Run], dict[str, Any]]:
    """A filter that cannot be read shows no run, where ignoring it would show the wrong ones."""
    chosen = RunFilter(request.GET, runs)
    names = runs.order_by("dataset__name").values_list("dataset__name", flat=True).distinct()
    narrowed = chosen.qs if chosen.is_valid() else runs.none()
    wanted = chosen.form.cleaned_data
    context = {
        "problems": chosen.errors,
        "wanted": wanted,
        "is_filtered": bool(chosen.errors) or any(wanted.values()),
        "dataset_names": sorted(
            {*names[:SUGGESTED_DATASETS], wanted.get("dataset_name", "")} - {""}
        ),
    }
    return narrowed, context


def _first_steps() -> dict[str, bool]:
    return {
        "has_judge": Judge.objects.exists(),
        "has_rubric": Version.objects.filter(rubric__archived=False).exists(),
        "has_dataset": Dataset.objects.exists(),
    }
