"""The frame that every page shares, and the account pages, in Chromium."""

from playwright.sync_api import expect

from tests.support.accounts import PASSWORD

PHONE = {"width": 360, "height": 740}


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_an_invited_person_joins_on_a_phone(site, page, open_page, assert_accessible):
    page.goto("/accounts/people/")
    page.get_by_label("Who is it for?").fill("검토 담당자 <b>")
    page.get_by_role("button", name="Create invitation link").click()
    link = page.locator("#secret").inner_text()
    assert_accessible(page)
    page.set_viewport_size(PHONE)
    assert fits(page)

    guest = open_page(site, username=None, viewport=PHONE)
    guest.goto(link)
    guest.get_by_label("Username").fill("초대받은사람")
    guest.get_by_label("Password", exact=True).fill(PASSWORD)
    guest.get_by_label("Password confirmation").fill("something else")
    guest.get_by_role("button", name="Create account").click()
    expect(guest.locator(".errorlist")).to_be_visible()
    assert_accessible(guest)
    guest.get_by_label("Password", exact=True).fill(PASSWORD)
    guest.get_by_label("Password confirmation").fill(PASSWORD)
    guest.get_by_role("button", name="Create account").click()
    guest.locator(".topbar summary").click()
    guest.get_by_role("button", name="Log out").click()
    expect(guest.get_by_role("heading", name="Log in")).to_be_visible()
    assert fits(guest)
    assert_accessible(guest)


def test_a_phone_hides_no_tab_or_column_to_the_right(site, page):
    judge = {"name": "On a phone", "base_url": "http://127.0.0.1/v1", "model": "m"}
    address = f"judges/{site.api.post('judges/', json=judge).json()['id']}/"
    overflows = "boxes => boxes.map(box => box.scrollWidth - box.clientWidth)"
    page.set_viewport_size(PHONE)
    for path in "/judges/", "/judges/new/", "/activity/":
        page.goto(path)
        assert max(page.locator("main :is(.tabs, .table-wrap)").evaluate_all(overflows)) == 0, path
    site.api.delete(address)


def test_revoking_a_token_asks_first(page, assert_accessible):
    page.goto("/accounts/tokens/")
    page.get_by_label("What will use this token?").fill("Nightly gate")
    page.get_by_role("button", name="Create token").click()
    row = page.get_by_role("row", name="Nightly gate")
    row.get_by_role("button", name="Revoke").click()
    assert_accessible(page)
    page.keyboard.press("Escape")
    row.get_by_role("button", name="Revoke").click()
    page.locator("#confirmation [value=yes]").click()
    expect(page.locator("#messages")).to_contain_text("is revoked")
    expect(row).to_have_count(0)


def test_a_fragment_that_fails_is_explained_and_spoils_nothing(page):
    def fetch(path):
        page.evaluate("path => { htmx.ajax('GET', path, 'h1') }", path)

    page.goto("/accounts/password/")
    fetch("/nothing/")
    expect(page.locator("#toast")).to_contain_text("nothing at this address")
    page.route("**/offline/", lambda route: route.abort())
    fetch("/offline/")
    expect(page.locator("#toast")).to_contain_text("cannot be reached")
    expect(page.locator("h1")).to_have_text("Settings")
    page.route("**/form/", lambda route: route.fulfill(status=422, body="<i>Fix this</i>"))
    fetch("/form/")
    expect(page.locator("h1")).to_have_text("Fix this")
    page.context.clear_cookies()
    fetch("/accounts/tokens/")
    page.wait_for_url("**/accounts/login/?next=/accounts/password/")
    page.problems.clear()


def test_every_status_is_legible(page, assert_accessible):
    statuses = "pass fail invalid error skipped pending block inconclusive warn info"
    badges = "".join(f'<span class="badge {name}">{name}</span>' for name in statuses.split())
    marks = '<mark>a</mark> <mark class="proof">b</mark> <ins>c</ins> <del>d</del>'
    page.goto("/accounts/password/")
    page.evaluate("html => main.insertAdjacentHTML('beforeend', html)", badges + marks)
    assert_accessible(page)


def test_the_api_reference_needs_no_other_host(site, page, assert_accessible):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/api/v1/docs/")
    expect(page.get_by_role("heading", name="Rubric Oracle")).to_be_visible()
    assert_accessible(page)
    page.locator(".opblock-get .opblock-summary-control", has_text="/judges/").first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"results"')
    assert [url for url in asked if not url.startswith((site.url, "data:"))] == []
