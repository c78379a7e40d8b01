"""`evaluate` and `assert_passes` in the helper process, on `run`'s code. It needs Django loaded."""

import asyncio
import io
import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.functions import functions_from
from rubrics_app.engine.rubric import model as engine
from rubrics_app.engine.rubric.files import load_rubric, parse_rubric
from rubrics_app.engine.stored_messages import stored_message
from rubrics_app.engine.targets.answers import FIGURES, TargetFailed, answer_from
from rubrics_app.engine.turns import speaker_of
from rubrics_app.models import Rubric, Snapshot
from rubrics_app.projects import DEFAULT, clean_name, in_project
from rubrics_app.versions import find_snapshot, snapshot_of
from runs_app.datasets.models import Dataset
from runs_app.datasets.spreadsheets import column_title
from runs_app.execution.canaries import withdraw_beside_stored_misses
from runs_app.lifecycle import launch
from runs_app.lifecycle.one_case import judge_one_case
from runs_app.lifecycle.unstored import outside_history, using
from runs_app.models import Run
from runs_app.reports.formats import FORMATS
from runs_app.reports.terminal import summary
from runs_app.results.baselines import pinned_baseline
from runs_app.results.explanation import ExplainedResult

from .accounts.access import create_project
from .cli import local
from .cli.input_files import file_named, target_file
from .cli.options import PROJECT_VARIABLE, write_report
from .cli.run_request import RunRequest
from .python_keywords import CASES_FILE, KEYWORDS, check_keywords, in_python_words, request_from

if TYPE_CHECKING:
    from rubrics_app.engine.targets.model import Target

    from .python_helper import CallingProcess

QUIET_SECONDS = 2

# A test suite gives the same file again and again.
_loaded = lru_cache(maxsize=32)(load_rubric)


def result_of(given: dict[str, Any], caller: "CallingProcess", tidying: ExitStack) -> Any:
    """For an assertion, why it fails or None. For `evaluate`, all that a `Report` holds."""
    try:
        return _result_of(given, caller, tidying)
    except InputError as error:
        raise InputError(in_python_words(str(error))) from error


def _result_of(given: dict[str, Any], caller: "CallingProcess", tidying: ExitStack) -> Any:
    options, cases, stores = given["options"], given["cases"], given["store"]
    asserts = given["asserts"]
    if asserts and options.get("baseline") is not None:
        raise InputError(
            "An assertion fails on any failure, and its one case would lose all the others of a "
            "baseline. Give `baseline` to `evaluate`."
        )
    columns = {
        name: options.pop(name) for name in list(options) if asserts and name not in KEYWORDS
    }
    project = options.pop("project", None)
    project = (os.environ.get(PROJECT_VARIABLE) or DEFAULT) if project is None else str(project)
    request, reports = request_from(options)
    tidying.enter_context(in_project(clean_name(project)))
    if stores:
        create_project(project, None)
    rubric = _rubric(given["rubric"], caller, tidying)
    definition = launch.definition_of(rubric)
    target = _target(given["target"], asserts, caller, tidying)
    settings = local.settings_for(request, rubric, target=target, use_pin=False)
    if asserts:
        check_keywords(columns, definition, target, request)
        cases = [cases[0] | columns]
    elif not settings.baseline:
        settings = replace(settings, baseline=pinned_baseline(launch.current_name(rubric)))
    if isinstance(cases, str):
        cases = tidying.enter_context(local.cases_named(cases, request))
    else:
        lines = (json.dumps(_with_answer_read(case, definition)) + "\n" for case in cases)
        cases = _case_file("".join(lines).encode(), request)

    if asserts and not (stores or reports):
        run, results = judge_one_case(rubric, cases, settings, caller.has_left.is_set)
        return None if _passes(run) else _summary(run, results)
    if not stores:
        if isinstance(cases, launch.CaseFile):
            cases = cases.read_like_the_stored_one()
        source = cases.run if isinstance(cases, launch.AnswersOf) else cases
        stored = (each for each in (rubric, source) if isinstance(each, Snapshot | Dataset | Run))
        history = tidying.enter_context(outside_history(*stored, settings.baseline))
        if not isinstance(rubric, Snapshot):  # Unpublished, so it claims no version's number.
            rubric = snapshot_of(Rubric.objects.get_or_create(name=definition.name)[0], definition)
    run = launch.start(rubric, cases, settings, publish=request.options["publish"], in_command=True)
    if not stores:
        with using(history):
            withdraw_beside_stored_misses(run)
    run = local.execute(run, caller.has_left.is_set, _progress_for(caller))
    for name, path in reports.items():
        write_report(path, FORMATS[name].write(run))
    if asserts:
        return None if _passes(run) else _summary(run)
    return _report(run)


