"""`run`, `resume` and `report` with --server, where the server's workers do the judging."""

import json
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from time import monotonic, sleep
from typing import IO, TYPE_CHECKING, Any

import click
import httpx2

from rubrics_app.engine.errors import InputError
from runs_app.datasets.naming import name_from_file
from runs_app.reports.formats import RunOutcome

from . import Unfinished
from .input_files import InputFile, file_named, target_file
from .options import reports_for_each
from .output import in_github, progress, say_how_to_resume, tell
from .remote import Server
from .run_request import RunRequest

if TYPE_CHECKING:
    from rubrics_app.engine.targets.model import Target

# The answer comes once the cases are imported.
IMPORT_TIMEOUT = httpx2.Timeout(1800, connect=10)
SHORTEST_POLL_SECONDS = 0.1
LONGEST_POLL_SECONDS = 2.0
NO_WORKER_SECONDS = 8.0
GIVE_UP_SECONDS = 60.0
START_A_WORKER = "Start `rubric-oracle worker` on the server."

RunData = dict[str, Any]


def run_each(server: Server, request: RunRequest, reports: dict[str, str]) -> Iterator[RunOutcome]:
    """One run for each target. All are accepted before a file's target is asked anything."""
    rubric = _rubric(request.rubric)
    files = [own_target(each) for each in request.targets]
    names = [file.name if file else each for file, each in zip(files, request.targets, strict=True)]
    of_each = reports_for_each(names, reports, request.inputs)
    if not names:
        yield finish(server, _start(server, request, rubric, {}), reports)
        return
    runs: list[RunData] = []
    try:
        for name, file in zip(names, files, strict=True):
            own = {"target": name, **request.telling_apart(name)}
            if file:
                own |= {"target": file.as_data(), "caller_answers": True}
            runs.append(_start(server, request, rubric, own, like=runs[0] if runs else None))
    except InputError:
        for run in runs:
            server.post(f"runs/{run['id']}/cancel/")
        raise
    for run, file, argument, own_reports in zip(runs, files, request.targets, of_each, strict=True):
        if file:
            yield answer_and_finish(server, run, own_reports, file, argument)
        else:
            yield finish(server, run, own_reports)


def _rubric(argument: str) -> str | tuple[str, bytes]:
    """A stored name, or a file's name and content."""
    from rubrics_app.engine.rubric.files import load_rubric

    if not (given := file_named(argument)):
        return argument
    source = given.rubric_source()
    load_rubric(source, str(given.path))  # A mistake shows before the cases are sent.
    return given.path.name, source


def own_target(argument: str) -> "Target | None":
    """None for a stored one, which the server asks."""
    from .answering import own_key

    if target := target_file(argument):
        own_key(target)
    return target


def _start(
    server: Server,
    request: RunRequest,
    rubric: str | tuple[str, bytes],
    own: dict[str, Any],
    like: RunData | None = None,
) -> RunData:
    """One request holds the rubric, the cases and the settings, so a refusal stores nothing."""
    options = request.options | own
    if like:  # Its cases are chosen already, and by now a label might find that run itself.
        options |= {"where": None, "sample": None, "seed": None, "baseline_before": like["id"]}
    fields = {name: value for name, value in options.items() if value not in (None, "")}
    fields["labels"] = json.dumps(fields["labels"])
    files: dict[str, tuple[str, bytes | IO[bytes]]] = {}
    if isinstance(fields.get("target"), dict):
        files["target"] = ("target.json", json.dumps(fields.pop("target")).encode())
    with ExitStack() as closing:
        if isinstance(rubric, str):
            fields["rubric"] = rubric
        else:
            files["rubric"] = rubric
        if given := None if like else file_named(request.cases):
            files["dataset"] = (given.path.name, closing.enter_context(_rereadable(given)))
            fields["dataset_name"] = name_from_file(given.path.name)
        else:
            fields["dataset"] = (
                "{name}@{version}".format(**like["dataset"]) if like else request.cases
            )
        server.get("")  # A wrong address or token shows before any upload.
        once = {"Idempotency-Key": uuid.uuid4().hex}
        run = server.post("runs/", data=fields, files=files, headers=once, timeout=IMPORT_TIMEOUT)
    if given:
        for note in server.get(f"datasets/{run['dataset']['id']}/")["notes_for_a_run"]:
            click.echo(f"{given.path}: {note}", err=True)
    return run


@contextmanager
def _rereadable(given: InputFile) -> Iterator[IO[bytes]]:
    """A pipe has no length, and could not be sent a second time."""
    with given.open() as file, tempfile.TemporaryFile() as copy:
        if not file.seekable():
            shutil.copyfileobj(file, copy)
            copy.flush()
        yield file if file.seekable() else copy


def answer_and_finish(
    server: Server,
    run: RunData,
    reports: dict[str, str],
    target: "Target",
    argument: str,
    max_cost: float | None = None,
) -> RunOutcome:
    """The run is paused while this machine asks its target."""
    from .answering import send_answers

    options = ["--server", server.url, "--target", argument]
    click.echo(f"Run {run['id']} is asking its target from this machine.", err=True)
    try:
        is_answered = send_answers(server, run, target)
    except (Unfinished, KeyboardInterrupt):
        say_how_to_resume(run["id"], options)
        raise
    if not is_answered:
        return conclude(server, run["id"], reports, options)
    return finish(server, resume(server, run, max_cost), reports)


def resume(server: Server, run: RunData, max_cost: float | None) -> RunData:
    budget = {} if max_cost is None else {"max_cost": max_cost}
    return server.post(f"runs/{run['id']}/resume/", data=budget)


def finish(server: Server, run: RunData, reports: dict[str, str]) -> RunOutcome:
    link = f"{server.url}/runs/{run['id']}/"
    click.echo(f"Run {run['id']} is under way at {link}", err=True)
    try:
        _follow(server, run["id"])
    except (Unfinished, KeyboardInterrupt):
        click.echo("The run goes on without this command.", err=True)
        say_how_to_resume(run["id"], ["--server", server.url])
        raise
    return conclude(server, run["id"], reports)


def _follow(server: Server, run_id: int) -> None:
    """Only the pauses count as time without a worker, so that a server's restart does not."""
    started = monotonic()
    idle, told, done = 0.0, False, 0
    with progress("Judging") as show:
        while (now := server.get(f"runs/{run_id}/progress/"))["state"] == "running":
            show(now["done"], now["total"])
            if now["worker_live"] or now["done"] > done:
                idle, told, done = 0.0, False, now["done"]
            elif idle >= GIVE_UP_SECONDS:
                raise Unfinished(f"No worker came in {GIVE_UP_SECONDS:g} seconds. {START_A_WORKER}")
            elif not told and idle >= NO_WORKER_SECONDS:
                told = True
                click.echo(f"No worker has taken this run. {START_A_WORKER}", err=True)
            pause = min(LONGEST_POLL_SECONDS, SHORTEST_POLL_SECONDS + (monotonic() - started) / 20)
            sleep(pause)
            idle += pause


def conclude(
    server: Server, run_id: int, reports: dict[str, str], options: Sequence[str] = ()
) -> RunOutcome:
    # Read first, so that a run which ends meanwhile cannot exit 0 beside a half-done report.
    outcome = server.get(f"runs/{run_id}/outcome/", annotations=in_github())
    for name, path in reports.items():
        server.download(f"runs/{run_id}/report/", path, format=name)
    outcome["summary"] += f"\n\n{server.url}/runs/{run_id}/"
    target = ["--target", "FILE"] if outcome.get("needs_target_file") else []
    return tell(outcome, reports, options or ["--server", server.url, *target])
