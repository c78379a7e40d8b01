"""A Celery message only wakes a worker. What there is to do stands in the database."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from celery import shared_task, signals
from django.db import Error as DatabaseError
from django.db import close_old_connections, connection

from rubrics_app.projects import every_project

from .datasets.uploads import import_waiting_uploads, old_uploads, sweep_uploads, waiting_uploads
from .execution.chunks import waiting_work
from .execution.proposals import draft_from_policy, fix_rule
from .execution.suggestions import Work, claim_waiting, make
from .execution.worker import drain
from .labelling.improving import propose_and_score
from .labelling.themes import sort_notes
from .lifecycle.delete import finish_deletions, has_unfinished_deletions
from .models import Suggestion
from .webhooks.sending import begin_deliveries

logger = logging.getLogger(__name__)

POLL_SECONDS = 1.0
# By `Suggestion.kind`, which is stored.
SUGGESTIONS: dict[str, Work] = {
    "policy": draft_from_policy,
    "fix": fix_rule,
    "themes": sort_notes,
    "improve": propose_and_score,
}

Chore = Callable[[], None]

_draining = threading.Lock()
_stopping = threading.Event()
_threads: dict[Chore, threading.Thread] = {}


@shared_task(ignore_result=True)
def work() -> None:
    """One loop serves every run, so a second message has nothing to add while it turns."""
    if not _draining.acquire(blocking=False):
        return
    try:
        with _errors_logged():
            if waiting_work():
                drain(should_stop=_stopping.is_set)
    finally:
        _draining.release()


def make_suggestion(suggestion: Suggestion) -> None:
    make(suggestion, SUGGESTIONS[suggestion.kind])


def begin_waiting_chores() -> None:
    """Each gets a thread for as long as it lasts, so that none waits for another."""
    for chore, is_waiting in (
        (work, waiting_work),
        (import_waiting_uploads, waiting_uploads().exists),
        (finish_deletions, has_unfinished_deletions),
        (sweep_uploads, old_uploads().exists),
    ):
        is_under_way = chore in _threads and _threads[chore].is_alive()
        if not is_under_way and is_waiting():
            _threads[chore] = _begin(chore)
    for suggestion in claim_waiting():
        _begin(partial(make_suggestion, suggestion))
    begin_deliveries()


def _begin(chore: Chore) -> threading.Thread:
    def do() -> None:
        with _errors_logged(), every_project():
            chore()
        connection.close()

    thread = threading.Thread(target=do, daemon=True)
    thread.start()
    return thread


@contextmanager
def _errors_logged() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        kind = type(error).__name__
        logger.error("The database failed, and work will resume when it is back (%s)", kind)
    except Exception:
        logger.exception("A worker met an unexpected error")
    finally:
        close_old_connections()


def _poll() -> None:
    """Find work whose message was lost or whose worker died. It needs no broker."""
    while not _stopping.wait(POLL_SECONDS):
        with _errors_logged(), every_project():
            begin_waiting_chores()


@signals.worker_init.connect
def _start_polling(**_details: Any) -> None:
    threading.Thread(target=_poll, daemon=True).start()


@signals.worker_shutting_down.connect
def _stop(**_details: Any) -> None:
    _stopping.set()


@signals.worker_shutdown.connect
def _wait_for_the_last_write(**_details: Any) -> None:
    _stopping.set()
    with _draining:
        pass
