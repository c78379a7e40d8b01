"""Run in this process, with no server or broker. Import it only once the database is open."""

import gc
import signal
import sys
import threading
import time
from typing import NoReturn

import click

from rubrics_app.engine.endpoint import Endpoint, EndpointUnusable
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.rubric import Rubric
from rubrics_app.engine.rubric_file import MAX_FILE_BYTES, load_rubric
from rubrics_app.judges.keys import ad_hoc_endpoint, find_judge, key_for
from rubrics_app.models import Snapshot
from rubrics_app.versions import find_snapshot, store
from runs_app.baselines import find_run
from runs_app.control import pause
from runs_app.datasets.cases import find_dataset
from runs_app.datasets.importing import import_cases
from runs_app.datasets.models import Dataset
from runs_app.datasets.reading.columns import parse_choices
from runs_app.execution.draining import drain
from runs_app.launching import Settings, check_cases, check_settings, launch
from runs_app.models import Run, State
from runs_app.reports.json_report import json_report
from runs_app.reports.summary import summary

from .progress import progress
from .report_files import write_report
from .run_request import RunRequest, file_named

WAIT_SECONDS = 0.5


def start(request: RunRequest) -> Run:
    """Everything that can be refused is refused before anything is stored."""
    definition, snapshot = _rubric(request.rubric)
    settings = Settings(
        endpoints=_endpoints(request, definition),
        name=request.name,
        labels=request.all_labels(),
        repeats=request.repeats,
        combined=request.combined,
        use_cache=not request.no_cache,
        fail_fast=request.fail_fast,
        max_cost=request.max_cost,
        baseline=find_run(request.baseline, definition.name) if request.baseline else None,
    )
    check_settings(definition, settings)
    dataset = _dataset(request, definition)
    snapshot = snapshot or store(definition, publish=request.publish)
    return launch(snapshot, dataset, settings, in_command=True)


def _rubric(argument: str) -> tuple[Rubric, Snapshot | None]:
    if path := file_named(argument):
        with path.open("rb") as file:
            return load_rubric(file.read(MAX_FILE_BYTES + 1), argument), None
    snapshot = find_snapshot(argument)
    return snapshot.definition, snapshot


def _endpoints(request: RunRequest, rubric: Rubric) -> list[Endpoint]:
    if not rubric.is_judged:
        return []
    changes: dict[str, object] = {"concurrency": request.concurrency} if request.concurrency else {}
    if request.model is not None:
        endpoints = [ad_hoc_endpoint(request.model, request.base_url, request.api_key_env)]
        changes |= zip(("input_price", "output_price"), request.prices or (), strict=False)
    elif not (endpoints := [find_judge(name).endpoint for name in request.judges]):
        raise InputError("This rubric has rules for a judge. Give --judge NAME or --model M.")
    for endpoint in endpoints:
        try:
            key_for(endpoint)
        except EndpointUnusable as error:
            raise InputError(str(error)) from None
    return [endpoint.model_copy(update=changes) for endpoint in endpoints]


def _dataset(request: RunRequest, rubric: Rubric) -> Dataset:
    if not (path := file_named(request.cases)):
        return find_dataset(request.cases)
    with path.open("rb") as file, progress("Reading cases") as show:
        try:
            return import_cases(
                file,
                filename=path.name,
                name=path.stem,
                encoding=request.encoding,
                columns=parse_choices(list(request.columns)),
                model=request.written_by,
                sheet=request.sheet,
                check=lambda dataset: check_cases(rubric, dataset),
                progress=lambda cases, share: show(cases, round(cases / (share or 1))),
            )
        except InputError as error:
            raise InputError(f"{request.cases}: {error}") from error


def finish(run: Run, reports: dict[str, str]) -> NoReturn:
    click.echo(f"Run {run.pk}: {run.total:,} results to reach", err=True)
    conclude(_execute(run), reports)


def _execute(run: Run) -> Run:
    interrupted = threading.Event()

    def interrupt(number: int, _frame: object) -> None:
        interrupted.set()
        signal.signal(number, signal.SIG_DFL)  # A second one does not wait.

    before = {
        number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)
    }
    gc.freeze()  # Start-up's objects would otherwise be walked again on every full collection.
    try:
        with progress("Judging") as show:
            while True:
                drain(run.pk, interrupted.is_set, lambda now: show(now.done, now.total))
                if interrupted.is_set():
                    return pause(run, "It was interrupted.")
                if (run := find_run(str(run.pk))).state != State.RUNNING:
                    return run
                time.sleep(WAIT_SECONDS)  # Another process holds what is left.
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def conclude(run: Run, reports: dict[str, str]) -> NoReturn:
    for path in reports.values():
        write_report(path, json_report(run))
    click.echo(summary(run), err="-" in reports.values())
    if not run.is_complete:
        click.echo(f"Run {run.pk} did not finish. {run.cause}".strip(), err=True)
        click.echo(f"To go on: rubric-oracle resume {run.pk}", err=True)
    sys.exit(run.exit_code)
