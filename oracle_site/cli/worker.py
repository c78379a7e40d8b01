import os
import sys
import warnings

import click

from .startup import open_database


@click.command("worker")
@click.option("--supervised", is_flag=True, hidden=True)
def command(supervised: bool) -> None:
    """Start one more Celery worker."""
    from celery import signals
    from celery.exceptions import SecurityWarning

    from .supervisor import stop_with_supervisor

    if supervised:
        stop_with_supervisor()
    open_database()
    from oracle_site.celery import app

    os.environ["CELERY_SKIP_CHECKS"] = "1"  # They would import every view.
    warnings.simplefilter("ignore", SecurityWarning)  # About root, which containers often are.
    signals.setup_logging.connect(lambda **details: None, weak=False)  # Keeps Django's logging.
    worker = app.Worker(
        pool_cls="threads",
        concurrency=2,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    if not supervised:
        click.echo("The worker has started (Ctrl-C stops it).")
    worker.start()
    sys.exit(worker.exitcode)
