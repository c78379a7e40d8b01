"""What is stored has a code, so it reads in any language however it is reworded later."""

import json
import re
from importlib import import_module
from pathlib import Path

import pytest
from django.utils import translation

from rubrics_app.creating import duplicate
from rubrics_app.engine import stored_messages
from rubrics_app.engine.stored_messages import WORDING, from_data, translated
from runs_app.models import Result, StoredVerdict
from tests.fake_judge import error
from tests.support.runs import fresh, make_run, report_of

ROOT = Path(__file__).parent.parent
RULES = [{"key": "leak", "if": {"check": "pii"}}, {"key": "wrong", "if": "It is wrong."}]
RUBRIC = {"name": "Support", "metrics": [{"key": "m", "sees": [], "rules": RULES}]}
(MIGRATION,) = (ROOT / "runs_app/migrations").glob("*_stored_messages.py")
migration = import_module(f"runs_app.migrations.{MIGRATION.stem}")


def in_korean(text):
    with translation.override("ko"):
        return translated(text)


def test_rewording_a_message_leaves_history_translated(judge, client_as, monkeypatch):
    judge.script("Long", error(400, "The context length is 5%."))
    with monkeypatch.context() as earlier:
        earlier.setitem(stored_messages.WORDING, "case_refused", "Worded otherwise.")
        earlier.setitem(stored_messages.WORDING, "pii_found", "Otherwise: %(kinds)s.")
        run = make_run(RUBRIC, [{"output": "Write to kim@example.org"}, {"output": "Long"}], judge)
    stored = [*Result.objects.values_list("checks"), *StoredVerdict.objects.values_list("content")]
    assert "therwise" not in repr(stored)

    leak, long = (case["evaluation_metrics"]["m"] for case in report_of(run)["cases"])
    refused = "The endpoint refused this case. (HTTP 400: The context length is 5%.)"
    assert leak["judge_rationale"].endswith("Found: email address.")
    assert long["judge_rationale"] == refused
    reader = client_as("viewer")
    reader.cookies["django_language"] = "ko"
    assert "발견: 이메일 주소." in reader.get(f"/runs/{run.pk}/cases/0/").text
    page = reader.get(f"/runs/{run.pk}/cases/1/").text
    assert "The endpoint refused" not in page
    assert "(HTTP 400: The context length is 5%.)" in page


def test_a_cause_is_english_in_the_api_and_translated_on_the_page(judge, client_as):
    judge.script("Hello", error(401, "No."))
    run = make_run(RUBRIC, [{"output": "Hello"}], judge)
    reader = client_as("viewer")
    reader.cookies["django_language"] = "ko"
    cause = reader.get(f"/api/v1/runs/{run.pk}/", headers={"Accept-Language": "ko"}).json()["cause"]
    assert cause == fresh(run).cause
    assert cause.startswith("The endpoint ")
    assert cause.endswith(" (HTTP 401: No.)")
    page = reader.get(f"/runs/{run.pk}/").text
    assert in_korean(fresh(run).cause) in page
    assert cause not in page


@pytest.mark.parametrize("note", ["It was interrupted.", '{"code": "interrupted"}', "[1]", "5%"])
def test_a_note_that_a_person_wrote_stays_as_written(db, judge, note):
    rubric = make_run(RUBRIC, [{"output": "Hello"}], judge).snapshot.rubric
    copy = duplicate(rubric, "Copy", None)
    rubric.versions.update(note=note)
    assert in_korean(rubric.latest_version().note) == note
    assert "버전 1에서 복사했습니다" in in_korean(copy.latest_version().note)


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("Found: email address, API key.", "발견: 이메일 주소, API 키."),
        ("Undefined: name, model.", "정의되지 않은 이름: name, model."),
        (
            "The endpoint has been down for 60 seconds. Could not connect to http://a.b/v1. "
            "Check the URL, and that the server is up. (Add a rule.)",
            "엔드포인트가 60초째 응답하지 않습니다. http://a.b/v1에 연결하지 못했습니다. "
            "URL이 맞는지, 서버가 켜져 있는지 확인하세요. (Add a rule.)",
        ),
        ("Words of an older release.", "Words of an older release."),
    ],
)
def test_english_that_was_stored_is_migrated_around_its_values(stored, shown):
    message = from_data(json.loads(migration.convert_cause(stored)))
    assert (message, in_korean(message)) == (stored, shown)


def test_every_migrated_sentence_has_a_code_that_takes_its_values():
    for code, sentence in migration.SENTENCES.items():
        values = {name: 12 for name, _kind in migration.PLACEHOLDER.findall(sentence)}
        message = from_data(migration.as_data(sentence % values))
        assert message.data["code"] == code
        assert in_korean(message) != message


def test_every_code_in_the_source_has_its_wording():
    sources = (
        path
        for app in ("rubrics_app", "runs_app", "oracle_site")
        for path in (ROOT / app).rglob("*.py")
    )
    codes = re.findall(
        r'stored_message\(\s*"(\w+)"', "".join(p.read_text("utf-8") for p in sources)
    )
    assert codes
    assert set(codes) <= WORDING.keys()


SHOW = """
from django.utils import translation
from rubrics_app.engine.stored_messages import translated
from runs_app.models import Result, Run
translation.activate("ko")
print([translated(run.cause) for run in Run.objects.all()])
print(Result.objects.filter(checks__contains="pii_found").count())
"""


def test_a_release_reads_in_korean_and_still_does_after_a_backup(new_cli, tmp_path):
    """The first restore goes into a database that was made straight from today's models."""
    old, restored = new_cli(), new_cli(migrated=False)
    assert old("manage", "restore", ROOT / "tests/releases/format-1/backup.zip").returncode == 0
    assert old("report", 2).returncode == 1
    assert old("manage", "backup", tmp_path / "backup.zip").returncode == 0
    assert restored("manage", "restore", tmp_path / "backup.zip").returncode == 0
    causes, notes = restored("manage", "shell", "-v0", "-c", SHOW).stdout.rsplit(maxsplit=1)
    assert re.search("[가-힣]", causes)
    assert int(notes) > 0
