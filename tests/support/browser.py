"""Chromium, driven by Playwright."""

import asyncio
from contextlib import contextmanager

import pytest

from .programs import find_program

# Chromium reports each 4xx as a console error, although a refused form is meant to be one.
REFUSAL = "the server responded with a status of 4"
# Each window would spend most of a second on its address bar's pages and on new renderers.
UNUSED = "WebUIOmniboxPopup WebUIOmniboxAimPopup SpareRendererForSitePerProcess RenderDocument"
# Chromium reads only the last such list, so ours repeats what Playwright needs to have off.
OFF_FOR_PLAYWRIGHT = """
    AimEnabled AvoidUnnecessaryBeforeUnloadCheckSync DestroyProfileOnBrowserClose HttpsUpgrades
    HttpsFirstBalancedModeAutoEnable LensOverlay MediaRouter NetworkTimeServiceQuerying
    OptimizationHints PaintHolding PreconnectToSearch ThirdPartyStoragePartitioning
    AvoidCorsURLLoaderRestartOnRedirect
"""
SWITCHES = [
    "--disable-gpu",
    "--in-process-gpu",
    "--num-raster-threads=1",
    "--disable-features=" + ",".join(f"{UNUSED} {OFF_FOR_PLAYWRIGHT}".split()),
]


@contextmanager
def running(loop):
    """Playwright leaves its loop marked as running, which would stop the ORM and asyncio.run."""
    asyncio._set_running_loop(loop)
    try:
        yield
    finally:
        asyncio._set_running_loop(None)


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import Locator, expect, sync_playwright

    def click_and_load(locator, click=Locator.click, **options):
        """A click returns before the next page's scripts have run, and what follows needs them."""
        click(locator, **options)
        locator.page.wait_for_load_state()

    Locator.click = click_and_load
    program = find_program("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=90_000)
    with running(None):
        playwright = sync_playwright().start()
        loop = asyncio.get_running_loop()
        browser = playwright.chromium.launch(executable_path=program, args=SWITCHES)
    yield browser, loop
    with running(loop):
        browser.close()
        playwright.stop()


@pytest.fixture
def browser(chromium):
    browser, loop = chromium
    with running(loop):
        yield browser
        for context in browser.contexts:
            context.close()


@pytest.fixture
def open_page(browser):
    """`open_page(site)` is a page logged in as the administrator; `username=None` is a stranger."""
    pages = []

    def new_page(site, username="admin", **options):
        options = {"base_url": site.url, "viewport": {"width": 1600, "height": 1000}} | options
        page = browser.new_context(**options).new_page()
        page.set_default_timeout(90_000)
        collect_problems(page)
        pages.append(page)
        if username:
            log_in(page.context, site, username)
        return page

    yield new_page
    assert [problem for page in pages for problem in page.problems] == []


def collect_problems(page):
    def note(message):
        missing_file = "/static/" in message.location["url"] and "404" in message.text
        if message.type == "error" and (missing_file or REFUSAL not in message.text):
            page.problems.append(f"{message.text} ({message.location['url']})")

    page.problems = []
    page.on("console", note)  # Violations of the content security policy arrive here too.
    page.on("pageerror", lambda error: page.problems.append(str(error)))


def log_in(context, site, username):
    """Hashing a password takes a while, so a session is reused for as long as it lasts."""
    context.add_cookies(site.cookies.get(username, []))
    if context.request.get("/accounts/password/", max_redirects=0).status != 200:
        context.request.get("/accounts/login/")
        csrf = next(c["value"] for c in context.cookies() if c["name"] == "csrftoken")
        form = {"username": username, "password": site.password, "csrfmiddlewaretoken": csrf}
        assert context.request.post("/accounts/login/", form=form, max_redirects=0).status == 302
        site.cookies[username] = context.cookies()


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


@pytest.fixture
def page(site, open_page):
    return open_page(site)


@pytest.fixture(scope="session")
def assert_accessible():
    from axe_playwright_python.sync_playwright import Axe

    def check(page):
        # Preloading fetches stylesheets by script. Dark differs from light only in its colours.
        common = {"resultTypes": ["violations"], "preload": False}
        page.evaluate(Axe().axe_script)
        for scheme, options in [("dark", {"runOnly": ["color-contrast"]}), ("light", {})]:
            page.emulate_media(color_scheme=scheme)
            found = page.evaluate(
                "options => axe.run(options).then(results => results.violations)", common | options
            )
            problems = [
                f"{rule['id']} ({scheme}): {node['html']}\n{node['failureSummary']}"
                for rule in found
                for node in rule["nodes"]
            ]
            assert not problems, "\n\n".join(problems)

    return check
