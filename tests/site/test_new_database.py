"""A new database is made straight from the models. It must equal one that was migrated."""

import sys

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
