"""Two releases of a support bot, really called and run through a rubric that needs no judge."""

from importlib.resources import files

from django.db import transaction

from rubrics_app.engine.rubric.files import load_rubric
from rubrics_app.engine.rubric.model import Rubric
from rubrics_app.models import Rubric as StoredRubric
from rubrics_app.targets.models import StoredTarget
from rubrics_app.versions import store
from runs_app.datasets.importing import import_cases
from runs_app.datasets.models import DatasetName
from runs_app.execution.worker import drain
from runs_app.lifecycle.launch import Settings, launch
from runs_app.models import Run
from runs_app.results.answers import answers_as_dataset

FILES = files(__name__)
DATASET = "Support bot questions"
JUDGED_RUBRIC = "Support bot answer quality"
# By this label, pages know the run that they offer to judge.
LABEL = {"demo": "support-bot"}
BOT_URL = r"^http://127\.0\.0\.1:[0-9]+/support-bot/1\.[45]$"


@transaction.atomic
def load_demo() -> None:
    """Starts the bot. The rest is loaded only once, so that what a user changes stays that way."""
    from .bot import RELEASES, start_bot

    bot_url = start_bot()
    _move_targets(bot_url)
    judged, checks = _rubric("judged.yaml"), _rubric("checks.yaml")
    target_names = {release: f"support-bot-{release}" for release in RELEASES}
    if (
        StoredRubric.objects.filter(name__in=[judged.name, checks.name]).exists()
        # An earlier release's demo had the second name.
        or DatasetName.objects.filter(name__in=[DATASET, "Support bot answers"]).exists()
        or StoredTarget.objects.filter(name__in=target_names.values()).exists()
    ):
        return
    store(judged)
    snapshot, baseline = store(checks), None
    with (FILES / "questions.jsonl").open("rb") as file:
        dataset = import_cases(file, filename="questions.jsonl", name=DATASET)
    for release, target_name in target_names.items():
        target = _store_target(target_name, bot_url + release).target
        name, labels = f"Support bot {release}", {"release": release} | (LABEL if baseline else {})
        settings = Settings(name=name, labels=labels, baseline=baseline, target=target)
        run = launch(snapshot, dataset, settings, in_command=True)
        drain(run.pk)
        baseline = Run.objects.get(pk=run.pk)
    # Try it and labelling need cases with outputs.
    answers_as_dataset(Run.objects.get(pk=run.pk))


def _store_target(name: str, url: str) -> StoredTarget:
    from rubrics_app.targets.changes import save_target

    paths = {"output": "$.output", "context": "$.context", "messages": "$.messages"}
    http = {"url": url, "body": {"messages": "{{messages}}"}, **paths}
    return save_target(None, {"name": name, "http": http}, {}, None)


def _move_targets(bot_url: str) -> None:
    """The bot has another port at each start."""
    from rubrics_app.targets.changes import with_changes

    for stored in StoredTarget.objects.filter(base_url__regex=BOT_URL):
        if stored.kind == "http" and not (stored.has_key or stored.api_key_env):
            data = stored.data
            data["http"]["url"] = bot_url + stored.base_url.rpartition("/")[2]
            with_changes(stored, data, {}).save()


def _rubric(filename: str) -> Rubric:
    return load_rubric((FILES / filename).read_bytes(), filename)
