"""Conditions on a tag, the test of a drop, and a failure that breaks a new rule."""

import json
from fractions import Fraction
from math import comb

import pytest
from django.core.management import call_command

from rubrics_app.engine.lint import lint
from rubrics_app.engine.rubric.files import InvalidRubric, load_rubric
from rubrics_app.engine.stats import drop_p_value
from runs_app.lifecycle.resume import resume
from runs_app.models import Chunk
from runs_app.reports.markdown_report import markdown_report
from runs_app.reports.terminal import summary
from runs_app.results.baselines import find_baseline
from runs_app.results.filters import ResultFilter
from runs_app.reviews.queue import Queue
from tests.runs.cases import compared, rubric, run_of
from tests.runs.reviews.reviewer import Reviewer
from tests.support.runs import drained, fresh, make_run, report_of

pytestmark = pytest.mark.django_db

RULES = [{"key": word, "if": {"check": "contains", "any_of": [word]}} for word in ("darn", "heck")]
CRITICAL = {
    "block": {"pass_rate_below": 0.5},
    "by_tag": {"Critical": {"block": {"pass_rate_below": 1}}},
}


def words(gate, rules=RULES):
    return {"name": "R", "metrics": [{"key": "m", "rules": rules, "gate": gate}]}


def cases(*outputs, tag="critical"):
    """An output that ends in ! has the tag."""
    return [
        {"id": f"c{n}", "output": text, "tags": [tag] if text.endswith("!") else []}
        for n, text in enumerate(outputs)
    ]


def positions(run, **parameters):
    return ResultFilter.parse(run, parameters).page(run, limit=50).positions


def test_only_a_failure_with_the_tag_blocks_and_a_review_lifts_it(client_as, api_as):
    assert make_run(words(CRITICAL), cases("darn", "ok", "ok", "ok!")).gate == "PASS"
    run = make_run(words(CRITICAL), cases("darn", "ok", "ok", "ok!", "heck!"))
    reason = "m: for the tag “critical”, pass rate 50% is below 100%"
    assert (run.gate, run.gate_result().sentences) == ("BLOCK", [reason])
    figures = report_of(run)["metrics"]["m"]["by_tag"]["critical"]
    assert (figures["pass"], figures["fail"], figures["gate"]) == (1, 1, "BLOCK")
    assert "m, tag critical: BLOCK, 1 of 2 passed" in summary(run)
    assert [item.position for item in Queue(run).items(limit=5)] == [4, 0]
    viewer = client_as("viewer")
    assert "?metric=m&amp;status=FAIL&amp;tag=critical" in viewer.get(run.get_absolute_url()).text
    trend = viewer.get(f"/runs/trend/{run.snapshot.rubric_id}/").context["charts"]
    assert [(chart.tag, chart.latest) for chart in trend] == [("", "60%"), ("critical", "50%")]

    Reviewer(api_as("reviewer"))(run, "c4", "overturn", "m", status="PASS")
    assert (fresh(run).gate, report_of(run)["gate_before_review"]) == ("PASS", "BLOCK")
    assert call_command("recount").endswith("Mended: 0.")


@pytest.mark.parametrize(("level", "gate"), [("block", "INCONCLUSIVE"), ("warn", "WARN")])
def test_a_tag_that_no_case_has_cannot_be_evaluated(level, gate):
    run = make_run(words({"by_tag": {"critcal": {level: {"pass_rate_below": 1}}}}), cases("ok!"))
    assert run.gate == gate
    assert "“critcal”, no case has it" in run.gate_result().sentences[0]


def test_losing_the_tags_cases_holds_a_run_back_as_a_baseline():
    gate = {"by_tag": {"critical": {"block": {"regressions_over": 0}}}}
    outputs, main = ["ok!", *["ok"] * 20, "ok!"], {"labels": {"branch": "main"}}
    first = make_run(words(gate), cases(*outputs), **main)
    lost = make_run(words(gate), cases(*outputs[:-1]), baseline=first, **main)
    broken = make_run(words(gate), cases("darn!", *outputs[1:]), baseline=first, **main)
    assert (lost.gate, broken.gate) == ("INCONCLUSIVE", "BLOCK")
    assert find_baseline("branch=main", "R") == first


def test_a_tag_is_only_text_in_markdown():
    tag = "@all <b>[x](y)"
    gate = {"by_tag": {tag: {"block": {"pass_rate_below": 1}}}}
    text = b"".join(markdown_report(make_run(words(gate), cases("darn!", tag=tag)))).decode()
    assert "".join(text.split("`")[1::2]).count(tag) == text.count(tag) == 2


@pytest.mark.parametrize(
    ("by_tag", "message"),
    [
        ({"a": {}}, "Give the tag `a` a condition"),
        ({"a, b": CRITICAL["by_tag"]["Critical"]}, "Name one tag"),
        (dict.fromkeys("aA", CRITICAL["by_tag"]["Critical"]), "given twice"),
        ({"rules": {"blok": {}}}, "Did you mean `block`"),
        ({"a": {"block": {"mean_score_below": 2}}}, "by_tag.a.block.mean_score_below"),
    ],
)
def test_a_mistake_under_by_tag_is_named(by_tag, message):
    with pytest.raises(InvalidRubric, match=message):
        load_rubric(json.dumps(words({"by_tag": by_tag})))


