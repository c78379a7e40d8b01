"""Options that several commands share, and the report files that they name."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import click

from rubrics_app.engine.errors import InputError
from runs_app.lifecycle.options import OPTIONS
from runs_app.reports.formats import FORMATS

Command = Callable[..., Any]
PROJECT_VARIABLE = "RUBRIC_ORACLE_PROJECT"


def check_paths(reports: dict[str, str], inputs: Sequence[str] = ()) -> None:
    taken = {os.path.realpath(name) for name in inputs if os.path.isfile(name)}  # noqa: PTH113
    for name, given in reports.items():
        if given == "-":
            continue
        if not given or given.endswith(("/", os.sep)):
            raise InputError(f"--{name} needs the name of a file, not “{given}”.")
        if (real := os.path.realpath(given)) in taken:
            raise InputError(f"--{name} {given} would overwrite an input or another report.")
        try:
            _try_to_create(Path(given).absolute())
        except OSError as error:
            raise InputError(f"--{name} {given} cannot be written: {error.strerror}.") from error
        taken.add(real)


def reports_for_each(
    targets: Sequence[str], reports: dict[str, str], inputs: Sequence[str]
) -> list[dict[str, str]]:
    """With several targets, `report.json` becomes `report.NAME.json` for each."""
    if len(targets) < 2:
        return [reports]
    names = [re.sub(r"[^\w.-]+", "-", name) for name in targets]
    if len({name.casefold() for name in names}) < len(names):
        raise InputError(f"Each target needs its own name, and these have: {', '.join(names)}.")
    if "-" in reports.values():
        raise InputError("With several targets, a report cannot go to standard output.")
    of_each = [
        {kind: str(Path(at).with_stem(f"{Path(at).stem}.{name}")) for kind, at in reports.items()}
        for name in names
    ]
    for own in of_each:
        check_paths(own, inputs)
    return of_each


def _try_to_create(path: Path) -> None:
    """Permissions alone would miss a read-only disk. Click has checked a file that exists."""
    if not path.exists():
        folder = next(parent for parent in path.parents if parent.exists())
        TemporaryFile(dir=folder).close()


def write_report(path: str, chunks: Iterable[bytes]) -> None:
    if path != "-":
        Path(path).parent.mkdir(parents=True, exist_ok=True)
    with click.open_file(path, "wb") as file:
        file.writelines(chunks)
        file.flush()


def report_options_for(descriptions: Mapping[str, str]) -> Callable[[Command], Command]:
    """An option for each format. Their paths arrive in one `reports` parameter, by format."""

    def decorate(command: Command) -> Command:
        for name in reversed(list(descriptions)):
            command = click.option(
                f"--{name}",
                type=click.Path(dir_okay=False, writable=True, allow_dash=True),
                callback=_collect,
                expose_value=False,
                metavar="PATH",
                help=f"Write {descriptions[name]}; - is standard output.",
            )(command)
        return command

    return decorate


def _collect(context: click.Context, option: click.Parameter, path: str | None) -> None:
    reports = context.params.setdefault("reports", {})
    path = "-" if path == "/dev/stdout" else path
    if path == "-" and "-" in reports.values():
        raise click.BadParameter("Only one report can go to standard output.")
    if path is not None:
        reports[option.name] = path


report_options = report_options_for({name: each.description for name, each in FORMATS.items()})


def run_option(name: str) -> Callable[[Command], Command]:
    option = OPTIONS[name]
    flag = option.flag or f"--{name.replace('_', '-')}"
    if option.kind is bool:
        kind: dict[str, Any] = {"is_flag": True, "flag_value": not option.default}
    else:
        kind = {"type": option.kind, "metavar": option.metavar}
    return click.option(flag, name, default=option.default, help=option.help, **kind)


def run_options(command: Command) -> Command:
    for name in reversed(OPTIONS):
        command = run_option(name)(command)
    return command


rubric_option = click.option(
    "--rubric", metavar="NAME", help="Look for a label only among this rubric's runs."
)

server_option = click.option(
    "--server", metavar="URL", help="Use this server, with the token in RUBRIC_ORACLE_TOKEN."
)

_JUDGE_OPTIONS = [
    click.option(
        "--judge",
        "judges",
        multiple=True,
        metavar="NAME",
        help="A stored judge; in a run, repeat it for a panel.",
    ),
    click.option("--model", metavar="M", help="Or a model, at OPENAI_BASE_URL unless --base-url."),
    click.option("--base-url", metavar="URL", help="The endpoint of --model."),
    click.option("--api-key-env", metavar="VAR", help="The variable that holds its key."),
    click.option(
        "--header",
        "headers",
        multiple=True,
        metavar="NAME:VALUE",
        help="Add a header to its requests; a value of $VAR is read from that variable.",
    ),
    click.option(
        "--parameter",
        "parameters",
        multiple=True,
        metavar="KEY=VALUE",
        help="Add JSON or text to its requests, as in max_tokens=512.",
    ),
    click.option(
        "--prices",
        type=(float, float),
        metavar="IN OUT",
        help="Its prices for a million tokens.",
    ),
    click.option(
        "--timeout",
        type=click.IntRange(1, 3600),
        metavar="SECONDS",
        help="Its time limit for one call, 300 by default.",
    ),
    click.option(
        "--requests-per-minute", type=click.IntRange(1, 10**7), metavar="N", help="Its rate limit."
    ),
    click.option(
        "--concurrency",
        type=click.IntRange(1, 1024),
        metavar="N",
        help="Calls in flight for each judge.",
    ),
]


def judge_options(command: Command) -> Command:
    for option in reversed(_JUDGE_OPTIONS):
        command = option(command)
    return command


def _note_project(context: click.Context, _option: click.Parameter, name: str | None) -> None:
    if name is not None and not name.strip():  # As from a variable that is not set.
        raise click.BadParameter("It is empty. Give a project's name.")
    context.meta["project"] = name


project_option = click.option(
    "--project",
    metavar="NAME",
    envvar=PROJECT_VARIABLE,
    callback=_note_project,
    expose_value=False,
    help=f"Work in this project, in place of {PROJECT_VARIABLE} or default.",
)


def named_project() -> str | None:
    context = click.get_current_context(silent=True)
    return context.meta.get("project") if context else None
