"""A backup is a zip file: a manifest, and a JSON Lines file for each table.

It is read and written a batch at a time, and means the same on SQLite and PostgreSQL.
"""

import json
import os
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, is_zipfile

from django.apps.registry import Apps
from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Field, Model
from pydantic import BaseModel

from oracle_site import schema
from oracle_site.accounts.models import digest_of
from oracle_site.home import owner_only
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.stored_messages import as_data
from rubrics_app.models import MessageField
from runs_app.id_counters import last_ids

MANIFEST = "manifest.json"
BATCH = 500
# Logins and failed logins are not worth keeping, and a session's key is a credential.
LEFT_OUT = {"sessions", "axes"}


class Manifest(BaseModel):
    migrations: set[tuple[str, str]]
    secret: str | None
    secret_digest: str
    last_ids: dict[str, int] = {}


def tables(apps: Apps) -> list[type[Model]]:
    return [
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy and model._meta.app_label not in LEFT_OUT
    ]


def stored_fields(model: type[Model]) -> dict[str, Field]:
    return {field.attname: field for field in model._meta.concrete_fields if not field.generated}


def member_name(model: type[Model]) -> str:
    return f"{model._meta.db_table}.jsonl"


def write_backup(path: Path, with_secret: bool) -> int:
    """Returns the number of rows. An earlier backup at `path` stays until this one is whole."""
    check_database()
    if path.exists() and not is_backup(path):
        raise InputError(f"{path} exists and is not a backup. Name a new file.")
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".backup-") as folder:
            draft = Path(folder, path.name)
            with open(draft, "wb", opener=owner_only) as file:
                rows = write_archive(file, with_secret)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return rows


def check_database() -> None:
    """A scheduled backup that lacks its variables must not replace a good one with an empty one."""
    with schema.opening():
        applied = schema.applied_migrations()
    if not applied:
        raise InputError(
            f"The database {schema.database_name()} is empty, so nothing was written. "
            "Set RUBRIC_ORACLE_HOME or RUBRIC_ORACLE_DATABASE_URL as the server has them."
        )
    schema.refuse_newer(applied, "database")


def is_backup(path: Path) -> bool:
    """A spreadsheet is a zip file too."""
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return MANIFEST in archive.namelist()


def write_archive(file: IO[bytes], with_secret: bool) -> int:
    """Tables are read as they stand, not upgraded, so an older version can restore them."""
    with one_moment(), ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        manifest = Manifest(
            migrations=schema.applied_migrations(),
            secret=str(settings.SECRET_KEY) if with_secret else None,
            secret_digest=digest_of(settings.SECRET_KEY),
            last_ids=last_ids(),
        )
        archive.writestr(MANIFEST, manifest.model_dump_json())
        state = MigrationLoader(None).project_state(schema.latest_of_each_app(manifest.migrations))
        return sum(write_table(archive, model) for model in tables(state.apps))


@contextmanager
def one_moment() -> Iterator[None]:
    """Every read sees the same state. Unlike `atomic` on SQLite, this holds up no writer."""
    snapshot = (
        "ISOLATION LEVEL REPEATABLE READ" if connection.vendor == "postgresql" else "DEFERRED"
    )
    with connection.cursor() as cursor:
        cursor.execute(f"BEGIN {snapshot}")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def write_table(archive: ZipFile, model: type[Model]) -> int:
    """The first line names the columns."""
    names = list(stored_fields(model))
    encode = json.JSONEncoder(default=as_text, separators=(",", ":")).encode
    has_messages = any(isinstance(field, MessageField) for field in model._meta.fields)
    count = 0
    with TextIOWrapper(archive.open(member_name(model), "w", force_zip64=True), "ascii") as member:
        member.write(encode(names) + "\n")
        for row in model._base_manager.order_by().values_list(*names).iterator(BATCH):
            member.write(encode(list(map(as_data, row)) if has_messages else row) + "\n")
            count += 1
    return count


def as_text(value: object) -> str:
    """In the form that the field's `to_python` reads."""
    return b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)
