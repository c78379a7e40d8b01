import csv
import gzip
import html
import io
import json
import re
from xml.etree import ElementTree

import pytest

from runs_app.reviews.deciding import Choice, decide
from tests.fake_judge import MARKER, fails
from tests.support.runs import fresh, jsonl, launch_run, make_run

from ..cases import OUTPUTS, RULE, compared, lettered, rubric, run_of, streamed

pytestmark = pytest.mark.django_db

BEFORE = {"r": "P", "f": "F", "p": "P", "x": "F", "u1": "I", "u2": "P", "s": "S", "gone": "P"}
NOW = {"new": "F", "s": "F", "u2": "I", "u1": "F", "x": "F", "p": "P", "f": "P", "r": "F"}
LISTS = {
    "regressed": ["r"],
    "fixed": ["f"],
    "undecided": ["u2", "u1"],
    "skipped": ["s"],
    "still_passing": ["p"],
    "still_failing": ["x"],
    "added": ["new"],
    "removed": ["gone"],
}


def listed(page):
    return re.findall(r'&amp;case=([^"]+)"', page)


def test_every_case_is_counted_once_and_can_be_opened(judge, api_as, client_as):
    baseline, run, client = run_of(judge, BEFORE), run_of(judge, NOW), client_as("viewer")
    found = compared(api_as("viewer"), baseline, run)
    tone = found["metrics"]["tone"]
    for change in ("regressed", "fixed", "undecided", "skipped", "added", "removed"):
        assert (found | tone)[change] == LISTS[change]
    assert sum(tone["counts"].values()) == found["shared_cases"] == 7
    assert (tone["delta"], tone["p_value"], tone["delta_range"]) == (0, 1, [-2 / 6, 0])
    assert found["caveats"] == []
    pair = {"a": baseline.pk, "b": run.pk}
    for change, ids in LISTS.items():
        assert listed(client.get("/runs/compare/", pair | {"change": change}).text) == ids
        assert (
            client.get("/runs/compare/case/", pair | {"case": ids[0]}).context["change"] == change
        )


@pytest.mark.parametrize(
    ("before", "now", "words"),
    [
        ("PF", "PF", "No change."),
        ("PP", "PF", "1 case broke: rude. The pass rate moved no more than chance explains"),
        ("PF", "FP", "1 case broke: rude. 1 case was fixed. The pass rate is the same."),
        ("PPPPPF", "FFFFFP", "no more than chance explains (p = 0.219)."),
        ("PPPPPP", "FFFFFF", "The pass rate fell by more than chance explains (p = 0.031)."),
        ("F" * 12, "P" * 12, "Nothing broke. 12 cases were fixed. The pass rate rose by more"),
        ("F" * 12, "P" * 12, "(p < 0.001)"),
        ("PP", "II", "Nothing to compare."),
        ("PP", "PI", "With the 1 undecided case, the change could be -50 to 0 points."),
    ],
)
def test_the_test_is_put_in_plain_words(judge, api_as, before, now, words):
    found = compared(api_as("viewer"), run_of(judge, before), run_of(judge, now))
    assert words in found["metrics"]["tone"]["finding"]


def test_a_few_changes_among_many_cases_are_all_named(judge, api_as):
    same = {f"same{number}": "P" for number in range(80)}
    found = compared(api_as("viewer"), run_of(judge, same | BEFORE), run_of(judge, NOW | same))
    for change in ("regressed", "fixed", "undecided", "skipped", "added", "removed"):
        assert (found | found["metrics"]["tone"])[change] == LISTS[change]


def test_the_api_compresses_a_whole_comparison_for_whoever_accepts_that(judge, api_as):
    api, a, b = api_as("viewer"), run_of(judge, BEFORE).pk, run_of(judge, NOW).pk
    for path in (f"{b}/compare/?baseline={a}", f"compare/?run={a}&run={b}"):
        plain = api.get(f"/api/v1/runs/{path}")
        packed = api.get(f"/api/v1/runs/{path}", headers={"Accept-Encoding": "gzip"})
        assert [each.get("Content-Encoding") for each in (plain, packed)] == [None, "gzip"]
        assert gzip.decompress(packed.getvalue()) == plain.getvalue()


