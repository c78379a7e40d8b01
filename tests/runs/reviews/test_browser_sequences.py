"""The queue under a double click, a second reviewer, a lost connection and a change of page."""

import re

import pytest
from playwright.sync_api import expect

from tests.fake_judge import Refusal

from . import test_browser
from .rubrics import SCORED, bad, case, good
from .test_browser import decisions, press

run_on_site = test_browser.run_on_site


def made(site, run):
    return [(each["case"], each["action"]) for each in decisions(site, run)]


def as_colleague(site, run, case_id, action, **more):
    name = "jun" if "jun" in site.tokens else site.add_user("reviewer", "jun")
    body = {"case": case_id, "metric": "accuracy", "action": action, **more}
    headers = {"Authorization": f"Bearer {site.tokens[name]}"}
    assert site.api.post(f"runs/{run}/reviews/", json=body, headers=headers).status_code == 201


def again(site, page, run):
    page.goto(f"/runs/{run}/")
    page.get_by_role("button", name="Run again").click()
    page.wait_for_url(lambda url: f"/runs/{run}/" not in url)
    expect(page.get_by_role("link", name="Start reviewing")).to_be_visible()
    return int(re.search(r"/runs/(\d+)/", page.url)[1])


@pytest.mark.parametrize("second_click", [1, 2], ids=["two taps", "double click"])
def test_a_second_click_does_not_decide_the_next_result(site, page, run_on_site, second_click):
    run = run_on_site([bad("a"), bad("b"), bad("c")])
    page.goto(f"/review/?run={run}")
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 600)
    page.locator(".choices [value=confirm]").click()
    expect(page.locator(".desk-title h2")).to_contain_text("b ·")
    page.clock.run_for(200)
    page.mouse.down(click_count=second_click)
    page.mouse.up(click_count=second_click)
    page.clock.resume()
    page.locator(".choices [value=overturn]").click()
    press(page, then="c ·")
    assert made(site, run) == [("a", "confirm"), ("b", "overturn")]


def test_an_overturn_sent_again_after_a_conflict_keeps_its_meaning(site, page, run_on_site):
    run = run_on_site([bad()])
    page.goto(f"/review/?run={run}")
    as_colleague(site, run, "bad", "overturn")
    for words in ("changed while you were reading", "That is the result already"):
        page.keyboard.press("o")
        expect(page.locator(".decision [role=alert]")).to_contain_text(words)
        press(page, then="bad")
    assert [each["status"] for each in decisions(site, run)] == ["PASS"]


def test_an_undo_that_failed_offline_is_the_next_one_tried(site, page, run_on_site):
    run = run_on_site([bad("a"), bad("b"), bad("c")])
    page.goto(f"/review/?run={run}")
    press(page, "c", then="b ·")
    press(page, "c", then="c ·")
    page.context.set_offline(True)
    for key in "uk":
        with page.expect_event("requestfailed"):
            page.keyboard.press(key)
        press(page, then="c ·")
    page.context.set_offline(False)
    press(page, "k", then="b ·")
    press(page, "j", then="c ·")
    press(page, "u", then="b ·")
    press(page, "u", then="a ·")
    assert made(site, run)[2:] == [("b", "undo"), ("a", "undo")]
    page.problems.clear()  # The browser reports the failed requests.


def test_undo_and_back_outlast_a_look_at_the_case_and_follow_a_decision_made_there(
    site, page, run_on_site
):
    run = run_on_site([bad("a"), bad("b"), bad("c")])
    page.goto(f"/review/?run={run}")
    press(page, "c", then="b ·")
    page.keyboard.press("v")
    page.wait_for_url("**/cases/1/*")
    page.keyboard.press("p")
    expect(page.get_by_text("Overturned to PASS")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("button", name="Back")).to_be_enabled()
    page.keyboard.press("u")
    expect(page.get_by_text("Undid a decision")).to_be_visible()
    press(page, then="b ·")
    press(page, "u", then="a ·")
    assert made(site, run)[2:] == [("b", "undo"), ("a", "undo")]
    expect(page.get_by_role("button", name="Undo the last")).to_be_disabled()


def test_a_decision_from_another_run_is_seen_before_and_after_it_is_replaced(
    site, page, run_on_site, assert_accessible
):
    first = run_on_site([bad()])
    second = again(site, page, first)
    as_colleague(site, second, "bad", "confirm", note="It really is wrong.")
    page.goto(f"/review/{first}/bulk/")
    expect(page.locator(".bulk")).to_contain_text("It really is wrong.")
    expect(page.locator("[name=pick]")).to_have_count(0)
    page.goto(f"/review/?run={first}")
    for words in ("Confirmed FAIL", "jun", f"Run {second}", "It really is wrong."):
        expect(page.locator(".elsewhere")).to_contain_text(words)
    assert_accessible(page)
    press(page, "o", then="Nothing is left")
    page.goto(f"/runs/{second}/cases/0/?metric=accuracy")
    for words in ("Overturned to PASS", "It replaces this decision", "It really is wrong."):
        expect(page.locator(".decision")).to_contain_text(words)
    page.keyboard.press("z")
    expect(page.locator(".gate-now .badge")).to_have_text("BLOCK")
    expect(page.locator(".decision")).to_contain_text("Confirmed FAIL")


def test_runs_of_one_name_are_told_apart(site, page, run_on_site):
    first = run_on_site([bad()], name="nightly")
    second = again(site, page, first)
    page.goto("/review/")
    for run in (first, second):
        expect(page.get_by_role("row").filter(has_text=f"nightly #{run} ")).to_be_visible()


def test_bulk_confirm_names_what_it_left(site, page, run_on_site):
    run = run_on_site([bad("kept"), bad("changed")])
    page.goto(f"/review/{run}/bulk/")
    as_colleague(site, run, "changed", "overturn")
    page.keyboard.press("a")
    page.keyboard.press("c")
    expect(page.locator(".notice.warning")).to_contain_text("changed · accuracy: This result")


def test_a_refused_rejudging_is_not_called_an_answer(site, page, judge, run_on_site):
    run = run_on_site([bad()])
    judge.script("(bad)", Refusal())
    page.goto(f"/review/?run={run}")
    page.keyboard.press("i")
    expect(page.locator(".decision")).to_contain_text("the result is still undecided")
    expect(page.locator("#desk")).not_to_contain_text(re.compile("has answered|its new verdict"))


def test_start_reviewing_opens_what_blocks(site, page, judge, run_on_site):
    judge.script("(puzzling)", "nonsense")
    run = run_on_site([good("puzzling"), bad("blocker")])
    page.goto(f"/runs/{run}/")
    page.get_by_role("link", name="Start reviewing").click()
    press(page, then="blocker")
    press(page, "c", then="puzzling")


def test_start_reviewing_opens_the_passes_that_lower_a_blocked_mean(site, page, run_on_site):
    metric = SCORED | {"gate": {"block": {"mean_score_below": 5}}}
    run = run_on_site([good("perfect"), case("lowering", "Keep your password safe.")], metric)
    page.goto(f"/runs/{run}/")
    page.get_by_role("link", name="Start reviewing").click()
    page.wait_for_url(f"**/runs/{run}/?*")
    expect(page.get_by_role("link", name="lowering", exact=True)).to_be_visible()
    expect(page.get_by_role("link", name="perfect", exact=True)).to_have_count(0)
