import json
import unicodedata

from playwright.sync_api import expect

from tests.fake_judge import Delay, fails
from tests.support.browser import press
from tests.support.runs import jsonl

from .material import FOCUS, GUARDED, WORDING, case, plain_cases, rubric

QUOTE = unicodedata.normalize("NFD", "90일")
OUTPUT = "\n👩‍👩‍👧 <b>We guarantee</b>\r\n" + "Filler.\r\n" * 80 + f"환불은 {QUOTE} 걸립니다."
ROWS_IN_VIEW = (
    """rows => rows.filter(row => row.getBoundingClientRect().bottom <= innerHeight).length"""
)


def upload(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


def set_up(page, site, judge):
    page.goto(site.setup_link)
    page.get_by_label("Username").fill("first")
    page.get_by_label("Password", exact=True).fill(site.password)
    page.get_by_label("Password confirmation").fill(site.password)
    press(page, "Create account")

    page.goto("/judges/new/?preset=vllm")
    page.get_by_label("Name", exact=True).fill("Local")
    page.get_by_label("Base URL").fill(judge.url)
    page.get_by_label("Model", exact=True).fill("fake-judge")
    press(page, "Save")
    expect(page.get_by_role("heading", name="Local")).to_be_visible()

    page.goto("/runs/new/")
    page.get_by_role("link", name="Import YAML").click()
    metrics = [GUARDED, FOCUS, WORDING, WORDING | {"key": "tone"}, WORDING | {"key": "legal"}]
    page.locator("[type=file]").set_input_files(upload("r.yaml", json.dumps(rubric(*metrics))))
    press(page, "Import")

    page.get_by_role("link", name="Start a run").first.click()
    page.get_by_role("link", name="Upload cases").click()
    cases = [case("refund", OUTPUT, tags=["한국어"]), *plain_cases(29)]
    page.get_by_label("File").set_input_files(upload("answers.jsonl", jsonl(cases)))
    press(page, "Preview")
    press(page, "Import")
    expect(page.get_by_role("link", name="refund")).to_be_visible()


def test_from_the_setup_link_to_a_highlighted_quote(
    start_site, open_page, judge, assert_accessible
):
    caught = {"altered": fails("90일", source="30 days")}
    judge.script("환불은", Delay(1.5, {"altered": fails("ninety", source="30 days")}), caught)
    judge.script("99 days", fails("99 days", source="30 days"))
    site = start_site(administrator=False)
    page = open_page(site, username=None)
    set_up(page, site, judge)

    page.goto("/runs/new/")
    expect(page.locator("#estimate")).to_contain_text("Calls to make62")
    page.get_by_text("More options").click()
    page.get_by_label("Ask for all metrics in one call").check()
    expect(page.locator("#estimate")).to_contain_text("Calls to make32")
    assert_accessible(page)
    page.get_by_label("Ask for all metrics in one call").uncheck()
    page.get_by_role("button", name="Launch").dblclick()

    # Progress arrives by itself, leaves what is being typed alone, and then stops.
    search = page.get_by_label("Search ids and text")
    search.fill("half a thou")
    expect(page.locator("h1")).to_have_text("Run 1 Finished")
    expect(search).to_have_value("half a thou")
    expect(search).to_be_focused()
    expect(page.locator("[data-poll]")).to_have_count(0)
    expect(page.get_by_role("heading", name="Do not ship")).to_be_visible()
    expect(page.locator("#cases mark").first).to_have_text(QUOTE)
    assert page.locator("#cases tbody tr").evaluate_all(ROWS_IN_VIEW) >= 20
    assert page.request.get("/runs/2/").status == 404

    search.clear()
    page.get_by_role("link", name="Rules and canaries").click()
    page.get_by_label("Status").select_option("FAIL")
    page.wait_for_url("**status=FAIL**")
    assert_accessible(page)

    page.get_by_role("link", name="refund", exact=True).click()
    assert page.locator("[data-output]").text_content() == OUTPUT
    quote = page.locator('[data-output] mark.violation[data-rules*="accuracy/altered"]')
    assert quote.text_content() == QUOTE
    expect(quote).not_to_be_in_viewport()
    press(page, "altered")
    expect(quote).to_be_in_viewport()
    expect(page.locator("mark.source.active")).to_have_text("30 days")
    page.locator("summary", has_text="Invalid").click()
    expect(page.locator(".quote.rejected")).to_have_text("ninety Not found")
    assert_accessible(page)

    for key, name in ("j", "c0"), ("j", "c3"), ("k", "c0"):
        with page.expect_navigation():
            page.keyboard.press(key)
        expect(page.locator(".case-bar h2")).to_have_text(name)

    with page.expect_navigation():
        press(page, "Overturn o")
    expect(page.locator(".case-metrics [aria-current]")).to_have_text("wording PASS")

    page.set_viewport_size({"width": 375, "height": 800})
    for address in ("/runs/1/cases/0/", "/runs/1/?show=tags", "/runs/new/"):
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, address
