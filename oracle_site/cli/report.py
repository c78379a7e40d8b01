import click

from .options import report_options, server_option
from .report_files import check_paths
from .startup import open_database


@click.command("report")
@click.argument("run")
@server_option
@report_options
def command(run: str, server: str | None, reports: dict[str, str]) -> None:
    """Give a run's reports and exit code, as they stand after review.

    RUN is a number, or KEY=VALUE for the latest finished run with that label. Nothing is judged.
    """
    check_paths(reports)
    if server is not None:
        from . import on_server
        from .remote import Server

        remote = Server(server)
        on_server.conclude(remote, remote.find_run(run)["id"], reports)
    open_database()
    from runs_app.baselines import find_run

    from .local import conclude

    conclude(find_run(run), reports)
