"""Start a run from the browser, having seen what it will cost."""

import uuid
from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib.auth.decorators import permission_required
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from rubrics_app.engine.digests import digest
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.figures import money
from rubrics_app.engine.stored_messages import translated
from rubrics_app.judges.models import Judge
from rubrics_app.models import Draft, Rubric, Snapshot, Version
from rubrics_app.targets.models import StoredTarget

from ..datasets.cases import latest_version
from ..datasets.models import Dataset
from ..lifecycle.estimate import estimate
from ..lifecycle.launch import AnswersOf, cases_of, settings_from, start
from ..lifecycle.options import OPTIONS, Option, Settings
from ..models import Run, State
from ..results.baselines import pinned_baseline
from ..trust.draft_labels import offered_datasets
from ..trust.self_preference import self_preference_warnings
from .lookup import DELETED, number_in

MOST_OFFERED = 200
BASELINES_OFFERED = 30
MORE_OPTIONS = [
    "second_opinion",
    "repeats",
    "max_cost",
    "use_cache",
    "combined",
    "fail_fast",
    "labels",
]
FIELDS: dict[type, type[forms.Field]] = {
    str: forms.CharField,
    int: forms.IntegerField,
    float: forms.FloatField,
    bool: forms.BooleanField,
}


def _choice(model: Any, label: Any, **options: Any) -> Any:
    return forms.ModelChoiceField(model.objects.none(), label=label, **options)


def _field(option: Option) -> forms.Field:
    field: Any = FIELDS[option.kind]
    return field(
        label=_(option.label),
        help_text=option.hint and _(option.hint),
        initial=option.default,
        required=option.kind is int and option.default is not None,
        **option.limits,
    )


