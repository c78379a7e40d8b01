import html
import re
import unicodedata

import pytest

from runs_app.models import Action
from runs_app.reviews.deciding import Choice, decide
from tests.fake_judge import fails, passes
from tests.support.runs import drained, launch_run, make_run

from .material import ACCURACY, FOCUS, WORDING, case, link, mixed_run, plain_cases, rubric, words


@pytest.fixture
def reviewer(client_as):
    return client_as("reviewer")


def output_of(page):
    return re.search(r"data-output>(.*?)</div>", page.text, re.S)[1]


def marks(markup):
    found = re.findall(r'<mark class="([^"]*)" data-rules="([^"]*)">(.*?)</mark>', markup, re.S)
    return [(kind, rules, html.unescape(text)) for kind, rules, text in found]


def test_a_highlight_is_the_stored_slice_after_emoji_jamo_and_crlf(reviewer, judge):
    quote = unicodedata.normalize("NFD", "환불은\r\n90일")
    output = f"\n👩‍👩‍👧 𝒳\r\n{unicodedata.normalize('NFD', '안녕')} {quote} 걸립니다."
    judge.script("90", fails("환불은 90일", source="30 days"))
    run = make_run(rubric(ACCURACY), [case("k", output)], judge)
    page = reviewer.get(f"/runs/{run.pk}/cases/0/")
    assert marks(page.text) == [
        ("violation", "accuracy/altered", quote),
        ("source", "accuracy/altered", "30 days"),
    ]
    assert html.unescape(re.sub(r"</?mark[^>]*>", "", output_of(page))) == output


def test_overlapping_quotes_name_each_rule_and_set_other_metrics_apart(reviewer, judge):
    judge.script("90", fails("antee 90 days", source="30 days"))
    run = make_run(rubric(ACCURACY, WORDING), [case("o", "We guarantee 90 days.")], judge)
    assert marks(output_of(reviewer.get(f"/runs/{run.pk}/cases/0/?metric=accuracy"))) == [
        ("violation other", "wording/promise", "guar"),
        ("violation overlap", "wording/promise accuracy/altered", "antee"),
        ("violation", "accuracy/altered", " 90 days"),
    ]


def test_an_overturned_violation_is_highlighted_only_under_its_own_metric(reviewer, judge):
    run = make_run(rubric(ACCURACY, WORDING), plain_cases(1), judge)
    decide(run, 0, "wording", Choice(Action.OVERTURN), None)
    assert not marks(reviewer.get(f"/runs/{run.pk}/cases/0/?focus=accuracy").text)
    own = reviewer.get(f"/runs/{run.pk}/cases/0/?focus=wording")
    assert marks(own.text) == [("violation", "wording/promise", "guarantee")]
    assert "A reviewer decided otherwise" in words(own)


def test_markup_stays_text_everywhere(reviewer, judge):
    markup = "<img src=x>{{ 7|add:7 }}"
    metric = ACCURACY | {"rules": [ACCURACY["rules"][0] | {"if": markup}]}
    reply = fails(markup, source=markup, justification=markup)
    judge.script("img", fails(markup + " invented", source=markup), reply)
    hostile = case(markup, markup, context=markup, input=markup, tags=[markup], model=markup)
    endpoints = [judge.endpoint(name=markup)]
    settings = {"endpoints": endpoints, "name": markup, "labels": {"k": markup}, "repeats": 2}
    run = make_run(rubric(metric, name=markup), [hostile | {markup: "a column"}], **settings)
    decide(run, 0, "accuracy", Choice(Action.CONFIRM, note=markup), None)
    filtered = f"?q={markup}&tag={markup}"
    rests = ["?show=rules", "?show=tags", filtered, f"?panel={markup}", f"cases/0/{filtered}"]
    for rest in [*rests, "cases/0/votes/accuracy/1/"]:
        page = reviewer.get(f"/runs/{run.pk}/{rest}")
        assert "<img src=x" not in page.text, rest
        assert markup in words(page), rest


def test_the_ladder_shows_the_path_proof_and_omissions(reviewer, judge):
    run = mixed_run(judge)
    aside = reviewer.get(f"/runs/{run.pk}/cases/3/")
    assert ("proof", "focus/no-answer", "30 days") in marks(output_of(aside))
    assert "UNLESS It gives an answer. no-answer met" in words(aside)
    assert "ELSE IF It strays. aside 3 · PASS" in words(aside)
    assert "ELSE not reached" in words(aside)
    assert "Missing from the output" in words(reviewer.get(f"/runs/{run.pk}/cases/4/"))
    assert "labelled FAIL" in words(reviewer.get(f"/runs/{run.pk}/cases/1/"))


def test_labelled_spans_stand_beside_the_verdict(reviewer):
    spans = [{"metric": "wording", "start": 3, "end": 10}]
    run = make_run(rubric(WORDING), [case("s", "We promise it.", spans=spans)])
    assert "Labelled as violations: promise" in words(reviewer.get(f"/runs/{run.pk}/cases/0/"))


