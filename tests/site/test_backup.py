import stat
import threading
from zipfile import ZipFile

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection

from oracle_site.accounts.credentials import create_token
from oracle_site.accounts.models import Token
from oracle_site.backups import archive as writing
from oracle_site.backups.archive import MANIFEST, Manifest
from oracle_site.backups.restoring import adopt_secret, read_manifest
from oracle_site.schema import is_up_to_date
from rubrics_app.engine.errors import InputError
from tests.support.servers import new_database

from .samples import write_release

ADD_JUDGE = """
    from rubrics_app.judges.secrets import encrypt
    from rubrics_app.judges.models import Judge
    Judge.objects.create(name="심사", encrypted_key=encrypt("a key"), parameters={"seed": None})
"""
EVERY_ROW = """
    import json
    from django.apps import apps
    from rubrics_app.judges.keys import key_of
    from rubrics_app.judges.models import Judge
    rows = {m._meta.label: list(m._base_manager.order_by("pk").values())
            for m in apps.get_models(include_auto_created=True)}
    as_text = lambda v: bytes(v).hex() if isinstance(v, memoryview | bytes) else str(v)
    key = key_of(Judge.objects.get())
    print(json.dumps([key, rows], sort_keys=True, default=as_text, indent=0))
"""


def test_everything_moves_to_postgresql_and_work_goes_on(cli, new_cli, postgres, tmp_path):
    release = write_release(tmp_path)
    assert cli("run", *release).returncode == 1
    cli.python(ADD_JUDGE)
    assert cli("manage", "backup", "backup.zip", "--with-secret").returncode == 0

    moved = new_cli(migrated=False)
    moved.env["RUBRIC_ORACLE_DATABASE_URL"] = new_database(postgres.url)
    restored = moved("manage", "restore", "backup.zip")
    assert restored.returncode == 0, restored.stderr
    assert moved.python(EVERY_ROW) == cli.python(EVERY_ROW)
    again = moved("run", *release, "--json", "-")
    assert (again.returncode, '"BLOCK"' in again.stdout) == (1, True), again.stderr


NEXT_JUDGE = """
    from rubrics_app.judges.models import Judge
    judge = Judge.objects.create(name="gone")
    print(judge.pk)
    judge.delete()
"""


def test_a_deleted_judges_id_goes_to_no_other_after_a_move(cli, new_cli, postgres):
    """Run again finds a run's judge and target by id."""
    for number, url in enumerate([new_database(postgres.url), ""], 1):
        assert cli.python(NEXT_JUDGE) == str(number)
        assert cli("manage", "backup", "backup.zip").returncode == 0
        cli = new_cli(migrated=False)
        cli.env["RUBRIC_ORACLE_DATABASE_URL"] = url
        assert cli("manage", "restore", "backup.zip").returncode == 0
    assert cli.python(NEXT_JUDGE) == "3"


def test_a_role_that_may_only_read_the_tables_makes_a_backup(new_cli, postgres):
    cli, url = new_cli(migrated=False), new_database(postgres.url)
    cli.env["RUBRIC_ORACLE_DATABASE_URL"] = url
    cli.python("""
        from runs_app.database import execute
        execute("CREATE ROLE reader LOGIN")
        execute("GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader")
    """)
    as_reader = {"RUBRIC_ORACLE_DATABASE_URL": url.replace("oracle@", "reader@")}
    assert cli("manage", "backup", "backup.zip", env=as_reader).returncode == 0


@pytest.fixture
def backup(transactional_db, user_as, tmp_path):
    create_token(user_as("editor"), "배포 😀")
    call_command("backup", tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def rewritten(backup, name, change):
    path = backup.with_name("rewritten.zip")
    with ZipFile(backup) as old, ZipFile(path, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return path


def test_a_restore_brings_back_people_roles_and_dates(backup):
    before = list(Token.objects.values())
    User.objects.all().delete()
    call_command("restore", backup)
    assert list(Token.objects.values()) == before
    assert User.objects.get().has_perm("rubrics_app.change_rubric")
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600


def test_an_older_backup_is_upgraded_as_it_is_restored(backup):
    def without_the_latest(text):
        manifest = Manifest.model_validate_json(text)
        manifest.migrations.remove(("auth", "0012_alter_user_first_name_max_length"))
        return manifest.model_dump_json()

    User.objects.all().delete()
    call_command("restore", rewritten(backup, MANIFEST, without_the_latest))
    assert User.objects.update(first_name="x" * 150) == 1
    assert is_up_to_date()


def test_a_restore_never_overwrites(backup):
    with pytest.raises(InputError, match="never overwrites"):
        call_command("restore", backup)


def test_writers_go_on_during_a_backup_and_do_not_show_in_it(backup, user_as, monkeypatch):
    def add_token():
        create_token(user_as("editor"), "late")
        connection.close()

    def write_after_a_change(archive, model):
        if model._meta.label == Token._meta.label:
            writer = threading.Thread(target=add_token)
            writer.start()
            writer.join()
        return write_table(archive, model)

    write_table = writing.write_table
    monkeypatch.setattr(writing, "write_table", write_after_a_change)
    call_command("backup", backup)
    assert Token.objects.count() == 2
    with ZipFile(backup) as archive:
        assert b'"late"' not in archive.read("accounts_token.jsonl")


def test_a_damaged_or_newer_backup_is_refused(backup):
    future = b'"migrations":[["runs_app","9999_future"],'
    newer = rewritten(backup, MANIFEST, lambda text: text.replace(b'"migrations":[', future))
    with pytest.raises(InputError, match="newer version"):
        call_command("restore", newer)
    backup.write_bytes(backup.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        call_command("restore", backup)


def test_a_backup_replaces_no_other_kind_of_file(backup):
    with ZipFile(backup, "w") as spreadsheet:
        spreadsheet.writestr("xl/workbook.xml", "")
    with pytest.raises(InputError, match="is not a backup"):
        call_command("backup", backup)
    backup.write_text("notes")
    with pytest.raises(InputError, match="is not a backup"):
        call_command("backup", backup)
    with pytest.raises(InputError, match="No such file"):
        call_command("backup", backup.parent / "missing" / "backup.zip")


def test_a_backup_of_the_wrong_folder_spares_the_last_good_one(backup, new_cli):
    before = backup.read_bytes()
    done = new_cli(migrated=False)("manage", "backup", backup)
    assert (done.returncode, "is empty" in done.stderr, backup.read_bytes()) == (2, True, before)


def test_a_backup_leaves_an_older_database_as_it_is(cli):
    cli("manage", "migrate", "accounts", "zero")
    done = cli("manage", "backup", "backup.zip")
    assert done.returncode == 0, done.stderr
    migrations = read_manifest(cli.home.parent / "backup.zip").migrations
    assert "accounts" not in dict(migrations)
    assert "[ ] 0001_initial" in cli("manage", "showmigrations", "accounts").stdout


def test_without_the_secret_a_restore_says_what_is_needed(backup, settings):
    call_command("backup", backup)
    settings.SECRET_KEY = "another"
    manifest = read_manifest(backup)
    assert manifest.secret is None
    assert "Set RUBRIC_ORACLE_SECRET_KEY" in adopt_secret(manifest)
