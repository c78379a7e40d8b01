"""Options that several commands share."""

from collections.abc import Callable, Mapping
from typing import Any

import click

from runs_app.reports.formats import FORMATS

Command = Callable[..., Any]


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

max_cost_option = click.option(
    "--max-cost", type=float, metavar="AMOUNT", help="Pause once the run has cost this much."
)

server_option = click.option(
    "--server", metavar="URL", help="Use this server, with the token in RUBRIC_ORACLE_TOKEN."
)
