from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created


class RunsConfig(AppConfig):
    name = "runs_app"

    def ready(self) -> None:
        connection_created.connect(_turn_jit_off)


def _turn_jit_off(connection: Any, **_details: Any) -> None:
    """PostgreSQL would take several times as long to compile a large query as to run it.

    It is not among the connection's options, since a pooler may refuse those.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET jit = off")
