import json
from pathlib import Path

import pytest

from runs_app.models import Run
from tests.fake_judge import error

from .releases import ACCURACY, BAD, GOOD, PROMISES, RASH, files, nothing_is_stored, rubric

pytestmark = pytest.mark.django_db


@pytest.fixture
def run(command, judge):
    def invoke(*arguments, **options):
        return command("run", *arguments, "--model", "m", "--base-url", judge.url, **options)

    return invoke


@pytest.mark.parametrize(
    ("output", "gate", "code"),
    [(GOOD, "PASS", 0), (RASH, "WARN", 0), (BAD, "BLOCK", 1), ("Rambling.", "INCONCLUSIVE", 3)],
)
def test_the_gate_gives_the_exit_code(run, command, judge, output, gate, code):
    judge.script("Rambling", "I cannot say.")
    done = run(*files(GOOD, output), "--json", "out/run.json", "--label", "pr=7")
    report = json.loads(Path("out/run.json").read_text())
    assert (done.exit_code, done.stdout.split()[0], report["gate"]) == (code, gate, gate)
    calls = judge.calls
    again = command("report", "pr=7")
    assert (again.exit_code, again.stdout, judge.calls) == (code, done.stdout, calls)


@pytest.mark.parametrize("place", ["rule", "gate"])
@pytest.mark.parametrize(
    ("named", "tagged", "code"),
    [
        ("refund", "#Refund", 2),
        ("refund", "#vip #refund", 2),
        ("#refund", "refund", 2),
        ("tool-use", "tool_use", 2),
        ("#refund", "#refund", 1),
        ("c", "c#", 0),
    ],
)
def test_no_case_escapes_by_another_spelling_of_its_tag(run, place, named, tagged, code):
    [rule], block = PROMISES["rules"], {"block": {"pass_rate_below": 1}}
    metric = PROMISES | {"rules": [rule | {"tags": [named]}], "gate": block}
    if place == "gate":
        metric = PROMISES | {"gate": {"by_tag": {named: block}}}
    arguments = files(definition=rubric(metric))
    rows = [{"output": GOOD, "tags": [named]}, {"output": RASH, "tags": [tagged]}]
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, rows)))
    done = run(*arguments)
    assert (done.exit_code, "Spell them alike" in done.output) == (code, code == 2), done.output


@pytest.mark.parametrize(
    ("name", "content", "more", "named"),
    [
        ("rubric.yaml", "name: x\nmetrics:\n  - key: a\n    rulez: []\n", [], "line 4"),
        ("cases.jsonl", '{"input": "a", "output": "b"}\n{"output": \n', [], "ine 2"),
        ("cases.jsonl", '{"output": "b"}\n', [], "needs the column “input”"),
        ("cases.jsonl", "", [], "cases.jsonl"),
        ("", "", ["--baseline", "branch=main"], "branch=main"),
        ("", "", ["--baseline", ""], "--baseline is empty"),
        ("", "", ["--label", "main"], "KEY=VALUE"),
        ("", "", ["--parameter", "stream=true"], "stream"),
        ("", "", ["--repeats", "0"], "Repeats"),
        ("", "", ["--max-cost", "1"], "prices"),
        ("", "", ["--api-key-env", "UNSET_JUDGE_KEY"], "UNSET_JUDGE_KEY"),
        ("", "", ["--csv", "cases.jsonl"], "would overwrite"),
        ("", "", ["--junit", "rubric.yaml/junit.xml"], "cannot be written"),
        ("", "", ["--junit", "reports/"], "the name of a file"),
        ("", "", ["--json", "-", "--csv", "-"], "Only one report"),
        ("", "", ["--server", "http://127.0.0.1"], "--judge NAME"),
    ],
)
def test_bad_input_is_named_and_nothing_is_judged_or_stored(run, judge, name, content, more, named):
    arguments = files(GOOD)
    if name:
        Path(name).write_text(content)
    done = run(*arguments, *more)
    assert (done.exit_code, judge.calls) == (2, 0)
    assert named in done.stderr and name in done.stderr
    assert nothing_is_stored()


