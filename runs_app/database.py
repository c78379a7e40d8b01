"""What the ORM does not offer: bulk reads and writes for the hot tables, and shrinking."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import orjson
from django.apps import apps
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Aggregate, F, Lookup, Model, QuerySet, TextField, Value
from django.db.models.lookups import In

# Under both SQLite's and PostgreSQL's limit on the parameters of one statement.
MAX_PARAMETERS = 30_000
# SQLite is quickest with one statement of about this many rows, prepared once and repeated.
SQLITE_ROWS = 100
# While shrinking waits for a long reader, such as a backup, everyone else waits behind it.
LONGEST_WAIT_MS = 2_000
RETURNING = "RETURNING id"


def execute(statement: str, *values: Any) -> list[Any]:
    """Gives its rows. The ORM takes ten times as long to build a small query as it takes to run."""
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return cursor.fetchall() if cursor.description else []


def insert_rows(
    model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]], suffix: str = ""
) -> list[int]:
    """Insert plain values. With the suffix `RETURNING`, give the new ids in the rows' order."""
    placeholders = f"({', '.join(['%s'] * len(columns))})"

    def statement(count: int) -> str:
        return f"{_insert_into(model, columns)} VALUES {', '.join([placeholders] * count)} {suffix}"

    ids: list[int] = []
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite" and suffix != RETURNING and len(rows) >= SQLITE_ROWS:
            starts = range(0, len(rows) - SQLITE_ROWS + 1, SQLITE_ROWS)
            batches = [list(chain.from_iterable(rows[at : at + SQLITE_ROWS])) for at in starts]
            cursor.executemany(statement(SQLITE_ROWS), batches)
            rows = rows[len(batches) * SQLITE_ROWS :]
        step = MAX_PARAMETERS // len(columns)
        for start in range(0, len(rows), step):
            batch = rows[start : start + step]
            cursor.execute(statement(len(batch)), list(chain.from_iterable(batch)))
            if cursor.description:
                ids += sorted(row[0] for row in cursor.fetchall())
    return ids


def copy_rows(rows: QuerySet[Any], columns: Sequence[str], changes: Mapping[str, Any]) -> int:
    """Add them to their own table again, with these values changed. Gives their number."""
    values = [Value(changes[name]) if name in changes else name for name in columns]
    select, parameters = rows.values_list(*values).query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(f"{_insert_into(rows.model, columns)} {select}", parameters)
        return int(cursor.rowcount)


def _insert_into(model: type[Model], columns: Sequence[str]) -> str:
    quote = connection.ops.quote_name
    return f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"


class JSONArray(Aggregate):
    """A column as one value. Fetching it row by row takes several times as long."""

    function = "json_group_array"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        template = "array_to_json(coalesce(array_agg(%(expressions)s), '{}'))::text"
        return self.as_sql(compiler, connection, template=template)


def positions_in(rows: QuerySet[Any, Any]) -> list[int]:
    """From the lowest to the highest."""
    return sorted(orjson.loads(rows.aggregate(all=JSONArray("position"))["all"] or "[]"))


class AtPositions(Lookup):
    """As `position__in`, which takes longer to prepare each number than the query takes to run."""

    prepare_rhs = False

    def __init__(self, positions: Iterable[int]) -> None:
        super().__init__(F("position"), ", ".join(f"{position:d}" for position in positions))

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        if not self.rhs:
            raise EmptyResultSet
        column, parameters = compiler.compile(self.lhs)
        return f"{column} IN ({self.rhs})", parameters


class InFew(In):
    """`IN (SELECT ...)`, by the column's index. PostgreSQL would rather read the whole table."""

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        column, before = self.process_lhs(compiler, connection)
        rows, after = self.process_rhs(compiler, connection)
        return f"{column} = ANY(ARRAY{rows})", [*before, *after]


def at_positions(rows: QuerySet[Any], positions: range | list[int]) -> QuerySet[Any]:
    if isinstance(positions, range) and positions.step == 1:
        return rows.filter(position__gte=positions.start, position__lt=positions.stop)
    return rows.filter(AtPositions(positions))


def filter_unindexed(rows: QuerySet[Any], column: str, values: Collection[int]) -> QuerySet[Any]:
    """As `column__in`, where another condition's index is the quick one.

    No index covers a sum, so adding 0 keeps the planner from walking this column's.
    """
    return rows.alias(unindexed=F(column) + 0).filter(unindexed__in=values)


def bytes_on_disk() -> int:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_database_size(current_database())")
            return int(cursor.fetchone()[0])
    files = (Path(f"{connection.settings_dict['NAME']}{suffix}") for suffix in ("", "-wal"))
    return sum(file.stat().st_size for file in files if file.exists())


def shrink(should_stop: Callable[[], bool]) -> bool:
    """Give free space back to the file system. False if it was stopped before the end.

    The connection keeps the short wait, so this is for the end of a command.
    """
    if connection.vendor == "postgresql":
        # A plain VACUUM frees only the end of a table, and old rows are at its start.
        models = apps.get_app_config("runs_app").get_models()
        tables = (connection.ops.quote_name(model._meta.db_table) for model in models)
        statements = [f"SET lock_timeout = {LONGEST_WAIT_MS}"]
        statements += [f"VACUUM (FULL, ANALYZE) {table}" for table in tables]
    else:
        statements = [
            "VACUUM",
            f"PRAGMA busy_timeout = {LONGEST_WAIT_MS}",
            "PRAGMA wal_checkpoint(TRUNCATE)",
        ]
    with connection.cursor() as cursor:
        for statement in statements:
            if should_stop():
                return False
            cursor.execute(statement)
    return True
