import pytest

from rubrics_app.engine.rubric.model import Rubric
from rubrics_app.versions import store
from runs_app.datasets.models import Dataset
from runs_app.lifecycle import delete
from runs_app.lifecycle.launch import Settings, launch
from runs_app.models import Decision, Run

from .files import imported, numbered

RULE = {"key": "pure-json", "unless": {"check": "json"}}


@pytest.fixture
def run(db):
    rubric = Rubric.model_validate(
        {"name": "JSON", "metrics": [{"key": "format", "rules": [RULE]}]}
    )
    return launch(store(rubric), imported(numbered(3)), Settings(name="Nightly"), in_command=True)


@pytest.mark.parametrize("quick_cases", [0, 100])
def test_its_runs_go_with_a_dataset_and_decisions_stay(client_as, run, monkeypatch, quick_cases):
    monkeypatch.setattr(delete, "QUICK_CASES", quick_cases)
    Decision.objects.create(run=run, position=0, action="confirm")
    editor, url = client_as("editor"), f"{run.dataset.get_absolute_url()}delete/"
    page = editor.get(url).text
    assert "1 run used it" in page and "Nightly" in page
    editor.post(url)
    assert not (Run.objects.exists() or Dataset.objects.exists())
    delete.finish_deletions()
    assert not (Run.with_hidden.exists() or Dataset.with_hidden.exists())
    assert Decision.objects.get().run is None


def test_the_api_deletes_runs_only_when_told_to(api_as, run):
    api, url = api_as("editor"), f"/api/v1/datasets/{run.dataset_id}/"
    assert api.get(url).json()["run_count"] == 1
    assert api.delete(url).status_code == 409 and Run.objects.exists()
    assert api.delete(f"{url}?with_runs=true").status_code == 204
    assert not Run.with_hidden.exists()
