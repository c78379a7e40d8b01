import csv
import io
import json
import re
import tracemalloc
from xml.etree import ElementTree

import click
import pytest
from django.urls import reverse
from junitparser import JUnitXml
from markdown_it import MarkdownIt

from rubrics_app.engine.rubric.files import load_rubric
from rubrics_app.versions import store
from runs_app.datasets.cases import all_cases
from runs_app.datasets.importing import import_cases
from runs_app.lifecycle.launch import Settings, launch
from runs_app.models import Action
from runs_app.reports.formats import FORMATS
from runs_app.reports.terminal import annotations, summary
from runs_app.reviews.deciding import Choice, decide
from tests.fake_judge import fails
from tests.site.cli.releases import ACCURACY, BAD, GOOD, PROMISES, RASH, cases, rubric
from tests.support.runs import drained, fresh, jsonl, launch_run, make_run

pytestmark = pytest.mark.django_db

AWKWARD = [
    "\x00\x08\x1b[31m\x7f\ufffe",
    "]]> <b>&amp;</b> <!-- \"'",
    "a | b \\| c\n|---|---|",
    "` `` ```\n```\n# heading " + "`" * 100,
    "\n::error::owned\r\n::add-mask::x ##[error]y %0A",
    "@octocat #1 ![x](https://example.com/x) www.example.com",
    "=cmd|' /C calc'!A0",
    "한글 😀 \u2028\x85\u202e\t",
]


def text(run, name):
    return b"".join(FORMATS[name].write(fresh(run))).decode()


def junit(run):
    """Each test's outcome, by suite. Every stated total must be the real one."""
    root = ElementTree.fromstring(text(run, "junit"))
    for parent in (root, *root):
        stated = [int(parent.get(name)) for name in ("tests", "failures", "errors", "skipped")]
        tags = ("testcase", "failure", "error", "skipped")
        assert stated == [len(list(parent.iter(tag))) for tag in tags]
    return {
        suite.name: {test.name: [type(each).__name__ for each in test.result] for test in suite}
        for suite in JUnitXml.fromstring(text(run, "junit").encode())
    }


@pytest.fixture
def awkward_run(judge):
    """Each awkward text is an output, a quote, a rationale and, where it may be, an id."""
    judge.respond = lambda request: fails(request.output.strip(), justification=request.output)
    rows = cases(*AWKWARD)
    for row in rows:
        row["id"] = row["output"] if row["output"].isprintable() else row["id"]
    run = make_run(rubric(name="@team `x` ::error | ]]>"), rows, judge)
    assert run.tallies[0].failed == len(AWKWARD)
    return run


def test_json_and_scorecards_keep_awkward_text_exact_and_on_one_line(awkward_run):
    report = json.loads(text(awkward_run, "json"))
    results = [case["evaluation_metrics"]["accuracy"] for case in report["cases"]]
    quoted = [result["violations"][0]["violation_quote"] for result in results]
    assert quoted == [each.strip() for each in AWKWARD]
    cards = [json.loads(line) for line in text(awkward_run, "scorecards").splitlines()]
    assert [card["evaluation_metrics"]["accuracy_score"] for card in cards] == [0] * len(AWKWARD)


def test_junit_holds_awkward_text(awkward_run):
    tests = junit(awkward_run)["accuracy"]
    assert list(tests.values()) == [["Failure"]] * len(AWKWARD)
    assert AWKWARD[1] in tests
    bodies = [each.text for each in ElementTree.XML(text(awkward_run, "junit")).iter("failure")]
    assert r"«\u0000\u0008\u001b[31m\u007f\ufffe»" in bodies[0]
    assert f"«{AWKWARD[4].strip()}»" in bodies[4]


def test_markdown_has_users_text_only_in_code_spans(awkward_run):
    html = MarkdownIt("commonmark").enable("table").render(text(awkward_run, "markdown"))
    assert "@octocat #1 ![x](https://example.com/x)" in html
    outside = re.sub("<code>.*?</code>", "", html)
    assert not re.search(r"[@`|#\x00\x1b]|example|cmd|owned|한글|<(a|b|img|pre|h1)\b", outside)
    assert (outside.count("<tr>"), outside.count("Why:")) == (3, len(AWKWARD))


