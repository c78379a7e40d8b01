"""Keeps the database's tables in step with this version, with no step for the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.recorder import MigrationRecorder

from rubrics_app.engine.errors import InputError
from rubrics_app.projects import DEFAULT, Project, every_project
from runs_app.id_counters import last_ids, skip_ids
from runs_app.models.runs import COUNTS_VERSION, Run

from .accounts.roles import sync_roles

OWN_APPS = {"accounts", "rubrics_app", "runs_app"}
ADVISORY_LOCK = 0x5255_4252

Migrations = set[tuple[str, str]]


@contextmanager
def opening() -> Iterator[None]:
    """Tells the user why the database cannot be opened."""
    try:
        yield
    except DatabaseError as error:
        cause = str(error).strip()
        raise InputError(f"Cannot open the database {database_name()}: {cause}") from error


def bring_up_to_date() -> None:
    if is_up_to_date():
        return
    with migration_lock():
        if not is_up_to_date():
            if not applied_migrations():
                create_tables()
            migrate()


def is_up_to_date() -> bool:
    applied = applied_migrations()
    refuse_newer(applied, "database")
    if not known_migrations() <= applied:
        return False
    with every_project():
        return not Run.with_hidden.filter(counts_version__lt=COUNTS_VERSION).exists()


def refuse_newer(applied: Migrations, what: str) -> None:
    if unknown := sorted(f"{a}.{n}" for a, n in applied - known_migrations() if a in OWN_APPS):
        raise InputError(
            f"This {what} comes from a newer version of Rubric Oracle (it has {unknown[0]}). "
            "Upgrade Rubric Oracle to open it. Nothing was changed."
        )


def latest_of_each_app(migrations: Migrations) -> list[tuple[str, str]]:
    return list(dict(sorted(migrations & known_migrations())).items())


def database_name() -> str:
    """For people, so without a password."""
    name, host = connection.settings_dict["NAME"], connection.settings_dict["HOST"]
    return f"{name} on {host}" if host else str(name)


def known_migrations() -> Migrations:
    """By file name: Django's loader would import every migration at each start."""
    return {
        (app.label, path.stem)
        for app in apps.get_app_configs()
        for path in Path(app.path, "migrations").glob("[0-9]*.py")
    }


def applied_migrations() -> Migrations:
    return set(MigrationRecorder(connection).applied_migrations())


def prepare_sqlite_file() -> None:
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            Path(connection.settings_dict["NAME"]).chmod(0o600)  # It holds sessions and case text.
            # The file remembers it. WAL needs shared memory, so it does not work over NFS.
            cursor.execute("PRAGMA journal_mode=WAL")


def create_tables() -> None:
    """For a new database. Replaying every migration gives the same tables, but takes seconds."""
    prepare_sqlite_file()
    recorder = MigrationRecorder(connection)
    recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.managed and not model._meta.proxy:
                editor.create_model(model)
        for app, name in sorted(known_migrations()):
            recorder.record_applied(app, name)
        Project.objects.create(name=DEFAULT)


def migrate() -> None:
    from runs_app.results.recount import upgrade_counts

    prepare_sqlite_file()
    given_out = last_ids()  # SQLite forgets them when a migration makes a table anew.
    call_command("migrate", verbosity=0, skip_checks=True)
    skip_ids(given_out)
    sync_roles()
    with every_project():
        upgrade_counts()


@contextmanager
def migration_lock() -> Iterator[None]:
    if connection.vendor == "sqlite":
        from filelock import FileLock

        with FileLock(settings.HOME / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
    try:
        yield
    finally:
        connection.close()  # Releases the lock, even after a failed transaction.
