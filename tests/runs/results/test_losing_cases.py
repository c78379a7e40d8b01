"""Cases that the baseline decided, and that the run lacks or skips."""

import csv
import io
import json

import pytest

from runs_app.datasets.importing import import_cases
from runs_app.lifecycle.delete import delete_run
from runs_app.reports.formats import FORMATS, outcome_of
from runs_app.results.baselines import accept, find_baseline
from tests.support.runs import fresh, report_of

from ..cases import rubric, run_of

pytestmark = pytest.mark.django_db

NONE_REGRESS = {"regressions_over": 0}
TEN = "P" * 9 + "F"


@pytest.mark.parametrize(
    ("gate", "before", "now", "level"),
    [
        ({"block": NONE_REGRESS}, TEN, TEN, "PASS"),
        ({"block": NONE_REGRESS}, TEN, TEN[:9], "WARN"),
        ({"block": NONE_REGRESS}, TEN, "S" + TEN[1:], "WARN"),
        ({"block": NONE_REGRESS}, TEN, "S" + TEN[1:9], "INCONCLUSIVE"),
        ({"block": {"drop_over": 0.5}}, TEN, TEN[:5], "INCONCLUSIVE"),
        ({"block": NONE_REGRESS}, "PPIS", "PP", "PASS"),
        ({"block": NONE_REGRESS}, "PP", "F", "BLOCK"),
        ({"block": {"pass_rate_below": 1}, "warn": NONE_REGRESS}, TEN, TEN[:5], "WARN"),
        ({"block": {"pass_rate_below": 1}}, TEN, TEN[:5], "PASS"),
        ({"block": NONE_REGRESS | {"lost_over": 5}}, TEN, TEN[:5], "PASS"),
        ({"block": NONE_REGRESS | {"lost_over": 4}}, TEN, TEN[:5], "BLOCK"),
        ({"block": NONE_REGRESS, "warn": {"lost_over": 4}}, TEN, TEN[:5], "WARN"),
        ({"block": {"lost_over": 0}}, "PP", "PS", "BLOCK"),
        ({"block": {"lost_over": 0}}, "PP", "PI", "PASS"),
        ({"block": {"lost_over": 0}}, "PP", {"other": "P"}, "BLOCK"),
    ],
)
def test_the_gate_counts_them(judge, gate, before, now, level):
    run = run_of(judge, now, rubric(gate=gate), baseline=run_of(judge, before))
    assert run.gate == run.gate_result(before_review=True).level == level


def test_a_limit_on_them_needs_a_baseline(judge):
    assert run_of(judge, "P", rubric(gate={"block": {"lost_over": 0}})).gate == "INCONCLUSIVE"


@pytest.mark.parametrize("now", ["PI", {"other": "P"}])
def test_a_run_that_may_hide_a_regression_is_not_the_next_baseline(judge, now):
    gated, main = rubric(gate={"block": NONE_REGRESS}), {"branch": "main"}
    first = run_of(judge, "PP", gated, labels=main)
    assert run_of(judge, now, gated, labels=main, baseline=first).gate == "INCONCLUSIVE"
    assert find_baseline("branch=main", "Support") == first


def test_reports_and_the_scorecard_name_them_after_the_baseline_is_deleted(judge, client_as):
    baseline = run_of(judge, {"kept": "P", "<gone>": "P", "untagged": "F", "unjudged": "I"})
    run = run_of(judge, {"kept": "P", "untagged": "S"}, baseline=baseline)
    delete_run(baseline)
    run = fresh(run)
    metric = report_of(run)["metrics"]["tone"]
    assert (metric["lost"], metric["lost_cases"]) == (2, ["<gone>", "untagged"])
    outcome = outcome_of(run, annotated=True)
    markdown, junit = (b"".join(FORMATS[f].write(run)).decode() for f in ("markdown", "junit"))
    for text in outcome["summary"], " ".join(outcome["annotations"]):
        assert "<gone>, untagged" in text
    assert "`<gone>`, `untagged`" in markdown
    assert "&lt;gone&gt;, untagged" in junit
    page = client_as("viewer").get(run.get_absolute_url()).text
    assert "<code>&lt;gone&gt;</code>, <code>untagged</code>" in page


def test_csv_and_scorecards_name_them_and_the_csv_imports_as_the_cases_that_are_there(judge):
    baseline = run_of(judge, {"kept": "P", "=gone": "P", "untagged": "F", "unjudged": "I"})
    run = fresh(run_of(judge, {"kept": "P", "untagged": "S"}, baseline=baseline))
    table, lines = (b"".join(FORMATS[name].write(run)) for name in ("csv", "scorecards"))
    rows = csv.DictReader(io.StringIO(table.decode("utf-8-sig")))
    assert [(row["id"], row["tone.status"], row["run.lost"]) for row in rows] == [
        ("kept", "PASS", ""),
        ("untagged", "SKIPPED", "tone"),
        ("'=gone", "ABSENT", "tone"),
    ]
    assert [
        (card["test_trace_id"], card["evaluation_metrics"]["tone_score"], card.get("lost"))
        for card in map(json.loads, lines.splitlines())
    ] == [("kept", 1, None), ("untagged", None, ["tone"]), ("=gone", None, ["tone"])]
    again = import_cases(io.BytesIO(table), name=run.dataset.name, filename="report.csv")
    assert again == run.dataset


def test_a_long_list_is_whole_only_in_json(judge):
    run = run_of(judge, "P", baseline=run_of(judge, "P" * 101))
    assert "c10 and 90 more" in outcome_of(run, annotated=False)["summary"]
    assert len(report_of(run)["metrics"]["tone"]["lost_cases"]) == 100


def test_a_run_with_a_new_metric_is_the_next_baseline_only_once_it_is_accepted(judge):
    main = {"branch": "main"}
    first = run_of(judge, "PP", rubric(gate={"block": NONE_REGRESS}), labels=main)
    renamed = rubric(key="manners", gate={"block": NONE_REGRESS})
    run = run_of(judge, "FF", renamed, labels=main, baseline=first)
    assert (run.gate, find_baseline("branch=main", "Support")) == ("INCONCLUSIVE", first)
    accept(run, None)
    assert find_baseline("branch=main", "Support") == run


@pytest.mark.parametrize("without", ["P" * 9, "P" * 9 + "S"])
@pytest.mark.parametrize(("was", "level"), [("P", "BLOCK"), ("F", "PASS")])
def test_one_that_comes_back_is_held_to_its_last_known_status(judge, without, was, level):
    gated, run, gates = rubric(gate={"block": NONE_REGRESS}), run_of(judge, "P" * 9 + was), []
    for letters in (without, without, without, "P" * 9 + "F"):
        baseline, run = run, run_of(judge, letters, gated, baseline=run)
        delete_run(baseline)
        gates.append(run.gate)
    assert gates == ["WARN", "PASS", "PASS", level]