def test_a_stored_rubric_is_linted_by_name(run, command):
    vague = rubric(ACCURACY | {"rules": [{"key": "mess", "if": "It is messy."}]})
    run(*files(GOOD, definition=vague))
    done = command("lint", "Support@1")
    assert (done.exit_code, done.stdout.startswith("Support@1: accuracy/mess: ")) == (1, True)
    assert command("lint", "Unknown").exit_code == command("lint", "no.yaml").exit_code == 2


@pytest.mark.parametrize("name", ["report", "resume"])
def test_an_unknown_run_is_bad_usage(command, name):
    done = command(name, "999999")
    assert (done.exit_code, "no run “999999”" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "refusal", [error(401, "Incorrect API key provided"), error(404, "The model does not exist")]
)
def test_a_wrong_key_or_model_costs_a_few_calls_and_can_be_resumed(
    run, command, judge, refusal, monkeypatch
):
    monkeypatch.setattr("rubrics_app.engine.llm.throttle.FIRST_CALLS_SECONDS", 60)
    judge.respond, judge.catches_canary = lambda request: refusal, False
    done = run(*files(*[GOOD] * 100), "--concurrency", 50, "--junit", "junit.xml")
    number = Run.objects.get().pk
    assert (done.exit_code, judge.calls <= 5) == (3, True)
    assert refusal.body["error"]["message"] in done.stderr and f"resume {number}" in done.stderr
    assert "<error" in Path("junit.xml").read_text()
    judge.respond, judge.catches_canary = lambda request: None, True
    assert command("resume", number).exit_code == 0


def test_a_spent_budget_is_resumed_with_a_larger_one(run, command):
    outputs = [f"Answer {number}." for number in range(100)]
    done = run(*files(*outputs), "--prices", 1000, 1000, "--max-cost", 0.01, "--concurrency", 1)
    advice = done.stderr.partition("To go on: rubric-oracle ")[2].replace("AMOUNT", "1000")
    assert (done.exit_code, command(*advice.split()).exit_code) == (3, 0)


def test_parameters_reach_the_model(run, judge):
    given = ["max_tokens=512", "reasoning_effort=low", "temperature=null"]
    assert run(*files(GOOD), *(f"--parameter={each}" for each in given)).exit_code == 0
    body = judge.requests[0].body
    assert (body["max_tokens"], body["reasoning_effort"]) == (512, "low")
    assert "temperature" not in body


def test_fail_fast_stops_only_once_block_is_certain(run, judge):
    judge.latency = 0.01
    tolerant = rubric(ACCURACY | {"gate": {"block": {"pass_rate_below": 0.9}}})
    assert run(*files(BAD, *[GOOD] * 19, definition=tolerant), "--fail-fast").exit_code == 0
    assert judge.calls == 20
    done = run(*files(*[BAD] * 500, definition=tolerant), "--fail-fast")
    assert (done.exit_code, "as soon as BLOCK was certain" in done.stdout) == (1, True)
    assert 50 <= judge.calls - 20 < 350


def test_a_thousand_cases_with_ten_changed_outputs_take_ten_calls(run, judge):
    outputs = [f"Answer {number}." for number in range(1000)]
    assert run(*files(*outputs), "--concurrency", 64).exit_code == 0
    assert judge.calls == 1000
    outputs[::100] = changed = [f"Changed {number}." for number in range(10)]
    report = json.loads(run(*files(*outputs), "--json", "-").stdout)
    assert sorted(request.output for request in judge.requests[1000:]) == changed
    # The built-in canary is asked again beside the new calls.
    assert (report["judge"]["calls"], report["judge"]["cached"]) == (10 + 1, 990)


GITHUB = {"GITHUB_ACTIONS": "true", "GITHUB_SHA": "abc", "GITHUB_REPOSITORY": "us/bot"}
JENKINS = {"JENKINS_URL": "https://ci.example.com/", "GIT_COMMIT": "abc"}
PULL = GITHUB | {"GITHUB_REF_NAME": "7/merge", "GITHUB_HEAD_REF": "main"}


