import pytest
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile

from rubrics_app.engine.rubric.files import load_rubric

from .rubrics import SUPPORT, publish

RUBRICS = "/api/v1/rubrics/"
NURSE = SUPPORT.replace("a doctor", "a nurse")


@pytest.fixture
def api(api_as):
    return api_as("editor", "robot")


def test_a_rubric_from_creation_to_archive(api):
    first, second = yaml.safe_load(SUPPORT), yaml.safe_load(NURSE)
    created = api.post(RUBRICS, {"definition": first})
    assert (created.status_code, created.json()["latest_version"]) == (201, 1)
    url = f"{RUBRICS}{created.json()['id']}/"

    draft = api.put(url + "draft/", {"definition": second}).json()
    assert (draft["definition"], draft["edited"], draft["problems"]) == (second, True, [])
    draft = api.put(url + "draft/", draft).json()
    version = api.post(url + "publish/", {"note": "Nurse", "revision": draft["revision"]}).json()
    assert (version["number"], version["author"], version["note"]) == (2, "robot", "Nurse")

    assert [each["number"] for each in api.get(url + "versions/").json()["results"]] == [2, 1]
    assert api.get(url + "versions/1/").json()["definition"] == first
    assert yaml.safe_load(api.get(url + "versions/1/export/").text) == first
    assert yaml.safe_load(api.get(url + "export/", HTTP_ACCEPT="application/yaml").text) == second
    [change] = api.get(url + "diff/?a=1&b=2").json()
    assert (change["rule"], change["change"]) == ("no-referral", "changed")
    assert "nurse" in change["after"]["unless"]
    assert api.get(url + "diff/?a=1&b=9").status_code == 404

    assert api.post(url + "restore/", {"version": 1}).json()["definition"] == first
    assert api.post(url + "duplicate/", {"name": "Copy"}).status_code == 201
    assert api.patch(url, {"archived": True}).json()["archived"] is True
    assert [each["name"] for each in api.get(RUBRICS + "?archived=false").json()["results"]] == [
        "Copy"
    ]


def test_import_publishes_only_a_new_name_or_on_request(api):
    first = api.post(RUBRICS + "import/", {"yaml": SUPPORT}).json()
    file = SimpleUploadedFile("r.yaml", NURSE.encode())
    branch = api.post(RUBRICS + "import/", {"file": file}, format="multipart").json()
    assert (first["version"], branch["version"]) == (1, None)
    assert len(api.get(f"/api/v1/snapshots/diff/?a={first['id']}&b={branch['id']}").json()) == 1
    api.post(RUBRICS + "import/", {"definition": branch["definition"], "publish": True})
    assert api.get(f"/api/v1/snapshots/{branch['id']}/").json()["version"] == 2


def test_unseen_work_is_never_replaced(api, tab, rubric):
    url = f"{RUBRICS}{rubric.pk}/"
    tab.type("accuracy/altered-fact", "text", "Typed in a browser.")
    definition = load_rubric(NURSE).as_data()
    assert api.put(url + "draft/", {"definition": definition}).status_code == 409
    assert api.post(url + "restore/", {"version": 1, "revision": "0.0"}).status_code == 409
    publish(NURSE)
    assert api.post(url + "publish/").status_code == 409
    assert api.post(url + "draft/merge/").json()["behind"] is False
    published = api.post(url + "publish/").text
    assert "Typed in a browser." in published and "nurse" in published


def test_an_empty_draft_says_what_it_lacks(api):
    url = f"{RUBRICS}{api.post(RUBRICS, {'name': 'Blank'}).json()['id']}/"
    [problem] = api.get(url + "draft/").json()["problems"]
    assert problem["place"] == "metric › rule › Condition"
    assert {api.post(url + "publish/").status_code, api.get(url + "export/").status_code} == {400}


@pytest.mark.parametrize(
    "path, body, words",
    [
        ("", {}, "Give a name"),
        ("", {"name": "Support answers"}, "Another rubric"),
        ("", {"name": "two\nlines"}, "one line"),
        ("", {"definition": {"name": "x", "metrics": []}}, "metrics"),
        ("import/", {}, "Give one of"),
        ("import/", {"yaml": SUPPORT.replace("against:", "agains:")}, "line 10"),
        ("lint/", [], "Invalid data"),
    ],
)
def test_bad_input_is_a_400_that_says_why(api, rubric, path, body, words):
    response = api.post(RUBRICS + path, body)
    assert response.status_code == 400 and words in response.text


def test_a_viewer_may_lint_and_read_but_not_write(api_as, rubric):
    api = api_as("viewer")
    advice = api.post(RUBRICS + "lint/", {"yaml": SUPPORT.replace("a doctor", "a good doctor")})
    assert any("good" in each["message"] and each["fix"] for each in advice.json())
    assert {each["language"] for each in api.get(RUBRICS + "starters/").json()} == {"en", "ko"}
    own = f"{RUBRICS}{rubric.pk}/"
    posts = [RUBRICS, RUBRICS + "import/"]
    posts += [own + end for end in ("publish/", "restore/", "duplicate/", "draft/merge/")]
    refused = [*map(api.post, posts), api.put(own + "draft/"), api.patch(own)]
    assert {response.status_code for response in refused} == {403}
