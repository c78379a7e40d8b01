"""Every table says whether it belongs to a project, and none is read without one."""

import pytest
from django.apps import apps

from rubrics_app.models import Rubric
from rubrics_app.projects import (
    NO_PROJECT,
    InProject,
    NoProject,
    Project,
    every_project,
    in_project,
)

SHARED = {
    "The site's own": "Project Membership Identity Token Link AccountChange",
    "Seen by administrators alone": "Webhook WebhookChange Delivery",
    "Judges, and their limits": "Judge JudgeChange Seat RateLimit",
    "Found only by a digest of the text, or a cache key that holds the project": """
        CaseText StoredVerdict LeftoverVerdict
    """,
    "Found only through their dataset or upload": "StoredCase CaseTag BlockWords UploadPart",
    "Found only through their run": """
        RunLabel AbsentCases Result StoredAnswer ArrivedAnswer Vote Chunk
    """,
}
OURS = [
    model
    for model in apps.get_models()
    if model.__module__.startswith(("oracle_site", "rubrics_app", "runs_app"))
]
SCOPED = [model for model in OURS if issubclass(model, InProject)]


def test_each_model_is_in_a_project_or_listed_as_shared():
    others = {model.__name__ for model in OURS if model not in SCOPED}
    assert others == set(" ".join(SHARED.values()).split()), "Inherit InProject, or list it here."


@pytest.mark.parametrize("model", SCOPED)
def test_no_manager_reads_or_writes_without_a_project(db, model):
    with in_project(NO_PROJECT):
        for manager in model._meta.managers:
            with pytest.raises(NoProject):
                manager.exists()
        with pytest.raises(NoProject):
            model()
    with every_project(), pytest.raises(NoProject):
        model()


@pytest.mark.parametrize("model", SCOPED)
def test_what_is_unique_is_so_within_a_project(model):
    meta = model._meta
    unique = [each.fields for each in meta.constraints if hasattr(each, "fields")]
    unique += [[field.name] for field in meta.fields if field.unique and not field.auto_created]
    for names in unique:
        owners = [meta.get_field(name).related_model for name in names]
        assert any(owner is Project or owner in SCOPED for owner in owners), names


def test_a_queryset_belongs_to_the_project_in_which_it_runs(db):
    Project.objects.create(name="other")
    names = Rubric.objects.order_by("name").values_list("name", flat=True)
    Rubric.objects.create(name="Ours")
    with in_project("other"):
        Rubric.objects.create(name="Theirs")
        assert list(names.all()) == ["Theirs"]
        assert Rubric.objects.update(archived=True) == 1
    assert list(names.filter(archived=False)) == ["Ours"]
    with every_project():
        assert list(names.all()) == ["Ours", "Theirs"]
