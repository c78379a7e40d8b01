"""A new database is made straight from the models. It must equal one that was migrated."""

import shutil
import sqlite3
import sys
from contextlib import closing

from tests import ROOT

SHAPE = """
    from django.db import connection
    from oracle_site.schema import applied_migrations
    from rubrics_app.projects import Project
    look, cursor = connection.introspection, connection.cursor()
    # Django's own link tables get a wider id when migrated, which makes no difference.
    for table in sorted(each for each in look.table_names() if not each.startswith("auth_")):
        columns = look.get_table_description(cursor, table)
        print(table, sorted((each.name, each.type_code, each.null_ok) for each in columns))
        kinds = ("columns", "unique", "index", "foreign_key", "check")
        found = look.get_constraints(cursor, table).values()
        print(sorted(str([each[kind] for kind in kinds]) for each in found))
    print(sorted(applied_migrations()), list(Project.objects.values_list("name")))
"""


def test_it_has_the_tables_that_the_migrations_give(cli, new_cli):
    replayed = new_cli(migrated=False)
    code = "from oracle_site.cli.startup import load_django; load_django()\n"
    code += "from oracle_site.schema import migrate; migrate()"
    done = replayed.run([sys.executable, "-c", code])
    assert done.returncode == 0, done.stderr
    assert cli.python(SHAPE).splitlines() == replayed.python(SHAPE).splitlines()


def test_an_upgrade_gives_no_id_out_again(new_cli):
    cli = new_cli(migrated=False)
    cli.env["RUBRIC_ORACLE_DATABASE_URL"] = ""
    shutil.unpack_archive(ROOT / "tests/releases/format-1/home.zip", cli.home)
    with closing(sqlite3.connect(cli.home / "db.sqlite3")) as database, database:
        database.execute("UPDATE sqlite_sequence SET seq = 500 WHERE name = 'rubrics_app_judge'")
    code = "from rubrics_app.judges.models import Judge; print(Judge.objects.create(name='n').pk)"
    assert cli.python(code) == "501"
