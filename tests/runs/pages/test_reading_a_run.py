"""In Chromium: what blocks is in view, and the page says only what is so."""

import uuid

import pytest
from playwright.sync_api import expect

from tests.fake_judge import MARKER, Delay, FakeJudge, error, fails, passes

from .material import ACCURACY, FOCUS, GUARDED, WORDING, case, plain_cases, rubric

TOLERATED = {"gate": {"block": {"pass_rate_below": 0.01}}}


@pytest.fixture
def start(site):
    """Launches a run on the shared site, and gives it once it has finished."""

    def start(metrics, *arguments, **settings):
        return site.run(
            rubric(*metrics, name=f"Run {uuid.uuid4().hex[:8]}"), *arguments, **settings
        )

    return start


def ids(page):
    return page.locator("#cases tbody th")


def step(page, key, to):
    """A case's page puts its place in the address once its script has run."""
    page.wait_for_url("**place=**")
    page.keyboard.press(key)
    expect(page.locator(".case-bar h2")).to_have_text(to)


def test_what_blocks_comes_first_and_is_never_folded(start, page, assert_accessible):
    soon = {"key": "soon", "rules": [{"key": "r", "if": {"check": "contains", "any_of": ["Soon"]}}]}
    blocking = [WORDING | {"key": f"m{n}"} for n in range(7)]
    cases = [case(f"c{n}", "Soon." + " We guarantee it." * (n in (57, 59))) for n in range(60)]
    run = start([soon | {"gate": {"warn": {"pass_rate_below": 1}}}, *blocking], cases)
    page.goto(run["url"])
    expect(page.locator(".metrics tbody th")).to_have_text([f"m{n}" for n in range(7)])
    expect(page.locator(".gate-why .badge.block")).to_have_count(7)
    expect(page.locator("#cases th.metric").last).to_have_text("soon")
    assert ids(page).all_inner_texts()[:4] == ["c57", "c59", "c0", "c1"]
    expect(page.locator("#cases mark").first).to_have_text("guarantee")
    assert_accessible(page)

    page.get_by_role("link", name="c59", exact=True).click()
    for key, name in ("j", "c0"), ("k", "c59"), ("k", "c57"):
        step(page, key, to=name)


def test_deciding_a_case_keeps_ones_place_among_those_that_block(start, page):
    run = start([WORDING], plain_cases(7))
    page.goto(run["url"])
    page.get_by_role("link", name="c3", exact=True).click()
    page.wait_for_url("**place=**")
    page.get_by_role("button", name="Overturn o", exact=True).click()
    expect(page.locator(".result .card-header")).to_contain_text("overturned")
    step(page, "j", to="c6")


def test_reviewing_starts_with_what_blocks(start, page, judge):
    judge.script("Rambles", "I ramble.")
    cases = [case("doubt", "Rambles."), case("ok", "Soon."), case("bad", "We guarantee it.")]
    page.goto(start([ACCURACY | TOLERATED, WORDING], cases, [judge])["url"])
    page.get_by_role("link", name="Start reviewing").click()
    expect(page.locator("[data-output]")).to_have_text("We guarantee it.")


def test_a_mean_score_reason_opens_every_case_that_lowers_it(start, page, judge):
    judge.script("tent", {"no-answer": passes("Yes"), "aside": fails("tent")})
    judge.script("No idea", {"no-answer": fails()})
    cases = [case("top", "Yes."), case("three", "Yes, a tent."), case("one", "No idea.")]
    run = start([FOCUS | {"gate": {"block": {"mean_score_below": 4.5}}}], cases, [judge])
    page.goto(run["url"])
    page.locator(".gate-why").get_by_role("link", name="focus").click()
    expect(ids(page)).to_have_text(["three", "one"])


def test_judges_that_steadily_disagree_are_stable_and_tied(start, page, judge, site):
    with FakeJudge() as strict:
        strict.script("90", fails("90", source="30"))
        strict.script("Maybe", passes(), fails("Maybe", source="30"))
        outputs = {"agreed": "Soon.", "disputed": "90 days.", "again": "90!", "shaky": "Maybe."}
        cases = [case(*each) for each in outputs.items()]
        run = start([ACCURACY], cases, [judge, strict], repeats=2)
    figures = site.api.get(f"runs/{run['id']}/").json()["metrics"]["accuracy"]
    assert (figures["stability"], figures["stability_by_judge"]) == (0.75, [1, 0.75])

    page.goto(run["url"])
    expect(page.get_by_role("button", name="Retry")).to_have_count(0)
    page.get_by_role("link", name="The votes are tied on 2 results.").click()
    expect(ids(page)).to_have_text(["disputed", "again"])

    page.goto(f"{run['url']}trust/?judge=0")
    expect(page.get_by_role("row", name="The whole metric")).to_contain_text("100%")
    expect(page.get_by_text("Flips most")).to_have_count(0)
    page.get_by_role("link", name="The panel together").click()
    expect(page.get_by_role("row", name="The whole metric")).to_contain_text(["100%", "75%"])
    page.get_by_role("row", name="Flips most").get_by_role("link", name="1", exact=True).click()
    expect(ids(page)).to_have_text(["shaky"])