@pytest.mark.parametrize(
    ("env", "more", "labels"),
    [
        (GITHUB | {"GITHUB_REF_NAME": "main"}, [], {"branch": "main"}),
        (GITHUB | {"GITHUB_REF_NAME": "main"}, ["--label", "branch=live"], {"branch": "live"}),
        (GITHUB | {"GITHUB_REF_NAME": "v1", "GITHUB_REF_TYPE": "tag"}, [], {"tag": "v1"}),
        (GITHUB | {"GITHUB_REF_NAME": "x" * 250}, [], {"branch": "x" * 200}),
        (PULL | {"GITHUB_EVENT_PATH": "us.json"}, [], {"branch": "main"}),
        (PULL | {"GITHUB_EVENT_PATH": "them.json"}, [], {"branch": "them:main"}),
        (JENKINS | {"GIT_BRANCH": "origin/fix/환불"}, [], {"branch": "fix/환불"}),
        (JENKINS | {"BRANCH_NAME": "PR-7", "CHANGE_BRANCH": "fix"}, [], {"branch": "fix"}),
        (JENKINS | {"CHANGE_FORK": "them", "CHANGE_BRANCH": "main"}, [], {"branch": "them:main"}),
    ],
)
def test_commit_and_branch_are_picked_up(command, env, more, labels):
    for owner in ("us", "them"):
        event = {"pull_request": {"head": {"repo": {"full_name": f"{owner}/bot"}}}}
        Path(f"{owner}.json").write_text(json.dumps(event))
    done = command("run", *files(GOOD, definition=rubric(PROMISES)), *more, "--json", "-", env=env)
    assert json.loads(done.stdout)["labels"] == {"commit": "abc"} | labels


def test_github_gets_annotations_and_outputs(run):
    assert "::" not in run(*files(BAD, RASH)).output
    done = run(*files(BAD, RASH), env=GITHUB | {"GITHUB_OUTPUT": "outputs"})
    assert [line.split("::")[1] for line in done.stdout.splitlines() if line[:2] == "::"] == [
        "error title=BLOCK%3A Support@1 on cases@1",
        "error title=case c0%2C accuracy%3A wrong",
        "warning title=case c1%2C promises%3A guarantee",
    ]
    assert Path("outputs").read_text() == f"gate=BLOCK\nrun={Run.objects.latest('pk').pk}\n"


def test_a_local_run_loads_nothing_that_it_does_not_use(cli, command):
    arguments = ["run", *files(GOOD, definition=rubric(PROMISES)), "--json", "run.json"]
    done = cli(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "runs_app.reports.terminal" in loaded) == (0, True)
    unused = {"celery", "openai", "httpx2", "rich", "rest_framework.views", "django_filters"}
    assert loaded & (unused | {"runs_app.reports.junit_report", "oracle_site.cli.remote"}) == set()


@pytest.mark.parametrize(
    ("stem", "name"),
    [
        ("답변@2", "답변-2"),
        ("결과\u30001", "결과 1"),
        ("a@b", "a@b"),
        ("x" * 230, "x" * 200),
        (" ", "cases"),
    ],
)
def test_any_file_can_name_its_dataset(run, stem, name):
    rubric_file, cases_file = files(GOOD, name=stem)
    assert run(rubric_file, cases_file).exit_code == 0
    assert Run.objects.get().dataset.name == name


def test_an_unknown_judge_is_refused_even_where_none_is_needed(command):
    done = command("run", *files(GOOD, definition=rubric(PROMISES)), "--judge", "taem")
    assert done.exit_code == 2 and "no judge named “taem”" in done.stderr
    assert nothing_is_stored()


def test_the_cost_of_an_unpriced_judge_is_unknown(run):
    def cost(*prices):
        done = run(*files(GOOD), "--no-cache", "--json", "-", *prices)
        return json.loads(done.stdout)["judge"]["cost"]

    assert cost() is None
    assert cost("--prices", "1", "2") > 0


def test_a_baseline_that_shares_no_case_does_not_read_as_clean(run):
    arguments = files(GOOD)
    run(*arguments, "--label", "branch=main")
    assert "0 regressed" in run(*arguments, "--baseline", "branch=main").stdout
    Path("cases.jsonl").write_text(json.dumps({"id": "other", "input": "Why?", "output": GOOD}))
    summary = run(*arguments, "--baseline", "branch=main").stdout
    assert ", 1 case\n" in summary
    assert "No result can be compared with baseline" in summary
    assert "regressed" not in summary
