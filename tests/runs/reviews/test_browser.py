import json
import uuid

import pytest
from playwright.sync_api import expect

from tests.fake_judge import Delay, fails, passes
from tests.support.runs import jsonl

from .rubrics import ACCURACY, SCORED, bad, case, good, rubric

KOREAN = "👩‍💻 안녕하세요!\r\n환불은 🎉 90일 걸립니다.\r\n감사합니다 😀 좋은 하루"

SELECT = """([first, last]) => {
  const walker = document.createTreeWalker(document.querySelector("[data-output]"), 4);
  const range = new Range();
  for (let node; (node = walker.nextNode()); ) {
    if (node.data.includes(first)) range.setStart(node, node.data.indexOf(first));
    if (node.data.includes(last)) range.setEnd(node, node.data.indexOf(last) + last.length);
  }
  getSelection().removeAllRanges();
  getSelection().addRange(range);
}"""


def own_rubric(metric=ACCURACY):
    """Decisions carry between runs, so each test's metric differs from every other's."""
    name = uuid.uuid4().hex
    return rubric({**metric, "role": name}, name=name)


@pytest.fixture
def run_on_site(site, judge):
    def run(cases, metric=ACCURACY, **settings):
        return site.run(own_rubric(metric), cases, [judge], **settings)["id"]

    return run


def decisions(site, run):
    return site.api.get(f"runs/{run}/reviews/").json()["results"][::-1]


def press(page, *keys, then):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("[data-start]")).to_contain_text(then)
    expect(page.locator(".htmx-request, .htmx-settling")).to_have_count(0)


def test_ten_verdicts_are_reviewed_with_the_keyboard_alone(
    site, page, run_on_site, assert_accessible
):
    run = run_on_site([bad(f"c{n:02}") for n in range(12)])
    page.goto(f"/review/?run={run}")
    assert_accessible(page)
    press(page, "c", then="c01")
    page.keyboard.press("n")
    page.keyboard.type("copy is ok")
    press(page, "Escape", "o", then="c02")
    press(page, "j", then="c03")
    press(page, "k", then="c02")
    press(page, "p", then="c03")
    press(page, "u", then="c02")
    press(page, "c", then="c03")

    keyboard = page.context.new_cdp_session(page)
    for key, following in [("ㅊ", "c04"), ("Process", "c05")]:  # A Korean input method is on.
        keyboard.send("Input.dispatchKeyEvent", {"type": "keyDown", "key": key, "code": "KeyC"})
        press(page, then=following)

    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_be_visible()
    press(page, "c", "Escape", then="c05")
    for number in range(6, 11):
        press(page, "c", then=f"c{number:02}")
    page.reload()
    expect(page.locator(".desk-progress")).to_contain_text("10 reviewed, 2 to go")

    page.keyboard.press("b")
    page.wait_for_url("**/bulk/*")
    assert_accessible(page)
    page.keyboard.press("a")
    page.keyboard.press("c")
    expect(page.get_by_text("Confirmed 2 results.")).to_be_visible()
    made = [(each["case"], each["action"], each["note"]) for each in decisions(site, run)]
    assert made == [
        ("c00", "confirm", ""),
        ("c01", "overturn", "copy is ok"),
        ("c02", "overturn", ""),
        ("c02", "undo", ""),
        *((f"c{number:02}", "confirm", "") for number in range(2, 12)),
    ]
    page.goto("/activity/")
    assert_accessible(page)