def test_no_case_gives_a_command_to_a_log(awkward_run):
    plain = click.unstyle(summary(awkward_run)) + text(awkward_run, "markdown")
    assert not re.search(r"::[a-z]|##\[|[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u202e]", plain)
    lines = annotations(awkward_run)
    assert len(lines) == 1 + len(AWKWARD)
    for line in lines:
        assert re.fullmatch(r"::error title=[^:,]+::((?!::[a-z]|##\[)[^\x00-\x1f])+", line)
    assert "%250A" in "".join(lines)


def test_csv_has_no_live_formula_and_imports_as_the_same_cases(awkward_run):
    written = text(awkward_run, "csv")
    assert written.startswith("\ufeff")
    rows = list(csv.DictReader(io.StringIO(written[1:], newline="")))
    assert [row["accuracy.status"] for row in rows] == ["FAIL"] * len(AWKWARD)
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@"))]
    again = import_cases(io.BytesIO(written.encode()), filename="report.csv", name="cases")
    assert again == awkward_run.dataset


def test_each_line_of_csv_and_scorecards_says_that_it_is_of_a_sample():
    rows = [row | {"run.sample": "mine"} for row in cases(GOOD, GOOD, GOOD)]
    drawn = import_cases(io.BytesIO(jsonl(rows).encode()), filename="a.jsonl", name="a", sample=2)
    run = drained(launch(store(load_rubric(json.dumps(rubric(PROMISES)))), drawn, Settings()))
    table = list(csv.DictReader(io.StringIO(text(run, "csv"))))
    assert [row["run.sample"][:38] for row in table] == [
        "This is a sample: 2 of the file's 3 ro"
    ] * 2
    cards = map(json.loads, text(run, "scorecards").splitlines())
    assert [card["sample"]["left_out"] for card in cards] == [1, 1]
    again = import_cases(io.BytesIO(text(run, "csv").encode()), filename="b.csv", name="b")
    assert list(all_cases(again)) == list(all_cases(drawn))


@pytest.fixture
def mixed_run(judge):
    judge.script("Rambling", "I cannot say.")
    tagged = {"key": "tagged", "rules": [PROMISES["rules"][0] | {"tags": ["sales"]}]}
    rows = cases(GOOD, BAD, "Rambling.", " ")
    rows[0]["tags"] = "sales"
    return make_run(rubric(ACCURACY, tagged), rows, judge)


def test_undecided_is_an_error_and_has_no_score(mixed_run):
    assert junit(mixed_run) == {
        "accuracy": {"c0": [], "c1": ["Failure"], "c2": ["Error"], "c3": ["Failure"]},
        "tagged": {"c0": [], "c1": ["Skipped"], "c2": ["Skipped"], "c3": ["Skipped"]},
    }
    cards = [json.loads(line) for line in text(mixed_run, "scorecards").splitlines()]
    scores = [list(card["evaluation_metrics"].values()) for card in cards]
    assert scores == [[1, 1], [0, None], [None, None], [0, None]]
    assert cards[3]["judge_rationale"].startswith("accuracy: The output is blank.\n")


def test_pending_results_are_in_every_report(judge):
    run = launch_run(rubric(ACCURACY), cases(GOOD, GOOD), judge)
    assert junit(run) == {"accuracy": {"c0": ["Error"], "c1": ["Error"]}}
    assert text(run, "csv").count("PENDING") == text(run, "json").count('"PENDING"') == 2
    assert text(run, "scorecards").count('"accuracy_score":null') == 2
    assert "INCONCLUSIVE" in text(run, "markdown").splitlines()[0]


@pytest.mark.parametrize(
    ("metric", "shown"),
    [
        ({"rules": [ACCURACY["rules"][0] | {"canaries": [{"output": "Missed."}]}]}, "Error"),
        ({"gate": {"block": {"regressions_over": 0}}}, "Error"),
        (
            {"rules": [PROMISES["rules"][0] | {"then": 3}], "else": 5, "pass_at": 3}
            | {"gate": {"block": {"mean_score_below": 4}}},
            "Failure",
        ),
    ],
)
def test_a_gate_that_stops_the_release_is_never_all_green(judge, metric, shown):
    run = make_run(rubric(ACCURACY | metric), cases(RASH), judge)
    assert run.exit_code
    assert junit(run) == {"accuracy": {"(gate)": [shown], "c0": []}}


