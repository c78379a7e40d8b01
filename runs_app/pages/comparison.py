from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from rubrics_app.engine.errors import InputError

from ..comparison.changes import Change
from ..comparison.findings import application_rows, caveats_of
from ..comparison.pairs import Comparison, compare
from ..comparison.reports import WRITERS, written
from ..datasets.cases import load_cases
from ..models import Run
from ..reports.formats import FORMATS
from ..results.baselines import find_run, run_number
from .comparison_cases import Side, marked_chats, marked_fields, overview, side_of, statuses_of

SUGGESTED_RUNS = 50


def comparison_page(request: HttpRequest) -> HttpResponse:
    ticked = sorted(filter(None, map(run_number, request.GET.getlist("run"))))
    if len(ticked) in (1, 2):
        return redirect(reverse("compare", query=dict(zip("ba", ticked[::-1], strict=False))))
    if ticked:
        return redirect(reverse("variants", query={"run": ticked}))
    suggested = Run.objects.filter(is_draft_test=False).values(
        "pk", "name", "snapshot__rubric__name"
    )
    context: dict[str, Any] = {"run": None, "suggested": suggested.order_by("-pk")[:SUGGESTED_RUNS]}
    try:
        if reference := _reference(request, "b"):
            run = context["run"] = find_run(reference)
            context |= overview(compare(_reference(request, "a"), run), request.GET)
            context["application"] = application_rows(context["runs"])
    except InputError as error:
        context["problem"] = str(error)
    return render(request, "comparison/comparison.html", context)


@require_safe
def download(request: HttpRequest, pk: int, baseline: int, format: str) -> StreamingHttpResponse:
    if format not in WRITERS:
        raise Http404
    runs = (get_object_or_404(Run, pk=number) for number in (baseline, pk))
    return comparison_response(request, Comparison(*runs), format)


def comparison_response(
    request: HttpRequest, comparison: Comparison, name: str, **options: int
) -> StreamingHttpResponse:
    stem = f"run-{comparison.run.pk}-against-{comparison.baseline.pk}"
    return report_file(written(comparison, name, site_url_of(request), **options), stem, name)


def site_url_of(request: HttpRequest) -> str:
    return settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")


def report_file(chunks: Iterator[bytes], stem: str, name: str) -> StreamingHttpResponse:
    media_type, extension = "text/plain", "txt"
    if name in FORMATS:
        media_type, extension = FORMATS[name].media_type, FORMATS[name].extension
    return StreamingHttpResponse(
        chunks,
        content_type=f"{media_type}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, f"{stem}.{extension}")},
    )


def case_page(request: HttpRequest) -> HttpResponse:
    try:
        comparison = compare(_reference(request, "a"), find_run(_reference(request, "b")))
    except InputError as error:
        raise Http404 from error
    runs, case_id = (comparison.baseline, comparison.run), request.GET.get("case", "")
    before, now = (side_of(run, case_id) for run in runs)
    if not (shown := now or before):
        raise Http404
    keys = list(dict.fromkeys([*comparison.run.rubric.by_key, *comparison.baseline.rubric.by_key]))
    key = request.GET["metric"] if request.GET.get("metric") in keys else keys[0]
    fields, chats = marked_fields(before, now, key), marked_chats(before, now, key)
    output = fields.pop("output")
    sides = (chat for chat, side in zip(chats, (before, now), strict=True) if side)
    # A field that differs stays, since it shows what changed.
    for name in set.intersection(*(chat.fields if chat else set() for chat in sides)):
        if name in fields and (name == "input" or not fields[name].changed):
            del fields[name]
    context = {
        "comparison": comparison,
        "caveats": caveats_of(comparison),
        "case": shown.case,
        "key": key,
        "tabs": [(each, statuses_of((before, now), each)) for each in keys],
        "sides": [_seen(comparison.baseline, before, key), _seen(comparison.run, now, key)],
        "output": output,
        "chats": chats,
        "input": fields.pop("input", None),
        "fields": fields.values(),
        "is_shared": bool(before and now),
        **_neighbours(comparison, key, before, now),
    }
    return render(request, "comparison/case.html", context)


def _reference(request: HttpRequest, name: str) -> str:
    return request.GET.get(name, "").strip().removeprefix("#")


def _seen(run: Run, side: Side | None, key: str) -> dict[str, Any]:
    if not side:
        return {"run": run}
    return side._asdict() | {"status": side.status(key), "result": side.results.get(key)}


def _neighbours(
    comparison: Comparison, key: str, before: Side | None, now: Side | None
) -> dict[str, Any]:
    """The list that this case is in, and the cases on either side of it there."""
    if before and now:
        if key not in comparison.shared_keys:
            return {}
        change = comparison.metric(key).change_at(now.position)
    else:
        change = Change.ADDED if now else Change.REMOVED
    at = next(side.position for side in (now, before) if side)
    previous = list(islice(comparison.positions(key, change, at, backwards=True), 1))
    following = list(islice(comparison.positions(key, change, at + 1), 1))
    cases = load_cases(comparison.holder(change).dataset_id, previous + following)
    return {
        "change": change,
        "previous_id": cases[previous[0]].id if previous else None,
        "next_id": cases[following[0]].id if following else None,
    }
