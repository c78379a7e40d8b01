"""The last id that each table gave out, which outlasts the row that had it.

Runs name their judges and targets by id, and people name runs by it, so none is used twice.
"""

from collections.abc import Mapping

from django.db import connection

from .database import execute


def last_ids() -> dict[str, int]:
    """By table."""
    if connection.vendor == "sqlite":
        has_any = execute("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'")
        return dict(execute("SELECT name, seq FROM sqlite_sequence")) if has_any else {}
    return {
        table: last
        for table, sequence in _sequences()
        for [last] in execute(f"SELECT last_value FROM {sequence} WHERE is_called")
    }


def skip_ids(last: Mapping[str, int]) -> None:
    """Each of these tables goes on above that id, unless it is there already."""
    if connection.vendor == "sqlite":
        for table, number in last.items():
            raised = "UPDATE sqlite_sequence SET seq = max(seq, %s) WHERE name = %s RETURNING 1"
            if not execute(raised, number, table):
                execute("INSERT INTO sqlite_sequence (seq, name) VALUES (%s, %s)", number, table)
        return
    for table, sequence in _sequences():
        if last.get(table):
            highest = f"SELECT greatest(last_value, %s) FROM {sequence}"
            execute(f"SELECT setval(%s, ({highest}))", sequence, last[table])


def _sequences() -> list[tuple[str, str]]:
    """Of our own tables. A role that only makes backups may be allowed to read none."""
    return execute(
        "SELECT owner.relname, sequence.oid::regclass::text FROM pg_class sequence "
        "JOIN pg_depend ON objid = sequence.oid AND classid = 'pg_class'::regclass "
        "JOIN pg_class owner ON owner.oid = refobjid AND refclassid = 'pg_class'::regclass "
        "WHERE sequence.relkind = 'S' AND pg_table_is_visible(owner.oid) "
        "AND owner.relname = ANY(%s) AND has_table_privilege(sequence.oid, 'SELECT')",
        connection.introspection.django_table_names(),
    )
