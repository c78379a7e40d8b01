import errno

import pytest
from django.db import OperationalError
from django.db.utils import ConnectionHandler

from oracle_site.logs import explain_outage
from tests.support.programs import wait_for
from tests.support.servers import new_database


def test_health_needs_no_login(client, db):
    assert client.get("/health/").json() == {"status": "ok", "database": "ok", "disk": "ok"}


def test_only_health_answers_a_probe_that_names_the_machine_by_its_address(client, db):
    paths = ("/health/", "/accounts/login/", "/api/v1/")
    statuses = [client.get(path, headers={"Host": "10.0.0.5:8000"}).status_code for path in paths]
    assert statuses == [200, 400, 400]


def test_health_fails_when_the_disk_is_nearly_full(client, db, monkeypatch):
    monkeypatch.setattr("oracle_site.health.LEAST_FREE_BYTES", 2**70)
    response = client.get("/health/")
    assert (response.status_code, response.json()["disk"]) == (503, "failing")


def test_a_database_that_cannot_grow_is_called_a_full_disk(db):
    sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
    with ConnectionHandler({"default": sqlite})["default"].cursor() as cursor:
        cursor.execute("PRAGMA max_page_count=1")
        with pytest.raises(OperationalError) as raised:
            cursor.execute("CREATE TABLE more (text)")
    assert "disk is full" in explain_outage(raised.value)


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [(OSError(errno.ENOSPC, "full"), 503, "disk is full"), (KeyError("private"), 500, "fault")],
)
def test_a_failed_request_says_what_kind_of_failure(client_as, monkeypatch, error, status, words):
    def fail(*arguments):
        raise error

    monkeypatch.setattr("oracle_site.accounts.pages.create_token", fail)
    client = client_as("viewer")
    client.raise_request_exception = False
    response = client.post("/accounts/tokens/", {"name": "CI"})
    assert (response.status_code, words in response.text) == (status, True)
    assert "private" not in response.text


def test_a_lost_database_is_explained_and_the_site_comes_back(postgres, new_cli, start_site):
    cli = new_cli(migrated=False)
    cli.env["RUBRIC_ORACLE_DATABASE_URL"] = new_database(postgres.url)
    site = start_site("--no-worker", cli=cli)
    postgres.stop()
    try:
        assert site.api.get(f"{site.url}/health/").json()["database"] == "failing"
        for response in site.api.get(f"{site.url}/accounts/login/"), site.api.get("schema/"):
            assert (response.status_code, "cannot be reached" in response.text) == (503, True)
        refused = cli("worker")
        assert (refused.returncode, "Cannot open the database" in refused.stderr) == (2, True)
    finally:
        postgres.start()
    wait_for(lambda: site.api.get(f"{site.url}/health/").is_success)
    assert site.token not in site.log
