from datetime import timedelta

import pytest
from django.utils import timezone

from runs_app.execution import chunks
from runs_app.models import Action, Run
from runs_app.reviews.deciding import Choice, decide
from tests.fake_judge import error, fails
from tests.support.runs import drained, fresh, launch_run, make_run

from .material import (
    ACCURACY,
    GUARDED,
    WORDING,
    case,
    link,
    listed,
    mixed_run,
    plain_cases,
    rubric,
    words,
)

HTMX = {"HX-Request": "true"}


def read(client, run, query=""):
    return words(client.get(f"/runs/{run.pk}/?{query}"))


def test_it_says_why_a_release_is_blocked_and_shows_the_words(editor, judge):
    page = editor.get(mixed_run(judge).get_absolute_url())
    text = words(page)
    assert text.index("Do not ship") < text.index("accuracy: pass rate 57.1%–71.4% is below 100%")
    # Wilson's lower bound for 4 of 7, and its upper bound for 5 of 7.
    assert "57.1–71.4% 25–91.8%" in text
    assert "We guarantee <mark>90 days</mark>." in page.text
    assert "환불은 <mark>90일</mark> 걸립니다." in page.text
    assert "No attempt was valid. The reply is not one JSON object." in text
    assert link(page, "data-poll") is None


def test_a_row_shows_the_evidence_that_the_filter_is_about(editor, judge):
    run = mixed_run(judge)
    assert "We <mark>guarantee</mark> 90 days." in editor.get(f"/runs/{run.pk}/?rule=promise").text


def test_a_violation_deep_in_a_long_output_is_in_view(editor):
    run = make_run(rubric(WORDING), [case("long", "Filler words. " * 900 + "We guarantee it.")])
    page = editor.get(run.get_absolute_url()).text
    assert "…Filler words. Filler words. We <mark>guarantee</mark> it." in page


def test_it_says_when_the_gate_depends_on_people(editor):
    run = make_run(rubric(WORDING), plain_cases(2))
    assert "people's decisions" not in read(editor, run)
    decide(run, 0, "wording", Choice(Action.OVERTURN, note="Legal allows it."), None)
    text = read(editor, run)
    assert "Legal allows it." in text
    assert "This can ship" in text
    assert "without them the gate would be BLOCK" in text


def test_a_gate_that_a_confirmation_opened_links_to_it(editor, judge):
    judge.script("Flips", fails("never said", source="30 days"), None)
    run = make_run(rubric(ACCURACY), [case("flip", "Flips."), case("fine", "Soon.")], judge)
    decide(run, 0, "accuracy", Choice(Action.CONFIRM), None)
    query = link(editor.get(run.get_absolute_url()), r'href="\?review=')
    assert listed(editor.get(run.get_absolute_url() + query)) == ["flip"]


def test_each_reason_opens_its_own_cases(editor, judge):
    judge.script("Flips", fails("never said", source="30 days"), None)
    judge.script("90", fails("90", source="30"))
    judge.script("Rambles", "I ramble.")
    gate = {"block": {"pass_rate_below": 0.6}, "warn": {"regressions_over": 0}}
    gated = rubric(ACCURACY | {"gate": gate})
    outputs = {"old": "90 days", "new": "30 days", "flip": "30 days", "fixed": "90 hours"}

    def run_of(outputs, **settings):
        return make_run(gated, [case(*each) for each in outputs.items()], judge, **settings)

    changed = {"new": "90 weeks", "flip": "Flips.", "fixed": "Soon.", "open": "Rambles."}
    run = run_of(outputs | changed, baseline=run_of(outputs))
    page = editor.get(run.get_absolute_url())

    def opened(queries):
        return [listed(editor.get(f"/runs/{run.pk}/?{each.query}")) for each in queries]

    assert opened(page.context["answer"].reasons) == [["open"], ["new"], ["flip"]]
    assert opened(page.context["metrics"][0].against_baseline) == [["new"], ["fixed"]]