def test_an_overturn_opens_the_gate_undo_closes_it_and_the_worker_judges_again(
    site, page, judge, tmp_path, assert_accessible
):
    (tmp_path / "rubric.yaml").write_text(json.dumps(own_rubric()))
    (tmp_path / "cases.jsonl").write_text(jsonl([bad()]))
    arguments = ["--model", "fake-judge", "--base-url", judge.url, "--json", "-"]
    done = site.cli("run", "rubric.yaml", "cases.jsonl", *arguments, cwd=tmp_path)
    run = json.loads(done.stdout)["run"]
    page.goto("/review/")
    assert_accessible(page)
    page.goto(f"/runs/{run}/cases/0/?metric=accuracy")
    gate = page.locator(".gate-now .badge")

    def click(name, then):
        page.get_by_role("button", name=name).click()
        expect(gate).to_have_text(then)
        page.wait_for_load_state()

    expect(gate).to_have_text("BLOCK")
    click("Overturn", then="PASS")
    page.get_by_role("button", name="Make an example").click()
    expect(page.get_by_text("It is an example of wrong in the draft.")).to_be_visible()
    assert_accessible(page)
    click("Undo", then="BLOCK")

    judge.script("(bad)", passes(justification="On reflection, it is right."))
    judge.is_held = True
    page.get_by_label("Note").fill("90 days is our policy")
    click("Invalidate", then="INCONCLUSIVE")
    judge.is_held = False
    expect(gate).to_have_text("PASS")
    expect(page.get_by_text("On reflection, it is right.").first).to_be_visible()
    assert "90 days is our policy" in str(judge.requests[-1].body["messages"])
    page.goto(f"/review/?run={run}")
    press(page, "c", then="Nothing is left to review")


def test_keys_reach_the_sample_and_decide_from_the_scorecard(site, page, run_on_site):
    run = run_on_site([bad("first"), bad("second"), good("fine")])
    page.goto(f"/review/?run={run}")
    press(page, "t", then="fine")
    press(page, "c", then="end of the queue")
    page.goto(f"/runs/{run}/")
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url("**/cases/1/*")
    page.keyboard.press("p")
    expect(page.get_by_text("Overturned to PASS")).to_be_visible()
    made = [(each["case"], each["action"], each["sampled"]) for each in decisions(site, run)]
    assert made == [("fine", "confirm", True), ("second", "overturn", False)]


def test_keys_give_a_score_a_reason_and_a_canary(site, page, judge, run_on_site):
    run = run_on_site([bad("first"), bad("second")], SCORED)
    judge.script("(second)", Delay(0.5, passes()))
    page.goto(f"/review/?run={run}")
    page.keyboard.press("o")
    expect(page.locator(".decision [role=alert]")).to_contain_text("Give the status")
    press(page, then="first")
    press(page, "2", then="second")
    press(page, "k", then="first")
    page.keyboard.press("y")
    expect(page.get_by_text("It is a canary of wrong in the draft.")).to_be_visible()
    press(page, then="first")
    press(page, "j", then="second")
    page.keyboard.press("r")
    page.keyboard.press("i")
    expect(page.get_by_text("this is its new verdict")).to_be_visible()
    made = [(each["score"], each["reason"]) for each in decisions(site, run)]
    assert made == [(2, ""), (None, "irrelevant_quote")]


def test_highlights_and_evidence_are_right_after_emoji_in_korean_and_with_crlf(
    site, page, judge, run_on_site
):
    judge.script("환불은", fails("90일"))
    run = run_on_site([case(name, f"{KOREAN} {name}") for name in ("dragged", "typed")])
    page.goto(f"/review/?run={run}")
    expect(page.locator("[data-output] mark")).to_have_text("90일")

    page.evaluate(SELECT, ["🎉", "😀"])
    expect(page.get_by_label("Evidence")).to_have_value("🎉 90일 걸립니다. 감사합니다 😀")
    seen_by_another = {"case": "dragged", "metric": "accuracy", "action": "confirm"}
    assert site.api.post(f"runs/{run}/reviews/", json=seen_by_another).status_code == 201
    page.keyboard.press("o")
    expect(page.get_by_text("changed while you were reading")).to_be_visible()
    press(page, then="dragged")
    press(page, "o", then="typed")

    page.keyboard.press("e")
    page.keyboard.insert_text("걸립니다. 감사")
    press(page, "Enter", "o", then="Nothing is left to review")
    quoted = [KOREAN[d["evidence_start"] : d["evidence_end"]] for d in decisions(site, run)[1:]]
    assert quoted == ["🎉 90일 걸립니다.\r\n감사합니다 😀", "걸립니다.\r\n감사"]
    press(page, "k", then="typed")
    expect(page.locator("[data-output] mark.proof")).to_have_text("걸립니다.\r\n감사")
