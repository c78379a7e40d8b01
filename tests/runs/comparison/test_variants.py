"""Several runs side by side, in the page, the API and the command."""

import csv
import io
import json

import pytest
from scipy.stats import binomtest

from rubrics_app.engine.stats import holm_adjusted
from runs_app.reviews.deciding import Choice, decide
from tests.runs.cases import rubric, run_of, streamed
from tests.runs.reviews.reviewer import Reviewer

pytestmark = pytest.mark.django_db


def query(runs):
    return "&".join(f"run={run.pk}" for run in runs)


def side_by_side(api, runs, format="json"):
    text = streamed(api.get(f"/api/v1/runs/compare/?{query(runs)}&format={format}"))
    return json.loads(text) if format == "json" else text


def test_holms_method_on_a_worked_example():
    assert holm_adjusted([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_a_difference_must_survive_the_number_of_comparisons(judge, api_as):
    runs = [run_of(judge, "F" * failed + "P" * (12 - failed)) for failed in (0, 6, 9)]
    tone = side_by_side(api_as("viewer"), runs)["metrics"]["tone"]
    assert tone["pass_rate_ranges"] == [[1, 1], [0.5, 0.5], [0.25, 0.25]]
    assert tone["differing"] == [f"c{n}" for n in range(9)]
    pairs = [(each["won"], each["p_value"], each["significant"]) for each in tone["pairs"]]
    # Six against none is beyond chance on its own, but not as one of three comparisons.
    assert pairs == [
        (won, pytest.approx(binomtest(won, won).pvalue), won == 9) for won in (6, 9, 3)
    ]


def test_cases_pair_by_id_and_a_review_counts_at_once(judge, api_as):
    api = api_as("reviewer")
    lettered = ({"a": "P", "b": "P", "c": "P"}, {"b": "F", "a": "P"}, {"c": "I", "a": "P"})
    runs = [run_of(judge, letters) for letters in lettered]
    found = side_by_side(api, runs)
    assert (found["shared_cases"], found["metrics"]["tone"]["differing"]) == (1, ["b"])
    assert "cases" in [caveat["code"] for caveat in found["caveats"]]
    rows = csv.DictReader(io.StringIO(side_by_side(api, runs, "csv").removeprefix("\ufeff")))
    assert [(row["id"], row["status"]) for row in rows] == [("b", "PASS"), ("b", "FAIL")]
    decide(runs[1], 0, "tone", Choice("overturn"), api.user)
    assert side_by_side(api, runs)["metrics"]["tone"]["differing"] == []


def test_ticked_runs_open_as_a_matrix_and_a_case_with_every_answer(judge, client_as):
    client, runs = client_as("viewer"), [run_of(judge, each) for each in ("PPP", "PFF", "PF")]
    page = client.get(f"/runs/compare/?{query(runs)}", follow=True)
    assert [answers[0].case.id for answers, *_texts in page.context["rows"]] == ["c1", "c2"]
    case = client.get(f"/runs/variants/cases/2/?{query(runs)}")
    assert [answer.status for answer, *_shown in case.context["answers"]] == ["PASS", "FAIL", ""]
    assert (case.text.count("[[fail]]</mark>"), case.context["previous"]) == (1, [1])
    assert client.get(f"/runs/variants/cases/3/?{query(runs)}").status_code == 404


def test_a_limit_shortens_the_lists_of_ids_and_no_count(judge, api_as):
    api = api_as("viewer")
    before = run_of(judge, dict(zip("abcdxy", "PPPFPP", strict=True)))
    now = run_of(judge, dict(zip("dcbaz", "PFFFP", strict=True)))
    pair = f"/api/v1/runs/{now.pk}/compare/?baseline={before.pk}"
    whole, short, bare = (
        json.loads(streamed(api.get(pair + limit))) for limit in ("", "&limit=1", "&limit=0")
    )
    assert [each["metrics"]["tone"]["regressed"] for each in (whole, short, bare)] == [
        ["c", "b", "a"],
        ["c"],
        [],
    ]
    assert (whole["removed"], short["removed"], short["added"]) == (["x", "y"], ["x"], ["z"])
    assert bare["counts"] == whole["counts"] == {"added": 1, "removed": 2}
    assert bare["metrics"]["tone"]["counts"] == whole["metrics"]["tone"]["counts"]
    assert api.get(f"{pair}&limit=1&format=csv").status_code == 400

    variants = json.loads(
        streamed(api.get(f"/api/v1/runs/compare/?{query([before, now])}&limit=2"))
    )
    tone = variants["metrics"]["tone"]
    assert (tone["differing"], tone["differing_count"]) == (["a", "b"], 4)


def test_a_decision_shows_in_the_next_look_at_the_same_runs(judge, api_as):
    api, runs = api_as("reviewer"), [run_of(judge, letters) for letters in ("PP", "FF")]
    assert side_by_side(api, runs)["metrics"]["tone"]["differing"] == ["c0", "c1"]
    Reviewer(api)(runs[1], "c0", "overturn", "tone", status="PASS")
    assert side_by_side(api, runs)["metrics"]["tone"]["differing"] == ["c1"]


def test_too_many_runs_and_runs_with_no_shared_metric_are_explained(judge, client_as, api_as):
    runs = [run_of(judge, "P") for _ in range(9)]
    assert "two to eight" in client_as("viewer").get(f"/runs/variants/?{query(runs)}").text
    assert api_as("viewer").get(f"/api/v1/runs/compare/?{query(runs[:1] * 2)}").status_code == 400
    other = run_of(judge, "P", rubric(key="other"))
    page = client_as("viewer").get(f"/runs/variants/?{query([*runs[:2], other])}")
    assert "so not compared: other" in page.text


def test_the_command_takes_more_than_two_runs(judge, command):
    runs = [run_of(judge, letters).pk for letters in ("P" * 9, "F" * 9, "P" * 9)]
    done = command("compare", *runs, "--markdown", "-")
    assert done.exit_code == 0
    assert "| `tone` | 100% | 0% | 100% |" in done.stdout
    assert f"Run {runs[2]} is better than run {runs[1]}" in done.stderr
    assert command("compare", *runs, "--junit", "out.xml").exit_code == 2


def test_it_says_which_cases_it_left_out_and_masks_a_runs_name(judge, api_as):
    runs = [run_of(judge, letters, name="for kim@corp.com") for letters in ("P", "PPP", "PFF")]
    text = side_by_side(api_as("viewer"), runs, "markdown")
    assert f"leaves out 2 of run {runs[2].pk}" in text
    assert "kim@" not in text
