"""No result stays up as if it answered what is on the page now."""

import pytest
from playwright.sync_api import expect

from tests.fake_judge import Delay
from tests.support.browser import press
from tests.support.programs import wait_for

from .test_browser import field, open_editor, rung, saved


@pytest.fixture
def stored_judge(site, judge, request):
    stored = {"name": request.node.name[:60], "base_url": judge.url, "model": "fake-judge"}
    judge_id = site.api.post("judges/", json=stored).json()["id"]
    yield str(judge_id)
    site.api.delete(f"judges/{judge_id}/")


@pytest.fixture
def panel(site, page, stored_judge, request):
    open_editor(site, page, request.node.name)
    panel = page.locator(".trial")
    field(panel, "Judge").select_option(stored_judge)
    field(panel, "Context").fill("Refunds take 30 days.")
    field(panel, "Output").fill("Soon.")
    press(panel, "Try this metric")
    expect(panel.locator(".trial-result")).to_have_count(1)
    yield panel
    # htmx logs a request that was aborted.
    page.problems[:] = [each for each in page.problems if not each.startswith("htmx:")]


def test_a_result_goes_out_of_date_with_the_rule_or_the_case(page, panel, assert_accessible):
    outdated = panel.get_by_text("Out of date")
    for changed in (field(rung(page, 0), "Condition"), field(panel, "Output")):
        expect(outdated).to_be_hidden()
        changed.fill("Something else.")
        expect(outdated).to_be_visible()
        saved(page)
        expect(outdated).to_be_visible()
        with page.expect_response("**/case/"):
            press(panel, "Try this metric")
        expect(panel.locator(".trial-result")).to_have_count(1)
    expect(outdated).to_be_hidden()
    press(page, "Add a rule")
    expect(outdated).to_be_visible()
    assert_accessible(page)


@pytest.mark.parametrize("button", ["Try this metric", "Run examples and canaries"])
def test_a_slow_trial_hides_the_last_result_and_can_be_cancelled(page, panel, judge, button):
    judge.script("Refunds", Delay(600))
    press(panel, button)
    wait_for(lambda: judge.in_flight == 1)
    expect(panel.locator(".trial-result")).to_have_count(0)
    press(panel, "Cancel")
    expect(panel.get_by_text("The trial was cancelled.")).to_be_visible()
    wait_for(lambda: judge.in_flight == 0)

    judge.script("Refunds", None)
    press(panel, button)
    expect(panel.locator(".trial-result")).to_have_count(1)
    expect(panel.locator("#trial-state > :visible")).to_have_count(0)


def test_trying_a_rewording_replaces_the_slow_trial(page, panel, judge):
    judge.respond = lambda request: None if "Reworded" in request.system else Delay(600)
    press(panel, "Try this metric")
    wait_for(lambda: judge.in_flight == 1)
    field(rung(page, 0), "Condition").fill("Reworded.")
    press(panel, "Try this metric")
    expect(panel.locator(".trial-result")).to_have_count(1)
    expect(panel.locator("#trial-state > :visible")).to_have_count(0)
    wait_for(lambda: judge.in_flight == 0)


def test_a_draft_test_goes_out_of_date_and_its_cases_are_not_offered(site, page, stored_judge):
    case = {"input": "When?", "context": "Now.", "output": "Now.", "labels": {"accuracy": "PASS"}}
    site.api.post("datasets/", json={"name": "Own labels", "cases": [case]}).raise_for_status()
    rubric = open_editor(site, page, "Tested, then reworded")
    page.locator("#labels-judge").select_option(stored_judge)
    press(page, "Test the draft")
    result = page.locator("#draft-test")
    expect(result).to_contain_text("agrees with 1 of 1")
    text = field(rung(page, 0), "Condition")
    tested = text.input_value()
    text.fill("Reworded.")
    expect(result).to_contain_text("The draft has changed")
    text.fill(tested)
    expect(result).not_to_contain_text("The draft has changed")

    page.goto(f"/runs/new/?rubric={rubric}")
    expect(field(page, "Dataset").locator(":checked")).to_contain_text("Own labels")