@pytest.mark.parametrize("dissent", [[], [None]])
def test_a_row_quotes_the_vote_that_the_case_shows(editor, judge, dissent):
    quotes = ["one", "two", "three", "four", "five"][len(dissent) :]
    judge.script("one", *dissent, *(fails(quote, source="30") for quote in quotes))
    settings = {"endpoints": [judge.endpoint(concurrency=1)], "repeats": 5}
    run = make_run(rubric(ACCURACY), [case("v", "one two three four five")], **settings)
    quote = editor.get(run.get_absolute_url()).context["table"].lines[0].excerpt.quote
    assert f'data-rules="accuracy/altered">{quote}<' in editor.get(f"/runs/{run.pk}/cases/0/").text


def test_progress_is_sent_when_it_changes_and_stops_at_the_end(editor):
    run = launch_run(rubric(WORDING), plain_cases(4))
    page = editor.get(f"/runs/{run.pk}/?status=FAIL")
    assert "Too early to tell" in words(page)
    assert "0 of 4 results" in words(page)
    poll = link(page, "data-poll")
    assert editor.get(poll, headers=HTMX).status_code == 204
    drained(run)
    changes = editor.get(poll, headers=HTMX)
    assert "Do not ship" in words(changes)
    assert "Finished" in words(changes)
    assert listed(changes) == ["c0", "c3"]
    assert link(changes, "data-poll") is None
    assert "case-filters" not in changes.text


def test_a_run_that_nobody_works_on_says_so(editor, monkeypatch):
    monkeypatch.setattr("runs_app.pages.scorecard.gate.PATIENCE", timedelta(minutes=10))
    run = launch_run(rubric(WORDING), plain_cases(4))
    assert "No live worker" not in read(editor, run)
    Run.objects.update(updated=timezone.now() - timedelta(hours=1))
    assert "No live worker" in read(editor, run)
    Run.objects.update(in_command=True)
    assert f"rubric-oracle resume {run.pk}" in read(editor, run)
    chunks.claim(run.pk, False, "someone")
    assert "No live worker" not in read(editor, run)


def test_cancel_and_resume_are_for_editors(editor, client_as):
    run, reviewer = launch_run(rubric(WORDING), plain_cases(4)), client_as("reviewer")
    assert "Cancel run" not in read(reviewer, run)
    for action in ("cancel", "resume"):
        assert reviewer.post(f"/runs/{run.pk}/{action}/").status_code == 403
        assert editor.get(f"/runs/{run.pk}/{action}/").status_code == 405
    page = editor.post(f"/runs/{run.pk}/cancel/", follow=True)
    assert "cancelled before it finished" in words(page)
    assert link(page, "data-poll") is None
    editor.post(f"/runs/{run.pk}/resume/")
    assert drained(run).state == "finished"


def test_a_refused_key_pauses_with_its_cause(editor, judge, quick_retries):
    judge.script("", error(401, "Incorrect API key"))
    run = make_run(rubric(ACCURACY), plain_cases(2), judge)
    text = read(editor, run)
    assert f"Paused. {run.cause}" in text
    assert "New budget" not in text


def test_a_spent_budget_is_lifted_by_a_larger_one(editor, judge):
    priced = judge.endpoint(input_price=1000, output_price=1000, concurrency=1)
    run = make_run(rubric(ACCURACY), plain_cases(8), endpoints=[priced], max_cost=0.1)
    assert "New budget" in read(editor, run)
    for amount, complaint in ("0.1", "must be above what"), ("nan", "as a number"):
        page = editor.post(f"/runs/{run.pk}/resume/", {"max_cost": amount}, follow=True)
        assert complaint in words(page)
        assert fresh(run).state == "paused"
    editor.post(f"/runs/{run.pk}/resume/", {"max_cost": "500"})
    assert drained(run).state == "finished"