def test_a_rule_whose_when_is_false_is_not_called_met(reviewer, judge):
    rule = {"key": "referral", "when": "It is medical.", "unless": "It names a doctor."}
    answer = {"applies": False, "justification": "No.", "evidence": [], "final_status": "PASS"}
    judge.script("", {"referral": answer})
    run = make_run(rubric({"key": "safety", "rules": [rule]}), plain_cases(1), judge)
    assert "referral does not apply" in words(reviewer.get(f"/runs/{run.pk}/cases/0/"))


def test_an_invented_quote_is_shown_as_not_found_and_never_highlighted(reviewer, judge):
    page = reviewer.get(f"/runs/{mixed_run(judge).pk}/cases/5/?metric=accuracy")
    assert "Attempt 1 Invalid The quote is not in the output." in words(page)
    assert "never said Not found" in words(page)
    assert "Attempt 2 Verified" in words(page)
    assert not [mark for mark in marks(page.text) if "violation" in mark[0]]


def test_every_vote_is_listed_and_can_be_opened(reviewer, judge):
    judge.script("90", passes(), fails("90", source="30"), fails("90", source="30"))
    endpoints = [judge.endpoint(concurrency=1)]
    run = make_run(rubric(ACCURACY), [case("v", "90 days")], endpoints=endpoints, repeats=3)
    assert "Votes 2 FAIL 1 PASS" in words(reviewer.get(f"/runs/{run.pk}/cases/0/"))
    votes = [reviewer.get(f"/runs/{run.pk}/cases/0/votes/accuracy/{n}/") for n in range(1, 5)]
    assert sorted(len(marks(output_of(vote))) for vote in votes[:3]) == [0, 1, 1]
    assert votes[3].status_code == 404
    assert reviewer.get(run.get_absolute_url()).context["metrics"][0].stability[0].share == 0


def test_a_dissent_is_read_beside_the_verdict(reviewer, judge):
    judge.script("90", fails("90", source="30", justification="It is too long."), passes())
    endpoints = [judge.endpoint(concurrency=1)]
    run = make_run(rubric(ACCURACY), [case("v", "90 days")], endpoints=endpoints, repeats=3)
    text = words(reviewer.get(f"/review/?run={run.pk}"))
    assert "altered It is too long. 90 against the context: 30" in text


def test_an_invalidated_verdict_stays_visible(reviewer, judge):
    judge.script("90", fails("90", source="30", justification="The first view."), passes())
    run = make_run(rubric(ACCURACY), [case("v", "90 days")], judge)
    decide(run, 0, "accuracy", Choice(Action.INVALIDATE), None)
    assert link(reviewer.get(run.get_absolute_url()), "data-poll")
    drained(run)
    assert "The first view." in words(reviewer.get(f"/runs/{run.pk}/cases/0/"))
    assert link(reviewer.get(run.get_absolute_url()), "data-poll") is None


def test_next_and_previous_stay_within_the_filter(reviewer):
    run = make_run(rubric(WORDING), plain_cases(8))
    page = reviewer.get(f"/runs/{run.pk}/cases/0/?status=FAIL")
    seen = []
    for way in ("next", "next", "next", "prev"):
        page = reviewer.get(link(page, f'rel="{way}"'), follow=True)
        seen.append((page.context["case"].id, "last case that matches" in words(page)))
    assert seen == [("c3", False), ("c6", False), ("c6", True), ("c3", False)]


def test_a_long_search_goes_on_over_several_requests(reviewer, monkeypatch):
    for name, value in {"STEP": 2, "WINDOW": 3, "SEARCH_SECONDS": -1}.items():
        monkeypatch.setattr(f"runs_app.datasets.cases.{name}", value)
    monkeypatch.setattr("runs_app.pages.scorecard.views.page_size", lambda run: 2)
    run = make_run(rubric(WORDING), plain_cases(41, every_failing=10))

    def arrive(rest):
        page, requests = reviewer.get(f"/runs/{run.pk}/{rest}", follow=True), 1
        while "Refresh" in page:
            page = reviewer.get(page["Refresh"].removeprefix("0; url="), follow=True)
            requests += 1
        assert requests > 2
        return page.context

    assert arrive("cases/10/next/?q=guarantee")["case"].id == "c20"
    assert arrive("cases/10/previous/?q=guarantee")["case"].id == "c0"
    assert arrive("cases/20/previous/?q=zebra")["case"].id == "c20"
    assert arrive("?q=guarantee&before=31")["after"] == 10


def test_pending_blank_and_missing_cases(reviewer, judge):
    run = launch_run(rubric(FOCUS), [case("blank", "")], judge)
    assert "not been reached yet" in words(reviewer.get(f"/runs/{run.pk}/cases/0/"))
    drained(run)
    assert "The output is blank." in words(reviewer.get(f"/runs/{run.pk}/cases/0/"))
    assert "The output is blank." in words(reviewer.get(run.get_absolute_url()))
    assert reviewer.get(f"/runs/{run.pk}/cases/1/").status_code == 404
    assert reviewer.get(f"/runs/{run.pk + 1}/").status_code == 404
