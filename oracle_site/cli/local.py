"""Run in this process, with no server or broker. Import it only once the database is open."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.llm.endpoint import Endpoint, EndpointUnusable
from rubrics_app.engine.llm.requests import clean_parameters
from rubrics_app.engine.rubric.files import load_rubric
from rubrics_app.engine.rubric.model import Rubric
from rubrics_app.engine.stored_messages import stored_message
from rubrics_app.judges.keys import (
    ad_hoc_endpoint,
    find_judge,
    find_target,
    headers_for,
    key_for,
    target_key,
)
from rubrics_app.models import Snapshot
from rubrics_app.versions import find_snapshot
from runs_app.datasets.models import Dataset
from runs_app.execution.worker import drain
from runs_app.lifecycle import launch
from runs_app.lifecycle.resume import pause
from runs_app.models import Run, State
from runs_app.reports.formats import FORMATS, RunOutcome, outcome_of
from runs_app.results.baselines import find_run
from runs_app.webhooks.sending import begin_deliveries, wait_for_deliveries

from .input_files import file_named, target_file
from .options import reports_for_each, write_report
from .output import in_github, progress, say_how_to_resume, tell
from .run_request import RunRequest

if TYPE_CHECKING:
    from rubrics_app.engine.targets.model import Target

WAIT_SECONDS = 0.5


def run_each(request: RunRequest, reports: dict[str, str]) -> Iterator[RunOutcome]:
    """One run for each target. They share the cases, and all baselines are found first."""
    rubric = rubric_named(request.rubric)
    targets = [usable_target(target_file(each) or each) for each in request.targets]
    of_each = reports_for_each([each.name for each in targets], reports, request.inputs)
    runs = [
        settings_for(request, rubric, target=each, **request.telling_apart(each.name))
        for each in targets
    ] or [settings_for(request, rubric)]
    with cases_named(request.cases, request) as cases:
        snapshot, dataset = launch.store_inputs(rubric, cases, runs, request.options["publish"])
    if isinstance(cases, launch.CaseFile):
        for note in dataset.notes_for_a_run:
            click.echo(f"{cases.place}: {note}", err=True)
    for settings, own_reports in zip(runs, of_each, strict=True):
        run = launch.launch(snapshot, dataset, settings, in_command=True, is_checked=True)
        outcome = finish(run, own_reports)
        yield outcome
        if outcome["cause"] == stored_message("interrupted"):
            return


def usable_target(given: "Target | str") -> "Target":
    """Text is a stored target's name. A missing key is refused before the run."""
    target = find_target(given).target if isinstance(given, str) else given
    target_key(target)
    return target


def rubric_named(argument: str) -> Rubric | Snapshot:
    if given := file_named(argument):
        return load_rubric(given.rubric_source(), str(given.path))
    return find_snapshot(argument)


def settings_for(request: RunRequest, rubric: Rubric | Snapshot, **found: Any) -> launch.Settings:
    endpoints = _endpoints(request, launch.definition_of(rubric))
    if (second := request.options.get("second_opinion")) is not None:
        found["second_opinion"] = (
            _second_endpoint(request, second, endpoints[0]) if endpoints else None
        )
    return launch.settings_from(request.options, rubric, endpoints=endpoints, **found)


def _second_endpoint(request: RunRequest, name: str, first: Endpoint) -> Endpoint:
    """A second model shares the first one's address and key, but not its prices."""
    if request.model is None:
        endpoint = find_judge(name).endpoint
        _check_key(endpoint)
        limit = request.options["concurrency"] or endpoint.concurrency
        return endpoint.model_copy(update={"concurrency": limit})
    model = ad_hoc_endpoint(name, first.base_url, None).model
    own = {"name": model, "model": model, "input_price": None, "output_price": None}
    return first.model_copy(update=own)


def _check_key(endpoint: Endpoint) -> None:
    try:
        key_for(endpoint)
        headers_for(endpoint)
    except EndpointUnusable as error:
        raise InputError(str(error)) from None


def _endpoints(request: RunRequest, rubric: Rubric) -> list[Endpoint]:
    if not rubric.is_judged:
        for name in request.options["judges"]:
            find_judge(name)
        return []
    if request.model is None and not request.options["judges"]:
        raise InputError("This rubric has rules for a judge. Give --judge NAME or --model M.")
    return judges_of(request)


def judges_of(request: RunRequest) -> list[Endpoint]:
    endpoints = [find_judge(name).endpoint for name in request.options["judges"]]
    limits = {
        "concurrency": request.options["concurrency"],
        "timeout": request.timeout,
        "requests_per_minute": request.requests_per_minute,
    }
    changes = {name: value for name, value in limits.items() if value}
    if request.model is not None:
        endpoints = [
            ad_hoc_endpoint(request.model, request.base_url, request.api_key_env, request.headers)
        ]
        changes["parameters"] = clean_parameters(request.model_parameters())
        changes |= zip(("input_price", "output_price"), request.prices or (), strict=False)
    for endpoint in endpoints:
        _check_key(endpoint)
    return [endpoint.model_copy(update=changes) for endpoint in endpoints]


@contextmanager
def cases_named(
    argument: str, request: RunRequest
) -> Iterator[Dataset | launch.CaseFile | launch.AnswersOf]:
    if not (given := file_named(argument)):
        launch.check_not_sampled(request.options)
        yield launch.find_cases(argument)
        return
    with given.open() as file, progress("Reading cases") as show:
        yield launch.CaseFile.read_as(
            file,
            str(given.path),
            request.options,
            progress=lambda cases, share: show(cases, round(cases / (share or 1))),
        )


def finish(run: Run, reports: dict[str, str]) -> RunOutcome:
    click.echo(f"Run {run.pk} is under way.", err=True)
    click.get_current_context().call_on_close(wait_for_deliveries)
    try:
        run = _execute_until_interrupted(run)
    except Exception:
        say_how_to_resume(run.pk)
        raise
    return conclude(run, reports)


def _execute_until_interrupted(run: Run) -> Run:
    interrupted = threading.Event()

    def interrupt(number: int, _frame: object) -> None:
        interrupted.set()
        signal.signal(number, signal.SIG_DFL)  # A second one does not wait.

    before = {
        number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        with progress("Judging") as show:
            return execute(run, interrupted.is_set, lambda now: show(now.done, now.total))
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def execute(
    run: Run, should_stop: Callable[[], bool], on_progress: Callable[[Run], None] | None = None
) -> Run:
    while True:
        drain(run.pk, should_stop, on_progress)
        run = pause(run, stored_message("interrupted")) if should_stop() else find_run(str(run.pk))
        if run.state != State.RUNNING:
            begin_deliveries()  # There may be no worker.
            return run
        time.sleep(WAIT_SECONDS)  # Another process holds what is left.


def conclude(run: Run, reports: dict[str, str]) -> RunOutcome:
    for name, path in reports.items():
        write_report(path, FORMATS[name].write(run))
    return tell(outcome_of(run, annotated=in_github()), reports)