def test_regressed_cases_come_first(judge):
    baseline = make_run(rubric(), cases(*[BAD] * 8, GOOD, BAD), judge)
    run = make_run(rubric(), cases(*[BAD] * 9, GOOD), judge, baseline=baseline)
    for said in summary(run), text(run, "markdown"), "\n".join(annotations(run)):
        assert re.findall(r"\bc\d\b", said)[0] == "c8"
    assert "1 regressed, 1 fixed" in summary(run)
    assert "Other failures (first 5 of 8)" in summary(run)
    assert json.loads(text(run, "json"))["metrics"]["accuracy"]["regressed"] == 1


def test_markdown_fits_a_comment_and_links_to_the_cases(judge, settings):
    settings.PUBLIC_URL = "https://oracle.example.com"
    baseline = make_run(rubric(ACCURACY), cases(*[GOOD] * 60), judge)
    judge.respond = lambda request: fails(request.output[50:400], justification="길다 " * 200)
    run = make_run(rubric(ACCURACY), cases(*["가나다라" * 200] * 60), judge, baseline=baseline)
    written = text(run, "markdown")
    assert 55_000 < len(written.encode()) <= 60_000
    assert written.endswith("The JSON and CSV reports have every case.\n")
    assert f"(https://oracle.example.com/runs/{run.pk}/cases/3/?metric=accuracy)" in written
    assert len(annotations(run)) == 10


def test_a_reviewers_failure_is_not_explained_by_the_judges_pass(judge, user_as):
    run = make_run(rubric(ACCURACY), cases(GOOD), judge)
    decide(run, 0, "accuracy", Choice(Action.OVERTURN, "It is 14 days"), user_as("reviewer"))
    for name in ("junit", "markdown", "csv", "scorecards"):
        assert "Overturned by a reviewer: It is 14 days" in text(run, name)
    assert "Without reviewers' decisions it would be PASS." in summary(fresh(run))


def test_nor_is_a_failure_that_was_confirmed_in_an_earlier_run(judge, user_as):
    judge.respond = lambda request: fails("30 days")
    first = make_run(rubric(ACCURACY), cases(GOOD), judge)
    decide(first, 0, "accuracy", Choice(Action.CONFIRM, "It is 14 days"), user_as("reviewer"))
    judge.respond = lambda request: None
    later = make_run(rubric(ACCURACY), cases(GOOD), judge, use_cache=False)
    assert "Decided earlier by a reviewer: It is 14 days" in text(later, "junit")


def test_reports_tell_how_far_to_trust_the_judge(judge):
    notes = {"model": "fake-judge", "labels": {"accuracy": "PASS"}}
    rows = [row | notes for row in cases(GOOD, BAD)]
    run = make_run(rubric(ACCURACY, ACCURACY | {"key": "tone"}), rows, judge, combined=True)
    report = json.loads(text(run, "json"))
    assert report["metrics"]["accuracy"]["agreement"]["labelled"] == 2
    assert "agreement" not in report["metrics"]["tone"]
    for said in report["warnings"][0], summary(run), text(run, "markdown"):
        assert "may favour them" in said
    assert re.search(r"saved about [1-9][\d,]* tokens", summary(run))


@pytest.mark.parametrize("name", FORMATS)
def test_the_command_the_api_and_the_download_agree(mixed_run, name, command, api_as, client_as):
    written = command("report", mixed_run.pk, f"--{name}", "-")
    assert (written.exit_code, written.stderr[:5]) == (1, "BLOCK")
    called = api_as("viewer").get(f"/api/v1/runs/{mixed_run.pk}/report/?format={name}")
    url = reverse("run-report", args=[mixed_run.pk, name])
    downloaded = client_as("viewer").get(url, headers={"Accept-Language": "ko"})
    assert written.stdout_bytes == called.getvalue() == downloaded.getvalue()
    assert downloaded["Content-Disposition"].endswith(f'.{FORMATS[name].extension}"')


def test_memory_does_not_grow_with_the_run():
    def peak(run, name):
        tracemalloc.start()
        try:
            assert sum(map(len, FORMATS[name].write(run)))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    both = rubric(PROMISES, PROMISES | {"key": "again"})
    outputs = [RASH + GOOD * 30, GOOD * 30]
    small, large = (make_run(both, cases(*outputs * pairs)) for pairs in (200, 600))
    for name in FORMATS:
        peak(small, name)  # What a process loads once is no part of either.
        assert peak(large, name) < 1.5 * peak(small, name), name
    assert len(json.loads(text(large, "json"))["cases"]) == len(junit(large)["again"]) == 1200
