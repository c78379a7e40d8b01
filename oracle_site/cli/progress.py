"""Progress goes to standard error: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

LOG_SECONDS = 10

Show = Callable[[int, int], None]


@contextmanager
def progress(title: str) -> Iterator[Show]:
    """Gives a function to call with the amount done and the total."""
    if not sys.stderr.isatty():
        yield _logger(title)
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        bar.console.show_cursor()  # A command that is killed could not bring it back.
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _logger(title: str) -> Show:
    shown_at = time.monotonic()

    def show(done: int, total: int) -> None:
        nonlocal shown_at
        if time.monotonic() > shown_at + LOG_SECONDS:
            shown_at = time.monotonic()
            click.echo(f"{title}: {done:,} of {total:,}", err=True)

    return show