def test_an_unanswered_canary_is_not_a_miss_and_can_be_retried(start, page, judge, site):
    judge.respond = lambda request: "I ramble."
    run = start([GUARDED], [case("a", MARKER)], [judge])
    stored = site.api.get("judges/").json()["results"]
    own = max(each["id"] for each in stored if each["base_url"] == judge.url)  # Ports recur.
    page.goto(f"/runs/report-cards/{own}/")
    expect(page.locator("tbody .badge")).to_have_text(["1 unanswered"])

    judge.respond = lambda request: fails()
    page.goto(run["url"])
    page.get_by_role("button", name="Retry 1 undecided").click()
    expect(page.get_by_text("Canaries caught: 1 of 1")).to_be_visible()


def test_an_outage_shows_while_it_lasts(start, page, judge):
    judge.respond = lambda request: None if judge.calls == 1 else error(503, "Back in a moment")
    run = start([ACCURACY], plain_cases(3), [judge], wait=False)
    page.goto(run["url"])
    note = page.locator(".run-note", has_text="Waiting for the judge.")
    expect(note).to_contain_text("503")
    expect(page.locator("h1")).to_contain_text("Running")
    judge.respond = lambda request: None
    expect(page.locator("h1")).to_contain_text("Finished")
    expect(note).to_have_count(0)


@pytest.mark.parametrize("tab", ["running", "", "cases/0/"])
def test_an_open_page_notices_that_its_dataset_is_deleted(start, page, judge, site, tab):
    is_running = tab == "running"
    judge.respond = lambda request: Delay(60 * is_running)
    run = start([ACCURACY], [case("a", f"On {tab}.")], [judge], wait=not is_running)
    page.goto(run["url"] + ("" if is_running else tab))
    site.api.delete(f"datasets/{run['dataset']['id']}/?with_runs=true").raise_for_status()
    if not is_running:
        page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("h1")).to_have_text(f"Run {run['id']} has been deleted")
    expect(page.locator("#summary, .case-view")).to_have_count(0)
    expect(page.locator("#toast")).to_be_hidden()


def test_an_open_scorecard_follows_another_persons_decision(start, page, site):
    run = start([WORDING], [case("a", "We guarantee it, mostly.")])
    page.goto(run["url"])
    expect(page.locator("#gate-answer")).to_have_text("Do not ship")
    decision = {"case": "a", "metric": "wording", "action": "overturn"}
    site.api.post(f"runs/{run['id']}/reviews/", json=decision).raise_for_status()
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#gate-answer")).to_have_text("This can ship")


def test_back_from_a_review_shows_the_gate_as_it_is_now(start, page):
    run = start([WORDING], [case("a", "We guarantee it, or nearly.")])
    page.goto(f"/runs/?q={run['id']}")
    page.locator(f"#run-{run['id']}").click()
    page.get_by_role("link", name="Start reviewing").click()
    page.get_by_role("button", name="Overturn").click()
    expect(page.locator("#desk")).to_contain_text("Nothing is left to review")
    page.add_init_script("setInterval = () => {}")  # Or the regular look would notice in time.
    page.go_back()
    expect(page.locator("#gate-answer")).to_have_text("This can ship")
    page.go_back()
    expect(page.locator(f"tr:has(#run-{run['id']}) .badge").first).to_have_text("PASS")


def test_deciding_in_a_deleted_run_says_what_became_of_it(start, page, site):
    run = start([WORDING], [case("a", "We guarantee it, for now.")])
    page.add_init_script("setInterval = () => {}")
    page.goto(f"/review/?run={run['id']}")
    site.api.delete(f"runs/{run['id']}/").raise_for_status()
    page.keyboard.press("c")
    expect(page.locator("h1")).to_have_text(f"Run {run['id']} has been deleted")
    expect(page.locator("#toast")).to_be_hidden()
    assert "Error Code 404" in page.problems.pop()


def test_menus_open_within_a_phones_screen(start, open_page, site):
    run = start([WORDING, WORDING | {"key": "again"}], [case("a", "We guarantee it, by phone.")])
    page = open_page(site, viewport={"width": 390, "height": 844})
    page.goto(f"/review/?run={run['id']}")
    assert page.locator("main .menu").count() == 3
    for menu in page.locator("main .menu").all():
        menu.locator("summary").click()
        box = menu.locator(".menu-items").bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= 390
        page.keyboard.press("Escape")


def test_deleting_the_pinned_run_says_so_first(start, page, site):
    run = start([WORDING], plain_cases(2))
    site.api.post(f"runs/{run['id']}/pin/").raise_for_status()
    page.goto(run["url"])
    page.get_by_text("More", exact=True).click()
    page.get_by_role("button", name="Delete run").click()
    expect(page.get_by_role("dialog")).to_contain_text("It is the pinned baseline of")
