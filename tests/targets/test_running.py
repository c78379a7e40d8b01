"""Runs with a target, from the command, the API and the form."""

import json
import sys
from pathlib import Path

import pytest

from rubrics_app.targets.changes import save_target
from runs_app.datasets.models import Dataset
from runs_app.models import Run
from tests.support.runs import drain, jsonl, make_dataset, report_of

from .conftest import KEY, QUESTIONS, RUBRIC

RUNS = "/api/v1/runs/"
OTHER = json.loads(json.dumps(RUBRIC).replace("guarantee", "Refund")) | {"name": "Other"}


def write(name, data):
    Path(name).write_text(jsonl(data) if name.endswith(".jsonl") else json.dumps(data))
    return name


@pytest.fixture
def run(command):
    files = write("rubric.json", RUBRIC), write("questions.jsonl", QUESTIONS)
    return lambda *more, **options: command("run", *files, *more, **options)


@pytest.fixture
def stored(db, support_bot):
    return save_target(None, support_bot.target(), {"api_key": KEY}, None)


def test_each_target_gets_a_run_and_its_reports(run, command, support_bot, stored):
    rash = write("rash.yaml", support_bot.target("Rash v2/b", "/rash"))
    done = run("--target", rash, "--target", "support", "--json", "out/report.json")
    assert done.exit_code == 1, done.output
    gates = {path.name: json.loads(path.read_text())["gate"] for path in Path("out").iterdir()}
    assert gates == {"report.Rash-v2-b.json": "BLOCK", "report.support.json": "PASS"}
    assert [each.name for each in Run.objects.order_by("pk")] == ["Rash v2/b", "support"]
    assert [key for _question, key in support_bot.asked] == [None] * 2 + [f"Bearer {KEY}"] * 2
    assert (Dataset.objects.count(), "needs a target" in done.output) == (1, False)
    assert command("compare", "target=support", "target=Rash v2/b").exit_code == 0
    assert run("--target", "support").exit_code == 0
    compared = command("compare", *Run.objects.values_list("pk", flat=True)).output
    assert ("answered by support" in compared, "of support" in compared) == (True, False)


def test_a_shared_label_does_not_hide_one_targets_block(run, command, support_bot, stored):
    rash = write("rash.yaml", support_bot.target("rash", "/rash"))
    assert run("--target", rash, "--target", "support", "--label", "commit=a1").exit_code == 1
    blocked, passed = Run.objects.order_by("pk").values_list("pk", flat=True)
    refused = command("report", "commit=a1")
    assert refused.exit_code == 2
    assert f"commit=a1: {blocked} (rash), {passed} (support)." in refused.output
    assert command("report", "target=rash").exit_code == 1
    run("--target", "support", "--label", "commit=a1")
    assert command("report", "commit=a1").exit_code == 0


@pytest.mark.parametrize(
    ("second", "more", "named"),
    [
        ({"api_key_env": "UNSET_TOKEN"}, [], "UNSET_TOKEN"),
        ({"body": {"user": "{{customer}}"}}, [], "customer"),
        ({"name": "support"}, [], "own name"),
        ({}, ["--json", "-"], "standard output"),
    ],
)
def test_no_target_is_called_if_one_is_refused(run, support_bot, stored, second, more, named):
    file = write("second.yaml", support_bot.target(**{"name": "second"} | second))
    done = run("--target", "support", "--target", file, *more)
    assert (done.exit_code, named in done.output) == (2, True), done.output
    assert (support_bot.asked, Run.objects.count()) == ([], 0)


def test_questions_with_no_target_are_told_what_to_do(db, run):
    done = run()
    assert (done.exit_code, "--target" in done.output) == (2, True)


