import yaml
from playwright.sync_api import expect

from tests.fake_judge import fails
from tests.support.browser import press

from .rubrics import SUPPORT


def named(name):
    return SUPPORT.replace("Support answers", name)


def open_editor(site, page, name, anchor=""):
    rubric = site.api.post("rubrics/import/", json={"yaml": named(name)}).json()["rubric"]
    page.goto(f"/rubrics/{rubric}/edit/{anchor}")
    return rubric


def draft_rules(site, rubric):
    return site.api.get(f"rubrics/{rubric}/draft/").json()["definition"]["metrics"][0]["rules"]


def field(scope, label):
    return scope.get_by_label(label, exact=True)


def rung(page, number):
    return page.locator(".rung:not(.last)").nth(number)


def saved(page):
    expect(page.locator("#save-state")).to_have_text("Draft saved")


def write_rule(page, number, key, mode, text):
    if number:
        press(page, "Add a rule")
    rule = rung(page, number)
    field(rule, "If or unless").select_option(mode)
    field(rule, "Condition").fill(text)
    field(rule, "Rule key").fill(key)
    return rule


def add_metric(page, key):
    press(page, "Add a metric")
    expect(field(page, "Metric key")).to_be_focused()
    page.keyboard.type(key)


def publish(page, number, note):
    page.get_by_role("link", name="Review and publish").click()
    field(page, "Note").fill(note)
    press(page, f"Publish version {number}")


def exported(page):
    url = page.get_by_role("link", name="Export YAML").get_attribute("href")
    return yaml.safe_load(page.request.get(url).text())


def build_accuracy(page):
    field(page, "Metric key").fill("accuracy")
    field(page.locator(".metric"), "Context").check()
    press(page, "Role and other columns")
    field(page, "Judge's role").fill("You are a fact checker.")
    text = "The output states a name or number that differs from the context."
    rule = write_rule(page, 0, "altered-fact", "if", text)
    press(rule, "Options and examples")
    field(rule, "Against").select_option("context")
    press(rule, "Add a canary")
    field(rule, "Context").fill("Refunds take 30 days.")
    field(rule, "Output").fill("Refunds take 90 days.")
    rule = write_rule(
        page, 1, "no-referral", "unless", "The output tells the user to see a doctor."
    )
    press(rule, "Options and examples")
    field(rule, "Only when").fill("The input asks for medical advice.")


def build_relevance(page):
    add_metric(page, "relevance")
    field(page, "Result").select_option("A score on a scale")
    write_rule(
        page, 0, "no-answer", "unless", "The output gives the steps that the input asks for."
    )
    rule = write_rule(page, 1, "aside", "if", "The output covers a topic that was not asked about.")
    field(rule, "Score").fill("3")
    press(rule, "Duplicate the rule")
    rule = rung(page, 2)
    field(rule, "Rule key").fill("long-aside")
    field(rule, "Score").fill("2")
    press(rule, "Options and examples")
    field(rule, "Only if quoted characters exceed").fill("300")
    field(rule, "Move the rule up").press("Enter")
    expect(field(rung(page, 1), "Move the rule up")).to_be_focused()
    press(page, "Conditions")
    page.get_by_label("Block: Pass rate is below").fill("100")
    page.get_by_label("Warn: Mean score is below").fill("5")
    expect(page.locator(".sentence")).to_have_text(
        "Blocks the release if any case fails. Warns if the mean score is below 5."
    )


def build_format(page):
    add_metric(page, "format")
    field(page, "If or unless").select_option("unless")
    field(page, "Decided by").select_option("the output is JSON, valid under a schema if given")
    field(page, "Rule key").fill("pure-json")
    press(page, "Options and examples")
    field(page, "Only cases tagged").fill("json")
    page.get_by_label("Warn: Pass rate is below").fill("95")


