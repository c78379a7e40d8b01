import click

from .options import max_cost_option, report_options


@click.command("resume")
@click.argument("run")
@max_cost_option
@report_options
def command(run: str, max_cost: float | None, reports: dict[str, str]) -> None:
    """Finish a run's pending and undecided results."""
    from .report_files import check_paths
    from .startup import open_database

    check_paths(reports)
    open_database()
    from runs_app.baselines import find_run
    from runs_app.control import resume

    from .local import finish

    finish(resume(find_run(run), in_command=True, max_cost=max_cost), reports)
