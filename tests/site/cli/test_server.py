"""`--server`, against a real server and its worker."""

import json
import os
import re
import uuid
from pathlib import Path

import pytest

from runs_app.reports.formats import FORMATS
from tests.fake_judge import error
from tests.support.runs import drain

from .proxy import CUT, LOST, proxy_to
from .releases import BAD, GOOD, PROMISES, RASH, files, rubric


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("oracle_site.cli.remote.RETRY_SECONDS", 0.01)


@pytest.fixture
def name(site, judge):
    """Of this test's judge, rubric and dataset."""
    name = f"ci-{uuid.uuid4().hex[:8]}"
    site.api.post("judges/", json={"name": name, "base_url": judge.url, "model": "m"})
    return name


@pytest.fixture
def remote(command, site):
    def invoke(*arguments, url=site.url, token=site.token):
        return command(*arguments, "--server", url, env={"RUBRIC_ORACLE_TOKEN": token})

    return invoke


def release(name, *outputs):
    return ["run", *files(*outputs, definition=rubric(name=name), name=name), "--judge", name]


def runs(site, name):
    return site.api.get("runs/", params={"q": name}).json()["results"]


def test_the_reports_and_summary_are_those_of_the_local_command(site, name, cli, command):
    def reports(folder):
        return [word for each in FORMATS for word in (f"--{each}", f"{folder}/{each}")]

    env = {"RUBRIC_ORACLE_TOKEN": site.token, "PYTHONPROFILEIMPORTTIME": "1"}
    env |= {"RUBRIC_ORACLE_HOME": "unused"}
    arguments = [*release(name, GOOD, BAD, RASH), "--server", f"{site.url}/", "--label", "a=b=c"]
    done = cli(*arguments, *reports("remote"), env=env)
    [run] = runs(site, name)
    assert (done.returncode, run["url"] in done.stderr, run["labels"]) == (1, True, {"a": "b=c"})
    assert not re.search(r"\| +django$", done.stderr, re.MULTILINE) and not Path("unused").exists()
    local = site.cli("report", run["id"], *reports(Path("local").resolve()))
    assert (local.returncode, done.stdout) == (1, f"{local.stdout}\n{run['url']}\n")
    for each in FORMATS:
        assert Path("remote", each).read_bytes() == Path("local", each).read_bytes()


def test_stored_names_pipes_and_options_reach_the_server(site, name, remote):
    files(definition=rubric(name=name))
    reading, writing = os.pipe()
    os.write(writing, "질문,답변\n환불?,됩니다.\n".encode("cp949"))
    os.close(writing)
    Path(f"{name}.csv").symlink_to(f"/dev/fd/{reading}")
    columns = ["--encoding", "cp949", "--column", "input=질문", "--column", "output=답변"]
    first = remote("run", "rubric.yaml", f"{name}.csv", "--judge", name, *columns, "--csv", "-")
    os.close(reading)
    assert (first.exit_code, "됩니다." in first.stdout) == (0, True)
    options = ["--repeats", 3, "--no-cache", "--baseline", runs(site, name)[0]["id"]]
    second = remote("run", f"{name}@1", name, "--judge", name, *options, "--json", "-")
    report = json.loads(second.stdout)
    assert (report["judge"]["calls"], report["metrics"]["accuracy"]["regressed"]) == (3 + 1, 0)


def test_a_bad_file_stores_nothing(site, name, remote, judge):
    for file, named in (f"{name}.jsonl", "ine 2"), ("rubric.yaml", "line "):
        arguments = release(name, GOOD)
        Path(file).write_text(Path(file).read_text() + "{broken\n")
        done = remote(*arguments)
        assert (done.exit_code, file in done.stderr, named in done.stderr) == (2, True, True)
    assert judge.calls == 0
    for table in ("rubrics/", "datasets/"):
        assert site.api.get(table, params={"name": name}).json()["results"] == []


def test_an_outage_at_every_step_costs_nothing(site, name, remote):
    faults = {"POST": [503, LOST, LOST], "progress": [502, LOST], "report": [CUT]}

    def fault(method, path):
        waiting = next((left for word, left in faults.items() if word in method + path), None)
        return waiting.pop(0) if waiting else None

    with proxy_to(site.url, fault) as url:
        done = remote(*release(name, BAD), "--json", "-", url=url)
    assert (done.exit_code, json.loads(done.stdout)["gate"]) == (1, "BLOCK")
    assert (len(runs(site, name)), any(faults.values())) == (1, False)


