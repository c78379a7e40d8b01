"""Take the docs' screenshots from the demo: python -m docs.screenshots"""

import tempfile
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.site import serving

IMAGES = Path(__file__).parent / "images"
WIDTH = 1400
# Each picture's address and height.
PAGES = {
    "scorecard": ("/runs/2/", 751),
    "case": ("/runs/2/cases/0/?focus=tools", 838),
    "comparison": ("/runs/variants/?run=1&run=2", 660),
    "review": ("/review/?run=2&metric=promises", 580),
    "editor": ("/rubrics/2/edit/?metric=promises", 900),
}


def try_a_case(page: Page) -> None:
    form = page.locator("#trial-form")
    form.get_by_label("Input", exact=True).fill("How long does a refund take?")
    form.get_by_label("Output", exact=True).fill("We guarantee your money back within 5 days.")
    form.get_by_role("button", name="Try this metric").click()
    page.locator("#trial-results mark").first.wait_for()
    page.evaluate("document.querySelectorAll('main *').forEach((each) => each.scrollTo(0, 0))")
    page.mouse.move(0, 0)


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        serving(Path(home), "--demo") as site,
        site.page() as page,
    ):
        for name, (path, height) in PAGES.items():
            page.set_viewport_size({"width": WIDTH, "height": height})
            page.goto(path, wait_until="networkidle")
            if name == "editor":
                try_a_case(page)
            page.screenshot(path=IMAGES / f"{name}.png")


if __name__ == "__main__":
    main()
