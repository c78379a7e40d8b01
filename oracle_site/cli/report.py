import click

from .options import (
    check_paths,
    named_project,
    project_option,
    report_options,
    rubric_option,
    server_option,
)
from .output import close
from .startup import open_project


@click.command("report")
@click.argument("run")
@rubric_option
@project_option
@server_option
@report_options
def command(run: str, rubric: str | None, server: str | None, reports: dict[str, str]) -> None:
    """Give a run's reports and exit code, as they stand after review.

    RUN is a number, or KEY=VALUE for the latest run with that label, whatever its state. Nothing
    is judged.
    """
    check_paths(reports)
    if server is not None:
        from . import on_server
        from .remote import Server

        remote = Server(server)
        close(on_server.conclude(remote, remote.find_run(run, rubric)["id"], reports))
    open_project(named_project(), run=run)
    from runs_app.results.baselines import find_run

    from .local import conclude

    close(conclude(find_run(run, rubric), reports))
