"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

REPORT_HELP = {
    "json": "the JSON report",
}


def report_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Collects the paths in one `reports` parameter, by format."""

    def collect(context: click.Context, option: click.Parameter, path: str | None) -> None:
        reports = context.params.setdefault("reports", {})
        if path == "-" and "-" in reports.values():
            raise click.BadParameter("Only one report can go to standard output.")
        if path is not None:
            reports[option.name] = path

    for name, what in reversed(REPORT_HELP.items()):
        command = click.option(
            f"--{name}",
            type=click.Path(dir_okay=False, writable=True, allow_dash=True),
            callback=collect,
            expose_value=False,
            metavar="PATH",
            help=f"Write {what}; - is standard output.",
        )(command)
    return command


max_cost_option = click.option(
    "--max-cost", type=float, metavar="AMOUNT", help="Pause once the run has cost this much."
)