class LaunchForm(forms.Form):
    token = forms.CharField(
        widget=forms.HiddenInput, max_length=32, initial=lambda: uuid.uuid4().hex
    )
    rubric = _choice(Rubric, _("Rubric"))
    version = _choice(Version, _("Version"), required=False)
    dataset = _choice(Dataset, _("Dataset"))
    answers_of = forms.ModelChoiceField(
        Run.objects.filter(is_draft_test=False),
        label=_("Run"),
        required=False,
        widget=forms.HiddenInput,
    )
    target = forms.ModelChoiceField(
        StoredTarget.objects.all(),
        label=_("Target"),
        required=False,
        empty_label=_("None: judge the dataset's own outputs"),
        help_text=_("The application that is asked for each case's output."),
    )
    judges = forms.ModelMultipleChoiceField(
        Judge.objects.all(),
        label=_("Judges"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("With several, a status needs more than half of the votes."),
    )
    second_opinion = forms.ModelChoiceField(
        Judge.objects.all(),
        label=_("Second opinion (optional)"),
        required=False,
        empty_label=_("None"),
        help_text=_(
            "It is asked about each failure, and may overrule it. Choose a stronger judge."
        ),
    )
    baseline = _choice(
        Run,
        _("Baseline"),
        required=False,
        help_text=_("Drops and regressions are measured against it."),
    )
    labels = forms.CharField(
        label=_("Labels (optional)"),
        required=False,
        max_length=20_000,
        widget=forms.Textarea({"rows": 2, "placeholder": "branch=main"}),
        help_text=_("One KEY=VALUE on each line."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields |= {name: _field(each) for name, each in OPTIONS.items() if each.label}
        rubrics = Rubric.objects.filter(Exists(Version.objects.filter(rubric=OuterRef("pk"))))
        self._offer("rubric", rubrics, rubrics.filter(archived=False).order_by("name"), str)
        datasets = Dataset.objects.defer("labelled")
        newest = offered_datasets().only("name", "version", "size").order_by("-pk")
        self._offer("dataset", datasets, newest, _dataset_title)
        for name in ("dataset", "answers_of", "target", "judges", "second_opinion", "baseline"):
            self.fields[name].error_messages = self.fields[name].error_messages | DELETED
        self.answering_run = self._chosen("answers_of")
        if self.answering_run:
            del self.fields["dataset"], self.fields["target"]
        elif self.has_lost_answers:
            self.fields["dataset"].required = False  # It was not on the page.
        rubric = self.chosen_rubric = self._chosen("rubric")
        versions = Version.objects.filter(rubric=rubric).order_by("-number")
        self._offer("version", versions, versions, _version_title, gettext("Latest"))
        runs = Run.objects.filter(snapshot__rubric=rubric, state=State.FINISHED)
        recent = runs.filter(is_draft_test=False).only("name", "gate").order_by("-pk")
        pinned = rubric and pinned_baseline(rubric.name)
        default = gettext("Pinned: %(run)s") % {"run": pinned} if pinned else gettext("None")
        self._offer("baseline", runs, recent, _run_title, default, BASELINES_OFFERED)
        judges: Any = self.fields["judges"]
        judges.label_from_instance = lambda judge: f"{judge.name} ({judge.model})"
        if len(only := judges.queryset[:2]) == 1:
            judges.help_text = ""
            self.initial.setdefault("judges", list(only))

    def unpublished_rubric(self) -> Rubric | None:
        """The newest rubric, if it is missing from the list because it is only a draft."""
        newest = Rubric.objects.filter(archived=False).order_by("-pk")[:1]
        return Rubric.objects.filter(pk__in=newest, versions=None).first()

    def has_more_options(self) -> bool:
        """Whether any that the page folds away differs from its default."""
        options = [self[name] for name in MORE_OPTIONS]
        return any(each.field.has_changed(each.field.initial, each.value()) for each in options)

    def _offer(
        self,
        name: str,
        allowed: QuerySet[Any],
        listed: QuerySet[Any],
        title: Any,
        blank: str = "",
        most: int = MOST_OFFERED,
    ) -> None:
        """The list is bounded, and also holds whatever the address or the user asked for."""
        field: Any = self.fields[name]
        field.queryset = allowed
        offered = list(listed[:most])
        if (asked := self._chosen(name)) and asked not in offered:
            offered.insert(0, asked)
        if not blank and not asked and offered and not self.is_bound:
            self.initial[name] = offered[0].pk
        choices = [(each.pk, title(each)) for each in offered]
        field.widget.choices = [("", blank), *choices] if blank else choices

    def _chosen(self, name: str) -> Any:
        value = self.data.get(name) if self.is_bound else self.initial.get(name)
        try:
            return self.fields[name].to_python(value)
        except forms.ValidationError:
            return None

    @property
    def has_lost_answers(self) -> bool:
        """The run whose answers were to be judged again has been deleted."""
        return bool(self["answers_of"].value()) and not self.answering_run

    def clean_labels(self) -> dict[str, str]:
        lines = [line.partition("=") for line in self.cleaned_data["labels"].splitlines()]
        if any(key.strip() and not equals for key, equals, _value in lines):
            raise forms.ValidationError(gettext("Write a label as KEY=VALUE."))
        return {key.strip(): value.strip() for key, equals, value in lines if equals}

    @property
    def snapshot(self) -> Snapshot:
        version = self.cleaned_data["version"] or self.cleaned_data["rubric"].latest_version()
        return version.snapshot

    @property
    def settings(self) -> Settings:
        endpoints = [judge.endpoint for judge in self.cleaned_data["judges"]]
        second = self.cleaned_data["second_opinion"]
        stored = self.cleaned_data.get("target")
        found = {"endpoints": endpoints, "target": stored and stored.target}
        found["second_opinion"] = second and second.endpoint
        return settings_from(self.cleaned_data, self.snapshot, **found)

    @property
    def cases(self) -> Dataset | AnswersOf:
        return cases_of(self.answering_run) if self.answering_run else self.cleaned_data["dataset"]

    @property
    def request_key(self) -> str:
        """The same for a double click, and new if someone goes back and changes the form."""
        return f"form:{digest([self[name].value() for name in self.fields])}"


def _dataset_title(dataset: Dataset) -> str:
    title = ngettext("%(name)s (%(size)s case)", "%(name)s (%(size)s cases)", dataset.size)
    return title % {"name": dataset, "size": f"{dataset.size:,}"}


def _version_title(version: Version) -> str:
    return f"{version.number}: {translated(version.note)[:40]}".removesuffix(": ")


def _run_title(run: Run) -> str:
    return f"#{run.pk} {run.name[:60]} · {run.gate}"


@never_cache  # Coming back to the form must give it a new token.
@permission_required("runs_app.add_run", raise_exception=True)
def launch_page(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "runs/launch.html", {"form": LaunchForm(initial=_initial(request))})
    if request.headers.get("HX-Request"):
        return _preview(request)
    form = LaunchForm(request.POST)
    if form.is_valid():
        author, key = request.user, form.request_key
        try:
            run = start(
                form.snapshot,
                form.cases,
                form.settings,
                publish=False,
                author=author,
                request_key=key,
            )
            return redirect(run)
        except InputError as error:
            form.add_error(None, str(error))
    return render(request, "runs/launch.html", {"form": form}, status=400)


def _initial(request: HttpRequest) -> dict[str, Any]:
    """What the address asks for, or else the last judges, and the rubric last run or published."""
    asked: dict[str, Any] = {"judges": request.GET.getlist("judges")}
    names = ("rubric", "version", "dataset", "repeats", "target", "answers_of")
    asked |= {name: request.GET.get(name) for name in names}
    runs = Run.objects.filter(is_draft_test=False, snapshot__rubric__archived=False).order_by("-pk")
    latest = runs.values_list("snapshot__rubric", "judges", "created").first()
    rubric, judges, started = latest or (None, [], None)
    version = Version.objects.filter(rubric__archived=False).only("rubric", "created").last()
    if version and (started is None or version.created > started):
        rubric = version.rubric_id
    last = {"rubric": rubric, "judges": [each["judge_id"] for each in judges if each["judge_id"]]}
    if target := number_in(request, "target", 0):
        last |= _last_given_to(target, runs)
    initial = {name: value for name, value in (*last.items(), *asked.items()) if value}
    return initial | ({"use_cache": False} if request.GET.get("use_cache") == "false" else {})


def _last_given_to(target: int, runs: QuerySet[Run]) -> dict[str, Any]:
    """The rubric of the target's last run, and the latest version of its questions."""
    run = runs.filter(target_settings__target_id=target).select_related("snapshot").first()
    dataset = run and latest_version(run.given_dataset.name)
    return {"rubric": run.snapshot.rubric_id, "dataset": dataset.pk} if run and dataset else {}


def _preview(request: HttpRequest) -> HttpResponse:
    """The estimate and, once the rubric has changed, its own versions and baselines."""
    data = request.POST.copy()
    if has_new_rubric := data.get("rubric") != data.get("offered_for"):
        data["version"] = data["baseline"] = ""
    form = LaunchForm(data)
    context: dict[str, Any] = {"form": form, "oob": has_new_rubric}
    if form.is_valid():
        context |= _estimated(form)
        drafts = Draft.objects.filter(rubric=form.chosen_rubric, edited=True)
        context["has_draft"] = not form.cleaned_data["version"] and drafts.exists()
    return render(request, "runs/launch.html#preview", context)


def _estimated(form: LaunchForm) -> dict[str, Any]:
    snapshot, dataset, settings = form.snapshot, form.cases, form.settings
    dataset = dataset.run.dataset if isinstance(dataset, AnswersOf) else dataset
    try:
        figures = estimate(snapshot, dataset, settings)
    except InputError as error:
        return {"refusal": str(error)}
    is_judged = snapshot.definition.is_judged
    if target := settings.target:
        dataset = Dataset(models=[target.chat.model] if target.chat else [])
    return {
        "estimate": figures,
        "is_judged": is_judged,
        "target": settings.target,
        "cost": "" if figures.cost is None else money(figures.cost),
        "is_over_budget": bool(settings.max_cost and (figures.cost or 0) > settings.max_cost),
        "cautions": [
            *self_preference_warnings(dataset, settings.endpoints if is_judged else []),
            *_without_baseline(snapshot, settings),
        ],
    }


def _without_baseline(snapshot: Snapshot, settings: Settings) -> Iterator[str]:
    is_needed = snapshot.definition.has_baseline_condition
    if is_needed and not (settings.baseline or pinned_baseline(snapshot.rubric.name)):
        yield gettext(
            "The gate compares with a baseline, so without one this run cannot reach PASS."
        )
