"""Two teams on one installation, through the pages, the API, the command and Python."""

import json
import re
from importlib import import_module
from textwrap import dedent

import pytest
from django.apps import apps
from django.contrib.auth.models import Group, User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from playwright.sync_api import expect

from oracle_site.accounts.roles import grant_role, role_of
from rubrics_app.projects import DEFAULT, NO_PROJECT, Project, every_project, in_project
from runs_app.datasets import uploads
from runs_app.datasets.case_labels import CaseLabel, labels_in
from runs_app.datasets.models import Dataset
from runs_app.execution import suggestions
from runs_app.execution.worker import drain
from runs_app.lifecycle import delete
from runs_app.models import Run
from runs_app.results.baselines import pinned_baseline
from runs_app.tasks import SUGGESTIONS
from tests.fake_judge import MARKER
from tests.support.routes import RULE
from tests.support.runs import (
    fresh,
    jsonl,
    launch_run,
    make_dataset,
    make_run,
    make_waiting_suggestions,
    report_of,
)

from .samples import write_release

RUBRIC = {"name": "Support", "metrics": [{"key": "accuracy", "rules": [RULE]}]}
CASES = [{"id": "a", "input": "Hello", "output": f"{MARKER} today"}]
RUNS = "/api/v1/runs/"


@pytest.fixture
def other(db):
    return Project.objects.create(name="other").name


def files():
    return {
        "rubric": SimpleUploadedFile("rubric.json", json.dumps(RUBRIC).encode()),
        "dataset": SimpleUploadedFile("cases.jsonl", jsonl(CASES).encode()),
        "judges": "team",
    }


def test_the_same_names_and_cases_share_nothing(other, judge, api_as):
    admin, ours = api_as("administrator"), make_run(RUBRIC, CASES, judge)
    asked = len(judge.requests)
    overturn = {"case": "a", "metric": "accuracy", "action": "overturn", "note": "Fine"}
    assert admin.post(f"{RUNS}{ours.pk}/reviews/", overturn).status_code == 201
    assert admin.post(f"{RUNS}{ours.pk}/pin/").status_code < 300
    CaseLabel.objects.create(text=ours.dataset.cases.get().text_id, is_good=True)

    with in_project(other):
        theirs = make_run(RUBRIC, CASES, judge)
        assert (theirs.gate, len(judge.requests)) == ("BLOCK", 2 * asked)
        assert (str(theirs.dataset), theirs.version.number) == ("cases@1", 1)
        assert theirs.dataset != ours.dataset
        assert not pinned_baseline("Support")
        assert not labels_in(theirs.dataset_id).exists()
        assert make_run(RUBRIC, CASES, judge).usage_of()["cached"]

    # Nor does a decision reach another project's runs that are already stored.
    for action in ("undo", "overturn"):
        assert (
            admin.post(f"{RUNS}{ours.pk}/reviews/", overturn | {"action": action}).status_code
            == 201
        )
    assert (fresh(ours).gate, labels_in(ours.dataset_id).count()) == ("PASS", 1)
    before = report_of(ours)
    with in_project(other):
        assert fresh(theirs).gate == "BLOCK"
        delete.delete_dataset(theirs.dataset)
    assert report_of(ours) == before


def test_one_worker_serves_every_project(other, judge):
    launch_run(RUBRIC, CASES, judge)
    with in_project(other):
        launch_run(RUBRIC, CASES, judge)
    with in_project(NO_PROJECT):
        drain()
    with every_project():
        ended = set(Run.objects.values_list("project", "state", "gate"))
    assert ended == {(name, "finished", "BLOCK") for name in (DEFAULT, other)}


def dataset_names(adviser, given):
    return [dataset.name for dataset in Dataset.objects.all()]


def test_a_worker_does_each_chore_in_its_own_project(other, stored_judge, user_as, monkeypatch):
    monkeypatch.setitem(SUGGESTIONS, "names", dataset_names)
    monkeypatch.setattr(uploads, "QUICK_BYTES", 0)
    monkeypatch.setattr(delete, "QUICK_CASES", 0)
    make_dataset(CASES, "ours")
    with in_project(other):
        old = make_run(RUBRIC, CASES, endpoints=[stored_judge.endpoint]).dataset
        delete.delete_dataset(old)
        upload = uploads.store_upload(files()["dataset"], user_as("editor"), "theirs")
        uploads.start_import(upload, {"name": "theirs"})
        suggestion = suggestions.start("names:", {}, stored_judge, None)
    with every_project():
        uploads.import_waiting_uploads()
        delete.finish_deletions()
        make_waiting_suggestions()
        suggestion.refresh_from_db()
        stored = set(Dataset.with_hidden.values_list("project", "name"))
    assert (stored, suggestion.result) == ({(DEFAULT, "ours"), (other, "theirs")}, ["theirs"])


