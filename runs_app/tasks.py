"""A Celery message only wakes a worker. What there is to do stands in the database."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from celery import shared_task, signals
from django.db import Error as DatabaseError
from django.db import close_old_connections

from .datasets import tasks as dataset_tasks  # noqa: F401  (registers them)
from .deleting import finish_deletions
from .execution.chunks import waiting_work
from .execution.draining import drain

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 2.0

_draining = threading.Lock()
_stopping = threading.Event()


@shared_task(ignore_result=True)
def work() -> None:
    """One loop serves every run, so a second message has nothing to add while it turns."""
    if not _draining.acquire(blocking=False):
        return
    try:
        if waiting_work():
            drain(should_stop=_stopping.is_set)
    except DatabaseError as error:
        _note_outage(error)
    finally:
        _draining.release()
        close_old_connections()


def _note_outage(error: DatabaseError) -> None:
    kind = type(error).__name__
    logger.error("The database failed, and work will resume when it is back (%s)", kind)


def _sweep(chore: Callable[[], None]) -> None:
    """Find work whose message was lost or whose worker died. It needs no broker."""
    while not _stopping.wait(SWEEP_SECONDS):
        try:
            chore()
        except DatabaseError as error:
            _note_outage(error)
        except Exception:
            logger.exception("The sweep met an unexpected error")
        finally:
            close_old_connections()


@signals.worker_init.connect
def _start_sweeping(**_details: Any) -> None:
    for chore in (work, finish_deletions):
        threading.Thread(target=_sweep, args=[chore], daemon=True).start()


@signals.worker_shutting_down.connect
def _stop(**_details: Any) -> None:
    _stopping.set()


@signals.worker_shutdown.connect
def _wait_for_the_last_write(**_details: Any) -> None:
    _stopping.set()
    with _draining:
        pass
