"""Restoring a backup, with the secret under which its stored keys are encrypted."""

import json
import zlib
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from django.apps import apps as current_apps
from django.apps.registry import Apps
from django.conf import settings
from django.core.management.color import no_style
from django.db import DataError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import CharField, Field, Model, TextField
from pydantic import ValidationError

from oracle_site import schema
from oracle_site.accounts.models import digest_of
from oracle_site.home import SECRET_FILE, stored_secret
from rubrics_app.engine.errors import InputError
from runs_app.id_counters import skip_ids

from .archive import BATCH, MANIFEST, Manifest, member_name, stored_fields, tables

# What a new installation holds once it has been served, although nobody has used it.
PRESENT_WHEN_NEW = {
    "accounts_link",
    "auth_group",
    "auth_group_permissions",
    "auth_permission",
    "django_content_type",
    "rubrics_app_project",
}


def adopt_secret(manifest: Manifest) -> str:
    """Returns what the user needs to know about it."""
    if digest_of(settings.SECRET_KEY) == manifest.secret_digest:
        return "The secret here is the backup's, so the stored keys can be read."
    path = settings.HOME / SECRET_FILE
    if manifest.secret is None or settings.SECRET_FROM_ENVIRONMENT:
        return (
            "The stored keys were encrypted with another secret. Set RUBRIC_ORACLE_SECRET_KEY "
            f"to the secret of the old installation (its {SECRET_FILE}), or enter each key again."
        )
    # Another database may still need the secret that was here.
    path.rename(path.with_name(f"secret.{digest_of(settings.SECRET_KEY)[:8]}.old"))
    stored_secret(settings.HOME, manifest.secret)
    return f"The backup's secret is now in {path}. Restart any server that is running."


def read_manifest(path: Path) -> Manifest:
    try:
        with ZipFile(path) as archive:
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            if damaged := archive.testzip():
                raise BadZipFile(damaged)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (BadZipFile, KeyError, ValidationError, zlib.error) as error:
        raise InputError(f"{path} is damaged, or is not a backup of Rubric Oracle.") from error
    schema.refuse_newer(manifest.migrations, "backup")
    return manifest


def restore_backup(path: Path, manifest: Manifest) -> int:
    """Fills an unused database, wholly or not at all. Returns the number of rows."""
    with schema.opening():
        schema.refuse_newer(schema.applied_migrations(), "database")
    with schema.migration_lock(), ZipFile(path) as archive:
        refuse_used_database()
        schema.prepare_sqlite_file()
        models = tables(migrate_to(manifest.migrations))
        with transaction.atomic():
            run(connection.ops.sql_flush(no_style(), [model._meta.db_table for model in models]))
            rows = sum(load_table(archive, model) for model in models)
            run(connection.ops.sequence_reset_sql(no_style(), models))
            skip_ids(manifest.last_ids)
        schema.migrate()
        run(["ANALYZE"] if connection.vendor == "postgresql" else [])
    return rows


def refuse_used_database() -> None:
    present = set(connection.introspection.table_names()) - PRESENT_WHEN_NEW
    for model in tables(current_apps):
        if model._meta.db_table in present and model._base_manager.exists():
            raise InputError(
                "This database is in use, and a restore never overwrites data. Name an empty one "
                "with RUBRIC_ORACLE_HOME or RUBRIC_ORACLE_DATABASE_URL."
            )


def migrate_to(migrations: schema.Migrations) -> Apps:
    """Gives the tables the shape they had at the backup, and returns the models of that time."""
    if migrations >= schema.known_migrations() and not schema.applied_migrations():
        schema.create_tables()
    executor = MigrationExecutor(connection)
    targets = schema.latest_of_each_app(migrations)
    executor.migrate(targets)
    return executor.loader.project_state(targets).apps


def run(statements: Iterable[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def load_table(archive: ZipFile, model: type[Model]) -> int:
    """Plain INSERTs, since `bulk_create` would stamp `auto_now_add` fields with today."""
    table, count = model._meta.db_table, 0
    with archive.open(member_name(model)) as member, connection.cursor() as cursor:
        fields = [stored_fields(model)[name] for name in json.loads(member.readline())]
        columns = ", ".join(connection.ops.quote_name(str(field.column)) for field in fields)
        insert = f"INSERT INTO {table} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
        while lines := list(islice(member, BATCH)):
            rows = [list(map(for_database, fields, json.loads(line))) for line in lines]
            try:
                cursor.executemany(insert, rows)
            except DataError as error:
                cause = str(error).splitlines()[0]
                raise InputError(f"Nothing was restored: {table} is refused ({cause}).") from error
            count += len(rows)
    return count


def for_database(field: Field, value: Any) -> Any:
    if value is None and field.null:
        return None
    if type(value) in (int, bool) and field.get_internal_type() != "JSONField":
        return value  # These and plain text are most values, and need no work.
    if type(value) is str and type(field) in (CharField, TextField):
        return value
    return field.get_db_prep_value(field.to_python(value), connection)
