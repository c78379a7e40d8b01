"""`evaluate` and `assert_passes` in the helper process, on `run`'s code. It needs Django loaded."""

import asyncio
import io
import json
import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from difflib import get_close_matches
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rubrics_app.engine.case import TARGET_ERROR, squash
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
from runs_app.datasets.reading.columns import CHOSEN_ONLY, FIELDS, claim, parse_choices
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
from .cli.options import PROJECT_VARIABLE, check_paths, write_report
from .cli.run import command
from .cli.run_request import RunRequest

if TYPE_CHECKING:
    from rubrics_app.engine.targets.model import Target

    from .python_helper import CallingProcess

# Each spelling of a keyword: the command's flag, as in `judge`, and its name, as in `judges`.
KEYWORDS = {
    spelling: option
    for option in command.params
    if isinstance(option, click.Option) and option.name not in ("server", "targets")
    for spelling in (option.opts[0].lstrip("-").replace("-", "_"), option.name)
    if spelling
}
KEYWORDS["columns"] = KEYWORDS["column"]
CASES_FILE = "python.jsonl"
QUIET_SECONDS = 2
USUAL_COLUMNS = (*FIELDS, *CHOSEN_ONLY, *FIGURES, TARGET_ERROR)

# A test suite gives the same file again and again.
_loaded = lru_cache(maxsize=32)(load_rubric)


def result_of(given: dict[str, Any], caller: "CallingProcess", tidying: ExitStack) -> Any:
    """For an assertion, why it fails or None. For `evaluate`, all that a `Report` holds."""
    try:
        return _result_of(given, caller, tidying)
    except InputError as error:
        raise InputError(_in_python_words(str(error))) from error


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
    request, reports = _request(options)
    tidying.enter_context(in_project(clean_name(project)))
    if stores:
        create_project(project, None)
    rubric = _rubric(given["rubric"], caller, tidying)
    definition = launch.definition_of(rubric)
    target = _target(given["target"], asserts, caller, tidying)
    settings = local.settings_for(request, rubric, target=target, use_pin=False)
    if asserts:
        _check_keywords(columns, definition, target, request)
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


def _request(options: Mapping[str, Any]) -> tuple[RunRequest, dict[str, str]]:
    """The keywords are spelt out as the command's options, which then checks them."""
    words = [word for keyword, value in options.items() for word in _words(keyword, value)]
    given = dict(_parsed(tuple(words)))
    reports = given.pop("reports")
    if "-" in reports.values():
        raise InputError("Give a report a file's name, or use the Report that comes back.")
    check_paths(reports)
    return RunRequest.of(**given), reports


@cache
def _parsed(words: tuple[str, ...]) -> dict[str, Any]:
    try:
        return command.make_context("run", ["RUBRIC", "CASES", *words]).params
    except click.ClickException as error:
        raise InputError(error.format_message()) from None


def _words(keyword: str, value: Any) -> list[str]:
    if not (option := KEYWORDS.get(keyword)):
        advice = _suggestion(keyword, list(KEYWORDS)) or "They are those of `rubric-oracle run`."
        raise InputError(f"There is no option “{keyword}”. {advice}")
    flag = option.opts[0]
    if value is None:
        return []
    if option.is_flag:
        if not isinstance(value, bool):
            raise InputError(f"`{keyword}` is True or False.")
        return [flag] if value == (option.flag_value if keyword == option.name else True) else []
    if isinstance(value, dict):
        spell: Callable[[Any], str] = json.dumps if option.name == "parameters" else str
        value = [f"{key}={spell(each)}" for key, each in value.items()]
    if not isinstance(value, list):
        return [f"{flag}={value}"]
    return [f"{flag}={each}" for each in value] if option.multiple else [flag, *map(str, value)]


def _suggestion(keyword: str, names: list[str]) -> str:
    close = get_close_matches(keyword, names, n=1, cutoff=0.8)
    return f"Did you mean “{close[0]}”?" if close else ""


def _check_keywords(
    columns: Mapping[str, Any], rubric: engine.Rubric, target: "Target | None", request: RunRequest
) -> None:
    """A column that nothing reads is a slip, and the rule that lacks it may then pass."""
    chosen = parse_choices(request.options["column"]).values()
    read = [*USUAL_COLUMNS, *(path.partition(".")[0] for path in chosen)]
    read += [name for metric in rubric.metrics for name in metric.columns_read]
    read += target.columns_needed if target else []
    checks = (rule.check for metric in rubric.metrics for rule in metric.rules if rule.check)
    may_read_any = (target and target.is_local) or any(c.check == "function" for c in checks)
    for keyword in columns:
        if claim(keyword) or squash(keyword) in map(squash, read):
            continue
        if (advice := _suggestion(keyword, [*read, *KEYWORDS])) or not may_read_any:
            raise InputError(
                f"“{keyword}” is neither an option nor a column that the rubric reads. "
                + (advice and f"{advice} ")
                + f'To keep it, give it in the case: assert_passes(rubric, {{"{keyword}": ...}}).'
            )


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
        "notes": list(map(_in_python_words, run.given_dataset.notes_for_a_run)),
    }


def _in_python_words(message: str) -> str:
    """The command's messages name its options, and the file that the cases were written to."""

    def keyword(found: re.Match[str]) -> str:
        name = found[1].replace("-", "_")
        if name not in (*KEYWORDS, "target"):
            return found[0]
        return f"{name}={found[2]}" if found[2] else f"`{name}`"

    message = re.sub(
        rf"^{re.escape(CASES_FILE)}: (Line (?=\d))?", lambda f: "Case " if f[1] else "", message
    )
    message = re.sub(r"--column (\w+)=([A-Z.]*[A-Z])?", r'columns={"\1": "\2"}', message)
    message = re.sub(r"(?<![\w-])--([a-z][a-z-]+)(?: ([A-Z]+)\b)?", keyword, message)
    return message.replace(" on the command line", "")