def test_pending_is_undecided_and_a_review_counts(judge, api_as):
    api, baseline, run = api_as("reviewer"), run_of(judge, "PP"), run_of(judge, "FF")
    decide(run, 0, "tone", Choice("overturn"), api.user)
    assert compared(api, baseline, fresh(run))["metrics"]["tone"]["regressed"] == ["c1"]
    found = compared(api, baseline, launch_run(rubric(), lettered(c0="P"), judge))
    assert found["metrics"]["tone"]["undecided"] == ["c0"]
    assert [caveat["code"] for caveat in found["caveats"]] == ["pending"]


def test_another_rubric_version_or_judge_is_said_and_metrics_pair_by_key(judge, api_as, client_as):
    edited = rubric(role="Be strict.")
    edited["metrics"].insert(0, {"key": "extra", "rules": [RULE | {"tags": ["other"]}]})
    baseline = run_of(judge, "P")
    run = run_of(judge, "F", edited, endpoints=[judge.endpoint(model="bigger")])
    found = compared(api_as("viewer"), baseline, run)
    assert (found["added_metrics"], found["metrics"]["tone"]["regressed"]) == (["extra"], ["c0"])
    client = client_as("viewer")
    page = client.get("/runs/compare/", {"b": run.pk}).text
    assert "The judge changed from fake-judge to bigger." in page
    assert "The rubric changed from Support@1" in page
    diff = html.unescape(re.search(r'href="(/rubrics/diff/[^"]+)"', page)[1])
    assert "strict" in client.get(diff).text
    case = client.get("/runs/compare/case/", {"b": run.pk, "case": "c0", "metric": "extra"})
    assert "This run has no such metric." in case.text


def test_runs_with_nothing_in_common_still_compare(judge, client_as):
    baseline, run = run_of(judge, "P"), run_of(judge, {"z": "P"}, rubric("Other", key="other"))
    page = client_as("viewer").get("/runs/compare/", {"a": baseline.pk, "b": run.pk}).text
    assert "share no case id" in page
    assert listed(page) == ["z"]


def test_a_case_shows_changed_words_and_each_sides_violations(judge, client_as):
    judge.script("90 days", fails("take 90 days"))
    case = {"id": "환불 <1>&", "input": "When?", "tags": ["chat"]}
    baseline, run = (
        make_run(rubric(), [case | {"output": f"<b>Refunds take {days} days."}], judge)
        for days in (30, 90)
    )
    client = client_as("viewer")
    overview = client.get("/runs/compare/", {"run": [run.pk, baseline.pk]}, follow=True).text
    page = client.get(
        html.unescape(re.search(r'href="(/runs/compare/case[^"]+)', overview)[1])
    ).text
    page = re.sub("<mark [^>]+>", "<mark>", page)
    assert "&lt;b&gt;Refunds take <del>30</del> days." in page
    assert "Refunds <mark>take </mark><ins><mark>90</mark></ins><mark> days</mark>." in page


def test_long_lists_page_both_ways_in_few_queries(judge, client_as, django_assert_max_num_queries):
    client, _, run = client_as("viewer"), run_of(judge, "P" * 30), run_of(judge, "F" * 30)
    with django_assert_max_num_queries(30):
        first = client.get("/runs/compare/", {"b": run.pk})
    second = client.get("/runs/compare/", {"b": run.pk, "start": first.context["next_start"]})
    assert listed(first.text) + listed(second.text) == [f"c{n}" for n in range(30)]
    assert (second.context["previous_start"], second.context["next_start"]) == (0, None)
    case = client.get("/runs/compare/case/", {"b": run.pk, "case": "c7"}).context
    assert (case["previous_id"], case["next_id"]) == ("c6", "c8")


def test_mistakes_are_explained(judge, api_as, client_as):
    run, api, client = run_of(judge, "P"), api_as("viewer"), client_as("viewer")
    for query in ("", "baseline=0", "baseline=a=b", f"baseline={run.pk}&format=pdf"):
        assert api.get(f"/api/v1/runs/{run.pk}/compare/?{query}").status_code == 400
    assert "Choose two runs" in client.get("/runs/compare/").text
    assert "no earlier run" in client.get("/runs/compare/", {"b": run.pk}).text
    assert "There is no run" in client.get("/runs/compare/", {"b": "9" * 30}).text
    missing = {"a": run.pk, "b": run.pk, "case": "nobody"}
    assert client.get("/runs/compare/case/", missing).status_code == 404