def test_the_roles_of_an_earlier_release_move_into_default(db):
    names = ["viewer", "reviewer", "editor", "administrator"]
    for name in names:
        User.objects.create(username=name).groups.add(Group.objects.get_or_create(name=name)[0])
    User.objects.create(username="in no group")
    migration = import_module("oracle_site.accounts.migrations.0004_roles_in_default_project")
    migration.move_roles(apps, None)
    people = User.objects.order_by("pk")
    assert [role_of(user, DEFAULT) for user in people] == [*names, "viewer"]
    assert [role_of(user, "other") for user in people] == [None] * 3 + ["administrator", None]


def test_a_rubrics_runs_are_found_without_walking_the_project(db):
    plan = Run.objects.filter(snapshot__rubric=1).order_by("-pk").explain()
    assert connection.vendor != "sqlite" or "runs_of_project" not in plan


def test_the_api_takes_a_project_in_the_address_or_the_body(other, stored_judge, api_as):
    editor, once = api_as("editor"), {"Idempotency-Key": "build-1"}
    grant_role(editor.user, "editor", other)
    first = editor.post(RUNS, files(), "multipart", headers=once)
    second = editor.post(RUNS, files() | {"project": other}, "multipart", headers=once)
    stored = {"rubric": "Support", "dataset": "cases", "judges": ["team"]}
    third = editor.post(RUNS, stored | {"project": other})
    assert [each.status_code for each in (first, second, third)] == [201] * 3
    listed = editor.get(f"{RUNS}?project=other&page_size=1").json()
    found = listed["results"] + editor.get(listed["next"]).json()["results"]
    assert [run["id"] for run in found] == [third.data["id"], second.data["id"]]
    assert [run["id"] for run in editor.get(RUNS).data["results"]] == [first.data["id"]]
    assert editor.get(f"{RUNS}{second.data['id']}/?project=default").status_code == 404
    assert editor.post(f"{RUNS}?project=default", stored | {"project": other}).status_code == 400
    across = f"{RUNS}{third.data['id']}/compare/?baseline={first.data['id']}"
    assert editor.get(across).status_code == 400


def test_a_refusal_does_not_tell_what_exists_elsewhere(other, judge, api_as):
    with in_project(other):
        run = make_run(RUBRIC, CASES, judge)
    editor = api_as("editor")

    def answer(url, word):
        response = editor.get(url.format(word))
        return response.status_code, response.text.replace(str(word), "")

    assert answer(RUNS + "?project={}", other) == answer(RUNS + "?project={}", "missing")
    for url in (RUNS + "{}/", RUNS + "find/?run={}"):
        assert answer(url, run.pk) == answer(url, 987654)
    assert editor.get("/api/v1/projects/").data["results"] == [{"name": DEFAULT, "role": "editor"}]


def test_a_token_without_the_default_project_is_told_to_name_one(other, api_as):
    with in_project(other):
        editor = api_as("editor")
    refused = editor.get(RUNS)
    assert (refused.status_code, other in refused.data["detail"]) == (403, True)
    index = editor.get("/api/v1/").data
    assert (index["project"], editor.get(index["runs"]).status_code) == (other, 200)
    assert editor.get("/api/v1/judges/").status_code == 200


def test_with_one_project_no_page_speaks_of_projects(judge, client_as):
    run, admin = make_run(RUBRIC, CASES, judge), client_as("administrator")
    for url in ("/runs/", run.get_absolute_url(), "/activity/", "/accounts/people/", "/datasets/"):
        page = admin.get(url)
        assert (page.status_code, "project" in page.text.lower()) == (200, False), url
    assert "project" not in admin.cookies


