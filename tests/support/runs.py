"""Runs made in the test's own process, through the importer, the launcher and the executor."""

import io
import json

from rubrics_app.engine.rubric.files import load_rubric
from rubrics_app.versions import store
from runs_app.datasets.importing import import_cases
from runs_app.execution.suggestions import claim_waiting
from runs_app.execution.worker import drain
from runs_app.lifecycle.launch import Settings, launch
from runs_app.models import Run
from runs_app.reports.json_report import json_report
from runs_app.tasks import make_suggestion


def jsonl(cases):
    return "".join(json.dumps(case) + "\n" for case in cases)


def make_dataset(cases, name="cases"):
    return import_cases(io.BytesIO(jsonl(cases).encode()), filename="cases.jsonl", name=name)


def launch_run(rubric, cases, judge=None, **settings):
    """`rubric` is YAML or data. `judge` is the fake judge; give `endpoints` for anything else."""
    definition = load_rubric(rubric if isinstance(rubric, str) else json.dumps(rubric))
    settings.setdefault("endpoints", [judge.endpoint()] if judge else [])
    return launch(store(definition), make_dataset(cases), Settings(**settings))


def make_run(rubric, cases, judge=None, **settings):
    return drained(launch_run(rubric, cases, judge, **settings))


def drained(run):
    drain()
    return fresh(run)


def make_waiting_suggestions():
    for suggestion in claim_waiting():
        make_suggestion(suggestion)


def fresh(run):
    return Run.objects.get(pk=run.pk)


def report_of(run):
    return json.loads(b"".join(json_report(fresh(run))))