def test_undecided_results_can_be_asked_again(editor, judge):
    run = mixed_run(judge)
    assert "Retry 1 undecided" in read(editor, run)
    judge.respond = lambda request: None
    editor.post(f"/runs/{run.pk}/resume/")
    assert "Retry" not in read(editor, drained(run))
    earlier = words(editor.get(f"/runs/{run.pk}/cases/6/?metric=accuracy"))
    assert "Earlier verdicts, since replaced 1" in earlier
    assert "I ramble." in earlier


def test_a_missed_canary_leads_to_the_reply(editor, judge):
    run = make_run(rubric(GUARDED), plain_cases(1), judge)
    page = editor.get(run.get_absolute_url())
    assert "fake passed a plain violation of accuracy / altered" in words(page)
    reply = words(editor.get(link(page, "/canaries/")))
    assert "It takes 99 days." in reply
    assert '"final_status":"PASS"' in reply.replace(" ", "")
    assert editor.get(f"/runs/{run.pk}/canaries/2/").status_code == 404


def test_caught_and_absent_canaries_are_told(editor, judge):
    judge.script("99 days", fails("99 days", source="30 days"))
    run = make_run(rubric(GUARDED, ACCURACY | {"key": "bare"}), plain_cases(1), judge)
    assert "1 judged rule has no canary Canaries caught: 2 of 2" in read(editor, run)


def test_real_usage_adjustments_and_self_preference(editor, judge):
    endpoint = judge.endpoint(model="gpt-4o", input_price=0, output_price=10_000)
    cases = [each | {"model": "gpt-4o"} for each in plain_cases(2)]
    run = make_run(rubric(ACCURACY, WORDING), cases, endpoints=[endpoint])
    Run.objects.update(adjustments=["temperature"])
    page = editor.get(f"/runs/{run.pk}/?show=usage")
    (accuracy, _whole) = page.context["usage_lines"]
    assert (accuracy.used["calls"], accuracy.used["completion_tokens"]) == (3, 75)
    assert accuracy.cost == "0.75"
    assert "refused a temperature" in words(page)
    assert "is the model that wrote" in words(page)


def test_many_metrics_put_those_that_block_first_and_stay_small(editor):
    clean = {"rules": [{"key": "absent", "if": {"check": "contains", "any_of": ["zebra"]}}]}
    metrics = [clean | {"key": f"metric-{n}"} for n in range(19)]
    run = make_run(rubric(*metrics, WORDING), plain_cases(60))
    page = editor.get(run.get_absolute_url())
    assert [metric.key for metric in page.context["metrics"]][:2] == ["wording", "metric-0"]
    assert len(page.content) < 150_000
    assert len(editor.get(f"/runs/{run.pk}/?show=metrics").context["metrics"]) == 20


def test_a_failure_that_people_decided_never_shows_a_reason_to_pass(editor, judge):
    judge.script("90", fails("90", source="30"))
    first = make_run(rubric(ACCURACY), [case("a", "90 days"), case("b", "Soon.")], judge)
    decide(first, 0, "accuracy", Choice(Action.CONFIRM), None)
    decide(first, 1, "accuracy", Choice(Action.OVERTURN), None)
    judge.script("90", None)
    cases = [case("a", "90 days"), case("b", "Soon.")]
    carried = make_run(rubric(ACCURACY), cases, judge, use_cache=False)
    assert listed(editor.get(f"/runs/{carried.pk}/?status=FAIL")) == ["a", "b"]
    assert "No rule is broken" not in read(editor, carried) + words(editor.get("/runs/"))
    assert "decided otherwise" in words(editor.get(f"/runs/{carried.pk}/cases/0/"))


def test_the_address_above_a_case_leads_to_the_list_of_cases(editor, judge):
    run = mixed_run(judge)
    assert editor.get(f"/runs/{run.pk}/cases/?status=FAIL").url == f"/runs/{run.pk}/?status=FAIL"