def test_an_administrator_adds_a_project_and_gives_roles_in_it(client_as, client, judge):
    admin, mina = client_as("administrator"), client_as("editor", "mina")
    assert "up to 50 letters" in admin.post("/accounts/projects/", {"name": "a/b"}).text
    assert admin.post("/accounts/projects/", {"name": "상담 "}).status_code == 302
    assert "has this name" in admin.post("/accounts/projects/", {"name": "상담"}).text

    role = f"/accounts/people/{mina.user.pk}/role/"
    admin.post(f"{role}?project=상담", {"role": "viewer"})
    admin.post(f"{role}?project=default", {"role": "none"})
    assert (role_of(mina.user, "상담"), role_of(mina.user, DEFAULT)) == ("viewer", None)
    assert [mina.get(url).status_code for url in ("/runs/", "/datasets/new/")] == [200, 403]

    page = admin.post("/accounts/people/?project=상담", {"role": "reviewer"}, follow=True)
    link = re.search(r"/accounts/invitation/[\w-]+/", page.text)[0]
    words = {"username": "jun", "password1": "a long phrase", "password2": "a long phrase"}
    joined = client.post(link, words).wsgi_request.user
    assert list(joined.memberships.values_list("project", "role")) == [("상담", "reviewer")]


def test_only_an_empty_project_can_be_deleted(other, judge, api_as):
    admin = api_as("administrator")
    assert admin.post("/api/v1/projects/", {"name": "typo"}).status_code == 201
    with in_project(other):
        make_run(RUBRIC, CASES, judge)
        member = api_as("viewer").user
    answers = [admin.delete(f"/api/v1/projects/{n}/").status_code for n in ("typo", other, DEFAULT)]
    assert answers == [204, 409, 400]
    assert role_of(member, other) == "viewer"
    with in_project(other):
        emptied = Dataset.objects.get()
    admin.post("/api/v1/projects/", {"name": "emptied"})
    given = {"name": emptied.name, "cases": CASES}
    made = admin.post("/api/v1/datasets/?project=emptied", given, format="json").json()
    assert admin.delete(f"/api/v1/datasets/{made['id']}/").status_code == 204
    assert admin.delete("/api/v1/projects/emptied/").status_code == 204


def test_commands_and_python_choose_a_project(cli, tmp_path):
    release = write_release(tmp_path)
    assert cli("run", *release, "--project", "Bot", "--label", "branch=main").returncode == 1
    assert cli("report", "branch=main").returncode == 2
    assert cli("report", "branch=main", env={"RUBRIC_ORACLE_PROJECT": "bot"}).returncode == 1
    assert cli("report", 1).returncode == 1
    assert "no project named “typo”" in cli("report", 1, "--project", "typo").stderr
    script = """
        import pytest, rubric_oracle
        print(rubric_oracle.evaluate("Refunds", "cases", project="bot").gate)
        with pytest.raises(rubric_oracle.InputError):
            rubric_oracle.evaluate("Refunds", "cases")
        print(rubric_oracle.evaluate("rubric.yaml", "cases.jsonl", project="new", store=True).run)
    """
    assert cli.python(dedent(script)).split() == ["BLOCK", "2"]
    assert cli("report", 2, "--project", "new").returncode == 1


def test_a_server_and_two_tabs(start_site, open_page, tmp_path):
    site, release = start_site(), write_release(tmp_path)
    run = ("run", *release, "--server", site.url, "--project", "bot", "--csv", "-")
    token = {"RUBRIC_ORACLE_TOKEN": site.token}
    assert "no project named “bot”" in site.cli(*run, env=token).stderr
    assert site.api.post("projects/", json={"name": "bot"}).status_code == 201
    done = site.cli(*run, env=token)
    assert (done.returncode, "guarantee" in done.stdout) == (1, True), done.stderr

    page = open_page(site)
    page.goto("/rubrics/")
    expect(page.get_by_role("link", name="Refunds")).to_have_count(0)
    page.locator(".projects summary").click()
    page.get_by_role("link", name="bot", exact=True).click()
    expect(page.get_by_role("link", name="Refunds")).to_be_visible()

    page.goto("/datasets/new/")
    page.context.new_page().goto("/runs/?project=default")
    page.locator("input[type=file]").set_input_files(release[1])
    page.get_by_role("button", name="Preview").click()
    page.wait_for_url(re.compile("/uploads/"))
    expect(page.locator(".projects summary")).to_contain_text("bot")
    assert "Traceback" not in site.log