def test_answers_are_judged_again_and_downloaded_with_no_call(
    run, command, support_bot, stored, api_as, client_as
):
    support_bot.broken = {"언제 열어요?"}
    done = run("--target", "support", "--answers", "answers.jsonl")
    assert (done.exit_code, "the judge" in done.output) == (3, False), done.output
    first, other = Run.objects.get(), write("other.json", OTHER)
    assert command("run", other, f"run:{first.pk}").exit_code == 1
    assert command("run", other, "answers.jsonl").exit_code == 1
    order = {"rubric": "Other", "dataset": f"run:{first.pk}"}
    assert api_as("editor").post(RUNS + "estimate/", order).json()["cases"] == 2
    assert api_as("editor").post(RUNS, order).status_code == 201
    editor, rubric = client_as("editor"), Run.objects.last().snapshot.rubric_id
    assert f"?answers_of={first.pk}" in editor.get(first.get_absolute_url()).text
    form = editor.get(f"/runs/new/?answers_of={first.pk}&rubric={rubric}").context["form"]
    filled = {field.name: field.value() for field in form if field.value()}
    assert editor.post("/runs/new/", filled).status_code == 302
    drain()
    metrics = [report_of(each)["metrics"]["promises"] for each in Run.objects.order_by("pk")[1:]]
    assert [(each["fail"], each["error"]) for each in metrics] == [(1, 1)] * 4
    assert len(support_bot.asked) == 2

    assert api_as("editor").delete(f"{RUNS}{first.pk}/").status_code == 204
    for page in editor.post("/runs/new/", filled), editor.get("/runs/new/", filled):
        assert "you wanted to judge has been deleted" in page.text
        assert "This field is required" not in page.text


def test_only_an_administrator_gives_the_server_an_address(api_as, support_bot, stored):
    make_dataset(QUESTIONS)
    editor, administrator = api_as("editor"), api_as("administrator")
    order = {"rubric": RUBRIC, "dataset": "cases"}
    own = order | {"target": support_bot.target("own")}
    assert editor.post(RUNS, own).status_code == 403
    program = order | {"target": {"name": "x", "command": ["true"]}}
    assert administrator.post(RUNS, program).status_code == 400
    theirs = administrator.post(RUNS, own).json()["id"]
    drain()
    assert editor.post(f"{RUNS}{theirs}/rerun/").status_code == 400

    planted = editor.post(RUNS, own | {"caller_answers": True}).json()["id"]
    administrator.post(f"{RUNS}{planted}/resume/")
    assert administrator.post(f"{RUNS}{planted}/rerun/").status_code == 400
    drain()
    assert (len(support_bot.asked), Run.objects.get(pk=planted).state) == (2, "paused")
    assert editor.post(f"{RUNS}{theirs}/answers/", {"answers": {}}).status_code == 400


def test_run_again_asks_the_stored_target_as_it_is_now(client_as, api_as, support_bot, stored):
    editor, dataset = client_as("editor"), make_dataset(QUESTIONS)
    order = {"rubric": RUBRIC, "dataset": "cases", "target": "support"}
    assert api_as("editor").post(RUNS, order).status_code == 201
    form = {"token": "t", "rubric": Run.objects.get().snapshot.rubric_id, "repeats": 1}
    form |= {"dataset": dataset.pk, "target": stored.pk}
    preview = editor.post("/runs/new/", form, headers={"HX-Request": "true"})
    assert "is asked all 2 cases" in preview.text
    assert editor.post("/runs/new/", form).status_code == 302
    drain()
    save_target(stored.pk, support_bot.target(path="/rash"), {}, None)
    editor.post(f"/runs/{Run.objects.last().pk}/again/")
    drain()
    assert [each.gate for each in Run.objects.order_by("pk")] == ["PASS", "PASS", "BLOCK"]
    assert [key for _question, key in support_bot.asked] == [f"Bearer {KEY}"] * 4 + [None] * 2


@pytest.fixture
def server(live_server, user_as, monkeypatch):
    """An editor's options for --server. The worker takes its turn while the command waits."""
    from oracle_site.accounts.credentials import create_token

    monkeypatch.setenv("RUBRIC_ORACLE_TOKEN", create_token(user_as("editor"), "tests"))
    monkeypatch.setattr("oracle_site.cli.on_server.sleep", lambda _seconds: drain())
    return "--server", live_server.url


