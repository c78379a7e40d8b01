from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from ..change_history import ChangedMeanwhile
from ..engine.errors import InputError
from ..engine.stored_messages import translated
from ..engine.targets.files import dump_target
from ..engine.values import json_text
from ..pages import go_to, page_or_part
from ..pages.administration import Section, administrators_only, delete, report_saved, stored_or_new
from .changes import ask_once, save_target, with_changes
from .forms import QuestionForm, TargetForm
from .models import StoredTarget

SECTION = Section(
    StoredTarget,
    "target",
    title=_("Targets"),
    add=_("Add a target"),
    edit=_("Edit the target"),
    saved=_("Saved the target “%(name)s”."),
    deleted=_("Deleted the target “%(name)s”."),
)


@require_safe
@never_cache
def targets(request: HttpRequest) -> HttpResponse:
    context = {"section": SECTION, "rows": StoredTarget.objects.all()}
    return render(request, "targets/list.html", context)


@require_safe
@never_cache
def target(request: HttpRequest, pk: int) -> HttpResponse:
    stored = get_object_or_404(StoredTarget, pk=pk)
    context = {
        "section": SECTION,
        "stored": stored,
        "file": dump_target(stored.target),
        "question": QuestionForm(initial=_columns_to_give(stored)),
    }
    return render(request, "targets/target.html", context)


@sensitive_post_parameters("api_key")
@administrators_only
def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    form = _form(request, pk)
    before = form.instance
    if form.is_valid():
        try:
            saved = save_target(pk, form.file_data, form.key, request.user, form.revision)
        except ChangedMeanwhile as changed:
            form = form.merged_with(changed.stored)
        except InputError as error:
            form.show(error)
        else:
            report_saved(request, SECTION, before, saved)
            return go_to(request, saved.get_absolute_url())
    question = QuestionForm(request.POST or None, initial=_columns_to_give(before))
    context = {"section": SECTION, "stored": before, "form": form, "question": question}
    return page_or_part(request, "targets/edit.html#form", context)


def _form(request: HttpRequest, pk: int | None) -> TargetForm:
    data = request.POST if request.method == "POST" else None
    stored = stored_or_new(StoredTarget, pk)
    return TargetForm(data, instance=stored, kind=request.GET.get("kind", ""))


def _columns_to_give(stored: StoredTarget) -> dict[str, str]:
    needed = stored.target.columns_needed if stored.pk else []
    return {"columns": "\n".join(f"{name}=" for name in needed)}


@require_POST
@administrators_only
def test(request: HttpRequest, pk: int) -> HttpResponse:
    return _outcome(request, get_object_or_404(StoredTarget, pk=pk))


@require_POST
@sensitive_post_parameters("api_key")
@administrators_only
def test_draft(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """Test what the form holds, saving nothing."""
    form = _form(request, pk)
    form.fields["name"].required = False
    if form.is_valid():
        try:
            data = {"name": "test"} | form.file_data
            return _outcome(request, with_changes(form.instance, data, form.key))
        except InputError as error:
            form.show(error)
    return render(request, "targets/outcome.html", {"problem": form.problems})


def _outcome(request: HttpRequest, stored: StoredTarget) -> HttpResponse:
    form = QuestionForm(request.POST)
    context: dict[str, Any]
    try:
        if not form.is_valid():
            raise InputError(" ".join(str(error) for field in form for error in field.errors))
        answer = ask_once(stored, form.cleaned_data["question"], form.cleaned_data["columns"])
        calls = answer.tool_calls and json_text(answer.tool_calls)
        context = {"answer": answer, "calls": calls, "problem": translated(answer.error)}
    except InputError as error:
        context = {"problem": str(error)}
    return render(request, "targets/outcome.html", context)


urlpatterns = [
    path("", targets, name="targets"),
    path("new/", edit, name="target-new"),
    path("new/test/", test_draft, name="target-form-test"),
    path("<int:pk>/", target, name="target"),
    path("<int:pk>/test/", test, name="target-test"),
    path("<int:pk>/delete/", delete, {"section": SECTION}, name="target-delete"),
    path("<int:pk>/edit/", edit, name="target-edit"),
    path("<int:pk>/edit/test/", test_draft, name="target-form-test"),
]
