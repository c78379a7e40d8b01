"""The rubric pages say what is so, in the words of their own forms."""

import pytest
from playwright.sync_api import expect

from rubrics_app.models import Rubric
from tests.support.browser import press

from .rubrics import SUPPORT, publish
from .test_browser import field, named, open_editor
from .test_pages import diff


def test_a_diff_names_the_versions_that_were_asked_for(site, page):
    text = named("Restored")
    for each in (text, text.replace("a doctor", "a nurse"), text):
        made = site.api.post("rubrics/import/", json={"yaml": each, "publish": True}).json()
    history, heading = f"/rubrics/{made['rubric']}/history/", page.locator(".page-header p")
    page.goto(history)
    page.get_by_role("link", name="What changed").last.click()
    expect(heading).to_have_text("Version 1 → Version 2")
    page.get_by_role("link", name="Swap sides").click()
    expect(heading).to_have_text("Version 2 → Version 1")
    page.goto(history)
    field(page, "From version").select_option("1")
    press(page, "Compare")
    expect(heading).to_have_text("Version 1 → Version 3")


def test_a_diff_of_snapshots_and_a_restore_name_the_earlier_number(tab, editor, rubric):
    publish(SUPPORT.replace("a doctor", "a nurse")), publish(SUPPORT)
    page = diff(editor, "Support answers@1", "Support answers@2")
    assert [version.number for version in page.context["versions"]] == [1, 2]
    url = f"/rubrics/snapshots/{rubric.latest_version().snapshot_id}/restore/?version=1"
    assert url in editor.get(f"/rubrics/{rubric.pk}/history/").text
    assert ">Version 1<" in editor.get(url).text


def test_a_mistake_is_told_in_the_forms_words(site, page):
    open_editor(site, page, "Plain words", "?metric=relevance")
    field(page, "Lowest passing score").fill("9")
    words = "“Lowest passing score” is above ELSE, so no case could pass."
    expect(page.locator(".note.mistake")).to_contain_text(words)
    page.get_by_role("link", name="Review and publish").click()
    expect(page.locator("main li")).to_contain_text([words])


@pytest.mark.parametrize(
    "place, name, typed, words",
    [
        ("relevance/no-answer", "then", "4", "lowest THEN up, with ELSE highest"),
        ("relevance/aside", "then", "5", "same score as ELSE"),
        ("accuracy", "sees", ["input"], "to “Besides the output, the judge sees”"),
        ("format", "block-mean_score_below", "4", "Mean score is below"),
    ],
)
def test_no_note_uses_a_files_key(tab, place, name, typed, words):
    tab.open(place)
    notes = "".join(tab.type(place, name, typed)["notes"].values())
    assert words in notes and f"<code>{name.rpartition('-')[2]}<" not in notes


def test_a_users_key_stays_even_if_a_file_has_such_a_key(tab):
    tab.type("accuracy/0", "key", "when")
    assert "<code>when</code>" in tab.type("accuracy/1", "key", "when")["note"]


@pytest.mark.parametrize("width", [1280, 390])
def test_a_long_name_fits_every_page(site, open_page, width):
    page = open_page(site, viewport={"width": width, "height": 800})
    rubric = open_editor(site, page, f"{width}{'W' * 190}")
    overflow = """[...document.querySelectorAll("html, .table-wrap")]
        .map((each) => each.scrollWidth - each.clientWidth)"""
    for url in [f"?q={width}W", *(f"{rubric}/{end}" for end in ("", "edit/", "publish/"))]:
        page.goto(f"/rubrics/{url}")
        assert set(page.evaluate(overflow)) == {0}, url


def test_a_parameter_that_a_column_gives_is_named(editor):
    rule = "{key: long, if: {check: longer_than, limit: {column: most}}}"
    publish(f"{{name: Short, metrics: [{{key: m, rules: [{rule}]}}]}}")
    page = editor.get(Rubric.objects.get(name="Short").get_absolute_url())
    assert "<dt>Limit, from the column</dt>" in page.text
