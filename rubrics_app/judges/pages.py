from copy import copy

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from ..change_history import ChangedMeanwhile
from ..engine.errors import InputError
from ..engine.llm.endpoint import ConnectionTest
from ..pages import go_to, page_or_part
from ..pages.administration import Section, administrators_only, delete, report_saved, stored_or_new
from . import connection
from .changes import SETTINGS, save_judge, with_changes
from .forms import JudgeForm
from .models import Judge
from .presets import PRESETS

SECTION = Section(
    Judge,
    "judge",
    title=gettext_lazy("Judges"),
    add=gettext_lazy("Add a judge"),
    edit=gettext_lazy("Edit the judge"),
    saved=gettext_lazy("Saved the judge “%(name)s”."),
    deleted=gettext_lazy("Deleted the judge “%(name)s”."),
)
_KEY_FIELDS = ["base_url", "api_key", "api_key_env", "remove_key", "headers", "remove_headers"]


@require_safe
@never_cache
def judges(request: HttpRequest) -> HttpResponse:
    context = {"section": SECTION, "rows": Judge.objects.all(), "presets": PRESETS}
    return render(request, "judges/list.html", context)


@require_safe
@never_cache
def judge(request: HttpRequest, pk: int) -> HttpResponse:
    context = {"section": SECTION, "stored": get_object_or_404(Judge, pk=pk)}
    return render(request, "judges/judge.html", context)


@sensitive_post_parameters("api_key", "headers")
@administrators_only
def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    before = stored_or_new(Judge, pk)
    preset = next((preset for preset in PRESETS if preset.key == request.GET.get("preset")), None)
    context = {"section": SECTION, "stored": before, "presets": PRESETS, "preset": preset}
    if request.method != "POST":
        form = JudgeForm(instance=before, initial=preset.settings if preset and not pk else None)
        return render(request, "judges/edit.html", context | {"form": form})
    form = JudgeForm(request.POST, instance=copy(before))
    if form.is_valid():
        try:
            return _saved(
                request, before, save_judge(pk, form.changes, request.user, form.revision)
            )
        except ChangedMeanwhile as changed:
            form = form.merged_with(changed.stored)
        except InputError as error:
            form.add_error(None, str(error))
    return page_or_part(request, "judges/edit.html#form", context | {"form": form})


@require_POST
@administrators_only
def test(request: HttpRequest, pk: int) -> HttpResponse:
    judge, outcome = connection.test_and_save(get_object_or_404(Judge, pk=pk), request.user)
    context = {"section": SECTION, "stored": judge, "outcome": outcome}
    return page_or_part(request, "judges/judge.html#details", context)


@require_POST
@sensitive_post_parameters("api_key", "headers")
@administrators_only
def test_draft(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """Test what the form holds, saving nothing."""
    try:
        outcome = connection.test(_draft(request, pk, [*SETTINGS[1:], *_KEY_FIELDS]))
    except InputError as error:
        outcome = ConnectionTest(problem=str(error))
    return render(request, "judges/outcome.html", {"outcome": outcome})


@require_POST
@sensitive_post_parameters("api_key", "headers")
@administrators_only
def draft_models(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    context: dict[str, object]
    try:
        context = {"models": connection.list_models(_draft(request, pk, _KEY_FIELDS))}
    except InputError as error:
        context = {"problem": str(error)}
    return render(request, "judges/edit.html#models", context)


def _draft(request: HttpRequest, pk: int | None, fields: list[str]) -> Judge:
    judge = stored_or_new(Judge, pk)
    form = JudgeForm(request.POST, instance=copy(judge), only=fields)
    if not form.is_valid():
        raise InputError(form.problems)
    return with_changes(judge, form.changes)


def _saved(request: HttpRequest, before: Judge, judge: Judge) -> HttpResponse:
    report_saved(request, SECTION, before, judge)
    if before.headers and not judge.headers and before.base_url != judge.base_url:
        messages.warning(request, _("The URL changed, so the extra headers were cleared."))
    return go_to(request, judge.get_absolute_url())


urlpatterns = [
    path("", judges, name="judges"),
    path("new/", edit, name="judge-new"),
    path("new/test/", test_draft, name="judge-draft-test"),
    path("new/models/", draft_models, name="judge-draft-models"),
    path("<int:pk>/", judge, name="judge"),
    path("<int:pk>/test/", test, name="judge-test"),
    path("<int:pk>/delete/", delete, {"section": SECTION}, name="judge-delete"),
    path("<int:pk>/edit/", edit, name="judge-edit"),
    path("<int:pk>/edit/test/", test_draft, name="judge-draft-test"),
    path("<int:pk>/edit/models/", draft_models, name="judge-draft-models"),
]