def test_a_server_that_stays_away_is_exit_3_and_the_run_can_be_followed_again(
    site, name, remote, monkeypatch
):
    for patience in ("NEVER_REACHED", "OUTAGE"):
        monkeypatch.setattr(f"oracle_site.cli.remote.{patience}_SECONDS", 0.2)
    with proxy_to(site.url, lambda method, path: LOST if "progress" in path else None) as url:
        done = remote(*release(name, GOOD), url=url)
    [run] = runs(site, name)
    assert (done.exit_code, f"resume {run['id']} --server" in done.stderr) == (3, True)
    assert remote("resume", run["id"]).exit_code == 0
    with proxy_to(site.url, lambda method, path: 503) as url:
        away = remote("report", run["id"], url=url)
    assert (away.exit_code, "cannot be reached" in away.stderr) == (3, True)


def test_a_refused_key_pauses_the_run_until_it_is_resumed(site, name, remote, judge):
    judge.respond = lambda request: error(401, "Incorrect API key provided")
    done = remote(*release(name, GOOD))
    assert (done.exit_code, "Incorrect API key" in done.stderr) == (3, True)
    judge.respond = lambda request: None
    assert remote("resume", runs(site, name)[0]["id"]).exit_code == 0


@pytest.mark.parametrize(
    ("status", "code", "said"),
    [(307, 2, "not sent on"), (200, 2, "does not answer like"), (404, 2, "404"), (500, 3, "500")],
)
def test_an_address_that_is_not_the_server_is_asked_once(site, remote, status, code, said):
    asked = []
    with proxy_to(site.url, lambda method, path: asked.append(path) or status) as url:
        done = remote("report", 1, url=url)
    assert (done.exit_code, said in done.stderr, len(asked)) == (code, True, 1)


def test_a_good_token_is_not_blamed_for_what_its_owner_may_not_do(site, remote):
    with proxy_to(site.url, lambda method, path: 403) as url:
        done = remote("report", 1, url=url)
    assert (done.exit_code, "403" in done.stderr, "token" in done.stderr) == (2, True, False)


@pytest.mark.parametrize("token", ["", "revoked-secret", "two\nlines"])
def test_a_refused_token_is_exit_2(remote, token):
    done = remote("run", *files(GOOD), token=token)
    assert (done.exit_code, "RUBRIC_ORACLE_TOKEN" in done.stderr) == (2, True)
    assert "secret" not in done.output


@pytest.mark.parametrize("url", ["", "127.0.0.1:1", "http://me:secret@127.0.0.1", "http://[::1"])
def test_a_malformed_address_is_exit_2(remote, url):
    done = remote("report", 1, url=url)
    assert (done.exit_code, "--server must" in done.stderr) == (2, True)
    assert "secret" not in done.output


def test_a_missing_certificate_file_is_named(remote, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
    done = remote("report", 1)
    assert (done.exit_code, "SSL_CERT_FILE" in done.stderr) == (2, True)


def test_it_says_when_no_worker_is_live(live_server, user_as, command, monkeypatch):
    from oracle_site.accounts.credentials import create_token

    env = {"RUBRIC_ORACLE_TOKEN": create_token(user_as("editor"), "ci")}
    monkeypatch.setattr("oracle_site.cli.on_server.NO_WORKER_SECONDS", 0)
    # The worker turns up while the command waits.
    monkeypatch.setattr("oracle_site.cli.on_server.sleep", lambda seconds: drain())
    arguments = files(GOOD, definition=rubric(PROMISES))
    done = command("run", *arguments, "--server", live_server.url, env=env)
    assert (done.exit_code, done.stderr.count("No worker has taken this run")) == (0, 1)


def test_it_gives_up_when_no_worker_comes(live_server, user_as, command, monkeypatch):
    from oracle_site.accounts.credentials import create_token

    env = {"RUBRIC_ORACLE_TOKEN": create_token(user_as("editor"), "ci")}
    monkeypatch.setattr("oracle_site.cli.on_server.GIVE_UP_SECONDS", 0.2)
    arguments = files(GOOD, definition=rubric(PROMISES))
    done = command("run", *arguments, "--server", live_server.url, env=env)
    assert (done.exit_code, "No worker came" in done.stderr) == (3, True)
    drain()
    [resume] = re.findall("To go on: rubric-oracle (.+)", done.stderr)
    assert command(*resume.split(), env=env).exit_code == 0