def test_case_ids_stay_text_in_summaries(judge, api_as):
    api, odd = api_as("viewer"), "`@team` | ::error"
    _, run = run_of(judge, {odd: "P"}), run_of(judge, {odd: "F"})
    url = f"/api/v1/runs/{run.pk}/compare/?format="
    assert "- regressed: `` `@team` | : :error ``" in streamed(api.get(url + "markdown"))
    assert "  regressed: `@team` | : :error" in streamed(api.get(url + "text"))


def written_as(name, api, baseline, run):
    query = {"baseline": baseline.pk, "format": name}
    return streamed(api.get(f"/api/v1/runs/{run.pk}/compare/", query))


def test_junit_fails_on_a_regression_and_passes_no_failing_result(judge, api_as):
    xml = written_as("junit", api_as("viewer"), run_of(judge, BEFORE), run_of(judge, NOW))
    [suite] = ElementTree.fromstring(xml)
    assert {test.get("name"): [each.tag for each in test] for test in suite.iter("testcase")} == {
        "r": ["failure"],
        **{key: [] for key in ("f", "p")},
        **{key: ["error"] for key in ("u1", "u2")},
        **{key: ["skipped"] for key in ("x", "s", "new")},
    }
    totals = [suite.get(name) for name in ("tests", "failures", "errors", "skipped")]
    assert totals == ["8", "1", "2", "3"]
    assert f"rude: «{MARKER}»" in suite.find(".//failure").text


def test_junit_is_not_green_when_no_metric_is_shared(judge, api_as):
    runs = run_of(judge, "P"), run_of(judge, "F", rubric(key="renamed"))
    [error] = ElementTree.fromstring(written_as("junit", api_as("viewer"), *runs)).iter("error")
    assert "share no metric" in error.get("message")


def test_junit_is_not_green_when_nothing_was_compared(judge, api_as):
    runs = run_of(judge, {"a": "P"}), run_of(judge, {"b": "P"})
    suites = ElementTree.fromstring(written_as("junit", api_as("viewer"), *runs))
    assert "share no case" in suites.find(".//error").get("message")


def test_csv_has_both_outputs_of_each_changed_result(judge, api_as):
    text = written_as("csv", api_as("viewer"), run_of(judge, BEFORE), run_of(judge, NOW))
    rows = csv.DictReader(io.StringIO(text.removeprefix("\ufeff")))
    names = "id", "change", "baseline_output", "output", "status"
    assert [tuple(row[name] for name in names) for row in rows] == [
        ("r", "regressed", OUTPUTS["P"], OUTPUTS["F"], "FAIL"),
        ("f", "fixed", OUTPUTS["F"], OUTPUTS["P"], "PASS"),
        ("u2", "undecided", OUTPUTS["P"], OUTPUTS["I"], "INVALID"),
        ("u1", "undecided", OUTPUTS["I"], OUTPUTS["F"], "FAIL"),
    ]


def test_a_case_stays_text_in_junit_and_csv(judge, api_as):
    key, api = '=1+1 "<&]]>', api_as("viewer")
    runs = run_of(judge, {key: "P"}), run_of(judge, {key: "F"})
    suites = ElementTree.fromstring(written_as("junit", api, *runs))
    assert suites.find(".//testcase").get("name") == key
    assert list(csv.reader(io.StringIO(written_as("csv", api, *runs))))[1][0] == f"'{key}"


def test_the_command_compares_locally(cli, tmp_path):
    rules = [{"key": "sorry", "if": {"check": "contains", "any_of": ["sorry"]}}]
    definition = tmp_path / "rubric.yaml"
    definition.write_text(json.dumps(rubric(rules=rules)))
    for branch, output in (("main", "Yes."), ("topic", "So sorry.")):
        (cases := tmp_path / "cases.jsonl").write_text(jsonl([{"id": "c1", "output": output}]))
        cli("run", str(definition), str(cases), "--label", f"branch={branch}")
    reports = "--junit", str(tmp_path / "c.xml"), "--csv", str(tmp_path / "c.csv")
    done = cli("compare", "branch=main", "branch=topic", "--json", "-", *reports)
    assert ElementTree.parse(tmp_path / "c.xml").find(".//failure") is not None
    assert "c1,tone,regressed,,Yes.,So sorry.,FAIL,0," in (tmp_path / "c.csv").read_text()
    assert done.returncode == 0
    assert json.loads(done.stdout)["metrics"]["tone"]["regressed"] == ["c1"]
    assert "regressed: c1" in done.stderr
