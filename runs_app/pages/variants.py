"""Up to eight runs side by side, and one case with every run's answer."""

from bisect import bisect_left, bisect_right
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.judging.verdict import Status

from ..comparison.findings import application_rows
from ..comparison.variant_reports import WRITERS, written
from ..comparison.variants import VariantAnswer, Variants, variants_named
from ..results.baselines import run_number
from ..results.excerpts import Excerpt, clipped, excerpt_of, readable_input, readable_output
from .chat import ShownChat
from .comparison import report_file, site_url_of
from .comparison_cases import Side, marked_fields

PAGE_SIZE = 25


@require_safe
def matrix(request: HttpRequest) -> HttpResponse:
    try:
        variants = variants_named(request.GET.getlist("run"))
    except InputError as error:
        return render(request, "comparison/variants.html", {"problem": str(error)})
    differing = {key: variants.differing(key).count(1) for key in variants.keys}
    key = request.GET.get("metric", "")
    if key not in differing:
        key = max(differing, key=differing.__getitem__, default="")
    context = {
        "variants": variants,
        "caveats": variants.caveats,
        "metrics": [(each, variants.cells(each), count) for each, count in differing.items()],
        "application": application_rows(variants.runs),
        "key": key,
    }
    if key:
        context |= _differing_cases(variants, key, run_number(request.GET.get("start", "")) or 0)
    return render(request, "comparison/variants.html", context)


def _differing_cases(variants: Variants, key: str, start: int) -> dict[str, Any]:
    positions = variants.differing_positions(key)
    first = bisect_left(positions, start)
    shown = variants.answers(positions[first : first + PAGE_SIZE], key)
    following = positions[first + PAGE_SIZE : first + PAGE_SIZE + 1]
    return {
        "findings": variants.beyond_chance(key),
        "rows": [
            (answers, clipped(readable_input(case)), _first_failure(answers))
            for answers in shown
            if (case := answers[0].case)
        ],
        "next_start": following[0] if following else None,
        "previous_start": positions[max(0, first - PAGE_SIZE)] if first else None,
    }


def _first_failure(answers: list[VariantAnswer]) -> Excerpt:
    for _run, _position, case, result in answers:
        if case and result and result.summary.status == Status.FAIL:
            return excerpt_of(result, readable_output(case))
    return Excerpt()


@require_safe
def case_page(request: HttpRequest, position: int) -> HttpResponse:
    """`position` is the case's in the first run."""
    variants = _variants_or_404(request)
    if not variants.keys or position >= variants.first.size:
        raise Http404
    key = request.GET["metric"] if request.GET.get("metric") in variants.keys else variants.keys[0]
    (answers,) = variants.answers([position], key)
    differing = variants.differing_positions(key)
    context = {
        "variants": variants,
        "caveats": variants.caveats,
        "key": key,
        "case": answers[0].case,
        "answers": [(answer, *_marked(answer, key)) for answer in answers],
        "previous": differing[: bisect_left(differing, position)][-1:],
        "next": differing[bisect_right(differing, position) :][:1],
    }
    return render(request, "comparison/variant_case.html", context)


def _variants_or_404(request: HttpRequest) -> Variants:
    try:
        return variants_named(request.GET.getlist("run"))
    except InputError as error:
        raise Http404 from error


def _marked(answer: VariantAnswer, key: str) -> tuple[str, ShownChat | None]:
    if not answer.case:
        return "", None
    side = Side(answer.run, answer.position, answer.case, {key: answer.result})
    return marked_fields(None, side, key)["output"].now, side.chat(key)


@require_safe
def download(request: HttpRequest, format: str) -> StreamingHttpResponse:
    if format not in WRITERS:
        raise Http404
    variants = _variants_or_404(request)
    return variants_response(request, variants, format)


def variants_response(
    request: HttpRequest, variants: Variants, name: str, **options: int
) -> StreamingHttpResponse:
    stem = "-".join(["runs", *(str(run.pk) for run in variants.runs)])
    return report_file(written(variants, name, site_url_of(request), **options), stem, name)