def test_a_rubric_is_built_published_changed_compared_and_restored(page, assert_accessible):
    page.goto("/rubrics/new/")
    field(page, "Rubric name").fill("Built in forms")
    press(page, "Start from an empty page")
    build_accuracy(page)
    build_relevance(page)
    saved(page)
    assert_accessible(page)
    build_format(page)
    publish(page, 1, "First")
    assert exported(page) == yaml.safe_load(named("Built in forms"))

    page.get_by_role("link", name="Edit", exact=True).click()
    field(rung(page, 1), "Condition").fill("The output tells the user to see a nurse.")
    publish(page, 2, "Nurses too")
    page.get_by_role("link", name="History").click()
    page.get_by_role("link", name="What changed").click()
    expect(page.locator("del, ins")).to_have_text(["doctor", "nurse"])
    assert_accessible(page)

    page.get_by_role("link", name="Version 1").click()
    press(page, "Restore as a draft")
    publish(page, 3, "Back")
    assert exported(page) == yaml.safe_load(named("Built in forms"))


def test_two_browsers_edit_one_draft(site, page, open_page):
    rubric = open_editor(site, page, "Shared draft")
    other = open_page(site)
    other.goto(page.url)
    field(rung(other, 0), "Condition").fill("Theirs.")
    field(other, "Only when").fill("입력이 의료 조언을 구한다.")
    saved(other)

    mine = field(rung(page, 0), "Condition")
    mine.fill("Mine.")
    expect(page.locator(".conflict .theirs")).to_have_text("Theirs.")
    expect(mine).to_have_value("Mine.")
    assert draft_rules(site, rubric)[0]["if"] == "Theirs."
    press(page, "Keep yours")
    expect(field(page, "Only when")).to_have_value("입력이 의료 조언을 구한다.")
    assert draft_rules(site, rubric)[0]["if"] == "Mine."

    field(rung(other, 0), "Condition").fill("Theirs, again.")
    press(other, "Take theirs")
    saved(other)
    expect(field(rung(other, 0), "Condition")).to_have_value("Mine.")


def test_no_keystroke_is_lost_to_a_redraw_or_a_dropped_connection(site, page):
    rubric = open_editor(site, page, "Patient typist", "#rule-relevance-aside")
    expect(field(rung(page, 2), "Condition")).to_be_focused()
    page.get_by_role("link", name="accuracy").click()
    text = field(page.locator("#rule-accuracy-altered-fact"), "Condition")
    text.fill("ad")
    saved(page)

    held = []
    page.route("**/edit/", lambda route: held.append(route), times=1)
    with page.expect_request("**/edit/"):
        press(page, "Add a rule")
    text.press("End")
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("b")
    held[0].continue_()
    expect(rung(page, 2)).to_be_visible()
    page.keyboard.type("c")
    expect(text).to_have_value("abcd")
    saved(page)

    # Saves arrive, but their answers do not. The editor also polls this address.
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page.route("**/save/", lose_the_answer)
    page.keyboard.type("한")
    expect(page.locator("#save-state")).to_contain_text("Trying again")
    page.unroute_all(behavior="wait")
    page.keyboard.type("글")
    saved(page)
    assert draft_rules(site, rubric)[0]["if"] == "abc한글d"
    page.problems[:] = [each for each in page.problems if "ERR_FAILED" not in each]


def test_trying_uses_what_was_just_typed(site, page, judge, assert_accessible):
    stored = {"name": "For trials", "base_url": judge.url, "model": "fake-judge"}
    judge_id = site.api.post("judges/", json=stored).json()["id"]
    judge.script("90", {"altered-fact": fails("90", source="30")})
    open_editor(site, page, "Tried out")
    panel = page.locator(".trial")
    field(panel, "Judge").select_option("For trials")
    field(panel, "Context").fill("환불은 30일 걸립니다.")
    field(panel, "Output").fill("환불은 90일 걸립니다.")
    field(rung(page, 0), "Condition").fill("The output alters a period.")
    press(panel, "Try all metrics")
    expect(panel.locator("mark", has_text="90").first).to_have_text("90")
    expect(panel.locator(".trial-result")).to_have_count(3)
    assert any("alters a period" in request.system for request in judge.requests)
    assert_accessible(page)
    press(panel, "Run examples and canaries")
    expect(panel).to_contain_text("1 of 1 as stated")
    site.api.delete(f"judges/{judge_id}/")
