"""From the demo to a first judged run: one form adds a judge and gives it the bot's answers."""

from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.llm.endpoint import ConnectionTest
from rubrics_app.judges import connection
from rubrics_app.judges.changes import save_judge, with_changes
from rubrics_app.judges.forms import JudgeForm
from rubrics_app.judges.models import Judge
from rubrics_app.judges.presets import PRESETS
from rubrics_app.models import Version
from rubrics_app.pages import go_to, page_or_part
from runs_app.lifecycle.launch import Settings, cases_of, start
from runs_app.models import Run

from . import JUDGED_RUBRIC, LABEL

FIELDS = ["base_url", "model", "api_key"]


@sensitive_post_parameters("api_key")
@permission_required("runs_app.add_run", raise_exception=True)
def first_judged_run(request: HttpRequest) -> HttpResponse:
    """Whoever has a judge already, or may not add one, gets the launch form, filled in."""
    [(key, value)] = LABEL.items()
    shown = Run.objects.filter(labels__key=key, labels__value=value).order_by("pk").first()
    version = Version.objects.filter(rubric__name=JUDGED_RUBRIC).order_by("number").last()
    launch = reverse("launch") + (f"?answers_of={shown.pk}" if shown else "")
    if not (shown and version):
        return go_to(request, launch)
    request_key = f"demo:{shown.pk}"
    if request.method == "POST" and (run := Run.objects.filter(request_key=request_key).first()):
        return go_to(request, run.get_absolute_url())
    may_add = request.user.has_perm("rubrics_app.change_judge")
    if not may_add or (request.method != "POST" and Judge.objects.exists()):
        return go_to(request, f"{launch}&rubric={version.rubric_id}")

    preset = next((each for each in PRESETS if each.key == request.GET.get("preset")), None)
    preset_settings = preset.settings if preset else {}
    form, outcome = JudgeForm(initial=preset_settings, only=FIELDS), None
    if request.method == "POST":
        form = JudgeForm(request.POST, only=FIELDS)
    if form.is_valid():
        changes = preset_settings | form.changes | {"name": form.cleaned_data["model"][:100]}
        try:
            outcome = connection.test(with_changes(Judge(), changes))
            if outcome.output_mode:
                judge = save_judge(
                    None, changes | {"output_mode": outcome.output_mode}, request.user
                )
                settings = Settings([judge.endpoint], name=shown.name)
                run = start(
                    version.snapshot,
                    cases_of(shown),
                    settings,
                    publish=False,
                    author=request.user,
                    request_key=request_key,
                )
                return go_to(request, run.get_absolute_url())
        except InputError as error:
            outcome = ConnectionTest(problem=str(error))
    context = {"form": form, "outcome": outcome, "run": shown, "version": version}
    return page_or_part(
        request, "demo/judge.html#form", context | {"presets": PRESETS, "preset": preset}
    )
