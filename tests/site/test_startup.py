import json

import pytest

from tests.support.servers import new_database

SHOW_SECRET = "from django.conf import settings; print(settings.SECRET_KEY)"


@pytest.mark.parametrize("on_postgres", [False, True])
def test_commands_that_start_together_on_a_new_folder_all_succeed(new_cli, request, on_postgres):
    cli = new_cli(migrated=False)
    if on_postgres:
        server = request.getfixturevalue("postgres")
        cli.env["RUBRIC_ORACLE_DATABASE_URL"] = new_database(server.url)
    started = [cli.start("manage", "shell", "-v", "0", "-c", SHOW_SECRET) for _ in range(2)]
    first, second = (process.communicate() for process in started)
    assert [process.returncode for process in started] == [0, 0], (first, second)
    assert first == second == ((cli.home / "secret.key").read_text() + "\n", "")
    assert all(path.stat().st_mode & 0o077 == 0 for path in cli.home.glob("db.*"))


def test_a_database_from_a_newer_version_is_refused(cli):
    cli.python("""
        from django.db import connection
        from django.db.migrations.recorder import MigrationRecorder
        MigrationRecorder(connection).record_applied("runs_app", "9999_future")
    """)
    done = cli("serve", "--port", "0")
    assert (done.returncode, "newer version" in done.stderr) == (2, True)


def test_opening_the_database_loads_nothing_heavy(cli):
    loaded = cli.python("import sys; print(*sys.modules)").split()
    heavy = {"celery", "cryptography", "jsonschema", "openai", "phonenumbers", "sqlalchemy"}
    assert (heavy | {"rest_framework.views", "django.contrib.admin"}).isdisjoint(loaded)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("URL", "oracle.example.com"),
        ("DATABASE_URL", "mysql://x"),
        ("URL", "https://example.com/oracle"),
        ("DATABASE_URL", "postgresql://me:hunter/2@127.0.0.1/oracle"),
        ("BROKER_URL", "localhost:6379"),
        ("BROKER_URL", "redis://:hunter#2@127.0.0.1/0"),
        ("MAX_UPLOAD_MB", "lots"),
        ("PROXIES", "nginx"),
        ("TIME_ZONE", "Seoul"),
    ],
)
def test_a_bad_setting_is_named(new_cli, name, value):
    done = new_cli(migrated=False)("manage", "check", env={f"RUBRIC_ORACLE_{name}": value})
    assert (done.returncode, f"RUBRIC_ORACLE_{name} must" in done.stderr) == (2, True), done.stderr
    assert "hunter" not in done.stderr


def test_a_file_that_the_users_code_leaves_open_is_written_out(cli, tmp_path):
    rule = {"key": "r", "if": {"check": "function", "ref": "own.py:check"}}
    rubric = {"name": "Own", "metrics": [{"key": "m", "rules": [rule]}]}
    (tmp_path / "rubric.json").write_text(json.dumps(rubric))
    (tmp_path / "cases.jsonl").write_text('{"output": "Hello"}')
    (tmp_path / "own.py").write_text(
        "log = open('seen.txt', 'w')\ndef check(case):\n    return not log.write(case['output'])\n"
    )
    done = cli("run", "rubric.json", "cases.jsonl", cwd=tmp_path)
    assert (done.returncode, (tmp_path / "seen.txt").read_text()) == (0, "Hello"), done.stderr


def test_the_judges_client_is_loaded_before_a_target_is_timed(cli, judge, tmp_path):
    late = {"key": "late", "if": {"check": "contains", "any_of": ["False"]}}
    rules = [late, {"key": "rude", "if": "It is rude."}]
    rubric = {"name": "R", "metrics": [{"key": "m", "rules": rules}]}
    (tmp_path / "rubric.json").write_text(json.dumps(rubric))
    (tmp_path / "cases.jsonl").write_text('{"input": "Hello"}')
    (tmp_path / "bot.yaml").write_text("name: bot\npython: bot.py:answer")
    (tmp_path / "bot.py").write_text(
        "import sys\ndef answer(case):\n    return f\"Loaded: {'openai' in sys.modules}\"\n"
    )
    run = ["run", "rubric.json", "cases.jsonl", "--target", "bot.yaml", "--model", "m"]
    for _canary_is_cached in (False, True):
        done = cli(*run, "--base-url", judge.url, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
