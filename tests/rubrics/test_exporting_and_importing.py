import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.rubric.files import load_rubric
from rubrics_app.models import Rubric
from rubrics_app.versions import find_snapshot
from tests.support.browser import press

from .rubrics import SUPPORT
from .test_browser import field, open_editor

BRANCH = SUPPORT.replace("a doctor", "a nurse")


@pytest.mark.parametrize(
    "place, name, typed",
    [
        ("format/pure-json", "json-schema", '{"type": "object",}'),
        ("format", "warn-pass_rate_below", "99,5"),
        ("format", "warn-pass_rate_below", "100.5"),
        ("format", "block-regressions_over", "-1"),
        ("relevance", "warn-mean_score_below", "4,5"),
        ("relevance/long-aside", "quoted_over", "3OO\n#"),
        ("relevance/aside", "then", ""),
    ],
)
def test_an_export_keeps_a_typo_and_cannot_be_imported(tab, place, name, typed):
    tab.open(place)
    assert tab.type(place, name, typed)["outcome"] == "saved"
    export = tab.client.get(tab.url + "export/").text
    assert export.startswith("# The draft is not finished.") and typed[:3] in export
    with pytest.raises(InputError, match=name.rpartition("-")[2]):
        load_rubric(export)
    url = f"/api/v1/rubrics/{tab.rubric.pk}/draft/"
    draft = tab.client.get(url).json()
    assert tab.client.put(url, draft, "application/json").status_code == 400


def test_an_export_is_mended_and_imported_as_a_new_rubric(site, page):
    open_editor(site, page, "Exported", "?metric=format")
    press(page, "Conditions")
    page.get_by_label("Warn: Pass rate is below").fill("99,5")
    page.locator(".editor-bar summary").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export the draft").click()
    file = download.value.path()

    page.goto("/rubrics/import/")
    field(page, "File").set_input_files(file)
    press(page, "Import")
    expect(page.get_by_role("alert")).to_contain_text("pass_rate_below")
    field(page, "File").set_input_files(file)
    field(page, "Or paste its text").fill(file.read_text().replace("99,5", "0.995"))
    page.get_by_label("Name for a new rubric").fill("Imported anew")
    press(page, "Import")
    expect(page.get_by_role("alert")).to_contain_text("not both")
    press(page, "Import")
    expect(page.locator("h1")).to_have_text("Imported anew")
    expect(page.locator("main")).to_contain_text("below 99.5%")


def test_a_new_rubrics_name_must_be_free(editor, api_as, rubric):
    file = SimpleUploadedFile("r.yaml", BRANCH.encode())
    page = editor.post("/rubrics/import/", {"file": file, "name": rubric.name})
    assert "Another rubric" in page.text
    made = api_as("editor").post("/api/v1/rubrics/import/", {"yaml": BRANCH, "name": "Copy"}).json()
    assert (made["version"], made["definition"]["name"]) == (1, "Copy")
    assert (Rubric.objects.count(), rubric.versions.count()) == (2, 1)


def test_a_then_b_then_a_again_is_a_under_a_new_number(api_as):
    api = api_as("editor")
    for number, text in enumerate([SUPPORT, BRANCH, SUPPORT], 1):
        made = api.post("/api/v1/rubrics/import/", {"yaml": text, "publish": True}).json()
        assert made["version"] == number
        assert find_snapshot("Support answers").definition == load_rubric(text)
    assert find_snapshot("Support answers@2").definition == load_rubric(BRANCH)


def test_the_draft_holds_the_file_that_was_imported_last(editor, tab):
    for text in (BRANCH, SUPPORT):
        page = editor.post("/rubrics/import/", {"text": text}, follow=True)
        editor.post(page.request["PATH_INFO"], {"revision": page.context["draft"].revision})
        assert tab.data == load_rubric(text).as_data()
