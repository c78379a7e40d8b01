"""Each worker looks in the database for large files to import and datasets to remove."""

import logging
import threading
import time
from typing import Any

from celery import signals
from django.db import close_old_connections

from .sweeping import sweep_datasets
from .uploads import import_waiting_uploads, sweep_uploads

logger = logging.getLogger(__name__)

LOOK_SECONDS = 1.0


def work() -> None:
    import_waiting_uploads()
    sweep_datasets()
    sweep_uploads()


def _keep_working() -> None:
    while True:
        time.sleep(LOOK_SECONDS)
        try:
            close_old_connections()
            work()
        except Exception:
            logger.exception("Importing or removing a dataset failed")
            time.sleep(10 * LOOK_SECONDS)


@signals.worker_init.connect
def _start(**_details: Any) -> None:
    # A thread of its own, so that an import never waits for a run to end.
    threading.Thread(target=_keep_working, name="datasets", daemon=True).start()
