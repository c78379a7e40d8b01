import click

from rubrics_app.engine.errors import InputError

from .options import (
    check_paths,
    named_project,
    project_option,
    report_options,
    rubric_option,
    run_option,
    server_option,
)
from .output import close
from .startup import open_project


@click.command("resume")
@click.argument("run")
@rubric_option
@click.option("--target", metavar="FILE", help="With --server, the file that the run was given.")
@run_option("max_cost")
@project_option
@server_option
@report_options
def command(
    run: str,
    rubric: str | None,
    target: str | None,
    max_cost: float | None,
    server: str | None,
    reports: dict[str, str],
) -> None:
    """Finish a run's pending and undecided results."""
    check_paths(reports)
    if server is not None:
        from . import on_server
        from .remote import Server

        remote = Server(server)
        found = remote.find_run(run, rubric)
        if target is not None and (file := on_server.own_target(target)):
            close(on_server.answer_and_finish(remote, found, reports, file, target, max_cost))
        close(on_server.finish(remote, on_server.resume(remote, found, max_cost), reports))
    if target is not None:
        raise InputError("--target goes with --server. A local run knows its own.")
    open_project(named_project(), run=run)
    from runs_app.lifecycle.resume import resume
    from runs_app.results.baselines import find_run

    from .local import finish

    close(finish(resume(find_run(run, rubric), in_command=True, max_cost=max_cost), reports))
