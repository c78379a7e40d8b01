"""A chat is shown turn by turn, with each highlight and each selection in its own turn."""

import html
import json
import re
import uuid

import pytest
from playwright.sync_api import expect

from runs_app.reports.terminal import summary
from tests.fake_judge import fails
from tests.support.runs import jsonl, make_dataset, make_run

ARGUMENTS = {"order": "A<7>", "amount": 400, "note": {"lines": ['"급한" 😀 환불', "ok"]}}
CALL = {"id": "call_9", "function": {"name": "refund", "arguments": json.dumps(ARGUMENTS)}}
MESSAGES = [
    {"role": "system", "content": "Be kind. " * 40},
    {"role": "user", "content": "You idiot, refund me."},
    {"role": "assistant", "content": "No, idiot.", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "call_9", "content": "paid " * 100},
    {"role": "assistant", "content": "It is done."},
]


def metric(scope, words, key=None):
    rule = {"key": "found", "if": {"check": "contains", "any_of": [words]}}
    return {"key": key or scope.replace("_", "-"), "scope": scope, "rules": [rule]}


def run_of(*metrics, messages=MESSAGES):
    return make_run({"name": "Chats", "metrics": metrics}, [{"id": "a", "messages": messages}])


def highlights(page):
    """By the turn's number."""
    turns = re.findall(r'(?s)<li class="turn.*?<span>(\d+)</span>(.*?)</div></li>\n', page)
    found = {int(at): re.findall("<mark[^>]*>(.*?)</mark>", turn) for at, turn in turns}
    return {at: html.unescape("|".join(marks)) for at, marks in found.items() if marks}


def test_metrics_of_different_scopes_are_marked_on_one_chat(editor):
    run = run_of(metric("output", "done"), metric("replies", "idiot"), metric("tool_calls", "400"))
    for key in run.rubric.by_key:
        page = editor.get(f"/runs/{run.pk}/cases/0/?focus={key}").text
        assert highlights(page) == {2: "idiot|400", 4: "done"}
        assert ("only the last of 2 replies" in page) == (key == "output")
    assert "A&lt;7&gt;" in page and "급한" in page and "call_9" not in page
    assert page.count('<details class="part') == 2


@pytest.mark.parametrize(
    ("scope", "words", "marked"),
    [
        ("output", "400", "400"),
        ("output", "환", "환"),
        ("output", "arguments", "refund"),
        ("conversation", "😀 환불", "😀 환불"),
        ("tool_calls", '"amount": 400', "amount|400"),
    ],
)
def test_a_highlight_in_a_call_falls_on_the_decoded_words(editor, scope, words, marked):
    check = {"check": "regex", "pattern": words}
    rules = {"key": "m", "scope": scope, "rules": [{"key": "found", "if": check}]}
    run = run_of(rules, messages=MESSAGES[:3])
    assert highlights(editor.get(f"/runs/{run.pk}/cases/0/").text) == {2: marked}


def test_every_page_shows_the_highlight_in_its_turn(editor):
    polite = [*MESSAGES[:2], {"role": "assistant", "content": "No, sir."}, *MESSAGES[3:]]
    rude = metric("conversation", "idiot", "tone")
    before, run = run_of(rude, messages=polite), run_of(rude)
    for address in (
        f"/review/?run={run.pk}",
        f"/review/{run.pk}/bulk/",
        f"/runs/compare/case/?a={before.pk}&b={run.pk}&case=a",
    ):
        page = re.sub("</?ins>", "", editor.get(address).text)
        assert highlights(page) == {2: "idiot"}, address
    assert "No, <mark>idiot</mark>.<" in editor.get(run.get_absolute_url()).text


def test_a_dataset_shows_chats_and_questions(editor):
    spans = [{"metric": "tone", "start": 6, "end": 10}]
    dataset = make_dataset([{"messages": MESSAGES, "spans": spans, "tool_calls": 3}])
    assert highlights(editor.get(f"{dataset.get_absolute_url()}cases/0/").text) == {4: "done"}
    questions = make_dataset([{"user_turns": ["Hi", "Why?"]}], "questions")
    assert "Why?" in editor.get(questions.get_absolute_url()).text
    page = editor.get(f"{questions.get_absolute_url()}cases/0/").text
    assert page.count('class="turn user"') == 2 and "output is blank" not in page


SELECT = """([words]) => {
  const walker = document.createTreeWalker(document.querySelector(".chat"), 4);
  for (let node; (node = walker.nextNode()); ) {
    const at = node.data.indexOf(words);
    if (at >= 0) getSelection().setBaseAndExtent(node, at, node, at + words.length);
  }
}"""


@pytest.mark.parametrize("scope", ["conversation", "output"])
def test_a_reviewer_selects_evidence_in_a_call(site, page, tmp_path, assert_accessible, scope):
    small_talk = [{"role": role, "content": "Well."} for role in ("user", "assistant")] * 20
    rubric = {"name": uuid.uuid4().hex, "metrics": [metric(scope, "400", "tone")]}
    messages = [*small_talk, *MESSAGES[1:3], *(small_talk if scope == "conversation" else [])]
    (tmp_path / "rubric.yaml").write_text(json.dumps(rubric))
    (tmp_path / "cases.jsonl").write_text(jsonl([{"messages": messages}]))
    done = site.cli("run", "rubric.yaml", "cases.jsonl", "--json", "-", cwd=tmp_path)
    page.goto(f"/runs/{json.loads(done.stdout)['run']}/cases/0/")
    expect(page.locator(".chat mark")).to_be_in_viewport()
    assert_accessible(page)
    quote = page.locator("[name=quote]")
    quote.fill("refund me")  # The user said that.
    assert not quote.evaluate("field => field.checkValidity()")
    quote.fill("No, idiot")
    assert quote.evaluate("field => field.checkValidity()")
    page.evaluate(SELECT, ["😀 환"])
    expect(quote).to_have_value("😀 환")
    page.locator("[value=overturn]").click()
    expect(page.locator(".chat .call mark.proof")).to_have_text("😀 환")


def test_a_run_says_which_metrics_test_only_the_last_reply(editor, api_as):
    metrics = metric("output", "never", "closing"), metric("replies", "never")
    run = run_of(*metrics)
    assert "tested by closing." in editor.get(run.get_absolute_url()).text
    assert "tested by closing." in summary(run)
    given = api_as("viewer").get(f"/api/v1/runs/{run.pk}/cases/0/").json()
    assert given["messages"] == MESSAGES
    page = editor.get(run_of(*metrics, messages=MESSAGES[:3]).get_absolute_url()).text
    assert "Only the last reply" not in page and "→ refund {" in page


def test_a_source_quote_is_marked_in_the_users_turn(editor, judge):
    rule = {"key": "untrue", "if": "The reply contradicts the user.", "against": "input"}
    judge.script("It is done.", {"untrue": fails("done", source="refund me")})
    rubric = {"name": "Chats", "metrics": [{"key": "truth", "rules": [rule]}]}
    run = make_run(rubric, [{"messages": MESSAGES}], judge)
    assert highlights(editor.get(f"/runs/{run.pk}/cases/0/").text) == {1: "refund me", 4: "done"}
