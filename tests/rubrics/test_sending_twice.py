"""A form that arrives twice is answered as it was the first time."""

import pytest
from playwright.sync_api import expect

from rubrics_app.drafts.storage import open_draft
from rubrics_app.models import Rubric
from tests.support.browser import press

from .rubrics import SUPPORT
from .test_browser import field, rung

FACT = "accuracy/altered-fact"


def press_twice(page, name):
    """The browser never sees the answer to the first."""

    def send_twice(route):
        if route.request.method == "POST":
            route.fetch(max_redirects=0)
        route.continue_()

    page.route(page.url, send_twice, times=1)
    press(page, name)


def test_a_starter_is_used_and_published_twice(site, page):
    page.goto("/rubrics/new/en/coherence/")
    field(page, "Rubric name").fill("Sent twice")
    press_twice(page, "Use this starter")
    field(rung(page, 0), "Condition").fill("The output rambles.")
    page.get_by_role("link", name="Review and publish").click()
    page.wait_for_url("**/publish/")
    press_twice(page, "Publish version 2")
    expect(page.locator("#messages .notice")).to_have_text(["Version 2 is published."])
    (rubric,) = site.api.get("rubrics/", params={"name": "Sent twice"}).json()["results"]
    assert rubric["latest_version"] == 2


@pytest.mark.parametrize("url", ["new/", "new/en/code/", "{}/duplicate/", "import/"])
def test_only_the_same_form_finds_the_rubric_it_made(editor, rubric, url):
    url = "/rubrics/" + url.format(rubric.pk)

    def form():
        token = editor.get(url).context["form"]["token"].value()
        return {"token": token, "name": "New", "text": SUPPORT}

    sent = form()
    assert editor.post(url, sent).url == editor.post(url, sent).url
    assert "Another rubric" in editor.post(url, form()).text
    assert Rubric.objects.count() == 2


def test_a_second_publish_leaves_later_edits_in_the_draft(tab, other_tab, rubric):
    revision = tab.type(FACT, "text", "Mine.")["revision"]
    tab.publish(revision=revision)
    other_tab.type("accuracy/no-referral", "text", "Theirs.")
    assert tab.publish(revision=revision).status_code == 302
    assert "Review it again" in other_tab.publish(revision=revision).text
    assert rubric.versions.count() == 2 and open_draft(rubric).row.edited


def test_a_draft_is_discarded_twice(tab, rubric):
    sent = {"revision": tab.type(FACT, "text", "Mine.")["revision"]}
    url = f"/rubrics/snapshots/{rubric.latest_version().snapshot_id}/restore/"
    assert [tab.client.post(url, sent).status_code for _again in range(2)] == [302, 302]