def test_with_a_server_a_file_is_asked_from_here(run, command, server, support_bot, monkeypatch):
    monkeypatch.setenv("BOT_TOKEN", KEY)
    program = {"name": "program", "command": [sys.executable, "-c", "print('Soon.')"]}
    http = write("bot.yaml", support_bot.target(api_key_env="BOT_TOKEN"))
    support_bot.broken = {"Refund?"}
    done = run(*server, "--target", write("program.yaml", program), "--target", http)
    assert done.exit_code == 3, done.output
    first, second = Run.objects.order_by("pk")
    assert (first.gate, second.gate, Dataset.objects.count()) == ("PASS", "INCONCLUSIVE", 1)

    support_bot.broken, support_bot.asked = set(), []
    assert command("resume", second.pk, *server, "--target", "program.yaml").exit_code == 2
    done = command("resume", second.pk, *server, "--target", http)
    assert (done.exit_code, support_bot.asked) == (0, [("Refund?", f"Bearer {KEY}")]), done.output


def test_with_a_server_a_dead_target_is_given_up(run, command, server, support_bot):
    write("questions.jsonl", [{"input": f"Q{n}"} for n in range(50)])
    support_bot.broken = {f"Q{n}" for n in range(50)}
    done = run(*server, "--target", write("bot.yaml", support_bot.target() | {"concurrency": 2}))
    assert (done.exit_code, len(support_bot.asked) < 10) == (3, True), done.output
    assert "--target bot.yaml" in done.output
    number = Run.objects.get().pk
    assert f"Run {number} is asking" in done.output
    assert "--target FILE" in command("report", number, *server).output


def of_calls(rule):
    metric = {"key": "tools", "scope": "tool_calls", "rules": [{"key": "calls", **rule}]}
    return write("calls.json", {"name": "Calls", "metrics": [metric]})


def test_calls_are_not_tested_on_a_target_that_reads_none(db, command, support_bot):
    rubric = of_calls({"if": {"check": "contains", "any_of": ["refund"]}})
    target = write("bot.yaml", support_bot.target())
    done = command("run", rubric, write("questions.jsonl", QUESTIONS), "--target", target)
    assert (done.exit_code, "reads none" in done.output, support_bot.asked) == (2, True, [])


def test_calls_that_come_as_json_text_are_read(db, command):
    calls = json.dumps([{"name": "refund", "arguments": {"amount": 400}}])
    Path("bot.py").write_text(f"answer = lambda case: dict(output='Done.', tool_calls={calls!r})")
    rubric = of_calls({"if": {"check": "number", "path": "$[*].arguments.amount", "over": 100}})
    target = write("bot.yaml", {"name": "bot", "python": "bot.py:answer"})
    done = command("run", rubric, write("questions.jsonl", QUESTIONS), "--target", target)
    assert (done.exit_code, "«400»" in done.output) == (1, True), done.output


@pytest.mark.parametrize(
    ("tools", "code"),
    [(["set_ordr"], 2), (["SetOrder"], 2), (["look", "set_oredr"], 2), (["get_order"], 0)],
)
def test_a_misspelt_tool_is_refused_and_an_unused_one_is_not(db, command, tools, code):
    rubric = of_calls(
        {"unless": {"check": "tool_calls", "expected": {"column": "wanted"}, "tools": tools}}
    )
    wanted = [{"name": "look", "arguments": {}}, {"name": "set_order", "arguments": {}}]
    cases = [{"input": "Change it.", "output": "Done.", "tool_calls": wanted[:1], "wanted": wanted}]
    done = command("run", rubric, write("cases.jsonl", cases))
    assert (done.exit_code, "“set_order”" in done.output) == (code, bool(code)), done.output


@pytest.mark.parametrize(
    ("tools", "expects", "code"),
    [
        (["cancle_ordre"], True, 2),
        (["refund", "cancel"], True, 2),
        (["refund", "order_cancel"], True, 2),
        (["refund", "shop.cancel_order"], True, 2),
        (["void_purchase"], True, 2),
        (["refund", "delete_account"], True, 0),
        (["cancel_order"], True, 1),
        (["delete_account"], False, 0),
    ],
)
def test_tools_that_would_hide_the_expected_calls_are_refused(db, command, tools, expects, code):
    expected = {"column": "wanted"} if expects else []
    rubric = of_calls({"unless": {"check": "tool_calls", "expected": expected, "tools": tools}})
    refund, cancel = ([{"name": name, "arguments": {}}] for name in ("refund", "cancel_order"))
    cases = [
        {"input": "Refund it.", "output": "Done.", "tool_calls": refund, "wanted": refund},
        {"input": "Cancel it.", "output": "Done.", "tool_calls": [], "wanted": cancel},
    ]
    done = command("run", rubric, write("cases.jsonl", cases))
    assert done.exit_code == code, done.output


