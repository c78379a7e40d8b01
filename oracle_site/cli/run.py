from typing import Any

import click

from runs_app.datasets.limits import MAX_CASES, MAX_SEED

from .input_files import functions_beside
from .options import (
    check_paths,
    judge_options,
    named_project,
    project_option,
    report_options,
    run_options,
    server_option,
)
from .output import close
from .run_request import RunRequest
from .startup import open_project


@click.command("run")
@click.argument("rubric")
@click.argument("cases")
@click.option(
    "--target",
    "targets",
    multiple=True,
    metavar="FILE|NAME",
    help="Ask this application for the outputs; repeat it for one run each.",
)
@judge_options
@click.option("--encoding", default="", metavar="NAME", help="Of CASES, such as cp949.")
@click.option(
    "--column",
    multiple=True,
    metavar="FIELD=NAME",
    help="Read a field from this column.",
)
@click.option("--sheet", default="", metavar="NAME", help="The sheet of an xlsx file.")
@click.option(
    "--header-row", type=click.IntRange(1), metavar="N", help="The row that names the columns."
)
@click.option("--rows", default="", metavar="PATH", help="The list of cases in a JSON file.")
@click.option("--where", multiple=True, metavar="COLUMN=VALUE", help="Judge only such rows.")
@click.option(
    "--sample",
    type=click.IntRange(1, MAX_CASES),
    metavar="N",
    help="Judge N rows, drawn at random.",
)
@click.option(
    "--seed", type=click.IntRange(0, MAX_SEED), default=0, metavar="N", help="Of --sample."
)
@click.option("--written-by", default="", metavar="M", help="The model that wrote the outputs.")
@click.option("--label", "labels", multiple=True, metavar="KEY=VALUE", help="Label the run.")
@run_options
@click.option("--publish", is_flag=True, help="Make the rubric file the next version.")
@project_option
@server_option
@report_options
def command(reports: dict[str, str], **options: Any) -> None:
    """Judge CASES by RUBRIC, and gate on the result.

    Each is a file, - for standard input, or a stored name such as NAME or NAME@3. CASES may also
    be run:12, for the answers of that run. Exits with 0 for PASS or WARN, 1 for BLOCK, 2 for bad
    input, and 3 for INCONCLUSIVE or a run that could not finish.

    A pipe does not tell whether its writer died half-way, so use `set -o pipefail` with one.
    """
    request = RunRequest.of(**options)
    check_paths(reports, inputs=request.inputs)
    if request.server is not None:
        from . import on_server
        from .remote import Server

        close(*on_server.run_each(Server(request.server), request, reports))
    open_project(named_project(), create=True)
    from .local import run_each

    with functions_beside(request.rubric):
        close(*run_each(request, reports))
