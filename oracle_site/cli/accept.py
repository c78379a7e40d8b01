import click

from .options import named_project, project_option, rubric_option, server_option
from .startup import open_project


@click.command("accept")
@click.argument("run")
@click.option("--undo", is_flag=True, help="Take an acceptance back.")
@rubric_option
@project_option
@server_option
def command(run: str, undo: bool, rubric: str | None, server: str | None) -> None:
    """Accept a run as a baseline, though it fell short of its own.

    --baseline KEY=VALUE then no longer passes it over. Its own gate stays as it is. RUN is a
    number, or KEY=VALUE for the latest run with that label.
    """
    if server is None:
        number = _accept_here(run, rubric, undo)
    else:
        number = _accept_on_server(server, run, rubric, undo)
    click.echo(f"Run {number} is {'no longer ' if undo else ''}accepted as a baseline.")


def _accept_here(reference: str, rubric: str | None, undo: bool) -> int:
    open_project(named_project(), run=reference)
    from runs_app.results.baselines import accept, find_run, withdraw_acceptance

    run = find_run(reference, rubric)
    if undo:
        withdraw_acceptance(run)
    else:
        accept(run, None)
    return run.pk


def _accept_on_server(url: str, reference: str, rubric: str | None, undo: bool) -> int:
    from .remote import Server

    server = Server(url)
    number = server.find_run(reference, rubric)["id"]
    send = server.delete if undo else server.post
    send(f"runs/{number}/accept/")
    return number