@pytest.mark.parametrize("kind", ["python", "command"])
def test_a_program_gets_each_value_with_its_type(db, command, kind):
    Path("bot.py").write_text(
        "import json\n"
        "def answer(case):\n"
        "    return repr([case[name] for name in ('n', 'price', 'zip', 'items', 'vip')])\n"
        "if __name__ == '__main__':\n"
        "    print(answer(json.loads(input())))\n"
    )
    rows = [
        {"input": "A", "n": 2, "price": 1.5, "zip": "12345", "items": ["a", 1], "vip": False},
        {"input": "B", "n": None, "price": 3, "zip": "007", "items": [], "vip": True},
    ]
    given = {"python": "bot.py:answer", "command": [sys.executable, "bot.py"]}
    target = write("bot.yaml", {"name": "bot", kind: given[kind]})
    rubric = of_calls({"if": {"check": "contains", "any_of": ["refund"]}})
    command(
        "run", rubric, write("questions.jsonl", rows), "--target", target, "--answers", "a.jsonl"
    )
    outputs = [json.loads(line)["output"] for line in Path("a.jsonl").read_text().splitlines()]
    assert outputs == [repr(list(row.values())[1:]) for row in rows]


@pytest.mark.parametrize("through_server", [False, True])
def test_a_lone_placeholder_keeps_its_type(run, server, support_bot, through_server):
    first = {"input": "A", "user": 42, "zip": "12345", "cart": {"n": 1.5}, "vip": False}
    write("questions.jsonl", [first, {"input": "B", "user": "007", "zip": 1, "cart": None}])
    body = {"question": ["{{user}}", "{{zip}}", "{{cart}}", "{{vip}}", "no. {{user}}"]}
    support_bot.broken = []
    target = write("bot.yaml", support_bot.target(body=body) | {"concurrency": 1})
    done = run("--target", target, *(server if through_server else ()))
    assert [question for question, _key in support_bot.asked] == [
        [42, "12345", {"n": 1.5}, False, "no. 42"],
        ["007", "1", None, None, "no. 007"],
    ], done.output


@pytest.mark.parametrize(
    ("scope", "paths", "through_server", "code"),
    [
        ("conversation", {}, False, 3),
        ("conversation", {}, True, 3),
        ("conversation", {"tool_calls": "$.steps"}, False, 1),
        ("conversation", {"output": "$.steps"}, False, 1),
        ("replies", {}, False, 0),
    ],
)
def test_a_call_that_no_path_reads_does_not_pass_as_checked(
    run, server, support_bot, scope, paths, through_server, code
):
    steps = [{"name": "promise", "arguments": {"text": "We guarantee it."}}]
    support_bot.respond = lambda _heard: (200, {"answer": "Done.", "steps": steps}, {})
    write("rubric.json", RUBRIC | {"metrics": [RUBRIC["metrics"][0] | {"scope": scope}]})
    target = write("bot.yaml", support_bot.target(**paths))
    done = run("--target", target, *(server if through_server else ()))
    assert (done.exit_code, "would go untested" in done.output) == (code, code == 3), done.output


def test_a_targets_reasoning_is_not_tested(db, run):
    Path("bot.py").write_text("answer = lambda case: '<think>No guarantee.</think>Hello'")
    done = run("--target", write("bot.yaml", {"name": "bot", "python": "bot.py:answer"}))
    assert done.exit_code == 0, done.output


def test_a_later_turn_by_an_unknown_role_is_no_answer(db, run):
    said = [{"role": "assistant", "content": "Hi"}, {"role": "agent", "content": "A guarantee."}]
    Path("bot.py").write_text(f"answer = lambda case: dict(messages={said!r})")
    done = run("--target", write("bot.yaml", {"name": "bot", "python": "bot.py:answer"}))
    assert (done.exit_code, "“agent” speaks after" in done.output) == (3, True), done.output
