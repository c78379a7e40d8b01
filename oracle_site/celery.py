"""A message only wakes a worker. The database is the record of work, so nothing is kept here."""

from celery import Celery
from django.conf import settings

broker: dict[str, object]
if settings.BROKER_URL:
    broker = {
        "broker_transport_options": {
            "max_retries": 0,  # A page must not wait for a broker that is down.
            "socket_connect_timeout": 1,
            "socket_timeout": 5,
        }
    }
else:
    broker = {"broker_transport": "oracle_site.broker:Transport"}

# Celery's Django fix-up would put the user's working directory first on the import path.
app = Celery("rubric_oracle", fixups=[])
app.conf.update(
    **broker,
    # Unlike broker_url, these do not yield to another project's CELERY_BROKER_URL.
    broker_read_url=settings.BROKER_URL or "sqlite://",
    broker_write_url=settings.BROKER_URL or "sqlite://",
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_default_queue="rubric-oracle",
    task_ignore_result=True,
    task_publish_retry=False,
    worker_cancel_long_running_tasks_on_connection_loss=True,  # Unset, it logs a long notice.
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=0,
)
app.set_default()
