"""Runs that enter no history, on the one run loop.

They use a second connection, on which an empty temporary table stands in front of each table of
rubrics, datasets and runs. Verdicts, decisions, judges and their limits stay the shared ones.
Nobody else can see such a run, and a process that is killed leaves nothing of it behind.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from django.apps import apps
from django.db import connections
from django.db.models import Model

from rubrics_app.models import Rubric, Snapshot, Version

from ..database import execute
from ..datasets.models import CaseTag, CaseText, Dataset, DatasetName, StoredCase
from ..id_counters import skip_ids
from ..models import AbsentCases, Decision, RateLimit, Result, Run, Seat, StoredVerdict
from ..models.runs import LAST_STORED_ID

SHARED = (StoredVerdict, Decision, Seat, RateLimit)

Rows = tuple[type[Model], str, list[Any]]
"""A table, a condition in SQL, and its values."""


@cache
def _private_models() -> list[type[Model]]:
    of_runs = apps.get_app_config("runs_app").get_models()
    return [Rubric, Snapshot, Version, *(model for model in of_runs if model not in SHARED)]


@cache
def _connection() -> Any:
    return connections.create_connection("default")


def _open(connection: Any) -> None:
    tables = [model._meta.db_table for model in _private_models()]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            for table in tables:
                cursor.execute(f'CREATE TEMP TABLE "{table}" (LIKE "{table}" INCLUDING ALL)')
            return
        # A temporary table cannot refer to a shared one, and a lost verdict is only asked again.
        cursor.execute("PRAGMA foreign_keys=OFF")
        cursor.execute("PRAGMA synchronous=NORMAL")
        cursor.execute("SELECT tbl_name, sql FROM sqlite_master WHERE sql > '' ORDER BY type DESC")
        for table, statement in cursor.fetchall():
            if table in tables:
                cursor.execute(re.sub("^CREATE TABLE", "CREATE TEMP TABLE", statement))


@contextmanager
def using(connection: Any) -> Iterator[Any]:
    """Gives the one that was in use."""
    before, connections["default"] = connections["default"], connection
    try:
        yield before
    finally:
        connections["default"] = before


@contextmanager
def own_connection() -> Iterator[Any]:
    """It shows none of the history, and does not wait for the disk. Gives the shared one."""
    with using(private := _connection()) as shared:
        if private.connection is None or not private.is_usable():
            private.close()
            _open(private)
            # Decisions name the runs of the history, and must not be taken for this one's.
            skip_ids({model._meta.db_table: LAST_STORED_ID for model in _private_models()})
        yield shared


@contextmanager
def outside_history(*needed: Snapshot | Dataset | Run | None) -> Iterator[Any]:
    """What is `needed` of the history is copied in: a stored rubric, dataset or run."""
    copies = [rows for each in needed if each for rows in _rows_of(each)]
    with own_connection() as shared:
        try:
            _copy(_connection(), copies)
            yield shared
        finally:
            _empty(_connection())


def _rows_of(stored: Snapshot | Dataset | Run) -> Iterator[Rows]:
    if isinstance(stored, Snapshot):
        yield Rubric, "id = %s", [stored.rubric_id]
        yield Snapshot, "rubric_id = %s", [stored.rubric_id]
        yield Version, "rubric_id = %s", [stored.rubric_id]
    elif isinstance(stored, Dataset):
        texts = f"SELECT text_id FROM {StoredCase._meta.db_table} WHERE dataset_id = %s"
        yield Dataset, "id = %s", [stored.pk]
        yield DatasetName, "name = %s AND project_id = %s", [stored.name, stored.project_id]
        yield StoredCase, "dataset_id = %s", [stored.pk]
        yield CaseText, f"digest IN ({texts})", [stored.pk]
        yield CaseTag, "dataset_id = %s", [stored.pk]
    else:
        yield from _rows_of(stored.snapshot)
        for dataset in {stored.dataset, stored.given_dataset}:
            yield from _rows_of(dataset)
        yield Run, "id = %s", [stored.pk]
        yield Result, "run_id = %s", [stored.pk]
        yield AbsentCases, "run_id = %s", [stored.pk]


def _copy(private: Any, copies: list[Rows]) -> None:
    schema = execute("SELECT current_schema()")[0][0] if private.vendor == "postgresql" else "main"
    for model, condition, values in copies:
        table = model._meta.db_table
        shared = f'SELECT * FROM "{schema}".{table} WHERE {condition}'
        execute(f"INSERT INTO {table} {shared} ON CONFLICT DO NOTHING", *values)


def _empty(private: Any) -> None:
    """Each table is named with its temporary schema, so that nothing shared can be deleted."""
    schema = "pg_temp" if private.vendor == "postgresql" else "temp"
    for model in _private_models():
        execute(f'DELETE FROM {schema}."{model._meta.db_table}"')
