"""Labelling, draft tests, a target's run, webhooks and people, on top of the data of `pages`."""

import json
import random
import sys
import tempfile
from argparse import Namespace
from functools import partial
from itertools import count
from pathlib import Path

import httpx2

from . import inputs
from .folders import copy_of
from .harness import oracle, scripted_judge
from .history import CASES, SMALL_RUNS
from .site import report_time, serving

LABELLED, THEMES = 5_000, 12
PEOPLE, PROJECTS = 2_000, 50
DELIVERIES = 100_000
ANSWERED = SMALL_RUNS + 4
PATHS = f"""
    /datasets/2/label/ /datasets/2/label/?show=second /datasets/2/label/?show=disputed
    /datasets/2/themes/ /datasets/2/themes/1/ /runs/2/trust/ /runs/2/disagreements/accuracy/
    /runs/2/improve/accuracy/ /runs/drafts/1/ /runs/drafts/1/gate/?metric=accuracy
    /api/v1/datasets/2/labels/ /api/v1/datasets/2/themes/ /api/v1/runs/2/trust/
    /api/v1/runs/2/disagreements/accuracy/
    /api/v1/rubrics/1/draft/gate-advice/?metric=privacy&runs=1&runs=2
    /runs/{ANSWERED}/ /runs/{ANSWERED}/?status=FAIL /runs/{ANSWERED}/?q=nowhere
    /runs/{ANSWERED}/cases/50000/ /review/?run={ANSWERED} /runs/trend/2/
    /api/v1/runs/{ANSWERED}/ /api/v1/runs/{ANSWERED}/results/
    /webhooks/ /webhooks/1/ /webhooks/1/?page=1000 /api/v1/deliveries/?webhook=1
    /accounts/people/ /accounts/projects/ /api/v1/projects/ /activity/ /activity/?kind=people
""".split()


def main(folder: Path, options: Namespace) -> None:
    with (
        copy_of("features", folder, options) as home,
        serving(home) as site,
        scripted_judge() as judge,
    ):
        client = site.client()
        for path in PATHS:
            report_time(path, partial(client.get, path))
        _labelling(client)
        stored = {"name": "judge", "base_url": judge.url, "model": "scripted"}
        asked = {"judge": client.post("/api/v1/judges/", json=stored).json()["id"], "dataset": 2}
        start = partial(client.post, "/api/v1/rubrics/1/draft/test/", json=asked)
        report_time("start a draft test", start, 1)
        report_time("start it again", start, 1)


def _labelling(client: httpx2.Client) -> None:
    positions = count(50_000)

    def label() -> httpx2.Response:
        form = {"item": next(positions), "seen": 0, "action": "bad", "theme": "Theme 0"}
        return client.post("/datasets/2/label/", data=form, headers={"HX-Target": "desk"})

    report_time("a label and the next case", label)
    address = "/api/v1/runs/2/disagreements/accuracy/"
    cases = iter(client.get(address).json()["results"])
    report_time("correct a label", lambda: client.post(address, json={"case": next(cases)["case"]}))


def fill(home: Path, folder: Path) -> None:
    from oracle_site.cli.startup import open_database

    open_database()
    _add_people()
    _add_labels()
    _add_deliveries()
    _ask_a_target(home, folder)


def _add_people() -> None:
    from django.contrib.auth.models import User

    from oracle_site.accounts.models import AccountChange, Membership, Role
    from rubrics_app.projects import DEFAULT, Project

    teams = Project.objects.bulk_create(Project(name=f"team-{n}") for n in range(1, PROJECTS))
    people = User.objects.bulk_create(User(username=f"person-{n}") for n in range(PEOPLE))
    Membership.objects.bulk_create(
        Membership(user=person, project_id=project, role=Role.REVIEWER)
        for person in people
        for project in (DEFAULT, teams[person.pk % len(teams)].name)
    )
    AccountChange.objects.bulk_create(
        AccountChange(action=action, person=person.username, author=person)
        for person in people
        for action in AccountChange.Action.values[:5]
    )


def _add_labels() -> None:
    """A second person labels a fifth of the cases again, and one in ten of those otherwise."""
    from django.contrib.auth.models import User

    from runs_app.datasets.case_labels import CaseLabel, Theme, ThemeRule
    from runs_app.datasets.models import Dataset

    dataset, chance = Dataset.objects.get(pk=2), random.Random(0)
    themes = [
        Theme.objects.create(dataset_name=dataset.name, name=f"Theme {n}") for n in range(THEMES)
    ]
    ThemeRule.objects.create(theme=themes[0], rubric_id=1, metric="accuracy", rule="rule-0")
    first, second = User.objects.order_by("pk")[:2]
    labels = []
    texts = dataset.cases.order_by("position").values_list("text", flat=True)[:LABELLED]
    for number, text in enumerate(texts):
        is_good = chance.random() < 0.7
        opinions = {first: is_good} | ({} if number % 5 else {second: is_good != (not number % 50)})
        labels += [
            CaseLabel(text=text, author=who, is_good=True)
            if likes
            else CaseLabel(text=text, author=who, is_good=False, theme=chance.choice(themes))
            for who, likes in opinions.items()
        ]
    CaseLabel.objects.bulk_create(labels)


def _add_deliveries() -> None:
    """All are settled and the webhook is off, so nothing is sent."""
    from runs_app.models import Delivery, Run, State, Webhook
    from runs_app.results.events import queue_deliveries

    Webhook.objects.create(name="Alerts", events=["run.ended"])
    run = Run.objects.get(pk=2)
    queue_deliveries(run, State.RUNNING, run.gate)
    Webhook.objects.update(is_active=False)
    Delivery.objects.update(state=Delivery.State.DELIVERED, due=None, status=200)
    [settled] = Delivery.objects.values("webhook_id", "event", "facts", "state", "due", "status")
    Delivery.objects.bulk_create(
        Delivery(run_id=number % SMALL_RUNS + 1, **settled) for number in range(1, DELIVERIES)
    )


def _ask_a_target(home: Path, folder: Path) -> None:
    rubric = inputs.write_rubric(folder / "Bot.json", inputs.CHECKED)
    questions, target = folder / "questions.jsonl", folder / "target.json"
    asked = (f"{'Any guarantee on' if n % 7 == 0 else 'Where is'} order {n}?" for n in range(CASES))
    questions.write_text("".join(json.dumps({"input": each}) + "\n" for each in asked))
    with scripted_judge() as judge:
        http = {"url": f"http://127.0.0.1:{judge.port}/bot", "output": "$.answer"}
        target.write_text(json.dumps({"name": "bot", "http": http, "concurrency": 256}))
        oracle(home, "run", rubric, questions, "--target", target)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        fill(Path(sys.argv[1]), Path(scratch))
