"""Start a run from the browser, having seen what it will cost."""

from collections.abc import Iterator
from typing import Any

from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.rubric import Rubric

from ..baselines import pinned_baseline
from ..launching import Settings, launch
from ..models import Run
from ..trust.families import self_preference_warnings
from .estimate import estimate
from .figures import money
from .launch_form import LaunchForm


@never_cache  # Coming back to the form must give it a new token.
@permission_required("runs_app.add_run", raise_exception=True)
def launch_page(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "runs/launch.html", {"form": LaunchForm(initial=_initial(request))})
    if request.headers.get("HX-Request"):
        return _preview(request)
    form = LaunchForm(request.POST)
    if form.is_valid():
        dataset, author, key = form.cleaned_data["dataset"], request.user, form.request_key
        try:
            run = launch(form.snapshot, dataset, form.settings, author=author, request_key=key)
            return redirect(run)
        except InputError as error:
            form.add_error(None, str(error))
    return render(request, "runs/launch.html", {"form": form}, status=400)


def _initial(request: HttpRequest) -> dict[str, Any]:
    """What the address asks for, and otherwise the rubric and the judges that were last used."""
    asked: dict[str, Any] = {"judges": request.GET.getlist("judges")}
    asked |= {name: request.GET.get(name) for name in ("rubric", "version", "dataset", "repeats")}
    runs = Run.objects.filter(is_trial=False, snapshot__rubric__archived=False).order_by("-pk")
    rubric, judges = runs.values_list("snapshot__rubric", "judges").first() or (None, [])
    last = {"rubric": rubric, "judges": [each["judge_id"] for each in judges if each["judge_id"]]}
    return {name: value for name, value in (*last.items(), *asked.items()) if value}


def _preview(request: HttpRequest) -> HttpResponse:
    """The estimate and, once the rubric has changed, its own versions and baselines."""
    data = request.POST.copy()
    if has_new_rubric := data.get("rubric") != data.get("offered_for"):
        data["version"] = data["baseline"] = ""
    form = LaunchForm(data)
    context: dict[str, Any] = {"form": form, "oob": has_new_rubric}
    if form.is_valid():
        context |= _estimated(form)
    return render(request, "runs/launch.html#preview", context)


def _estimated(form: LaunchForm) -> dict[str, Any]:
    snapshot, dataset, settings = form.snapshot, form.cleaned_data["dataset"], form.settings
    try:
        figures = estimate(snapshot, dataset, settings)
    except InputError as error:
        return {"refusal": str(error)}
    is_judged = snapshot.definition.is_judged
    return {
        "estimate": figures,
        "is_judged": is_judged,
        "cost": "" if figures.cost is None else money(figures.cost),
        "is_over_budget": bool(settings.max_cost and (figures.cost or 0) > settings.max_cost),
        "cautions": [
            *self_preference_warnings(dataset, settings.endpoints if is_judged else []),
            *_without_baseline(snapshot.definition, settings),
        ],
    }


def _without_baseline(rubric: Rubric, settings: Settings) -> Iterator[str]:
    gates = (metric.gate_in_force for metric in rubric.metrics)
    names = (name for gate in gates for name in (*gate.block.limits, *gate.warn.limits))
    compares = any(name.endswith("_over") for name in names)
    if compares and not (settings.baseline or pinned_baseline(rubric.name)):
        yield _("The gate compares with a baseline, so without one this run cannot reach PASS.")
