"""Nothing that was typed leaves the draft unannounced, and it can be brought back."""

import re

import pytest
from playwright.sync_api import expect

from rubrics_app.drafts.storage import MAX_LOST_TEXTS, open_draft
from tests.support.browser import press

from .rubrics import SUPPORT, publish
from .tab import Tab
from .test_browser import draft_rules, field, open_editor, rung, saved

FACT = "accuracy/altered-fact"
WORDS = "The output alters a period."


def make_it_a_check(page):
    field(rung(page, 0), "Decided by").select_option("python")


def remove_it(page):
    press(rung(page, 0), "Remove the rule")


def discard_the_draft(page):
    page.locator(".editor-bar summary").click()
    page.get_by_role("link", name="Discard the draft").click()
    press(page, "Replace the draft")


def keep_yours(page):
    field(rung(page, 0), "Condition").fill("Other words.")
    press(page, "Keep yours")


def two_editors(site, page, open_page, name):
    rubric = open_editor(site, page, name)
    other = open_page(site, viewport={"width": 1280, "height": 600})
    other.goto(page.url)
    return rubric, other


def expect_told(page):
    notice = page.locator("#lost-text .lost", has_text=WORDS)
    expect(notice.get_by_text(WORDS)).to_be_in_viewport()
    return notice


@pytest.mark.parametrize("change", [make_it_a_check, remove_it, discard_the_draft, keep_yours])
def test_both_editors_are_told_and_the_words_come_back(site, page, open_page, change):
    rubric, other = two_editors(site, page, open_page, f"Lost to {change.__name__}")
    field(rung(page, 0), "Condition").fill(WORDS)
    saved(page)
    change(other)
    press(expect_told(other), "Dismiss")
    expect(other.locator("#lost-text .lost")).to_have_count(0)

    notice = expect_told(page)
    expect(page.locator("#save-state")).to_contain_text("no longer in the draft")
    press(notice, "Bring the text back")
    saved(page)
    expect(notice).to_have_count(0)
    expect(field(rung(page, 0), "Condition")).to_have_value(WORDS)
    assert draft_rules(site, rubric)[0]["if"] == WORDS
    if change is keep_yours:
        expect(other.locator("#lost-text")).to_contain_text("Other words.")


def test_typing_into_a_field_that_the_rule_no_longer_has(site, page, open_page, assert_accessible):
    rubric, other = two_editors(site, page, open_page, "Typed in vain")
    make_it_a_check(other)
    expect(field(rung(other, 0), "Condition")).to_have_count(0)
    field(rung(page, 0), "Condition").fill("The output alters")
    expect(page.locator("#lost-text")).to_contain_text("The output alters")
    field(rung(page, 0), "Condition").fill(WORDS)
    expect_told(other), expect_told(page)
    expect(page.locator(".lost")).to_have_count(1)
    assert_accessible(page)
    press(page, "Bring the text back")
    saved(page)
    assert draft_rules(site, rubric)[0]["if"] == WORDS


def test_hangul_is_composed_across_a_save_and_a_redraw(site, page):
    rubric = open_editor(site, page, "Composed")
    keyboard = page.context.new_cdp_session(page)

    def compose(*steps):
        for text in steps:
            place = {"selectionStart": 1, "selectionEnd": 1}
            keyboard.send("Input.imeSetComposition", {"text": text} | place)

    def commit(text):
        keyboard.send("Input.insertText", {"text": text})

    text = field(rung(page, 0), "Condition")
    text.fill("")
    compose("ㅎ", "호")
    saved(page)
    compose("화", "환")
    commit("환")

    held = []
    page.route("**/edit/", lambda route: held.append(route), times=1)
    with page.expect_request("**/edit/"):
        press(page, "Add a rule")
    text.press("End")
    compose("ㅂ", "부")
    held[0].continue_()
    saved(page)
    compose("불")
    commit("불")
    expect(rung(page, 2)).to_be_visible()
    compose("ㅇ", "으", "은")
    commit("은")
    expect(text).to_have_value("환불은")
    saved(page)
    assert draft_rules(site, rubric)[0]["if"] == "환불은"
    expect(page.locator("#others-edited")).to_be_hidden()


def lost_texts(tab):
    return open_draft(tab.rubric).lost_texts


def bring_back(tab):
    return tab._redraw(action="bring-back", lost=lost_texts(tab)[0].id)


def discard(tab):
    url = f"/rubrics/snapshots/{tab.rubric.latest_version().snapshot_id}/restore/"
    tab.client.post(url, {"revision": open_draft(tab.rubric).revision})


def test_a_discarded_draft_comes_back_with_its_new_rules_and_metrics(tab, other_tab):
    tab.type("", "name", "Renamed")
    tab.type("accuracy/no-referral", "mode", "if")
    tab.act("add-rule", "accuracy")
    tab.type("accuracy/2", "text", WORDS)
    tab.act("add-metric")
    tab.type("3/0", "text", "The output swears.")
    before = tab.data
    discard(other_tab)
    assert tab.data != before
    bring_back(tab)
    assert (tab.data, lost_texts(tab)) == (before, [])


@pytest.mark.parametrize("place", [FACT, "accuracy"])
def test_lost_text_outlives_a_publication_and_waits_for_its_typist(
    tab, other_tab, editor, client_as, place
):
    tab.type(FACT, "text", WORDS)
    before = tab.data
    other_tab.act("remove", place)
    other_tab.publish()

    def news(client):
        return re.search(r'id="lost-text">(.*?)<aside', client.get(tab.url).text, re.S)[1]

    assert WORDS in news(editor) and WORDS not in news(client_as("editor", "third"))
    bring_back(Tab(editor, tab.rubric))
    assert tab.data == before


def test_a_merged_file_that_makes_the_rule_a_check_keeps_the_words(tab):
    tab.type("accuracy/no-referral", "text", WORDS)
    asked = "when: The input asks for medical advice.\n        unless: The output tells the user"
    publish(SUPPORT.replace(asked, "unless: {check: json} #"))
    assert WORDS in tab.act("merge")


def test_ordinary_editing_announces_nothing(tab, other_tab, editor):
    tab.type(FACT, "text", WORDS)
    tab.type(FACT, "kind", "python")
    tab.type(FACT, "kind", "judge")
    tab.act("remove", FACT), tab.act("undo", FACT)
    Tab(editor, tab.rubric).act("remove", FACT)
    other_tab.act("undo", FACT)
    other_tab.type(FACT, "text", WORDS + " Really.")
    assert lost_texts(tab) == []


def test_a_polling_page_hears_of_edits_and_of_versions(tab, other_tab):
    def polled():
        return tab.client.get(tab.url + "?revision").json()["revision"]

    assert polled() == tab.revision
    assert other_tab.type(FACT, "text", WORDS)["revision"] == polled() != tab.revision
    publish(SUPPORT.replace("a doctor", "a nurse"))
    assert polled() == open_draft(tab.rubric).revision != other_tab.revision


def test_an_undo_ends_the_loss_and_only_the_latest_are_kept(tab, other_tab):
    tab.type(FACT, "text", WORDS)
    other_tab.act("remove", FACT), other_tab.act("undo", FACT)
    assert lost_texts(tab) == []
    for number in range(MAX_LOST_TEXTS + 1):
        tab.open(FACT)
        tab.type(FACT, "text", f"Wording {number}.")
        discard(other_tab)
    assert len(lost_texts(tab)) == MAX_LOST_TEXTS
    assert f"Wording {MAX_LOST_TEXTS}." in bring_back(tab)
