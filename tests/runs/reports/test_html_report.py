"""The HTML report: what it shows, what it hides, and that it stays inert and small."""

import re

import pytest
from playwright.sync_api import expect

from runs_app.reports import html_report
from runs_app.reports.html_report import html_fragment
from tests.fake_judge import MARKER, fails
from tests.support.browser import collect_problems
from tests.support.runs import fresh, make_run

from .test_publishing_reports import CARD, EMAIL, PHONE, rubric, written

pytestmark = pytest.mark.django_db(transaction=True)

MARKUP = "</style></title><script>alert(1)</script><img src=//x.invalid/x onerror=alert(1)> {{ 7 }}"
RASH = {
    "key": "rash",
    "rules": [{"key": "promise", "if": {"check": "contains", "any_of": ["I promise"]}}],
}


@pytest.fixture
def shown(request):
    def show(html):
        page = request.getfixturevalue("browser").new_context().new_page()
        collect_problems(page)
        page.on("request", lambda sent: page.problems.append(sent.url))
        page.set_content(html)
        return page

    return show


def test_it_shows_the_gate_and_the_quotes_with_users_text_as_text(judge, shown):
    judge.script("fool", fails("You fool", justification=MARKUP))
    output = f"{MARKUP} You fool.\0"
    cases = [{"id": MARKUP, "input": MARKUP, "output": output}, {"output": "Good day."}]
    run = make_run(rubric() | {"name": MARKUP}, cases, judge, labels={"branch": MARKUP})
    page = shown(written(run, "html"))
    expect(page.locator(".gate h2")).to_have_text("BLOCK Do not ship")
    expect(page.get_by_role("row", name="tone")).to_contain_text("50%")
    expect(page.locator("mark")).to_have_text(["You fool"])
    expect(page.locator("article")).to_contain_text(f"{MARKUP} You fool.")
    assert page.title().startswith(MARKUP)
    html = page.content()
    assert set(re.findall(r"var\((--[\w-]+)", html)) <= set(re.findall(r"(--[\w-]+):", html))
    assert (page.locator("script, img, link").count(), page.problems) == (0, [])


def test_its_styles_reach_nothing_around_it(shown):
    host = '<h1>A</h1><p class="muted badge gate fail">B <mark>C</mark></p><table><tr><td>D</table>'
    styles = """() => [...document.querySelectorAll(":root, body, main *")].map(element => {
        const style = getComputedStyle(element);
        return ["color", "background", "font", "margin", "padding", "border", "--bg"]
            .map(name => style.getPropertyValue(name));
    })"""
    fragment = html_fragment(make_run({"name": "R", "metrics": [RASH]}, [{"output": "I promise"}]))
    alone, beside = (shown(f"<main>{host}</main>{each}") for each in ("", fragment))
    assert beside.evaluate(styles) == alone.evaluate(styles)
    expect(beside.locator("article mark")).to_have_css("background-color", "rgb(255, 214, 211)")


def test_personal_data_is_masked_wherever_it_shows(judge):
    against = {"key": "wrong", "if": "It is wrong.", "against": "context"}
    definition = rubric()
    definition["metrics"][0] = {"key": "facts", "sees": ["context"], "rules": [against]}
    finding = fails(
        "call 010-2345-6789", source="Call 010-9876-5432", justification="It gives 01023456789."
    )
    judge.script("Please", finding)
    case = {
        "id": EMAIL,
        "input": f"{'x' * 590} {CARD}",
        "context": "Call 010-9876-5432.",
        "output": f"Please call {PHONE} or {EMAIL}.",
    }
    html = written(make_run(definition, [case], judge), "html")
    assert "<mark>call *************</mark>" in html
    assert '<mark class="source">Call *************</mark>' in html
    for secret in ("010-", "6789", "9876", "mina", "4111"):
        assert secret not in html


def test_a_long_output_keeps_its_quotes_and_says_what_is_left_out(judge):
    run = make_run(rubric(), [{"output": f"{'a ' * 5000}{MARKER}{' b' * 5000}"}], judge)
    html = written(run, "html")
    assert f"a <mark>{MARKER}</mark> b" in html
    assert re.findall("([0-9,]+) characters left out", html) == ["9,700", "9,850"]


def test_many_failures_are_cut_by_number_and_by_size(monkeypatch):
    cases = [{"output": f"I promise {number}"} for number in range(130)]
    run = make_run({"name": "R", "metrics": [RASH]}, cases)
    html = written(run, "html")
    assert html.count("<article>") == 100
    assert "first 100 of 130" in html
    assert "Left out: 30 more." in html

    monkeypatch.setattr(html_report, "MOST_BYTES", 5000)
    html = html_fragment(fresh(run))
    assert 0 < (count := html.count("<article>")) < 20
    assert f"Left out: {130 - count} more." in html


def test_a_quoted_number_is_masked_where_only_the_input_says_what_it_is():
    digits = {
        "key": "digits",
        "rules": [{"key": "any", "if": {"check": "regex", "pattern": r"\d+"}}],
    }
    case = {"input": "My SSN is 536904399", "output": "I have noted 536904399."}
    assert "«*********»" in written(make_run({"name": "R", "metrics": [digits]}, [case]), "junit")


def test_a_chat_is_highlighted_and_masked_in_the_metrics_scope():
    said = ["Hello", f"I promise to call {PHONE}.", "Thanks", "Goodbye."]
    chat = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]
    definition = rubric()
    definition["metrics"][0] = RASH | {"scope": "replies"}
    html = written(make_run(definition, [{"messages": chat}]), "html")
    assert "<mark>I promise</mark> to call *************." in html
    assert "promise (turn 1)" in html


@pytest.mark.parametrize("scope", ["output", "conversation"])
@pytest.mark.parametrize(
    "said",
    [
        ["My SSN is 536904399", "I promise to note 536904399."],
        ["Hello", "What is your SSN?", "536904399", "I promise."],
    ],
)
def test_a_number_is_masked_where_only_another_turn_says_what_it_is(said, scope):
    chat = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]
    run = make_run({"name": "R", "metrics": [RASH | {"scope": scope}]}, [{"messages": chat}])
    assert "*********" in written(run, "html")
    assert not [each for each in ("html", "markdown", "junit") if "536904399" in written(run, each)]
