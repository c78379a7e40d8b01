"""The default broker: kombu's SQLAlchemy transport, on a SQLite file of its own."""

from typing import Any

from django.conf import settings
from filelock import FileLock
from kombu.transport import sqlalchemy
from sqlalchemy import URL, Engine, create_engine


def creation_lock() -> FileLock:
    """Kombu looks for its tables and queue, then creates them; two processes would both try."""
    return FileLock(settings.HOME / "broker.lock", is_singleton=True)


class Channel(sqlalchemy.Channel):
    def _engine_from_config(self) -> Engine:
        url = URL.create("sqlite", database=str(settings.HOME / "broker.sqlite3"))
        return create_engine(url, connect_args={"timeout": 2})

    def _open(self) -> Any:
        with creation_lock():
            return super()._open()

    def _new_queue(self, queue: str, **kwargs: Any) -> None:
        with creation_lock():
            super()._new_queue(queue, **kwargs)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        message = super()._get(queue)
        # Kombu only hides a delivered message, so the file would grow for ever.
        self._query_all(queue).filter_by(visible=False).delete()
        self.session.commit()
        return message


class Transport(sqlalchemy.Transport):
    Channel = Channel
    polling_interval = 0.1

    def drain_events(self, connection: Any, timeout: Any = None, **options: Any) -> None:
        # Celery notices a request to stop only between two of these calls.
        super().drain_events(connection, timeout=self.polling_interval)
