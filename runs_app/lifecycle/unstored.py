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
from django.core.management.color import no_style
from django.db import connections
from django.db.models import Model, QuerySet

from rubrics_app.engine.scoring.canaries import CanaryState
from rubrics_app.models import Rubric, Snapshot, Version

from ..datasets.models import CaseTag, CaseText, Dataset, DatasetName, StoredCase
from ..models import Decision, RateLimit, Result, Run, Seat, StoredVerdict

SHARED = (StoredVerdict, Decision, Seat, RateLimit)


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
def own_connection() -> Iterator[Any]:
    """It shows none of the history, and does not wait for the disk at each write."""
    shared, private = connections["default"], _connection()
    if private.connection is None or not private.is_usable():
        private.close()
        _open(private)
    connections["default"] = private
    try:
        yield private
    finally:
        connections["default"] = shared


@contextmanager
def outside_history(*needed: Snapshot | Dataset | Run | None) -> Iterator[None]:
    """What is `needed` of the history is copied in: a stored rubric, dataset or baseline."""
    copies = [rows for each in needed if each for rows in _rows_of(each)]
    with own_connection() as private:
        try:
            for rows in copies:
                _copy(private, rows)
            yield
        finally:
            _empty(private)


def _rows_of(stored: Snapshot | Dataset | Run) -> Iterator[QuerySet[Any]]:
    if isinstance(stored, Snapshot):
        yield Rubric.objects.filter(pk=stored.rubric_id)
        yield Snapshot.objects.filter(rubric=stored.rubric_id)
        yield Version.objects.filter(rubric=stored.rubric_id)
    elif isinstance(stored, Dataset):
        cases = StoredCase.objects.filter(dataset=stored)
        yield Dataset.with_hidden.filter(pk=stored.pk)
        yield DatasetName.objects.filter(name=stored.name)
        yield cases
        yield CaseText.objects.filter(pk__in=cases.values("text"))
        yield CaseTag.objects.filter(dataset=stored)
    else:
        yield from _rows_of(stored.snapshot)
        for dataset in {stored.dataset, stored.given_dataset}:
            yield from _rows_of(dataset)
        yield Run.objects.filter(pk=stored.pk)
        yield Result.objects.filter(run=stored)


def _copy(private: Any, rows: QuerySet[Any]) -> None:
    meta = rows.model._meta
    keys, parameters = rows.order_by().values("pk").query.sql_with_params()
    with private.cursor() as cursor:
        schema = "main"
        if private.vendor == "postgresql":
            cursor.execute("SELECT current_schema()")
            schema = cursor.fetchone()[0]
        chosen = f'SELECT * FROM "{meta.db_table}" WHERE "{meta.pk.column}" IN ({keys})'
        from_shared = chosen.replace('FROM "', f'FROM "{schema}"."')
        insert = f'INSERT INTO "{meta.db_table}" {from_shared} ON CONFLICT DO NOTHING'
        cursor.execute(insert, parameters)
        for statement in private.ops.sequence_reset_sql(no_style(), [rows.model]):
            cursor.execute(statement)


def _empty(private: Any) -> None:
    """Each table is named with its temporary schema, so that nothing shared can be deleted."""
    schema = "pg_temp" if private.vendor == "postgresql" else "temp"
    with private.cursor() as cursor:
        for model in _private_models():
            cursor.execute(f'DELETE FROM {schema}."{model._meta.db_table}"')


def doubtful_before(run: Run) -> int:
    """The position before which the run's new verdicts must not stay in the cache.

    Only a stored run can tell later ones which verdicts were made beside a missed canary. So this
    run leaves none such, and no new catch that would hide another run's miss.
    """
    if any(canary.state is CanaryState.MISSED for canary in run.canaries):
        return run.size
    return -len(run.canaries) if run.use_cache else 0


def withdraw_doubtful_verdicts(run: Run) -> None:
    made = run.votes.filter(cached=False, position__lt=doubtful_before(run))
    StoredVerdict.objects.filter(pk__in=made.values("verdict")).update(reusable=False)
