"""Two releases of a support bot's answers, really run through a rubric that needs no judge."""

from importlib.resources import files

from rubrics_app.engine.rubric_file import load_rubric
from rubrics_app.models import Snapshot
from rubrics_app.versions import store
from runs_app.datasets.importing import import_cases
from runs_app.execution.draining import drain
from runs_app.launching import Settings, launch
from runs_app.models import Run

FILES = files(__name__)
DATASET = "Support bot answers"
RELEASES = {"1.4": "answers-1.4.jsonl", "1.5": "answers-1.5.jsonl"}


def load_demo() -> None:
    """Serving the demo again adds nothing, and publishes nothing over a user's edits."""
    _store("judged.yaml")
    checks, baseline = _store("checks.yaml"), None
    for release, filename in RELEASES.items():
        request_key = f"demo:{release}"
        if not (run := Run.objects.filter(request_key=request_key).first()):
            with (FILES / filename).open("rb") as file:
                dataset = import_cases(file, filename=filename, name=DATASET)
            settings = Settings(
                name=f"Support bot {release}", labels={"release": release}, baseline=baseline
            )
            run = launch(checks, dataset, settings, in_command=True, request_key=request_key)
        drain(run.pk)
        baseline = Run.objects.get(pk=run.pk)


def _store(filename: str) -> Snapshot:
    return store(load_rubric((FILES / filename).read_bytes(), filename))