def _rubric(given: Any, caller: "CallingProcess", tidying: ExitStack) -> engine.Rubric | Snapshot:
    file = None if isinstance(given, dict) else file_named(given)
    if not (file or isinstance(given, dict)):  # A stored rubric is anyone's.
        return find_snapshot(given)
    find = partial(
        _function_check, caller, str(file.path.absolute().parent if file else Path.cwd())
    )
    tidying.enter_context(functions_from(find, lambda call, case, seconds: call(case, seconds)))
    return _loaded(file.rubric_source(), str(file.path)) if file else parse_rubric(given)


def _function_check(caller: "CallingProcess", folder: str, reference: str) -> Callable[..., Any]:
    """The caller runs it, and so only the caller can interrupt it."""
    caller.call(reference, folder).result()
    return lambda case, seconds: caller.call(reference, folder, case, seconds).result()


def _target(
    given: Any, is_one_case: bool, caller: "CallingProcess", tidying: ExitStack
) -> "Target | None":
    """A `python` target is run by the caller, where its project and its settings are."""
    if given is None:
        return None
    from rubrics_app.engine.targets.model import callable_target, parse_target

    if isinstance(given, dict):
        named = {"name": str(given.get("python", "target")).rpartition(":")[2]} | given
        here = {"folder": str(Path.cwd()), "may_read_variables": True}
        target = local.usable_target(parse_target(named).model_copy(update=here))
    else:
        target = local.usable_target(target_file(given) or given)
    if not (reference := target.python):
        return target

    async def answer(case: dict[str, Any]) -> Any:
        alone = is_one_case or target.concurrency == 1
        called = caller.call(reference, target.folder, case, target.timeout, alone)
        return await asyncio.wrap_future(called)

    standing_in = tidying.enter_context(callable_target(answer))
    return target.model_copy(update={"callable_id": standing_in.callable_id})


def _with_answer_read(case: Any, rubric: engine.Rubric) -> Any:
    """An `output` in the form that a target's function returns is read as a target's is."""
    given = case.get("output") if isinstance(case, dict) else None
    if not isinstance(given, dict) or speaker_of(given) or given.get("object") == "response":
        return case
    asked = [{"role": "user", "content": str(case["input"])}] if "input" in case else []
    try:
        answer = answer_from(given, asked)
        if answer.unread_call and rubric.tests_calls:
            raise TargetFailed(stored_message("target_unread_call", place=answer.unread_call))
    except TargetFailed as error:
        if given.keys().isdisjoint(("output", "tool_calls")):
            return case  # It is the output itself, as JSON.
        raise InputError(f"An `output` has the form of a target's answer. {error}") from error
    names = ("output", "context", "tool_calls", *FIGURES)
    parts = {name: value for name in names if (value := getattr(answer, name)) is not None}
    if answer.messages:  # The reader joins them to the input.
        parts["output"] = answer.messages
    return case | parts


def _case_file(lines: bytes, request: RunRequest) -> launch.CaseFile:
    """All lists share its name, so none takes over the options of another."""
    own = {"allows_blank": True, "read_like": None}
    return launch.CaseFile.read_as(io.BytesIO(lines), CASES_FILE, request.options, **own)


def _progress_for(caller: "CallingProcess") -> Callable[[Run], None]:
    due = time.monotonic() + QUIET_SECONDS

    def tell(run: Run) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + 1
            caller.send({"progress": f"Judging: {run.done:,} of {run.total:,} results"})

    return tell


def _passes(run: Run) -> bool:
    """Whatever share of failures its gate would bear, and without the baseline it may ask for."""
    tallies = run.tallies
    return (
        run.is_complete
        and run.gate != "BLOCK"
        and all(canary.state == "caught" for canary in run.canaries)
        and all(tally.passed + tally.skipped == run.size for tally in tallies)
        and any(tally.passed for tally in tallies)
    )


def _summary(run: Run, results: Sequence[ExplainedResult] = ()) -> str:
    text = click.unstyle(summary(run, results))
    return text if run.is_in_history else text.replace(f"run {run.pk}: ", "", 1)


def _report(run: Run) -> dict[str, Any]:
    from runs_app.reports.csv_report import report_table
    from runs_app.reports.html_report import html_fragment

    columns, rows = report_table(run)
    typed = [*run.dataset.reading.get("json_columns", []), *FIGURES]
    return {
        "run": run.pk if run.is_in_history else None,
        "gate": run.gate,
        "exit_code": run.exit_code,
        "summary": _summary(run),
        "json": b"".join(FORMATS["json"].write(run)).decode(),
        "html": html_fragment(run),
        "columns": columns,
        "json_columns": list(map(column_title, typed)),
        "rows": list(rows),
        "notes": list(map(in_python_words, run.given_dataset.notes_for_a_run)),
    }
