"""From a failure to a corrected regression case, in a real browser."""

import json
import uuid

from playwright.sync_api import expect

from tests.runs.datasets.test_editing import CASES, RUBRIC


def test_a_failure_becomes_a_case_that_is_edited_and_saved(page, site, assert_accessible):
    name = uuid.uuid4().hex
    page.goto("/datasets/new/")
    token = page.locator("[name=csrfmiddlewaretoken]").first.input_value()
    cases = [*CASES, {"id": "d", "input": "Parcel?", "output": "In 2 days."}]
    files = {"rubric": json.dumps(RUBRIC | {"name": name}), "dataset": json.dumps(cases)}
    parts = {
        key: {"name": f"{name}-run.json", "mimeType": "application/json", "buffer": text.encode()}
        for key, text in files.items()
    }
    made = page.request.post("/api/v1/runs/", multipart=parts, headers={"X-CSRFToken": token})
    assert made.ok, made.text()
    run = f"/runs/{made.json()['id']}/"
    page.goto(run)
    expect(page.locator("#gate-answer")).to_have_text("Do not ship")
    page.goto(f"{run}?status=FAIL")
    page.get_by_role("link", name="Add to dataset").click()
    page.get_by_label("Dataset", exact=True).fill(name)
    assert_accessible(page)
    page.get_by_role("button", name="Add to dataset").click()
    expect(page.locator("#messages")).to_contain_text("Cases added: 2.")

    wide = page.viewport_size
    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_label("Tick all the cases shown").check()
    page.set_viewport_size(wide)
    page.get_by_label("Tag for the ticked cases").fill("Urgent")
    assert_accessible(page)
    page.get_by_role("button", name="Add the tag").click()
    page.get_by_role("link", name="Edit", exact=True).last.click()
    page.get_by_text("More fields").click()
    page.get_by_label("reference").fill("30 days")
    assert_accessible(page)
    page.get_by_role("button", name="Keep for the next version").click()
    assert_accessible(page)
    page.get_by_role("button", name="Save the version").click()
    page.locator("summary", has_text="Version 2").click()
    page.get_by_role("link", name="Compare versions").click()
    expect(page.locator("ins", has_text="urgent")).to_have_count(2)
    expect(page.locator("ins", has_text="days")).to_have_count(1)
    assert_accessible(page)
