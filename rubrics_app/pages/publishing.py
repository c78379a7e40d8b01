from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache

from ..drafts.publishing import merge_latest, publish, restore, unfinished
from ..drafts.reading import name_place, read_draft
from ..drafts.storage import OpenDraft, open_draft
from ..engine.errors import Conflict, InputError
from ..models import Rubric, Snapshot
from ..versions import LONGEST_NOTE
from .rubrics import diff_context, editors_only, ladder_context, yaml_download

_PROBLEMS_SHOWN = 30


class PublishForm(forms.Form):
    note = forms.CharField(
        label=gettext_lazy("Note"),
        help_text=gettext_lazy("What changed, and why. It is kept in the history."),
        max_length=LONGEST_NOTE,
        required=False,
        widget=forms.Textarea({"rows": 2}),
    )
    revision = forms.CharField()
    overwrite = forms.BooleanField(required=False)


@editors_only
@never_cache
def review_and_publish(request: HttpRequest, pk: int) -> HttpResponse:
    rubric = get_object_or_404(Rubric, pk=pk)
    form = PublishForm(request.POST or None)
    if "merge" in request.POST:
        merge_latest(rubric, request.user)
    elif form.is_valid():
        try:
            version = publish(rubric, request.user, **form.cleaned_data)
        except InputError as error:
            form.add_error(None, str(error))
            rubric.refresh_from_db()
        else:
            _say_once(request, _("Version %(number)d is published.") % {"number": version.number})
            return redirect(rubric)
    context = _review(request, open_draft(rubric)) | {"rubric": rubric, "form": form}
    return render(request, "rubrics/publish.html", context)


@editors_only
@never_cache
def restore_as_draft(request: HttpRequest, pk: int) -> HttpResponse:
    """Asks first, with what would be lost, if the draft holds unpublished work."""
    snapshot = get_object_or_404(Snapshot, pk=pk)
    # A snapshot that was restored before has several numbers.
    numbered = {str(version.number): version for version in snapshot.versions.all()}
    version = numbered.get(request.GET.get("version", ""), snapshot.version)
    context: dict[str, Any] = {"snapshot": snapshot, "version": version, "rubric": snapshot.rubric}
    if request.method == "POST":
        try:
            restore(snapshot, request.user, revision=request.POST.get("revision"))
        except Conflict:
            context["changed_meanwhile"] = "revision" in request.POST
        else:
            return redirect("rubric-edit", snapshot.rubric_id)
    context["draft"] = draft = open_draft(snapshot.rubric)
    data, reader = read_draft(draft.tree)
    if reader.definition:
        restored = snapshot.data | {"name": snapshot.rubric.name}
        context |= diff_context(request, data, restored)
    return render(request, "rubrics/restore.html", context)


def export_draft(request: HttpRequest, pk: int) -> HttpResponse:
    """Each problem is named in a comment at the top."""
    tree = open_draft(get_object_or_404(Rubric, pk=pk)).tree
    data, reader = read_draft(tree)
    problems = reader.problems[:_PROBLEMS_SHOWN]
    return yaml_download(data, [str(unfinished(tree, problem)) for problem in problems])


def _say_once(request: HttpRequest, words: str) -> None:
    """After a double click, the first answer's message may still be waiting."""
    for waiting in list(messages.get_messages(request)):
        if waiting.message != words:
            messages.add_message(request, waiting.level, waiting.message)
    messages.success(request, words)


def _review(request: HttpRequest, draft: OpenDraft) -> dict[str, Any]:
    data, reader = read_draft(draft.tree)
    if reader.definition is None:
        problems = [
            (problem, name_place(draft.tree, problem.node, problem.field))
            for problem in reader.problems[:_PROBLEMS_SHOWN]
        ]
        return {"draft": draft, "problems": problems}
    if draft.latest is None:
        return {"draft": draft, "number": 1, **ladder_context(request, data)}
    published = draft.latest.snapshot.data
    return {
        "draft": draft,
        "number": draft.latest.number + 1,
        "unchanged": data == published,
        **diff_context(request, published, data),
    }
