"""The buttons on a run's page."""

from collections.abc import Iterator

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import translation
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from rubrics_app.engine.digests import digest
from rubrics_app.engine.errors import InputError
from rubrics_app.judges.keys import note_of_change

from ..lifecycle import resume as control
from ..lifecycle.delete import delete_run
from ..lifecycle.resume import run_again
from ..models import Run
from ..reports.formats import FORMATS, Format
from ..results.baselines import accept, pin, unpin, withdraw_acceptance
from .comparison import report_file


@require_POST
@permission_required("runs_app.add_run", raise_exception=True)
def again(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    # Each rendering of a page masks its CSRF token anew, so only a double click repeats one.
    # The page's own comes first: app.js adds the current one after it.
    token = next(iter(request.POST.getlist("csrfmiddlewaretoken")), None)
    try:
        run = run_again(run, request.user, token and f"again:{digest(pk, token)}")
    except InputError as error:
        messages.error(request, str(error))
    return redirect(run)


@require_POST
@permission_required("runs_app.delete_run", raise_exception=True)
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    was_pinned = hasattr(run, "pin")
    delete_run(run, request.user)
    message = _("Run %(number)s is deleted. Reviewers' decisions are kept.")
    messages.success(request, message % {"number": pk})
    if was_pinned:
        message = _("It was the pinned baseline, so “%(rubric)s” now has none.")
        messages.warning(request, message % {"rubric": run.rubric.name})
    return redirect("runs")


@require_POST
@permission_required("runs_app.change_run", raise_exception=True)
def set_pin(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    try:
        if request.POST.get("unpin"):
            unpin(run)
            message = _("This run is no longer the baseline of “%(rubric)s”.")
        else:
            pin(run)
            message = _pinned_message(run)
        messages.success(request, message % {"rubric": run.rubric.name})
    except InputError as error:
        messages.error(request, str(error))
    return redirect(run)


def _pinned_message(run: Run) -> str:
    latest = run.snapshot.rubric.versions.order_by("number").last()
    if (latest.snapshot.definition if latest else run.rubric).has_baseline_condition:
        return _("New runs of “%(rubric)s” will be held against this one.")
    return _(
        "New runs of “%(rubric)s” will show what changed since this one. Its gate has no baseline "
        "condition, so a regression alone will not block them."
    )


@require_POST
@permission_required("runs_app.change_run", raise_exception=True)
def set_accepted(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    try:
        if request.POST.get("undo"):
            withdraw_acceptance(run)
            message = _("This run is no longer accepted as a baseline.")
        else:
            accept(run, request.user)
            message = _("This run can now be the baseline for its labels. Its own gate stays.")
        messages.success(request, message)
    except InputError as error:
        messages.error(request, str(error))
    return redirect(run)


@require_POST
@permission_required("runs_app.change_run", raise_exception=True)
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect(control.cancel(get_object_or_404(Run, pk=pk)))


@require_POST
@permission_required("runs_app.change_run", raise_exception=True)
def resume(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    try:
        run = control.resume(run, author=request.user, max_cost=_new_budget(request))
        for note in filter(None, map(note_of_change, run.all_endpoints)):
            messages.warning(request, note)
    except InputError as error:
        messages.error(request, str(error))
    return redirect(run)


def _new_budget(request: HttpRequest) -> float | None:
    try:
        return forms.FloatField(required=False).clean(request.POST.get("max_cost"))
    except forms.ValidationError as error:
        raise InputError(_("Give the budget as a number.")) from error


@require_safe
def download(request: HttpRequest, pk: int, format: str) -> StreamingHttpResponse:
    return report_response(get_object_or_404(Run, pk=pk), format)


def report_response(run: Run, name: str) -> StreamingHttpResponse:
    if not (chosen := FORMATS.get(name)):
        raise InputError(_("The format must be one of: %(names)s.") % {"names": ", ".join(FORMATS)})
    return report_file(_in_english(chosen, run), f"run-{run.pk}", name)


def _in_english(chosen: Format, run: Run) -> Iterator[bytes]:
    """So that a download is the very file that the command writes."""
    with translation.override("en"):
        yield from chosen.write(run)
