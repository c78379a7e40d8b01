from playwright.sync_api import expect

from tests.runs.trust.samples import confusion, rubric
from tests.support.programs import wait_for


def test_from_a_report_card_to_a_tested_draft(site, page, judge, assert_accessible):
    stored = {"name": "Measured", "base_url": judge.url, "model": "fake-judge"}
    site.api.post("judges/", json=stored).raise_for_status()
    site.api.post("datasets/", json={"name": "Measured", "cases": confusion()}).raise_for_status()
    asked = {"rubric": rubric() | {"name": "Measured"}, "dataset": "Measured", "repeats": 2}
    started = site.api.post("runs/", json=asked | {"judges": ["Measured"]})
    assert started.is_success, started.text
    run = started.json()["id"]
    wait_for(lambda: site.api.get(f"runs/{run}/").json()["state"] == "finished")

    page.goto(f"/runs/{run}/trust/")
    assert_accessible(page)
    editor = page.get_by_role("link", name="Add a canary").get_attribute("href")
    page.get_by_role("link", name="4 missed").click()
    expect(page.locator("tbody tr")).to_have_count(4)

    page.goto(editor)
    page.locator("#labels-judge").select_option(label="Measured")
    page.get_by_role("button", name="Test the draft").click()
    expect(page.locator("#draft-test")).to_contain_text("agrees with 24 of 30")
    assert_accessible(page)