@pytest.mark.parametrize(
    ("levels", "codes"),
    [
        ({"block": {"significant_drop": 0.01}, "warn": {"significant_drop": 0.05}}, []),
        (
            {"block": {"significant_drop": 0.05}, "warn": {"significant_drop": 0.01}},
            ["hidden-warning"],
        ),
        ({"block": {"significant_drop": 0}}, ["never-holds"]),
        ({"block": {"significant_drop": 0.95}}, ["not-significant"]),
    ],
)
def test_lint_reads_the_new_conditions_under_a_tag_too(levels, codes):
    for gate in levels, {"by_tag": {"critical": levels}}:
        assert [each.code for each in lint(load_rubric(json.dumps(words(gate))))] == codes


@pytest.mark.parametrize(
    ("before", "now", "limit", "gate"),
    [
        ("PPPPPP", "FFFFFP", 0.05, "BLOCK"),
        ("PPPPPP", "FFFFFP", 1 / 32, "PASS"),
        ("PPPPPP", "FFFFPP", 0.05, "PASS"),
        ("PPPPPF", "FFFFFP", 0.05, "PASS"),
        ("PPPPPP", "FFFFIP", 0.05, "INCONCLUSIVE"),
        ("PPPPIP", "FFFFFP", 0.05, "INCONCLUSIVE"),
        ("PPPPPF", "FFFFFI", 0.05, "INCONCLUSIVE"),
    ],
)
def test_a_significant_drop_with_the_undecided_at_worst_and_best(judge, before, now, limit, gate):
    definition = rubric(gate={"block": {"significant_drop": limit}})
    run = run_of(judge, now, definition, baseline=run_of(judge, before))
    assert (run.gate, run.is_held_back) == (gate, gate != "PASS")
    if gate == "BLOCK":
        assert "p = 0.031, below 0.05" in run.gate_result().sentences[0]
        assert report_of(run)["metrics"]["tone"]["drop_p_value"] == 1 / 32


@pytest.mark.parametrize("pair", [(0, 0), (0, 200), (70, 70), (71, 70), (60, 90), (400, 330)])
def test_the_p_value_is_the_binomial_tail(pair):
    fell, rose = pair
    tail = sum(comb(fell + rose, count) for count in range(fell, fell + rose + 1))
    assert drop_p_value(*pair) == pytest.approx(Fraction(tail, 2 ** (fell + rose)))


def test_a_new_rule_in_an_old_failure_regresses_everywhere_alike(api_as):
    gate = {"block": {"regressions_over": 0}, "warn": {"drop_over": 0}}
    baseline = make_run(words(gate), cases("darn", "darn", "darn", "darn heck", "ok"))
    # Neither the order of the rules nor that of the cases pairs them.
    later = cases("darn", "darn heck", "heck", "heck", "ok")[::-1]
    run = make_run(words(gate, RULES[::-1]), later, baseline=baseline)
    assert run.gate_result().sentences == ["m: 2 regressed, more than the 0 allowed"]
    assert positions(run, change="regressed") == [2, 3]
    assert report_of(run)["metrics"]["m"]["regressed"] == 2
    assert "Regressed since the baseline (2)" in summary(run)
    change = compared(api_as("viewer"), baseline, run)["metrics"]["m"]
    assert (change["regressed"], change["delta"]) == (["c2", "c1"], 0)

    review = Reviewer(api_as("reviewer"))
    for case in "c1", "c2":
        review(run, case, "overturn", "m", status="PASS")
    assert (fresh(run).gate, report_of(run)["gate_before_review"]) == ("PASS", "BLOCK")


@pytest.mark.parametrize("has_chunk", [False, True])
def test_an_answer_that_is_asked_for_again_is_still_held_to_the_baseline(
    bot, admin_user, has_chunk
):
    rubric = words({"block": {"regressions_over": 1}})
    questions = [{"id": f"c{n}", "input": f"Q{n}"} for n in range(3)]

    def answering(*replies):
        bot.respond = lambda heard: replies[int(heard.body["question"][1:])]

    answering({"answer": "ok"}, {"answer": "darn"}, {"answer": "ok"})
    baseline = make_run(rubric, questions, target=bot.target())
    answering({"answer": "ok"}, (500, "Boom", {}), (500, "Boom", {}))
    run = make_run(rubric, questions, target=bot.target(), baseline=baseline)
    if has_chunk:  # As when a result beside them waits to be judged again.
        Chunk.objects.create(run=run, start=0, stop=run.size)
    answering({"answer": "ok"}, {"answer": "darn heck"}, {"answer": "darn"})
    run = drained(resume(run, author=admin_user))
    assert (run.gate, positions(run, change="regressed")) == ("BLOCK", [1, 2])
