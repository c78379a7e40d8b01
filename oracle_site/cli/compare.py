from collections.abc import Iterator
from functools import partial

import click

from rubrics_app.engine.errors import InputError

from .options import (
    check_paths,
    named_project,
    project_option,
    report_options_for,
    rubric_option,
    server_option,
    write_report,
)
from .startup import open_project


@click.command("compare")
@click.argument("baseline")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@rubric_option
@project_option
@server_option
@report_options_for(
    {
        "json": "the comparison as JSON",
        "junit": "JUnit XML in which a regression is a failure",
        "markdown": "Markdown for a pull request",
        "csv": "CSV with a row for each changed result",
    }
)
def command(
    baseline: str,
    runs: tuple[str, ...],
    rubric: str | None,
    server: str | None,
    reports: dict[str, str],
) -> None:
    """Show what regressed and what was fixed between two runs, or set up to eight side by side.

    Each is a number, or KEY=VALUE for the latest run with that label, whatever its state. The exit
    code is 0 whatever changed: the gate belongs to `run` and `report`.
    """
    check_paths(reports)
    if len(runs) > 1 and "junit" in reports:
        raise InputError("--junit holds one run against its baseline, so it takes two runs.")
    if server is None:
        summary = _compare_here(baseline, runs, rubric, reports)
    else:
        summary = _compare_on_server(server, baseline, runs, rubric, reports)
    click.echo(summary, nl=False, err="-" in reports.values())


def _compare_here(
    baseline: str, runs: tuple[str, ...], rubric: str | None, reports: dict[str, str]
) -> bytes:
    open_project(named_project(), run=runs[0])
    from django.conf import settings

    from runs_app.comparison import variant_reports
    from runs_app.comparison.pairs import compare
    from runs_app.comparison.reports import written
    from runs_app.comparison.variants import variants_named
    from runs_app.results.baselines import find_run

    write: partial[Iterator[bytes]]
    if len(runs) > 1:
        write = partial(variant_reports.written, variants_named([baseline, *runs], rubric))
    else:
        write = partial(written, compare(baseline, find_run(runs[0], rubric)))
    for name, path in reports.items():
        write_report(path, write(name, settings.PUBLIC_URL))
    return b"".join(write("text", settings.PUBLIC_URL))


def _compare_on_server(
    url: str, baseline: str, runs: tuple[str, ...], rubric: str | None, reports: dict[str, str]
) -> bytes:
    from .remote import Server

    server = Server(url)
    query: dict[str, object]
    if len(runs) > 1:
        endpoint, query = "runs/compare/", {"run": [baseline, *runs], "rubric": rubric or ""}
    else:
        endpoint = f"runs/{server.find_run(runs[0], rubric)['id']}/compare/"
        query = {"baseline": baseline}
    for name, path in reports.items():
        server.download(endpoint, path, format=name, **query)
    return server.read(endpoint, format="text", **query)
