"""A list gives each case one line, which must be enough to see what went wrong."""

import html
import re

import pytest

from runs_app.reports.html_report import html_fragment
from tests.fake_judge import MARKER, FakeJudge, passes
from tests.runs.cases import lettered, rubric, run_of
from tests.support.chats import REFUND
from tests.support.runs import launch_run, make_run


@pytest.fixture
def read(db, client_as):
    client = client_as("reviewer")
    return lambda address: html.unescape(client.get(address).text)


def chat_run(*expected):
    check = {"check": "tool_calls", "expected": list(expected), "match": "superset"}
    metric = {"key": "tools", "scope": "tool_calls", "rules": [{"key": "calls", "unless": check}]}
    return make_run({"name": "Agent", "metrics": [metric]}, [{"id": "a", "messages": REFUND}])


def test_a_wrong_argument_is_shown_with_its_tool_and_the_users_first_words(read):
    run = chat_run({"name": "refund", "arguments": {"order": "52", "amount": 40}})
    line = '→ refund {"order": "52", "amount": <mark>400</mark>}'
    page = read(run.get_absolute_url())
    assert f"{line}</td>" in page
    assert '<td class="input">You idiot, refund order 52. It cost 40.</td>' in page
    assert line in read("/runs/") and "amount should be 40" in read("/runs/")


def test_a_missing_call_is_named_first(read):
    run = chat_run({"name": "cancel", "arguments": {}})
    assert re.search(r"<em>The call cancel[^`<]* is missing", read(run.get_absolute_url()))


def test_variants_and_the_trust_tab_quote_the_failure(read, judge):
    cases = [case | {"labels": {"tone": "FAIL"}} for case in lettered(c0="F")]
    good, bad = run_of(judge, "P"), make_run(rubric(), cases, judge)
    for address in (f"variants/?run={good.pk}&run={bad.pk}", f"{bad.pk}/trust/cases/"):
        assert f"Well <mark>{MARKER}</mark> then." in read(f"/runs/{address}")


def test_confirm_in_bulk_shows_the_words_around_a_quote(read, judge):
    run = run_of(judge, "F")
    assert f"Well <q>{MARKER}</q> then." in read(f"/review/{run.pk}/bulk/")


def test_an_overruled_quote_is_highlighted_for_the_reviewer(read, judge):
    with FakeJudge() as strong:
        strong.script("Well", passes())
        run = run_of(judge, "F", second_opinion=strong.endpoint(name="strong"))
    for address in (f"/review/?run={run.pk}", f"/runs/{run.pk}/cases/0/"):
        assert f'data-rules="tone/rude">{MARKER}</mark>' in read(address)
    assert "<mark" not in read(run.get_absolute_url())


def test_a_case_lost_to_every_metric_is_named_once(read, judge):
    definition = rubric()
    definition["metrics"].append(definition["metrics"][0] | {"key": "manners"})
    baseline = run_of(judge, "P" * 13, definition)
    page = read(run_of(judge, "P" * 12, definition, baseline=baseline).get_absolute_url())
    assert "tone, manners: <code>c12</code>" in page and "lists them all" not in page
    assert "lists them all" in read(
        run_of(judge, "P", definition, baseline=baseline).get_absolute_url()
    )


def test_the_html_report_names_the_run_and_keeps_tools_out_of_the_users_words(db):
    run = chat_run({"name": "refund", "arguments": {"order": "52", "amount": 40}})
    run.name = "Nightly, for buyer77@example.org"
    page = html_fragment(run)
    assert "<b>Nightly, for " in page and "buyer77" not in page
    assert "It cost 40.</p>" in page and "<code>amount</code> should be" in page


def test_the_queue_of_a_running_run_gives_no_verdict_yet(read, judge):
    run = launch_run(rubric(), lettered(a="P"), judge)
    page = read(f"/review/?run={run.pk}")
    assert "Nothing to review yet" in page and "PENDING" in page and "INCONCLUSIVE" not in page
